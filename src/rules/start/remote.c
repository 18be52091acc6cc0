/* Checks machines without a TPU of their own: GPU hosts, and clients of TPU Nodes or Pathways. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"
#include "pep/version.h"

static const struct package *cuda_plugin(const struct model *m)
{
	const struct package *any = NULL;

	foreach (package, m->facts->python.packages) {
		if (!has_prefix(package->name, "jax-cuda") || !has_suffix(package->name, "-plugin"))
			continue;
		if (!any || streq(package->version, version_of(m, "jaxlib")))
			any = package;
	}
	return any;
}

static bool jax_has_cuda(const struct model *m)
{
	const struct package *plugin = cuda_plugin(m);
	const char *jaxlib = version_of(m, "jaxlib");

	if (plugin)
		return streq(version_prefix(plugin->version, VERSION_PARTS_MAX),
		             version_prefix(jaxlib, VERSION_PARTS_MAX));
	foreach (name, m->facts->python.jax_plugins)
		if (contains(*name, "cuda"))
			return true;
	return contains(jaxlib, "+cuda");
}

void advise_cuda(const struct model *m, struct finding *f)
{
	const struct package *plugin = cuda_plugin(m);
	const char *extra = plugin && contains(plugin->name, "cuda13") ? "cuda13" : "cuda12";
	const char *jax = version_prefix(version_of(m, "jax"), VERSION_PARTS_MAX);

	if (behaves(m, JAX_HAS_CUDA_EXTRAS))
		advise_install(m, f, STRINGS(format("jax[%s]==%s", extra, jax)));
	else
		advise_install(m, f, STRINGS("--upgrade", format("jax[%s]", extra)));
	fix_note(f, "The lines about the 'tpu' backend in JAX's log are noise: it tries every "
	            "backend.");
}

void check_gpu(const struct model *m, struct finding *f)
{
	const struct package *plugin = cuda_plugin(m);

	if (m->tpu.chips || !m->facts->platform.nvidia_node || m->tpu_node || m->pathways_client ||
	    !(m->installed & m->relevant & FW_JAX) || jax_has_cuda(m))
		return;
	raise_finding(f, SEV_ERROR, "This machine has an NVIDIA GPU and no TPU.");
	if (plugin)
		add_evidence(
			f, "%s is %s and jaxlib is %s. They must be equal, or JAX runs on the CPU.",
			plugin->name, plugin->version, or_else(version_of(m, "jaxlib"), "missing"));
	else
		add_evidence(f,
		             "jax %s is installed without its CUDA plugin, so it runs on the CPU.",
		             version_of(m, "jax"));
	advise_cuda(m, f);
}

static bool old_jax_on_node(const struct model *m)
{
	return m->tpu_node && m->relevant & FW_JAX && behaves(m, JAX_SUPPORTS_NODES);
}

static void raise_node(const struct model *m, struct finding *f)
{
	raise_finding(f, SEV_ERROR,
	              "%s=%s names a TPU Node: a separate machine, reached over gRPC.",
	              m->tpu_node->name, m->tpu_node->value);
}

void check_node_retired(const struct model *m, struct finding *f)
{
	if (!m->tpu_node || old_jax_on_node(m))
		return;
	raise_node(m, f);
	if (*version_of(m, "jax") && m->relevant & FW_JAX)
		add_evidence(f,
		             "jax %s cannot use one: support ended with %s, and setup_tpu() no "
		             "longer helps.",
		             version_of(m, "jax"), behaviour_bound(JAX_SUPPORTS_NODES));
	add_evidence(f, "Google retired TPU Nodes in April 2025.");
	if (m->hosted_notebook) {
		fix_summary(f, "Move to a TPU VM runtime: %s. Remove any call of setup_tpu().",
		            notebook_accelerator_steps(m));
	} else {
		fix_summary(f, "Run the program on a TPU VM, without any call of setup_tpu().");
		advise_new_vm(m, f, NULL);
	}
}

void advise_last_node_jax(const struct model *m, struct finding *f)
{
	const char *last = behaviour_bound(JAX_IS_LAST_FOR_NODES);

	advise_install(m, f, STRINGS(format("jax==%s", last), format("jaxlib==%s", last)));
	fix_note(f,
	         "TPU Nodes are retired, so a TPU VM runtime with current JAX is the lasting fix.");
}

void check_node_skew(const struct model *m, struct finding *f)
{
	if (!old_jax_on_node(m) || !behaves(m, JAX_FAILS_ON_NODES))
		return;
	raise_node(m, f);
	add_evidence(f, "On a TPU Node, jax %s raises a TypeError that names PyTpuBuffer.",
	             behaviour_bound(JAX_FAILS_ON_NODES));
	fix_summary(f, "Install the last JAX that worked on TPU Nodes.");
	advise_last_node_jax(m, f);
}

void advise_node_setup(const struct model *m, struct finding *f)
{
	bool by_hand = m->facts->platform.kaggle || is_empty(variable(m, "COLAB_TPU_ADDR"));

	if (m->has_host) {
		fix_step(m, f, by_hand ? ACT_SETUP_KAGGLE_NODE : ACT_SETUP_COLAB_NODE, NO_ARGS);
	} else {
		fix_step(m, f, ACT_SETUP_COLAB_NODE, NO_ARGS)->label = "On Colab:";
		fix_step(m, f, ACT_SETUP_KAGGLE_NODE, NO_ARGS)->label = "On Kaggle:";
	}
	fix_note(f, "TPU Nodes are retired. A TPU VM runtime needs none of this set-up.");
}

void check_node_setup(const struct model *m, struct finding *f)
{
	if (!old_jax_on_node(m))
		return;
	raise_node(m, f);
	add_evidence(
		f, "jax %s sees only the CPU until %s.", version_of(m, "jax"),
		is_empty(variable(m, "COLAB_TPU_ADDR"))
			? "a driver is requested on the Node's port 8475 and JAX is pointed at it"
			: "setup_tpu() has been called");
	fix_summary(f, "Run this before any other use of JAX.");
	advise_node_setup(m, f);
}

void check_remote_backend(const struct model *m, struct finding *f)
{
	if (!m->pathways_client)
		return;
	raise_finding(
		f, SEV_INFO,
		"JAX_PLATFORMS=proxy sends JAX to Pathways at %s, which is not checked from here.",
		or_else(variable(m, "JAX_BACKEND_TARGET"), "an address that the program sets"));
	if (facts_seen(m->facts, SEC_PYTHON) && !importable(m->facts, "pathwaysutils") &&
	    !behaves(m, JAX_HAS_PROXY_BACKEND))
		raise_finding(f, SEV_WARNING,
		              "pathwaysutils, which provides that backend, is not installed.");
	if (f->severity == SEV_WARNING)
		fix_summary(f, "Install pathwaysutils, or unset JAX_PLATFORMS to use a local TPU.");
}
