"""The real uv, and the real argument parsers of gcloud and kubectl. A host's only network is its loopback."""

import http.server
import json
import os
import re
import threading
from pathlib import Path

from host import has, lacks, mknod, require, write
from packages import JAX

TOOLS = os.environ["TOOLS_ENV"] + "/bin"
VALUES = "ZONE=z TPU_NAME=t MACHINE_TYPE=m DEPLOYMENT=d CONTAINER=c"


def _sh(h, script):
    done = h.run("bash", "-c", f"PATH=$PATH:{TOOLS}; {VALUES}; {script}", timeout=120)
    return (done.stdout + done.stderr).decode()


def _commands(h, *args):
    return [c for f in h.result("check", *args)["findings"] for c in (f["fix"] or {}).get("commands", [])]


def uv_runs_what_was_judged(h):
    h.tpu("v5e")
    mknod("/dev/urandom", (1, 9))
    write("/home/alice/p/pyproject.toml", '[project]\nname = "p"\nversion = "1"\nrequires-python = ">=3.8"\n', owner="alice")
    os.chown("/home/alice/p", 1500, 1500)
    h.env.update(UV_OFFLINE="1", UV_PYTHON="/usr/bin/python3")
    run = "cd ~/p; tpudoctor run -- uv run python -c 'print(6 * 7)'"
    has(_sh(h, run), "chooses its own Python", "42")
    site = _sh(h, "echo ~/p/.venv/lib/*/site-packages").strip()
    h.install(site, *(pin for pin in JAX if "libtpu" not in pin))
    has(_sh(h, run), "[libtpu-missing]", "uv add --project /home/alice/p")
    h.install(site, *(pin for pin in JAX if "libtpu" in pin))
    require(_sh(h, run) == "42\n", "a healthy project was not simply started")
    for way in ("tpudoctor run -- uv run --project ~/p", "tpudoctor run -- uv --directory=/home/alice/p run",
                "UV_PROJECT=~/p tpudoctor run -- uv run"):
        said = _sh(h, way + " python -c 'import sys; print(sys.prefix)'")
        require(said == "/home/alice/p/.venv\n", f"{way}: {said}")


def _prepare_gcloud(h):
    """Without an account, gcloud stops just after it has read its arguments."""
    mknod("/dev/urandom", (1, 9))
    h.env.update(CLOUDSDK_CORE_PROJECT="p", CLOUDSDK_CORE_CHECK_GCE_METADATA="false", GCE_METADATA_ROOT="127.0.0.1:9",
                 CLOUDSDK_CORE_DISABLE_PROMPTS="1", CLOUDSDK_PYTHON=f"{TOOLS}/python")
    # The alpha component is only the root of that track. Its commands come with the rest.
    surface = next(Path(TOOLS).parent.glob("share/google-cloud-sdk*/lib/surface"))
    write(surface / "alpha/__init__.py", "from googlecloudsdk.calliope import base\n"
          "@base.ReleaseTracks(base.ReleaseTrack.ALPHA)\nclass Alpha(base.Group):\n    'Alpha.'\n")


def gcloud_takes_the_printed_commands(h):
    h.tpu("v6e", workers=2)
    h.jax()
    _prepare_gcloud(h)
    h.metadata["preempted"] = "TRUE"
    commands = _commands(h)
    h.metadata["attributes/tpu-env"] = "TPU_ACCELERATOR_TYPE: 'v6e-4'\nZONE: 'z'\n"
    commands += _commands(h)
    commands.append(h.text("slice", "--tpu", "t", "--internal-ip", "--zone", "z", "--dry-run", code=0))
    commands = [command for command in commands if command.startswith("gcloud")]
    require(len(commands) == 4, commands)
    for command in commands:
        has(_sh(h, command), "active account")
    has(_sh(h, commands[-1].strip() + " --batch-size=2"), "--batch-size")


def gcloud_takes_what_collecting_and_copying_run(h):
    """A go-between hands each call to the real gcloud, and then answers that tpudoctor is missing."""
    _prepare_gcloud(h)
    write("/usr/local/bin/gcloud", f"""#!/bin/sh
{TOOLS}/gcloud "$@" 2>&1 | grep -q 'active account' && echo taken >>/tmp/calls || echo "refused: $*" >>/tmp/calls
case "$*" in *"tpudoctor check"*) echo 'bash: tpudoctor: command not found'; exit 127;; esac
""", 0o755)
    for way in ("--tpu t --jobs 8 --tunnel-through-iap", "--queued-resource q --jobs 8 --tunnel-through-iap",
                "--instances a --tunnel-through-iap"):
        _sh(h, f"tpudoctor slice {way} --zone z --copy")
    calls = Path("/tmp/calls").read_text()
    require(calls.split() == ["taken"] * 11, calls)


def kubectl_takes_the_printed_commands(h):
    h.tpu("v6e", nodes=False)
    h.container(KUBERNETES_SERVICE_HOST="127.0.3.1")
    h.env["KUBERNETES_MASTER"] = "http://127.0.0.1:9"
    commands = _commands(h) + h.text("slice", "--selector", "a=b", "--namespace", "n", "--dry-run", code=0).splitlines()
    commands = [command for command in commands if command.startswith("kubectl")]
    require(len(commands) == 3, json.dumps(commands))
    for command in commands:
        said = _sh(h, command)
        has(said, "refused")
        lacks(said, "unknown flag")


def the_commands_within_sentences_exist(h):
    """Some of them leave out a name, so only an unknown command or flag counts."""
    _prepare_gcloud(h)
    h.env["KUBERNETES_MASTER"] = "http://127.0.0.1:9"
    text = Path("/usr/local/bin/tpudoctor").read_bytes().decode("latin-1")
    commands = set(re.findall(r"`((?:gcloud|kubectl) [^`\0]*)`", text))
    require(len(commands) > 10, commands)
    faults = ("Invalid choice", "unrecognized arguments", "unknown command", "unknown flag")
    has(_sh(h, "gcloud compute tpus nonsense; kubectl describe --nonsense"), faults[0], faults[3])
    for command in commands | {"kubectl delete pod --namespace n p"}:
        lacks(_sh(h, command + (" --help" if "login" in command else "")), *faults)


def _serve_pod(containers):
    """An API server with one Pod, in which no program can be found. Returns its URL and the exec requests."""
    pod = {"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "job-0", "namespace": "n"},
           "spec": {"containers": containers}}
    pages = {
        "/api": {"kind": "APIVersions", "versions": ["v1"]},
        "/apis": {"kind": "APIGroupList", "groups": []},
        "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1",
                    "resources": [{"name": "pods", "kind": "Pod", "namespaced": True, "verbs": ["get", "list"]}]},
        "/api/v1/namespaces/n/pods": {"kind": "PodList", "apiVersion": "v1", "items": [pod]},
        "/api/v1/namespaces/n/pods/job-0": pod,
    }
    missing = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 500,
               "message": 'exec: "tpudoctor": executable file not found in $PATH'}
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path.split("?")[0])
            requests.extend([self.path] if "/exec?" in self.path else [])
            data = json.dumps(page or missing).encode()
            self.send_response(200 if page else 500)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}", requests


def kubectl_finds_each_tpu_container_and_copies(h):
    chips = {"limits": {"cpu": "1", "google.com/tpu": "2"}}
    h.env["KUBERNETES_MASTER"], requests = _serve_pod(
        [{"name": "proxy", "resources": {}}, {"name": "one", "resources": chips}, {"name": "two", "resources": chips}])
    said = _sh(h, "tpudoctor slice --selector a=b --namespace n --copy")
    asked = {(path.split("container=")[1].split("&")[0], "stdin=true" in path) for path in requests}
    require(asked == {(name, copying) for name in ("one", "two") for copying in (False, True)}, f"{asked}: {said}")
