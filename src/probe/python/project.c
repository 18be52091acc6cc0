/* Finds the environment that a project's tool, such as uv, would run a command in. */
#include <string.h>

#include "base/child.h"
#include "base/fs.h"
#include "probe/command.h"

/* Returns the nearest folder, from `start` upwards, that has this file. */
static const char *folder_with(const char *start, const char *name)
{
	for (const char *dir = or_else(fs_resolve(start), "/");; dir = path_dir(dir)) {
		if (fs_is_file(path_join(dir, name)))
			return dir;
		if (strlen(dir) <= 1)
			return NULL;
	}
}

static const char *environment_in(const char *project, const char *name)
{
	const char *prefix = project ? path_join(project, name) : NULL;

	return prefix && fs_is_file(path_join(prefix, "bin/python")) ? prefix : NULL;
}

/* A workspace has one lock file and one environment, above its members. */
static const char *uv_root(const char *start)
{
	return or_else(folder_with(start, "uv.lock"), folder_with(start, "pyproject.toml"));
}

static const char *uv_environment(const char *start, struct strings variables)
{
	return environment_in(
		uv_root(start),
		or_else(environment_value(variables, "UV_PROJECT_ENVIRONMENT"), ".venv"));
}

static const char *pixi_environment(void)
{
	return environment_in(folder_with(".", "pixi.lock"), ".pixi/envs/default");
}

const char *project_environment(void)
{
	struct strings variables = own_environment();

	return or_else(
		uv_environment(or_else(environment_value(variables, "UV_PROJECT"), "."), variables),
		pixi_environment());
}

/* Returns the versions of a package in uv.lock, which has a table [[package]] for each. */
static struct strings locked_versions(const char *lock, const char *name)
{
	struct strings versions = { 0 };
	const char *table = "", *package = "";
	struct strings lines = str_words(lock, "\r\n");

	foreach (line, lines) {
		const char *key = str_until(*line, " ="),
			   *value = str_until(*line + strlen(key) +
		                                      strspn(*line + strlen(key), " =\"'"),
		                              "\"'");

		if (**line == '[') {
			table = *line;
			package = "";
		} else if (has_prefix(table, "[[package]]") && streq(key, "name")) {
			package = value;
		} else if (streq(package, name) && streq(key, "version")) {
			strings_add(&versions, value);
		}
	}
	return versions;
}

static bool lacks_locked(const char *lock, struct strings installed, const char *name)
{
	struct pool scratch = { 0 }, *outer = pool_use(&scratch);
	struct strings versions = locked_versions(lock, name);
	bool lacks = versions.len > 0;

	foreach (version, versions)
		lacks &= !strings_contain(installed, format("%s-%s.dist-info",
		                                            str_replace(name, "-", "_"), *version));
	pool_use(outer);
	pool_clear(&scratch);
	return lacks;
}

struct uv_run {
	const char *directory, *project;
	bool syncs;
};

/*
 * `uv run` first locks again if the project has changed, and installs what the environment lacks.
 * Which extras ask for what is uv's affair, so anything that it might install counts.
 */
static bool uv_may_sync(const char *root, const char *prefix)
{
	struct strings names = str_words("jax jaxlib libtpu torch torch-xla numpy", " ");
	struct strings installed = { 0 }, pythons = fs_names(path_join(prefix, "lib"));
	const char *lock = fs_text(path_join(root, "uv.lock"), 16 * MIB);
	struct stat project, locked;

	if (fs_stat(path_join(root, "uv.lock"), &locked) < 0 ||
	    (fs_stat(path_join(root, "pyproject.toml"), &project) == 0 &&
	     project.st_mtime > locked.st_mtime))
		return true;
	foreach (python, pythons)
		strings_extend(&installed,
		               fs_names(format("%s/lib/%s/site-packages", prefix, *python)));
	foreach (name, names)
		if (lacks_locked(lock, installed, *name))
			return true;
	return false;
}

/* Returns the value of "--name VALUE" or "--name=VALUE" at `*at`, which then points at its last
 * word. */
static const char *option_value(struct strings args, size_t *at, const char *names)
{
	const char *name = str_until(args.items[*at], "="),
		   *attached = after_prefix(args.items[*at], format("%s=", name));

	if (!word_in(name, names))
		return NULL;
	if (attached)
		return attached;
	return *at + 1 < args.len ? args.items[++*at] : NULL;
}

/* Returns false if an option or the script may change the environment. */
static bool read_uv_arguments(struct strings args, struct uv_run *run)
{
	static const char harmless[] = "-q --quiet -v --verbose --frozen --locked --offline "
				       "--no-sync --all-extras --exact -m --module --";
	bool is_run = false;

	for (size_t at = 0; at < args.len; at++) {
		const char *word = args.items[at], *value;

		run->syncs &= !streq(word, "--no-sync");
		if ((value = option_value(args, &at, "--project")))
			run->project = value;
		else if ((value = option_value(args, &at, "--directory")))
			run->directory = value;
		else if (!is_run && streq(word, "run"))
			is_run = true;
		/* A script can bring requirements of its own, as PEP 723 says. */
		else if (*word != '-')
			return is_run &&
			       !(has_suffix(word, ".py") &&
			         contains(fs_text(path_join(run->directory, word), 64 * KIB),
			                  "# /// script"));
		else if (!word_in(word, harmless) && !option_value(args, &at, "--extra"))
			return false;
	}
	return false;
}

static const char *python_of_uv(struct strings args, struct strings variables)
{
	struct uv_run run = { or_else(environment_value(variables, "UV_WORKING_DIR"), "."),
		              or_else(environment_value(variables, "UV_PROJECT"), "."),
		              .syncs = is_empty(environment_value(variables, "UV_NO_SYNC")) };

	if (!read_uv_arguments(args, &run) || environment_value(variables, "UV_ISOLATED") ||
	    environment_value(variables, "UV_NO_PROJECT"))
		return NULL;

	const char *start = path_join(run.directory, run.project), *root = uv_root(start),
		   *prefix = uv_environment(start, variables);

	if (!root)
		return or_else(environment_value(variables, "VIRTUAL_ENV"),
		               environment_in(folder_with(start, ".venv/pyvenv.cfg"), ".venv"));
	return prefix && !(run.syncs && uv_may_sync(root, prefix)) ? prefix : NULL;
}

static const char *python_of_conda(struct strings args, struct strings variables)
{
	const char *root = or_else(
		environment_value(variables, "MAMBA_ROOT_PREFIX"),
		path_dir(path_dir(or_else(environment_value(variables, "CONDA_EXE"), "/"))));

	for (size_t at = 0; at < args.len && args.items[at][0] == '-'; at++) {
		const char *value;

		if ((value = option_value(args, &at, "-p --prefix")))
			return environment_in(fs_resolve("."), value);
		if ((value = option_value(args, &at, "-n --name")))
			return streq(value, "base")
			               ? environment_in(path_dir(root), path_base(root))
			               : environment_in(root, path_join("envs", value));
	}
	return NULL;
}

const char *python_of_tool(struct strings argv, struct strings variables)
{
	const char *tool = path_base(argv.items[0]);
	struct strings args = strings_after(argv, 1);

	if (streq(tool, "uv"))
		return python_of_uv(args, variables);
	if (args.len < 2 || !streq(args.items[0], "run"))
		return NULL;
	if (word_in(tool, "conda mamba micromamba"))
		return python_of_conda(strings_after(args, 1), variables);
	if (args.items[1][0] == '-')
		return NULL;
	if (streq(tool, "pixi"))
		return pixi_environment();
	/* Poetry prefers an active environment, and keeps others in a cache under hashed names. */
	return streq(tool, "poetry")
	               ? or_else(environment_value(variables, "VIRTUAL_ENV"),
	                         environment_in(folder_with(".", "poetry.lock"), ".venv"))
	               : NULL;
}
