/* Finds the Python that the subject would run, and how packages are installed into it. */
#include "probe/python.h"

#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"
#include "model/frameworks.h"
#include "model/releases.h"
#include "probe/identity.h"

static const char *search_path(const struct facts *facts)
{
	return or_else(facts_variable(facts, "PATH"), "/usr/local/bin:/usr/bin:/bin");
}

static const char *named_interpreter(const struct facts *facts, const char *name)
{
	const char *in_prefix = path_join(path_join(facts->subject.cwd, name), "bin/python");

	if (fs_is_file(in_prefix))
		return in_prefix;
	return find_program(name, search_path(facts), facts->subject.cwd);
}

static const char *default_interpreter(const struct facts *facts)
{
	struct strings dirs = str_words(search_path(facts), ":");

	foreach (dir, dirs) {
		const char *found = or_else(find_program("python3", *dir, facts->subject.cwd),
		                            find_program("python", *dir, facts->subject.cwd));

		if (found && !has_prefix(path_base(fs_resolve(found)), "python2"))
			return found;
	}
	return NULL;
}

static void look_at_installer(const struct facts *facts, struct python_facts *python)
{
	const char *site = format("%s/lib/python%s/site-packages", python->prefix, python->version);
	struct stat status;

	if (fs_stat(site, &status) < 0)
		fs_stat(site = python->prefix, &status);
	python->owner_uid = status.st_uid;
	python->writable = subject_may(&facts->subject, site, W_OK);
	python->has_uv = find_program("uv", search_path(facts), facts->subject.cwd) != NULL;
	if (last_jax(python->version))
		python->newer_python =
			find_program(format("python%s", behaviour_bound(PYTHON_GETS_NEWEST_JAX)),
		                     search_path(facts), facts->subject.cwd);
	python->lacks_venv =
		python->kind == PYTHON_SYSTEM &&
		!fs_is_dir(format("%s/lib/python%s/ensurepip", python->prefix, python->version));
}

static void take_project(struct python_facts *python, const char *dir, struct strings tools)
{
	foreach (tool, tools)
		if (!*python->project && fs_is_file(format("%s/%s.lock", dir, *tool))) {
			python->project = dir;
			python->project_tool = *tool;
		}
}

/*
 * Finds the project that manages this environment. Its tool removes packages that the lock file
 * does not list, so a fix must install through that tool.
 */
static void find_project(const struct facts *facts, struct python_facts *python)
{
	const char *within = strstr(python->prefix, "/.pixi/envs/");

	if (within)
		take_project(python, str_slice(python->prefix, (size_t)(within - python->prefix)),
		             STRINGS("pixi"));
	else if (streq(path_base(python->prefix), ".venv"))
		take_project(python, path_dir(python->prefix), STRINGS("uv", "poetry"));
	/* If no framework is installed yet, it belongs in the working directory's project. */
	else if (python->kind == PYTHON_SYSTEM && !installed_frameworks(facts) &&
	         *facts->subject.cwd)
		take_project(python, facts->subject.cwd, STRINGS("uv", "poetry", "pixi"));
}

enum probe_status probe_python(struct probing *run)
{
	const struct facts *facts = run->facts;
	struct python_facts *python = &run->facts->python;
	const char *asked_for = run->request->criteria->python, *interpreter = NULL;

	if (run->request->criteria->python_unknown)
		return probe_end(run, PROBE_NOT_RUN, "the command chooses its own Python");
	if (*asked_for) {
		interpreter = named_interpreter(facts, asked_for);
		if (!interpreter)
			return probe_end(run, PROBE_ABSENT, "%s is not a Python that can be run",
			                 asked_for);
	} else if (!facts->subject.variables_seen) {
		return probe_end(run, PROBE_DENIED,
		                 "sudo hid the caller's PATH; name a Python with --python");
	} else if (*facts->caller.interpreter) {
		interpreter = named_interpreter(facts, facts->caller.interpreter);
	}
	if (!interpreter && !(interpreter = default_interpreter(facts)))
		return probe_end(run, PROBE_ABSENT, "there is no python3 on PATH");
	python->interpreter = interpreter;

	enum probe_status status =
		python_read_layout(facts, python) ? PROBE_OK : python_ask_layout(run, python);

	if (status == PROBE_OK) {
		python_find_packages(run);
		look_at_installer(facts, python);
		find_project(facts, python);
	}
	return status;
}
