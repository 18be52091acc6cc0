"""The real torch_xla, TorchTPU, torchax and vLLM on simulated hosts, with libtpu.c in place of libtpu.

If LOGS names a folder, the log of each program is saved there.
"""

import glob
import json
import os
import shutil
import subprocess
from pathlib import Path

from host import USERS, has, lacks, mknod, require, write

ENVS = os.environ["FRAMEWORKS"]
STAND_IN = Path(os.environ["STAND_IN"]).read_bytes()
TRIAL = (Path(__file__).resolve().parents[2] / "src/probe/job/trial.py").read_text()
# It is opened now, because a simulated host cannot reach this machine's files by name.
LOGS = os.open(os.environ["LOGS"], os.O_RDONLY) if os.environ.get("LOGS") else None
LIBTPU_VERSIONS = {"xla29": "0.0.21", "ttpu": "0.0.50", "vllm": "0.0.48"}
LIBTPU_MODULE = """\
import os
def get_library_path():
    return os.path.join(__path__[0], "libtpu.so")
def configure_library_path():
    if not os.environ.get("TPU_LIBRARY_PATH"):
        os.environ["TPU_LIBRARY_PATH"] = get_library_path()
"""
# These keep the frameworks from asking a metadata server, or reporting their use.
OFFLINE = dict(TPU_SKIP_MDS_QUERY="1", NO_GCE_CHECK="true", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1",
               VLLM_NO_USAGE_STATS="1", VLLM_HOST_IP="127.0.0.1", RAY_USAGE_STATS_ENABLED="0",
               RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", ENABLE_RUNTIME_UPTIME_TELEMETRY="0")
PROGRAMS = {
    "xla29": "import torch\nimport torch_xla\nprint(torch.ones(2, device=torch_xla.device()).sum().item())\n",
    "ttpu": "import torch\nprint(torch.ones(2, device='tpu').sum().item())\n",
    "vllm": "import torch\nimport torchax\ntorchax.enable_globally()\nprint(torch.ones(2).to('jax').sum().item())\n",
}
BUSY = "open(/dev/vfio/0): Device or resource busy: Device or resource busy; Couldn't open iommu group /dev/vfio/0"
SLOW = 400
PATIENT = ("--probe-timeout", "60")


def _machine(h, env, generation="v6e", libtpu=True, **how):
    h.tpu(generation, **how)
    for name, minor in (("zero", 5), ("random", 8), ("urandom", 9)):
        mknod(f"/dev/{name}", (1, minor))
    for name in ("possible", "present", "online"):
        write(f"/sys/devices/system/cpu/{name}", f"0-{os.cpu_count() - 1}\n")
    write("/sys/devices/system/cpu/kernel_max", "8191\n")
    write("/home/alice/train.py", PROGRAMS[env])
    h.site = glob.glob(f"{ENVS}/{env}/lib/*/site-packages")[0]
    h.env.update(OFFLINE, VIRTUAL_ENV=f"{ENVS}/{env}", PATH=f"{ENVS}/{env}/bin:{h.env['PATH']}", PYTHONUNBUFFERED="1",
                 TPU_ACCELERATOR_TYPE=h.metadata["attributes/accelerator-type"], TPU_WORKER_ID="0", TPU_NAME="local",
                 TPU_WORKER_HOSTNAMES="localhost", TPU_HOST_BOUNDS="1,1,1", TPU_CHIPS_PER_HOST_BOUNDS="2,2,1")
    os.chown(h.site, USERS["alice"], USERS["alice"])
    if libtpu:
        version = LIBTPU_VERSIONS[env]
        write(f"{h.site}/libtpu-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: libtpu\nVersion: {version}\n")
        write(f"{h.site}/libtpu/__init__.py", LIBTPU_MODULE)
        write(f"{h.site}/libtpu/sdk.py", "")
        Path(h.site, "libtpu/libtpu.so").write_bytes(STAND_IN)


def _remove(h, *patterns):
    for pattern in patterns:
        for path in glob.glob(f"{h.site}/{pattern}"):
            shutil.rmtree(path)


def _log(h, name, command="python train.py", fails=True):
    done = h.run("bash", "-c", f"cd; exec 2>&1; {command}; exit $?", timeout=SLOW)
    log = done.stdout.replace(h.env["VIRTUAL_ENV"].encode(), b"/home/alice/venv").replace(f"{ENVS}/tools".encode(), b"/usr")
    if LOGS is not None:
        with open(os.open(f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644, dir_fd=LOGS), "wb") as saved:
            saved.write(log)
    require(bool(done.returncode) == fails, f"exit {done.returncode}: {log[-2000:].decode()}")
    return log


def _says(h, diagnosis, *args, **how):
    """Require a diagnosis, and return all that the findings say."""
    result = h.result(*args, timeout=2 * SLOW, **how)
    said = json.dumps(result["findings"])
    require(result["diagnosis"] == diagnosis, f"{args[0]} gives {result['diagnosis']}, not {diagnosis}: {said}")
    return said


def _check(h, diagnosis, *args):
    return _says(h, diagnosis, "check", *PATIENT, *args)


def _verify(h, diagnosis, *args):
    return _says(h, diagnosis, "verify", *PATIENT, "--timeout", str(SLOW), *args)


def _explain(h, diagnosis, log):
    return _says(h, diagnosis, "explain", stdin=log)


def _is_healthy(h, *frameworks):
    result = h.result("check", *PATIENT, timeout=SLOW)
    require(result["verdict"] == "ok" and result["frameworks"] == {name: {"would_start": True} for name in frameworks},
            f"{result['frameworks']}: {result['findings']}")
    # triton, which torch requires for GPUs, is left out on purpose.
    alarms = [line for f in result["findings"] if f["severity"] != "info" for line in f["evidence"] if "triton" not in line]
    require(not alarms, alarms)


def _computes_on_the_cpu(h, framework):
    done = h.run("python", "-c", TRIAL, framework, "cpu", timeout=SLOW)
    has((done.stdout + done.stderr).decode(), "device 4 of 4", "done 4")


def torch_xla_reaches_libtpu(h):
    _machine(h, "xla29")
    _is_healthy(h, "torch")
    has(_verify(h, "init-failed"), "this library is a stand-in")
    h.env.update(PJRT_DEVICE="CPU", CPU_NUM_DEVICES="4")
    _computes_on_the_cpu(h, "torch")


def torch_xla_without_libtpu(h):
    _machine(h, "xla29", libtpu=False)
    has(_verify(h, "libtpu-missing"), "torch_xla[tpu]==2.9.0", "cpu-fallback")


def torch_xla_on_busy_chips(h):
    _machine(h, "xla29")
    h.env["STAND_IN_FAILURE"] = BUSY
    _explain(h, "tpu-busy", _log(h, "torch-xla-busy"))


def torch_xla_without_a_usable_type(h):
    _machine(h, "xla29")
    h.env["TPU_ACCELERATOR_TYPE"] = "v6e"
    has(_check(h, "topology-env-invalid"), "export TPU_ACCELERATOR_TYPE=v6e-4")
    has(_explain(h, "topology-env-invalid", _log(h, "torch-xla-short-type")), "TPU_ACCELERATOR_TYPE")
    del h.env["TPU_ACCELERATOR_TYPE"]
    _check(h, "topology-env-invalid")
    has(_explain(h, "topology-env-invalid", _log(h, "torch-xla-no-type")), "TPU_ACCELERATOR_TYPE")


def torch_xla_without_libpython(h):
    _machine(h, "xla29")
    subprocess.run("mkdir /opt/aside; mv /usr/lib/*/libpython3.11.so* /opt/aside; /sbin/ldconfig", shell=True, check=True)
    has(_check(h, "shared-library-missing"), "libpython3.11")
    _explain(h, "shared-library-missing", _log(h, "torch-xla-no-libpython"))
    h.env["LD_LIBRARY_PATH"] = "/opt/aside"
    _is_healthy(h, "torch")
    _log(h, "torch-xla-imports", "python -c 'import torch_xla'", fails=False)


def torch_tpu_reaches_libtpu(h):
    _machine(h, "ttpu")
    _is_healthy(h, "torch", "torch_tpu")
    has(_verify(h, "init-failed", "--framework", "torch"), "this library is a stand-in")


def torch_tpu_without_libtpu(h):
    _machine(h, "ttpu", libtpu=False)
    has(_verify(h, "libtpu-missing"), "libtpu>=0.0.50")
    lacks(_explain(h, "libtpu-missing", _log(h, "torch-tpu-no-libtpu")), "torch_xla", "jax[tpu]")


def torch_tpu_behind_the_lock(h):
    _machine(h, "ttpu", holdable=True)
    pid = h.hold(maps=())
    has(_check(h, "tpu-busy"), pid)
    has(_explain(h, "tpu-busy", _log(h, "torch-tpu-locked")), pid)


def torch_tpu_may_not_open_the_nodes(h):
    _machine(h, "ttpu", mode=0o600)
    h.env["STAND_IN_FAILURE"] = BUSY.replace("Device or resource busy", "Permission denied")
    _says(h, "device-permission", "check", *PATIENT, "--log", "-", stdin=_log(h, "torch-tpu-denied"))


def torch_tpu_on_v3(h):
    _machine(h, "ttpu", "v3")
    _check(h, "torch-tpu-chips")
    has(_verify(h, "torch-tpu-chips"), "torch-lacks-tpu")


def torch_tpu_without_automatic_loading(h):
    _machine(h, "ttpu")
    h.env["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    _check(h, "torch-tpu-not-loaded")
    has(_explain(h, "torch-lacks-tpu", _log(h, "torch-tpu-not-loaded")), "torch-tpu-not-loaded")


def torch_tpu_under_torchrun(h):
    _machine(h, "ttpu")
    log = _log(h, "torch-tpu-torchrun", "torchrun --nproc-per-node 2 --master-addr 127.0.0.1 train.py")
    has(_explain(h, "torch-tpu-launch", log), "set_tpu_launch_env")


def torchax_reaches_libtpu(h):
    _machine(h, "vllm")
    has(_verify(h, "init-failed", "--framework", "torch"), "this library is a stand-in")
    h.env.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_force_host_platform_device_count=4")
    _computes_on_the_cpu(h, "torchax")


def torchax_without_jax(h):
    _machine(h, "vllm", libtpu=False)
    _remove(h, "jax/", "jax-*", "vllm_tpu-*", "tpu_inference-*", "tpu_inference/")
    said = _check(h, "no-framework")
    has(said, "torchax", "jax[tpu]")
    lacks(said + _explain(h, "no-framework", _log(h, "torchax-no-jax")), "torch_xla")


def vllm_reaches_libtpu(h):
    _machine(h, "vllm")
    _is_healthy(h, "jax", "torchax", "vllm")
    has(_verify(h, "init-failed"), "this library is a stand-in")
    h.env.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_force_host_platform_device_count=4")
    _computes_on_the_cpu(h, "vllm")


def vllm_prints_its_version(h):
    _machine(h, "vllm")
    _explain(h, None, _log(h, "vllm-version", "vllm --version", fails=False))


def vllm_with_a_library_and_no_package(h):
    _machine(h, "vllm", libtpu=False)
    Path("/usr/lib/libtpu.so").write_bytes(STAND_IN)
    h.env["TPU_LIBRARY_PATH"] = "/usr/lib/libtpu.so"
    has(_verify(h, "libtpu-missing", "--framework", "vllm"), "libtpu==0.0.48", "cpu-fallback")
    _says(h, "libtpu-missing", "check", *PATIENT, "--log", "-", stdin=_log(h, "vllm-no-libtpu", "vllm serve /srv/model"))


def vllm_without_its_backend(h):
    _machine(h, "vllm")
    _remove(h, "tpu_inference*")
    has(_check(h, "vllm-no-tpu", "--framework", "vllm"), "tpu-inference==0.32.0")
    _explain(h, "vllm-no-tpu", _log(h, "vllm-no-backend", "vllm --version"))


def vllm_sent_to_the_cpu(h):
    _machine(h, "vllm")
    h.env["VLLM_TARGET_DEVICE"] = "cpu"
    has(_verify(h, "vllm-setting", "--framework", "vllm"), "unset VLLM_TARGET_DEVICE", "cpu-fallback")
