"""make_wheel.py VERSION PROGRAM NOTICES OUTPUT: wrap the portable program as a wheel."""

import base64
import hashlib
import stat
import sys
import zipfile
from pathlib import Path
from typing import Dict, List

METADATA = """\
Metadata-Version: 2.1
Name: tpudoctor
Version: {version}
Summary: Find out why JAX, PyTorch/XLA or TensorFlow cannot use a Cloud TPU
License: {licence}
Requires-Python: >=3.8
"""


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def write(version: str, program: Path, licence: str, notices: List[Path], output: Path) -> None:
    info = f"tpudoctor-{version}.dist-info"
    script = f"tpudoctor-{version}.data/scripts/tpudoctor"
    platforms = output.stem.split("-")[-1].split(".")
    wheel = "Wheel-Version: 1.0\nGenerator: tpudoctor\nRoot-Is-Purelib: false\n"
    wheel += "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    files: Dict[str, bytes] = {
        "tpudoctor.py": Path(__file__).with_name("tpudoctor.py").read_bytes(),
        script: program.read_bytes(),
        f"{info}/METADATA": METADATA.format(version=version, licence=licence).encode(),
        f"{info}/WHEEL": wheel.encode(),
    }
    for notice in notices:
        files[f"{info}/licenses/{notice.name}"] = notice.read_bytes()
    record = "".join(record_line(name, data) for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == script else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def main(version: str, program: str, notices: str, output: str) -> None:
    write(version, Path(program), "GPL-2.0-or-later", sorted(Path(notices).iterdir()), Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
