/* Checks whether a running job is stalled, idle, compiling or leaving chips unused. */
#include <math.h>

#include "finding/finding.h"
#include "knowledge.h"
#include "model/ports.h"
#include "model/steps.h"
#include "model/threads.h"
#include "model/training.h"

/* A stall is certain only if the window is this many times the longest or the usual program. */
static const double stall_factor = 5, stall_factor_of_mean = 100;
static const double idle_for_sure = 60, duty_unused = 1, duty_low = 20;

void check_stall(const struct model *m, struct finding *f)
{
	const struct metrics_facts *metrics = &m->facts->metrics;
	double window = m->facts->job.window;
	/* A program that was just compiled may be far longer than any before it. */
	bool certain = m->facts->job.compiles <= 0 &&
	               (isnan(metrics->longest_seconds)
	                        ? metrics->usual_seconds * stall_factor_of_mean < window
	                        : metrics->longest_seconds * stall_factor < window);

	if (m->job.still_cores.len)
		raise_finding(f, certain ? SEV_ERROR : SEV_WARNING,
		              "Programs finish on some of the %zu cores of PID %ld. These have "
		              "programs queued, and finished none: %s.",
		              metrics->cores.len, m->job.ranks.items[0]->pid,
		              words_ranges(m->job.still_cores));
	else if (m->job.progress == PROGRESS_NONE && metrics->queued > 0 && !m->job.wait_is_usual)
		raise_finding(f, certain ? SEV_ERROR : SEV_WARNING,
		              "PID %ld has %s queued, and none finished%s.",
		              m->job.ranks.items[0]->pid, words_count(metrics->queued, "program"),
		              where_in_python(m->facts, m->job.ranks.items[0]->pid));
	else
		return;
	if (!isnan(metrics->usual_seconds))
		add_evidence(f, "Its programs usually take %.3g s.%s", metrics->usual_seconds,
		             certain ? "" : " One long step could explain this.");
	if (m->topology.workers > 1)
		fix_summary(f, "The chips likely wait for another worker. Find it with `tpudoctor "
		               "slice --why`.");
	fix_summary(f, "Watch for longer with --window 60. If nothing finishes, look for an "
	               "endless loop or an unanswered DMA in a kernel, and start the job again.");
}

static bool listens_for_clients(const struct model *m)
{
	enum { RUNTIME_PORTS_FROM = 8431, RUNTIME_PORTS_TO = 8482 };

	foreach (port, m->facts->job.listening)
		if ((*port < RUNTIME_PORTS_FROM || *port > RUNTIME_PORTS_TO) &&
		    !is_peer_port(m->facts, *port))
			return true;
	return false;
}

/* The names before the first option, without their folders, which say nothing of the program. */
static const char *program_names(const char *command)
{
	struct strings words = str_words(str_lower(command), " "), names = { 0 };

	for (size_t i = 0; i < words.len && !has_prefix(words.items[i], "--"); i++)
		strings_add(&names, path_base(words.items[i]));
	return str_join(names, " ");
}

/* A trainer may listen too, for a profiler. What tells it from a server is its steps and its wait.
 */
static bool is_server(const struct model *m)
{
	const struct job_process *process = m->job.ranks.items[0];
	const struct stack *stack = stack_of(m->facts, process->pid);
	const char *frames = stack ? str_join(stack->frames, " ") : "";
	const char *program = program_names(m->facts->job.command);

	if (contains(program, "ipykernel"))
		return true;
	if (m->facts->output.training.step != UNSEEN && m->job.timing != STEPS_OF_THE_PAST)
		return false;
	/* vLLM's engine is a process of its own, which gets its requests over local sockets. */
	return m->facts->output.serves || contains(program, "vllm") ||
	       contains(program, "enginecore") ||
	       (listens_for_clients(m) &&
	        (process->wait.kind == WAIT_NOTHING || contains(frames, "wait_for_termination") ||
	         contains(frames, "_forever") || contains(program, "serve")));
}

/* The log may show that the job is saving or evaluating, which leaves the chips idle. */
static enum severity severity_of_idleness(const struct model *m)
{
	if (m->job.wait_is_usual)
		return SEV_INFO;
	return m->job.idle_seconds >= idle_for_sure && !facts_failed(m->facts, SEC_OUTPUT) &&
	                       m->job.timing != STEPS_PAUSED &&
	                       !(m->job.timing == STEPS_LATE && m->facts->output.training.pause)
	               ? SEV_ERROR
	               : SEV_WARNING;
}

void check_job_idle(const struct model *m, struct finding *f)
{
	const struct output_facts *output = &m->facts->output;
	bool serves = is_server(m) && output->requests <= 0;
	long pid = m->job.ranks.items[0]->pid;

	if (m->job.progress != PROGRESS_NONE || m->facts->metrics.queued != 0 || !m->job.at_rest)
		return;
	raise_finding(f, serves ? SEV_INFO : severity_of_idleness(m),
	              "PID %ld has queued nothing and uses almost no CPU.", pid);
	if (m->job.idle_seconds >= 1)
		add_evidence(f, "The chips have been idle for %s.",
		             words_duration((long)m->job.idle_seconds));
	if (serves)
		add_evidence(f,
		             "That is normal for a notebook or a server that has nothing to do.");
	else if (m->job.wait_is_usual)
		add_evidence(f, "Its log shows that it has paused for about as long before.");
	if (f->severity == SEV_INFO)
		return;

	struct strings stacks = stacks_in_words(m->facts, &m->job);

	if (output->requests > 0)
		add_evidence(f, "Its log last said that it was running %s.",
		             words_count(output->requests, "request"));
	if (m->job.timing >= STEPS_PAUSED)
		add_evidence(f, "%s",
		             str_trim(format("%s %s", silence_in_words(m->facts, &m->job),
		                             pause_in_words(&output->training))));
	foreach (line, stacks)
		add_evidence(f, "%s", *line);
	fix_summary(f,
	            "The job waits for something on the host, often a data loader that has "
	            "died. Look for a traceback in its output, and see where it waits with "
	            "`py-spy dump --nonblocking --pid %ld`.",
	            pid);
}

/* One compilation holds the steps up. These go on, at their own pace or at one that has fallen. */
static bool steps_through_compiles(const struct model *m)
{
	enum { STEPS_MIN = 3 };
	const struct output_facts *output = &m->facts->output;

	return output->advanced &&
	       (training_slowdown(&output->training).step != UNSEEN ||
	        (output->new_steps >= STEPS_MIN &&
	         (double)output->new_steps * output->training.pace > 0.8 * m->facts->job.window));
}

void check_compiling(const struct model *m, struct finding *f)
{
	enum { REPEATS = 3 };
	const struct job_facts *job = &m->facts->job;
	long pid = m->job.ranks.items[0]->pid;
	const struct stack *stack = stack_of(m->facts, pid);
	bool mostly = stack && 5 * stack->compiling >= 2 * stack->samples;

	if (m->job.at_rest)
		return;
	if (job->compiles >= REPEATS)
		raise_finding(f, SEV_WARNING, "PID %ld compiled %ld programs in that time%s%s.",
		              pid, job->compiles, *job->compiled ? ", the last of them " : "",
		              job->compiled);
	else if (mostly && (stack->changes >= REPEATS || steps_through_compiles(m)))
		raise_finding(f, SEV_WARNING,
		              "PID %ld goes in and out of the compiler, and was there in %ld of "
		              "%ld samples.",
		              pid, stack->compiling, stack->samples);
	else if (mostly || (!stack && job->compiler_runs && m->job.progress != PROGRESS_SEEN))
		raise_finding(
			f, SEV_INFO,
			"PID %ld is compiling%s. That ends by itself, and can take many minutes.",
			pid, where_in_python(m->facts, pid));
	if (f->severity == SEV_WARNING)
		fix_summary(f, "Repeated compiling is normal at the start of a run. Later it means "
		               "that shapes or static arguments change from step to step: pad the "
		               "inputs to fixed shapes. JAX_LOG_COMPILES=1 names each function.");
}

void check_underused(const struct model *m, struct finding *f)
{
	struct numbers unused = { 0 };
	double busiest = NAN;

	for (long chip = 0; chip < m->tpu.chips && m->job.progress == PROGRESS_SEEN; chip++) {
		double duty = chip_metrics(&m->facts->metrics, chip, m->tpu.chips).duty;

		busiest = fmax(busiest, duty);
		if (duty < duty_unused)
			numbers_add(&unused, chip);
	}
	if (busiest < duty_low) {
		raise_finding(f, SEV_WARNING,
		              "The busiest chip runs programs only %.0f%% of the time.", busiest);
		fix_summary(f,
		            "The chips mostly wait for the host. Prefetch the input, and avoid "
		            "reading a value back at every step. XProf shows where the time goes.");
	} else if (unused.len) {
		raise_finding(f, SEV_WARNING, "The job has %s, and these run nothing: %s.",
		              words_count(m->tpu.chips, "chip"), words_ranges(unused));
		fix_summary(f, "Shard the batch or the model over all devices. Without that, a "
		               "program uses only the first.");
	}
}
