"""The commands that `slice` starts, what it copies, and how it tells its workers apart."""

import json
import os
import shutil
from pathlib import Path

from cases_output import _on_terminal
from cases_slice import _results
from host import write
from values import PATIENT, answer, by, said, same, saying, shell, taken

CHECK = "'PATH=\"$PATH:$HOME/.local/bin\" tpudoctor check --json"


def _stand_in(name, script):
    write(f"/usr/local/bin/{name}", f'#!/bin/sh\nprintf "%s\\n" "{name} $*" >>/tmp/ran\nfor last; do :; done\n{script}\n', 0o755)


def _blamed(result):
    return {finding["id"]: finding["workers"] for finding in result["findings"]}.items()


def _commands(result):
    return [command for finding in result["findings"] for command in (finding["fix"] or {"commands": []})["commands"]]


def a_dry_run_shows_each_launchers_command(h):
    tpu = "gcloud compute tpus tpu-vm ssh big"
    for options, *lines in (
        ("--tpu big", f"{tpu} --worker=all '--command={CHECK[1:]}'"),
        ("--tpu big --zone z --project p --internal-ip", saying(f"{tpu} --zone=z --project=p --internal-ip --worker=all")),
        ("--tpu big --tunnel-through-iap", saying("gcloud alpha compute", "big --tunnel-through-iap", never=["batch"])),
        ("--tpu big --jobs 3", saying("gcloud alpha compute", "--batch-size=3")),
        ("--queued-resource q", saying("gcloud compute tpus queued-resources ssh q --node=all --worker=all")),
        ("--instances a,b --zone z", *(f"gcloud compute ssh {name} --zone=z --quiet -- -T {CHECK}'" for name in "ab")),
        ("--hosts u@w0 --ssh-option A=1 --ssh-option B=2", f"ssh -o A=1 -o B=2 -o BatchMode=yes u@w0 {CHECK}'"),
        ("--selector a=b --namespace n", "kubectl --namespace n get pods --selector a=b --output name",
         "kubectl --namespace n exec EACH-POD -- tpudoctor check --json"),
        ("--hosts w --framework torch --pid 7 --scope node --expect-chips 4 --probe-timeout 9 --allow-busy --offline",
         saying("--json --framework torch --pid 7 --scope node --expect-chips 4 --probe-timeout 9 --allow-busy --offline'")),
        ("--hosts w --python ~/venv", saying("--python ~/")),
        ("--hosts w --why --window 2 --offline", saying("tpudoctor why --json --window 2 --offline")),
    ):
        same(said(h, "slice", "--dry-run", *options.split())[1].splitlines(), lines, options)
    for options, words in (("--hosts=-oProxyCommand", "not a host name"), ("--hosts a;b", "not a host name"),
                           ("--hosts ,", "names no host"), ("--tpu=-x", "not the name"), ("--tpu a --hosts b", "one way"),
                           ("--selector a file", "one way"), ("--instances a --queued-resource b", "one way"), ("", "one way")):
        for name in ("ssh", "gcloud", "kubectl"):
            _stand_in(name, "")
        same((said(h, "slice", *options.split()), taken("/tmp/ran")), ((2, saying(words)), []), options)
    for option, name in (("--tpu", "gcloud"), ("--instances", "gcloud"), ("--hosts", "ssh"), ("--selector", "kubectl")):
        same(shell(h, f"PATH=/none /usr/local/bin/tpudoctor slice {option} a"), saying(f"{name} is not installed"))
    h.tpu("v5e", workers=2)
    same(said(h, "slice", "--dry-run", stdin=b"x")[1], saying("ssh acme-trainer --zone=us-central2-b --worker=all"))
    same(said(h, "slice", "--dry-run", "--zone", "z")[1], saying("--zone=z"))
    h.env["KUBERNETES_SERVICE_HOST"] = "127.0.0.1"
    same(said(h, "slice", "--dry-run")[0], 2)


def ssh_workers_get_a_copy_only_where_it_is_missing(h):
    _results(h, busy=[1])
    _stand_in("ssh", 'shift 2; export HOME=/tmp/$3; mkdir -p $HOME; cd\ncase $3:$last in\n*chmod*) [ ! -e /tmp/full ] || '
              '{ echo no space; exit 1; }; sh -c "$last" ;;\nc:*) [ -x .local/bin/tpudoctor ] && cat /tmp/r/2.log || '
              '{ echo "sh: tpudoctor: not found"; exit 127; } ;;\nd:*) echo first; echo refused; echo; exit 255 ;;\n'
              'a:*) cat /tmp/r/0.log ;; *) cat /tmp/r/1.log ;; esac')
    hosts = ("slice", "--hosts", "a,b,c,d", "--ssh-option=X")
    result = answer(h, *hosts)
    same(_blamed(result), {"tpu-busy": [1], "worker-missing": [2, 3]}.items())
    same(json.dumps(result["findings"]), saying("ssh exited with status 255: refused", "not installed", "ssh -o X b 'kill"))
    same(result["workers"], {"ok": [0], "error": [1], "missing": [2, 3]})
    _on_terminal(h, "tpudoctor", *hosts, typed=b"n\n")
    write("/tmp/full", "")
    same(said(h, *hosts, "--copy"), (2, saying("cannot copy to c", "no space")))
    same(os.listdir("/tmp/c"), [])
    os.unlink("/tmp/full")
    same(_on_terminal(h, "tpudoctor", *hosts, typed=b"y\n")[1], saying("Asked 0 of 4 workers", never=["not installed"]))
    same(Path("/tmp/c/.local/bin/tpudoctor").read_bytes() == Path("/usr/local/bin/tpudoctor").read_bytes(), True)
    same([os.listdir(f"/tmp/{name}") for name in ("a", "b", "c/.local/bin", "d")], [[], [], ["tpudoctor"], []])
    taken("/tmp/ran")
    said(h, *hosts, "--copy")
    same(len(taken("/tmp/ran")), 4)
    _stand_in("ssh", "mkdir /tmp/one || echo shared >>/tmp/shared; sleep .05; rmdir /tmp/one")
    said(h, *hosts, "--jobs", "1")
    same((len(taken("/tmp/ran")), taken("/tmp/shared")), (4, []))


def gcloud_copies_to_the_workers_that_it_names(h):
    _results(h, busy=[1])
    status = "echo '##### Command execution on worker {} failed with exit status {}. Continuing.'"
    _stand_in("gcloud", 'case "$*" in *scp*) exit $(cat /tmp/scp) ;; *install*) touch /tmp/there ;;\n*) cat /tmp/r/[01].log; '
              f"{status.format(1, 1)}; [ -e /tmp/there ] && exec cat /tmp/r/[23].log; {status.format(2, 127)}; "
              f"{status.format(3, 127)} ;; esac")
    tpu = ("slice", "--tpu", "big", "--zone", "z", "--project", "p", "--tunnel-through-iap", "--copy")
    write("/tmp/scp", "1")
    same((said(h, *tpu), len(taken("/tmp/ran"))), ((2, saying("cannot copy to big")), 2))
    write("/tmp/scp", "0")
    result = answer(h, *tpu)
    same(taken("/tmp/ran"), [saying("ssh big", "--worker=all"), saying("scp /usr/local/bin/tpudoctor big:", "--worker=2-3"),
                             saying("ssh big", "--worker=2-3", "install -D", ".local/bin/tpudoctor"), saying("--worker=all")])
    same((_blamed(result), _commands(result)), ({"tpu-busy": [1]}.items(), [
        saying("gcloud alpha compute tpus tpu-vm ssh big --zone=z --worker=1 --tunnel-through-iap --project=p")]))
    _stand_in("gcloud", "echo 'ERROR: (gcloud.x) no such'; echo ' TPU'; echo advice; exit 1")
    same(said(h, "slice", "--tpu", "big"), (2, saying("no worker answered", "status 1", "no such TPU")))
    _stand_in("gcloud", "echo only this")
    same(said(h, "slice", "--tpu", "big"), (2, saying("only this")))
    _stand_in("gcloud", "exit 127")
    same(said(h, "slice", "--tpu", "big"), (1, saying("worker 0", "not installed")))


def each_tpu_container_of_a_pod_is_a_worker(h):
    _results(h, busy=[1])
    _stand_in("kubectl", 'case "$*" in\n*go-template*) printf "job-0 a b -c\\njob-00 x\\nother\\n" ;;\n'
              'get*) printf "pod/other\\nnote\\npod/job-0\\npod/-x\\n"; exit $(cat /tmp/get) ;;\n*chmod*) wc -c >/tmp/copied ;;\n'
              '*"-c a"*) cat /tmp/r/0.log ;; *"-c b"*) cat /tmp/r/1.log ;;\n*) [ -e /tmp/copied ] && exec cat /tmp/r/2.log; '
              'echo \'exec: "tpudoctor": executable file not found\'; echo command terminated; exit 1 ;; esac')
    write("/tmp/get", "1")
    same((said(h, "slice", "--selector", "a=b"), len(taken("/tmp/ran"))),
         ((2, saying("kubectl exited with status 1", "note")), 1))
    write("/tmp/get", "0")
    result = answer(h, "slice", "--selector", "a=b")
    same(sorted(taken("/tmp/ran")[2:]), [f"kubectl exec {target} -- tpudoctor check --json"
                                         for target in ("job-0 -c a", "job-0 -c b", "other")])
    same(json.dumps(result["findings"]), saying("worker 2", "not installed", "kubectl exec job-0 -c b -- sh -c 'kill"))
    same(answer(h, "slice", "--selector", "a=b", "--copy")["workers"]["ok"], [0, 2])
    same([line for line in taken("/tmp/ran") if "chmod" in line],
         [saying("kubectl exec -i other -- sh -c mkdir -p /usr/local/bin")])
    same(taken("/tmp/copied"), [str(os.path.getsize("/usr/local/bin/tpudoctor"))])
    _stand_in("kubectl", "")
    same(said(h, "slice", "--selector", "a=b"), (2, saying("no Pod has the label a=b")))


def a_running_jobs_own_environment_is_compared(h):
    results = _results(h, busy=range(4))
    for n in range(4):
        write(f"/tmp/own/{n}.log", h.run("env", f"TPU_WORKER_ID={n}", "tpudoctor", "check", "--json").stdout.decode()
              .replace('"source":"self"', '"source":"pid"'))
    _stand_in("ssh", 'case $last in *"--pid holder"*) cat /tmp/own/$3.log ;; *) cat /tmp/r/$3.log ;; esac')
    hosts = ("slice", "--hosts", "0,1,2,3")
    same((answer(h, *hosts)["notes"], len(taken("/tmp/ran"))), (saying("python3 train.py", never=["--pid holder"]), 8))
    os.unlink("/tmp/own/2.log")
    same(answer(h, *hosts), {"exit": 0, "notes": saying("add --pid holder")})
    taken("/tmp/ran")
    said(h, *hosts, "--pid", "7")
    same(len(taken("/tmp/ran")), len(results))


def each_setting_that_differs_is_named(h):
    results = _results(h, XLA_FLAGS="--xla_a --xla_b --xla_cache_dir=/a", LIBTPU_INIT_ARGS="--xla_tpu_c")
    h.install(h.site, "torch==2.9.0")

    def combine(*edits, options=()):
        odd = results[2]
        for old, new in edits:
            same(old in odd, True, old)
            odd = odd.replace(old, new)
        return answer(h, "slice", *options, stdin="".join({**results, 2: odd}.values()).encode())

    same(combine(("--xla_a --xla_b", "--xla_b --xla_a --xla_b"), ("dir=/a", "dir=/b")), {"exit": 0, "findings": []})
    for old, new, *words in (('"jax","version":"0.10.2"', '"jax","version":"0.10.1"', "jax", "0.10.1"),
                             ('"jaxlib","version":"0.10.2"', '"jaxlib","version":"0.10.1"', "jaxlib", "0.10.1"),
                             ('"version":"0.0.42.1"', '"version":"0.0.42.2"', "libtpu", "0.0.42.2"),
                             (os.uname().release, "9.9.9", "9.9.9"), ("--xla_tpu_c", "--xla_tpu_d", "LIBTPU_INIT_ARGS"),
                             ("v5litepod-16", "v5litepod-32", "v5litepod-32"), ("1,1,4", "1,4,1", "1,4,1"),
                             ('"name":"numpy"', '"name":"torch-xla"', "torch_xla"),
                             ('"name":"numpy"', '"name":"tensorflow-tpu"', "ensor")):
        same(by("id", combine((old, new))["findings"]).get("worker-drift"), {"workers": [2], "evidence": saying(*words)}, new)
    forced = ('"name":"XLA_FLAGS","value":"--xla_a --xla_b --xla_cache_dir=/a"', '"name":"JAX_PLATFORMS","value":"cpu"')
    result = by("id", combine(forced)["findings"])["platform-forced-cpu"]
    same(result, {"workers": [2], "fix": {"commands": [], "notes": saying("unset JAX_PLATFORMS")}})
    same(combine(forced, options=["--ignore", "platform-forced-cpu", "--ignore", "worker-drift"]),
         {"exit": 0, "workers": {"ok": [0, 1, 2, 3]}})
    same(combine(('"probes":[{"status":"ok"', '"probes":[{"status":"timeout"')),
         {"exit": 3, "workers": {"unknown": [2]}, "notes": saying("On worker 2, not everything")})
    same(combine(('"schema":1', '"schema":99'))["findings"], [{"id": "worker-missing", "workers": [2]}])
    same(said(h, "slice", "/tmp/r", "--format", "line"), (0, "ok: 4 workers\n"))


def workers_are_numbered_by_their_files_and_prefixes(h):
    results = _results(h, busy=[1])
    for names in (["w/0.log", "w/1.log", "w/2.log"], ["x/host-9-w-0.txt", "x/host-9-w-1.txt", "x/host-9-w-2.txt"],
                  ["y/worker-0/out", "y/worker-1/out", "y/worker-2/out"], ["z/rank0", "z/rank1", "z/rank2"],
                  ["run-7/a_0", "run-7/a_1", "run-7/a_2"]):
        for n, name in enumerate(names):
            write(f"/tmp/{name}", "step 1 loss 2\n" + ("KeyError: 7\n" if n == 2 else "Barrier timed out\n"))
        same(answer(h, "slice", "/tmp/" + names[0].split("/")[0])["findings"][0], {"id": "worker-failed", "workers": [2]}, names)
    for prefix in ("[pod/job-{}-x7k2p/main] ", "node{}: ", " {}: "):
        text = "".join(f"{prefix.format(n)}{'KeyError: 7' if n == 2 else 'Barrier timed out'}\n" for n in (2, 0, 1))
        same(answer(h, "slice", stdin=text.encode())["findings"][0], {"id": "worker-failed", "workers": [2]}, prefix)
        text = "".join(prefix.format(n) + results.get(n) for n in (0, 1, 3)) + f"error: none\n{prefix.format(2)}no route\n"
        same(json.dumps(by("id", answer(h, "slice", stdin=text.encode())["findings"])["worker-missing"]),
             saying('"workers": [2]', "no route"), prefix)
    loaded = [json.loads(text) for text in results.values()]
    for text in (json.dumps(loaded, indent=2), json.dumps(loaded, separators=",:"), "\ufeff" + "".join(results.values()),
                 "".join(json.dumps(result, sort_keys=True, separators=",:") + "\n" for result in loaded)):
        same(_blamed(answer(h, "slice", stdin=text.encode())), {"tpu-busy": [1]}.items(), text[:30])
    same(said(h, "slice", "/tmp/r", "--redact")[1], saying("worker 1", never=["alice", "acme"]))
    os.chmod("/tmp/r/3.log", 0o600)
    write("/tmp/r/.2.log.swp", "", 0o600)
    write("/tmp/r/notes", "hello\n")
    same(by("id", answer(h, "slice", "/tmp/r")["findings"])["worker-missing"], {"workers": [3], "evidence": saying("Permission")})
    shutil.copy("/bin/true", "/tmp/true")
    for operands, words in ((["/tmp/r/notes"], "found no result"), (["/tmp/true"], "not text"),
                            (["/no/x", "/tmp/r"], "cannot read")):
        same(said(h, "slice", *operands), (2, saying(words, never=["--tpu"])))
    same(said(h, "slice", "/tmp/w", "/tmp/true", *PATIENT)[1], saying("Not read in full: /tmp/true"))


def a_large_slice_is_summed_up(h):
    result = json.loads(_results(h, busy=range(4))[0].replace("1,1,4", "1,1,70").replace("v5litepod-16", "v5litepod-280"))
    lines = []
    for n in range(70):
        result["host"].update(worker=n, workers=70)
        result["facts"]["platform"]["hostname"] = f"w-{n}"
        result["facts"]["holders"].update(processes=[], busy_nodes=[], lock_held=False)
        result["facts"]["nodes"]["nodes"][0].update(exists=n < 50 or n == 69, is_device=n < 50 or n == 69)
        result["facts"]["driver"]["bindings"][0]["minor"] = result["facts"]["nodes"]["nodes"][0]["minor"] = n
        lines.append(json.dumps(result, separators=",:").replace('"TPU_WORKER_ID","value":"0"', f'"TPU_WORKER_ID","value":"{n}"'))
    del lines[3]
    stream = "\n".join(lines).encode()
    result = answer(h, "slice", stdin=stream)
    same(result["workers"], {"error": list(range(50, 69)), "missing": [3], "warning": []})
    same(result["findings"][0], {"id": "device-node-missing", "fix": {"notes": saying("differ from worker to worker")}})
    same(_commands(result)[:8], [saying(f"--worker={n} ", f"c 1 {n}") for n in range(50, 58)])
    same(said(h, "slice", stdin=stream)[1], saying("70 workers of TPU v5e. 50 of them are fine", "0 ...?.... ........",
                                                   "..XXXXXX XXXXXXXX 64 XXXXX. . ok", "workers 50-68:", never=["left out"]))


def a_fix_reaches_a_worker_by_the_way_that_its_result_came(h):
    results = _results(h, busy=[1], KUBERNETES_SERVICE_HOST="127.0.0.1", TPU_WORKER_HOSTNAMES="a,b,c,d")
    for prefix, way in (("[pod/job-{}/main] ", "kubectl exec job-1 -c main -- sh -c 'kill"),
                        ("[pod/job-{}] ", "kubectl exec job-1 -- sh -c 'kill"), ("", "ssh t1v-n-5eedf00d-w-0 'kill")):
        stream = "".join(prefix.format(n) + text for n, text in results.items())
        same(_commands(answer(h, "slice", stdin=stream.encode())), [saying(way)], prefix)
    _stand_in("ssh", "python3 -m json.tool /tmp/$3 | sed 's/$/\\r/'")
    for n, text in results.items():
        write(f"/tmp/{n}", text)
    same(_blamed(answer(h, "slice", "--hosts", "0,1,2,3")), {"tpu-busy": [1]}.items())


def many_inputs_need_few_descriptors_and_little_memory(h):
    result = _results(h)[0]
    for n in range(400):
        write(f"/tmp/many/{n}.json", result.replace('"schema":1', '"schema":99') if n % 2 else result)
        write(f"/tmp/logs/{n}.log", "word " * 20000 + "\nKeyError: 1\n")
    _stand_in("ssh", "cat /tmp/r/0.log")
    is_sanitized = b"libasan" in Path("/usr/local/bin/tpudoctor").read_bytes()
    limits = ("prlimit", "--nofile=24", *([] if is_sanitized else [f"--data={8 << 20}"]))
    for args, code in ((["slice", "/tmp/many"], 1), (["slice", "/tmp/logs"], 1), (["explain", "/tmp/logs"], 3),
                       (["slice", "--jobs", "2", "--hosts", ",".join(f"w{n}" for n in range(40))], 1)):
        seen = answer(h, *args, prefix=limits, timeout=200)
        same((seen["exit"], json.dumps(seen)), (code, saying(never=["Too many open files"])), args[:2])


def a_worker_that_gave_no_result_does_not_enlarge_the_slice(h):
    _results(h)
    write("/tmp/r/4.log", "refused\n")
    same(answer(h, "slice", "/tmp/r")["workers"], {"ok": [0, 1, 2, 3], "missing": []})
