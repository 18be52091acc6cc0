/* Starts the command, forwards signals to it, watches for stalls, and collects its output. */
#include "wrap/wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "logs/reader.h"
#include "probe/deaths.h"
#include "wrap/analyst.h"
#include "wrap/witness.h"

enum { STALL_TICK_MS = 200 };

static const double time_to_flush_when_killed = 0.3;
/* A scheduler that has sent SIGTERM soon sends SIGKILL. */
static const double time_to_read_when_stopped = 3;

struct job {
	const struct wrapping *wrapping;
	struct analyst analyst;
	struct channel channels[STREAMS];
	bool joined; /* both streams lead to one place, and share a channel to keep their order */
	struct witness witness;
	pid_t pid, stall_pid;
	int signals, told;
	struct stall_watch watch;
};

static bool streams_are_joined(void)
{
	struct stat out, err;

	return fcntl(STDOUT_FILENO, F_GETFD) == 0 && fcntl(STDERR_FILENO, F_GETFD) == 0 &&
	       fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
	       out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

static _Noreturn void become_command(const struct job *job, const sigset_t *mask)
{
	int out = job->channels[job->joined ? ERR : OUT].entry, err = job->channels[ERR].entry;

	prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number,
		       sigismember(&job->wrapping->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if ((out >= 0 && dup2(out, STDOUT_FILENO) < 0) ||
	    (err >= 0 && dup2(err, STDERR_FILENO) < 0))
		_exit(126);
	exec_or_exit(job->wrapping->argv);
}

/* Whoever is at the other end of a pipe must see it close when the command closes it. */
static void release_descriptors(void)
{
	struct strings names = fs_names("/proc/self/fd");
	CLEANUP(fs_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	foreach (name, names) {
		int fd = (int)parse_number(*name, 10);

		if (fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			dup3(null, fd, O_CLOEXEC);
	}
}

static bool read_signal(struct job *job, struct signalfd_siginfo *info)
{
	if (read(job->signals, info, sizeof(*info)) != sizeof(*info))
		return false;

	int number = (int)info->ssi_signo;

	if ((number == SIGTERM || number == SIGHUP) &&
	    sigismember(&job->wrapping->ignored, number) != 1)
		job->told = number;
	return true;
}

static void pass_signal_on(struct job *job)
{
	struct signalfd_siginfo info;

	if (!read_signal(job, &info) || (info.ssi_signo == SIGCHLD && info.ssi_code > 0) ||
	    (pid_t)info.ssi_pid == job->witness.pid || (pid_t)info.ssi_pid == getpid())
		return;
	if (witness_saw(job->witness, (int)info.ssi_signo) && getpgid(job->pid) == getpgrp())
		return;
	/*
	 * If the command signals us, forward the signal to our parent, which would get it without
	 * this wrapper.
	 */
	if ((pid_t)info.ssi_pid != job->pid)
		kill(job->pid, (int)info.ssi_signo);
	else if (getppid() > 1)
		kill(getppid(), (int)info.ssi_signo);
}

static void watch_for_stall(struct job *job)
{
	/* Ignore output while the stall is being reported, since the report may go to that file. */
	bool is_reporting = job->stall_pid != 0;
	struct stall stall;

	if (job->stall_pid > 0)
		job->stall_pid = waitpid(job->stall_pid, NULL, WNOHANG) == 0 ? job->stall_pid : -1;
	else
		job->stall_pid = 0;
	if (!stall_watch_look(&job->watch, job->channels, is_reporting, &stall))
		return;
	job->stall_pid = fork();
	if (job->stall_pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		job->wrapping->on_stall(job->wrapping->context, job->pid, stall);
		_exit(0);
	}
}

static void stop_watching(struct job *job)
{
	struct signalfd_siginfo info;

	stall_watch_end(&job->watch);
	/* A late report of a stall must not replace the result of the run. */
	if (job->stall_pid > 0)
		kill(job->stall_pid, SIGKILL);
	/* A signal to the whole group can end the command before it is read here. */
	while (job->wrapping->records_any_end &&
	       poll(&(struct pollfd){ job->signals, POLLIN, 0 }, 1, 0) > 0 &&
	       read_signal(job, &info))
		continue;
}

static int supervise(struct job *job)
{
	for (;;) {
		int status = 0;
		pid_t changed = waitpid(job->pid, &status, WNOHANG | WUNTRACED);

		if (changed && !WIFSTOPPED(status))
			return status;
		/* The shell waits for this process, so it must stop when the command does. */
		if (changed)
			witness_suspend(job->witness, WSTOPSIG(status));
		if (poll(&(struct pollfd){ job->signals, POLLIN, 0 }, 1,
		         job->wrapping->on_stall ? STALL_TICK_MS : -1) > 0)
			pass_signal_on(job);
		if (job->wrapping->on_stall)
			watch_for_stall(job);
	}
}

static bool is_told_to_end(int signals)
{
	struct signalfd_siginfo info;

	return read(signals, &info, sizeof(info)) == sizeof(info) &&
	       (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT || info.ssi_signo == SIGHUP ||
	        info.ssi_signo == SIGQUIT);
}

/* Returns false if the deadline or a signal came first. A signal ends the later waits too. */
static bool await_answer(const struct job *job, int socket, double *deadline)
{
	struct pollfd watched[] = { { socket, POLLIN, 0 }, { job->signals, POLLIN, 0 } };

	while (socket >= 0 && !watched[0].revents && clock_now() < *deadline) {
		poll(watched, ARRAY_SIZE(watched), STALL_TICK_MS / 4);
		if (watched[1].revents && is_told_to_end(job->signals))
			*deadline = 0;
	}
	return watched[0].revents;
}

bool ended_on_request(int status)
{
	int code = child_exit_code(status);

	return code == 128 + SIGINT || code == 128 + SIGTERM || code == 128 + SIGHUP ||
	       code == 128 + SIGPIPE;
}

/*
 * Waits for the output to be relayed, so that nothing printed later overtakes it. The wait is short
 * if the command was killed, because the pipe's reader may be stuck.
 */
static void collect_output(const struct job *job, int status, struct log_facts *log)
{
	bool killed = WIFSIGNALED(status) || ended_on_request(status);
	double deadline = killed ? clock_now() + time_to_flush_when_killed : INFINITY;

	foreach_array (channel, job->channels)
		if (send(channel->control, "", 1, MSG_NOSIGNAL) == 1)
			await_answer(job, channel->control, &deadline);
	if (deadline > 0 && !ended_on_request(status))
		deadline = INFINITY;
	else if (deadline > 0)
		deadline = job->wrapping->records_any_end ? clock_now() + time_to_read_when_stopped
		                                          : 0;
	analyst_ask(job->analyst);
	analyst_end(job->analyst, await_answer(job, job->analyst.socket, &deadline), log);
	log_add_status(log, status);
}

/* A shell reports a child's death by SIGKILL as status 137. */
static long oom_kills_behind(const struct job *job, int status, struct oom_counts before)
{
	const struct outlook *outlook = job->wrapping->outlook;
	struct victim victim = { job->pid, outlook->is_wrapped || !WIFSIGNALED(status),
		                 outlook->changes_user };

	return child_exit_code(status) == 128 + SIGKILL ? oom_kills_of(victim, before) : UNSEEN;
}

int wrap_command(const struct wrapping *wrapping, struct log_facts *log, int *told)
{
	struct oom_counts before = oom_counts_now();
	struct job job = { wrapping, .joined = streams_are_joined() };
	sigset_t all, mask;

	sigfillset(&all);
	job.signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (job.signals < 0)
		return -errno;
	sigprocmask(SIG_BLOCK, &all, &mask);
	job.channels[ERR] = channel_open(STDERR_FILENO);
	job.channels[OUT] = channel_open(job.joined ? -1 : STDOUT_FILENO);
	job.pid = fork();
	if (job.pid == 0)
		become_command(&job, &mask);

	int status = job.pid < 0 ? -errno : 0;

	foreach_array (channel, job.channels)
		fs_close(&channel->entry);
	if (job.pid > 0) {
		job.witness = witness_start(job.pid, wrapping->argv.items[0]);
		job.analyst = analyst_start(job.channels);
		if (wrapping->on_stall)
			job.watch = stall_watch_start(job.channels, wrapping->stall);
		if (!wrapping->keep_descriptors)
			release_descriptors();
		status = supervise(&job);
		stop_watching(&job);
		fs_close(&job.witness.socket);
		collect_output(&job, status, log);
	}
	/* Discard pending signals, so that this process ends the way that the command did. */
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &mask, NULL);
	*told = job.told;
	if (log->ending.signal == SIGKILL)
		log->ending.oom_kills = oom_kills_behind(&job, status, before);
	return status;
}
