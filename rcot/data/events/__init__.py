"""Generated queries about events, with generated tracks to answer them on."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rcot.data.events.queries import Wording, Writer
from rcot.data.events.scenes import draw
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Scene

if TYPE_CHECKING:  # it brings torch, which an early error should not wait for
    from rcot.policy.tracks.subject import Judge

TRIES = 150  # scenes drawn for one query, at most
FOUND = 3  # how many of its scenes have a target
ABSENT = 0.3  # the chance that it has one more scene, without a target


@dataclass(frozen=True)
class Case:
    """A scene, and the indices of the true targets among its tracks."""

    scene: Scene
    judge: "Judge"
    wanted: frozenset[int]

    def score(self, plan: Plan, query: str) -> float:
        """The IoU of the set that the plan picks with the true set; 1 if both are empty."""
        from rcot.policy.tracks.execute import Search

        chosen = set(Search(plan, self.scene, self.judge, query).chosen)
        union = chosen | self.wanted
        if not union:
            return 1.0
        return len(chosen & self.wanted) / len(union)


@dataclass(frozen=True)
class EventQuery:
    """`plan` is what the query means. It sets the true targets, and only SFT may show it."""

    query: str
    plan: Plan
    seed: int

    @cached_property
    def cases(self) -> list[Case]:
        """Scenes in which the steps matter: the plan's noun phrase alone picks something else."""
        from rcot.policy.tracks.execute import Search

        rng = np.random.default_rng(self.seed)
        adds_absent = rng.random() < ABSENT
        plan_without_steps = Plan(self.plan.kind, self.plan.phrase)
        with_target: list[Case] = []
        without_target: list[Case] = []
        too_easy: list[Case] = []
        for _ in range(TRIES if self.plan.steps else FOUND):
            scene, judge = draw(self.plan, rng)
            search = Search(self.plan, scene, judge, self.query)
            search_without_steps = Search(plan_without_steps, scene, judge, self.query)
            case = Case(scene, judge, frozenset(search.chosen))
            if search.chosen == search_without_steps.chosen:
                too_easy.append(case)
            elif case.wanted:
                with_target.append(case)
            else:
                without_target.append(case)
            if len(with_target) == FOUND:
                break

        cases = with_target
        if adds_absent:
            cases = cases + without_target[:1]
        if cases:
            return cases
        if too_easy:
            return too_easy[:FOUND]
        return without_target[:FOUND]


def generate(wording: Wording, count: int, seed: int | str = 0) -> list[EventQuery]:
    """Queries about events, each with the plan that it means and scenes to test a plan on.

    Args:
        wording: "sft", "grpo" or "test". Each `grpo` or `test` query has a phrase that the other
            wordings lack.
        count: How many queries.
        seed: The same seed gives the same queries and scenes.

    >>> (example,) = generate("sft", 1)
    >>> example.cases[0].score(example.plan, example.query)
    1.0
    """
    writer = Writer(wording, random.Random(f"events {wording} {seed}"))
    first_seed = random.Random(f"scenes {wording} {seed}").getrandbits(48)
    queries = []
    for number in range(count):
        text, plan = writer.query()
        queries.append(EventQuery(text, plan, first_seed + number))
    return queries
