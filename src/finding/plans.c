/* Advises the plans that make libraries fit jax, in the order in which they are likely to help. */

/*
 * The first plan holds jax still, because an installer would otherwise move jax and leave its
 * libtpu behind. Only the package index knows whether a plan changes anything, so the others are
 * fallbacks.
 */
#include "finding/advice.h"
#include "model/libraries.h"
#include "pep/version.h"

static void mark_fallback(struct finding *f, size_t first, const char *label)
{
	fix_optional(f, first, label);
	for (size_t i = first; i < f->fix.steps.len; i++)
		f->fix.steps.items[i].is_fallback = true;
}

static struct strings joined(struct strings first, struct strings second, const char *last)
{
	strings_extend(&first, second);
	strings_extend(&first, STRINGS(last));
	return first;
}

/* A library from a folder or a repository is left to its owner. */
static struct strings from_an_index(const struct model *m, struct finding *f,
                                    struct strings libraries)
{
	struct strings names = { 0 };

	foreach (name, libraries)
		if (may_be_installed(m->facts, *name) &&
		    !strings_contain(m->facts->python.unindexed, *name))
			strings_add_once(&names, *name);
		else
			fix_note(f, "Update %s yourself, from wherever you installed it.", *name);
	return names;
}

void advise_older_jax(const struct model *m, struct finding *f, struct strings libraries,
                      const char *release)
{
	struct strings words = joined(NO_ARGS, libraries, format("jax[tpu]<%s", release));
	size_t first = f->fix.steps.len;

	if (!version_valid(release) || !may_change_jax(m))
		return;
	if (release_meets(release, format("<=%s", behaviour_bound(JAX_NEEDS_LINKS))))
		strings_extend(&words, STRINGS("-f", JAX_LINKS));
	advise_update(m, f, words);
	mark_fallback(f, first,
	              first ? "If that does not help, go back to an older jax:"
	                    : "Or go back to an older jax:");
}

void advise_newer_jax(const struct model *m, struct finding *f, struct strings libraries)
{
	size_t first = f->fix.steps.len;

	if (python_limits_jax(m) && !first)
		advise_newer_python(m, f, joined(NO_ARGS, libraries, "jax[tpu]"));
	else if (!python_limits_jax(m) && may_change_jax(m))
		advise_update(m, f, joined(STRINGS("--upgrade"), libraries, "jax[tpu]"));
	else if (!first)
		advise_framework(m, f, FW_JAX, "");
	if (first)
		mark_fallback(f, first, "If that does not help, upgrade jax too:");
	if (last_jax(m->python) && (first || !python_limits_jax(m)))
		fix_note(f, "Python %s gets no jax newer than %s. For a newer one, use Python %s.",
		         m->python, last_jax(m->python), behaviour_bound(PYTHON_GETS_NEWEST_JAX));
}

/* Returns the release that removed a name, by the table or by jax's own words, or NULL. */
static const char *release_that_removed(const char *missing, const char *removal)
{
	static const char lead[] = "removed in JAX v";
	const char *said = strstr(removal, lead);

	if (removed_name(missing))
		return removed_name(missing)->release;
	/* The number may end the sentence. */
	return said ? str_join(str_words(str_slice(said + strlen(lead),
	                                           strspn(said + strlen(lead), DIGITS ".")),
	                                 "."),
	                       ".")
	            : NULL;
}

void advise_on_libraries(const struct model *m, struct finding *f, struct strings libraries,
                         const char *missing, const char *removal)
{
	const char *version = version_of(m, "jax"),
		   *removed = release_that_removed(missing, removal);
	const char *newest = jax_releases.items[jax_releases.len - 1].version;
	struct strings names = from_an_index(m, f, libraries);

	fix_summary(f,
	            *version ? "Install the newest %s that your jax allows."
	                     : "Upgrade %s, together with jax.",
	            words_list(libraries, "and"));
	if (names.len)
		advise_update(m, f, joined(STRINGS("--upgrade"), names, held_jax(m)));
	/* A name that is not known to be gone may as well be one that a later jax added. */
	if (*version && names.len && !removed && !*removal &&
	    release_meets(version, format("<%s", newest)))
		advise_newer_jax(m, f, names);
	advise_older_jax(m, f, names, version_valid(removed) ? removed : version);
}

void advise_on_demands(const struct model *m, struct finding *f, struct demands demands)
{
	struct strings owners = { 0 }, words = { 0 };
	bool wants_other_jax = false;

	foreach (demand, demands) {
		wants_other_jax |= word_in(demand->needs, "jax jaxlib");
		if (word_in(demand->needs, "torch torch-xla libtpu"))
			fix_summary(f,
			            "Install a release of %s that supports your %s. Or change the "
			            "framework, together with its libtpu.",
			            demand->name, demand->needs);
		else if (known_library(demand->needs) && !word_in(demand->needs, "jax jaxlib"))
			strings_add_once(&words, format("%s%s", demand->needs, demand->specifier));
		else if (!streq(demand->name, "jax"))
			strings_add_once(&owners, demand->name);
	}
	if (f->fix.summary)
		return;
	fix_summary(f, wants_other_jax ? "Install releases that accept your jax."
	                               : "Install what is required.");
	owners = from_an_index(m, f, owners);
	words = joined(words, owners, held_jax(m));
	if (words.len)
		advise_update(m, f, words);
	if (wants_other_jax && words.len)
		advise_newer_jax(m, f, owners);
}

struct strings outgrown_bounds(const struct model *m)
{
	const struct jax_release *release = jax_release(version_of(m, "jax"));
	struct strings bounds = str_words(release ? release->beneath : "", " "), outgrown = { 0 };

	foreach (bound, bounds) {
		const char *version = distribution_version(m->facts, str_until(*bound, "<"));

		if (*version && !release_meets(version, strchr(*bound, '<')))
			strings_add(&outgrown, *bound);
	}
	return outgrown;
}
