/* Commands and options. Help, the manual page and the completions all come from these tables. */
#pragma once

#include <signal.h>

#include "base/exit.h"
#include "probe/probe.h"
#include "render/render.h"
#include "saved/saved.h"
#include "slice/launch.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_MARKDOWN,
	FORMAT_JUNIT,
	FORMAT_PROMETHEUS,
	FORMAT_LINE,
	FORMAT_MAN,
	FORMAT_BASH,
	FORMAT_ZSH
};
enum color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct invocation {
	const struct cli_command *const *commands; /* all of them; the first is the default */
	const struct cli_command *command;
	struct strings operands;
	struct criteria criteria;
	struct launcher launcher;
	long chips;
	enum format format;
	enum color color;
	long stop_status;
	double window, stall;                /* seconds */
	double probe_timeout, timeout, wait; /* seconds; the last two are negative if not given */
	const char *format_name, *output, *from, *report;
	struct strings logs, kill;
	bool json, verbose, redact, no_redact, no_host, force, help, version;
	bool why, watch, dry_run, yes, install, shell, copy;
	const struct strings *environment; /* what the command of `run` will get, or NULL */
	sigset_t ignored_signals;          /* as the caller left them */
	struct strings given;              /* the names of the options that were given */
	struct strings remarks; /* what the command says of itself, behind the result's notes */
};

/* Each stands in the file of its command, and main.c lists them. */
struct cli_command {
	const char *name;
	int (*run)(struct invocation *call);
	const char *operands; /* as the synopsis shows them, or NULL */
	size_t operands_min, operands_max;
	bool wraps_command;            /* its operands are a command, which owns standard output */
	const char *options, *formats; /* space-separated; the first format is the default */
	const char *heading;           /* of the group of commands that it begins in the help */
	const char *summary, *details, *examples;
};

#define READ_BEFORE_POSTING                                                                        \
	"the report quotes lines of the log, which can hold anything. Read them before you post "  \
	"it."
#define WINDOW_DEFAULT 6.0
#define MANY SIZE_MAX
#define RESULT_FORMATS "text json markdown junit prometheus line"
#define BASIC_OPTIONS "format color help version "
#define OUTPUT_OPTIONS BASIC_OPTIONS "json verbose output "
#define PROBE_OPTIONS "offline probe-timeout "
#define RULE_OPTIONS "framework ignore only fail-on "
#define HOST_OPTIONS PROBE_OPTIONS RULE_OPTIONS "python expect-chips scope allow-busy "

enum option_type { OPT_FLAG, OPT_TEXT, OPT_CHOICE, OPT_LIST, OPT_RULES, OPT_COUNT, OPT_SECONDS };

struct cli_option {
	const char *name;
	char letter;
	enum option_type type;
	size_t offset;     /* into struct invocation */
	const char *value; /* its name in help */
	const char *help;
	const struct strings *choices; /* the names of the enum's values */
};

/* It ends with a row whose name is NULL. */
extern const struct cli_option cli_options[];
extern const struct strings format_names;

#define foreach_command(command, call)                                                             \
	for (const struct cli_command *const *next_ = (call)->commands, *command;                  \
	     (command = *next_); next_++)
#define foreach_option(option, command)                                                            \
	for (const struct cli_option *option = cli_options; option->name; option++)                \
		if (word_in(option->name, (command)->options))

/* Returns 0, or EXIT_USAGE after saying why. */
int parse_arguments(int argc, char **argv, struct invocation *call);
/* These two return NULL after saying why. */
const struct cli_command *find_command(const struct invocation *call, const char *name);
const struct rule *find_rule(const char *id);
bool option_given(const struct invocation *call, const char *name);
/* Returns an option's choices, which may be none. */
struct strings option_choices(const struct cli_option *option);

/* Says what is wrong on standard error, and returns EXIT_USAGE. */
PRINTF(1, 2) int fail(const char *message, ...);
/* Writes a line for the person watching to standard error. */
PRINTF(1, 2) void tell(const char *message, ...);
/* Replaces the live status line, if standard error is a terminal. "" removes it. */
void show_status(const char *text);
/* The same, but without a terminal it writes a line now and then, so that a long wait shows. */
void show_wait(const char *text);
/* Whether a question can be asked. A notebook's "!" looks like a terminal and delivers no input. */
bool can_prompt(const struct model *m);
bool ask_yes(const char *question);

/* Writes to --output or standard output at once. Returns `code`, or EXIT_USAGE if that fails. */
int emit(const struct invocation *call, const char *text, int code);
/* The same for whichever of the two the format asks for. */
int emit_either(const struct invocation *call, const char *text, const cJSON *json, int code);
/* Replaces a file atomically. Returns 0 or EXIT_USAGE. */
int write_file(const char *path, const char *text);
/* Returns a copy of a result that is safe to print. */
const struct result *shown(const struct invocation *call, const struct result *result);
/* Prints that in the chosen format, and returns its exit code. */
int emit_result(const struct invocation *call, const struct result *result);

/* Probes the host as the options ask. NULL after a usage error. */
struct facts *look_at_host(const struct invocation *call, enum probe_set set);
struct probe_request request_for(const struct invocation *call, enum probe_set set);
/* These two return 0 or EXIT_USAGE, and take "-" for standard input. */
/* `kept`, unless it is NULL, is set to the part of the text that may hold a saved result. */
struct kept_text;
int read_logs(struct facts *facts, struct strings paths, struct kept_text *kept);
int read_saved(const char *path, struct saved *saved);
/* Lets the options that were given replace those of a saved result. */
void override_criteria(const struct invocation *call, struct criteria *criteria);
/* Returns the result once the chips are free or at the deadline. NULL after a usage error. */
const struct result *wait_for_chips(const struct invocation *call, double deadline);

/* Returns the help of one command, or of the program if that is NULL. */
const char *help_text(const struct invocation *call, const struct cli_command *command);
const char *bash_completion(const struct invocation *call);
const char *zsh_completion(const struct invocation *call);
