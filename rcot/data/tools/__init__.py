"""The truth in a labelling tool's export. Nothing is read until a mask is asked for.

Each format's reader turns a file into the clips of `shapes`. Then `export` finds the video's clip,
`numbering` places its frames, and `selection` picks the targets' shapes.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import cast

import numpy as np

from rcot.data.tools.export import Export, faults_of
from rcot.data.tools.numbering import place_frames
from rcot.data.tools.reading import Reading
from rcot.data.tools.rectangles import Rectangle, Size, as_boxes
from rcot.data.tools.selection import objects_of, select, visible_masks
from rcot.data.tools.shapes import Frame, Shape
from rcot.data.truth import Binary
from rcot.video import Video

__all__ = ["SUFFIXES", "Export", "Reading", "ToolTruth"]

SUFFIXES = (".json", ".xml")  # of the files that can hold several videos


@dataclass(frozen=True, eq=False)
class ToolTruth:
    """`ids` are the targets' track ids or labels; None takes every object.

    `video` is the video's path under the dataset's `videos/`, without a suffix. `shared` says that
    the export is the one for all the videos.
    """

    export: Export
    ids: tuple[int | str, ...] | None
    video: str
    open: Callable[[], Video]
    shared: bool = False
    reading: Reading = field(default_factory=Reading)

    @functools.cached_property
    def are_boxes(self) -> bool:
        shapes = (shape for on_frame in self._targets.values() for shape in on_frame)
        return any(shape.kind == "box" and not shape.is_ignored for shape in shapes)

    def labelled(self, names: Sequence[str]) -> list[int]:
        return [frame for frame, name in enumerate(names) if name in self._targets]

    def objects(self, frame: int, name: str) -> Iterator[Binary]:
        """Each target's mask in turn, or one empty mask if there is none."""
        objects = objects_of(self._targets[name])
        if not objects:
            yield np.zeros(self._size, bool)
        with faults_of(f"{self.export.path}, frame {name}"):
            yield from visible_masks(objects, self._frames[name], self._size)

    def comparable(self, predicted: Binary, truth: Binary, name: str) -> Binary:
        """A predicted mask as it is scored against that frame's `truth`.

        It loses what lies in a region to ignore, and becomes boxes if the truth is boxes.
        """
        boxes = []
        with faults_of(f"{self.export.path}, frame {name}"):
            for shape in self._targets[name]:
                if shape.is_ignored:
                    predicted = predicted & (truth | ~shape.mask(self._size))
                elif self.are_boxes:
                    boxes.append(cast(Rectangle, shape.draw(self._size)))
        return as_boxes(predicted, boxes) if self.are_boxes else predicted

    @functools.cached_property
    def _size(self) -> Size:
        video = self.open()
        return video.height, video.width

    @functools.cached_property
    def _frames(self) -> dict[str, Frame]:
        video = self.open()
        videos = video.path.parents[len(PurePosixPath(self.video).parts) - 1]
        clip = self.export.clip(video.path, videos, self.shared, self.reading)
        with faults_of(f"{self.export.path}, {self.video}"):
            return place_frames(clip, video, self.reading.numbering)

    @functools.cached_property
    def _targets(self) -> dict[str, list[Shape]]:
        frames = self._frames
        with faults_of(f"{self.export.path}, {self.video}"):
            return select(frames, self.ids)
