"""The `tracks` policy's planner: a cold start on written plans, then GRPO from outcomes alone."""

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
from rcot.runtime.config import View
from rcot.runtime.errors import InputError
from rcot.train.task import Attempt, Task
from rcot.video.masks import bounding_box

if TYPE_CHECKING:
    from rcot.policy.tracks.planner import Planner

BLIND = View(frames=2, scan_side=56, keyframe_side=56)  # training wants a view; a planner has none
SAME = 0.3  # the mean IoU at which a track is a labelled object


@dataclass(frozen=True)
class Outcomes:
    """All that GRPO knows of a query."""

    query: str
    cases: Sequence[Case]


@dataclass(frozen=True)
class PlanTask(Task):
    """To write the plan for the example's query."""

    frames: int = 0
    turn: Turn = Turn("scan")  # noqa: RUF009

    def attempt(self, reply: str, policy: Any = None) -> Attempt:
        try:
            plan = Plan.parse(reply)
        except MalformedReply:
            plan = None
        return Attempt(self.example, reply, plan, (), self.turn)


def lessons(queries: Sequence[EventQuery]) -> list[tuple[Task, Plan]]:
    """SFT's samples."""
    return [(PlanTask(query), query.plan) for query in queries]


def readable(attempt: Attempt) -> float:
    return float(attempt.answer is not None)


def outcome_reward(attempt: Attempt) -> float:
    """From 0 to 1: how well the plan's targets agree with the true ones, over its scenes."""
    truth, plan = attempt.truth, attempt.answer
    return fmean(case.score(plan, truth.query) for case in truth.cases) if plan else 0.0


def make_prompts(examples: Sequence[Any], policy: Any, rng: random.Random) -> list[Task]:
    """From generated queries, or from expressions with masks, whose videos are tracked first."""
    known = [Outcomes(e.query, e.cases) for e in examples if isinstance(e, EventQuery)]
    expressions = [e for e in examples if not isinstance(e, EventQuery)]
    left_out = []
    for of_one_video in by_clip(expressions).values():
        from rcot.policy.tracks.policy import look_through

        judge = look_through(of_one_video[0].open())
        for each in of_one_video:
            wanted = true_tracks(each, judge.scene)
            if wanted is None:
                left_out.append(f"no track follows the target of {each.query!r} in {each.video}")
            else:
                known.append(Outcomes(each.query, [Case(judge.scene, judge, wanted)]))
    if not known:
        raise InputError("there is nothing to train on: the detector found none of the targets")
    return Kept([PlanTask(each) for each in known], left_out)


def true_tracks(expression: Expression, scene: Scene) -> frozenset[int] | None:
    """The track that follows each target best; None if one has none."""
    overlaps: dict[int, list[list[float]]] = {}
    for frame in expression.labelled():
        mask, boxes = expression.mask(frame), [t.box(scene.time(frame)) for t in scene.tracks]
        for number in np.unique(mask[mask > 0]).tolist():
            true = bounding_box(mask, number)
            row = [box.iou(true) if box and true else 0.0 for box in boxes]
            overlaps.setdefault(number, []).append(row)
    means = [np.mean(rows, axis=0) for rows in overlaps.values()]
    if any(mean.max(initial=0) < SAME for mean in means):
        return None
    return frozenset(int(mean.argmax()) for mean in means)


def examine(planner: "Planner", queries: Sequence[EventQuery], batch: int = 16) -> list[Attempt]:
    """The planner's own plan for each query, written as in use: greedily, under the grammar."""
    texts = [query.query for query in queries]
    replies = [r for n in range(0, len(texts), batch) for r in planner.write(texts[n : n + batch])]
    if error := next((reply for reply in replies if isinstance(reply, Exception)), None):
        raise error
    return [PlanTask(q).attempt(str(reply)) for q, reply in zip(queries, replies, strict=True)]


def _student(*arguments: Any) -> Any:
    from rcot.train.planner import TrainablePlanner

    return TrainablePlanner(*arguments)


TRACKS = Recipe(
    "tracks",
    sections=(),
    rewards={"format": readable, "accuracy": outcome_reward},
    prompts=make_prompts,
    loop=aks.locate,
    student=_student,
)
