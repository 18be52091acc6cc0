/* Machines without a TPU of their own: GPU hosts, retired TPU Nodes and Pathways clients. */
#include "pep/version.h"
#include "rules/advice.h"
#include "rules/catalogue.h"
#include "rules/place.h"
#include "rules/stack.h"

/* The last JAX that worked on a TPU Node. */
#define LAST_NODE_JAX "0.3.25"

static const struct package *cuda_plugin(const struct inquiry *q)
{
	const struct package *any = NULL;

	foreach (package, q->facts->python.packages) {
		if (!has_prefix(package->name, "jax-cuda") || !has_suffix(package->name, "-plugin"))
			continue;
		if (!any || streq(package->version, version_of(q, "jaxlib")))
			any = package;
	}
	return any;
}

static bool jax_has_cuda(const struct inquiry *q)
{
	const struct package *plugin = cuda_plugin(q);
	const char *jaxlib = version_of(q, "jaxlib");

	if (plugin)
		return streq(version_prefix(plugin->version, VERSION_PARTS_MAX),
		             version_prefix(jaxlib, VERSION_PARTS_MAX));
	foreach (name, q->facts->python.jax_plugins)
		if (contains(*name, "cuda"))
			return true;
	return contains(jaxlib, "+cuda");
}

static void advise_cuda(struct inquiry *q)
{
	const struct package *plugin = cuda_plugin(q);
	const char *extra = plugin && contains(plugin->name, "cuda13") ? "cuda13" : "cuda12";
	const char *jax = version_prefix(version_of(q, "jax"), VERSION_PARTS_MAX);

	if (release_meets(jax, ">=0.4.30"))
		advise_install(q, STRINGS(format("jax[%s]==%s", extra, jax)));
	else
		advise_install(q, STRINGS("--upgrade", format("jax[%s]", extra)));
	fix_note(q, "The lines about the 'tpu' backend in JAX's log are noise: it tries every "
	            "backend.");
}

static bool gpu_jax_on_cpu(const struct inquiry *q)
{
	return !q->tpu.chips && q->facts->platform.nvidia_node && !tpu_node_address(q) &&
	       !is_pathways_client(q) && q->installed & relevant_frameworks(q) & FW_JAX &&
	       !jax_has_cuda(q);
}

static void judge_gpu(struct inquiry *q)
{
	const struct package *plugin = cuda_plugin(q);

	if (!gpu_jax_on_cpu(q))
		return;
	found(q, SEV_ERROR, "This machine has an NVIDIA GPU and no TPU.");
	if (plugin)
		evidence(
			q, "%s is %s and jaxlib is %s. They must be equal, or JAX runs on the CPU.",
			plugin->name, plugin->version, or_else(version_of(q, "jaxlib"), "missing"));
	else
		evidence(q, "jax %s is installed without its CUDA plugin, so it runs on the CPU.",
		         version_of(q, "jax"));
	fix_summary(q, "Install JAX's CUDA build.");
	advise_cuda(q);
}

static bool old_jax_on_node(const struct inquiry *q)
{
	return tpu_node_address(q) && relevant_frameworks(q) & FW_JAX &&
	       release_meets(version_of(q, "jax"), "<0.4");
}

static void found_node(struct inquiry *q)
{
	const struct variable *address = tpu_node_address(q);

	found(q, SEV_ERROR, "%s=%s names a TPU Node: a separate machine, reached over gRPC.",
	      address->name, address->value);
}

static void judge_node_retired(struct inquiry *q)
{
	if (!tpu_node_address(q) || old_jax_on_node(q))
		return;
	found_node(q);
	if (*version_of(q, "jax") && relevant_frameworks(q) & FW_JAX)
		evidence(q,
		         "jax %s cannot use one: support ended with 0.4.0, and setup_tpu() no "
		         "longer helps.",
		         version_of(q, "jax"));
	evidence(q, "Google retired TPU Nodes in April 2025.");
	if (hosted_notebook(q)) {
		fix_summary(q, "Move to a TPU VM runtime: %s. Remove any call of setup_tpu().",
		            notebook_accelerator_steps(q));
	} else {
		fix_summary(q, "Run the program on a TPU VM, without any call of setup_tpu().");
		advise_new_vm(q, NULL);
	}
}

static void advise_last_node_jax(struct inquiry *q)
{
	advise_install(q, STRINGS("jax==" LAST_NODE_JAX, "jaxlib==" LAST_NODE_JAX));
	fix_note(q,
	         "TPU Nodes are retired, so a TPU VM runtime with current JAX is the lasting fix.");
}

static void judge_node_skew(struct inquiry *q)
{
	if (!old_jax_on_node(q) || !release_meets(version_of(q, "jax"), "==0.3.17"))
		return;
	found_node(q);
	evidence(q, "On a TPU Node, jax 0.3.17 raises a TypeError that names PyTpuBuffer.");
	fix_summary(q, "Install the last JAX that worked on TPU Nodes.");
	advise_last_node_jax(q);
}

static void advise_node_setup(struct inquiry *q)
{
	bool by_hand = q->facts->platform.kaggle ||
	               (q->has_host && is_empty(variable(q, "COLAB_TPU_ADDR")));

	if (!q->has_host) {
		fix_step(q, ACT_SETUP_COLAB_NODE, NO_ARGS)->label = "On Colab:";
		fix_step(q, ACT_SETUP_KAGGLE_NODE, NO_ARGS)->label = "On Kaggle:";
	} else {
		fix_step(q, by_hand ? ACT_SETUP_KAGGLE_NODE : ACT_SETUP_COLAB_NODE, NO_ARGS);
	}
	fix_note(q, "TPU Nodes are retired. A TPU VM runtime needs none of this set-up.");
}

static void judge_node_setup(struct inquiry *q)
{
	if (!old_jax_on_node(q))
		return;
	found_node(q);
	evidence(q, "jax %s sees only the CPU until %s.", version_of(q, "jax"),
	         is_empty(variable(q, "COLAB_TPU_ADDR"))
	                 ? "a driver is requested on the Node's port 8475 and JAX is pointed at it"
	                 : "setup_tpu() has been called");
	fix_summary(q, "Run this before any other use of JAX.");
	advise_node_setup(q);
}

static void judge_remote_backend(struct inquiry *q)
{
	if (!is_pathways_client(q))
		return;
	found(q, SEV_INFO,
	      "JAX_PLATFORMS=proxy sends JAX to Pathways at %s, which is not checked from here.",
	      or_else(variable(q, "JAX_BACKEND_TARGET"), "an address that the program sets"));
	if (facts_seen(q->facts, SEC_PYTHON) && !importable(q->facts, "pathwaysutils"))
		found(q, SEV_WARNING,
		      "pathwaysutils, which provides that backend, is not installed.");
	if (q->finding->severity == SEV_WARNING)
		fix_summary(q, "Install pathwaysutils, or unset JAX_PLATFORMS to use a local TPU.");
}

static const struct rule rules[] = {
	{
		.id = "gpu-cpu-jaxlib",
		.title = "JAX runs on the CPU because its CUDA build is missing",
		.severity = SEV_ERROR,
		.about = "The machine has an NVIDIA GPU and no TPU, and JAX has no CUDA plugin of "
			 "jaxlib's version. The TPU errors in its log are noise.",
		.needs = SECTION(PLATFORM) | SECTION(PCI) | SECTION(PYTHON),
		.judge = judge_gpu,
		.advice = "Install JAX's CUDA build.",
		.advise = advise_cuda,
	},
	{
		.id = "tpu-node-retired",
		.title = "this set-up is for TPU Nodes, which are retired",
		.severity = SEV_ERROR,
		.about = "A TPU Node was a remote machine. JAX dropped them in 0.4.0 and Google in "
			 "April 2025; setup_tpu() now raises an error.",
		.needs = SECTION(PLATFORM) | SECTION(PYTHON),
		.traits = VARIABLES,
		.judge = judge_node_retired,
		.advice = "Remove setup_tpu(), COLAB_TPU_ADDR and tpu_driver from the program, and "
			  "use a TPU VM runtime. There jax.devices() needs no set-up.",
	},
	{
		.id = "tpu-node-skew",
		.title = "JAX and the TPU Node's driver disagree",
		.severity = SEV_ERROR,
		.about = "The client and the remote driver are from different releases, as with "
			 "jax 0.3.17 and its PyTpuBuffer TypeError.",
		.needs = SECTION(PLATFORM) | SECTION(PYTHON),
		.traits = VARIABLES,
		.judge = judge_node_skew,
		.advice = "Install the last JAX that worked on TPU Nodes, and request a current "
			  "driver.",
		.advise = advise_last_node_jax,
	},
	{
		.id = "tpu-node-setup",
		.title = "JAX has not been connected to the remote TPU",
		.severity = SEV_ERROR,
		.about = "JAX before 0.4 sees a TPU Node only after set-up: setup_tpu() on Colab, "
			 "a driver request to port 8475 on Kaggle.",
		.needs = SECTION(PLATFORM) | SECTION(PYTHON),
		.traits = VARIABLES,
		.judge = judge_node_setup,
		.advice = "Start the TPU Node's driver before any other use of JAX.",
		.advise = advise_node_setup,
	},
	{
		.id = "remote-backend",
		.title = "JAX uses remote TPUs through Pathways",
		.severity = SEV_INFO,
		.about = "With JAX_PLATFORMS=proxy no local TPU is needed, and none is judged.",
		.traits = VARIABLES,
		.judge = judge_remote_backend,
	},
};

RULE_GROUP(remote_rules, AREA_HARDWARE, rules);
