"""`fix` with an installer that prints odd bytes, without room for a process, and on no-IOMMU nodes."""

import os
import shutil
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


def no_package_changes_if_the_backup_cannot_start(h):
    _host_with_pip(h, "import os, resource as r, sys; r.prlimit(os.getppid(), r.RLIMIT_NPROC, (1, 1))\n"
                      "print('Would install libtpu-1' if '--dry-run' in sys.argv else 'Really installing')")
    said = " ".join(h.text("fix", "--install", code=1).split())
    has(said, "cannot start the process that backs up the packages", "Nothing was changed")
    lacks(said, "Really installing")


def a_missing_no_iommu_node_has_a_command_that_restores_it(h):
    h.tpu("v5e", 1)
    h.jax()
    os.unlink("/dev/vfio/0")
    os.unlink("/sys/class/vfio/0")
    os.unlink("/sys/dev/char/245:0")
    shutil.rmtree("/sys/devices/virtual/vfio/0")
    h.char_device("/sys/devices/virtual/vfio/noiommu-0", "vfio", "vfio/noiommu-0", (245, 0), node=False)
    said = h.text("check", "--only", "device-node-missing", code=1)
    has(said, "mknod -m 600 /dev/vfio/noiommu-0")
    lacks(said, "left out")
