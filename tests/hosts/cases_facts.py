"""Each probe of the host reports the values that the host was given."""

import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

from host import LOCKFILE, mount, until, write
from values import PATIENT, answer, between, by, facts, recently, said, same, saying, started, state_of

ID = "0123456789ab" + "cd" * 26


def _host(h, generation="v5e", **how):
    h.tpu(generation, **how)
    return h.jax()


def _cover(path, text):
    """Change what a file of /proc shows."""
    copy = "/run/covers" + path
    is_covered = os.path.exists(copy)
    write(copy, text)
    if not is_covered:
        mount("--bind", copy, path)


def facts_of_the_user(h):
    _host(h)
    h.env.update(JAX_PLATFORMS="tpu", TPU_NAME="", TPU_OTHER="x")
    limits = ("prlimit", "--memlock=4096:8192", f"--as={1 << 49}")
    subject = facts(h, prefix=(*limits, "setpriv", "--reuid=1501", "--regid=77", "--groups=5,9"), user="root")["subject"]
    same(subject, {"source": "self", "uid": 1501, "gid": 77, "groups": [5, 9], "user": "bob", "home": "/root", "cwd": "/tmp",
                   "own_root": False, "can_lock_memory": False, "can_override_modes": False, "limits_seen": True, "memlock": 4096,
                   "memlock_hard": 8192, "address_space": 1 << 49, "metadata_host": h.env["GCE_METADATA_HOST"],
                   "program": "tpudoctor", "variables_seen": True, "lineage": [subject["pid"], 1]})
    same({v["name"]: v["value"] for v in subject["variables"] if "PATH" not in v["name"]}.items(),
         {"VIRTUAL_ENV": "/home/alice/venv", "JAX_PLATFORMS": "tpu", "TPU_NAME": ""}.items())
    same(facts(h, prefix=("env", "-u", "HOME", "USER=eve"))["subject"],
         {"user": "alice", "home": "/home/alice", "can_lock_memory": True, "can_override_modes": False, "address_space": None})
    same(facts(h, prefix=("env", "USER=carol", "setpriv", "--reuid=4242"), user="root")["subject"],
         {"uid": 4242, "user": "carol"})
    same(facts(h, prefix=("unshare", "--map-root-user"), user="root")["subject"],
         {"can_lock_memory": False, "can_override_modes": True})
    shutil.copy("/usr/local/bin/tpudoctor", "/opt/tpudoctor")
    same(facts(h, prefix=("env", "PATH=/opt"))["subject"]["program"], "/opt/tpudoctor")

    pid = started(h, "cd /home/bob; export TPU_NAME=his", *limits, user="bob")
    subject = facts(h, "--pid", str(pid), user="root")["subject"]
    same(subject, {"source": "pid", "pid": pid, "user": "bob", "cwd": "/home/bob", "memlock": 4096, "own_root": False})
    same(by("name", subject["variables"]), {"TPU_NAME": {"value": "his"}})
    same(answer(h, "check", "--pid", str(pid)), {"exit": 3, "probe": {"subject": {"status": "error", "reason": saying("sudo")}}})


def facts_of_sudos_caller(h):
    _host(h)
    h.allow_sudo()
    write("/etc/group", Path("/etc/group").read_text() + "tpu:x:44:bob,alice\nother:x:45:alice2\n")
    shell = ("prlimit", "--memlock=4096", "sh", "-c", '"$@"; :', "sh")
    for sudo in (("sudo",), ("sudo", "env")):
        result = answer(h, "check", prefix=(*shell, *sudo))
        same(result["facts"]["subject"], {"source": "sudo", "user": "alice", "memlock": 4096, "variables_seen": True}, sudo)
        same(result["notes"], saying("alice, who ran sudo"))
    write("/tmp/script", 'exec sh -c "$(cat /tmp/command); :"\n')
    write("/tmp/command", "tpudoctor check --json --offline")
    same(h.run("sudo", "sh", "/tmp/script").stdout.decode(), saying('"source":"self"'))
    result = answer(h, "check", prefix=("env", "SUDO_UID=1500", "SUDO_GID=7"), user="root")
    same(result["facts"]["subject"], {"source": "sudo", "uid": 1500, "gid": 7, "groups": [44], "variables_seen": False})
    same(result, {"probe": {"python": {"status": "denied"}}, "notes": saying("variables could not be seen", "--python")})
    same(facts(h, prefix=("env", "SUDO_UID=0"), user="root")["subject"]["source"], "self")
    same(facts(h, prefix=("env", "SUDO_UID=1501"))["subject"], {"source": "self", "user": "alice"})


def facts_of_the_platform(h):
    _host(h)
    Path("/etc/os-release").unlink(missing_ok=True)
    write("/usr/lib/os-release", 'NAME=x\nPRETTY_NAME="Some Linux 9"\n')
    h.sysctl("kernel.osrelease", "6.8.0-gcp")
    plain = dict.fromkeys("container kubernetes gvisor wsl colab kaggle nvidia_node".split(), False)

    def shows(*marks, env=()):
        same(facts(h, prefix=("env", *env))["platform"], {**plain, **dict.fromkeys(marks, True)}, (marks, env))

    same(facts(h)["platform"], {**plain, "os": "Some Linux 9", "hostname": "t1v-n-5eedf00d-w-0", "kernel": os.uname().release,
                                "machine": os.uname().machine, "google": True, "time": recently()})
    shows(env=["KUBERNETES_SERVICE_HOST="])
    shows("container", "kubernetes", env=["KUBERNETES_SERVICE_HOST=127.0.0.1"])
    shows("container", "colab", env=["COLAB_RELEASE_TAG=x"])
    shows("container", "colab", env=["COLAB_TPU_ADDR=x"])
    shows("container", "kaggle", env=["COLAB_RELEASE_TAG=x", "KAGGLE_KERNEL_RUN_TYPE=Batch"])
    for paths, *marks in (("/.dockerenv", "container"), ("/run/.containerenv", "container"), ("/dev/nvidia0", "nvidia_node"),
                          ("/dev/nvidiactl", "nvidia_node"), ("/dev/dxg",), ("/var/colab/hostname", "container", "colab"),
                          ("/dev/dxg /usr/lib/wsl/lib/libcuda.so.1", "nvidia_node")):
        for path in paths.split():
            write(path, "")
        shows(*marks)
        for path in paths.split():
            os.unlink(path)
    for release, *marks in (("5.15-Microsoft", "wsl"), ("5.15-WSL2", "wsl"), ("4.4.0", "gvisor", "container"),
                            ("4.19-gvisor", "gvisor", "container")):
        write("/run/sysctl/kernel.osrelease", release + "\n")
        shows(*marks)
    shutil.rmtree("/sys/bus/pci")
    same(answer(h, "check")["probe"]["pci"]["status"], "absent")


def facts_of_vfio_chips(h):
    _host(h, chips=4, first_group=7, mode=0o660)
    h.pci(0x10DE, 0x20B0, 0x030200)
    h.pci(0x10DE, 0x1AEF, 0x040300)
    h.pci(0x8086, 0x1234, 0x030000)
    os.makedirs(f"{h.functions[0]}/vfio-dev/vfio3")
    h.char_device("/sys/devices/virtual/vfio/noiommu-8", "vfio", "vfio/noiommu-8", (245, 77))
    os.unlink("/dev/vfio/9")
    os.chown("/dev/vfio/7", 1501, 1500)
    os.unlink("/dev/vfio/10")
    write("/dev/vfio/10", "", 0o644, "alice")
    os.chown("/dev/vfio/10", 1500, 4242)
    _cover("/proc/cmdline", "quiet intel_iommu=on iommu.passthrough=1 noiommu intremap=off\n")
    seen = facts(h)
    same(seen["pci"]["functions"], [{"address": "0000:00:04.0", "device": 0x42},
                                    *({"address": f"0000:00:0{n}.0", "vendor": 0x1AE0, "device": 0x63, "subsystem": 0xAF}
                                      for n in range(5, 9)), {"vendor": 0x10DE, "device": 0x20B0}])
    same(seen["driver"], {
        "bindings": [{"address": "0000:00:05.0", "driver": "vfio-pci", "iommu_group": 7, "node": "/dev/vfio/7", "major": 245,
                      "minor": 0, "device_node": "/dev/vfio/devices/vfio3"},
                     {"node": "/dev/vfio/noiommu-8", "minor": 77, "device_node": ""}, {"minor": 2}, {"minor": 3}],
        "modules": ["vfio", "vfio_pci", "vfio_iommu_type1"], "iommu": "dmar0", "firmware_iommu": False,
        "iommu_options": "intel_iommu=on iommu.passthrough=1 intremap=off", "interrupts_refused": False})
    same(by("path", seen["nodes"]["nodes"]), {
        "/dev/vfio/7": {"exists": True, "is_device": True, "can_open": True, "major": 245, "minor": 0, "mode": 0o660, "uid": 1501,
                        "gid": 1500, "owner": "bob", "group": "alice"},
        "/dev/vfio/9": {"exists": False, "is_device": False, "can_open": False, "mode": None},
        "/dev/vfio/10": {"exists": True, "is_device": False, "group": "4242"}, "/dev/vfio/vfio": {"major": 10, "minor": 196}})
    same(facts(h, prefix=("env", "SYSTEMD_DEVICE_VERIFY_SYSFS=1"))["driver"]["bindings"][0],
         {"node": "/dev/vfio/7", "major": 245, "minor": 0})
    os.chmod("/dev/vfio", 0o700)
    same(facts(h)["nodes"]["nodes"][0], {"exists": True, "is_device": True, "can_open": False, "mode": None})
    for table in ("DMAR", "IVRS"):
        write(f"/sys/firmware/acpi/tables/{table}", "")
        same(facts(h)["driver"]["firmware_iommu"], True, table)
        os.unlink(f"/sys/firmware/acpi/tables/{table}")
    for allowed, interrupts, refused in (("N", "0: IO-APIC 2", True), ("N", "9: PCI-MSI 2\nNMI: 0", True), ("N", "NMI: 0", False),
                                         ("N", "0: IO-APIC 2\n9: IR-PCI-MSI 2", False), ("Y", "0: IO-APIC 2", False)):
        write("/sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts", allowed + "\n")
        _cover("/proc/interrupts", interrupts + "\n")
        same(facts(h)["driver"]["interrupts_refused"], refused, (allowed, interrupts))
    write(f"{h.functions[3]}/vendor", "", 0o600)
    same(answer(h, "check"), {"probe": {"pci": {"gaps": [{"matters": True}]}}})


def facts_of_kernels(h):
    shutil.rmtree("/lib/modules")
    _host(h, "v4")
    shutil.rmtree("/lib/modules")
    shutil.rmtree("/etc/default/grub.d", ignore_errors=True)
    files = {"5.1/extra/tpu_v4.ko": "", "5.2/updates/dkms/tpu-common.ko.zst": "",
             "5.3/modules.dep": "a/b.ko:\na/tpu_v4.ko: a.ko\n",
             "5.4/modules.builtin": "a/tpu_v4.ko\n", "5.5/extra/gasket.ko": "", "5.5/extra/tpu_notes.txt": "",
             "5.10/modules.dep": "a/output.ko: a/tpu_v4.ko\n"}
    for name, text in files.items():
        write(f"/lib/modules/{name}", text)
    write("/boot/vmlinuz-5.2", "")
    write("/var/log/dpkg.log.1", "day1 install linux-image-5.1:amd64 x\n")
    write("/var/log/dpkg.log", "day2 install linux-image-5.10 x\nday3 remove linux-image-5.2:amd64 x\n")
    write("/var/lib/dpkg/status",
          "Package: linux-gcp\nStatus: install ok installed\n\nPackage: vim\nStatus: install ok installed\n"
          "\nPackage: linux-image-gcp\nStatus: hold ok installed\n")
    write("/etc/default/grub", "GRUB_DEFAULT=0\n")
    seen = facts(h)
    same(seen["kernels"], {"default_pinned": False, "unheld_packages": ["linux-gcp"]})
    same([list(kernel.values()) for kernel in seen["kernels"]["installed"]], [
        ["5.1", False, True, saying("day1")], ["5.2", True, True, ""], ["5.3", False, True, ""], ["5.4", False, True, ""],
        ["5.5", False, False, ""], ["5.10", False, False, saying("day2")]])
    same(seen["driver"]["bindings"][1], {"driver": "tpu_v4", "node": "/dev/accel1", "major": 121, "minor": 1, "status": "ALIVE"})
    for path, text, pinned in (("/etc/default/grub.d/a.off", "GRUB_DEFAULT=2", False),
                               ("/etc/default/grub.d/b.cfg", 'GRUB_DEFAULT="1>2"', True),
                               ("/etc/default/grub.d/c.cfg", "GRUB_DEFAULT=saved", False),
                               ("/boot/grub/grubenv", "saved_entry=old", True), ("/boot/grub/grubenv", "saved_entry=0", False)):
        write("/boot/grub/grubenv", "")
        write(path, text + "\n")
        same(facts(h)["kernels"]["default_pinned"], pinned, text)
    for release in ("5.5", "5.10"):
        shutil.rmtree(f"/lib/modules/{release}")
    same(facts(h)["kernels"]["unheld_packages"], [])

    same(answer(h, "check")["probe"]["kernel_log"], {"status": "denied", "reason": saying("not available")})
    fault = "Failed to reset device"
    write("/dev/kmsg", f"3,1,1,-;accel accel1: {fault}\n3,2,2,-;x 0000:00:07.0: {fault} once\n X=0;accel accel0: {fault}\n"
          f"3,3,3,-;x [00:07.0] {fault} again\n3,4,4,-;x 0000:00:04.0: {fault}\n3,5,5,-;accel accel3: all is well\n", 0o600)
    same(answer(h, "check")["probe"]["kernel_log"], {"status": "denied", "reason": saying("root")})
    same(facts(h, user="root")["kernel_log"]["events"], [{"address": "0000:00:06.0", "order": 0,
                                                          "text": f"accel accel1: {fault}"},
                                                         {"address": "0000:00:07.0", "order": 3, "text": saying("again")}])


def facts_of_the_lock_file(h):
    _host(h)
    h.sysctl("fs.protected_regular", 2)
    same(facts(h)["lockfile"], {"kind": "absent", "uid": None, "tmp_exists": True, "tmp_writable": True, "tmp_uid": 0,
                                "tmp_mode": 0o1777, "protected_regular": 2})
    for mode, accessible in ((0o644, False), (0o666, True)):
        write(LOCKFILE, "", mode, "bob")
        same(facts(h)["lockfile"], {"kind": "file", "uid": 1501, "owner": "bob", "mode": mode, "accessible": accessible})
    os.chmod(LOCKFILE, 0o600)
    override = ("setpriv", "--reuid=1500", "--inh-caps=+dac_override", "--ambient-caps=+dac_override")
    same(facts(h, prefix=override, user="root")["lockfile"]["accessible"], True)
    os.unlink(LOCKFILE)
    for kind, make, remove in (("directory", os.mkdir, os.rmdir), ("other", os.mkfifo, os.unlink),
                               ("link", lambda path: os.symlink("/nowhere", path), os.unlink)):
        make(LOCKFILE)
        same(facts(h)["lockfile"]["kind"], kind)
        remove(LOCKFILE)
    os.chown("/tmp", 1501, 1501)
    os.chmod("/tmp", 0o755)
    same(facts(h)["lockfile"], {"tmp_writable": False, "tmp_uid": 1501, "tmp_mode": 0o755})


def facts_of_holders(h):
    _host(h, holdable=True)
    pid = h.hold(nodes=h.nodes[:2], args=("a b", 'c"d', "e"), maps=("libtpu/libtpu.so", "jaxlib/_jax.so"),
                 env={"JPY_SESSION_NAME": "a.ipynb"})
    other = h.hold("bob", nodes=h.nodes[2:3], lock=False, maps=(), env={"ALLOW_MULTIPLE_LIBTPU_LOAD": "1"})
    started(h, "exec 3<>/dev/null 4</etc/hosts")
    os.unlink(h.nodes[2])
    seen = facts(h, user="root")
    same(seen["holders"], {"busy_nodes": h.nodes[:3], "lock_held": True, "unreadable": 0, "hidepid": False, "as_root": True,
                           "foreign_pids": False, "claimed_chips": [], "processes": [
        {"pid": pid, "ppid": 1, "uid": 1500, "user": "alice", "name": "python3", "state": saying(never="TZ"),
         "started": recently(),
         "start_ticks": int(Path(f"/proc/{pid}/stat").read_text().split()[21]), "nodes": h.nodes[:2], "nodes_deleted": False,
         "vfio_device": False, "by_mapping": False, "holds_lock": True, "descriptors_seen": True},
        {"pid": other, "user": "bob", "nodes": h.nodes[2:3], "nodes_deleted": True, "holds_lock": False}]})
    same(seen["commands"]["commands"], [
        {"pid": pid, "line": "python3 /opt/job/train.py \"a b\" \"c'd\" e", "notebook": "", "skips_lock": False},
        {"pid": other, "libraries": [], "skips_lock": True}])
    same(sorted(seen["commands"]["commands"][0]["libraries"]), ["jax", "libtpu"])
    same(facts(h)["holders"], {"processes": [{"pid": pid}], "unreadable": 2, "as_root": False, "hidepid": False})
    same(by("pid", facts(h, user="bob")["holders"]["processes"])[pid],
         {"holds_lock": True, "descriptors_seen": False, "nodes": []})
    same(facts(h, prefix=("unshare", "--pid", "--fork"), user="root")["holders"],
         {"foreign_pids": True, "lock_held": True, "processes": [{"holds_lock": False}] * 2})
    same(facts(h, "--pid", "holder", user="root")["subject"]["pid"], pid)

    nothing = {"unit": "", "user_unit": False, "container": "", "runtime": "", "pod": "", "pod_namespace": ""}
    os.makedirs("/var/log/pods/ml_trainer_12-ab")
    for group, placement in (
        ("0::/user.slice/user@1500.service/app.slice/train.service", {"unit": "train.service", "user_unit": True}),
        ("0::/user.slice/user@1500.service/app.slice/a.scope", {}), ("0::/podcasts/abc", {}), (f"0::/x/{'g' * 64}", {}),
        (f"3:cpu:/docker.service/docker-{ID}.scope\n0::/a.service", {"container": ID[:12], "runtime": "docker"}),
        (f"0::/machine.slice/libpod-{ID}.scope", {"container": ID[:12], "runtime": "podman"}),
        (f"0::/crio-{ID}.scope", {"container": ID[:12], "runtime": "cri"}),
        (f"0::/cri-containerd-{ID}.scope", {"container": ID[:12], "runtime": "cri"}),
        (f"0::/kubepods.slice/kubepods-pod12_ab.slice/{ID}",
         {"container": ID[:12], "runtime": "cri", "pod": "trainer", "pod_namespace": "ml"}),
        (f"0::/kubepods/pod34-cd/{ID}", {"container": ID[:12], "runtime": "cri", "pod": "34-cd"}),
    ):
        _cover(f"/proc/{pid}/cgroup", group + "\n")
        seen = facts(h, "--pid", str(pid))
        same((seen["holders"]["processes"][0]["placement"], seen["subject"]["placement"]), [{**nothing, **placement}] * 2, group)
        same(seen["platform"]["container"], "container" in placement, group)
        place = placement.get("pod") or placement.get("container") or placement.get("unit")
        same(said(h, "ps")[1], saying(f"PID {pid} runs in", place) if place else saying(never=["runs in"]))


def facts_of_accel_owners_and_mappings(h):
    _host(h, "v4", holdable=True)
    pid = h.hold("bob", nodes=h.nodes[1:2], lock=False)
    same(facts(h)["holders"], {"busy_nodes": ["/dev/accel1"], "lock_held": False,
                               "processes": [{"pid": pid, "nodes": ["/dev/accel1"], "descriptors_seen": False}]})
    write("/.dockerenv", "")
    same(facts(h)["holders"], {"busy_nodes": ["/dev/accel1"], "processes": []})
    os.unlink("/.dockerenv")
    mapper, idler = started(h, ""), started(h, "")
    for process, node in ((mapper, "/dev/accel2 (deleted)"), (idler, "/dev/accel3"), (pid, "/dev/accel1")):
        _cover(f"/proc/{process}/maps", f"1000-2000 rw-s 00000000 00:05 7     {node}\n3000-4000 rw-p 00000000 00:00 0 \n")
    same(facts(h)["mappings"]["processes"], [])
    h.mark_in_use(h.nodes[2:3], 0)
    same(facts(h, user="root")["mappings"]["processes"], [{"pid": mapper, "nodes": ["/dev/accel2"], "by_mapping": True}])
    same(said(h, "ps", user="root")[1], saying(f"/dev/accel2 busy {mapper}"))
    _cover(f"/proc/{idler}/maps", "1000-2000 rw-s 00000000 00:05 7     anon_inode:[vfio-device]\n")
    same(facts(h)["mappings"]["processes"], [{"vfio_device": False}, {"pid": idler, "nodes": [], "vfio_device": True}])
    mount("-o", "remount,hidepid=1", "/proc")
    same([facts(h, user=user)["holders"]["hidepid"] for user in ("alice", "root")], [True, False])


def facts_of_named_files(h):
    library = Path(_host(h), "libtpu/libtpu.so").read_bytes()
    write("/tmp/lib/closed.so", "", 0o600)
    write("/tmp/closed/a.so", "")
    os.chmod("/tmp/closed", 0o700)
    os.mkfifo("/tmp/lib/fifo.so")
    whole = Path("/usr/bin/env").read_bytes()[:16] + b"\3\0" + bytes(22) + (64).to_bytes(8,
                                                                                         "little") + bytes(10) + b"\x40\0\1\0\0\0"
    contents = {"good": (library, "ok"), "empty": (b"", "truncated"), "short": (library[:2], "truncated"),
                "head": (library[:63], "truncated"), "half": (library[:len(library) // 2], "truncated"),
                "text": (b"version 1\n", "not-elf"), "narrow": (library[:4] + b"\1" + library[5:], "not-elf"),
                "object": (library[:16] + b"\1" + library[17:], "not-elf"), "exact": (whole + bytes(64), "ok"),
                "almost": (whole + bytes(63), "truncated"), "bare": (whole[:60] + bytes(4), "ok")}

    def named(*settings):
        return facts(h, prefix=("env", *settings))["environment"]

    for name, (data, state) in contents.items():
        Path(f"/tmp/lib/{name}.so").write_bytes(data)
        same(named(f"TPU_LIBRARY_PATH=lib/{name}.so")["named_libtpu"],
             {"path": f"/tmp/lib/{name}.so", "state": state, "size": len(data)}, name)
    for name, state in (("/tmp/lib", "directory"), ("/tmp/lib/closed.so", "unreadable"), ("/tmp/closed/a.so", "unreadable"),
                        ("/tmp/lib/fifo.so", "not-elf"), ("/tmp/none.so", "absent"), ("none.so", "absent"), ("good.so", "ok")):
        same(named(f"TF_PLUGGABLE_DEVICE_LIBRARY_PATH={name}", "LD_LIBRARY_PATH=/none:lib"),
             {"pluggable_libtpu": {"state": state}, "named_libtpu": {"state": ""}, "loader_libtpu": {"state": "absent"}}, name)
    same([named(f"XLA_FLAGS={flags}")["flags_file_exists"] for flags in ("lib/text.so", "none", "")], [True, False, False])
    pid = started(h, "export LD_PRELOAD='/no/a.so b.so:/no/$LIB/c.so /tmp/lib/text.so'; exec 2>/dev/null")
    same(facts(h, "--pid", str(pid))["environment"]["missing_preloads"], ["/no/a.so"])
    Path("/tmp/lib/libtpu.so").write_bytes(library)
    with open("/etc/ld.so.cache", "ab") as cache:
        cache.write(b"\0/tmp/lib/libtpu.so\0")
    same(named()["loader_libtpu"], {"path": "/tmp/lib/libtpu.so", "state": "ok"})


def facts_of_the_log_folder_and_of_variables(h):
    _host(h)
    os.mkdir("/small")
    mount("-t", "tmpfs", "-o", "size=1m,mode=751,uid=1501", "tmpfs", "/small")
    write("/small/file", "x" * (1 << 19), 0o777, "alice")
    mount("-o", "remount,size=8m", "/dev/shm")

    def seen(*settings):
        return facts(h, prefix=("env", *settings))["environment"]

    same(seen(), {"log_dir": "/tmp/tpu_logs", "log_dir_exists": False, "log_dir_writable": True, "log_dir_private": False,
                  "log_dir_owner": "root", "shm_size": 8 << 20, "hugepages": "always", "origins": []})
    same(seen("TPU_LOG_DIR=/small/a/b"), {"log_dir": "/small/a/b", "log_dir_writable": False, "log_dir_private": True,
                                          "log_dir_owner": "bob", "log_dir_free": 1 << 19})
    same(seen("TPU_LOG_DIR=/small/file"), {"log_dir_exists": True, "log_dir_writable": False})
    same(seen("TPU_LOG_DIR=disabled"), {"log_dir": "", "log_dir_free": None})
    mount("-t", "ramfs", "ramfs", "/dev/shm")
    write("/home/alice/.bashrc", "# export TPU_NAME=a\nTPU_NAME\n  export TPU_NAME='a' # mine\nTPU_NAME=b\nOTHER=a\n")
    write("/etc/profile.d/tpu.sh", "TPU_NAME=a\n")
    write("/etc/profile.d/tpu.csh", "TPU_NAME=a\n")
    write("/home/alice/venv/bin/activate", "\nexport TPU_NAME=a\nVIRTUAL_ENV=/home/alice/venv\n")
    same(seen(), {"shm_size": None, "origins": []})
    same([list(origin.values()) for origin in seen("TPU_NAME=a")["origins"]], [
        ["TPU_NAME", "/home/alice/.bashrc", 3], ["TPU_NAME", "/etc/profile.d/tpu.sh", 1],
        ["TPU_NAME", "/home/alice/venv/bin/activate", 2], ["VIRTUAL_ENV", "/home/alice/venv/bin/activate", 3]])


def facts_of_the_driver_log(h):
    _host(h)
    error = "E0101 00:00:00.1 7 x.cc:1] Core halted unexpectedly\nKeyError: 1\n"
    for name, age, text in (("tpu_driver.a", 2000, "one\n" + error), ("tpu_driver.b", 1000, "old\n"), ("other", 3000, "other\n"),
                            ("tpu_driver.c", 500, "a line\n" * 50000 + error)):
        write(f"/tmp/tpu_logs/{name}", text)
        os.utime(f"/tmp/tpu_logs/{name}", (age, age))
    os.mkdir("/tmp/tpu_logs/tpu_driver.folder")
    same(facts(h)["driver_log"], {"sources": ["/tmp/tpu_logs/tpu_driver.a"], "modified": 2000, "lines": 3, "hits": [{"line": 2}],
                                  "ending": {"kind": ""}})
    os.symlink("tpu_driver.c", "/tmp/tpu_logs/tpu_driver.INFO")
    same(facts(h)["driver_log"], {"modified": 500, "lines": between(30000, 40000), "hits": [{"line": None}]})
    same(answer(h, "why", *PATIENT)["facts"]["driver_log"], {"hits": [{"line": 50001}], "ending": {"line": 50002}})
    os.chmod("/tmp/tpu_logs/tpu_driver.c", 0o600)
    same(answer(h, "check")["probe"]["driver_log"]["status"], "absent")


def facts_of_the_metadata_server(h):
    _host(h, workers=2, worker=1)
    env = {"accelerator_type": "v5litepod-8", "chips_per_host_bounds": "2,2,1", "host_bounds": "1,1,2", "worker": 1,
           "name": "acme-trainer", "zone": "us-central2-b", "project": "acme-secret-project", "instance": False, "hosts": []}
    same(facts(h), {"tpu_env": env, "metadata": {"env": env, "host": h.env["GCE_METADATA_HOST"], "failure": "",
                                                 "preempted": False,
                                                 "maintenance": "NONE", "upcoming": ""}})
    del h.metadata["attributes/tpu-env"]
    h.metadata.update({"preempted": "TRUE\n", "maintenance-event": "TERMINATE"})
    for key in ("window_start_time", "windowStartTime"):
        h.metadata["upcoming-maintenance"] = f'{{"{key}": "soon"}}'
        same(facts(h)["metadata"], {"env": {"accelerator_type": "v5litepod-8", "worker": 1, "name": ""}, "preempted": True,
                                    "maintenance": "TERMINATE", "upcoming": "soon"})
    same(facts(h, prefix=("env", "GCE_METADATA_HOST="))["metadata"]["preempted"], True)

    server, requests, reply = socket.create_server(("127.0.0.1", 0)), [], []
    h.env["GCE_METADATA_HOST"] = f"localhost:{server.getsockname()[1]}"

    def serve():
        while True:
            with server.accept()[0] as peer:
                requests.append(peer.recv(4096).decode())
                peer.sendall(reply[0])

    threading.Thread(target=serve, daemon=True).start()
    reply.append(b"")
    for options, settings, excuse in ((["--offline"], [], "--offline"), ([], ["TPU_SKIP_MDS_QUERY=1"], "TPU_SKIP_MDS_QUERY")):
        same((answer(h, "check", *options, prefix=("env", *settings))["probes_not_run"]["metadata"], requests),
             (saying(excuse), []))
    google = "Metadata-Flavor: Google\r\n"
    for text, status, count in ((f"HTTP/1.1 200 OK\r\n{google}\r\nTRUE", "ok", 7), (f"HTTP/1.0 403 No\r\n{google}\r\n", "ok", 7),
                                (f"HTTP/1.1 503 Busy\r\n{google}\r\n", "error", 1), ("HTTP/1.1 200 OK\r\n\r\nTRUE", "error", 1),
                                (f"HTTP/1.1 200 OK\r\n{google}Content-Length: 5\r\n\r\nTRUE", "error", 1),
                                (f"HTTP/1.1 200\r\n{google}\r\n", "ok", 7), (f"HTTP/1.1 200 OK\r\n{google}", "error", 1),
                                (f"SMTP/1.1 200 OK\r\n{google}\r\n", "error", 1), (f"HTTP/1.1\r\n{google}\r\n", "error", 1)):
        reply[0] = text.encode()
        requests.clear()
        same((answer(h, "check", *PATIENT)["probe"]["metadata"]["status"], len(requests)), (status, count), text)
        same(requests[0], saying("GET /computeMetadata/v1/instance/attributes/tpu-env", "Metadata-Flavor: Google"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, failure in ((f"[127.0.0.1]:{closed.getsockname()[1]}", "refused"), ("no name", "does not resolve")):
            same(facts(h, prefix=("env", f"GCE_METADATA_HOST={address}"))["metadata"]["failure"], saying(failure))
    write("/sys/class/dmi/id/product_name", "Other\n")
    requests.clear()
    same((answer(h, "check")["probes_not_run"]["metadata"], requests), (saying("not a Google Cloud machine"), []))


def a_host_that_can_start_no_process_gets_an_answer(h):
    _host(h)
    h.env["ASAN_OPTIONS"] = "detect_leaks=0"  # that check starts a thread
    result = answer(h, "check", prefix=("prlimit", "--nproc=1"))
    same(result, {"exit": 3, "probe": {"pci": {"status": "error", "reason": saying("cannot start a process")}}})
    same(result["facts"], {})
    write("/usr/local/bin/ssh", "#!/bin/sh\n", 0o755)
    done = h.run("prlimit", "--nproc=1", "tpudoctor", "slice", "--hosts", "w0,w1")
    same((done.returncode, done.stdout.decode()), (1, saying("could not be started")))
    done = h.run("prlimit", "--nproc=1", "tpudoctor", "run", "--", "true")
    same((done.returncode, done.stderr.decode()), (125, saying("cannot start true")))


def a_probe_that_is_killed_costs_only_its_facts(h):
    _host(h)
    write("/opt/shims/python3", "#!/bin/sh\nkill -KILL $PPID\n", 0o755)
    result = answer(h, "check", *PATIENT, prefix=("env", "PATH=/opt/shims:/usr/local/bin"))
    same(result, {"exit": 3, "probe": {"python": {"status": "error", "reason": saying("signal 9")}, "metadata": {"status": "ok"}},
                  "probes_not_run": {"nearby": saying("signal 9")}, "notes": saying("Not seen", "signal 9")})
    zombie = subprocess.Popen(["true"])
    until(lambda: state_of(zombie.pid) == "Z", "the child exited")
    same(facts(h, user="root")["holders"], {"processes": [], "unreadable": 0})
