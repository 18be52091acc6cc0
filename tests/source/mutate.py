"""Change one operator or delete one statement at a time, and count the changes that the tests catch."""

import argparse
import os
import pickle
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from contextlib import closing
from itertools import islice
from pathlib import Path

from ctext import code_of, line_at, sources

sys.path.append(str(Path(__file__).resolve().parents[1] / "hosts"))
import run  # noqa: E402
import tracing  # noqa: E402
from forks import in_namespaces, side_by_side  # noqa: E402

# Half of the mutations are in the folders that act on a host.
ACTING = {"fix", "wrap", "probe", "slice", "cli"}
CHANGES = {"&&": "||", "||": "&&", "==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "!": ""}
# clang-format puts blanks around a binary operator, which tells it from `->` and `#include <`.
OPERATOR = re.compile(r"(?<=\s)(?:&&|\|\||[=!<>]=|[<>])(?=\s)|!(?!=)")
STATEMENT = re.compile(r"(?<=\t)(?!return|break|continue|foreach)[*a-z_][\w.>*\[\]-]*(?:\(| [|+&-]?= )[^;{}]*;(?=\n)")
MAKE = ["make", "-s", f"-j{os.cpu_count()}", "BUILD=build", "CFLAGS=-O0"]
TRACED = ["CC=gcc", "CFLAGS=-O0 -g1 -fsanitize-coverage=trace-pc", "LDFLAGS=trace.o"]
UNIT_TESTS = [f"build/{path.with_suffix('')}" for path in sorted(Path("tests/unit").glob("test_*.c"))]
PROGRAMS = ["build/tpudoctor", "build/faulty", *UNIT_TESTS]
CASES = run.load(sorted(run.HERE.glob("cases_*.py")))
JOBS = 4 * os.cpu_count()  # most cases mostly wait

Trace = namedtuple("Trace", "cpu seconds lines")


def limit(cpu):
    """A mutant may loop for ever, allocating."""
    resource.setrlimit(resource.RLIMIT_CPU, (cpu, cpu))
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))


def task_count():
    return int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])


def guard(seconds):
    """End this process, and so its namespaces, if the test hangs or forks without end. No rlimit binds root's forks."""
    pid, deadline, most = os.getpid(), time.monotonic() + seconds, task_count() + 8000

    def look(*_):
        if os.getpid() == pid and (time.monotonic() > deadline or task_count() > most):
            os._exit(1)

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)


def builds(tree, *options):
    command = [*MAKE, *options, *PROGRAMS]
    return subprocess.run(command, cwd=tree, capture_output=True, preexec_fn=lambda: limit(20)).returncode == 0


def task_of(tree, test, cpu=120, seconds=600):
    on_a_host = test in CASES and run.task_of(tree / "build/tpudoctor", CASES[test])
    command = [*MAKE, test] if test == "slips" else [test]

    def run_alone():
        return subprocess.call(["unshare", "--mount-proc", *command])

    def task():
        os.chdir(tree)
        os.setsid()  # A mutant may signal its own process group, or any PID.
        limit(cpu)
        guard(seconds)
        return on_a_host() if on_a_host else in_namespaces(run_alone)

    return task


def trace_tests(tree):
    """Return each test's cost and the lines that it executes, and all the lines that have code."""
    subprocess.run(["gcc", "-O2", "-fPIE", "-c", "tests/source/trace.c"], cwd=tree, check=True)
    if not builds(tree, *TRACED):
        sys.exit("The traced build fails.")
    programs = [tracing.Program(tree, path) for path in PROGRAMS]

    def recording(test):
        task = task_of(tree, test)

        def record():
            status, lines = tracing.traced(task, programs)
            (tree / f"{test}.lines").write_bytes(pickle.dumps(lines))
            return status

        return record

    traces, places = {}, {place: place for program in programs for lines in program.blocks.values() for place in lines}
    for jobs in (JOBS, 1, 1):  # A test that a loaded machine has failed is tried again, alone.
        failed = []
        for done in side_by_side({test: recording(test) for test in (*UNIT_TESTS, *CASES) if test not in traces}, jobs):
            if done.status:
                failed.append(f"{done.name}: {done.output}")
            else:
                lines = pickle.loads((tree / f"{done.name}.lines").read_bytes())
                traces[done.name] = Trace(done.cpu, done.seconds, {places[place] for place in lines})
    if failed:
        sys.exit("These tests fail without a mutation:\n" + "\n".join(failed))
    return traces, set(places)


class Bench:
    """A tree to mutate, an unchanged one, and what each test executes."""

    def __init__(self, folder):
        self.mutant, self.plain, traced = (Path(folder, name) for name in ("mutant", "plain", "traced"))
        shutil.copytree(".", self.plain, ignore=shutil.ignore_patterns("build", ".git"))
        shutil.copytree(self.plain, traced)
        self.traces, self.code = trace_tests(traced)
        self.traces["slips"] = Trace(0, 0, set())
        if not builds(self.plain) or not self.passes(self.plain, "slips"):
            sys.exit("The tests fail without a mutation.")
        shutil.copytree(self.plain, self.mutant)

    def task(self, tree, test):
        usual = self.traces[test]
        return task_of(tree, test, cpu=10 + int(3 * usual.cpu), seconds=30 + int(3 * usual.seconds))

    def passes(self, tree, test):
        return not next(side_by_side({test: self.task(tree, test)}, 1)).status

    def differs(self, *paths):
        return any((self.mutant / path).read_bytes() != (self.plain / path).read_bytes() for path in paths)

    def tests_of(self, path, lines):
        """The tests that a change of those lines can fail, cheapest first."""
        places = self.code & {(str(path), line) for line in lines}
        # A table or a macro has no code of its own, and any function of its file may use it.
        places = places or {place for place in self.code if place[0] == str(path)}
        tests = [test for test, trace in self.traces.items() if not places.isdisjoint(trace.lines)]
        # rulec is not traced. It runs in the build, and what it writes is in every program.
        if self.differs("build/knowledge.c", "build/knowledge.h"):
            tests = list(self.traces)
        elif self.differs("build/rulec"):
            tests.append("slips")
        return sorted(tests, key=lambda test: self.traces[test].cpu + self.traces[test].seconds / JOBS)

    def catcher(self, tests):
        """A loaded machine can fail a test too. So the test must then pass without the mutation, and fail again with it."""
        tests = list(tests)
        while tests:
            with closing(side_by_side({test: self.task(self.mutant, test) for test in tests}, JOBS)) as results:
                for done in results:
                    tests.remove(done.name)
                    if done.status:
                        break
            if done.status and self.passes(self.plain, done.name) and not self.passes(self.mutant, done.name):
                return done.name
        return None

    def fate_of(self, path, start, end, change):
        """Return None if the mutant does not build, and else whether it is caught."""
        text = (self.plain / path).read_text()
        (self.mutant / path).write_text(text[:start] + change + text[end:])
        try:
            if not builds(self.mutant):
                return None
            # A compiler may give a statement's code to any of its lines.
            code = code_of(text)
            first = re.compile(r"\S").search(code, max(code.rfind(mark, 0, start) for mark in ";{}") + 1).start()
            tests = self.tests_of(path, range(line_at(text, first), line_at(text, end) + 1))
            catcher = self.catcher(tests)
        finally:
            (self.mutant / path).write_text(text)
        fate = f"caught by {catcher}" if catcher else f"SURVIVED {len(tests)} tests"
        print(f"{path}:{line_at(text, start)}: [{' '.join(text[start:end].split())}] -> [{change}]: {fate}", flush=True)
        return bool(catcher)

    def unreached(self):
        reached = set().union(*(trace.lines for trace in self.traces.values()))
        return sorted(place for place in self.code - reached if place[0].startswith("src/"))


def mutations(paths):
    for path in paths:
        code = code_of(path.read_text())
        yield from ((path, *match.span(), CHANGES[match[0]]) for match in OPERATOR.finditer(code))
        yield from ((path, *match.span(), ";") for match in STATEMENT.finditer(code)
                    if code[:match.start()].rstrip()[-1] in ";{})" or code[:match.start()].rstrip().endswith("else"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--unreached", type=Path, help="a file in which to list the lines that no test executes")
    args = parser.parse_args()
    halves = [list(mutations(path for path in sources("src") if (path.parts[1] in ACTING) == acts)) for acts in (True, False)]
    fates = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        if args.unreached:
            args.unreached.write_text("".join(f"{path}:{line}\n" for path, line in bench.unreached()))
        for places in halves:
            random.Random(args.seed).shuffle(places)
            tried = (bench.fate_of(*place) for place in places)
            fates += islice((fate for fate in tried if fate is not None), args.count // 2)
    print(f"seed {args.seed}: {sum(fates)} of {len(fates)} mutations caught, drawn from {sum(map(len, halves))}")
    sys.exit(sum(fates) < 0.85 * len(fates))


if __name__ == "__main__":
    main()
