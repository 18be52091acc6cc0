"""Real libraries that do not fit their jax. Each printed fix is pasted into a shell, with the real pip or uv."""

import os
import shutil
import subprocess

from cases_install import PIP, _wheel
from host import has, mknod, require, write

UV = os.environ["TOOLS_ENV"] + "/bin/uv"
JAX = "'jax[tpu]==0.6.2'"
ON_THE_CPU = "env JAX_PLATFORMS=cpu TPU_SKIP_MDS_QUERY=1"
PYTHON = "/home/alice/p/.venv/bin/python"


def _sh(h, script):
    done = h.run("bash", "-ec", f"cd ~/p; {script}", timeout=600)
    return done.returncode, (done.stdout + done.stderr).decode()


def _build(h, script, with_uv):
    """The only index is a folder of wheels, in which libtpu is a stand-in."""
    h.tpu("v5e")
    mknod("/dev/urandom", (1, 9))
    _wheel(h, "libtpu==0.0.17")
    links = f"/opt/wheels {os.environ['WHEELS']}"
    h.env.update(PATH=f"/home/alice/p/.venv/bin:{h.env['PATH']}", PIP_NO_INDEX="1", PIP_FIND_LINKS=links, PIP_NO_COMPILE="0",
                 UV_OFFLINE="1", UV_FIND_LINKS=links.replace(" ", ","), UV_PYTHON_DOWNLOADS="never")
    write("/etc/uv/uv.toml", "no-index = true\n")
    os.makedirs("/home/alice/p")
    subprocess.run(["chown", "-R", "alice", "/home/alice"], check=True)
    shutil.copy(UV, "/usr/local/bin/uv" if with_uv else "/opt/uv")
    code, said = _sh(h, f"PATH=$PATH:/opt; uv venv -q --python /usr/bin/python3; {script}")
    require(code == 0, said)


def _imports(h, module):
    return _sh(h, f"{ON_THE_CPU} {PYTHON} -c 'import {module}' 2>log")[0] == 0


def _is_repaired(h, module, rule, *evidence):
    require(not _imports(h, module), "it was not broken")
    has(str([f["evidence"] for f in h.result("check", "--probe-timeout", "60")["findings"] if f["id"] == rule]), *evidence)
    result = h.result("check", "--probe-timeout", "60", "--log", "/home/alice/p/log")
    fix = result["findings"][0]["fix"]
    code, said = _sh(h, "\n".join(command for command, step in zip(fix["commands"], fix["steps"]) if not step["optional"]))
    require(code == 0 and _imports(h, module), f"{fix['commands']}: {said}")
    _is_whole(h)


def _is_whole(h):
    result = h.result("check", "--probe-timeout", "60")
    require(not result["findings"] and "jax==0.6.2" in result["facts"]["python"]["distributions"], result["findings"])


def _with_pip(h, packages):
    _build(h, f"uv pip install -q {PIP[0]} {JAX} {packages}", with_uv=False)


def pip_upgrades_an_old_library(h):
    _with_pip(h, "equinox==0.11.11")
    trial = h.result("verify", "--probe-timeout", "60", prefix=ON_THE_CPU.split(), timeout=300)["facts"]["trial"]
    has(str(trial["broken"]), "equinox/_sharding.py", "No module named 'jaxlib.xla_extension'")
    _is_repaired(h, "equinox", "broken-import", "equinox/_sharding.py:5", "jaxlib.xla_extension")


def fix_proves_its_plan_and_installs_it(h):
    _with_pip(h, "equinox==0.11.11")
    h.text("fix", "--install", "--fail-on", "warning", "--probe-timeout", "60", code=0, timeout=600)
    require(_imports(h, "equinox"), "it is still broken")
    _is_whole(h)


def uv_restores_what_jax_requires(h):
    _build(h, f"uv pip install -q {JAX}; uv pip install -q ml_dtypes==0.4.1", with_uv=True)
    _is_repaired(h, "jax", "dependency-skew", "ml-dtypes>=0.5.0")


def a_uv_project_locks_a_newer_library(h):
    _build(h, f"uv init -q --bare --python /usr/bin/python3; sed -i 's/>=3.11/==3.11.*/' pyproject.toml; "
              f"uv add -q {JAX} 'chex>=0.1'; uv sync -q -P chex==0.1.8", with_uv=True)
    _is_repaired(h, "chex", "broken-import", "chex/_src/pytypes.py")
