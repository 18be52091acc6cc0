"""Matching a crash in the kernel's log to the last run."""

import os
import time

from host import require, write


def _diagnosis_after(h, line):
    """The last run, PID 8812, has just ended, and the kernel has logged `line`."""
    h.tpu("v5e")
    h.jax()
    name = f"tpu_driver.box.alice.log.INFO.{time.strftime('%Y%m%d-%H%M%S')}.8812"
    write(f"/tmp/tpu_logs/{name}", f"I{time.strftime('%m%d %H:%M:%S')}.000000 8812 init.cc:1] Process id 8812\n", owner="alice")
    os.symlink(name, "/tmp/tpu_logs/tpu_driver.INFO")
    write("/var/log/kern.log", f"{time.strftime('%b %e %H:%M:%S')} box kernel: [ 51.2] {line}\n")
    return h.result("why", "--window", "1")["diagnosis"]


def a_crash_of_a_python_thread_is_the_last_run(h):
    """The kernel logs the thread's ID, which is not the PID in the driver log's name."""
    found = _diagnosis_after(h, "python3[8840]: segfault at 0 ip 40168e sp 7ff136ecf240 error 6 in libc.so.6[401000+8c000]")
    require(found == "runtime-crash", found)


def a_crash_of_another_program_is_not_the_last_run(h):
    found = _diagnosis_after(h, "traps: vim[8840] trap invalid opcode ip:40181c sp:7ffd03f536d0 error:0 in vim[401000+8c000]")
    require(found is None, found)


def a_general_protection_fault_is_a_crash(h):
    found = _diagnosis_after(h, "traps: python3[8812] general protection fault ip:40181c sp:7ffd03f536d0 error:0 in libc.so.6")
    require(found == "runtime-crash", found)
