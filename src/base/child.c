/* Starts, waits for and kills child processes. */
#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/fs.h"

/* A child stuck in the kernel must not keep the caller's pipes open. */
static void drop_standard_streams(void)
{
	int null = open("/dev/null", O_RDWR);

	if (null < 0)
		null = open("/", O_RDONLY);
	if (null < 0)
		return;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
}

int child_fork(struct child *child)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	child->pid = fork();
	if (child->pid < 0) {
		int error = errno;

		close(ends[0]);
		close(ends[1]);
		return -error;
	}
	/* Parent and child both set the group, because either of them may run first. */
	setpgid(child->pid, child->pid);
	child->output = ends[child->pid == 0];
	close(ends[child->pid != 0]);
	if (child->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		drop_standard_streams();
	}
	return 0;
}

void exec_or_exit(struct strings argv)
{
	char **vector = strings_vector(argv);

	execvp(vector[0], vector);

	int error = errno;

	fprintf(stderr, "tpudoctor: cannot run %s: %s\n", vector[0], strerror(error));
	_exit(error == ENOENT ? 127 : 126);
}

void child_exec(struct strings argv, char **environment)
{
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (environment)
		environ = environment;
	exec_or_exit(argv);
}

void keep_only_descriptors(const int *kept, size_t count)
{
	struct strings names = fs_names("/proc/self/fd");

	foreach (name, names) {
		int fd = (int)parse_number(*name, 10);
		bool keep = false;

		for (size_t i = 0; i < count; i++)
			keep |= kept[i] == fd;
		if (!keep)
			close(fd);
	}
}

int exit_as(int status)
{
	sigset_t one;

	if (WIFSIGNALED(status)) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(WTERMSIG(status), SIG_DFL);
		sigemptyset(&one);
		sigaddset(&one, WTERMSIG(status));
		sigprocmask(SIG_UNBLOCK, &one, NULL);
		raise(WTERMSIG(status));
	}
	return child_exit_code(status);
}

bool child_has_exited(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static bool await_exit(pid_t pid, double deadline)
{
	for (long pause_ns = 20000; !child_has_exited(pid);
	     pause_ns += pause_ns < 10000000 ? pause_ns / 2 : 0) {
		if (clock_now() >= deadline)
			return false;
		nanosleep(&(struct timespec){ .tv_nsec = pause_ns }, NULL);
	}
	return true;
}

int child_end(struct child *child, double deadline)
{
	const double time_to_die = 0.02;
	int status = -1;

	await_exit(child->pid, deadline);
	kill(-child->pid, SIGKILL);
	if (await_exit(child->pid, clock_now() + time_to_die))
		waitpid(child->pid, &status, 0);
	fs_close(&child->output);
	*child = (struct child){ .output = -1 };
	return status;
}

const char *child_fate(int status)
{
	if (status == -1)
		return "did not exit";
	if (WIFSIGNALED(status))
		return format("was killed by signal %d (%s)", WTERMSIG(status),
		              strsignal(WTERMSIG(status)));
	return format("exited with status %d", WEXITSTATUS(status));
}

int child_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int become_user(long uid, long gid, struct numbers groups)
{
	gid_t *ids = pool_alloc((groups.len + 1) * sizeof(*ids));

	for (size_t i = 0; i < groups.len; i++)
		ids[i] = (gid_t)groups.items[i];
	if (uid < 0 || gid < 0)
		return -EINVAL;
	if (setgroups(groups.len, ids) < 0 || setresgid((gid_t)gid, (gid_t)gid, (gid_t)gid) < 0 ||
	    setresuid((uid_t)uid, (uid_t)uid, (uid_t)uid) < 0)
		return -errno;
	prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user resets it */
	return 0;
}

struct strings own_environment(void)
{
	return strings_from((const char *const *)environ);
}

const char *environment_value(struct strings environment, const char *name)
{
	foreach (entry, environment) {
		const char *rest = after_prefix(*entry, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

const char *find_program(const char *name, const char *search_path, const char *cwd)
{
	struct strings dirs = contains(name, "/") ? STRINGS(cwd) : str_words(search_path, ":");

	foreach (dir, dirs) {
		const char *path = path_join(path_join(cwd, *dir), name);

		if (fs_is_file(path) && fs_access(path, X_OK) == 0)
			return path;
	}
	return NULL;
}
