/* Ends the processes that hold the chips, without cutting a save short. */
#include "fix/ending.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/words.h"
#include "probe/activity.h"
#include "probe/procfs.h"

/*
 * A job may answer SIGTERM by saving for minutes, with silent stretches. So SIGKILL needs evidence
 * that the job is not saving, and silence is not such evidence.
 */

/* These numbers are the same on every architecture, and older headers lack them. */
enum { CALL_PIDFD_SEND_SIGNAL = 424, CALL_PIDFD_OPEN = 434 };

/* These are seconds. As under Kubernetes, a job has a grace period in which to begin its save. */
static const double limit_default = 120, grace_default = 30, first_look = 0.3, time_to_die = 10;

struct target {
	const struct process *process;
	int pidfd;
	struct watch *watch;
	bool ignores_term, was_forced;
	/* When it was last seen to do each of these things. */
	double wrote_data, maybe_saved, trained, printed;
	long prints_as_ever; /* samples with normal output since the last possible save */
	const char *left;    /* why it is left running */
};

struct ending_run {
	const struct ending_request *request;
	struct LIST_OF(struct target) targets;
	double limit, grace, tick;
};

const char *reason_to_spare(const struct model *m, long pid)
{
	const struct holder *holder = holder_by_pid(&m->holding, pid);

	if (!holder)
		return "is not seen to hold the TPU";
	if (pid <= 1)
		return "is PID 1, which is never signalled";
	if (holder->role == HOLDER_RUNTIME)
		return "is one of the image's own services, which are never signalled";
	if (holder->role == HOLDER_CALLER)
		return "started this command, or is part of the job that did";
	return m->facts->holders.foreign_pids ? "is in another PID namespace" : NULL;
}

/* A zombie whose other threads run on has not ended. */
static bool is_alive(const struct target *target)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct proc_stat stat;
	bool alive = proc_read_stat(target->process->pid, &stat) == 0 &&
	             stat.start_ticks == target->process->start_ticks &&
	             (stat.state != 'Z' || stat.threads > 1);

	pool_use(outer);
	pool_clear(&scratch);
	return alive;
}

static bool is_awaited(const struct target *target)
{
	return !target->left && is_alive(target);
}

static void send_signal(struct target *target, int number)
{
	if (!is_awaited(target))
		return;

	long result = target->pidfd >= 0
	                      ? syscall(CALL_PIDFD_SEND_SIGNAL, target->pidfd, number, NULL, 0)
	                      : kill((pid_t)target->process->pid, number);

	if (result < 0 && errno != ESRCH)
		target->left = errno == EPERM ? "it is another user's process, so use sudo"
		                              : strerror(errno);
}

/* Returns whether any process is still awaited. It returns early once none is. */
static bool wait_a_while(const struct ending_run *run, double seconds)
{
	for (double end = clock_now() + seconds;; sleep_until(clock_now() + 0.01)) {
		bool any = false;

		foreach (target, run->targets)
			any |= is_awaited(target);
		if (!any || interrupted() || clock_now() >= end)
			return any && !interrupted();
	}
}

static void look_at_activity(struct ending_run *run)
{
	foreach (target, run->targets) {
		struct activity seen =
			is_alive(target) ? watch_look(target->watch) : (struct activity){ 0 };
		double now = clock_now();

		seen.may_be_saving |= seen.may_save_unseen && !target->ignores_term;
		target->wrote_data = seen.writes_data ? now : target->wrote_data;
		target->maybe_saved = seen.may_be_saving ? now : target->maybe_saved;
		target->printed = seen.printed ? now : target->printed;
		target->prints_as_ever =
			seen.may_be_saving ? 0 : target->prints_as_ever + seen.prints_as_ever;
		if (seen.logged_a_step || (seen.prints_as_ever && target->prints_as_ever > 3))
			target->trained = now;
	}
}

static void leave_all(struct ending_run *run, const char *reason, const char *command)
{
	foreach (target, run->targets)
		if (is_awaited(target))
			target->left = format("%s. To end it anyway, run: %s %ld", reason, command,
			                      target->process->pid);
}

static void leave_those_that_let_go(struct ending_run *run, const char *outcome)
{
	const struct probe_request *sample = &run->request->sample;
	const struct model *now = model_build(probe_host(sample), sample->criteria, 0);

	foreach (target, run->targets) {
		const char *reason = reason_to_spare(now, target->process->pid);

		if (reason && is_awaited(target))
			target->left = format("it %s, because it %s now", outcome, reason);
	}
}

/* TERM ends most jobs at once, so it must not arrive in the middle of a periodic save. */
static void await_writes(struct ending_run *run)
{
	double start = clock_now(), last = -INFINITY;

	foreach (target, run->targets)
		if (watch_suspects_save(target->watch, run->grace / 3 + 1))
			last = start - run->grace / 6;
	for (bool is_first = true; wait_a_while(run, is_first ? first_look : run->tick);
	     is_first = false) {
		look_at_activity(run);
		foreach (target, run->targets)
			last = fmax(last, target->wrote_data);
		if (clock_now() - last > run->grace / 3)
			return;
		if (clock_now() - start > run->limit)
			leave_all(run,
			          "it was sent no signal, because it or a process beside it is "
			          "still writing what may be a checkpoint",
			          "kill");
		run->request->show(format(
			"Waiting for the job to stop writing, before it is sent SIGTERM (%s)",
			words_duration((long)(clock_now() - start))));
	}
}

static bool ignores_term(long pid)
{
	struct strings mask = proc_row(fs_text(proc_path(pid, "status"), 4 * KIB), "SigIgn:");

	return mask.len && strtoull(mask.items[0], NULL, 16) >> (SIGTERM - 1) & 1;
}

/* Signals all processes at once, because a collective save begins only when each has been asked. */
static void ask_all(struct ending_run *run)
{
	leave_those_that_let_go(run, "is left running");
	if (interrupted())
		leave_all(run, "it was sent no signal, because this command was interrupted",
		          "kill");
	foreach (target, run->targets) {
		target->ignores_term = ignores_term(target->process->pid);
		target->printed = clock_now();
		send_signal(target, SIGTERM);
	}
	foreach (target, run->targets)
		send_signal(target, SIGCONT);
}

static void force(struct target *target)
{
	double deadline = clock_now() + time_to_die;

	target->was_forced |= is_awaited(target);
	send_signal(target, SIGKILL);
	while (is_awaited(target) && clock_now() < deadline)
		sleep_until(clock_now() + 0.01);
	if (is_awaited(target))
		target->left = "it is stuck in the kernel, and outlived SIGKILL";
}

static void force_or_leave(struct ending_run *run, double recently)
{
	leave_those_that_let_go(run, "was sent SIGTERM and is left to finish");
	foreach (target, run->targets) {
		if (target->ignores_term || target->trained > recently)
			force(target);
		else if (is_awaited(target) && clock_now() - target->printed > run->grace)
			target->left = format(
				"it was sent SIGTERM and went silent, so tpudoctor cannot tell "
				"whether it is saving or stuck. To end it anyway, run: "
				"kill -KILL %ld",
				target->process->pid);
	}
}

static void await_exits(struct ending_run *run)
{
	double start = clock_now(), saved = -INFINITY;

	while (clock_now() - start < run->limit + run->tick && wait_a_while(run, run->tick)) {
		look_at_activity(run);
		foreach (target, run->targets)
			saved = fmax(saved, target->maybe_saved);

		double now = clock_now();
		bool calm = now - saved > run->grace * 2 / 3;

		run->request->show(
			format("SIGTERM was sent %s ago. The job %s. Ctrl-C stops the wait",
		               words_duration((long)(now - start)),
		               calm ? "still runs" : "may be saving"));
		if (calm && now - start > run->grace)
			force_or_leave(run, now - run->grace / 3);
	}
}

static struct fate fate_of(const struct target *target)
{
	long pid = target->process->pid;

	if (target->left && is_alive(target))
		return (struct fate){ pid, false,
			              format("PID %ld still runs: %s", pid, target->left) };
	return (struct fate){ pid, true,
		              format("PID %ld has ended.%s", pid,
		                     target->was_forced ? " It ran on after SIGTERM with no sign "
		                                          "of a save, so it was sent SIGKILL."
		                                        : "") };
}

struct fates end_processes(const struct ending_request *request, struct processes processes)
{
	struct ending_run run = { request,
		                  .limit = request->limit < 0 ? limit_default : request->limit };
	struct fates fates = { 0 };

	run.grace = fmin(grace_default, run.limit);
	run.tick = fmax(run.grace / 30, 0.1);
	/* The pidfd is opened before the start time is compared, so the PID cannot be reused. */
	foreach (process, processes)
		*list_add(&run.targets) = (struct target){
			process,
			(int)syscall(CALL_PIDFD_OPEN, (pid_t)process->pid, 0),
			watch_start(process->pid),
			.wrote_data = -INFINITY,
			.maybe_saved = -INFINITY,
			.trained = -INFINITY,
		};
	await_writes(&run);
	ask_all(&run);
	await_exits(&run);
	leave_those_that_let_go(&run, "was sent SIGTERM and is left to finish");
	leave_all(&run,
	          "it was sent SIGTERM and may still be saving. `tpudoctor wait` returns when the "
	          "chips are free",
	          "kill -KILL");
	request->show("");
	foreach (target, run.targets) {
		*list_add(&fates) = fate_of(target);
		watch_stop(target->watch);
		fs_close(&target->pidfd);
	}
	return fates;
}
