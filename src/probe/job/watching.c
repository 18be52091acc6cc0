/* Finds the job that has the chips, and takes two samples of it some seconds apart. */
#include "probe/watching.h"

#include <math.h>

#include "base/deadline.h"

long oldest_holder(const struct model *m)
{
	const struct process *best = NULL;

	foreach (holder, m->holding.holders)
		if (holder->nodes.len &&
		    (!best || holder->process->start_ticks < best->start_ticks))
			best = holder->process;
	return best ? best->pid : UNSEEN;
}

static struct facts *add_look(struct probe_request request, enum probe_set set,
                              const struct facts *earlier)
{
	request.set = set;
	request.earlier = earlier;
	return probe_host(&request);
}

struct facts *watch_job(struct probe_request request, long pid, double window,
                        void (*show)(const char *progress))
{
	struct probe_request between = request;

	request.pid = UNSEEN; /* the job is watched with the caller's own rights */

	struct facts *facts = probe_host(&request);

	request.job = pid != UNSEEN ? pid : oldest_holder(model_build(facts, request.criteria, 0));
	if (request.job == UNSEEN)
		return add_look(request, SET_AROUND_JOB, facts);

	double end = clock_now() + window;

	show(format("Watching PID %ld for %g s", request.job, window));
	facts = add_look(request, SET_AROUND_JOB, add_look(request, SET_JOB, facts));
	between.seconds = fmax(end - clock_now(), 1);
	facts = add_look(between, SET_STACKS, facts);
	sleep_until(end);
	if (facts->outcomes[SEC_JOB].status == PROBE_OK)
		facts = add_look(request, SET_JOB, facts);
	show("");
	/* The job may have died while it was watched. */
	return facts->outcomes[SEC_JOB].status == PROBE_OK
	               ? facts
	               : add_look(request, SET_AROUND_JOB, facts);
}
