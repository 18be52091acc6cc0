/* Starts the programs that repairs need, as the right user. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "base/scrub.h"
#include "fix/perform.h"
#include "probe/identity.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Outside a venv or conda, pip installs for the user who runs it. */
static long runner_of(const struct facts *facts, bool for_python)
{
	const struct python_facts *python = &facts->python;

	if (!for_python || geteuid() != 0)
		return geteuid();
	return python->kind == PYTHON_SYSTEM && python->owner_uid == 0 ? facts->subject.uid
	                                                               : python->owner_uid;
}

static int become_runner(const struct facts *facts, long uid)
{
	const struct subject_facts *subject = &facts->subject;
	struct stat home = { .st_gid = (gid_t)uid };

	if (uid == (long)geteuid())
		return 0;
	fs_stat(user_home(uid), &home);
	setenv("HOME", or_else(user_home(uid), subject->home), 1);
	return uid == subject->uid ? become_subject(subject)
	                           : become_user(uid, home.st_gid ? home.st_gid : uid,
	                                         user_groups(user_name(uid)));
}

int become_installer(const struct facts *facts)
{
	return become_runner(facts, runner_of(facts, true));
}

static _Noreturn void start(struct strings argv, const struct facts *facts, long uid, int output)
{
	/*
	 * Leave the working directory, because `python -m` imports from it. Capture the output,
	 * because our standard output is reserved for the result.
	 */
	if (become_runner(facts, uid) < 0 || chdir("/") < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0)
		_exit(126);
	child_exec(argv, NULL);
}

/* Reads as read_some() does, but drops NUL bytes, which would end the text for its readers. */
static long read_text(int fd, struct buf *text)
{
	size_t kept = text->len;
	long len = read_some(fd, text, clock_now() + 0.1);

	for (size_t at = kept; at < text->len; at++)
		if (text->data[at])
			text->data[kept++] = text->data[at];
	text->len = kept;
	buf_text(text)[kept] = '\0';
	return len;
}

/* Shows each line that a program prints, without the login that an index's address may hold. */
static void relay_output(int fd, pid_t child, struct buf *output)
{
	size_t shown = output->len;

	for (bool more = true, told = false; more;) {
		long len = read_text(fd, output);
		const char *text = buf_text(output) + shown, *end = strrchr(text, '\n');

		if (interrupted() && !told)
			told = kill(child, interrupted()) == 0;
		/* A daemon that the program leaves behind can keep the pipe open. */
		more = len > 0 || (len == -ETIMEDOUT && !child_has_exited(child));
		if (more && !end)
			continue;
		text = more ? str_slice(text, (size_t)(end + 1 - text)) : text;
		shown += strlen(text);
		text = scrub(text);
		write_all(STDERR_FILENO, text, strlen(text));
	}
}

const char *run_program(struct strings argv, const struct facts *facts, bool for_python,
                        int *exit_code, struct buf *output)
{
	const char *name = argv.items[0];
	const char *search_path = for_python ? facts_variable(facts, "PATH") : NULL;
	const char *path = find_program(name, or_else(search_path, SYSTEM_PATH), "/");
	long uid = runner_of(facts, for_python);
	int status = 0, ends[2];

	*exit_code = -1;
	if (!path)
		return format("%s is not installed", name);

	const char *weak = uid == 0 ? changeable_by_others(path) : NULL;

	if (uid == 0 && for_python && !weak)
		weak = changeable_by_others(facts->python.interpreter);
	if (weak)
		return format("it would run as root, and another user can change %s", weak);
	argv.items[0] = path;

	pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (child < 0)
		return format("cannot start %s: %s", name, strerror(errno));
	if (child == 0)
		start(argv, facts, uid, ends[1]);
	close(ends[1]);
	relay_output(ends[0], child, output);
	close(ends[0]);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		kill(child, interrupted());
	*exit_code = child_exit_code(status);
	return status ? format("%s %s", path_base(name), child_fate(status)) : NULL;
}

const char *step_rehearse(const struct step *step, const struct facts *facts, struct buf *output)
{
	enum { PIP_USAGE_ERROR = 2 }; /* a pip from before --dry-run */
	struct strings argv = step_arguments(step);
	int code;

	strings_add(&argv, "--dry-run");

	const char *fault = run_program(argv, facts, true, &code, output);

	return step->action == ACT_PIP_INSTALL && code == PIP_USAGE_ERROR ? NULL : fault;
}

const char *step_perform(const struct step *step, const struct facts *facts)
{
	const struct action *action = action_of(step->action);
	int code;

	if (action->repair)
		return action->repair(step->args, facts);
	return run_program(step_arguments(step), facts, action->shapes[0] == SHAPE_PYTHON, &code,
	                   &(struct buf){ 0 });
}
