"""Import each library that calls jax, on the CPU and in a process of its own.

Arguments: modules. One that starts with "+" is a part of the library before it.
This file is built into tpudoctor, which reads the marked lines.
"""

import os
import sys

# The working directory must not supply modules.
sys.path[:] = [entry for entry in sys.path if entry]

import traceback  # noqa: E402
from typing import List, Tuple  # noqa: E402

# With these, no framework takes the TPU or asks the metadata server.
os.environ.update(JAX_PLATFORMS="cpu", PJRT_DEVICE="CPU", TPU_LOAD_LIBRARY="0", TPU_SKIP_MDS_QUERY="1")


def say(text: str) -> None:
    sys.stderr.flush()
    print("\ntpudoctor-verify: " + text, flush=True)


def caller_of(error: BaseException) -> Tuple[str, int, str]:
    """Return the module, line and file of the innermost frame that is neither jax's nor Python's."""
    found = ("", 0, "")
    for frame, line in traceback.walk_tb(error.__traceback__):
        module, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
        is_pythons = file.startswith("<") or (file.startswith(os.path.dirname(os.__file__)) and "-packages" not in file)
        if module.split(".")[0] not in ("jax", "jaxlib") and frame.f_code.co_name != "__getattr__" and not is_pythons:
            found = (module, line, file)
    return found


def attempt(module: str, is_part: bool) -> bool:
    say("importing " + module)
    try:
        __import__(module)
    except Exception as error:
        # A part may well need a package that its library only offers as an extra.
        if not is_part or error_names_jax(error):
            traceback.print_exc()
            text = " ".join(("%s: %s" % (type(error).__name__, error)).split())
            say("failed %s\t%d\t%s\t%s" % (*caller_of(error), text))
        return False
    say("imported")
    return True


def error_names_jax(error: BaseException) -> bool:
    return any(word.strip("'\"").split(".")[0] in ("jax", "jaxlib") for word in str(error).split())


def try_library(modules: List[str]) -> None:
    child = os.fork()
    if not child:
        if attempt(modules[0], False):
            for part in modules[1:]:
                attempt(part, True)
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status):
        say("failed %s\t0\t\tPython died of signal %d." % (modules[0], os.WTERMSIG(status)))


def main(arguments: List[str]) -> None:
    libraries: List[List[str]] = []
    for argument in arguments:
        if argument.startswith("+") and libraries:
            libraries[-1].append(argument[1:])
        else:
            libraries.append([argument.lstrip("+")])
    __import__("jax")  # once for all the children
    for modules in libraries:
        try_library(modules)


if __name__ == "__main__":
    main(sys.argv[1:])
