/* Decides from two samples whether a job makes progress, and describes what it does. */
#include "model/job.h"

#include <math.h>

#include "base/fs.h"
#include "model/steps.h"

/* A waiting job's gRPC threads still wake, and read a few bytes each time. */
static const double cores_at_rest = 0.1;
static const double bytes_per_second_at_rest = 16 * KIB;

/* Cores are read one after another, so one may lag by a program that is as long as the window. */
static struct numbers find_still_cores(const struct facts *facts)
{
	struct numbers still = { 0 };

	foreach (core, facts->metrics.cores)
		if (core->stood_still && facts->metrics.advanced &&
		    !(2 * facts->metrics.usual_seconds > facts->job.window))
			numbers_add(&still, core->id);
	return still.len < facts->metrics.cores.len ? still : (struct numbers){ 0 };
}

struct job job_find(const struct facts *facts)
{
	const struct job_facts *seen = &facts->job;
	struct job job = { .idle_seconds = NAN };

	if (!(seen->window > 0) || !seen->processes.len)
		return job;
	foreach (process, seen->processes)
		if (process->holds_chips &&
		    !(process->forked && seen->processes.items[0].holds_chips &&
		      process != seen->processes.items))
			*list_add(&job.ranks) = process;
	if (!job.ranks.len)
		*list_add(&job.ranks) = seen->processes.items;
	if (facts->metrics.compared)
		job.progress = facts->metrics.advanced ? PROGRESS_SEEN : PROGRESS_NONE;
	if (facts->output.advanced)
		job.progress = PROGRESS_SEEN;
	job.at_rest = seen->cores < cores_at_rest &&
	              (double)seen->io_moved < bytes_per_second_at_rest * seen->window;
	foreach (device, facts->metrics.devices)
		job.idle_seconds = fmin(job.idle_seconds, device->idle_seconds);
	job_time_steps(facts, &job);
	job.still_cores = find_still_cores(facts);
	job.is_in_doubt = job.still_cores.len || facts->metrics.errors.len;
	return job;
}

const struct stack *stack_of(const struct facts *facts, long pid)
{
	foreach (stack, facts->stacks.stacks)
		if (stack->pid == pid && stack->frames.len)
			return stack;
	return NULL;
}

bool stack_stays_in(const struct stack *stack, const char *frame)
{
	enum { TOP = 4 };

	for (size_t i = 0; stack && !stack->changes && i < stack->frames.len && i < TOP; i++)
		/* Some releases of py-spy put the class before a method's name. */
		if (has_prefix(stack->frames.items[i], frame) ||
		    contains(stack->frames.items[i], format(".%s", frame)))
			return true;
	return false;
}

const char *where_in_python(const struct facts *facts, long pid)
{
	const struct stack *stack = stack_of(facts, pid);

	if (!stack)
		return "";
	if (!*stack->own_frame || streq(stack->own_frame, stack->frames.items[0]))
		return format(", in %s", stack->frames.items[0]);
	return format(", in %s, called from %s", stack->frames.items[0], stack->own_frame);
}

static long sum(long a, long b)
{
	return a == UNSEEN || b == UNSEEN ? UNSEEN : a + b;
}

/* The IDs are slice-wide, so devices are paired with chips by position. */
struct device_metrics chip_metrics(const struct metrics_facts *metrics, long chip, long chips)
{
	struct device_metrics whole = { chip, UNSEEN, UNSEEN, NAN, NAN };
	size_t each = metrics->devices.len / (size_t)chips, duties = 0;
	double duty = 0;

	if (!each || metrics->devices.len % (size_t)chips)
		return whole;
	whole.hbm_used = whole.hbm_total = 0;
	for (size_t i = (size_t)chip * each; i < (size_t)(chip + 1) * each; i++) {
		whole.hbm_used = sum(whole.hbm_used, metrics->devices.items[i].hbm_used);
		whole.hbm_total = sum(whole.hbm_total, metrics->devices.items[i].hbm_total);
	}
	/* v2 and v3 give memory for each core, and the duty cycle for each chip. */
	foreach (device, metrics->devices)
		duties += isnan(device->duty) ? 0U : 1U;
	each = duties / (size_t)chips;
	if (!each || duties % (size_t)chips)
		return whole;
	duties = 0;
	foreach (device, metrics->devices)
		if (!isnan(device->duty) && duties++ / each == (size_t)chip)
			duty += device->duty;
	whole.duty = duty / (double)each;
	return whole;
}
