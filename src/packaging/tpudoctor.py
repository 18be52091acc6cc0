"""tpudoctor for IPython and Jupyter, after `%load_ext tpudoctor`. `python -m tpudoctor` runs the program."""

import json
import os
import re
import shlex
import subprocess
import sys
import traceback
from collections import deque
from importlib import metadata
from typing import Any, Callable, Deque, Dict, List, Optional

TAKES_PYTHON = {"check", "report", "fix", "verify", "wait", "diff"}
TAKES_LOG = {"check", "report"}
OUTPUT_KEPT = 4 << 20  # characters, from the end of a cell's output
CONTROLS = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f]")
CALLS_TPUDOCTOR = re.compile(r"(^|[;&|/]|-m|sudo)\s*tpudoctor(\s|$)")
# The status of `python train.py | tee log` is that of tee.
HIDES_STATUS = re.compile(r"(python|torchrun|accelerate|\.py\b|\.sh\b).*[|;]")


def program() -> str:
    """Return the binary of this installation, which need not be on PATH."""
    for file in metadata.files("tpudoctor") or []:
        if file.name == "tpudoctor":
            return str(file.locate())
    return "tpudoctor"


def answer(words: List[str], log: str = "", errors: int = subprocess.STDOUT) -> str:
    """Control characters would make the program take a cell's output for a binary file."""
    done = subprocess.run([program(), *words], input=CONTROLS.sub("", log), stdout=subprocess.PIPE, stderr=errors,
                          encoding="utf-8", errors="replace")
    return done.stdout


def result_of(words: List[str], log: str = "") -> Dict[str, Any]:
    return dict(json.loads(answer([*words, "--json"], log, subprocess.DEVNULL) or '{"diagnosis": null, "findings": []}'))


def has_failed(log: str) -> bool:
    return (result_of(["explain"], log).get("ending") or {}).get("kind") in ("exception", "fatal", "signal")


def text_of(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def known_cause(log: str) -> str:
    """Return the diagnosis of a failure. A fault of the host that has nothing to do with it does not count."""
    check = ["check", "--offline", "--python", sys.executable]
    of_log, of_both = result_of(["explain"], log)["diagnosis"], result_of([*check, "--log", "-"], log)
    cause = of_both["diagnosis"]
    explains_it = any(found["id"] == of_log and cause in (of_log, found["caused_by"]) for found in of_both["findings"])
    if cause and (explains_it or cause != result_of(check)["diagnosis"]):
        return answer([*check, "--log", "-"], log)
    return answer(["explain"], log) if of_log else ""


class Watcher:
    """Keeps the output of the last cell that failed, and diagnoses it."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.is_automatic = True
        self.output: Deque[str] = deque()
        self.size = 0
        self.depth = 0  # `%%capture` runs a cell within the cell.
        self.is_own_cell = True
        self.has_failed = self.needs_answer = False
        self.restorers: List[Callable[[], None]] = []
        # The failure that made someone load this may be in the cell before, or long ago.
        error = getattr(sys, "last_value", None)
        self.failure = text_of(error) if error else ""
        self.is_fresh = bool(error) and getattr(shell.last_execution_result, "error_in_exec", None) is error

    def keep(self, text: Any = "") -> None:
        self.output.append(str(text))
        self.size += len(self.output[-1])
        while self.size - len(self.output[0]) > OUTPUT_KEPT:
            self.size -= len(self.output.popleft())

    def forget_output(self) -> None:
        self.output.clear()
        self.size = 0

    def after_each_call(self, owner: Any, name: str, then: Callable[..., None]) -> None:
        """Patch one object for the time of a cell. Replacing sys.stdout would hide what else it offers."""
        original, was_own = getattr(owner, name), name in vars(owner)

        def patched(*args: Any, **keywords: Any) -> Any:
            returned = original(*args, **keywords)
            then(*args[:1])
            return returned

        def restore() -> None:
            if vars(owner).get(name) is patched:
                setattr(owner, name, original) if was_own else delattr(owner, name)

        setattr(owner, name, patched)
        self.restorers.append(restore)

    def note_failure(self, ending: str, needs_answer: bool = True) -> None:
        self.failure = "".join(self.output) + "\n" + ending
        self.is_fresh = self.has_failed = True
        self.needs_answer = needs_answer

    def note_traceback(self, *_: Any) -> None:
        """`%run` and `%%time` show an error, and do not pass it on to the cell."""
        error = sys.exc_info()[1]
        if error:
            self.note_failure(text_of(error), not isinstance(error, (KeyboardInterrupt, SystemExit, SyntaxError)))

    def note_command(self, command: str = "") -> None:
        status = self.shell.user_ns.get("_exit_code")
        if CALLS_TPUDOCTOR.search(command):
            self.forget_output()
            self.is_own_cell = True
        elif status:
            self.note_failure(f"The command exited with status {status}\n")
        elif HIDES_STATUS.search(command) and has_failed("".join(self.output)):
            self.note_failure("")

    def stop_listening(self) -> None:
        while self.restorers:
            self.restorers.pop()()

    def before_cell(self, *_: Any) -> None:
        self.depth += 1
        if self.depth > 1:
            return
        self.forget_output()
        self.is_own_cell = self.has_failed = self.needs_answer = False
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "__dict__"):
                self.after_each_call(stream, "write", self.keep)
        self.after_each_call(self.shell, "system", self.note_command)
        self.after_each_call(self.shell, "showtraceback", self.note_traceback)

    def after_cell(self, *_: Any) -> None:
        self.depth = max(self.depth - 1, 0)
        if self.depth:
            return
        self.stop_listening()
        self.is_fresh = self.is_fresh and (self.has_failed or self.is_own_cell)
        cause = known_cause(self.failure) if self.is_automatic and self.needs_answer else ""
        self.needs_answer = False
        if cause:
            print(f"tpudoctor:\n{cause[max(cause.find('Diagnosis:'), 0):]}(`%tpudoctor auto off` turns these answers off.)")

    def command_line(self, words: List[str]) -> List[str]:
        if not words or words[0].startswith("-"):
            words = ["check", *words]
        given = {word.split("=")[0] for word in words}
        if words[0] in TAKES_PYTHON and not given & {"--python", "--from"}:
            words = [*words, "--python", sys.executable]
        if words[0] in TAKES_LOG and self.failure and not given & {"--log", "--from"}:
            if self.is_fresh:
                return [*words, "--log", "-"]
            print("Other cells have run since the last failure, so it is left out. `%tpudoctor explain` explains it.",
                  file=sys.stderr)
        return words

    def tpudoctor(self, line: str, cell: Optional[str] = None) -> None:
        """Run tpudoctor with this kernel's Python, its variables and the cell that has just failed.

        `%tpudoctor auto off` and `auto on` switch the diagnosis beneath a cell that fails.
        `%%tpudoctor` explains the text that is pasted below it.
        """
        self.is_own_cell = True
        try:
            words = shlex.split(line)
        except ValueError:
            print("A quote is not closed.", file=sys.stderr)
            return
        if cell is not None:
            print(answer(["explain", *words], cell), end="")
        elif words in (["auto", "on"], ["auto", "off"]):
            self.is_automatic = words[1] == "on"
        elif words[:1] == ["auto"]:
            print("Write `%tpudoctor auto on` or `%tpudoctor auto off`.", file=sys.stderr)
        elif words == ["explain"] and not self.failure:
            print("No cell has failed yet. To explain a log, name its file.")
        else:
            self.needs_answer = False
            print(answer(self.command_line(words), self.failure), end="")
        self.forget_output()


watchers: List[Watcher] = []


def load_ipython_extension(shell: Any) -> None:
    watchers.append(Watcher(shell))
    # `%reload_ext` forgets all that this module holds.
    count, failure, is_fresh = getattr(shell, "tpudoctor_state", (None, "", False))
    if count == shell.execution_count:
        watchers[-1].failure, watchers[-1].is_fresh = failure, is_fresh
    shell.register_magic_function(watchers[-1].tpudoctor, "line_cell")
    shell.events.register("pre_run_cell", watchers[-1].before_cell)
    shell.events.register("post_run_cell", watchers[-1].after_cell)


def unload_ipython_extension(shell: Any) -> None:
    watcher = watchers.pop()
    watcher.stop_listening()
    shell.tpudoctor_state = shell.execution_count, watcher.failure, watcher.is_fresh
    shell.events.unregister("pre_run_cell", watcher.before_cell)
    shell.events.unregister("post_run_cell", watcher.after_cell)


if __name__ == "__main__":
    os.execvp(program(), ["tpudoctor", *sys.argv[1:]])
