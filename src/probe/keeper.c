/* Runs a program under a keeper process, which later ends all that the program started. */
#include "probe/keeper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "probe/procfs.h"

static const double time_to_clean_up = 5;

/* As a subreaper the keeper inherits whatever the program left, even in a new session. */
static void end_orphans(void)
{
	double deadline = clock_now() + time_to_clean_up / 2;

	while (waitpid(-1, NULL, WNOHANG) >= 0 && proc_self() == getpid() &&
	       clock_now() < deadline) {
		struct proc_stats all = proc_all();

		foreach (process, all)
			if (process->ppid == getpid())
				kill((pid_t)process->pid, SIGKILL);
		sleep_until(clock_now() + 0.002);
	}
}

static _Noreturn void keep(pid_t program, pid_t caller)
{
	siginfo_t exited = { 0 };
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGTERM);
	sigaddset(&wanted, SIGCHLD);
	while (getppid() == caller &&
	       waitid(P_PID, (id_t)program, &exited, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !exited.si_pid)
		if (sigwaitinfo(&wanted, NULL) == SIGTERM)
			break;

	int status = child_end(&(struct child){ program, -1 }, 0);

	end_orphans();
	_exit(status < 0 ? 1 : exit_as(status));
}

int keeper_fork(struct child *child)
{
	pid_t caller = getpid();
	int result = child_fork(child);
	sigset_t all, mask;

	if (result < 0 || child->pid)
		return result;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	pid_t program = fork();

	if (program < 0)
		_exit(126);
	setpgid(program, program);
	if (program > 0)
		keep(program, caller);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return 0;
}

int keeper_end(struct child *child)
{
	kill(child->pid, SIGTERM);
	return child_end(child, clock_now() + time_to_clean_up);
}
