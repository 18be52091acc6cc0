"""Check every TPU node of a Ray cluster: python ray_check.py | tpudoctor slice -"""

import subprocess

import ray


@ray.remote(num_cpus=0)
def check() -> str:
    return subprocess.run(["tpudoctor", "check", "--json"], stdout=subprocess.PIPE, text=True).stdout


ray.init(address="auto")
# Each task is pinned to a node and asks for no chips, so it also runs beside a job.
nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("TPU")]
tasks = [check.options(resources={f"node:{node['NodeManagerAddress']}": 0.001}).remote() for node in nodes]
print("".join(ray.get(tasks)), end="")
