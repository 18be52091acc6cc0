/* Telling a running job from a leftover, and finding the workers that it waits for. */
#include "base/secrets.h"
#include "base/text.h"
#include "slice/combining.h"

bool job_runs_on(const struct slice *slice, const struct worker *worker)
{
	return slice->job && worker->job && (!*worker->job || streq(worker->job, slice->job));
}

void job_find(struct slice *slice)
{
	size_t votes, running = 0, reporting = 0;

	slice->job = or_else(slice_majority(slice, offsetof(struct worker, job), &votes), "");
	foreach (worker, slice->workers) {
		reporting += !worker->damage;
		running += job_runs_on(slice, worker) && !char_in(worker->job_state, "Tt");
	}
	if (2 * running <= reporting)
		slice->job = NULL;
}

static void describe_idle(struct combining *c, const struct worker *worker)
{
	struct inquiry *q = &c->q;
	struct step resume = { .action = ACT_RESUME,
		               .args = STRINGS(format("%ld", worker->job_pid)),
		               .sudo = worker->job_needs_root };
	struct numbers members = { 0 };

	found(q, SEV_ERROR, "On worker %ld the job's PID %ld is %s.", worker->number,
	      worker->job_pid,
	      worker->job_state == 'D'   ? "stuck in the kernel"
	      : worker->job_state == 'Z' ? "half exited"
	                                 : "suspended");
	numbers_add(&members, worker - c->slice->workers.items);
	if (char_in(worker->job_state, "Tt") && action_accepts(ACT_RESUME, resume.args))
		slice_add_remote_step(c->slice, q, resume, members);
}

void job_judge_idle(struct combining *c)
{
	struct numbers gone = { 0 };
	struct inquiry *q = &c->q;

	finding_begin(c, "worker-idle");
	foreach (worker, c->slice->workers) {
		bool runs = job_runs_on(c->slice, worker);

		if (worker->damage || (runs && !char_in(worker->job_state, "TtDZ")) ||
		    (!runs && worker->incomplete))
			continue;
		numbers_add(&q->finding->workers, worker->number);
		if (!runs)
			numbers_add(&gone, worker->number);
		else if (q->finding->evidence.len < DETAILS_MAX)
			describe_idle(c, worker);
	}
	if (gone.len)
		found(q, SEV_ERROR,
		      "The job (%s) has the chips on most workers, and is not running on %s.",
		      or_else(c->slice->job, "out of sight"), slice_workers_text(gone));
	fix_summary(q, gone.len || !q->finding->fix.steps.len
	                       ? "Read the job's log on that worker, as with `tpudoctor explain`. "
	                         "The others wait for it, so the job must then start again on all."
	                       : "Resume it there. The others are waiting for it.");
	finding_end(c);
}

/* A detached job that skips the lock looks the same, so this is a warning and advises no kill. */
void job_judge_orphans(struct combining *c)
{
	struct numbers orphans = { 0 };

	foreach (worker, c->slice->workers)
		if (job_runs_on(c->slice, worker) && worker->job_orphaned)
			numbers_add(&orphans, worker->number);
	if (!orphans.len || result_finding(c->result, "tpu-busy"))
		return;
	finding_begin(c, "tpu-busy");
	c->q.finding->workers = orphans;
	found(&c->q, SEV_WARNING,
	      "On %s the holder's parent is PID 1 and the libtpu lock is free, so it may be left "
	      "over from a job that has died.",
	      slice_workers_text(orphans));
	fix_summary(
		&c->q,
		"If you have no job running, `tpudoctor fix` on each of them offers to end it.");
	finding_end(c);
}

/* Workers that only lost a peer point to the ones that did not. */
void job_judge_logs(struct combining *c)
{
	struct finding *cause = NULL;
	size_t lost = 0, quiet = 0;

	foreach (worker, c->slice->workers) {
		lost += worker->lost_peer;
		quiet += worker->from_log && !worker->has_error;
	}
	if (lost && quiet && quiet <= lost && lost + quiet == c->slice->workers.len) {
		finding_begin(c, "worker-idle");
		foreach (worker, c->slice->workers) {
			if (worker->has_error)
				continue;
			numbers_add(&c->q.finding->workers, worker->number);
			if (c->q.finding->evidence.len < DETAILS_MAX)
				found(&c->q, SEV_ERROR,
				      "The others lost a peer, and worker %ld did not, so it "
				      "likely stopped first. Its log ends: %s",
				      worker->number,
				      c->slice->redact
				              ? "(left out)"
				              : text_shorten(secrets_mask(or_else(
								     worker->source->last_line,
								     "(empty)")),
				                             200));
		}
		fix_summary(&c->q, "Read the end of that worker's log.");
		finding_end(c);
	}
	foreach (finding, c->result->findings)
		if (!cause && finding->severity == SEV_ERROR &&
		    !word_in(finding->rule->id, "peer-unreachable slice-needs-all-workers"))
			cause = finding;
	foreach (finding, c->result->findings)
		if (cause && word_in(finding->rule->id, "peer-unreachable slice-needs-all-workers"))
			finding->caused_by = cause->rule->id;
}
