"""What the log reader makes of each kind of line, prefix, envelope and file, by value."""

import bz2
import gzip
import json
import os
from pathlib import Path

from host import write
from values import answer, said, same, saying

HEAD = 'Traceback (most recent call last):\n'
FRAME = '  File "t.py", line 2, in f\n'
TOP = '  File "t.py", line 9, in <module>\n'
KEY = "KeyError: 'x'\n"
OOM = "XlaRuntimeError: Ran out of memory in memory space hbm\n"
DURING = "During handling of the above exception, another exception occurred:\n"
DONE = "step 9 loss 2\nTraining complete\n"
STEPS = "".join(f"step {n} loss 2.5\n" for n in range(600))


def _read(h, text):
    result = answer(h, "explain", stdin=text if isinstance(text, bytes) else text.encode())
    return {**result["facts"]["log"], "verdict": result["verdict"]}


def _each(h, *rows):
    for text, expected in rows:
        same(_read(h, text), expected, repr(text))


def _ends(kind, **more):
    return {"ending": {"kind": kind, **more}}


OK, OPEN, NO_END = {"verdict": "ok"}, {"verdict": "unknown", "has_finish": False}, _ends("")


def each_kind_of_line_is_told_from_its_likes(h):
    kinds = {
        "exception": ["a.b.Thing: x", "_Exception", "x.MyError", "ExceptionGroup: a (2 sub-exceptions)",
                      "RayTaskError(ValueError): x",
                      "ValueError: 3", "ERROR KeyError: 1"],
        "error-line": ["Error: x", "RESOURCE_EXHAUSTED: no room", "INTERNAL: X", "UNAVAILABLE: x", "UNIMPLEMENTED: x",
                       "UNKNOWN: x",
                       "[ERROR] odd", "CRITICAL:root:odd", "app - ERROR - odd", "E odd", "[E 10:00] odd", "ERROR step 1 loss 2",
                       "INFO exited with code 3", "WARNING Killed", "the job failed, sadly"],
        "fatal": ["F0101 00:00:00.1 7 a.cc:1] odd", "FATAL odd", "terminate called after x", "a.cc:1 Check failed: x"],
        "launcher": ["job exited with code 3", "exit_code=1", "make: *** [a] Error 1", "##[error]odd"],
        "": ["a.Thing: x", "Thing: x", "Error", "UserWarning: x", "ValueError is raised", "a::Error: x", "valueError: x",
             "ValueError::what", "AbsError: 0.5", "SOME_NAME: 12", "TPU_NAME: a", "XLA_FLAGS: a", "NOTE: a", "ERROR_RATE 1",
             "ERRORS none", "E12 odd", "INFO KeyError: 1", "WARNING:absl:KeyError: 1", "I0101 1 a.cc:1] Check failed: x",
             "t.py:3: UserWarning: Check failed: x", "app - FATAL - x", "my exit_code=1", "exited with code x",
             "a fatal python error",
             "Killed it", "killed", "cancelled at noon", "ERROR: pip's dependency resolver does not", "StopIteration",
             "RuntimeError: can't start at interpreter shutdown"],
    }
    _each(h, *((line + "\n", _ends(kind)) for kind, lines in kinds.items() for line in lines))
    _each(h, *((line + "\n", _ends("signal", signal=number)) for line, number in (
        ("Killed", 9), ("zsh: killed python", 9), ("a.sh: line 3: 7 Bus error (core dumped) x", 7), ("Aborted (core dumped)", 6),
        ("Terminated  x", 15), ("*** SIGILL received", 4), ("Fatal Python error: Floating point exception", 8), ("SIGSEGV", 11),
        ("exited with code 137", 9), ("exited with status -11", 11), ("step 3 loss 2Killed", 9),
        (" 10%|# | 1/10 [00:01<00:09]Hangup", 1))))
    _each(h, *((HEAD + FRAME + line + "\n", _ends("exception", text=line)) for line in ("Thing: x", "StopIteration", "Error")),
          (HEAD + FRAME + "    Thing: x\n", _ends("cut-off", line=1, text=HEAD.strip())),
          (HEAD + FRAME + "    Core halted unexpectedly\n" + KEY, {"hits": []}),
          ("raise X('Core halted unexpectedly')\n", {"hits": []}), ("12 'Core halted unexpectedly'\n", {"hits": []}),
          ("12 'a' Core halted unexpectedly\n", {"hits": [{"line": 1}]}),
          ("1234567 'Core halted unexpectedly'\n", {"hits": [{"line": 1}]}))


def progress_and_finishes_are_counted(h):
    _each(h, *((line + "\n", {"stop": {"step": step, "had_progress": trains}}) for line, step, trains in (
        ("step=1,200 loss 2", 1200, True), ("step 12,34", 12, True), ("{'iter': 7}", 7, True), ("step 3 step 4", 3, True),
        ("loss: nan", None, True), ("lossnan", None, False), ("step 3 checkpoint", None, False),
        ("step 3 error_rate: 0.1", 3, True),
        ("step 3 error 5", None, False), ("eval step 3", None, True), ("wandb: step 3", None, False),
        ("Step 2/9 : RUN x", 2, False),
        (" 40%|## | 4/10 [00:01]", 4, False), ("Epoch 2:  40%|## | 4/10 [00:01]", 24, True),
        ("5/12 - 2s/step - loss: 0.4", 5, True),
        ("Found 4 devices", None, True), ("found 1 devices", None, False), ("eval-1: step 3", 3, True))))
    _each(h, *((text + "\n", OK) for text in (
        "step 10 of 10", "step 1,000 / 1,000", "step 3/3 loss 2", "Config param steps: 20\nstep 0\nstep 19", "exited with code 0",
        "Epoch 2/2\nstep 10/10", "{'train_runtime': 1, 'epoch': 3}", "[rank0]: step 1\nexited with code 0",
        "step 10/10\nSaving\nSaving done", DONE + "eval step 1", "step 10/10\nloss 2", "10:00:00 " + DONE + "10:00:00 step 10",
        "```\nTraining complete", "step 90/100\nstep 95/100\nTraining complete", "step 96/100\nstep 97/100\nTraining complete")))
    _each(h, *((text + "\n", OPEN) for text in (
        "step 1/10\nstep 9/10", "step 0/10\nstep 8/10", "step 0/2 loss 2\nstep 1/2 loss 2", "step 9/9", "eval step 10/10 loss 2",
        "train 90%|#| 9/10 [00:01]", "Epoch 1/2\nstep 10/10", "Wait until training complete", "Training complete: 50%",
        "Epoch 3 training complete", "ERROR Training complete", "Training complete with Errors", "Training done, FAIL",
        "Tokenizer training done", DONE + "step 1", DONE + STEPS[STEPS.index("step 9 "):], "step 10/10\nstep 11",
        "10:00:00 " + DONE + "10:00:01 step 10", "step 95/100\nstep 96/100\nTraining complete", DONE + "Starting training")))
    _each(h, ("[rank0]: step 5\n[rank1]: step 3\n[rank2]: step 4\n[rank3]: hi\n",
              {"writers": 4, "stop": {"writer": "rank1", "line": 2}}),
          ("a1: 10:00:02 step 5\na2: 10:00:01 step 5\na3: 10:00:01 step 5\n", {"stop": {"writer": "a2", "time": 36001}}),
          ("0: step 5\n1: Connecting to x\n2: step 1\n", {"stop": {"writer": "task 1", "is_short": True}}),
          ("0: step 7\n0: Training complete\n1: step 5\n1: Training complete\n", {"final_step": 7, "has_finish": True}),
          ("word " * 200 + "\n\n", {"lines": 2, "stop": {"line": 1, "text": saying("word ...")}}))


def an_ending_has_its_line_frame_origin_and_traceback(h):
    library = '  File "/e/site-packages/{}/a.py", line 3, in g\n'.format
    _each(h,
          ("10:00:07 go\n" + HEAD + TOP + "    f()\n    ^^^\n" + FRAME + KEY + "more\n", _ends(
              "exception", line=7, text=KEY.strip(), frame="t.py:2", in_own_code=True, library="", origin="", echo=False,
              time=36007,
              signal=None, is_known=False, source="standard input",
              traceback=(HEAD + TOP + "    f()\n" + FRAME + KEY + "more").split("\n"))),
          (HEAD + FRAME + library("chex") + library("jax") + OOM,
           _ends("exception", library="chex", in_own_code=False, is_known=True)),
          (HEAD + library("chex") + FRAME + KEY, _ends("exception", library="", in_own_code=True)),
          *((HEAD + FRAME + f'  File "{path}", line 1, in g\n' + KEY, _ends("exception", frame="t.py:2", library=""))
            for path in ("/usr/lib/python3.11/a.py", "/e/bin/tool", "<frozen runpy>")),
          *((HEAD + line + "\n" + KEY, _ends("exception", frame=frame)) for line, frame in (
              ("a/t.py:12 in f", "a/t.py:12"), ("t.py:12: in f", "t.py:12"), ("File ~/t.py:5, in f()", "~/t.py:5"),
              ("/a/t.py in f()", "/a/t.py"), ("Cell In[3], line 4", saying("In[3]")), ("see t.py:12 in f", ""))),
          ("Fatal Python error: Segmentation fault\n" + FRAME.replace("in f", "in test_a") + TOP,
           _ends("signal", frame="t.py:2", test="test_a")),
          (HEAD + FRAME + KEY + DURING + HEAD + TOP + "OSError: b\n" + DURING + HEAD + TOP + "OSError: c\n",
           _ends("exception", text="OSError: c", origin=KEY.strip(), frame="t.py:9", traceback=saying("KeyError", "OSError: b"))),
          (HEAD + FRAME + KEY + DURING + HEAD + TOP + KEY, _ends("exception", origin="")),
          (HEAD + FRAME + KEY + HEAD + TOP + "OSError: b\n", _ends("exception", origin="", traceback=saying(never=["KeyError"]))),
          ("a.b._RemoteTraceback: \n" + HEAD + FRAME + KEY + DURING + HEAD + TOP + KEY, _ends("exception", frame="t.py:2")),
          (HEAD + TOP + library("x") * 4000 + FRAME + KEY,
           _ends("exception", frame="t.py:2", traceback=saying("line 9", " ... ", "KeyE"))),
          (KEY + "".join(f"after {n}\n" for n in range(20)),
           _ends("exception", traceback=saying("after 15", never=["after 16"]))),
          (HEAD + FRAME + "step 1 loss 2\n" + KEY, _ends("exception", frame="t.py:2")),
          (HEAD + FRAME + STEPS, NO_END), (HEAD + TOP + KEY + STEPS, NO_END), (KEY + "Found 4 devices\n", NO_END),
          (HEAD + TOP + KEY + "Exception in thread a:\n" + HEAD + FRAME + "OSError: b\n", _ends("exception", text=KEY.strip())),
          (HEAD + TOP + KEY + "Aborted\n", _ends("exception")), (HEAD + TOP + KEY + "Killed\n", _ends("signal")),
          (HEAD + TOP + KEY + "exited with code 137\n", _ends("exception")), (KEY + "SIGKILL\n", _ends("exception")),
          (HEAD + TOP + KEY + "step 1\nAborted\n", _ends("exception")), (KEY + "Retrying\nAborted\n", _ends("signal")),
          ("FATAL a\nFATAL b\n", _ends("fatal", text="a")), (KEY + "FATAL b\n", _ends("fatal", text="b")),
          ("ERROR a\nERROR b\n", _ends("error-line", text="a")), ("EOFError: a\n", _ends("exception", echo=True)),
          ("Exception ignored in: f\n" + HEAD + FRAME, NO_END),
          ("Exception ignored in: f\n" + KEY + "OSError: b\n", _ends("exception")),
          ("".join(f"WARNING {line}\n" for line in (HEAD + FRAME + KEY).splitlines()) + "INFO on\n", NO_END),
          ("".join(f"INFO {line}\n" for line in (HEAD + FRAME + KEY + "OSError: b").splitlines()),
           _ends("exception", text="OSError: b")),
          ("step 5\n" + KEY + "step 5\nstep 5\n", _ends("exception")),
          ("[rank0]: 10:00:09 OSError: b\n[rank1]: 10:00:08 " + KEY, _ends("exception", writer="rank1")),
          ("[rank0]: EOFError: b\n[rank1]: " + KEY, _ends("exception", writer="rank1")),
          ("[rank0]: ERROR b\n[rank1]: " + KEY, _ends("exception", writer="rank1")),
          ("[rank1]: " + KEY + "Restarting\n[rank0]: step 1\n[rank0]: Training complete\n", OK),
          ("[rank1]: " + HEAD + "[rank1]: " + KEY + "its second line\n", _ends("exception", traceback=saying("second line"))))


def a_message_has_its_place_count_level_and_program(h):
    def hit(**values):
        return {"hits": [values]}

    busy = "The TPU is already in use by process with pid 4121.\n"
    _each(h, (OOM, hit(place="in-ending", count=1, line=1, level="", text=OOM.strip(), source="standard input")),
          (OOM + KEY, hit(place="before-ending")), (OOM + STEPS, hit(place="outlived")),
          (OOM + "Found 4 devices\n", hit(place="before-start")), ("WARNING " + busy, hit(level="warning")),
          ("INFO " + "x " * 40 + "\nand so: " + busy, hit(level="info")), ("INFO x\nand so: " + busy, hit(level="")),
          (KEY + "EOFError: " + busy, hit(place="after-ending")),
          ("OSError: " + busy + "EOFError: " + busy, hit(line=1, count=2)),
          ("a1: 10:00:09 " + OOM + "a2: 10:00:01 " + KEY, hit(place="elsewhere")),
          ("a1: 10:00:01 " + KEY + "a2: 10:00:09 " + OOM, hit(place="elsewhere")),
          ("a1: " + busy + "a2: " + busy + "a1: " + busy, hit(count=3, line=3)),
          ("a1: x\na2: " + busy + "a1: " + OOM, {"hits": [{"line": 2}, {"line": 3}]}),
          ("> The TPU is already in\n> use by process with pid 41\n> 21. Not\n",
           hit(line=1, values=[{"value": "4121"}], text=saying("already in use by process with pid 41"))),
          ("a1: The TPU is already in use by\na2: x\na1: process with pid 7.\n", hit(values=[{"value": "7"}])),
          ("ERROR The TPU is already in\nuse by process with pid 7.\n", NO_END), ("ERROR " + busy, NO_END),
          ("word " * 99 + busy, hit(text=saying("... word", "pid 4121"))),
          ("hello\n", {"about_tpu": False, "names_packages": False, "framework": "", "python": "", "serving": False, "files": 1}),
          ("/e/python3.12/site-packages/jax/a\n",
           {"about_tpu": True, "names_packages": True, "framework": "jax", "python": "3.12"}),
          ("jaxlib torch_xla vllm\n", {"framework": "torch", "serving": True}),
          ("jaxlib python3.9\nstep 1\n", {"framework": "", "python": ""}),
          ("a1: jaxlib python3.9\na2: torch_xla python3.10\na3: jaxlib python3.8\na2: " + KEY,
           {"framework": "torch", "python": "3.10"}))


def a_prefix_names_its_writer(h):
    _each(h, *((prefix + KEY, _ends("exception", writer=writer, text=KEY.strip(), time=time)) for prefix, writer, time in (
        ("[pod/a/b] ", "pod/a/b", None), ("[worker 3] [rank2]: ", "worker 3 rank2", None), ("[node-1] [host2] ", "node-1", None),
        ("(Actor pid=7) ", "Actor pid=7", None), ("[1,0]<stdout>:", "1,0", None), ("[workers] [ranking] ", "", None),
        ("Dec 25 10:00:01 box python3[812]: ", "box python3[812]", 36001), ("2026-01-02T10:00:01 box sh[812]: ", "box", 36001),
        ("Jun 03 10:00:33 ", "", 36033), ("w-3: ", "w-3", None), ("  7: ", "task 7", None), ("web-1  | ", "web-1", None),
        ("10:00:01 w-3: ", "", 36001), ("job-x7k2p main ", "job-x7k2p", None), ("a/0.out:", "a/0.out", None),
        ("w1\t", "w1", None),
        ("test\tTrain\t2026-03-01T10:00:00.1Z ", "test", 36000),
        ("ERROR\t2026-03-01 10:00:00 +0000\tpool0-1\t", "pool0-1", 36000),
        ("ERROR\t2026-03-01 10:00:00 +0000\tservice\t", "", 36000), ("stdout P ", "", None), ("{task.py:12} INFO - ", "", None),
        ("startup-script: ", "", None), ('Step #4 - "a": ', "", None), ('{pod="a"} ', '{pod="a"}', None),
        ("09:00:00 E0101 10:00:02.1 7 a.cc:1] ", "", 36002), ("==> a.log <==\n", "a.log", None), ("ERROR:a.b:", "", None),
        ("[1] 10:20:00 [FAILURE] 10.0.0.3 x\n", "10.0.0.3", 37200), ("\ufeff> | ", "", None))))
    _each(h, *((prefix + KEY, NO_END) for prefix in ("note: ", "web | ", "job-aeiou main ", "a.txt:", "word\t", "stdout X ",
                                                     "[a [b] ",
                                                     "Dec 25 box python3[x]: ", "{a} ", "Step 4: ", "a\tb\t")))


def envelopes_give_up_their_text_writer_and_time(h):
    def lines(*entries):
        return "".join(json.dumps(entry) + "\n" for entry in entries)

    def entry(second, text, **more):
        return {"insertId": "a", "timestamp": f"2026-01-02T10:00:{second:02}Z", "textPayload": text, **more}

    def cell(count, **output):
        return {"cell_type": "code", "execution_count": count, "outputs": [output]}

    pod = {"resource": {"labels": {"pod_name": "p"}}}
    found = _ends("exception", text=KEY.strip())
    yaml = "---\ninsertId: a\nresource:\n  labels:\n    pod_name: p\ntextPayload: {}\ntimestamp: '2026-01-02T10:00:05Z'\n".format
    _each(h, (lines({"insertId": "a"}, entry(5, KEY, **pod)), _ends("exception", writer="p", time=36005, line=2)),
          (lines({"jsonPayload": {"message": "x", "exc_info": HEAD + FRAME + KEY}}), _ends("exception", frame="t.py:2")),
          (lines({"MESSAGE": KEY, "_HOSTNAME": "box"}), _ends("exception", writer="box")),
          (lines({"msg": KEY, "host": "h" * 200}), _ends("exception", writer="")),
          (lines({"msg": KEY, "level": "info"}), NO_END), (lines({"msg": KEY, "levelname": "WARNING", "level": "error"}), NO_END),
          (lines({"msg": KEY, "level": "error"}), found), (lines({"other": "Core halted unexpectedly"}), {"hits": [{"line": 1}]}),
          ("[pod/a/b] " + lines({"msg": KEY}), _ends("exception", writer="pod/a/b")),
          (json.dumps([entry(1, "a"), entry(2, '} " \\'), entry(3, KEY)]), found),
          ("x\n" + json.dumps(entry(3, KEY), indent=1), _ends("exception", line=2)),
          (json.dumps([entry(1, "a")], indent=1) + "\n" + KEY, found), ('{\n "a": 1,\n' + KEY, _ends("exception", line=3)),
          ('{\n "a": "Core halted unexpectedly",\n', {"hits": [{"line": 2}]}),
          ('{"msg": "a"} Core halted unexpectedly }\n', {"hits": [{"line": 1}]}),
          (lines(entry(3, KEY), entry(2, FRAME), entry(1, HEAD)), _ends("exception", frame="t.py:2", line=1)),
          ("".join(f"10:00:{n:02} step {n}/40\n" for n in range(40, 0, -1)), OK),
          ("10:00:03 " + HEAD + FRAME + KEY + "10:00:02 Training complete\n10:00:01 a\n", _ends("exception", frame="t.py:2")),
          ("10:00:02 Training complete\n10:00:01 " + KEY, found),
          ("10:00:04 a\n10:00:05 a\n10:00:03 a\n10:00:02 Training complete\n10:00:01 " + KEY, found),
          (lines({"cells": [cell(None, text="last\n"), cell(2, traceback=[HEAD, KEY]),
                            cell(1, data={"text/plain": ["a\n", "b"]})]}),
           _ends("exception", line=5)),
          (lines({"cells": [cell(2, text=DONE), cell(1, traceback=[HEAD + TOP + KEY])]}), OK),
          (lines({"cells": [cell(1, data={"image/png": "A" * (9 << 20)}), cell(2, text=KEY)]}), {**found, "unread": []}),
          ('{"cells": [{"cell_type": "code",\n"source": ["Core halted unexpectedly"\n',
           {"hits": [], "unread": [{"reason": saying("damaged")}]}),
          (yaml("'KeyError: ''x'''"), _ends("exception", text=KEY.strip(), writer="p", time=None, line=6)),
          (yaml('"KeyError: \\e[1ma\\\n  b\n  c"'), _ends("exception", text="KeyError: ab c")),
          (yaml("|\n  " + (HEAD + FRAME + KEY).replace("\n", "\n  ")), _ends("exception", frame="t.py:2")),
          ('"timestamp",x,textPayload,resource.labels.pod_name\n1,"a,b","' + (HEAD + FRAME + KEY).replace('"', '""') + '",p\n',
           _ends("exception", frame="t.py:2", writer="p", line=2)),
          *((f"KeyError: {written}\n", _ends("exception", text=f"KeyError: {meant}")) for written, meant in (
              ("\\u00e9\\u20ac\\x41\\tb", "é€A b"), ("a\\033[1mb\\u001b[0mc", "abc"), ("&lt;&amp;&#39;&x", "<&'&x"),
              ('C:\\dir \\"', 'C:\\dir "'),
              ("\x1b]0;title\aa\x1b(Bb\x1b=c", "abc"), ("a\\nb", "a"), ("a\0\0b", "ab"), ("\\u12 \\x4", "\\u12 \\x4"))),
          (("\ufeffKeyError: é😀\n").encode("utf-16-be"), _ends("exception", text="KeyError: é😀")),
          (gzip.compress(b"a\n") + KEY.encode(), _ends("exception", line=2)),
          (gzip.compress(b"a\n" * 9999)[:-8] + bytes(8), {"unread": [{"reason": saying("damaged")}]}))
    for data, words in ((bz2.compress(b"a"), "bzcat"), (b"\1\2\3\4\5a\n", "binary"), (gzip.compress(gzip.compress(b"a")), "zcat"),
                        (b"\x1f\x8b\0\0\0\0", "damaged")):
        same(said(h, "explain", stdin=data), (2, saying(words)))
    _each(h, (b"\1\2\3\4a\n", {"lines": 1}), (b"\1\2\3\4\5" + b"a" * 80, {"lines": 1}))


def pytest_sessions_are_followed(h):
    start, failures = "=== test session starts ===\n", "=== FAILURES ===\n___ test_a ___\n"
    _each(h, ("3 passed in 1.20s\n", OK), ("=== 3 passed in a while ===\n", OPEN),
          ("=== 3 passed, 1 error in 1s ===\n", _ends("launcher")),
          (start + HEAD + TOP + OOM + "=== 1 passed in 1s ===\n", OK),
          (start + "[rank1]: " + KEY + "=== 1 passed in 1s ===\n", OK),
          (HEAD + TOP + KEY + "1 passed in 1s\n", _ends("exception")),
          (KEY + start + "=== 1 passed in 1s ===\n", _ends("exception")),
          (start + OOM + failures + "E   assert 1 == 2\n=== 1 failed in 1s ===\n",
           {**_ends("exception", test="test_a", text="assert 1 == 2"), "hits": [{"place": "outlived"}]}),
          (failures + "    Core halted unexpectedly\nE   " + KEY + "--- Captured stdout ---\nOSError: b\nstep 1\nstep 2\n",
           {**_ends("exception", text=KEY.strip()), "hits": []}),
          (failures + "E   " + KEY + "___ test_b ___\nE   " + OOM, _ends("exception", test="test_b")),
          ("=== short test summary info ===\nSKIPPED Core halted unexpectedly\nFAILED a.py::test_c - " + KEY,
           {**_ends("exception", test="a.py::test_c", text=KEY.strip()), "hits": []}),
          ("=== short test summary info ===\nERROR a.py - " + KEY, _ends("exception", test="a.py")),
          ("___ test_a ___\n" + KEY, _ends("exception", test="")),
          ("!!! stop !!!\n1 passed in 1s\n" + start + "=== 1 passed in 1s ===\n", {"has_finish": True}))


def a_folder_is_read_in_order_and_each_file_once(h):
    for name in ("10.log", "9.log", "sub/a.log", ".hidden/b.log"):
        write(f"/tmp/logs/{name}", "a\nb\n")
    os.symlink("sub", "/tmp/logs/the-latest")
    os.mkfifo("/tmp/logs/pipe")
    same(answer(h, "explain", "/tmp/logs")["facts"]["log"], {
        "sources": [f"/tmp/logs/{name}" for name in ("9.log", "10.log", "sub/a.log")], "files": 3, "lines": 6, "unread_count": 2,
        "unread": [{"source": "/tmp/logs/.hidden", "reason": saying("hidden")}, {"reason": "not a regular file"}]})
    same(answer(h, "explain", "/tmp/logs/.hidden")["facts"]["log"]["files"], 1)
    for n in range(20):
        write(f"/tmp/many/{n}.log", "a\n")
        Path(f"/tmp/many/{n}.pdf").write_text("%PDF-")
    log = answer(h, "explain", "/tmp/many")["facts"]["log"]
    same((log["files"], len(log["sources"]), log["unread_count"], len(log["unread"])), (20, 16, 20, 16))
