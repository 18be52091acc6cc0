/* Which holders may be ended, and ending one. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/deadline.h"
#include "fix/perform.h"
#include "probe/procfs.h"

/* The same on every architecture, and missing from older headers. */
enum { CALL_PIDFD_SEND_SIGNAL = 424, CALL_PIDFD_OPEN = 434 };

static const double time_to_exit = 5, time_to_die = 10;

const char *reason_to_spare(const struct model *m, long pid)
{
	const struct holder *holder = holder_by_pid(&m->holding, pid);

	if (!holder)
		return "is not seen to hold the TPU";
	if (holder->role == HOLDER_RUNTIME)
		return "is one of the image's own services, which are never signalled";
	if (holder->role == HOLDER_CALLER)
		return "started this command, or is part of the job that did";
	return m->facts->holders.foreign_pids ? "is in another PID namespace" : NULL;
}

/* A zombie whose other threads run on has not ended. */
static bool is_alive(const struct process *process)
{
	struct proc_stat stat;

	return proc_read_stat(process->pid, &stat) == 0 &&
	       stat.start_ticks == process->start_ticks &&
	       (stat.state != 'Z' || contains(proc_live_dir(process->pid), "/task/"));
}

static int send_signal(const struct process *process, int pidfd, int number)
{
	if (!is_alive(process))
		return 0;

	long result = pidfd >= 0 ? syscall(CALL_PIDFD_SEND_SIGNAL, pidfd, number, NULL, 0)
	                         : kill((pid_t)process->pid, number);

	return result < 0 && errno != ESRCH ? -errno : 0;
}

static bool ends_within(const struct process *process, double seconds)
{
	double deadline = clock_now() + seconds;

	while (is_alive(process) && clock_now() < deadline && !interrupted())
		sleep_until(clock_now() + 0.02);
	return !is_alive(process);
}

const char *end_process(const struct process *process,
                        const char *(*spare)(const void *context, long pid), const void *context)
{
	if (process->pid <= 1)
		return "PID 1 is never signalled";

	/* Opened before the start time is compared, so the PID cannot be reused in between. */
	CLEANUP(fs_close) int pidfd = (int)syscall(CALL_PIDFD_OPEN, (pid_t)process->pid, 0);
	const char *reason = spare(context, process->pid);

	if (reason && is_alive(process))
		return format("it is left running, because it %s now", reason);

	int result = send_signal(process, pidfd, SIGTERM);

	if (result < 0)
		return result == -EPERM ? "it is another user's process; use sudo"
		                        : strerror(-result);
	send_signal(process, pidfd, SIGCONT);
	if (ends_within(process, time_to_exit))
		return NULL;
	if (interrupted())
		return "interrupted; it was sent SIGTERM and still runs";
	reason = spare(context, process->pid);
	if (reason && is_alive(process))
		return format("it was sent SIGTERM and is left to finish, because it %s now",
		              reason);
	send_signal(process, pidfd, SIGKILL);
	return ends_within(process, time_to_die)
	               ? NULL
	               : "it is stuck in the kernel, and outlived SIGKILL";
}
