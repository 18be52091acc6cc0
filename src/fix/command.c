/* Fills in an action's template, quoting each argument for the shell or for Python. */
#include <string.h>

#include "base/text.h"
#include "base/words.h"
#include "fix/action.h"

/* Returns NULL if `spec` is no field, which means that the braces belong to the command itself. */
static const char *field_value(const struct step *step, const char *spec)
{
	if (streq(spec, "sudo"))
		return step->sudo ? "sudo " : "";
	if (!char_in(*spec, DIGITS))
		return NULL;

	size_t index = (size_t)(*spec - '0');
	const char *arg = index < step->args.len ? step->args.items[index] : "";

	if (spec[1] == '*')
		return shell_join(strings_after(step->args, index));
	if (spec[1] == ':' && !*arg)
		return format("\"${%s:?}\"", spec + 2);
	return spec[1] == 'p' ? python_quote(arg) : shell_quote(arg);
}

static const char *fill(const struct step *step, const char *template)
{
	struct buf out = { 0 };

	while (*template) {
		const char *spec = *template == '{' ? str_until(template + 1, "}") : NULL;
		const char *value = spec ? field_value(step, spec) : NULL;

		if (value) {
			buf_add(&out, value);
			template += strlen(spec) + 2;
		} else {
			buf_add_char(&out, *template ++);
		}
	}
	return buf_text(&out);
}

struct strings step_arguments(const struct step *step)
{
	const char *template = str_replace(action_of(step->action)->shell, "{sudo}", "");
	struct strings words = str_words(template, " "), argv = { 0 };

	foreach (word, words) {
		const char *spec = after_prefix(*word, "{");

		if (spec && spec[1] == '*')
			strings_extend(&argv, strings_after(step->args, (size_t)(*spec - '0')));
		else
			strings_add(&argv, spec ? step->args.items[*spec - '0'] : *word);
	}
	return argv;
}

bool step_is_python(const struct step *step)
{
	return !action_of(step->action)->shell || (step->in_cell && !step->via.len);
}

/* %pip cannot run under sudo, so such a step needs its shell form. */
static bool cell_lacks_sudo(const struct step *step, const struct action *action)
{
	return step->sudo && contains(action->shell, "{sudo}") && !contains(action->cell, "{sudo}");
}

const char *step_command(const struct step *step)
{
	const struct action *action = action_of(step->action);

	if (action->cell && step_is_python(step) && !cell_lacks_sudo(step, action))
		return fill(step, action->cell);

	const char *command = fill(step, action->shell);

	if (step->via.len)
		return format("%s %s%s", shell_join(step->via), or_else(step->via_option, ""),
		              shell_quote(command));
	if (!step->in_cell)
		return command;
	return format(strchr(command, '\n') ? "%%%%bash\n%s" : "!%s", command);
}

/* The names in "${NAME:?}", which make a shell refuse the command until they are set. */
static void add_blanks(struct strings *names, const char *command)
{
	for (const char *at = strstr(command, "${"); at; at = strstr(at + 1, "${")) {
		const char *name = at + strlen("${");
		size_t len = strspn(name, UPPER "_");

		if (len && has_prefix(name + len, ":?}"))
			strings_add_once(names, str_slice(name, len));
	}
}

void fix_settle(struct fix *fix)
{
	struct strings blanks = { 0 };

	if (fix->withheld && fix->steps.len) {
		fix->steps = (struct steps){ 0 };
		strings_add(&fix->notes,
		            format("The commands are left out, because %s.", fix->withheld));
	}
	foreach (step, fix->steps)
		add_blanks(&blanks, step_command(step));
	if (blanks.len)
		strings_add_once(&fix->notes,
		                 format("Before you run that, set the shell variable%s %s to your "
		                        "own value%s.",
		                        blanks.len > 1 ? "s" : "", words_list(blanks, "and"),
		                        blanks.len > 1 ? "s" : ""));
}
