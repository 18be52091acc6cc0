"""Run functions in forked processes, which start much sooner than a new Python does."""

import ctypes
import gc
import os
import signal
import sys
import tempfile
import time
import traceback
from collections import namedtuple

Done = namedtuple("Done", "name status output cpu seconds")
LIBC = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWPID, CLONE_NEWNET = 1 << 17, 1 << 26, 1 << 27, 1 << 29, 1 << 30
MS_REC, MS_PRIVATE, PR_SET_PDEATHSIG = 1 << 14, 1 << 18, 1
SECONDS_MAX = 900


def checked(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def fork(task):
    """Return the PID of a process that dies with this one, and exits as `sys.exit(task())` would."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    status = 1
    try:
        LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # a background job inherits these as ignored
            signal.signal(number, signal.SIG_DFL)
        sys.exit(task())
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        else:
            status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def in_namespaces(task):
    """Run the task as PID 1 of new namespaces, so that all that it starts ends with it. A process can do this only once."""
    def isolated():
        checked(LIBC.unshare(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWNET))
        checked(LIBC.mount(b"none", b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None))
        return task()

    checked(LIBC.unshare(CLONE_NEWPID))
    return wait(fork(isolated))


def _start(task):
    output = tempfile.TemporaryFile("w+", errors="replace")

    def redirected():
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        signal.alarm(SECONDS_MAX)
        return task()

    return fork(redirected), output


def side_by_side(tasks, jobs):
    """Run the named tasks in order, `jobs` at a time, and yield each as it ends. Closing this ends the rest."""
    waiting, running, parent = list(tasks)[::-1], {}, os.getpid()
    gc.freeze()  # or each child's collector would copy every page
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                pid, output = _start(tasks[waiting[-1]])
                running[pid] = waiting.pop(), output, time.monotonic()
            pid, status, usage = os.wait4(-1, 0)
            name, output, start = running.pop(pid)
            with output:
                output.seek(0)
                said = output.read()
            yield Done(name, status, said, usage.ru_utime + usage.ru_stime, time.monotonic() - start)
    finally:
        for pid in running if os.getpid() == parent else ():
            os.kill(pid, signal.SIGKILL)
            wait(pid)
