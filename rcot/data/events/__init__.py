"""Generated queries about events, with generated tracks to answer them on."""

import random
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rcot.data.events.queries import Wording, Writer
from rcot.data.events.scenes import draw
from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Judge, Scene

TRIES = 150  # scenes drawn for one query, at most
FOUND, ABSENT = 3, 0.3  # its scenes with a target, and the chance of one more without


@dataclass(frozen=True)
class Case:
    """A scene, and the places of the true targets among its tracks."""

    scene: Scene
    judge: Judge
    wanted: frozenset[int]

    def score(self, plan: Plan, query: str) -> float:
        """The IoU of the set that the plan picks with the true set; 1 if both are empty."""
        chosen = set(Search(plan, self.scene, self.judge, query).chosen)
        return len(chosen & self.wanted) / len(either) if (either := chosen | self.wanted) else 1.0


@dataclass(frozen=True)
class EventQuery:
    """`plan` is what the query means. It sets the true targets, and only SFT may show it."""

    query: str
    plan: Plan
    seed: int

    @cached_property
    def cases(self) -> list[Case]:
        """Scenes in which the steps matter: the plan's first words alone pick something else."""
        rng = np.random.default_rng(self.seed)
        found, absent, plain = list[Case](), list[Case](), list[Case]()
        with_absent = rng.random() < ABSENT
        for _ in range(TRIES if self.plan.steps else FOUND):
            scene, judge = draw(self.plan, rng)
            search = Search(self.plan, scene, judge, self.query)
            bare = Search(Plan(self.plan.kind, self.plan.phrase), scene, judge, self.query)
            case = Case(scene, judge, frozenset(search.chosen))
            (plain if search.chosen == bare.chosen else found if case.wanted else absent).append(
                case
            )
            if len(found) == FOUND:
                break
        return found + absent[:with_absent] or plain[:FOUND] or absent[:FOUND]


def generate(wording: Wording, count: int, seed: int | str = 0) -> list[EventQuery]:
    """Each `grpo` or `test` query has a phrase that the other wordings lack."""
    writer = Writer(wording, random.Random(f"events {wording} {seed}"))
    first = random.Random(f"scenes {wording} {seed}").getrandbits(48)
    return [EventQuery(*writer.query(), first + number) for number in range(count)]
