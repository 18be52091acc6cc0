/* Whether the libtpu that each framework would load is there, whole and the right one. */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/stack.h"

/* Pairs that are known not to start. */
static const struct {
	const char *package, *versions, *libtpu, *outcome;
} fatal_pairs[] = {
	{ "torch-xla", "==2.8.*", ">=0.0.23,<0.1", "aborts at start-up" },
};

/* A TensorFlow client of the image's own worker loads no library. */
static unsigned loading_frameworks(const struct inquiry *q)
{
	return q->installed &
	       ~(streq(variable(q, "TPU_LOAD_LIBRARY"), "0") ? (unsigned)FW_TENSORFLOW : 0);
}

static unsigned first_framework(const struct inquiry *q, unsigned frameworks)
{
	if (frameworks & q->wanted)
		frameworks &= q->wanted;
	return frameworks ? frameworks & -frameworks : FW_JAX;
}

/* What a framework pins, as a requirement; NULL if it does not say. */
static const char *pinned_libtpu(const struct inquiry *q, const struct package *package,
                                 const char **name)
{
	foreach_array (candidate, libtpu_names) {
		const char *pin = or_else(package_pin(q->facts, package, *candidate, "tpu"),
		                          package_pin(q->facts, package, *candidate, "tpuvm"));

		*name = *candidate;
		if (!is_empty(pin) && !contains(pin, "cleanup"))
			return pin;
	}
	return NULL;
}

static void advise_own_libtpu(struct inquiry *q, unsigned framework)
{
	const struct package *package = framework_package(q, framework);

	if (package && streq(package->name, "torch-tpu"))
		advise_install(
			q,
			STRINGS(format("libtpu%s",
		                       or_else(package_pin(q->facts, package, "libtpu", ""), ""))));
	else
		advise_framework(q, framework, package ? version_of(q, package->name) : "");
}

static void advise_clean_libtpu(struct inquiry *q)
{
	advise_uninstall(q, STRINGS("libtpu", "libtpu-nightly"));
	advise_own_libtpu(q, first_framework(q, q->finding->blocks ? q->finding->blocks
	                                                           : relevant_frameworks(q)));
}

static const char *damage(const struct inquiry *q, const struct library *library)
{
	const struct package *package =
		library == &q->facts->python.libtpu ? libtpu_package(q) : NULL;

	if (streq(library->state, "absent"))
		return "is gone";
	if (streq(library->state, "unreadable"))
		return "cannot be read by this user";
	if (package && library->size < package->libtpu_size / 2)
		return format("is cut short: %ld of %ld bytes", library->size,
		              package->libtpu_size);
	if (streq(library->state, "truncated"))
		return format("is cut short at %ld bytes", library->size);
	if (!streq(library->state, "ok"))
		return "is not a shared library";
	return library == &q->facts->python.libtpu && !q->facts->python.libtpu_module
	               ? "has lost the __init__.py beside it"
	               : NULL;
}

static void judge_broken(struct inquiry *q)
{
	const struct environment_facts *environment = &q->facts->environment;
	const struct package *package = libtpu_package(q);

	foreach_framework (framework, loading_frameworks(q)) {
		const struct library *library = libtpu_for(q, framework);

		if (!library || library == &environment->named_libtpu ||
		    library == &environment->pluggable_libtpu || !damage(q, library))
			continue;
		if (package && library == &q->facts->python.libtpu)
			blocks(q, framework, "%s is recorded as installed, but %s %s.",
			       package_label(package), library->path, damage(q, library));
		else
			blocks(q, framework, "%s %s.", library->path, damage(q, library));
	}
	if (!has_fired(q))
		return;
	fix_summary(
		q,
		"Remove both libtpu distributions, which share their files, and install afresh.");
	if (q->finding->blocks & FW_TORCH &&
	    libtpu_for(q, FW_TORCH) == &q->facts->python.bundled_libtpu)
		advise_uninstall(q, STRINGS("torch_xla"));
	advise_clean_libtpu(q);
}

static void judge_missing(struct inquiry *q)
{
	foreach_framework (framework, loading_frameworks(q))
		if (!libtpu_for(q, framework))
			blocks(q, framework, "%s in %s will find no libtpu, the TPU runtime.",
			       package_label(framework_package(q, framework)),
			       q->facts->python.prefix);
	if (!has_fired(q))
		return;

	unsigned framework = first_framework(q, q->finding->blocks);

	if (library_exists(&q->facts->environment.loader_libtpu))
		evidence(q, "%s does not count for it.", q->facts->environment.loader_libtpu.path);
	if (!uses_libtpu_package(q, framework) && library_exists(&q->facts->python.libtpu)) {
		fix_summary(q,
		            "This release does not look in the libtpu package, so point it there.");
		advise_export(q, "TPU_LIBRARY_PATH", q->facts->python.libtpu.path);
		return;
	}
	fix_summary(q, "Install the framework's TPU extra, which brings the matching libtpu.");
	if (uses_libtpu_package(q, framework))
		advise_own_libtpu(q, framework);
	else
		advise_framework(q, framework, "");
}

static void advise_logged_libtpu(struct inquiry *q)
{
	advise_own_libtpu(q, first_framework(q, relevant_frameworks(q)));
}

static bool is_pinned_by(const struct inquiry *q, const struct package *package,
                         const struct package *libtpu)
{
	const char *name, *pin = pinned_libtpu(q, package, &name);

	return pin && streq(name, libtpu->name) && version_meets(libtpu->version, pin);
}

static void judge_pin(struct inquiry *q, unsigned framework, const struct package *libtpu)
{
	const struct package *package = framework_package(q, framework);
	const char *name, *pin = pinned_libtpu(q, package, &name);

	foreach_array (pair, fatal_pairs)
		if (streq(package->name, pair->package) &&
		    release_meets(package->version, pair->versions) &&
		    streq(libtpu->name, "libtpu") && release_meets(libtpu->version, pair->libtpu))
			blocks(q, framework, "%s %s with %s.", package_label(package),
			       pair->outcome, package_label(libtpu));
	/* vLLM's backend overrides JAX's pin on purpose. */
	if (!pin || is_pinned_by(q, package, libtpu) ||
	    (framework == FW_JAX &&
	     is_pinned_by(q, facts_package(q->facts, "tpu-inference"), libtpu)))
		return;
	found(q, SEV_WARNING, "%s pins %s%s, and %s is installed.", package_label(package), name,
	      pin, package_label(libtpu));
}

static void judge_mismatch(struct inquiry *q)
{
	const struct package *libtpu = libtpu_package(q);
	unsigned off_pin = 0;

	if (!libtpu || !version_valid(libtpu->version) || damage(q, &q->facts->python.libtpu))
		return;
	foreach_framework (framework, loading_frameworks(q)) {
		size_t before = q->finding->evidence.len;

		if (libtpu_for(q, framework) == &q->facts->python.libtpu)
			judge_pin(q, framework, libtpu);
		off_pin |= q->finding->evidence.len > before ? framework : 0;
	}
	if (!off_pin)
		return;
	if (!q->finding->blocks && (hosted_notebook(q) || off_pin != q->installed) &&
	    !(off_pin & q->wanted)) {
		fix_summary(q, "Such pairs often work, and Colab and Kaggle ship them. If one "
		               "fails to start, give that framework an environment of its own.");
		return;
	}
	fix_summary(
		q,
		q->finding->blocks
			? "Install the pinned libtpu."
			: "Such pairs often work. If start-up fails, install the pinned libtpu.");
	if (real_libtpu(q, "libtpu-nightly"))
		advise_uninstall(q, STRINGS("libtpu", "libtpu-nightly"));
	advise_own_libtpu(q, first_framework(q, q->finding->blocks ? q->finding->blocks : off_pin));
}

static const struct rule rules[] = {
	{
		.id = "libtpu-broken",
		.title = "libtpu is installed but damaged",
		.severity = SEV_ERROR,
		.about = "The library is gone, cut short or no library. libtpu and libtpu-nightly "
			 "own the same files, so removing one guts the other.",
		.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_broken,
		.advice = "Remove both libtpu distributions, which share their files, and install "
			  "afresh.",
		.advise = advise_clean_libtpu,
	},
	{
		.id = "libtpu-missing",
		.title = "libtpu is not installed",
		.severity = SEV_ERROR,
		.about = "By its own search order the framework finds no libtpu, and so uses the "
			 "CPU. `pip install jax` without [tpu] leaves it out.",
		.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | PASSING,
		.follows = "libtpu-broken libtpu-path-invalid",
		.judge = judge_missing,
		.advice = "Install the framework's TPU extra, which brings the matching libtpu.",
		.advise = advise_logged_libtpu,
	},
	{
		.id = "libtpu-mismatch",
		.title = "libtpu is not the version that the framework pins",
		.severity = SEV_WARNING,
		.about = "Vendors ship off-pin pairs that work, so this is an error only for a "
			 "pair known to fail, or when a log shows the failure.",
		.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU,
		.follows = "tensorflow-conflict framework-conflict",
		.judge = judge_mismatch,
		.advice = "Install the framework together with the libtpu that it pins. If that is "
			  "already there, another framework in the process loaded its own copy "
			  "first.",
		.advise = advise_logged_libtpu,
	},
};

RULE_GROUP(libtpu_rules, AREA_FRAMEWORKS, rules);
