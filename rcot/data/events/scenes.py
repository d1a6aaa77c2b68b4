"""Tracks with no video behind them: boxes that walk, jump, meet and part at random."""

import re
from collections.abc import Sequence

import numpy as np

from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Array, Scene, Track

SIZE = (854, 480)  # width and height, in pixels
LENGTH = 24  # frames
CLOCK = np.linspace(0, 1, LENGTH)  # each frame's time, as a share of the video
# What an object does, by itself or with another. An act that is listed twice is twice as likely.
ALONE = "still still walk walk walk depth climb jump leap lower rise turn return stop start".split()
TOGETHER = "follow beside join leave ride".split()
KNOWN = "?"  # among a track's words, it marks the one that an indirect query means


class WordJudge:
    """Stands in for the image models: a track fits a text by the words that they share."""

    def __init__(self, words: dict[Track, set[str]]) -> None:
        self.words = words

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        asked = _stems(text)
        shared_counts = [len(asked & self.words[track]) for track in tracks]
        return np.array([-14 + 14 * shared / max(len(asked), 1) for shared in shared_counts])

    def closer(self, wording: object, tracks: Sequence[Track]) -> dict[str, Array]:
        return {}

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        return np.array([1.0 if KNOWN in self.words[track] else 0.02 for track in tracks])


def draw(plan: Plan, rng: np.random.Generator) -> tuple[Scene, WordJudge]:
    """A random scene to try the plan on, in which what each object does is left to chance.

    It has four or five look-alikes that fit the plan's noun phrase, one of each other object that
    the plan names, and a stranger of another kind.
    """
    cast = [(plan.kind, plan.phrase)] * int(rng.integers(4, 6))
    cast += [(step.other.kind, step.other.phrase) for step in plan.steps if step.other]
    cast += [(listed.kind, listed.phrase) for listed in plan.also]
    stranger_kind = "animal" if plan.kind == "thing" else "thing"
    cast.append((stranger_kind, "stranger"))
    # Only the first look-alike fits the steps that an image model would judge.
    words_of_steps = {KNOWN} | _stems(" ".join(step.phrase for step in plan.steps))

    motions: list[Array] = []
    words = {}
    for number in rng.permutation(len(cast)):
        kind, phrase = cast[number]
        motion = _motion(rng, motions)
        motions.append(motion)
        track = _track(motion, rng, "animal" if kind == "any" else kind, phrase)
        if track is None:
            continue
        words[track] = _stems(phrase)
        if number == 0:
            words[track] |= words_of_steps
    return Scene(tuple(words), tuple(range(LENGTH))), WordJudge(words)


def _motion(rng: np.random.Generator, others: Sequence[Array]) -> Array:
    """A row for each frame: the x and y of the object's feet, its width and its height."""
    height = rng.uniform(90, 150)
    x = rng.uniform(60, 800)
    y = rng.uniform(280, 440)
    width = height * rng.uniform(0.5, 1.2)
    motion = np.tile([x, y, width, height], (LENGTH, 1))

    # Some acts do not use all of these. They are drawn anyway, or a seed would give other scenes.
    travel = rng.choice([-1, 1]) * rng.uniform(200, 900)
    when = rng.uniform(0.25, 0.75)
    partner = others[int(rng.integers(len(others)))] if others else None
    is_together = partner is not None and rng.random() < 0.35
    act = rng.choice(TOGETHER if is_together else ALONE)
    passing_time = rng.random()

    if partner is not None and is_together:
        beside = [np.sign(travel) * 70, rng.uniform(-30, 30)]
        _move_together(motion, act, partner, beside, when)
    else:
        _move_alone(motion, act, travel, when, passing_time)
    return motion


def _move_alone(motion: Array, act: str, travel: float, when: float, passing_time: float) -> None:
    """Change a still `motion` in place.

    `travel` is a signed distance in pixels, and `when` is the time of a sudden change. A walker
    passes the still position at `passing_time`.
    """
    x, y, width, height = motion.T  # views, so a change to one changes `motion`
    step = np.clip((CLOCK - when) * 8 + 0.5, 0, 1)  # goes from 0 to 1 around `when`
    bump = np.maximum(1 - (8 * (CLOCK - when)) ** 2, 0)  # goes from 0 to 1 and back
    if act == "walk":
        x += travel * (CLOCK - passing_time)
    elif act == "return":
        x += travel * (np.sin(np.pi * CLOCK) / 3)
    elif act == "stop":
        x += travel * (np.minimum(CLOCK, when) - when)
    elif act == "start":
        x += travel * np.maximum(CLOCK - when, 0)
    elif act == "jump":
        y -= 60 * bump
    elif act == "leap":
        x += travel * (step / 4)
        y -= 60 * bump
    elif act == "climb":
        y += travel * (CLOCK - when)
    elif act == "lower":
        height *= 1 - step / 1.8
    elif act == "rise":
        height *= 1 - (1 - step) / 1.8
    elif act == "turn":
        width *= 1 + step
    elif act == "depth":
        scale = np.exp(np.sign(travel) * (CLOCK - 0.5))
        width *= scale
        height *= scale
        y += np.sign(travel) * 60 * (CLOCK - 0.5)


def _move_together(
    motion: Array, act: str, partner: Array, beside: list[float], when: float
) -> None:
    """Pull a still `motion`, in place, towards a position near the partner's."""
    if act == "follow":
        heading = np.sign(partner[-1, 0] - partner[0, 0])
        offset = [-heading * 140, 5]
    elif act == "ride":
        offset = [0, -60]
    else:
        offset = beside

    if act == "join":
        closeness = np.minimum(CLOCK / when, 1)
    elif act == "leave":
        closeness = 1 - CLOCK
    else:
        closeness = np.ones(LENGTH)

    near_partner = partner[:, :2] + offset
    motion[:, :2] += closeness[:, None] * (near_partner - motion[:, :2])


def _track(motion: Array, rng: np.random.Generator, kind: str, label: str) -> Track | None:
    """The motion as a detector would see it, with noise; None if it is hardly ever in view."""
    x, y, width, height = motion.T
    boxes = np.column_stack([x - width / 2, y - height, x + width / 2, y])
    boxes = np.clip(boxes + rng.normal(0, 1.5, boxes.shape), 0, np.tile(SIZE, 2))
    shorter_sides = (boxes[:, 2:] - boxes[:, :2]).min(axis=1)
    frames_in_view = np.flatnonzero(shorter_sides > 20)
    if len(frames_in_view) < 4:
        return None
    first = int(frames_in_view[0])
    boxes = boxes[first : frames_in_view[-1] + 1]
    return Track(
        first=first,
        boxes=boxes,
        confidence=np.ones(len(boxes)),
        clear=np.ones(len(boxes)),
        camera=np.zeros((len(boxes), 2)),
        labels={label if label else kind: 1.0},
        kinds={kind: 1.0},
        size=SIZE,
        length=LENGTH,
    )


def _stems(text: str) -> set[str]:
    """The first three letters of each word but the articles."""
    return {word[:3] for word in re.findall(r"\w+", text.lower())} - {"the", "a", "an"}
