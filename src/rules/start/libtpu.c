/* Checks that each framework would load a libtpu that is present, intact and the right one. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"
#include "model/stack.h"
#include "pep/version.h"

/* A TensorFlow client of the image's own worker loads no library. */
static unsigned loading_frameworks(const struct model *m)
{
	return m->installed & FW_RUNTIMES &
	       ~(streq(variable(m, "TPU_LOAD_LIBRARY"), "0") ? (unsigned)FW_TENSORFLOW : 0);
}

static unsigned first_framework(const struct model *m, unsigned frameworks)
{
	if (frameworks & m->wanted)
		frameworks &= m->wanted;
	frameworks &= FW_RUNTIMES;
	return frameworks ? frameworks & -frameworks : FW_JAX;
}

static void advise_own_libtpu(const struct model *m, struct finding *f, unsigned framework)
{
	const struct package *package = framework_package(m, framework);
	const char *pin = or_else(package_pin(m->facts, package, "libtpu", ""), "");

	if (framework != FW_TORCH_TPU) {
		advise_framework(m, f, framework, package ? version_of(m, package->name) : "");
		return;
	}
	fix_summary(f, "Install the libtpu that TorchTPU requires.");
	advise_install(m, f, STRINGS(package ? format("libtpu%s", pin) : "torch-tpu"));
}

void advise_clean_libtpu(const struct model *m, struct finding *f)
{
	advise_uninstall(m, f, STRINGS("libtpu", "libtpu-nightly"));
	advise_own_libtpu(m, f, first_framework(m, f->stopped ? f->stopped : m->relevant));
}

static const char *damage(const struct model *m, const struct library *library)
{
	const struct package *package =
		library == &m->facts->python.libtpu ? libtpu_package(m) : NULL;

	if (library->state == LIBRARY_ABSENT)
		return "is gone";
	if (library->state == LIBRARY_UNREADABLE)
		return "cannot be read by this user";
	if (package && library->size < package->libtpu_size / 2)
		return format("is cut short: %ld of %ld bytes", library->size,
		              package->libtpu_size);
	if (library->state == LIBRARY_TRUNCATED)
		return format("is cut short at %ld bytes", library->size);
	if (library->state != LIBRARY_OK)
		return "is not a shared library";
	return library == &m->facts->python.libtpu && !m->facts->python.libtpu_module
	               ? "has lost the __init__.py beside it"
	               : NULL;
}

void check_broken(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;
	const struct package *package = libtpu_package(m);

	foreach_framework (framework, loading_frameworks(m)) {
		const struct library *library = libtpu_for(m, framework);

		if (!library || library == &environment->named_libtpu ||
		    library == &environment->pluggable_libtpu || !damage(m, library))
			continue;
		if (package && library == &m->facts->python.libtpu)
			raise_framework_fault(
				f, framework, "%s is recorded as installed, but %s %s.",
				package_label(package), library->path, damage(m, library));
		else
			raise_framework_fault(f, framework, "%s %s.", library->path,
			                      damage(m, library));
	}
	if (!is_raised(f))
		return;
	if (f->stopped & FW_TORCH && libtpu_for(m, FW_TORCH) == &m->facts->python.bundled_libtpu)
		advise_uninstall(m, f, STRINGS("torch_xla"));
	advise_clean_libtpu(m, f);
	advise_on_stray_copy(m, f, "libtpu libtpu-nightly");
}

void check_libtpu_missing(const struct model *m, struct finding *f)
{
	foreach_framework (framework, loading_frameworks(m))
		if (!libtpu_for(m, framework))
			raise_framework_fault(f, framework,
			                      "%s in %s will find no libtpu, the TPU runtime.",
			                      package_label(framework_package(m, framework)),
			                      m->facts->python.prefix);
	if (m->installed & FW_VLLM && !m->facts->python.libtpu_module && libtpu_for(m, FW_JAX))
		raise_framework_fault(
			f, FW_VLLM,
			"vLLM picks the TPU only if `import libtpu` works, and %s has no such "
			"package. A library alone is enough only for JAX.",
			m->facts->python.prefix);
	if (!is_raised(f))
		return;

	unsigned framework = first_framework(m, f->stopped);

	if (library_exists(&m->facts->environment.loader_libtpu))
		add_evidence(f, "It does not use %s.", m->facts->environment.loader_libtpu.path);
	if (!uses_libtpu_package(m, framework) && library_exists(&m->facts->python.libtpu)) {
		fix_summary(f, "This release does not look in the libtpu package, so point "
		               "TPU_LIBRARY_PATH at the library there.");
		advise_export(m, f, "TPU_LIBRARY_PATH", m->facts->python.libtpu.path);
	} else if (uses_libtpu_package(m, framework)) {
		advise_own_libtpu(m, f, framework);
	} else {
		advise_framework(m, f, framework, "");
	}
}

void advise_logged_libtpu(const struct model *m, struct finding *f)
{
	advise_own_libtpu(m, f, first_framework(m, m->relevant));
}

static void check_pin(const struct model *m, struct finding *f, unsigned framework,
                      const struct package *libtpu)
{
	const struct package *package = framework_package(m, framework);
	const char *name, *pin = pinned_libtpu(m, package, &name);

	foreach (pair, bad_pairs)
		if (streq(package->name, pair->package) &&
		    release_meets(package->version, pair->versions) &&
		    streq(libtpu->name, "libtpu") && release_meets(libtpu->version, pair->libtpu))
			raise_framework_fault(f, framework, "%s %s with %s.",
			                      package_label(package), pair->fault,
			                      package_label(libtpu));
	/* vLLM's backend overrides JAX's pin on purpose. */
	if (!pin || is_pinned_by(m, package, libtpu) ||
	    (framework == FW_JAX &&
	     is_pinned_by(m, facts_package(m->facts, "tpu-inference"), libtpu)))
		return;
	raise_finding(f, SEV_WARNING, "%s pins %s%s, and %s is installed.", package_label(package),
	              name, pin, package_label(libtpu));

	const char *oldest = version_prefix(str_replace(pin + strspn(pin, "=~>"), ".*", ""), 3);

	if (framework == FW_JAX && release_behaves(package->version, JAX_CHECKS_AGE_OF_LIBTPU) &&
	    release_meets(libtpu->version, format("<%s", oldest)))
		add_evidence(f, "A libtpu that is much older than its jax can start, and then "
		                "refuse to compile Pallas kernels, such as flash attention.");
}

void check_mismatch(const struct model *m, struct finding *f)
{
	const struct package *libtpu = libtpu_package(m);
	unsigned off_pin = 0;

	if (!libtpu || !version_valid(libtpu->version) || damage(m, &m->facts->python.libtpu))
		return;
	foreach_framework (framework, loading_frameworks(m)) {
		size_t before = f->evidence.len;

		if (libtpu_for(m, framework) == &m->facts->python.libtpu)
			check_pin(m, f, framework, libtpu);
		off_pin |= f->evidence.len > before ? framework : 0;
	}
	if (!off_pin)
		return;
	if (!f->stopped && ((m->hosted_notebook && !m->ending) ||
	                    (off_pin != (m->installed & FW_RUNTIMES) && !(off_pin & m->wanted)))) {
		fix_summary(
			f, "Nothing needs doing unless that framework fails to start, since such "
			   "pairs often work. If it does fail, give it an environment of its own.");
		return;
	}
	fix_summary(f, f->stopped ? "Install the pinned libtpu."
	                          : "A framework often works with another libtpu than the one it "
	                            "pins. If start-up fails, install the pinned libtpu.");
	if (real_libtpu(m, "libtpu-nightly"))
		advise_uninstall(m, f, STRINGS("libtpu", "libtpu-nightly"));
	advise_own_libtpu(m, f, first_framework(m, f->stopped ? f->stopped : off_pin));
	advise_on_stray_copy(m, f, "libtpu libtpu-nightly");
}
