/* Checks for libraries and programs that were written for another release of the framework. */

#include "finding/advice.h"
#include "knowledge.h"
#include "model/frameworks.h"
#include "model/libraries.h"
#include "model/releases.h"
#include "model/stack.h"
#include "pep/requirement.h"
#include "pep/version.h"

enum { DEMANDS_SHOWN = 4 };

/* The dotted name that a line says is missing, or NULL. */
static const char *missing_name(const struct log_hit *hit)
{
	const char *root = contains(hit->signature, "xla") ? "torch_xla" : "jax";
	const char *module = hit_value(hit, "submodule"), *name = hit_value(hit, "member");

	if (!module && !name)
		return NULL;
	return format("%s%s%s%s%s", root, module ? "." : "", or_else(module, ""), name ? "." : "",
	              or_else(name, ""));
}

/* The arguments name torch because torch_xla does not pin it, and an old libtpu needs -f. */
static void note_older_torch_xla(struct finding *f, const char *release)
{
	fix_note(f,
	         "Or go back to an older release, with these arguments to pip install: "
	         "'torch_xla[tpu]<%s' 'torch<%s' -f " TORCH_XLA_NIGHTLY_LINKS
	         " -f " TORCH_XLA_LINKS,
	         release, release);
}

void check_removed(const struct model *m, struct finding *f)
{
	foreach (hit, m->facts->log.hits) {
		const char *name = missing_name(hit);
		const struct removed_name *gone =
			name && hit->place >= PLACE_AFTER_ENDING ? removed_name(name) : NULL;

		if (!gone)
			continue;
		add_evidence(f, "%s", hit->text);
		raise_finding(f, SEV_ERROR, "%s has been gone since %s %s.", gone->name,
		              str_until(gone->name, "."), gone->release);
		if (gone->replacement)
			add_evidence(f, "Use %s instead.", gone->replacement);
		if (has_prefix(gone->name, "torch_xla"))
			note_older_torch_xla(f, gone->release);
	}
}

static bool is_jax(const char *name)
{
	return word_in(name, "jax jaxlib");
}

/* jax requires these, so their frames in a traceback are no sign that they are at fault. */
static bool is_beneath_jax(const char *name)
{
	return word_in(name, "numpy scipy ml-dtypes opt-einsum");
}

/* Returns the unmet requirements that can explain a failure of this form. */
static struct demands demands_behind(const struct model *m, const struct skew *skew)
{
	struct demands found = { 0 };

	foreach (demand, m->facts->python.demands) {
		bool by_name = streq(demand->needs, skew->provider) ||
		               streq(demand->needs, package_normal_name(skew->missing));

		if (skew->form &&
		    (by_name ||
		     (!*skew->provider && strings_contain(skew->libraries, demand->name))) &&
		    (!is_jax(demand->needs) || strings_contain(skew->libraries, demand->name)))
			*list_add(&found) = *demand;
	}
	return found;
}

static const char *demand_in_words(const struct model *m, const struct demand *demand)
{
	const char *found = or_else(demand->found, version_of(m, demand->needs));

	return format("%s %s needs %s%s, and %s is installed.", demand->name, demand->version,
	              demand->needs, demand->specifier, demand->is_absent ? "none" : found);
}

/* Most broken bounds do no harm, so they are only warnings until a run fails on one. */
void check_demands(const struct model *m, struct finding *f)
{
	struct demands demands =
		m->skew.form ? demands_behind(m, &m->skew) : m->facts->python.demands;

	foreach (demand, demands) {
		if (demand->is_absent && streq(demand->name, "jax") &&
		    word_in(demand->needs, "numpy ml-dtypes opt-einsum"))
			raise_framework_fault(f, FW_JAX, "%s So `import jax` fails.",
			                      demand_in_words(m, demand));
		else if (demand - demands.items < DEMANDS_SHOWN)
			raise_finding(f, SEV_WARNING, "%s", demand_in_words(m, demand));
	}
	if (demands.len > DEMANDS_SHOWN)
		add_evidence(f, "`pip check` lists all %zu requirements that are not met.",
		             demands.len);
	if (demands.len)
		advise_on_demands(m, f, demands);
}

static bool calls_jax(const struct model *m, const char *name)
{
	foreach (caller, m->facts->python.callers)
		if (streq(caller->name, name))
			return true;
	return false;
}

/* Whether a distribution belongs to what runs on a TPU, so that its faults are ours to name. */
static bool is_of_stack(const struct model *m, const char *name)
{
	return calls_jax(m, name) ||
	       (bears_on_tpu(name) &&
	        !word_in(name, "numpy scipy protobuf grpcio ray torch torchvision") &&
	        m->facts->log.about_tpu);
}

static const char *skew_in_words(const struct model *m)
{
	const struct skew *skew = &m->skew;
	const char *caller = distribution_label(m->facts, skew->caller);

	if (skew->form == SKEW_CALL)
		return format("%s passes an argument that the library beneath it does not take.",
		              caller);
	if (skew->form == SKEW_AT_IMPORT)
		return format("%s fails while it is imported, likely because a library beneath it "
		              "has changed.",
		              caller);
	return format("%s uses %s, which %s lacks.", or_else(caller, "The program"), skew->missing,
	              distribution_label(m->facts, skew->provider));
}

/* The form of a failure between two libraries shows the skew, even if no message knows its words.
 */
void check_skewed_call(const struct model *m, struct finding *f)
{
	const struct skew *skew = &m->skew;
	bool is_between_libraries =
		skew->form > SKEW_NO_PACKAGE && skew->form != SKEW_NO_METHOD && *skew->caller &&
		(skew->form != SKEW_NO_NAME || *skew->provider) &&
		(is_of_stack(m, skew->caller) || is_of_stack(m, skew->provider));
	/* The messages leave out a likely misspelling, but a library does not misspell. */
	bool is_unexplained = !m->facts->log.ending.is_known ||
	                      contains(m->facts->log.ending.text, "Did you mean");

	if (f->severity != SEV_ERROR && is_unexplained &&
	    (is_between_libraries || demands_behind(m, skew).len))
		raise_finding(f, SEV_ERROR, "%s",
		              ending_in_words(m->ending, m->facts->log.sources.len > 1));
	if (f->severity != SEV_ERROR || f->stopped)
		return;
	if (is_between_libraries ||
	    (skew->form == SKEW_NO_NAME && *distribution_version(m->facts, skew->provider)))
		add_evidence(f, "%s", skew_in_words(m));
	if (skew->form)
		f->fix = (struct fix){ 0 };
}

/* Adds the libraries of the traceback and those that the link check names, but nothing that jax
 * requires. */
static struct strings suspects(const struct model *m, struct strings libraries)
{
	struct strings all = { 0 }, names = { 0 };

	strings_extend(&all, libraries);
	foreach (broken, m->facts->imports.broken)
		strings_add(&all, broken->distribution);
	foreach (broken, m->facts->trial.broken)
		strings_add(&all, broken->distribution);
	foreach (name, all)
		if (**name && !is_jax(*name) && !is_beneath_jax(*name) &&
		    !framework_of_package(*name) && !streq(*name, "torch") &&
		    (is_of_stack(m, *name) || streq(*name, m->skew.caller) ||
		     streq(*name, m->skew.provider)))
			strings_add_once(&names, *name);
	return names;
}

static void advise_on_own_code(const struct model *m, struct finding *f, bool was_removed)
{
	const struct ending *ending = &m->facts->log.ending;
	const struct removed_name *gone = removed_name(m->skew.missing);

	if (gone || was_removed) {
		if (*ending->frame)
			fix_summary(f, "Change the name in %s.", ending->frame);
		if (!has_prefix(m->skew.missing, "torch_xla"))
			advise_older_jax(m, f, NO_ARGS,
			                 gone ? gone->release
			                      : or_else(log_value(f, "release"), ""));
	} else if (is_jax(m->skew.provider) && *ending->frame) {
		advise_newer_jax(m, f, NO_ARGS);
		fix_summary(f,
		            "Upgrade jax, if a later release added that name. If an earlier one "
		            "had it, change %s.",
		            ending->frame);
	} else if (*ending->frame && suspects(m, STRINGS(m->skew.provider)).len) {
		fix_summary(f,
		            "Unless the name is misspelt in %s, install the release of %s that the "
		            "program was written for, which is often the newest.",
		            ending->frame, m->skew.provider);
		if (may_be_installed(m->facts, m->skew.provider) &&
		    !strings_contain(m->facts->python.unindexed, m->skew.provider))
			advise_update(m, f, STRINGS("--upgrade", m->skew.provider, held_jax(m)));
	}
}

static bool advise_on_transformers(const struct model *m, struct finding *f)
{
	const char *bound = behaviour_bound(TRANSFORMERS_LACKS_FLAX);

	if (!log_shows(f, MESSAGE_TRANSFORMERS_FLAX_IMPORT) &&
	    !log_shows(f, MESSAGE_TRANSFORMERS_FLAX_NAME))
		return false;
	fix_summary(f, "Go back to a transformers from before %s.", bound);
	advise_update(m, f, STRINGS(format("transformers<%s", bound)));
	return true;
}

void advise_on_skew(const struct model *m, struct finding *f)
{
	const struct skew *skew = &m->skew;
	struct strings libraries = STRINGS(skew->provider);
	bool on_torch = m->relevant == FW_TORCH || m->relevant == FW_TORCH_TPU ||
	                word_in(skew->provider, "torch torch-xla vllm-tpu tpu-inference");

	strings_extend(&libraries, skew->libraries);
	libraries = suspects(m, libraries);
	if (f->fix.summary || advise_on_transformers(m, f))
		return;
	if (demands_behind(m, skew).len) {
		advise_on_demands(m, f, demands_behind(m, skew));
	} else if (is_jax(skew->caller) && is_beneath_jax(skew->provider) &&
	           outgrown_bounds(m).len) {
		fix_summary(f, "Go back to the releases that this jax was made for.");
		advise_update(m, f, outgrown_bounds(m));
		advise_newer_jax(m, f, NO_ARGS);
	} else if (is_jax(skew->caller) && is_beneath_jax(skew->provider)) {
		fix_summary(f,
		            "This jax was made for another release of %s. Upgrade jax, or go back "
		            "to the %s of its day.",
		            skew->provider, skew->provider);
		advise_newer_jax(m, f, NO_ARGS);
	} else if (*m->facts->log.ending.library && on_torch) {
		fix_summary(f,
		            "The call comes from %s. Install a release of it that was made for "
		            "your framework's: usually the newest of both.",
		            m->facts->log.ending.library);
	} else if (*m->facts->log.ending.library && libraries.len) {
		advise_on_libraries(m, f, libraries, skew->missing, m->facts->log.ending.text);
	} else {
		advise_on_own_code(m, f, streq(f->rule->id, RULE_REMOVED_API));
	}
}
