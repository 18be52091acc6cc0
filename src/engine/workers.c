/* Joins the workers' own findings with those of the rules that compare workers. */
#include "engine/stages.h"
#include "finding/advice.h"
#include "model/training.h"

static bool travels(const struct step *step)
{
	/* A variable or a limit set over ssh would be gone with that shell. */
	return !step->optional && action_of(step->action)->shell &&
	       step->action != ACT_RAISE_SHELL_MEMLOCK &&
	       (action_of(step->action)->risk != RISK_NONE || step->action == ACT_SHOW_HOLDERS);
}

static void adopt_steps(const struct model *m, struct finding *f, const struct fix *theirs,
                        struct numbers members)
{
	foreach (step, theirs->steps) {
		if (travels(step) && members.len)
			advise_remotely(m, f, *step, members);
		else if (changes_variable(step))
			fix_note(f, "Where the job is started, %s %s.",
			         step->action == ACT_UNSET ? "unset" : "set",
			         str_join(step->args, " to "));
		else if ((step->action == ACT_CREATE_VM || step->action == ACT_CREATE_SPOT_VM) &&
		         f->evidence.len == 1)
			*list_add(&f->fix.steps) = *step;
	}
}

static void add_group(const struct model *m, struct finding *f, const struct worker_group *group)
{
	const struct finding *theirs = group->finding;
	const struct seat *seats = m->roster.seats.items;
	struct numbers members = { 0 };

	/* A worker is not at fault if the process that holds its chips is the slice's own job. */
	foreach (member, group->members)
		if (!(f->rule->traits & BLAMES_A_JOB && seats[*member].runs_job))
			numbers_add(&members, *member);
	if (!members.len)
		return;

	bool represented = members.items[0] == group->members.items[0];

	f->caused_by =
		!is_raised(f) || f->caused_by == theirs->caused_by ? theirs->caused_by : NULL;
	f->candidates = theirs->candidates;
	f->in_run = theirs->in_run;
	raise_finding(f, theirs->severity, "On worker %ld: %s", seats[members.items[0]].number,
	              represented ? str_join(theirs->evidence, theirs->in_run ? " -- " : " ")
	                          : "the same.");
	foreach (member, members)
		numbers_add(&f->workers, seats[*member].number);
	if (theirs->fix.summary)
		fix_summary(f, "%s", theirs->fix.summary);
	if (group->mixed) {
		members.len = represented;
		fix_note(f, "The commands differ from worker to worker. Run `tpudoctor check` on "
		            "each to get its own.");
	}
	if (f->rule->traits & BLAMES_A_JOB)
		foreach (note, theirs->fix.notes)
			fix_note(f, "%s", *note);
	adopt_steps(m, f, &theirs->fix, members);
}

static void sort_without_repeats(struct numbers *numbers)
{
	size_t kept = 0;

	numbers_sort(numbers);
	foreach (number, *numbers)
		if (*number != UNSEEN && (!kept || *number != numbers->items[kept - 1]))
			numbers->items[kept++] = *number;
	numbers->len = kept;
}

static const struct rule *known_cause(const struct result *r, const struct finding *ending)
{
	foreach (seat, r->model->roster.seats)
		if (seat->number == ending->workers.items[0] && seat->worker->cause)
			return seat->worker->cause;
	return ending->rule;
}

/* All workers share the loss and the pace, so those are judged once, from all logs together. */
static void check_training(struct result *r)
{
	foreach (f, r->findings) {
		if (f->rule->area != AREA_JOB || is_raised(f) || !run_check(r, f, ON_LOG))
			continue;
		if (f->rule->advice)
			fix_summary(f, "%s", f->rule->advice);

		bool names_workers = f->workers.len > 0;

		foreach (seat, r->model->roster.seats)
			if (!names_workers)
				numbers_add(&f->workers, seat->number);
		sort_without_repeats(&f->workers);
	}
}

void check_workers(struct result *r)
{
	const struct rule *cause = NULL;

	foreach (group, r->model->facts->workers.groups)
		add_group(r->model, finding_for(r, group->finding->rule), group);
	foreach (f, r->findings) {
		run_check(r, f, ON_WORKERS);
		sort_without_repeats(&f->workers);
		if (!cause && is_error(f) && !(f->rule->traits & BLAMES_A_PEER))
			cause = f->rule;
	}
	foreach (f, r->findings)
		if (f->rule->traits & BLAMES_AN_ENDING && f->workers.len)
			cause = known_cause(r, f);
	/* If a worker only lost a peer or was told to stop, another worker's error is the cause. */
	foreach (f, r->findings)
		if (cause && cause != f->rule &&
		    f->rule->traits & (BLAMES_A_PEER | BLAMES_AN_ENDING |
		                       (r->model->roster.of_logs ? TRAILS_FAILURES : 0U)))
			f->caused_by = cause;
	if (r->model->roster.of_logs)
		check_training(r);
}

/* Gives each worker its mark, and returns how many workers are fine. */
static size_t mark_workers(struct result *r)
{
	const struct roster *roster = &r->model->roster;
	size_t fine = 0;

	for (long number = 0; number < roster->total; number++)
		*list_add(&r->workers) = roster->claims[number] ? MARK_OK : MARK_UNKNOWN;
	foreach (f, r->findings) {
		enum mark mark = is_error(f) && !f->caused_by ? MARK_FAILED : MARK_WARNING;

		foreach (number, f->workers)
			if (!f->ignored && f->severity > SEV_INFO &&
			    r->workers.items[*number] < mark)
				r->workers.items[*number] = mark;
	}
	foreach (seat, roster->seats)
		if (seat->number != UNSEEN && r->workers.items[seat->number] == MARK_OK &&
		    !is_settled(seat->worker))
			r->workers.items[seat->number] = MARK_SKIPPED;
	foreach (mark, r->workers)
		fine += *mark == MARK_OK;
	return fine;
}

/* Workers that wait for each other log nothing, so their logs can only give hints. */
static void note_where_logs_stop(struct result *r)
{
	const struct roster *roster = &r->model->roster;
	struct numbers behind = { 0 }, saving = { 0 };
	long furthest = UNSEEN;

	foreach (seat, roster->seats) {
		if (seat->worker->reach.step == UNSEEN || !seat->worker->merely_stops)
			return;
		furthest =
			seat->worker->reach.step > furthest ? seat->worker->reach.step : furthest;
	}
	foreach (seat, roster->seats) {
		if (seat->worker->reach.step < furthest)
			numbers_add(&behind, seat->number);
		if (seat->worker->reach.is_saving)
			numbers_add(&saving, seat->number);
	}
	sort_without_repeats(&behind);
	sort_without_repeats(&saving);
	if (behind.len)
		NOTE(r,
		     "On %s the log stops before step %s, which others reached. Buffered output "
		     "can also cause that.",
		     workers_in_words(behind), step_in_words(furthest));
	else if (saving.len && 2 * saving.len <= roster->seats.len)
		NOTE(r,
		     "All logs stop at step %s, and only on %s did a save begin there. If the "
		     "others do not make that call too, the job hangs.",
		     step_in_words(furthest), workers_in_words(saving));
	else if (roster->seats.len > 1)
		NOTE(r,
		     "All logs stop at step %s. If the job hangs, they cannot show which worker "
		     "the others wait for.",
		     step_in_words(furthest));
}

static const char *conclusion(const struct result *r)
{
	const struct roster *roster = &r->model->roster;
	const struct seat *first = roster->seats.items;
	const char *function = first->worker->whereabouts.function;
	bool has_warning = false;

	foreach (mark, r->workers)
		has_warning |= *mark == MARK_WARNING;
	if (first->worker->activity && has_warning)
		return "No worker shows an error.";
	if (first->worker->activity)
		return format("No worker stands out, and worker %ld is %s%s. To learn more, run "
		              "`tpudoctor why` on one of them.",
		              first->number, first->worker->activity,
		              function && !first->worker->progresses ? format(" in %s", function)
		                                                     : "");
	if (roster->job)
		return "This shows only that each worker could start. If the job hangs, try "
		       "`tpudoctor slice --why`.";
	if (!roster->of_logs)
		return "No error found on any worker.";
	return r->verdict == VERDICT_OK ? "The logs show that the run finished."
	                                : unproven_finish(&r->model->facts->log);
}

/* Our worker numbers run on across slices, but users know a worker by its ID in its own slice. */
static const char *place_in_slice(const struct roster *roster, long number)
{
	foreach (team, roster->teams)
		if (team->name && number < team->first + team->size)
			return format("worker %ld of the slice %s", number - team->first,
			              team->name);
	return format("worker %ld of slice %ld", number % roster->per_slice,
	              number / roster->per_slice);
}

static void note_slices(struct result *r)
{
	const struct roster *roster = &r->model->roster;
	const struct worker *first = roster->seats.items[0].worker;
	size_t described = 0;

	if (r->model->facts->workers.tpu && first->slices > 1)
		NOTE(r,
		     "This TPU is only one of its job's %ld slices. "
		     "--queued-resource NAME checks them all.",
		     first->slices);
	if (roster->teams.len > 1)
		NOTE(r,
		     "These hosts belong to %zu separate slices, and were "
		     "compared only within each. The workers are numbered "
		     "in one sequence across all slices.",
		     roster->teams.len);
	else if (!roster->per_slice)
		return;
	for (long number = 0; number < roster->total && described < WORKERS_DESCRIBED; number++)
		if (r->workers.items[number] == MARK_FAILED || !roster->claims[number]) {
			NOTE(r, "Worker %ld is %s.", number, place_in_slice(roster, number));
			described++;
		}
}

void describe_workers(struct result *r)
{
	const struct roster *roster = &r->model->roster;
	const char *generation = r->model->generation;
	struct numbers incomplete = { 0 };
	size_t fine = mark_workers(r);
	const char *workers = words_count(roster->total, "worker"), *are = fine == 1 ? "is" : "are";
	bool own = false, watched = roster->seats.items[0].worker->activity;

	foreach (seat, roster->seats) {
		own |= seat->worker->own_environment;
		if (seat->worker->incomplete)
			numbers_add(&incomplete, seat->number);
	}
	if (watched)
		r->headline = format("Watched the job on %s.", workers);
	else
		r->headline = format("%s%s%s. %zu of them %s fine.", workers,
		                     generation ? " of TPU " : "", or_else(generation, ""), fine,
		                     roster->of_logs ? "look" : are);
	r->conclusion = r->diagnosis ? NULL : conclusion(r);
	if (roster->of_logs)
		note_story(r, &r->model->facts->log);
	else if (r->model->ending)
		NOTE(r, "The input also holds the log of a run that failed. To "
		        "diagnose that, give it to `tpudoctor explain`.");
	if (roster->of_logs && !r->diagnosis)
		note_where_logs_stop(r);
	note_slices(r);
	if (incomplete.len)
		NOTE(r, "On %s, not everything could be seen.", workers_in_words(incomplete));
	if (roster->job && !watched)
		NOTE(r, "A job (%s) is running on the slice, as expected.%s",
		     or_else(roster->job, "which cannot be seen from here"),
		     own ? ""
		         : " To compare the job's environment rather than the login "
		           "shell's, add --pid holder.");
}
