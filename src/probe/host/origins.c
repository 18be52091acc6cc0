/* Finds the lines of shell start-up files that set the subject's variables. */
#include <string.h>

#include "base/fs.h"
#include "probe/probe.h"

static const char files[] = "/etc/environment /etc/profile /etc/bash.bashrc .profile .bash_profile "
			    ".bashrc .zshenv .zshrc";

static const char *without_comment(const char *value)
{
	const char *comment = strstr(value, " #");

	return str_unquote(comment ? str_slice(value, (size_t)(comment - value)) : value);
}

static void search(struct facts *facts, const char *path)
{
	struct strings lines = str_fields(fs_text(path, 256 * KIB), '\n');

	foreach (line, lines) {
		const char *start = str_trim(*line),
			   *setting = or_else(after_prefix(start, "export "), start),
			   *name = str_until(setting, "=");
		const char *value = after_prefix(setting, format("%s=", name));

		foreach (variable, facts->subject.variables)
			if (value && streq(variable->name, name) &&
			    streq(variable->value, without_comment(value)))
				*list_add(&facts->environment.origins) =
					(struct origin_of_variable){ name, path,
					                             line - lines.items + 1 };
	}
}

void find_variable_origins(struct facts *facts)
{
	struct strings names = str_words(files, " ");
	bool any = false;

	/* A home directory can be slow, so skip the search if only the usual variables are set. */
	foreach (variable, facts->subject.variables)
		any |= !word_in(variable->name, "PATH VIRTUAL_ENV CONDA_PREFIX");
	if (!any)
		return;

	struct strings scripts = fs_names("/etc/profile.d");
	const char *venv = facts_variable(facts, "VIRTUAL_ENV");

	foreach (script, scripts)
		if (has_suffix(*script, ".sh"))
			strings_add(&names, path_join("/etc/profile.d", *script));
	if (!is_empty(venv))
		strings_add(&names, path_join(venv, "bin/activate"));
	foreach (name, names)
		search(facts, path_join(or_else(facts->subject.home, "/"), *name));
}
