"""Each sign of a save keeps `fix --kill` from forcing a job, though that job also trains on."""

import os
import signal
import subprocess
from pathlib import Path

from cases_kill import _job, _kill
from host import alive, stalled_mount, until, write
from values import PATIENT, answer, same, saying, state_of


def _spared(h, before, work):
    """After SIGTERM an old thread does the work again and again, so no other sign of a save appears."""
    pid = _job(h, "asked.set()", "train(log)",
               f"{before}\nasked = waiting_for(lambda: [({work}, time.sleep(0.04)) for _ in range(9999)])")
    same((_kill(h, pid), alive(pid)), (saying("still runs", f"kill -KILL {pid}"), True))


def kill_spares_a_save_through_a_pipe(h):
    _spared(h, "import subprocess; pipe = subprocess.Popen(['cat'], stdin=-1, stdout=-3).stdin", "pipe.write(bytes(1 << 16))")


def kill_spares_a_job_that_fetches_its_weights(h):
    _spared(h, "kept = []", "kept.append(b'x' * (1 << 20))")


def kill_spares_a_job_with_a_new_and_empty_file(h):
    _spared(h, "kept = []", "kept or kept.append(open('/tmp/weights', 'w'))")


def kill_spares_a_save_into_shared_memory(h):
    _spared(h, "file = open('/dev/shm/weights', 'w+b'); file.truncate(1 << 20); kept = mmap.mmap(file.fileno(), 0)", "0")


def kill_sends_nothing_if_interrupted_while_a_save_goes_on(h):
    pid = _job(h, "os._exit(0)", "to_disk(99)")
    until(lambda: os.path.exists("/tmp/checkpoint.partial") and os.path.getsize("/tmp/checkpoint.partial") > 1 << 16, "it saved")
    fix = h.start("tpudoctor", "fix", *PATIENT, "--kill", str(pid), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    same(fix.stderr.readline().decode(), saying("Waiting for the job to stop writing"))
    fix.send_signal(signal.SIGTERM)
    same((fix.communicate(timeout=60)[0].decode(), alive(pid)), (saying("sent no signal", "interrupted"), True))


def kill_waits_for_the_chips_to_come_free(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    pid = h.hold(then="stop")
    master, slave = os.openpty()
    fix = h.start("tpudoctor", "fix", *PATIENT, "--kill", str(pid), "--timeout", "3", stdout=subprocess.DEVNULL, stderr=slave)
    os.close(slave)
    seen = b""
    while b"come free" not in seen:
        seen += os.read(master, 4096)
    for base in h.functions:
        write(f"{base}/enable", "0\n")
    same((fix.wait(60), state_of(pid), os.waitpid(pid, 0)[1]), (0, "Z", signal.SIGTERM))


def a_repair_that_cannot_be_made_changes_nothing(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/libtpu_lockfile", "", 0o400, "alice")
    same((answer(h, "fix", "--yes")["repairs"], os.path.exists("/tmp/libtpu_lockfile")),
         ([{"outcome": "failed", "detail": saying("cannot check whether the lock is free")}], True))
    os.unlink("/tmp/libtpu_lockfile")
    os.chmod(h.nodes[0], 0o600)
    os.unlink(h.nodes[1])
    os.unlink("/dev/vfio/vfio")
    subprocess.run(["mount", "--bind", "-o", "ro", "/dev/vfio", "/dev/vfio"], check=True)
    repairs = answer(h, "fix", "--yes", prefix=("env", "SUDO_UID=1500"), user="root")["repairs"]
    same(repairs, [{"command": saying("mkdir"), "outcome": "done"}, *[{"outcome": "failed", "detail": saying("Read-only")}] * 2])
    same((sorted(os.listdir("/dev/vfio")), Path(h.nodes[0]).owner()), (["0", "2", "3"], "root"))


def kill_spares_a_job_that_waits_for_a_mount(h):
    stalled_mount("/run/bucket")
    _spared(h, "threading.excepthook = id", "os.stat('/run/bucket/weights')")


def kill_spares_an_upload_from_a_network_of_its_own(h):
    h.user = "root"
    _spared(h, "import ctypes, fcntl, struct; ctypes.CDLL(None).unshare(1 << 30); "
            "client = socket.socket(type=socket.SOCK_DGRAM); fcntl.ioctl(client, 0x8914, struct.pack('16sH22x', b'lo', 0x49))",
            "client.sendto(bytes(1 << 15), ('127.0.0.1', 9000))")


def kill_spares_a_save_that_was_only_announced(h):
    pid = _job(h, "print('Saving a checkpoint', file=log)", "train(log)")
    same((_kill(h, pid), alive(pid)), (saying("may still be saving"), True))
