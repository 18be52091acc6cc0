#include "logs/signature.h"

#define JAX_INIT "Unable to initialize backend 'tpu':"
#define JAX_FATAL "(set JAX_PLATFORMS='' to automatically"
#define NO_DEVICE                                                                                  \
	"no-tpu kernel-lacks-driver driver-not-bound container-no-devices device-node-missing "    \
	"stack-too-old"
#define FALLBACK                                                                                   \
	"libtpu-missing tpu-busy holder-hidden lockfile-unopenable driver-not-bound "              \
	"tensorflow-conflict "                                                                     \
	"libtpu-path-invalid no-tpu gpu-cpu-jaxlib tpu-node-setup"
#define LOCKED "lockfile-unopenable tpu-busy holder-hidden"
#define NOISE "harmless-noise"

/* clang-format off */
const struct signature signatures[] = {
	/* id, rule, traits, pattern, meaning, candidates */

	/* Hardware */
	{ "gpu-no-cuda", "gpu-cpu-jaxlib", IN_JAX, "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed", NULL, NULL },
	{ "gpu-plugin-version", "gpu-cpu-jaxlib", IN_JAX, "JAX plugin {plugin} version {version} is installed, but it is not compatible with the installed jaxlib version {jaxlib}",
	  "{plugin} {version} must equal jaxlib, which is {jaxlib}.", NULL },
	{ "node-unsupported", "tpu-node-retired", IN_JAX, "JAX only supports TPU VMs, not the older Colab TPUs", NULL, NULL },
	{ "node-setup-obsolete", "tpu-node-retired", IN_JAX, "setup_tpu() was required for older JAX versions", NULL, NULL },
	{ "node-module-gone", "tpu-node-retired", IN_JAX, "No module named 'jax.tools.colab_tpu'", NULL, NULL },
	{ "node-address-unset", "tpu-node-retired", 0, "KeyError: 'COLAB_TPU_ADDR'", "Only the retired Colab runtime set that variable.", NULL },
	{ "node-backend-gone", "tpu-node-retired", IN_JAX, "Unknown backend tpu_driver", NULL, NULL },
	{ "node-backend-unlisted", "tpu-node-retired", IN_JAX, "Backend 'tpu_driver' is not in the list of known backends", NULL, NULL },
	{ "node-no-client", "tpu-node-retired", IN_JAX, "has no attribute 'get_tpu_client'", "This jaxlib has no support for a local TPU, as on the old Colab runtime.", "tpu-node-retired jaxlib-mismatch" },
	{ "node-buffer", "tpu-node-skew", IN_JAX, "argument must be *not 'jaxlib.tpu_client_extension.PyTpuBuffer'", "jax 0.3.17 did this on TPU Nodes.", NULL },
	{ "node-comparison", "tpu-node-skew", IN_JAX, "Expected comparison type FLOAT or TOTALORDER", NULL, NULL },
	{ "node-connect", "tpu-node-setup", IN_JAX, "Failed to connect to remote server at address: grpc://", "The TPU Node's driver is not running: nobody requested one on port 8475.", "tpu-node-setup tpu-node-retired" },
	{ "metadata-404", "no-tpu", 0, "Failed to fetch URL*(http status: 404)", "The metadata server answered, and knows of no TPU: this is likely not a TPU VM.", "no-tpu metadata-unreachable" },
	{ "pjrt-windows", "no-tpu", IN_JAX, "LoadPjrtPlugin is not implemented on windows*" JAX_FATAL, "Windows has no TPU runtime.", NULL },
	{ "pjrt-windows-info", NOISE, 0, "LoadPjrtPlugin is not implemented on windows", "JAX tries every backend.", NULL },
	{ "chip-driver-error", "chip-fault", 0, "SLICE_FAILURE_CHIP_DRIVER_ERROR", NULL, NULL },
	{ "chip-session-error", "chip-fault", 0, "detected TPU session error from worker {worker}", "The fault was reported by {worker}.", NULL },
	{ "chip-no-reset", "chip-fault", 0, "Device did not come back from reset", NULL, NULL },
	{ "chip-refused-reset", "chip-fault", 0, "Device did not accept reset", NULL, NULL },
	{ "chip-unhealthy", "chip-fault", 0, "Device reported as unhealthy", NULL, NULL },

	/* Driver and nodes */
	{ "no-remapping", "iommu-off", 0, "No interrupt remapping support", NULL, NULL },
	{ "vfio-probe", "iommu-off", 0, "vfio-pci: probe of {address} failed with error -22", "vfio-pci refused {address}, usually for want of an IOMMU.", NULL },
	{ "vfio-probe-newer", "iommu-off", 0, "probe with driver vfio-pci failed with error -22", NULL, NULL },
	{ "node-busy", "tpu-busy", 0, "open(/dev/vfio/{group}): Device or resource busy", "Another process has /dev/vfio/{group} open.", "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller" },
	{ "accel-busy", "tpu-busy", 0, "open(/dev/accel{index#}): Device or resource busy", "Another process has /dev/accel{index} open.", "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller" },
	{ "accel-owned", "tpu-busy", 0, "open(/dev/accel{index#}): Operation not permitted", "On /dev/accel{index} that means busy, even for root. It is no matter of permissions.", "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller" },
	{ "accel-owned-older", "tpu-busy", 0, "Couldn't open device: /dev/accel{index#} (Operation not permitted)", "On /dev/accel{index} that means busy, even for root. It is no matter of permissions.", "tpu-busy holder-hidden runtime-service-owns-tpu held-by-caller" },
	{ "accel-denied", "device-permission", 0, "open(/dev/accel{index#}): Permission denied", "This user may not open /dev/accel{index}.", NULL },
	{ "vfio-denied", "device-permission", 0, "open(/dev/vfio/{group}): Permission denied", "This user may not open /dev/vfio/{group}.", NULL },
	{ "accel-denied-older", "device-permission", 0, "Couldn't open device: /dev/accel{index#} (Permission denied)", "This user may not open /dev/accel{index}.", NULL },
	{ "accel-absent", "device-node-missing", 0, "open(/dev/accel{index#}): No such", "/dev/accel{index} is not there.", "container-no-devices device-node-missing kernel-lacks-driver driver-not-bound" },
	{ "vfio-absent", "device-node-missing", 0, "open(/dev/vfio/{group}): No such", "/dev/vfio/{group} is not there.", "container-no-devices device-node-missing driver-not-bound iommu-off" },
	{ "accel-absent-older", "device-node-missing", 0, "Couldn't open device: /dev/accel{index#} (No such", "/dev/accel{index} is not there.", "container-no-devices device-node-missing kernel-lacks-driver driver-not-bound" },

	/* Frameworks */
	{ "jaxlib-absent", "jaxlib-mismatch", IN_JAX, "jax requires jaxlib to be installed", NULL, NULL },
	{ "jaxlib-too-old", "jaxlib-mismatch", IN_JAX, "jaxlib is version {jaxlib}, but this version of jax requires version >= {minimum}", "jaxlib {jaxlib} is older than the {minimum} that jax needs.", NULL },
	{ "jaxlib-too-new", "jaxlib-mismatch", IN_JAX, "jaxlib version {jaxlib} is newer than and incompatible with jax version {jax}", "jaxlib {jaxlib} is newer than jax {jax}.", NULL },
	{ "xlac-symbol", "torch-xla-mismatch", IN_TORCH, "_XLAC.cpython-{tag}: undefined symbol", NULL, NULL },
	{ "xlac-cuda-symbol", "torch-xla-mismatch", IN_TORCH, "_XLAC_cuda_functions.{tag}: undefined symbol", NULL, NULL },
	{ "numpy-array-api", "numpy-abi", COMMON, "_ARRAY_API not found", "A module built for NumPy 1 met NumPy 2.", NULL },
	{ "numpy-1-module", "numpy-abi", COMMON, "A module that was compiled using NumPy 1.x cannot be run in", NULL, NULL },
	{ "numpy-too-old", "numpy-abi", WEAK, "module compiled against API version*but this version of numpy is", NULL, NULL },
	{ "glibc-too-old", "shared-library-missing", COMMON, "version GLIBC_{glibc} not found", "The wheel needs glibc {glibc}.", NULL },
	{ "libstdc++-too-old", "shared-library-missing", WEAK, "version GLIBCXX_{glibcxx} not found", "The wheel needs a libstdc++ with GLIBCXX_{glibcxx}.", NULL },
	{ "libpython-absent", "shared-library-missing", COMMON, "libpython{python}.so.{suffix}: cannot open shared object file", "torch_xla links against libpython{python}, which this Python does not offer.", NULL },
	{ "libmkl-absent", "shared-library-missing", COMMON, "Error: libmkl_{name}: cannot open shared object file", "torch needs Intel's MKL, which the package mkl provides.", NULL },
	{ "libopenblas-absent", "shared-library-missing", COMMON, "libopenblas.so.{suffix}: cannot open shared object file", "torch needs OpenBLAS.", NULL },
	{ "libtpu-unloadable", "libtpu-missing", 0, "Error: libtpu.so: cannot open shared object file", NULL, NULL },
	{ "library-absent", "shared-library-missing", WEAK, "Error: lib{library}: cannot open shared object file", "lib{library} is not installed.", NULL },
	{ "cpu-feature", "shared-library-missing", IN_JAX, "This version of jaxlib was built using {feature} instructions", "This CPU lacks {feature}.", NULL },
	{ "libtpu-no-accessor", "libtpu-broken", 0, "module 'libtpu' has no attribute '", "The libtpu package has lost its files, or is TensorFlow's.", "libtpu-broken tensorflow-conflict" },
	{ "libtpu-bad-header", "libtpu-broken", 0, "libtpu.so: invalid ELF header", NULL, NULL },
	{ "libtpu-short", "libtpu-broken", 0, "libtpu.so: file too short", NULL, NULL },
	{ "libtpu-no-api", "libtpu-broken", 0, "GetPjrtApi not found in {path}", "{path} is not a PJRT plugin.", "libtpu-broken libtpu-mismatch libtpu-path-invalid" },
	{ "libtpu-not-found-fatal", "libtpu-missing", IN_JAX, "Failed to open libtpu.so*" JAX_FATAL, "No package or variable supplied a libtpu.", NULL },
	{ "libtpu-not-found-error", "libtpu-missing", IN_JAX, "RuntimeError: " JAX_INIT "INTERNAL: Failed to open libtpu.so", "No package or variable supplied a libtpu.", NULL },
	{ "libtpu-not-found-raised", "libtpu-missing", IN_JAX, "failed to initialize: INTERNAL: Failed to open libtpu.so", "No package or variable supplied a libtpu.", NULL },
	{ "libtpu-package-unloadable", "libtpu-broken", 0, "Failed to open /{path}-packages/libtpu/libtpu.so:*cannot open shared object file", "The package is there and its library is not.", "libtpu-broken libtpu-missing" },
	{ "libtpu-path-unloadable", "libtpu-path-invalid", 0, "Failed to open /{path}libtpu.so:*cannot open shared object file", "/{path}libtpu.so does not exist.", "libtpu-path-invalid libtpu-broken" },
	{ "libtpu-no-module", "libtpu-missing", 0, "ModuleNotFoundError: No module named 'libtpu'", NULL, NULL },
	{ "libtpu-not-found-torch", "libtpu-missing", IN_TORCH, "Error: libtpu not found", NULL, NULL },
	{ "vllm-no-backend", "no-framework", FAILS, "tpu_inference not found, please install tpu_inference", "vLLM prints this for any failure to import tpu_inference. The package to install is vllm-tpu.", NULL },
	{ "pjrt-struct-size", "libtpu-mismatch", FAILS, "Unexpected PJRT_{structure} size: expected", "libtpu is newer than the framework.", "libtpu-mismatch tensorflow-conflict framework-conflict" },
	{ "pjrt-version", "libtpu-mismatch", FAILS, "Mismatched PJRT plugin PJRT API*version ({plugin}) and framework PJRT API*version {framework})", "libtpu speaks PJRT {plugin} and the framework {framework}.", "libtpu-mismatch framework-conflict tensorflow-conflict" },
	{ "pjrt-too-old", "libtpu-mismatch", FAILS, "Plugin PJRT API version {plugin} is older than the minimum supported version", "libtpu is too old for the framework.", NULL },
	{ "libtpu-symbol", "libtpu-mismatch", FAILS, "not available in this library.", NULL, "libtpu-mismatch tensorflow-conflict" },
	{ "pallas-age", "libtpu-mismatch", FAILS | IN_JAX, "Pallas TPU requires a*libtpu version", "libtpu is too old for this JAX's Pallas kernels.", NULL },
	{ "mosaic-version", "libtpu-mismatch", FAILS, "Failed to deserialize the Mosaic module*Unsupported version", "libtpu is too old for this JAX's Pallas kernels.", NULL },
	{ "absurd-allocation", "libtpu-mismatch", FAILS, "tcmalloc: large alloc {bytes#} bytes == (nil)", "A failed request for {bytes} bytes points to binaries from different releases.", NULL },
	{ "tf-no-platform", "libtpu-mismatch", FAILS | IN_TENSORFLOW, "No TPU platform found. Platform manager status: OK", NULL, NULL },
	{ "tf-warning", NOISE, 0, "`tensorflow` can conflict with `torch-xla`", "torch_xla says so of any TensorFlow; only a TPU build does conflict.", NULL },
	{ "platform-twice", "framework-conflict", 0, "TPU platform already registered", NULL, "framework-conflict tensorflow-conflict" },
	{ "pjrt-twice", "framework-conflict", 0, "PJRT_Api already exists for device type tpu", NULL, "framework-conflict tensorflow-conflict" },
	{ "proto-twice", "framework-conflict", 0, "File already exists in database: tsl/", NULL, "tensorflow-conflict framework-conflict" },
	{ "proto-twice-other", "framework-conflict", WEAK, "File already exists in database: {file}", NULL, "tensorflow-conflict framework-conflict" },
	{ "ioctl-failed", "tensorflow-conflict", FAILS, "TPU initialization failed: ioctl failed", "Colab showed this with TensorFlow and JAX in one process.", "tensorflow-conflict framework-conflict" },
	{ "vllm-two-platforms", "framework-conflict", 0, "Only one platform plugin can be activated, but got:", "vLLM picks the TPU whenever libtpu can be imported, even on a GPU host.", NULL },
	{ "tf-no-kernel", "tensorflow-no-tpu", 0, "No OpKernel was registered to support Op 'ConfigureDistributedTPU'", "No TPU was registered with TensorFlow.", "tensorflow-no-tpu container-no-devices no-tpu" },
	{ "tf-unregistered", "tensorflow-no-tpu", 0, "No TPU platform registered", NULL, "tensorflow-no-tpu libtpu-missing no-tpu" },
	{ "tf-no-name", "tensorflow-resolver", IN_TENSORFLOW, "Please provide a TPU Name to connect to", NULL, NULL },
	{ "tf-no-lookup", "tensorflow-resolver", IN_TENSORFLOW, "Could not lookup TPU metadata from name", NULL, NULL },
	{ "config-name-gone", "removed-api", IN_JAX, "cannot import name 'config' from 'jax.config'", NULL, NULL },
	{ "config-module-gone", "removed-api", IN_JAX, "No module named 'jax.config'", NULL, NULL },

	/* Environment */
	{ "backend-unlisted", "platform-invalid", IN_JAX, "is not in the list of known backends*" JAX_FATAL, "JAX_PLATFORMS takes lower-case names, with no blanks around the commas.", NULL },
	{ "backend-unlisted-error", "platform-invalid", IN_JAX, "RuntimeError: Unable to initialize backend *': Backend *is not in the list of known backends", "JAX_PLATFORMS names a backend that is not installed, or is not in lower case without blanks.", NULL },
	{ "backend-not-tried-newer", "platform-forced-cpu", IN_JAX, "Unknown backend tpu. Available backends are", "The TPU was asked for and never tried.", "platform-forced-cpu libtpu-missing" },
	{ "backend-not-tried", "platform-forced-cpu", IN_JAX, "RuntimeError: Unknown backend tpu$", "The TPU was asked for and never tried.", "platform-forced-cpu libtpu-missing" },
	{ "backend-unknown", "platform-invalid", IN_JAX, "Unknown backend '{name}'" JAX_FATAL, NULL, NULL },
	{ "backend-name-unknown", "platform-invalid", IN_JAX, "Unknown backend {name}. Available backends are", "JAX has no backend '{name}'; look at JAX_PLATFORM_NAME.", NULL },
	{ "backend-name-unknown-older", "platform-invalid", IN_JAX | WEAK, "RuntimeError: Unknown backend {name}", "JAX has no backend '{name}'; look at JAX_PLATFORM_NAME.", NULL },
	{ "platforms-vllm", "platform-invalid", IN_JAX, "for JAX_PLATFORMS. Valid options", NULL, NULL },
	{ "client-options", "platform-invalid", IN_JAX, "separators for option in jax_pjrt_client_create_options", "JAX_PJRT_CLIENT_CREATE_OPTIONS takes key:value pairs joined by semicolons.", NULL },
	{ "device-unset", "platform-invalid", IN_TORCH, "$PJRT_DEVICE is not set", "PJRT_DEVICE is empty, or the default is switched off.", NULL },
	{ "device-unknown", "platform-invalid", IN_TORCH, "Unknown PJRT_DEVICE", "It must be exactly TPU, in capitals.", NULL },
	{ "device-no-plugin", "platform-invalid", IN_TORCH, "No PjRtPlugin registered for: {device}", "PJRT_DEVICE is '{device}' and must be exactly TPU.", NULL },
	{ "device-legacy", "platform-invalid", IN_TORCH, "TPU_LEGACY client is no longer available", NULL, NULL },
	{ "load-disabled", "libtpu-load-disabled", 0, "TPU_LOAD_LIBRARY=0, not loading libtpu", NULL, NULL },
	{ "load-disabled-older", "libtpu-load-disabled", 0, "load library override is not set", "One old release said this of TPU_LOAD_LIBRARY=0.", NULL },
	{ "library-path-absent", "libtpu-path-invalid", WARNS, "TPU_LIBRARY_PATH is set to a non-existent path: {path}", "JAX ignores {path} and looks further.", NULL },
	{ "hostnames-placeholder", "metadata-unreachable", 0, "WARNING: could not determine TPU", "That text is what libtpu puts in place of an answer from the metadata server.", "metadata-unreachable no-tpu" },
	{ "hostname-invalid", "topology-env-invalid", 0, "unexpected worker hostname '{host}' from env var TPU_WORKER_HOSTNAMES", "'{host}' must be a bare name or address, without a port.", NULL },
	{ "mesh-length", "topology-env-invalid", IN_TORCH, "Mesh shape '{bounds}' should be length 3", "The bounds '{bounds}' must be three numbers.", NULL },
	{ "type-unknown", "topology-env-invalid", 0, "Failed to find host bounds for accelerator type:", "TPU_ACCELERATOR_TYPE is wrong, or newer than this libtpu.", "topology-env-invalid stack-too-old" },
	{ "type-unparsed", "topology-env-invalid", IN_TORCH, "Failed to parse TPU version from metadata", NULL, "topology-env-invalid stack-too-old" },
	{ "one-address", "process-addresses-preset", FAILS, "worker_addresses specified. Expected {expected#} worker addresses, got 1.", "{expected} processes were launched with the address of one.", "process-addresses-preset topology-env-invalid" },
	{ "address-count", "topology-env-invalid", 0, "worker_addresses specified. Expected {expected#} worker addresses, got {got#}", "The bounds describe {expected} processes, and {got} addresses were given.", NULL },
	{ "xla-unknown-flag", "flag-invalid", 0, "Unknown flag in XLA_FLAGS: {flag}", NULL, NULL },
	{ "xla-unknown-flags", "flag-invalid", 0, "Unknown flags in XLA_FLAGS: {flag}", NULL, NULL },
	{ "xla-flags-file", "flag-invalid", 0, "to read flags for environment variable \"XLA_FLAGS\"", "XLA_FLAGS does not start with a dash, so XLA took it for a file name.", NULL },
	{ "xla-flag-value", "flag-invalid", WEAK, "Couldn't interpret value {value} for flag {name}", "The flag {name} cannot be {value}.", NULL },
	{ "libtpu-unknown-flag", "flag-invalid", 0, "ERROR: Unknown command line flag '{flag}'", NULL, "flag-invalid tensorflow-conflict libtpu-mismatch" },
	{ "xrt-unset", "xrt-obsolete", FAILS | IN_TORCH, "Missing XLA configuration", NULL, "xrt-obsolete no-tpu" },
	{ "xrt-device-count", "xrt-obsolete", FAILS | IN_TORCH, "num_tpu_devices_per_task()", "This XRT release assumes other chips than the host has.", NULL },
	{ "xrt-run-step", "xrt-obsolete", FAILS | IN_TORCH, "method \"RunStep\" not implemented", NULL, NULL },
	{ "preload-absent", "preload-broken", 0, "ld.so: object '{object}' from LD_PRELOAD cannot be preloaded", "{object} is missing. Programs run on without it.", NULL },
	{ "invalid-free", "preload-broken", FAILS | COMMON, "Attempt to free invalid pointer", "tcmalloc, which TPU VMs used to preload, clashes with the framework's allocator.", NULL },
	{ "metadata-timeout", "metadata-unreachable", 0, "Failed to fetch URL*Timeout was reached", NULL, NULL },
	{ "metadata-no-route", "metadata-unreachable", 0, "Failed to fetch URL*Couldn't", NULL, "metadata-unreachable no-tpu" },
	{ "metadata-no-route-newer", "metadata-unreachable", 0, "Failed to fetch URL*Could not", NULL, "metadata-unreachable no-tpu" },
	{ "metadata-requests", "metadata-unreachable", 0, "Max retries exceeded with url: /computeMetadata/v1/instance/attributes/", NULL, "metadata-unreachable no-tpu" },
	{ "metadata-proxy", "metadata-unreachable", 0, "Max retries exceeded with url: http://metadata.google.internal/computeMetadata/v1/instance/attributes/", "The request went to a proxy.", NULL },
	{ "metadata-torch", "metadata-unreachable", 0, "Error: Failed to get TPU metadata", NULL, "no-tpu metadata-unreachable" },
	{ "agent-port", "container-no-host-network", 0, "Failed to connect to {host}:8353", NULL, NULL },
	{ "no-ipv6", "container-no-host-network", 0, "does not have an IPv6 loopback (::1) interface", NULL, NULL },

	/* The lock */
	{ "lock-holder", "tpu-busy", 0, "already in use by process with pid {pid#}.", "PID {pid} has the TPU open.", "tpu-busy runtime-service-owns-tpu held-by-caller tensorflow-conflict" },
	/* Without the full stop the number may be cut short, and must not reach a `kill`. */
	{ "lock-holder-cut", "tpu-busy", 0, "already in use by process with pid", NULL, "tpu-busy runtime-service-owns-tpu held-by-caller tensorflow-conflict" },
	{ "lock-unopenable", "lockfile-unopenable", 0, "The TPU is already in use by another process probably owned by another user", "libtpu could not open its lock file. No holder need exist.", LOCKED },
	{ "lock-other-user", "lockfile-unopenable", 0, "libtpu.so already in use by another process probably owned", "This release says the same of a held lock and of a lock file that it cannot open.", LOCKED },
	{ "lock-oldest", "holder-hidden", 0, "libtpu.so already in use by another process", "This release says the same of a held lock and of a lock file that it cannot open.", "tpu-busy holder-hidden lockfile-unopenable tensorflow-conflict" },
	{ "lock-misspelt", "holder-hidden", WARNS, "libtpu.so already in used by another process", "Programs have been seen to work in spite of this line.", "tpu-busy holder-hidden lockfile-unopenable" },
	{ "lock-held", "holder-hidden", 0, "Internal error when accessing libtpu multi-process lockfile", "A live process holds the lock. Removing the file, as the message advises, frees nothing.", "holder-hidden tpu-busy held-by-caller" },

	/* Limits */
	{ "mmap-memlock", "memlock-low", 0, "Couldn't mmap: Resource temporarily unavailable", "The limit on locked memory refused the mapping.", NULL },
	{ "mmap-no-memory", "memlock-low", 0, "Couldn't mmap: Cannot allocate memory", "A limit refused the mapping: the one on address space (ulimit -v), or on locked memory.", NULL },
	{ "mmap-forbidden", "memlock-low", 0, "Couldn't mmap: Operation not permitted", "The limit on locked memory is likely 0.", NULL },
	{ "memlock-kernel", "memlock-low", 0, "RLIMIT_MEMLOCK ({limit#}) exceeded", "The limit is {limit} bytes.", NULL },
	{ "no-space", "disk-full", WEAK, "No space left on device", NULL, NULL },
	{ "log-denied", "log-dir-unwritable", 0, "Could not open the log file '{path}': Permission denied", "The program runs on without its driver log.", NULL },
	{ "shm-broadcast", NOISE, 0, "No available shared memory broadcast block found", "vLLM says this while a worker compiles; if it never ends, that worker hangs.", NULL },
	{ "shm-bus-error", "shm-small", WEAK, "might be caused by insufficient shared memory (shm)", NULL, NULL },
	{ "hugepages", "hugepages-off", 0, "Transparent hugepages are not enabled", NULL, NULL },

	/* The program */
	{ "spawn-late", "spawn-misuse", IN_TORCH, "Runtime is already initialized. Do not use the XLA device before calling", NULL, NULL },
	{ "spawn-replicate", "spawn-misuse", IN_TORCH, "Cannot replicate if number of devices ({devices#}) is different from", "The XLA device was used before spawn.", NULL },
	{ "nprocs-ignored", NOISE, 0, "Unsupported nprocs ({nprocs}), ignoring", "This release ignores the value and uses every chip.", NULL },
	{ "nprocs", "spawn-misuse", IN_TORCH, "Unsupported nprocs ({nprocs})", "nprocs is {nprocs}, and must be 1 or None.", NULL },
	{ "fork", "fork-after-init", IN_JAX, "os.fork() was called. os.fork() is incompatible with multithreaded code", NULL, NULL },
	{ "oom-figures", "device-oom", 0, "Ran out of memory in memory space {space}. Used {used} of {capacity} *capacity by {over}", "It needs {used} of {space}, and a chip has {capacity}.", NULL },
	{ "oom", "device-oom", 0, "Ran out of memory in memory space {space}", NULL, NULL },
	{ "oom-reserve", "device-oom", 0, "Attempting to reserve {size} at the bottom of memory", "{size} could not be reserved.", NULL },
	{ "oom-allocate", "device-oom", 0, "Attempting to allocate {size}. That was not possible", "{size} could not be allocated.", NULL },
	{ "core-halted", "core-halted", 0, "Core halted unexpectedly", NULL, NULL },
	{ "continuator-halted", "core-halted", 0, "The program continuator has halted unexpectedly", NULL, NULL },

	/* The slice */
	{ "slow-start", "slice-needs-all-workers", FAILS | IN_JAX, "TPU backend initialization is taking more than", "This is only a timer.", "slice-needs-all-workers metadata-unreachable peer-unreachable" },
	{ "initialize-late", "distributed-init", IN_JAX, "distributed.initialize() must be called before any JAX", NULL, NULL },
	{ "initialize-twice", "distributed-init", IN_JAX, "distributed.initialize should only be called once", NULL, NULL },
	{ "initialize-missing", "distributed-init", IN_JAX, "Distributed system is not available; please initialize it via", NULL, NULL },
	{ "no-coordinator", "distributed-init", IN_JAX, "coordinator_address should be defined", "No cluster was detected.", NULL },
	{ "coordinator-name", "peer-unreachable", IN_JAX, "Failed to recognize coordinator address {address}", "{address} did not resolve in time.", NULL },
	{ "peer-poll", "peer-unreachable", 0, "CoordinationService/PollForError", NULL, NULL },
	{ "peer-register", "peer-unreachable", 0, "CoordinationService/RegisterTask", NULL, NULL },
	{ "peer-heartbeat", "peer-unreachable", 0, "CoordinationService/Heartbeat", NULL, NULL },
	{ "peer-barrier", "peer-unreachable", 0, "Barrier timed out", NULL, NULL },
	{ "peer-fatal", "peer-unreachable", IN_JAX, "the JAX distributed service detected fatal errors", NULL, NULL },
	{ "peer-port", "peer-unreachable", 0, "Failed to connect to {host}:8471", "{host} did not answer.", NULL },
	{ "peer-mesh", "peer-unreachable", IN_TORCH, "mesh_service.cc*WaitForConnected(", NULL, "peer-unreachable xrt-obsolete" },

	/* Symptoms */
	{ "no-device", "no-device-found", 0, "No ba16c7433 device found", NULL, NO_DEVICE },
	{ "no-device-named", "no-device-found", 0, "TPU initialization failed: No {family} device found", NULL, NO_DEVICE },
	{ "no-hardware", "no-device-found", 0, "No hardware is found. Using default TPU version", NULL, "driver-not-bound no-tpu kernel-lacks-driver container-no-devices" },
	{ "no-platform", "no-device-found", 0, "No TPU Platform available", NULL, "kernel-lacks-driver driver-not-bound no-tpu libtpu-missing" },
	{ "no-platform-fatal", "no-device-found", IN_JAX, "TpuPlatform is not available." JAX_FATAL, NULL, "libtpu-missing no-tpu tpu-busy" },
	{ "no-topology", "no-device-found", 0, "Failed to get global TPU topology", NULL, "driver-not-bound container-no-devices iommu-off metadata-unreachable" },
	{ "no-devices", "no-device-found", IN_JAX, "Backend 'tpu' provides no devices", NULL, NO_DEVICE },
	{ "fallback", "cpu-fallback", IN_JAX, "No GPU/TPU found, falling back to CPU", "Any machine without an accelerator prints this too.", FALLBACK },
	{ "fallback-with-chip", "cpu-fallback", IN_JAX, "A Google TPU may be present on this machine, but either a TPU-enabled jaxlib or libtpu is not installed", "JAX saw a chip. It says this for any failure to start it.", "libtpu-missing tpu-busy holder-hidden lockfile-unopenable libtpu-broken driver-not-bound tensorflow-conflict" },
	{ "fallback-torch", "cpu-fallback", IN_TORCH, "Defaulting to PJRT_DEVICE=CPU", NULL, "libtpu-missing no-tpu stack-too-old" },
	{ "fallback-mesh", "cpu-fallback", 0, "Insufficient devices for {shape} mesh: found 1,", "One device is what a CPU shows.", FALLBACK },
	{ "fallback-reshape", "cpu-fallback", WEAK, "cannot reshape array of size 1 into shape", "If the array is jax.devices(), one device is what a CPU shows.", FALLBACK },
	{ "fallback-vllm", "cpu-fallback", 0, "Failed to infer device type", "vLLM found no platform; on a TPU host, libtpu could not be imported.", "libtpu-missing libtpu-broken no-tpu" },
	{ "fallback-verify", "cpu-fallback", 0, "tpudoctor-verify: fell back to {platform}", NULL, FALLBACK " platform-forced-cpu" },
	{ "verify-count", "chips-missing", 0, "tpudoctor-verify: saw {seen#} devices where {expected#} were expected", NULL, NULL },
	{ "verify-product", "chip-fault", 0, "tpudoctor-verify: wrong result on", NULL, NULL },
	{ "verify-alone", "slice-needs-all-workers", FAILS, "tpudoctor-verify: no answer on a slice", NULL, "slice-needs-all-workers peer-unreachable metadata-unreachable" },
	{ "verify-hang", "init-failed", 0, "tpudoctor-verify: no answer", NULL, "metadata-unreachable chip-fault" },
	{ "verify-crash", "runtime-crash", 0, "tpudoctor-verify: the framework was killed by signal", NULL, "libtpu-mismatch tensorflow-conflict preload-broken" },
	{ "verify-failure", "init-failed", 0, "tpudoctor-verify: the framework exited", NULL, NULL },
	{ "jax-init-fatal", "init-failed", IN_JAX, JAX_INIT "{reason*}" JAX_FATAL, "The reason given: {reason}", NULL },
	{ "jax-init-raised", "init-failed", IN_JAX, "RuntimeError: " JAX_INIT "{reason*}", "The reason given: {reason}", NULL },
	{ "jax-init-later", "init-failed", IN_JAX, "Backend 'tpu' failed to initialize: {reason*}", "The reason given: {reason}", NULL },
	{ "jax-init-requested", "init-failed", IN_JAX, "Requested backend tpu, but it failed to initialize: {reason*}", "The reason given: {reason}", NULL },
	{ "libtpu-init", "init-failed", 0, "TPU initialization failed: {reason*}", "The reason given: {reason}", NULL },
	{ "system-init", "init-failed", 0, "Failed to initialize TPU system with error: {reason*}", "The reason given: {reason}", NULL },
	{ "import-init", "init-failed", WARNS | IN_JAX, "cloud_tpu_init failed: {reason*}", "The import went on. In spite of the words, this usually lies in the environment.", NULL },
	{ "plugin-error", "init-failed", WARNS | IN_JAX | WEAK, "Jax plugin configuration error: {reason*}", "Start-up went on without that plugin.", NULL },
	{ "fatal-signal", "runtime-crash", 0, "received by PID {pid#} (TID {thread#}) on cpu", NULL, "libtpu-mismatch tensorflow-conflict preload-broken" },
	{ "init-unfinished", "runtime-crash", 0, "InitGoogle() has not finished yet", NULL, "libtpu-mismatch tensorflow-conflict" },
	{ "failed-check", "runtime-crash", WEAK, "] Check failed: {reason*}", NULL, NULL },
	{ "failed-status", "runtime-crash", WEAK, "] Non-OK-status: {reason*}", NULL, NULL },

	/* Harmless lines */
	{ "metric-port", NOISE, 0, "Could not set metric server port", "Only the metrics server is affected.", NULL },
	{ "early-logging", NOISE, 0, "Logging before InitGoogle() is written to STDERR", "The runtime always starts so.", NULL },
	{ "early-logging-absl", NOISE, 0, "All log messages before absl::InitializeLog() is called", "The runtime always starts so.", NULL },
	{ "oauth", NOISE, 0, "oauth2_credentials.cc", "The runtime does not need these credentials.", NULL },
	{ "cuda-factory", NOISE, 0, "Unable to register cu{library} factory", "That is about GPUs.", NULL },
	{ "cuda-init", NOISE, 0, "failed call to cuInit", "That is about GPUs.", NULL },
	{ "placer-twice", NOISE, 0, "computation placer already registered", "Two XLA builds in one process say this, and work.", NULL },
	{ "probe-tpu-platform", NOISE, 0, JAX_INIT "*TpuPlatform is not available", "JAX tries every backend. This matters only on a TPU host.", NULL },
	{ "probe-libtpu", NOISE, 0, JAX_INIT "INTERNAL: Failed to open libtpu.so", "JAX tries every backend. This matters only on a TPU host.", NULL },
	{ "probe-tpu-driver", NOISE, 0, "Unable to initialize backend 'tpu_driver'", "JAX tries every backend.", NULL },
	{ "probe-cuda", NOISE, 0, "Unable to initialize backend 'cuda'", "That is about GPUs.", NULL },
	{ "probe-rocm", NOISE, 0, "Unable to initialize backend 'rocm'", "That is about GPUs.", NULL },
	{ "probe-gpu", NOISE, 0, "Unable to initialize backend 'gpu'", "That is about GPUs.", NULL },
	{ "pjrt-versions", NOISE, 0, "The PJRT plugin has PJRT API version", "The two numbers need not be equal.", NULL },
	{ "pjrt-found", NOISE, 0, "GetPjrtApi was found for tpu at {path}", "It only says which libtpu was chosen.", NULL },
	{ "libtpu-chosen", NOISE, 0, "Libtpu path is: {path}", "It only says which libtpu was chosen.", NULL },
	{ "device-chosen", NOISE, 0, "libtpu.so and TPU device found. Setting PJRT_DEVICE=TPU", "This is torch_xla's normal start.", NULL },
	{ "pjrt-default", NOISE, 0, "PJRT is now the default runtime", "This is a notice.", NULL },
	{ "xrt-notice", NOISE, 0, "XRT configuration not detected", "This is a notice.", NULL },
	{ "tf-no-library", NOISE, 0, "This is expected if TPU is not used", "It matters only if TensorFlow is to use the TPU.", NULL },
	{ "large-allocation", NOISE, 0, "tcmalloc: large alloc {bytes#} bytes == 0x", "The allocation succeeded.", NULL },
	{ "unknown-op", NOISE, 0, "for unknown op: TPU", "TensorFlow lists kernels that it does not use.", NULL },
	{ "device-info", NOISE, 0, "failures while refreshing {family} device info from files", "Healthy hosts log this too.", NULL },
	{ "proxy-notice", NOISE, 0, "JAX detected proxy variable(s) in the environment", "JAX says so even of no_proxy. It matters only if initialize() then hangs.", NULL },
	{ "metrics-idle", NOISE, 0, "Libtpu metrics unavailable", "tpu-info has metrics only while a job runs.", NULL },
};
/* clang-format on */

const size_t signature_count = ARRAY_SIZE(signatures);

const struct signature *signature_find(const char *id)
{
	foreach_array (signature, signatures)
		if (streq(signature->id, id))
			return signature;
	return NULL;
}

bool rule_has_signature(const char *rule_id)
{
	foreach_array (signature, signatures)
		if (streq(signature->rule, rule_id))
			return true;
	return false;
}
