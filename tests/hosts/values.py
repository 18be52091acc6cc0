"""Compare many values on one host. A wrong value fails its case at the end, so that the others are seen too."""

import inspect
import json
import subprocess
import time
from pathlib import Path

from host import Mismatch, until

FAULTS = []
PATIENT = ("--probe-timeout", "30")


class Test:
    """A function that returns what is wrong with a value, if anything is."""

    def __init__(self, fault_of):
        self.fault_of = fault_of


def saying(*parts, never=()):
    """A text, or a list of texts, that holds each part however its lines are wrapped."""
    def fault_of(value):
        text = " ".join((" ".join(value) if isinstance(value, list) else value or "").split())
        return ", ".join([f"without {part!r}" for part in parts if str(part) not in text] +
                         [f"with {part!r}" for part in never if str(part) in text])

    return Test(fault_of)


def between(least, most):
    return Test(lambda value: "" if value is not None and least <= value <= most else f"not {least} to {most}")


def recently():
    return between(time.time() - 900, time.time() + 2)


def _differences(actual, expected, path):
    if isinstance(expected, dict) and expected and isinstance(actual, dict):
        for key, value in expected.items():
            yield from _differences(actual.get(key, "(no such key)"), value, f"{path}[{key!r}]")
    elif isinstance(expected, (list, tuple)) and isinstance(actual, (list, tuple)) and len(actual) == len(expected):
        for index, pair in enumerate(zip(actual, expected)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif isinstance(expected, Test):
        if fault := expected.fault_of(actual):
            yield f"{path} is {fault}: {actual!r:.2000}"
    elif actual != expected:
        yield f"{path} is {actual!r:.900}, and not {expected!r:.400}"


def same(actual, expected, what=""):
    """A dictionary may have more keys than are expected. A list may not have more items."""
    caller = inspect.currentframe().f_back
    FAULTS.extend(f"{Path(caller.f_code.co_filename).name}:{caller.f_lineno}: {fault}"
                  for fault in _differences(actual, expected, f"{what!s:.200}" or "it"))


def answer(h, *args, prefix=(), **how):
    """The JSON that `tpudoctor ARGS` prints, with its exit status as `exit` and each probe's outcome as `probe`."""
    done = h.run(*prefix, "tpudoctor", *args, "--json", **how)
    try:
        result = json.loads(done.stdout)
    except ValueError:
        raise Mismatch(f"{args}: exit {done.returncode}, no JSON: {(done.stdout + done.stderr)[:300]!r}") from None
    return {**result, "exit": done.returncode, "probe": {probe["name"]: probe for probe in result.get("probes", ())}}


def facts(h, *args, **how):
    return answer(h, "check", *PATIENT, *args, **how)["facts"]


def said(h, *args, **how):
    """The exit status of `tpudoctor ARGS`, and all that it printed."""
    done = h.run("tpudoctor", *args, **how)
    return done.returncode, (done.stdout + done.stderr).decode()


def shell(h, script, **how):
    done = h.run("bash", "-c", script, **how)
    return (done.stdout + done.stderr).decode()


def by(key, items):
    return {item[key]: item for item in items}


def taken(path):
    """The lines that stand-ins have added to a file, which starts afresh."""
    lines = Path(path).read_text().splitlines() if Path(path).exists() else []
    Path(path).unlink(missing_ok=True)
    return lines


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def started(h, script, *prefix, user=None):
    """Start a shell that runs the script and then sleeps, and return its PID."""
    child = h.start(*prefix, "bash", "-c", f"{script}\necho $$; exec sleep 999", user=user, stdout=subprocess.PIPE)
    h._jobs.append(child)
    pid = int(child.stdout.readline())
    until(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n" and state_of(pid) == "S", "the shell slept")
    return pid
