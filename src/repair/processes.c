/* Starting the programs that repairs need, and ending holders. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "probe/identity.h"
#include "probe/procfs.h"
#include "repair/repair.h"

/* The same on every architecture, and missing from older headers. */
enum { CALL_PIDFD_SEND_SIGNAL = 424, CALL_PIDFD_OPEN = 434 };

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const double time_to_exit = 5, time_to_die = 10;

/* Outside a venv or conda, pip installs for the user who runs it. */
static long runner_of(const struct facts *facts, const struct python_facts *python)
{
	if (!python || geteuid() != 0)
		return geteuid();
	return streq(python->kind, "system") && python->owner_uid == 0 ? facts->subject.uid
	                                                               : python->owner_uid;
}

static _Noreturn void start(struct strings argv, const struct facts *facts, long uid)
{
	const struct subject_facts *subject = &facts->subject;
	struct stat home = { .st_gid = (gid_t)uid };

	if (uid != (long)geteuid()) {
		fs_stat(user_home(uid), &home);
		setenv("HOME", or_else(user_home(uid), subject->home), 1);
		if ((uid == subject->uid ? become_subject(subject)
		                         : become_user(uid, home.st_gid ? home.st_gid : uid,
		                                       user_groups(user_name(uid)))) < 0)
			_exit(126);
	}
	/* `python -m` imports from the working directory, and standard output is for the result. */
	if (chdir("/") < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		_exit(126);
	child_exec(argv, NULL);
}

const char *repair_run(struct strings argv, const struct facts *facts,
                       const struct python_facts *python, int *exit_code)
{
	const char *name = argv.items[0];
	const char *path = find_program(
		name, python ? or_else(facts_variable(facts, "PATH"), SYSTEM_PATH) : SYSTEM_PATH,
		"/");
	long uid = runner_of(facts, python);
	int status = 0;

	*exit_code = -1;
	if (!path)
		return format("%s is not installed", name);

	const char *weak =
		uid == 0 ? or_else(changeable_by_others(path),
	                           python ? changeable_by_others(python->interpreter) : NULL)
			 : NULL;

	if (weak)
		return format("it would run as root, and another user can change %s", weak);
	argv.items[0] = path;

	pid_t child = fork();

	if (child < 0)
		return format("cannot start %s: %s", name, strerror(errno));
	if (child == 0)
		start(argv, facts, uid);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		kill(child, interrupted());
	*exit_code = child_exit_code(status);
	return status ? format("%s %s", path_base(name), child_fate(status)) : NULL;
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

const char *repair_end_process(const struct process *process)
{
	if (process->pid <= 1)
		return "PID 1 is never signalled";

	/* Opened before the start time is compared, so the PID cannot be reused in between. */
	CLEANUP(fs_close) int pidfd = (int)syscall(CALL_PIDFD_OPEN, (pid_t)process->pid, 0);
	int result = send_signal(process, pidfd, SIGTERM);

	if (result < 0)
		return result == -EPERM ? "it is another user's process; use sudo"
		                        : strerror(-result);
	send_signal(process, pidfd, SIGCONT);
	if (ends_within(process, time_to_exit))
		return NULL;
	if (interrupted())
		return "interrupted; it was sent SIGTERM and still runs";
	send_signal(process, pidfd, SIGKILL);
	return ends_within(process, time_to_die)
	               ? NULL
	               : "it is stuck in the kernel, and outlived SIGKILL";
}
