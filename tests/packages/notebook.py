"""The %tpudoctor magic, in a real Jupyter kernel of this interpreter."""

import json
import subprocess
import sys

from jupyter_client import KernelManager


def run(client, cell):
    printed = []
    client.execute_interactive(cell, timeout=120, output_hook=lambda message: printed.append(message["content"].get("text", "")))
    return "".join(printed)


def try_the_magic(client):
    run(client, "%load_ext tpudoctor")
    run(client, "import os; os.environ['JAX_PLATFORMS'] = 'cpu'")
    run(client, "error = RuntimeError('Unknown flag in XLA' + '_FLAGS: --xla_x'); raise error")
    result = json.loads(run(client, "%tpudoctor --json --offline"))
    facts = result["facts"]
    assert facts["python"]["interpreter"] == sys.executable, facts["python"]
    assert {"name": "JAX_PLATFORMS", "value": "cpu"} in facts["subject"]["variables"]
    assert facts["caller"]["notebook"]
    assert "flag-invalid" in [finding["id"] for finding in result["findings"]], result["findings"]


def main():
    manager = KernelManager(transport="ipc")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(stderr=subprocess.DEVNULL)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        try_the_magic(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


main()
