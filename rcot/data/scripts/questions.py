"""Plans whose answers in a script are clear."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rcot.data.scripts import truth
from rcot.data.scripts.script import Script
from rcot.policy.tracks.features import CONVERSES
from rcot.policy.tracks.plan import Plan, Step
from rcot.policy.tracks.scene import Array

YES = 0.75  # a degree between these two is too unclear to ask about
NO = 0.25
TIMED = ("enters", "exits", "jumps", "falls", "lowers", "rises", "stops", "starts", "crosses")


class Question(NamedTuple):
    """`targets` are indices of actors. There are none if the plan fits no actor."""

    plan: Plan
    targets: tuple[int, ...]


def questions(script: Script, subject: Plan, other: Plan) -> list[Question]:
    """Every clear question about the script's look-alikes. Most have no target, so draw by kind.

    Args:
        script: What happens.
        subject: The plan that means any of the look-alikes.
        other: The plan that means an actor of the other kind.

    >>> questions(script, Plan.parse("animal: dog"), Plan.parse("person"))
    """
    count = script.lookalikes
    answers = list(_ranked(script))
    for name, (degrees, times) in truth.events(script).items():
        answers += _picked(script, Step(name), degrees[:count], times[:count])

    relations = truth.relations(script)
    del relations["ahead"]
    for name, converse in CONVERSES.items():
        relations[name] = truth.Truth(relations[converse].degrees.T, relations[converse].times.T)
    rows = np.arange(count)
    for name, (degrees, times) in relations.items():
        among_themselves = degrees[:count, :count].argmax(axis=1)
        among_the_rest = degrees[:count, count:].argmax(axis=1) + count
        for partner, best in ((None, among_themselves), (other, among_the_rest)):
            step = Step(name, other=partner)
            answers += _picked(script, step, degrees[rows, best], times[rows, best])
    return [
        Question(Plan(subject.kind, subject.phrase, steps), tuple(map(int, targets)))
        for steps, targets in answers
    ]


Answer = tuple[tuple[Step, ...], NDArray[np.number]]


def _picked(script: Script, step: Step, degrees: Array, times: Array) -> Iterator[Answer]:
    """The questions that one event or relation allows: who does it, who does not, who is first."""
    if np.any((degrees > NO) & (degrees < YES)):
        return
    is_seen = script.present[: script.lookalikes].any(axis=1)
    doers = np.flatnonzero(degrees >= YES)
    others = np.flatnonzero(is_seen & (degrees <= NO))
    if len(doers) < 2:
        yield (step,), doers
        return

    if len(others) > 0:
        yield (step, Step("all")), doers
    if len(others) == 1:
        yield (Step(step.name, True, step.other),), others
    in_order = doers[np.argsort(times[doers])]
    are_apart = np.diff(times[in_order]).min() >= max(2, len(script) / 12)
    if step.name.startswith(TIMED) and are_apart:
        yield (step, Step("first")), in_order[:1]
        yield (step, Step("last")), in_order[-1:]
        if len(doers) > 2:
            yield (step, Step("second")), in_order[1:2]


def _ranked(script: Script) -> Iterator[Answer]:
    """A rank is clear if one actor beats each other one on nearly every frame that they share."""
    fifth = max(len(script) // 5, 1)
    moments = {"": slice(None), "start": slice(fifth), "end": slice(-fifth, None)}
    for name, all_values in truth.ranks(script).items():
        for moment, frames in moments.items():
            if moment and name in ("fastest", "slowest", "busiest"):
                continue
            present = script.present[: script.lookalikes, frames]
            values = all_values[: script.lookalikes, frames]
            seen = np.flatnonzero(present.any(axis=1))
            together = (present[:, None] & present)[np.ix_(seen, seen)]
            if len(seen) < 2 or not together.any(axis=-1).all():
                continue
            wins = expit(values[seen, None] - values[seen])
            beats = np.sum(wins * together, axis=-1) / together.sum(axis=-1)
            np.fill_diagonal(beats, 1)
            winners = seen[beats.min(axis=1) > 0.9]
            if len(winners) == 1:
                yield (Step(name, moment=moment),), winners
