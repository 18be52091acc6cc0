/* Finds the worker that failed or is gone, and so keeps the rest of the job waiting. */
#include "finding/advice.h"
#include "knowledge.h"

static void describe_stall(const struct model *m, struct finding *f, const struct seat *seat)
{
	const struct worker *worker = seat->worker;
	struct step resume = { ACT_RESUME, STRINGS(format("%ld", worker->job_pid)),
		               .sudo = worker->job_needs_root };
	const char *state = worker->job_state == 'Z' ? "half exited" : "suspended";
	long member = seat - m->roster.seats.items;

	raise_finding(f, SEV_ERROR, "On worker %ld the job's PID %ld is %s.", seat->number,
	              worker->job_pid, worker->job_state == 'D' ? "stuck in the kernel" : state);
	if (char_in(worker->job_state, STOPPED_STATES) && action_accepts(ACT_RESUME, resume.args))
		advise_remotely(m, f, resume, (struct numbers){ &member, 1 });
}

static void check_processes(const struct model *m, struct finding *f)
{
	struct numbers gone = { 0 };
	const char *job = NULL;

	foreach (seat, m->roster.seats) {
		const struct worker *worker = seat->worker;

		if (!has_answered(worker) || !seat->slice_job ||
		    (seat->runs_job ? !char_in(worker->job_state, STOPPED_STATES "DZ")
		                    : worker->incomplete))
			continue;
		numbers_add(&f->workers, seat->number);
		job = seat->runs_job ? job : seat->slice_job;
		if (!seat->runs_job)
			numbers_add(&gone, seat->number);
		else if (f->evidence.len < WORKERS_DESCRIBED)
			describe_stall(m, f, seat);
	}
	if (gone.len)
		raise_finding(
			f, SEV_ERROR,
			"The job (%s) has the chips on most workers, and is not running on %s.",
			or_else(job, "which cannot be seen from here"), workers_in_words(gone));
	fix_summary(
		f, gone.len || !f->fix.steps.len
			   ? "Run `tpudoctor explain` on that worker's log. The others are waiting "
			     "for it, so you must then start the job again on every worker."
			   : "Resume it there. The others are waiting for it.");
}

static bool is_quiet(const struct worker *worker)
{
	return worker->answer == ANSWER_LOG && !worker->has_error && !worker->ending &&
	       !worker->lost_peer;
}

/* A worker that froze and woke again finds its peers gone, so its log can have that error too. */
static bool stopped_first(const struct model *m, const struct seat *seat, struct numbers blamed)
{
	if (!blamed.len)
		return is_quiet(seat->worker) && !has_left_early(&m->roster, seat);
	return numbers_contain(blamed, seat->number) &&
	       (is_quiet(seat->worker) || 2 * blamed.len < m->roster.seats.len);
}

/* If most workers only report a lost peer, blame those they name, or the few with no error. */
static void check_logs(const struct model *m, struct finding *f)
{
	struct numbers blamed = { 0 };
	size_t lost = 0, quiet = 0;

	foreach (seat, m->roster.seats) {
		lost += seat->worker->lost_peer;
		quiet += is_quiet(seat->worker);
		foreach (number, seat->worker->blames)
			if (blamed.len < WORKERS_DESCRIBED)
				numbers_add_once(&blamed, *number);
	}
	if (lost + quiet != m->roster.seats.len ||
	    (!blamed.len && (quiet > lost || came_alone(&m->roster) != UNSEEN)))
		return;
	foreach (seat, m->roster.seats) {
		if (!stopped_first(m, seat, blamed))
			continue;
		numbers_add(&f->workers, seat->number);
		if (f->evidence.len >= WORKERS_DESCRIBED)
			continue;
		if (is_quiet(seat->worker))
			raise_finding(f, SEV_ERROR,
			              "The others lost a peer, and worker %ld did not log any "
			              "error, so it likely stopped first. Its log ends: %s",
			              seat->number,
			              or_else(seat->worker->origin.last_line, "(empty)"));
		else
			raise_finding(f, SEV_ERROR,
			              "The heartbeats of worker %ld stopped, and it later found "
			              "the others gone, so it was likely frozen or cut off.",
			              seat->number);
	}
	fix_summary(f, "That worker's log has no error of its own, so it was killed or frozen: "
	               "look at its "
	               "VM's events and its kernel log.");
}

void check_worker_idle(const struct model *m, struct finding *f)
{
	if (m->roster.job)
		check_processes(m, f);
	else
		check_logs(m, f);
}

void check_failed(const struct model *m, struct finding *f)
{
	const struct seat *first = NULL;
	struct numbers others = { 0 };

	foreach (seat, m->roster.seats)
		if (seat->worker->ending &&
		    (!first || ending_precedes(seat->worker->failure, first->worker->failure)))
			first = seat;
	if (!first)
		return;
	foreach (seat, m->roster.seats)
		if (seat->worker->ending)
			numbers_add(streq(seat->worker->exception, first->worker->exception)
			                    ? &f->workers
			                    : &others,
			            seat->number);
	raise_finding(f, SEV_ERROR, "The log of worker %ld ends with a failure of its own, at %s",
	              first->number, first->worker->ending);
	if (f->workers.len == m->roster.seats.len)
		add_evidence(
			f, "Every worker ended in the same way, so no single worker is at fault.");
	if (others.len)
		add_evidence(f,
		             "On %s the log ends with another failure. Nothing shows that it came "
		             "earlier.",
		             workers_in_words(others));
	fix_summary(f, "Fix that failure first. `tpudoctor explain` on that worker's log says "
	               "more. The other workers' lost peers and time-outs follow from it.");
}
