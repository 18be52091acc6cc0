"""The README shows what the program really does."""

import re
from pathlib import Path

from cases_check import job_suspended
from cases_fix import FAKE_JAX, FAKE_NUMPY
from host import require, write

README = (Path(__file__).resolve().parents[2] / "README.md").read_text()


def readme_shows_a_real_diagnosis(h):
    job_suspended(h)
    shown = re.search(r"\$ tpudoctor check\n(.*?)```", README, re.S)[1]
    require(re.sub(r"\d+", "0", shown) == re.sub(r"\d+", "0", h.text("check", code=1)), "the README's example is stale")


def readme_commands_work(h):
    h.tpu("v5e")
    site = h.jax()
    write(f"{site}/jax/__init__.py", FAKE_JAX.format("pass"))
    write(f"{site}/numpy/__init__.py", FAKE_NUMPY)
    write("/tmp/train.py", "")
    write("/tmp/train.log", "WARNING: Logging before InitGoogle() is written to STDERR\nTraining complete.\n")
    commands = re.findall(r"^tpudoctor .*#.*", README, re.M)
    require(len(commands) > 10, commands)
    for command in commands:
        done = h.run("sh", "-c", command)
        require(done.returncode == (3 if " why " in command[:14] else 0), done)  # no job has run here
