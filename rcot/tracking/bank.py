"""SAM2's memory bank for one object, and the encoded frames that it is shown. All is NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from rcot.runtime.options import Quality
from rcot.trace import Correction, Target
from rcot.tracking.base import out_of_reach, points_of
from rcot.tracking.search_window import Patch, Window
from rcot.video import Frame

Array = NDArray[Any]
Parts = Callable[..., list[Array]]  # runs the module of parts.py that its first argument names

CELL = 16  # pixels of the encoder's input, along one cell of its grid
LEAST_CELLS = 8  # along the side of a view that is cut from another
SURE = 10.0  # the logit of a given mask, as in SAM2


@dataclass(frozen=True)
class View:
    """What SAM2's encoder made of a `window` of a frame. parts.py describes the arrays."""

    window: Window
    features: Array
    fine: Array
    finest: Array
    places: Array

    @staticmethod
    def of(parts: Parts, size: int, frame: Frame, window: Window) -> "View":
        features, fine, finest = parts("Encoder", square(frame[window.pixels], size))
        side = size // CELL
        return View(window, features, fine, finest, np.arange(side**2).reshape(side, side))

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in the encoder's pixels."""
        rows, columns = self.places.shape
        return CELL * columns, CELL * rows

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """As a decoder takes them."""
        return self.features, self.fine, self.finest, self.places

    def near(self, wanted: Window) -> "View":
        """The cells that cover the `wanted` window, or as much of it as this view has."""
        own = self.window
        cell_height, cell_width = np.divide((own.height, own.width), self.places.shape)
        rows = _cells(wanted.top - own.top, wanted.height, cell_height, self.places.shape[0])
        columns = _cells(wanted.left - own.left, wanted.width, cell_width, self.places.shape[1])

        def cut(cells: Array, scale: int = 1) -> Array:
            kept_rows = slice(scale * rows.start, scale * rows.stop)
            return cells[kept_rows, scale * columns.start : scale * columns.stop]

        left = round(columns.start * cell_width)
        top = round(rows.start * cell_height)
        width = max(round(columns.stop * cell_width) - left, 1)
        height = max(round(rows.stop * cell_height) - top, 1)
        window = Window(own.left + left, own.top + top, width, height)
        features = cut(self.features)
        return View(window, features, cut(self.fine, 2), cut(self.finest, 4), cut(self.places))

    def patch(self, logits: Array, cubic: bool) -> Patch:
        """The decoder's logits at the window's size."""
        size = (self.window.width, self.window.height)
        curve = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        return Patch(self.window, cv2.resize(logits, size, interpolation=curve))


def _cells(start: int, length: int, cell: float, total: int) -> range:
    """They come in fours, as OpenVINO takes a while to prepare for each new shape."""
    count = max(4 * math.ceil(length / cell / 4), LEAST_CELLS)
    count = min(count, total)
    first = round((start + length / 2) / cell - count / 2)
    first = min(max(first, 0), total - count)
    return range(first, first + count)


def square(picture: Frame, side: int) -> Frame:
    return np.array(Image.fromarray(picture).resize((side, side), Image.Resampling.BILINEAR))


class Seen(NamedTuple):
    """An object on one frame: where it is, and the logit of its being there at all."""

    patch: Patch
    score: float


class _Memory(NamedTuple):
    cells: Array
    places: Array
    pointer: Array


def from_points(parts: Parts, view: View, cue: Target | Correction) -> tuple[Array, float, Array]:
    """The logits, score and pointer for a box, some points, or both."""
    points = points_of(cue)
    places = [(x, y) for x, y in points]
    labels = list(points.values())
    if cue.box:
        places = [(cue.box.x0, cue.box.y0), (cue.box.x1, cue.box.y1), *places]
        labels = [2, 3, *labels]
    window = view.window
    scale = np.divide(view.size, (window.width, window.height))
    scaled = (np.subtract(places, (window.left, window.top)) * scale).astype(np.float32)
    part = "FromPoint" if len(labels) == 1 else "FromPoints"
    logits, score, pointer = parts(part, scaled, np.array(labels, np.int64), *view.arrays)
    return logits, score.item(), pointer


class Bank:
    """It attends to its keyframes, and to as many of the latest frames as the `settings` say.

    The pointers, which are far smaller, come from up to `reach` frames.
    """

    def __init__(self, parts: Parts, settings: Quality, reach: int) -> None:
        self.parts = parts
        self.memories = settings.memories
        self.cubic = settings.cubic
        self.reach = reach
        self.keyframes: dict[int, _Memory] = {}
        self.recent: dict[int, _Memory] = {}

    def point_out(self, frame: int, view: View, cue: Target | Correction) -> Seen:
        """Make this a keyframe, from a box or points."""
        logits, score, pointer = from_points(self.parts, view, cue)
        mask = cv2.resize(logits, view.size) > 0
        self.keyframes[frame] = self._memory(view, mask, score, pointer)
        return Seen(view.patch(logits, self.cubic), score)

    def show(self, frame: int, view: View, mask: NDArray[np.bool_], is_keyframe: bool) -> Seen:
        """Remember a mask of the whole frame as it is."""
        within = mask[view.window.pixels]
        resized = Image.fromarray(within).convert("L").resize(view.size, Image.Resampling.BILINEAR)
        shown = (np.asarray(resized) >= 128).astype(np.float32)
        score = SURE if shown.any() else -SURE
        _, _, pointer = self.parts("FromMask", shown, *view.arrays)
        remembered = self.keyframes if is_keyframe else self.recent
        remembered[frame] = self._memory(view, shown, score, pointer)
        return Seen(Patch(view.window, np.where(within, SURE, -SURE).astype(np.float32)), score)

    def look(self, frame: int, view: View, step: int) -> Seen:
        """Find the object from memory, and remember that. `step` is -1 going backwards."""
        memories = self._memories_for(frame, step)
        pointers = self._pointers_for(frame, step)
        (features,) = self.parts("Recall", view.features, view.places, *memories, *pointers)
        logits, score, pointer = self.parts(
            "Decoder", features, view.fine, view.finest, view.places
        )
        mask = expit(cv2.resize(logits, view.size))
        self.recent[frame] = self._memory(view, mask, score.item(), pointer)
        return Seen(view.patch(logits, self.cubic), score.item())

    def move(self, old: int, new: int) -> None:
        """Take the memory of one frame for that of another."""
        if old in self.recent:
            self.recent[new] = self.recent.pop(old)

    def forget(self, frame: int, start: int, step: int) -> None:
        old = out_of_reach(frame, start, step, self.reach)
        if old is not None:
            self.recent.pop(old, None)

    def _memory(self, view: View, mask: Array, score: float, pointer: Array) -> _Memory:
        scores = np.array([score], np.float32)
        (cells,) = self.parts("Memorise", view.features, mask.astype(np.float32), scores)
        return _Memory(cells, view.places.ravel(), pointer)

    def _memories_for(self, frame: int, step: int) -> tuple[Array, Array, Array]:
        in_slots = [(0, memory) for memory in self.keyframes.values()]
        for slot in range(self.memories - 1, 0, -1):
            if frame - step * slot in self.recent:
                in_slots.append((slot, self.recent[frame - step * slot]))
        cells = np.concatenate([memory.cells for _, memory in in_slots])
        places = np.concatenate([memory.places for _, memory in in_slots])
        slots = np.concatenate([np.full_like(memory.places, slot) for slot, memory in in_slots])
        return cells, places, slots

    def _pointers_for(self, frame: int, step: int) -> tuple[Array, Array]:
        pointers = []
        ages = []
        for earlier, memory in [*self.keyframes.items(), *self.recent.items()]:
            age = (frame - earlier) * step
            if age > 0 and (age < self.reach or earlier in self.keyframes):
                pointers.append(memory.pointer)
                ages.append(age / (self.reach - 1))
        return np.stack(pointers), np.array(ages, np.float32)
