/* Whether each framework can be imported at all. */
#include <string.h>

#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

/* The range that jax enforces at import. Extras pin more tightly than that. */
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
	if (release_meets(jax->version, ">=0.3"))
		strings_add(&clauses,
		            format("<=%s", version_prefix(jax->version, VERSION_PARTS_MAX)));
	return str_join(clauses, ",");
}

static void check_jaxlib(const struct model *m, struct finding *f)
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
	fix_summary(f, "Install jax with the jaxlib and libtpu made for it.");
	if (facts_package(m->facts, "jaxlib") && !importable(m->facts, "jaxlib"))
		advise_uninstall(m, f, STRINGS("jaxlib"));
	advise_framework(m, f, FW_JAX, version_of(m, "jax"));
}

static void advise_logged_jax(const struct model *m, struct finding *f)
{
	advise_framework(m, f, FW_JAX, or_else(log_value(f, "jax"), version_of(m, "jax")));
}

static const struct message jaxlib_mismatch_messages[] = {
	{ "jaxlib-absent", "jax requires jaxlib to be installed", FROM_JAX,
	  .source = JAX("jax/_src/lib/__init__.py"),
	  .example =
	          "ModuleNotFoundError: jax requires jaxlib to be installed. See the instructions.",
	  .near_miss = { "jaxlib", "scipy" } },
	{ "jaxlib-too-old",
	  "jaxlib is version {jaxlib}, but this version of jax requires version >= {minimum}",
	  FROM_JAX, .meaning = "jaxlib {jaxlib} is older than the {minimum} that jax needs.",
	  .source = JAX("jax/_src/lib/__init__.py"),
	  .example = "RuntimeError: jaxlib is version «0.6.2», but this version of jax requires "
	             "version >= «0.7.2».",
	  .near_miss = { "jaxlib is", "scipy is" } },
	{ "jaxlib-too-new",
	  "jaxlib version {jaxlib} is newer than and incompatible with jax version {jax}", FROM_JAX,
	  .meaning = "jaxlib {jaxlib} is newer than jax {jax}.",
	  .source = JAX("jax/_src/lib/__init__.py"),
	  .example = "RuntimeError: jaxlib version «0.9.0.1» is newer than and incompatible with "
	             "jax version «0.9.0». Please update",
	  .near_miss = { "and incompatible", "but compatible" } },
};

static const struct rule jaxlib_mismatch = {
	.id = "jaxlib-mismatch",
	.title = "jaxlib does not fit jax",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "jax refuses to import unless jaxlib is at least its minimum and no newer "
		 "than jax itself. The two need not be equal.",
	.sign = "jaxlib is much older than jax",
	.sources = JAX("jax/_src/lib/__init__.py") SEEN_WITH_REAL_JAX,
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_jaxlib,
	.advice = "Install jax with the jaxlib and libtpu made for it.",
	.advise = advise_logged_jax,
	.messages = MESSAGES(jaxlib_mismatch_messages),
};

static void check_torch_tpu(const struct model *m, struct finding *f, const struct package *backend)
{
	const char *range = or_else(package_pin(m->facts, backend, "torch", ""), "");
	const char *torch = version_of(m, "torch");

	if (importable(m->facts, "torch") && (!*torch || release_meets(torch, range)))
		return;
	raise_framework_fault(f, FW_TORCH, "%s needs torch%s, and torch is %s.",
	                      package_label(backend), range, or_else(torch, "missing"));
	fix_summary(f, "Install a torch that torch_tpu supports.");
	advise_install(m, f, STRINGS(format("torch%s", range)));
}

static void check_torch_xla(const struct model *m, struct finding *f)
{
	const struct package *xla = importable(m->facts, "torch-xla");
	const char *release = version_prefix(version_of(m, "torch-xla"), 2),
		   *torch = version_of(m, "torch");

	if (!xla && importable(m->facts, "torch-tpu"))
		check_torch_tpu(m, f, importable(m->facts, "torch-tpu"));
	if (!xla || !*release)
		return;
	if (!importable(m->facts, "torch"))
		raise_framework_fault(f, FW_TORCH, "%s is installed without torch.",
		                      package_label(xla));
	else if (*torch && !streq(version_prefix(torch, 2), release))
		raise_framework_fault(f, FW_TORCH,
		                      "%s was built for torch %s, and torch %s is installed, so "
		                      "its import fails.",
		                      package_label(xla), release, torch);
	else if (*torch && streq(release, "2.6") &&
	         contains(xla->version, "cxx11") != contains(torch, "cxx11"))
		raise_finding(f, SEV_WARNING, "%s and torch %s likely differ in their C++ ABI.",
		              package_label(xla), torch);
	if (!is_raised(f))
		return;
	if (!f->stopped) {
		fix_summary(f, "Install both as cxx11 builds, or neither.");
		return;
	}
	fix_summary(f, "Install the torch release that matches torch_xla.");
	advise_install(m, f, STRINGS(format("torch==%s.*", release)));
}

static void advise_logged_torch(const struct model *m, struct finding *f)
{
	advise_framework(m, f, FW_TORCH, version_of(m, "torch-xla"));
}

static const struct message torch_xla_mismatch_messages[] = {
	{ "xlac-symbol", "_XLAC.cpython-{tag}: undefined symbol", FROM_TORCH,
	  .source = JAX_ISSUE(19963),
	  .example = "ImportError: /e/_XLAC.cpython-«312-x86_64-linux-gnu.so»: undefined symbol: "
	             "_ZN3c104cuda",
	  .near_miss = { "_XLAC", "flash_attn" } },
	{ "xlac-cuda-symbol", "_XLAC_cuda_functions.{tag}: undefined symbol", FROM_TORCH,
	  .source = USERS_LOGS,
	  .example = "ImportError: /e/_XLAC_cuda_functions.«cpython-310-x86_64-linux-gnu.so»: "
	             "undefined symbol: _ZN3c10",
	  .near_miss = { "_XLAC_cuda", "_other_cuda" } },
	{ "libtorch-absent", "Error: libtorch{part}.so: cannot open shared object file", FROM_TORCH,
	  .meaning = "torch is missing, or is not the release that torch_xla was built for.",
	  .source = USERS_LOGS,
	  .example = "Error: libtorch«_cpu».so: cannot open shared object file",
	  .near_miss = { "libtorch", "other" } },
};

static const struct rule torch_xla_mismatch = {
	.id = "torch-xla-mismatch",
	.title = "torch and its TPU backend are from different releases",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "torch_xla is compiled against one torch release and C++ ABI, and does "
		 "not declare which. An unpinned install of both gives a pair that cannot "
		 "import.",
	.sources = TORCH_XLA("README.md") TORCH_XLA_ISSUE(8603),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_torch_xla,
	.advice = "Install torch and torch_xla from one release. If they already are, "
		  "their C++ ABIs differ: reinstall both from the same source.",
	.advise = advise_logged_torch,
	.messages = MESSAGES(torch_xla_mismatch_messages),
};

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

	const char *fact = format("%s needs numpy%s, and numpy %s is installed.",
	                          package_label(package), range, numpy);

	if (wrong_major(numpy, range))
		raise_framework_fault(f, framework, "%s", fact);
	else
		raise_finding(f, SEV_WARNING, "%s", fact);
	fix_summary(f, "Install a NumPy in that range.");
	advise_install(m, f, STRINGS(format("numpy%s", range)));
}

static void check_numpy(const struct model *m, struct finding *f)
{
	const char *numpy = version_of(m, "numpy");

	if (!*numpy)
		return;
	if (m->installed & FW_JAX && release_meets(version_of(m, "jaxlib"), "<0.4.26") &&
	    release_meets(numpy, ">=2")) {
		raise_framework_fault(
			f, FW_JAX,
			"jaxlib %s was built for NumPy 1, and numpy %s is installed, so `import "
			"jax` fails.",
			version_of(m, "jaxlib"), numpy);
		fix_summary(f, "Go back to NumPy 1. jaxlib supports NumPy 2 from 0.4.26.");
		advise_install(m, f, STRINGS("numpy<2"));
	}
	foreach_framework (framework, m->installed)
		check_numpy_range(m, f, framework_package(m, framework), framework);
	if (is_raised(f) && m->installed & (m->installed - 1))
		fix_note(f,
		         "%s share this NumPy. pip will warn you if one of them needs another "
		         "version.",
		         framework_titles(m->installed));
}

static void advise_logged_numpy(const struct model *m, struct finding *f)
{
	advise_install(m, f,
	               log_shows(f, "numpy-too-old") ? STRINGS("--upgrade", "numpy")
	                                             : STRINGS("numpy<2"));
	fix_note(f, "jax 0.7.2 and later need NumPy 2. If you use such a jax, upgrade the module "
	            "that failed instead.");
}

static const struct message numpy_abi_messages[] = {
	{ "numpy-array-api", "_ARRAY_API not found", NOT_IN_OTHER_PACKAGES,
	  .meaning = "A module built for NumPy 1 met NumPy 2.", .source = JAX_ISSUE(21937),
	  .example = "AttributeError: _ARRAY_API not found",
	  .near_miss = { "not found", "found" } },
	{ "numpy-1-module", "A module that was compiled using NumPy 1.x cannot be run in",
	  NOT_IN_OTHER_PACKAGES, .source = JAX_ISSUE(21937),
	  .example = "A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.2.1 as "
	             "it may crash.",
	  .near_miss = { "cannot be run", "can be run" } },
	{ "numpy-too-old", "module compiled against API version*but this version of numpy is",
	  NEEDS_TPU_CONTEXT, .source = USERS_LOGS,
	  .example = "    import jax\nRuntimeError: module compiled against API version 0x10 but "
	             "this version of numpy is 0xe",
	  .near_miss = { "this version of numpy", "this version of pygame" } },
};

static const struct rule numpy_abi = {
	.id = "numpy-abi",
	.title = "NumPy does not fit the framework",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "jaxlib before 0.4.26 cannot load under NumPy 2, and jax from 0.7.2 needs it. A "
		 "wrong NumPy of the right major version is only a warning.",
	.sources = JAX("CHANGELOG.md") JAX_ISSUE(21937),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.follows = "jaxlib-mismatch",
	.check[ON_HOST] = check_numpy,
	.advice = "Install the NumPy that the framework was built for, or upgrade the "
		  "framework.",
	.advise = advise_logged_numpy,
	.messages = MESSAGES(numpy_abi_messages),
};

static void advise_library(const struct model *m, struct finding *f)
{
	if (log_value(f, "python")) {
		fix_step(m, f, ACT_APT_INSTALL,
		         STRINGS(format("libpython%s", str_until(log_value(f, "python"), "m"))));
		fix_note(f, "With conda, uv or pyenv the library is in that Python's lib "
		            "directory: add it to LD_LIBRARY_PATH.");
	} else if (log_shows(f, "libopenblas-absent")) {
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

static const struct message shared_library_missing_messages[] = {
	{ "glibc-too-old", "version GLIBC_{glibc} not found", NOT_IN_OTHER_PACKAGES,
	  .meaning = "The wheel needs glibc {glibc}.",
	  .source = SOURCE("The dynamic loader of glibc, ld.so"),
	  .example =
	          "    import jax\nImportError: /lib/libc.so.6: version `GLIBC_«2.31»' not found",
	  .near_miss = { "not found", "found" } },
	{ "libstdc++-too-old", "version GLIBCXX_{glibcxx} not found", NEEDS_TPU_CONTEXT,
	  .meaning = "The wheel needs a libstdc++ with GLIBCXX_{glibcxx}.", .source = USERS_LOGS,
	  .example = "    import jax\nImportError: /lib/libstdc++.so.6: version `GLIBCXX_«3.4.29»' "
	             "not found",
	  .near_miss = { "GLIBCXX_3.4.29", "OPENSSL_3.0.0" } },
	{ "libpython-absent", "libpython{python}.so.{suffix}: cannot open shared object file",
	  NOT_IN_OTHER_PACKAGES,
	  .meaning = "torch_xla links against libpython{python}, which this Python does not offer.",
	  .source = SOURCE("The dynamic loader of glibc, ld.so"),
	  .example = "ImportError: libpython«3.11».so.«1.0»: cannot open shared object file: No "
	             "such file or directory",
	  .near_miss = { "libpython3.11", "libperl" } },
	{ "libmkl-absent", "Error: libmkl_{name}: cannot open shared object file",
	  NOT_IN_OTHER_PACKAGES,
	  .meaning = "torch needs Intel's MKL, which the package mkl provides.",
	  .source = USERS_LOGS,
	  .example = "OSError: libmkl_«core.so.2»: cannot open shared object file: No such file or "
	             "directory",
	  .near_miss = { "libmkl_core", "libGL" } },
	{ "libopenblas-absent", "libopenblas.so.{suffix}: cannot open shared object file",
	  NOT_IN_OTHER_PACKAGES, .meaning = "torch needs OpenBLAS.", .source = USERS_LOGS,
	  .example = "ImportError: libopenblas.so.«0»: cannot open shared object file: No such "
	             "file or directory",
	  .near_miss = { "libopenblas", "libGL" } },
	{ "library-absent", "Error: lib{library}: cannot open shared object file",
	  NEEDS_TPU_CONTEXT, .meaning = "lib{library} is not installed.", .source = USERS_LOGS,
	  .example = "    import torch_xla\nImportError: lib«omp.so.5»: cannot open shared object "
	             "file: No such file or directory",
	  .near_miss = { "cannot open shared object file", "undefined symbol" } },
	{ "cpu-feature", "This version of jaxlib was built using {feature} instructions", FROM_JAX,
	  .meaning = "This CPU lacks {feature}.", .source = JAX("jaxlib/cpu_feature_guard.c"),
	  .example = "RuntimeError: This version of jaxlib was built using «AVX» instructions, "
	             "which your CPU and/or operating system do not support.",
	  .near_miss = { "jaxlib", "polars" } },
};

static const struct rule shared_library_missing = {
	.id = "shared-library-missing",
	.title = "this system lacks something that the framework was built for",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "The wheel needs libpython, a newer glibc, a CPU feature or another "
		 "library that this system lacks.",
	.sources = TORCH_XLA("README.md"),
	.advice = "Provide what the message names, or use an image that has it.",
	.advise = advise_library,
	.messages = MESSAGES(shared_library_missing_messages),
};

const struct rule *const import_rules[] = { &jaxlib_mismatch, &torch_xla_mismatch, &numpy_abi,
	                                    &shared_library_missing, NULL };
