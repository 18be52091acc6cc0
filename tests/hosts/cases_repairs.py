"""What each repair leaves on the host, when it succeeds, when it fails and when it is not allowed."""

import json
import os
import shutil
import stat
import threading
from pathlib import Path

from cases_guards import _yes_after, _yes_under_sudo
from cases_install import VENV, _state
from cases_output import _on_terminal
from host import LOCKFILE, PYTHON, alive, mknod, mount, until, write
from packages import JAX
from values import PATIENT, answer, said, same, saying, shell, taken

INTERRUPTS = "/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts"
HUGEPAGES = "/sys/kernel/mm/transparent_hugepage/enabled"
SUDO = ("env", "SUDO_UID=1500", "SUDO_GID=1500")
# It runs the script /tmp/dry-run or /tmp/install, in its site-packages.
INSTALLER = """\
import os, sys
with open("/tmp/ran", "a") as log:
    print(os.getuid(), os.getgid(), os.environ["HOME"], os.getcwd(), *sys.argv[1:], file=log)
os.chdir(os.path.dirname(os.path.dirname(__file__)))
os.execvp("sh", ["sh", "/tmp/dry-run" if "--dry-run" in sys.argv else "/tmp/install"])
"""


def _fix(h, *args, user="root", **how):
    return answer(h, "fix", *PATIENT, *args, user=user, timeout=90, **how)


def _outcomes(result):
    return [repair["outcome"] for repair in result["repairs"]]


def _mode(path):
    return stat.S_IMODE(os.lstat(path).st_mode)


def _stand_in(name, script=""):
    write("/tmp/ran", "", 0o666)
    write(f"/usr/local/bin/{name}", f'#!/bin/sh\necho "{name} $*" >>/tmp/ran\n{script}\n', 0o755)


def _ran():
    lines = taken("/tmp/ran")
    write("/tmp/ran", "", 0o666)
    return lines


def nodes_are_restored_with_their_numbers_and_modes(h):
    h.tpu("v5e")
    h.jax()
    shutil.rmtree("/dev/vfio")
    same(said(h, "fix", "--dry-run", "--yes", user="root"),
         (1, saying("Plan:", "mkdir -p /dev/vfio", "unless you give --yes", "dry run: nothing was changed", never=["Step:"])))
    same((_fix(h)["repairs"], os.path.exists("/dev/vfio")), ([{"outcome": "not done", "detail": saying("--yes")}], False))
    same(said(h, "fix", "--yes", user="root"),
         (0, saying("Plan:", "Step: mkdir -p /dev/vfio done:", never=["nothing to repair"])))
    same((_mode("/dev/vfio"), sorted(os.listdir("/dev/vfio"))), (0o755, ["0", "1", "2", "3", "vfio"]))
    for name, number, mode in (("2", (245, 2), 0o600), ("vfio", (10, 196), 0o666)):
        node = os.lstat(f"/dev/vfio/{name}")
        same((node.st_mode, node.st_rdev), (stat.S_IFCHR | mode, os.makedev(*number)), name)
    same(said(h, "fix", user="root"), (0, saying("nothing to repair", never=["Plan"])))

    os.unlink("/dev/vfio/1")
    os.unlink("/dev/vfio/2")
    write("/dev/vfio/1", "")
    mknod("/dev/vfio/2", (1, 3))
    same((_outcomes(_fix(h, "--yes")), [os.lstat(f"/dev/vfio/{n}").st_rdev for n in (1, 2)]),
         (["done", "done"], [os.makedev(245, 1), os.makedev(245, 2)]))
    os.unlink("/dev/vfio/1")
    os.unlink("/dev/vfio/2")
    os.mkdir("/dev/vfio/1")
    same((_outcomes(_fix(h, "--yes")), sorted(os.listdir("/dev/vfio"))), (["failed"], ["0", "1", "3", "vfio"]))
    os.rmdir("/dev/vfio/1")
    write("/dev/vfio/1", "")
    mount("--bind", "/dev/null", "/dev/vfio/1")
    same((_fix(h, "--yes")["repairs"], sorted(os.listdir("/dev/vfio"))),
         ([{"outcome": "failed", "detail": saying("busy")}], ["0", "1", "3", "vfio"]))
    same(_fix(h, "--yes", "--ignore", "device-node-missing")["repairs"], [])


def nodes_go_to_the_caller_and_to_all_only_after_a_typed_yes(h):
    h.tpu("v5e", mode=0o040)
    h.jax()
    same(_outcomes(_fix(h, "--yes", prefix=SUDO)), ["done"])
    same([(os.stat(node).st_uid, os.stat(node).st_gid, _mode(node)) for node in h.nodes], [(1500, 0, 0o640)] * 4)
    os.chown(h.nodes[1], 1501, 1501)
    for options, typed, env in ((["--yes"], b"y\n", []), ([], b"\n", []), ([], b"yesterday\n", []), ([], b"\x04", []),
                                (["--dry-run"], b"y\n", []), ([], b"y\n", ["JPY_PARENT_PID=1"]), ([], b" YES \n", [])):
        same(_mode(h.nodes[1]), 0o640, (options, typed))
        h.user = "root"
        _on_terminal(h, *SUDO, *env, "tpudoctor", "fix", *options, typed=typed)
    same((_mode(h.nodes[1]), os.stat(h.nodes[1]).st_uid), (0o666, 1501))
    os.chmod(h.nodes[1], 0o600)
    _on_terminal(h, *SUDO, "sh", "-c", "tpudoctor fix 2>/dev/null", typed=b"y\n")
    _on_terminal(h, *SUDO, "sh", "-c", "echo y | tpudoctor fix")
    same(_mode(h.nodes[1]), 0o600)


def unsafe_interrupts_need_a_typed_yes(h):
    h.tpu("v5e")
    h.jax()
    write(INTERRUPTS, "N\n")
    write("/run/interrupts", "0: IO-APIC 2\n")
    mount("--bind", "/run/interrupts", "/proc/interrupts")
    same((_fix(h, "--yes")["repairs"], Path(INTERRUPTS).read_text()), ([{"detail": saying("less secure")}], "N\n"))
    same(said(h, "fix", "--dry-run", user="root")[1], saying("no option skips the question", "A reboot undoes this"))
    _yes_after(h, lambda: None)
    same(Path(INTERRUPTS).read_text(), "1\n")


def chips_are_bound_after_their_module_is_loaded(h):
    h.tpu("v5e", bound=False)
    h.jax()
    overrides = [Path(base, "driver_override") for base in h.functions]
    same(_fix(h, "--yes")["repairs"], [{"outcome": "failed", "detail": saying("modprobe is not installed")}])
    _stand_in("modprobe", "echo one; printf 'https://ann:swordfish@example.org/x' >&2; exit 3")
    done = h.run("tpudoctor", "fix", "--yes", "--json", user="root")
    same((done.stderr.decode(), done.stdout.decode(), _ran(), overrides[0].read_text()),
         (saying("one https://", "example.org/x", never=["swordfish"]), saying("exited with status 3"), ["modprobe vfio-pci"],
          "(null)\n"))
    os.chown("/usr/local/bin/modprobe", 1500, 1500)
    same((_fix(h, "--yes")["repairs"], _ran()), ([{"detail": saying("another user can change")}], []))
    _stand_in("modprobe", "sleep 999 &")
    write("/opt/modprobe", "#!/bin/sh\necho wrong >>/tmp/ran\n", 0o755)
    h.env["PATH"] = "/opt:" + h.env["PATH"]
    write("/sys/bus/pci/drivers_probe", "")
    overrides[0].write_text("pci-stub\n")
    same((_outcomes(_fix(h, "--yes")), _ran()), (["done", "failed"], ["modprobe vfio-pci"]))
    same(([path.read_text() for path in overrides], Path("/sys/bus/pci/drivers_probe").read_text()),
         (["pci-stub\n", *["(null)\n"] * 3], "0000:00:05.0"))

    def kernel():
        """A writer of the FIFO waits until it is read, and so sees the link."""
        for base, override in zip(h.functions, overrides):
            until(lambda: override.read_text() == "vfio-pci\n", "the override was set")
            os.symlink("/sys/bus/pci/drivers/vfio-pci", f"{base}/driver")
            probe = os.open("/sys/bus/pci/drivers_probe", os.O_RDONLY)
            os.unlink("/sys/bus/pci/drivers_probe")
            os.mkfifo("/sys/bus/pci/drivers_probe")
            os.read(probe, 99)

    os.unlink("/sys/bus/pci/drivers_probe")
    os.mkfifo("/sys/bus/pci/drivers_probe")
    del h.functions[1:]
    for override in overrides[1:]:
        shutil.rmtree(override.parent)
        os.unlink(f"/sys/bus/pci/devices/{override.parent.name}")
    threading.Thread(target=kernel, daemon=True).start()
    same((_outcomes(_fix(h, "--yes"))[:2], overrides[0].read_text()), (["done", "done"], "vfio-pci\n"))


def the_lock_file_and_the_log_folder_are_repaired_with_care(h):
    h.tpu("v5e")
    h.jax()
    h.env.update(SUDO_UID="1500", SUDO_GID="1500")
    os.mkdir(LOCKFILE)
    same((_outcomes(_fix(h, "--yes")), os.path.exists(LOCKFILE)), (["done"], False))
    write(LOCKFILE, "", 0o600, "bob")
    same((_fix(h, "--yes", user="alice")["repairs"], os.path.exists(LOCKFILE)), ([{"detail": saying("needs root")}], True))
    _yes_under_sudo(h, lambda: os.unlink(LOCKFILE))
    same(os.path.exists(LOCKFILE), False)
    os.mkdir("/tmp/tpu_logs", 0o700)
    same((_outcomes(_fix(h, "--yes")), _mode("/tmp/tpu_logs")), ([], 0o700))
    os.chmod("/tmp/tpu_logs", 0o755)
    same((_outcomes(_fix(h, "--yes")), _mode("/tmp/tpu_logs")), (["done"], 0o1777))
    os.chmod("/tmp/tpu_logs", 0o755)
    _yes_under_sudo(h, lambda: os.rmdir("/tmp/tpu_logs"))
    same(_mode("/tmp/tpu_logs"), 0o1777)
    os.chmod("/tmp/tpu_logs", 0o755)
    write("/tmp/tpu_logs/old", "", 0o600)
    same((_outcomes(_fix(h, "--yes")), _mode("/tmp/tpu_logs"), _mode("/tmp/tpu_logs/old")), (["done"], 0o1777, 0o600))
    shutil.rmtree("/tmp/tpu_logs")
    write("/tmp/tpu_logs", "data", 0o755)
    same((_fix(h, "--yes")["repairs"], _mode("/tmp/tpu_logs")), ([{"outcome": "failed", "detail": saying("left alone")}], 0o755))
    os.unlink("/tmp/tpu_logs")
    write(HUGEPAGES, "always [madvise] never\n")
    write("/etc/precious", "data")
    _yes_after(h, lambda: (os.unlink(HUGEPAGES), os.symlink("/etc/precious", HUGEPAGES)))
    same(Path("/etc/precious").read_text(), "data")


def variables_are_left_to_the_shell(h):
    h.tpu("v5e")
    h.jax()
    same(said(h, "fix", "--shell"), (0, ""))
    h.env["JAX_PLATFORMS"] = "cpu"
    same(said(h, "fix", "--shell"), (0, "unset JAX_PLATFORMS\n"))
    same(said(h, "fix", "--shell", "--ignore", "platform-forced-cpu"), (0, ""))
    same(said(h, "fix", "--yes"), (1, saying("fix --shell", "follow the fix above", never=["Plan"])))
    same(said(h, "fix", "--yes", "--ignore", "platform-forced-cpu"), (0, saying(never=["fix --shell"])))


def only_a_holder_that_was_named_or_confirmed_is_ended(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    first, second = (h.hold(nodes=[node], lock=False, sysfs=False) for node in h.nodes[:2])
    for pid, words in (("1", "above 1"), ("x", "above 1"), ("4194305", "above 1")):
        same(said(h, "fix", "--kill", pid), (2, saying(words)))
    same(said(h, "fix", "--dry-run")[1], saying("unless you give --kill PID", "time to save", never=["left running"]))
    same(_fix(h, "--yes", "--install", "--kill", "99999", user="alice")["repairs"],
         [{"command": f"end PID {pid}", "outcome": "not done", "detail": saying(f"--kill {pid}")} for pid in (first, second)])
    same(h.run("unshare", "--pid", "--fork", "tpudoctor", "fix", "--kill", str(first), user="root").returncode, 2)
    _on_terminal(h, "tpudoctor", "fix", "--timeout", "1", "--ignore", "tpu-busy", typed=b"y\ny\n")
    same((alive(first), alive(second)), (True, True))
    seen = _on_terminal(h, "tpudoctor", "fix", "--timeout", "3", *PATIENT, typed=b"n\ny\n")[1]
    same((alive(first), alive(second), seen),
         (True, False, saying("you declined", f"PID {second} has ended.", never=["SIGKILL"])))
    same(_fix(h, "--kill", str(first), "--timeout", "3", "--allow-busy", user="alice"),
         {"exit": 0, "findings": [], "repairs": [{"command": f"end PID {first}", "outcome": "done"}]})
    same(alive(first), False)


def _installer(h, site, dry_run="", install=""):
    write(f"{site}/pip/__main__.py", INSTALLER)
    write(f"{site}/pip/__init__.py", "")
    write("/tmp/ran", "", 0o666)
    write("/tmp/dry-run", dry_run)
    write("/tmp/install", install)


def an_installer_that_fails_is_undone_whatever_it_did(h):
    h.tpu("v5e")
    site = h.venv(*JAX[:2], "numpy==2.3.4", "six==1.0", "left-out==1.0")
    write(f"{site}/a.pth", "old\n")
    write(VENV / "share/only/six", "old")
    write(f"{site}/six-1.0.dist-info/RECORD", '"six/a,b.py",,\n../../../share/only/six,,\n/etc/hosts,,\nsix_helper/a.py,,\n')
    write(f"{site}/six_helper/a.py", "old")
    write(f"{site}/egg-1.0.egg-info/top_level.txt", "yolk\n")
    write(f"{site}/yolk/a.py", "old")
    harm = ("rm -r six* yolk egg-* jax jax-* ../../../share/only; echo new >>a.pth; "
            "mkdir new new-1.dist-info; touch new/a ../../../bin/new; "
            "echo ../../../bin/new,, >new-1.dist-info/RECORD; ls -d .tpudoctor*/* >/tmp/kept; exit 1")
    _installer(h, site, install=harm)
    shell(h, "chown -hR bob:bob /home/alice/venv", user="root")
    before = _state()
    for dry_run, keeps_all in (("echo Would install six-2.0 egg-2", False), ("printf ' + six==2\\n - egg==1\\n'", False),
                               ("echo nothing", True), ("exit 2", True)):
        write("/tmp/dry-run", dry_run)
        same(_fix(h, "--install")["repairs"], [{"outcome": "failed", "detail": saying("status 1", "back as it was")}], dry_run)
        same((_state() == before, "left_out" in "".join(taken("/tmp/kept"))), (True, keeps_all), dry_run)
        same(_ran(), [f"1501 1501 /home/bob / install jax[tpu]==0.10.2{option}" for option in (" --dry-run", "")])
    write("/tmp/dry-run", "exit 1")
    same((_fix(h, "--install")["repairs"], len(_ran())), ([{"outcome": "failed", "detail": saying("dry run", "Nothing was")}], 1))
    write("/tmp/dry-run", "echo Would install six-2.0")
    write("/tmp/install", "rm -r left_out; exit 1")
    same((_fix(h, "--install")["repairs"], len(list(Path(site).glob(".tpudoctor*")))),
         ([{"detail": saying("could not be undone", "left_out")}], 1))
    shutil.rmtree(next(Path(site).glob(".tpudoctor*")))
    _ran()
    write(f"{site}/six/private", "", 0o600)
    same((_fix(h, "--install")["repairs"], len(_ran())), ([{"detail": saying("cannot keep a copy", "Nothing was changed")}], 1))
    same(list(Path(site).glob(".tpudoctor*")), [])


def packages_change_only_for_a_fault_that_fails_the_check(h):
    h.tpu("v5e")
    site = h.venv(*JAX[:2], "libtpu==0.0.41", "numpy==2.3.4")
    h.install("/opt/wheels", JAX[2])
    _installer(h, site, install="rm -r libtpu*; cp -r /opt/wheels/* .")
    shell(h, "chown -hR alice /home/alice", user="root")
    same((_fix(h, "--install", user="alice")["repairs"], _ran()), ([{"detail": saying("--fail-on warning")}], []))
    same((_fix(h, "--fail-on", "warning", "--yes", user="alice")["repairs"], _ran()), ([{"outcome": "not done"}], []))
    write(f"{site}/jax-0.10.2.dist-info/INSTALLER", "uv\n")
    _stand_in("uv", f'case "$*" in *--dry-run) exit $(cat /tmp/status) ;; esac; cd {site}; . /tmp/install')
    write("/tmp/status", "2")
    same((_outcomes(_fix(h, "--install", "--fail-on", "warning", user="alice")), len(_ran())), (["failed"], 1))
    write("/tmp/status", "0")
    same(_fix(h, "--install", "--fail-on", "warning", user="alice"),
         {"exit": 0, "findings": [], "repairs": [{"outcome": "done", "detail": saying("survives a reboot")}]})
    same(_ran()[-1:], [f"uv pip install --python {VENV}/bin/python3 jax[tpu]==0.10.2"])


def a_system_python_installs_for_the_caller_and_is_undone_there(h):
    h.tpu("v5e")
    h.allow_sudo()
    os.makedirs("/opt/p/bin")
    shutil.copy(PYTHON, f"/opt/p/bin/{PYTHON.name}")
    os.symlink(PYTHON.name, "/opt/p/bin/python3")
    os.makedirs(f"/opt/p/lib/{PYTHON.name}")
    for entry in Path("/usr/lib", PYTHON.name).iterdir():
        if entry.name != "EXTERNALLY-MANAGED":
            os.symlink(entry, f"/opt/p/lib/{PYTHON.name}/{entry.name}")
    site = f"/home/alice/.local/lib/{PYTHON.name}/site-packages"
    h.install(site, *JAX[:2], "numpy==2.3.4")
    _installer(h, site, install="rm -r jax; exit 1")
    shell(h, "chown -hR alice /home/alice", user="root")
    h.env["PATH"] = "/opt/p/bin:" + h.env["PATH"]
    same(_fix(h, "--install", prefix=["sudo"], user="alice")["repairs"], [{"detail": saying("back as it was")}])
    same((_ran(), os.path.exists(f"{site}/jax/version.py")), ([saying("1500 1500 /home/alice / install")] * 2, True))


def verify_chooses_a_framework_and_reports_its_steps(h):
    h.venv()
    same(answer(h, "verify")["facts"]["trial"], {"outcome": "declined", "detail": saying("no local TPU")})
    h.tpu("v5e")
    same(answer(h, "verify")["facts"]["trial"], {"outcome": "declined", "detail": saying("no framework")})
    h.install(h.site, *JAX)

    def trial(code, *args, **how):
        write(f"{h.site}/jax/__init__.py", "import os, sys\ndef say(x): print('tpudoctor-verify:', x, flush=True)\n" + code)
        done = h.run("tpudoctor", "verify", *PATIENT, "--json", "-o", "/tmp/result", *args, **how)
        return {"exit": done.returncode, "said": done.stderr.decode(), **json.loads((taken("/tmp/result") or ["{}"])[0])}

    same(trial("say('step flying'); say('done 4'); os._exit(0)"),
         {"exit": 0, "said": saying("Starting JAX, for at most 120 s", "importing jax flying", never=["workers"]),
          "notes": saying("4 TPU devices"), "options": {"framework": "jax", "launching": True},
          "facts": {"trial": {"framework": "jax", "outcome": "computed", "devices": 4, "step": "flying", "detail": ""}}})
    for code, outcome, detail in (("say('done 4'); print('bye\\n', flush=True); os._exit(3)", "exited", saying("status 3: bye")),
                                  ("say('fell back to cpu'); os._exit(1)", "fell back", "cpu"),
                                  ("os.kill(os.getpid(), 15)", "killed", saying("signal 15", "no message"))):
        same(trial(code, "--timeout", "50")["facts"]["trial"], {"outcome": outcome, "detail": detail, "seconds": 50}, code)
    same(trial("sys.modules['jax'] = 1")["ending"], {"kind": "exception", "frame": "", "in_own_code": False})
    interrupt = "os.kill(int(open(f'/proc/{os.getppid()}/stat').read().split()[3]), 2); import time; time.sleep(99)"
    same((trial(interrupt)["exit"], shell(h, "cat /proc/[0-9]*/cmdline")), (130, saying(never=["venv/bin"])))
    h.allow_sudo()
    h.env["OWN"] = "kept"
    write(f"{h.site}/jax/__init__.py", "import os; raise SystemExit(os.environ['OWN'] + ' ' + os.environ['HOME'])")
    same(answer(h, "verify", *PATIENT, prefix=["sudo"])["facts"]["trial"]["detail"], saying("kept /home/alice"))
