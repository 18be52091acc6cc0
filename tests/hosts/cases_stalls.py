"""What `run` says of a stall, what it leaves in the -o file, and what `slice` says of logs that hang."""

import json
import os
import signal
import subprocess
from pathlib import Path

from host import has, lacks, require, until, write

PRELUDE = """\
import os, signal, sys, time
def say(text, end="\\n"):
    os.write(1, (text + end).encode())
def steps(first, last, total=500, pause=0.1):
    for n in range(first, last + 1):
        say(f"step {n}/{total} loss 2.5")
        time.sleep(pause)
def chatter(seconds, until=lambda: False):
    end = time.time() + seconds
    while time.time() < end and not until():
        say(f"uploader alive at {time.time()}")
        time.sleep(0.1)
"""
RESULT = Path("/tmp/result.json")
RUN = "tpudoctor run --json -o result.json"


def _job(h, code):
    if not h.nodes:
        h.tpu("v5e")
        h.jax()
    write("/tmp/job.py", PRELUDE + code)


def _shell(h, script):
    return h.run("bash", "-c", script, timeout=90)


def _result():
    return json.loads(RESULT.read_text())


def other_output_does_not_hide_steps_that_stopped(h):
    bar = ('for n in range(9):\n    say(f"\\rTraining:  1%|# | {n}/500 [00:0{n}<09:00,  9.0it/s, loss=2.5]", "")\n'
           '    time.sleep(0.1)\n')
    for code, way in (("steps(1, 9)\n", ">log"), ("steps(1, 9)\n", "| cat >log"), (bar, "| cat >log")):
        _job(h, 'say("I0101 00:00:00.000000 7 a.py:1] stamped")\n' + code + 'chatter(30, lambda: os.path.getsize("err"))')
        _shell(h, f"tpudoctor run --stall 2 -- python3 job.py 2>err {way}")
        has(Path("/tmp/err").read_text(), "has logged no step for")


def a_job_at_its_own_pace_and_work_after_training_are_no_stall(h):
    for code in ("for n in range(5):\n    steps(n, n)\n    chatter(2.5)", "steps(491, 500)\nchatter(4)",
                 'steps(1, 9)\nsay("Training complete")\nchatter(4)'):
        _job(h, code)
        done = _shell(h, "tpudoctor run --stall 2 -- python3 job.py >log")
        require(not done.stderr, f"a false alarm for {code!r}: {done.stderr}")


def a_stall_is_in_the_file_until_the_job_succeeds(h):
    _job(h, 'while not os.path.exists("result.json"):\n    time.sleep(0.1)\nos.system("cp result.json seen.json")')
    require(_shell(h, f"{RUN} --stall 1 -- python3 job.py").returncode == 0, "the status changed")
    seen = Path("/tmp/seen.json").read_text()
    require(json.loads(seen)["verdict"] != "ok" and _result()["verdict"] == "ok", f"{seen[:200]} and then {_result()['verdict']}")
    has(seen, "printed nothing for 1 s")


def a_stall_on_standard_error_is_json_alone(h):
    _job(h, 'while not os.path.getsize("err"):\n    time.sleep(0.1)')
    _shell(h, "tpudoctor run --json --stall 1 -- python3 job.py 2>err")
    require(json.loads(Path("/tmp/err").read_text())["verdict"] != "ok", "no result")


def a_success_replaces_a_failure_and_prints_nothing(h):
    _job(h, "raise KeyError(1)")
    _shell(h, f"{RUN} -- python3 job.py")
    require(_result()["verdict"] != "ok", "the failure left no result")
    _shell(h, f"{RUN} -- true")
    require(_result()["verdict"] == "ok", "the failure stayed")
    for output in ("", "-o -", "-o /dev/stdout"):
        require(not _shell(h, f"tpudoctor run --json {output} -- true >out 2>&1; cat out").stdout, f"{output} got a result")


def _stop(h, code, number, send=os.kill):
    _job(h, code + '\nsteps(1, 9, pause=0)\nopen("ready", "w")\ntime.sleep(60)')
    for path in (RESULT, Path("/tmp/ready")):
        path.unlink(missing_ok=True)
    job = h.start(*RUN.split(), "--", "python3", "job.py", stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                  start_new_session=True, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    until(Path("/tmp/ready").exists, "the job")
    send(job.pid, number)
    return job.wait(60), _result()


def a_stop_is_recorded_with_the_last_step(h):
    for number in (signal.SIGTERM, signal.SIGHUP):
        for send in (os.kill, os.killpg):
            status, result = _stop(h, "", number, send)
            found = (status, result["diagnosis"], result["training"]["step"])
            require(found == (-number, "terminated", 9), f"{number}, {send}: {found}")


def a_job_that_exits_cleanly_when_told_to_stop_has_not_finished(h):
    status, result = _stop(h, "signal.signal(15, lambda *_: os._exit(0))", signal.SIGTERM)
    require((status, result["diagnosis"]) == (0, "terminated"), f"{status}, {result['diagnosis']}")
    status, result = _stop(h, "signal.signal(15, lambda *_: {}[0])", signal.SIGTERM)
    require(status == 1, f"status {status}")
    has(json.dumps(result), "was sent SIGTERM")


def _slice(h, *logs):
    for n, log in enumerate(logs):
        write(f"/tmp/logs/w-{n}.log", log)
    return " ".join(h.text("slice", "/tmp/logs", code=3).split())


def logs_that_hang_give_hints_and_no_verdict(h):
    log = "".join(f"step {n}/500 loss 2.5\n" for n in range(40))
    has(_slice(h, log, log, log), "0 of them look fine", "All logs stop at step 39. If the job hangs, they cannot show")
    has(_slice(h, log, log + "Saving checkpoint at step 39\n", log), "only on worker 1 did a save begin")
    has(_slice(h, log, log, log[:log.index("step 38")]), "On worker 2 the log stops before step 39")


def an_error_at_exit_does_not_replace_the_failure(h):
    frame = 'Traceback (most recent call last):\n  File "/a/{}.py", line 3, in {}\n'
    log = (frame.format("train", "<module>") + "KeyError: 'mask'\n" + frame.format("saver", "commit")
           + "RuntimeError: cannot schedule new futures after shutdown\n")
    text = h.run("tpudoctor", "explain", stdin=log.encode()).stdout.decode()
    has(text, "KeyError")
    lacks(text, "futures")
