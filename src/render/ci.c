/* Renders a result for CI systems and health checks, as JUnit, Prometheus or one line. */
#include "base/text.h"
#include "render/render.h"
#include "rules/catalogue.h"

static const char *xml(const char *text)
{
	text = str_replace(str_replace(text, "&", "&amp;"), "<", "&lt;");
	return str_replace(str_replace(text, ">", "&gt;"), "\"", "&quot;");
}

static const char *finding_body(const struct finding *finding)
{
	struct strings lines = finding->evidence;

	list_detach(&lines);
	if (finding->fix.summary)
		strings_add(&lines, format("Fix: %s", finding->fix.summary));
	foreach (step, finding->fix.steps)
		strings_add(&lines, step_command(step));
	return xml(str_join(lines, "\n"));
}

struct tally {
	struct buf cases;
	long tests, failures, errors, skipped;
};

static void add_case(struct tally *tally, const char *group, const char *name, const char *content)
{
	tally->tests++;
	buf_printf(&tally->cases,
	           "    <testcase classname=\"tpudoctor.%s\" name=\"%s\">%s</testcase>\n",
	           str_replace(group, " ", "-"), name, content);
}

static const char *why_skipped(const struct result *result, const struct rule *rule)
{
	const struct finding *skipped = finding_of(result->skipped, rule);

	if (skipped)
		return skipped->skip.reason;
	if (result->model->has_workers || rule->check[ON_HOST])
		return NULL;
	if (rule->check[ON_JOB] && !rule->messages.len)
		return result->model->has_job ? NULL : "only `tpudoctor why` checks this rule";
	if (rule->check[ON_WORKERS] && !rule->messages.len)
		return "only `tpudoctor slice` checks this rule";
	return result->model->has_log ? NULL : "this rule needs a log, and none was given";
}

static const char *rule_outcome(struct tally *tally, const struct result *result,
                                const struct rule *rule)
{
	const struct finding *finding = finding_of(result->findings, rule);
	const char *skipped = why_skipped(result, rule);

	if (finding && finding_fails(result, finding)) {
		tally->failures++;
		return format("<failure type=\"%s\" message=\"%s%s\">%s</failure>",
		              severity_name(finding->severity), workers_prefix(finding),
		              xml(rule->title), finding_body(finding));
	}
	if (finding)
		return format("<system-out>%s: %s%s\n%s</system-out>",
		              finding->ignored ? "ignored" : severity_name(finding->severity),
		              workers_prefix(finding), xml(rule->title), finding_body(finding));
	tally->skipped += skipped != NULL;
	return skipped ? format("<skipped message=\"%s\"/>", xml(skipped)) : "";
}

const char *render_junit(const struct result *result, const struct style *style UNUSED)
{
	struct tally tally = { 0 };

	foreach_rule (rule)
		add_case(&tally, area_name(rule->area), rule->id,
		         rule_outcome(&tally, result, rule));
	if (result->verdict == VERDICT_UNKNOWN) {
		tally.errors++;
		add_case(&tally, "probes", "everything-seen",
		         format("<error message=\"%s\">%s</error>",
		                xml(or_else(result->conclusion, "")),
		                xml(str_join(result->notes, "\n"))));
	}

	const char *counts = format(
		"name=\"tpudoctor\" tests=\"%ld\" failures=\"%ld\" errors=\"%ld\" skipped=\"%ld\"",
		tally.tests, tally.failures, tally.errors, tally.skipped);

	return format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite "
	              "%s>\n%s  </testsuite>\n</testsuites>\n",
	              counts, counts, buf_text(&tally.cases));
}

static void add_gauge(struct buf *out, const char *name, const char *help)
{
	buf_printf(out, "# HELP tpudoctor_%s %s\n# TYPE tpudoctor_%s gauge\n", name, help, name);
}

static struct strings unchecked_rules(const struct result *result)
{
	struct strings ids = { 0 };

	foreach (skipped, result->skipped)
		if (skipped->skip.unseen)
			strings_add(&ids, skipped->rule->id);
	return ids;
}

const char *render_prometheus(const struct result *result, const struct style *style UNUSED)
{
	const struct facts *facts = result->model->facts;
	struct strings unchecked = unchecked_rules(result);
	struct buf out = { 0 };

	add_gauge(&out, "verdict", "1 for the verdict of the last check, 0 for the others.");
	for (enum verdict verdict = VERDICT_OK; verdict <= VERDICT_UNKNOWN; verdict++)
		buf_printf(&out, "tpudoctor_verdict{verdict=\"%s\"} %d\n", verdict_name(verdict),
		           verdict == result->verdict);
	add_gauge(&out, "finding",
	          "0 not found or ignored, 1 info, 2 warning, 3 error. Absent if the rule was "
	          "skipped.");
	foreach_rule (rule) {
		const struct finding *finding = finding_of(result->findings, rule);

		if (finding || (rule->check[ON_HOST] && !finding_of(result->skipped, rule)))
			buf_printf(&out, "tpudoctor_finding{rule=\"%s\"} %d\n", rule->id,
			           finding && !finding->ignored ? (int)finding->severity : 0);
	}
	add_gauge(&out, "probe_success", "0 if the probe failed, timed out or was denied.");
	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts->outcomes[section].status != PROBE_NOT_RUN)
			buf_printf(&out, "tpudoctor_probe_success{probe=\"%s\"} %d\n",
			           section_name(section),
			           facts_seen(facts, section) &&
			                   (section != SEC_METADATA || !*facts->metadata.failure));
	add_gauge(&out, "rule_unchecked",
	          "1 for each rule that applies here, but whose facts could not be seen.");
	foreach (id, unchecked)
		buf_printf(&out, "tpudoctor_rule_unchecked{rule=\"%s\"} 1\n", *id);
	if (result->model->chips != UNSEEN) {
		add_gauge(&out, "chips", "TPU chips on the PCI bus.");
		buf_printf(&out, "tpudoctor_chips{generation=\"%s\"} %ld\n",
		           or_else(result->model->generation, "none"), result->model->chips);
	}
	if (facts->platform.time != UNSEEN) {
		add_gauge(&out, "last_run_timestamp_seconds", "When the host was checked.");
		buf_printf(&out, "tpudoctor_last_run_timestamp_seconds %ld\n",
		           facts->platform.time);
	}
	return buf_text(&out);
}

/* Only fixed words and numbers go in, so it is always ASCII. */
const char *render_line(const struct result *result, const struct style *style UNUSED)
{
	enum { LINE_MAX_BYTES = 79 }; /* and a newline */
	const struct model *m = result->model;
	const struct finding *diagnosis = result->diagnosis;
	const char *line = "ok: no error found";

	if (diagnosis)
		line = format("%s: %s%s", diagnosis->rule->id, workers_prefix(diagnosis),
		              diagnosis->rule->title);
	else if (result->verdict == VERDICT_UNKNOWN)
		line = result->has_doubt ? "unknown: the log shows a failure that no rule explains"
		       : m->has_host     ? "unknown: not everything could be seen"
		                         : "unknown: nothing was recognised";
	else if (m->has_workers)
		line = format("ok: %s", words_count(m->roster.total, "worker"));
	else if (m->generation)
		line = format("ok: TPU %s, %s", m->generation, words_count(m->chips, "chip"));
	for (enum section section = SEC_COUNT; result->verdict == VERDICT_UNKNOWN && section--;)
		if (facts_failed(m->facts, section))
			line = format("unknown: the %s probe failed (%s)", section_name(section),
			              probe_statuses.items[m->facts->outcomes[section].status]);
	foreach (finding, result->findings)
		if (result->verdict == VERDICT_OK && finding->severity == SEV_WARNING &&
		    !finding->ignored && finding->rule->area == AREA_SLICE &&
		    finding->rule->traits & IN_NODE_SCOPE)
			line = format("%s; %s", line, finding->rule->title);
	if (result->verdict == VERDICT_OK && m->tpu.chips && facts_seen(m->facts, SEC_PYTHON) &&
	    !m->installed)
		line = format("%s; no framework", line);
	if (result->verdict == VERDICT_OK && unchecked_rules(result).len)
		line = format("%s; not checked: %s", line, str_join(unchecked_rules(result), ", "));
	return format("%s\n", text_shorten(line, LINE_MAX_BYTES));
}
