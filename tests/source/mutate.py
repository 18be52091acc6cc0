"""Change one operator or delete one statement at a time, and count the changes that the tests catch."""

import argparse
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ctext import code_of, line_at, sources

# Half of the mutations are in the folders that act on a host. The words say which host cases to try first.
ACTING = {"fix": "fix kill install guards", "wrap": "run", "probe": "check setups why", "slice": "slice", "cli": "output"}
CHANGES = {"&&": "||", "||": "&&", "==": "!=", "!=": "==", "<": "<=", "<=": "<", ">": ">=", ">=": ">", "!": ""}
# clang-format puts blanks around a binary operator, which tells it from `->` and `#include <`.
OPERATOR = re.compile(r"(?<=\s)(?:&&|\|\||[=!<>]=|[<>])(?=\s)|!(?!=)")
STATEMENT = re.compile(r"(?<=\t)(?!return|break|continue|foreach)[*a-z_][\w.>*\[\]-]*(?:\(| [|+&-]?= )[^;{}]*;(?=\n)")
MAKE = ["make", "-s", f"-j{os.cpu_count()}", "BUILD=build", "CFLAGS=-O0"]
HOSTS = [sys.executable, "-B", "tests/hosts/run.py", "build/tpudoctor", "--fail-fast", "--first"]


def limit():
    """A mutant may loop for ever, allocating."""
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))


def succeeds(tree, *command):
    return subprocess.run(command, cwd=tree, capture_output=True, preexec_fn=limit).returncode == 0


def passes(tree, first):
    return succeeds(tree, *MAKE, "slips", "unit") and succeeds(tree, *HOSTS, first)


def fate_of(tree, path, text):
    """Return None if the mutant does not build, and else whether it is caught."""
    original = (tree / path).read_text()
    (tree / path).write_text(text)
    builds = succeeds(tree, *MAKE, "all", "build/faulty")
    fate = not passes(tree, f"{path.stem} {ACTING.get(path.parts[1], '')}") if builds else None
    (tree / path).write_text(original)
    return fate


def mutations(paths):
    for path in paths:
        code = code_of(path.read_text())
        yield from ((path, *match.span(), CHANGES[match[0]]) for match in OPERATOR.finditer(code))
        yield from ((path, *match.span(), ";") for match in STATEMENT.finditer(code)
                    if code[:match.start()].rstrip()[-1] in ";{})" or code[:match.start()].rstrip().endswith("else"))


def try_some(tree, places, count):
    fates = []
    for path, start, end, change in places:
        if len(fates) == count:
            break
        text = (tree / path).read_text()
        fate = fate_of(tree, path, text[:start] + change + text[end:])
        fates += [] if fate is None else [fate]
        if fate is not None:
            old = " ".join(text[start:end].split())
            print(f"{path}:{line_at(text, start)}: {'caught' if fate else 'SURVIVED'}: [{old}] -> [{change}]", flush=True)
    return fates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=40)
    args = parser.parse_args()
    halves = [list(mutations(path for path in sources("src") if (path.parts[1] in ACTING) == acts)) for acts in (True, False)]
    fates = []
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree")
        shutil.copytree(".", tree, ignore=shutil.ignore_patterns("build", ".git"))
        if not succeeds(tree, *MAKE, "all", "build/faulty") or not passes(tree, ""):
            sys.exit("The tests fail without a mutation.")
        for places in halves:
            random.Random(args.seed).shuffle(places)
            fates += try_some(tree, places, args.count // 2)
    print(f"seed {args.seed}: {sum(fates)} of {len(fates)} mutations caught, drawn from {sum(map(len, halves))}")
    sys.exit(sum(fates) < 0.85 * len(fates))


if __name__ == "__main__":
    main()
