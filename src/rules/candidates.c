/* What tells each possible cause of a message from the others. */
#include "rules/catalogue.h"

const char *candidate_sign(const char *rule_id)
{
	static const char *const signs[][2] = {
		{ "no-tpu", "`lspci -d 1ae0:` shows no accelerator" },
		{ "gpu-cpu-jaxlib", "the machine has an NVIDIA GPU" },
		{ "tpu-node-setup",
		  "COLAB_TPU_ADDR or TPU_NAME is set, and jax is older than 0.4" },
		{ "tpu-node-retired", "the code is an old Colab or Kaggle recipe" },
		{ "chip-fault", "the kernel log names the chip" },
		{ "kernel-lacks-driver", "it worked until a restart, and /dev/accel* is gone" },
		{ "iommu-off", "/sys/kernel/iommu_groups is empty" },
		{ "driver-not-bound",
		  "it never worked, and the VM has another generation's image" },
		{ "container-no-devices", "it works outside the container" },
		{ "device-node-missing", "the chip has a driver, and its node is not in /dev" },
		{ "jaxlib-mismatch", "jaxlib is much older than jax" },
		{ "libtpu-broken", "`pip list` shows libtpu, and its libtpu.so is gone" },
		{ "libtpu-missing", "`pip list` shows no libtpu" },
		{ "libtpu-mismatch", "libtpu is not the version that the framework pins" },
		{ "stack-too-old", "the framework is older than the chips" },
		{ "tensorflow-conflict", "a TPU build of TensorFlow is installed" },
		{ "framework-conflict", "the program imports two frameworks" },
		{ "tensorflow-no-tpu", "`pip list` shows no tensorflow-tpu" },
		{ "platform-forced-cpu", "JAX_PLATFORMS or PJRT_DEVICE is set" },
		{ "libtpu-path-invalid", "TPU_LIBRARY_PATH is set" },
		{ "topology-env-invalid", "TPU_* variables were set by hand" },
		{ "process-addresses-preset", "TPU_PROCESS_ADDRESSES is 'local', as on Kaggle" },
		{ "flag-invalid", "the flag is in LIBTPU_INIT_ARGS" },
		{ "xrt-obsolete", "torch_xla is older than 2.1" },
		{ "preload-broken", "LD_PRELOAD is set" },
		{ "metadata-unreachable", "the program runs in a container or behind a proxy" },
		{ "runtime-service-owns-tpu", "the VM has a TensorFlow pod image" },
		{ "tpu-busy", "`sudo tpudoctor ps` names a holder" },
		{ "holder-hidden", "the holder shows only outside this container, or to root" },
		{ "held-by-caller", "the program was started from a notebook that uses the TPU" },
		{ "lockfile-unopenable",
		  "/tmp/libtpu_lockfile is another user's, and nobody holds it" },
		{ "slice-needs-all-workers", "the program was started on one worker only" },
		{ "peer-unreachable", "another worker's log has an earlier error" },
	};

	foreach_array (sign, signs)
		if (streq((*sign)[0], rule_id))
			return (*sign)[1];
	return NULL;
}
