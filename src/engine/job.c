/* Judges a running job, or else the last run, and says what was seen of it. */
#include <math.h>

#include "base/scrub.h"
#include "engine/stages.h"

enum { COMMAND_SHOWN = 50 };

void check_job(struct result *r)
{
	foreach (f, r->findings) {
		if (r->model->has_job)
			run_check(r, f, ON_JOB);
		else if (facts_seen(r->model->facts, SEC_LAST_RUN))
			f->in_run |= run_check(r, f, ON_LAST_RUN);
	}
}

static const char *observation(const struct model *m)
{
	const struct job_facts *job = &m->facts->job;
	long pid = m->job.ranks.items[0]->pid;

	if (m->job.progress == PROGRESS_SEEN)
		return "The job makes progress: programs finish on the chips.";
	return format("%s The job %s%s. A healthy job can look like that, and so can a stuck one.",
	              m->job.progress == PROGRESS_NONE
	                      ? "No program finished on the chips in that time."
	                      : "tpudoctor cannot tell whether the job is making progress.",
	              m->job.at_rest ? "is waiting, and uses almost no CPU"
	                             : format("used %.0f%% of a CPU core, and read or wrote %s",
	                                      100 * job->cores, words_size(job->io_moved)),
	              where_in_python(m->facts, pid));
}

static void say_what_would_help(struct result *r)
{
	const struct facts *facts = r->model->facts;
	const struct job_process *process = r->model->job.ranks.items[0];

	if (facts->outcomes[SEC_METRICS].status == PROBE_ABSENT)
		NOTE(r, "The chips' progress is unknown, because %s.",
		     facts->outcomes[SEC_METRICS].reason);
	if (process->wait.kind == WAIT_UNSEEN)
		NOTE(r, "This is another user's job. `sudo tpudoctor why` would "
		        "show what it waits for.");
	if (!facts->stacks.stacks.len)
		NOTE(r,
		     "There is no Python stack, because %s. To get one: pip install "
		     "py-spy; sudo \"$(command -v py-spy)\" dump --nonblocking --pid %ld",
		     or_else(facts->outcomes[SEC_STACKS].reason, "none was taken"), process->pid);
	if (r->model->job.progress == PROGRESS_NONE)
		NOTE(r, "If one step or one compilation can take that long, watch "
		        "for longer with --window 60.");
}

static void describe_running(struct result *r)
{
	const struct model *m = r->model;
	const struct job_facts *job = &m->facts->job;

	r->headline = format(
		"PID %ld (%s, %s) has run for %s. Watched for %.0f s.", job->processes.items[0].pid,
		job->user, scrub_and_cut(job->command, COMMAND_SHOWN),
		words_duration(m->facts->platform.time - job->started), ceil(job->window - 0.5));
	if (r->diagnosis)
		return;
	r->conclusion = observation(m);
	if (r->verdict == VERDICT_UNKNOWN)
		say_what_would_help(r);
}

static void describe_last_run(struct result *r)
{
	const struct model *m = r->model;
	const struct last_run_facts *last = &m->facts->last_run;
	bool hidden = m->holding.hidden_nodes.len || m->holding.lock_hidden;
	const struct outcome *job = &m->facts->outcomes[SEC_JOB];
	const char *now = "No job has the chips.";

	if (job->status > PROBE_OK)
		now = format("The job could not be watched: %s.", job->reason);
	else if (hidden)
		now = "A process that cannot be seen from here has the chips. To watch it, run "
		      "`sudo tpudoctor why` on the host.";
	r->headline = !*last->driver_log
	                      ? format("%s No driver log of an earlier run was found.", now)
	                      : format("%s The last run%s wrote its log %s ago.", now,
	                               last->pid == UNSEEN ? "" : format(", PID %ld,", last->pid),
	                               words_duration(m->facts->platform.time - last->last_write));
	if (r->diagnosis)
		return;
	if (hidden)
		r->conclusion = "Whether that job makes progress cannot be seen from here.";
	else if (last->still_running)
		r->conclusion = format("That process still runs: try `tpudoctor why --pid %ld`.",
		                       last->pid);
	else if (m->ending)
		r->conclusion = "The run failed, and tpudoctor does not recognise the error.";
	else if (*last->driver_log)
		r->conclusion = "Nothing here says why it ended. It may simply have finished.";
	else
		r->conclusion = "There is no sign here of a running or an earlier TPU job.";
	if (!*last->kernel_log && last->oom_kills != 0)
		NOTE(r, "The kernel's log could not be read. `sudo tpudoctor why` "
		        "would show whether the job was killed for lack of memory.");
	if (m->facts->log.sources.len <= m->facts->driver_log.sources.len)
		NOTE(r, "If you have the job's output, add --log FILE.");
	NOTE(r, "If the job is running and has not opened the chips yet, name it with --pid.");
}

void describe_job(struct result *r)
{
	if (r->model->has_job)
		describe_running(r);
	else
		describe_last_run(r);
}
