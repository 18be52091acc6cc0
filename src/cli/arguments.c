/* Parses the command line. Options mean the same before and after the command and its operands. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/fs.h"
#include "cli/cli.h"
#include "rules/catalogue.h"

#define SECONDS_MAX 1e7

/* What getopt_long() returns for an operand, and for the first option that has no letter. */
enum { OPERAND = 1, FIRST_CODE = 256 };

const struct cli_command *find_command(const struct invocation *call, const char *name)
{
	struct strings names = { 0 };

	foreach_command (command, call) {
		if (streq(command->name, name))
			return command;
		strings_add(&names, command->name);
	}

	const char *hint = or_else(words_suggestion(name, names), " See 'tpudoctor --help'.");

	if (fs_is_file(name))
		hint = format(" To diagnose a log, run 'tpudoctor explain %s'.", name);
	fail("there is no command '%s'.%s", name,
	     streq(name, "version") ? " Did you mean '--version'?" : hint);
	return NULL;
}

bool option_given(const struct invocation *call, const char *name)
{
	return strings_contain(call->given, name);
}

struct strings option_choices(const struct cli_option *option)
{
	return str_words(option->choices ? option->value : "", "|");
}

static int check_choice(const char *option, const char *value, struct strings choices)
{
	if (strings_contain(choices, value))
		return 0;
	return fail("--%s takes %s, not '%s'.%s", option, words_list(choices, "or"), value,
	            words_suggestion(value, choices));
}

const struct rule *find_rule(const char *id)
{
	if (!rule_find(id))
		fail("there is no rule '%s'.%s", id,
		     or_else(words_suggestion(id, rule_ids()), " 'tpudoctor rules' lists them."));
	return rule_find(id);
}

static int set_rules(struct strings *list, const char *value)
{
	struct strings ids = str_fields(value, ',');

	foreach (id, ids) {
		if (!find_rule(*id))
			return EXIT_USAGE;
		strings_add_once(list, *id);
	}
	return 0;
}

static int set_seconds(const struct cli_option *option, double *seconds, const char *value)
{
	char *end;

	*seconds = strtod(value, &end);
	if (end == value || (*end && !streq(end, "s")) ||
	    !(*seconds >= 0 && *seconds <= SECONDS_MAX))
		return fail("--%s takes a number of seconds, not '%s'.", option->name, value);
	return 0;
}

static int set_option(struct invocation *call, const struct cli_option *option, const char *value)
{
	void *member = (char *)call + option->offset;

	strings_add_once(&call->given, option->name);
	switch (option->type) {
	case OPT_FLAG:
		*(bool *)member = true;
		return 0;
	case OPT_LIST:
		strings_add(member, value);
		return 0;
	case OPT_RULES:
		return set_rules(member, value);
	case OPT_SECONDS:
		return set_seconds(option, member, value);
	case OPT_COUNT:
		*(long *)member = parse_number(value, 10);
		return *(long *)member > 0 ? 0
		                           : fail("--%s takes a whole number above 0, not '%s'.",
		                                  option->name, value);
	case OPT_TEXT:
		if (streq(option->name, "from") && call->from)
			return fail(
				"--from takes one result. To compare two, run `tpudoctor diff`.");
		*(const char **)member = value;
		return 0;
	case OPT_CHOICE:
		*(unsigned *)member = (unsigned)strings_index(*option->choices, value);
		break;
	}
	return check_choice(option->name, value, option_choices(option));
}

struct syntax {
	struct LIST_OF(struct option) long_options;
	struct strings names;
	struct buf letters;
};

static struct syntax syntax_from_table(void)
{
	struct syntax syntax = { 0 };

	/* Operands arrive in their order, and getopt prints nothing. */
	buf_add(&syntax.letters, "-:");
	for (const struct cli_option *option = cli_options; option->name; option++) {
		int code =
			option->letter ? option->letter : FIRST_CODE + (int)(option - cli_options);

		*list_add(&syntax.long_options) =
			(struct option){ option->name, option->value != NULL, NULL, code };
		strings_add(&syntax.names, format("--%s", option->name));
		if (option->letter)
			buf_printf(&syntax.letters, "%c%s", option->letter,
			           option->value ? ":" : "");
	}
	list_add(&syntax.long_options)->name = NULL;
	return syntax;
}

/* `typed` is the argument in which getopt_long() found `code`. */
static int take_option(struct invocation *call, const struct syntax *syntax, int code,
                       const char *typed)
{
	int wanted = code == '?' || code == ':' ? optopt : code;
	const char *name = has_prefix(typed, "--") ? str_until(typed, "=") : format("-%c", wanted);
	const struct cli_option *option = NULL;

	foreach (row, syntax->long_options)
		if (row->name && row->val == wanted)
			option = &cli_options[row - syntax->long_options.items];
	/* An abbreviation would stop working when a later release adds an option. */
	if (!option && strings_contain(syntax->names, format("-%s", typed)))
		return fail("there is no option '%s'. Did you mean '-%s'?", typed, typed);
	if (!option || (name[1] == '-' && !streq(name + 2, option->name)))
		return fail(
			"there is no option '%s'.%s", name,
			or_else(words_suggestion(name, syntax->names), " See 'tpudoctor --help'."));
	if (!option->value)
		return code == '?' ? fail("--%s takes no value.", option->name)
		                   : set_option(call, option, "");

	bool attached = code != ':' && optarg > typed && optarg <= typed + strlen(typed);
	const char *value =
		code == ':' ? "" : optarg + (attached && name[1] != '-' && *optarg == '=');

	if (!*value || (!attached && has_prefix(value, "--")))
		return fail("--%s needs a value: %s.", option->name, option->value);
	return set_option(call, option, value);
}

static int take_operand(struct invocation *call, const char *operand)
{
	if (call->command)
		strings_add(&call->operands, operand);
	else
		call->command = find_command(call, operand);
	return call->command ? 0 : EXIT_USAGE;
}

/* Options from the environment count only if the command takes them, the command line lacks them,
 * and no saved result is replayed. */
static int take_defaults(struct invocation *call)
{
	struct strings words = str_words(getenv("TPUDOCTOR_OPTS"), BLANKS), typed = call->given;

	list_detach(&call->given);
	for (size_t i = 0; i < words.len; i++) {
		const char *name = or_else(after_prefix(str_until(words.items[i], "="), "--"), ""),
			   *value = strchr(words.items[i], '=');
		const struct cli_option *option = cli_options;

		while (option->name && !streq(option->name, name))
			option++;
		if (!option->name || !word_in(name, HOST_OPTIONS) || (value && !option->value))
			return fail(
				"TPUDOCTOR_OPTS has '%s', but it can hold only these options: %s.",
				words.items[i], words_list(str_words(HOST_OPTIONS, " "), "and"));
		if (value)
			value++;
		else
			value = option->value && i + 1 < words.len ? words.items[++i] : "";
		if (option->value && !*value)
			return fail("in TPUDOCTOR_OPTS, --%s needs a value: %s.", name,
			            option->value);
		if (word_in(name, call->command->options) &&
		    (streq(name, "ignore") || !strings_contain(typed, name)) && !call->from &&
		    set_option(call, option, value))
			return fail("that option is in TPUDOCTOR_OPTS.");
	}
	return 0;
}

static const char *operand_hint(const struct cli_command *command, const char *operand)
{
	if (made_of(operand, DIGITS) && word_in("pid", command->options))
		return " For a process, use --pid PID.";
	return word_in("log", command->options) ? " For a log, use --log FILE." : "";
}

static int check_whole(struct invocation *call)
{
	const struct cli_command *command = call->command;
	const char *pid = call->criteria.pid;

	for (const struct cli_option *option = cli_options; option->name; option++)
		if (option_given(call, option->name) && !word_in(option->name, command->options))
			return fail("--%s does not apply to '%s'. See 'tpudoctor %s --help'.",
			            option->name, command->name, command->name);
	if (call->operands.len > command->operands_max)
		return fail("'%s' does not take '%s'.%s", command->name,
		            call->operands.items[command->operands_max],
		            operand_hint(command, call->operands.items[command->operands_max]));
	if (call->operands.len < command->operands_min)
		return fail("usage: tpudoctor %s [OPTION...] %s", command->name, command->operands);
	if (*pid && !streq(pid, PID_OF_HOLDER) && parse_number(pid, 10) < 1)
		return fail("--pid takes a process ID or 'holder', not '%s'.", pid);
	if (call->probe_timeout <= 0)
		return fail("--probe-timeout must be more than 0.");
	if (call->window < 0.1)
		return fail("--window must be at least 0.1.");
	if (call->redact && call->no_redact)
		return fail("--redact and --no-redact contradict each other.");
	if (call->json && call->format_name && !streq(call->format_name, "json"))
		return fail("--json and --format %s contradict each other.", call->format_name);
	if (!call->format_name)
		call->format_name = call->json ? "json" : str_until(command->formats, " ");
	call->format = (enum format)strings_index(format_names, call->format_name);
	return check_choice("format", call->format_name, str_words(command->formats, " "));
}

int parse_arguments(int argc, char **argv, struct invocation *call)
{
	struct syntax syntax = syntax_from_table();
	int code, at = 1;

	call->criteria = criteria_default();
	call->probe_timeout = PROBE_TIMEOUT_DEFAULT;
	call->window = WINDOW_DEFAULT;
	call->timeout = call->wait = -1;
	while (!(call->operands.len && call->command->wraps_command) &&
	       (code = getopt_long(argc, argv, syntax.letters.data, syntax.long_options.items,
	                           NULL)) != -1) {
		if (code == OPERAND ? take_operand(call, optarg)
		                    : take_option(call, &syntax, code, argv[at]))
			return EXIT_USAGE;
		at = optind;
	}
	for (at = optind; at < argc; at++)
		if (take_operand(call, argv[at]))
			return EXIT_USAGE;
	if (call->help || call->version)
		return 0;
	if (!call->command)
		call->command = call->commands[0];
	return take_defaults(call) ? EXIT_USAGE : check_whole(call);
}
