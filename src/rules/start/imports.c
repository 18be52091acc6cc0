/* Checks that each framework has the packages and libraries that it needs to be imported. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"
#include "model/stack.h"
#include "pep/version.h"

/* Returns the range of jaxlib that jax enforces at import, which is wider than its extras' pins. */
static const char *jaxlib_range(const struct model *m, const struct package *jax)
{
	const char *declared = package_pin(m->facts, jax, "jaxlib", "");
	const char *minimum =
		after_prefix(package_pin(m->facts, jax, "jaxlib", "minimum-jaxlib"), "==");
	struct strings clauses = { 0 };

	if (!is_empty(declared) && !version_valid(jax->minimum_jaxlib))
		return declared;
	minimum = or_else(jax->minimum_jaxlib, minimum);
	if (version_valid(minimum))
		strings_add(&clauses, format(">=%s", version_prefix(minimum, VERSION_PARTS_MAX)));
	if (release_behaves(jax->version, JAX_REFUSES_NEWER_JAXLIB))
		strings_add(&clauses,
		            format("<=%s", version_prefix(jax->version, VERSION_PARTS_MAX)));
	return str_join(clauses, ",");
}

void check_jaxlib(const struct model *m, struct finding *f)
{
	const struct package *jax = importable(m->facts, "jax");
	const char *jaxlib = version_of(m, "jaxlib");

	if (!jax)
		return;
	if (!importable(m->facts, "jaxlib"))
		raise_framework_fault(f, FW_JAX,
		                      "%s is installed without jaxlib, so `import jax` fails.",
		                      package_label(jax));
	else if (*jaxlib && !release_meets(jaxlib, jaxlib_range(m, jax)))
		raise_framework_fault(
			f, FW_JAX,
			"%s needs jaxlib %s, and jaxlib %s is installed, so `import jax` fails.",
			package_label(jax), jaxlib_range(m, jax), jaxlib);
	if (!is_raised(f))
		return;
	if (facts_package(m->facts, "jaxlib") && !importable(m->facts, "jaxlib"))
		advise_uninstall(m, f, STRINGS("jaxlib"));
	advise_framework(m, f, FW_JAX, version_of(m, "jax"));
	advise_on_stray_copy(m, f, "jax jaxlib");
}

void advise_logged_jax(const struct model *m, struct finding *f)
{
	advise_framework(m, f, FW_JAX, or_else(log_value(f, "jax"), version_of(m, "jax")));
}

/* Its loader takes the newest extension that is not newer than torch, so only an old torch fails.
 */
static void check_torch_tpu(const struct model *m, struct finding *f)
{
	const struct package *backend = importable(m->facts, "torch-tpu");
	const char *range = or_else(package_pin(m->facts, backend, "torch", ""), "");
	const char *torch = version_of(m, "torch");
	unsigned others = torch_loads_backends(m) ? m->installed & FW_ON_TORCH : 0;

	if (!importable(m->facts, "torch"))
		raise_framework_fault(f, FW_TORCH_TPU, "%s is installed without torch.",
		                      package_label(backend));
	else if (torch_predates(m->facts, torch, backend))
		raise_framework_fault(f, FW_TORCH_TPU | others,
		                      "%s needs torch%s, and torch is %s.%s",
		                      package_label(backend), range, torch,
		                      others ? " So `import torch` itself fails." : "");
	else if (*torch && !release_meets(torch, range))
		raise_finding(f, SEV_WARNING,
		              "%s was made for torch%s. It will load with torch %s, but may not "
		              "work with it.",
		              package_label(backend), range, torch);
	else
		return;
	if (f->stopped && m->installed & (FW_TORCH | FW_VLLM) && m->wanted != FW_TORCH_TPU) {
		fix_summary(f,
		            "Remove TorchTPU from this environment, since %s needs another torch.",
		            framework_titles(m->installed & (FW_TORCH | FW_VLLM)));
		advise_uninstall(m, f, STRINGS("torch-tpu"));
		return;
	}
	fix_summary(f, "Install a torch that TorchTPU supports.");
	advise_install(m, f, STRINGS(format("torch%s", range)));
}

static void check_leftover(const struct model *m, struct finding *f)
{
	raise_finding(f, SEV_WARNING,
	              "%s cannot be imported with torch %s. TorchTPU does not need it, but "
	              "libraries that find it may try.",
	              package_label(importable(m->facts, "torch-xla")), version_of(m, "torch"));
	fix_summary(f, "Remove torch_xla, or give it an environment of its own. The torch that it "
	               "needs would stop TorchTPU.");
	advise_uninstall(m, f, STRINGS("torch_xla"));
}

static void check_torch_xla(const struct model *m, struct finding *f)
{
	const struct package *xla = importable(m->facts, "torch-xla");
	const char *release = version_prefix(version_of(m, "torch-xla"), 2),
		   *torch = version_of(m, "torch");
	bool fits = importable(m->facts, "torch") &&
	            (!*torch || streq(version_prefix(torch, 2), release));

	if (!*release)
		return;
	if (!importable(m->facts, "torch"))
		raise_framework_fault(f, FW_TORCH, "%s is installed without torch.",
		                      package_label(xla));
	else if (!fits)
		raise_framework_fault(f, FW_TORCH,
		                      "%s was built for torch %s, and torch %s is installed, so "
		                      "its import fails.",
		                      package_label(xla), release, torch);
	else if (*torch && release_behaves(xla->version, TORCH_XLA_HAS_TWO_ABIS) &&
	         contains(xla->version, "cxx11") != contains(torch, "cxx11"))
		raise_finding(f, SEV_WARNING, "%s and torch %s likely differ in their C++ ABI.",
		              package_label(xla), torch);
	if (fits) {
		fix_summary(f, "Install both as cxx11 builds, or neither.");
		return;
	}
	fix_summary(f, "Install the torch release that matches torch_xla.");
	advise_install(m, f, STRINGS(format("torch==%s.*", release)));
	advise_on_stray_copy(m, f, "torch torch-xla");
}

void check_torch(const struct model *m, struct finding *f)
{
	if (m->installed & FW_TORCH_TPU)
		check_torch_tpu(m, f);
	if (torch_xla_is_left_over(m->facts))
		check_leftover(m, f);
	else if (m->installed & FW_TORCH && !(is_raised(f) && m->wanted == FW_TORCH_TPU))
		check_torch_xla(m, f);
}

void advise_logged_torch(const struct model *m, struct finding *f)
{
	if (m->wanted & FW_TORCH_TPU)
		advise_install(m, f, STRINGS("torch-tpu"));
	else
		advise_framework(m, f, FW_TORCH, version_of(m, "torch-xla"));
}

/* NumPy's ABI changes with its major version. Any other unmet bound may well be harmless. */
static bool wrong_major(const char *numpy, const char *range)
{
	struct strings clauses = str_words(range, ",");
	const char *major = version_prefix(numpy, 1);

	foreach (clause, clauses) {
		const char *bound = *clause + strspn(*clause, "<>=~");

		if (char_in(**clause, ">=~") &&
		    release_meets(str_until(bound, "*."), format(">%s", major)))
			return true;
		if (**clause == '<' && !version_meets(format("%s.0", major), *clause))
			return true;
	}
	return false;
}

static void check_numpy_range(const struct model *m, struct finding *f,
                              const struct package *package, unsigned framework)
{
	const char *numpy = version_of(m, "numpy"),
		   *range = package_pin(m->facts, package, "numpy", "");

	if (is_raised(f) || !range || release_meets(numpy, range))
		return;
	raise_framework_fault(f, wrong_major(numpy, range) ? framework : 0,
	                      "%s needs numpy%s, and numpy %s is installed.",
	                      package_label(package), range, numpy);
	fix_summary(f, "Install a NumPy in that range.");
	advise_install(m, f, STRINGS(format("numpy%s", range)));
}

/* A SciPy or an ml-dtypes that came with NumPy 2 may need it, and must go back too. */
static struct strings with_numpy_1(const struct model *m)
{
	struct strings requirements = STRINGS("numpy<2"), bounds = outgrown_bounds(m);

	foreach (bound, bounds)
		if (!has_prefix(*bound, "numpy"))
			strings_add(&requirements, *bound);
	return requirements;
}

void check_numpy(const struct model *m, struct finding *f)
{
	const char *numpy = version_of(m, "numpy");
	unsigned runtimes = m->installed & FW_RUNTIMES;

	if (!*numpy)
		return;
	if (m->installed & FW_JAX && behaves(m, JAXLIB_NEEDS_NUMPY_1) &&
	    behaves(m, NUMPY_HAS_NEW_ABI)) {
		raise_framework_fault(
			f, FW_JAX,
			"jaxlib %s was built for NumPy 1, and numpy %s is installed, so `import "
			"jax` fails.",
			version_of(m, "jaxlib"), numpy);
		fix_summary(f, "Go back to NumPy 1. jaxlib supports NumPy 2 from %s.",
		            behaviour_bound(JAXLIB_NEEDS_NUMPY_1));
		advise_install(m, f, with_numpy_1(m));
	}
	foreach_framework (framework, runtimes)
		check_numpy_range(m, f, framework_package(m, framework), framework);
	if (runtimes & (runtimes - 1))
		fix_note(f,
		         "%s share this NumPy. pip will warn you if one of them needs another "
		         "version.",
		         framework_titles(runtimes));
	advise_on_stray_copy(m, f, "numpy");
}

void advise_logged_numpy(const struct model *m, struct finding *f)
{
	advise_install(m, f,
	               log_shows(f, MESSAGE_NUMPY_TOO_OLD) ? STRINGS("--upgrade", "numpy")
	                                                   : STRINGS("numpy<2"));
	fix_note(f,
	         "jax %s and later need NumPy 2. If you use such a jax, upgrade the module that "
	         "failed instead.",
	         behaviour_bound(JAX_NEEDS_NUMPY_2));
}

void check_libpython(const struct model *m, struct finding *f)
{
	const struct python_facts *python = &m->facts->python;
	const char *path = variable(m, "LD_LIBRARY_PATH");

	if (!(m->installed & FW_TORCH) || !*python->missing_libpython)
		return;
	raise_framework_fault(
		f, FW_TORCH,
		"torch_xla links against %s, which the loader does not find, so its import fails.",
		python->missing_libpython);
	if (*python->libpython_dir) {
		fix_summary(f, "This Python has that library, so tell the loader where it is.");
		advise_export(m, f, "LD_LIBRARY_PATH",
		              is_empty(path) ? python->libpython_dir
		                             : format("%s:%s", python->libpython_dir, path));
		return;
	}
	fix_summary(f, "Install that library, or use a Python that was built with it.");
	fix_step(m, f, ACT_APT_INSTALL,
	         STRINGS(format("libpython%s", version_prefix(python->version, 2))));
}

void advise_library(const struct model *m, struct finding *f)
{
	if (log_value(f, "python")) {
		fix_step(m, f, ACT_APT_INSTALL,
		         STRINGS(format("libpython%s", str_until(log_value(f, "python"), "m"))));
		fix_note(f, "With conda, uv or pyenv the library is in that Python's lib "
		            "directory: add it to LD_LIBRARY_PATH.");
	} else if (log_shows(f, MESSAGE_LIBOPENBLAS_ABSENT)) {
		fix_step(m, f, ACT_APT_INSTALL, STRINGS("libopenblas-dev"));
	} else if (log_value(f, "feature")) {
		fix_summary(f,
		            "Use a machine whose CPU has %s, and no emulator, or build jaxlib for "
		            "this one.",
		            log_value(f, "feature"));
	} else if (log_value(f, "glibc")) {
		fix_note(f, "glibc %s cannot be installed on its own: use a newer image.",
		         log_value(f, "glibc"));
	}
}
