"""What `why` and `ps` see of jobs that really wait, and of runs that have ended."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from host import mount, stalled_mount, until, write
from values import PATIENT, answer, between, by, recently, said, same, saying, started, state_of, taken

# The job forks a child for each of its arguments. Each child prints its PID and runs that code, as the job does with the first.
FAMILY = """\
import os, pty, select, socket, sys, threading, time
def connected(host="127.0.0.1", port=8476):
    global server, client, peer
    server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    client, peer = socket.create_connection((host, port)), server.accept()[0]
def on(number, fd):
    return os.dup2(fd, number)
def run(code):
    prepare, _, wait = code.rpartition(";")
    exec(prepare, globals())
    os.write(ready, b"%d %d\\n" % (sys.argv.index(code), os.getpid()))
    exec(wait.strip(), globals())
ready = os.dup(1)
for code in sys.argv[2:]:
    if not os.fork():
        run(code)
run(sys.argv[1])
"""
HOLD = "os.open('/dev/vfio/0', os.O_RDWR); "


def _host(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    write("/opt/job/family.py", FAMILY)


def _family(h, *codes, user=None):
    job = h.start("python3", "/opt/job/family.py", *codes, user=user, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                  stderr=subprocess.DEVNULL)
    h._jobs.append(job)
    pids = [pid for _, pid in sorted(tuple(map(int, job.stdout.readline().split())) for _ in codes)]
    until(lambda: "R" not in map(state_of, pids), "the job waited")
    return pids


def _why(h, *args, **how):
    return answer(h, "why", "--window", "0.2", *PATIENT, *map(str, args), **how)


def _forbid_tracing():
    mount("-t", "tmpfs", "tmpfs", "/proc/sys/kernel")
    write("/proc/sys/kernel/yama/ptrace_scope", "1\n")


def each_kind_of_wait_is_named(h):
    _host(h)
    os.mkfifo("/tmp/fifo")
    os.chmod("/tmp/fifo", 0o666)
    stalled_mount("/run/bucket")
    terminal = "on(0, pty.openpty()[1]); "
    waits = [  # What a process does, what root sees, and what its owner sees who may not trace it.
        ("os.wait()", {"kind": "child", "descriptor": None}, {"kind": "child"}),
        ("time.sleep(99)", {"kind": "nothing"}, {"kind": "nothing"}),
        ("threading.Event().wait()", {"kind": "thread", "descriptor": None}, {"kind": "thread"}),
        ("os.read(on(20, os.pipe()[0]), 1)", {"kind": "pipe-read", "descriptor": 20, "target": saying("pipe:[")},
         {"kind": "pipe-read", "descriptor": None, "target": ""}),
        ("os.write(on(21, os.pipe()[1]), bytes(1 << 20))", {"kind": "pipe-write", "descriptor": 21}, {"kind": "pipe-write"}),
        ("open('/tmp/fifo')", {"kind": "fifo-open", "descriptor": None}, {"kind": "fifo-open"}),
        (terminal + "os.read(0, 1)", {"kind": "terminal", "descriptor": 0, "target": saying("/dev/pts/")}, {"kind": "terminal"}),
        (terminal + "select.select([0], [], [])", {"kind": "terminal", "descriptor": 0, "target": saying("/dev/pts/")},
         {"kind": "nothing"}),
        (terminal + "select.select([os.pipe()[0]], [], [])", {"kind": "nothing"}, {"kind": "nothing"}),
        ("on(0, os.pipe()[0]); select.select([0], [], [])", {"kind": "nothing"}, {"kind": "nothing"}),
        ("connected(port=9001); client.recv(1)", {"kind": "socket", "target": "127.0.0.1:9001"},
         {"kind": "socket", "target": ""}),
        (terminal + "connected(port=9002); client.recv(1)", {"kind": "socket"}, {"kind": "terminal-or-socket"}),
        ("pair = socket.socketpair(); pair[0].recv(1)", {"kind": "socket", "target": saying("socket:[")}, {"kind": "socket"}),
        ("open('/run/bucket/data')", {"kind": "mount", "mount": "/run/bucket", "filesystem": "fuse", "target": ""},
         {"kind": "mount", "mount": "/run/bucket"}),
    ]
    pids = _family(h, *(code for code, *_ in waits))
    _forbid_tracing()
    for column, user in ((1, "root"), (2, "alice")):
        job = _why(h, "--pid", pids[0], user=user)["facts"]["job"]
        seen = by("pid", job["processes"])
        same(list(seen), pids)
        for pid, row in zip(pids, waits):
            same(seen[pid], {"wait": {**row[column], "thread": pid, "lasted": True}, "forked": pid != pids[0], "threads": 1,
                             "ppid": 1 if pid == pids[0] else pids[0], "holds_chips": False, "frozen": False, "tracer": 0,
                             "stayed_stopped": False}, (user, row[0]))
        same(job, {"user": "alice", "command": saying("python3 /opt/job/family.py"), "started": recently(), "cores": 0,
                   "io_moved": 0, "window": between(0.1, 99), "listening": [], "driver_log": "", "compiler_runs": False})
    result = _why(h, "--pid", pids[0], user="bob")
    same(result["facts"]["job"]["processes"][0], {"wait": {"kind": ""}, "io_bytes": None})
    same(result, {"exit": 3, "notes": saying("another user's job")})


def a_job_is_its_ranks_and_their_connections(h):
    _host(h)
    log = "/tmp/tpu_driver.h.u.log.INFO.20260101-000000.7"
    write(log, "END_TO_END stage duration (HLO module jit_old)\n", 0o666)
    wait = "threading.Event().wait()"
    launcher, first, second, helper = _family(h, "os.wait()", f"{HOLD}connected(); log = open('{log}'); {wait}",
                                              f"os.open('/dev/vfio/1', os.O_RDWR); {wait}", wait)
    job = _why(h)["facts"]["job"]
    same([(process["pid"], process["holds_chips"]) for process in job["processes"]], [(first, True), (second, True)])
    same(job, {"listening": [8476], "driver_log": saying(log), "driver_log_size": os.path.getsize(log), "compiles": 0})
    same(sorted(job["connections"], key=lambda connection: connection["inbound"]),
         [{"peer": "127.0.0.1", "port": 8476, "inbound": inbound, "unanswered": False} for inbound in (False, True)])
    same([process["pid"] for process in _why(h, "--pid", launcher)["facts"]["job"]["processes"]],
         [launcher, first, second, helper])

    write("/run/cgroup", "0::/job\n")
    mount("--bind", "/run/cgroup", f"/proc/{second}/cgroup")
    for frozen, diagnosis in ((0, None), (1, "job-stopped")):
        write("/sys/fs/cgroup/job/cgroup.events", f"populated 1\nfrozen {frozen}\n")
        same(_why(h), {"diagnosis": diagnosis, "facts": {"job": {"processes": [{"frozen": False}, {"frozen": bool(frozen)}]}}})
    os.kill(helper, signal.SIGSTOP)
    until(lambda: state_of(helper) == "T", "the helper stopped")
    same(_why(h, "--pid", helper), {"findings": [{"fix": {"commands": [f"kill -CONT {helper}"]}}]})
    same(state_of(helper), "T")
    same(said(h, "why", "--pid", "999999"), (2, saying("no process 999999")))


def a_busy_job_is_measured_between_two_samples(h):
    """The stand-in for py-spy runs between the samples, so it tells the job when to work."""
    _host(h)
    log = "/tmp/tpu_driver.h.u.log.INFO.20260101-000000.7"
    write(log, "END_TO_END stage duration (HLO module jit_old)\n", 0o666)
    for name in ("go", "done"):
        os.mkfifo(f"/tmp/{name}")
        os.chmod(f"/tmp/{name}", 0o666)
    work = ("(open('/tmp/go').read(), sum(range(3000000)), os.write(os.open('/dev/null', 1), bytes(1 << 20)), "
            "log.write(b'(HLO module jit_step) x\\n' + b'END_TO_END stage duration\\n' * 2), open('/tmp/done', 'w').close(), "
            "time.sleep(99))")
    pid, = _family(h, f"{HOLD}log = open('{log}', 'ab', 0); {work}")
    write("/usr/local/bin/py-spy", "#!/bin/sh\nmkdir /tmp/once && : >/tmp/go && cat /tmp/done\n", 0o755)
    result = answer(h, "why", "--window", "4", *PATIENT, user="root")
    same(result["facts"]["job"], {"compiles": 2, "compiled": "jit_step", "io_moved": between(1 << 20, 2 << 20),
                                  "cores": between(0.0001, 1), "processes": [{"pid": pid, "wait": {"lasted": False}}]})
    same(result["probe"]["stacks"], {"status": "absent", "reason": saying("no stack")})


def python_stacks_come_from_py_spy(h):
    _host(h)
    wait = "threading.Event().wait()"
    launcher, rank, forked = _family(h, "os.wait()", HOLD + wait, "time.sleep(99)")

    def frame(name, path, line, short=None):
        return {"name": name, "filename": path, "short_filename": short, "line": line}

    frames = [frame("backend_compile", "/e/site-packages/jax/c.py", 3, "jax/c.py"), frame("step", "/app/model.py", 5),
              *(frame("main", "/app/train.py", n) for n in range(20))]
    write(f"/tmp/{rank}.json", json.dumps([{"os_thread_id": 1, "thread_name": "MainThread", "frames": frames[2:]},
                                           {"os_thread_id": rank, "frames": frames}, {"os_thread_id": 2, "frames": frames[3:]}]))
    write(f"/tmp/{forked}.json", json.dumps([{"thread_name": "other", "frames": frames[1:2]}]))
    write("/tmp/spied", "", 0o666)
    spy = '#!/bin/sh\necho "$PWD $*" >>/tmp/spied\nexec cat /tmp/$5.json\n'
    write("/usr/local/bin/py-spy", spy, 0o755)
    result = answer(h, "why", "--window", "4", "--pid", str(launcher), *PATIENT, user="root")
    stacks = result["facts"]["stacks"]["stacks"]
    same(stacks, [{"pid": forked, "frames": ["step (model.py:5)"], "samples": 1, "compiling": 0},
                  {"pid": rank, "own_frame": "step (model.py:5)", "samples": between(2, 16), "compiling": stacks[-1]["samples"],
                   "changes": 0, "frames": ["backend_compile (jax/c.py:3)", "step (model.py:5)",
                                            *(f"main (train.py:{n})" for n in range(10))]}])
    same(set(Path("/tmp/spied").read_text().splitlines()),
         {f"/ dump --nonblocking --json --pid {pid}" for pid in (launcher, rank, forked)})
    write("/tmp/spied", "", 0o666)
    write("/usr/local/bin/py-spy", spy, 0o755, "alice")
    same(_why(h, user="root")["probe"]["stacks"], {"status": "denied", "reason": saying("another user can change")})
    same(_why(h, "--pid", rank, user="bob")["probe"]["stacks"], {"status": "denied", "reason": saying("needs root")})
    _forbid_tracing()
    same(_why(h)["probe"]["stacks"]["status"], "denied")
    same(taken("/tmp/spied"), [])


def metrics_are_read_by_value_from_the_jobs_own_port(h):
    _host(h)
    pid = h.hold_with_metrics(port=9000)
    same(_why(h)["probe"]["metrics"], {"status": "absent", "reason": saying("serves no metrics")})
    os.kill(pid, signal.SIGKILL)
    until(lambda: state_of(pid) == "Z", "the job ended")
    h.env["TPU_RUNTIME_METRICS_PORTS"] = "8999,9000"
    pid = h.hold_with_metrics(port=9000, rate=0, queued=3, idle=7, duty=[0, 25, 50, 100])
    same(_why(h)["facts"]["metrics"], {
        "port": 9000, "run_ids": [100] * 4, "executions": 100, "queued": 3, "usual_seconds": 0.01, "longest_seconds": 0.02,
        "errors": [], "compared": True, "advanced": False,
        "devices": [{"id": 8 + n, "hbm_used": n + 1 << 30, "hbm_total": 16 << 30, "duty": duty, "idle_seconds": 7}
                    for n, duty in enumerate((0, 25, 50, 100))]})
    same(said(h, "ps", *PATIENT)[1],
         saying(f"0 /dev/vfio/0 busy {pid} 1.0/16.0 GiB 0% 1", "4.0/16.0 GiB 100%", never=["unknown", "["]))
    gauges = dict(line.split() for line in said(h, "ps", *PATIENT, "--format", "prometheus")[1].splitlines() if line[0] != "#")
    same(gauges, {f'tpudoctor_chip_{name}{{chip="{chip}"}}': str(value) for name, chip, value in (
        ("busy", 0, 1), ("hbm_used_bytes", 1, 2 << 30), ("hbm_total_bytes", 3, 16 << 30), ("duty_ratio", 0, 0),
        ("duty_ratio", 1, 0.25))})
    master, slave = os.openpty()
    watch, seen = h.start("tpudoctor", "ps", "--watch", *PATIENT, stdout=slave), b""
    os.close(slave)
    while b"\x1b[J" not in seen:
        seen += os.read(master, 4096)
    same((seen.decode(), watch.poll()), (saying("\x1b[H", "25% [## ]", "100% [########]", "4.0/16.0 GiB [## ]"), None))
    os.close(master)


def the_last_run_and_the_kernels_deaths_are_read(h):
    _host(h)
    write("/run/stat", "btime 1000\n")
    write("/run/vmstat", "oom_kill 3\n")
    for name in ("stat", "vmstat"):
        mount("--bind", f"/run/{name}", f"/proc/{name}")
    Path("/var/log/kern.log").unlink(missing_ok=True)
    Path("/etc/localtime").unlink(missing_ok=True)
    result = _why(h)
    same(result["facts"]["last_run"],
         {"driver_log": "", "pid": None, "booted": 1000, "oom_kills": 3, "kernel_log": "", "deaths": []})
    same(said(h, "why"), (3, saying("No job has the chips", "No driver log", "kernel's log could not be read", "--log FILE")))

    write("/dev/kmsg", "3,1,5000000,-;Memory cgroup out of memory: Killed process 61 (a b) total-vm:1kB, UID:7 x\n X=1\n"
          "6,2,6000000,-;python3[62]: segfault at 0 ip 1\n6,3,7000000,-;traps: python3[63] trap invalid opcode\n6,4,8,-;hello\n")
    log = "/tmp/tpu_logs/tpu_driver.h.alice.log.INFO.19700102-000001.4121"
    write(log, "I0101 00:00:00.000000 4121 a.cc:1] started\n")
    os.utime(log, (90000, 90000))
    os.symlink(log, "/tmp/tpu_logs/tpu_driver.INFO")
    same(_why(h)["facts"]["last_run"], {
        "driver_log": log, "pid": 4121, "started": 86401, "last_write": 90000, "still_running": False, "kernel_log": "dmesg",
        "deaths": [{"pid": 61, "uid": 7, "time": 1005, "name": "a b", "for_memory": True, "text": saying("cgroup", "process 61")},
                   {"pid": 62, "uid": None, "time": 1006, "for_memory": False, "text": "segfault at 0 ip 1"},
                   {"pid": 63, "text": "trap invalid opcode"}]})
    same(said(h, "why")[1], saying("The last run, PID 4121,", "days ago", "Nothing here says why", never=["could not be read"]))
    write("/dev/kmsg", "".join(f"6,1,1,-;a[{n}]: segfault at 0\n" for n in range(300)))
    same([death["pid"] for death in _why(h)["facts"]["last_run"]["deaths"]], list(range(44, 300)))
    write("/dev/kmsg", "")
    write("/usr/bin/journalctl", '#!/bin/sh\necho "$*" >>/tmp/asked\necho "77.5 h kernel: a[64]: segfault at 0"\n', 0o755)
    same(_why(h)["facts"]["last_run"], {"kernel_log": "the journal", "deaths": [{"pid": 64, "time": 77}]})
    same(taken("/tmp/asked"), [saying("--since=@89880", "_TRANSPORT=kernel")])
    recent = int(time.time()) - 60
    write("/var/log/kern.log", "1970-01-02T00:00:09.1 h kernel: Out of memory: Killed process 65 (x) total-vm:1kB\n"
          f"{time.strftime('%b %e %T', time.gmtime(recent))} h kernel: a[66]: segfault at 0\nsome day a[67] trap int3\n")
    same((_why(h)["facts"]["last_run"], taken("/tmp/asked")), ({"kernel_log": "/var/log/kern.log", "deaths": [
        {"pid": 65, "time": 86409, "uid": None, "text": saying(never=["cgroup"])}, {"pid": 66, "time": recently()},
        {"pid": 67, "time": None}]}, []))

    os.unlink("/tmp/tpu_logs/tpu_driver.INFO")
    pid = started(h, "")
    log = log.replace("4121", str(pid))
    write(log, "KeyError: 1\n")
    os.utime(log, (time.time() + 9,) * 2)
    same(said(h, "why")[1], saying(f"why --pid {pid}", never=["KeyError"]))
    os.utime(log, (99000, 99000))
    same(said(h, "why")[1], saying("KeyError", never=["still runs"]))
    write("/run/vmstat", "oom_kill 0\n")
    write("/tmp/train.log", "Killed\n")
    for age, kills in ((2000, 0), (500, None)):
        os.utime("/tmp/train.log", (age, age))
        same(_why(h, "--log", "/tmp/train.log")["ending"]["oom_kills"], kills, age)
    same(said(h, "why", "--log", "/nowhere")[0], 2)
    h.mark_in_use(h.nodes, 0)
    same(said(h, "why")[1], saying("cannot be seen from here has the chips", "makes progress cannot be seen"))


def ps_gives_each_chips_state_and_holder(h):
    same(said(h, "ps"), (1, saying("no Cloud TPU", never=["CHIP"])))
    _host(h)

    def states(**how):
        return [chip["state"] for chip in answer(h, "ps", *PATIENT, **how)["chips"]]

    same((states(), states(user="root")), (["idle"] * 4, ["free"] * 4))
    same(said(h, "ps"), (0, saying("Without root", never=["COMMAND", "Memory and"])))
    run = h.start("tpudoctor", "run", *PATIENT, "--chips", "1", "--", "sh", "-c", "echo; cat", stdin=-1, stdout=-1)
    run.stdout.readline()
    pid = h.hold("bob", nodes=h.nodes[1:2], then="stop", args=("x" * 60,))
    h.mark_in_use(h.nodes[2:3], 0)
    os.unlink(f"{h.functions[3]}/driver")
    result = answer(h, "ps", *PATIENT, user="root")
    same(result, {"generation": "v5e", "schema": 1, "exit": 0, "chips": [
        {"chip": 0, "state": "claimed", "addresses": ["0000:00:05.0"], "nodes": ["/dev/vfio/0"], "holders": [],
         "duty_percent": None},
        {"chip": 1, "state": "busy", "hbm_used_bytes": None, "hbm_total_bytes": None, "holders": [
            {"pid": pid, "user": "bob", "state": "T", "age_seconds": between(0, 900), "command": saying("x" * 60),
             "notebook": None,
             "inferred": False, "container": None, "pod": None, "unit": None}]},
        {"state": "busy", "holders": []}, {"state": "unbound", "nodes": []}],
        "notes": saying(f"PID {pid} holds the libtpu lock", f"PID {pid} is suspended", "claimed chip",
                        "outside this PID namespace",
                        "duty cycle are unknown")})
    same(said(h, "ps", user="root")[1], saying("CHIP NODES STATE PID MEMORY DUTY 0 /dev/vfio/0 claimed - - -", "busy hidden",
                                               "3 - unbound", f"PID USER AGE COMMAND {pid} bob", "x" * 60, "is suspended"))
    same(said(h, "ps", own_pids=True, user="root")[1], saying("cannot be seen from here holds the libtpu lock"))
    same(said(h, "ps", "--redact", user="root")[1], saying(pid, never=["bob"]))
    mount("-t", "tmpfs", "tmpfs", "/sys")
    same(said(h, "ps"), (3, saying("may be incomplete")))


def a_job_that_compiles_or_ends_while_it_is_watched(h):
    _host(h)
    spin = ("import ctypes; lock = (ctypes.c_int * 1)(); libc = ctypes.CDLL(None); libc.pthread_spin_init(lock, 0); "
            "libc.pthread_spin_lock(lock); os.nice(19); "
            "thread = threading.Thread(target=libc.pthread_spin_lock, args=[lock]); thread.start(); "
            "os.write(os.open(f'/proc/self/task/{thread.native_id}/comm', os.O_WRONLY), b'LLVM-worker'); ")
    pid, = _family(h, HOLD + spin + "time.sleep(99)")
    until(lambda: "R" in map(state_of, os.listdir(f"/proc/{pid}/task")), "the thread ran")
    same(_why(h)["facts"]["job"], {"compiler_runs": True, "processes": [{"threads": 2, "wait": {"kind": "nothing"}}]})
    write("/usr/local/bin/py-spy", f"#!/bin/sh\nkill -KILL {pid}\n", 0o755)
    result = answer(h, "why", "--window", "3", *PATIENT, user="root")
    same(result, {"probe": {"job": {"status": "absent", "reason": f"PID {pid} has ended"}, "last_run": {"status": "ok"}}})


def a_process_is_measured_with_its_children(h):
    _host(h)
    pid = started(h, "")
    for name, text in (("stat", f"{pid} (a) b) t 1 0 0 0 0 64 9 9 9 9 1 20 300 4000 9 9 5 9 77 9"), ("io", "rchar: 5\nwchar: 60"),
                       ("status", "Uid: 1500 0 0 0\nTracerPid: 8")):
        write(f"/run/{name}", text + "\n")
        mount("--bind", f"/run/{name}", f"/proc/{pid}/{name}")
    result = _why(h, "--pid", pid, user="root")
    same(result["facts"]["job"]["processes"], [{"cpu_ticks": 4321, "threads": 5, "start_ticks": 77, "io_bytes": 65, "tracer": 8,
                                                "state": "t", "forked": True, "stayed_stopped": True}])
    same(result, {"diagnosis": "job-blocked", "notes": saying(never=["There is no Python stack"])})
    same(said(h, "why", "--window", "0.2", "--pid", str(started(h, ""))),
         (3, saying("(alice, sleep 999) has run for", "is waiting, and uses almost no CPU", "serves no metrics",
                    "pip install py-spy",
                    never=["another user's", "--window 60"])))
