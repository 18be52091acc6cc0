"""Which Python is judged, where it looks for packages, and what is found there."""

import json
import os
import shutil
from pathlib import Path

from host import PYTHON, mount, write
from packages import JAX
from values import PATIENT, answer, by, facts, said, same, saying, taken

VENV = "/home/alice/venv"
VERSION = PYTHON.name[len("python"):]


def _host(h):
    """This machine may have environments of its own in /opt."""
    mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", "/opt")
    h.tpu("v5e")


def _python(h, *args, env=(), **how):
    return facts(h, *args, prefix=("env", *env), **how).get("python")


def _installation(prefix, name="python3.12", *more):
    """A Python that cannot be run, so that its layout must be read from its files."""
    write(f"{prefix}/bin/{name}", "\x7fELF", 0o755)
    for path in more:
        write(f"{prefix}/{path}", "")
    return f"{prefix}/bin/{name}"


def python_layouts_are_read_from_files(h):
    _host(h)
    site = h.jax()
    for folder in ("/tmp/first", "/opt/a", "/opt/hidden", f"{site}/near", f"{site}/#note", f"{site}/import x", f"{site}/dir.pth"):
        os.makedirs(folder)
    write(f"{site}/a.pth", "#note\nimport x\n/opt/a\r\n  \nnear\n/opt/a\n/nowhere\n")
    write(f"{site}/.b.pth", "/opt/hidden\n")
    write(f"{site}/c.txt", "/opt/hidden\n")
    same(_python(h, env=["PYTHONPATH=first:/nowhere"]), {
        "interpreter": f"{VENV}/bin/python3", "version": VERSION, "prefix": VENV, "kind": "venv", "asked": False,
        "search_path": ["/tmp/first", site, "/opt/a", f"{site}/near"], "has_pip": False, "has_uv": False, "writable": False,
        "owner_uid": 0, "externally_managed": False, "lacks_venv": False, "project": ""})
    os.chown(site, 1500, 1500)
    os.mkdir(f"{site}/pip")
    write("/usr/local/bin/uv", "", 0o755)
    same(_python(h), {"has_pip": True, "has_uv": True, "writable": True, "owner_uid": 1500})

    own, user = "/opt/p/lib/python3.12/site-packages", "/home/alice/.local/lib/python3.12/site-packages"
    plain = _installation("/opt/p", "python3.12", "lib/python3.12/os.py", "lib/python3.12/site-packages/x")
    for folder in (user, "/opt/base/lib/python3.12/site-packages"):
        os.makedirs(folder)
    same(_python(h, "--python", plain, env=["PYTHONPATH=/opt/a"]),
         {"kind": "system", "version": "3.12", "prefix": "/opt/p", "asked": False, "lacks_venv": True,
          "externally_managed": False,
          "search_path": ["/opt/a", user, own]})
    same(_python(h, "--python", plain, env=["PYTHONNOUSERSITE=1"])["search_path"], [own])
    same(_python(h, "--python", plain, env=["PYTHONUSERBASE=/opt/base"])["search_path"], [saying("/opt/base/lib"), own])
    write("/opt/p/lib/python3.12/EXTERNALLY-MANAGED", "")
    os.mkdir("/opt/p/lib/python3.12/ensurepip")
    same(_python(h, "--python", plain), {"lacks_venv": False, "externally_managed": True})

    conda = _installation("/opt/c", "python", "lib/python3.10/os.py", "conda-meta/x", "lib/python3.10/site-packages/x",
                          "lib/other")
    os.symlink("python3.10", "/opt/c/lib/python3.1")
    same(_python(h, "--python", "/opt/c"), {"kind": "conda", "version": "3.10", "interpreter": conda, "lacks_venv": False,
                                            "search_path": ["/opt/c/lib/python3.10/site-packages"]})
    write("/opt/c/lib/python3.9/os.py", "")
    same(answer(h, "check", "--python", conda)["probe"]["python"]["status"], "error")
    wide = _installation("/opt/f", "python3.13t", "lib64/python3.13t/os.py", "lib64/python3.13t/site-packages/x",
                         "lib/python3.13t/site-packages/x")
    same(_python(h, "--python", wide), {"version": "3.13", "search_path": [f"/opt/f/{lib}/python3.13t/site-packages"
                                                                           for lib in ("lib64", "lib")]})
    _installation("/opt/v", "python", "lib/python3.12/site-packages/x")
    for shares, more in (("false", []), ("True", [user, own])):
        write("/opt/v/pyvenv.cfg", f"odd\nhome = /opt/p/bin\nInclude-System-Site-Packages = {shares}\n")
        same(_python(h, "--python", "/opt/v"), {"kind": "venv", "search_path": ["/opt/v/lib/python3.12/site-packages", *more]})

    write("/opt/two/python2.7", "", 0o755)
    os.symlink("python2.7", "/opt/two/python")
    write("/opt/two/python3", "", 0o644)
    same(_python(h, env=["PATH=/opt/two:/opt/v/bin:/usr/local/bin"])["interpreter"], "/opt/v/bin/python")
    same(answer(h, "check", prefix=("env", "PATH=/usr/local/bin"))["probe"]["python"]["status"], "absent")


def python_behind_a_shim_is_asked(h):
    _host(h)
    site = h.jax()
    write("/opt/c/conda-meta/x", "")
    write("/opt/c/lib/python3.9/EXTERNALLY-MANAGED", "")

    def shim(*rows):
        text = "\\n".join(("noise", "tpudoctor-layout", *rows))
        write("/opt/shims/python3", f'#!/bin/sh\necho "$PWD $HOME $PYENV_VERSION $SECRET" >>/tmp/ran\nprintf "{text}"\n', 0o755)
        return answer(h, "check", *PATIENT, "--python", "/opt/shims/python3", prefix=("env", "PYENV_VERSION=7", "SECRET=x"))

    same(shim("3.9", "/opt/c", "/opt/c", "/opt/c/bin/python", "", ".", site, "/none", site, "")["facts"]["python"],
         {"asked": True, "version": "3.9", "prefix": "/opt/c", "kind": "conda", "interpreter": "/opt/c/bin/python",
          "externally_managed": True, "search_path": [site], "libtpu": {"state": "ok"}})
    same(taken("/tmp/ran"), ["/tmp /home/alice 7 "])
    same(shim("3.9", "/opt", "/opt", "", site)["facts"]["python"],
         {"kind": "system", "interpreter": "/opt/shims/python3", "externally_managed": False, "search_path": [site]})
    same(shim("3.9", "/opt", "/usr", "", site)["facts"]["python"]["kind"], "venv")
    same(shim("3.9", "/opt", "/opt", "")["probe"]["python"], {"status": "error", "reason": saying("exited with status 0")})
    same(_python(h, env=["PYTHONHOME=/usr"])["asked"], True)


def root_starts_a_shim_only_if_nobody_else_can_change_it(h):
    _host(h)
    for name in ("plain", "sticky", "world", "group", "roots-group", "owned", "writable"):
        write(f"/opt/{name}/python3", "#!/bin/sh\necho ran >>/tmp/ran\n", 0o757 if name == "writable" else 0o755)
    for name, mode, uid, gid in (("sticky", 0o1777, 0, 0), ("world", 0o757, 0, 0), ("group", 0o775, 0, 1500),
                                 ("roots-group", 0o775, 0, 0), ("owned", 0o755, 1500, 0)):
        os.chmod(f"/opt/{name}", mode)
        os.chown(f"/opt/{name}", uid, gid)
    for name, target in (("to-plain/python3", "../plain/python3"), ("to-owned/python3", "/opt/owned/python3"),
                         ("world/good", "/opt/plain"), ("world/python", "/opt/plain/python3"),
                         ("through/python3", "/opt/world/python"), ("folder", "owned")):
        os.makedirs(os.path.dirname(f"/opt/{name}"), exist_ok=True)
        os.symlink(target, f"/opt/{name}")
    for name in "plain sticky roots-group to-plain world group owned writable to-owned world/good through folder".split():
        h.run("tpudoctor", "check", *PATIENT, "--python", f"/opt/{name}/python3", user="root")
        same(bool(taken("/tmp/ran")), name in ("plain", "sticky", "roots-group", "to-plain"), name)


def packages_are_found_by_their_records_and_their_code(h):
    _host(h)
    site = h.venv(*JAX, "jax-cuda12-plugin==0.10.2", "jax-metal==0.1", "jax-rocm60-pjrt==0.4", "torch_xla==2.9.0+libtpu",
                  "tensorflow-tpu==2.18.0", "torch==2.9.0", "flax==0.8.0", "keras==3.0", "keras==3.1", "vllm==0.9")
    write(f"{site}/tensorflow_tpu-2.18.0.dist-info/entry_points.txt", "start_grpc_tpu_worker = x\n")
    write(f"{site}/jaxlib-0.10.2.dist-info/INSTALLER", "uv\n")
    write(f"{site}/jaxlib-0.10.2.dist-info/direct_url.json",
          json.dumps({"url": "file:///j", "vcs_info": {"commit_id": "ab" * 20}}))
    write(f"{site}/vllm-0.9.dist-info/METADATA", "\ufeffversion: 0.9\nVersions: 1\nRequires-Dist: jax>=9\nRequires-Dist: six\n"
          "Requires-Dist: torch; extra == 'a'\nRequires-Dist: jaxlib<1; extra == 'minimum-jaxlib'\n")
    shutil.rmtree(f"{site}/vllm")
    write(f"{site}/flax-0.8.0.dist-info/METADATA", "Version: 0.8.0\n" + "".join(f"Requires-Dist: {line}\n" for line in (
        "jax>=0.4", "JAXlib<0.5", "jax", "jaxtyping<0", "jax<0.1; python_version < '3'", "jax<0.2; extra == 'old'", "torch<2",
        "libtpu>1", "numpy<1")))
    write(f"{site}/old_thing-1.0-py3.egg-info/PKG-INFO", "Version: 1.5\n")
    write(f"{site}/pathwaysutils/__init__.py", "")
    write(f"{site}/tpu_inference/README", "")
    write(f"{site}/jax_plugins/xla_cuda12/__init__.py", "")
    os.utime(f"{site}/flax-0.8.0.dist-info", (1000, 1000))
    python = _python(h)
    size = os.path.getsize(f"{site}/libtpu/libtpu.so")
    packages = by("name", python["packages"])
    same(packages, {
        "jax": {"version": "0.10.2", "location": site, "installer": "pip", "origin": "", "commit": "", "importable": True,
                "minimum_jaxlib": "0.10.1", "libtpu_size": None, "tpu_worker_script": False,
                "requirements": ["numpy>=2.0", saying("jaxlib<="), saying("jaxlib>=", "tpu"), saying("libtpu==0.0.42.*")]},
        "jaxlib": {"installer": "uv", "origin": "file:///j", "commit": "ab" * 6}, "libtpu": {"libtpu_size": size},
        "jax-cuda12-plugin": {"importable": True}, "jax-metal": {"version": "0.1"}, "jax-rocm60-pjrt": {"version": "0.4"},
        "tensorflow-tpu": {"tpu_worker_script": True, "importable": True}, "keras": {"version": "3.1"},
        "vllm": {"version": "0.9", "importable": False, "requirements": ["jax>=9", saying("minimum")]},
        "pathwaysutils": {"version": "", "importable": True, "location": site}})
    same((len(python["packages"]), {"flax", "tpu-inference"} & set(packages)), (13, set()))
    same(python, {"jax_plugins": ["xla_cuda12"], "libtpu_module": True, "shadows": [],
                  "libtpu": {"path": f"{site}/libtpu/libtpu.so", "state": "ok", "size": size},
                  "bundled_libtpu": {"path": f"{site}/torch_xla/lib/libtpu.so", "state": "ok"},
                  "distributions": saying("flax==0.8.0", "old-thing==1.5", "requests==2.32.5")})
    same([list(demand.values())[:4] for demand in python["demands"] if demand["name"] == "flax"],
         [["flax", "0.8.0", "jaxlib", "<0.5"], ["flax", "0.8.0", "torch", "<2"], ["flax", "0.8.0", "libtpu", ">1"],
          ["flax", "0.8.0", "jaxtyping", "<0"], ["flax", "0.8.0", "numpy", "<1"]])
    same(by("name", python["installations"])["flax"], {"version": "0.8.0", "time": 1000})
    same("old-thing" in by("name", python["installations"]), False)

    write("/opt/src/jax/__init__.py", "")
    write("/opt/src/numpy.py", "")
    h.install("/opt/src", "jaxlib==0.4.1")
    os.unlink(f"{site}/libtpu/__init__.py")
    python = _python(h, env=["PYTHONPATH=/opt/src"])
    same(by("name", python["packages"]), {"jax": {"version": "", "location": "/opt/src", "requirements": [], "importable": True},
                                          "jaxlib": {"version": "0.4.1", "location": "/opt/src"},
                                          "libtpu": {"importable": False}})
    same(python, {"shadows": ["/opt/src/numpy.py"], "libtpu_module": False, "libtpu": {"state": "ok"}})
    for path in ("jax/__init__.py", "keras.py", "vllm.py", "torch/notes"):
        write(f"/tmp/{path}", "")
    same(_python(h)["shadows"], ["/tmp/jax", "/tmp/keras.py"])
    write(f"{site}/jax-0.10.2.dist-info/direct_url.json", '{"url": "file:///tmp"}')
    same((_python(h)["shadows"], _python(h, env=["PYTHONSAFEPATH=1"])["shadows"]), (["/tmp/keras.py"], []))
    write("/opt/app/train.py", "exit(1)\n")
    write("/opt/app/torch.py", "")
    for command, shadows in ((["/opt/app/train.py"], ["/opt/app/torch.py"]),
                             (["-c", "1/0", "/opt/app/train.py"], ["/tmp/keras.py"])):
        h.run("tpudoctor", "run", *PATIENT, "--force", "--json", "-o", "/tmp/result", "--", "python3", *command)
        same(json.loads(Path("/tmp/result").read_text())["facts"]["python"]["shadows"], shadows, command)


def other_environments_and_projects_are_found(h):
    _host(h)
    h.venv()
    places = ["/tmp/.venv", "/tmp/venv", "/tmp/.pixi/envs/default", "/home/alice/tpu-venv-2", "/home/alice/app/.venv",
              "/home/alice/work", "/home/alice/.virtualenvs/a", "/opt/b"]
    for place in places:
        h.venv("jax==0.10.2", "numpy==2.3.4", path=place, activate=False)
    h.install("/home/alice/miniconda3/envs/c/lib/python3.9/site-packages", "torch_xla==2.9.0")
    os.mkdir("/home/alice/miniconda3/envs/c/conda-meta")
    h.install("/home/alice/unmarked/lib/python3.9/site-packages", "jax==0.10.2")
    h.venv("numpy==2.3.4", path="/home/alice/without", activate=False)

    def nearby(*args, env=()):
        return [list(found.values())[:3] for found in facts(h, *args, prefix=("env", *env))["nearby"]["envs"]]

    same(sorted(nearby()), sorted([["/home/alice/miniconda3/envs/c", "conda", ["torch-xla"]],
                                   *([place, "venv", ["jax"]] for place in places)]))
    same([found[0] for found in nearby("--python", "/opt/b")], ["/home/alice/tpu-venv-2"])
    same(len(nearby("--python", "/opt/b", "--framework", "torch")), len(places))
    h.venv("jax==0.10.2", path="/srv/far", activate=False)
    for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
        same(nearby(env=[f"{name}=/srv/far"])[0][0], "/srv/far", name)

    system = _installation("/opt/p", "python3.12", "lib/python3.12/os.py")
    for tool, python in (("poetry", "/tmp/.venv"), ("uv", "/tmp/.venv"), ("pixi", "/tmp/.pixi/envs/default")):
        write(f"/tmp/{tool}.lock", "")
        same(_python(h, "--python", python), {"project": "/tmp", "project_tool": tool})
    same((_python(h, "--python", system)["project_tool"], _python(h, "--python", "/tmp/venv")["project"]), ("uv", ""))
    same([found[0] for found in nearby("--python", system)], places[:3])
    h.install("/opt/p/lib/python3.12/site-packages", "jax==0.10.2")
    same(_python(h, "--python", system)["project"], "")
    same(said(h, "check")[1], saying("not active", "--python /tmp/.venv", "[jaxlib"))
    same(said(h, "check", "--redact")[1] + said(h, "check", "--python", system)[1], saying(never=["not active"]))


def run_finds_the_python_of_its_command(h):
    _host(h)
    h.jax()
    for place in ("/opt/app/.venv", "/opt/app/.pixi/envs/default", "/opt/conda", "/opt/conda/envs/a", "/opt/loose/.venv"):
        h.venv(*JAX, path=place, activate=False)
    locked = '\n[[package]]\nname = "jax"\nversion = "{}"\n'
    for name, text in (("pyproject.toml", ""), ("uv.lock", locked.format("0.4.0") + locked.format("0.10.2")), ("pixi.lock", ""),
                       ("poetry.lock", ""), ("sub/plain.py", ""), ("sub/own.py", "# /// script\n")):
        write(f"/opt/app/{name}", text)
    for tool in ("uv", "pixi", "poetry", "conda", "pdm"):
        write(f"/usr/local/bin/{tool}", "#!/bin/sh\nexit 1\n", 0o755)
    write("/opt/direct", "#!/opt/conda/bin/python -u\nexit(1)\n", 0o755)
    for name, quote in (("long", ""), ("quoted", '"')):
        write(f"/opt/{name}", f"#!/bin/sh\n'''exec' {quote}/opt/conda/bin/python{quote} \"$0\" \"$@\"\n' '''\nexit(1)\n", 0o755)

    def judged(command, prefix, folder="/opt/app/sub"):
        h.run("bash", "-c", f"cd {folder}; tpudoctor run --probe-timeout 30 --force --json -o /tmp/result -- {command}")
        same(json.loads(taken("/tmp/result")[0])["facts"].get("python", {}).get("prefix"), prefix, command)

    project = "/opt/app/.venv"
    for command, prefix in (
        ("uv run plain.py", project), ("uv -q run --frozen --extra tpu python", project), ("uv run own.py", None),
        ("uv run --with x python", None), ("uv tool", None), ("uv run", None), ("env UV_ISOLATED=1 uv run x", None),
        ("env UV_NO_PROJECT=1 uv run x", None), ("env UV_PROJECT_ENVIRONMENT=/opt/conda uv run x", "/opt/conda"),
        ("pixi run x", "/opt/app/.pixi/envs/default"), ("pixi run -e gpu x", None), ("pixi shell x", None), ("pixi run", None),
        ("poetry run x", VENV), ("env -u VIRTUAL_ENV poetry run x", project), ("pdm run x", None),
        ("conda run --live-stream -p /opt/conda/envs/a x", "/opt/conda/envs/a"), ("conda run x -p /opt/conda", None),
        ("env CONDA_EXE=/opt/conda/bin/conda conda run -n a x", "/opt/conda/envs/a"), ("conda run -q -n", None),
        ("env MAMBA_ROOT_PREFIX=/opt/conda conda run --name=base x", "/opt/conda"),
        ("/opt/direct", "/opt/conda"), ("/opt/long", "/opt/conda"), ("/opt/quoted", "/opt/conda"),
        ("python3 -S -c 1/0", None), ("nice -n 1 timeout 20 /opt/direct", "/opt/conda"),
    ):
        judged(command, prefix)
    for command, prefix in (("uv run --project /opt/app x", project), ("uv --directory=/opt/app run x", project),
                            ("env UV_PROJECT=/opt/app uv run x", project), ("env UV_WORKING_DIR=/opt/app uv run x", project),
                            ("uv run x", VENV), ("env -u VIRTUAL_ENV uv run x", "/opt/loose/.venv")):
        judged(command, prefix, "/opt/loose")
    os.utime("/opt/app/uv.lock", (1, 1))
    judged("uv run x", None)
    write("/opt/app/uv.lock", locked.format("0.4.0"))
    for command, prefix in (("uv run x", None), ("uv run --no-sync x", project), ("env UV_NO_SYNC=1 uv run x", project)):
        judged(command, prefix)


def the_python_of_a_notebook_or_a_named_process_is_judged(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.venv(*JAX, path="/opt/kernel", activate=False)
    call = ("/opt/kernel/bin/python", "-c", "import subprocess, sys; subprocess.call(sys.argv[2:])")
    seen = facts(h, prefix=(*call, "/x/ipykernel_launcher.py"))
    same(seen, {"caller": {"pid": seen["subject"]["lineage"][1], "notebook": True, "interpreter": call[0],
                           "replaced_libraries": []},
                "python": {"prefix": "/opt/kernel"}})
    same(facts(h, prefix=(*call, "train.py")), {"caller": {"pid": None, "notebook": False}, "python": {"prefix": VENV}})
    job = h.start(call[0], "-c", "print(flush=True); import time; time.sleep(99)", stdout=-1)
    job.stdout.readline()
    same(facts(h, "--pid", str(job.pid)), {"caller": {"pid": job.pid, "notebook": False}, "python": {"prefix": "/opt/kernel"}})


def a_librarys_demands_are_read_as_pip_reads_them(h):
    _host(h)
    site = h.venv(*JAX)
    unmet = ["jax==0.10", "jax!=0.10.2", "jax<0.10.2", "jax>0.10.2", "jax<=0.10.2rc1", "jax>=0.10.2.post1", "jax>=0.10.2-1",
             "jax~=0.9.1", "jax~=0.10.3", "jax!=0.10.*", "jax>=1!0.1", "jax==0.10.2+a", "jax===0.10.2.0", "jax<=V0.10.2.dev",
             "jax [a] (>=1, <2)", "jax @ https://example.org/jax-0.9%2Ba-py3-none-any.whl", "jax<0.1; os_name != 'nt'",
             "jax<0.1; 'win' not in sys_platform", "jax<0.1; extra == 'a' or (python_version >= '3' and os_name == \"posix\")",
             "jax<0.1; " + " and ".join(["(os_name == 'posix')"] * 20), "jax<0.1; " + "(" * 15 + "os_name == 'posix'" + ")" * 15]
    met_or_void = ["jax==0.10.2.0", "jax<=0.10.2", "jax>=0.10.2", "jax>0.10.2a1", "jax~=0.10.2", "jax~=0.9", "jax==0.*",
                   "jax===0.10.2", "jax~=1", "jax=1", "jax>=1.*", "jax>=1x", "jax==1+", "jax[a>=1",
                   "jax @ https://example.org/jax",
                   "jax<0.1; os_name == 'nt'", "jax<0.1; 'win' in sys_platform", "jax<0.1; os_name < 'a'", "jax<0.1; odd != 'a'",
                   "jax<0.1; os_name != 'a", "jax<0.1; (os_name != 'a'", "jax<0.1; os_name != 'a' x",
                   "jax<0.1; os_name != 'a' and extra == 'a'", "jax<0.1; (extra == 'a') and os_name != 'a'",
                   "jax<0.1; " + "(" * 16 + "os_name == 'posix'" + ")" * 16]
    lines = unmet + met_or_void
    for number, line in enumerate(lines):
        write(f"{site}/lib{number}-{number}.dist-info/METADATA", f"Version: {number}\nRequires-Dist: {line}\n")
    same([lines[int(demand["version"])] for demand in _python(h)["demands"]], unmet)
