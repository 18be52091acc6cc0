"""What gcloud, the metadata server and JAX's files really need."""

import os
import re
from pathlib import Path

from host import has, lacks, require, write


def the_released_queued_resources_have_every_option(h):
    said = h.text("slice", "--queued-resource", "q", "--tunnel-through-iap", "--jobs", "2", "--dry-run", code=0)
    has(said, "gcloud compute tpus queued-resources ssh q --tunnel-through-iap", "--batch-size=2")


def gcloud_is_never_given_two_routes(h):
    done = h.run("tpudoctor", "slice", "--tpu", "t", "--internal-ip", "--tunnel-through-iap", "--dry-run")
    require(done.returncode == 2 and not done.stdout, done)
    has(done.stderr.decode(), "not both")


def the_commands_within_sentences_name_a_zone(h):
    text = Path("/usr/local/bin/tpudoctor").read_bytes().decode("latin-1")
    commands = re.findall(r"`(gcloud (?:alpha )?compute [^`\0]*)`", text)
    require(len(commands) > 5, commands)
    for command in commands:
        has(command, "--zone=")
        lacks(command, "tpus versions", "tpus accelerator-types")
        require("--tunnel-through-iap" not in command or "alpha" in command, command)


def a_spot_vm_is_known_by_its_metadata(h):
    h.tpu("v5e")
    h.jax()
    require(not h.result("check")["facts"]["metadata"]["spot"], "an on-demand VM counts as Spot")
    h.metadata["scheduling/preemptible"] = "TRUE"
    require(h.result("check")["facts"]["metadata"]["spot"], "a Spot VM counts as on-demand")


def the_file_of_addresses_is_looked_at(h):
    def fault():
        return h.result("check")["facts"]["environment"]["addresses_fault"]

    h.tpu("v5e")
    h.jax()
    h.env["TPU_PROCESS_ADDRESSES_PATH"] = "/etc/peers"
    seen = [fault()]
    for text in (" \n", "a:8471,b:8471\n"):
        write("/etc/peers", text)
        seen.append(fault())
    os.chmod("/etc/peers", 0o600)
    seen.append(fault())
    h.env["TPU_PROCESS_ADDRESSES_PATH"] = "/etc"
    require(seen + [fault()] == ["cannot be found", "is empty", "", "cannot be read", "is a directory"], seen)
