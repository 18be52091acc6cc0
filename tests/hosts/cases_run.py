"""A command behaves the same under `run` as bare. Each script runs both ways, with $R before the command."""

import os
import pty
import select
import subprocess
import time

from host import mknod, mount, require

WAIT = "for i in $(seq 12); do sleep .1; done"
COUNT = ("python3 -c 'import signal, time; n = []; signal.signal(15, lambda *_: n.append(1)); "
         "open(\"ready\", \"w\"); time.sleep(1); print(len(n))'")
READY = "until [ -e ready ]; do sleep .02; done"

STREAMS = [
    "$R sh -c 'echo a; echo b >&2; echo c; exit 0' >o 2>e; cat o e",
    "$R sh -c 'for i in $(seq 300); do echo a$i; echo b$i >&2; done' 2>&1 | cksum",
    "echo old >o; $R echo new >>o; cat o",
    "{ $R echo one; echo two; } | cat",
    "$R head -c 3000000 /dev/zero | cksum",
    "$R echo x >/dev/full 2>/dev/null; echo $?",
    "$R yes | head -1; echo ${PIPESTATUS[@]}",
    "trap '' PIPE; $R yes 2>/dev/null | head -1; echo ${PIPESTATUS[@]}",
    "$R sh -c 'ls /proc/$$/fd >o' <&- >&- 2>/dev/null 7</dev/null; cat o",
    "$R sh -c 'test -f /dev/stdout; echo $?; test -p /dev/stderr; echo $?' 2> >(cat) >o; cat o",
    "printf 'a\\nb\\n' | { $R sh -c 'read x; echo $x'; cat; }",
    "s=$SECONDS; x=$($R sh -c 'sleep 4 >/dev/null & echo hi' 2>e); echo $x $((SECONDS - s > 2))",
    "$R sh -c '(sleep .3; echo late) & echo early' | cat",
    "$R sh -c 'exec >&-; sleep 1; touch done' | { cat; ls done; } 2>&1",
    "yes | head -c 65536 >/small/pad; (sleep .5; rm /small/pad) & "
    "$R sh -c 'for i in $(seq 9); do echo $i; sleep .1; done' >/small/log 2>/dev/null; tail -1 /small/log; rm /small/*",
]
SIGNALS = [
    "for s in 0 1 42 255; do $R sh -c \"exit $s\" 2>/dev/null; echo $?; done",
    "for s in TERM KILL SEGV; do $R sh -c \"kill -$s \\$\\$\"; echo $?; done 2>/dev/null",
    "trap '' HUP CHLD; $R grep -E 'Sig(Ign|Blk)' /proc/self/status",
    f"for s in TERM HUP USR2 XCPU PWR ALRM RTMIN+3; do rm -f ready; $R bash -c \"trap 'echo got; exit' $s; "
    f"touch ready; {WAIT.replace('$(seq 12)', '1 2 3 4 5 6 7 8 9')}\" & {READY}; kill -$s $!; wait $!; done",
    f"set -m; $R {COUNT} & {READY}; kill -TERM -$!; wait $!",
    f"$R {COUNT} & {READY}; kill -TERM $!; wait $!",
    "mkfifo f; sleep 3 <f & $R yes >f & p=$!; sleep .5; kill $p; sleep 1; kill -0 $p 2>/dev/null; echo $?; wait",
    "set -m; $R sh -c 'kill -TSTP $$; echo resumed'; echo $?; fg >/dev/null; echo $?",
    "$R sh -c 'echo $$ >pid; kill -STOP $$; echo resumed' & sleep .6; kill -CONT $(cat pid); wait $!; echo $?",
    "$R sh -c 'touch ready; sleep 1; touch alive' & " + READY + "; kill -KILL $!; sleep 1.3; ls",
]
KEY = ("python3 -c 'import os, termios, tty; old = termios.tcgetattr({0}); tty.setcbreak({0}); print(\"key?\"); "
       "key = os.read({1}, 1); termios.tcsetattr({0}, 0, old); print(key)'; stty -g")
TERMINAL = [
    ("$R sh -c 'test -t 0 && test -t 1 && test -t 2 && echo a && echo b >&2 && echo c'", b""),
    ("stty rows 31 cols 97; $R sh -c 'stty size <&1'", b""),
    ("$R " + KEY.format(1, 0), b"q"),
    ("$R " + KEY.format(2, 2), b"q"),
    ("$R " + KEY.format(1, 0).replace("key = ", "import time; time.sleep(.7); key = "), b"q"),
    ("$R sh -c 'echo key?; read x; echo got $x'; read y; echo left $y", b"one\ntwo\n"),
    ("trap : INT; $R python3 -c 'import signal, time; signal.signal(2, lambda *_: print(\"int\")); print(\"key?\"); "
     "time.sleep(1)'", b"\x03"),
    ("set -m; $R sh -c 'echo key?; sleep 1; echo end'; echo $?; fg >/dev/null; echo $?", b"\x1a"),
]


def _shell(script, wrapper):
    return "bash", "-c", f'cd $(mktemp -d); R="{wrapper}"; {script}'


def _on_pipes(h, script, wrapper):
    try:
        return h.run(*_shell(script, wrapper)).stdout
    except subprocess.TimeoutExpired:
        return b"a hang"


def _on_terminal(h, script_and_keys, wrapper):
    script, keys = script_and_keys
    master, slave = pty.openpty()
    child = h.start("setsid", "--ctty", "--wait", *_shell(script, wrapper), stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    seen = b""
    try:
        while select.select([master], [], [], 10)[0]:
            seen += os.read(master, 4096)
            if keys and b"key?" in seen:
                time.sleep(.2)
                keys = os.write(master, keys) and b""
    except OSError:
        child.wait()
    # The shell's notice of a stopped job quotes the command.
    return b"".join(line for line in seen.splitlines(True) if b"Stopped" not in line)


def _compare(h, scripts, run):
    h.tpu("v5e")
    h.jax()
    faults = []
    for script in scripts:
        bare, wrapped = run(h, script, ""), run(h, script, "tpudoctor run --")
        if bare != wrapped or not bare or bare == b"a hang":
            faults.append(f"{script}\n  bare: {bare[-300:]!r}\n  under run: {wrapped[-300:]!r}")
    require(not faults, "\n".join(faults))


def run_leaves_streams_alone(h):
    mknod("/dev/full", (1, 7))
    os.mkdir("/small")
    mount("-t", "tmpfs", "-o", "size=64k,mode=777", "tmpfs", "/small")
    _compare(h, STREAMS, _on_pipes)


def run_leaves_signals_alone(h):
    _compare(h, SIGNALS, _on_pipes)


def run_leaves_the_terminal_alone(h):
    _compare(h, TERMINAL, _on_terminal)
