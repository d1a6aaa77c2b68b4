"""Two real processes on the CPU, started through accelerate, against one."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from one_step import step
from safetensors.torch import load_file

import rcot
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.samples import read_samples
from rcot.runtime.config import Weights
from rcot.runtime.device import threads
from rcot.runtime.processes import in_processes
from rcot.train.history import History

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_thread_each(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with threads(1):
        yield


@pytest.fixture(scope="module")
def cot(smoke, train, tmp_path_factory):
    path = tmp_path_factory.mktemp("cot") / "train.jsonl"
    RCOT_SEG.traces(train, path, smoke.view.frames, teacher="templates")
    return path


def with_compute(params, **values):
    return params.but(compute=params.compute.but(**values))


@pytest.mark.parametrize("deepspeed", [False, True])
def test_a_step_in_two_processes_is_that_of_one(smoke, world, cot, nano, tmp_path, deepspeed):
    common = {
        "steps": 1,
        "accumulation": 2,
        "optimizer": "adamw",
        "lora_rank": 0,
        "learning_rate": 1e-3,
    }
    # Of three groups, one is split between the processes, and each must weigh all of that one.
    grpo = smoke.grpo.but(**common, batch_size=3, weights=None if deepspeed else Weights())
    params = smoke.but(sft=smoke.sft.but(**common), grpo=grpo)
    two = with_compute(params, processes=2, deepspeed=deepspeed, checkpointing=True)
    for count, each in ((1, params), (2, two)):
        folder = tmp_path / str(count)
        in_processes(count, step, params=each, shapes=world, cot=cot, start=nano, folder=folder)

    start = load_file(f"{nano}/model.safetensors")
    for stage in ("sft", "grpo"):
        folders = [tmp_path / count / stage for count in "12"]
        one, other = (History.load(folder).rows[-1] for folder in folders)
        for key in ("grad_norm", "loss" if stage == "sft" else "reward"):
            assert other[key] == pytest.approx(one[key], rel=1e-3) and one[key] > 0
        assert stage == "sft" or deepspeed or one["weights/mean"] != 1
        weights = (load_file(folder / "model.safetensors") for folder in folders)
        a, b = (torch.cat([(own[k] - start[k]).flatten() for k in start]) for own in weights)
        # AdamW's first step is a sign, so a gradient that is nearly 0 may round either way.
        assert (a - b).norm() < 0.02 * a.norm()


def test_two_processes_write_every_chain_of_thought(smoke, train, cot, tmp_path):
    options = {"teacher": "templates", "processes": 2}
    RCOT_SEG.traces(train, tmp_path / "train.jsonl", smoke.view.frames, **options)
    assert os.listdir(tmp_path) == ["train.jsonl"]

    def scans(path):
        pairs = read_samples(path, train)
        return {(t.example.video, t.example.id): s for t, s in pairs if s.turn.step == "scan"}

    assert scans(tmp_path / "train.jsonl") == scans(cot) and len(scans(cot)) == len(train)


def test_bad_input_in_a_process_comes_back_as_one_line(tmp_path):
    with pytest.raises(rcot.InputError, match=r"train\.jsonl: No such file"):
        in_processes(2, read_samples, path=tmp_path / "train.jsonl", expressions=[])


def test_a_sharded_evaluation_that_is_killed_ends_as_an_unbroken_one(
    world, nano, tiny_sam2, tmp_path
):
    whole = rcot.evaluate(
        "shapes", world, tmp_path / "one", split="test", policy=nano, tracker=tiny_sam2
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    out = tmp_path / "two"
    command = [
        "accelerate",
        "launch",
        "--multi_gpu",
        "--num_processes=2",
        f"--main_process_port={port}",
    ]
    command += ["-m", "rcot", "eval", "shapes", world, "--split=test", "--out", out]
    command += ["--policy", nano, "--tracker", tiny_sam2]

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as first:
        while len(list(out.glob("traces/*/*.json"))) < 2:
            assert first.poll() is None
            time.sleep(0.02)
        family = [*psutil.Process(first.pid).children(recursive=True), first]
        for process in family:
            process.send_signal(signal.SIGKILL)
    done = {path: path.stat().st_mtime_ns for path in out.glob("traces/*/[0-9].json")}
    assert not (out / "metrics.json").exists()

    second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 0 and second.stdout.count("J&F") == 1, second.stderr
    assert json.loads((out / "metrics.json").read_text()) == whole
    assert (out / "expressions.csv").read_bytes() == (tmp_path / "one/expressions.csv").read_bytes()
    assert done == {path: path.stat().st_mtime_ns for path in done}
