/* Variables that choose the backend, or say whether and whence libtpu is loaded. */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/holding.h"
#include "rules/stack.h"

static const char jax_backends[] = "tpu cpu cuda rocm oneapi gpu proxy interpreter";
static const char pjrt_devices[] = "TPU CPU CUDA GPU NEURON XPU";

/* NULL if JAX is not there, does not read the variable or is left to choose. */
static const char *jax_variable(const struct inquiry *q, const char *name)
{
	bool unread =
		streq(name, "JAX_PLATFORMS") && release_meets(version_of(q, "jax"), "<0.2.22");

	return q->installed & FW_JAX && !unread ? or_else(variable(q, name), NULL) : NULL;
}

static bool may_be_plugin(const struct inquiry *q, const char *name)
{
	return made_of(name, ALNUM "_") && !word_in(str_lower(name), jax_backends) &&
	       (q->facts->python.jax_plugins.len ||
	        contains(variable(q, "PJRT_NAMES_AND_LIBRARY_PATHS"), name));
}

/* The first entry that JAX would reject, or NULL. */
static const char *unknown_platform(const struct inquiry *q)
{
	const char *value = jax_variable(q, "JAX_PLATFORMS");
	struct strings entries = value ? str_fields(value, ',') : NO_ARGS;

	foreach (entry, entries)
		if (!word_in(*entry, jax_backends) && !may_be_plugin(q, *entry))
			return *entry;
	return NULL;
}

static void judge_jax_names(struct inquiry *q)
{
	const char *name = jax_variable(q, "JAX_PLATFORM_NAME");

	if (unknown_platform(q)) {
		blocks(q, FW_JAX,
		       "JAX_PLATFORMS is '%s', and JAX has no backend '%s'. Names are lower case, "
		       "with no blanks around the commas.",
		       variable(q, "JAX_PLATFORMS"), unknown_platform(q));
		advise_export(q, "JAX_PLATFORMS", "tpu,cpu");
	}
	if (name && !word_in(str_lower(name), jax_backends) && !may_be_plugin(q, name)) {
		blocks(q, FW_JAX,
		       "JAX_PLATFORM_NAME is '%s', which is not the name of one backend.", name);
		advise_unset(q, "JAX_PLATFORM_NAME");
	}
}

static bool reads_pjrt_device(const struct inquiry *q)
{
	return importable(q->facts, "torch-xla") &&
	       !release_meets(version_of(q, "torch-xla"), "<1.13");
}

static void judge_pjrt_device(struct inquiry *q)
{
	const char *device = variable(q, "PJRT_DEVICE");
	bool xrt_era = release_meets(version_of(q, "torch-xla"), "<2.1");

	if (!reads_pjrt_device(q) || word_in(device, pjrt_devices) ||
	    (xrt_era && is_empty(device)) ||
	    (streq(device, "TPU_C_API") && release_meets(version_of(q, "torch-xla"), "<2.3")))
		return;
	if (!device && !streq(variable(q, "PJRT_SELECT_DEFAULT_DEVICE"), "0"))
		return;
	if (!device)
		blocks(q, FW_TORCH,
		       "PJRT_DEVICE is not set, and PJRT_SELECT_DEFAULT_DEVICE=0 forbids a "
		       "default.");
	else if (!*device)
		blocks(q, FW_TORCH,
		       "PJRT_DEVICE is set but empty, which keeps torch_xla from choosing a "
		       "device.");
	else
		blocks(q, FW_TORCH,
		       "PJRT_DEVICE is '%s', which torch_xla rejects. It wants exactly TPU, in "
		       "capitals.",
		       device);
	advise_export(q, "PJRT_DEVICE", "TPU");
}

static void judge_invalid(struct inquiry *q)
{
	judge_jax_names(q);
	judge_pjrt_device(q);
	if (has_fired(q))
		fix_summary(q, "Correct the variable.");
}

static void advise_logged_platform(struct inquiry *q)
{
	if (q->wanted & FW_TORCH)
		advise_export(q, "PJRT_DEVICE", "TPU");
	else
		advise_export(q, "JAX_PLATFORMS", "tpu,cpu");
}

static void judge_forced_cpu(struct inquiry *q)
{
	const char *platforms = jax_variable(q, "JAX_PLATFORMS"),
		   *name = jax_variable(q, "JAX_PLATFORM_NAME");
	const char *first = str_until(or_else(platforms, "tpu"), ","),
		   *device = variable(q, "PJRT_DEVICE");
	bool lists_tpu = strings_contain(str_words(platforms, ","), "tpu");
	/* JAX passes over a GPU backend on a machine without a GPU. */
	bool passed_over = word_in(first, "cuda gpu") && lists_tpu;

	if (!word_in(first, "tpu proxy") && !passed_over && !unknown_platform(q)) {
		blocks(q, FW_JAX, "JAX_PLATFORMS=%s %s.", platforms,
		       lists_tpu ? format("makes JAX take the TPU and yet compute on '%s', the "
		                          "first entry",
		                          first)
		                 : "keeps JAX off the TPU");
		advise_unset(q, "JAX_PLATFORMS");
	}
	if (name && word_in(str_lower(name), jax_backends) &&
	    !word_in(str_lower(name), "tpu proxy")) {
		blocks(q, FW_JAX,
		       "JAX_PLATFORM_NAME=%s makes that the default device, though it still takes "
		       "the TPU.",
		       name);
		advise_unset(q, "JAX_PLATFORM_NAME");
	}
	if (reads_pjrt_device(q) && word_in(device, pjrt_devices) && !streq(device, "TPU")) {
		blocks(q, FW_TORCH, "PJRT_DEVICE=%s keeps torch_xla off the TPU.", device);
		advise_export(q, "PJRT_DEVICE", "TPU");
	}
	if (has_fired(q))
		fix_summary(q, "Correct the variable, here and wherever it is set.");
}

static void advise_logged_cpu(struct inquiry *q)
{
	advise_unset(q, "JAX_PLATFORMS");
}

static void advise_loading(struct inquiry *q)
{
	advise_unset(q, "TPU_LOAD_LIBRARY");
}

static void judge_load_disabled(struct inquiry *q)
{
	unsigned stopped = q->installed & (FW_JAX | FW_TORCH);

	if (!streq(variable(q, "TPU_LOAD_LIBRARY"), "0") || q->wanted == FW_TENSORFLOW)
		return;
	if (stopped)
		blocks(q, stopped,
		       "TPU_LOAD_LIBRARY=0 stops %s from loading libtpu. It is meant for a "
		       "TensorFlow client of a TPU pod.",
		       framework_titles(stopped));
	else if (q->installed && q->topology.workers == 1 && !runtime_service_holder(q))
		found(q, SEV_WARNING,
		      "TPU_LOAD_LIBRARY=0 keeps TensorFlow off this single host's chips, unless it "
		      "connects to a worker.");
	if (!has_fired(q))
		return;
	fix_summary(q, "Unset it.");
	advise_loading(q);
}

static void advise_library_path(struct inquiry *q)
{
	advise_unset(q, "TPU_LIBRARY_PATH");
}

static const char *path_fault(const struct library *library)
{
	static const char *const faults[][2] = {
		{ "", "is set but empty" },
		{ "absent", "names a file that does not exist" },
		{ "directory", "names a directory, not the libtpu.so in it" },
		{ "unreadable", "names a file that this user cannot read" },
		{ "truncated", "names a library that is cut short" },
	};

	foreach_array (fault, faults)
		if (streq(library->state, (*fault)[0]))
			return (*fault)[1];
	return streq(library->state, "ok") ? NULL : "names a file that is no library";
}

static void judge_library_path(struct inquiry *q)
{
	const struct environment_facts *environment = &q->facts->environment;
	const struct library *named = &environment->named_libtpu,
			     *pluggable = &environment->pluggable_libtpu;
	const char *value = variable(q, "TPU_LIBRARY_PATH");

	foreach_framework (framework, value && path_fault(named) ? q->installed : 0) {
		if (libtpu_for(q, framework) == named)
			blocks(q, framework, "TPU_LIBRARY_PATH=%s %s, and %s looks no further.",
			       value, path_fault(named), framework_titles(framework));
		else if (*value)
			found(q, SEV_WARNING, "TPU_LIBRARY_PATH=%s %s. %s ignores it.", value,
			      path_fault(named), framework_titles(framework));
	}
	if (has_fired(q))
		advise_library_path(q);
	if (q->installed & FW_TENSORFLOW && *pluggable->path && path_fault(pluggable)) {
		blocks(q, FW_TENSORFLOW, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH=%s %s.", pluggable->path,
		       path_fault(pluggable));
		advise_unset(q, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH");
	}
	if (has_fired(q))
		fix_summary(q, "Unset it, so that the installed libtpu package is used.");
}

static const struct rule rules[] = {
	{
		.id = "platform-invalid",
		.title = "the variables choose no valid backend",
		.severity = SEV_ERROR,
		.about = "JAX_PLATFORMS is lower case and not trimmed. PJRT_DEVICE is upper case "
			 "and must not be empty. JAX_PLATFORM_NAME takes one name.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_invalid,
		.advice = "Correct the variable, or the line of the program that sets it.",
		.advise = advise_logged_platform,
	},
	{
		.id = "platform-forced-cpu",
		.title = "a variable keeps the framework off the TPU",
		.severity = SEV_ERROR,
		.about = "JAX_PLATFORMS, JAX_PLATFORM_NAME or PJRT_DEVICE selects another backend, "
			 "so the program runs there without a word.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_forced_cpu,
		.advice = "Unset the variable, or remove the line of the program that sets it.",
		.advise = advise_logged_cpu,
	},
	{
		.id = "libtpu-load-disabled",
		.title = "loading libtpu is switched off",
		.severity = SEV_ERROR,
		.about = "TPU_LOAD_LIBRARY=0 is right for a TensorFlow pod client, and stops JAX "
			 "and PyTorch/XLA.",
		.needs = SECTION(PYTHON),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_load_disabled,
		.advice =
			"Unset TPU_LOAD_LIBRARY, unless this is a TensorFlow client of a TPU pod.",
		.advise = advise_loading,
	},
	{
		.id = "libtpu-path-invalid",
		.title = "TPU_LIBRARY_PATH names no library",
		.severity = SEV_ERROR,
		.about = "torch_xla, TensorFlow and older JAX then fail to load libtpu. JAX from "
			 "0.4.30 ignores a missing file, so there it is a warning.",
		.needs = SECTION(PYTHON) | SECTION(ENVIRONMENT),
		.traits = LOCAL_TPU | VARIABLES,
		.judge = judge_library_path,
		.advice = "Unset it, so that the installed libtpu package is used.",
		.advise = advise_library_path,
	},
};

RULE_GROUP(backend_rules, AREA_ENVIRONMENT, rules);
