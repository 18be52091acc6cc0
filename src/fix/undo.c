/* Undoes a failed change of packages through a guardian process that keeps the backups. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "fix/backup.h"
#include "fix/perform.h"
#include "pep/requirement.h"

/*
 * The guardian runs as the environment's owner. It restores the backups unless it is told to keep
 * the change. The installer inherits the guardian's socket, so if tpudoctor is killed, the socket
 * closes and the restoring begins only after the installer has exited.
 */

/* Leaves `changed` empty if a rehearsal does not say what it would do, as an old pip's does not. */
static const char *rehearse(struct steps steps, const struct facts *facts, struct strings *changed)
{
	bool complete = true;

	foreach (step, steps) {
		struct buf output = { 0 };
		bool installs = step->action == ACT_PIP_INSTALL || step->action == ACT_UV_INSTALL;
		const char *fault = installs ? step_rehearse(step, facts, &output) : NULL;
		size_t known = changed->len;

		if (fault)
			return format("the dry run of the installation failed, because %s", fault);
		struct strings planned = planned_changes(buf_text(&output));

		foreach (change, planned)
			strings_add(changed, str_until(*change, "="));
		complete &= !installs || changed->len > known;
		for (size_t i = 1; i < step->args.len; i++)
			strings_add(changed,
			            package_normal_name(str_until(step->args.items[i], "[<>=!~")));
	}
	changed->len = complete ? changed->len : 0;
	return NULL;
}

/* The folders into which this interpreter's installer may write. */
static struct strings sites_of(const char *interpreter, const struct facts *facts)
{
	const struct python_facts *python = &facts->python;
	const char *prefix =
		streq(interpreter, python->interpreter) && python->kind == PYTHON_SYSTEM
			? or_else(facts_variable(facts, "PYTHONUSERBASE"),
	                          path_join(facts->subject.home, ".local"))
			: path_dir(path_dir(interpreter));
	struct strings candidates = fs_names(path_join(prefix, "lib")), sites = { 0 };

	foreach (name, candidates)
		*name = format("%s/lib/%s/site-packages", prefix, *name);
	if (streq(interpreter, python->interpreter))
		strings_extend(&candidates, python->search_path);
	foreach (dir, candidates)
		if (has_suffix(*dir, "-packages") && fs_access(*dir, W_OK) == 0)
			strings_add_once(&sites, fs_resolve(*dir));
	return sites;
}

static void answer(int socket, const char *fault)
{
	send(socket, or_else(fault, ""), strlen(or_else(fault, "")) + 1, MSG_NOSIGNAL);
}

static _Noreturn void guard(int socket, const char *interpreter, const struct facts *facts,
                            struct strings changed)
{
	struct LIST_OF(struct backup) backups = { 0 };
	const char *fault = become_installer(facts) < 0
	                            ? "cannot switch to the user who owns the environment"
	                            : NULL;
	struct strings sites = sites_of(interpreter, facts);
	char keep_change = 0;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, 0);
	setsid();
	foreach (site, sites)
		fault = fault ? fault : backup_make(list_add(&backups), *site, changed);
	answer(socket, fault);

	bool restores = !fault && (read(socket, &keep_change, 1) != 1 || !keep_change);

	fault = NULL;
	foreach (backup, backups) {
		const char *trouble = restores ? backup_restore(backup) : NULL;

		if (!trouble)
			backup_discard(backup);
		fault = or_else(fault, trouble);
	}
	answer(socket, fault);
	_exit(0);
}

static const char *await_answer(const struct undo *undo)
{
	char text[4 * KIB] = "";
	ssize_t len;

	while ((len = recv(undo->socket, text, sizeof(text) - 1, 0)) < 0 && errno == EINTR)
		continue;
	return len > 0 ? or_else(str_copy(text), NULL)
	               : "the process that backs up the packages has died";
}

const char *undo_begin(struct undo *undo, struct steps steps, const struct facts *facts)
{
	struct strings changed = { 0 };
	const char *fault = rehearse(steps, facts, &changed);
	int ends[2];

	if (fault)
		return fault;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
		return strerror(errno);
	*undo = (struct undo){ fork(), ends[0] };
	if (undo->guardian == 0) {
		close(ends[0]);
		guard(ends[1], steps.items[0].args.items[0], facts, changed);
	}
	if (undo->guardian < 0)
		fault = format("cannot start the process that backs up the packages: %s",
		               strerror(errno));
	close(ends[1]);
	fault = fault ? fault : await_answer(undo);
	if (fault)
		undo_end(undo, true);
	return fault;
}

const char *undo_end(struct undo *undo, bool keep_change)
{
	send(undo->socket, &(unsigned char){ keep_change }, 1, MSG_NOSIGNAL);

	const char *fault = await_answer(undo);

	close(undo->socket);
	if (undo->guardian > 0)
		waitpid(undo->guardian, NULL, 0);
	return fault;
}
