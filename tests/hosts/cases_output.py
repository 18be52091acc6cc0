"""Usage, logs, reports, replay, diff, the CI formats and `run`."""

import gzip
import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from host import has, lacks, require, write

BUSY = "open(/dev/vfio/0): Device or resource busy"


def usage_errors(h):
    has(h.text("check", "--framwork", "jax", code=2), "Did you mean '--framework'?")
    has(h.text("--ignore", "tpu-bussy", code=2), "Did you mean 'tpu-busy'?")
    has(h.text("rules", "busy", code=2), "Did you mean 'tpu-busy'?")
    lacks(h.text("rules", "nope", code=2), "Did you mean")
    for typed, hint in (("why 1234", "--pid PID"), ("version", "'--version'"), ("-help", "'--help'"),
                        ("/etc/hosts", "explain /etc/hosts"), ("slice big", "--tpu NAME")):
        has(h.text(*typed.split(), code=2), hint)
    has(h.text("explain", "RuntimeError: x", code=2), "paste it")
    has(h.text("check", "--only", "tpu-busy", code=0), "Not checked: tpu-busy")
    has(h.text("chek", code=2), "Did you mean 'check'?")
    has(h.text("--python", "/nowhere", code=2), "/nowhere")
    has(h.text("ps", "--force", code=2), "does not apply")
    for command in re.findall(r"^  ([a-z]+)  ", h.text("--help", code=0), re.M):
        require(max(map(len, h.text(command, "--help", code=0).splitlines())) <= 80, f"{command}'s help is too wide")


def _on_terminal(h, *argv, typed=b""):
    master, slave = pty.openpty()
    child = h.start(*argv, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    os.write(master, typed)
    seen = b""
    try:
        while chunk := os.read(master, 4096):
            seen += chunk
    except OSError:
        pass
    return child.wait(), seen.decode()


def terminals_get_colour_and_indentation(h):
    has(_on_terminal(h, "tpudoctor")[1], "\x1b[1;31mFAIL")
    lacks(_on_terminal(h, "env", "NO_COLOR=1", "tpudoctor")[1], "\x1b")
    require(_on_terminal(h, "tpudoctor", "--json")[1].count("\n") > 50, "not indented")
    require(h.text("--json", code=1).count("\n") == 1, "not one line")
    has(_on_terminal(h, "tpudoctor", "explain", typed=BUSY.encode() + b"\n\x04")[1], "Paste", "[tpu-busy]")


def unusable_logs(h):
    Path("/tmp/log.gz").write_bytes(gzip.compress(os.urandom(9000).hex().encode())[:-99])
    os.mkdir("/tmp/empty")
    has(h.text("explain", "/tmp/log.gz", code=3), "Not read in full", "cut off")
    for path, cause in (("/tmp/empty", "no file"), ("/none", "No such"), ("/bin/sh", "not text")):
        has(h.text("explain", path, code=2), cause)


def a_100_megabyte_line(h):
    Path("/tmp/log").write_text("x" * 100_000_000 + " " + BUSY + "y" * 1000)
    require(h.result("explain", "/tmp/log", timeout=120)["diagnosis"] == "tpu-busy", "missed")


def an_old_driver_log_fails_no_host(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    write("/tmp/tpu_logs/tpu_driver.h.u.log.INFO.20260101-000000.7", f"E0101 00:00:00.1 7 x.cc:1] {BUSY}\n")
    os.chmod("/tmp/tpu_logs", 0o1777)
    has(" ".join(h.expect(None)["notes"]), "logged an error")
    h.hold()
    h.expect("tpu-busy", mentions=["driver log agrees"])


def no_output_holds_a_secret(h):
    h.tpu("v5e", holdable=True)
    site = h.venv("jax==0.10.2", path="/home/alice/hf_PLANTED0123456789abcd/venv")
    write(f"{site}/jax-0.10.2.dist-info/direct_url.json", '{"url": "https://me:PLANTED@example.org/jax.whl"}')
    h.hold(maps=(), args=("--token", "PLANTED", "--password=a PLANTED", "https://u:PLANTED@x/", "gs://corp-data/a"))
    h.env.update(HF_TOKEN="PLANTED", TPU_API_KEY="PLANTED", http_proxy="http://u:PLANTED@10.9.8.7:3128",
                 XLA_FLAGS="--xla_tpu_x --secret=PLANTED", JAX_BACKEND_TARGET="grpc://x?token=PLANTED")
    write("/tmp/log", f"HF_TOKEN=PLANTED /home/carol/x.py {BUSY} Authorization: Bearer PLANTED\n"
          "TPU initialization failed: key=PLANTED\n")
    for form in ("text", "json", "markdown", "junit", "prometheus", "line"):
        lacks(h.text("check", "--log", "/tmp/log", "--verbose", "--format", form, code=1), "PLANTED")
    lacks(h.text("ps", code=0) + h.text("report", "--no-redact", "--log", "/tmp/log", code=1), "PLANTED")
    lacks(h.text("report", "--log", "/tmp/log", code=1), "alice", "carol", "corp-data", "10.9.8.7", "acme", "5eedf00d")
    lacks(h.text("report", "--no-host", "--log", "/tmp/log", code=1), "carol", "vfio-pci")


def host_text_stays_text_in_markdown(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold(args=("```", "</details><img>|[a](b)", "`x`", "\n```\n#", "@someone"))
    h.env["TPU_TOPOLOGY"] = "```\n<img>"
    report = h.run("tpudoctor", "report").stdout
    page = h.run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", stdin=report).stdout.decode()
    lacks(page, "<img", "<a ", "<h1", "<table")
    require(page.count("</details>") == 1, page)


def diff_shows_what_a_restart_changed(h):
    h.tpu("v4")
    site = h.jax()
    h.text("check", "--json", "--output", "/tmp/good.json", code=0)
    has(h.text("report", "--output", "/tmp/good.md", code=0) + Path("/tmp/good.md").read_text(), "tpudoctor verify")
    for saved in ("/tmp/good.json", "/tmp/good.md"):
        has(h.text("diff", saved, code=0), "Nothing changed")
    os.unlink("/dev/accel2")
    h.install(site, "numpy==2.4.0")
    h.env["JAX_PLATFORMS"] = "tpu"
    has(h.text("diff", "/tmp/good.json", code=1), "package numpy: version changed from 2.3.4 to 2.4.0",
        "variable JAX_PLATFORMS is new: tpu", "finding device-node-missing is new")
    write("/tmp/bad.json", Path("/tmp/good.json").read_text().replace('"verdict":"ok"', '"verdict":"problem"'))
    has(h.text("check", "--from", "/tmp/bad.json", code=0), "verdict differs")
    write("/tmp/big.json", " " * 17_000_000)
    has(h.text("diff", "/tmp/big.json", code=2), "larger than 16 MiB")


def one_verdict_feeds_every_format(h):
    h.tpu("v6e", bound=False)
    suite = ElementTree.fromstring(h.text("--format", "junit", code=1))
    rules = [rule["id"] for rule in json.loads(h.text("rules", "--json", code=0))["rules"]]
    require([case.get("name") for case in suite.iter("testcase")] == rules, "not a case per rule")
    require(len(suite.findall(".//failure")) == 1 and suite.findall(".//skipped"), "wrong outcomes")
    has(h.text("--format", "prometheus", code=1), 'tpudoctor_finding{rule="driver-not-bound"} 3', "last_run")
    require(h.text("--format", "line", code=1) == "driver-not-bound: the chips have no TPU driver\n", "wrong line")
    write("/tmp/out", "old", owner="alice")
    with open("/tmp/out") as old:
        h.text("--output", "/tmp/out", code=1)
        require(old.read() == "old" and "Diagnosis" in Path("/tmp/out").read_text(), "not replaced atomically")


def run_passes_everything_through(h):
    h.tpu("v5e")
    h.jax()
    done = h.run("tpudoctor", "run", "--", "sh", "-c", "cat; printf e >&2", stdin=b"\x00\xff\r")
    require((done.returncode, done.stdout, done.stderr) == (0, b"\x00\xff\r", b"e"), done)
    require(h.run("tpudoctor", "run", "sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1, "the signal is lost")
    h.text("run", "no-such-program", code=127)
    code, seen = _on_terminal(h, "tpudoctor", "run", "sh", "-c", "test -t 1 -a -t 2 && printf 'a\\rb\\n'")
    require((code, seen) == (0, "a\rb\r\n"), repr(seen))
    child = h.start("tpudoctor", "run", "sh", "-c", "trap 'exit 7' TERM; echo; while :; do sleep .1; done",
                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    child.stdout.readline()
    child.terminate()
    require(child.wait(30) == 7, "SIGTERM was not passed on")


def run_refuses_and_diagnoses(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    done = h.run("tpudoctor", "run", "--report", "/tmp/bug.md", "--", "python3", "-c",
                 "raise SystemExit('Unknown flag in XLA_FLAGS: --xla_x')")
    require(done.returncode == 1 and not done.stdout, done)
    has(done.stderr.decode() + Path("/tmp/bug.md").read_text(), "[flag-invalid]", "(`flag-invalid`)")
    h.venv("jax==0.10.2", "jaxlib==0.10.2", path="/opt/other", activate=False)
    has(h.text("run", "/opt/other/bin/python", "-c", "open('/tmp/ran', 'w')", code=125), "[libtpu-missing]")
    require(not os.path.exists("/tmp/ran"), "the command ran")
    has(h.text("run", "env", "JAX_PLATFORMS=cpu", "python3", code=125), "[platform-forced-cpu]")
    pid = h.hold(sysfs=False)
    h.text("run", "--force", "true", code=0)
    h.text("run", "--wait", "0.2", "true", code=125)
    h.start("sh", "-c", f"sleep 1; kill {pid}")
    h.text("run", "--wait", "15", "true", code=0)
