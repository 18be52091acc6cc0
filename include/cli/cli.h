/* Commands and options. Help, the manual page and the completions all come from these tables. */
#pragma once

#include "base/exit.h"
#include "probe/probe.h"
#include "render/render.h"

enum command_bit {
	CMD_CHECK = 1 << 0,
	CMD_EXPLAIN = 1 << 1,
	CMD_PS = 1 << 2,
	CMD_WAIT = 1 << 3,
	CMD_RUN = 1 << 4,
	CMD_VERIFY = 1 << 5,
	CMD_FIX = 1 << 6,
	CMD_REPORT = 1 << 7,
	CMD_DIFF = 1 << 8,
	CMD_SLICE = 1 << 9,
	CMD_RULES = 1 << 10,
	CMD_HELP = 1 << 11,
};

struct invocation {
	const struct cli_command *command;
	struct strings operands;
	struct criteria criteria;
	double probe_timeout, timeout, wait; /* seconds; the last two are negative if not given */
	const char *format, *output, *color, *from, *report;
	struct strings logs, kill;
	bool json, verbose, redact, no_redact, no_host, force, help, version;
	bool dry_run, yes, install, shell, copy;
	const char *tpu, *zone, *project, *hosts, *selector, *namespace;
	long jobs;
	struct strings ssh_options;
	struct strings given; /* the names of the options that were given */
};

struct cli_command {
	const char *name;
	enum command_bit bit;
	int (*run)(struct invocation *call);
	const char *operands; /* as the synopsis shows them */
	size_t operands_min, operands_max;
	const char *formats;
	const char *summary, *details, *examples;
};

enum option_type { OPT_FLAG, OPT_TEXT, OPT_LIST, OPT_RULES, OPT_COUNT, OPT_SECONDS };

struct cli_option {
	const char *name;
	char letter;
	enum option_type type;
	size_t offset; /* into struct invocation */
	unsigned commands;
	const char *value; /* its name in help; with "|", the only choices */
	const char *help;
};

/* Each table ends with a row whose name is NULL. */
extern const struct cli_command cli_commands[];
extern const struct cli_option cli_options[];

#define foreach_command(command)                                                                   \
	for (const struct cli_command *command = cli_commands; command->name; command++)
#define foreach_option(option, command)                                                            \
	for (const struct cli_option *option = cli_options; option->name; option++)                \
		if (option->commands & (command)->bit)

/* Each returns 0, or EXIT_USAGE after saying why. */
int parse_arguments(struct strings arguments, struct invocation *call);
int check_rule_id(const char *id);
const struct cli_command *find_command(const char *name);
bool option_given(const struct invocation *call, const char *name);

/* Says what is wrong on standard error, and returns EXIT_USAGE. */
PRINTF(1, 2) int fail(const char *message, ...);
/* Writes a line for the person watching to standard error. */
PRINTF(1, 2) void tell(const char *message, ...);
/* Replaces the live status line, if standard error is a terminal. "" removes it. */
void show_status(const char *text);
/* Whether a question can be asked. A notebook's "!" looks like a terminal and delivers no input. */
bool can_prompt(const struct facts *facts);
bool ask_yes(const char *question);

/* One write to --output or standard output. Returns `code`, or EXIT_USAGE if it fails. */
int emit(const struct invocation *call, const char *text, int code);
/* The same for whichever of the two the format asks for. */
int emit_either(const struct invocation *call, const char *text, const cJSON *json, int code);
/* Replaces a file atomically. Returns 0 or EXIT_USAGE. */
int write_file(const char *path, const char *text);
/* Prints a result in the chosen format, and returns its exit code. */
int emit_result(const struct invocation *call, const struct result *result);

/* Probes the host as the options ask. NULL after a usage error. */
struct facts *look_at_host(const struct invocation *call, unsigned sections);
/* Adds the named logs to the facts; "-" is standard input. Returns 0 or EXIT_USAGE. */
int read_logs(struct facts *facts, struct strings paths);
/* Lets the options that were given replace those of a saved result. */
void override_criteria(const struct invocation *call, struct criteria *criteria);
/* Masks secrets, redacts if that is asked for, and judges. */
struct result *judge(const struct invocation *call, struct facts *facts, struct criteria criteria);
/* The result once the wanted chips are free, or at the deadline. NULL after a usage error. */
struct result *wait_for_chips(const struct invocation *call, double deadline);

typedef int command_fn(struct invocation *call);
command_fn command_check, command_explain, command_ps, command_wait, command_run, command_verify,
	command_fix, command_report, command_diff, command_slice, command_rules, command_help;
const char *help_text(const struct cli_command *command);
const char *bash_completion(void);
const char *zsh_completion(void);
