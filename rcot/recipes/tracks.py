"""The `tracks` policy's planner: a cold start on written plans, then GRPO from outcomes alone."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from rcot import aks
from rcot.data.events import Case, EventQuery
from rcot.data.example import Kept, by_clip
from rcot.data.expression import Expression
from rcot.policy.base import Turn
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Scene
from rcot.recipes.base import Recipe
from rcot.recipes.defaults import EPOCHS, SAMPLING
from rcot.runtime.config import View
from rcot.runtime.errors import InputError
from rcot.runtime.options import FRAMES
from rcot.train.task import Attempt, Task
from rcot.video.masks import bounding_box

if TYPE_CHECKING:
    from rcot.policy.tracks.planner import Planner

# Training wants a view, though a planner is shown no frame.
BLIND = View(frames=FRAMES, scan_side=56, keyframe_side=56)
MIN_IOU = 0.3  # a track follows a labelled object if their boxes' mean IoU is at least this


@dataclass(frozen=True)
class Outcomes:
    """All that GRPO knows of a query."""

    query: str
    cases: Sequence[Case]


@dataclass(frozen=True)
class PlanTask(Task):
    """The task of writing a plan for a query. The planner is shown no frames.

    Args:
        example: Anything with a `query`, and with the `cases` that a plan is scored on.

    >>> TRACKS.judge(PlanTask(query), str(query.plan))
    {'format': 1.0, 'accuracy': 1.0}
    """

    frames: int = 0
    turn: Turn = Turn("scan")  # noqa: RUF009

    def attempt(self, reply: str, policy: Any = None) -> Attempt:
        try:
            plan = Plan.parse(reply)
        except MalformedReply:
            plan = None
        return Attempt(self.example, reply, plan, (), self.turn)


def lessons(queries: Sequence[EventQuery]) -> list[tuple[Task, Plan]]:
    """The samples for SFT: each query's task, with its true plan.

    Args:
        queries: Generated queries.

    >>> samples = lessons(events.generate("sft", 100))
    """
    return [(PlanTask(query), query.plan) for query in queries]


def readable(attempt: Attempt) -> float:
    """The format reward: 1 if the reply is a plan, and otherwise 0."""
    return float(attempt.answer is not None)


def outcome_reward(attempt: Attempt) -> float:
    """From 0 to 1: how well the plan's targets agree with the true ones, over its scenes.

    Args:
        attempt: A reply to a `PlanTask`. One that is no plan scores 0.

    >>> outcome_reward(PlanTask(query).attempt(str(query.plan)))
    1.0
    """
    plan = attempt.answer
    if not plan:
        return 0.0
    return fmean(case.score(plan, attempt.truth.query) for case in attempt.truth.cases)


def make_prompts(examples: Sequence[Any], policy: Any, rng: random.Random) -> list[Task]:
    """From generated queries, or from expressions with masks, whose videos are tracked first."""
    outcomes = []
    expressions = []
    for example in examples:
        if isinstance(example, EventQuery):
            outcomes.append(Outcomes(example.query, example.cases))
        else:
            expressions.append(example)

    left_out = []
    for of_one_video in by_clip(expressions).values():
        from rcot.policy.tracks.policy import look_through

        judge = look_through(of_one_video[0].open())
        for each in of_one_video:
            wanted = true_tracks(each, judge.scene)
            if wanted is None:
                left_out.append(f"no track follows the target of {each.query!r} in {each.video}")
            else:
                outcomes.append(Outcomes(each.query, [Case(judge.scene, judge, wanted)]))
    if not outcomes:
        raise InputError("there is nothing to train on: the detector found none of the targets")
    return Kept([PlanTask(each) for each in outcomes], left_out)


def true_tracks(expression: Expression, scene: Scene) -> frozenset[int] | None:
    """The track that follows each target best; None if some target is followed by no track."""
    ious_by_target: dict[int, list[list[float]]] = {}  # each is frames x tracks
    for frame in expression.labelled():
        mask = expression.mask(frame)
        track_boxes = [track.box(scene.time(frame)) for track in scene.tracks]
        for number in np.unique(mask[mask > 0]).tolist():
            true_box = bounding_box(mask, number)
            ious = [box.iou(true_box) if box and true_box else 0.0 for box in track_boxes]
            ious_by_target.setdefault(number, []).append(ious)

    best_tracks = []
    for table in ious_by_target.values():
        mean_ious = np.mean(table, axis=0)
        if mean_ious.max(initial=0) < MIN_IOU:
            return None
        best_tracks.append(int(mean_ious.argmax()))
    return frozenset(best_tracks)


def examine(planner: "Planner", queries: Sequence[EventQuery], batch: int = 16) -> list[Attempt]:
    """The planner's own plan for each query, written as in use: greedily, under the grammar.

    Args:
        planner: The model that writes the plans.
        queries: Generated queries.
        batch: How many plans it writes at once.

    >>> fmean(map(outcome_reward, examine(planner, events.generate("test", 100))))
    """
    attempts = []
    for start in range(0, len(queries), batch):
        batch_queries = queries[start : start + batch]
        replies = planner.write([query.query for query in batch_queries])
        for query, reply in zip(batch_queries, replies, strict=True):
            if isinstance(reply, Exception):
                raise reply
            attempts.append(PlanTask(query).attempt(str(reply)))
    return attempts


def _student(*arguments: Any) -> Any:
    from rcot.train.planner import TrainablePlanner

    return TrainablePlanner(*arguments)


def _defaults(base: str, examples: int) -> dict[str, Any]:
    from rcot.policy.tracks.shipped import is_planner

    if not is_planner(base):
        raise InputError(f"{base} is not a trained planner; start from `planner`, which rcot has")
    grpo = {
        "steps": math.ceil(EPOCHS * examples / 4),
        "batch_size": 4,
        "accumulation": 1,
        "learning_rate": 2e-4,
        "optimizer": "adamw",
        "lora_rank": 16,
    }
    return {"view": BLIND.model_dump(), "sft": None, "grpo": grpo | SAMPLING}


TRACKS = Recipe(
    "tracks",
    sections=(),
    rewards={"format": readable, "accuracy": outcome_reward},
    prompts=make_prompts,
    loop=aks.locate,
    student=_student,
    defaults=_defaults,
)
