/* The headline, one line for each area, and what the findings leave unsaid. */
#include "base/text.h"
#include "rules/catalogue.h"
#include "rules/holding.h"
#include "rules/place.h"
#include "rules/result.h"
#include "rules/stack.h"

static const char *near_home(const struct inquiry *q, const char *path)
{
	const char *home = q->facts->subject.home;
	const char *rest = *home && !streq(home, "/") ? after_prefix(path, home) : NULL;

	return rest && *rest == '/' ? format("~%s", rest) : path;
}

static const char *hardware_headline(const struct inquiry *q)
{
	if (!facts_seen(q->facts, SEC_PCI))
		return "The hardware could not be seen.";
	if (!q->tpu.chips)
		return "No local TPU.";
	return format("TPU %s, %s.", q->tpu.generation->name, words_count(q->tpu.chips, "chip"));
}

static const char *headline(const struct inquiry *q)
{
	const struct log_facts *log = &q->facts->log;
	struct strings packages = { 0 };

	if (!q->has_host)
		return format("Read %s of %s.", words_count(log->lines, "line"),
		              log->sources.len == 1 ? log->sources.items[0]
		                                    : words_count((long)log->sources.len, "file"));
	foreach_framework (framework, q->installed)
		strings_add(&packages, package_label(framework_package(q, framework)));
	if (packages.len && libtpu_package(q))
		strings_add(&packages, package_label(libtpu_package(q)));
	if (!packages.len)
		return hardware_headline(q);
	return format("%s %s in %s", hardware_headline(q), str_join(packages, ", "),
	              near_home(q, q->facts->python.prefix));
}

static const char *holders_text(const struct inquiry *q)
{
	struct holding holding = holding_find(q);
	struct numbers pids = { 0 };

	foreach (holder, holding.holders)
		numbers_add(&pids, holder->process->pid);
	if (pids.len)
		return format("in use by PID %s", text_shorten(words_ranges(pids), 40));
	if (holding.hidden_nodes.len || holding.lock_hidden)
		return "in use by a process out of sight";
	return q->facts->holders.unreadable > 0 || q->facts->holders.hidepid ? "none seen" : "none";
}

static const char *healthy_text(const struct inquiry *q, enum area area)
{
	struct strings drivers = { 0 };

	switch (area) {
	case AREA_HARDWARE:
		return q->tpu.chips ? format("%s on the PCI bus", words_count(q->tpu.chips, "chip"))
		                    : "the TPU is remote";
	case AREA_DRIVER:
		foreach (function, q->tpu.functions)
			strings_add_once(&drivers, function->binding->driver);
		return str_join(drivers, ", ");
	case AREA_NODES:
		return words_names(wanted_nodes(q));
	case AREA_FRAMEWORKS:
		return str_join(framework_names(q->installed), ", ");
	case AREA_HOLDERS:
		return holders_text(q);
	default:
		return "";
	}
}

/* The probe whose failure leaves an area unknown. */
static const struct {
	enum area area;
	enum section section;
} lines[] = {
	{ AREA_HARDWARE, SEC_PCI },
	{ AREA_DRIVER, SEC_DRIVER },
	{ AREA_NODES, SEC_NODES },
	{ AREA_FRAMEWORKS, SEC_PYTHON },
	{ AREA_ENVIRONMENT, SEC_ENVIRONMENT },
	{ AREA_HOLDERS, SEC_HOLDERS },
	{ AREA_LIMITS, SEC_ENVIRONMENT },
	{ AREA_SLICE, SEC_METADATA },
};

static const struct finding *worst_in(const struct result *result, enum area area)
{
	const struct finding *worst = NULL;

	foreach (finding, result->findings)
		if (finding->on_host && rule_area(finding->rule) == area &&
		    finding->severity >= SEV_WARNING &&
		    (!worst || finding->severity > worst->severity))
			worst = finding;
	return worst;
}

/* NULL if any rule of the area was judged. */
static const char *why_unjudged(const struct result *result, enum area area)
{
	const char *reason = NULL;

	foreach_rule (rule) {
		if (!rule->judge || rule_area(rule) != area)
			continue;
		if (!result_skip_reason(result, rule))
			return NULL;
		reason = reason ? reason : result_skip_reason(result, rule);
	}
	return reason;
}

static void add_line(const struct inquiry *q, struct result *result, enum area area,
                     enum section section)
{
	const struct finding *worst = worst_in(result, area);
	struct status_line line = { MARK_OK, area_name(area), healthy_text(q, area) };
	bool nodeless = !tpu_nodes(&q->tpu).len && (area == AREA_NODES || area == AREA_HOLDERS);

	if (worst) {
		line.mark = worst->severity == SEV_ERROR && !worst->ignored ? MARK_FAILED
		                                                            : MARK_WARNING;
		if (!word_in(worst->rule->id, "tpu-busy holder-hidden"))
			line.text = worst->rule->title;
	} else if (facts_failed(q->facts, section)) {
		line = (struct status_line){ MARK_UNKNOWN, line.name, "could not be seen" };
	} else if (area == AREA_SLICE || why_unjudged(result, area) ||
	           (area != AREA_HARDWARE && !q->tpu.chips)) {
		return;
	} else if (nodeless || !facts_seen(q->facts, section)) {
		line = (struct status_line){ MARK_SKIPPED, line.name,
			                     nodeless ? "no driver yet" : "not seen" };
	}
	line.text = text_printable(line.text);
	*list_add(&result->overview) = line;
}

static void add_notes(const struct inquiry *q, struct result *result)
{
	const struct facts *facts = q->facts;
	const struct subject_facts *subject = &facts->subject;

	for (enum section section = 0; section < SEC_COUNT; section++)
		if (facts_failed(facts, section))
			strings_add(
				&result->notes,
				format("Not seen: %s.", facts_unseen_reason(facts, 1U << section)));
	if (facts->outcomes[SEC_PYTHON].status == PROBE_DENIED)
		strings_add(&result->notes,
		            format("Not seen: %s.", facts->outcomes[SEC_PYTHON].reason));
	if (streq(subject->source, "sudo"))
		strings_add(&result->notes,
		            format("Judged for %s, who ran sudo%s.", subject->user,
		                   subject->variables_seen
		                           ? ""
		                           : ", and whose variables could not be seen"));
	if (streq(subject->source, "pid"))
		strings_add(&result->notes,
		            format("Judged for PID %ld of %s, by the variables it started with.",
		                   subject->pid, subject->user));
	if (!result->diagnosis && root_would_see_more(q))
		strings_add(&result->notes,
		            "Without root, other users' processes were not inspected.");
	foreach (note, result->notes)
		*note = text_printable(*note);
}

static const char *conclusion(const struct inquiry *q, const struct result *result)
{
	bool has_log = q->facts->outcomes[SEC_LOG].status != PROBE_NOT_RUN;

	if (result->diagnosis)
		return NULL;
	if (!q->has_host)
		return result->verdict == VERDICT_OK ? "No TPU error found in the log."
		                                     : "Nothing in the log is a known TPU failure; "
		                                       "it may be an ordinary bug in the program.";
	if (result->verdict == VERDICT_UNKNOWN)
		return "No error found, but not everything could be seen.";
	return has_log ? "No error found, on the host or in the log."
	               : "No error found. No program was started.";
}

void write_overview(const struct inquiry *q, struct result *result)
{
	result->headline = text_printable(headline(q));
	result->conclusion = conclusion(q, result);
	if (q->has_host)
		foreach_array (line, lines)
			add_line(q, result, line->area, line->section);
	add_notes(q, result);
}
