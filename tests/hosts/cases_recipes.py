"""The commands of docs/examples, on simulated hosts."""

import os
from pathlib import Path

import yaml
from host import has, lacks, mount, require, write

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
JOB, STEPS = (yaml.safe_load((EXAMPLES / name).read_text()) for name in ("job.yaml", "github-actions.yml"))
SLURM = (EXAMPLES / "slurm-health-check").read_text()
REMOVED = "raise AttributeError('jax.tree_map was ' + 'removed in JAX v0.6.0')"


def a_node_without_its_kernel_log_says_so(h):
    h.tpu("v5e")
    node = ("check", "--scope", "node", "--format")
    has(h.text(*node, "line", code=0), "; not checked: chip-fault")
    has(h.text(*node, "prometheus", code=0), 'probe_success{probe="kernel_log"} 0', 'rule_unchecked{rule="chip-fault"} 1')
    write("/dev/kmsg", "")
    lacks(h.text(*node, "line", code=0) + h.text(*node, "prometheus", code=0), "not checked", "rule_unchecked{",
          '"kernel_log"} 0')


def a_jobs_diagnosis_reaches_its_termination_log(h):
    """The kubelet mounts that file, so it cannot be replaced."""
    h.tpu("v5e")
    h.jax()
    container = JOB["spec"]["template"]["spec"]["containers"][0]
    for path in ("/tmp/kubelets", "/dev/termination-log"):
        write(path, "", 0o666)
    mount("--bind", "/tmp/kubelets", "/dev/termination-log")
    write("/tmp/train.py", REMOVED)
    for user in ("root", "alice"):
        write("/tmp/kubelets", "", 0o666)
        done = h.run("tpudoctor", *container["command"][1:], *container["args"], user=user)
        require([done.returncode] == JOB["spec"]["podFailurePolicy"]["rules"][0]["onExitCodes"]["values"], done)
        has(Path("/tmp/kubelets").read_text(), "[removed-api]")


def slurm_drains_only_a_faulty_node(h):
    write("/usr/local/bin/scontrol", '#!/bin/sh\necho "$@" >/tmp/drained\n', 0o755)
    write("/usr/local/bin/logger", '#!/bin/sh\necho "$@" >/tmp/logged\n', 0o755)
    write("/tmp/health", SLURM, 0o755)
    h.run("/tmp/health", user="root")
    h.tpu("v5e")
    h.run("/tmp/health", user="root")
    has(Path("/tmp/logged").read_text(), "not checked: chip-fault")
    require(not os.path.exists("/tmp/drained"), "a healthy node was drained")
    os.unlink(max(path for path in Path("/sys/bus/pci/devices").iterdir() if (path / "device").read_text() == "0x0063\n"))
    h.run("/tmp/health", user="root")
    has(Path("/tmp/drained").read_text(), "State=DRAIN Reason=tpudoctor: chips-missing")


def a_failed_test_run_is_explained_in_the_summary(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/tests.log", "=== test session starts ===\n=== short test summary info ===\n"
          "FAILED t.py::test_big - RuntimeError: Ran out of memory in memory space hbm\n=== 1 failed in 3.00s ===\n")
    h.run("env", "RUNNER_TEMP=/tmp", "GITHUB_STEP_SUMMARY=/tmp/summary", "bash", "-c", STEPS["jobs"]["test"]["steps"][-1]["run"])
    has(Path("/tmp/summary").read_text(), "device-oom", "test_big")


def a_drivers_status_does_not_stand_for_the_kernel_log(h):
    h.tpu("v4")
    has(h.text("check", "--scope", "node", "--format", "line", code=0), "not checked: chip-fault")
    h.text("check", "--only", "chip-fault", code=3)
    h.text("check", "--only", "chip-fault,no-tpu", code=0)


def a_node_of_unknown_type_does_not_look_whole(h):
    node = ("check", "--scope", "node", "--format")
    has(h.text(*node, "line", "--expect-chips", "4", code=1), "chips-missing")
    h.tpu("v5e")
    h.container(GCE_METADATA_HOST="127.0.0.1:9")
    has(h.text(*node, "prometheus", code=0), 'rule_unchecked{rule="chips-missing"} 1', 'probe_success{probe="metadata"} 0')
    os.unlink(max(path for path in Path("/sys/bus/pci/devices").iterdir() if (path / "device").read_text() == "0x0063\n"))
    has(h.text(*node, "line", "--offline", code=1), "chips-missing")


def a_command_that_is_not_there_is_named_in_the_result(h):
    h.tpu("v5e")
    h.jax()
    h.text("run", "-o", "/tmp/result", "--", "python9", "a.py", code=127)
    has(Path("/tmp/result").read_text(), "python9: command not found", "Correct that program's name")
