"""What `run` says about a command, what it passes to it, and how it copes when its own parts fail."""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

from cases_output import _on_terminal
from host import alive, until, write
from values import PATIENT, answer, said, same, saying, shell, state_of, taken

RUN = ("tpudoctor", "run", *PATIENT)
HALTED = "Core halted unexpectedly"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def _host(h, **how):
    h.tpu("v5e", **how)
    h.jax()


def _children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _log_of(h, script, redirection=""):
    shell(h, f"{' '.join(RUN)} --json -o /tmp/result -- sh -c '{script}' {redirection}")
    return json.loads(taken("/tmp/result")[0])["facts"]["log"]


def run_speaks_only_when_it_has_something_to_say(h):
    _host(h)

    def run(*command, options=()):
        return said(h, *RUN[1:], *options, "--", *command)

    same(run("true", options=["--report", "/tmp/bug.md"]), (0, ""))
    for name in ("INT", "TERM", "HUP", "PIPE"):
        number = signal.Signals[f"SIG{name}"]
        same([run("sh", "-c", f"kill -{name} $$"), run("sh", "-c", f"exit {128 + number}")], [(-number, ""), (128 + number, "")])
    same(run("false"), (1, saying("exited with status 1, and no known TPU fault", never=["Diagnosis", "warning"])))
    same(run("false", options=["--format", "line"]), (1, saying("unknown:", never=["exited with"])))
    same(os.path.exists("/tmp/bug.md"), False)
    write("/tmp/train.py", "")
    same(run("train.py"), (127, saying("cannot run train.py", "python3 train.py", never=["exited"])))
    same(run("other.py"), (127, saying("cannot run", never=["python3"])))
    same(run("/tmp/train.py")[0], 126)
    same(run("nothing", options=["--report", "/tmp/bug.md"]), (127, saying("wrote /tmp/bug.md")))
    for options, shows in (([], False), (["--no-redact"], True)):
        run("false", options=["--report", "/tmp/bug.md", *options])
        same("alice" in "".join(taken("/tmp/bug.md")), shows)
    same(run("false", options=["--report", "/no/bug.md"]), (1, saying("cannot write", never=["wrote"])))
    same(h.run(*RUN, "--help").stdout.decode(), saying("Usage"))
    same(run("echo", "--json", "-o", "x"), (0, "--json -o x\n"))
    os.mkdir("/tmp/tpu_logs")
    same(run("false")[1], saying("this warning may be related", "[log-dir"))
    same(run("false", options=["--ignore", "log-dir-unwritable"])[1], saying(never=["may be related"]))
    h.env["JAX_PLATFORMS"] = "cpu"
    command = ("python3", "-c", "open('/tmp/ran', 'w').write('ran')")
    same((run(*command, options=["--report", "/tmp/bug.md"]), taken("/tmp/bug.md"), taken("/tmp/ran")),
         ((125, saying("was not started", "--force")), saying("platform-forced-cpu"), []))
    same((run(*command, options=["--python", "/none"])[0], taken("/tmp/ran")), (2, []))
    same((run(*command, options=["--force"]), taken("/tmp/ran")), ((0, saying("found platform-forced-cpu")), ["ran"]))
    same(run("sh", "-c", "true"), (0, saying("[platform-forced-cpu]", "sh may change that")))
    del h.env["JAX_PLATFORMS"]
    write("/usr/local/bin/sudo", "#!/bin/sh\n", 0o755)
    os.chmod(h.nodes[0], 0o600)
    same((run("sudo", "x")[0], run("sh", "-c", "true")[0]), (0, 125))
    os.chmod(h.nodes[0], 0o666)
    os.unlink(f"{h.site}/libtpu/libtpu.so")
    same((run("true"), run("true", options=["--python", "python3"])[0]), ((0, saying("chooses its own Python")), 125))


def run_reads_its_commands_output_wherever_that_goes(h):
    _host(h)
    both = f"seq 3; printf \"{HALTED}\" >&2; exit 1"
    for redirection in ("", "2>&1", ">/tmp/o 2>/tmp/e", ">/tmp/o 2>&1", "2>/tmp/e", ">/tmp/o"):
        same(_log_of(h, both, redirection), {"lines": 4, "files": 1, "sources": ["the command's output"], "unread": [],
                                             "hits": [{"text": HALTED, "count": 1}]} if redirection in ("", "2>&1",
                                                                                                        ">/tmp/o 2>&1")
             else {"hits": [{"text": HALTED}], "files": 1, "unread": []}, redirection)
    same(_log_of(h, both, ">/dev/null 2>&1")["hits"], [])
    write("/tmp/o", "old\n" * 99, owner="alice")
    same(_log_of(h, f": >/tmp/o; echo {HALTED}; exit 1", ">>/tmp/o")["hits"], [{"line": 1}])
    same(_log_of(h, "printf \"Core halted\"; echo other >&2; sleep .1; echo \" unexpectedly\"; exit 1")["hits"],
         [{"text": HALTED}])
    same(_log_of(h, "exit 3")["ending"], {"kind": "status", "signal": None, "oom_kills": None, "text": saying("status 3")})
    same(_log_of(h, "echo KeyError: 1; exit 139")["ending"], {"kind": "exception"})
    same(_log_of(h, "exit 139")["ending"], {"kind": "signal", "signal": 11, "oom_kills": None})
    ours, theirs = socket.socketpair()
    run = h.start(*RUN, "--", "sh", "-c", f"echo {HALTED}; exit 1", stdout=theirs, stderr=subprocess.PIPE)
    same((run.communicate(timeout=20)[1].decode(), ours.recv(99)), (saying("core-halted"), f"{HALTED}\n".encode()))
    line = "x" * 9000
    same(h.run(*RUN, "--", "printf", f"a\\n{line}\\nb\\n{line}").stdout.decode() == f"a\n{line}\nb\n{line}", True)
    same(shell(h, f"{' '.join(RUN)} --json -o /dev/stdout -- false 2>/dev/null"), saying('"schema"'))


def run_says_when_it_could_not_keep_up(h):
    _host(h)
    script = f"echo $$; read x; yes 'a line' | head -c 20000000; echo; echo {HALTED}; echo end; read x; exit 1"
    run = h.start(*RUN, "--json", "-o", "/tmp/result", "--", "sh", "-c", script, **PIPES)
    command = int(run.stdout.readline())
    until(lambda: sum(pid > command for pid in _children(run.pid)) == 2, "the reader started")
    reader = max(_children(run.pid))
    os.kill(reader, signal.SIGSTOP)
    run.stdin.write(b"\n")
    run.stdin.flush()
    size, tail = 0, b""
    while not tail.endswith(b"end\n"):
        chunk = run.stdout.read1()
        size, tail = size + len(chunk), (tail + chunk)[-9:]
    os.kill(reader, signal.SIGCONT)
    run.communicate(b"\n", timeout=120)
    same(size, 20000006 + len(HALTED))
    same(json.loads(taken("/tmp/result")[0])["facts"]["log"],
         {"unread": [{"reason": saying("faster")}], "hits": [{"text": HALTED, "line": None}], "stop": {"line": None}})


def run_goes_on_without_a_terminal_of_its_own(h):
    _host(h)
    master, slave = os.openpty()
    os.unlink("/dev/ptmx")
    run = h.start(*RUN, "--", "sh", "-c", "test -t 1 && echo shown; exit 4", stdout=slave, stderr=subprocess.DEVNULL)
    os.close(slave)
    same((os.read(master, 99), run.wait(20)), (b"shown\r\n", 4))


def run_follows_the_terminals_size(h):
    _host(h)
    master, slave = os.openpty()
    script = "trap '[ \"$(stty size <&2)\" = \"40 99\" ] && exit 7' WINCH; echo ready; for i in $(seq 200); do sleep .1; done"
    run = h.start("setsid", "--ctty", "--wait", *RUN, "--", "sh", "-c", script, stdin=slave, stdout=slave, stderr=slave)
    os.read(master, 99)
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 40, 99, 0, 0))
    same(run.wait(60), 7)


def run_passes_signals_to_those_who_would_get_them(h):
    _host(h)
    command = "kill -USR1 $PPID; until [ -e got ]; do sleep .02; done; echo child"
    same(shell(h, f"trap 'echo parent; touch got' USR1; {' '.join(RUN)} -- sh -c '{command}' & wait; wait"), "parent\nchild\n")
    trap = ("import os, signal, sys, time; {}signal.signal(15, lambda *_: sys.exit(7)); "
            "print(os.getpid(), flush=True); time.sleep(60)")
    run = h.start("setsid", *RUN, "--", "python3", "-c", trap.format("os.setsid(); "), **PIPES)
    run.stdout.readline()
    until(lambda: len(_children(run.pid)) == 5, "all of run's processes started")
    os.killpg(run.pid, signal.SIGTERM)
    same(run.wait(20), 7)

    run = h.start(*RUN, "--", "python3", "-c", trap.format(""), **PIPES)
    run.stdout.readline()
    until(lambda: len(_children(run.pid)) == 5, "all of run's processes started")
    family = _children(run.pid)

    def is_hidden(pid):
        return "tpudoctor" not in Path(f"/proc/{pid}/comm").read_text() + Path(f"/proc/{pid}/cmdline").read_text()

    until(lambda: sum(map(is_hidden, family)) == 2, "the witness took another name")
    for pid in (run.pid, *(pid for pid in family if not is_hidden(pid))):  # as `pkill tpudoctor` would
        os.kill(pid, signal.SIGTERM)
    same(run.wait(20), 7)
    until(lambda: not any(map(alive, family)), "all of run's processes ended")

    run = h.start(*RUN, "--", "sh", "-c", "echo $$; read x; exit 5", **PIPES)
    command = int(run.stdout.readline())
    until(lambda: sum(pid > command for pid in _children(run.pid)) == 2, "the reader started")
    reader = max(_children(run.pid))
    os.kill(reader, signal.SIGSTOP)
    run.stdin.close()
    until(lambda: not os.path.exists(f"/proc/{command}"), "the command ended")
    run.terminate()
    same(run.wait(20), 5)
    until(lambda: not alive(reader), "the reader was ended")


def each_silence_is_explained_once(h):
    _host(h)
    write("/tmp/out", "", owner="alice")
    with open("/tmp/out", "a") as out:
        run = h.start(*RUN, "--stall", "0.3", "--", "cat", stdin=subprocess.PIPE, stdout=out, stderr=out)
    for count in (1, 2):
        until(lambda: Path("/tmp/out").read_text().count("Watched for 1 s") == count, "the silence was explained", 60)
        until(lambda: len(_children(run.pid)) == 4, "the explanation ended")
        subprocess.run(["sleep", "0.9"])
        same((len(_children(run.pid)), Path("/tmp/out").read_text().count("printed nothing for 0.3 s")), (4, count))
        run.stdin.write(b"more\n" * (count == 1))
        run.stdin.flush()
    run.stdin.close()
    same(run.wait(20), 0)


def run_gives_each_command_its_own_chips_and_ports(h):
    _host(h, holdable=True)
    show = ("sh", "-c", "env | grep TPU_ | sort; exec cat")
    for count in ("3", "8"):
        same(said(h, "run", "--chips", count, "--", "touch", "/tmp/ran"), (2, saying("1, 2 or 4", "this host has 4 chips")))
    same((said(h, *RUN[1:], "--chips", "4", "--", *show), os.path.exists("/tmp/ran")), ((0, ""), False))
    h.hold(nodes=h.nodes[:1], lock=False)
    settings = ["CLOUD_TPU_TASK_ID=0", "TPU_CHIPS_PER_PROCESS_BOUNDS=1,2,1", "TPU_PROCESS_ADDRESSES=localhost:8478",
                "TPU_PROCESS_BOUNDS=1,1,1", "TPU_PROCESS_PORT=8478", "TPU_RUNTIME_METRICS_PORTS=8433", "TPU_VISIBLE_CHIPS=2,3"]
    first = h.start(*RUN, "--chips", "2", "--", *show, **PIPES)
    same([first.stdout.readline().decode().strip() for _ in settings], settings)
    same(said(h, *RUN[1:], "--chips", "2", "--force", "--", "touch", "/tmp/ran"), (125, saying("too few", "--wait")))
    same(said(h, *RUN[1:], "--wait", "0.1", "--", "touch", "/tmp/ran"), (125, saying("still has its turn", never=["--wait"])))
    same(os.path.exists("/tmp/ran"), False)
    same(said(h, *RUN[1:], "--wait", "0.1", "--force", "--", "echo", "ran"), (0, saying("ran")))
    same(said(h, *RUN[1:], "--chips", "1", "--", "env", "-u", "TPU_PROCESS_PORT", *RUN, "--chips", "1", "--", *show),
         (0, saying("TPU_VISIBLE_CHIPS=1")))

    def queue(name, count):
        run = h.start(*RUN, "--chips", count, "--wait", "60", "--", "sh", "-c", f"echo {name} >>/tmp/order")
        until(lambda: f" {run.pid} " in Path("/proc/net/unix").read_text(), "it joined the queue")
        return run

    large, small = queue("large", "2"), queue("small", "1")
    same(said(h, *RUN[1:], "--chips", "1", "--", "true")[0], 125, "a run that jumps the queue")
    same(taken("/tmp/order"), [])
    large.send_signal(signal.SIGSTOP)
    until(lambda: state_of(large.pid) == "T", "the first in the queue stopped")
    small.wait(60)
    large.send_signal(signal.SIGCONT)
    first.stdin.close()
    same((large.wait(60), taken("/tmp/order")), (0, ["small", "large"]))


def wait_says_why_it_returns(h):
    _host(h, holdable=True)
    same(said(h, "wait"), (0, "The TPU is free.\n"))
    same(answer(h, "wait"), {"exit": 0, "verdict": "ok", "options": {"awaiting": True, "launching": True}})
    same(said(h, "wait", "--python", "/none")[0], 2)
    pid = h.hold()
    same(said(h, "wait", "--timeout", "0"), (1, saying("Gave up waiting after 0 s", never=["PCI bus"])))
    same(_on_terminal(h, "tpudoctor", "wait", *PATIENT, "--timeout", "2")[1].split("\r\x1b[K"),
         [saying(f"PID {pid} (python3) has the TPU"), saying("Gave up")])
    same(_on_terminal(h, "env", "TERM=dumb", "tpudoctor", "wait", "--timeout", "0.3")[1], saying(never=["\x1b", "Waiting"]))
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/sys"], check=True)
    same(answer(h, "wait", "--timeout", "0"), {"exit": 1, "verdict": "unknown"})


def run_reads_its_commands_output_on_a_terminal(h):
    _host(h)
    code, seen = _on_terminal(h, *RUN, "--", "sh", "-c", f"stty -a <&1; echo {HALTED}; exit 3")
    same((code, seen), (3, saying("-opost", " icanon", "[core-halted]", "\x1b[1;31m")))
    master, slave = os.openpty()
    modes = termios.tcgetattr(slave)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    for change, part, flag, is_set in (("-ixon", 0, termios.IXON, False), ("tab3", 1, termios.TAB3, True),
                                       ("-isig", 3, termios.ISIG, False), ("intr a", 1, termios.OPOST, True)):
        h.start(*RUN, "--", "sh", "-c", f"stty {change} <&1", stdin=slave, stdout=slave, stderr=slave).wait(60)
        modes = termios.tcgetattr(slave)
        same((bool(modes[part] & flag), modes[3] & termios.ECHO), (is_set, 0), change)
    same(modes[6][termios.VINTR], b"a")
