"""The real JAX, on CPU devices, in each state that `why` names: without py-spy, and then with it."""

import json
import os
import pty
import signal
import subprocess
import time

from host import has, mknod, require, stalled_mount, write

PYTHON = os.environ["JAX_ENV"] + "/bin/python"
PY_SPY = os.environ["PY_SPY_ENV"] + "/bin"
PRELUDE = """\
import itertools, os, sys, time, jax, jax.numpy as jnp
def ready():
    open(f"/tmp/ready{os.getpid()}", "w").close()
step = jax.jit(lambda x: jnp.tanh(x @ x))
def warm():
    x = step(jnp.ones((64, 64))).block_until_ready()
    ready()
    return x
def join(number):
    jax.distributed.initialize("127.0.0.1:8476", 2, number)
"""


def _start(h, body, **how):
    if not os.path.exists("/dev/urandom"):
        h.tpu("v5e")
        mknod("/dev/urandom", (1, 9))
    script = f"/home/alice/job{time.monotonic_ns()}.py"
    write(script, PRELUDE + body)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return h.start("env", "JAX_PLATFORMS=cpu", PYTHON, script, **{**quiet, **how})


def _ready(job, settle=1):
    while not os.path.exists(f"/tmp/ready{job.pid}"):
        require(job.poll() is None, "the job ended")
        time.sleep(0.1)
    time.sleep(settle)
    return job


def _ask(h, job, spy, window=2):
    path = f"PATH={PY_SPY}:{h.env['PATH']}" if spy else "PATH=" + h.env["PATH"]
    result = h.result("why", "--pid", str(job.pid), "--window", str(window), "--probe-timeout", "20",
                      prefix=("env", path), user="root" if spy else "alice", timeout=60)
    return result, json.dumps(result["findings"])


def _expect(h, job, without, with_spy, *mentions):
    """A diagnosis of None means `unknown`: /proc alone cannot tell that state from a healthy one."""
    for spy, diagnosis in ((False, without), (True, with_spy)):
        result, said = _ask(h, job, spy)
        require(result["diagnosis"] == diagnosis and result["verdict"] != "ok", f"py-spy {spy}: {result['verdict']} {said}")
    has(json.dumps(result), *mentions)


def a_healthy_job_is_never_called_stuck(h):
    jobs = [_start(h, "x = warm()\nwhile True:\n    x = step(x).block_until_ready()\n    " + rest)
            for rest in ("pass", "time.sleep(0.3); print(x[0, 0], flush=True)")]
    for _ in range(os.cpu_count()):
        h.start("nice", "sh", "-c", "while :; do :; done")
    for attempt in range(50):
        result, said = _ask(h, _ready(jobs[attempt % 2], 0), attempt % 4 > 1, window=1)
        require(result["verdict"] != "problem" and '"warning"' not in said, said)


def compiling(h):
    job = _start(h, "def long(x):\n    for n in range(4000):\n        x = jnp.sin(x @ x) + n\n    return x\n"
                    "lowered = jax.jit(long).lower(jnp.ones((8, 8)))\nready()\nlowered.compile()")
    _expect(h, _ready(job, 0.5), None, None, "job-compiling", "is compiling")


def recompiling(h):
    job = _start(h, "warm()\nfor n in itertools.count(2):\n    step(jnp.ones((n, n)))")
    _expect(h, _ready(job), None, None, "job-compiling", "fixed shapes")


def a_missing_peer(h):
    _expect(h, _ready(_start(h, "ready()\njoin(0)"), 2), "job-awaits-peers", "job-awaits-peers", "coordinator")


def a_peer_skips_a_collective(h):
    sync = "from jax.experimental.multihost_utils import sync_global_devices as sync\njoin({})\nsync('a')\nready()\n"
    _start(h, sync.format(1) + "time.sleep(999)")
    _expect(h, _ready(_start(h, sync.format(0) + "sync('b')")), None, None, "sync_global_devices")


def an_unread_pipe(h):
    job = _start(h, "x = warm()\nwhile True:\n    print(step(x))", stdout=subprocess.PIPE)
    _expect(h, _ready(job, 2), "job-blocked", "job-blocked", "its standard output")


def a_stalled_mount(h):
    stalled_mount("/run/bucket")
    job = _start(h, "warm()\nopen('/run/bucket/shard')")
    _expect(h, _ready(job), "job-blocked", "job-blocked", "/run/bucket")


def a_fork(h):
    job = _start(h, "x = warm()\nif not os.fork():\n    print(jax.jit(lambda y: y @ y + 2)(jnp.ones((500, 500))))\nos.wait()")
    _expect(h, _ready(job, 2), "job-deadlock", "job-deadlock", "spawn")


def a_debugger(h):
    _, terminal = pty.openpty()
    job = _start(h, "warm()\nbreakpoint()", stdin=terminal, stdout=terminal)
    _expect(h, _ready(job), "job-blocked", "job-blocked", "terminal")


def stopped(h):
    job = _ready(_start(h, "x = warm()\nwhile True:\n    step(x)"))
    job.send_signal(signal.SIGSTOP)
    _expect(h, job, "job-stopped", "job-stopped", f"kill -CONT {job.pid}")


TRAINER = """\
import logging, queue, socket, threading
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", force=True)
def load_batch(n):
    if n == 30:
        {fault}
    return jnp.full((8, 8), float("nan") if n >= {bad} else 0.1)
batches = queue.Queue(2)
threading.Thread(target=lambda: [batches.put(load_batch(n)) for n in itertools.count()], name="feeder", daemon=True).start()
for n in itertools.count():
    logging.info("step %d loss %.4f", n, step(batches.get()).mean())
    time.sleep(0.05)
    if n == 29:
        ready()
"""


def _train(h, fault="pass", bad=10**9):
    with open("/tmp/train.log", "w") as log:
        os.chmod(log.name, 0o644)
        return _ready(_start(h, TRAINER.format(fault=fault, bad=bad), stdout=log, stderr=log), 2)


def logged_steps_are_progress(h):
    job = _train(h)
    for spy in (False, True):
        result, said = _ask(h, job, spy)
        require(result["verdict"] == "ok" and result["training"]["step"] > 30, f"{result['summary']} {said}")


def a_loss_that_stays_nan(h):
    _expect(h, _train(h, bad=20), "loss-not-finite", "loss-not-finite", "since step 20")


def a_loader_s_thread_dies(h):
    job = _train(h, "raise EOFError('part-7 ends early')")
    has(_ask(h, job, False)[1], "thread-died", "feeder")
    _expect(h, job, None, "thread-died", "part-7 ends early", "get (queue.py")


def a_loader_s_thread_gets_no_answer(h):
    job = _train(h, "socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname()).recv(1)")
    has(_ask(h, job, True)[1], "job-blocked", "thread feeder", "load_batch")
