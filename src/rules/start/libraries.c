/* Checks for libraries that cannot be imported, and for modules that are not installed. */
#include "model/libraries.h"
#include "base/text.h"
#include "finding/advice.h"
#include "knowledge.h"

enum { IMPORTS_SHOWN = 6 };

static const char *place_of(const struct broken_import *broken)
{
	const char *within = strstr(broken->file, "-packages/");

	return format("%s:%ld", within ? within + strlen("-packages/") : broken->file,
	              broken->line);
}

static void advise_on_imports(const struct model *m, struct finding *f, struct broken_imports all)
{
	struct strings libraries = { 0 };
	struct demands demands = { 0 };

	f->fix = (struct fix){ 0 };
	foreach (broken, all) {
		strings_add_once(&f->fix.modules, broken->module);
		strings_add_once(&libraries, or_else(broken->distribution, broken->module));
		strings_add_once(
			&libraries,
			or_else(distribution_of_module(m->facts, broken->module), broken->module));
	}
	foreach (demand, m->facts->python.demands)
		if (libraries.len == 1 && strings_contain(libraries, demand->name) &&
		    word_in(demand->needs, "jax jaxlib"))
			*list_add(&demands) = *demand;
	if (demands.len)
		advise_on_demands(m, f, demands);
	else
		advise_on_libraries(m, f, libraries, all.items[0].missing, all.items[0].text);
}

/* It is a warning, since the program may never import that module. */
void check_links(const struct model *m, struct finding *f)
{
	struct broken_imports all = { 0 };

	foreach (broken, m->facts->imports.broken) {
		if (strings_contain(m->facts->trial.imported, broken->module) ||
		    m->facts->trial.broken.len)
			continue;
		*list_add(&all) = *broken;
		if (all.len > IMPORTS_SHOWN)
			continue;
		raise_finding(f, SEV_WARNING,
		              "`import %s` will fail: %s needs %s at %s, and %s lacks it.",
		              broken->module, distribution_label(m->facts, broken->distribution),
		              broken->missing, place_of(broken),
		              distribution_label(m->facts, str_until(broken->missing, ".")));
		if (*broken->text)
			add_evidence(f, "jax says: %s", broken->text);
	}
	if (all.len > IMPORTS_SHOWN)
		add_evidence(f, "So will %s.",
		             words_count((long)all.len - IMPORTS_SHOWN, "more import"));
	if (all.len)
		advise_on_imports(m, f, all);
	if (*m->facts->imports.limit && !all.len)
		skip_as_unseen(f, m->facts->imports.limit);
}

void check_real_imports(const struct model *m, struct finding *f)
{
	struct broken_imports all = m->facts->trial.broken;

	foreach (broken, all) {
		struct skew skew = skew_in(m->facts, broken->text);

		raise_finding(
			f, m->facts->trial.outcome == TRIAL_COMPUTED ? SEV_ERROR : SEV_WARNING,
			"`import %s` fails%s: %s", broken->module,
			*broken->file ? format(" at %s", place_of(broken)) : "", broken->text);
		if (skew.form == SKEW_NO_NAME && *skew.provider && *broken->distribution)
			add_evidence(f, "%s does not fit %s.",
			             distribution_label(m->facts, broken->distribution),
			             distribution_label(m->facts, skew.provider));
	}
	if (all.len)
		advise_on_imports(m, f, all);
}

/* Only the host's list of packages can tell a missing package from a wrong Python. */
void check_missing_module(const struct model *m, struct finding *f)
{
	const struct python_facts *python = &m->facts->python;
	const struct skew *skew = &m->skew;
	const char *version = distribution_version(m->facts, skew->provider);
	bool lacks_package =
		skew->form == SKEW_NO_PACKAGE ||
		(skew->form == SKEW_NO_NAME && *skew->provider && !*version &&
	         python->distributions.len && contains(m->ending->text, "No module named"));

	if (!lacks_package || !*python->interpreter || m->ending->is_known)
		return;
	raise_finding(f, SEV_ERROR, "%s",
	              ending_in_words(m->ending, m->facts->log.sources.len > 1));
	if (*version &&
	    contains(str_join(m->ending->traceback, "\n"), format("%s/", python->prefix))) {
		add_evidence(f, "%s %s is recorded as installed, so its files have been lost.",
		             skew->provider, version);
		fix_summary(f, "Install %s again.", skew->provider);
		if (!*python->project && may_be_installed(m->facts, skew->provider) &&
		    !strings_contain(python->unindexed, skew->provider))
			advise_install(m, f,
			               STRINGS("--force-reinstall", "--no-deps",
			                       format("%s==%s", skew->provider, version)));
		return;
	}
	if (*version) {
		add_evidence(f, "%s has %s %s, so the program likely ran with another Python.",
		             python->interpreter, skew->provider, version);
		fix_summary(f,
		            "Start the program with this Python. If you did, the install is "
		            "damaged: install %s again.",
		            skew->provider);
		return;
	}
	add_evidence(f, "%s has no package of that name%s.", python->interpreter,
	             *skew->caller ? format(", and %s imports it",
	                                    distribution_label(m->facts, skew->caller))
	                           : "");
	if (!*skew->provider) {
		fix_summary(
			f, "Install the package that provides %s.%s", skew->missing,
			*skew->caller
				? ""
				: " If it is a module of your own, put its folder on PYTHONPATH.");
		return;
	}
	fix_summary(f, "Install %s.", skew->provider);
	advise_install(m, f, STRINGS(skew->provider, *python->project ? NULL : held_jax(m)));
}
