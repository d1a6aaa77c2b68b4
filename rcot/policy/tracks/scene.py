"""What a plan runs on: the objects of one video, each followed through time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from rcot.trace import Box

Array = NDArray[np.floating]

_ARRAYS = ("boxes", "confidence", "clear", "camera")
DOUBT = 0.25  # the share of the background's movement that may be wrong
EDGE = 0.012  # a box this near the frame's edge, as a share of the frame, is cut off by it


@dataclass(frozen=True, eq=False)
class Track:
    """One object, followed through a video.

    Time is counted in looks, which are the frames that were looked at. Each array has a row for
    every look from the track's `first` to its `last`.
    """

    first: int
    boxes: Array  # in pixels of a frame of `size`
    confidence: Array  # 0 where the object was hidden, and its box is interpolated
    clear: Array  # the share of the box that no other covers
    camera: Array  # how far the background under it has moved since `first`
    labels: dict[str, float]  # the detector's classes, with their shares
    kinds: dict[str, float]  # the kinds that plans name, with their shares
    size: tuple[int, int]  # the frame's width and height
    length: int  # of the whole video, in looks

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def last(self) -> int:
        return self.first + len(self) - 1

    @property
    def label(self) -> str:
        return max(self.labels, key=lambda name: self.labels[name])

    def box(self, time: float) -> Box | None:
        """Interpolated between looks. It is None before the track begins and after it ends."""
        if not self.first <= time <= self.last:
            return None
        row = time - self.first
        coordinates = [np.interp(row, range(len(self)), column) for column in self.boxes.T]
        return Box(*map(float, coordinates))

    @cached_property
    def sureness(self) -> float:
        """From 0 to 1: how far its boxes can be trusted to be of one whole object."""
        return float(np.mean(self.confidence**4 * self.clear)) ** 0.5 * degree(len(self), 1.5)

    @cached_property
    def centres(self) -> Array:
        return centre(self.boxes)

    @cached_property
    def sides(self) -> Array:
        return np.maximum(self.boxes[:, 2:] - self.boxes[:, :2], 1)

    @cached_property
    def body(self) -> Array:
        """Its size in pixels. Distances are measured in this, so near and far objects compare."""
        return np.sqrt(self.sides.prod(axis=1))

    @cached_property
    def margins(self) -> Array:
        """The pixels to the frame's left, top, right and bottom edge."""
        return np.hstack([self.boxes[:, :2], self.size - self.boxes[:, 2:]])

    @cached_property
    def cut(self) -> NDArray[np.bool_]:
        """Whether the frame's edge cuts its width, and its height."""
        touching = self.margins < EDGE * np.tile(self.size, 2)
        return touching[:, :2] | touching[:, 2:]

    @cached_property
    def path(self) -> Array:
        """Where it is over the ground, in bodies from where it began."""
        steps = np.diff(self.centres - self.camera, axis=0)
        # The more the camera moves, the less exactly that is known.
        doubt = DOUBT * np.linalg.norm(np.diff(self.camera, axis=0), axis=1, keepdims=True)
        steps *= np.maximum(1 - doubt / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-9), 0)
        body_at_step = (self.body[1:] + self.body[:-1]) / 2
        return smooth(_summed(steps / body_at_step[:, None]))

    @cached_property
    def growth(self) -> Array:
        """The logs of its width and height, against their first values."""
        steps = np.diff(np.log(self.sides), axis=0)
        # A box also shrinks as something comes in front of it, so such steps count for less.
        clear = np.minimum(self.clear / (np.median(self.clear) + 1e-9), 1)
        steps *= (np.minimum(clear[1:], clear[:-1]) ** 2)[:, None]

        # A side that the frame's edge cuts follows the other side, unless that is cut too.
        is_cut = self.cut[1:] | self.cut[:-1]
        other_side_steps = np.where(is_cut[:, ::-1], 0, steps[:, ::-1])
        return smooth(_summed(np.where(is_cut, other_side_steps, steps)))

    @cached_property
    def nearness(self) -> Array:
        """The log of how much nearer it has come. Turning changes the width, so height leads."""
        return self.growth @ [0.25, 0.75]

    @cached_property
    def backwards(self) -> "Track":
        """In the video played in reverse."""
        arrays = {name: getattr(self, name)[::-1] for name in _ARRAYS}
        return replace(self, first=self.length - 1 - self.last, **arrays)

    def part(self, first: int, last: int) -> "Track":
        """The track between those two looks, both included."""
        rows = slice(first - self.first, last - self.first + 1)
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, first=first, **arrays)


class Judge(Protocol):
    """Who answers what boxes cannot tell."""

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        """How well each track fits the text, as SigLIP's logit."""

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        """For each track, the probability that the query hints at its class."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The tracks of one video, and what its camera did."""

    tracks: tuple[Track, ...]
    frames: tuple[int, ...]  # those that were looked at
    cameras: tuple[Array, ...] = ()  # 3 x 3 matrices, from each look's background to the next's
    cuts: tuple[int, ...] = ()  # the looks that begin a new shot

    def time(self, frame: int) -> float:
        """The frame's time in looks. It is a fraction for a frame that was not looked at."""
        return float(np.interp(frame, self.frames, range(len(self.frames))))

    def frame(self, time: float) -> int:
        """The frame of the look nearest to that time."""
        return self.frames[int(np.clip(round(time), 0, len(self.frames) - 1))]


def centre(box: Array) -> Array:
    return (box[..., :2] + box[..., 2:]) / 2


def smooth(values: Array) -> Array:
    """A median filter over time, which removes the single frames on which a box was wrong."""
    return median_filter(values, size=3, mode="nearest", axes=0)


def degree(amount: float, half: float) -> float:
    """From 0 to 1, and a half where the `amount` is `half`. More always counts for more."""
    ratio = (max(amount, 0) / half) ** 2
    return float(ratio / (1 + ratio))


def _summed(steps: Array) -> Array:
    """The running total of the steps, starting from (0, 0)."""
    return np.vstack([np.zeros((1, 2)), np.cumsum(steps, axis=0)])
