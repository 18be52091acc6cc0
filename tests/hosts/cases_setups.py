"""Compute Engine, GKE, project tools, shared hosts and the launchers' commands."""

import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path
from subprocess import PIPE

from host import has, lacks, mount, require, write
from packages import JAX


def _sh(h, script, **how):
    done = h.run("bash", "-c", script, timeout=60, **how)
    return (done.stdout + done.stderr).decode()


def _program(name, body):
    write(f"/usr/local/bin/{name}", f'#!/bin/sh\necho "$*" >>/tmp/{name}.calls\n{body}\n', 0o755)


def _instance(h, names):
    text = f"TPU_ACCELERATOR_TYPE: 'v6e-{4 * len(names)}'\nTPU_WORKER_ID: '0'\nNODE_ID: '0'\nZONE: 'z-1'\n" \
           f"HOST_BOUNDS: '1,{len(names)},1'\nCHIPS_PER_HOST_BOUNDS: '2,2,1'\n"
    h.tpu("v6e", workers=len(names))
    write("/home/tpu-runtime/tpu-env", text)
    h.metadata.update({"attributes/tpu-env": text, "attributes/worker-network-endpoints": ",".join(names)})


def an_instance_gets_compute_commands(h):
    _instance(h, ["a-x", "a-y"])
    h.jax()
    has(h.text("slice", "--dry-run", "--internal-ip", code=0), "gcloud compute ssh a-y --zone=z-1 --internal-ip")
    h.metadata["preempted"] = "TRUE"
    h.expect("preempted", advises=["instances create"], never_advises=["tpu-vm"])


def the_variables_for_torch_xla_cure_an_instance(h):
    _instance(h, ["a-x", "a-y"])
    h.venv("torch==2.9.0", "torch_xla==2.9.0", "libtpu==0.0.21", "numpy==2.3.4")
    h.expect("topology-env-invalid", advises=["TPU_WORKER_HOSTNAMES=a-x,a-y"])
    has(_sh(h, 'eval "$(tpudoctor fix --shell)"; tpudoctor check --format line'), "ok:")


def a_worker_knows_its_own_slice(h):
    h.tpu("v5e", workers=2)
    has(h.text("slice", "--dry-run", "--tunnel-through-iap", code=0), "gcloud alpha compute tpus tpu-vm ssh acme-trainer")


def scheduled_maintenance_is_in_every_format(h):
    h.tpu("v5e")
    h.jax()
    h.metadata["upcoming-maintenance"] = '{"windowStartTime": "2030-01-02T03:00:00Z"}'
    has(h.text("check", code=0), "2030")
    h.metadata["upcoming-maintenance"] = '{"window_start_time": "2030-01-02T03:00:00+00:00"}'
    for form, sign in (("text", "2030"), ("json", "2030"), ("markdown", "2030"), ("junit", "2030"), ("line", "maintenance"),
                       ("prometheus", 'rule="preempted"} 2')):
        has(h.text("check", "--format", form, code=0), sign)


def each_tpu_container_is_asked(h):
    _program("kubectl", 'case "$*" in *go-template*) echo job-0 one two;; get*) echo pod/job-0;; *) exit 1;; esac')
    h.run("tpudoctor", "slice", "--selector", "a=b")
    has(Path("/tmp/kubectl.calls").read_text(), "exec job-0 -c one --", "exec job-0 -c two --")


def a_single_worker_gets_a_copy(h):
    _program("gcloud", 'case "$*" in *"tpudoctor check"*) exit 127;; esac')
    h.run("tpudoctor", "slice", "--tpu", "t", "--zone", "z", "--copy")
    has(Path("/tmp/gcloud.calls").read_text(), "tpu-vm scp")


def several_slices_are_told_apart_in_any_form(h):
    h.tpu("v5e", workers=2)
    h.jax()
    results = []
    for name, worker in (("red", 0), ("red", 1), ("blue", 0), ("blue", 1)):
        h._describe_slice("v5litepod-8", 4, 2, worker)
        h.metadata["attributes/tpu-env"] = h.metadata["attributes/tpu-env"].replace("acme-trainer", name)
        socket.sethostname(f"{name}-{worker}")
        results.append(h.result("check"))
    for how in ({}, {"indent": 2}, {"sort_keys": True}, {"indent": 4, "sort_keys": True}):
        has(h.text("slice", "-", "--format", "line", code=0, stdin=json.dumps(results, **how).encode()), "ok: 4 workers")
    has(h.text("slice", "-", code=1, stdin=json.dumps(results[:3]).encode()), "Worker 3 is worker 1 of the slice blue.")
    said = h.text("slice", "-", "--redact", code=1, stdin=json.dumps(results[:3]).encode())
    has(said, "Worker 3 is worker 1 of the slice tpu2.")
    lacks(said, "blue")


def a_queued_resource_is_all_of_its_slices(h):
    h.tpu("v5e", workers=2)
    h.jax()
    results = []
    for number, worker in ((0, 0), (0, 1), (1, 1)):
        h.env.update(MEGASCALE_NUM_SLICES="2", MEGASCALE_SLICE_ID=str(number), TPU_WORKER_ID=str(worker),
                     MEGASCALE_COORDINATOR_ADDRESS="a")
        results.append(json.dumps(h.result("check")) + "\n")
    write("/tmp/all", "".join(results))
    _program("gcloud", 'case "$*" in *"queued-resources ssh q"*--node=all*) cat /tmp/all;; *) head -2 /tmp/all;; esac')
    has(h.text("slice", "--queued-resource", "q", code=1), "Worker 2 is worker 0 of slice 1.")
    has(h.text("slice", "--tpu", "t", code=0), "only one of its job's 2 slices")
    has(h.text("slice", code=0), "2 workers")


def a_tensorflow_pod_is_not_reset(h):
    h.tpu("v4")
    h.venv("tensorflow-tpu==2.18.0", "libtpu==2.18.0")
    h.env["TPU_LOAD_LIBRARY"] = "0"
    has(h.text("verify", code=3), "would reset the TPU")


def a_failed_run_recalls_the_warnings(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/jax.py", "")
    require(h.text("run", "--", "true", code=0) == "", "a good run was disturbed")
    has(h.text("run", "--", "false", code=1), "may be related", "/tmp/jax.py")


def a_command_that_chooses_its_python_is_started(h):
    h.tpu("v5e")
    h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4")
    h.venv(*JAX, path="/home/alice/env", activate=False)
    for tool in ("uv", "conda"):
        _program(tool, "echo started")
    has(_sh(h, "tpudoctor run -- uv run --with x a.py"), "chooses its own Python", "started")
    require(_sh(h, "tpudoctor run -- conda run -p /home/alice/env python") == "started\n", "conda's environment")
    has(_sh(h, "tpudoctor run -- python3 -c 1"), "was not started")
    has(_sh(h, "tpudoctor run -- nohup timeout -k 1 9 python3 -c 1"), "was not started")


def check_tells_of_the_project(h):
    h.tpu("v5e")
    h.jax()
    h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4", path="/tmp/p/.venv", activate=False)
    write("/tmp/p/uv.lock", "")
    has(_sh(h, "cd p; tpudoctor check"), "There, libtpu is not installed")
    h.expect("libtpu-missing", "--python", "/tmp/p/.venv", advises=["uv add --project /tmp/p"], never_advises=["pip"])


def every_library_is_compared_and_few_are_reported(h):
    h.tpu("v5e")
    site = h.jax("flax==0.10.0", "acme-secret==1.0")
    write("/tmp/good.json", json.dumps(h.result("check")))
    report = h.text("report", code=0)
    has(report, "flax")
    lacks(report, "acme")
    shutil.rmtree(next(Path(site).glob("acme*-info")))
    h.install(site, "acme-secret==2.0")
    has(h.text("diff", "/tmp/good.json", code=1), "acme-secret: version changed from 1.0 to 2.0")
    has(h.text("diff", "--redact", "/tmp/good.json", code=0), "Not compared")
    os.utime(next(Path(site).glob("flax*-info")), (2**31, 2**31))
    require(json.loads(h.text("diff", "--json", code=0))["installed"][0]["name"] == "flax", "the newest is not first")


def a_library_states_its_needs(h):
    h.tpu("v5e")
    write(h.jax() + "/lib-1.0.dist-info/METADATA", 'Name: lib\nRequires-Dist: jax>=99; extra == "x"\n')
    h.expect(None)
    write(h.site + "/lib-1.0.dist-info/METADATA", "Name: lib\nRequires-Dist: jax (<0.5)\n")
    write("/tmp/numpy.py", "")
    h.expect(None, finds=["dependency-skew", "module-shadowed"], mentions=["lib 1.0 needs jax<0.5", "/tmp/numpy.py"])


def the_line_that_sets_a_variable_is_named(h):
    h.tpu("v5e")
    h.jax()
    h.env["JAX_PLATFORMS"] = "cpu"
    write("/home/alice/.bashrc", "# export JAX_PLATFORMS=cpu\n\nexport JAX_PLATFORMS='cpu'\n")
    write("/etc/profile.d/ml.sh", "export JAX_PLATFORMS=cpu # for tests\n")
    write("/home/alice/venv/bin/activate", "export JAX_PLATFORMS=cpu\n")
    h.expect("platform-forced-cpu", mentions=["Line 3 of /home/alice/.bashrc", "profile.d/ml.sh", "venv/bin/activate"])


def runs_never_share_a_chip(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.hold(nodes=h.nodes[:1], lock=False)
    show = "-- sh -c 'echo $TPU_VISIBLE_CHIPS; sleep 3'"
    said = _sh(h, f"for n in 1 2 3 4; do tpudoctor run --chips 1 {show} 2>/dev/null || echo $? & done; wait")
    require(sorted(said.split()) == ["1", "125", "2", "3"], said)
    has(_sh(h, "tpudoctor run --chips 2 -- printenv TPU_VISIBLE_CHIPS"), "2,3")
    has(h.text("run", "--wait", "3", "--allow-busy", "--", "tpudoctor", "run", "--wait", "1", "--allow-busy", "echo", "in",
               code=0), "in")
    has(h.text("run", "--chips", "3", "--", "true", code=2), "must be 1, 2 or 4")


def half_of_eight_chips_is_a_line(h):
    h.tpu("v6e", 8)
    h.jax()
    inner = "tpudoctor run --chips 4 -- printenv TPU_VISIBLE_CHIPS TPU_CHIPS_PER_PROCESS_BOUNDS TPU_PROCESS_PORT"
    said = _sh(h, f"tpudoctor run --chips 1 -- env -u TPUDOCTOR_HAS_TURN -u TPU_VISIBLE_CHIPS {inner}")
    require(said.split() == ["4,5,6,7", "1,4,1", "8480"], said)
    has(_sh(h, f"tpudoctor run --chips 8 -- {inner}"), "0,1,2,3 1,4,1 8476")


def _claim(h, *options):
    """Start a run that prints its PID once it has its turn, and ends with its input."""
    return h.start("tpudoctor", "run", *options, "--", "sh", "-c", "echo $$; exec cat", stdin=PIPE, stdout=PIPE)


def _await_queue(length):
    while Path("/proc/net/unix").read_text().count("/queue/") != length:
        time.sleep(0.01)


def a_claim_shows_before_the_chip_is_opened(h):
    h.tpu("v5e")
    h.jax()
    first = _claim(h, "--chips", "2")
    first.stdout.readline()
    states = [chip["state"] for chip in json.loads(h.text("ps", "--json", code=0, user="root"))["chips"]]
    require(states == ["claimed", "claimed", "free", "free"], states)
    has(h.text("run", "--", "true", code=125), "has claimed chips 0-1", "free: 2-3")
    h.text("wait", "--timeout", "0.1", code=1)
    has(h.text("verify", code=1), "has claimed")
    h.expect(None)
    first.communicate()
    h.text("run", "--", "true", code=0)


def small_runs_do_not_starve_a_large_one(h):
    h.tpu("v5e")
    h.jax()
    first = _claim(h, "--chips", "1")
    first.stdout.readline()
    large = _claim(h, "--chips", "4", "--wait", "60")
    _await_queue(1)
    small = _claim(h, "--chips", "1", "--wait", "60")
    _await_queue(2)
    first.communicate()
    large_pid = int(large.stdout.readline())
    large.communicate()
    require(int(small.communicate()[0]) > large_pid, "the later run went first")


def a_suspended_run_holds_nobody_up(h):
    h.tpu("v5e")
    h.jax()
    first = _claim(h, "--chips", "1")
    first.stdout.readline()
    large = _claim(h, "--wait", "60")
    _await_queue(1)
    has(h.text("run", "--chips", "1", "--wait", "0.1", "--", "true", code=125), "not started")
    large.send_signal(signal.SIGSTOP)
    h.text("run", "--chips", "1", "--wait", "5", "--", "true", code=0)


def team_options_yield_to_the_command_line(h):
    h.tpu("v5e")
    h.jax()
    h.env["TPUDOCTOR_OPTS"] = "--framework=torch --offline"
    h.expect("no-framework")
    h.expect(None, "--framework", "jax")
    h.text("rules", code=0)
    h.env["TPUDOCTOR_OPTS"] = "--yes"
    has(h.text("fix", code=2), "TPUDOCTOR_OPTS has '--yes'")


def the_first_day_ends_with_a_framework(h):
    """The stand-in for apt brings a venv module whose pip copies a good installation."""
    h.tpu("v5e")
    mount("-t", "tmpfs", "tmpfs", "/opt")
    good = h.venv(*JAX, path="/srv/good", activate=False)
    write(f"{good}/pip/__init__.py", "")
    write(f"{good}/pip/__main__.py", "import sys; open('/tmp/pip.calls', 'w').write(' '.join(sys.argv))")
    library = next(path.parent for path in Path("/usr/lib").glob("python3.*/venv"))
    shutil.rmtree(library / "ensurepip", ignore_errors=True)
    write(library / "EXTERNALLY-MANAGED", "")
    write("/srv/venv.py", "import shutil, sys; shutil.copytree('/srv/good', sys.argv[1], symlinks=True)")
    _program("apt-get", f"cp /srv/venv.py {library}/venv/__main__.py")
    h.allow_sudo()
    has(_sh(h, "sudo tpudoctor fix --install --framework jax --offline; echo exit $?"), "tpu-venv/bin/activate", "exit 0")
    has(Path("/tmp/apt-get.calls").read_text() + Path("/tmp/pip.calls").read_text(), "install -y python3-venv", "jax[tpu]")
    require(os.stat("/home/alice/tpu-venv").st_uid == 1500, "the environment is not the user's")


def a_second_framework_gets_an_environment_of_its_own(h):
    h.tpu("v5e")
    write(next(Path("/usr/lib").glob("python3.*")) / "EXTERNALLY-MANAGED", "")
    h.venv(*JAX, path="/home/alice/tpu-venv", activate=False)
    h.expect("no-framework", "--framework", "torch", advises=["tpu-venv-2/bin/python -m pip install"])


def a_new_project_gets_its_framework_from_its_tool(h):
    h.tpu("v5e")
    h.venv(*JAX, path="/home/alice/other/.venv", activate=False)
    h.venv(path="/tmp/.venv", activate=False)
    write("/tmp/uv.lock", "")
    for python in ((), ("--python", ".venv")):
        h.expect("no-framework", "--framework", "jax", *python, advises=["uv add --project /tmp"], never_advises=["other"])


def an_environment_that_uv_may_still_change_is_not_judged(h):
    h.tpu("v5e")
    h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4", path="/tmp/.venv", activate=False)
    write("/tmp/pyproject.toml", '[project]\ndependencies = ["jax"]\n')
    write("/tmp/uv.lock", '[[package]]\nname = "libtpu"\nversion = "0.0.42.1"\n')
    _program("uv", "echo started")
    has(h.text("run", "--", "uv", "run", "a.py", code=0), "chooses its own Python", "started")
    has(h.text("run", "--", "uv", "run", "--no-sync", "a.py", code=125), "[libtpu-missing]")
    write("/tmp/uv.lock", '[[package]]\r\nname="libtpu"\r\nversion = "0.0.42.1"  # pinned\r\n')
    has(h.text("run", "--", "uv", "run", "a.py", code=0), "chooses its own Python", "started")
    write("/tmp/uv.lock", '[[package]]\nname = "jax"\nversion = "0.10.2"\n[[manifest.x]]\nname = "libtpu"\nversion = "1"\n')
    has(h.text("run", "--", "uv", "run", "a.py", code=125), "[libtpu-missing]")
    os.utime("/tmp/uv.lock", (0, 0))
    has(h.text("run", "--", "uv", "run", "a.py", code=0), "chooses its own Python", "started")


def each_way_to_name_a_python_is_followed(h):
    h.tpu("v5e")
    h.jax()
    for path in ("/srv/conda", "/srv/conda/envs/a b"):
        h.venv("jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4", path=path, activate=False)
    h.env["CONDA_EXE"] = "/srv/conda/bin/conda"
    _program("conda", "")
    quotes = "'" * 3
    write("/usr/local/bin/serve", f'#!/bin/sh\n{quotes}exec\' "/srv/conda/envs/a b/bin/python" "$0" "$@"\n', 0o755)
    for command in (("conda", "run", "-n", "base", "x"), ("conda", "run", "--name=a b", "x"), ("serve",)):
        has(h.text("run", "--", *command, code=125), "[libtpu-missing]", "/srv/conda")


def a_script_that_imports_itself_is_named(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/scripts/jax.py", "import jax\njax.devices()\n")
    write("/tmp/scripts/train.py", "import jax.numpy\n")
    for script in ("jax.py", "train.py"):
        said = h.text("run", "--", "python", f"scripts/{script}", code=1)
        has(said, "Diagnosis: a file here hides an installed package", "/tmp/scripts/jax.py")
    has(h.text("run", "--force", "--", "scripts/train.py", code=126), "-- python3 scripts/train.py")
    h.env["PYTHONPATH"] = "/tmp/scripts"
    h.expect(None, finds=["module-shadowed"], mentions=["/tmp/scripts/jax.py"])


def torch_is_of_the_stack_only_beside_torch_xla(h):
    h.tpu("v5e")
    write(h.jax("torch==2.9.0") + "/torchvision-0.25.0.dist-info/METADATA", "Name: x\nRequires-Dist: torch==2.10.0\n")
    h.expect(None)
    h.install(h.site, "torch_xla==2.9.0")
    h.expect(None, finds=["dependency-skew"], may_warn=["libtpu-mismatch"], mentions=["release of torchvision"])


def a_fix_reaches_a_worker_as_the_check_did(h):
    h.tpu("v5e", workers=2, holdable=True)
    h.jax()
    results = [json.dumps(h.result("check"))]
    h.env["TPU_WORKER_ID"] = "1"
    h.hold()
    write("/tmp/all", "\n".join([*results, json.dumps(h.result("check")), ""]))
    _program("gcloud", "cat /tmp/all")
    [command] = h.result("slice", "--tpu", "t", "--tunnel-through-iap")["findings"][0]["fix"]["commands"]
    has(command, "gcloud alpha compute", "--worker=1 --tunnel-through-iap")


def an_instance_out_of_order_keeps_its_error(h):
    _instance(h, ["a-x", "a-y"])
    h.jax()
    write("/tmp/a-x", json.dumps(h.result("check")))
    _program("gcloud", 'cat "/tmp/$3" 2>/dev/null || { echo "The resource was not found"; exit 1; }')
    has(h.text("slice", "--instances", "a-y,a-x", code=1), "For a-y,", "was not found")
