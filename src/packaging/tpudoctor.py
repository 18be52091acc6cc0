"""The %tpudoctor magic for IPython and Jupyter: `%load_ext tpudoctor`, then `%tpudoctor`."""

import shlex
import subprocess
import sys
import traceback
from importlib import metadata
from typing import Any, List

TAKES_PYTHON = {"check", "report", "fix", "verify", "wait", "diff"}
TAKES_LOG = {"check", "report"}


def program() -> str:
    """Return the binary of this installation, which need not be on PATH."""
    for file in metadata.files("tpudoctor") or []:
        if file.name == "tpudoctor":
            return str(file.locate())
    return "tpudoctor"


def last_traceback() -> str:
    error = getattr(sys, "last_value", None)
    if error is None:
        return ""
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def command_line(words: List[str], has_traceback: bool) -> List[str]:
    if not words or words[0].startswith("-"):
        words = ["check", *words]
    given = {word.split("=")[0] for word in words}
    if words[0] in TAKES_PYTHON and not given & {"--python", "--from"}:
        words = [*words, "--python", sys.executable]
    if words[0] in TAKES_LOG and has_traceback and not given & {"--log", "--from"}:
        words = [*words, "--log", "-"]
    return [program(), *words]


def tpudoctor(line: str) -> None:
    """Run tpudoctor with this kernel's Python, its current variables and its last traceback."""
    log = last_traceback()
    done = subprocess.run(
        command_line(shlex.split(line), bool(log)),
        input=log,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    print(done.stdout, end="")


def load_ipython_extension(shell: Any) -> None:
    shell.register_magic_function(tpudoctor, "line")
