/* What leaves the program: the published copy of a result, and its formats. */
#include "support.h"

#include "base/fs.h"
#include "render/render.h"

#define PLANTED "token=S3CRET \x1b"
#define SHOWN "token=*** \\x1b"

static struct result with_planted_text(void)
{
	struct result result = *diagnose_host("holder 50;!kernels;--script='--token=S3CRET'");
	struct finding *f = result.findings.items;

	result.headline = result.conclusion = result.overview.items[0].text = PLANTED;
	result.notes = STRINGS(PLANTED);
	result.skipped.items[0].skip.reason = f->fix.summary = f->fix.steps.items[0].label =
		PLANTED;
	f->evidence = STRINGS(PLANTED);
	f->fix.notes = STRINGS(PLANTED);
	return result;
}

static void assert_each_text(const struct result *result, const char *text)
{
	const struct finding *f = result->diagnosis;
	struct strings all = STRINGS(
		result->headline, result->conclusion, result->overview.items[0].text,
		result->notes.items[0], result->skipped.items[0].skip.reason, f->fix.summary,
		f->fix.steps.items[0].label, f->evidence.items[0], f->fix.notes.items[0]);

	assert_int_equal(all.len, 9);
	foreach (each, all)
		assert_string_equal(*each, text);
}

TEST(publishing_masks_every_text_and_leaves_the_true_result_alone)
{
	struct result result = with_planted_text();
	const struct result *published = publish(&result, false, STRINGS(PLANTED));

	assert_each_text(published, SHOWN);
	assert_string_equal(published->notes.items[1], SHOWN);
	assert_string_equal(published->model->criteria->script, "--token=***");
	assert_each_text(&result, PLANTED);
	assert_string_equal(result.model->criteria->script, "--token=S3CRET");
}

TEST(redaction_covers_the_options_and_says_that_it_was_done)
{
	const struct result *result = diagnose_host("--python='/srv/zebra/bin/python'");
	const struct criteria *criteria = publish(result, true, NO_ARGS)->model->criteria;

	assert_true(criteria->redacted);
	assert_false(contains(criteria->python, "zebra"));
	assert_false(result->model->criteria->redacted);
}

static const char *wrapped(size_t first, size_t second)
{
	struct buf out = { 0 };

	add_wrapped(&out, "> ", 4, format("%0*d %0*d %072d é b", (int)first, 0, (int)second, 0, 0));
	return str_replace(out.data, "0", "");
}

TEST(a_paragraph_fills_80_columns_and_no_more)
{
	assert_string_equal(wrapped(7, 70), ">  \n     é b\n");
	assert_string_equal(wrapped(7, 71), "> \n    \n     é b\n");
	assert_string_equal(wrapped(90, 1), "> \n      é\n    b\n");
}

TEST(a_report_holds_backticks_and_long_values_in_code_spans)
{
	const struct result *result =
		diagnose_host(format("XLA_FLAGS=--a=```;platform.os='a``b\\u001b%0500d'", 0));
	const char *report = str_replace(render_markdown(result, &(struct style){ 0 }), "0", "");

	assert_true(contains(report, "``` a``b\\x1b... ```"));
	assert_true(contains(report, "````text\nXLA_FLAGS=--a=```\n````"));
}

TEST(the_gauges_show_what_could_not_be_seen)
{
	const char *text =
		render_prometheus(diagnose_host("!holders;metadata.failure='No route'"), NULL);

	assert_true(contains(text, "# TYPE tpudoctor_rule_unchecked gauge\n"));
	assert_true(contains(text, "tpudoctor_rule_unchecked{rule=\"tpu-busy\"} 1\n"));
	assert_true(contains(text, "{probe=\"metadata\"} 0\n") &&
	            contains(text, "{probe=\"pci\"} 1\n"));
}

TEST(junit_gives_the_fix_and_changes_no_finding)
{
	const struct result *result = diagnose_host("holder 50");
	size_t count = result->diagnosis->evidence.len;

	assert_true(contains(render_junit(result, NULL), "Fix: "));
	assert_int_equal(result->diagnosis->evidence.len, count);
}
