/* Checks that `import torch` would give PyTorch the device type of TorchTPU. */
#include "finding/advice.h"
#include "knowledge.h"
#include "model/stack.h"

void check_autoload(const struct model *m, struct finding *f)
{
	if (!(m->installed & FW_TORCH_TPU) || torch_loads_backends(m))
		return;
	raise_framework_fault(f, FW_TORCH_TPU,
	                      "TORCH_DEVICE_BACKEND_AUTOLOAD is '%s', and TorchTPU loads only if "
	                      "that is 1 or unset. `import torch_tpu` does not make up for it.",
	                      variable(m, "TORCH_DEVICE_BACKEND_AUTOLOAD"));
	advise_unset(m, f, "TORCH_DEVICE_BACKEND_AUTOLOAD");
}

void check_torch_tpu_chips(const struct model *m, struct finding *f)
{
	struct strings nodes = tpu_nodes(&m->tpu);

	if (!(m->installed & FW_TORCH_TPU))
		return;
	if (m->tpu.generation->vfio == VFIO_NEVER)
		raise_framework_fault(f, FW_TORCH_TPU,
		                      "TorchTPU does not support %s chips, so `tpu` will be no "
		                      "device type in torch.",
		                      m->tpu.generation->name);
	else if (nodes.len && !is_vfio_node(nodes.items[0]))
		raise_finding(f, SEV_WARNING,
		              "TorchTPU counts only chips behind /dev/vfio, and these %s chips are "
		              "behind %s. So `tpu` will likely be no device type in torch.",
		              m->tpu.generation->name, words_names(nodes));
}
