/* Sums up what a worker's job does, and where in its program, so that workers can be compared. */
#include <math.h>

#include "slice/slice.h"

const char *job_activity(const struct facts *facts, const struct job *job)
{
	const struct job_process *process = job->ranks.items[0];

	if (job->progress == PROGRESS_SEEN)
		return "making progress";
	if (process->stayed_stopped || process->frozen)
		return "suspended";
	if (process->wait.lasted && process->wait.kind == WAIT_MOUNT)
		return format("reading from %s", or_else(process->wait.filesystem, "a mount"));
	if (process->wait.lasted && process->wait.kind > WAIT_CHILD)
		return process->wait.kind >= WAIT_TERMINAL ? "blocked on a terminal or socket"
		                                           : "blocked on a pipe";
	if (facts->metrics.queued == 0 && job->at_rest)
		return "waiting with nothing queued";
	if (facts->metrics.queued > 0)
		return "waiting with programs queued";

	const struct stack *stack = stack_of(facts, process->pid);

	/* A framework may spin while it waits, and the coordinator has more to do than the rest. */
	return job->at_rest || (stack && stack->in_framework == stack->samples && !stack->compiling)
	               ? "waiting"
	               : "busy on the CPU";
}

static double mean_duty(const struct metrics_facts *metrics)
{
	double sum = 0, count = 0;

	foreach (device, metrics->devices) {
		sum += isnan(device->duty) ? 0 : device->duty;
		count += isnan(device->duty) ? 0 : 1;
	}
	return count > 0 ? sum / count : NAN;
}

struct whereabouts job_whereabouts(const struct facts *facts, const struct job *job)
{
	const struct stack *stack = stack_of(facts, job->ranks.items[0]->pid);
	struct whereabouts found = { .duty = mean_duty(&facts->metrics) };

	if (!stack)
		return found;
	found.places = stack->places;
	found.in_framework = stack->places.len ? stack->in_framework : 0;

	/* A wait that polls changes its innermost frames, but not its place in the program. */
	bool stays = stack->places.len > 0;

	foreach (place, stack->places)
		stays &= **place && streq(*place, stack->places.items[0]);
	if (!stays && stack->changes)
		return found;
	found.function = str_until(stack->frames.items[0], " ");
	found.callers = stack->callers.len
	                        ? stack->callers
	                        : STRINGS(or_else(stack->own_frame, stack->frames.items[0]));
	return found;
}
