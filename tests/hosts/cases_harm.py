"""What acts touches only what is its own."""

import json
import os
import signal
from pathlib import Path

from host import has, lacks, mknod, require, write

BUSY = "open(/dev/vfio/0): Device or resource busy\n"


def _bash(h, script, **how):
    done = h.run("bash", "-c", script, **how)
    return (done.stdout + done.stderr).decode()


def _running(h, word):
    return [line for line in _bash(h, "ps -eo stat,args").splitlines() if word in line and line[0] != "Z"]


def run_diagnoses_files_and_binary_output(h):
    h.tpu("v5e")
    h.jax()
    script = "head -c 3000000 /dev/urandom; echo; echo Core halted unexpectedly; exit 1"
    for place in (">/tmp/out", "| cat >/dev/null"):
        has(_bash(h, f"tpudoctor run -- sh -c '{script}' {place}"), "core-halted")
    lacks(_bash(h, "echo Core halted unexpectedly >/tmp/out; tpudoctor run -- false >>/tmp/out"), "core-halted")


def output_spares_what_it_must_not_replace(h):
    h.tpu("v5e")
    h.jax()
    for name, mode in (("job.sh", 0o644), ("kept", 0o444), ("linked", 0o644)):
        write(f"/home/alice/{name}", "exit 1\n", mode, "alice")
    os.link("/home/alice/linked", "/home/alice/other")
    for name, command in (("job.sh", "tpudoctor run -o job.sh -- sh job.sh"), ("kept", "tpudoctor check -o kept"),
                          ("linked", "ulimit -f 1; tpudoctor check --json -o linked")):
        has(name + _bash(h, f"cd /home/alice; {command}"), "cannot write")
        require(Path("/home/alice", name).read_text() == "exit 1\n", f"{name} was changed")


def verify_ends_what_it_started_and_no_more(h):
    h.tpu("v5e")
    write(h.jax() + "/jax/__init__.py", "import os, time\nif not os.fork():\n    os.setsid()\ntime.sleep(99)\n")
    for ending in ("--timeout 1", "& sleep 1; kill -KILL $!", "& sleep 1; kill -QUIT $!"):
        _bash(h, f"set -m; (sleep 77 >/dev/null 2>&1 & exec tpudoctor verify >/dev/null 2>&1 "
                 f"{ending if ending[0] == '-' else ''}) {ending if ending[0] == '&' else ''}; sleep 1")
        require(not _running(h, "venv/bin"), f"the framework outlives {ending}")
    require(len(_running(h, "sleep 77")) == 3, "a job of the shell's was ended")


def fix_spares_a_holder_that_has_let_go(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    write("/tmp/job.py", f"import os, signal, time\nfds = [os.open(n, os.O_RDWR) for n in {h.nodes}]\n"
                         "signal.signal(15, lambda *_: [os.close(fd) for fd in fds])\nprint(flush=True)\ntime.sleep(99)\n")
    job = h.start("python3", "/tmp/job.py", stdout=-1)
    job.stdout.readline()
    has(_bash(h, f"tpudoctor fix --kill {job.pid} --timeout 1", timeout=60), "left to finish")
    require(job.poll() is None, "it was killed while it saved its work")
    job.send_signal(signal.SIGKILL)


def fix_is_not_blocked_by_its_own_leftover(h):
    h.tpu("v5e")
    h.jax()
    os.unlink("/dev/vfio/1")
    mknod("/dev/vfio/.tpudoctor-1", (1, 3))
    h.run("tpudoctor", "fix", "--yes", user="root")
    require(os.path.exists("/dev/vfio/1"), "the node was not restored")


def output_harms_nothing(h):
    write("/tmp/logs/a.log", BUSY, 0o644, "alice")
    for source in ("/tmp/logs/a.log", "/tmp/logs", "- </tmp/logs/a.log"):
        has(_bash(h, f"tpudoctor explain {source} -o /tmp/logs/a.log"), "also reads that file")
    write("/tmp/real", "old", 0o640, "alice")
    os.symlink("real", "/tmp/link")
    h.run("tpudoctor", "explain", "/tmp/logs", "-o", "/tmp/link", user="root")
    real = os.stat("/tmp/real")
    require(os.path.islink("/tmp/link") and (real.st_uid, real.st_mode & 0o777) == (1500, 0o640), real)
    has(Path("/tmp/real").read_text(), "tpu-busy")
    for path in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"):
        has(_bash(h, f"echo first; tpudoctor explain /tmp/logs -o {path}"), "first", "tpu-busy")


def a_report_with_hundreds_of_holders_replays(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold()
    result = h.result("check")
    first = result["facts"]["holders"]["processes"][0]
    result["facts"]["holders"]["processes"] += [{**first, "pid": 90000 + n, "holds_lock": False} for n in range(500)]
    report = h.text("report", "--from", "-", code=1, stdin=json.dumps(result).encode())
    require(h.result("check", "--from", "-", stdin=report.encode())["diagnosis"] == "tpu-busy", "the replay differs")


def output_keeps_an_access_list(h):
    write("/var/result", "old", 0o600)
    has(_bash(h, "setfacl -m u:bob:r /var/result; tpudoctor rules -o /var/result; getfacl /var/result; cat /var/result",
              user="root"), "user:bob:r--", "tpu-busy")


def fix_leaves_an_unlistable_log_folder_closed(h):
    h.tpu("v5e")
    h.jax()
    h.allow_sudo()
    _bash(h, "mkdir -m 711 /tmp/tpu_logs", user="bob")
    has(_bash(h, "sudo tpudoctor fix --yes --offline; stat -c 'mode %a' /tmp/tpu_logs"), "TPU_LOG_DIR", "mode 711")


def a_host_inherits_no_tool_of_this_machine(h):
    require(set(os.listdir("/usr/local/bin")) <= {"tpudoctor", "faulty"}, "/usr/local/bin is this machine's")
    require(not h.run("bash", "-c", "command -v uv py-spy gcloud kubectl", user="root").stdout, "a tool was inherited")
