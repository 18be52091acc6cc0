/* Looks a log's ending up in the tables of forms and of reported bugs. */
#include "model/forms.h"

#include "model/libraries.h"
#include "pep/version.h"

static bool has_one_of(const char *text, const char *phrases)
{
	struct strings each = str_words(phrases, "|");

	foreach (phrase, each)
		if (strcasestr(text, str_trim(*phrase)))
			return true;
	return false;
}

/* The error itself counts most. Its other lines and the exception that began its chain come next.
 */
const struct error_form *form_of_ending(const struct model *m)
{
	const struct ending *ending = &m->facts->log.ending;
	const char *texts[] = { ending->text, ending->more, ending->origin };
	const char *code = has_prefix(ending->text, "AssertionError")
	                           ? str_join(ending_last_frame(ending), "\n")
	                           : "";

	foreach_array (text, texts)
		foreach (form, error_forms)
			if (has_one_of(*text, form->words) || has_one_of(code, form->code))
				return form;
	return NULL;
}

const struct reported_bug *bug_behind_ending(const struct model *m)
{
	const struct ending *ending = &m->facts->log.ending;

	foreach (bug, reported_bugs) {
		const char *version = distribution_version(m->facts, bug->package);
		bool is_involved = strings_contain(m->skew.libraries, bug->package);
		bool fits = release_meets(version, bug->versions);

		if (bug->words ? has_one_of(ending->text, bug->words) &&
		                         (fits ||
		                          (!*version && (is_involved || !m->skew.libraries.len) &&
		                           ending->kind && !ending->in_own_code))
		               : fits && (streq(bug->package, "jax")
		                                  ? ending->kind > ENDING_EXCEPTION
		                                  : streq(m->skew.caller, bug->package)))
			return bug;
	}
	return NULL;
}

const char *framework_of_ending(const struct model *m)
{
	const char *text = m->facts->log.ending.text;

	if (contains(text, "torch_xla") || m->relevant == FW_TORCH)
		return "torch-xla";
	return m->relevant == FW_JAX ? "jax" : m->relevant == FW_TENSORFLOW ? "tensorflow" : "";
}

const char *library_of_ending(const struct model *m)
{
	const struct ending *ending = &m->facts->log.ending;
	const char *named = strstr(ending->text, "-packages/");
	const char *package = or_else(ending->library,
	                              named ? str_until(named + strlen("-packages/"), "/. ") : "");

	if (*package)
		return or_else(distribution_of_module(m->facts, package), package);
	return m->skew.libraries.len ? m->skew.libraries.items[m->skew.libraries.len - 1] : "";
}
