/* Whether each framework can be imported at all. */
#include <string.h>

#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/stack.h"

/* The range that jax enforces at import. Extras pin more tightly than that. */
static const char *jaxlib_range(const struct inquiry *q, const struct package *jax)
{
	const char *declared = package_pin(q->facts, jax, "jaxlib", "");
	const char *minimum =
		after_prefix(package_pin(q->facts, jax, "jaxlib", "minimum-jaxlib"), "==");
	struct strings clauses = { 0 };

	if (!is_empty(declared) && !version_valid(jax->minimum_jaxlib))
		return declared;
	minimum = or_else(jax->minimum_jaxlib, minimum);
	if (version_valid(minimum))
		strings_add(&clauses, format(">=%s", version_prefix(minimum, VERSION_PARTS_MAX)));
	if (release_meets(jax->version, ">=0.3"))
		strings_add(&clauses,
		            format("<=%s", version_prefix(jax->version, VERSION_PARTS_MAX)));
	return str_join(clauses, ",");
}

static void judge_jaxlib(struct inquiry *q)
{
	const struct package *jax = importable(q->facts, "jax");
	const char *jaxlib = version_of(q, "jaxlib");

	if (!jax)
		return;
	if (!importable(q->facts, "jaxlib"))
		blocks(q, FW_JAX, "%s is installed without jaxlib, so `import jax` fails.",
		       package_label(jax));
	else if (*jaxlib && !release_meets(jaxlib, jaxlib_range(q, jax)))
		blocks(q, FW_JAX,
		       "%s needs jaxlib %s, and jaxlib %s is installed, so `import jax` fails.",
		       package_label(jax), jaxlib_range(q, jax), jaxlib);
	if (!has_fired(q))
		return;
	fix_summary(q, "Install jax with the jaxlib and libtpu made for it.");
	if (facts_package(q->facts, "jaxlib") && !importable(q->facts, "jaxlib"))
		advise_uninstall(q, STRINGS("jaxlib"));
	advise_framework(q, FW_JAX, version_of(q, "jax"));
}

static void advise_logged_jax(struct inquiry *q)
{
	advise_framework(q, FW_JAX, or_else(log_value(q, "jax"), version_of(q, "jax")));
}

static void judge_torch_tpu(struct inquiry *q, const struct package *backend)
{
	const char *range = or_else(package_pin(q->facts, backend, "torch", ""), "");
	const char *torch = version_of(q, "torch");

	if (importable(q->facts, "torch") && (!*torch || release_meets(torch, range)))
		return;
	blocks(q, FW_TORCH, "%s needs torch%s, and torch is %s.", package_label(backend), range,
	       or_else(torch, "missing"));
	fix_summary(q, "Install a torch that torch_tpu supports.");
	advise_install(q, STRINGS(format("torch%s", range)));
}

static void judge_torch_xla(struct inquiry *q)
{
	const struct package *xla = importable(q->facts, "torch-xla");
	const char *release = version_prefix(version_of(q, "torch-xla"), 2),
		   *torch = version_of(q, "torch");

	if (!xla && importable(q->facts, "torch-tpu"))
		judge_torch_tpu(q, importable(q->facts, "torch-tpu"));
	if (!xla || !*release)
		return;
	if (!importable(q->facts, "torch"))
		blocks(q, FW_TORCH, "%s is installed without torch.", package_label(xla));
	else if (*torch && !streq(version_prefix(torch, 2), release))
		blocks(q, FW_TORCH,
		       "%s was built for torch %s, and torch %s is installed, so its import fails.",
		       package_label(xla), release, torch);
	else if (*torch && streq(release, "2.6") &&
	         contains(xla->version, "cxx11") != contains(torch, "cxx11"))
		found(q, SEV_WARNING, "%s and torch %s likely differ in their C++ ABI.",
		      package_label(xla), torch);
	if (!has_fired(q))
		return;
	if (!q->finding->blocks) {
		fix_summary(q, "Install both as cxx11 builds, or neither.");
		return;
	}
	fix_summary(q, "Install the torch release that matches torch_xla.");
	advise_install(q, STRINGS(format("torch==%s.*", release)));
}

static void advise_logged_torch(struct inquiry *q)
{
	advise_framework(q, FW_TORCH, version_of(q, "torch-xla"));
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

static void judge_numpy_range(struct inquiry *q, const struct package *package, unsigned framework)
{
	const char *numpy = version_of(q, "numpy"),
		   *range = package_pin(q->facts, package, "numpy", "");

	if (has_fired(q) || !range || release_meets(numpy, range))
		return;

	const char *fact = format("%s needs numpy%s, and numpy %s is installed.",
	                          package_label(package), range, numpy);

	if (wrong_major(numpy, range))
		blocks(q, framework, "%s", fact);
	else
		found(q, SEV_WARNING, "%s", fact);
	fix_summary(q, "Install a NumPy in that range.");
	advise_install(q, STRINGS(format("numpy%s", range)));
}

static void judge_numpy(struct inquiry *q)
{
	const char *numpy = version_of(q, "numpy");

	if (!*numpy)
		return;
	if (q->installed & FW_JAX && release_meets(version_of(q, "jaxlib"), "<0.4.26") &&
	    release_meets(numpy, ">=2")) {
		blocks(q, FW_JAX,
		       "jaxlib %s was built for NumPy 1, and numpy %s is installed, so `import "
		       "jax` fails.",
		       version_of(q, "jaxlib"), numpy);
		fix_summary(q, "Go back to NumPy 1. jaxlib supports NumPy 2 from 0.4.26.");
		advise_install(q, STRINGS("numpy<2"));
	}
	foreach_framework (framework, q->installed)
		judge_numpy_range(q, framework_package(q, framework), framework);
	if (has_fired(q) && q->installed & (q->installed - 1))
		fix_note(q, "%s share this NumPy; pip will say if one of them objects.",
		         framework_titles(q->installed));
}

static void advise_logged_numpy(struct inquiry *q)
{
	advise_install(q, log_shows(q, "numpy-too-old") ? STRINGS("--upgrade", "numpy")
	                                                : STRINGS("numpy<2"));
	fix_note(
		q,
		"jax from 0.7.2 needs NumPy 2. Beside it, upgrade the module that failed instead.");
}

static void advise_library(struct inquiry *q)
{
	if (log_value(q, "python")) {
		fix_step(q, ACT_APT_INSTALL,
		         STRINGS(format("libpython%s", str_until(log_value(q, "python"), "m"))));
		fix_note(q, "With conda, uv or pyenv the library is in that Python's lib "
		            "directory: add it to LD_LIBRARY_PATH.");
	} else if (log_shows(q, "libopenblas-absent")) {
		fix_step(q, ACT_APT_INSTALL, STRINGS("libopenblas-dev"));
	} else if (log_value(q, "feature")) {
		fix_summary(q,
		            "Use a machine whose CPU has %s, and no emulator, or build jaxlib for "
		            "this one.",
		            log_value(q, "feature"));
	} else if (log_value(q, "glibc")) {
		fix_note(q, "glibc %s cannot be installed on its own: use a newer image.",
		         log_value(q, "glibc"));
	}
}

static const struct rule rules[] = {
	{
		.id = "jaxlib-mismatch",
		.title = "jaxlib does not fit jax",
		.severity = SEV_ERROR,
		.about = "jax refuses to import unless jaxlib is at least its minimum and no newer "
			 "than jax itself. The two need not be equal.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | PASSING,
		.judge = judge_jaxlib,
		.advice = "Install jax with the jaxlib and libtpu made for it.",
		.advise = advise_logged_jax,
	},
	{
		.id = "torch-xla-mismatch",
		.title = "torch and its TPU backend are from different releases",
		.severity = SEV_ERROR,
		.about = "torch_xla is compiled against one torch release and C++ ABI, and does "
			 "not declare which. An unpinned install of both gives a pair that cannot "
			 "import.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.judge = judge_torch_xla,
		.advice = "Install torch and torch_xla from one release. If they already are, "
			  "their C++ ABIs differ: reinstall both from the same source.",
		.advise = advise_logged_torch,
	},
	{
		.id = "numpy-abi",
		.title = "NumPy does not fit the framework",
		.severity = SEV_ERROR,
		.about = "jaxlib before 0.4.26 cannot load under NumPy 2, and jax from 0.7.2 needs "
			 "it. A miss within one major version is a warning.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU,
		.follows = "jaxlib-mismatch",
		.judge = judge_numpy,
		.advice = "Install the NumPy that the framework was built for, or upgrade the "
			  "framework.",
		.advise = advise_logged_numpy,
	},
	{
		.id = "shared-library-missing",
		.title = "this system lacks something that the framework was built for",
		.severity = SEV_ERROR,
		.about = "The wheel needs libpython, a newer glibc, a CPU feature or another "
			 "library that this system lacks.",
		.advice = "Provide what the message names, or use an image that has it.",
		.advise = advise_library,
	},
};

RULE_GROUP(import_rules, AREA_FRAMEWORKS, rules);
