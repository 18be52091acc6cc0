/* Libraries and programs that were written for another release of the framework. */
#include "finding/advice.h"
#include "model/removed.h"
#include "model/stack.h"
#include "rules/sources.h"

#define GO_BACK "Or go back to an older release, with these arguments to pip install: "

/* The dotted name that a line says is missing, or NULL. */
static const char *missing_name(const struct log_hit *hit)
{
	const char *root = contains(hit->signature, "xla") ? "torch_xla" : "jax";
	const char *module = hit_value(hit, "submodule"), *name = hit_value(hit, "member");

	if (!module && !name)
		return NULL;
	return format("%s%s%s%s%s", root, module ? "." : "", or_else(module, ""), name ? "." : "",
	              or_else(name, ""));
}

/* torch_xla does not pin its torch, and an old libtpu is only on Google's own pages. */
static void note_way_back(struct finding *f, const struct removed_name *gone)
{
	if (has_prefix(gone->name, "torch_xla"))
		fix_note(f,
		         GO_BACK "'torch_xla[tpu]<%s' 'torch<%s' -f " TORCH_XLA_NIGHTLY_LINKS
		                 " -f " TORCH_XLA_LINKS,
		         gone->release, gone->release);
	else
		fix_note(f, GO_BACK "'jax[tpu]<%s' -f " JAX_LINKS, gone->release);
}

static void check_removed(const struct model *m, struct finding *f)
{
	foreach (hit, m->facts->log.hits) {
		const char *name = missing_name(hit);
		const struct removed_name *gone =
			name && hit->place >= PLACE_AFTER_ENDING ? removed_name(name) : NULL;

		if (!gone)
			continue;
		add_evidence(f, "%s", hit->text);
		raise_finding(f, SEV_ERROR, "%s has been gone since %s %s.", gone->name,
		              str_until(gone->name, "."), gone->release);
		if (gone->replacement)
			add_evidence(f, "Use %s instead.", gone->replacement);
		note_way_back(f, gone);
	}
}

static void advise_on_caller(const struct model *m, struct finding *f)
{
	const struct ending *ending = &m->facts->log.ending;

	if (*ending->library)
		fix_summary(f,
		            "The call comes from %s. Install a release of it that was made for "
		            "your framework's: usually the newest of both.",
		            ending->library);
	else if (ending->in_own_code && f->rule->check[ON_LOG])
		fix_summary(f, "Change the name in %s.", ending->frame);
}

static const struct message removed_api_messages[] = {
	{ "config-name-gone", "cannot import name 'config' from 'jax.config'", FROM_JAX,
	  .fix = "Write `import jax` and then jax.config.update(...). On a TPU VM, drop any lines "
	         "that set jax_xla_backend or jax_backend_target.",
	  .source = JAX("CHANGELOG.md"),
	  .example = "ImportError: cannot import name 'config' from 'jax.config'",
	  .near_miss = { "'jax.config'", "'app.config'" } },
	{ "config-module-gone", "No module named 'jax.config'", FROM_JAX,
	  .fix = "Write `import jax` and then jax.config.update(...). On a TPU VM, drop any lines "
	         "that set jax_xla_backend or jax_backend_target.",
	  .source = JAX("CHANGELOG.md"),
	  .example = "ModuleNotFoundError: No module named 'jax.config'",
	  .near_miss = { "jax.config", "app.config" } },
	{ "removed-in", "was removed in JAX v{release}", FROM_JAX,
	  .note = GO_BACK "'jax[tpu]<{release}' -f " JAX_LINKS, .source = JAX("jax/__init__.py"),
	  .example = "AttributeError: jax.old was removed in JAX v«0.6.0»",
	  .near_miss = { "removed", "other" } },
	{ "deprecated-and-removed", "and removed in JAX v{release}", FROM_JAX,
	  .note = GO_BACK "'jax[tpu]<{release}' -f " JAX_LINKS, .source = JAX("jax/core.py"),
	  .example = "AttributeError: jax.old was deprecated in JAX v0.5.0 and removed in JAX "
	             "v«0.7.0»",
	  .near_miss = { "removed", "other" } },
	{ "deprecated-raised", "AttributeError: jax.{member} is deprecated", FROM_JAX,
	  .source = JAX("jax/__init__.py"),
	  .example = "AttributeError: jax.«device_put_replicated» is deprecated",
	  .near_miss = { "AttributeError", "DeprecationWarning" } },
	{ "config-method-gone", "'Config' object has no attribute 'define_", FROM_JAX,
	  .meaning = "jax 0.4.25 removed these functions of jax.config. Old releases of flax still "
	             "call them.",
	  .source = JAX("CHANGELOG.md"),
	  .example = "'Config' object has no attribute 'define_bool_state'",
	  .near_miss = { "attribute", "other" } },
	{ "device-buffer-gone", "has no attribute 'device_buffer", FROM_JAX,
	  .meaning = "Since jax 0.4.27, use addressable_data() instead.",
	  .source = JAX("CHANGELOG.md"),
	  .example = "AttributeError: 'ArrayImpl' object has no attribute 'device_buffer",
	  .near_miss = { "device_buffer", "other" } },
};

static const struct rule removed_api = {
	.id = "removed-api",
	.title = "the program uses a name that the framework has removed",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_ERROR,
	.about = "JAX and torch_xla remove names a few releases after they deprecate them. The "
		 "caller is often an older library.",
	.sources = JAX("CHANGELOG.md") JAX("jax/_src/deprecations.py"),
	.follows = "module-shadowed",
	.check[ON_LOG] = check_removed,
	.advise = advise_on_caller,
	.advice = "Use the new name. If a library makes the call, upgrade that library.",
	.messages = MESSAGES(removed_api_messages),
};

static void check_demands(const struct model *m, struct finding *f)
{
	foreach (demand, m->facts->python.demands)
		raise_finding(f, SEV_WARNING, "%s %s needs %s%s, and %s is installed.",
		              demand->name, demand->version, demand->needs, demand->specifier,
		              version_of(m, demand->needs));
	if (is_raised(f))
		fix_summary(f,
		            "Install a release of %s that supports your %s. Or change the "
		            "framework, together with its libtpu.",
		            m->facts->python.demands.items[0].name,
		            m->facts->python.demands.items[0].needs);
}

static const struct message dependency_skew_messages[] = {
	{ "jax-lacks", "module 'jax' has no attribute '{member}'", FROM_JAX | AS_ERROR,
	  .unless = "Did you mean",
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("jax/_src/deprecations.py"),
	  .example = "module 'jax' has no attribute '«novelty»'",
	  .near_miss = { "attribute", "other" } },
	{ "jax-module-lacks", "module 'jax.{submodule}' has no attribute '{member}'",
	  FROM_JAX | AS_ERROR, .unless = "Did you mean",
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("jax/_src/deprecations.py"),
	  .example = "module 'jax.«numpy»' has no attribute '«novelty»'",
	  .near_miss = { "attribute", "other" } },
	{ "jax-import", "cannot import name '{member}' from 'jax$", FROM_JAX | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("jax/_src/deprecations.py"),
	  .example = "cannot import name '«novelty»' from 'jax'",
	  .near_miss = { "cannot", "other" } },
	{ "jax-module-import", "cannot import name '{member}' from 'jax.{submodule}'",
	  FROM_JAX | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("jax/_src/deprecations.py"),
	  .example = "cannot import name '«novelty»' from 'jax.«sharding»'",
	  .near_miss = { "cannot", "other" } },
	{ "jax-no-module", "No module named 'jax.{submodule}'", FROM_JAX | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("jax/_src/deprecations.py"), .example = "No module named 'jax.«novelty»'",
	  .near_miss = { "module", "other" } },
	{ "jaxlib-lacks", "module 'jaxlib*has no attribute", FROM_JAX | AS_ERROR | LAST_RESORT,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .candidates = "jaxlib-mismatch dependency-skew", .source = USERS_LOGS,
	  .example = "module 'jaxlib.xla_client' has no attribute 'x'",
	  .near_miss = { "attribute", "other" } },
	{ "jaxlib-no-module", "No module named 'jaxlib.", FROM_JAX | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = JAX("CHANGELOG.md"), .example = "No module named 'jaxlib.xla_extension'",
	  .near_miss = { "module", "other" } },
	{ "jaxlib-import", "cannot import name '{name}' from 'jaxlib", FROM_JAX | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .candidates = "jaxlib-mismatch dependency-skew", .source = USERS_LOGS,
	  .example = "cannot import name '«novelty»' from 'jaxlib",
	  .near_miss = { "cannot", "other" } },
	{ "jax-option", "Unrecognized config option: {option}", FROM_JAX | AS_ERROR,
	  .meaning = "This jax has no option {option}.", .source = JAX("jax/_src/config.py"),
	  .example = "Unrecognized config option: «jax_novelty»",
	  .near_miss = { "Unrecognized", "other" } },
	{ "xla-lacks", "module 'torch_xla' has no attribute '{member}'", FROM_TORCH | AS_ERROR,
	  .unless = "Did you mean",
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = USERS_LOGS, .example = "module 'torch_xla' has no attribute '«novelty»'",
	  .near_miss = { "torch_xla", "other" } },
	{ "xla-module-lacks", "module 'torch_xla.{submodule}' has no attribute '{member}'",
	  FROM_TORCH | AS_ERROR, .unless = "Did you mean",
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = USERS_LOGS,
	  .example = "module 'torch_xla.«core.xla_model»' has no attribute '«novelty»'",
	  .near_miss = { "torch_xla", "other" } },
	{ "xla-import", "cannot import name '{member}' from 'torch_xla$", FROM_TORCH | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = USERS_LOGS, .example = "cannot import name '«runtime»' from 'torch_xla'",
	  .near_miss = { "torch_xla", "other" } },
	{ "xla-module-import", "cannot import name '{member}' from 'torch_xla.{submodule}'",
	  FROM_TORCH | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = USERS_LOGS,
	  .example = "cannot import name '«novelty»' from 'torch_xla.«runtime»'",
	  .near_miss = { "torch_xla", "other" } },
	{ "xla-no-module", "No module named 'torch_xla.{submodule}'", FROM_TORCH | AS_ERROR,
	  .meaning = "The installed release lacks this name: it is older or newer than the code "
	             "expects.",
	  .source = USERS_LOGS, .example = "No module named 'torch_xla.«novelty»'",
	  .near_miss = { "torch_xla", "other" } },
	{ "xlac-lacks", "module '_XLAC' has no attribute", FROM_TORCH | AS_ERROR,
	  .meaning = "torch_xla's Python files and its library come from different builds.",
	  .source = USERS_LOGS, .example = "module '_XLAC' has no attribute 'x'",
	  .near_miss = { "attribute", "other" } },
	{ "orbax-no-module", "No module named 'orbax.checkpoint.", FROM_JAX | AS_ERROR,
	  .meaning = "The installed orbax-checkpoint is not the release that the code expects.",
	  .source = USERS_LOGS, .example = "No module named 'orbax.checkpoint.novelty'",
	  .near_miss = { "checkpoint", "other" } },
	{ "orbax-lacks", "module 'orbax.*has no attribute", FROM_JAX | AS_ERROR,
	  .meaning = "The installed orbax-checkpoint is not the release that the code expects.",
	  .source = USERS_LOGS, .example = "module 'orbax.checkpoint' has no attribute 'x'",
	  .near_miss = { "attribute", "other" } },
	{ "flax-lacks", "module 'flax*has no attribute", FROM_JAX | AS_ERROR,
	  .meaning = "The installed flax is not the release that the code expects.",
	  .source = USERS_LOGS, .example = "module 'flax.nnx' has no attribute 'x'",
	  .near_miss = { "attribute", "other" } },
	{ "flax-import", "cannot import name '{name}' from 'flax", FROM_JAX | AS_ERROR,
	  .meaning = "The installed flax is not the release that the code expects.",
	  .source = USERS_LOGS, .example = "cannot import name '«nnx»' from 'flax",
	  .near_miss = { "cannot", "other" } },
	{ "vllm-import", "cannot import name '{name}' from 'vllm", OF_ANY_PROGRAM | AS_ERROR,
	  .meaning = "This vLLM is not the release that its caller expects.",
	  .fix = "Install vllm-tpu, which has a matching pair. From source, use the vLLM commit "
	         "that tpu-inference names.",
	  .source = USERS_LOGS,
	  .example = "cannot import name '«Novelty»' from 'vllm.config' tpu_inference",
	  .near_miss = { "cannot", "other" } },
	{ "vllm-no-module", "No module named 'vllm.", OF_ANY_PROGRAM | AS_ERROR,
	  .meaning = "This vLLM is not the release that its caller expects.",
	  .fix = "Install vllm-tpu, which has a matching pair. From source, use the vLLM commit "
	         "that tpu-inference names.",
	  .source = USERS_LOGS, .example = "No module named 'vllm.novelty' tpu_inference",
	  .near_miss = { "module", "other" } },
	{ "pallas-not-loaded", "Cannot lower pallas_call on platform: tpu", FROM_JAX | AS_ERROR,
	  .meaning = "Pallas's TPU part could not be imported.",
	  .fix = "Run `python -c 'import jax.experimental.pallas.tpu'`, and install what it lacks, "
	         "often absl-py.",
	  .source = JAX("jax/_src/pallas/pallas_call.py"),
	  .example = "Cannot lower pallas_call on platform: tpu",
	  .near_miss = { "pallas_call", "other" } },
	{ "hlo-too-new", "unknown vhlo {kind} code", AS_ERROR,
	  .meaning = "The program was written by a newer jaxlib than libtpu can read.",
	  .fix = "Install jax[tpu] in one command, so that jax, jaxlib and libtpu match.",
	  .candidates = "libtpu-mismatch dependency-skew", .source = USERS_LOGS,
	  .example = "unknown vhlo «type» code", .near_miss = { "unknown", "other" } },
	{ "pip-left-jax", "but you have jax {version} which is incompatible", AS_ERROR,
	  .meaning = "The installation went ahead, although it breaks that requirement.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/commands/install.py"),
	  .example = "but you have jax «0.4.30» which is incompatible",
	  .near_miss = { "incompatible", "other" } },
	{ "pip-left-jaxlib", "but you have jaxlib {version} which is incompatible", AS_ERROR,
	  .meaning = "The installation went ahead, although it breaks that requirement.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/commands/install.py"),
	  .example = "but you have jaxlib «0.4.30» which is incompatible",
	  .near_miss = { "incompatible", "other" } },
	{ "pip-left-libtpu", "but you have libtpu*which is incompatible", AS_ERROR,
	  .meaning = "The installation went ahead, although it breaks that requirement.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/commands/install.py"),
	  .example = "but you have libtpu 0.0.1 which is incompatible",
	  .near_miss = { "incompatible", "other" } },
	{ "pip-left-torch-xla", "but you have torch-xla {version} which is incompatible", AS_ERROR,
	  .meaning = "The installation went ahead, although it breaks that requirement.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/commands/install.py"),
	  .example = "but you have torch-xla «2.1.0» which is incompatible",
	  .near_miss = { "incompatible", "other" } },
	{ "pip-left-tpu-inference", "but you have tpu-inference {version} which is incompatible",
	  AS_ERROR, .meaning = "The installation went ahead, although it breaks that requirement.",
	  .source = GITHUB("pypa/pip", "src/pip/_internal/commands/install.py"),
	  .example = "but you have tpu-inference «0.11.0» which is incompatible",
	  .near_miss = { "incompatible", "other" } },
	{ "pathways-version", "failed to agree on the protocol version", FROM_JAX | AS_ERROR,
	  .meaning = "The client and the Pathways images come from different releases.",
	  .fix = "Rebuild the client image with a jax that matches the Pathways images.",
	  .source = CLOUD_DOCS(
		  "ai-hypercomputer/docs/workloads/pathways-on-cloud/troubleshooting-pathways"),
	  .example = "failed to agree on the protocol version",
	  .near_miss = { "protocol", "other" } },
	{ "platform-signature", "TypeError: TpuPlatform.", AS_ERROR,
	  .meaning = "vLLM and its TPU backend come from different releases.",
	  .fix = "Install vllm-tpu, which has a matching pair.",
	  .source = ISSUE("vllm-project/tpu-inference", 1263),
	  .example = "TypeError: TpuPlatform.get_attn_backend_cls() takes 11 positional arguments",
	  .near_miss = { "TpuPlatform", "other" } },
};

static const struct rule dependency_skew = {
	.id = "dependency-skew",
	.title = "a library was written for another release of the framework",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "jax, torch_xla or vLLM is older or newer than a library or the program expects.",
	.sign = "a library is older or newer than the framework",
	.sources = JAX("CHANGELOG.md") GITHUB("pypa/pip", "src/pip/_internal/resolution"),
	.follows = "module-shadowed removed-api jaxlib-mismatch",
	.advise = advise_on_caller,
	.advice = "Install releases that were made for each other: usually the newest of all, in a "
		  "fresh environment. `pip check` lists the pins that are broken.",
	.needs = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_demands,
	.messages = MESSAGES(dependency_skew_messages),
};

/* Before tpu-inference, vLLM was built from source on torch_xla. */
static void check_vllm(const struct model *m, struct finding *f)
{
	const struct package *vllm = importable(m->facts, "vllm");

	if (vllm && !contains(vllm->version, "tpu") && !facts_package(m->facts, "vllm-tpu") &&
	    !facts_package(m->facts, "tpu-inference") && !importable(m->facts, "torch-xla"))
		raise_finding(f, SEV_WARNING,
		              "%s is installed, with neither vllm-tpu nor tpu-inference.",
		              package_label(vllm));
	fix_summary(f, "Install vllm-tpu in a fresh environment. The plain vllm package is built "
	               "for GPUs.");
}

static const struct message vllm_no_tpu_messages[] = {
	{ "vllm-no-backend", "tpu_inference not found, please install tpu_inference", AS_ERROR,
	  .meaning = "vLLM prints this for any failure to import tpu_inference. The package to "
	             "install is vllm-tpu.",
	  .source = VLLM("platforms/tpu.py"),
	  .example =
	          "ERROR tpu_inference not found, please install tpu_inference to run vllm on TPU",
	  .near_miss = { "tpu_inference not", "flashinfer not" } },
	{ "tpu-inference-absent", "No module named 'tpu_inference$", AS_ERROR,
	  .source = VLLM("platforms/tpu.py"), .example = "No module named 'tpu_inference'",
	  .near_miss = { "tpu_inference", "other" } },
};

static const struct rule vllm_no_tpu = {
	.id = "vllm-no-tpu",
	.title = "vLLM lacks its TPU backend",
	.area = AREA_FRAMEWORKS,
	.severity = SEV_WARNING,
	.about = "The plain vllm package is built for GPUs. The TPU backend is tpu-inference, "
		 "which vllm-tpu brings.",
	.sign = "vllm-tpu is not installed",
	.sources = VLLM("platforms/tpu.py"),
	.follows = "dependency-skew removed-api",
	.advice = "Install vllm-tpu in a fresh environment. If it is there, `python -c 'import "
		  "tpu_inference'` shows why it does not load.",
	.needs = SECTION(PYTHON),
	.needs_whole = SECTION(PYTHON),
	.traits = NEEDS_LOCAL_TPU,
	.check[ON_HOST] = check_vllm,
	.messages = MESSAGES(vllm_no_tpu_messages),
};

const struct rule *const skew_rules[] = { &removed_api, &dependency_skew, &vllm_no_tpu, NULL };
