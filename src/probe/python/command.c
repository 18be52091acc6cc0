/* Follows a command through `env`, `timeout`, a script's first line and Python's own options. */
#include "probe/command.h"

#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/fs.h"

static const char wrappers[] = "nohup nice ionice timeout time setsid stdbuf taskset numactl chrt";
static const char project_tools[] = "uv uvx poetry pixi conda mamba micromamba pdm hatch pipenv";
static const char user_changers[] =
	"sudo su doas runuser setpriv sg docker podman nerdctl apptainer "
	"singularity systemd-run ssh gcloud kubectl srun sbatch mpirun";

static const char *find_on_path(const char *name, struct strings environment)
{
	return find_program(name, or_else(environment_value(environment, "PATH"), "/usr/bin:/bin"),
	                    fs_resolve("."));
}

const char *find_here(const char *name)
{
	return find_on_path(name, own_environment());
}

static void unset(struct strings *environment, const char *name)
{
	size_t kept = 0;

	foreach (entry, *environment)
		if (!streq(str_until(*entry, "="), name))
			environment->items[kept++] = *entry;
	environment->len = kept;
}

static void set(struct strings *environment, const char *entry)
{
	unset(environment, str_until(entry, "="));
	strings_add(environment, entry);
}

/* Does what env(1) would. Returns the command that it starts, or none if that cannot be told. */
static struct strings follow_env(struct strings argv, struct strings *environment)
{
	size_t at = 1;

	for (; at < argv.len && *argv.items[at] == '-'; at++) {
		const char *word = argv.items[at], *name = or_else(after_prefix(word, "--unset="),
		                                                   after_prefix(word, "-u"));

		if (word_in(word, "- -i --ignore-environment"))
			environment->len = 0;
		else if (word_in(word, "-u --unset") && at + 1 < argv.len)
			unset(environment, argv.items[++at]);
		else if (name)
			unset(environment, name);
		else if (!streq(word, "--"))
			return (struct strings){ 0 };
	}
	for (; at < argv.len && contains(argv.items[at], "="); at++)
		set(environment, argv.items[at]);
	return strings_after(argv, at);
}

/* A wrapper's own arguments are options and numbers, so the command is the next program. */
static struct strings follow_wrapper(struct strings argv, struct strings environment)
{
	size_t at = 1;

	while (at < argv.len &&
	       (*argv.items[at] == '-' || !find_on_path(argv.items[at], environment)))
		at++;
	return strings_after(argv, at);
}

/* Returns the command that the kernel makes of a Python script, or none for any other program. */
static struct strings follow_first_line(struct strings argv, const char *path)
{
	const char *start = fs_text(path, KIB);
	/* Where the path is long or has a blank, installers start a script through sh. */
	const char *through_sh = after_prefix(start, "#!/bin/sh\n'''exec' ");
	struct strings words = str_words(after_prefix(str_until(start, "\n"), "#!"), BLANKS),
		       command = { 0 };

	if (through_sh)
		words = STRINGS(char_in(*through_sh, "'\"") ? str_until(through_sh + 1, "'\"")
		                                            : str_until(through_sh, BLANKS));
	if (!contains(str_join(words, " "), "python"))
		return command;
	foreach (word, words)
		if (!streq(*word, "-S") || word != words.items + 1)
			strings_add(&command, *word);
	strings_extend(&command, argv);
	return command;
}

/* Python's options amount to changes of its variables. */
static void follow_python(struct strings argv, struct outlook *outlook)
{
	struct buf flags = { 0 };

	for (size_t at = 1;
	     at < argv.len && *argv.items[at] == '-' && !strpbrk(buf_text(&flags), "cm"); at++) {
		const char *letters = argv.items[at] + 1;
		size_t len = *letters == '-' ? 0 : strcspn(letters, "cmWX");

		buf_add_bytes(&flags, letters, len + (letters[len] != '\0'));
		at += char_in(letters[len], "WX") && !letters[len + 1];
	}
	if (strpbrk(buf_text(&flags), "EI")) {
		struct strings names =
			str_words("PYTHONPATH PYTHONHOME PYTHONNOUSERSITE PYTHONSAFEPATH", " ");

		foreach (name, names)
			unset(&outlook->environment, *name);
	}
	if (strpbrk(buf_text(&flags), "sI"))
		set(&outlook->environment, "PYTHONNOUSERSITE=1");
	if (strpbrk(buf_text(&flags), "PI"))
		set(&outlook->environment, "PYTHONSAFEPATH=1");
	outlook->source = strchr(buf_text(&flags), 'S') ? PYTHON_IS_UNKNOWN : PYTHON_IS_NAMED;
	outlook->is_followed = true;
}

static const char *script_in(struct strings argv)
{
	foreach (word, argv) {
		if (word_in(*word, "-m -c"))
			break;
		if (has_suffix(*word, ".py") && fs_is_file(*word))
			return *word;
	}
	return "";
}

/* Takes one step, and returns the command that comes next, or none at the end. */
static struct strings follow(struct strings argv, struct outlook *outlook)
{
	const char *name = path_base(argv.items[0]),
		   *path = find_on_path(argv.items[0], outlook->environment);

	outlook->program = argv.items[0];
	outlook->changes_user = word_in(name, user_changers);
	outlook->is_wrapped |= word_in(name, wrappers);
	if (streq(name, "env"))
		return follow_env(argv, &outlook->environment);
	if (word_in(name, wrappers))
		return follow_wrapper(argv, outlook->environment);
	if (word_in(name, project_tools)) {
		outlook->python = or_else(python_of_tool(argv, outlook->environment), "");
		outlook->source = *outlook->python ? PYTHON_IS_NAMED : PYTHON_IS_UNKNOWN;
	} else if (path && has_prefix(name, "python")) {
		follow_python(argv, outlook);
		outlook->python = outlook->source == PYTHON_IS_NAMED ? path : "";
	} else if (path) {
		return follow_first_line(argv, path);
	}
	return (struct strings){ 0 };
}

struct outlook command_outlook(struct strings argv)
{
	enum { STEPS_MAX = 16 };
	struct outlook outlook = { own_environment(), .source = PYTHON_IS_UP_TO_IT, .python = "",
		                   .script = script_in(argv) };
	struct strings rest = argv;
	bool within_argv = true;

	for (int steps = 0; rest.len && steps < STEPS_MAX; steps++) {
		struct strings next = follow(rest, &outlook);

		within_argv &= next.len && next.len < rest.len;
		if (within_argv && streq(path_base(rest.items[0]), "env"))
			outlook.behind_env = argv.len - next.len;
		rest = next;
	}
	return outlook;
}
