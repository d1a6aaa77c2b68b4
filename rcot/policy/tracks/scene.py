"""What a plan runs on: the objects of one video, each followed through time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rcot.trace import Box

Array = NDArray[np.floating]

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
    def cut(self) -> NDArray[np.bool_]:
        """Whether the frame's edge cuts its width, and its height."""
        touching = margins(self.boxes, self.size) < EDGE * np.tile(self.size, 2)
        return touching[:, :2] | touching[:, 2:]

    @cached_property
    def path(self) -> Array:
        """Where it is over the ground, in bodies from where it began."""
        on_ground = self.centres - self.camera
        steps = np.diff(on_ground, axis=0, prepend=on_ground[:1])
        return np.cumsum(steps / self.body[:, None], axis=0)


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


def margins(boxes: Array, size: tuple[int, int]) -> Array:
    """The pixels from each box to the left, top, right and bottom edge of a frame of that size."""
    return np.concatenate([boxes[..., :2], size - boxes[..., 2:]], axis=-1)
