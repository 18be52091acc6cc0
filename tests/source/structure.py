"""structure.py BUILD: check the source and its objects against docs/hacking.md."""

import graphlib
import re
import subprocess
import sys
from pathlib import Path

from ctext import calls, code_of, line_at, sources, strings_of

SOURCES = [path for path in sources("src") if path.parts[1] != "rulec"]
TEXTS = {path: path.read_text() for path in sources("src") + sorted(Path("include").rglob("*.h"))}
# Each outcome is saved beside its section, and the workers' own results are saved in place of `workers`.
SAVED_APART = {"facts": {"outcomes", "workers", "is_replayed"}}


def place(path, offset):
    return f"{path}:{line_at(TEXTS[path], offset)}"


def read_symbols(build):
    """The file that defines each global symbol, and the symbols that each file takes from others."""
    owners, needs = {}, {path: set() for path in SOURCES}
    for path in SOURCES:
        listing = subprocess.check_output(["nm", "-gP", Path(build, path).with_suffix(".o")], text=True)
        for name, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                needs[path].add(name)
            elif not name.startswith("_"):
                owners[name] = path
    return owners, {path: sorted(names & owners.keys()) for path, names in needs.items()}


def check_layers(owners, needs):
    section = Path("docs/hacking.md").read_text().split("\n## Architecture")[1].split("\n#")[0]
    order = re.findall(r"^\| `(\w+)` \|", section, re.M)
    for path, text in TEXTS.items():
        if path.parts[1] not in order:
            yield f"{path}: its folder is not in the table of docs/hacking.md"
            continue
        below = order[order.index(path.parts[1]) + 1:]
        for match in re.finditer(r'#include "(\w+)/.*"', text):
            if match[1] in below:
                yield f"{place(path, match.start())}: includes a header of `{match[1]}`, which is below it"
        for name in needs.get(path, []):
            if owners[name].parts[1] in below:
                yield f"{path}: uses {name} of {owners[name]}, which is below it"


def check_cycles(owners, needs):
    graph = {path: {owners[name] for name in names} for path, names in needs.items()}
    while True:
        try:
            return graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
        yield "these files depend on each other: " + " <- ".join(map(str, cycle))
        graph[cycle[1]].remove(cycle[0])


def check_unused(build, owners, needs):
    used = {"main"}.union(re.findall(r"\w+", Path(build, "knowledge.h").read_text()), *needs.values())
    used.update(word for path in sources("src/rulec") for word in re.findall(r"\w+", TEXTS[path]))
    tested = {word for path in sources("tests") for word in re.findall(r"\w+", code_of(path.read_text()))}
    for name, path in owners.items():
        if name in used:
            continue
        if len(re.findall(rf"\b{name}\b", code_of(TEXTS[path]))) == 1:
            yield f"{path}: nothing uses {name}; does a list lack its row?"
        elif name not in tested:
            yield f"{path}: no other file and no test uses {name}; make it static"


def check_ids():
    rules = {rule for path in Path("src/rules").rglob("*.rules") for rule in re.findall(r"^rule (\S+)", path.read_text(), re.M)}
    for path, text in TEXTS.items():
        for offset, string in strings_of(text) if path.parts[1] != "rules" else []:
            # A plain word such as "preempted" is also English, and a key of the metadata server.
            for word in re.findall(r"(?<![\w-])\w+(?:-\w+)+", string):
                if word in rules:
                    yield f"{place(path, offset)}: spells out the rule ID {word}"
        for start, end in calls(text, "(?:rule_find|log_shows|suggest_candidates)"):
            if any(string.strip() for _, string in strings_of(text[start:end])):
                yield f"{place(path, start)}: spells out an ID; use its RULE_ or MESSAGE_ name, which the compiler checks"


def check_purposes():
    for path, text in TEXTS.items():
        if not text.startswith("/*"):
            yield f"{path}:1: does not begin with a comment that says what it is for"


def check_options():
    known = re.findall(r'^\t\{ "([\w-]+)",', TEXTS[Path("src/cli/options.c")], re.M)
    for path, text in TEXTS.items():
        for match in re.finditer(r"(?:\.options =|#define \w+_OPTIONS)((?:\\\n|[^,\n]|\n\t)*)", text):
            for word in "".join(string for _, string in strings_of(match[1])).split():
                if word not in known:
                    yield f"{place(path, match.start())}: there is no option --{word}"


def members_of(struct):
    for text in TEXTS.values():
        body = re.search(rf"^struct {struct} \{{(.*?)^\}};", text, re.M | re.S)
        if body:
            return set(re.findall(r"(\w+)\s*(?:\[\w*\])?\s*[,;]", code_of(body[1])))
    sys.exit(f"struct {struct} is defined nowhere")


def check_tables():
    for path, text in TEXTS.items():
        for table in re.finditer(r"#define THIS struct (\w+)(.*?)#undef THIS", text, re.S):
            if path.name == "worker_tables.c":  # These facts are never saved.
                continue
            rows = re.findall(r"\b(?:FIELD|ENUM|RECORDS?)\((\w+),", code_of(table[2]))
            for member in sorted(members_of(table[1]) - SAVED_APART.get(table[1], set()) | set(rows)):
                if rows.count(member) != 1:
                    yield f"{place(path, table.start())}: struct {table[1]} has {rows.count(member)} rows for {member}"


def main(build):
    symbols = read_symbols(build)
    faults = [*check_layers(*symbols), *check_cycles(*symbols), *check_unused(build, *symbols), *check_ids(),
              *check_options(), *check_tables(), *check_purposes()]
    for fault in faults:
        print(fault)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
