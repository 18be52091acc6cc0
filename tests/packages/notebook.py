"""The %tpudoctor magic, in a real Jupyter kernel of this interpreter."""

import json
import subprocess
import sys
from pathlib import Path

from jupyter_client import KernelManager


def run(client, cell):
    printed = []
    client.execute_interactive(cell, timeout=120, output_hook=lambda message: printed.append(message["content"].get("text", "")))
    return "".join(printed)


def try_the_magic(client):
    run(client, "%load_ext tpudoctor")
    assert "No cell has failed" in run(client, "%tpudoctor explain")
    run(client, "import os; os.environ['JAX_PLATFORMS'] = 'cpu'")
    run(client, "error = RuntimeError('Unknown flag in XLA' + '_FLAGS: --xla_x'); raise error")
    result = json.loads(run(client, "%tpudoctor --json --offline"))
    facts = result["facts"]
    assert facts["python"]["interpreter"] == sys.executable, facts["python"]
    assert {"name": "JAX_PLATFORMS", "value": "cpu"} in facts["subject"]["variables"]
    assert facts["caller"]["notebook"]
    assert "flag-invalid" in [finding["id"] for finding in result["findings"]], result["findings"]


FLAG = "raise RuntimeError('Unknown flag in XLA' + '_FLAGS: --xla_x')"


def ids(client):
    said = run(client, "%tpudoctor --json --offline")
    return [finding["id"] for finding in json.loads(said[said.index("{"):said.rindex("}") + 1])["findings"]]


def try_failing_cells(client):
    assert "[flag-invalid]" in run(client, FLAG)
    assert "tpudoctor" not in run(client, "{}['key']"), "an ordinary bug got an answer"
    assert "[flag-invalid]" in run(client, f'!{sys.executable} -c "{FLAG}"\n!true')
    assert "flag-invalid" in ids(client) and "flag-invalid" in ids(client)
    assert run(client, "print(6 * 7)") == "42\n"
    assert "flag-invalid" not in ids(client), "an old failure was presented as new"
    assert "[flag-invalid]" in run(client, "%tpudoctor explain")
    assert "[device-oom]" in run(client, "%%tpudoctor\nRuntimeError: Ran out of memory in memory space hbm")
    run(client, "%tpudoctor auto off")
    assert "flag-invalid" not in run(client, FLAG)
    run(client, "%reload_ext tpudoctor")
    assert "flag-invalid" in ids(client), "the cell before the loading is forgotten"
    assert run(client, FLAG).count("Diagnosis") == 1


def try_hidden_failures(client):
    Path("flag.py").write_text(FLAG)
    script, memory = f"!{sys.executable} flag.py", "raise RuntimeError('Ran out of memory in ' + 'memory space hbm')"
    for cell in ("%run flag.py", f"%%time\n{FLAG}", f"%%capture\n{FLAG}", f"{script} 2>&1 | tee log", f"{script}; echo done",
                 f"print('\\0\\1' * 99); {FLAG}", f"{script}\n%tpudoctor explain"):
        assert "[device-oom]" in run(client, memory)
        said = run(client, cell)
        assert said.count("Diagnosis") == 1 and "[flag-invalid]" in said, f"{cell}: {said}"
        assert "[flag-invalid]" in run(client, "%tpudoctor explain"), cell
    run(client, "%reload_ext tpudoctor")
    assert "[flag-invalid]" in run(client, "%tpudoctor explain"), "reloading forgot a command's failure"
    assert "tpudoctor:" not in run(client, "!cat log | head -n 99"), "an old log was taken for a failure"
    assert "tpudoctor:" not in run(client, f"!{sys.executable} -m tpudoctor explain log"), "its own answer was diagnosed"
    assert "quote" in run(client, "%tpudoctor explain it's")


def main():
    manager = KernelManager(transport="ipc")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(stderr=subprocess.DEVNULL)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        try_the_magic(client)
        try_failing_cells(client)
        try_hidden_failures(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


main()
