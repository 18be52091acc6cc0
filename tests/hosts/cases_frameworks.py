"""TorchTPU, torchax, vLLM and torch_xla's extension, as skeletons. tests/frameworks has the real ones."""

import glob
import os
import shutil
import subprocess
from pathlib import Path

from host import PYTHON, has, require, write
from packages import TORCH_XLA

LIBPYTHON = f"lib{PYTHON.name}.so.1.0"
TORCH = """\
class Tensor:
    to = cpu = __add__ = __matmul__ = lambda self, *_: self
    min = max = lambda self: 256.0
ones = lambda *size: Tensor()
device = str
"""


def _starts(result):
    return {name: value["would_start"] for name, value in result["frameworks"].items()}


def _extension(h, *options):
    """Link torch_xla's extension against a libpython that only /opt/lib has."""
    os.makedirs("/opt/lib", exist_ok=True)
    stub, extension = f"/opt/lib/{LIBPYTHON}", glob.glob(f"{h.site}/_XLAC*")[0]
    subprocess.run(["gcc", "-shared", f"-Wl,-soname,{LIBPYTHON}", "-o", stub, "-x", "c", "/dev/null"], check=True)
    subprocess.run(["gcc", "-shared", "-Wl,--no-as-needed", *options, "-o", extension, stub], check=True)
    for path in glob.glob(f"/usr/lib/*/{LIBPYTHON}"):
        os.unlink(path)
    return Path(extension)


def torch_xla_finds_libpython_as_the_loader_does(h):
    h.tpu("v6e")
    h.venv(*TORCH_XLA)
    _extension(h)
    h.expect("shared-library-missing", mentions=[LIBPYTHON])
    h.expect(None, prefix=("env", "LD_LIBRARY_PATH=/opt/lib"))
    shutil.copytree("/opt/lib", f"{h.site}/beside")
    _extension(h, "-Wl,-rpath,$ORIGIN/beside")
    h.expect(None)


def an_extension_that_is_cut_short_says_nothing_of_libpython(h):
    h.tpu("v6e")
    h.venv(*TORCH_XLA)
    extension = _extension(h)
    whole = extension.read_bytes()
    for size in (0, 10, 64, 200, 1000):
        extension.write_bytes(whole[:size])
        h.expect(None)


def torch_tpu_keeps_the_key_torch(h):
    h.tpu("v6e")
    h.venv("torch_tpu==0.2.0", "torch==2.15.0", "libtpu==0.0.50", "torch_xla==2.9.0")
    write(f"{h.site}/torch/__init__.py", TORCH)
    result = h.expect(None, "--framework", "torch", finds=["torch-xla-mismatch"])
    require(_starts(result) == {"torch": True, "torch_tpu": True}, result["frameworks"])
    has(h.text("verify", code=0), "TorchTPU computed correctly on 1 TPU device", "no other was tried")
    h.env["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    result = h.expect("torch-tpu-not-loaded")
    require(_starts(result) == {"torch": False, "torch_tpu": False}, result["frameworks"])
    has(h.text("fix", "--shell", code=0), "unset TORCH_DEVICE_BACKEND_AUTOLOAD")


def what_stops_jax_stops_the_frameworks_on_it(h):
    h.tpu("v6e")
    h.jax("torch==2.10.0", "torchax==0.0.13", "vllm==0.26.0", "tpu_inference==0.26.0")
    h.env["VLLM_TARGET_DEVICE"] = "cpu"
    result = h.expect(None, finds=["vllm-setting"])
    require(_starts(result) == {"jax": True, "torchax": True, "vllm": False}, result["frameworks"])
    h.expect("vllm-setting", "--framework", "vllm")
    h.env.update(VLLM_TARGET_DEVICE="tpu", JAX_PLATFORMS="cpu")
    result = h.expect("platform-forced-cpu")
    require(not any(_starts(result).values()), result["frameworks"])
