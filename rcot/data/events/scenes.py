"""Tracks with no video behind them: boxes that walk, jump, meet and part at random."""

import re
from collections.abc import Sequence

import numpy as np

from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Array, Scene, Track

SIZE, LENGTH = (854, 480), 24
CLOCK = np.linspace(0, 1, LENGTH)
ALONE = "still still walk walk walk depth climb jump leap lower rise turn return stop start".split()
TOGETHER = "follow beside join leave ride".split()


class WordJudge:
    """Stands in for the image models: a track fits a text by the words that they share."""

    def __init__(self, words: dict[Track, set[str]]) -> None:
        self.words = words

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        asked = _stems(text)
        return np.array([-14 + 14 * len(asked & self.words[t]) / len(asked or "-") for t in tracks])

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        return np.array([1.0 if "?" in self.words[track] else 0.02 for track in tracks])


def draw(plan: Plan, rng: np.random.Generator) -> tuple[Scene, WordJudge]:
    """Four or five look-alikes that the plan's words fit, one of each other object that it
    names, and a stranger. What each does is left to chance."""
    cast = [(plan.kind, plan.phrase)] * int(rng.integers(4, 6))
    cast += [(step.other.kind, step.other.phrase) for step in plan.steps if step.other]
    cast += [("thing" if plan.kind != "thing" else "animal", "stranger")]
    special = {"?"} | _stems(" ".join(step.phrase for step in plan.steps))
    motions: list[Array] = []
    words = {}
    for number in rng.permutation(len(cast)):
        motions.append(_motion(rng, motions))
        kind, phrase = cast[number]
        if track := _track(motions[-1], rng, "animal" if kind == "any" else kind, phrase):
            words[track] = _stems(phrase) | (special if number == 0 else set())
    return Scene(tuple(words), tuple(range(LENGTH))), WordJudge(words)


def _motion(rng: np.random.Generator, others: Sequence[Array]) -> Array:
    """For each look: where its feet are, and its width and height."""
    height = rng.uniform(90, 150)
    start = [rng.uniform(60, 800), rng.uniform(280, 440), height * rng.uniform(0.5, 1.2), height]
    motion = np.tile(start, (LENGTH, 1))
    x, y, sides = motion[:, 0], motion[:, 1], motion[:, 2:]
    way, when = rng.choice([-1, 1]) * rng.uniform(200, 900), rng.uniform(0.25, 0.75)
    step, bump = (
        np.clip((CLOCK - when) * 8 + 0.5, 0, 1),
        np.maximum(1 - (8 * (CLOCK - when)) ** 2, 0),
    )
    other = others[int(rng.integers(len(others)))] if others else motion.copy()
    act = rng.choice(TOGETHER if others and rng.random() < 0.35 else ALONE)
    x += way * {
        "walk": CLOCK - rng.random(),
        "leap": step / 4,
        "return": np.sin(np.pi * CLOCK) / 3,
        "stop": np.minimum(CLOCK, when) - when,
        "start": np.maximum(CLOCK - when, 0),
    }.get(act, 0)
    y += {"jump": -60 * bump, "leap": -60 * bump, "climb": way * (CLOCK - when)}.get(act, 0)
    sides[:, 1] *= {"lower": 1 - step / 1.8, "rise": 1 - (1 - step) / 1.8}.get(act, 1)
    sides[:, 0] *= 1 + step * (act == "turn")
    if act == "depth":
        sides *= np.exp(np.sign(way) * (CLOCK - 0.5))[:, None]
        y += np.sign(way) * 60 * (CLOCK - 0.5)
    if act in TOGETHER:
        offsets = {"follow": [-np.sign(other[-1, 0] - other[0, 0]) * 140, 5], "ride": [0, -60]}
        near = other[:, :2] + offsets.get(act, [np.sign(way) * 70, rng.uniform(-30, 30)])
        share = {"join": np.minimum(CLOCK / when, 1), "leave": 1 - CLOCK}.get(act, np.ones(LENGTH))
        motion[:, :2] += share[:, None] * (near - motion[:, :2])
    return motion


def _track(motion: Array, rng: np.random.Generator, kind: str, label: str) -> Track | None:
    x, y, width, height = motion.T
    boxes = np.column_stack([x - width / 2, y - height, x + width / 2, y])
    boxes = np.clip(boxes + rng.normal(0, 1.5, boxes.shape), 0, np.tile(SIZE, 2))
    if len(shown := np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 20)) < 4:
        return None
    own = boxes[shown[0] : shown[-1] + 1]
    sure, still = np.ones(len(own)), np.zeros((len(own), 2))
    about = ({label or kind: 1.0}, {kind: 1.0}, SIZE, LENGTH)
    return Track(int(shown[0]), own, sure, sure, still, *about)


def _stems(text: str) -> set[str]:
    return {word[:3] for word in re.findall(r"\w+", text.lower())} - {"the", "a", "an"}
