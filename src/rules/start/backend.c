/* Checks the variables that choose the backend and control how libtpu is loaded. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"
#include "model/stack.h"

static const char jax_backends[] = "tpu cpu cuda rocm oneapi gpu proxy interpreter";
static const char pjrt_devices[] = "TPU CPU CUDA GPU NEURON XPU";

/* Returns NULL if the value is empty, JAX is absent, or this JAX does not read the variable. */
static const char *jax_variable(const struct model *m, const char *name)
{
	bool unread = streq(name, "JAX_PLATFORMS") && behaves(m, JAX_IGNORES_PLATFORMS);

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

static bool has_plugin(const struct model *m, const char *name)
{
	foreach (plugin, m->facts->python.jax_plugins)
		if (contains(*plugin, name))
			return true;
	return contains(variable(m, "PJRT_NAMES_AND_LIBRARY_PATHS"), name);
}

/* Every backend in the list must start. This is the first beside the TPU that cannot, or NULL. */
static const char *absent_platform(const struct model *m)
{
	struct strings entries = str_words(jax_variable(m, "JAX_PLATFORMS"), ",");

	if (!strings_contain(entries, "tpu") || !behaves(m, JAX_NEEDS_EACH_PLATFORM))
		return NULL;
	foreach (entry, entries) {
		bool is_tried = word_in(*entry, "gpu rocm oneapi interpreter") ||
		                (streq(*entry, "cuda") && behaves(m, JAX_STARTS_ABSENT_CUDA));

		if (is_tried && !has_plugin(m, streq(*entry, "gpu") ? "rocm" : *entry))
			return *entry;
	}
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
	} else if (absent_platform(m)) {
		raise_framework_fault(f, FW_JAX,
		                      "JAX_PLATFORMS is '%s'. Every backend in that list must "
		                      "start, and '%s' %s.",
		                      variable(m, "JAX_PLATFORMS"), absent_platform(m),
		                      streq(absent_platform(m), "gpu")
		                              ? "includes rocm, which is not installed"
		                              : "is not installed");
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
	return importable(m->facts, "torch-xla") && !behaves(m, TORCH_XLA_IGNORES_PJRT_DEVICE);
}

static const char *pjrt_fault(const char *device)
{
	if (!device)
		return "not set, and PJRT_SELECT_DEFAULT_DEVICE=0 forbids a default";
	if (!*device)
		return "set but empty, which keeps torch_xla from choosing a device";
	return format("'%s', which torch_xla rejects. It wants exactly TPU, in capitals", device);
}

static void check_pjrt_device(const struct model *m, struct finding *f)
{
	const char *device = variable(m, "PJRT_DEVICE");
	bool xrt_era = behaves(m, TORCH_XLA_HAS_XRT);

	if (!reads_pjrt_device(m) || word_in(device, pjrt_devices) ||
	    (xrt_era && is_empty(device)) ||
	    (streq(device, "TPU_C_API") && behaves(m, TORCH_XLA_KNOWS_TPU_C_API)))
		return;
	if (!device && !streq(variable(m, "PJRT_SELECT_DEFAULT_DEVICE"), "0"))
		return;
	raise_framework_fault(f, FW_TORCH, "PJRT_DEVICE is %s.", pjrt_fault(device));
	advise_export(m, f, "PJRT_DEVICE", "TPU");
}

void check_invalid(const struct model *m, struct finding *f)
{
	check_jax_names(m, f);
	check_pjrt_device(m, f);
	fix_summary(f, "Correct the variable.");
}

void advise_logged_platform(const struct model *m, struct finding *f)
{
	if (log_shows(f, MESSAGE_PROXY_NO_TARGET))
		return;
	if (log_mentions(f, "backend 'rocm'"))
		fix_note(f,
		         "In JAX_PLATFORMS, 'gpu' includes rocm. For an NVIDIA GPU, write 'cuda'.");
	if (log_mentions(f, "CUDA") || log_mentions(f, "'GPU'"))
		fix_summary(f, "This build has no GPU support. Install one that has, or "
		               "name the device that the machine has.");
	else if (m->wanted & FW_TORCH)
		advise_export(m, f, "PJRT_DEVICE", "TPU");
	else
		advise_export(m, f, "JAX_PLATFORMS", "tpu,cpu");
}

/* The first backend that starts is the default, and that of a GPU does not without one. */
static const char *default_platform(const char *platforms)
{
	struct strings entries = str_words(platforms, ",");

	foreach (entry, entries)
		if (!word_in(*entry, "cuda gpu"))
			return *entry;
	return platforms;
}

void check_forced_cpu(const struct model *m, struct finding *f)
{
	const char *platforms = jax_variable(m, "JAX_PLATFORMS"),
		   *name = jax_variable(m, "JAX_PLATFORM_NAME");
	const char *first = default_platform(or_else(platforms, "tpu")),
		   *device = variable(m, "PJRT_DEVICE");
	bool lists_tpu = strings_contain(str_words(platforms, ","), "tpu");

	if (!word_in(first, "tpu proxy") && !unknown_platform(m) && !absent_platform(m)) {
		raise_framework_fault(f, FW_JAX, "JAX_PLATFORMS=%s %s.", platforms,
		                      lists_tpu ? format("makes JAX occupy the TPU but compute on "
		                                         "'%s', which is before it in the list",
		                                         first)
		                                : "keeps JAX off the TPU");
		advise_unset(m, f, "JAX_PLATFORMS");
	}
	if (name && word_in(str_lower(name), jax_backends) &&
	    !word_in(str_lower(name), "tpu proxy")) {
		raise_framework_fault(f, FW_JAX,
		                      "JAX_PLATFORM_NAME=%s makes that the default device, though "
		                      "JAX still takes the TPU.",
		                      name);
		advise_unset(m, f, "JAX_PLATFORM_NAME");
	}
	if (reads_pjrt_device(m) && word_in(device, pjrt_devices) && !streq(device, "TPU")) {
		raise_framework_fault(f, FW_TORCH, "PJRT_DEVICE=%s keeps torch_xla off the TPU.",
		                      device);
		advise_export(m, f, "PJRT_DEVICE", "TPU");
	}
	fix_summary(f, "Correct the variable, here and wherever it is set.");
}

void advise_logged_cpu(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "JAX_PLATFORMS");
}

void advise_loading(const struct model *m, struct finding *f)
{
	advise_unset(m, f, "TPU_LOAD_LIBRARY");
}

void check_load_disabled(const struct model *m, struct finding *f)
{
	unsigned stopped = m->installed & (FW_JAX | FW_TORCH | FW_TORCH_TPU);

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
		              "unless it connects to a worker.");
	fix_summary(f, "Unset TPU_LOAD_LIBRARY.");
	advise_loading(m, f);
}

void advise_library_path(const struct model *m, struct finding *f)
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

void check_library_path(const struct model *m, struct finding *f)
{
	const struct environment_facts *environment = &m->facts->environment;
	const struct library *named = &environment->named_libtpu,
			     *pluggable = &environment->pluggable_libtpu;
	const char *value = variable(m, "TPU_LIBRARY_PATH");

	foreach_framework (framework, value && path_fault(named) ? m->installed & FW_RUNTIMES : 0) {
		if (libtpu_for(m, framework) == named)
			raise_framework_fault(
				f, framework,
				"TPU_LIBRARY_PATH=%s %s, and %s looks no further for libtpu.",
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
}
