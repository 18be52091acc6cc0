"""`slice`: through real sshd and ssh, through stand-ins for gcloud and kubectl, and from files."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

from host import has, lacks, require, write
from packages import JAX

WORKERS = 8
# A worker: its own network, PIDs, /tmp, lock, slice description and Python, around one sshd.
WORKER = """\
set -e
n=$1
mount -t tmpfs -o mode=1777,size=8G tmpfs /tmp
mount -t tmpfs tmpfs /home/tpu-runtime
hostname w$n
sed "s/^WORKER_ID=.*/WORKER_ID=$n/" /run/tpu-env >/home/tpu-runtime/tpu-env
[ ! -d /opt/site$n ] || mount --bind /opt/site$n /opt/venv/lib/*/site-packages
[ ! -e /run/bare$n ] || mount -t tmpfs tmpfs /usr/local/bin
[ ! -e /run/job$n ] || JOB=$(cat /run/job$n) /opt/venv/bin/python /opt/job/train.py --rank $n | head -1 >/tmp/job &
[ ! -e /run/job$n ] || until [ -s /tmp/job ]; do sleep .05; done
exec /usr/sbin/sshd -D -f /run/sshd_config
"""
GCLOUD = """\
#!/bin/sh
echo "$*" >/tmp/gcloud.args
for n in 0 1 2 3; do echo "SSH: Attempting to connect to worker $n..." >&2; done
cat /tmp/r/3.log /tmp/r/0.log /tmp/r/1.log
echo "bash: line 1: tpudoctor: command not found" >&2
echo "##### Command execution on worker 2 failed with exit status 127. Continuing." >&2
exit 127
"""
KUBECTL = """\
#!/bin/sh
case $1 in
get) for n in 0 1 2 3; do echo pod/train-$n; done ;;
exec) [ "$2" != train-3 ] || exec sleep 99
      cat "/tmp/r/${2#train-}.log"; echo "command terminated with exit code 1" >&2; exit 1 ;;
esac
"""


def _sh(command):
    subprocess.run(command, shell=True, check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


def _boot_slice(h, jobs, dead=(), bare=()):
    """Start the workers, and return the arguments that reach them."""
    h.tpu("v5e", holdable=True, workers=WORKERS)
    h.venv(*JAX, path="/opt/venv")
    h.user = "root"
    write("/etc/passwd", Path("/etc/passwd").read_text() + "sshd:x:99:99::/run/sshd:/bin/false\n")
    write("/run/sshd_config", "HostKey /run/key\nAuthorizedKeysFile /run/key.pub\nStrictModes no\nUsePAM no\n"
          "SetEnv PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin\n")
    write("/run/worker", WORKER)
    _sh("mkdir /run/sshd; cp /home/tpu-runtime/tpu-env /run; ssh-keygen -q -t ed25519 -N '' -f /run/key;"
        "mount -t tmpfs tmpfs /root; ip link add br0 type bridge; ip addr add 192.0.2.254/24 dev br0; ip link set br0 up")
    for n in range(WORKERS):
        _sh(f"ip netns add w{n}; ip link add v{n} type veth peer name eth0 netns w{n}; ip link set v{n} master br0 up;"
            f"ip -n w{n} addr add 192.0.2.{n + 1}/24 dev eth0; ip -n w{n} link set eth0 up")
        if n in jobs:
            write(f"/run/job{n}", h._job(h.nodes, True, [], "sleep"))
        if n in bare:
            write(f"/run/bare{n}", "")
        if n not in dead:
            h.start("nsenter", f"--net=/run/netns/w{n}", "unshare", "--uts", "--pid", "--fork", "--mount-proc",
                    "sh", "/run/worker", str(n), stderr=subprocess.DEVNULL)
    for n in set(range(WORKERS)) - set(dead):
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex((f"192.0.2.{n + 1}", 22)) == 0:
                    break
            time.sleep(0.05)
    options = ("IdentityFile=/run/key", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null")
    return ["slice", "--offline", "--probe-timeout", "20", "--hosts", ",".join(f"192.0.2.{n + 1}" for n in range(WORKERS)),
            *(f"--ssh-option={option}" for option in options)]


def _workers(result):
    return {f["id"]: f["workers"] for f in result["findings"] if f["severity"] == "error"}


def _commands(result):
    return "\n".join(command for finding in result["findings"] for command in finding["fix"]["commands"])


def ssh_finds_the_busy_the_drifted_and_the_dead(h):
    h.install("/opt/site5", *JAX[:2], "libtpu==0.0.42", *JAX[3:])
    result = h.result(*_boot_slice(h, jobs=[3], dead=[6]), timeout=120)
    require(_workers(result) == {"tpu-busy": [3], "worker-missing": [6], "worker-drift": [5]}, _workers(result))
    require(h.run("sh", "-c", _commands(result)).returncode == 0, "the fix does not work as pasted")


def ssh_finds_where_the_job_is_gone(h):
    arguments = _boot_slice(h, jobs=set(range(WORKERS)) - {2}, bare=[7])
    has(h.text(*arguments, code=1, timeout=120), "worker 7, tpudoctor is not installed")
    result = h.result(*arguments, "--copy", timeout=120)
    require(_workers(result) == {"worker-idle": [2]}, _workers(result))
    lacks(_commands(result), "kill")


def _results(h, busy=(), **env):
    """Write four workers' results to /tmp/r, and return them."""
    h.tpu("v5e", holdable=True, workers=4)
    h.jax()
    h.env.update(env)
    results = {}
    for n in sorted(range(4), key=lambda n: n in busy):
        if n in busy and not os.path.exists("/tmp/libtpu_lockfile"):
            h.hold()
        h.env["TPU_WORKER_ID"] = str(n)
        results[n] = h.run("tpudoctor", "check", "--json").stdout.decode()
        write(f"/tmp/r/{n}.log", f"Warning: Permanently added 'tpu.1-{n}' to the list of known hosts.\n{results[n]}")
    return results


def _combine(h, text):
    return h.result("slice", "-", stdin=text.encode())


def every_delivery_gives_one_answer(h):
    results = _results(h, busy=[1])
    indented = {n: json.dumps(json.loads(text), indent=2).splitlines() for n, text in results.items()}
    streams = ["banner\r\n" + "".join(results.values()).replace("}\n", "}\r\n"), "".join(results.values()).replace("\n", "")]
    for prefix in ("[pod/job-{}-x7k2p/main] ", "node{}: ", " {}: "):
        streams.append("".join(f"{prefix.format(n)}{lines[i]}\n" for i in range(2000)
                               for n, lines in indented.items() if i < len(lines)))
    for result in [h.result("slice", "/tmp/r"), *(_combine(h, stream) for stream in streams)]:
        require(_workers(result) == {"tpu-busy": [1]}, _workers(result))
    has(_commands(h.result("slice", "/tmp/r")), "--worker=1 --command='kill")
    has(h.text("slice", "/tmp/r", code=1), "3 of them are fine", "0 .X..")
    for form in ("junit", "markdown", "line"):
        has(h.text("slice", "/tmp/r", "--format", form, code=1), "worker 1:")
    result = _combine(h, results[0] + results[0] + results[2][:3000] + "\n" + results[3])
    require(_workers(result) == {"worker-missing": [0, 1, 2]}, _workers(result))
    has(json.dumps(result), "claim to be worker 0", "worker 2, its result is cut off")


def a_running_job_is_no_fault(h):
    results = _results(h, busy=range(4))
    has(h.text("slice", "/tmp/r", code=0), "not visible from here")
    orphans = "".join(results.values()).replace('"lock_held":true', '"lock_held":false')
    has(h.text("slice", "-", code=0, stdin=orphans.encode()), "Warning: workers 0-3", "left over")
    results[2] = results[2].replace('"state":"S"', '"state":"T"')
    result = _combine(h, "".join(results.values()))
    require(_workers(result) == {"worker-idle": [2]} and "kill -CONT" in _commands(result), result["findings"])


def multislice_workers_are_numbered_across_slices(h):
    results = _results(h, MEGASCALE_NUM_SLICES="2", MEGASCALE_SLICE_ID="0", MEGASCALE_COORDINATOR_ADDRESS="a",
                       XLA_FLAGS="--xla_a --xla_dump_to=/0")
    second = {n: text.replace('"slice":0', '"slice":1').replace("to=/0", "to=/1") for n, text in results.items()}
    require(not _combine(h, "".join([*results.values(), *second.values()]))["findings"], "a false alarm")
    second[1] = second[1].replace("--xla_a", "--xla_b")
    findings = _combine(h, "".join([*results.values(), *second.values()]))["findings"]
    require([(f["id"], f["severity"], f["workers"]) for f in findings] == [("worker-drift", "warning", [5])], findings)


def logs_name_the_worker_that_failed_first(h):
    for n in range(4):
        write(f"/tmp/r/worker-{n}.txt", "step 1\nRPC: /tensorflow.CoordinationService/PollForError\n")
    for last, diagnosis in (("Couldn't mmap: Resource temporarily unavailable", "memlock-low"), ("KeyError: 7", "worker-idle")):
        write("/tmp/r/worker-2.txt", f"step 1\n{last}\n")
        result = h.result("slice", "/tmp/r")
        require(result["diagnosis"] == diagnosis and result["findings"][0]["workers"] == [2], result["findings"])


def gcloud_and_kubectl_stand_ins(h):
    _results(h, busy=[1])
    write("/usr/local/bin/gcloud", GCLOUD, 0o755)
    write("/usr/local/bin/kubectl", KUBECTL, 0o755)
    arguments = ("slice", "--tpu", "big", "--zone", "z", "--framework", "jax")
    has(h.text(*arguments, "--dry-run", code=0), "gcloud compute tpus tpu-vm ssh big --zone=z --worker=all")
    require(not os.path.exists("/tmp/gcloud.args"), "a dry run ran gcloud")
    has(h.text(*arguments, code=1), "worker 2, tpudoctor is not installed", "--copy", "ssh big --zone=z --worker=1")
    has(Path("/tmp/gcloud.args").read_text(), "tpudoctor check --json --framework jax")
    result = h.result("slice", "--selector", "app=train", "--timeout", "2")
    require(_workers(result) == {"tpu-busy": [1], "worker-missing": [3]}, _workers(result))
    has(_commands(result), "kubectl exec train-1 -- sh -c 'kill")


def a_host_list_may_be_saved_in_any_way(h):
    clean = h.text("slice", "--dry-run", "--hosts", "w0,w1,w2", code=0)
    text = "# the slice\r\nw0\r\nw1, w2  # rack 2\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        said = h.text("slice", "--dry-run", "--hosts", "@-", code=0, stdin=text.encode(encoding))
        require(said == clean, f"{encoding}: {said}")
    has(h.text("slice", "--dry-run", "--hosts", "@/tmp", code=2), "Is a directory")


def a_report_names_no_worker_that_is_not_known(h):
    h.tpu("v5e")
    h.jax()
    h.metadata.clear()
    os.unlink("/home/tpu-runtime/tpu-env")
    h.env["TPU_WORKER_HOSTNAMES"] = "a,b"
    has(h.text("report", code=0), "**Worker:** `one of 2`")
