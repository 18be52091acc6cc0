/* Releases that are too old for the chips, or known to be broken. */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/stack.h"

static const struct {
	const char *package, *version, *fault, *replacement;
} bad_releases[] = {
	{ "jax", "0.3.19", "crashes with the libtpu that it pins", "0.3.20" },
	{ "jax", "0.4.0", "was withdrawn by its authors", "0.4.1" },
	{ "jax", "0.4.32", "was withdrawn because it corrupts data on TPUs", "0.4.33" },
};

static void judge_age(struct inquiry *q, unsigned framework, const char *package,
                      const char *supported)
{
	const char *version = version_of(q, package);

	if (!supported || !(q->installed & framework) || !*version ||
	    release_meets(version, supported))
		return;
	found(q, SEV_WARNING, "%s predates %s chips, so it may not find them and use the CPU.",
	      package_label(facts_package(q->facts, package)), q->tpu.generation->name);
	if (q->finding->fix.summary)
		return;
	fix_summary(q, "Upgrade it.");
	advise_framework(q, framework, "");
}

static void judge_too_old(struct inquiry *q)
{
	judge_age(q, FW_JAX, "jax", q->tpu.generation->first_jax);
	judge_age(q, FW_TORCH, "torch-xla", q->tpu.generation->first_torch_xla);
}

static void judge_known_bad(struct inquiry *q)
{
	foreach_array (release, bad_releases) {
		if (!version_meets(version_of(q, release->package),
		                   format("==%s", release->version)))
			continue;
		found(q, SEV_WARNING, "%s %s %s.", release->package, release->version,
		      release->fault);
		fix_summary(q, "Install the release that replaced it, or a later one.");
		advise_framework(q, framework_of_package(release->package), release->replacement);
	}
}

static const struct rule rules[] = {
	{
		.id = "stack-too-old",
		.title = "the framework is older than these chips",
		.severity = SEV_WARNING,
		.about = "The release does not list this generation's PCI ID. No minimum is "
			 "published, so it may still work.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.judge = judge_too_old,
	},
	{
		.id = "known-bad-release",
		.title = "this release is known to be broken",
		.severity = SEV_WARNING,
		.about = "It was withdrawn or is known to fail on TPUs, as jax 0.3.19 and 0.4.32 "
			 "are.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.judge = judge_known_bad,
	},
};

RULE_GROUP(release_rules, AREA_FRAMEWORKS, rules);
