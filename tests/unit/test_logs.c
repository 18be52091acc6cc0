/* Every message against its example, as printed, and as it really arrives. */
#include "support.h"

#include <string.h>

#include "base/fs.h"
#include "base/scrub.h"
#include "base/text.h"
#include "logs/message.h"
#include "logs/pattern.h"
#include "render/render.h"
#include "rules/catalogue.h"

#define BUSY "open(/dev/vfio/0): Device or resource busy\n"

static const char *example_of(const struct message *message)
{
	return format("%s\n",
	              str_replace(str_replace(or_else(message->example, message->pattern), "«", ""),
	                          "»", ""));
}

static void for_each_message(void (*test)(const struct rule *, const struct message *))
{
	foreach_rule (rule) {
		foreach (message, rule->messages) {
			struct pool scratch = { 0 }, *outer = pool_use(&scratch);

			test(rule, message);
			pool_use(outer);
			pool_clear(&scratch);
		}
	}
}

static const struct result *explain(const char *text)
{
	return diagnose_log(NULL, text, strlen(text), 4096);
}

static const struct log_hit *hit_of(const char *text, const struct message *message)
{
	const struct log_facts *log = &explain(text)->model->facts->log;

	foreach (hit, log->hits)
		if (streq(hit->signature, message->id))
			return hit;
	return NULL;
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

static void check_captures(const struct message *message, const struct log_hit *hit)
{
	const char *rest = message->example;

	foreach (value, hit->values) {
		rest = strstr(rest, "«");
		if (!rest || !has_prefix(rest, format("«%s»", value->value))) {
			complain(message->id, "captures '%s' as %s", value->value, value->name);
			return;
		}
		rest++;
	}
	if (contains(rest, "«"))
		complain(message->id, "captures too little");
}

/* All output is masked, and a word such as "pass" can look like the name of a secret. */
static void check_unmasked(const char *id, const char *text)
{
	if (text && !streq(scrub(text), text))
		complain(id, "would be shown as: %s", scrub(text));
}

static void check_example(const struct rule *rule, const struct message *message)
{
	const struct result *result = explain(example_of(message));
	const struct finding *finding = finding_of(result->findings, rule);
	const struct log_hit *hit = hit_of(example_of(message), message);

	if (!hit || (!(message->traits & ONLY_FOR_A_CHECK) && (!finding || finding->caused_by))) {
		complain(message->id, "gives %s", diagnosis_of(result));
		return;
	}
	check_captures(message, hit);
	check_unmasked(rule->id, rule->advice);
	check_unmasked(rule->id, rule->about);
	check_unmasked(message->id, message->meaning);
	check_unmasked(message->id, message->fix);
	check_unmasked(message->id, message->note);
	if (finding && finding->severity > SEV_INFO && !finding->fix.summary)
		complain(message->id, "has no fix");
	if (rule->traits & IS_NOISE && result->diagnosis)
		complain(message->id, "is no noise: %s", diagnosis_of(result));
}

/* A line that is broken up may leave an error that is not recognised, and so `unknown` for `ok`. */
static const char *cause_in(const struct result *result)
{
	return result->diagnosis ? result->diagnosis->rule->id : "none";
}

static void check_mangled(const struct rule *rule UNUSED, const struct message *message)
{
	const char *text = example_of(message), *expected = cause_in(explain(text));
	struct strings variants = as_it_arrives(text);
	struct buf wide = { 0 };

	buf_add(&wide, "\xff\xfe");
	foreach (variant, variants)
		if (!streq(cause_in(explain(*variant)), expected))
			complain(message->id, "is %s as: %s", diagnosis_of(explain(*variant)),
			         text_printable(*variant));
	for (const char *c = text; *c; c++)
		buf_add_bytes(&wide, (char[]){ *c, 0 }, 2);
	if (!streq(cause_in(diagnose_log(NULL, wide.data, wide.len, 3)), expected))
		complain(message->id, "differs in UTF-16");
}

static void check_redacted(const struct rule *rule UNUSED, const struct message *message)
{
	const struct result *plain = explain(example_of(message)),
			    *redacted = publish(plain, true, NO_ARGS);

	if (plain->findings.len != redacted->findings.len ||
	    !streq(diagnosis_of(plain), diagnosis_of(redacted)))
		complain(message->id, "becomes %s in a report", diagnosis_of(redacted));
}

TEST(redaction_changes_no_diagnosis)
{
	for_each_message(check_redacted);
}

TEST(each_message_matches_its_example)
{
	for_each_message(check_example);
}

TEST(mangling_changes_no_diagnosis)
{
	for_each_message(check_mangled);
}

TEST(a_pattern_that_cannot_match_is_named)
{
	const char *const bad[] = { "Killed", "out of memory in {space", "*after a gap",
		                    "long enough {a}{b}{c}{d}{e}{f}{g}" };

	foreach_array (pattern, bad)
		assert_non_null(pattern_fault(*pattern));
	assert_null(pattern_fault("out of memory in {space}"));
}

TEST(released_messages_keep_their_ids)
{
	const char *const releases[] = { "tests/compat/0.1.0.json", "tests/compat/d5bbc38.json" };
	const struct rule *rule;
	const char *end;

	foreach_array (path, releases) {
		const cJSON *released = json_parse(fs_text(*path, MIB), &end);
		struct strings ids = str_words(json_string(json_get(released, "signatures")), " ");

		assert_true(ids.len > 200);
		/* The others stood for the outcome of a trial, and saved/migrate.c reads them. */
		foreach (id, ids)
			if (!contains(*id, "verify") && !message_find(*id, &rule))
				fail_msg("%s is gone", *id);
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
	for (size_t padding = 520000; padding < 790000; padding += 4001) {
		struct pool scratch = { 0 }, *outer = pool_use(&scratch);
		const char *log = format("one\n%0*d\n" BUSY "%070000d\n" BUSY, (int)padding, 0, 0);
		const struct log_facts *facts =
			&diagnose_log(NULL, log, strlen(log), 1 << 16)->model->facts->log;

		assert_true(facts->hits.len == 1 && facts->hits.items[0].line == 5 &&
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
	assert_string_equal(finding_in(result, "cpu-fallback")->caused_by->id, "tpu-busy");
	assert_true(contains(render_text(result, &(struct style){ 0 }), "kill 90210\n"));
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
	                            "The TPU is already in use by process with pid 7."),
	                     "impossible here"));
}
