"""Hosts and the answer that `tpudoctor check` owes on each. The answers are model-labelled."""

import os
import shutil

from host import LOCKFILE, mknod, write
from packages import JAX, TORCH_XLA

OLD_JAX = ("jax==0.3.25", "jaxlib==0.3.25", "numpy==1.23.5")

# Hosts on which the TPU will start


def healthy_v5e(h):
    """Four v5e chips behind VFIO, and jax[tpu]."""
    h.tpu("v5e")
    h.jax()
    h.expect(None, chips=("v5e", 4))


def healthy_v4(h):
    """Four v4 chips as /dev/accel*, and PyTorch/XLA."""
    h.tpu("v4")
    h.venv(*TORCH_XLA)
    h.env["PJRT_DEVICE"] = "TPU"
    h.expect(None, chips=("v4", 4))


def healthy_7x(h):
    """Eight PCI functions are four chips, and IOMMU groups do not start at 0."""
    h.tpu("7x", first_group=9)
    h.jax()
    h.expect(None, chips=("7x", 4))


def healthy_colab(h):
    """Colab as shipped: one chip under 2,2,1 bounds, and a libtpu off both frameworks' pins."""
    h.tpu("v5e", 1)
    h.colab(COLAB_TPU_1VM="1", TPU_SKIP_MDS_QUERY="1", TPU_ACCELERATOR_TYPE="v5e-1", TPU_WORKER_ID="0",
            TPU_CHIPS_PER_HOST_BOUNDS="2,2,1", TPU_HOST_BOUNDS="1,1,1", TPU_WORKER_HOSTNAMES="localhost")
    h.venv("jax==0.7.2", "jaxlib==0.7.2", "libtpu==0.0.21.1", "numpy==2.1.3", "torch==2.9.0+cpu", "torch-xla==2.9.0")
    h.expect(None, may_warn=["libtpu-mismatch"], chips=("v5e", 1))


def own_leftover_lockfile(h):
    """An unlocked lock file that this user can open is harmless."""
    h.tpu("v6e")
    h.jax()
    write(LOCKFILE, "", 0o600, "alice")
    h.expect(None, never_advises=[LOCKFILE])


def tensorflow_cpu_beside_jax(h):
    """tensorflow-cpu never takes the TPU."""
    h.tpu("v5p")
    h.jax("tensorflow-cpu==2.20.0")
    h.expect(None)


def busy_but_allowed(h):
    """A node health check runs while a job trains."""
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold()
    h.expect(None, "--allow-busy")


def own_notebook_holds_it(h):
    """`!tpudoctor check` in a notebook whose kernel uses the TPU through JAX."""
    h.tpu("v5e", holdable=True)
    h.jax()
    h.expect(None, finds=["held-by-caller"], inside_job=["libtpu/libtpu.so", "jaxlib/_jax.so"])


def monitoring_pod(h):
    """A DaemonSet's Pod judges the node: it has no nodes and no Python, and a job is training."""
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold()
    shutil.rmtree("/dev/vfio")
    h.container(KUBERNETES_SERVICE_HOST="127.0.3.1", PATH="/usr/local/bin:/usr/bin", VIRTUAL_ENV="")
    h.expect(None, "--scope", "node", own_pids=True, chips=("v5e", 4))


def pathways_client(h):
    """The TPUs are remote, on purpose."""
    h.jax("pathwaysutils==0.1.13")
    h.env.update(JAX_PLATFORMS="proxy", JAX_BACKEND_TARGET="grpc://127.0.2.2:29000")
    h.expect(None, finds=["remote-backend"])


def unused_framework_is_broken(h):
    """JAX works, and the preinstalled torch_xla no longer matches torch."""
    h.tpu("v5e")
    h.jax("torch==2.15.0", "torch_xla==2.9.0")
    h.expect(None, finds=["torch-xla-mismatch"], may_warn=["libtpu-mismatch"])
    h.expect(None, "--framework", "jax", may_warn=["torch-xla-mismatch", "libtpu-mismatch"])
    h.expect("torch-xla-mismatch", "--framework", "torch")


def one_worker_of_a_slice(h):
    """A healthy worker; a program started here alone would wait for the other three."""
    h.tpu("v4", workers=4, worker=2)
    h.jax()
    h.expect(None, finds=["slice-needs-all-workers"], advises=["--worker=all"])


def next_boot_loses_the_driver(h):
    """A newer kernel without the TPU modules is installed and not yet booted."""
    h.tpu("v3")
    h.jax()
    h.kernel("99.1.0-1021-gcp", tpu_modules=False)
    h.expect(None, finds=["kernel-upgrade-pending"], mentions=["99.1.0-1021-gcp"])


def untuned_host(h):
    """Hugepages are off and root made the log directory: warnings, not failures."""
    h.tpu("v6e")
    h.jax()
    write("/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n")
    os.mkdir("/tmp/tpu_logs", 0o755)
    h.expect(None, finds=["hugepages-off", "log-dir-unwritable"])


def tensorflow_tpu_installed(h):
    """A TPU build of TensorFlow beside jax does no harm until it is imported."""
    h.tpu("v3")
    h.jax("tensorflow-tpu==2.18.0")
    h.expect(None, finds=["tensorflow-conflict"], may_warn=["libtpu-mismatch"], advises=["tensorflow-cpu"])


# Hardware, driver, device nodes


def no_tpu(h):
    """An ordinary VM. Its Google network card is no TPU."""
    h.jax()
    h.expect("no-tpu")


def restart_lost_the_driver(h):
    """After a stop and start the VM runs a kernel that lacks the TPU modules."""
    h.tpu("v2", bound=False)
    h.kernel("5.13.0-1027-gcp", tpu_modules="v2")
    h.venv(*OLD_JAX, "libtpu-nightly==0.1.dev20221109")
    h.expect("kernel-lacks-driver", mentions=["5.13.0-1027-gcp"], chips=("v2", 4))


def wrong_image(h):
    """A v6e created with the v4 image: nothing binds the chips."""
    h.tpu("v6e", 8, bound=False)
    h.jax()
    h.expect("driver-not-bound", mentions=["v2-alpha-tpuv6e"])


def iommu_off(h):
    """vfio-pci cannot bind without an IOMMU."""
    h.tpu("v5p", bound=False, iommu=False)
    h.jax()
    h.expect("iommu-off")


def chip_fell_off_the_bus(h):
    """Three chips where the accelerator type promises four."""
    h.tpu("v5e", present=3)
    h.jax()
    h.expect("chips-missing")


def dead_chip(h):
    """The driver reports one chip as dead."""
    h.tpu("v3")
    h.jax()
    write(f"{h.functions[2]}/accel/accel2/status", "DEAD\n")
    h.expect("chip-fault", mentions=["accel2"])


def node_deleted(h):
    """The driver is bound, and one node is gone from /dev."""
    h.tpu("v4")
    h.jax()
    os.unlink("/dev/accel1")
    h.expect("device-node-missing", mentions=["/dev/accel1"])


def nodes_root_only(h):
    """The udev rule that opens the nodes to users did not run."""
    h.tpu("v5e", mode=0o600)
    h.jax()
    h.expect("device-permission", mentions=["/dev/vfio/0"])


def docker_without_devices(h):
    """The container sees the chips in sysfs and has no nodes."""
    h.tpu("v5e", nodes=False)
    h.container()
    h.jax()
    h.expect("container-no-devices", mentions=["docker"])


# Holders and the lock


def job_running(h):
    """This user's job holds the chips and the lock."""
    h.tpu("v5e", holdable=True)
    h.jax()
    pid = h.hold()
    h.expect("tpu-busy", mentions=[pid, "train.py"], advises=[pid], never_advises=[LOCKFILE, "pkill"])


def accel_held(h):
    """`open(/dev/accel0): Operation not permitted` means busy; no permission is wrong."""
    h.tpu("v3", holdable=True)
    h.jax()
    pid = h.hold(lock=False)
    h.expect("tpu-busy", mentions=[pid], never_advises=["chmod"])


def job_suspended(h):
    """Ctrl-Z left a stopped job, which a plain SIGTERM does not end."""
    h.tpu("v4", holdable=True)
    h.jax()
    pid = h.hold(then="stop")
    h.expect("tpu-busy", mentions=[pid], advises=["CONT"])


def orphaned_worker(h):
    """The trainer died and a forked data worker keeps the chips. The lock is free."""
    h.tpu("v6e", holdable=True)
    h.jax()
    pid = h.hold(then="orphan")
    h.expect("tpu-busy", mentions=[pid], never_advises=[LOCKFILE])


def other_users_job(h):
    """Without root its descriptors cannot be read, but /proc/locks names the process."""
    h.tpu("v5e", holdable=True)
    h.jax()
    pid = h.hold("bob")
    h.expect("tpu-busy", mentions=[pid, "bob"], never_advises=[LOCKFILE])


def holder_outside_the_container(h):
    """The chips are in use by a process in another PID namespace."""
    h.tpu("v5e", holdable=True)
    h.container()
    h.jax()
    h.hold()
    h.expect("holder-hidden", never_advises=["kill 0", "kill -9 0", LOCKFILE], own_pids=True)


def lockfile_left_by_sudo(h):
    """Nobody holds the lock, and this user cannot open the file."""
    h.tpu("v4")
    h.jax()
    write(LOCKFILE, "", 0o600, "root")
    h.expect("lockfile-unopenable", advises=[LOCKFILE])


def tensorflow_imported_first(h):
    """A TPU build of TensorFlow took this notebook's chips. Only --framework can say that JAX was meant."""
    h.tpu("v3", holdable=True)
    h.jax("tensorflow-tpu==2.18.0")
    mapped = ["tensorflow/libtensorflow_framework.so.2", "libtpu/libtpu.so", "jaxlib/_jax.so"]
    h.expect("tensorflow-conflict", "--framework", "jax", advises=["tensorflow-cpu"], inside_job=mapped)
    h.expect(None, finds=["tensorflow-conflict"], may_warn=["libtpu-mismatch"], inside_job=mapped)


# Limits and environment


def memlock_of_a_service(h):
    """systemd's default of 8 MiB, without CAP_IPC_LOCK."""
    h.tpu("v5e")
    h.jax()
    h.can_lock_memory = False
    h.expect("memlock-low")


def jax_forced_to_cpu(h):
    """JAX_PLATFORMS=cpu was left in the shell."""
    h.tpu("v5e")
    h.jax()
    h.env["JAX_PLATFORMS"] = "cpu"
    h.expect("platform-forced-cpu", advises=["JAX_PLATFORMS"])


def pjrt_device_in_lower_case(h):
    """PJRT_DEVICE is case-sensitive."""
    h.tpu("v4")
    h.venv(*TORCH_XLA)
    h.env["PJRT_DEVICE"] = "tpu"
    h.expect("platform-invalid", advises=["PJRT_DEVICE"])


def library_loading_disabled(h):
    """TPU_LOAD_LIBRARY=0, copied from a TensorFlow pod guide."""
    h.tpu("v4")
    h.jax()
    h.env["TPU_LOAD_LIBRARY"] = "0"
    h.expect("libtpu-load-disabled")


def visible_chip_out_of_range(h):
    """Cores were counted in place of chips. What libtpu then does is not known, so it is a warning."""
    h.tpu("v4")
    h.jax()
    h.env.update(TPU_VISIBLE_CHIPS="4,5", TPU_CHIPS_PER_PROCESS_BOUNDS="1,2,1", TPU_PROCESS_BOUNDS="1,1,1")
    h.expect(None, finds=["topology-env-invalid"], mentions=["TPU_VISIBLE_CHIPS"])


def worker_hostnames_with_ports(h):
    """libtpu rejects host:port here."""
    h.tpu("v5e", workers=2)
    h.jax()
    h.env.update(TPU_WORKER_ID="0", TPU_WORKER_HOSTNAMES="w0:8471,w1:8471")
    h.expect("topology-env-invalid", mentions=["TPU_WORKER_HOSTNAMES"])


def tpu_flag_in_xla_flags(h):
    """A libtpu flag in the wrong variable."""
    h.tpu("v5p")
    h.jax()
    h.env["XLA_FLAGS"] = "--xla_tpu_spmd_rng_bit_generator_unsafe=1"
    h.expect("flag-invalid", mentions=["LIBTPU_INIT_ARGS"])


def metadata_server_unreachable(h):
    """A container cannot reach the metadata server, and no variable describes the topology."""
    h.tpu("v5e")
    h.container(GCE_METADATA_HOST="127.0.0.1:9", GCE_METADATA_IP="127.0.0.1:9")
    h.jax()
    h.expect("metadata-unreachable")


# Packages


def plain_jax(h):
    """`pip install jax` without the tpu extra."""
    h.tpu("v5e")
    h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4")
    h.expect("libtpu-missing", advises=["jax[tpu]"])


def libtpu_gutted(h):
    """Removing libtpu-nightly took libtpu's files with it."""
    h.tpu("v5e")
    shutil.rmtree(h.jax() + "/libtpu")
    h.expect("libtpu-broken")


def jaxlib_newer_than_jax(h):
    """Only jaxlib was upgraded."""
    h.tpu("v4")
    h.venv("jax==0.4.6", "jaxlib==0.4.14", "libtpu-nightly==0.1.dev20230309", "numpy==1.24.4")
    h.expect("jaxlib-mismatch", mentions=["0.4.6", "0.4.14"])


def torch_newer_than_torch_xla(h):
    """An unpinned `pip install torch torch_xla`."""
    h.tpu("v5e")
    h.venv("torch==2.15.0", *TORCH_XLA[1:])
    h.expect("torch-xla-mismatch", advises=["2.9"])


def torch_xla_with_too_new_libtpu(h):
    """torch_xla 2.8 aborts with libtpu 0.0.23."""
    h.tpu("v5e")
    h.venv("torch==2.8.0", "torch_xla==2.8.0", "libtpu==0.0.23", "numpy==2.0.2")
    h.expect("libtpu-mismatch", mentions=["0.0.17"])


def numpy_2_under_old_jaxlib(h):
    """jaxlib before 0.4.26 cannot be imported with NumPy 2."""
    h.tpu("v3")
    h.venv("jax==0.4.23", "jaxlib==0.4.23", "libtpu-nightly==0.1.dev20231213+default", "numpy==2.0.2")
    h.expect("numpy-abi")


def venv_not_activated(h):
    """jax[tpu] is in ~/venv, and the python3 on PATH has no framework."""
    h.tpu("v5e")
    h.venv(*JAX, activate=False)
    h.expect(None, finds=["no-framework"], mentions=["venv"])
    h.expect("no-framework", "--framework", "jax")


def gpu_host_with_cpu_jax(h):
    """No TPU was ever wanted: JAX falls back to the CPU beside an NVIDIA GPU."""
    h.nvidia_gpu()
    h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4")
    h.expect("gpu-cpu-jaxlib", advises=["jax[cuda"])


def intel_npu(h):
    """/dev/accel/accel0 belongs to the kernel's own accel subsystem."""
    base = h.pci(0x8086, 0x7D1D, 0x120000, "intel_vpu")
    h.char_device(f"{base}/accel/accel0", "accel", "accel/accel0", (261, 0))
    mknod("/dev/vfio/vfio", (10, 196))
    h.jax()
    h.expect("no-tpu")


# Remote TPU Nodes


def colab_tpu_node(h):
    """JAX sees Colab's remote TPU only after setup_tpu()."""
    h.colab(COLAB_TPU_ADDR="127.0.2.2:8470", TPU_NAME="grpc://127.0.2.2:8470")
    h.venv(*OLD_JAX)
    h.expect("tpu-node-setup", mentions=["setup_tpu"])


def kaggle_tpu_node(h):
    """Kaggle's remote TPU needs a driver version requested on port 8475."""
    h.kaggle(TPU_NAME="grpc://127.0.2.2:8470")
    h.venv("jax==0.2.6", "jaxlib==0.1.57", "numpy==1.19.5")
    h.expect("tpu-node-setup", mentions=["8475"])


def colab_tpu_node_with_jax_0_3_17(h):
    """The release whose buffers raise a PyTpuBuffer TypeError on a TPU Node."""
    h.colab(COLAB_TPU_ADDR="127.0.2.2:8470")
    h.venv("jax==0.3.17", "jaxlib==0.3.15", "numpy==1.21.6")
    h.expect("tpu-node-skew", finds=["tpu-node-setup"], mentions=["0.3.17"])


def colab_tpu_node_with_current_jax(h):
    """Current JAX cannot use a TPU Node at all."""
    h.colab(COLAB_TPU_ADDR="127.0.2.2:8470")
    h.venv("jax==0.4.26", "jaxlib==0.4.26", "numpy==1.26.4")
    h.expect("tpu-node-retired")
