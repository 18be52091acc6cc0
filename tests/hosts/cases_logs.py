"""Logs as they are really kept, and the commands that share the log reader."""

import gzip
import json
import os
from pathlib import Path

from host import has, lacks, require, write

OWN_BUG = """WARNING: Logging before InitGoogle() is written to STDERR
Traceback (most recent call last):
  File "/home/alice/train.py", line 210, in <module>
    evaluate(cfg["eval_set"], token="hf_AbCdEfGhIjKlMnOpQrStUv")
KeyError: 'eval_set'
"""
OOM = "XlaRuntimeError: Ran out of memory in memory space hbm. Used 20.10G of 15.75G hbm.\n"


def an_unknown_ending_is_quoted_everywhere(h):
    write("/tmp/log", OWN_BUG)
    result = h.result("explain", "/tmp/log")
    require((result["verdict"], result["ending"]["frame"]) == ("unknown", "/home/alice/train.py:210"), result)
    has(h.text("explain", "/tmp/log", code=3), "KeyError: 'eval_set'", "train.py:210", "ordinary bug")
    report = h.text("report", "--no-host", "--log", "/tmp/log", code=3)
    has(report.split("<details>")[0], "KeyError: 'eval_set'", "line 210, in <module>")
    lacks(report, "alice", "AbCdEf", "No error found")
    write("/tmp/log", OWN_BUG.replace("/home/alice/train.py", "/e/site-packages/lib/x.py"))
    lacks(h.text("explain", "/tmp/log", code=3), "ordinary bug")


def a_later_release_diagnoses_a_saved_ending(h):
    write("/tmp/log", OOM)
    result = h.result("explain", "/tmp/log")
    result["facts"]["log"]["hits"] = []
    require(h.result("check", "--from", "-", stdin=json.dumps(result).encode())["diagnosis"] == "device-oom", "lost")


def gzip_and_folders_read_as_plain_files(h):
    write("/tmp/logs/a/0.log", "step 1 loss 2.5\n")
    Path("/tmp/logs/1.log.gz").write_bytes(gzip.compress(OOM.encode()))
    Path("/tmp/logs/plot.png").write_bytes(b"\x89PNG\r\n")
    os.symlink("..", "/tmp/logs/a/up")
    has(h.text("explain", "/tmp/logs", code=1), "device-oom", "1.log.gz")
    has(h.text("explain", code=1, stdin=gzip.compress(OOM.encode())), "15.75G")


def the_result_of_many_files_replays(h):
    for n in range(5000):
        write(f"/tmp/logs/{n}.log", OOM)
    result = h.result("explain", "/tmp/logs", timeout=300)
    has(h.text("check", "--from", "-", code=1, stdin=json.dumps(result).encode()), "5000 files", "device-oom")


def a_notebooks_sources_are_never_read(h):
    cell = {"source": ["print('" + OOM + "')"], "outputs": [], "cell_type": "code"}
    for notebook in ({"metadata": {"widgets": "x" * 100_000}, "cells": [cell]},
                     {"cells": [{**cell, "source": cell["source"] * 2000}]}):
        require(h.result("explain", stdin=json.dumps(notebook).encode())["diagnosis"] is None, "a source was read")


def run_reads_the_exit_status_and_both_streams(h):
    h.tpu("v5e")
    h.jax()

    def run(script):
        return h.run("tpudoctor", "run", "--", "sh", "-c", script).stderr.decode()

    has(run("echo 'WARNING:absl:No GPU/TPU found, falling back to CPU.' >&2"), "succeeded, but on the CPU")
    lacks(run(f"echo '{OOM}' >&2"), "tpudoctor")
    has(run("echo step 1 loss 2; kill -KILL $$"), "[terminated]", "did not kill it for lack of memory")
    lacks(run(f"echo '{OOM}' >&2; sleep 0.2; echo retrying; echo step 1 loss 2; exit 4"), "Diagnosis")


def steps_behind_an_uncaught_failure_may_be_another_ranks(h):
    death = 'step 3 loss 2.5\nTraceback (most recent call last):\n  File "t.py", line 2, in <module>\n' + OOM
    rest = "".join(f"step {n} loss 2.5\n" for n in range(4, 900)) + "Training complete\n"
    has(h.text("explain", code=3, stdin=(death + rest).encode()), "line 4 of", "started again")
    child = death.replace('"t.py", line 2, in <module>', '"/lib/multiprocessing/process.py", line 314, in _bootstrap')
    h.text("explain", code=3, stdin=(child + rest).encode())
    for restart in ("Restarting\n", "[TpuDevice(id=0, process_index=0)]\n", "Resuming from step 3\n"):
        h.text("explain", code=0, stdin=(death + restart + rest).encode())
    h.text("explain", code=0, stdin=(death + rest + "Job exited with code 0\n").encode())


def an_empty_log_of_one_worker_is_no_proof(h):
    write("/tmp/logs/0/out.log", "step 9 loss 2.5\nTraining complete\n")
    write("/tmp/logs/0/err.log", "A notice.\n")
    write("/tmp/logs/1/err.log", "")
    write("/tmp/logs/DONE", "")
    h.text("explain", "/tmp/logs", code=0)
    write("/tmp/logs/1/out.log", "")
    has(h.text("explain", "/tmp/logs", code=3), "1/out.log is empty")


def files_of_earlier_attempts_and_rotated_parts_do_not_end_a_run(h):
    finish = "step 9 loss 2.5\nTraining complete\n"
    for folder, old, new, text in (("a", "attempt_0/0/stderr.log", "attempt_1/0/stdout.log", OOM),
                                   ("ml_train-0_0b5f3c1e-7d2a-4c8e-9f10-3a6b5c4d2e1f", "main/0.log", "main/1.log", OOM),
                                   ("b", "pod-previous.log", "pod.log", OOM), ("c", "t.log.1", "t.log", "step 2 loss 2.5\n")):
        write(f"/tmp/{folder}/{old}", text)
        h.text("explain", f"/tmp/{folder}", code=1 if text == OOM else 3)
        write(f"/tmp/{folder}/{new}", finish)
        h.text("explain", f"/tmp/{folder}", code=0)
    write("/tmp/c/t.log.2", OOM)
    h.text("explain", "/tmp/c", code=1)
    write("/tmp/d/job.err", OOM)
    write("/tmp/d/job.out", finish)
    h.text("explain", "/tmp/d", code=1)
    write("/tmp/d/job.out", "step 8 loss 2.5\nResuming from step 8\n" + finish)
    has(h.text("explain", "/tmp/d", code=3), "job.err")
