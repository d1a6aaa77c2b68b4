"""The `paper` profile's steps on one GPU, with random weights. `pytest -s` shows their memory.

Each runs in a process of its own, because accelerate keeps to the first device that it is given.
"""

import functools
import math
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from full_size import save_qwen_3b, save_sam2_large
from test_episodes import babble, letters

import rcot
from bench.clips import find_clips
from bench.timing import alone, timed
from rcot import Task
from rcot.data.shapes.dataset import ShapesExpression
from rcot.data.shapes.queries import choose_queries
from rcot.data.shapes.scene import SceneVideo
from rcot.data.shapes.script import make_scene
from rcot.policy.base import Turn
from rcot.recipes import GRPO
from rcot.runtime.config import load_params
from rcot.trace import Proposal, Scan
from rcot.train import grpo, sft
from rcot.train.episodes import Episodes
from rcot.train.model import TrainableModel
from rcot.train.rubric import Rubric
from rcot.video import Played

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

PAPER = load_params(Path(__file__).parent.parent / "params.yaml", "paper").profile
STEPS = 3


@pytest.fixture(autouse=True)
def on_the_gpu(monkeypatch):
    monkeypatch.setenv("RCOT_DEVICE", "cuda")


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return alone(save_qwen_3b, tmp_path_factory.mktemp("qwen"))[0]


@pytest.fixture(scope="module")
def sam2(tmp_path_factory):
    return save_sam2_large(tmp_path_factory.mktemp("sam2"))


def measured(work, *args):
    result, peak = alone(work, *args)
    print(f"\n{work.__name__}: {peak / 1000:.1f} GB at most")
    assert peak > 100
    return result


@functools.cache
def clip():
    return find_clips(None, PAPER.view.frames)[0]


class Wide(ShapesExpression):
    """At 480p, so that its frames are as many tokens as a benchmark's."""

    def open(self):
        return Played(clip().frames)


def track(tracker, quality):
    own = clip()
    masks = rcot.track(
        Played(own.frames), keyframe=5, boxes=[own.box], quality=quality, tracker=tracker
    )
    return np.array([*masks])


@pytest.mark.parametrize(
    ("prefix", "quality"), [("", "exact"), ("", "balanced"), ("", "fast"), ("sam2:", "exact")]
)
def test_tracking(sam2, prefix, quality):
    if prefix:
        pytest.importorskip("sam2")
    masks = measured(track, prefix + sam2, quality)
    assert masks.shape == (16, 480, 854) and set(np.unique(masks[5])) == {0, 1}


def segment(policy, tracker):
    return rcot.segment(Played(clip().frames), "the red one", policy=policy, tracker=tracker).trace


def test_a_random_policy_fails_on_its_replies_alone(qwen, sam2):
    trace = measured(segment, qwen, sam2)
    assert trace.outcome == "failed" and all(call.reply for call in trace.calls)
    assert trace.settings["policy"]["dtype"] == "torch.bfloat16"
    assert (trace.settings["device"], trace.settings["quality"]) == ("cuda:0", "exact")


def train(stage, model, rank, folder):
    scene = make_scene(rng := random.Random(0))
    expression = Wide("drawn", "0", scene, choose_queries(scene, 0, rng)[0], folder)
    task = Task(expression, tuple(range(PAPER.view.frames)), Turn("scan"))
    student = TrainableModel(model, PAPER.view.but(max_new_tokens=128), lora_rank=rank)
    sizes = {"steps": STEPS, "batch_size": 1, "accumulation": 1, "lora_rank": rank}
    if stage == "sft":
        samples = [(task, Scan("A red thing grows.", Proposal(3, "It is largest there.")))]
        trainer = sft.make_trainer(student, samples, folder, PAPER.sft.but(**sizes), 0)
    elif stage == "episodes":
        recipe = GRPO.but(loop=babble, episodes=Episodes({"letters": letters}, False))
        tasks = recipe.episode_tasks([expression], PAPER.view.frames)
        settings = PAPER.grpo.but(**sizes)
        options = {"episodes": recipe.episodes, "loop": recipe.loop}
        trainer = grpo.make_trainer(student, tasks, recipe.rubric(), folder, settings, 0, **options)
    else:
        rubric = Rubric({"words": lambda attempt: len(attempt.reply.split())}, student.policy)
        settings = PAPER.grpo.but(**sizes)
        trainer = grpo.make_trainer(student, [task], rubric, folder, settings, 0)
    trainer.args.save_strategy = "no"  # a checkpoint of all the weights takes 40 GB
    seconds = timed(trainer.train)[1] / STEPS
    tokens = student.encode(task)["input_ids"].shape[1]
    print(f"\n{stage}, LoRA rank {rank}: {seconds:.1f} s a step, on a prompt of {tokens} tokens")
    return trainer.state.log_history[:STEPS]


@pytest.mark.parametrize(
    ("stage", "rank"), [("sft", 16), ("grpo", 16), ("episodes", 16), ("sft", 0), ("grpo", 0)]
)
def test_training(qwen, stage, rank, tmp_path):
    if torch.cuda.get_device_properties(0).total_memory < (20e9 if rank else 80e9):
        pytest.skip("the GPU is too small")
    logs = measured(train, stage, qwen, rank, tmp_path)
    assert all(0 < log["grad_norm"] < math.inf for log in logs)
    if stage == "sft":
        assert logs[-1]["loss"] < logs[0]["loss"]
    else:  # the policy starts as its reference
        assert logs[0]["kl"] < 1e-3


def test_training_in_fp16_scales_its_loss(qwen, tmp_path, monkeypatch):
    monkeypatch.setenv("RCOT_DTYPE", "float16")
    logs = measured(train, "sft", qwen, 16, tmp_path)
    assert logs[-1]["loss"] < logs[0]["loss"]


def replies(policy, tracker):
    said = []
    for seed in range(8):
        scene = make_scene(rng := random.Random(seed))
        query = choose_queries(scene, seed, rng)[0].text
        result = rcot.segment(SceneVideo(scene), query, policy=policy, tracker=tracker)
        said.append([call.reply for call in result.trace.calls])
    return said


def test_a_trained_model_replies_as_on_the_cpu(nano, tiny_sam2, monkeypatch):
    on_gpu = alone(replies, nano, tiny_sam2)[0]
    monkeypatch.setenv("RCOT_DEVICE", "cpu")
    assert all(on_gpu) and on_gpu == alone(replies, nano, tiny_sam2)[0]
