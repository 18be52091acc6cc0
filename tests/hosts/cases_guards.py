"""Each guard of a repair or a trial is tripped, and the file or the process is then looked at.

A question can stand unanswered for hours. So many cases change the host while `fix` waits for its answer.
"""

import os
import pty
import stat
from pathlib import Path

from cases_slice import _results
from host import LOCKFILE, alive, mknod, require, write


def _yes_after(h, change, user="root"):
    master, slave = pty.openpty()
    fix = h.start("tpudoctor", "fix", "--timeout", "1", user=user, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    seen = b""
    while b"[y/N]" not in seen:
        seen += os.read(master, 4096)
    change()
    os.write(master, b"y\n" + b"n\n" * 9)
    try:
        while os.read(master, 4096):
            pass
    except OSError:
        fix.wait()


def _yes_under_sudo(h, change):
    h.env.update(SUDO_UID="1500", SUDO_GID="1500")
    _yes_after(h, change)


def _host(h, **how):
    h.tpu("v5e", **how)
    h.jax()


def a_lock_that_was_taken_meanwhile_stays(h):
    _host(h, holdable=True)
    write(LOCKFILE, "", 0o600, "bob")
    _yes_under_sudo(h, lambda: h.hold("bob", nodes=[]))
    require(os.path.exists(LOCKFILE), "a held lock file was removed")


def a_free_lock_goes_after_a_yes(h):
    _host(h)
    write(LOCKFILE, "", 0o600, "bob")
    _yes_under_sudo(h, lambda: None)
    require(not os.path.exists(LOCKFILE), "the lock file is still there")


def a_folder_in_the_locks_place_keeps_its_files(h):
    _host(h)
    write(f"{LOCKFILE}/data", "precious")
    h.run("tpudoctor", "fix", "--yes", user="root")
    require(Path(LOCKFILE, "data").read_text() == "precious", "its file is gone")


def a_file_in_a_nodes_place_stays(h):
    _host(h)
    os.unlink("/dev/vfio/2")
    _yes_after(h, lambda: write("/dev/vfio/2", "precious"))
    require(os.path.isfile("/dev/vfio/2") and Path("/dev/vfio/2").read_text() == "precious", "the file was replaced")


def a_link_in_a_nodes_place_is_not_followed(h):
    _host(h, mode=0o600)
    mknod("/dev/secret", (1, 3), 0o600)
    _yes_under_sudo(h, lambda: (os.unlink("/dev/vfio/0"), os.symlink("/dev/secret", "/dev/vfio/0")))
    target = os.stat("/dev/secret")
    require((target.st_uid, stat.S_IMODE(target.st_mode), os.lstat("/dev/vfio/0").st_uid) == (0, 0o600, 0), "it was given away")


def a_log_folder_that_was_closed_meanwhile_stays_closed(h):
    _host(h)
    write("/tmp/tpu_logs/private", "")
    _yes_under_sudo(h, lambda: os.chmod("/tmp/tpu_logs", 0o700))
    require(stat.S_IMODE(os.stat("/tmp/tpu_logs").st_mode) == 0o700, "the folder was opened")


def a_chip_that_got_a_driver_meanwhile_is_not_rebound(h):
    h.tpu("v5e", 1, bound=False)
    os.makedirs("/sys/bus/pci/drivers/other")
    os.makedirs("/sys/module/vfio_pci")
    write("/sys/module/vfio_pci/initstate", "live\n")
    write("/sys/bus/pci/drivers_probe", "")
    _yes_after(h, lambda: os.symlink("/sys/bus/pci/drivers/other", f"{h.functions[0]}/driver"))
    require(Path(h.functions[0], "driver_override").read_text() == "(null)\n", "the chip was rebound")


def a_holder_that_let_go_meanwhile_gets_no_signal(h):
    _host(h, holdable=True)
    job = h.start("sh", "-c", f"exec 3<>{h.nodes[0]}; echo; read x; exec 3>&-; echo; read x", stdin=-1, stdout=-1)
    job.stdout.readline()
    _yes_after(h, lambda: (job.stdin.write(b"\n"), job.stdin.flush(), job.stdout.readline()), user="alice")
    require(alive(job.pid), "it was ended")


def root_starts_no_installer_that_a_user_can_change(h):
    h.tpu("v5e")
    site = h.venv("jax==0.10.2", "jaxlib==0.10.2")
    write(f"{site}/pip/__main__.py", "open('/tmp/ran', 'w')")
    write(f"{site}/pip/__init__.py", "")
    h.run("tpudoctor", "fix", "--install", user="root")
    require(not os.path.exists("/tmp/ran"), "root ran it")
    os.chown("/home/alice", 0, 0)
    for options in (["--yes"], ["--install", "--dry-run"], ["--install"]):
        require(not os.path.exists("/tmp/ran"), "it ran without --install")
        h.run("tpudoctor", "fix", *options, user="root")
    require(os.path.exists("/tmp/ran"), "it did not run where it may")


def verify_starts_nothing_on_busy_chips_or_a_pods_client(h):
    h.tpu("v5e", holdable=True)
    site = h.venv("tensorflow-tpu==2.18.0", "libtpu==2.18.0", "numpy==2.3.4")
    write(f"{site}/tensorflow/__init__.py", "open('/tmp/ran', 'w')")
    h.run("env", "TPU_LOAD_LIBRARY=0", "tpudoctor", "verify")
    require(not os.path.exists("/tmp/ran"), "it started on a pod's client")
    h.run("tpudoctor", "verify")
    os.unlink("/tmp/ran")
    h.hold(maps=())
    for options in ([], ["--ignore", "tpu-busy"], ["--only", "no-tpu"]):
        h.run("tpudoctor", "verify", *options)
        require(not os.path.exists("/tmp/ran"), f"it started on busy chips with {options}")


def slice_copies_nothing_unasked(h):
    _results(h)
    write("/usr/local/bin/ssh", '#!/bin/sh\ncase "$*" in *chmod*) touch /tmp/copied; cat >/dev/null ;;\n'
          '*) echo "sh: tpudoctor: not found"; exit 127 ;; esac\n', 0o755)
    for options in ([], ["--copy", "--dry-run"], ["--copy"]):
        require(not os.path.exists("/tmp/copied"), "it was copied without consent")
        h.run("tpudoctor", "slice", "--hosts", "w0", *options)
    require(os.path.exists("/tmp/copied"), "--copy copied nothing")


def markdown_names_nobody_unless_told_to(h):
    _host(h)
    require("alice" not in h.text("check", "--format", "markdown", code=0), "a name is shown")
    require("alice" in h.text("check", "--format", "markdown", "--no-redact", code=0), "--no-redact hides names")
