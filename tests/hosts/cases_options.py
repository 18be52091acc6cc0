"""Each option has its effect, wrong usage is refused, and the reference agrees with the program."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

from cases_output import _on_terminal
from host import mount, write
from values import answer, by, said, same, saying, shell

RULES_PAGE = (Path(__file__).resolve().parents[2] / "docs/rules.md").read_text()
OOM = "XlaRuntimeError: Ran out of memory in memory space hbm\n"


def wrong_usage_is_refused_with_its_reason(h):
    write("/tmp/log", OOM)
    for typed, words in (
        ("--probe-timeout x", "seconds"), ("--probe-timeout 2m", "seconds"), ("--probe-timeout s", "seconds"),
        ("--probe-timeout=-1", "seconds"), ("--probe-timeout nan", "seconds"), ("--probe-timeout 1e8", "seconds"),
        ("--probe-timeout 0", "more than 0"), ("why --window 0.09", "at least"), ("--expect-chips 0", "above 0"),
        ("--expect-chips 1.5", "whole number"), ("--json=1", "takes no value"), ("--python", "needs a value"),
        ("--python=", "needs a value"), ("--python --json", "needs a value"), ("-o", "needs a value"), ("--verb", "--verbose"),
        ("-x", "no option '-x'"), ("-vx", "no option '-x'"), ("--zzzzzz", "--help"), ("zzzzzz", "--help"),
        ("--scope nod", "'node'"), ("--pid 0", "process ID"), ("--pid me", "process ID"), ("--only tpu-busy,", "no rule"),
        ("--redact --no-redact", "contradict"), ("--json --format text", "contradict"), ("ps --format junit", "prometheus"),
        ("run", "usage:"), ("diff a b c", "does not take 'c'"), ("check a.log", "--log FILE"), ("help zzz", "no command"),
        ("--from /tmp/log --pid 1", "cannot apply"), ("--from /tmp/log --python x", "cannot apply"),
        ("--from /tmp/log", "/tmp/log"),
        ("report --no-host", "--log"), ("--log /none", "cannot read"), ("diff --python /none", "--python"),
        ("verify --python /none", "--python"), ("fix --python /none", "--python"), ("explain -- --json", "cannot read --json"),
    ):
        same(said(h, *typed.split()), (2, saying(words)), typed)
    same(said(h, "ps", "12")[1] + said(h, "rules", "a", "b")[1], saying(never=["--pid", "--log"]))
    same(said(h, "explain", "/none")[1], saying(never=["paste"]))
    same(_on_terminal(h, "env", "JPY_PARENT_PID=1", "tpudoctor", "explain"), (2, saying("notebook")))
    for typed in ("-V", "--version", "ps --version"):
        same(re.fullmatch(r"tpudoctor \d+\.\d+\.\d+\n", said(h, *typed.split())[1]) is not None, True, typed)
    for typed in ("why --window 0.1", "--probe-timeout 1e7", "--json --format json", "--pid 1", "-vo/tmp/out", "-o -", "-- check",
                  "--log=--x --help"):
        same(said(h, *typed.split(), user="root")[0] != 2, True, typed)
    same((os.path.exists("/tmp/out"), os.path.exists("/tmp/-")), (True, False))


def options_come_from_the_line_the_environment_and_a_saved_result(h):
    h.tpu("v5e")
    h.jax()
    typed = "--framework jax --scope node --fail-on warning --allow-busy --offline --expect-chips 8 --ignore no-tpu,tpu-busy"
    chosen = {"framework": "jax", "scope": "node", "fail_on": "warning", "allow_busy": True, "offline": True, "expect_chips": 8,
              "ignore": ["no-tpu", "tpu-busy"]}
    usual = {"framework": "", "scope": "all", "fail_on": "error", "allow_busy": False, "offline": False, "expect_chips": None,
             "ignore": [], "only": []}
    plain, saved = answer(h, "check"), answer(h, *typed.split(), "--only", "chips-missing")
    same((plain["options"], saved["options"], saved["diagnosis"]),
         (usual, {**chosen, "only": ["chips-missing"]}, "chips-missing"))
    same("python" in saved["facts"], False)

    def replay(result, *args, **how):
        return answer(h, "check", "--from", "-", *args, stdin=json.dumps(result).encode(), **how)

    same(replay(saved), {"options": saved["options"], "notes": saying("replay", never=["differs"])})
    same(replay(plain, *typed.split(), "--only", "no-tpu")["options"], {**chosen, "offline": False, "only": ["no-tpu"]})
    same(replay(saved, "--expect-chips", "4", "--ignore", "preempted"),
         {"exit": 0, "options": {"ignore": ["no-tpu", "tpu-busy", "preempted"]},
          "notes": saying("was 'chips-missing'", "is 'ok'")})
    write("/tmp/oom.log", OOM)
    write("/tmp/good.log", "Training complete\n")
    same(replay(answer(h, "check", "--log", "/tmp/oom.log"), "--log", "/tmp/good.log"),
         {"exit": 0, "facts": {"log": {"sources": ["/tmp/good.log"], "hits": []}}})
    same(replay(answer(h, "check", "--redact"), "--log", "/tmp/oom.log")["options"]["redacted"], False)

    def under(defaults):
        return {"prefix": ("env", f"TPUDOCTOR_OPTS={defaults}")}

    same(answer(h, "check", **under(typed.replace("--scope ", "--scope=")))["options"], chosen)
    same(answer(h, "--expect-chips", "2", "--ignore", "preempted", **under(typed))["options"],
         {"expect_chips": 2, "ignore": ["preempted", "no-tpu", "tpu-busy"]})
    same((replay(plain, **under(typed))["options"], answer(h, "rules", **under(typed))["exit"]), (usual, 0))
    for defaults, words in (("--yes", "only these"), ("--offline=1", "only these"), ("x", "only these"),
                            ("--scope", "needs a value"),
                            ("--scope=", "needs a value"), ("--scope x", "is in TPUDOCTOR_OPTS")):
        same(shell(h, f"TPUDOCTOR_OPTS='{defaults}' tpudoctor; echo exit $?"), saying(words, "exit 2"), defaults)


def the_help_the_manual_and_the_completions_agree(h):
    overview, manual = said(h, "help")[1], said(h, "help", "--format", "man")[1].replace("\\-", "-").replace("\\&", "")
    commands = re.findall(r"^  ([a-z]+)  ", overview, re.M)
    rules = [rule["id"] for rule in answer(h, "rules")["rules"]]
    same(overview, saying("Usage: tpudoctor [COMMAND]", "It will not start: check", "COMMAND --help", "Exit status: 0 ", "125"))
    same(re.findall(r"^\.SH (.*)", manual, re.M),
         ["NAME", "SYNOPSIS", "COMMANDS", "OPTIONS", "EXIT STATUS", "ENVIRONMENT", "RULES"])
    same(manual, saying(*(f"\\fB{name}\\fR" for name in commands + rules), ".B 125"))
    takers = dict(re.findall(r"^\\fB(?:-., )?(--[\w-]+).*\n.*\n\.br\n\((.*)\)$", manual, re.M))
    write("/tmp/completion", said(h, "help", "--format", "bash")[1])

    def complete(line):
        words = ["tpudoctor", *line.split(" ")]
        return shell(h, f". /tmp/completion; COMP_WORDS=({' '.join(map(repr, words))}); COMP_CWORD={len(words) - 1}; "
                     f"_tpudoctor tpudoctor '{words[-1]}' '{words[-2]}'; echo ${{COMPREPLY[@]}}").split()

    for command in commands:
        text = said(h, "help", command)[1]
        options = re.findall(r"^  (?:-., )?(--[\w-]+)", text.split("\nOptions:\n")[1], re.M)
        same((text, text == said(h, command, "-h")[1]), (saying(f"Usage: tpudoctor {command} ", "Examples:"), True))
        same(options, [option for option in takers if command in takers[option].split(", ")], command)
        same(complete(f"{command} --"), options, command)
        same(set(re.findall(r"^ {3,}", text, re.M)) - {" " * 26}, set(), command)
    same(complete("--"), complete("check --"))
    same(said(h, "help", "wait")[1], saying("Return once", "--timeout S give up after this many seconds (default: never)",
                                            "-o, --output FILE write", "one of text, json or line", "--framework jax|torch"))
    for line, choices in (("", commands), ("help f", ["fix"]), ("rules ", rules), ("--only ", rules), ("--js", ["--json"]),
                          ("--scope ", ["all", "node"]), ("diff --format ", ["text", "json"]), ("--python ", [])):
        same(complete(line), choices, line)
    same(said(h, "help", "--format", "zsh")[1], saying("#compdef tpudoctor", "compadd", *commands))


def the_rules_are_listed_and_explained(h):
    rules = by("id", answer(h, "rules")["rules"])
    same(said(h, "rules", "--format", "markdown")[1] == RULES_PAGE, True, "docs/rules.md is what `make docs` writes")
    listing = said(h, "rules")[1]
    same(listing, saying(*(f"{name} {rule['severity']} {rule['title']}" for name, rule in rules.items())))
    same(set(re.findall(r"^\S.*", listing, re.M)), {rule["area"] for rule in rules.values()})
    for name in ("tpu-busy", "device-oom", "worker-drift", "job-stopped",
                 next(n for n in rules if rules[n]["severity"] == "info")):
        rule = rules[name]
        parts = [f"{name}: {rule['title']}", f"Seen by: {', '.join(rule['seen_by'])}.", rule["explanation"], "Sources:",
                 {"error": "an error", "warning": "a warning", "info": "information"}[rule["severity"]], *rule["sources"],
                 *rule["messages"]]
        text = said(h, "rules", name)[1]
        same(text, saying(*(" ".join(part.split()) for part in parts)), name)
        same(("exact commands" in text, "Messages," in text), ("host" in rule["seen_by"], bool(rule["messages"])), name)
        same(answer(h, "rules", name), {"schema": 1, "rules": [rule]})
    same(said(h, "rules", "device-oom")[1], saying("Fix: "))
    same(rules["tpu-busy"], {"seen_by": saying("host log"), "messages": saying("already in use"), "sources": saying("https://")})


def diff_lists_changes_and_installations(h):
    h.tpu("v5e")
    site = h.venv()
    same(said(h, "diff"), (0, saying("no package of the TPU stack")))
    h.install(site, "jax==0.10.2", "jaxlib==0.10.2", "libtpu==0.0.42.1", "numpy==2.3.4", "flax==0.8.0")
    for age, record in enumerate(sorted(Path(site).glob("*.dist-info"))):
        os.utime(record, (1000 + age,) * 2)
    same(answer(h, "diff"), {"schema": 1, "installed": [{"name": "numpy", "version": "2.3.4", "time": 1004}, {"name": "libtpu"},
                                                        {"name": "jaxlib"}, {"name": "jax"}, {"name": "flax"}]})
    same(said(h, "diff")[1], saying("most recently: numpy 2.3.4", "days ago", "good.json"))
    h.env["TPU_NAME"] = "local"
    for name, options in (("good", []), ("node", ["--scope", "node"]), ("offline", ["--offline"]), ("redacted", ["--redact"])):
        said(h, "check", "--json", "-o", f"/tmp/{name}", *options)
        same(answer(h, "diff", f"/tmp/{name}"), {"exit": 0, "same": True, "changes": [], "schema": 1,
                                                 "uncompared": ["other libraries"] * (name == "redacted")}, name)
    same(answer(h, "diff", "/tmp/good", "/tmp/offline"), {"exit": 0, "uncompared": ["metadata"]})
    same(said(h, "diff", "/tmp/good", "/none")[0], 2)
    del h.env["TPU_NAME"]
    os.chmod(h.nodes[0], 0o600)
    shutil.rmtree(f"{site}/flax-0.8.0.dist-info")
    h.install(site, "flax==0.9.0")
    result = answer(h, "diff", "/tmp/good")
    same((result["same"], by("item", result["changes"])), (False, {
        "verdict": {"field": "value", "before": "ok", "after": "problem"},
        "variable TPU_NAME": {"before": "local", "after": None},
        "package flax": {"field": "version", "before": "0.8.0", "after": "0.9.0"},
        "finding device-permission": {"field": None, "before": None, "after": "error"}}))
    same(said(h, "diff", "/tmp/redacted"), (1, saying("mode changed from 0666 to 0600", "verdict changed from ok to problem",
                                                      "TPU_NAME is gone; it was", "0.8.0 to 0.9.0", never=["alice", "Nothing"])))
    write(f"{h.functions[3]}/device", "0x006f\n")
    os.unlink("/sys/bus/pci/devices/0000:00:05.0")
    same(said(h, "diff", "/tmp/good")[1], saying("device changed from 0063 to 006f", "chips changed from 4 x v5e"))


def output_files_get_their_text_mode_and_owner(h):
    text = said(h, "help")[1]

    def saved(path):
        return Path(path).read_text() == text, stat.S_IMODE(os.stat(path).st_mode), os.stat(path).st_uid

    shell(h, "umask 027; tpudoctor help -o new")
    same(saved("/tmp/new"), (True, 0o640, 1500))
    for path in ("/tmp/bobs", "/opt/closed", "/tmp/linked", "/tmp/mounted"):
        write(path, "old" * 9999, 0o666, "alice" if path == "/tmp/mounted" else "bob")
    os.link("/tmp/linked", "/tmp/twin")
    mount("--bind", "/tmp/mounted", "/tmp/mounted")
    os.symlink("target", "/home/alice/dangling")
    for path, seen, uid in (("/tmp/bobs", "/tmp/bobs", 1501), ("/opt/closed", "/opt/closed", 1501),
                            ("/tmp/linked", "/tmp/twin", 1501),
                            ("/tmp/mounted", "/tmp/mounted", 1500), ("/home/alice/dangling", "/home/alice/target", 1500)):
        same((said(h, "help", "-o", path), saved(seen)), ((0, ""), (True, 0o644 if "dang" in path else 0o666, uid)), path)
    same(said(h, "help", "-o", "/dev/null"), (0, ""))
    same(shell(h, "mkfifo f; cat f & tpudoctor help -o f; wait") == text, True)
    os.symlink("loop", "/tmp/loop")
    for path in ("/opt/new", "/tmp", "/no/file", "/tmp/loop", "/dev/fd/9"):
        same(said(h, "help", "-o", path), (2, saying(f"cannot write {path}")))
    same(shell(h, "ulimit -f 0; tpudoctor rules -o new; echo $?"), saying("cannot write", "2"))
    same((saved("/tmp/new")[0], list(Path("/tmp").glob(".tpudoctor*"))), (True, []))
    same(h.run("python3", "-c",
               "import os, signal; signal.signal(13, signal.SIG_DFL); r, w = os.pipe(); os.dup2(w, 1); os.close(r); "
               "os.execvp('tpudoctor', ['tpudoctor', 'help'])").returncode, 2)
