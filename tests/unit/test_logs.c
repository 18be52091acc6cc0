/* Every signature against its message, as printed, as it really arrives, and slightly off. */
#include "support.h"

#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "logs/pattern.h"
#include "logs/signature.h"
#include "render/render.h"
#include "rules/catalogue.h"

#define BUSY "open(/dev/vfio/0): Device or resource busy\n"

static const char *message_of(const struct signature *signature)
{
	static struct strings rows;

	if (!rows.len)
		rows = str_words(fs_text("tests/data/messages.txt", MIB), "\n");
	foreach (row, rows)
		if (streq(str_until(*row, " "), signature->id))
			return format("%s\n", str_replace(strchr(*row, ' ') + 1, "<n>", "\n"));
	fail_msg("%s has no line in tests/data/messages.txt", signature->id);
	return "";
}

static struct result *explain(const char *text)
{
	return diagnose_log(NULL, text, strlen(text), 4096);
}

static bool has_hit(const struct result *result, const char *id)
{
	foreach (hit, result->facts->log.hits)
		if (streq(hit->signature, id))
			return true;
	return false;
}

static const char *every(const char *text, size_t step, const char *insertion)
{
	struct buf out = { 0 };

	for (size_t i = 0; text[i]; i++)
		buf_printf(&out, "%s%c", i && i % step == 0 ? insertion : "", text[i]);
	return out.data;
}

static const char *as_json(const char *text)
{
	return str_trim(json_print(cJSON_CreateString(text), false));
}

static struct strings as_it_arrives(const char *text)
{
	return STRINGS(format("\xef\xbb\xbf%s", str_replace(text, "\n", "\r\n")),
	               every(text, 7, "\x1b[1;31m"), every(text, 23, "\n"),
	               format("> ```\n> %s```", str_replace(text, " ", "\n> ")),
	               format(" 10%%|#  |\r 20%%|## |\r\xff\xfe%s", text),
	               format("(Worker pid=7, ip=10.0.0.1) ERROR 01-02 [core.py:7] %s", text),
	               format("{\"log\":%s,\"stream\":\"stderr\"}\n",
	                      str_replace(as_json(text), "'", "\\u0027")),
	               format("{\"cells\":[{\"cell_type\":\"code\",\"outputs\":[{\"text\":[%s]}],"
	                      "\"source\":[\"x[0]\",%s]}]}",
	                      as_json(every(text, 9, "\x1b[0m")),
	                      as_json("Core halted unexpectedly " BUSY)),
	               str_replace(text, "'", "\xe2\x80\x99"));
}

TEST(each_signature_matches_its_message)
{
	for (const struct signature *signature = signatures;
	     signature < signatures + signature_count; signature++) {
		const struct result *result = explain(message_of(signature));
		const struct finding *finding = result_finding(result, signature->rule);
		struct strings candidates = str_words(signature->candidates, " ");
		size_t literal = 0;

		if (!has_hit(result, signature->id) || !finding || finding->caused_by)
			fail_msg("%s gives %s", signature->id, diagnosis_of(result));
		else if (finding->severity > SEV_INFO && !finding->fix.summary)
			fail_msg("%s has no fix", signature->id);
		if (streq(signature->rule, "harmless-noise"))
			assert_string_equal(diagnosis_of(result), "ok");
		foreach (id, candidates)
			assert_true(rule_find(*id) && candidate_sign(*id));
		for (const char *c = signature->pattern; *c && !char_in(*c, "*{"); c++)
			literal += pattern_alphabet()[(unsigned char)*c] != 0;
		assert_true(literal >= ANCHOR_LEN);
		assert_ptr_equal(signature_find(signature->id), signature);
	}
}

TEST(a_changed_word_is_a_near_miss)
{
	for (const struct signature *signature = signatures;
	     signature < signatures + signature_count; signature++) {
		struct strings words =
			str_words(str_lower(str_until(signature->pattern, "*{")), " '$");
		const char *word = words.items[words.len - 1];

		if (has_hit(explain(str_replace(str_lower(message_of(signature)), word,
		                                format("%cq%s", *word, word + 1 + !!word[1]))),
		            signature->id) &&
		    word[1])
			fail_msg("%s matches without '%s'", signature->id, word);
	}
}

TEST(mangling_changes_no_diagnosis)
{
	for (const struct signature *signature = signatures;
	     signature < signatures + signature_count; signature++) {
		const char *text = message_of(signature), *expected = diagnosis_of(explain(text));
		struct strings variants = as_it_arrives(text);
		struct buf wide = { 0 };

		foreach (variant, variants)
			if (!streq(diagnosis_of(explain(*variant)), expected))
				fail_msg("%s is %s as: %s", signature->id,
				         diagnosis_of(explain(*variant)), text_printable(*variant));
		for (const char *c = text; *c; c++)
			buf_add_bytes(&wide, (char[]){ *c, 0 }, 2);
		assert_string_equal(diagnosis_of(diagnose_log(NULL, wide.data, wide.len, 3)),
		                    expected);
	}
}

TEST(ordinary_bugs_get_no_diagnosis)
{
	const char *const logs[] = {
		"ValueError: cannot reshape array of size 1 into shape (3,)\n",
		"import jax\nValueError: cannot reshape array of size 12 into shape (5,)\n",
		"ImportError: libGL.so.1: cannot open shared object file\n",
		"OSError: [Errno 16] Device or resource busy: '/mnt/x'\n",
		"File \"/e/site-packages/pandas/x.py\"\nAttributeError: _ARRAY_API not found\n",
		"RuntimeError: Unable to initialize backend 'cuda': no driver\n",
		"F0101 db.cc:1] Check failed: rows > 0\n",
		"RuntimeError: Unknown backend 'gloo2'\n",
		"    raise RuntimeError(\"$PJRT_DEVICE is not set.\")\nKeyError: 'x'\n",
		"    412     logger.warning('No GPU/TPU found, falling back to CPU. '\nTypeError: "
		"x\n",
		"",
	};

	foreach_array (log, logs)
		if (!streq(diagnosis_of(explain(*log)), "unknown"))
			fail_msg("%s for: %s", diagnosis_of(explain(*log)), *log);
}

TEST(hits_are_placed_and_counted_across_buffers)
{
	for (size_t padding = 57300; padding < 66000; padding += 13) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		const char *log = format("one\n%0*d\n" BUSY "%070000d\n" BUSY, (int)padding, 0, 0);
		const struct log_facts *facts =
			&diagnose_log(NULL, log, strlen(log), 1 << 16)->facts->log;

		assert_true(facts->hits.len == 1 && facts->hits.items[0].line == 3 &&
		            facts->hits.items[0].count == 2);
		assert_int_equal(facts->lines, 5);
		pool_use(outer);
		pool_clear(&scratch);
	}
}

TEST(the_root_cause_wins_and_its_values_reach_the_fix)
{
	const struct result *result =
		explain("Barrier timed out\nNo GPU/TPU found, falling back to CPU\n"
	                "The TPU is already in use by process with pid 90\n210. Not attempting\n");

	assert_string_equal(diagnosis_of(result), "tpu-busy");
	assert_string_equal(result_finding(result, "cpu-fallback")->caused_by, "tpu-busy");
	assert_true(contains(render_text(result, &(struct style){ 0 }), "kill 90210\n"));
}

/* A capture must hold the whole word that stands in the message, never a part of it. */
TEST(captures_are_whole_words)
{
	for (const struct signature *signature = signatures;
	     signature < signatures + signature_count; signature++) {
		const char *message = message_of(signature);
		const struct log_facts *log = &explain(message)->facts->log;

		foreach (hit, log->hits)
			foreach (value, hit->values) {
				bool whole = streq(hit->signature, "cuda-factory");

				for (const char *at = message;
				     !whole && (at = strstr(at, value->value)); at++)
					whole = !char_in(at[strlen(value->value)], ALNUM "_") ||
					        has_suffix(value->value, "/");
				if (!whole)
					fail_msg("%s captures '%s'", hit->signature, value->value);
			}
	}
	assert_true(contains(render_text(explain("ERROR: Unknown command line flag 'xla_tpu_foo'"),
	                                 &(struct style){ 0 }),
	                     "Remove xla_tpu_foo from"));
}

TEST(a_recognised_line_is_neither_unlisted_nor_harmless)
{
	assert_int_equal(explain("RuntimeError: Unable to initialize backend 'tpu': UNKNOWN: " BUSY)
	                         ->findings.len,
	                 1);
	assert_int_equal(explain("RuntimeError: Unable to initialize backend 'tpu': INTERNAL: "
	                         "Failed to open libtpu.so")
	                         ->findings.len,
	                 1);
}

static const char *joined(const char *script, const char *log)
{
	return render_text(diagnose_log(script, log, strlen(log), 64), &(struct style){ 0 });
}

TEST(the_host_chooses_among_the_candidates)
{
	assert_true(contains(joined("holder 50", "No GPU/TPU found, falling back to CPU"),
	                     "Diagnosis: another process"));
	assert_true(contains(joined("", BUSY), "no longer shows this"));
	assert_true(contains(joined("chips none;platform.nvidia_node=true",
	                            "libtpu.so already in use by another process."),
	                     "impossible here"));
}

RUN_TESTS(cmocka_unit_test(captures_are_whole_words),
          cmocka_unit_test(a_recognised_line_is_neither_unlisted_nor_harmless),
          cmocka_unit_test(each_signature_matches_its_message),
          cmocka_unit_test(a_changed_word_is_a_near_miss),
          cmocka_unit_test(mangling_changes_no_diagnosis),
          cmocka_unit_test(ordinary_bugs_get_no_diagnosis),
          cmocka_unit_test(hits_are_placed_and_counted_across_buffers),
          cmocka_unit_test(the_root_cause_wins_and_its_values_reach_the_fix),
          cmocka_unit_test(the_host_chooses_among_the_candidates))
