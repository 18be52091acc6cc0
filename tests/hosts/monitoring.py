"""The example DaemonSet's own commands and the alert rules, with the real node_exporter and Prometheus."""

import glob
import json
import os
import subprocess
import time
import urllib.request
from pathlib import Path

import yaml
from host import mknod, require, write

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
CHECKER, EXPORTER = yaml.safe_load((EXAMPLES / "daemonset.yaml").read_text())["spec"]["template"]["spec"]["containers"]
ALERTS = (EXAMPLES / "alerts.yml").read_text()


def _query(expression):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:9090/api/v1/query?query={expression}") as reply:
            return json.load(reply)["data"]["result"]
    except OSError:
        return []


def _wait_for(expression):
    deadline = time.monotonic() + 120
    while not _query(expression):
        require(time.monotonic() < deadline, f"Prometheus never showed {expression}")
        time.sleep(0.5)


def a_chip_that_vanishes_fires_an_alert(h):
    h.tpu("v5e")
    mknod("/dev/urandom", (1, 9))
    os.mkdir("/metrics")
    write("/tmp/alerts.yml", ALERTS)
    write("/tmp/prometheus.yml", json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": ["/tmp/alerts.yml"],
        "scrape_configs": [{"job_name": "tpudoctor", "static_configs": [{"targets": ["127.0.0.1:9177"]}]}]}))
    for command in (CHECKER["command"], ["prometheus-node-exporter", *EXPORTER["args"]],
                    ["prometheus", "--config.file=/tmp/prometheus.yml", "--storage.tsdb.path=/tmp/data"]):
        subprocess.Popen(command, env={**h._environment("root"), "INTERVAL": "1"}, stderr=subprocess.DEVNULL)
    _wait_for("tpudoctor_chips==4")
    firing = 'ALERTS{alertname="TpuChipLost",alertstate="firing"}'
    require(not _query(firing), "a healthy node fires the alert")
    os.unlink(max(path for path in glob.glob("/sys/bus/pci/devices/*") if open(f"{path}/device").read() == "0x0063\n"))
    _wait_for(firing)
