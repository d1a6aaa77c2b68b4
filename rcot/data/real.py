"""An expression on a video that lies on disk, whichever dataset it comes from."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from rcot.data import keyframes
from rcot.data.tools import ToolTruth
from rcot.data.truth import Binary, PngTruth, RleTruth
from rcot.runtime.errors import InputError
from rcot.runtime.keeping import kept
from rcot.trace import Target
from rcot.video import Video
from rcot.video.folder import last_number
from rcot.video.identity import identity_of
from rcot.video.masks import MAX_TARGETS, Mask
from rcot.video.targets import left_to_right, target_of


@dataclass(frozen=True)
class RealExpression:
    """One query on one video of a dataset, with its true masks.

    Args:
        dataset: The dataset's name.
        video, id: The video's name, and the expression's within it. Its results are named by them.
        query: The sentence that names the target.
        source: A folder of frames, or a video file.
        frames: The names of the frames that count. None takes all that there are.
        masks: The truth, such as a `PngTruth`. None in a split without truth.
        kind: The group that its score is also reported under.
        name: The video's own name, if `video` also names an object.
        judged: The valid keyframes, once a teacher has judged them.
        evident: Stretches of valid keyframes, if the dataset gives any, each as the names of its
            first and last frame.
        plan: The right plan for the query, to fit the `tracks` policy on. No policy is given it.

    >>> truth = PngTruth(root / "masks/park", ids=(1,))
    >>> dog = RealExpression("mine", "park", "0", "the dog", root / "frames/park", None, truth)
    """

    dataset: str
    video: str
    id: str
    query: str
    source: Path
    frames: tuple[str, ...] | None
    masks: PngTruth | RleTruth | ToolTruth | None
    kind: str = "referring"
    name: str = ""
    judged: tuple[int, ...] | None = None
    evident: tuple[tuple[str, str], ...] = ()
    plan: str = field(default="", compare=False)  # so it is no part of a trained VLM's key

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
        if not self.has_target:
            return ()
        if not self.evident:
            return keyframes.by_area(self)
        names = self.names()
        named = [frame for frame in self.labelled() if self._is_evident(names[frame])]
        showing = tuple(frame for frame in named if self.mask(frame).any())
        if not showing:
            where = f"{self.video}, expression {self.id}"
            raise InputError(f"{where}: none of its evidence frames has a mask of the target")
        return showing

    def _is_evident(self, name: str) -> bool:
        number = last_number(name)
        stretches = [list(map(last_number, ends)) for ends in self.evident]
        return number is not None and any(first <= number <= last for first, last in stretches)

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
        return (self.mask(frame) > 0 for frame in self.labelled())

    def comparable(self, predicted: Binary, truth: Binary, name: str) -> Binary:
        """A predicted mask as it is scored on that frame. Your own labels' ignore regions do not
        count. In DAVIS and YouTube-VOS, whose masks are no list of `files`, they are background."""
        if isinstance(self.masks, ToolTruth):
            return self.masks.comparable(predicted, truth, name)
        if isinstance(self.masks, PngTruth) and self.masks.files is not None:
            return self.masks.comparable(predicted, truth, name)
        return predicted

    def objects(self, frame: int) -> list[Binary]:
        """Each target's own mask. They may overlap."""
        return list(self._each_object(frame))

    def mask(self, frame: int) -> Mask:
        objects = self._each_object(frame)
        mask = next(objects).astype(np.uint8)
        for number, pixels in enumerate(objects, 2):
            mask[pixels] = min(number, MAX_TARGETS)
        return mask

    def targets(self, frame: int) -> tuple[Target, ...]:
        objects = self._each_object(frame)
        return left_to_right([target_of(pixels.view(np.uint8), 1) for pixels in objects])

    def _each_object(self, frame: int) -> Iterator[Binary]:
        """One at a time, as a frame may have hundreds."""
        if not self.has_target:
            yield np.zeros(self._shape, bool)
            return
        name = (self.frames or self.names())[frame]
        sizes = set()
        for pixels in self._masks.objects(frame, name):
            if pixels is None:
                pixels = np.zeros(self._shape, bool)
            sizes.add(pixels.shape)
            if len(sizes) > 1:
                raise InputError(f"{self.video}, frame {name}: its true masks differ in size")
            yield pixels

    @property
    def _masks(self) -> PngTruth | RleTruth | ToolTruth:
        if self.masks is None:
            raise InputError(f"this split of {self.dataset} has no masks")
        return self.masks

    @functools.cached_property
    def _shape(self) -> tuple[int, ...]:
        """From the masks if they can say, so that scoring needs no frames."""
        shape = self.masks.shape() if isinstance(self.masks, RleTruth) else None
        if shape:
            return shape
        video = self.open()
        return video.height, video.width


def open_source(source: Path, frames: tuple[str, ...] | None) -> Video:
    if source.is_file():
        return _open_file(source, frames, identity_of(source))
    return Video(source, names=frames)


@kept(most=8)
def _open_file(source: Path, frames: tuple[str, ...] | None, content: str) -> Video:
    """Opening a file decodes all of it, and a file's expressions come one after another."""
    return Video(source, names=frames)
