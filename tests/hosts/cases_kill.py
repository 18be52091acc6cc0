"""`fix --kill` never cuts a save short. With --timeout 2 it would force a job after 2 s, and each save takes longer."""

import os
import signal
import subprocess
import time

from host import alive, has, require, until, write

JOB = """\
import glob, mmap, os, signal, socket, sys, threading, time
def to_disk(seconds=4, path="/tmp/checkpoint"):
    with open(path + ".partial", "wb", 0) as out:
        for _ in range(int(seconds * 20)):
            out.write(bytes(1 << 16))
            time.sleep(0.05)
    os.rename(path + ".partial", path)
def drain(server):
    connection = server.accept()[0]
    while connection.recv(1 << 20):
        pass
def connect(family, address):
    server = socket.create_server(address, family=family)
    threading.Thread(target=drain, args=[server], daemon=True).start()
    client = socket.socket(family)
    client.connect(server.getsockname())
    return client
def over(client):
    for _ in range(80):
        client.sendall(bytes(1 << 16))
        time.sleep(0.05)
    open("/tmp/checkpoint", "w")
def in_bursts():
    with open("/tmp/checkpoint.partial", "wb", 0) as out:
        for _ in range(3):
            out.write(bytes(1 << 20))
            time.sleep(1.2)
    os.rename("/tmp/checkpoint.partial", "/tmp/checkpoint")
def waiting_for(work):
    asked = threading.Event()
    aside(lambda: (asked.wait(), work()))
    return asked
def train(log, stride=1):
    for step in range(9999):
        sum(range(300000))
        print(f"step {{step * stride}}, loss 2.5", file=log, flush=True)
        time.sleep(0.05)
def aside(work):
    threading.Thread(target=lambda: (work(), os._exit(0))).start()
def on_term(*_):
    {on_term}
node = os.open(sys.argv[1], os.O_RDWR)
signal.signal(signal.SIGTERM, on_term)
log = open(f"/tmp/{{os.getpid()}}.log", "w")
{before}
print(os.getpid(), flush=True)
{then}
"""


def _job(h, on_term="pass", then="time.sleep(99)", before="", chip=0):
    if not h.nodes:
        h.tpu("v5e", holdable=True)
        h.jax()
    write(f"/opt/job/{chip}.py", JOB.format(on_term=on_term, then=then, before=before))
    h._jobs.append(h.start("python3", f"/opt/job/{chip}.py", h.nodes[chip], stdout=subprocess.PIPE))
    return int(h._jobs[-1].stdout.readline())


def _kill(h, *pids, limit=2):
    done = h.run("tpudoctor", "fix", "--timeout", str(limit), *(f"--kill={pid}" for pid in pids))
    return (done.stdout + done.stderr).decode()


def _saves(h, pid):
    said = _kill(h, pid)
    until(lambda: os.path.exists("/tmp/checkpoint") or not alive(pid), "the job saved or ended")
    require(os.path.exists("/tmp/checkpoint"), f"the save was cut short: {said}")
    return said


def kill_waits_for_a_save_and_shows_it(h):
    pid = _job(h, "to_disk(4); os._exit(0)")
    has(_kill(h, pid, limit=30), "may be saving", f"PID {pid} has ended")
    require(os.path.exists("/tmp/checkpoint"), "the save was cut short")


def kill_spares_a_save_beside_training(h):
    pid = _job(h, "aside(to_disk)", "train(log)")
    has(_saves(h, pid), "may still be saving", f"kill -KILL {pid}")


def kill_spares_an_upload_over_an_old_connection(h):
    _saves(h, _job(h, "aside(lambda: over(client))", "train(log)", "client = connect(socket.AF_INET, ('127.0.0.1', 0))"))


def kill_spares_an_upload_over_a_new_unix_socket(h):
    _saves(h, _job(h, "aside(lambda: over(connect(socket.AF_UNIX, '/tmp/s')))", "train(log)"))


def kill_spares_an_upload_over_an_old_unix_socket(h):
    _saves(h, _job(h, "asked.set()", "train(log)",
                   "client = connect(socket.AF_UNIX, '/tmp/s'); asked = waiting_for(lambda: over(client))"))


def kill_spares_an_upload_that_backs_off(h):
    upload = "lambda: (client.sendall(bytes(4 << 20)), time.sleep(4), to_disk(0))"
    _saves(h, _job(h, "asked.set()", "train(log)",
                   f"client = connect(socket.AF_INET, ('127.0.0.1', 0)); asked = waiting_for({upload})"))


def kill_spares_a_save_into_a_mapped_file(h):
    mapping = ("file = open('/tmp/weights', 'w+b'); file.truncate(4 << 20); kept = mmap.mmap(file.fileno(), 0); "
               "os.utime('/tmp/weights', (0, 0))")
    _saves(h, _job(h, "asked.set()", "train(log)", mapping + "; asked = waiting_for(lambda: (time.sleep(4), to_disk(0)))"))


def kill_spares_a_new_thread_that_is_quiet(h):
    _saves(h, _job(h, "aside(lambda: (time.sleep(4), to_disk(0)))", "train(log)"))


def kill_takes_no_heartbeat_for_training(h):
    _saves(h, _job(h, "asked.set()", "train(log, stride=0)", "asked = waiting_for(lambda: (time.sleep(4), to_disk(0)))"))


def kill_sends_no_term_between_the_bursts_of_a_save(h):
    pid = _job(h, "os._exit(0)", "in_bursts(); time.sleep(99)")
    until(lambda: os.path.exists("/tmp/checkpoint.partial"), "the save began")
    has(_kill(h, pid, limit=12), "has ended")
    require(os.path.exists("/tmp/checkpoint"), "the save was cut short")


def kill_takes_no_chatty_log_for_a_save(h):
    pid = _job(h, "os._exit(0)", "while True: print('cache miss ' * 600, file=log, flush=True); time.sleep(0.04)")
    has(_kill(h, pid), "has ended")


def kill_spares_a_childs_save(h):
    pid = _job(h, "os.fork() or (to_disk(), os._exit(0))", "train(log)")
    _kill(h, pid)
    require(alive(pid), "the parent of a saving child was killed")


def kill_spares_a_silent_job(h):
    pid = _job(h, "time.sleep(4); to_disk(0); os._exit(0)")
    has(_saves(h, pid), "cannot tell", f"kill -KILL {pid}")


def kill_spares_a_job_that_announced_a_save(h):
    _saves(h, _job(h, "print('Will save at the next epoch', file=log); aside(lambda: (time.sleep(4), to_disk(0)))", "train(log)"))


def kill_sends_no_term_into_a_periodic_save(h):
    pid = _job(h, "os._exit(0)", "to_disk(); time.sleep(99)")
    has(_saves(h, pid), "sent no signal", f"run: kill {pid}")
    has(_kill(h, pid), "has ended")


def kill_asks_all_before_it_waits(h):
    collective = ("open(f'/tmp/asked.{os.getpid()}', 'w').close()\n"
                  "    while len(glob.glob('/tmp/asked.*')) < 2: time.sleep(0.05)\n"
                  "    to_disk(0.2, f'/tmp/saved.{os.getpid()}'); os._exit(0)")
    pids = [_job(h, collective, chip=chip) for chip in range(2)]
    _kill(h, *pids, limit=15)
    require(all(os.path.exists(f"/tmp/saved.{pid}") and not alive(pid) for pid in pids), "a rank did not save")


def kill_forces_nobody_beside_a_saving_peer(h):
    saving, deaf = _job(h, "to_disk()"), _job(h, before="signal.signal(15, signal.SIG_IGN)", chip=1)
    _kill(h, saving, deaf)
    require(alive(deaf), "a process was forced while its peer saved")


def kill_ends_a_job_that_trains_on(h):
    logging = _job(h, then="train(log)")
    printing = _job(h, then="train(sys.stdout)", chip=1)
    time.sleep(1)
    said = _kill(h, logging, printing, limit=3)
    require(not alive(logging) and not alive(printing), said)
    has(said, "sent SIGKILL")


def kill_forces_nothing_once_interrupted(h):
    pid = _job(h, "open('/tmp/asked', 'w').close()", "train(log)")
    fix = h.start("tpudoctor", "fix", "--kill", str(pid), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    until(lambda: os.path.exists("/tmp/asked"), "the job was asked")
    fix.send_signal(signal.SIGINT)
    has(fix.communicate(timeout=10)[0].decode(), "Interrupted")
    require(alive(pid), "the job was forced")


def kill_sends_nothing_in_a_dry_run_or_to_another_user(h):
    pid = _job(h, "os._exit(0)")
    h.run("tpudoctor", "fix", "--dry-run", "--kill", str(pid), "--timeout", "1")
    h.run("tpudoctor", "fix", "--kill", str(pid), "--timeout", "1", user="bob")
    require(alive(pid), "the job was signalled")


def kill_spares_the_job_that_started_it(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    done = h.run("sh", "-c", "tpudoctor fix --kill $PPID --timeout 1", inside_job=["libtpu/libtpu.so"])
    require(done.returncode == 2, f"the caller ended with {done.returncode}")
