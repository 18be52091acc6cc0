"""A message that a real log has once shown stays shown by one."""

from cases_corpus import CORPUS, RUNS, _save
from host import require
from values import answer

PINNED = {line for line in (CORPUS / "shown.txt").read_text().splitlines() if not line.startswith("#")}


def messages_that_real_logs_show(h):
    shown = {hit["signature"] for run in RUNS
             for hit in answer(h, "explain", _save(f"/tmp/{run.name}", run.texts))["facts"]["log"]["hits"]}
    known = sum(len(rule["messages"]) for rule in answer(h, "rules")["rules"])
    require(PINNED and PINNED <= shown, f"no log of tests/corpus shows these any more: {sorted(PINNED - shown)}")
    print(f"{len(shown)}, and {known - len(shown)} that none shows.")
    if shown - PINNED:
        print("Add these to tests/corpus/shown.txt:", *sorted(shown - PINNED))
