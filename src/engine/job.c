/* Judges a running job, or else the last run, and says what was seen of it. */
#include <math.h>

#include "base/scrub.h"
#include "engine/stages.h"
#include "model/steps.h"
#include "model/threads.h"
#include "model/training.h"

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

static const char *progress_in_words(const struct model *m)
{
	const struct output_facts *output = &m->facts->output;

	if (m->job.is_in_doubt)
		return "The job makes some progress, but its runtime shows a fault.";
	if (output->advanced)
		return format("The job makes progress: it logs new steps%s in %s.",
		              output->training.pause == PAUSE_EVALUATION ? " of an evaluation" : "",
		              output->source);
	return "The job makes progress: programs finish on the chips.";
}

static bool warns_in(const struct result *r, enum phase phase)
{
	foreach (f, r->findings)
		if (f->severity >= SEV_WARNING && f->rule->check[phase])
			return true;
	return false;
}

static const char *observation(const struct result *r)
{
	const struct model *m = r->model;
	const struct job_facts *job = &m->facts->job;
	long pid = m->job.ranks.items[0]->pid;

	if (m->job.progress == PROGRESS_SEEN)
		return progress_in_words(m);
	if (m->job.timing == STEPS_ON_TIME && m->job.progress == PROGRESS_UNKNOWN &&
	    !m->facts->output.is_copy)
		return "No step ended in that time, but none is overdue either.";
	if (m->job.timing == STEPS_STALLED || (m->job.at_rest && warns_in(r, ON_JOB)))
		return "The job was not seen to make progress, but nothing proves that it cannot "
		       "go on.";
	return format("%s The job %s%s. A healthy job can look like that, and so can a stuck one.",
	              m->job.progress == PROGRESS_NONE
	                      ? "No program finished on the chips in that time."
	                      : "tpudoctor cannot tell whether the job is making progress.",
	              m->job.at_rest ? "is waiting, and uses almost no CPU"
	                             : format("used %.0f%% of a CPU core, and read or wrote %s",
	                                      100 * job->cores, words_size(job->io_moved)),
	              where_in_python(m->facts, pid));
}

static const char *how_to_supply_a_log(enum outlet_kind outlet)
{
	static const char *const sentences[] = {
		[OUTLET_UNSEEN] = "No log of the job could be read. If it has one, add --log FILE.",
		[OUTLET_NOWHERE] = "The job's output is thrown away. Next time, start it with `> "
				   "train.log 2>&1`.",
		[OUTLET_TERMINAL] = "The job prints to a terminal, whose text cannot be read from "
				    "here. Save it, as with "
				    "`tmux capture-pane -pJ -S - > train.log`, and add --log "
				    "train.log. Next time, "
				    "start the job with `2>&1 | tee train.log`.",
		[OUTLET_PIPE] =
			"The job prints to a pipe that leads to no file that can be seen from "
			"here. Save its "
			"output, as with `kubectl logs` or `docker logs`, and add --log FILE.",
		[OUTLET_SOCKET] =
			"The job prints to a socket, as under systemd. Save its output, as with "
			"`journalctl -u UNIT`, and add --log FILE.",
		[OUTLET_MOUNT] = "The job's log is on a mount where a read could hold the job up. "
				 "To read it anyway, add --log FILE.",
	};

	return sentences[outlet];
}

static void say_what_the_log_shows(struct result *r)
{
	const struct model *m = r->model;
	const struct output_facts *output = &m->facts->output;
	bool is_said = false;

	foreach (f, r->findings)
		is_said |=
			contains(str_join(f->evidence, " "), silence_in_words(m->facts, &m->job));
	if (output->training.step == UNSEEN && *output->source)
		NOTE(r,
		     "The end of its log, %s, shows no training steps. Python holds back what "
		     "print() writes, unless it is started with -u.",
		     output->source);
	if (output->training.step == UNSEEN &&
	    (!*output->source || output->outlet > OUTLET_NOWHERE))
		NOTE(r, "%s", how_to_supply_a_log(output->outlet));
	if (output->training.step == UNSEEN || is_said)
		return;
	if (m->job.timing == STEPS_OF_THE_PAST)
		NOTE(r, "The steps in its log, %s, are likely those of an earlier attempt.",
		     output->source);
	else if (m->job.timing == STEPS_FINISHED)
		NOTE(r, "Its log, %s, shows that the training has finished.", output->source);
	else
		NOTE(r, "%s",
		     str_trim(format("%s %s", silence_in_words(m->facts, &m->job),
		                     pause_in_words(&output->training))));
	if (m->job.timing == STEPS_UNKNOWN && output->buffered_lines > 0)
		NOTE(r, "Later steps may still be in a buffer, as with print() unless Python is "
		        "started with -u.");
}

/* A short slow spell is no fault yet, but whoever asks why the job is slow should hear of it. */
static void note_slowness(struct result *r)
{
	const double far_fewer = 4;
	const struct facts *facts = r->model->facts;
	const struct training *t = &facts->output.training;
	struct slowdown slow = training_slowdown(t);
	double expected = facts->job.window / t->pace;

	if (!facts->output.advanced || warns_in(r, ON_LOG))
		return;
	if (slow.step != UNSEEN)
		NOTE(r, "From about step %s, a step takes %s. Before, it took %s.",
		     step_in_words(slow.step), pace_in_words(slow.after),
		     pace_in_words(slow.before));
	else if (facts->output.new_steps > 0 && t->gap > 0 &&
	         t->gap * far_fewer < facts->job.window &&
	         (double)facts->output.new_steps * far_fewer < expected)
		NOTE(r, "It made only %s in that time, where its usual pace gives %.0f.",
		     words_count(facts->output.new_steps, "step"), expected);
	else
		return;
	if (stack_of(facts, r->model->job.ranks.items[0]->pid))
		NOTE(r, "It was last seen%s.",
		     where_in_python(facts, r->model->job.ranks.items[0]->pid) + 1);
}

/* A warning has its own evidence. Without one, the stacks are all that there is to go by. */
static void show_stacks(struct result *r)
{
	struct strings lines = stacks_in_words(r->model->facts, &r->model->job);

	foreach (line, lines)
		if (r->model->job.at_rest && r->model->job.timing != STEPS_ON_TIME &&
		    !warns_in(r, ON_JOB))
			NOTE(r, "%s", *line);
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
	r->conclusion = observation(r);
	if (m->job.progress == PROGRESS_SEEN) {
		if (m->job.timing >= STEPS_PAUSED)
			say_what_the_log_shows(r);
		note_slowness(r);
		return;
	}
	say_what_the_log_shows(r);
	show_stacks(r);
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
	else if (m->facts->log.training.step != UNSEEN)
		r->conclusion =
			log_proves_finish(&m->facts->log)
				? "Its log shows that the run finished."
				: "Its log stops with no error and no finish. A job that a signal "
				  "ends writes nothing, so the log cannot show who ended it.";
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
