/* Finds other Python environments that have a framework installed. */
#include "base/fs.h"
#include "model/frameworks.h"
#include "probe/python.h"

static struct strings frameworks_in(const char *prefix)
{
	struct strings found = { 0 }, versions = fs_names(path_join(prefix, "lib"));

	foreach (version, versions) {
		if (!has_prefix(*version, "python3"))
			continue;

		struct strings entries =
			fs_names(format("%s/lib/%s/site-packages", prefix, *version));

		foreach (entry, entries)
			if (framework_shown_by(python_distribution_name(*entry)))
				strings_add_once(&found, python_distribution_name(*entry));
	}
	return found;
}

/* The script sets VIRTUAL_ENV to the place where the environment was made, unless that can move. */
static bool has_moved(const char *prefix)
{
	struct strings lines =
		str_words(fs_text(path_join(prefix, "bin/activate"), 64 * KIB), "\r\n");
	bool names_a_place = false;

	foreach (line, lines) {
		const char *setting = str_trim(*line);
		const char *place = str_unquote(
			or_else(after_prefix(or_else(after_prefix(setting, "export "), setting),
		                             "VIRTUAL_ENV="),
		                ""));

		if (*place == '/' && !strpbrk(place, "'\"") &&
		    streq(fs_resolve(place), fs_resolve(prefix)))
			return false;
		names_a_place |= *place == '/' && !strpbrk(place, "'\"");
	}
	return names_a_place;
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
		env.kind = PYTHON_VENV;
	else if (fs_is_dir(path_join(prefix, "conda-meta")))
		env.kind = PYTHON_CONDA;
	if (!env.kind || streq(prefix, facts->python.prefix) || facts->nearby.envs.len == ENVS_MAX)
		return;
	env.packages = frameworks_in(prefix);
	env.has_moved = env.packages.len && has_moved(prefix);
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

static void consider_project(struct facts *facts, const char *dir)
{
	consider(facts,
	         path_join(dir, or_else(facts_variable(facts, "UV_PROJECT_ENVIRONMENT"), ".venv")));
	consider(facts, path_join(dir, "venv"));
	consider(facts, path_join(dir, ".pixi/envs/default"));
}

/* Looks at environments that earlier fixes made, so that a new fix does not reuse their names. */
static void consider_own_advice(struct facts *facts)
{
	struct strings names = fs_names(facts->subject.home);

	foreach (name, names)
		if (has_prefix(*name, NEW_VENV_NAME))
			consider(facts, path_join(facts->subject.home, *name));
}

enum probe_status probe_nearby(struct probing *run)
{
	static const char *const collections[] = {
		".virtualenvs",    ".venvs",          "venvs",          "envs",
		".conda/envs",     "miniconda3/envs", "anaconda3/envs", "miniforge3/envs",
		"micromamba/envs", "/opt/conda/envs", "/opt",
	};
	struct facts *facts = run->facts;
	unsigned wanted =
		frameworks_meant(run->request->criteria->framework, installed_frameworks(facts));

	if (installed_frameworks(facts) & (wanted ? wanted : FW_ALL)) {
		consider_own_advice(facts);
	} else if (*facts->python.project) { /* no other project's environment will do */
		consider_project(facts, facts->python.project);
	} else {
		consider(facts, or_else(facts_variable(facts, "VIRTUAL_ENV"), "/"));
		consider_project(facts, facts->subject.cwd);
		consider_own_advice(facts);
		consider_children(facts, facts->subject.home);
		foreach_array (collection, collections)
			consider_children(facts, path_join(facts->subject.home, *collection));
	}
	item_failed(run, ITEM_OPTIONAL);
	return PROBE_OK;
}
