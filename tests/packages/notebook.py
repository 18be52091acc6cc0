"""The %tpudoctor magic, in a real Jupyter kernel of this interpreter."""

import json
import subprocess
import sys

from jupyter_client import KernelManager

manager = KernelManager(transport="ipc")
manager.kernel_spec.argv[0] = sys.executable
manager.start_kernel(stderr=subprocess.DEVNULL)
client = manager.client()
client.start_channels()
client.wait_for_ready(timeout=120)


def run(cell):
    printed = []
    client.execute_interactive(cell, timeout=120, output_hook=lambda message: printed.append(message["content"].get("text", "")))
    return "".join(printed)


try:
    run("%load_ext tpudoctor")
    run("import os; os.environ['JAX_PLATFORMS'] = 'cpu'")
    run("error = RuntimeError('Unknown flag in XLA' + '_FLAGS: --xla_x'); raise error")
    result = json.loads(run("%tpudoctor --json --offline"))
    facts = result["facts"]
    assert facts["python"]["interpreter"] == sys.executable, facts["python"]
    assert {"name": "JAX_PLATFORMS", "value": "cpu"} in facts["subject"]["variables"]
    assert facts["caller"]["notebook"]
    assert "flag-invalid" in [finding["id"] for finding in result["findings"]], result["findings"]
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    del client
