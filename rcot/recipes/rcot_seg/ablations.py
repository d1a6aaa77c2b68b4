"""The changes to RCoT-Seg's loop and policy that its ablations make."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rcot.data.expression import Expression
from rcot.loop import Run
from rcot.policy.base import Policy
from rcot.recipes.base import Recipe
from rcot.recipes.rcot_seg.prompts import make_prompts
from rcot.runtime.config import Training
from rcot.runtime.errors import InputError
from rcot.trace import Grounding, Step
from rcot.train.rubric import Steps, as_steps
from rcot.train.task import Task

TVR: tuple[Step, ...] = ("scan", "verify", "reselect")  # temporal video reasoning
KTP: tuple[Step, ...] = ("ground",)  # keyframe target perception


def one_look(recipe: Recipe) -> Recipe:
    """The recipe for a model that never judges a keyframe. Run that model with `max_rounds=0`.

    Args:
        recipe: RCoT-Seg's, on single replies or on episodes.

    >>> Model(one_look(RCOT_SEG), params.sft, without_checks(samples), base, params.view)
    """
    episodes = replace(recipe.episodes, max_rounds=0) if recipe.episodes else None
    return recipe.but(prompts=partial(make_prompts, aks=False), episodes=episodes)


def without_checks(samples: Sequence[tuple[Task, Any]]) -> list[tuple[Task, Any]]:
    """SFT's samples of the two steps that a model with one look takes."""
    return [(task, reply) for task, reply in samples if task.turn.step in ("scan", "ground")]


def middle_frame(run: Run) -> None:
    """It still scans the video, and has its own description to help it ground."""
    scan = run.policy.scan(run.episode)
    frame = len(run.episode.video) // 2
    run.draft.scan = scan
    run.draft.keyframe = frame
    run.draft.grounding = run.policy.ground(run.episode, scan.description, frame)


def true_boxes(expression: Expression) -> dict[str, Any]:
    """For a variant's `from_truth`: a loop that asks nobody, to show what the tracker allows."""

    def oracle(run: Run) -> None:
        valid = expression.evidence or (0,)
        frame = valid[len(valid) // 2]
        run.draft.keyframe = frame
        run.draft.grounding = Grounding(expression.targets(frame))

    return {"method": oracle}


class TwoModels:
    """A policy in which one model settles on the keyframe, and another grounds."""

    def __init__(self, chooser: Policy, grounder: Policy) -> None:
        self.scan = chooser.scan
        self.verify = chooser.verify
        self.reselect = chooser.reselect
        self.ground = grounder.ground
        self.settings = chooser.settings
        self.models = chooser.models | grounder.models


def only_steps(steps: Steps, settings: Training, data: Sequence[Any]) -> tuple[Training, list[Any]]:
    """The tasks or samples of these steps, and their share of a joint run's training.

    >>> settings, grounding_samples = only_steps(KTP, params.sft, samples)
    """
    names = as_steps(steps)
    kept = []
    for item in data:
        task = item[0] if isinstance(item, tuple) else item  # a sample is a task and its reply
        if task.turn.step in names:
            kept.append(item)
    if not kept:
        raise InputError(f"the data has no task for {', '.join(names)}")
    share = round(settings.steps * len(kept) / len(data))
    return settings.but(steps=max(share, 1)), kept
