"""slips.py RULEC FILE...: each slip in a .rules file must fail the build, and name its file and line."""

import subprocess
import sys
import tempfile
from pathlib import Path

RULE = "rule moon\n title=t\n area=program\n severity=error\n about=a\n source=jax:README.md\n owner=host\n"
MESSAGE = "\nmessage moon-full The moon is full at {hour#}\n example=The moon is full at «9»\n source=users-logs:\n"
GOOD = RULE + MESSAGE
CITED = " source=jax:README.md\n"
# Each row has a file's text, the line of its slip, and words of the complaint.
SLIPS = [
    (GOOD.replace("rule ", "rool "), 1, "No stanza starts"),
    (GOOD.replace(" title", " titel"), 2, "no key 'titel'"),
    (GOOD.replace(" about=a\n", ""), 1, "lacks its 'about'"),
    (GOOD.replace(" about=a", " about="), 5, "has no value"),
    (GOOD.replace(" about=a", " about=a\n about=b"), 6, "given twice"),
    (GOOD.replace(" about=a", " about=a\n and more"), 6, "indent it further"),
    (GOOD.replace(" about=a", "\n about=a"), 6, "belongs to no stanza"),
    (GOOD.replace("rule moon", "rule tpu-busy"), 1, "already defined"),
    (GOOD.replace("rule moon", "rule the moon"), 1, "is no name"),
    (GOOD.replace("=program", "=moon"), 3, "enum area"),
    (GOOD.replace("=program", "=program job"), 3, "one word"),
    (GOOD + " traits=is-noise\n", 12, "enum message_trait"),
    (RULE + " needs=moon\n" + MESSAGE, 8, "enum section"),
    (RULE + " follows=sun\n" + MESSAGE, 8, "no rule 'sun'"),
    (GOOD + " candidates=moon\n", 12, "needs a sign"),
    (RULE + " on-host=check_moon\n", 8, "No C file defines"),
    (RULE, 1, "never fire"),
    (MESSAGE, 2, "must follow its rule"),
    (GOOD.replace("jax:", "jaks:"), 6, "no place 'jaks'"),
    (GOOD.replace(" source=users-logs:\n", ""), 9, "lacks its 'source'"),
    (GOOD + " fix=Wait until {day}.\n", 12, "captures no {day}"),
    (GOOD.replace("«9»", "nine"), 10, "does not match"),
    (GOOD.replace(" example=The moon is full at «9»\n", ""), 9, "needs an example"),
    (GOOD + " not=The moon is full at 10\n", 12, "must not"),
    (GOOD.replace("{hour#}", "{hour"), 9, "not closed"),
    (GOOD + "\nmessage moon-nine The moon is full at 9\n" + CITED, 10, "'moon-nine'"),
    ("bad-release jax =0.4\n fault=f\n use=0.5\n" + CITED, 1, "no range"),
    ("bad-release jax ==0.4\n fault=f\n use=newest\n" + CITED, 3, "no version"),
    ("bad-release jax ==0.4\n fault=f\n use=0.4\n" + CITED, 3, "one of the bad"),
    ("bad-release jxa ==0.4\n fault=f\n use=0.5\n" + CITED, 1, "must be one of"),
    (GOOD.replace(" about=a", " about=a\n    fix=b"), 6, "indented further"),
    (GOOD.replace("=a", '="a"'), 5, "no quotes"),
    (GOOD.replace("=a", "=a # later"), 5, "line of its own"),
    (GOOD.replace("{hour#}", "\\d+"), 9, "no regular expression"),
    ("pci-device 0xzz\n" + CITED, 1, "no number"),
    ("pci-device 0x99\n chip=v99\n" + CITED, 2, "no chip"),
    ("chip v99\n vfio=always\n hugepages=maybe\n" + CITED, 3, "neither yes nor no"),
    (GOOD.replace(" example=The moon is full at «9»", " example=The moon is full at «9»\n note=At {day}."), 11, "captures no"),
    (GOOD.replace("{hour#}", "\\w"), 9, "no regular expression"),
    (GOOD.replace("{hour#}", "\\s"), 9, "no regular expression"),
    (GOOD.replace("{hour#}", "{}"), 9, "has no name"),
    (GOOD.replace("full The moon", "full 1 moon"), 9, "starts with a digit"),
    (GOOD.replace("full The moon is full at", "full A moon"), 9, "too short"),
    (GOOD + "\nmessage moon-too The moon is full at\n" + CITED, 10, "'moon-too'"),
    (GOOD.replace(" about=a", " about=a\n\n# a note\n title=u"), 8, "belongs to no stanza"),
    ("bad-release jax ==0.4\n fault=f\n use=0.5\n" + CITED + MESSAGE, 6, "must follow its rule"),
    (GOOD.replace("«9»", "9"), 10, "needs « and »"),
    ("words moons\n list=io, europa\n", 2, "no commas"),
    ("words moons\n list=io,\n", 2, "no commas"),
    ('cue anywhere\n phrases="moon"\n', 1, "does nothing"),
    ("cue anywhere\n phrases=moon\n", 2, "in double quotes"),
    ('cue anywhere\n phrases="moon" "sun\n', 2, "in double quotes"),
    ('cue anywhere\n phrases="moon" ""\n', 2, "in double quotes"),
    ('cue anywhere\n phrases="moon"\n later="a" "b"\n', 3, "one phrase"),
    ('cue anywhere\n phrases="moon" "sUn"\n', 2, "lower case"),
    ('cue anywhere\n phrases="1st moon"\n', 2, "start with a letter"),
    ('cue anywhere\n phrases="mo"\n', 2, "three characters"),
    ('cue somewhere\n phrases="moon"\n', 1, "enum cue_role"),
    ('kernel-sign odd\n phrases="moon"\n' + CITED, 1, "enum sign_kind"),
    ("released 9\n rules=moon\n", 2, "released ID must stay"),
    ("released 9\n messages=moon-full\n", 2, "released ID must stay"),
]


def main(rulec, *files):
    with tempfile.TemporaryDirectory() as folder:
        path, faults = Path(folder, "99-try.rules"), []

        def build(text):
            path.write_bytes(text.encode())
            return subprocess.run([rulec, f"{folder}/h", f"{folder}/c", path, *files], capture_output=True, text=True)

        tables = set()
        for text in (GOOD, "\ufeff" + GOOD.replace("\n", " \r\n").rstrip(), GOOD.replace("\n ", "\n\t")):
            faults += [f"a good file is refused: {done.stderr}" for done in [build(text)] if done.returncode]
            tables.add(Path(folder, "c").read_text())
        if len(tables) != 1 or "moon-full" not in tables.pop():
            faults.append("how a good file was saved changes its tables")
        for text, line, words in SLIPS:
            done = build(text)
            if not done.returncode or not any(said.startswith(f"{path}:{line}: ") and words in said
                                              for said in done.stderr.splitlines()):
                faults.append(f"expected {words!r} at line {line}, and got: {done.stderr}")
    print(*faults, f"slips: {len(SLIPS)} tried, {len(faults)} wrong", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
