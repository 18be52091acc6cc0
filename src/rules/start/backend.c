/* Variables that choose the backend, or say whether and whence libtpu is loaded. */
#include "finding/advice.h"
#include "model/stack.h"
#include "pep/version.h"
#include "rules/sources.h"

static const char jax_backends[] = "tpu cpu cuda rocm oneapi gpu proxy interpreter";
static const char pjrt_devices[] = "TPU CPU CUDA GPU NEURON XPU";

/* NULL if JAX is not there, does not read the variable or is left to choose. */
static const char *jax_variable(const struct model *m, const char *name)
{
	bool unread =
		streq(name, "JAX_PLATFORMS") && release_meets(version_of(m, "jax"), "<0.2.22");

	return m->installed & FW_JAX && !unread ? or_else(variable(m, name), NULL) : NULL;
}

static bool may_be_plugin(const struct model *m, const char *name)
{
	return made_of(name, ALNUM "_") && !word_in(str_lower(name), jax_backends) &&
	       (m->facts->python.jax_plugins.len ||
	        contains(variable(m, "PJRT_NAMES_AND_LIBRARY_PATHS"), name));
}

/* The first entry that JAX would reject, or NULL. */
static const char *unknown_platform(const struct model *m)
{
	const char *value = jax_variable(m, "JAX_PLATFORMS");
	struct strings entries = value ? str_fields(value, ',') : NO_ARGS;

	foreach (entry, entries)
		if (!word_in(*entry, jax_backends) && !may_be_plugin(m, *entry))
			return *entry;
	return NULL;
}

static void check_jax_names(const struct model *m, struct finding *f)
{
	const char *name = jax_variable(m, "JAX_PLATFORM_NAME");

	if (unknown_platform(m)) {
		raise_framework_fault(
			f, FW_JAX,
			"JAX_PLATFORMS is '%s', and JAX has no backend '%s'. Names are lower case, "
			"with no blanks around the commas.",
			variable(m, "JAX_PLATFORMS"), unknown_platform(m));
		advise_export(m, f, "JAX_PLATFORMS", "tpu,cpu");
	}
	if (name && !word_in(str_lower(name), jax_backends) && !may_be_plugin(m, name)) {
		raise_framework_fault(
			f, FW_JAX,
			"JAX_PLATFORM_NAME is '%s', which is not the name of one backend.", name);
		advise_unset(m, f, "JAX_PLATFORM_NAME");
	}
}

static bool reads_pjrt_device(const struct model *m)
{
	return importable(m->facts, "torch-xla") &&
	       !release_meets(version_of(m, "torch-xla"), "<1.13");
}

static void check_pjrt_device(const struct model *m, struct finding *f)
{
	const char *device = variable(m, "PJRT_DEVICE");
	bool xrt_era = release_meets(version_of(m, "torch-xla"), "<2.1");

	if (!reads_pjrt_device(m) || word_in(device, pjrt_devices) ||
	    (xrt_era && is_empty(device)) ||
	    (streq(device, "TPU_C_API") && release_meets(version_of(m, "torch-xla"), "<2.3")))
		return;
	if (!device && !streq(variable(m, "PJRT_SELECT_DEFAULT_DEVICE"), "0"))
		return;
	if (!device)
		raise_framework_fault(
			f, FW_TORCH,
			"PJRT_DEVICE is not set, and PJRT_SELECT_DEFAULT_DEVICE=0 forbids a "
			"default.");
	else if (!*device)
		raise_framework_fault(
			f, FW_TORCH,
			"PJRT_DEVICE is set but empty, which keeps torch_xla from choosing a "
			"device.");
	else
		raise_framework_fault(
			f, FW_TORCH,
			"PJRT_DEVICE is '%s', which torch_xla rejects. It wants exactly TPU, in "
			"capitals.",
			device);
	advise_export(m, f, "PJRT_DEVICE", "TPU");
}

static void check_invalid(const struct model *m, struct finding *f)
{
	check_jax_names(m, f);
	check_pjrt_device(m, f);
	if (is_raised(f))
		fix_summary(f, "Correct the variable.");
}

static void advise_logged_platform(const struct model *m, struct finding *f)
{
	foreach (citation, f->citations) {
		if (contains(citation->hit->text, "CUDA") ||
		    contains(citation->hit->text, "'GPU'")) {
			fix_summary(f, "This build has no GPU support. Install one that has, or "
			               "name the device that the machine has.");
			return;
		}
	}
	if (m->wanted & FW_TORCH)
		advise_export(m, f, "PJRT_DEVICE", "TPU");
	else
		advise_export(m, f, "JAX_PLATFORMS", "tpu,cpu");
}

static const struct message platform_invalid_messages[] = {
	{ "backend-unlisted",
	  "is not in the list of known backends*(set JAX_PLATFORMS='' to automatically", FROM_JAX,
	  .meaning = "JAX_PLATFORMS takes lower-case names, with no blanks around the commas.",
	  .source = JAX_BRIDGE SEEN_WITH_REAL_JAX,
	  .example = "RuntimeError: Unable to initialize backend 'TPU': Backend 'TPU' is not in "
	             "the list of known backends: ['cpu', 'tpu']. (set JAX_PLATFORMS='' to "
	             "automatically choose an available backend)",
	  .near_miss = { "(set JAX_PLATFORMS=''", "(" } },
	{ "backend-unlisted-error",
	  "RuntimeError: Unable to initialize backend *': Backend *is not in the list of known "
	  "backends",
	  FROM_JAX,
	  .meaning = "JAX_PLATFORMS names a backend that is not installed, or is not in lower case "
	             "without blanks.",
	  .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unable to initialize backend 'cuda': Backend 'cuda' is not in "
	             "the list of known backends: ['cpu', 'tpu'].",
	  .near_miss = { "RuntimeError", "INFO" } },
	{ "backend-unknown", "Unknown backend '{name}'(set JAX_PLATFORMS='' to automatically",
	  FROM_JAX, .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unable to initialize backend 'tpuu': Unknown backend '«tpuu»' "
	             "(set JAX_PLATFORMS='' to automatically choose an available backend)",
	  .near_miss = { "(set JAX_PLATFORMS=''", "(" } },
	{ "backend-name-unknown", "Unknown backend {name}. Available backends are", FROM_JAX,
	  .meaning = "JAX has no backend '{name}'; look at JAX_PLATFORM_NAME.",
	  .source = JAX_BRIDGE SEEN_WITH_REAL_JAX,
	  .example = "RuntimeError: Unknown backend «tpv». Available backends are ['cpu']",
	  .near_miss = { "Available backends are", "Choose from" } },
	{ "backend-name-unknown-older", "RuntimeError: Unknown backend {name}",
	  FROM_JAX | NEEDS_TPU_CONTEXT,
	  .meaning = "JAX has no backend '{name}'; look at JAX_PLATFORM_NAME.",
	  .source = JAX_BRIDGE, .example = "    jax.devices()\nRuntimeError: Unknown backend «tpv»",
	  .near_miss = { "RuntimeError", "ValueError" } },
	{ "platforms-vllm", "for JAX_PLATFORMS. Valid options", FROM_JAX,
	  .source = TPU_INFERENCE("envs.py"),
	  .example =
	          "ValueError: Invalid value 'gpu' for JAX_PLATFORMS. Valid options: ['', 'tpu'].",
	  .near_miss = { "JAX_PLATFORMS", "MODEL_IMPL_TYPE" } },
	{ "client-options", "separators for option in jax_pjrt_client_create_options", FROM_JAX,
	  .meaning = "JAX_PJRT_CLIENT_CREATE_OPTIONS takes key:value pairs joined by semicolons.",
	  .source = JAX_BRIDGE,
	  .example =
	          "Multiple ':' separators for option in jax_pjrt_client_create_options: 'a:b:c'",
	  .near_miss = { "jax_pjrt_client_create_options", "the config file" } },
	{ "device-unset", "$PJRT_DEVICE is not set", FROM_TORCH,
	  .meaning = "PJRT_DEVICE is empty, or the default is switched off.",
	  .source = TORCH_XLA("torch_xla/csrc/runtime/runtime.cpp"),
	  .example = "RuntimeError: $PJRT_DEVICE is not set.",
	  .near_miss = { "is not set", "is set" } },
	{ "device-unknown", "Unknown PJRT_DEVICE", FROM_TORCH,
	  .meaning = "For a TPU it must be exactly TPU, in capitals.",
	  .source = TORCH_XLA("torch_xla/csrc/runtime/pjrt_registry.cpp"),
	  .example = "RuntimeError: Unknown PJRT_DEVICE: 'tpu'",
	  .near_miss = { "Unknown", "Using" } },
	{ "device-no-plugin", "No PjRtPlugin registered for: {device}", FROM_TORCH,
	  .meaning = "PJRT_DEVICE is '{device}' and must be exactly TPU.",
	  .source = TORCH_XLA("torch_xla/csrc/runtime/pjrt_registry.cpp"),
	  .example = "RuntimeError: No PjRtPlugin registered for: «tpu». Make sure",
	  .near_miss = { "No PjRt", "PjRt" } },
	{ "device-legacy", "TPU_LEGACY client is no longer available", FROM_TORCH,
	  .source = TORCH_XLA("torch_xla/csrc/runtime/pjrt_registry.cpp"),
	  .example = "TPU_LEGACY client is no longer available.",
	  .near_miss = { "is no longer", "is" } },
};

static const struct rule platform_invalid = {
	.id = "platform-invalid",
	.title = "the variables choose no valid backend",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "JAX_PLATFORMS takes lower-case names without spaces. PJRT_DEVICE is upper case "
		 "and must not be empty. JAX_PLATFORM_NAME takes one name.",
	.sources = JAX_BRIDGE TORCH_XLA("torch_xla/runtime.py"),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_invalid,
	.advice = "Correct the variable, or the line of the program that sets it.",
	.advise = advise_logged_platform,
	.messages = MESSAGES(platform_invalid_messages),
};

static void check_forced_cpu(const struct model *m, struct finding *f)
{
	const char *platforms = jax_variable(m, "JAX_PLATFORMS"),
		   *name = jax_variable(m, "JAX_PLATFORM_NAME");
	const char *first = str_until(or_else(platforms, "tpu"), ","),
		   *device = variable(m, "PJRT_DEVICE");
	bool lists_tpu = strings_contain(str_words(platforms, ","), "tpu");
	/* JAX passes over a GPU backend on a machine without a GPU. */
	bool passed_over = word_in(first, "cuda gpu") && lists_tpu;

	if (!word_in(first, "tpu proxy") && !passed_over && !unknown_platform(m)) {
		raise_framework_fault(f, FW_JAX, "JAX_PLATFORMS=%s %s.", platforms,
		                      lists_tpu ? format("makes JAX occupy the TPU but compute on "
		                                         "'%s', which is first in the list",
		                                         first)
		                                : "keeps JAX off the TPU");
		advise_unset(m, f, "JAX_PLATFORMS");
	}
	if (name && word_in(str_lower(name), jax_backends) &&
	    !word_in(str_lower(name), "tpu proxy")) {
		raise_framework_fault(
			f, FW_JAX,
			"JAX_PLATFORM_NAME=%s makes that the default device, though it still takes "
			"the TPU.",
			name);
		advise_unset(m, f, "JAX_PLATFORM_NAME");
	}
	if (reads_pjrt_device(m) && word_in(device, pjrt_devices) && !streq(device, "TPU")) {
		raise_framework_fault(f, FW_TORCH, "PJRT_DEVICE=%s keeps torch_xla off the TPU.",
		                      device);
		advise_export(m, f, "PJRT_DEVICE", "TPU");
	}
	if (is_raised(f))
		fix_summary(f, "Correct the variable, here and wherever it is set.");
}

static void advise_logged_cpu(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "JAX_PLATFORMS");
}

static const struct message platform_forced_cpu_messages[] = {
	{ "backend-not-tried-newer", "Unknown backend tpu. Available backends are", FROM_JAX,
	  .meaning = "The TPU was asked for and never tried.",
	  .candidates = "platform-forced-cpu libtpu-missing", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unknown backend tpu. Available backends are ['cpu']",
	  .near_miss = { "backend tpu", "backend gpu" } },
	{ "backend-not-tried", "RuntimeError: Unknown backend tpu$", FROM_JAX,
	  .meaning = "The TPU was asked for and never tried.",
	  .candidates = "platform-forced-cpu libtpu-missing", .source = JAX_BRIDGE,
	  .example = "RuntimeError: Unknown backend tpu", .near_miss = { "tpu", "tpuu" } },
};

static const struct rule platform_forced_cpu = {
	.id = "platform-forced-cpu",
	.title = "a variable keeps the framework off the TPU",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "JAX_PLATFORMS, JAX_PLATFORM_NAME or PJRT_DEVICE selects another backend, so the "
		 "program runs there without any warning.",
	.sign = "JAX_PLATFORMS or PJRT_DEVICE is set",
	.sources = JAX_BRIDGE TORCH_XLA("torch_xla/runtime.py"),
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_forced_cpu,
	.advice = "Unset the variable, or remove the line of the program that sets it.",
	.advise = advise_logged_cpu,
	.messages = MESSAGES(platform_forced_cpu_messages),
};

static void advise_loading(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "TPU_LOAD_LIBRARY");
}

static void check_load_disabled(const struct model *m, struct finding *f)
{
	unsigned stopped = m->installed & (FW_JAX | FW_TORCH);

	if (!streq(variable(m, "TPU_LOAD_LIBRARY"), "0") || m->wanted == FW_TENSORFLOW)
		return;
	if (stopped)
		raise_framework_fault(
			f, stopped,
			"TPU_LOAD_LIBRARY=0 stops %s from loading libtpu. It is meant for a "
			"TensorFlow client of a TPU pod.",
			framework_titles(stopped));
	else if (m->installed && m->topology.workers == 1 && !m->holding.runtime_service)
		raise_finding(f, SEV_WARNING,
		              "TPU_LOAD_LIBRARY=0 keeps TensorFlow off this single host's chips, "
		              "unless it "
		              "connects to a worker.");
	if (!is_raised(f))
		return;
	fix_summary(f, "Unset it.");
	advise_loading(m, f);
}

static const struct message libtpu_load_disabled_messages[] = {
	{ "load-disabled", "TPU_LOAD_LIBRARY=0, not loading libtpu", .source = LIBTPU_LOCK,
	  .example = "FAILED_PRECONDITION: TPU_LOAD_LIBRARY=0, not loading libtpu",
	  .near_miss = { "=0, not", "=1," } },
	{ "load-disabled-older", "load library override is not set",
	  .meaning = "One old release printed this when TPU_LOAD_LIBRARY was 0.",
	  .source = TENSORFLOW("tensorflow/core/tpu/tpu_initializer_helper.cc"),
	  .example = "FAILED_PRECONDITION: load library override is not set",
	  .near_miss = { "is not set", "is set" } },
};

static const struct rule libtpu_load_disabled = {
	.id = "libtpu-load-disabled",
	.title = "loading libtpu is switched off",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "TPU_LOAD_LIBRARY=0 is right for a TensorFlow pod client, and stops JAX "
		 "and PyTorch/XLA.",
	.sources = LIBTPU_LOCK,
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_load_disabled,
	.advice = "Unset TPU_LOAD_LIBRARY, unless this is a TensorFlow client of a TPU pod.",
	.advise = advise_loading,
	.messages = MESSAGES(libtpu_load_disabled_messages),
};

static void advise_library_path(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "TPU_LIBRARY_PATH");
}

static const char *path_fault(const struct library *library)
{
	static const char *const faults[] = {
		[LIBRARY_UNNAMED] = "is set but empty",
		[LIBRARY_ABSENT] = "names a file that does not exist",
		[LIBRARY_DIRECTORY] = "names a directory, not the libtpu.so in it",
		[LIBRARY_UNREADABLE] = "names a file that this user cannot read",
		[LIBRARY_NOT_ELF] = "names a file that is not a library",
		[LIBRARY_TRUNCATED] = "names a library that is cut short",
	};

	return faults[library->state];
}

static void check_library_path(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;
	const struct library *named = &environment->named_libtpu,
			     *pluggable = &environment->pluggable_libtpu;
	const char *value = variable(m, "TPU_LIBRARY_PATH");

	foreach_framework (framework, value && path_fault(named) ? m->installed : 0) {
		if (libtpu_for(m, framework) == named)
			raise_framework_fault(
				f, framework, "TPU_LIBRARY_PATH=%s %s, and %s looks no further.",
				value, path_fault(named), framework_titles(framework));
		else if (*value)
			raise_finding(f, SEV_WARNING, "TPU_LIBRARY_PATH=%s %s. %s ignores it.",
			              value, path_fault(named), framework_titles(framework));
	}
	if (is_raised(f))
		advise_library_path(m, f);
	if (m->installed & FW_TENSORFLOW && *pluggable->path && path_fault(pluggable)) {
		raise_framework_fault(f, FW_TENSORFLOW, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH=%s %s.",
		                      pluggable->path, path_fault(pluggable));
		advise_unset(m, f, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH");
	}
	if (is_raised(f))
		fix_summary(f, "Unset it, so that the installed libtpu package is used.");
}

static const struct message libtpu_path_invalid_messages[] = {
	{ "libtpu-path-unloadable",
	  "Failed to open /{path}libtpu.so:*cannot open shared object file",
	  .meaning = "/{path}libtpu.so does not exist.",
	  .candidates = "libtpu-path-invalid libtpu-broken", .source = XLA("xla/pjrt/pjrt_api.cc"),
	  .example = "INTERNAL: Failed to open /«opt/old/»libtpu.so: /opt/old/libtpu.so: cannot "
	             "open shared object file: No such file",
	  .near_miss = { "libtpu.so", "plugin.so" } },
	{ "library-path-absent", "TPU_LIBRARY_PATH is set to a non-existent path: {path}",
	  AS_WARNING, .meaning = "JAX ignores {path} and looks further.",
	  .source = JAX("jax/_src/cloud_tpu_init.py"),
	  .example = "TPU_LIBRARY_PATH is set to a non-existent path: «/opt/x.so». Falling back",
	  .near_miss = { "a non-existent", "the" } },
};

static const struct rule libtpu_path_invalid = {
	.id = "libtpu-path-invalid",
	.title = "TPU_LIBRARY_PATH names no library",
	.area = AREA_ENVIRONMENT,
	.severity = SEV_ERROR,
	.about = "torch_xla, TensorFlow and older JAX then fail to load libtpu. JAX from "
		 "0.4.30 ignores a missing file, so there it is a warning.",
	.sign = "TPU_LIBRARY_PATH is set",
	.sources = JAX("jax/_src/cloud_tpu_init.py") TORCH_XLA("torch_xla/__init__.py"),
	.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
	.traits = NEEDS_LOCAL_TPU | NEEDS_VARIABLES,
	.check[ON_HOST] = check_library_path,
	.advice = "Unset it, so that the installed libtpu package is used.",
	.advise = advise_library_path,
	.messages = MESSAGES(libtpu_path_invalid_messages),
};

const struct rule *const backend_rules[] = { &platform_invalid, &platform_forced_cpu,
	                                     &libtpu_load_disabled, &libtpu_path_invalid, NULL };
