"""What `run` decides: whether to start a command, on which chips, and whom to blame for a kill."""

import json
import os
import subprocess
from pathlib import Path

from host import has, mount, require, write

KILLED = "Out of memory: Killed process {} (python3) total-vm:1kB, anon-rss:1kB, UID:{} pgtables:1kB"


def _started(h, command):
    Path("/tmp/started").unlink(missing_ok=True)
    write("/tmp/job.py", "open('/tmp/started', 'w')\n")
    h.run("bash", "-c", f"tpudoctor run -- {command}")
    return os.path.exists("/tmp/started")


def _starts_only(h, started, refused):
    wrong = [command for command in started + refused if _started(h, command) != (command in started)]
    require(not wrong, f"these were judged wrongly: {wrong}")


def run_judges_the_variables_that_the_command_gets(h):
    h.tpu("v5e")
    h.jax()
    h.env["JAX_PLATFORMS"] = "cpu"
    write("/tmp/split", "#!/usr/bin/env -S JAX_PLATFORMS=tpu python3\nopen('/tmp/started', 'w')\n", 0o755)
    write("/tmp/plain", "#!/usr/bin/env python3\nopen('/tmp/started', 'w')\n", 0o755)
    _starts_only(h, [
        "env -u JAX_PLATFORMS python3 job.py", "env --unset=JAX_PLATFORMS -- python3 job.py", "env -i PATH=$PATH python3 job.py",
        "timeout 50 nice -n 1 env A=1 env JAX_PLATFORMS=tpu python3 job.py", "./split",
        "sh -c 'unset JAX_PLATFORMS; python3 job.py'", "env -C /tmp python3 job.py",
    ], ["python3 job.py", "env -u OTHER python3 job.py", "timeout 50 env JAX_PLATFORMS=tpu env JAX_PLATFORMS=cpu python3 job.py",
        "./plain"])


def run_follows_pythons_own_options(h):
    h.tpu("v5e")
    h.jax()
    h.install("/opt/old", "jaxlib==0.4.30")
    h.env["PYTHONPATH"] = "/opt/old"
    _starts_only(h, ["python3 -I job.py", "python3 -uE job.py", "python3 -X dev -I job.py"],
                 ["python3 -u job.py", "python3 job.py -I", "python3 -Wignore::ImportWarning job.py"])
    del h.env["PYTHONPATH"]
    write("/tmp/jax.py", "")
    for flags, shadows in (([], ["/tmp/jax.py"]), (["-P"], [])):
        h.run("tpudoctor", "run", "--json", "-o", "/tmp/result", "--", "python3", *flags, "-c", "exit(1)")
        require(json.loads(Path("/tmp/result").read_text())["facts"]["python"]["shadows"] == shadows, flags)


def run_lets_a_script_choose_among_free_chips(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold(nodes=h.nodes[:1], lock=False)
    _starts_only(h, ["sh -c 'python3 job.py'"], ["python3 job.py"])
    h.hold(nodes=h.nodes[1:], lock=False)
    _starts_only(h, [], ["sh -c 'python3 job.py'"])


def chosen_chips_outlast_the_commands_own_env(h):
    h.tpu("v5e")
    h.jax()
    for prefix, chip in (("env -i", "0"), ("nice env TPU_VISIBLE_CHIPS=2,3 TPU_CHIPS_PER_PROCESS_BOUNDS=1,2,1", "2")):
        said = h.run("sh", "-c", f"tpudoctor run --chips 1 -- {prefix} /usr/bin/printenv TPU_VISIBLE_CHIPS").stdout.decode()
        require(said == chip + "\n", f"{prefix} gave {said!r}")


def a_long_queue_shares_no_chip(h):
    h.tpu("v5e")
    h.jax()
    job = "mkdir /tmp/chip$TPU_VISIBLE_CHIPS && sleep .05 && rmdir /tmp/chip$TPU_VISIBLE_CHIPS && echo ran"
    queued = f"tpudoctor run --offline --probe-timeout 20 --chips 1 --wait 60 -- sh -c '{job}'"
    script = f"for i in $(seq 24); do {queued} & done; wait"
    require(h.run("bash", "-c", script, timeout=90).stdout.split() == [b"ran"] * 24, "a job failed, or shared its chip")


def lines_stay_whole_on_a_shared_pipe(h):
    h.tpu("v5e")
    h.jax()
    reading, writing = os.pipe()
    for letter in "abcd":
        h.start("tpudoctor", "run", "--probe-timeout", "20", "--", "python3", "-c",
                f"import os\nfor _ in range(1000): os.write(1, b'{letter}' * 3000 + bytes([10]))", stdout=writing)
    os.close(writing)
    lines = b"".join(iter(lambda: os.read(reading, 1000), b"")).splitlines()
    require(len(lines) == 4000 and all(line == line[:1] * 3000 for line in lines), "lines were torn")


def a_file_size_limit_leaves_the_status_alone(h):
    h.tpu("v5e")
    h.jax()
    script = "ulimit -f 1; tpudoctor run -- sh -c 'seq 270; echo Core halted unexpectedly; exit 7' >log 2>&1; echo $?"
    require(h.run("bash", "-c", script).stdout == b"7\n", "the status is not the command's")


def a_kill_for_memory_is_laid_only_on_its_victim(h):
    h.tpu("v5e")
    h.jax()
    write("/run/vmstat", "", 0o666)
    mount("--bind", "/run/vmstat", "/proc/vmstat")
    group = Path("/proc/self/cgroup").read_text().split("0::")[1].strip()

    def blame(victim, uid=1500, in_group=None, kill="kill -KILL $$"):
        counts = {"/run/vmstat": 1, f"/sys/fs/cgroup{group}/memory.events": in_group}
        for path, rise in counts.items():
            write(path, "" if rise is None else "oom_kill 0\n", 0o666)
        write("/var/log/kern.log", "", 0o666)
        script = "".join(f"echo oom_kill {rise} >{path}; " for path, rise in counts.items() if rise is not None)
        script += f'echo "$(date +%FT%T) h kernel: {KILLED.format(victim, uid)}" >/var/log/kern.log; ' * bool(victim)
        h.run("tpudoctor", "run", "--json", "-o", "/tmp/result", "--", "sh", "-c", script + kill)
        result = json.loads(Path("/tmp/result").read_text())
        return result["diagnosis"], result["ending"]["oom_kills"]

    answers = [blame("$$"), blame(None, in_group=1), blame("$(($$ + 1))", in_group=1, kill="exit 137"),
               blame(4242, in_group=1), blame("$(($$ + 1))"), blame("$(($$ + 1))", uid=1501, kill="exit 137"),
               blame(None, in_group=0), blame(None)]
    require(answers == [("host-oom", 1)] * 3 + [("terminated", 0)] * 4 + [("host-oom", None)], answers)
    has(Path("/tmp/result").read_text(), "likely")


def run_starts_nothing_on_a_claimed_chip(h):
    h.tpu("v5e")
    h.jax()
    first = h.start("tpudoctor", "run", "--chips", "1", "--", "sh", "-c", "echo; exec cat",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    first.stdout.readline()
    _starts_only(h, [], ["sh -c 'python3 job.py'"])
