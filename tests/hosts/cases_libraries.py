"""Libraries that do not fit jax, and the Python that will really run. The interpreter itself is the oracle."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

from cases_fix import FAKE_JAX, FAKE_NUMPY
from cases_install import _environment, _state
from host import has, lacks, require, write
from packages import JAX

PATIENT = ("--probe-timeout", "60")
JAX_SOURCE = {
    "__init__.py": "from jax import core as core, numpy\nfrom jax._src.api import *\nconfig = object()\n",
    "_src/__init__.py": "",
    "_src/api.py": "def jit(f):\n    local = 1\n    return f\ndef setup():\n    global late\n    late = 1\nsetup()\n",
    "numpy.py": "import typing\ntry:\n    tried = 1\nexcept Exception:\n    pass\nif typing.TYPE_CHECKING:\n    typed = 1\n"
                "class Array:\n    member = 1\ngone = 1\ndel gone\na, (b, c) = 1, (2, 3)\nfor looped in [1]: pass\n",
    "core.py": '_deprecations = {\n  "Old": ("jax.core.Old was removed "\n "in JAX v0.7.0.", None),\n'
               '  "Fading": ("soon", 1),\n}\n'
               "def _serve(table):\n    def serve(name):\n        if table.get(name, (0, None))[1] is None:\n"
               "            raise AttributeError(name)\n        return 1\n    return serve\n"
               "__getattr__ = _serve(_deprecations)\n",
    "lazy.py": "def __getattr__(name):\n    return 1\n",
    "made.py": "globals().update(up=1)\n",
}
# Each source, and the name that the link check must find missing.
BROKEN = [
    ("import jax.absent", "jax.absent"), ("from jax.numpy import a, absent as x", "jax.numpy.absent"),
    ("import jax.numpy as jnp\nx = jnp.typed", "jax.numpy.typed"), ("import jax\nclass A(jax.core.Old): pass", "jax.core.Old"),
    ("import jax\n@jax.absent\ndef f(): pass", "jax.absent"), ("import jax\ndef f(x=jax.numpy.gone): pass", "jax.numpy.gone"),
    ("from jax import numpy\ndef f(\n  x: numpy.member,\n): pass", "jax.numpy.member"),
    ("import jax\nclass A:\n  def f(self): pass\n  x = jax.local", "jax.local"),
    ("\ufeffimport jax\r\ns = \'\'\'(\r\n\'\'\'; x = \\\r\n  jax.absent\r\n", "jax.absent"),
    ("import jax\ndef f():\n  s = \"\"\"\nnot code (\n\"\"\"\n  return [\n1]\nx = jax.absent", "jax.absent"),
    ("from . import inner", "jax.deep"), ("from .inner import x", "jax.deep"), ("import jaxlib.absent", "jaxlib.absent"),
]
SOUND = [
    "import jax\nx = jax.jit, jax.late, jax.numpy.tried, jax.numpy.c, jax.numpy.looped, jax.core.Fading, jax.__name__",
    "import jax\nx = jax.numpy.Array.member, jax.config.__class__", "from jax.lazy import anything\nfrom jax.made import up",
    "try:\n  import jax.absent\nexcept ImportError:\n  pass",
    "import jax\ndef f(): return jax.absent\nasync def g():\n  jax.absent",
    "import jax\nx = jax.absent if hasattr(jax, 'absent') else 1", "import jax\nf = lambda: jax.absent",
    "from __future__ import annotations\nimport jax\nx: jax.absent = 1\ndef f(a: jax.absent = 1) -> dict[int, jax.absent]: pass",
    "import jax\n# jax.absent\ns = 'jax.absent'\nt = \"\"\"\nimport jax.absent\n\"\"\"", "import jax, os\njax = os\nx = jax.path",
    "import jax\nif not hasattr(jax, 'shim'):\n  jax.shim = 1\nx = jax.shim", "import jax\nif False: x = jax.absent",
    "from jax import core\nx = [core.real for core in [1]]", "import typing\nif typing.TYPE_CHECKING:\n  from . import inner",
    "from jax import core\ntry:\n  import os as core\nexcept ImportError:\n  pass\nx = core.path",
]


def _library(site, name, source, version="1.0", requires=("jax",), **more):
    files = {f"{name}/__init__.py": source, **{f"{name}/{path}.py": text for path, text in more.items()}}
    info = f"{name}-{version}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {line}\n" for line in requires)
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    if str(site) == "/opt/wheels":
        os.makedirs(site, exist_ok=True)
        with zipfile.ZipFile(f"{site}/{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
    else:
        for path, text in files.items():
            write(f"{site}/{path}", text)


def _finding(h, rule, *args):
    found = [f for f in h.result("check", *PATIENT, *args)["findings"] if f["id"] == rule]
    require(found, f"no {rule}")
    return found[0]


def the_link_check_agrees_with_the_interpreter(h):
    h.tpu("v5e")
    site = h.jax()
    for path, text in JAX_SOURCE.items():
        write(f"{site}/jax/{path}", text)
    sources = [source for source, _ in BROKEN] + SOUND
    for number, source in enumerate(sources):
        _library(site, f"lib{number}", source, inner="import jax.deep\nx = 1\n")
    oracle = f"for n in range({len(sources)}):\n  try: __import__(f'lib{{n}}')\n  except (ImportError, AttributeError): print(n)"
    failing = h.run("python3", "-B", "-c", oracle).stdout.split()
    require(list(map(int, failing)) == list(range(len(BROKEN))), f"the interpreter fails on {failing}")
    found = {each["module"]: each for each in h.result("check", *PATIENT)["facts"]["imports"]["broken"]}
    require({module: each["missing"] for module, each in found.items()} ==
            {f"lib{number}": missing for number, (_, missing) in enumerate(BROKEN)}, found)
    require([found[name]["line"] for name in ("lib6", "lib8", "lib9")] == [3, 4, 8], found)
    require(found["lib3"]["text"] == "jax.core.Old was removed in JAX v0.7.0.", found)
    require(found["lib10"]["file"].endswith("inner.py"), found)


def a_broken_part_is_named_with_a_fix_that_holds_jax(h):
    site = _environment(h, *JAX)
    write(f"{site}/jax/core.py", JAX_SOURCE["core.py"])
    _library(site, "flax", "", **{"nnx/__init__": "\nfrom jax.core import Old", "_private/__init__": "import jax.absent"})
    _library(site, "optional", "", requires=["jax; extra == 'jax'"], **{"part/__init__": "import jax.absent"})
    finding = _finding(h, "broken-import")
    require(finding["severity"] == "warning" and len(finding["evidence"]) == 2, finding)
    has(str(finding["evidence"]), "`import flax.nnx` will fail", "flax 1.0 needs jax.core.Old at flax/nnx/__init__.py:2",
        "v0.7.0")
    has(finding["fix"]["commands"][0], "install --upgrade flax 'jax[tpu]==0.10.2'")
    has(finding["fix"]["commands"][1], "flax 'jax[tpu]<0.7.0'")


def only_a_live_hosts_own_packages_are_named_in_a_command(h):
    site = _environment(h, *JAX)
    _library(site, "rare", "import jax.absent")
    result = h.result("check", *PATIENT)
    has(result["findings"][0]["fix"]["commands"][0], "--upgrade rare")
    lacks(str(h.result("check", "--from", "-", stdin=json.dumps(result).encode())["findings"][0]["fix"]["commands"]), "rare")
    write(f"{site}/rare-1.0.dist-info/direct_url.json", '{"url": "file:///src/rare", "dir_info": {}}')
    lacks(str(_finding(h, "broken-import")["fix"]["commands"]), "rare")


def requirements_are_followed_beneath_the_callers(h):
    site = _environment(h, *JAX)
    _library(site, "caller", "", requires=["jax", "middle[fast]", "unwanted; extra == 'all'", "nowhere; os_name == 'nt'"])
    _library(site, "middle", "", requires=["protobuf>=5; extra == 'fast'", "absent", "unrecorded"])
    _library(site, "protobuf", "", version="3.20", requires=[])
    _library(site, "stranger", "", requires=["protobuf>=6"])
    write(f"{site}/unrecorded.py", "")
    finding = _finding(h, "dependency-skew")
    require(sorted(finding["evidence"]) == ["middle 1.0 needs absent, and none is installed.",
                                            "middle 1.0 needs protobuf>=5, and 3.20 is installed."], finding)
    shutil.rmtree(f"{site}/numpy")
    h.expect("dependency-skew", mentions=["`import jax` fails"], advises=["numpy>=2.0"])


def verify_imports_each_library(h):
    site = _environment(h, *JAX)
    write(f"{site}/numpy/__init__.py", FAKE_NUMPY)
    write(f"{site}/jax/__init__.py", FAKE_JAX.format(""))
    _library(site, "good", "import os\nassert os.environ['JAX_PLATFORMS'] == 'cpu'", **{"extra/__init__": "import tensorboard"})
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
    has(h.text("verify", *PATIENT, code=0), "could be imported: 1 module")
    _library(site, "hidden", "import jax\ndef f():\n    return jax.absent\nf()")
    _library(site, "crashes", "import os\nos.abort()")
    result = h.result("verify", *PATIENT)
    require(result["diagnosis"] == "dependency-skew", result["findings"])
    has(str(result["findings"]), "`import hidden` fails at hidden/__init__.py:3", "`import crashes` fails", "--upgrade hidden")
    _library(site, "hangs", "import time\ntime.sleep(600)")
    for name in ("hidden", "crashes"):
        shutil.rmtree(f"{site}/{name}-1.0.dist-info")
    has(h.text("verify", *PATIENT, "--timeout", "3", code=3), "importing hangs did not end")


def fix_goes_on_to_the_plan_that_helps(h):
    """The newest library is broken too, and only an older jax has the name."""
    site = _environment(h, "jax==0.10.2", "jaxlib==0.10.2", "numpy==2.3.4")
    _library(site, "libtpu", "", version="0.0.42", requires=[])
    shutil.copy(f"{site}/jaxlib/_jax.so", f"{site}/libtpu/libtpu.so")
    _library(site, "old", "from jax import fading")
    _library("/opt/wheels", "old", "from jax import fading", version="2.0")
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
    before, fix = _state(), ("fix", "--install", "--fail-on", "warning", *PATIENT)
    has(h.text(*fix, code=1, timeout=200), "could still not be imported")
    require(_state() == before and not list(Path("/tmp").glob("tpudoctor-aside-*")), "a plan that does not help left a change")
    _library("/opt/wheels", "jax", "fading = 1", version="0.10.1", requires=["jaxlib"])
    h.run("tpudoctor", *fix, timeout=200)
    require(h.run("python3", "-c", "import old").returncode == 0, "the plan that helps was not taken")


def _version_of(h, name):
    packages = h.result("check", *PATIENT)["facts"]["python"]["packages"]
    return next((each["version"] for each in packages if each["name"] == name and each["importable"]), None)


def the_files_that_python_imports_count(h):
    h.tpu("v5e")
    site = h.jax()
    h.install("/opt/old", "jaxlib==0.10.2", "jaxlib==0.4.30")
    write("/opt/old/jaxlib/version.py", '_version = "0.4.30"\n')
    h.env["PYTHONPATH"] = "/opt/mine:/opt/old"
    h.expect("jaxlib-mismatch", mentions=["from /opt/old"], advises=["export PYTHONPATH=/opt/mine"], never_advises=["pip"])
    for record in Path("/opt/old").glob("*.dist-info"):
        shutil.rmtree(record)
    require(_version_of(h, "jaxlib") == "0.4.30", "a checkout without a record")
    del h.env["PYTHONPATH"]
    write(f"{site}/first.pth", "import sys; sys.path.insert(0, '/opt/old')\n")
    h.expect("jaxlib-mismatch", *PATIENT, mentions=["from /opt/old"])
    os.remove(f"{site}/first.pth")
    os.makedirs("/opt/src")
    shutil.move(f"{site}/jax", "/opt/src")
    write(f"{site}/jax-0.10.2.dist-info/direct_url.json", '{"url": "file:///opt/src", "dir_info": {"editable": true}}')
    write(f"{site}/__editable___jax_finder.py",
          "import sys\nMAPPING: dict = {'jax': '/opt/src/jax'}\ndef install(): sys.meta_path\n")
    write(f"{site}/__editable__.jax.pth", "import __editable___jax_finder; __editable___jax_finder.install()")
    require(not h.expect(None)["facts"]["python"]["asked"], "setuptools' hook needs no interpreter")
    os.rename("/opt/src", "/opt/moved")
    h.expect("no-framework", "--framework", "jax", mentions=["installed from /opt/src"])
    write(f"{site}/shared.pth", "import site; site.addsitedir('/opt/moved')\n")
    h.expect(None, *PATIENT)


def a_moved_environment_is_not_activated(h):
    h.tpu("v5e")
    h.venv(*JAX, path="/home/alice/env", activate=False)
    write("/home/alice/env/bin/activate", 'export VIRTUAL_ENV="/home/alice/env"\n')
    h.expect("no-framework", "--framework", "jax", advises=["bin/activate"])
    os.rename("/home/alice/env", "/home/alice/new")
    h.expect("no-framework", "--framework", "jax", advises=["export PATH=/home/alice/new/bin:"], never_advises=["bin/activate"])
