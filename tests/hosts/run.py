"""Run the cases of cases_*.py, each on a simulated host of its own. Needs root."""

import argparse
import importlib.util
import inspect
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import host

HERE = Path(__file__).resolve().parent
NAMESPACES = ["unshare", "--mount", "--pid", "--net", "--uts", "--fork", "--kill-child"]


def load(paths):
    cases = {}
    for path in paths:
        spec = importlib.util.spec_from_file_location(Path(path).stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        cases.update({name: value for name, value in inspect.getmembers(module, inspect.isfunction)
                      if value.__module__ == module.__name__ and not name.startswith("_")})
    return cases


def findings(result):
    return [(f["id"], f["severity"], f["caused_by"]) for f in result["findings"]]


def cross_check(machine, schema):
    """Hold every result to the schema and the shell's grammar, and its redacted report to the same findings."""
    import jsonschema

    def check(result, args):
        jsonschema.validate(result, schema)
        for fix in filter(None, (finding["fix"] for finding in result["findings"])):
            for command, step in zip(fix["commands"], fix["steps"]):
                if step["language"] == "shell":
                    subprocess.run(["bash", "-n", "-c", command], check=True)
        if args[0] == "check":
            report = machine.run("tpudoctor", "report", "--from", "-", stdin=json.dumps(result).encode()).stdout
            host.lacks(report.decode(), "alice", "acme-", "5eedf00d", "us-central2")
            replay = json.loads(machine.run("tpudoctor", "check", "--json", "--from", "-", stdin=report).stdout)
            host.require(findings(replay) == findings(result), f"the replay gives {findings(replay)}")
            host.require(replay["verdict"] == result["verdict"], f"the replay is {replay['verdict']}")

    return check


def run_inside(options, case):
    schema = json.loads((HERE.parents[1] / "docs/result.schema.json").read_text())
    host.enter_private_root(options.program)
    machine = host.Host()
    if options.show:

        def show(*_, inside_job=None, own_pids=False, **__):
            subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
            done = machine.run("tpudoctor", "check", inside_job=inside_job, own_pids=own_pids)
            print(f"A simulated host. {case.__doc__}\n\n$ tpudoctor check\n{done.stdout.decode()}", end="")
            sys.exit(0)

        machine.expect = show
    else:
        machine.on_result = cross_check(machine, schema)
    try:
        case(machine)
    except host.Mismatch as error:
        sys.exit(str(error))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the tpudoctor binary")
    parser.add_argument("names", nargs="*", help="the cases to run (default: all)")
    parser.add_argument("--cases", help="another file of cases")
    parser.add_argument("--jobs", type=int, default=2 * os.cpu_count(), help="many cases mostly wait")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first case that fails")
    parser.add_argument("--first", default="", help="start with the cases whose names or files hold one of these words")
    parser.add_argument("--show", action="store_true", help="print the check of the one named host")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # a background job inherits these as ignored
        signal.signal(number, signal.SIG_DFL)
    cases = load([options.cases] if options.cases else sorted(HERE.glob("cases_check.py" if options.show else "cases_*.py")))
    names = options.names or list(cases)
    names.sort(key=lambda name: name in cases and not any(word in name + cases[name].__code__.co_filename.split("/")[-1]
                                                          for word in options.first.split()))
    if names == ["list"]:
        return print("\n".join(cases))
    if unknown := set(names) - set(cases):
        sys.exit(f"There is no case {', '.join(unknown)}. Choose one of these:\n  " + "\n  ".join(cases))
    if options.inside:
        return run_inside(options, cases[names[0]])
    if subprocess.run([*NAMESPACES, "true"]).returncode:
        sys.exit("*** NOT RUN: simulated hosts need root and permission to create namespaces ***")

    command = [*NAMESPACES, sys.executable, "-B", __file__, "--inside", options.program]
    command += ["--cases", options.cases] if options.cases else []
    if options.show:
        return subprocess.call([*command, "--show", names[0]])

    def run(name):
        return subprocess.run([*command, name], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, errors="replace", timeout=900)

    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for name, done in zip(names, pool.map(run, names)):
            failed += done.returncode != 0
            if done.returncode or done.stdout:
                print(f"{'FAIL ' if done.returncode else ''}{name}: {done.stdout.strip()}", flush=True)
            if failed and options.fail_fast:
                pool.shutdown(cancel_futures=True)
                return 1
    print(f"hosts: {len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
