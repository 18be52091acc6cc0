/* Which Python the subject would get, and which others are near. */
#include "probe/python.h"

#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"
#include "facts/frameworks.h"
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
}

enum probe_status probe_python(struct probing *run)
{
	const struct facts *facts = run->facts;
	struct python_facts *python = &run->facts->python;
	const char *asked_for = run->request->criteria->python, *interpreter = NULL;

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
		python_find_packages(python);
		look_at_installer(facts, python);
	}
	return status;
}

static struct strings frameworks_in(const char *prefix)
{
	struct strings found = { 0 }, versions = fs_names(path_join(prefix, "lib"));

	foreach (version, versions) {
		if (!has_prefix(*version, "python3"))
			continue;

		struct strings entries =
			fs_names(format("%s/lib/%s/site-packages", prefix, *version));

		foreach (entry, entries)
			if (framework_of_package(python_distribution_name(*entry)))
				strings_add_once(&found, python_distribution_name(*entry));
	}
	return found;
}

/* Only directories with the mark of an environment are entered: a home can hold slow mounts. */
static void consider(struct facts *facts, const char *prefix)
{
	enum { ENVS_MAX = 16 };
	struct nearby_env env = { .prefix = prefix };

	foreach (known, facts->nearby.envs)
		if (streq(known->prefix, prefix))
			return;
	if (fs_exists(path_join(prefix, "pyvenv.cfg")))
		env.kind = "venv";
	else if (fs_is_dir(path_join(prefix, "conda-meta")))
		env.kind = "conda";
	if (!env.kind || streq(prefix, facts->python.prefix) || facts->nearby.envs.len == ENVS_MAX)
		return;
	env.packages = frameworks_in(prefix);
	if (env.packages.len)
		*list_add(&facts->nearby.envs) = env;
}

static void consider_children(struct facts *facts, const char *dir)
{
	enum { CHILDREN_MAX = 256 };
	struct strings names = fs_names(dir);

	for (size_t i = 0; i < names.len && i < CHILDREN_MAX; i++) {
		consider(facts, path_join(dir, names.items[i]));
		consider(facts, format("%s/%s/.venv", dir, names.items[i]));
	}
}

enum probe_status probe_nearby(struct probing *run)
{
	static const char *const collections[] = {
		".virtualenvs",    ".venvs",          "venvs",          "envs",
		".conda/envs",     "miniconda3/envs", "anaconda3/envs", "miniforge3/envs",
		"micromamba/envs", "/opt/conda/envs", "/opt",
	};
	struct facts *facts = run->facts;
	unsigned wanted = framework_from_name(run->request->criteria->framework);

	if (installed_frameworks(facts) & (wanted ? wanted : FW_ALL))
		return PROBE_OK;
	consider(facts, or_else(facts_variable(facts, "VIRTUAL_ENV"), "/"));
	consider(facts,
	         path_join(facts->subject.cwd,
	                   or_else(facts_variable(facts, "UV_PROJECT_ENVIRONMENT"), ".venv")));
	consider(facts, path_join(facts->subject.cwd, "venv"));
	consider_children(facts, facts->subject.home);
	foreach_array (collection, collections)
		consider_children(facts, path_join(facts->subject.home, *collection));
	return PROBE_OK;
}
