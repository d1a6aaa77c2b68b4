"""An expression on a video that lies on disk, whichever dataset it comes from."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rcot.data import keyframes
from rcot.data.tools import ToolTruth
from rcot.data.truth import Binary, PngTruth, RleTruth
from rcot.runtime.errors import InputError
from rcot.trace import Target
from rcot.video import Video
from rcot.video.folder import last_number
from rcot.video.masks import MAX_TARGETS, Mask
from rcot.video.targets import left_to_right, target_of


@dataclass(frozen=True)
class RealExpression:
    dataset: str
    video: str
    id: str
    query: str
    source: Path  # a folder of frames, or a video file
    frames: tuple[str, ...] | None  # the ones that count; None for all that there are
    masks: PngTruth | RleTruth | ToolTruth | None  # None in a split without truth
    kind: str = "referring"
    name: str = ""  # the video's own, if `video` also names an object
    judged: tuple[int, ...] | None = None  # valid keyframes, once a teacher has had its say
    evident: tuple[tuple[str, str], ...] = ()  # stretches of them, if the dataset names any

    summary = ""

    @property
    def clip(self) -> str:
        return self.name or self.video

    @property
    def has_truth(self) -> bool:
        return self.masks is not None

    @property
    def has_target(self) -> bool:
        return self._masks.ids != ()

    @functools.cached_property
    def evidence(self) -> tuple[int, ...]:
        if self.judged is not None:
            return self.judged
        if not (self.has_target and self.evident):
            return keyframes.by_area(self) if self.has_target else ()
        names = self.names()
        numbers = {frame: last_number(names[frame]) for frame in self.labelled()}
        stretches = [list(map(last_number, ends)) for ends in self.evident]
        named = (
            f
            for f, n in numbers.items()
            if n is not None and any(a <= n <= b for a, b in stretches)
        )
        if not (found := tuple(frame for frame in named if self.mask(frame).any())):
            where = f"{self.video}, expression {self.id}"
            raise InputError(f"{where}: none of its evidence frames has a mask of the target")
        return found

    @property
    def has_boxes(self) -> bool:
        """Whether its true masks are only filled boxes."""
        return isinstance(self.masks, ToolTruth) and self.masks.are_boxes

    def open(self) -> Video:
        return open_source(self.source, self.frames)

    def names(self) -> list[str]:
        return self.open().names if self.frames is None else list(self.frames)

    def labelled(self) -> list[int]:
        return self._masks.labelled(self.names())

    def only_labelled(self) -> "RealExpression":
        """Without the frames that have no true mask, so that any frame can be trained on."""
        if isinstance(self.masks, ToolTruth):
            names = self.names()
            return replace(self, frames=tuple(names[frame] for frame in self.labelled()))
        if not (isinstance(self.masks, PngTruth) and self.masks.files):
            return self
        return replace(self, frames=tuple(self.masks.files))

    def truth(self) -> Iterator[Binary]:
        seen = False
        for frame in self.labelled():
            mask = self.mask(frame) > 0
            seen |= bool(mask.any())
            yield mask
        if isinstance(self.masks, PngTruth) and self.masks.ids and not seen:
            # An empty prediction would score 1.
            raise InputError(f"{self.masks.folder}: no mask holds object {self.masks.ids[0]}")

    def objects(self, frame: int) -> list[Binary]:
        """Each target's own mask. They may overlap."""
        if not self.has_target:
            return [np.zeros(self._shape, bool)]
        name = (self.frames or self.names())[frame]
        found = self._masks.objects(frame, name)
        masks = [np.zeros(self._shape, bool) if mask is None else mask for mask in found]
        if len({mask.shape for mask in masks}) > 1:
            raise InputError(f"{self.video}, frame {name}: its true masks differ in size")
        return masks

    def mask(self, frame: int) -> Mask:
        objects = self.objects(frame)
        mask = np.zeros(objects[0].shape, np.uint8)
        for number, own in enumerate(objects, 1):
            mask[own] = min(number, MAX_TARGETS)
        return mask

    def targets(self, frame: int) -> tuple[Target, ...]:
        return left_to_right([target_of(own.view(np.uint8), 1) for own in self.objects(frame)])

    @property
    def _masks(self) -> PngTruth | RleTruth | ToolTruth:
        if self.masks is None:
            raise InputError(f"this split of {self.dataset} has no masks")
        return self.masks

    @functools.cached_property
    def _shape(self) -> tuple[int, ...]:
        """From the masks if they can say, so that scoring needs no frames."""
        if isinstance(self.masks, RleTruth) and (shape := self.masks.shape()):
            return shape
        video = self.open()
        return video.height, video.width


def open_source(source: Path, frames: tuple[str, ...] | None) -> Video:
    if source.is_file():
        return _open_file(source, frames, source.stat().st_mtime_ns)
    return Video(source, names=frames)


@functools.lru_cache(maxsize=8)
def _open_file(source: Path, frames: tuple[str, ...] | None, modified: int) -> Video:
    """Opening a file decodes all of it, and a file's expressions come one after another."""
    return Video(source, names=frames)
