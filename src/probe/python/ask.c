/* Asks an interpreter for its search path, and is the only place where a check starts a program. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/deadline.h"
#include "base/fs.h"
#include "probe/identity.h"
#include "probe/python.h"

#define MARK "tpudoctor-layout"

/* It imports only the built-in sys, so nothing from the working directory can run. */
static const char question[] = "import sys; sys.stdout.write('\\n'.join(['', '" MARK
			       "', '%d.%d' % sys.version_info[:2], sys.prefix, getattr(sys, "
			       "'base_prefix', sys.prefix), sys.executable] + sys.path + ['']))";

enum { ROW_VERSION, ROW_PREFIX, ROW_BASE_PREFIX, ROW_EXECUTABLE, ROW_FIRST_PATH };

static char **subject_environment(const struct subject_facts *subject)
{
	struct strings entries = STRINGS(format("HOME=%s", subject->home), "LC_ALL=C.UTF-8",
	                                 "PYTHONDONTWRITEBYTECODE=1");

	foreach (variable, subject->variables)
		if (!streq(variable->name, "LD_PRELOAD"))
			strings_add(&entries, format("%s=%s", variable->name, variable->value));
	return strings_vector(entries);
}

static int ask(const struct probing *run, const char *interpreter, struct buf *answer, int *status)
{
	const double time_to_exit = 0.05;
	struct child child;
	int result = child_fork(&child);

	if (result < 0)
		return result;
	if (child.pid == 0) {
		/* A version manager chooses by the working directory. */
		if (dup2(child.output, STDOUT_FILENO) < 0 ||
		    (chdir(run->facts->subject.cwd) < 0 && chdir("/") < 0))
			_exit(1);
		child_exec(STRINGS(interpreter, "-B", "-c", question),
		           subject_environment(&run->facts->subject));
	}
	result = read_to_end(child.output, answer, MIB, run->deadline);
	*status = child_end(&child, result < 0 ? 0 : clock_now() + time_to_exit);
	return result;
}

static void take_answer(struct python_facts *python, struct strings rows)
{
	python->asked = true;
	python->version = rows.items[ROW_VERSION];
	python->prefix = rows.items[ROW_PREFIX];
	if (has_prefix(rows.items[ROW_EXECUTABLE], "/"))
		python->interpreter = rows.items[ROW_EXECUTABLE];
	if (!streq(python->prefix, rows.items[ROW_BASE_PREFIX]))
		python->kind = PYTHON_VENV;
	else
		python->kind = fs_is_dir(path_join(python->prefix, "conda-meta")) ? PYTHON_CONDA
		                                                                  : PYTHON_SYSTEM;
	python->externally_managed = fs_exists(
		format("%s/lib/python%s/EXTERNALLY-MANAGED", python->prefix, python->version));
	for (size_t i = ROW_FIRST_PATH; i < rows.len; i++)
		if (*rows.items[i] == '/' && fs_is_dir(rows.items[i]))
			strings_add_once(&python->search_path, rows.items[i]);
}

static const char *reason_not_to_run(const struct probing *run, const char *interpreter)
{
	if (geteuid() != 0)
		return NULL;
	if (run->facts->subject.own_root)
		return "it belongs to a container";

	const char *weak = changeable_by_others(interpreter);

	return weak ? format("another user can change %s", weak) : NULL;
}

enum probe_status python_ask_layout(struct probing *run, struct python_facts *python)
{
	const char *interpreter = python->interpreter,
		   *refusal = reason_not_to_run(run, interpreter);
	struct buf answer = { 0 };
	int status = -1;

	if (refusal)
		return probe_end(run, PROBE_DENIED, "%s was not started as root, because %s",
		                 interpreter, refusal);

	int result = ask(run, interpreter, &answer, &status);
	const char *start = strstr(buf_text(&answer), "\n" MARK "\n");
	struct strings rows = str_fields(start ? start + strlen("\n" MARK "\n") : "", '\n');

	if (result == -ETIMEDOUT)
		return probe_end(run, PROBE_TIMEOUT, "%s did not tell its search path in time",
		                 interpreter);
	if (result < 0)
		return probe_end(run, PROBE_ERROR, "cannot ask %s for its search path: %s",
		                 interpreter, strerror(-result));
	if (rows.len <= ROW_FIRST_PATH)
		return probe_end(run, PROBE_ERROR, "%s %s without telling its search path",
		                 interpreter, child_fate(status));
	take_answer(python, rows);
	return PROBE_OK;
}
