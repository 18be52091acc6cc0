/* Writes the shells' completions from the tables of commands, options and rules. */
#include "cli/cli.h"
#include "rules/catalogue.h"

/* Returns the words that can follow an option. A file or free text has none. */
static const char *words_after(const struct cli_option *option, const struct cli_command *command)
{
	if (option->type == OPT_RULES)
		return "$rules";
	if (streq(option->name, "format"))
		return command->formats;
	return str_join(option_choices(option), " ");
}

/* Code that both shells can run: it sets $choices from $command, $previous and $current. */
static const char *choice_logic(const struct invocation *call)
{
	struct strings names = { 0 };
	struct buf out = { 0 };

	buf_printf(&out, "\tlocal rules='%s'\n\tcase \"${command:-check}:$previous\" in\n",
	           str_join(rule_ids(), " "));
	foreach_command (command, call) {
		strings_add(&names, command->name);
		foreach_option (option, command)
			if (option->value)
				buf_printf(&out, "\t%s:--%s) choices=\"%s\" ;;\n", command->name,
				           option->name, words_after(option, command));
	}
	buf_printf(&out,
	           "\t*)\n\t\tcase \"$command:$current\" in\n\t\t: | :[!-]* | help: | help:[!-]*) "
	           "choices='%s' ;;\n"
	           "\t\trules: | rules:[!-]*) choices=$rules ;;\n",
	           str_join(names, " "));
	foreach_command (command, call) {
		buf_printf(&out, "\t\t%s%s:-*) choices='",
		           command == call->commands[0] ? ":-* | " : "", command->name);
		foreach_option (option, command)
			buf_printf(&out, "--%s ", option->name);
		buf_add(&out, "' ;;\n");
	}
	buf_add(&out, "\t\tesac\n\t\t;;\n\tesac\n");
	return format("\t\tcase $word in %s) command=${command:-$word} ;; esac\n\tdone\n%s",
	              str_join(names, " | "), out.data);
}

const char *bash_completion(const struct invocation *call)
{
	return format("# shellcheck shell=bash\n_tpudoctor() {\n\tlocal word command='' choices='' "
	              "current=$2 previous=$3\n"
	              "\tfor word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n%s"
	              "\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n}\n"
	              "complete -o default -F _tpudoctor tpudoctor\n",
	              choice_logic(call));
}

const char *zsh_completion(const struct invocation *call)
{
	return format("#compdef tpudoctor\n\tlocal word command='' choices='' "
	              "current=${words[CURRENT]} previous=${words[CURRENT-1]}\n"
	              "\tfor word in \"${(@)words[2,CURRENT-1]}\"; do\n%s"
	              "\tif [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi\n",
	              choice_logic(call));
}
