/* Turns a log's hits into findings, and lets the host's facts choose among their causes. */
#include "base/text.h"
#include "logs/signature.h"
#include "rules/catalogue.h"
#include "rules/result.h"

_Static_assert((int)IN_JAX == FW_JAX && (int)IN_TORCH == FW_TORCH &&
                       (int)IN_TENSORFLOW == FW_TENSORFLOW,
               "a signature's traits hold a set of frameworks");

enum { LINES_SHOWN = 3, NOISE_SHOWN = 12 };

static enum severity severity_of(const struct signature *signature)
{
	if (signature->traits & (FAILS | WARNS))
		return signature->traits & FAILS ? SEV_ERROR : SEV_WARNING;
	return rule_find(signature->rule)->severity;
}

static bool is_vague(const struct signature *signature)
{
	return word_in(signature->rule, "init-failed harmless-noise");
}

/* Whether a telling message stands in the same line, or in the next `reach` lines. */
static bool is_told_better(const struct log_facts *log, const struct log_hit *vague, long reach)
{
	foreach (hit, log->hits) {
		const struct signature *signature = signature_find(hit->signature);

		if (signature && !is_vague(signature) && severity_of(signature) == SEV_ERROR &&
		    streq(hit->source, vague->source) && hit->line >= vague->line &&
		    hit->line <= vague->line + reach && hit->count >= vague->count)
			return true;
	}
	return false;
}

/* NULL if the hit does not count, or is of a later release. */
static const struct signature *signature_of(const struct log_facts *log, const struct log_hit *hit)
{
	enum { WRAPPED_LINES = 2 };
	const struct signature *signature = signature_find(hit->signature);

	if (!signature ||
	    (!log->about_tpu && signature->traits & (log->names_packages ? WEAK | COMMON : WEAK)))
		return NULL;
	if (streq(signature->rule, "harmless-noise"))
		return is_told_better(log, hit, 0) || contains(hit->text, "Error: Unable to")
		               ? NULL
		               : signature;
	return is_vague(signature) && is_told_better(log, hit, WRAPPED_LINES) ? NULL : signature;
}

unsigned frameworks_in_log(const struct facts *facts)
{
	unsigned frameworks = 0;

	foreach (hit, facts->log.hits) {
		const struct signature *signature = signature_find(hit->signature);

		frameworks |= signature && facts->log.about_tpu ? signature->traits & FW_ALL : 0;
	}
	return frameworks;
}

static const char *cite(const struct log_facts *log, const struct log_hit *hit, bool with_source)
{
	const char *place = hit->line == UNSEEN ? "near the end" : format("line %ld", hit->line);

	if (with_source || log->sources.len > 1)
		place = format("%s, %s", hit->source, place);
	return format("%s%s: %s", place,
	              hit->count > 1 ? format(" (and %ld more)", hit->count - 1) : "", hit->text);
}

static const char *meaning_of(const struct signature *signature, const struct log_hit *hit)
{
	const char *text = signature->meaning;

	foreach (value, hit->values)
		text = str_replace(text, format("{%s}", value->name), value->value);
	return text;
}

static void add_hits(struct inquiry *q)
{
	const struct log_facts *log = &q->facts->log;
	struct finding *finding = q->finding;
	size_t shown = 0, limit = finding->rule->severity == SEV_INFO ? NOISE_SHOWN : LINES_SHOWN;
	const struct log_hit *previous = NULL;

	foreach (hit, log->hits) {
		const struct signature *signature = signature_of(log, hit);

		if (!signature || !streq(signature->rule, finding->rule->id))
			continue;
		finding->in_log = true;
		if (severity_of(signature) > finding->severity)
			finding->severity = severity_of(signature);
		if (!finding->candidates.len && !finding->on_host)
			finding->candidates = str_words(signature->candidates, " ");
		/* One line can match several wordings of one message. */
		if ((previous && previous->line == hit->line &&
		     streq(previous->source, hit->source) && limit == LINES_SHOWN) ||
		    shown++ >= limit)
			continue;
		previous = hit;
		evidence(q, "%s", cite(log, hit, false));
		if (signature->meaning)
			evidence(q, "%s", meaning_of(signature, hit));
	}
}

static void join_rule(struct inquiry *q, struct result *result, const struct rule *rule)
{
	struct finding fresh = { .rule = rule }, *known = result_finding(result, rule->id);

	q->finding = known ? known : &fresh;
	add_hits(q);
	if (q->finding->in_log && !q->finding->fix.summary && rule->advice) {
		if (rule->advise)
			rule->advise(q);
		fix_summary(q, "%s", rule->advice);
	}
	result->recognised |= q->finding->in_log;
	if (fresh.in_log)
		*list_add(&result->findings) = fresh;
	q->finding = NULL;
}

static void drop_skip(struct result *result, const struct rule *rule)
{
	size_t kept = 0;

	foreach (skipped, result->skipped)
		if (skipped->rule != rule)
			result->skipped.items[kept++] = *skipped;
	result->skipped.len = kept;
}

/* A past run's log backs up what the host shows. Alone it is only worth a note. */
static void cite_driver_log(struct inquiry *q, struct result *result)
{
	const struct log_facts *log = &q->facts->driver_log;
	bool noted = false;

	foreach (hit, log->hits) {
		const struct signature *signature = signature_of(log, hit);
		bool cited = false;

		if (!signature || severity_of(signature) != SEV_ERROR)
			continue;
		foreach (finding, result->findings) {
			q->finding = finding;
			if (cited || finding->severity != SEV_ERROR ||
			    !(streq(finding->rule->id, signature->rule) ||
			      word_in(finding->rule->id, signature->candidates)))
				continue;
			evidence(q, "The driver log agrees. %s", cite(log, hit, true));
			cited = true;
		}
		if (!cited && !noted)
			strings_add(&result->notes,
			            format("A run %s ago logged an error that is not judged here; "
			                   "see `tpudoctor explain %s`.",
			                   words_duration(q->facts->platform.time - log->modified),
			                   shell_quote(hit->source)));
		noted = true;
	}
	q->finding = NULL;
}

void join_log(struct inquiry *q, struct result *result)
{
	cite_driver_log(q, result);
	if (q->facts->log.hits.len)
		foreach_rule (rule)
			join_rule(q, result, rule);
}

static struct finding *cause_on_host(const struct result *result, const struct finding *effect)
{
	struct finding *warning = NULL;

	foreach (id, effect->candidates) {
		struct finding *cause = result_finding(result, *id);

		if (cause && cause->on_host && cause->severity == SEV_ERROR)
			return cause;
		if (cause && cause->on_host && !warning &&
		    (cause->severity == SEV_WARNING || streq(*id, "held-by-caller")))
			warning = cause;
	}
	/* Failing a candidate, any error of the host explains a symptom. */
	foreach (cause, result->findings)
		if (effect->rule->traits & SYMPTOM && cause->on_host &&
		    cause->severity == SEV_ERROR)
			return cause;
	return warning;
}

static void compare_with_host(struct inquiry *q, struct result *result, struct finding *finding)
{
	const struct rule *rule = finding->rule;
	struct finding *cause = cause_on_host(result, finding),
		       *absence = result_finding(result, "no-tpu");

	q->finding = finding;
	if (cause) {
		cause->severity = SEV_ERROR;
		cause->fix.summary = or_else(cause->fix.summary, cause->rule->advice);
		finding->caused_by = cause->rule->id;
	} else if (absence && absence->on_host && rule->traits & LOCAL_TPU &&
	           rule_area(rule) != AREA_FRAMEWORKS) {
		evidence(q, "That is impossible here, since this machine has no TPU: the line is "
		            "noise, or from another machine.");
		finding->caused_by = absence->rule->id;
	} else if (rule->traits & PASSING && !result_skip_reason(result, rule)) {
		evidence(q, "The host no longer shows this, so the cause is gone, or the log is "
		            "from elsewhere.");
		finding->fix = (struct fix){ .summary = "Run the program again." };
		finding->candidates.len = 0;
	} else if (finding->candidates.len) {
		evidence(q, "The host shows none of the usual causes now: it may be gone, or lie "
		            "in the program or its launcher.");
		if (rule_area(rule) == AREA_SYMPTOMS)
			finding->fix = (struct fix){
				.summary = "Start the program under `tpudoctor run`, which looks "
					   "again when it fails, or try `tpudoctor verify`."
			};
	} else if (rule->judge && !result_skip_reason(result, rule)) {
		evidence(q, "The host does not show this now: it may be gone, or lie in the "
		            "program or its launcher.");
	}
	q->finding = NULL;
}

void link_log_findings(struct inquiry *q, struct result *result)
{
	foreach (finding, result->findings) {
		if (q->has_host && !finding->on_host && finding->severity == SEV_ERROR)
			compare_with_host(q, result, finding);
		drop_skip(result, finding->rule);
	}
}
