"""The README and each page of the manual show what the program really does."""

import re
from pathlib import Path

from cases_check import job_suspended, lockfile_left_by_sudo, venv_not_activated
from cases_fix import FAKE_JAX, FAKE_NUMPY
from host import require, write

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "README.md").read_text()
PAGES = {path.stem: path.read_text() for path in (ROOT / "docs").glob("*.md")} | {"README": README}
KILLED_RUN = (ROOT / "tests/corpus/flax-killed.log").read_text()
SAVED_REPORT = (ROOT / "tests/compat/0.1.0/torch_newer_than_torch_xla.md").read_text()


def _paragraphs(text):
    """Numbers such as PIDs and times differ from run to run, and move the ends of lines."""
    return [paragraph.split() for paragraph in re.sub(r"\d+", "0", text).split("\n\n")]


def _shows(h, page):
    command, shown = re.search(r"```console\n\$ (.*?)\n(.*?)```", PAGES[page], re.S).groups()
    done = h.run("sh", "-c", f"cd /tmp && {command} 2>&1")
    real = done.stdout.decode()
    same = _paragraphs(shown) == _paragraphs(real)
    require(real and same, f"The example of {page}.md is stale. It should show:\n{real}")


def readme_shows_a_real_diagnosis(h):
    job_suspended(h)
    _shows(h, "README")


def pages_show_real_answers_to_files(h):
    write("/tmp/train.log", KILLED_RUN)
    write("/tmp/issue.md", SAVED_REPORT)
    for page in ("install", "logs", "rules", "hacking"):
        _shows(h, page)


def page_of_check_shows_a_real_host(h):
    venv_not_activated(h)
    _shows(h, "check")


def page_of_fix_shows_a_real_plan(h):
    lockfile_left_by_sudo(h)
    _shows(h, "fix-and-run")


def page_of_automation_shows_a_real_line(h):
    h.tpu("v5e", present=3)
    write("/dev/kmsg", "")
    _shows(h, "automation")


def page_of_why_shows_a_real_job(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold_with_metrics(rate=0, duty=[100] * 4)
    _shows(h, "stuck")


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
