"""Start a framework and multiply two matrices on each of its devices.

Arguments: the framework, and the platform that its devices must be of.
This file is built into tpudoctor, which reads the marked lines.
"""

import os
import sys

# The working directory must not supply modules.
sys.path[:] = [entry for entry in sys.path if entry]

from typing import Any, Callable, List, Tuple  # noqa: E402

SIZE = 128
# Ones times twos: every entry is 256, which bfloat16 holds exactly.
EXPECTED = 2.0 * SIZE

Product = Callable[[Any], Any]
Started = Tuple[str, List[Any], Product]


def say(text: str) -> None:
    print("\ntpudoctor-verify: " + text, flush=True)


def start_jax() -> Started:
    import jax
    import numpy

    def product(device: Any) -> Any:
        ones = jax.device_put(numpy.ones((SIZE, SIZE), "float32"), device)
        return numpy.asarray(ones @ (ones + ones))

    say("step starting the backend")
    devices = jax.local_devices()
    return devices[0].platform, devices, product


def torch_product(device: Any) -> Any:
    import torch

    ones = torch.ones(SIZE, SIZE).to(device)
    return (ones @ (ones + ones)).cpu()


def start_torch_tpu() -> Started:
    import torch  # which loads TorchTPU, as it does for the user's program

    say("step starting the backend")
    return "tpu", [torch.device("tpu")], torch_product


def start_torchax() -> Started:
    import jax
    import torchax

    def product(device: Any) -> Any:
        with jax.default_device(device):
            return torch_product("jax")

    platform, devices, _ = start_jax()
    torchax.enable_globally()
    return platform, devices, product


def start_vllm() -> Started:
    from vllm.platforms import current_platform

    if not current_platform.is_tpu():
        return current_platform.device_type or "no device", [], torch_product
    return start_jax()


def start_torch() -> Started:
    import torch
    import torch_xla.core.xla_model as xm

    say("step starting the backend")
    from torch_xla import runtime
    runtime.device_type()  # up to 2.4, this is where the default device is chosen
    devices = xm.get_xla_supported_devices()
    if os.environ.get("XLA_USE_SPMD") == "1" or os.environ.get("XLA_AUTO_SPMD") == "1":
        # One virtual device then stands for all.
        devices = devices[:1] * runtime.addressable_runtime_device_count()
    return xm.xla_device_hw(torch.device(devices[0])), devices, torch_product


def start_tensorflow() -> Started:
    import tensorflow as tf

    def product(device: Any) -> Any:
        with tf.device(device.name):
            ones = tf.ones((SIZE, SIZE))
            return tf.matmul(ones, ones + ones).numpy()

    say("step starting the backend")
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    tf.tpu.experimental.initialize_tpu_system(resolver)
    devices = tf.config.list_logical_devices("TPU")
    return "tpu" if devices else "cpu", devices, product


def main(framework: str, wanted: str) -> int:
    starters = {"jax": start_jax, "torch": start_torch, "torch_tpu": start_torch_tpu, "torchax": start_torchax,
                "vllm": start_vllm, "tensorflow": start_tensorflow}
    say("step importing " + framework)
    platform, devices, product = starters[framework]()
    if platform.lower() != wanted:
        say("fell back to " + platform.lower())
        return 1
    for number, device in enumerate(devices):
        say("step computing on device %d of %d" % (number + 1, len(devices)))
        result = product(device)
        if not float(result.min()) == float(result.max()) == EXPECTED:
            say("wrong result on %s" % (device,))
            return 1
    say("done %d" % len(devices))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2]))
