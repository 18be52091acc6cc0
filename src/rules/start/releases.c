/* Checks for releases that are too old for the chips, or known to be broken. */
#include "model/releases.h"
#include "finding/advice.h"
#include "knowledge.h"
#include "model/stack.h"
#include "pep/version.h"

static void check_age(const struct model *m, struct finding *f, unsigned framework,
                      const char *package, const char *supported)
{
	const char *version = version_of(m, package);

	if (!supported || !(m->installed & framework) || !*version ||
	    release_meets(version, supported))
		return;
	raise_finding(f, SEV_WARNING,
	              "%s predates %s chips, so it may fail to find them, and then run on the CPU.",
	              package_label(facts_package(m->facts, package)), m->tpu.generation->name);
	if (f->fix.summary)
		return;
	fix_summary(f, "Upgrade the framework.");
	advise_framework(m, f, framework, "");
}

void check_too_old(const struct model *m, struct finding *f)
{
	check_age(m, f, FW_JAX, "jax", m->tpu.generation->first_jax);
	check_age(m, f, FW_TORCH, "torch-xla", m->tpu.generation->first_torch_xla);
}

void check_known_bad(const struct model *m, struct finding *f)
{
	foreach (release, bad_releases) {
		const char *version = version_of(m, release->package);

		if (!version_meets(version, release->versions))
			continue;
		raise_finding(f, SEV_WARNING, "%s %s %s.", release->package, version,
		              release->fault);
		fix_summary(f, "Install the release that replaced it, or a later one.");
		advise_framework(m, f, framework_of_package(release->package),
		                 release->replacement);
	}
}
