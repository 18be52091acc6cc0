"""Install packages into a scratch folder, and import modules with that folder first on the path.

Arguments: the modules with commas between, then the installer's command, which "--target" completes.
This file is built into tpudoctor. It exits with 3 if a module still cannot be imported.
"""

import os
import signal
import subprocess
import sys
import tempfile
from typing import List

IMPORT = "import sys; sys.path[0] = sys.argv[1]; [__import__(name) for name in sys.argv[2].split(',')]"


def main(modules: str, installer: List[str]) -> int:
    # The folder must go also if tpudoctor passes on a signal.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="tpudoctor-aside-") as folder:
        if subprocess.call(installer + ["--target", folder]):
            return 1
        on_the_cpu = dict(os.environ, JAX_PLATFORMS="cpu", PJRT_DEVICE="CPU", TPU_LOAD_LIBRARY="0", TPU_SKIP_MDS_QUERY="1")
        return 3 if subprocess.call([sys.executable, "-B", "-c", IMPORT, folder, modules], env=on_the_cpu) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
