/* Runs the rules in order, folds consequences under their causes and reaches one verdict. */
#include <string.h>

#include "base/exit.h"
#include "base/text.h"
#include "rules/catalogue.h"
#include "rules/place.h"
#include "rules/result.h"

struct inquiry inquiry_new(const struct facts *facts, const struct criteria *criteria)
{
	unsigned wanted = framework_from_name(criteria->framework);
	bool has_host = false;

	for (enum section section = 0; section < SEC_LOG; section++)
		has_host |= facts->outcomes[section].status != PROBE_NOT_RUN;
	return (struct inquiry){
		.facts = facts,
		.criteria = criteria,
		.tpu = tpu_find(facts),
		.topology = topology_find(facts),
		.installed = installed_frameworks(facts),
		.wanted = wanted ? wanted : frameworks_in_log(facts),
		.has_host = has_host,
		.notebook =
			facts->caller.notebook || facts->platform.colab || facts->platform.kaggle,
	};
}

struct finding *result_finding(const struct result *result, const char *id)
{
	foreach (finding, result->findings)
		if (streq(finding->rule->id, id))
			return finding;
	return NULL;
}

const char *result_skip_reason(const struct result *result, const struct rule *rule)
{
	foreach (skipped, result->skipped)
		if (skipped->rule == rule)
			return skipped->reason;
	return NULL;
}

static unsigned sections_needed(const struct rule *rule)
{
	return rule->needs | (rule->traits & LOCAL_TPU ? SECTION(PCI) : 0) |
	       (rule->traits & VARIABLES ? SECTION(SUBJECT) : 0);
}

static const char *reason_to_skip(const struct inquiry *q, const struct rule *rule)
{
	bool node_only = streq(q->criteria->scope, "node");

	if (node_only && !(rule->traits & NODE_SCOPE))
		return "outside --scope node";
	if (rule->traits & LOCAL_TPU && !q->tpu.chips && facts_seen(q->facts, SEC_PCI))
		return "there is no local TPU";
	if (rule->traits & LOCAL_TPU && !node_only && is_pathways_client(q))
		return "the TPU is remote";

	const char *unseen = facts_unseen_reason(q->facts, sections_needed(rule));

	if (!unseen && rule->traits & VARIABLES && !q->facts->subject.variables_seen)
		return "sudo hid the caller's variables";
	return unseen;
}

static void judge_host(struct inquiry *q, struct result *result)
{
	foreach_rule (rule) {
		struct finding finding = { .rule = rule, .on_host = true };

		if (!rule->judge)
			continue;
		q->finding = &finding;
		q->skipped = reason_to_skip(q, rule);
		if (!q->skipped)
			rule->judge(q);
		if (finding.severity != SEV_NONE)
			*list_add(&result->findings) = finding;
		else if (q->skipped)
			*list_add(&result->skipped) =
				(struct skipped){ rule, text_printable(q->skipped) };
	}
	q->finding = NULL;
}

/* A framework's fault is an error if that framework is wanted, or if no other would start. */
static void weigh_framework_faults(const struct inquiry *q, struct result *result)
{
	foreach (finding, result->findings)
		if (!strings_contain(q->criteria->ignore, finding->rule->id))
			result->blocked |= finding->blocks;
	foreach (finding, result->findings) {
		unsigned stopped = result->blocked | finding->blocks;

		if (finding->blocks &&
		    (q->wanted ? finding->blocks & q->wanted : !(q->installed & ~stopped)))
			finding->severity = SEV_ERROR;
	}
}

static int compare_findings(const void *a, const void *b)
{
	size_t x = rule_index(((const struct finding *)a)->rule),
	       y = rule_index(((const struct finding *)b)->rule);

	return (x > y) - (x < y);
}

static void keep_selected(struct result *result)
{
	struct strings only = result->criteria->only;
	size_t kept = 0;

	if (!only.len)
		return;
	foreach (finding, result->findings)
		if (strings_contain(only, finding->rule->id))
			result->findings.items[kept++] = *finding;
	result->findings.len = kept;
	foreach (finding, result->findings)
		if (finding->caused_by && !strings_contain(only, finding->caused_by))
			finding->caused_by = NULL;
	foreach_rule (rule)
		if (rule->judge && result->has_host && !strings_contain(only, rule->id) &&
		    !result_skip_reason(result, rule))
			*list_add(&result->skipped) =
				(struct skipped){ rule, "not named by --only" };
}

static const struct finding *root_of(const struct result *result, const struct finding *finding)
{
	while (finding->caused_by)
		finding = result_finding(result, finding->caused_by);
	return finding;
}

static bool explains(const struct finding *cause, const struct finding *effect)
{
	if (word_in(cause->rule->id, effect->rule->follows))
		return !cause->blocks || !(effect->blocks & ~cause->blocks);
	/* Of two symptoms the earlier in the table says more, unless `follows` has it otherwise. */
	if (cause->rule->traits & SYMPTOM)
		return effect->rule->traits & SYMPTOM && cause < effect &&
		       !word_in(effect->rule->id, cause->rule->follows) &&
		       rule_area(effect->rule) == AREA_SYMPTOMS;
	return effect->rule->traits & SYMPTOM && effect->in_log &&
	       (cause->in_log || !effect->candidates.len);
}

static void link_causes(struct result *result)
{
	foreach (effect, result->findings)
		foreach (cause, result->findings)
			if (!effect->caused_by && effect->severity == SEV_ERROR &&
			    cause->severity == SEV_ERROR && root_of(result, cause) != effect &&
			    explains(cause, effect))
				effect->caused_by = cause->rule->id;
	foreach (finding, result->findings)
		if (finding->caused_by)
			finding->caused_by = root_of(result, finding)->rule->id;
}

bool finding_fails(const struct result *result, const struct finding *finding)
{
	enum severity threshold =
		streq(result->criteria->fail_on, "warning") ? SEV_WARNING : SEV_ERROR;

	return !finding->ignored && finding->severity >= threshold;
}

static void put_diagnosis_first(struct result *result)
{
	struct finding *best = NULL;

	foreach (finding, result->findings)
		if (finding_fails(result, finding) && !finding->caused_by &&
		    (!best || finding->severity > best->severity))
			best = finding;
	result->diagnosis = NULL;
	if (!best)
		return;

	struct finding diagnosis = *best;

	memmove(result->findings.items + 1, result->findings.items,
	        (size_t)(best - result->findings.items) * sizeof(*best));
	result->findings.items[0] = diagnosis;
	result->diagnosis = result->findings.items;
}

static bool saw_enough(const struct result *result)
{
	const struct facts *facts = result->facts;
	bool any_failed = false;

	for (enum section section = 0; section < SEC_COUNT; section++)
		any_failed |= facts_failed(facts, section);
	if (!result->has_host)
		return result->workers.len || result->recognised;
	if (!any_failed || !result->criteria->only.len)
		return !any_failed;
	foreach (id, result->criteria->only)
		if (rule_find(*id) && result_skip_reason(result, rule_find(*id)))
			return false;
	return true;
}

void result_conclude(struct result *result)
{
	struct strings ignore = result->criteria->ignore;

	keep_selected(result);
	list_sort(&result->findings, compare_findings);
	if (!result->workers.len) /* one worker's fault does not explain another's */
		link_causes(result);
	foreach (finding, result->findings)
		finding->ignored =
			strings_contain(ignore, finding->rule->id) ||
			(finding->caused_by && strings_contain(ignore, finding->caused_by));
	put_diagnosis_first(result);
	if (result->diagnosis)
		result->verdict = VERDICT_PROBLEM;
	else
		result->verdict = saw_enough(result) ? VERDICT_OK : VERDICT_UNKNOWN;
}

struct result *diagnose(const struct facts *facts, const struct criteria *criteria)
{
	struct result *result = pool_alloc(sizeof(*result));
	struct inquiry q = inquiry_new(facts, criteria);

	*result = (struct result){
		.facts = facts,
		.criteria = criteria,
		.has_host = q.has_host,
		.generation = q.tpu.generation ? q.tpu.generation->name : NULL,
		.chips = facts_seen(facts, SEC_PCI) ? q.tpu.chips : UNSEEN,
		.topology = q.topology,
		.installed = q.installed,
	};
	if (q.has_host)
		judge_host(&q, result);
	weigh_framework_faults(&q, result);
	join_log(&q, result);
	link_log_findings(&q, result);
	foreach (finding, result->findings)
		if (finding->on_host && finding->severity == SEV_ERROR && !finding->blocks)
			result->blocked = FW_ALL;
	result_conclude(result);
	write_overview(&q, result);
	return result;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "ok", "problem", "unknown" };

	return names[verdict];
}

int verdict_exit_code(enum verdict verdict)
{
	static const int codes[] = { EXIT_OK, EXIT_PROBLEM, EXIT_UNKNOWN };

	return codes[verdict];
}
