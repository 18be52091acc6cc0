/* Tries a change of packages in a scratch folder, to learn whether it would help. */
#include "base/words.h"
#include "fix/perform.h"
#include "pep/requirement.h"
#include "probe/script.h"

EMBEDDED_SCRIPT(aside_script, "src/fix/aside.py");

enum { STILL_FAILS = 3 };

/* Reads pip's "Would install a-1.0 b-2.0", and uv's " + a==1.0" and " - a==0.9". */
struct strings planned_changes(const char *output)
{
	struct strings lines = str_words(output, "\r\n"), changes = { 0 };

	foreach (line, lines) {
		struct strings wheels = str_words(after_prefix(*line, "Would install "), " ");
		const char *pin = after_prefix(*line, " + ") ? str_until(*line + 3, " ") : "";

		foreach (wheel, wheels) {
			const char *dash = strrchr(*wheel, '-');

			if (dash)
				strings_add(&changes,
				            format("%s==%s",
				                   package_normal_name(str_slice(
							   *wheel, (size_t)(dash - *wheel))),
				                   dash + 1));
		}
		if (**line == ' ' && char_in((*line)[1], "+-~") && (*line)[2] == ' ')
			strings_add(&changes,
			            format("%s%s", package_normal_name(str_until(*line + 3, "= ")),
			                   or_else(strstr(pin, "=="), "")));
	}
	return changes;
}

const char *step_try_aside(const struct step *step, struct strings modules,
                           const struct facts *facts)
{
	struct buf output = { 0 };
	const char *fault = step_rehearse(step, facts, &output);
	struct strings changes = planned_changes(buf_text(&output));
	struct step aside = { step->action, .args = STRINGS(step->args.items[0], "--no-deps") };
	int code;

	if (fault)
		return format("the dry run of the installation failed, because %s", fault);
	/* An old pip has no dry run. The change is then checked afterwards, and undone if need be.
	 */
	if (contains(buf_text(&output), "no such option"))
		return NULL;
	/* An import on the CPU needs no libtpu, which is large. */
	foreach (change, changes)
		if (contains(*change, "==") && !has_prefix(*change, "libtpu"))
			strings_add(&aside.args, *change);
	if (aside.args.len == 2)
		return "it would change nothing";

	struct strings argv =
		STRINGS(step->args.items[0], "-B", "-c", aside_script, str_join(modules, ","));

	strings_extend(&argv, step_arguments(&aside));
	fault = run_program(argv, facts, true, &code, &(struct buf){ 0 });
	if (code == STILL_FAILS)
		return format(
			"a trial in a scratch folder shows that %s could still not be imported",
			words_list(modules, "or"));
	return fault ? format("the trial in a scratch folder failed, because %s", fault) : NULL;
}
