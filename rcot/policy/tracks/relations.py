"""What two tracks' boxes say that one does to the other, while both are in view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np
from scipy.special import expit

from rcot.policy.tracks import events
from rcot.policy.tracks.events import MOVED, Event, first_true, rise
from rcot.policy.tracks.scene import Array, Track, degree, smooth

BESIDE = 1.3  # objects are side by side if their centres are about so many bodies apart


@dataclass(frozen=True)
class Pair:
    """Two tracks, cut to the same time."""

    one: Track
    other: Track

    @staticmethod
    def of(one: Track, other: Track, moment: str = "") -> "Pair | None":
        """None if they are never in view together. A `moment` keeps only the first or last fifth
        of the video."""
        first = max(one.first, other.first)
        last = min(one.last, other.last)
        fifth = one.length // 5
        if moment == "start":
            last = min(last, fifth)
        elif moment == "end":
            first = max(first, one.length - 1 - fifth)
        if first > last:
            return None
        return Pair(one.part(first, last), other.part(first, last))

    @property
    def swapped(self) -> "Pair":
        return Pair(self.other, self.one)

    @property
    def offset(self) -> Array:
        """From the other to the one, in bodies."""
        body = (self.one.body + self.other.body) / 2
        return smooth((self.one.centres - self.other.centres) / body[:, None])

    @property
    def gap(self) -> Array:
        return np.linalg.norm(self.offset, axis=1)

    @property
    def overlap(self) -> Array:
        """The area that their boxes share, as a share of the smaller box."""
        top_left = np.maximum(self.one.boxes[:, :2], self.other.boxes[:, :2])
        bottom_right = np.minimum(self.one.boxes[:, 2:], self.other.boxes[:, 2:])
        shared_sides = np.maximum(bottom_right - top_left, 0)
        return shared_sides.prod(axis=1) / np.minimum(self.one.body, self.other.body) ** 2

    @property
    def share_of_movement(self) -> float:
        """From 0 to 1: how much of their movement, in pixels, is the one's."""
        by_one = events.distance(self.one) * self.one.body.mean() + 1e-6
        by_other = events.distance(self.other) * self.other.body.mean() + 1e-6
        return float(by_one / (by_one + by_other))

    def event(self, how_clearly: SupportsFloat, index: SupportsFloat = 0) -> Event:
        """`index` counts looks from the pair's first."""
        return Event(float(how_clearly), self.one.first + float(index))


def crosses(pair: Pair) -> Event:
    """The one moves from one side of the other to its other side."""
    across = pair.offset[:, 0]
    swing = min(across.max(), -across.min())
    is_the_mover = min(2.5 * pair.share_of_movement, 1)
    return pair.event(degree(swing, 0.25) * is_the_mover, np.abs(across).argmin())


def in_front_of(pair: Pair) -> Event:
    """Where they overlap, the nearer one's feet are lower and the farther one may be missed."""
    one = pair.one
    other = pair.other
    overlap = pair.overlap
    feet_lower = (one.boxes[:, 3] - other.boxes[:, 3]) / np.minimum(one.body, other.body)
    # This is 1 where only the one was detected, and -1 where only the other was.
    hides_other = (one.confidence > 0).astype(float) - (other.confidence > 0).astype(float)
    logit = np.average(feet_lower / 0.08 + hides_other, weights=overlap + 0.01)
    they_overlap = 0.2 + 0.8 * degree(overlap.max(), 0.25)
    return pair.event(expit(logit) * they_overlap, overlap.argmax())


def joins(pair: Pair) -> Event:
    """The one closes the gap between them, and ends near the other."""
    gap = pair.gap
    closed, start, end = rise(-gap)
    opened, _, _ = rise(gap)
    late_bonus = 0.5 if pair.one.first > 0 else 0.0  # it may come into view beside the other
    approaches = degree(closed + late_bonus - opened / 2, 0.4)
    ends_near = 1 - degree(gap[end], 2 * BESIDE)
    is_the_mover = min(2 * pair.share_of_movement, 1)
    arrival = start + first_true(gap[start:] <= gap[end] + closed / 4)
    return pair.event(approaches * ends_near * is_the_mover, arrival)


def leaves(pair: Pair) -> Event:
    """To leave is to join in reverse."""
    backwards = joins(Pair(pair.one.backwards, pair.other.backwards))
    return Event(backwards.degree, pair.one.length - 1 - backwards.time)


def beside(pair: Pair) -> Event:
    gap = pair.gap
    first_near = first_true(gap <= max(gap.min() * 1.3, BESIDE / 2))
    return pair.event(1 / (1 + float(np.mean((gap / BESIDE) ** 4))), first_near)


def heading(track: Track) -> Array:
    """Its direction: a vector of length nearly 1 if it clearly goes one way, and 0 if it stays."""
    displacement = track.path[-1] - track.path[0]
    return displacement / np.hypot(np.linalg.norm(displacement), MOVED)


def follows(pair: Pair) -> Event:
    one_heading = heading(pair.one)
    other_heading = heading(pair.other)
    same_way = max(one_heading @ other_heading, 0)
    behind = -float(np.median(pair.offset @ (one_heading + other_heading) / 2))
    near = 1 - degree(float(np.median(pair.gap)), 3 * BESIDE)
    return pair.event(same_way * expit(behind / 0.1) * near)


def opposes(pair: Pair) -> Event:
    """They go opposite ways."""
    return pair.event(max(-float(heading(pair.one) @ heading(pair.other)), 0))


def on(pair: Pair) -> Event:
    """Their boxes overlap, and the one is the higher."""
    above = expit(-np.median(pair.offset[:, 1]) / 0.1)
    they_overlap = degree(float(np.median(pair.overlap)), 0.3)
    return pair.event(they_overlap * (0.3 + 0.7 * above))


RELATIONS: dict[str, Callable[[Pair], Event]] = {
    "crosses": crosses,
    "in front of": in_front_of,
    "behind": lambda pair: in_front_of(pair.swapped),
    "joins": joins,
    "leaves": leaves,
    "with": beside,
    "follows": follows,
    "leads": lambda pair: follows(pair.swapped),
    "opposes": opposes,
    "on": on,
    "under": lambda pair: on(pair.swapped),
    "left of": lambda pair: pair.event(expit(-np.median(pair.offset[:, 0]) / 0.15)),
    "right of": lambda pair: pair.event(expit(np.median(pair.offset[:, 0]) / 0.15)),
    "nearest to": lambda pair: pair.event(1 / (1 + np.median(pair.gap)) ** 3),
    "farthest from": lambda pair: pair.event(degree(float(np.median(pair.gap)), 10)),
}
