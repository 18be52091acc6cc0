"""Find the lines of the source that a test executes, in all its processes, with the marks of trace.c."""

import ctypes
import os
import re
import subprocess

from forks import CLONE_NEWIPC, LIBC, checked, fork, wait

LIBC.shmat.restype = ctypes.c_void_p


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


class Program:
    """A traced program. `blocks` has the files and lines of each block, by the address of its mark."""

    def __init__(self, tree, path):
        self.size = int(re.search(r"^(\w+) . etext$", _output("nm", tree / path), re.M)[1], 16)
        self.blocks = {}
        # Without optimisation, a block reaches from its call of the tracer to the next.
        files, lines, place, is_call_seen = {}, set(), None, False
        for row in _output("objdump", "-dl", "--no-show-raw-insn", tree / path).splitlines():
            if found := re.match(r"(/.*):(\d+)", row):
                file, line = found.groups()
                if file not in files:
                    files[file] = os.path.relpath(file, tree)
                place = files[file], int(line)
            elif row.endswith(">:"):
                lines, place = set(), None
            elif row.startswith(" ") and place:
                if is_call_seen:
                    self.blocks[int(row.split(":")[0], 16)] = lines
                is_call_seen = row.endswith("<__sanitizer_cov_trace_pc>")
                lines = set() if is_call_seen else lines
                lines.add(place)

    def lines_run(self):
        segment = LIBC.shmget(self.size, ctypes.c_size_t(0), 0)
        if segment < 0:
            return set()
        marks = ctypes.string_at(LIBC.shmat(segment, None, 0), self.size)
        return set().union(*(lines for address, lines in self.blocks.items() if marks[address]))


def traced(task, programs):
    """Return the task's exit status and the lines that it executed. A process can do this only once."""
    checked(LIBC.unshare(CLONE_NEWIPC))
    return wait(fork(task)), set().union(*(program.lines_run() for program in programs))
