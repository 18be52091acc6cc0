#include "cli/project.h"

#include <stdlib.h>
#include <string.h>

#include "base/child.h"
#include "base/fs.h"

const char *find_here(const char *name)
{
	return find_program(name, or_else(getenv("PATH"), "/usr/bin:/bin"), fs_resolve("."));
}

/* The Python that a program is, or that its first lines name. */
static const char *interpreter_of(const char *program)
{
	const char *path = find_here(program), *start = path ? fs_text(path, KIB) : "";
	/* Where the path is long or has a blank, installers start a script through sh. */
	const char *through_sh = after_prefix(start, "#!/bin/sh\n'''exec' ");
	struct strings words = str_words(after_prefix(str_until(start, "\n"), "#!"), BLANKS);

	if (path && has_prefix(path_base(path), "python"))
		return path;
	if (through_sh)
		words = str_words(str_until(through_sh, "\n"),
		                  char_in(*through_sh, "'\"") ? "'\"" : BLANKS);
	foreach (word, words)
		if (has_prefix(path_base(*word), "python"))
			return find_here(*word);
	return NULL;
}

/* The nearest folder, from `start` upwards, that has this file. */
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

static const char *uv_environment(const char *start)
{
	return environment_in(uv_root(start), or_else(getenv("UV_PROJECT_ENVIRONMENT"), ".venv"));
}

static const char *pixi_environment(void)
{
	return environment_in(folder_with(".", "pixi.lock"), ".pixi/envs/default");
}

const char *project_environment(void)
{
	return or_else(uv_environment(or_else(getenv("UV_PROJECT"), ".")), pixi_environment());
}

/* Whether a pyproject.toml asks for libtpu: among its extras, or else anywhere but there. */
static bool asks_for_libtpu(const char *text, bool as_extra)
{
	struct strings lines = str_words(text, "\n");
	bool in_extras = false;

	foreach (line, lines) {
		in_extras = **line == '[' ? has_prefix(*line, "[project.optional-dependencies]")
		                          : in_extras;
		if (in_extras == as_extra && (contains(*line, "[tpu") || contains(*line, "libtpu")))
			return true;
	}
	return false;
}

static bool lacks_locked(const char *lock, struct strings installed, const char *name)
{
	const char *entry = format("\nname = \"%s\"\nversion = \"", name);

	for (const char *at = strstr(lock, entry); at; at = strstr(at + 1, entry))
		if (strings_contain(installed,
		                    format("%s-%s.dist-info", str_replace(name, "-", "_"),
		                           str_until(at + strlen(entry), "\""))))
			return false;
	return contains(lock, entry);
}

struct uv_run {
	const char *directory, *project;
	bool syncs, wants_extras;
};

/* `uv run` first installs what the lock file has and the environment lacks. */
static bool uv_would_sync(const char *root, const char *prefix, bool wants_extras)
{
	struct strings names = str_words("jax jaxlib torch torch-xla numpy", " "),
		       installed = { 0 }, pythons = fs_names(path_join(prefix, "lib"));
	const char *lock = fs_text(path_join(root, "uv.lock"), 16 * MIB),
		   *wanted = fs_text(path_join(root, "pyproject.toml"), MIB);
	bool required = asks_for_libtpu(wanted, false), optional = asks_for_libtpu(wanted, true);

	if (required || !optional || wants_extras)
		strings_add(&names, "libtpu");
	foreach (python, pythons)
		strings_extend(&installed,
		               fs_names(format("%s/lib/%s/site-packages", prefix, *python)));
	foreach (name, names)
		if (lacks_locked(lock, installed, *name))
			return true;
	/* It also locks again if the project's requirements have changed. */
	return !fs_is_file(path_join(root, "uv.lock")) ||
	       ((required || optional) && !contains(lock, "libtpu"));
}

/* The value of "--name VALUE" or "--name=VALUE" at `*at`, which then points at its last word. */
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
		run->wants_extras |= has_prefix(word, "--extra") || streq(word, "--all-extras");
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

static const char *python_of_uv(struct strings args)
{
	struct uv_run run = { or_else(getenv("UV_WORKING_DIR"), "."),
		              or_else(getenv("UV_PROJECT"), "."),
		              .syncs = is_empty(getenv("UV_NO_SYNC")) };

	if (!read_uv_arguments(args, &run) || getenv("UV_ISOLATED") || getenv("UV_NO_PROJECT"))
		return NULL;

	const char *start = path_join(run.directory, run.project), *root = uv_root(start),
		   *prefix = uv_environment(start);

	if (!root)
		return or_else(getenv("VIRTUAL_ENV"),
		               environment_in(folder_with(start, ".venv/pyvenv.cfg"), ".venv"));
	return prefix && !(run.syncs && uv_would_sync(root, prefix, run.wants_extras)) ? prefix
	                                                                               : NULL;
}

static const char *python_of_conda(struct strings args)
{
	const char *root = or_else(getenv("MAMBA_ROOT_PREFIX"),
	                           path_dir(path_dir(or_else(getenv("CONDA_EXE"), "/"))));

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

static const char *python_of_tool(const char *tool, struct strings args)
{
	if (streq(tool, "uv"))
		return python_of_uv(args);
	if (args.len < 2 || !streq(args.items[0], "run"))
		return NULL;
	if (word_in(tool, "conda mamba micromamba"))
		return python_of_conda((struct strings){ args.items + 1, args.len - 1 });
	if (args.items[1][0] == '-')
		return NULL;
	if (streq(tool, "pixi"))
		return pixi_environment();
	/* Poetry prefers an active environment, and keeps others in a cache under hashed names. */
	return streq(tool, "poetry")
	               ? or_else(getenv("VIRTUAL_ENV"),
	                         environment_in(folder_with(".", "poetry.lock"), ".venv"))
	               : NULL;
}

/* Steps over programs that only start another, and over their own arguments. */
static struct strings unwrapped(struct strings argv)
{
	static const char wrappers[] =
		"nohup nice ionice timeout time setsid stdbuf taskset numactl";
	size_t at = 0;

	for (size_t i = 1; i < argv.len && word_in(path_base(argv.items[at]), wrappers); i++)
		if (argv.items[i][0] != '-' && find_here(argv.items[i]))
			at = i;
	return (struct strings){ argv.items + at, argv.len - at };
}

enum python_source python_of_command(struct strings command, const char **python)
{
	struct strings argv = unwrapped(command);
	const char *tool = path_base(argv.items[0]);
	bool is_tool = word_in(tool, "uv uvx poetry pixi conda mamba micromamba pdm hatch pipenv");
	const char *found =
		is_tool ? python_of_tool(tool, (struct strings){ argv.items + 1, argv.len - 1 })
			: interpreter_of(argv.items[0]);

	if (found)
		*python = found;
	return found ? PYTHON_IS_NAMED : is_tool ? PYTHON_IS_UNKNOWN : PYTHON_IS_UP_TO_IT;
}

const char *script_of_command(struct strings command)
{
	foreach (word, command) {
		if (word_in(*word, "-m -c"))
			break;
		if (has_suffix(*word, ".py") && fs_is_file(*word))
			return *word;
	}
	return "";
}
