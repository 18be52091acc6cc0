"""`why` and its family, on jobs that really wait, with metrics from the real gRPC."""

import json
import os
import re
import subprocess
import time

from host import METRICS_SERVICE, has, lacks, mount, require, write


def _host(h):
    h.tpu("v5e", holdable=True)
    h.jax()


def _why(h, diagnosis, verdict="problem", mentions=(), **how):
    result = h.result("why", "--window", "1", "--probe-timeout", "20", **how)
    require((result["diagnosis"], result["verdict"]) == (diagnosis, verdict), json.dumps(result["findings"]) + result["verdict"])
    has(json.dumps(result["findings"]), *mentions)
    return result


def progress_is_seen_by_any_user(h):
    _host(h)
    h.hold_with_metrics()
    _why(h, None, "ok")
    _why(h, None, "ok", user="root")
    has(h.text("check", code=1), "tpudoctor why")


def busy_chips_are_not_progress(h):
    _host(h)
    h.hold_with_metrics(rate=0, duty=[100] * 4)
    write("/tmp/saved.json", json.dumps(_why(h, "device-stall")))
    has(h.text("check", "--from", "/tmp/saved.json", code=1), "[device-stall]")
    report = h.text("report", "--from", "/tmp/saved.json", code=1)
    has(report, "device-stall")
    lacks(report, "alice", "measured")


def idle_chips_wait_for_the_host(h):
    _host(h)
    h.hold_with_metrics(rate=0, queued=0, idle=600)
    _why(h, "job-idle", mentions=["10 min"])


def the_error_gauge_is_read(h):
    _host(h)
    h.hold_with_metrics(rate=0, error="worker 3 \x1b[2Jis late")
    _why(h, "slice-hang", mentions=["worker 3"])
    lacks(h.text("why", "--window", "1", code=1), "\x1b")


def a_spoiled_reply_is_unknown(h):
    _host(h)
    for reply in ("silent", "garbage"):
        pid = h.hold_with_metrics(reply=reply)
        _why(h, None, "unknown")
        lacks(h.text("ps", "--format", "prometheus", code=0), "duty_ratio{", "used_bytes{")
        os.kill(pid, 9)
        time.sleep(0.3)


def ps_shows_each_chip(h):
    _host(h)
    pid = h.hold_with_metrics(duty=[10, 20, 30, 40])
    chips = json.loads(h.text("ps", "--json", code=0))["chips"]
    require([(c["hbm_used_bytes"] >> 30, c["duty_percent"]) for c in chips] == [(1, 10), (2, 20), (3, 30), (4, 40)], chips)
    text = h.text("ps", code=0)
    require(text.count("measured.py") == 1 and str(pid) in text, text)


def watching_does_no_harm(h):
    _host(h)
    pid = h.hold_with_metrics(port=9000)
    h.env["ASAN_OPTIONS"] = "detect_leaks=0"
    for command in (("why", "--window", "1"), ("check",)):
        trace = h.run("strace", "-f", "tpudoctor", *command, "--offline").stderr.decode()
        trace = re.sub(r".*\bO_PATH\b.*", "", trace)  # That only tests the type of the job's log.
        found = re.search(rf'ptrace\(|process_vm_readv|connect\(.*AF_INET|open\w*\(.*"/proc/\d+/(fd/\d|mem)|kill\({pid}', trace)
        require("/dev/vfio/0" in trace and not found, f"{command} did {found}")


def a_stall_is_explained_and_nothing_is_killed(h):
    _host(h)
    os.mkfifo("/tmp/input", 0o666)
    job = h.start("tpudoctor", "run", "--stall", "1", "--", "cat", "/tmp/input", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while b"[job-blocked]" not in (line := job.stderr.readline()):
        require(line, "no diagnosis came")
    write("/tmp/input", "data")
    require(job.stdout.read() == b"data" and job.wait() == 0, "the command did not go on")


def a_kill_that_the_kernel_did_not_count_is_not_for_memory(h):
    _host(h)
    write("/run/vmstat", "oom_kill 0\n")
    mount("--bind", "/run/vmstat", "/proc/vmstat")
    write("/tmp/train.log", "step 1\nrun.sh: line 3:  8812 Killed                  python train.py\n")
    has(h.text("why", "--log", "/tmp/train.log", code=1), "[terminated]", "did not kill it for lack of memory")


def the_journal_names_a_death(h):
    _host(h)
    write("/tmp/tpu_logs/tpu_driver.h.alice.log.INFO.20200101-000000.4121", "I0101 00:00:00.000000 4121 a.cc:1] started\n")
    line = "$(date +%s).5 h kernel: Out of memory: Killed process 4121 (python3) total-vm:1kB"
    write("/usr/bin/journalctl", f'#!/bin/sh\necho "{line}"\n', 0o755)
    _why(h, "host-oom", mentions=["PID 4121", "which was the last run"])


def a_slice_names_the_worker_that_differs(h):
    h.tpu("v5e", holdable=True, workers=4)
    h.jax()
    pid = h.hold_with_metrics(rate=0)
    waiting = _why(h, "device-stall")
    os.kill(pid, 19)
    stopped = _why(h, "job-stopped")
    for worker in range(4):
        text = json.dumps(stopped if worker == 2 else waiting).replace("5eedf00d-w-0", f"5eedf00d-w-{worker}")
        write(f"/tmp/why/{worker}.json", re.sub(r'("(?:WORKER_ID|worker|worker_number)": "?)0|(WORKER_ID[=:\\\'" ]+)0',
                                                lambda m, n=worker: f"{m[1] or m[2]}{n}", text))
    has(h.text("slice", *(f"/tmp/why/{n}.json" for n in range(4)), code=1), "[worker-stuck]", "orker 2", "suspended")


def a_launcher_asks_why(h):
    _host(h)
    os.kill(h.hold(), 19)
    write("/usr/local/bin/ssh", '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n', 0o755)
    has(h.text("slice", "--why", "--window", "1", "--hosts", "w0", code=1), "[job-stopped]")


def a_worker_without_seen_progress_is_not_called_fine(h):
    _host(h)
    h.hold()
    write("/tmp/0.json", json.dumps(h.result("why", "--window", "0.5")))
    workers = h.result("slice", "/tmp/0.json")["workers"]
    require((workers["ok"], workers["unknown"]) == ([], [0]), workers)


def ps_names_a_notebook_by_its_file(h):
    _host(h)
    h.hold(args=("-m", "ipykernel_launcher"), env={"JPY_SESSION_NAME": "/home/alice/tuning.ipynb"})
    has(h.text("ps", code=0), "tuning.ipynb")


def root_reaches_a_job_in_its_own_namespaces(h):
    _host(h)
    write("/opt/job/measured.py", METRICS_SERVICE)
    up = "import fcntl, socket, struct; fcntl.ioctl(s := socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 0x49))"
    job = h.start("env", "SPEC=" + json.dumps({"nodes": h.nodes}), "unshare", "--net", "--pid", "--fork", "sh", "-c",
                  f'/usr/bin/python3 -c "{up}"; exec /usr/bin/python3 /opt/job/measured.py', user="root", stdout=subprocess.PIPE)
    require(job.stdout.readline(), "the job did not start")
    _why(h, None, "ok", user="root")
