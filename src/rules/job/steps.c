/* Checks a running job's own log for a thread that has died, and for steps that have stopped. */
#include "model/steps.h"
#include "finding/finding.h"
#include "knowledge.h"
#include "model/threads.h"

/* Without metrics, work on the chips that the job does not log looks like a stall for a while. */
static const double long_silence = 15 * 60;

/* The main thread's traceback may be an earlier attempt's, unless this one's steps lead up to it.
 */
static bool died_in_this_attempt(const struct model *m)
{
	const struct output_facts *output = &m->facts->output;

	return m->job.timing != STEPS_OF_THE_PAST &&
	       output->dead.age < job_age(m->facts, &m->job) &&
	       (*output->dead.name ||
	        (output->training.step != UNSEEN && !output->dead.steps_after));
}

void check_dead_thread(const struct model *m, struct finding *f)
{
	enum { QUEUED_STEPS_MAX = 32 };
	const struct output_facts *output = &m->facts->output;
	const struct dead_thread *dead = &output->dead;
	const struct stack *stack = stack_of(m->facts, m->job.ranks.items[0]->pid);
	bool certain = m->job.timing == STEPS_STALLED ||
	               (m->job.timing == STEPS_LATE && stack_stays_in(stack, "get (queue.py"));

	if (!*dead->error || m->job.progress == PROGRESS_SEEN || !m->job.at_rest ||
	    m->facts->metrics.queued > 0 || m->job.timing == STEPS_ON_TIME ||
	    m->job.timing == STEPS_FINISHED || output->serves ||
	    dead->steps_after > QUEUED_STEPS_MAX || !died_in_this_attempt(m))
		return;
	raise_finding(f, certain ? SEV_ERROR : SEV_WARNING, "%s ended with %s%s",
	              *dead->name ? format("The thread %s", dead->name)
	                          : "The main thread of one of its processes",
	              dead->error, *dead->frame ? format(" (%s)", dead->frame) : "");
	if (output->training.step != UNSEEN)
		add_evidence(f, "%s", silence_in_words(m->facts, &m->job));
	if (stack)
		add_evidence(f, "The job waits in %s.",
		             frames_in_words(stack->frames, stack->own_frame));
	else
		add_evidence(f, "The job uses almost no CPU, so it likely waits for that thread.");
	fix_summary(
		f,
		"Mend that error, whose traceback is in the job's log, and start the job again. "
		"Let a loader's thread hand its exception to the main one, so that the job ends.");
}

void check_steps(const struct model *m, struct finding *f)
{
	const struct output_facts *output = &m->facts->output;
	bool certain = m->job.at_rest && !output->is_copy && !facts_failed(m->facts, SEC_METRICS) &&
	               (m->job.progress == PROGRESS_NONE
	                        ? m->facts->metrics.queued == 0
	                        : output->buffered_lines <= 0 && m->job.silence >= long_silence);

	if (m->job.timing != STEPS_STALLED || m->job.progress == PROGRESS_SEEN ||
	    contains(m->facts->job.command, "ipykernel"))
		return;

	struct strings stacks = stacks_in_words(m->facts, &m->job);

	raise_finding(f, certain ? SEV_ERROR : SEV_WARNING, "%s",
	              silence_in_words(m->facts, &m->job));
	if (output->training.pause)
		add_evidence(f, "%s", pause_in_words(&output->training));
	if (output->quiet > output->age)
		add_evidence(f, "The log has grown since then, but not by steps.");
	if (!certain)
		add_evidence(f, "It is likely stuck, unless it does work that it does not log.");
	foreach (line, stacks)
		add_evidence(f, "%s", *line);
	if (m->topology.workers > 1)
		fix_summary(
			f,
			"It may wait for another worker. Find that with `tpudoctor slice --why`.");
	fix_summary(f, "%s, and start the job again from its last checkpoint.",
	            stacks.len ? "Find out why it does not get past that place"
	                       : "See where it waits by installing py-spy and running `sudo "
	                         "tpudoctor why`");
}
