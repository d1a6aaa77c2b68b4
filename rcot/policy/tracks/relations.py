"""What two tracks' boxes say that one does to the other, while both are in view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np
from scipy.special import expit

from rcot.policy.tracks import events
from rcot.policy.tracks.events import MOVED, Event, rise
from rcot.policy.tracks.scene import Array, Track, degree, smooth

BESIDE = 1.3  # bodies between their centres


@dataclass(frozen=True)
class Pair:
    """Two tracks, cut to the same time."""

    one: Track
    other: Track

    @staticmethod
    def of(one: Track, other: Track, moment: str = "") -> "Pair | None":
        first, last = max(one.first, other.first), min(one.last, other.last)
        fifth = one.length // 5
        first = max(first, one.length - 1 - fifth) if moment == "end" else first
        last = min(last, fifth) if moment == "start" else last
        return Pair(one.part(first, last), other.part(first, last)) if first <= last else None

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
        """As a share of the smaller box."""
        boxes = np.stack([self.one.boxes, self.other.boxes])
        shared = np.maximum(boxes[..., 2:].min(axis=0) - boxes[..., :2].max(axis=0), 0)
        return shared.prod(axis=1) / np.minimum(self.one.body, self.other.body) ** 2

    @property
    def own_share(self) -> float:
        """From 0 to 1: how much of their movement is the one's."""
        own, others = (events.distance(t) * t.body.mean() + 1e-6 for t in (self.one, self.other))
        return float(own / (own + others))

    def event(self, clear: SupportsFloat, index: SupportsFloat = 0) -> Event:
        return Event(float(clear), self.one.first + float(index))


def crosses(pair: Pair) -> Event:
    across = pair.offset[:, 0]
    swing = min(across.max(), -across.min())
    return pair.event(degree(swing, 0.25) * min(2.5 * pair.own_share, 1), np.abs(across).argmin())


def in_front_of(pair: Pair) -> Event:
    """Where they overlap, the nearer one's feet are lower and the farther one may be missed."""
    one, other, overlap = pair.one, pair.other, pair.overlap
    lower = (one.boxes[:, 3] - other.boxes[:, 3]) / np.minimum(one.body, other.body)
    shows = (one.confidence > 0) * 1.0 - (other.confidence > 0)
    lead = np.average(lower / 0.08 + shows, weights=overlap + 0.01)
    return pair.event(expit(lead) * (0.2 + 0.8 * degree(overlap.max(), 0.25)), overlap.argmax())


def joins(pair: Pair) -> Event:
    gap = pair.gap
    closed, start, end = rise(-gap)
    arrives = 0.5 if pair.one.first else 0.0  # it may come into view beside the other
    clear = degree(closed + arrives - rise(gap)[0] / 2, 0.4) * (1 - degree(gap[end], 2 * BESIDE))
    there = start + int((gap[start:] <= gap[end] + closed / 4).argmax())
    return pair.event(clear * min(2 * pair.own_share, 1), there)


def leaves(pair: Pair) -> Event:
    found = joins(Pair(pair.one.backwards, pair.other.backwards))
    return Event(found.degree, pair.one.length - 1 - found.time)


def beside(pair: Pair) -> Event:
    gap = pair.gap
    time = (gap <= max(gap.min() * 1.3, BESIDE / 2)).argmax()
    return pair.event(1 / (1 + float(np.mean((gap / BESIDE) ** 4))), time)


def heading(track: Track) -> Array:
    """Of length nearly 1 if it clearly goes one way, and 0 if it stays."""
    net = track.path[-1] - track.path[0]
    return net / np.hypot(np.linalg.norm(net), MOVED)


def follows(pair: Pair) -> Event:
    ours, theirs = heading(pair.one), heading(pair.other)
    behind = -float(np.median(pair.offset @ (ours + theirs) / 2))
    near = 1 - degree(float(np.median(pair.gap)), 3 * BESIDE)
    return pair.event(max(ours @ theirs, 0) * expit(behind / 0.1) * near)


def opposes(pair: Pair) -> Event:
    return pair.event(max(-float(heading(pair.one) @ heading(pair.other)), 0))


def on(pair: Pair) -> Event:
    above = expit(-np.median(pair.offset[:, 1]) / 0.1)
    return pair.event(degree(float(np.median(pair.overlap)), 0.3) * (0.3 + 0.7 * above))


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
