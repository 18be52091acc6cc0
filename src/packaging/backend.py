"""Build a wheel with make and this machine's own libraries, as PEP 517 asks of a backend."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, List, Optional

import make_wheel

ROOT = Path(__file__).resolve().parents[2]
# Each header, and its package on Debian and on Fedora.
HEADERS = [
    ("stdio.h", "libc6-dev", "glibc-devel"),
    ("pci/pci.h", "libpci-dev", "pciutils-devel"),
    ("libudev.h", "libudev-dev", "systemd-devel"),
    ("cjson/cJSON.h", "libcjson-dev", "cjson-devel"),
    ("zlib.h", "zlib1g-dev", "zlib-devel"),
    ("nghttp2/nghttp2.h", "libnghttp2-dev", "libnghttp2-devel"),
]


def has_header(header: str) -> bool:
    command = f"{os.environ.get('CC', 'cc')} {os.environ.get('CPPFLAGS', '')} -E -x c -"
    return not subprocess.run(command, shell=True, input=f"#include <{header}>\n".encode(), capture_output=True).returncode


def require_packages() -> None:
    on_fedora = bool(shutil.which("dnf")) and not shutil.which("apt-get")
    missing: List[str] = [] if shutil.which("make") else ["make"]
    missing += [] if "CC" in os.environ or shutil.which("cc") else ["gcc"]
    missing += [fedora if on_fedora else debian for header, debian, fedora in HEADERS if not has_header(header)]
    if missing:
        sudo = "sudo " if os.geteuid() else ""
        install = f"{sudo}dnf install -y" if on_fedora else f"{sudo}apt-get update && {sudo}apt-get install -y"
        sys.exit(f"tpudoctor needs some packages to be built. Run this, and then try again:\n\n"
                 f"    {install} {' '.join(missing)}\n")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Optional[str] = None) -> str:
    version = re.findall(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[0]
    name = f"tpudoctor-{version}-py3-none-{re.sub('[-.]', '_', sysconfig.get_platform())}.whl"
    require_packages()
    with tempfile.TemporaryDirectory() as build:
        jobs = len(os.sched_getaffinity(0))
        subprocess.run(["make", "-s", f"-j{jobs}", f"BUILD={build}", f"CFLAGS={os.environ.get('CFLAGS', '-O2')}"],
                       cwd=ROOT, check=True)
        make_wheel.write(version, Path(build, "tpudoctor"), "MIT", [ROOT / "LICENSE"], Path(wheel_directory, name))
    return name


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    sys.exit("The source is the whole repository, so build a wheel from that.")
