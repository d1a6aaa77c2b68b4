"""Training from a profile and a file of traces, and grading with a `Judge`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.faults import usable
from rcot.eval.reasoning import validate
from rcot.pipeline.model import Model
from rcot.pipeline.splits import read_split, sources
from rcot.policy.base import Ask
from rcot.recipes.rcot_seg import RCOT_SEG, from_settings
from rcot.recipes.rcot_seg.ablations import KTP, TVR, only_steps
from rcot.recipes.rcot_seg.rewards import targets_reward
from rcot.recipes.rcot_seg.samples import keep, read_samples
from rcot.recipes.rcot_seg.traces import write_traces
from rcot.runtime.config import Grpo, Profile, Training
from rcot.train import rollouts
from rcot.train.model import TrainableModel
from rcot.train.rubric import Grade, accuracy_reward
from rcot.train.task import Attempt, Task

STEPS = (*TVR, *KTP)


class Student(TrainableModel):
    def study(self, tasks: Sequence[Task]) -> None:
        if tasks and isinstance(turn := tasks[0].turn, Ask):
            self.answer_as("", turn.sections)


@dataclass(frozen=True)
class Judge:
    policy: Any
    hungarian: bool = True
    masks: Any = None

    def __call__(self, task: Task, text: str) -> dict[str, float]:
        reward = partial(targets_reward, hungarian=self.hungarian, masks=self.masks)
        recipe = RCOT_SEG.with_reward(reward, steps=KTP, name="targets")
        return recipe.judge(task, text, self.policy)

    def targets(self, task: Task, reply: Any) -> float:
        attempt = Attempt(task.example, "", reply, (), task.turn)
        return targets_reward(attempt, self.hungarian, self.masks)


def sample_group(
    student: TrainableModel,
    task: Task,
    judge: Callable[[Task, str], dict[str, float]],
    count: int,
    temperature: float,
    weights: Any = None,
) -> Any:
    def grade(task: Task, text: str) -> Grade:
        parts = judge(task, text)
        return Grade(
            parts, parts.get("accuracy", accuracy_reward(task.attempt(text, student.policy)))
        )

    return rollouts.sample_group(student, task, grade, count, temperature, weights)


def write_cot(params: Profile, shapes: Path, path: Path) -> None:
    train = read_split(params.data, "train", shapes)[: params.cot.expressions]
    options = (params.cot.teacher, params.seed, params.compute.processes)
    write_traces(train, path, params.view.frames, *options)


def as_model(
    params: Profile,
    settings: Training,
    shapes: Path,
    cot: Path,
    start: Any,
    seed: int = 0,
    reasoning: bool = True,
    steps: Sequence[Any] = STEPS,
) -> Model:
    pairs = read_samples(cot, read_split(params.data, "train", shapes))
    recipe = from_settings(settings) if isinstance(settings, Grpo) else RCOT_SEG
    recipe = recipe.but(sections=("think",) * reasoning)
    settings, pairs = only_steps(steps, settings, pairs)
    data = [task for task, _ in pairs] if isinstance(settings, Grpo) else keep(pairs)
    mix = {source.label: source.weight for source in sources(params.data, "train", shapes)}
    seed += params.seed
    return Model(recipe, settings, data, start, params.view, seed, mix, compute=params.compute)


def train(
    params: Profile,
    settings: Training,
    shapes: Path,
    cot: Path,
    start: str | Path,
    folder: Path,
    *,
    seed: int = 0,
    reasoning: bool = True,
    steps: Sequence[Any] = STEPS,
    checked: bool = False,
) -> None:
    model = as_model(params, settings, shapes, cot, start, seed, reasoning, steps)
    val = usable(read_split(params.data, "val", shapes)) if checked else None
    check = partial(validate, expressions=val) if val and isinstance(settings, Grpo) else None
    model.but(check=check).train(folder)
