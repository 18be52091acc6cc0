/* Reads from an exception and its frames which package lacks what another one asks of it. */
#include "model/skew.h"

#include "model/ending.h"
#include "model/libraries.h"

/* Returns the dotted name that is quoted behind `lead`, or NULL. The wording is CPython's. */
static const char *quoted_after(const char *text, const char *lead)
{
	const char *start = strstr(text, lead);
	const char *name = start ? str_until(start + strlen(lead), "'") : "";

	return made_of(name, ALNUM "_.") ? name : NULL;
}

/* jax words its own error for a name that it has removed: "jax.tree_map was removed in ...". */
static const char *removed_in(const char *exception)
{
	const char *name = str_until(or_else(after_prefix(exception, "AttributeError: "), ""), " ");

	return has_prefix(name, "jax.") && made_of(name, ALNUM "_.") &&
	                       (contains(exception, " removed") ||
	                        contains(exception, " deprecated"))
	               ? name
	               : NULL;
}

bool import_went_astray(const char *exception)
{
	return contains(exception, "(unknown location)") ||
	       contains(exception, "partially initialized module");
}

struct skew skew_in(const struct facts *facts, const char *exception)
{
	const char *absent =
		or_else(quoted_after(exception, "No module named '"), removed_in(exception));
	const char *module = quoted_after(exception, "AttributeError: module '"),
		   *name = quoted_after(exception, "' has no attribute '");
	struct skew skew = { SKEW_NONE, "", "", "", .libraries = { 0 } };

	if (quoted_after(exception, "cannot import name '")) {
		name = quoted_after(exception, "cannot import name '");
		module = quoted_after(exception, "' from '");
	}
	if ((!absent && !(module && name)) || import_went_astray(exception))
		return skew;
	skew.missing = absent ? absent : format("%s.%s", module, name);
	skew.provider = distribution_of_module(facts, skew.missing);
	skew.form = contains(skew.missing, ".") ? SKEW_NO_NAME : SKEW_NO_PACKAGE;
	return skew;
}

/* A library may only be passing on the user's arguments, so its own line must spell the keyword. */
static enum skew_form form_of_frames(const struct ending *ending)
{
	const char *keyword = quoted_after(ending->text, "got an unexpected keyword argument '");
	struct strings frame = ending_last_frame(ending);

	if (!frame.len || !ending->libraries.len ||
	    !word_in(str_until(ending->text, ":"), "TypeError AttributeError ImportError"))
		return SKEW_NONE;
	/* A library's __getattr__ hands an unknown name on, so the error names another object. */
	if (has_suffix(frame.items[0], "in __getattr__") &&
	    contains(ending->text, "object has no attribute") && ending->libraries.len > 1 &&
	    !contains(ending->text, "NoneType") &&
	    !streq(ending->libraries.items[ending->libraries.len - 2], "jax"))
		return SKEW_NO_METHOD;
	if (keyword && contains(str_join(frame, "\n"), format("%s=", keyword)))
		return SKEW_CALL;
	return has_suffix(frame.items[0], "in <module>") &&
	                       !contains(ending->text, "cannot open shared object")
	               ? SKEW_AT_IMPORT
	               : SKEW_NONE;
}

struct skew skew_find(const struct facts *facts)
{
	const struct ending *ending = &facts->log.ending;
	bool is_exception = ending->kind == ENDING_EXCEPTION && !ending->echo;
	struct skew skew = skew_in(facts, is_exception ? ending->text : "");
	/* A result of an earlier release names only the innermost library. */
	struct strings packages =
		ending->libraries.len ? ending->libraries : STRINGS(or_else(ending->library, NULL));

	if (is_exception && !skew.form && !import_went_astray(ending->text))
		skew.form = form_of_frames(ending);
	foreach (package, packages) {
		const char *name = or_else(distribution_of_module(facts, *package), *package);

		strings_add_once(&skew.libraries, name);
		/* The frames of the provider's own __getattr__ only pass the request on. */
		skew.caller = streq(name, skew.provider) ? skew.caller : name;
	}
	return skew;
}
