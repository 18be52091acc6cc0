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

/* It asks each importer in turn, and imports only the built-in sys, so no module of the user's can
 * run. */
static const char question[] =
	"import sys\n"
	"sys.path[:] = [entry for entry in sys.path if entry]\n"
	"rows = ['%d.%d' % sys.version_info[:2], sys.prefix, getattr(sys, 'base_prefix', "
	"sys.prefix), sys.executable]\n"
	"sys.stdout.write('\\n'.join(['', '" MARK "'] + rows + sys.path + ['']))\n"
	"for name in sys.argv[1:]:\n"
	"    specs = (each.find_spec(name, None) for each in sys.meta_path if hasattr(each, "
	"'find_spec'))\n"
	"    origin = getattr(next((spec for spec in specs if spec), None), 'origin', None)\n"
	"    sys.stdout.write('%s=%s\\n' % (name, origin))\n";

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
	struct strings argv = STRINGS(interpreter, "-B", "-c", question);
	struct child child;
	int result = child_fork(&child);

	if (result < 0)
		return result;
	if (child.pid == 0) {
		strings_extend(&argv, python_modules_of_interest());
		/* A version manager chooses by the working directory. */
		if (dup2(child.output, STDOUT_FILENO) < 0 ||
		    (chdir(run->facts->subject.cwd) < 0 && chdir("/") < 0))
			_exit(1);
		child_exec(argv, subject_environment(&run->facts->subject));
	}
	result = read_to_end(child.output, answer, MIB, run->deadline);
	*status = child_end(&child, result < 0 ? 0 : clock_now() + time_to_exit);
	return result;
}

/* The interpreter is asked only about the modules of interest, so the other hooks still count. */
static void forget_hooks(struct python_facts *python)
{
	size_t kept = 0;

	foreach (hook, python->hooked)
		if (!strings_contain(python_modules_of_interest(), hook->name))
			python->hooked.items[kept++] = *hook;
	python->hooked.len = kept;
}

/* Reads "jax=/src/jax/jax/__init__.py". */
static void take_origin(struct python_facts *python, const char *row)
{
	const char *name = str_until(row, "="), *file = after_prefix(row + strlen(name), "=");

	if (has_suffix(file, format("/%s/__init__.py", name)))
		*list_add(&python->hooked) = (struct variable){ name, path_dir(path_dir(file)) };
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
	python->search_path.len = 0;
	forget_hooks(python);
	for (size_t i = ROW_FIRST_PATH; i < rows.len; i++)
		if (*rows.items[i] != '/')
			take_origin(python, rows.items[i]);
		else if (fs_is_dir(rows.items[i]))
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
