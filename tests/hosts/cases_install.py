"""`fix --install` is all or nothing. These cases use the real pip, with a folder of made-up wheels."""

import glob
import hashlib
import os
import signal
import subprocess
import tempfile
import zipfile
from pathlib import Path

from host import has, lacks, require, until, write
from packages import JAX, TORCH_XLA

VENV = Path("/home/alice/venv")
PIP = glob.glob("/usr/share/python-wheels/pip-*.whl")


def _wheel(h, requirement, damaged=False):
    """A damaged wheel passes a dry run, and fails halfway through its installation."""
    tree = Path(tempfile.mkdtemp())
    h.install(tree, requirement)
    info = next(tree.glob("*.dist-info"))
    write(info / "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    write(info / "METADATA", (info / "METADATA").read_text().replace("\n\n", "\nProvides-Extra: tpu\n\n", 1))
    write(tree / f"zz_{info.name.split('-')[0]}.txt", "PAYLOAD")
    path = Path("/opt/wheels", info.name.replace(".dist-info", "-py3-none-any.whl"))
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            wheel.write(file, file.relative_to(tree))
    path.write_bytes(path.read_bytes().replace(b"PAYLOAD", b"DAMAGED" if damaged else b"PAYLOAD"))


def _environment(h, *installed):
    h.tpu("v5e")
    site = h.venv(*installed)
    zipfile.ZipFile(PIP[0]).extractall(site)
    write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /opt/wheels\nproxy = http://127.0.0.1:9\nretries = 0\n"
          "disable-pip-version-check = true\n")
    return site


def _state():
    return {str(path): hashlib.md5(path.read_bytes()).hexdigest() if path.is_file() else None
            for path in VENV.rglob("*") if "__pycache__" not in path.parts}


def _tensorflow_to_replace(h, damaged):
    site = _environment(h, "tensorflow==2.21.0", "numpy==2.3.4", "libtpu==0.0.21")
    write(VENV / "bin/tf_upgrade", "#!/bin/sh\n", 0o755)
    with open(f"{site}/tensorflow-2.21.0.dist-info/RECORD", "a") as record:
        record.write("../../../bin/tf_upgrade,,\n")
    _wheel(h, "libtpu==2.18.0")
    _wheel(h, "tensorflow-tpu==2.18.0", damaged)
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
    return site


def _unchanged(before):
    require(_state() == before, f"these differ: {sorted(set(_state().items()) ^ set(before.items()))[:6]}")


def a_failed_install_leaves_every_file_as_it_was(h):
    _tensorflow_to_replace(h, damaged=True)
    before = _state()
    h.allow_sudo()
    done = h.run("sudo", "tpudoctor", "fix", "--install", timeout=120)
    has((done.stdout + done.stderr).decode(), "Successfully uninstalled tensorflow", "back as it was")
    _unchanged(before)
    require({path.lstat().st_uid for path in VENV.rglob("*")} == {1500}, "root owns a restored file")


def a_good_install_stays_and_leaves_no_copies(h):
    site = _tensorflow_to_replace(h, damaged=False)
    h.text("fix", "--install", code=0, timeout=120)
    has(" ".join(os.listdir(site)), "tensorflow_tpu-2.18.0")
    lacks(" ".join(os.listdir(site)), "tensorflow-2.21.0", "undo")


def an_install_is_undone_even_if_fix_is_killed(h):
    site = _tensorflow_to_replace(h, damaged=False)
    write(f"{site}/pause.pth", "import os, sys, time; sys.orig_argv[3:4] != ['install'] or '--dry-run' in sys.orig_argv or "
          "(open('/tmp/paused', 'w'), time.sleep(1))\n", owner="alice")
    before = _state()
    for number in (signal.SIGKILL, signal.SIGINT):
        fix = h.start("tpudoctor", "fix", "--install", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(lambda: os.path.exists("/tmp/paused"), "the installation began", 60)
        require(not os.path.exists(f"{site}/tensorflow"), "nothing had been uninstalled yet")
        fix.send_signal(number)
        until(lambda: not glob.glob(f"{site}/.tpudoctor-*"), "the copies were put back", 60)
        _unchanged(before)
        os.unlink("/tmp/paused")


def a_second_framework_gets_an_environment_of_its_own(h):
    _environment(h, *JAX)
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
    before = _state()
    has(h.text("fix", "--install", "--framework", "torch", code=1), "-m venv /home/alice/tpu-venv", "libtpu that JAX uses")
    _unchanged(before)


def an_install_that_harms_another_framework_is_undone(h):
    """A hosted notebook has only one environment, so the advice is to install there."""
    _environment(h, *JAX)
    h.colab()
    os.chown("/home/alice", 0, 0)
    for requirement in ("torch==2.9.0", *TORCH_XLA[1:3]):
        _wheel(h, requirement)
    before = _state()
    has(h.text("fix", "--install", "--framework", "torch", code=1, timeout=120), "would harm JAX", "back as it was")
    _unchanged(before)


def an_installers_output_is_scrubbed(h):
    site = h.tpu("v5e") or h.venv(*JAX[:2])
    write(f"{site}/pip/__main__.py", "print('Looking in indexes: https://ann:swordfish@example.org/simple'); exit(1)")
    write(f"{site}/pip/__init__.py", "")
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
    said = h.text("fix", "--install", code=1)
    has(said, "Looking in indexes", "Nothing was changed")
    lacks(said, "swordfish")
