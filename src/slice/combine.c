/* From the workers' summaries to one result. */
#include "base/text.h"
#include "rules/catalogue.h"
#include "slice/combining.h"

void finding_begin(struct combining *c, const char *id)
{
	struct finding *known = result_finding(c->result, id);

	c->q.finding = known ? known : list_add(&c->result->findings);
	c->q.finding->rule = rule_find(id);
}

void finding_end(struct combining *c)
{
	struct numbers *workers = &c->q.finding->workers;
	size_t kept = 0;

	numbers_sort(workers);
	foreach (number, *workers)
		if (*number != UNSEEN && (!kept || *number != workers->items[kept - 1]))
			workers->items[kept++] = *number;
	workers->len = kept;
	c->result->findings.len -= !has_fired(&c->q);
}

static bool travels(const struct step *step)
{
	/* A variable or a limit set over ssh would be gone with that shell. */
	return !step->optional && action_of(step->action)->shell &&
	       step->action != ACT_RAISE_SHELL_MEMLOCK &&
	       (action_of(step->action)->risk != RISK_NONE || step->action == ACT_SHOW_HOLDERS);
}

static void add_group(struct combining *c, const struct group *group)
{
	const struct finding *theirs = &group->finding;
	struct numbers members = { 0 }, numbers = { 0 };
	struct inquiry *q = &c->q;
	bool of_holders = word_in(theirs->rule->id, "tpu-busy holder-hidden");

	foreach (member, group->members) {
		const struct worker *worker = &c->slice->workers.items[*member];

		if (!of_holders || !job_runs_on(c->slice, worker)) {
			numbers_add(&members, *member);
			numbers_add(&numbers, worker->number);
		}
	}
	if (!members.len)
		return;
	finding_begin(c, theirs->rule->id);

	bool first = !has_fired(q), represented = members.items[0] == group->members.items[0];

	found(q, theirs->severity, "On worker %ld: %s", numbers.items[0],
	      represented && theirs->evidence.len
	              ? str_join(theirs->evidence, theirs->in_log ? " -- " : " ")
	              : "the same.");
	q->finding->caused_by =
		first || streq(q->finding->caused_by, theirs->caused_by) ? theirs->caused_by : NULL;
	q->finding->candidates = theirs->candidates;
	q->finding->in_log = theirs->in_log;
	foreach (number, numbers)
		numbers_add(&q->finding->workers, *number);
	if (theirs->fix.summary)
		fix_summary(q, "%s", theirs->fix.summary);
	if (group->mixed) {
		members.len = represented;
		fix_note(q, "The commands differ from worker to worker: `tpudoctor check` on each "
		            "gives its own.");
	}
	foreach (step, theirs->fix.steps) {
		if (travels(step) && members.len)
			slice_add_remote_step(c->slice, q, *step, members);
		else if (changes_variable(step))
			fix_note(q, "Where the job is started, %s %s.",
			         step->action == ACT_UNSET ? "unset" : "set",
			         str_join(step->args, " to "));
		else if (first && step->action == ACT_CREATE_VM)
			*list_add(&q->finding->fix.steps) = *step;
	}
	finding_end(c);
}

static void mark_workers(struct combining *c, struct numbers *fine)
{
	struct result *result = c->result;

	foreach (finding, result->findings) {
		enum mark mark = finding->severity == SEV_ERROR && !finding->caused_by
		                         ? MARK_FAILED
		                         : MARK_WARNING;

		foreach (number, finding->workers) {
			struct worker_state *state = &result->workers.items[*number];

			if (!finding->ignored && finding->severity > SEV_INFO && state->mark < mark)
				state->mark = mark;
		}
	}
	foreach (state, result->workers) {
		if (!c->claims[state->worker])
			state->mark = MARK_UNKNOWN;
		if (state->mark == MARK_OK)
			numbers_add(fine, state->worker);
	}
}

static void summarise(struct combining *c)
{
	struct result *result = c->result;
	const struct slice *slice = c->slice;
	struct numbers fine = { 0 }, incomplete = { 0 };
	bool logs = slice->workers.items[0].from_log, own = false;

	mark_workers(c, &fine);
	foreach (worker, slice->workers) {
		own |= worker->own_environment;
		if (worker->incomplete)
			numbers_add(&incomplete, worker->number);
	}
	result->headline = format("%s%s%s. %zu of them %s fine.", words_count(c->total, "worker"),
	                          slice->generation ? " of TPU " : "",
	                          or_else(slice->generation, ""), fine.len,
	                          logs            ? "look"
	                          : fine.len == 1 ? "is"
	                                          : "are");
	if (incomplete.len)
		strings_add(&result->notes, format("On %s not everything could be seen.",
		                                   slice_workers_text(incomplete)));
	if (slice->job)
		strings_add(&result->notes,
		            text_printable(format("A job (%s) is running, which is no fault.%s",
		                                  or_else(slice->job, "out of sight"),
		                                  own ? ""
		                                      : " To compare its own environment, collect "
		                                        "with --pid holder.")));
	if (result->diagnosis)
		return;
	if (incomplete.len || (logs && !result->findings.len))
		result->verdict = VERDICT_UNKNOWN;
	if (slice->job)
		result->conclusion = "If the job hangs, the cause is not visible from here. Next, "
				     "give the workers' logs to `tpudoctor slice`, and compare "
				     "their stacks, as with py-spy dump.";
	else
		result->conclusion = logs ? "No known TPU failure is in these logs."
		                          : "No error found on any worker.";
}

struct result *slice_combine(struct slice *slice, const struct criteria *criteria)
{
	struct result *result = pool_alloc(sizeof(*result));
	struct combining c = { .slice = slice,
		               .result = result,
		               .q = inquiry_new(facts_new(), criteria) };

	roster_number(&c);
	*result = (struct result){ .facts = c.q.facts,
		                   .criteria = criteria,
		                   .generation = slice->generation,
		                   .chips = UNSEEN,
		                   .topology = c.q.topology };
	result->topology.workers = c.total;
	for (long number = 0; number < c.total; number++)
		list_add(&result->workers)->worker = number;
	job_find(slice);
	foreach (group, slice->groups)
		add_group(&c, group);
	roster_judge(&c);
	if (slice->job) {
		job_judge_idle(&c);
		job_judge_orphans(&c);
	}
	finding_begin(&c, "worker-drift");
	slice_judge_drift(slice, &c.q);
	finding_end(&c);
	job_judge_logs(&c);
	foreach (finding, result->findings)
		if (finding->caused_by && !result_finding(result, finding->caused_by))
			finding->caused_by = NULL;
	result_conclude(result);
	summarise(&c);
	return result;
}
