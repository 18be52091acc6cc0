/* Whether the libtpu that each framework would load is there, whole and the right one. */
#include <string.h>

#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

/* Pairs that are known not to start. */
static const struct {
	const char *package, *versions, *libtpu, *outcome;
} fatal_pairs[] = {
	{ "torch-xla", "==2.8.*", ">=0.0.23,<0.1", "aborts at start-up" },
};

/* A TensorFlow client of the image's own worker loads no library. */
static unsigned loading_frameworks(const struct model *m)
{
	return m->installed &
	       ~(streq(variable(m, "TPU_LOAD_LIBRARY"), "0") ? (unsigned)FW_TENSORFLOW : 0);
}

static unsigned first_framework(const struct model *m, unsigned frameworks)
{
	if (frameworks & m->wanted)
		frameworks &= m->wanted;
	return frameworks ? frameworks & -frameworks : FW_JAX;
}

static void advise_own_libtpu(const struct model *m, struct finding *f, unsigned framework)
{
	const struct package *package = framework_package(m, framework);

	if (package && streq(package->name, "torch-tpu"))
		advise_install(
			m, f,
			STRINGS(format("libtpu%s",
		                       or_else(package_pin(m->facts, package, "libtpu", ""), ""))));
	else
		advise_framework(m, f, framework, package ? version_of(m, package->name) : "");
}

static void advise_clean_libtpu(const struct model *m, struct finding *f)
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

static void check_broken(const struct model *m, struct finding *f)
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
	fix_summary(
		f,
		"Remove both libtpu distributions, which share their files, and install afresh.");
	if (f->stopped & FW_TORCH && libtpu_for(m, FW_TORCH) == &m->facts->python.bundled_libtpu)
		advise_uninstall(m, f, STRINGS("torch_xla"));
	advise_clean_libtpu(m, f);
}

static const struct message libtpu_broken_messages[] = {
	{ "libtpu-no-accessor", "module 'libtpu' has no attribute '",
	  .meaning = "The libtpu package has lost its files, or is TensorFlow's.",
	  .candidates = "libtpu-broken tensorflow-conflict", .source = JAX_ISSUE(24829),
	  .example = "AttributeError: module 'libtpu' has no attribute 'get_library_path'",
	  .near_miss = { "'libtpu'", "'librosa'" } },
	{ "libtpu-bad-header", "libtpu.so: invalid ELF header",
	  .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "INTERNAL: /e/libtpu/libtpu.so: invalid ELF header",
	  .near_miss = { "libtpu.so", "other.so" } },
	{ "libtpu-short", "libtpu.so: file too short", .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "INTERNAL: /e/libtpu/libtpu.so: file too short",
	  .near_miss = { "libtpu.so", "other.so" } },
	{ "libtpu-no-api", "GetPjrtApi not found in {path}",
	  .meaning = "{path} is not a PJRT plugin.",
	  .candidates = "libtpu-broken libtpu-mismatch libtpu-path-invalid",
	  .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "NOT_FOUND: GetPjrtApi not found in «/lib/libtpu.so»",
	  .near_miss = { "not found", "was found" } },
	{ "libtpu-package-unloadable",
	  "Failed to open /{path}-packages/libtpu/libtpu.so:*cannot open shared object file",
	  .meaning = "The package is there and its library is not.",
	  .candidates = "libtpu-broken libtpu-missing", .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example =
	          "INTERNAL: Failed to open /«e/site»-packages/libtpu/libtpu.so: "
	          "/e/site-packages/libtpu/libtpu.so: cannot open shared object file: No such file",
	  .near_miss = { "libtpu/libtpu.so", "neuron/plugin.so" } },
};

static const struct rule libtpu_broken = {
	.id = "libtpu-broken",
	.title = "libtpu is installed but damaged",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "libtpu.so is missing, cut short or not a library. libtpu and libtpu-nightly own "
		 "the same files, so removing one breaks the other.",
	.sign = "`pip list` shows libtpu, and its libtpu.so is gone",
	.sources = JAX_ISSUE(24829) JAX_ISSUE(26325),
	.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.check[ON_HOST] = check_broken,
	.advice = "Remove both libtpu distributions, which share their files, and install "
		  "afresh.",
	.advise = advise_clean_libtpu,
	.messages = MESSAGES(libtpu_broken_messages),
};

static void check_missing(const struct model *m, struct finding *f)
{
	foreach_framework (framework, loading_frameworks(m))
		if (!libtpu_for(m, framework))
			raise_framework_fault(f, framework,
			                      "%s in %s will find no libtpu, the TPU runtime.",
			                      package_label(framework_package(m, framework)),
			                      m->facts->python.prefix);
	if (!is_raised(f))
		return;

	unsigned framework = first_framework(m, f->stopped);

	if (library_exists(&m->facts->environment.loader_libtpu))
		add_evidence(f, "It does not use %s.", m->facts->environment.loader_libtpu.path);
	if (!uses_libtpu_package(m, framework) && library_exists(&m->facts->python.libtpu)) {
		fix_summary(f,
		            "This release does not look in the libtpu package, so point it there.");
		advise_export(m, f, "TPU_LIBRARY_PATH", m->facts->python.libtpu.path);
		return;
	}
	fix_summary(f, "Install the framework's TPU extra, which brings the matching libtpu.");
	if (uses_libtpu_package(m, framework))
		advise_own_libtpu(m, f, framework);
	else
		advise_framework(m, f, framework, "");
}

static void advise_logged_libtpu(const struct model *m, struct finding *f)
{
	advise_own_libtpu(m, f, first_framework(m, m->relevant));
}

static const struct message libtpu_missing_messages[] = {
	{ "libtpu-unloadable", "Error: libtpu.so: cannot open shared object file",
	  .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example =
	          "OSError: libtpu.so: cannot open shared object file: No such file or directory",
	  .near_miss = { "libtpu.so", "libedgetpu.so.1" } },
	{ "libtpu-not-found-fatal",
	  "Failed to open libtpu.so*(set JAX_PLATFORMS='' to automatically", FROM_JAX,
	  .meaning = "No package or variable supplied a libtpu.",
	  .source = JAX_BRIDGE SEEN_WITH_REAL_JAX,
	  .example =
	          "RuntimeError: Unable to initialize backend 'tpu': INTERNAL: Failed to open "
	          "libtpu.so: libtpu.so: cannot open shared object file: No such file or directory "
	          "(set JAX_PLATFORMS='' to automatically choose an available backend)",
	  .near_miss = { "(set JAX_PLATFORMS=''", "(" } },
	{ "libtpu-not-found-error",
	  "RuntimeError: Unable to initialize backend 'tpu':INTERNAL: Failed to open libtpu.so",
	  FROM_JAX, .meaning = "No package or variable supplied a libtpu.", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unable to initialize backend 'tpu': INTERNAL: Failed to open "
	             "libtpu.so: libtpu.so: cannot open shared object file",
	  .near_miss = { "RuntimeError", "INFO" } },
	{ "libtpu-not-found-raised", "failed to initialize: INTERNAL: Failed to open libtpu.so",
	  FROM_JAX, .meaning = "No package or variable supplied a libtpu.", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Backend 'tpu' failed to initialize: INTERNAL: Failed to open "
	             "libtpu.so: libtpu.so: cannot open shared object file",
	  .near_miss = { "open libtpu.so", "open libneuron.so" } },
	{ "libtpu-no-module", "ModuleNotFoundError: No module named 'libtpu'",
	  .source = JAX("setup.py"), .example = "ModuleNotFoundError: No module named 'libtpu'",
	  .near_miss = { "libtpu", "librosa" } },
	{ "libtpu-not-found-torch", "Error: libtpu not found", FROM_TORCH,
	  .source = TORCH_XLA("torch_xla/_internal/tpu.py"), .example = "OSError: libtpu not found",
	  .near_miss = { "libtpu", "libsndfile" } },
};

static const struct rule libtpu_missing = {
	.id = "libtpu-missing",
	.title = "libtpu is not installed",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "By its own search order the framework finds no libtpu, and so uses the "
		 "CPU. `pip install jax` without [tpu] leaves it out.",
	.sign = "`pip list` shows no libtpu",
	.sources = JAX("jax/_src/cloud_tpu_init.py") TORCH_XLA("torch_xla/__init__.py"),
	.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
	.needs_whole = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | GONE_IF_HOST_IS_CLEAR,
	.follows = "libtpu-broken libtpu-path-invalid",
	.check[ON_HOST] = check_missing,
	.advice = "Install the framework's TPU extra, which brings the matching libtpu.",
	.advise = advise_logged_libtpu,
	.messages = MESSAGES(libtpu_missing_messages),
};

static void check_pin(const struct model *m, struct finding *f, unsigned framework,
                      const struct package *libtpu)
{
	const struct package *package = framework_package(m, framework);
	const char *name, *pin = pinned_libtpu(m, package, &name);

	foreach_array (pair, fatal_pairs)
		if (streq(package->name, pair->package) &&
		    release_meets(package->version, pair->versions) &&
		    streq(libtpu->name, "libtpu") && release_meets(libtpu->version, pair->libtpu))
			raise_framework_fault(f, framework, "%s %s with %s.",
			                      package_label(package), pair->outcome,
			                      package_label(libtpu));
	/* vLLM's backend overrides JAX's pin on purpose. */
	if (!pin || is_pinned_by(m, package, libtpu) ||
	    (framework == FW_JAX &&
	     is_pinned_by(m, facts_package(m->facts, "tpu-inference"), libtpu)))
		return;
	raise_finding(f, SEV_WARNING, "%s pins %s%s, and %s is installed.", package_label(package),
	              name, pin, package_label(libtpu));
	if (framework == FW_JAX && release_meets(package->version, ">=0.5.1") &&
	    release_meets(
		    libtpu->version,
		    format("<%s",
	                   version_prefix(str_replace(pin + strspn(pin, "=~>"), ".*", ""), 3))))
		add_evidence(f, "A libtpu that is much older than its jax can start, and then "
		                "refuse to compile Pallas kernels, such as flash attention.");
}

static void check_mismatch(const struct model *m, struct finding *f)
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
	if (!f->stopped && (m->hosted_notebook || off_pin != m->installed) &&
	    !(off_pin & m->wanted)) {
		fix_summary(
			f, "Nothing needs doing unless it fails to start, since such pairs often "
			   "work. If it does fail, give that framework an environment of its own.");
		return;
	}
	fix_summary(
		f,
		f->stopped
			? "Install the pinned libtpu."
			: "Such pairs often work. If start-up fails, install the pinned libtpu.");
	if (real_libtpu(m, "libtpu-nightly"))
		advise_uninstall(m, f, STRINGS("libtpu", "libtpu-nightly"));
	advise_own_libtpu(m, f, first_framework(m, f->stopped ? f->stopped : off_pin));
}

static const struct message libtpu_mismatch_messages[] = {
	{ "pjrt-struct-size", "Unexpected PJRT_{structure} size: expected", AS_ERROR,
	  .meaning = "libtpu is newer than the framework.",
	  .candidates = "libtpu-mismatch tensorflow-conflict framework-conflict",
	  .source = XLA("xla/pjrt/c/pjrt_c_api_helpers.cc"),
	  .example = "Unexpected PJRT_«Client_Create_Args» size: expected 88, got 72. The plugin "
	             "is likely built with a later version than the framework.",
	  .near_miss = { "PJRT_Client_Create_Args", "header" } },
	{ "pjrt-version",
	  "Mismatched PJRT plugin PJRT API*version ({plugin}) and framework PJRT API*version "
	  "{framework})",
	  AS_ERROR, .meaning = "libtpu speaks PJRT {plugin} and the framework {framework}.",
	  .candidates = "libtpu-mismatch framework-conflict tensorflow-conflict",
	  .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "Mismatched PJRT plugin PJRT API major version («1») and framework PJRT API "
	             "major version «0»).",
	  .near_miss = { "Mismatched", "Loaded" } },
	{ "pjrt-too-old",
	  "Plugin PJRT API version {plugin} is older than the minimum supported version", AS_ERROR,
	  .meaning = "libtpu is too old for the framework.", .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example =
	          "Plugin PJRT API version «0.11» is older than the minimum supported version 0.29",
	  .near_miss = { "older than", "newer than" } },
	{ "libtpu-symbol", "not available in this library.", AS_ERROR,
	  .candidates = "libtpu-mismatch tensorflow-conflict",
	  .source = JAX_ISSUE(7247) TORCH_XLA_ISSUE(3786),
	  .example = "F tpu_executor_init_fns.inc:54] TpuStream_New not available in this library.",
	  .near_miss = { "this library", "this mode" } },
	{ "pallas-age", "Pallas TPU requires a*libtpu version", AS_ERROR | FROM_JAX,
	  .meaning = "libtpu is too old for this JAX's Pallas kernels.",
	  .source = JAX("jax/_src/pallas/mosaic/lowering.py"),
	  .example = "RuntimeError: Pallas TPU requires a recent libtpu version (at least 0.0.44). "
	             "Found version string:",
	  .near_miss = { "Pallas TPU", "Pallas GPU" } },
	{ "mosaic-version", "Failed to deserialize the Mosaic module*Unsupported version", AS_ERROR,
	  .meaning = "libtpu is too old for this JAX's Pallas kernels.", .source = USERS_LOGS,
	  .example = "Failed to deserialize the Mosaic module: Unsupported version: expected <= 3 "
	             "but got 5",
	  .near_miss = { "Mosaic module", "model" } },
	{ "absurd-allocation", "tcmalloc: large alloc {bytes#} bytes == (nil)",
	  NEEDS_TPU_CONTEXT | AS_ERROR,
	  .meaning =
	          "A failed request for {bytes} bytes points to binaries from different releases.",
	  .source = USERS_LOGS,
	  .example = "jax: tcmalloc: large alloc «940000000000000» bytes == (nil) @  0x7f00",
	  .near_miss = { "(nil)", "0x5600" } },
	{ "tf-no-platform", "No TPU platform found. Platform manager status: OK",
	  AS_ERROR | FROM_TENSORFLOW, .source = ISSUE("Kaggle/docker-python", 1499),
	  .example = "NOT_FOUND: No TPU platform found. Platform manager status: OK",
	  .near_miss = { "No TPU", "No CUDA" } },
	{ "absurd-allocation-fatal", "bytes == (nil) @*Unhandled exception", AS_ERROR,
	  .meaning = "A failed request for an absurd amount points to binaries from different "
	             "releases.",
	  .source = USERS_LOGS, .example = "bytes == (nil) @ 0x7f00\nUnhandled exception",
	  .near_miss = { "Unhandled", "other" } },
};

static const struct rule libtpu_mismatch = {
	.id = "libtpu-mismatch",
	.title = "libtpu is not the version that the framework pins",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "Colab and Kaggle ship other pairs that work, so this is an error only for a pair "
		 "known to fail, or when a log shows the failure.",
	.sign = "libtpu is not the version that the framework pins",
	.sources = JAX("setup.py") GITHUB("Kaggle/docker-python", "tpu/Dockerfile")
		GITHUB("googlecolab/backend-info", "pip-freeze.tpu.txt"),
	.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU,
	.follows = "tensorflow-conflict framework-conflict",
	.check[ON_HOST] = check_mismatch,
	.advice = "Install the framework together with the libtpu that it pins. If that is "
		  "already there, another framework in the process loaded its own copy "
		  "first.",
	.advise = advise_logged_libtpu,
	.messages = MESSAGES(libtpu_mismatch_messages),
};

const struct rule *const libtpu_rules[] = { &libtpu_broken, &libtpu_missing, &libtpu_mismatch,
	                                    NULL };
