"""Below a limit the answer is whole. Past it, the answer is a refusal or `unknown`."""

import json
import os
import shutil
import uuid
from pathlib import Path

from host import has, lacks, require, write
from packages import JAX

PATIENT = ("--probe-timeout", "60")


def _record(site, entry, name, version, headers=""):
    write(f"{site}/{entry}", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}\n")


def a_holder_behind_hundreds_is_found(h):
    h.tpu("v5e", holdable=True)
    h.jax()
    h.run("bash", "-c", f"exec 3<>{h.nodes[0]}; for i in $(seq 600); do sleep 99 >/dev/null 2>&1 & done", timeout=60)
    pid = h.hold(nodes=h.nodes[2:3], lock=False)
    h.env.update(TPU_VISIBLE_CHIPS="2", TPU_CHIPS_PER_PROCESS_BOUNDS="1,1,1", TPU_PROCESS_BOUNDS="1,1,1")
    has(h.text("check", *PATIENT, code=1), f"PID {pid} (alice, python3 /opt/job/train.py")


def thousands_of_distributions_are_saved_and_compared(h):
    h.tpu("v5e")
    site = h.jax()
    for n in range(5000):
        os.mkdir(f"{site}/lib_{n}-1.0.dist-info")
    _record(site, "six-1.0.egg-info/PKG-INFO", "six", "1.0")
    _record(site, "toml.egg-info", "toml", "0.1")
    h.text("check", *PATIENT, "--json", "-o", "/tmp/good.json", code=0)
    h.text("diff", *PATIENT, "/tmp/good.json", code=0)
    shutil.rmtree(f"{site}/six-1.0.egg-info")
    os.rmdir(f"{site}/lib_4999-1.0.dist-info")
    _record(site, "toml.egg-info", "toml", "0.2")
    has(h.text("diff", *PATIENT, "/tmp/good.json", code=1), "six is gone", "lib-4999 is gone", "from 0.1 to 0.2")


def a_requirement_behind_a_long_licence_counts(h):
    h.tpu("v5e")
    licence = "License: Terms\r\n" + "        These are the terms.\r\n        \r\n" * 20000
    site = h.jax()
    _record(site, "old-1.0.dist-info/METADATA", "old", "1.0", licence + "Requires-Dist: jax<0.5\r\n\r\nRequires-Dist: jaxlib<0.1")
    demands = h.result("check")["facts"]["python"]["demands"]
    require([demand["needs"] for demand in demands] == ["jax"], demands)
    path = Path(site, "jax-0.10.2.dist-info/METADATA")
    path.write_text("License: x\n" + "        terms\n" * 1_400_000 + path.read_text())
    has(h.text("check", *PATIENT, code=3), "File too large")


def diff_says_what_it_could_not_see(h):
    h.tpu("v5e")
    h.venv(*JAX)
    write("/opt/shims/python3", "#!/bin/sh\nexit 1\n", 0o755)
    h.env["PATH"] = "/opt/shims:" + h.env["PATH"]
    h.text("check", "--json", "-o", "/tmp/good.json", code=3)
    has(h.text("diff", "/tmp/good.json", code=3), "not everything could be compared", "python")
    require(json.loads(h.text("diff", "/tmp/good.json", "--json", code=3))["same"] is False, "it says `same`")
    has(h.text("diff", code=3), "could not be seen")


def a_padded_result_is_refused(h):
    write("/tmp/padded.json", h.text("check", "--json", code=1).rstrip()[:-1] + ',"pad":[' + "0," * 7_000_000 + "0]}")
    has(h.text("check", "--from", "/tmp/padded.json", code=2), "too large")


def diff_sees_a_new_commit_and_does_not_vouch_for_a_masked_value(h):
    h.tpu("v5e")
    h.jax()
    record = next(Path(h.site).glob("jax-*.dist-info")) / "direct_url.json"
    for name, commit in (("old", "a1" * 20), ("new", "b2" * 20)):
        write(record, json.dumps({"url": "https://example.com/jax", "vcs_info": {"commit_id": commit}}))
        write(f"/tmp/{name}.json", json.dumps(h.result("check")))
    has(h.text("diff", "/tmp/old.json", "/tmp/new.json", code=1), "commit changed from a1a1a1a1a1a1 to b2b2b2b2b2b2")
    for name in ("old", "new"):
        h.env["XLA_FLAGS"] = f"--xla_dump_to=/tmp/{uuid.uuid4()}"
        write(f"/tmp/{name}.json", json.dumps(h.result("check")))
    has(h.text("diff", "/tmp/old.json", "/tmp/new.json", code=3), "masked part")


def a_plan_of_slice_is_never_shown_as_redacted(h):
    lacks(h.text("slice", "--tpu", "acme-pod", "--zone", "us-east5-b", "--dry-run", "--redact", code=2), "acme")
