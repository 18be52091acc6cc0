"""`why` on jobs that write a log: finding it, judging its steps, and looking at every job and thread."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import time

from host import has, lacks, require, until, write

LOG = "/tmp/train.log"
PRELUDE = """\
import itertools, os, queue, socket, sys, threading, time
held = [os.open(node, os.O_RDWR) for node in os.environ["NODES"].split()]
def say(text, out=sys.stdout):
    print(time.strftime("%F %T"), "INFO", text, file=out, flush=True)
def ready():
    if not os.path.islink(os.environ["READY"]):
        os.symlink(str(os.getpid()), os.environ["READY"])
def train(steps=itertools.count(500), out=sys.stdout):
    for step in steps:
        say(f"step {step}/90000 loss {9 / (step + 1):.4f}", out)
        ready()
        time.sleep(0.05)
def read_shard():
    raise EOFError("part-7 ends early")
def lose_a_thread():
    thread = threading.Thread(target=read_shard, name="feeder")
    thread.start()
    thread.join()
"""
WAIT = "\nready()\nqueue.Queue().get()"


def _start(h, code, output=f">>{LOG} 2>&1", nodes=slice(None), before="", **how):
    if not h.nodes:
        h.tpu("v5e", holdable=True)
        h.jax()
    name = f"/tmp/job{time.monotonic_ns()}"
    write(f"{name}.py", PRELUDE + code)
    h.start("env", f"READY={name}.ready", "NODES=" + " ".join(h.nodes[nodes]), "sh", "-c",
            f"{before} python3 {name}.py {output}; true", **how)
    until(lambda: os.path.islink(f"{name}.ready"), "the job")
    pid = int(os.readlink(f"{name}.ready"))
    h.mark_in_use(h.nodes[nodes], pid)
    return pid


def _why(h, verdict, *args, alarms=(), **how):
    result = h.result("why", "--window", "1", "--probe-timeout", "20", *args, **how)
    raised = [finding["id"] for finding in result["findings"] if finding["severity"] != "info"]
    said = json.dumps([result["summary"], result["findings"], result["notes"]])
    require((result["verdict"], raised) == (verdict, list(alarms)), f"{result['verdict']}: {said}")
    return said


def _steps(count, ago, loss="1.5"):
    stamps = (time.strftime("%F %T", time.localtime(time.time() - ago - 2 * (count - n))) for n in range(count))
    return "".join(f"{stamp} INFO step {n}/90000 loss {loss}\n" for n, stamp in enumerate(stamps))


def new_steps_in_a_deleted_file_are_progress(h):
    _start(h, "train()")
    os.remove(LOG)
    has(_why(h, "ok"), "logs new steps", "of 90,000")


def the_log_is_found_behind_two_pipes_and_loses_no_line(h):
    pid = _start(h, "train()", f"2>&1 | cat | tee {LOG} >/dev/null")
    _why(h, "ok")
    h.env["ASAN_OPTIONS"] = "detect_leaks=0"
    trace = h.run("strace", "-f", "tpudoctor", "why", "--window", "1", "--offline").stderr.decode()
    require(not re.search(rf'ptrace\(|kill\({pid}|open\w*\(.*"/proc/{pid}/fd/\d', trace), "it touched the job or its pipe")
    with open(LOG) as log:
        steps = [int(step) for step in re.findall(r"step (\d+)/", log.read())]
    require(steps == list(range(500, 500 + len(steps))), "lines are missing")


def the_log_is_found_behind_the_wrapper(h):
    _start(h, "train()", before="tpudoctor run --force --")
    _why(h, "ok")


def a_log_that_the_program_opens_itself_is_found(h):
    _start(h, f"train(out=open('{LOG}', 'w'))", ">/dev/null 2>&1")
    _why(h, "ok")


def a_named_pipe_is_never_read(h):
    os.mkfifo("/run/out.log")
    os.chmod("/run/out.log", 0o666)
    reader = os.open("/run/out.log", os.O_RDONLY | os.O_NONBLOCK)
    _start(h, "train(range(20))" + WAIT, ">/run/out.log 2>&1")
    has(_why(h, "unknown"), "--log FILE")
    require(os.read(reader, 65536).count(b"\n") == 20, "lines were taken")


def a_terminal_gets_advice_and_a_given_log_is_followed(h):
    _, terminal = pty.openpty()
    _start(h, "train(out=open('/tmp/progress', 'w'))", "", stdout=terminal, stderr=terminal)
    has(_why(h, "unknown"), "tmux capture-pane")
    _why(h, "ok", "--log", "/tmp/progress")


def heartbeats_are_no_progress(h):
    _start(h, "train(range(20))\nfor n in itertools.count():\n    say(f'alive for {n} s, at step 19')\n"
              "    say(f'upload:  {n % 99}%|#   | {n}/9000 [00:01<00:09, 3.1MB/s]')\n    time.sleep(0.1)")
    time.sleep(1.5)
    has(_why(h, "unknown"), "Its last step, 19,")


def only_the_end_of_a_huge_log_is_read(h):
    write(LOG, "", owner="alice")
    os.truncate(LOG, 20 << 30)
    _start(h, "train()")
    _why(h, "ok")


def an_earlier_attempt_is_history(h):
    failure = ('Traceback (most recent call last):\n  File "/home/alice/t.py", line 9, in <module>\n'
               "OSError: [Errno 28] No space left on device\n")
    write(LOG, _steps(50, 3600, "nan") + failure, owner="alice")
    _start(h, "say('reading the configuration')" + WAIT)
    for args in ((), ("--log", LOG)):
        has(_why(h, "unknown", *args), "earlier attempt")


def a_dead_thread_is_named_from_either_stream(h):
    _start(h, "train(range(20))\nlose_a_thread()" + WAIT, f">{LOG} 2>/tmp/errors")
    until(lambda: os.path.getsize("/tmp/errors"), "the traceback")
    time.sleep(2)
    has(_why(h, "unknown", alarms=["thread-died"]), "feeder", "part-7 ends early")
    lacks(h.text("why", "--window", "1", "--redact", "--json", code=3), "alice")


def a_thread_that_the_steps_outlived_is_not_blamed(h):
    _start(h, "lose_a_thread()\ntrain(range(50))" + WAIT)
    time.sleep(4)
    _why(h, "unknown")


def a_child_s_thread_on_a_socket_is_shown(h):
    with socket.create_server(("127.0.0.1", 9100)):
        _start(h, "if not os.fork():\n    call = socket.create_connection(('127.0.0.1', 9100))\n"
                  "    threading.Thread(target=call.recv, args=(1,)).start()\n    time.sleep(999)" + WAIT)
        time.sleep(0.5)
        has(_why(h, "unknown", user="root"), "It may be waiting for thread", "127.0.0.1:9100")


def the_job_that_is_worst_off_is_the_answer(h):
    first = _start(h, "train()", nodes=slice(2))
    second = _start(h, "train()", ">/tmp/second.log", nodes=slice(2, 4))
    has(_why(h, "ok"), f"Another job, PID {second}")
    os.kill(second, signal.SIGSTOP)
    has(_why(h, "problem", alarms=["job-stopped"]), f"kill -CONT {second}", f"PID {first}, holds chips too, and makes progress")
    _why(h, "ok", "--pid", str(first))


def the_summary_is_what_the_text_shows(h):
    _start(h, "pass" + WAIT)
    summary = h.result("why", "--window", "1")["summary"]
    has(" ".join(h.text("why", "--window", "1", code=3).split()), summary[summary.index("tpudoctor cannot"):])


def watching_goes_on_until_the_job_ends_and_says_why(h):
    _start(h, "train(itertools.takewhile(lambda _: not os.path.exists('/tmp/end'), itertools.count()))\n{}['labels']")
    watch = h.start("tpudoctor", "why", "--watch", "--window", "1", "--json", "--probe-timeout", "20", stdout=subprocess.PIPE)
    require([json.loads(watch.stdout.readline())["verdict"] for _ in range(3)] == ["ok"] * 3, "no progress")
    write("/tmp/end", "")
    has(json.loads(watch.stdout.readlines()[-1])["ending"]["text"], "KeyError")
    require(watch.wait() != 0, "a failure gave status 0")
    has(h.text("why", "--watch", "--log", "-", code=2), "must name a file")


def steps_that_turn_slow_are_remarked_on(h):
    _start(h, "train(range(40))\nfor n in itertools.count(40):\n    train([n])\n    time.sleep(0.6)")
    time.sleep(2)
    require(re.search("It made only|From about step", _why(h, "ok")), "nothing is said of the pace")


def a_log_on_standard_input_is_a_copy(h):
    _start(h, "pass" + WAIT, ">/dev/null 2>&1")
    has(_why(h, "unknown"), "thrown away")
    has(_why(h, "unknown", "--log", "-", stdin=_steps(30, 0).encode()), "step 29 of 90,000", "copy of its log")
    old = h.result("why", "--window", "1", "--log", "-", stdin=_steps(30, 100).encode())
    require(old["facts"]["output"]["age"] >= 100, "no age")
