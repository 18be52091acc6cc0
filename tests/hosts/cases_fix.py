"""`fix` on broken hosts, all that it must never do, and `verify` against stand-in frameworks."""

import json
import os
import shutil
import stat
from pathlib import Path

from cases_output import _on_terminal
from host import LOCKFILE, alive, has, lacks, require, write
from packages import JAX

FAKE_PIP = """\
import os, shutil, sys
with open("/tmp/pip.log", "a") as log:
    print(os.getuid(), *sys.argv[1:], file=log)
if os.path.exists("/tmp/offline"):
    sys.exit(1)
if sys.argv[1] == "install" and "--dry-run" not in sys.argv:
    shutil.copytree("/opt/wheels", os.path.dirname(os.path.dirname(__file__)), dirs_exist_ok=True)
"""
FAKE_NUMPY = """\
class Array(float):
    min = max = lambda self: self
    __add__ = lambda self, other: Array(float(self) + other)
    __matmul__ = lambda self, other: Array(float(self) * other * 128)
ones = lambda *_: Array(1)
asarray = lambda array: array
"""
FAKE_JAX = """\
import os, subprocess, time, types
def device_put(array, device):
    return array
def local_devices(count=4):
    {}
    return [types.SimpleNamespace(platform="tpu")] * count
"""


def _sudo_fix(h, *args):
    h.allow_sudo()
    return h.result("fix", *args, prefix=["sudo"], timeout=60)


def fix_repairs_what_loses_nothing(h):
    h.tpu("v6e", mode=0o600)
    h.jax()
    os.unlink("/dev/vfio/2")
    write(LOCKFILE, "", 0o600, "bob")
    os.mkdir("/tmp/tpu_logs", 0o755)
    write("/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n")
    for args in (["--dry-run", "--yes"], []):
        require(_sudo_fix(h, *args)["verdict"] == "problem" and os.path.exists(LOCKFILE), "it changed the host")
    has(json.dumps(_sudo_fix(h)["repairs"]), "no terminal")
    has(h.text("fix", "--yes", code=1), "needs root")
    has(json.dumps(_sudo_fix(h, "--yes")["repairs"]), "A reboot undoes this")
    h.expect(None)
    require(stat.S_IMODE(os.stat("/dev/vfio/0").st_mode) == 0o600, "the nodes were opened to all")
    require(Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text() == "always\n", "hugepages are off")
    require(_sudo_fix(h, "--yes")["repairs"] == [], "a second run did something")


def fix_holds_the_kernel_and_leaves_booting_alone(h):
    h.tpu("v2", bound=False)
    h.kernel("5.13.0-1027-gcp", tpu_modules="v2")
    for name in ("apt-mark", "reboot", "update-grub", "gcloud"):
        write(f"/usr/local/bin/{name}", '#!/bin/sh\necho "${0##*/} $*" >>/tmp/ran\n', 0o755)
    h.text("fix", "--yes", code=1, user="root")
    require(Path("/tmp/ran").read_text() == "apt-mark hold linux-image-5.13.0-1027-gcp\n", "it did more or less")


def fix_weakens_nothing_unasked(h):
    h.tpu("v5e", mode=0o600)
    h.jax()
    os.chown("/dev/vfio/1", 1501, 1501)
    has(json.dumps(_sudo_fix(h, "--yes")["repairs"]), "less secure")
    require(_on_terminal(h, "sudo", "tpudoctor", "fix", typed=b"n\n")[0] == 1, "a no was not heeded")
    require(_on_terminal(h, "sudo", "tpudoctor", "fix", typed=b"y\n")[0] == 0, "a yes was not heeded")


def fix_follows_no_link_in_tmp(h):
    h.tpu("v5e")
    h.jax()
    write("/etc/precious/file", "data", 0o600)
    os.symlink("/etc/precious", "/tmp/tpu_logs")
    os.symlink("/etc/precious/file", LOCKFILE)
    has(json.dumps(_sudo_fix(h, "--yes")["repairs"]), "left alone")
    require(os.stat("/etc/precious").st_mode & 0o7777 == 0o755 and os.path.exists("/etc/precious/file"), "followed")
    require(not os.path.lexists(LOCKFILE), "the link is still there")


def fix_keeps_a_lock_held_out_of_sight(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold("bob", nodes=[])
    h.text("fix", "--yes", code=1, own_pids=True)
    h.text("fix", "--yes", code=1, own_pids=True, user="root")
    require(os.path.exists(LOCKFILE), "a held lock file was removed")


def fix_rebinds_no_chip_of_another_driver(h):
    h.tpu("v5e", 1, bound=False)
    os.makedirs("/sys/bus/pci/drivers/other")
    os.makedirs("/sys/module/vfio_pci")
    os.symlink("/sys/bus/pci/drivers/other", f"{h.functions[0]}/driver")
    has(h.text("fix", "--yes", code=1, user="root"), "may be using it")
    os.unlink(f"{h.functions[0]}/driver")
    has(h.text("fix", "--yes", code=1, user="root"), "failed")
    lacks(Path(h.functions[0], "driver_override").read_text(), "vfio")


def fix_ends_only_the_named_holder(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    stopped = h.hold(then="stop", nodes=h.nodes[:1], sysfs=False)
    deaf = h.hold(then="ignore-term", nodes=h.nodes[1:], lock=False, sysfs=False)
    bystander = h.start("sleep", "100").pid
    has(h.text("fix", "--yes", code=1), f"--kill {stopped}")
    has(h.text("fix", "--kill", str(bystander), code=2), "not seen to hold")
    h.text("fix", "--from", "/dev/null", code=2)
    h.text("fix", "--kill", str(stopped), code=1)
    require(not alive(stopped) and alive(deaf), "the wrong process ended")
    for _ in range(2):
        h.text("fix", "--kill", str(deaf), "--timeout", "1", code=0)
    require(alive(bystander), "a bystander ended")


def fix_never_signals_the_image(h):
    h.tpu("v4", holdable=True)
    h.jax()
    pid = h.hold("tpu-runtime")
    h.expect("runtime-service-owns-tpu", never_advises=["kill"])
    has(h.text("fix", "--yes", "--kill", str(pid), code=2, user="root"), "never signalled")
    require(alive(pid), "the image's service ended")


def fix_installs_as_the_owner(h):
    h.tpu("v5e")
    site = h.jax()
    shutil.move(f"{site}/libtpu", "/opt/wheels/libtpu")
    write(f"{site}/pip/__main__.py", FAKE_PIP)
    write(f"{site}/pip/__init__.py", "")
    has(json.dumps(_sudo_fix(h, "--install")["repairs"]), "another user can change")
    h.run("chown", "-R", "alice", "/home/alice", user="root")
    has(json.dumps(_sudo_fix(h, "--yes")["repairs"]), "--install")
    write("/tmp/offline", "")
    _sudo_fix(h, "--install")
    lacks(Path("/tmp/pip.log").read_text(), "uninstall")
    os.unlink("/tmp/offline")
    require(_sudo_fix(h, "--install")["verdict"] == "ok", "not repaired")
    require(Path("/tmp/pip.log").read_text().endswith("1500 install jax[tpu]==0.10.2\n"), "not as alice")


def fix_reports_an_interruption(h):
    h.tpu("v5e", bound=False)
    write("/usr/local/bin/modprobe", "#!/bin/sh\nkill -INT $PPID\nexec sleep 5\n", 0o755)
    has(h.text("fix", "--yes", code=1, user="root"), "failed", "Interrupted")
    lacks(Path(h.functions[0], "driver_override").read_text(), "vfio")


def fix_corrects_the_shell(h):
    h.tpu("v5e")
    h.jax()
    h.env.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_tpu_a=1 --xla_dump_to='/a;touch /tmp/ran'")
    done = h.run("sh", "-c", 'eval "$(tpudoctor fix --shell)" && tpudoctor check && echo "$XLA_FLAGS"')
    has(done.stdout.decode(), "No error found", "--xla_dump_to='/a;touch /tmp/ran'")
    require(not os.path.exists("/tmp/ran"), "a value was run")


def verify_judges_what_the_framework_does(h):
    h.tpu("v5e", holdable=True)
    site = h.jax()
    write(f"{site}/numpy/__init__.py", FAKE_NUMPY)
    for behaviour, diagnosis in (
        ("pass", None),
        ("count = 3", "chips-missing"),
        ("os.abort()", "runtime-crash"),
        ("raise RuntimeError('Failed to get global TPU topology.')", "no-device-found"),
        ("raise ValueError('novel')", "init-failed"),
        ("globals()['device_put'] = lambda a, d: a + a", "chip-fault"),
        ("subprocess.Popen(['sleep', '99'], start_new_session=True); time.sleep(99)", "init-failed"),
    ):
        write(f"{site}/jax/__init__.py", FAKE_JAX.format(behaviour))
        result = h.result("verify", "--timeout", "3")
        require(result["diagnosis"] == diagnosis, f"{behaviour}: {result['diagnosis']}")
    lacks(h.run("sh", "-c", "cat /proc/[0-9]*/comm").stdout.decode(), "sleep")
    h.env["TPU_WORKER_HOSTNAMES"] = "a,b"
    h.metadata.clear()
    os.unlink("/home/tpu-runtime/tpu-env")
    has(h.text("verify", "--timeout", "1", code=1), "every worker runs verify", "[slice-needs-all-workers]")
    h.hold()
    has(h.text("verify", code=1), "Nothing was started")


def verify_as_root_starts_nothing_of_another_user(h):
    h.tpu("v5e")
    site = h.jax()
    write(f"{site}/jax/__init__.py", "open('/tmp/ran', 'w')")
    has(h.text("verify", "--python", "/home/alice/venv", code=3, user="root"), "ordinary user")
    require(not os.path.exists("/tmp/ran"), "root ran alice's code")
    h.allow_sudo()
    h.result("verify", prefix=["sudo"])
    require(os.stat("/tmp/ran").st_uid == 1500, "under sudo it did not run as alice")


def a_malformed_worker_id_has_a_fix(h):
    h.tpu("v5e")
    h.jax()
    h.env.update(TPU_WORKER_ID="w0")
    h.expect(None, finds=["topology-env-invalid"], advises=["unset TPU_WORKER_ID"])


def a_notebook_is_told_to_use_sudo_where_pip_needs_it(h):
    h.tpu("v5e", holdable=True)
    h.venv(*JAX[:2], JAX[3])
    h.expect("libtpu-missing", advises=["!sudo /home/alice/venv/bin/python3 -m pip install"], inside_job=["jaxlib/_jax.so"])
    h.run("chown", "-R", "alice", "/home/alice", user="root")
    h.expect("libtpu-missing", advises=["%pip install"], never_advises=["sudo"], inside_job=["jaxlib/_jax.so"])


def _grub_setting_after(h, rule, action, name):
    """Paste one step of a fix, and read GRUB's settings as update-grub does."""
    write("/usr/local/bin/update-grub", "#!/bin/sh\n", 0o755)
    write("/etc/default/grub.d/50-cloudimg.cfg", "GRUB_DEFAULT=0\nGRUB_CMDLINE_LINUX_DEFAULT=console=ttyS0\n")
    h.allow_sudo()
    fix = h.expect(rule)["findings"][0]["fix"]
    command, = (command for command, step in zip(fix["commands"], fix["steps"]) if step["action"] == action)
    require(h.run("bash", "-c", command).returncode == 0, f"it failed: {command}")
    return h.run("sh", "-c", f'for f in /etc/default/grub.d/*.cfg; do . $f; done; printf %s "${name}"').stdout.decode()


def pinning_a_kernel_works_as_pasted(h):
    h.tpu("v2", bound=False)
    h.kernel("5.13.0-1027-gcp", tpu_modules="v2")
    entries = ("advanced", "5.15.0-1030-gcp-advanced", "5.13.0-1027-gcp-advanced", "5.13.0-1027-gcp-recovery")
    menu = "".join(f"menuentry 'x' $menuentry_id_option 'gnulinux-{entry}-0b5e-77' {{\n" for entry in entries)
    write("/boot/grub/grub.cfg", menu, 0o600)
    chosen = _grub_setting_after(h, "kernel-lacks-driver", "pin-kernel", "GRUB_DEFAULT")
    require(chosen == "gnulinux-advanced-0b5e-77>gnulinux-5.13.0-1027-gcp-advanced-0b5e-77", chosen)


def turning_the_iommu_on_works_as_pasted(h):
    h.tpu("v5p", bound=False, iommu=False)
    options = _grub_setting_after(h, "iommu-off", "enable-iommu", "GRUB_CMDLINE_LINUX_DEFAULT")
    require(options == "console=ttyS0 intel_iommu=on,sm_on", options)
