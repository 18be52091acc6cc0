"""What is said of a run that failed, when --ignore names the cause."""

from host import has, lacks, write

FAILURE = "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm."
LOG = f'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n{FAILURE}\n'


def the_conclusion_names_the_ignored_rule(h):
    write("/tmp/train.log", LOG)
    said = " ".join(h.text("explain", "/tmp/train.log", "--ignore", "device-oom,tpu-busy", code=0).split())
    has(said, "The run failed with device-oom. The exit status is 0 because you gave --ignore device-oom.")


def run_does_not_promise_an_exit_status(h):
    h.tpu("v5e")
    h.jax()
    write("/tmp/train.log", LOG)
    said = h.text("run", "--ignore", "device-oom", "--report", "/tmp/report.md", "--",
                  "sh", "-c", "cat /tmp/train.log >&2; exit 7", code=7) + open("/tmp/report.md").read()
    has(said, "because you gave --ignore device-oom")
    lacks(said, "exit status is 0")
