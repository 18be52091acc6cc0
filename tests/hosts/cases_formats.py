"""Each format carries the parts of the result that the JSON has."""

import json
import os
import re
from xml.etree import ElementTree

from host import mount, write
from packages import JAX
from values import answer, between, by, recently, said, same, saying

OOM = "XlaRuntimeError: Ran out of memory in memory space hbm\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "/app/train.py", line 7, in <module>\n'


def _sick_host(h):
    """It has a diagnosis, a second error, a warning, an ignored finding and a consequence."""
    h.tpu("v6e", holdable=True, workers=2, worker=1)
    h.jax()
    pid = h.hold(args=("<&>",))
    h.env.update(JAX_PLATFORMS="cpu", TPU_NAME="a")
    os.chmod(h.nodes[0], 0o600)
    os.mkdir("/tmp/tpu_logs")
    write("/sys/kernel/mm/transparent_hugepage/enabled", "always [never]\n")
    write("/tmp/log", "No GPU/TPU found, falling back to CPU\n")
    return pid, ("--log", "/tmp/log", "--ignore", "log-dir-unwritable", "--offline")


def _saved(h, options):
    """A holder's age differs between two checks, and not between two replays."""
    said(h, "check", *options, "--json", "-o", "/tmp/saved")
    return "--from", "/tmp/saved"


def _words(finding):
    fix = finding["fix"] if finding["fix"] and not finding["caused_by"] else {"summary": "", "commands": [], "notes": []}
    return [" ".join(part.split()) for part in (*finding["evidence"], fix["summary"], *fix["commands"], *fix["notes"])]


def _overview(text):
    return {name: mark for mark, name in re.findall(r"^  (ok|warn|FAIL|-|\?) +(\w+)", text, re.M)}


def text_has_one_diagnosis_in_full_and_the_rest_in_brief(h):
    pid, options = _sick_host(h)
    options = _saved(h, options)
    result = answer(h, "check", *options)
    first, *rest = result["findings"]
    brief, full = said(h, *options)[1], said(h, *options, "-v")[1]
    same(brief, saying("TPU v6e, 4 chips. jax 0.10.2, libtpu 0.0.42.1 in ~/venv", f"Diagnosis: {first['title']} [{first['id']}]",
                       *_words(first), *(f"{finding['title']} [{finding['id']}]" for finding in rest), "--verbose gives",
                       "Also wrong:", "Warning:", "Ignored:", f"in use by PID {pid}", "hardware, driver, frameworks",
                       never=["Probes:", "Skipped:", "\x1b", *(f["fix"]["summary"] for f in rest if f["fix"])]))
    same(list(_overview(brief).values()), ["FAIL", "FAIL", "FAIL", "ok", "-"])
    same(list(_overview(full).values()), ["ok", "ok", "FAIL", "ok", "FAIL", "FAIL", "-"])
    same(full, saying("4 chips on the PCI bus", "vfio-pci"))
    same(full.replace("\\\n", ""), saying(*(part for finding in result["findings"] for part in _words(finding)),
                                          *(skipped[key] for skipped in result["skipped"] for key in ("id", "reason")),
                                          "Probes:", never=["--verbose gives", "Possible causes"]))
    same(re.findall(r"^  (\w+) +(\w+) +[\d.]+ ms$", full, re.M), [(probe["name"], probe["status"]) for probe in result["probes"]])
    same((len(re.findall(r"^Skipped:", full, re.M)), len(re.findall(r"^ *Fix:", full, re.M))),
         (len({skipped["reason"] for skipped in result["skipped"]}),
          sum(bool(f["fix"]) and not f["caused_by"] for f in result["findings"])))
    for text in (brief, full):
        same((max(map(len, text.splitlines())), re.findall(r" $|\n\n\n", text, re.M)), (between(70, 80), []))
        same((text.splitlines()[1], "\n\nDiagnosis:" in text, "\n\nFix:" in text), ("", True, True))
    coloured = said(h, *options, "--color", "always")[1]
    same((re.sub(r"\x1b\[[\d;]+m", "", coloured), coloured), (brief, saying("1;31mDiagnosis:", "33mWarning:", "2mIgnored:")))
    same(by("id", result["findings"]), {
        "tpu-busy": {"ignored": False, "fix": {"risk": "ends-process", "steps": [{"action": "end-process"}]}},
        "platform-forced-cpu": {"frameworks": ["jax"], "fix": {"risk": "none", "snippet": None, "steps": [
            {"action": "unset-variable", "risk": "none", "language": "shell", "optional": False, "label": None}]}},
        "log-dir-unwritable": {"ignored": True}})
    same(result, {"host": {"generation": "v6e", "chips": 4, "worker": 1, "workers": 2, "name": "t1v-n-5eedf00d-w-1"},
                  "frameworks": {"jax": {"would_start": False}}, "ending": None,
                  "probes_not_run": {"metadata": saying("offline")}})


def text_says_what_is_known_of_a_host_without_a_fault(h):
    same(said(h, "check"), (1, saying("No local TPU.")))
    h.tpu("v5e")
    h.venv()
    same((said(h)[1], said(h, "--format", "line")[1]),
         (saying("no framework for it yet"), "ok: TPU v5e, 4 chips; no framework; not checked: chip-fault\n"))
    h.install(h.site, *JAX)
    same(said(h), (0, saying("/dev/vfio/0-3", "none seen", "tpudoctor verify", "Without root", "Not checked: chip-fault,",
                             never=["Not seen"])))
    same((list(_overview(said(h)[1]).values()), said(h, user="root")[1]),
         (["ok"] * 7, saying("holders none ", never=["none seen"])))
    same(answer(h, "check")["frameworks"], {"jax": {"would_start": True}})
    same(said(h, "--pid", "holder")[1], saying("No process was seen to hold the chips"))
    same(said(h, "--pid", "1", user="root")[1], saying("This check is for PID 1 of root", never=["No process was"]))
    write("/tmp/log", "Training complete\n")
    same(said(h, "--log", "/tmp/log"), (0, saying("No error found on the host, and the log shows")))
    h.metadata["maintenance-event"] = "TERMINATE_ON_HOST_MAINTENANCE"
    same((said(h, "--format", "line")[1], "warn" in _overview(said(h)[1]).values()), (saying("ok: TPU v5e, 4 chips; "), True))
    h.metadata["maintenance-event"] = "NONE"
    write("/opt/shims/python3", "#!/bin/sh\nexit 1\n", 0o755)
    h.env["PATH"] = "/opt/shims:" + h.env["PATH"]
    same(said(h), (3, saying("could not be seen", "Not seen:", "not everything could be seen")))
    same((list(_overview(said(h)[1]).values()).count("?"), said(h, "--only", "tpu-busy")[0]), (1, 0))
    same(said(h, "--format", "line")[1], "unknown: the python probe failed (error)\n")
    same(said(h, "--format", "prometheus")[1], saying('probe_success{probe="python"} 0', never=['finding{rule="libtpu-missing"']))
    suite = ElementTree.fromstring(said(h, "--format", "junit")[1])
    same((suite.get("errors"), suite.findtext(".//error")), ("1", saying("Not seen")))
    for base in h.functions:
        os.unlink(f"{base}/driver")
    same(said(h, "-v")[1], saying("no driver yet"))
    mount("-t", "tmpfs", "tmpfs", "/sys")
    same((said(h)[1], said(h, "report")[1]), (saying("The hardware could not be seen"), saying("**Chips:** `not seen`")))
    same(said(h, "--format", "prometheus")[1], saying(never=["tpudoctor_chips"]))


def junit_and_prometheus_agree_with_the_json(h):
    options = _saved(h, _sick_host(h)[1])
    result = answer(h, "check", *options)
    findings, skipped = by("id", result["findings"]), by("id", result["skipped"])
    suite = ElementTree.fromstring(said(h, *options, "--format", "junit")[1])
    cases = {case.get("name"): case for case in suite.iter("testcase")}
    for name, finding in findings.items():
        fails = finding["severity"] == "error" and not finding["ignored"]
        fix = finding["fix"] or {"summary": "", "commands": []}
        same((cases[name][0].tag, cases[name][0].text), ("failure" if fails else "system-out", saying(
            *finding["evidence"], fix["summary"], *(" ".join(command.split()) for command in fix["commands"]))), name)
    for name, reason in (*((name, skip["reason"]) for name, skip in skipped.items() if name not in findings),
                         ("job-stopped", saying("why")), ("worker-drift", saying("slice"))):
        same(cases[name].find("skipped").get("message"), reason, name)
    same((len(cases["no-tpu"]), len(cases["device-oom"]), cases["log-dir-unwritable"][0].text), (0, 0, saying("ignored:")))
    same(suite.attrib, {name: str(len(suite.findall(f".//{tag}"))) for name, tag in (
        ("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))})
    same(said(h, "--format", "junit")[1], saying('name="device-oom"><skipped message="this rule needs a log'))

    text = said(h, *options, "--format", "prometheus")[1]
    gauges = {name: int(value) for name, value in re.findall(r"^tpudoctor_(\S+) (\d+)$", text, re.M)}
    same(gauges, {'verdict{verdict="ok"}': 0, 'verdict{verdict="problem"}': 1, 'verdict{verdict="unknown"}': 0,
                  'chips{generation="v6e"}': 4, "last_run_timestamp_seconds": recently(), 'finding{rule="no-tpu"}': 0,
                  **{f'finding{{rule="{name}"}}': 0 if f["ignored"] else ["info", "warning", "error"].index(f["severity"]) + 1
                     for name, f in findings.items()}})
    same(re.findall(r'probe="(\w+)"} 1', text), [name for name in result["probe"] if name != "kernel_log"])
    same(set(re.findall(r"^# TYPE tpudoctor_(\w+) gauge", text, re.M)), {name.split("{")[0] for name in gauges})
    same([name for name in ("worker-drift", *skipped) if f'finding{{rule="{name}"' in text and name not in findings], [])


def a_report_has_each_section_and_fits_an_issue(h):
    pid, options = _sick_host(h)
    write("/tmp/log", "No GPU/TPU found, falling back to CPU\n" + TRACEBACK + "\tf()\nKeyError: 1\n")
    h.env["KUBERNETES_SERVICE_HOST"] = "127.0.0.1"
    saved = _saved(h, options)
    result = answer(h, "check", *saved)
    done = h.run("tpudoctor", "report", *saved, "--no-redact")
    prose, folded = done.stdout.decode().split("<details>")
    same(prose.replace("\\\n", ""), saying(
        "## Diagnosis:", "#### warning, ignored:", *(f"(`{finding['id']}`)" for finding in result["findings"]),
        *(part for finding in result["findings"] for part in _words(finding)), *result["notes"], "`TPU v6e, 4 chips.",
        "### How the run ended", 'line 7, in <module> f() KeyError: 1 ```', "### Hardware and driver - **Chips:** `4 x v6e`",
        "**Accelerator type:** `v6e-8`", "**Worker:** `1 of 2`", "**Driver:** `vfio-pci`", "**Nodes:** `/dev/vfio/0-3`",
        f"kernel {os.uname().release}`", "**Place:** `Google Cloud, container, Kubernetes`", "### Versions - **Python:** `3.",
        "(venv, /home/alice/venv/bin/python3)", "- `jax 0.10.2`", "### Variables ```text", "JAX_PLATFORMS=cpu",
        f"### Holders - PID {pid} of `alice`, `python3 /opt/job/train.py <&>`, holds `/dev/vfio/0-3`",
        never=["PATH=", "leaves out", "None seen", "\\t"]))
    same((done.stderr.decode(), folded), (saying("before"), saying("--from FILE", '"findings":[{', "</details>")))
    same(h.run("tpudoctor", "report").stderr, b"")
    write("/tmp/log", "No GPU/TPU found, falling back to CPU\n")
    same(said(h, "report", *options)[1], saying("(`cpu-fallback`) This follows from `"))
    same(said(h, "report", own_pids=True, user="root")[1],
         saying("- A hidden process holds `/dev/vfio/0-3`", never=["None seen"]))
    result = answer(h, "check", "--offline")
    result["facts"]["subject"]["variables"] += [{"name": name, "value": "a " * 30000} for name in ("TPU_NAME", "PYTHONPATH")]
    result["facts"]["python"]["shadows"] = [f"/tmp/some/long/folder/{n}/jax.py" for n in range(3000)]
    report = h.run("tpudoctor", "report", "--from", "-", stdin=json.dumps(result).encode()).stdout
    same((len(report), report.decode().split("<details>")[0]),
         (between(9000, 60000), saying("leaves out", "copy of the findings", "the variables", "the `python` facts")))
    same(answer(h, "check", "--from", "-", stdin=report), {"diagnosis": "device-permission",
                                                           "facts": {"subject": {"variables": [], "variables_seen": False}}})


def text_tells_how_a_log_ends(h):
    def explain(text, *options):
        return said(h, "explain", *options, stdin=text.encode())[1]

    chained = TRACEBACK + "OSError: first\n\nDuring handling of the above exception, another exception occurred:\n\n"
    same(explain(chained + TRACEBACK + "KeyError: 1\n"),
         saying("Read 9 lines of standard input.", "How the run ended:", "KeyError: 1", "It began with: OSError: first"))
    same(explain(TRACEBACK + "KeyError: 1\n"), saying("own code"))
    same(explain(TRACEBACK + OOM), saying("The run ended in /app/train.py:7.", "Diagnosis:", never=["How the run", "Probes"]))
    same(explain(TRACEBACK + OOM, "-v"), saying("How the run ended:", never=["began with", "Probes"]))
    same(explain(TRACEBACK + OOM, "--ignore", "device-oom"), saying("Ignored:", "--ignore device-oom"))
    same(explain(TRACEBACK), saying("stops before the traceback's last line"))
    same(explain("E0101 00:00:00.1 7 x.cc:1] odd\n"), saying("An error that is not recognised:", "may have ended the run"))
    same(explain("subprocess.CalledProcessError: x\n"), saying("does not say why"))
    same(explain("RuntimeError: odd\n"), saying("does not recognise the error"))
    same(explain("hello\n"), saying("Nothing in this log shows", "The log stops at line 1: hello", "killed or evicted"))
    same(explain(OOM + "Retrying\nstep 1 loss 2\nTraining complete\n"), saying("shows that the run finished", never=["stops at"]))
    same(explain(OOM + "Retrying\nstep 1 loss 2\nKeyError: 1\n"), saying("Not the cause:", "--verbose gives"))
    same(explain("[rank0]: step 1 loss 2\n[rank1]: KeyError: 1\n"),
         saying("failure is in the output of rank1", never=["fell silent"]))
    same(explain("[rank1]: KeyError: 1\n"), saying(never=["output of rank1"]))
    same(explain("[rank0]: step 1 loss 2\n[rank1]: RuntimeError: Barrier timed out\n"),
         saying("fell silent", "The output of rank0 stops at line 1"))
    same(explain("[rank0]: step 1 loss 2\n[rank1]: step 9 loss 2\n[rank1]: Training complete\n"),
         saying("Some processes finished"))
    for text, line in (("KeyError: 1\n", "unknown: the log shows a failure"), ("hello\n", "unknown: nothing was recognised"),
                       ("Training complete\n", "ok: no error found")):
        same(explain(text, "--format", "line"), saying(line))
    vague = "No GPU/TPU found, falling back to CPU\n"
    candidates = answer(h, "explain", stdin=vague.encode())["findings"][0]["candidates"]
    same(re.findall(r"^    ([a-z-]+), if ", explain(vague), re.M), candidates[:6])
    same(re.findall(r"^    ([a-z-]+), if ", explain(vague, "-v"), re.M), candidates)
    same((explain(vague), explain(vague, "--format", "markdown")),
         (saying("Possible causes", f"and {len(candidates) - 6} more"), saying("Possible causes: " + ", ".join(candidates))))
    for n in range(8):
        write(f"/tmp/logs/{n}.log", "step 5 loss 2\n" if n == 0 else "%PDF-1")
    same(said(h, "explain", "/tmp/logs")[1], saying("5.log is a PDF", "2 more files", "some input was not read", never=["6.log"]))
    os.unlink("/tmp/logs/7.log")
    write("/tmp/logs/6.log", "step 2 loss 2\n")
    same(said(h, "explain", "/tmp/logs")[1],
         saying("Read 2 lines of 2 files", "The file /tmp/logs/6.log stops", never=["more file"]))
