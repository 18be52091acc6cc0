"""Benchmarks. Each prints medians, and ratios to a reference that is measured in the same run."""

import json
import os
import random
import re
import statistics
import subprocess
import time
from pathlib import Path

from host import require, write

FAILURE = b"No GPU/TPU found, falling back to CPU\n"


def _measure(h, argv, runs, code):
    """Return the median seconds and the peak megabytes of a command, as root."""
    times, how = [], {"env": h._environment("root"), "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(argv, **how)
        times.append(time.perf_counter() - start)
        require(done.returncode == code, f"{argv} exited with {done.returncode}")
    subprocess.run(["/usr/bin/time", "-qo", "/tmp/peak", "-f", "%M", *argv], **how)
    return statistics.median(times), int(open("/tmp/peak").read()) / 1000


def quiet_host(h):
    h.tpu("v5e")
    h.jax()
    seconds, peak = _measure(h, ["tpudoctor", "check"], 101, 0)
    print(f"{seconds * 1000:.1f} ms, {peak:.1f} MB;", end=" ")
    for number in range(700):
        write(f"{h.site}/lib{number}-1.0.dist-info/METADATA",
              f"Name: lib{number}\nVersion: 1.0\n" + "Requires-Dist: other>=1\n" * 20 + "\n" + "A description.\n" * 700)
    print(f"with 700 distributions {_measure(h, ['tpudoctor', 'check'], 51, 0)[0] * 1000:.1f} ms")


def real_libraries(h):
    """`make bench` installs the libraries of tests/bench/*.txt, of which only the sources are read."""
    h.tpu("v5e")
    h.jax()
    node = _measure(h, ["tpudoctor", "check", "--scope", "node"], 51, 0)[0]
    for folder in sorted(Path(os.environ["LIBRARIES"]).iterdir()):
        h.env["PYTHONPATH"] = str(folder)
        callers = h.result("check", "--probe-timeout", "60")["facts"]["python"]["callers"]
        seconds, peak = _measure(h, ["tpudoctor", "check"], 31, 0)
        print(f"\n  {folder.name}, with {len(callers)} callers of jax: {seconds * 1000:.0f} ms, {peak:.1f} MB", end="")
    print(f"\n  --scope node: {_measure(h, ['tpudoctor', 'check', '--scope', 'node'], 51, 0)[0] / node:.2f} times"
          f" its {node * 1000:.1f} ms without them", end="")


def live_job(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    pid = h.hold_with_metrics()
    print(f"ps with metrics {_measure(h, ['tpudoctor', 'ps'], 51, 0)[0] * 1000:.1f} ms;", end=" ")
    watch = subprocess.run(["/usr/bin/time", "-qf", "%U %S", "timeout", "20", "tpudoctor", "ps", "--watch"],
                           env=h._environment("root"), capture_output=True)
    print(f"ps --watch {sum(map(float, watch.stderr.split())) * 5:.2f}% of a core;", end=" ")
    os.kill(pid, 9)
    time.sleep(0.5)
    h.hold_with_metrics(threads=3000)
    seconds, _ = _measure(h, ["tpudoctor", "why", "--window", "1"], 5, 0)
    print(f"why on 3000 threads, its window and {seconds - 1:.2f} s")


def crowded_host(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold()
    for _ in range(97):
        os.set_inheritable(os.open("/etc/passwd", os.O_RDONLY), True)
    for total, more in ((1000, 1000), (10000, 9000)):
        for _ in range(more):
            os.posix_spawn("/bin/sleep", ["sleep", "900"], {})
        ours, peak = _measure(h, ["tpudoctor", "check", "--probe-timeout", "60"], 7, 1)
        theirs, _ = _measure(h, ["fuser", *h.nodes], 3, 0)
        print(f"\n  {total} processes, {total * 100} descriptors: {ours:.3f} s, {peak:.1f} MB;"
              f" fuser {theirs:.3f} s; {theirs / ours:.2f} times faster", end="")


def _training_log(steps):
    """Return MaxText's step lines, with its evaluations and Orbax's saves between them."""
    rng, lines = random.Random(1), []
    for step in range(steps):
        stamp = f"I0102 {step // 3600 % 24:02}:{step // 60 % 60:02}:{step % 60:02}.{rng.randrange(10**6):06} 140213 "
        lines.append(f"{stamp}metric_logger.py:179] completed step: {step}, seconds: {rng.uniform(1, 12):.3f}, "
                     f"TFLOP/s/device: {rng.uniform(90, 190):.3f}, Tokens/s/device: {rng.uniform(900, 19000):.3f}, "
                     f"total_weights: {rng.randrange(2 << 20)}, loss: {rng.uniform(1, 11):.3f}\n")
        if step % 100 == 0:
            lines.append(f"{stamp}checkpoint_manager.py:1409] [process=0] Saving checkpoint at step {step}\n"
                         f"{stamp}atomicity.py:137] Creating tmp directory gs://runs/{rng.getrandbits(48):x}/{step}\n")
    return "".join(lines).encode()


def _word_log(lines):
    """Return lines of random words, which no cache of line shapes can help with."""
    rng = random.Random(1)
    words = "loss step checkpoint saved to Unable failed initialize gradient norm tokens per second TPU error".split()
    return "".join(f"I0102 03:04:{n % 60:02}.{rng.randrange(10**6):06} 4121 train.py:{n % 900}] "
                   f"{' '.join(rng.choices(words, k=8))}={rng.random():.5f}\n" for n in range(lines)).encode()


def _beside_ripgrep(h, block, size):
    """Time a log of this size against ripgrep, which gets the longest literal of each message."""
    rules = json.loads(h.text("rules", "--json", code=0))["rules"]
    literals = {max(re.split(r"\{.*?\}| \.\.\. ", m), key=len) for rule in rules for m in rule["messages"]}
    write("/tmp/patterns", "\n".join([*literals, "falling back to CPU"]))
    with open("/tmp/log", "wb") as log:
        log.writelines([block] * (size // len(block) + 1) + [FAILURE])
    ours, peak = _measure(h, ["tpudoctor", "explain", "/tmp/log"], 3, 1)
    theirs, _ = _measure(h, ["rg", "-cFf", "/tmp/patterns", "/tmp/log"], 3, 0)
    print(f"{ours:.2f} s, {peak:.1f} MB; ripgrep with {len(literals)} literals {theirs:.2f} s;"
          f" {ours / theirs:.2f} times ripgrep's time", end="")
    return ours


def gigabyte_log(h):
    single = _beside_ripgrep(h, _training_log(100_000), 10**9)
    os.mkdir("/tmp/logs")
    subprocess.run(["split", "-n", "l/5000", "-a", "4", "-d", "/tmp/log", "/tmp/logs/"], check=True)
    seconds, peak = _measure(h, ["tpudoctor", "explain", "/tmp/logs"], 3, 1)
    print(f"\n  in 5000 files: {seconds:.2f} s, {peak:.1f} MB; {seconds / single:.2f} times the single file's", end="")


def log_of_random_words(h):
    _beside_ripgrep(h, _word_log(100_000), 2 * 10**8)


def many_writers(h):
    lines = _training_log(200).splitlines(True)
    for writers, count in ((2304, 20), (2304, 200), (23040, 20)):
        with open("/tmp/log", "wb") as log:
            for line in lines[:count]:
                log.writelines(b"[pod/train-%d-x7k2p/main] %s" % (n, line) for n in range(writers))
        seconds, peak = _measure(h, ["tpudoctor", "explain", "/tmp/log"], 3, 3)
        print(f"\n  {writers} writers of {count} lines: {seconds:.2f} s, {peak:.1f} MB", end="")


def hostile_logs(h):
    """Logs made of nothing but the starts of messages, and of lines that each look like an ending."""
    rules = json.loads(h.text("rules", "--json", code=0))["rules"]
    starts = [m.split("{")[0].split(" ... ")[0] for rule in rules for m in rule["messages"]]
    blocks = {"the starts of all messages": " ".join(starts), "those starts as lines": "\n".join(starts),
              "libpython1.so.": "libpython1.so.\n", "one long word": "libpython1.so.", "exceptions": "XError:\n",
              "escapes": "\\n&gt;\x1b[0m", "frames": '  File "a.py", line 1, in f\n',
              "JSON entries": '{"textPayload":"step 1 loss 2.5","timestamp":"2026-01-02T03:04:05Z"}\n'}
    for name, block in blocks.items():
        with open("/tmp/log", "w") as log:
            log.write(block * (50_000_000 // len(block)))
        seconds, peak = _measure(h, ["sh", "-c", "tpudoctor explain /tmp/log || true"], 3, 0)
        print(f"\n  {name}: {50 / seconds:.0f} MB/s, {peak:.1f} MB", end="")


def wrapped_output(h):
    h.tpu("v5e")
    h.jax()
    write = "yes 'step 41300 loss 2.109 tokens/s 81234 lr 0.0003' | head -c 200000000"
    for name, ending in (("to a file", ">/tmp/out"), ("through a pipe", "| cat >/dev/null")):
        bare, wrapped = (_measure(h, ["sh", "-c", f'{wrapper} sh -c "{write}" {ending}'], 9, 0)[0]
                         for wrapper in ("", "tpudoctor run --"))
        print(f"\n  200 MB {name}: {wrapped:.3f} s; bare {bare:.3f} s; {wrapped / bare:.2f} times", end="")


def largest_slice(h):
    h.tpu("v5p", workers=2)
    h.jax()
    result = h.text("check", "--json", code=0)
    for workers in (2304, 23040):
        with open("/tmp/results", "w") as results:
            for n in range(workers):
                results.write(result.replace('"worker":0,"workers":2', f'"worker":{n},"workers":{workers}'))
        seconds, peak = _measure(h, ["tpudoctor", "slice", "/tmp/results"], 3, 0)
        print(f"\n  {workers} workers: {seconds:.2f} s, {peak:.1f} MB", end="")
