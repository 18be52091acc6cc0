"""What a scheduler and a person learn about the next step."""

from host import has, require, write

HEADER = 'Traceback (most recent call last):\n  File "/home/alice/train.py", line 88, in <module>\n'


def the_stop_status_is_only_for_a_fault_that_must_recur(h):
    h.tpu("v5e")
    h.jax()
    run = ("run", "--probe-timeout", "20", "--stop-status", "42", "--", "sh", "-c")
    for error, status, code in (("AttributeError: jax.tree_map was removed in JAX v0.6.0", 1, 42), ("KeyError: 'text'", 7, 7),
                                ("AttributeError: jax.tree_map was removed in JAX v0.6.0", 0, 0)):
        write("/tmp/output", f"{HEADER}{error}\n")
        h.text(*run, f"cat /tmp/output; exit {status}", code=code)
    h.text("run", "--stop-status", "256", "--", "true", code=2)
    h.env["JAX_PLATFORMS"] = "cpu"
    h.text(*run[:-2], "python3", "-c", "", code=42)


def an_exception_keeps_its_further_lines(h):
    log = f"{HEADER}RuntimeError: The step failed:\n  the type f8 is not supported\nI0101 10:00:00.0 7 t.py:1] Cleaning up\n"
    require(h.result("explain", stdin=log.encode())["ending"]["more"] == "the type f8 is not supported", "it is lost")
    has(h.text("explain", code=3, stdin=log.encode()), "the type f8", "Next: The program asks for an operation")
