"""tpudoctor for IPython and Jupyter, after `%load_ext tpudoctor`. `python -m tpudoctor` runs the program."""

import json
import os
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


def program() -> str:
    """Return the binary of this installation, which need not be on PATH."""
    for file in metadata.files("tpudoctor") or []:
        if file.name == "tpudoctor":
            return str(file.locate())
    return "tpudoctor"


def answer(words: List[str], log: str = "", errors: int = subprocess.STDOUT) -> str:
    done = subprocess.run([program(), *words], input=log, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8",
                          errors="replace")
    return done.stdout


def result_of(words: List[str], log: str = "") -> Dict[str, Any]:
    return dict(json.loads(answer([*words, "--json"], log, subprocess.DEVNULL) or '{"diagnosis": null, "findings": []}'))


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
        self.status = 0  # of a command such as `!python train.py`
        self.is_own_cell = True
        self.restorers: List[Callable[[], None]] = []
        # The failure that made someone load this may be in the cell before, or long ago.
        error = getattr(sys, "last_value", None)
        self.failure = text_of(error) if error else ""
        self.is_fresh = bool(error) and getattr(shell.last_execution_result, "error_in_exec", None) is error

    def keep(self, text: str) -> None:
        self.output.append(text)
        self.size += len(text)
        while self.size - len(self.output[0]) > OUTPUT_KEPT:
            self.size -= len(self.output.popleft())

    def after_each_call(self, owner: Any, name: str, then: Callable[..., None]) -> None:
        """Patch one object for the time of a cell. Replacing sys.stdout would hide what else it offers."""
        original, was_own = getattr(owner, name), name in vars(owner)

        def patched(*args: Any, **keywords: Any) -> Any:
            returned = original(*args, **keywords)
            then(*args)
            return returned

        def restore() -> None:
            if vars(owner).get(name) is patched:
                setattr(owner, name, original) if was_own else delattr(owner, name)

        setattr(owner, name, patched)
        self.restorers.append(restore)

    def note_status(self, *_: Any) -> None:
        self.status = self.shell.user_ns.get("_exit_code") or self.status

    def stop_listening(self) -> None:
        while self.restorers:
            self.restorers.pop()()

    def before_cell(self, *_: Any) -> None:
        self.stop_listening()
        self.output.clear()
        self.size = self.status = 0
        self.is_own_cell = False
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "__dict__"):
                self.after_each_call(stream, "write", lambda text="": self.keep(str(text)))
        self.after_each_call(self.shell, "system", self.note_status)

    def after_cell(self, result: Any) -> None:
        self.stop_listening()
        error = result.error_in_exec
        if not error and not self.status:
            self.is_fresh = self.is_fresh and self.is_own_cell
            return
        ending = text_of(error) if error else f"The command exited with status {self.status}\n"
        self.failure = "".join(self.output) + "\n" + ending
        self.is_fresh = True
        if self.is_automatic and not isinstance(error, (KeyboardInterrupt, SystemExit, SyntaxError)):
            cause = known_cause(self.failure)
            if cause:
                print(f"tpudoctor:\n{cause}(`%tpudoctor auto off` turns these answers off.)")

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
        words = shlex.split(line)
        self.is_own_cell = True
        if cell is not None:
            print(answer(["explain", *words], cell), end="")
        elif words in (["auto", "on"], ["auto", "off"]):
            self.is_automatic = words[1] == "on"
        else:
            print(answer(self.command_line(words), self.failure), end="")


watchers: List[Watcher] = []


def load_ipython_extension(shell: Any) -> None:
    watchers.append(Watcher(shell))
    shell.register_magic_function(watchers[-1].tpudoctor, "line_cell")
    shell.events.register("pre_run_cell", watchers[-1].before_cell)
    shell.events.register("post_run_cell", watchers[-1].after_cell)


def unload_ipython_extension(shell: Any) -> None:
    watcher = watchers.pop()
    watcher.stop_listening()
    shell.events.unregister("pre_run_cell", watcher.before_cell)
    shell.events.unregister("post_run_cell", watcher.after_cell)


if __name__ == "__main__":
    os.execvp(program(), ["tpudoctor", *sys.argv[1:]])
