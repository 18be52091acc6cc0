"""Run the cases of cases_*.py, each on a simulated host of its own. Needs root."""

import argparse
import functools
import importlib.util
import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import host
import values
from forks import in_namespaces, side_by_side

HERE = Path(__file__).resolve().parent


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


@functools.cache
def validator():
    import jsonschema  # `make demo` does without it

    schema = json.loads((HERE.parents[1] / "docs/result.schema.json").read_text())
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


@functools.cache
def check_grammar(command):
    subprocess.run(["bash", "-n", "-c", command], check=True)


def cross_check(machine):
    """Hold every result to the schema and the shell's grammar, and its redacted report to the same findings."""

    def check(result, args):
        validator().validate(result)
        for fix in filter(None, (finding["fix"] for finding in result["findings"])):
            for command, step in zip(fix["commands"], fix["steps"]):
                if step["language"] == "shell":
                    check_grammar(command)
        if args[0] == "check":
            report = machine.run("tpudoctor", "report", "--from", "-", stdin=json.dumps(result).encode()).stdout
            host.lacks(report.decode(), "alice", "acme-", "5eedf00d", "us-central2")
            replay = json.loads(machine.run("tpudoctor", "check", "--json", "--from", "-", stdin=report).stdout)
            host.require(findings(replay) == findings(result), f"the replay gives {findings(replay)}")
            host.require(replay["verdict"] == result["verdict"], f"the replay is {replay['verdict']}")

    return check


def run_inside(program, case, only_show=False):
    host.enter_private_root(program)
    machine = host.Host()
    if only_show:

        def show(*_, inside_job=None, own_pids=False, **__):
            subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)
            done = machine.run("tpudoctor", "check", inside_job=inside_job, own_pids=own_pids)
            print(f"A simulated host. {case.__doc__}\n\n$ tpudoctor check\n{done.stdout.decode()}", end="")
            sys.exit(0)

        machine.expect = show
    else:
        machine.on_result = cross_check(machine)
    try:
        case(machine)
    except host.Mismatch as error:
        values.FAULTS.append(str(error))
    finally:
        print(*values.FAULTS, sep="\n", end="", file=sys.stderr, flush=True)
    return bool(values.FAULTS)


def task_of(program, case):
    """What the cases share is loaded once, before their processes are forked."""
    validator()
    return lambda: in_namespaces(lambda: run_inside(program, case))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the tpudoctor binary")
    parser.add_argument("names", nargs="*", help="the cases to run (default: all)")
    parser.add_argument("--cases", help="another file of cases")
    parser.add_argument("--jobs", type=int, default=3 * os.cpu_count(), help="many cases mostly wait")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first case that fails")
    parser.add_argument("--times", action="store_true", help="print what each case costs")
    parser.add_argument("--show", action="store_true", help="print the check of the one named host")
    options = parser.parse_intermixed_args()
    cases = load([options.cases] if options.cases else sorted(HERE.glob("cases_check.py" if options.show else "cases_*.py")))
    names = options.names or list(cases)
    if names == ["list"]:
        return print("\n".join(cases))
    if unknown := set(names) - set(cases):
        sys.exit(f"There is no case {', '.join(unknown)}. Choose one of these:\n  " + "\n  ".join(cases))
    if next(side_by_side({"trial": lambda: in_namespaces(lambda: None)}, 1)).status:
        sys.exit("*** NOT RUN: simulated hosts need root and permission to create namespaces ***")
    if options.show:
        return in_namespaces(lambda: run_inside(options.program, cases[names[0]], only_show=True))

    failed = 0
    for done in side_by_side({name: task_of(options.program, cases[name]) for name in names}, options.jobs):
        failed += done.status != 0
        if options.times:
            print(f"{done.cpu:6.2f} s of CPU, {done.seconds:6.2f} s in all: {done.name}", flush=True)
        if done.status or done.output:
            print(f"{'FAIL ' if done.status else ''}{done.name}: {done.output.strip()}", flush=True)
        if failed and options.fail_fast:
            return 1
    print(f"hosts: {len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
