"""The story of a training run, as each kind of program logs it."""

import time
from pathlib import Path

from host import has, lacks, require, write

KILLED = "run.sh: line 3:  88 Killed                  python3 train.py\n"
# A simulated host may hide the checkout, so these are read before it is made.
CORPUS = {path.stem: path.read_bytes() for path in (Path(__file__).resolve().parents[1] / "corpus").glob("*.log")}
START = time.mktime((2026, 12, 31, 20, 0, 0, 0, 0, -1))


def _real(name):
    return CORPUS[name].decode()


def _at(seconds, text):
    return f"I{time.strftime('%m%d %T', time.localtime(START + seconds))}.000100 7 t.py:1] {text}\n"


def _steps(first, last, start=0, pace=2, loss="2.5"):
    return "".join(_at(start + (n - first) * pace, f"completed step: {n}, loss: {loss}") for n in range(first, last + 1))


def _figures(h, log, **expected):
    result = h.result("explain", stdin=log.encode())
    found = {key: (result["training"] or {}).get(key) for key in expected}
    require(found == expected, f"{found}, not {expected}, for ...{log[-200:]}")
    return result


def _evidence(h, log, rule):
    return str([(f["severity"], f["evidence"]) for f in h.result("explain", stdin=log.encode())["findings"] if f["id"] == rule])


def attempts_and_lost_work_are_counted(h):
    saved = "Finished saving checkpoint (finalized tmp dir) to `gs://b/run7/{}`."
    first = _at(0, "Config param steps: 5000") + _steps(0, 900) + _at(1800, saved.format(800)) + KILLED
    second = _at(50000, "restoring from this run's directory step 800") + _steps(801, 1000, 50000)
    second += _at(50400, "Saving checkpoint at step 1000") + _at(50400, saved.format("1000.orbax-checkpoint-tmp/items"))
    second += _steps(1001, 1100, 50402)
    _figures(h, first + second, attempts=2, seconds=50600, step=1100, total=5000, seconds_per_step=2, checkpoint=800,
             lost_steps=300, lost_seconds=600)
    text = " ".join(h.text("explain", code=3, stdin=(first + second).encode()).split())
    has(text, "2 attempts in 14 h. The last reached step 1,100 of 5,000, at 2 s a step.", "so 300 steps (10 min) are lost",
        "A save began at step 1,000", "█|█")
    write("/tmp/log", first + second)
    has(h.text("report", "--no-host", "--log", "/tmp/log", code=3), "300 steps", "█|█")
    _figures(h, first + second + _at(50600, saved.format(1000)), checkpoint=1000, lost_steps=100)
    _figures(h, first + "No existing checkpoints found, not restoring checkpoint.\n" + _steps(0, 50), attempts=2, checkpoint=None)
    _figures(h, first + second + "Training complete\n", lost_steps=None)


def real_trainers_logs_give_their_figures(h):
    for name, attempts, step, checkpoint in (("trainer-finishes", 1, 60, 60), ("trainer-resumes", 2, 60, 60),
                                             ("keras-resumes", 2, 60, 60),
                                             ("lightning-finishes", 1, 60, None), ("lightning-stops", 1, 38, None)):
        result = _figures(h, _real(name), attempts=attempts, step=step, checkpoint=checkpoint)
        require(0.15 < result["training"]["seconds_per_step"] < 0.35, result["training"])
    has(_evidence(h, _real("keras-nan"), "loss-not-finite"), "since step 45", "before that is step 30")


def ranks_do_not_count_as_attempts(h):
    log = "Resuming training from step 100\n" + _steps(101, 150)
    for rank in range(3):
        write(f"/tmp/logs/{rank}.log", log if rank != 1 else log[:900])
    training = h.result("explain", "/tmp/logs")["training"]
    require((training["attempts"], training["step"], training["checkpoint"]) == (1, 150, 100), training)
    _figures(h, "".join(f"[rank{rank}]: {line}" for line in log.splitlines(True) for rank in range(3)), attempts=1, step=150)


def each_programs_lines_are_read(h):
    def bar(name, count, total, end=""):
        elapsed = f"{count // 20:02}:{count * 3 % 60:02}"
        return f"\r{name}{100 * count // total:3}%|##  | {count}/{total} [{elapsed}<09:00,  3.00s/it{end}]"

    trainer = bar("", 7, 7) + "\n" + "".join(bar("", n, 900) for n in range(1, 51)) + "\n{'loss': '2.25', 'epoch': '0.5'}\n"
    trainer += "".join(bar("", n, 8) for n in range(9)) + "\nSaving model checkpoint to out/checkpoint-50\n"
    _figures(h, trainer, attempts=1, step=50, total=900, seconds_per_step=3, loss=2.25, checkpoint=None)
    _figures(h, trainer + bar("", 51, 900), checkpoint=50)
    keras = "".join(f"Epoch {e}/30\n12/12 - 2s - 200ms/step - loss: 0.{e}\n" for e in (1, 2))
    keras += "Epoch 2: finished saving model to a.keras\n"
    _figures(h, keras + "Epoch 3/30\n 7/12 ━━━━ 1s 200ms/step - loss: 0.3\n", step=31, total=360, checkpoint=24)
    _figures(h, "".join(bar(f"Epoch {e}: ", n, 10, ", loss=1.5") for e in range(3) for n in range(1, 11)), attempts=1, step=30)
    _figures(h, "Progress on:train 12.3kit/50.0kit rate:2.1s/it postfix:loss=2.5\n"
                "Saved checkpoint to gs://b/step-12000 for step 12000\n",
             step=12300, total=50000, checkpoint=12000)
    _figures(h,
             "Starting main loop over steps 0-900\nTraining: step 100\nSaved checkpoint for step 100 to gs://b/checkpoint_100\n",
             total=900, checkpoint=100)
    _figures(h, "gpt process   0 step     1200] loss=2.5\n"
                "Serialization of gs://b/step_00001200 completed in 3 seconds.\n",
             checkpoint=1200)
    _figures(h, "".join(f"completed step: {n}, seconds: 1.5, aux_loss: 9.0, loss: 2.0\n" for n in range(9)), seconds_per_step=1.5,
             loss=2)
    _figures(h, "batch 3/80 loss 1.5\nbatch 32 is the size, loss 1\n", step=3, total=80)
    _figures(h, bar("Downloading: ", 5, 9) + "\nretry 3\n", step=None)


def a_loss_that_stays_nan_is_a_fault(h):
    good = _steps(0, 20) + _at(40, "Saved a checkpoint at step 20.") + _steps(21, 29, 42)
    bad = _steps(30, 40, 60, loss="nan") + _at(80, "Saved a checkpoint at step 40.")
    has(_evidence(h, good + bad + "Training complete\n", "loss-not-finite"), "error", "since step 30", "before that is step 20")
    has(_evidence(h, good + _steps(30, 30, 60, loss="inf"), "loss-not-finite"), "warning", "at step 30")
    require(_evidence(h, good + bad + _steps(41, 42, 82), "loss-not-finite") == "[]", "the run recovered")
    require(_evidence(h, good + "eval step 1 loss nan\n" * 5 + "step 30 loss info\n", "loss-not-finite") == "[]",
            "that is no training loss")


def recompiling_and_a_fallen_pace_are_named(h):
    def compiling(name, length):
        return f"Compiling jit({name}) with global shapes and types (ShapedArray(int32[]), ShapedArray(float32[8,{length}])).\n"

    always = "".join(compiling("update", n) + _steps(n, n) for n in range(20))
    has(_evidence(h, always, "step-recompiles"), "update still compiles", "array 2 went from float32[8,18] to float32[8,19]")
    require(_evidence(h, always + _steps(20, 40), "step-recompiles") == "[]", "it has settled")
    has(_evidence(h, _steps(0, 511) + _steps(512, 700, 1027, pace=5), "pace-fell"), "about step 512", "takes 5 s", "took 2 s")
    lacks(_evidence(h, _steps(0, 500) + _steps(501, 600, 1005, pace=5) + _steps(601, 700, 1502), "pace-fell"), "step")


def _counted(first, last, total, form="step {}/{} loss 2.5\n"):
    return "".join(form.format(n, total) for n in range(first, last + 1))


def an_inner_count_is_no_finish(h):
    for training, total in ((_counted(1, 80, 900), 900), (_steps(1, 80), None)):
        for form in ("val step {}/{} loss 2\n", "step {}/{} val_loss 2\n", "batch {}/{} loss 2\n", "micro_step {}/{} loss 2\n"):
            result = _figures(h, training + _counted(1, 50, 50, form), step=80, total=total, loss=2.5, attempts=1)
            require(result["verdict"] == "unknown", form)
    for news in (KILLED + "Retrying\n", "Resuming from out/ckpt\n", "Starting training\n"):
        require(_figures(h, _counted(1, 80, 900) + news + _counted(1, 50, 50), step=50)["verdict"] == "ok", news)
    _figures(h, _counted(1, 80, 900) + "step 900/900\n" + _counted(1, 50, 50), step=50, total=50)
    _figures(h, _counted(1, 80, 900) + "alive, step=80 last_loss=9.9\n", total=900, loss=2.5)


def a_run_in_parts_finishes_with_the_last(h):
    part = _counted(1, 20, 20)
    for log, verdict in (("Fold 1/2\n" + part, "unknown"), (part + "Stage 2 of 3\n", "unknown"),
                         ("Fold 1/2\n" + part + "Training complete\nFold 2/2\nBuilding the model\n", "unknown"),
                         ("Fold 1/2\n" + part + "Fold 2/2\n" + part + "Fold 2/2 accuracy 0.9\n", "ok")):
        require(h.result("explain", stdin=log.encode())["verdict"] == verdict, log)


def only_a_steps_number_names_a_checkpoint(h):
    for path, step in (("runs/exp_42/latest.pt", 300), ("runs/seed-42", 300), ("llama-3-8b/last.ckpt", 300), ("runs/7/a.pt", 300),
                       ("out/checkpoint_3.pt", 300), ("out/ckpt_250.pt", 250), ("out/250/items", 250), ("out/step-250", 250)):
        _figures(h, _steps(1, 300) + f"Saved checkpoint to {path}\n" + _steps(301, 310), checkpoint=step)


def epochs_count_from_their_first_number(h):
    def epochs(form, *numbers):
        return "".join(_counted(1, 20, 20, form.replace("E", str(n), 1)) for n in numbers)

    _figures(h, epochs("[epoch E/5] [Batch {}/{}] [D loss: 0.5]\n", 0, 1, 2), attempts=1, step=60, total=100)
    _figures(h, epochs("epoch E step {}/{} loss 2\n", 1, 2), step=40, total=None)
    _figures(h, epochs("epoch [E/10], Step [{}/{}], Loss: 2\n", 1), step=20, total=200)


def any_workers_lost_loss_is_a_fault(h):
    for rank in range(3):
        write(f"/tmp/logs/{rank}.log",
              _steps(1, 20) + _steps(21, 40, 40, loss="nan" if rank == 1 else "2") + "Training complete\n")
    has(" ".join(h.text("explain", "/tmp/logs", code=1).split()), "since step 21", "in the output of /tmp/logs/1.log")
    finding = h.result("slice", "/tmp/logs")["findings"][0]
    require((finding["id"], finding["workers"]) == ("loss-not-finite", [1]), finding)
    write("/tmp/logs/2.log", "Resuming from step 20\n" + _steps(21, 40, 900) + "Training complete\n")
    h.text("explain", "/tmp/logs", code=0)


def survivors_of_a_killed_worker_are_not_blamed(h):
    for words in ("Read error [10.0.0.5]:52964: Connection reset by peer", "Connection closed by peer [10.0.0.5]:52964"):
        lost = f"RuntimeError: Gloo all-reduce failed: [gloo/transport/tcp/pair.cc:538] {words}\n"
        for rank in range(3):
            write(f"/tmp/logs/{rank}.log", _steps(1, 20) + ("" if rank == 1 else lost))
        finding = h.result("slice", "/tmp/logs")["findings"][0]
        require((finding["id"], finding["workers"]) == ("worker-idle", [1]), finding)
