"""What each release gave keeps working. The files of tests/compat were saved by that release: never edit them."""

import json
import re
from pathlib import Path

from cases_slice import _results
from host import has, require, write

RELEASES = Path(__file__).resolve().parents[1] / "compat"
INTERFACES = [json.loads(path.read_text()) for path in RELEASES.glob("*.json")]
FILES = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in sorted(RELEASES.glob("*/*"))}
# Each line of a .jsonl file is one result. A slice's summary holds no facts, so its inputs are saved beside it.
SLICES = [json.loads(line) for name in FILES if name.endswith("/slice.jsonl") for line in FILES[name].splitlines()]
SAVED = {f"{name}:{number}" if name.endswith(".jsonl") else name: data
         for name in FILES if not name.endswith("/slice.jsonl")
         for number, data in enumerate(FILES[name].splitlines() if name.endswith(".jsonl") else [FILES[name]], 1)}


def _keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in _keys(item, prefix)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (prefix + name, *_keys(item, f"{prefix}{name}."))}
    return set()


def _kept(old, new):
    """Whether all of `old` is in `new`, which may have more keys and items."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and _kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(old) <= len(new) and all(map(_kept, old, new))
    return old == new


def _judgement(result):
    findings = [(f["id"], f["severity"], f["caused_by"]) for f in result["findings"]]
    return result["verdict"], result["diagnosis"], findings


def _corrected(old):
    """Earlier releases called a log ok without proof that its run had finished. That is unknown now."""
    judged_a_log = "log" in old["facts"] and not old["options"].get("watching") and not old["options"].get("launching")
    verdict, *rest = _judgement(old)
    # Machines without a TPU print the oldest lock message too, so it no longer decides.
    if [hit["signature"] for hit in old["facts"].get("log", {}).get("hits", [])] == ["lock-oldest"]:
        return "unknown", None, [("holder-hidden", "warning", None)]
    # Abseil only logs that a flag is retired.
    if [hit["signature"] for hit in old["facts"].get("log", {}).get("hits", [])] == ["retired-flag"]:
        return "unknown", None, [("flag-invalid", "warning", None)]
    return ("unknown" if judged_a_log and verdict == "ok" else verdict, *rest)


def saved_results_and_reports_open_whole(h):
    require(len(SAVED) > 700, "the saved results are missing")
    faults = []
    for name, data in SAVED.items():
        old = json.loads(re.search(rb'^\{"schema".*', data, re.M)[0])
        new = json.loads(h.run("tpudoctor", "check", "--json", "--from", "-", stdin=data).stdout)
        faults += [f"{name}: {part} changed" for part in ("facts", "options", "probes", "host", "frameworks")
                   if not _kept(old[part], new[part])]
        faults += [f"{name}: no key {key}" for key in _keys(old) - _keys(new)]
        if _corrected(old) != _judgement(new):
            faults.append(f"{name}: {_judgement(old)} became {_judgement(new)}")
    require(not faults, "\n".join(faults))


def saved_workers_give_the_same_slice(h):
    require(SLICES, "the saved slices are missing")
    for number, saved in enumerate(SLICES):
        for name, text in saved["files"].items():
            write(f"/tmp/{number}/{name}", text)
        old, new = saved["result"], h.result("slice", f"/tmp/{number}")
        require(_judgement(old) == _judgement(new), f"{_judgement(old)} became {_judgement(new)}")
        require(old["workers"] == new["workers"] and _keys(old) <= _keys(new), f"slice {number} has changed")


def a_message_of_a_later_release_is_not_dropped_silently(h):
    result = json.loads(SAVED["d5bbc38/explain_each_message.jsonl:1"])
    result["facts"]["log"]["hits"][0]["signature"] = "not-known-yet"
    result["facts"]["log"]["ending"]["traceback"] = []
    has(h.text("check", "--from", "-", code=3, stdin=json.dumps(result).encode()), "not-known-yet", "newer tpudoctor")


def commands_and_options_stay(h):
    for interface in INTERFACES:
        for command, released in interface["commands"].items():
            words = re.findall(r"[\w-]+", h.text(command, "--help", code=0))
            gone = set(released["options"].split() + released["formats"].split()) - set(words)
            require(not gone, f"{command} has lost {gone}")
    for form in (["-o=/tmp/out"], ["--output=/tmp/out"], ["-o", "/tmp/out"]):
        h.text(*form, "check", "--probe-timeout", "5s", code=1)
        Path("/tmp/out").unlink()


def rules_keys_and_metrics_stay(h):
    _results(h, busy=[1])
    write("/tmp/old.json", SAVED["0.1.0/healthy_7x.json"].decode())
    arguments = {"diff": ["/tmp/old.json"], "slice": ["/tmp/r"]}
    metrics = re.sub(r'="[^"]*"', "", h.text("check", "--format", "prometheus", code=1)).split()
    rules = [rule["id"] for rule in json.loads(h.text("rules", "--json", code=0))["rules"]]
    for interface in INTERFACES:
        gone = (set(interface["metrics"]) - set(metrics)) | (set(interface["rules"].split()) - set(rules))
        for command, keys in interface["keys"].items():
            now = json.loads(h.run("tpudoctor", command, *arguments.get(command, []), "--json").stdout)
            gone |= {f"{command}: {key}" for key in set(keys.split()) - _keys(now)}
        require(not gone, f"gone: {gone}")
