"""`fix` with an installer that prints odd bytes, without room for a process, and on no-IOMMU nodes."""

import subprocess

from host import has, lacks, write
from packages import JAX


def _host_with_pip(h, program):
    h.tpu("v5e")
    site = h.venv(*JAX[:2])
    write(f"{site}/pip/__main__.py", program)
    write(f"{site}/pip/__init__.py", "")
    subprocess.run(["chown", "-hR", "alice", "/home/alice"], check=True)


def an_installers_output_goes_on_after_a_nul_byte(h):
    _host_with_pip(h, r"print('first\0 line\nhttps://ann:sword\0fish@example.org/\nlast line'); exit(1)")
    said = h.text("fix", "--install", code=1)
    has(said, "first line", "last line")
    lacks(said, "sword", "fish")
