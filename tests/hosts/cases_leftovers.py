"""A free lock marks a holder as a leftover only if its variables would have made it take the lock."""

from host import require


def _skips_lock(h, **variables):
    pid = h.hold(lock=False, env=variables)
    commands = h.result("check")["facts"]["commands"]["commands"]
    return next(command["skips_lock"] for command in commands if command["pid"] == pid)


def only_some_values_skip_the_lock(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    for name, value, skips in (("ALLOW_MULTIPLE_LIBTPU_LOAD", "0", False), ("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", True),
                               ("TPU_CHIPS_PER_PROCESS_BOUNDS", "2,2,1", False),
                               ("TPU_CHIPS_PER_PROCESS_BOUNDS", "1,1,1", True),
                               ("TPU_CHIPS_PER_HOST_BOUNDS", "2,4,1", True), ("TPU_LOAD_LIBRARY", "1", True)):
        require(_skips_lock(h, **{name: value}) == skips, f"{name}={value}")
