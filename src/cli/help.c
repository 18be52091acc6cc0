/* Writes the help and the manual page from the tables of commands and options. */
#include "cli/cli.h"
#include "rules/catalogue.h"

#define PURPOSE "find out why a job on a Cloud TPU will not start, failed or is stuck"

static const char *const exit_codes[][2] = {
	{ "0", "no error found" },
	{ "1", "an error, or a warning under --fail-on warning" },
	{ "2", "wrong usage, or input or output that cannot be used" },
	{ "3", "it could not tell: something could not be read, or was not recognised" },
	{ "125", "`run` refused to start the command" },
};

/* These replace an option's help where the usual words would mislead. */
/* clang-format off */
static const struct {
	const char *command, *option, *help;
} special_helps[] = {
	{ "explain", "framework", "take the log to be from this framework" },
	{ "explain", "offline", "has no effect, since explain uses no network" },
	{ "why", "pid", "watch this process, and not the one that has the chips" },
	{ "run", "output", "write the diagnosis to this file; the command's output is not affected" },
	{ "ps", "verbose", "show whole command lines" },
	{ "diff", "verbose", "has no effect on this command" },
	{ "rules", "verbose", "has no effect on this command" },
	{ "fix", "timeout", "wait at most this many seconds for a job to save its work and exit (default 120)" },
	{ "wait", "timeout", "give up after this many seconds (default: never)" },
	{ "verify", "timeout", "give up after this many seconds (default 120)" },
	{ "slice", "timeout", "allow each worker this many seconds (default 60, or 180 for all with --tpu)" },
};
/* clang-format on */

static const char *option_synopsis(const struct cli_option *option)
{
	return format("%s--%s%s%s", option->letter ? format("-%c, ", option->letter) : "",
	              option->name, option->value ? " " : "", or_else(option->value, ""));
}

static const char *option_help(const struct cli_option *option, const struct cli_command *command)
{
	if (streq(option->name, "format"))
		return format("one of %s", words_list(str_words(command->formats, " "), "or"));
	foreach_array (row, special_helps)
		if (streq(row->command, command->name) && streq(row->option, option->name))
			return row->help;
	return option->help;
}

static void add_command_help(struct buf *out, const struct cli_command *command)
{
	enum { HELP_COLUMN = 26 };
	struct strings examples = str_words(command->examples, "\n");

	foreach_option (option, command) {
		const char *lead = format("  %-*s ", HELP_COLUMN - 3, option_synopsis(option));

		if (lead[HELP_COLUMN]) {
			buf_printf(out, "  %s\n", option_synopsis(option));
			lead = format("%*s", HELP_COLUMN, "");
		}
		add_wrapped(out, lead, HELP_COLUMN, option_help(option, command));
	}
	buf_add(out, "\nExamples:\n");
	foreach (example, examples)
		buf_printf(out, "  %s\n", *example);
}

const char *help_text(const struct invocation *call, const struct cli_command *command)
{
	struct buf out = { 0 };

	if (command) {
		add_wrapped(&out, "Usage: ", 2,
		            format("tpudoctor %s [OPTION...] %s", command->name,
		                   or_else(command->operands, "")));
		add_wrapped(&out, "\n", 0,
		            format("%c%s. %s", command->summary[0] - 'a' + 'A',
		                   command->summary + 1, command->details));
		buf_add(&out, "\nOptions:\n");
		add_command_help(&out, command);
		return buf_text(&out);
	}
	buf_add(&out, "Usage: tpudoctor [COMMAND] [OPTION...]\n\ntpudoctor: " PURPOSE ".\n");
	foreach_command (listed, call) {
		if (listed->heading)
			buf_printf(&out, "\n%s\n", listed->heading);
		buf_printf(&out, "  %-9s %s\n", listed->name, listed->summary);
	}
	buf_add(&out, "\n'tpudoctor COMMAND --help' shows a command's options, such as --json.\n");
	buf_add(&out, "\nExit status:\n");
	foreach_array (code, exit_codes)
		buf_printf(&out, "  %-4s %s\n", (*code)[0], (*code)[1]);
	return buf_text(&out);
}

static const char *roff(const char *text)
{
	text = str_replace(str_replace(text, "\\", "\\e"), "-", "\\-");
	return format("\\&%s", str_replace(str_replace(text, "'", "\\(aq"), "`", "\\(aq"));
}

static struct strings commands_taking(const struct invocation *call,
                                      const struct cli_option *option)
{
	struct strings names = { 0 };

	foreach_command (command, call)
		if (word_in(option->name, command->options))
			strings_add(&names, command->name);
	return names;
}

static const char *manual_page(const struct invocation *call)
{
	struct buf out = { 0 };

	buf_add(&out, ".TH TPUDOCTOR 1 \"\" \"tpudoctor " VERSION
	              "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\ntpudoctor \\- " PURPOSE
	              "\n.SH SYNOPSIS\n.B tpudoctor\n[\\fICOMMAND\\fR] [\\fIOPTION\\fR...]\n.SH "
	              "COMMANDS\n");
	foreach_command (command, call)
		buf_printf(&out, ".TP\n\\fB%s\\fR %s\n%c%s. %s\nFormats: %s.\n.IP\n.nf\n%s\n.fi\n",
		           command->name, roff(or_else(command->operands, "")),
		           command->summary[0] - 'a' + 'A', roff(command->summary + 1),
		           roff(command->details), command->formats, roff(command->examples));
	buf_add(&out, ".SH OPTIONS\n");
	for (const struct cli_option *option = cli_options; option->name; option++)
		buf_printf(&out, ".TP\n\\fB%s\\fR\n%s\n.br\n(%s)\n", roff(option_synopsis(option)),
		           roff(option->help), str_join(commands_taking(call, option), ", "));
	buf_add(&out, ".SH EXIT STATUS\n");
	foreach_array (code, exit_codes)
		buf_printf(&out, ".TP\n.B %s\n%s\n", (*code)[0], roff((*code)[1]));
	buf_add(&out, ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nIf not empty, turns automatic colour "
	              "off.\n.TP\n.B GCE_METADATA_HOST\nThe host and port of the metadata "
	              "server.\n.TP\n.B TPUDOCTOR_OPTS\nDefault options, such as "
	              "\\-\\-allow\\-busy.\n.SH RULES\n");
	foreach_rule (rule)
		buf_printf(&out, ".TP\n\\fB%s\\fR (%s)\n%s\n", roff(rule->id),
		           severity_name(rule->severity), roff(rule->about));
	return buf_text(&out);
}

static int help(struct invocation *call)
{
	const struct cli_command *command =
		call->operands.len ? find_command(call, call->operands.items[0]) : NULL;

	if (call->operands.len && !command)
		return EXIT_USAGE;
	if (call->format == FORMAT_TEXT)
		return emit(call, help_text(call, command), EXIT_OK);
	if (call->format == FORMAT_MAN)
		return emit(call, manual_page(call), EXIT_OK);
	return emit(call,
	            call->format == FORMAT_BASH ? bash_completion(call) : zsh_completion(call),
	            EXIT_OK);
}

const struct cli_command help_command = {
	.name = "help",
	.run = help,
	.operands = "[COMMAND]",
	.operands_max = 1,
	.options = BASIC_OPTIONS "output",
	.formats = "text man bash zsh",
	.summary = "show a command's options",
	.details = "With --format it prints the manual page or a shell's completions.",
	.examples = "tpudoctor help fix",
};
