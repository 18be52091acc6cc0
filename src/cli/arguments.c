/* Options mean the same before and after the command and its operands. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "rules/catalogue.h"

#define SECONDS_MAX 1e7

const struct cli_command *find_command(const char *name)
{
	struct strings names = { 0 };

	for (const struct cli_command *command = cli_commands; command->name; command++) {
		if (streq(command->name, name))
			return command;
		strings_add(&names, command->name);
	}
	fail("there is no command '%s'.%s", name,
	     or_else(words_suggestion(name, names), " See 'tpudoctor --help'."));
	return NULL;
}

bool option_given(const struct invocation *call, const char *name)
{
	return strings_contain(call->given, name);
}

static const struct cli_option *find_option(const char *typed)
{
	struct strings names = { 0 };

	for (const struct cli_option *option = cli_options; option->name; option++) {
		const char *name = format("--%s", option->name);

		if (streq(typed, name) ||
		    (option->letter && typed[1] == option->letter && !typed[2]))
			return option;
		strings_add(&names, name);
	}
	fail("there is no option '%s'.%s", typed,
	     or_else(words_suggestion(typed, names), " See 'tpudoctor --help'."));
	return NULL;
}

static int check_choice(const char *option, const char *value, struct strings choices)
{
	if (strings_contain(choices, value))
		return 0;
	return fail("--%s takes %s, not '%s'.%s", option, words_list(choices, "or"), value,
	            words_suggestion(value, choices));
}

int check_rule_id(const char *id)
{
	if (rule_find(id))
		return 0;
	return fail("there is no rule '%s'.%s", id,
	            or_else(words_suggestion(id, rule_ids()), " 'tpudoctor rules' lists them."));
}

static int set_rules(struct strings *list, const char *value)
{
	struct strings ids = str_fields(value, ',');

	foreach (id, ids) {
		if (check_rule_id(*id))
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
		                           : fail("--%s takes a whole number from 1, not '%s'.",
		                                  option->name, value);
	case OPT_TEXT:
		*(const char **)member = value;
		break;
	}
	return contains(option->value, "|")
	               ? check_choice(option->name, value, str_words(option->value, "|"))
	               : 0;
}

/* Takes the option at `*at`, and its value. */
static int take_option(struct invocation *call, struct strings arguments, size_t *at)
{
	const char *argument = arguments.items[*at], *equals = strchr(argument, '=');
	const struct cli_option *option = find_option(str_until(argument, "="));
	const char *value = equals ? equals + 1 : "";

	if (!option)
		return EXIT_USAGE;
	if (option->type == OPT_FLAG)
		return equals ? fail("--%s takes no value.", option->name)
		              : set_option(call, option, "");
	if (!equals && *at + 1 < arguments.len && !has_prefix(arguments.items[*at + 1], "--"))
		value = arguments.items[++*at];
	return is_empty(value) ? fail("--%s needs a value: %s.", option->name, option->value)
	                       : set_option(call, option, value);
}

static int check_whole(struct invocation *call)
{
	const struct cli_command *command = call->command;
	const char *pid = call->criteria.pid;

	for (const struct cli_option *option = cli_options; option->name; option++)
		if (option_given(call, option->name) && !(option->commands & command->bit))
			return fail("--%s does not apply to '%s'. See 'tpudoctor %s --help'.",
			            option->name, command->name, command->name);
	if (call->operands.len > command->operands_max)
		return fail("'%s' does not take '%s'.%s", command->name,
		            call->operands.items[command->operands_max],
		            command->bit & (CMD_CHECK | CMD_REPORT) ? " For a log, use --log FILE."
		                                                    : "");
	if (call->operands.len < command->operands_min)
		return fail("usage: tpudoctor %s [OPTION...] %s", command->name, command->operands);
	if (*pid && !streq(pid, "holder") && parse_number(pid, 10) < 1)
		return fail("--pid takes a process ID or 'holder', not '%s'.", pid);
	if (call->probe_timeout <= 0)
		return fail("--probe-timeout must be more than 0.");
	if (call->redact && call->no_redact)
		return fail("--redact and --no-redact contradict each other.");
	if (call->json && call->format && !streq(call->format, "json"))
		return fail("--json and --format %s contradict each other.", call->format);
	if (!call->format)
		call->format = call->json ? "json" : str_until(command->formats, " ");
	return check_choice("format", call->format, str_words(command->formats, " "));
}

int parse_arguments(struct strings arguments, struct invocation *call)
{
	bool only_operands = false;

	*call = (struct invocation){ .criteria = criteria_default(),
		                     .probe_timeout = PROBE_TIMEOUT_DEFAULT,
		                     .timeout = -1,
		                     .wait = -1,
		                     .color = "auto" };
	for (size_t at = 0; at < arguments.len; at++) {
		const char *argument = arguments.items[at];

		if (!only_operands && streq(argument, "--")) {
			only_operands = true;
		} else if (!only_operands && argument[0] == '-' && argument[1]) {
			if (take_option(call, arguments, &at))
				return EXIT_USAGE;
		} else if (call->command) {
			strings_add(&call->operands, argument);
			/* What follows the command that `run` starts is that command's. */
			only_operands |= call->command->bit == CMD_RUN;
		} else if (!(call->command = find_command(argument))) {
			return EXIT_USAGE;
		}
	}
	if (call->help || call->version)
		return 0;
	if (!call->command)
		call->command = cli_commands;
	return check_whole(call);
}
