"""A GRPO step of 8 rollouts on 12 frames (768 image tokens), against trl's trainer."""

import random
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PrinterCallback, TrainerCallback, set_seed
from transformers.utils import logging

from bench.clips import Work
from bench.timing import Row, alone, now
from rcot.data.shapes.dataset import ShapesExpression
from rcot.data.shapes.queries import choose_queries
from rcot.data.shapes.scene import LENGTH, SIZE
from rcot.data.shapes.script import make_scene
from rcot.policy.base import Turn
from rcot.runtime.config import Rl, View
from rcot.runtime.device import pick_device
from rcot.train.grpo import make_trainer
from rcot.train.model import TrainableModel
from rcot.train.nano.model import make_model, make_processor
from rcot.train.nano.pretrain import make_codec
from rcot.train.rubric import Rubric
from rcot.train.task import Task

VIEW = View(frames=LENGTH, scan_side=SIZE, keyframe_side=SIZE, max_new_tokens=32)
LORA_RANK = 16
SETTINGS = Rl(
    steps=4,
    batch_size=1,
    accumulation=1,
    rollouts=8,
    temperature=1,
    kl=0.02,
    learning_rate=1e-5,
    optimizer="adamw",
    lora_rank=0,
)


def measure(work: Work) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="rcot-bench-") as folder:
        model, rank = (work.policy, LORA_RANK) if work.policy else (_random_nano(folder), 0)
        (slow, theirs, replies), high = alone(_train, model, rank, Path(folder), None)
        (quick, ours, _), low = alone(_train, model, rank, Path(folder), replies)
    error = float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    said = f"gradients differ by {error:.0e} of their norm; {low:.0f} MB against {high:.0f}"
    rounding = 5e-2 if pick_device().type == "cuda" else 1e-4  # in bf16, and in fp32
    details = {"gradient_error": error, "MB": low, "peer_MB": high}
    agrees = error < rounding and low <= high
    return [Row("A GRPO step", "trl's GRPOTrainer", said, quick, slow, 2.5, agrees, details)]


class Steps(TrainerCallback):
    """The first step's gradient as one vector, and each step's time with its data's."""

    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_pre_optimizer_step(self, *_: Any, model: Any, **__: Any) -> None:
        if not self.ends:
            own = [
                weight.grad.flatten() for weight in model.parameters() if weight.grad is not None
            ]
            self.gradient = torch.cat(own).float().cpu()

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ends.append(now())


def _random_nano(folder: str) -> str:
    logging.disable_progress_bar()
    torch.manual_seed(0)
    make_model(128, 4, 96, 3).save_pretrained(folder)  # the laptop profile's sizes
    make_processor().save_pretrained(folder)
    make_codec(VIEW).save(Path(folder))
    return folder


def _train(
    model: str, rank: int, folder: Path, given: Any
) -> tuple[float, NDArray[np.float32], Any]:
    """trl's trainer, or rcot's if it is `given` the rollouts of trl's first step to learn from.

    In bf16, rounding alone has the two sample other tokens. That step is not timed.
    """
    logging.disable_progress_bar()
    set_seed(0)
    tasks = [_task(seed, folder) for seed in range(SETTINGS.steps)]  # a new video each step
    student, settings = TrainableModel(model, VIEW, lora_rank=rank), SETTINGS.but(lora_rank=rank)
    rubric = Rubric({"variety": lambda attempt: len(set(attempt.reply.split()))}, student.policy)
    trainer = make_trainer(student, tasks, rubric, folder, settings, 0, stock=not given)
    write, written = trainer._generate_single_turn, list[Any]()

    def generate(*args: Any, **kwargs: Any) -> Any:
        written.append(given if given and not written else write(*args, **kwargs))
        return written[-1]

    trainer._generate_single_turn = generate
    trainer.args.save_strategy = "no"
    trainer.remove_callback(PrinterCallback)
    steps = Steps()
    trainer.add_callback(steps)
    trainer.train()
    return float(median(np.diff(steps.ends))), steps.gradient.numpy(), written[0]


def _task(seed: int, root: Path) -> Task:
    rng = random.Random(f"bench {seed}")
    scene = make_scene(rng)
    expression = ShapesExpression("drawn", "0", scene, choose_queries(scene, seed, rng)[0], root)
    return Task(expression, tuple(range(LENGTH)), Turn("scan"))
