"""The real logs of tests/corpus get their answers, however they are dressed."""

import csv
import gzip
import io
import json
import os
import random
import re
import signal
import string
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import yaml
from host import has, lacks, require, until, write

Run = namedtuple("Run", "name verdict diagnosis ending texts")
CORPUS = Path(__file__).parent.parent / "corpus"


def _run(name, verdict, diagnosis, ending, _how):
    files = sorted((CORPUS / name).iterdir()) if (CORPUS / name).is_dir() else [CORPUS / name]
    return Run(name, verdict, diagnosis.strip("-") or None, ending.strip("-"), [file.read_bytes().decode() for file in files])


RUNS = [_run(*row.split("\t")) for row in (CORPUS / "expected.tsv").read_text().splitlines() if not row.startswith("#")]
STEPS = "".join(f"step {n}/400 loss 2.5\n" for n in range(1, 401))
BAD = ('Traceback (most recent call last):\n  File "t.py", line 9, in <module>\n'
       "XlaRuntimeError: Ran out of memory in memory space hbm\n")


def _save(folder, texts):
    Path(folder).mkdir(parents=True)
    for number, text in enumerate(texts):
        Path(folder, f"worker-{number}.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def _holds(h, dress, runs=RUNS, whole_ending=True):
    faults, folder = [], f"/tmp/{time.monotonic_ns()}"
    for run in runs:
        result = h.result("explain", _save(f"{folder}/{run.name}", map(dress, run.texts)))
        ending = (result["ending"] or {"text": ""})["text"]
        if (result["verdict"], result["diagnosis"], bool(ending)) != (run.verdict, run.diagnosis, bool(run.ending)) or \
                (whole_ending and run.ending not in ending and not result["ending"]["echo"]):
            faults.append(f"{run.name}: {result['verdict']}, {result['diagnosis']}, {ending[:80]!r}")
    require(not faults, "\n".join(faults))


def _lines(text):
    return text.rstrip("\n").split("\n")


def _prefixed(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in _lines(text))


def _entries(text):
    return [{"insertId": str(n), "textPayload": line, "timestamp": f"2026-03-01T10:{n // 60:02}:{n % 60:02}.000Z"}
            for n, line in enumerate(_lines(text))]


def corpus_as_it_was_written(h):
    _holds(h, str)


def corpus_of_healthy_runs_and_ordinary_bugs_raises_no_alarm(h):
    """These logs are the near misses of every message at once."""
    for run in (run for run in RUNS if not run.diagnosis):
        findings = h.result("explain", _save(f"/tmp/{run.name}", run.texts))["findings"]
        require(all(finding["severity"] == "info" for finding in findings), f"{run.name}: {findings}")


def corpus_behind_prefixes(h):
    for prefix in ("[pod/train-3-x7k2p/main] ", "2026-03-01T10:00:00.1234567Z ", "trainer-1  | ", "> ",
                   "Mar  1 10:00:00 box python3[812]: ", "2026-03-01T10:00:00.1Z stderr F ", "train-0-x7k2p main ", "logs/0.log:",
                   "Jun 03 10:00:33 ", "tpu-w-1\t", '{pod="train-1"} ', "\x1b_bk;t=1748944827000\x07",
                   "test\tTrain\t2026-03-01T10:00:00.1Z ", "ERROR\t2026-03-01 10:00:00 +0000\tworkerpool0-0\t"):
        _holds(h, _prefixed(prefix))


def corpus_in_envelopes(h):
    _holds(h, lambda text: "".join(json.dumps({"log": line + "\n", "stream": "stderr"}) + "\n" for line in _lines(text)))
    _holds(h, lambda text: json.dumps(_entries(text)[::-1], indent=2))
    _holds(h, lambda text: json.dumps({"cells": [{"cell_type": "code", "execution_count": 1, "outputs": [{"text": text}]}]}))


def _as_csv(text):
    out = io.StringIO()
    writer = csv.DictWriter(out, ["insertId", "textPayload", "timestamp"])
    writer.writeheader()
    writer.writerows(_entries(text)[::-1])
    return out.getvalue()


def corpus_in_exports_of_cloud_logging(h):
    _holds(h, _as_csv)
    _holds(h, lambda text: yaml.safe_dump_all(_entries(text)[::-1], explicit_start=True), whole_ending=False)


def slice_does_not_pass_over_a_failed_log_beside_results(h):
    h.tpu("v5e")
    h.jax()
    has(h.text("slice", "-", code=3, stdin=(h.text("check", "--json", code=0) + BAD).encode()), "tpudoctor explain")


def corpus_saved_in_other_ways(h):
    _holds(h, lambda text: text.encode("utf-16"))
    _holds(h, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip())
    _holds(h, lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()))


def corpus_wrapped_by_a_terminal(h):
    """Lightning's finish line is glued to its bar. Cut in two, it proves nothing."""
    runs = [run for run in RUNS if run.name != "lightning-finishes.log"]
    for width in (80, 97, 120):
        _holds(h, lambda text: re.sub(rf"([^\r\n\x1b]{{{width}}})(?=[^\r\n])", r"\1\n", text), runs, whole_ending=False)


def corpus_beside_a_healthy_rank_and_noise(h):
    failed = [run for run in RUNS if run.ending]
    _holds(h, lambda text: text + _prefixed("[rank7]: ")(STEPS), failed)
    _holds(h, lambda text: text + "W0301 10:30:00.000001 4121 chttp2_transport.cc:1182] Got goaway\n" * 6000)


def corpus_with_a_warm_cache(h):
    """Another file has shown the reader each line's shape before, with other digits."""
    for run in (run for run in RUNS if len(run.texts) == 1 and run.ending and "pytest" not in run.name):
        other = run.texts[0].translate(str.maketrans("0123456789", "1234567890"))
        folder = _save(f"/tmp/{run.name}", [other + "Retrying\n" + STEPS + "Training complete\n", run.texts[0]])
        result = h.result("explain", folder)
        require(result["diagnosis"] == run.diagnosis and run.ending in result["ending"]["text"], run.name)


def corpus_gets_one_story_from_explain_and_slice(h):
    for run in RUNS:
        folder = _save(f"/tmp/{run.name}", run.texts if len(run.texts) > 1 else run.texts * 2)
        explained, sliced = h.result("explain", folder), h.result("slice", folder)
        names_a_worker = sliced["diagnosis"] in ("worker-failed", "worker-idle")
        require(explained["ending"] == sliced["ending"], f"{run.name}: the endings differ")
        require((explained["verdict"], explained["diagnosis"]) == (sliced["verdict"], sliced["diagnosis"]) or
                (names_a_worker and run.ending), f"{run.name}: slice says {sliced['diagnosis'] or sliced['verdict']}")


def corpus_keeps_no_planted_secret(h):
    key = "".join(random.Random(21).choices(string.ascii_letters + string.digits, k=40))
    for run in RUNS:
        folder = _save(f"/tmp/{run.name}", [text.replace("\n", f" {key}\n") for text in run.texts])
        for form in ("text", "json", "markdown"):
            said = h.run("tpudoctor", "explain", folder, "--format", form, "--no-redact").stdout.decode()
            require(said, "nothing was printed")
            lacks(said, *(key[at:at + 12] for at in range(28)))


def corpus_reports_are_replayed_by_explain(h):
    for run in RUNS:
        report = h.run("tpudoctor", "report", "--no-host", "--log", _save(f"/tmp/{run.name}", run.texts)).stdout
        result = h.result("explain", stdin=b"It fails for me too.\n\n" + report + b"\nThanks.\n")
        require((result["verdict"], result["diagnosis"]) == (run.verdict, run.diagnosis), run.name)


def a_clean_report_hides_no_traceback_beside_it(h):
    h.tpu("v5e")
    h.jax()
    report = h.text("report", code=0)
    for text in (report + BAD, BAD + report):
        has(h.text("explain", code=1, stdin=text.encode()), "device-oom", "replay")
    has(h.text("explain", code=3, stdin=(report + STEPS[:900]).encode()), "does not show that the run finished")
    has(h.text("explain", code=3, stdin=report[:-300].encode()), "not replayed")
    has(h.text("check", "--from", "a.json", "--from", "b.json", code=2), "one result")


def input_that_was_not_read_is_named(h):
    _save("/tmp/logs", [STEPS, b"\xfd7zXZ\0\0\4"])
    write("/tmp/logs/private/0.log", BAD)
    Path("/tmp/logs/private").chmod(0o700)
    Path("/tmp/logs/latest").symlink_to("/nowhere")
    for command in ("explain", "slice"):
        has(h.text(command, "/tmp/logs", code=3), "xz-compressed", "Permission denied", "leads nowhere")


def a_log_that_stops_says_where(h):
    has(h.text("explain", code=3, stdin=STEPS[:STEPS.index("step 18/")].encode()), "stops at line 17: step 17/400", "exit status")


def the_failed_test_is_named(h):
    text = next(run for run in RUNS if run.name == "pytest-no-tpu.log").texts[0]
    require(h.result("explain", stdin=text.encode())["ending"]["test"] == "test_on_the_tpu", "another test is named")


def run_reads_the_middle_of_its_output(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/out", STEPS * 100 + BAD + "closing a connection\n" * 200_000)
    for ending in ("| cat >/dev/null", ">/tmp/copy"):
        done = h.run("bash", "-c", f"tpudoctor run -- sh -c 'cat /tmp/out; exit 1' {ending}", timeout=60)
        has(done.stderr.decode(), "device-oom", "line 40003")


def run_outlives_the_process_that_reads_its_output(h):
    h.tpu("v5e")
    h.jax()
    run = h.start("tpudoctor", "run", "--json", "--", "sh", "-c", "echo $$; read line; echo alive; exit 5",
                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    command, children = int(run.stdout.readline()), Path(f"/proc/{run.pid}/task/{run.pid}/children")
    until(lambda: sum(int(pid) > command for pid in children.read_text().split()) == 2, "the reader started")
    os.kill(max(map(int, children.read_text().split())), signal.SIGKILL)
    out, said = run.communicate(b"\n", timeout=20)
    require((run.returncode, out) == (5, b"alive\n"), f"the job gave {run.returncode} and {out}")
    has(said.decode(), "ended early")
