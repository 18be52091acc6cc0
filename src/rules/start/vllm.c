/* Checks that vLLM has its TPU backend, and that no variable turns it away from that. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/releases.h"
#include "model/stack.h"

static void check_backend(const struct model *m, struct finding *f)
{
	const struct package *vllm = vllm_package(m->facts);

	if (importable(m->facts, "tpu-inference"))
		return;
	raise_framework_fault(f, FW_VLLM, "%s is installed without its backend, tpu-inference.",
	                      package_label(vllm));
	fix_summary(f, "Install the backend that this vLLM requires.");
	if (facts_package(m->facts, "tpu-inference"))
		advise_uninstall(m, f, STRINGS("tpu-inference"));
	advise_install(
		m, f,
		STRINGS(format("tpu-inference%s",
	                       or_else(package_pin(m->facts, vllm, "tpu-inference", ""), ""))));
}

/* Before tpu-inference, vLLM was built from source on torch_xla. */
void check_vllm(const struct model *m, struct finding *f)
{
	const struct package *vllm = importable(m->facts, "vllm");

	if (m->installed & FW_VLLM) {
		check_backend(m, f);
		return;
	}
	if (vllm && !contains(vllm->version, "tpu") && !facts_package(m->facts, "vllm-tpu") &&
	    !importable(m->facts, "torch-xla"))
		raise_finding(f, SEV_WARNING,
		              "%s is installed, with neither vllm-tpu nor tpu-inference.",
		              package_label(vllm));
	fix_summary(f, "Install vllm-tpu in a fresh environment. The plain vllm package is built "
	               "for GPUs.");
}

void check_vllm_settings(const struct model *m, struct finding *f)
{
	const char *target = variable(m, "VLLM_TARGET_DEVICE"),
		   *listed = variable(m, "JAX_PLATFORMS");
	struct strings platforms = str_words(behaves(m, VLLM_CHECKS_PLATFORMS) ? listed : "", ", ");

	if (!(m->installed & FW_VLLM))
		return;
	if (target && streq(str_lower(target), "cpu")) {
		raise_framework_fault(f, FW_VLLM,
		                      "VLLM_TARGET_DEVICE=%s makes vLLM choose the CPU, without "
		                      "looking for a TPU.",
		                      target);
		advise_unset(m, f, "VLLM_TARGET_DEVICE");
	}
	foreach (platform, platforms) {
		if (word_in(*platform, "tpu cpu proxy"))
			continue;
		raise_framework_fault(f, FW_VLLM,
		                      "JAX_PLATFORMS is '%s', and vLLM's backend rejects '%s'.",
		                      listed, *platform);
		advise_export(m, f, "JAX_PLATFORMS", "tpu,cpu");
	}
}
