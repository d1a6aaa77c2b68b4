"""When not to believe SAM2. Once its target has gone, it takes a look-alike and remembers that."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from rcot.trace import Box
from rcot.video import Frame
from rcot.video.masks import Mask, bounding_box

# SAM2's object score. After cuts between the tuning videos it was at most 4.3 for a look-alike,
# and at least 5.6 for the target itself.
SURE = 5.0
CERTAIN = 6.5  # for a mask that has both jumped and changed colour
# Bhattacharyya distance between colour histograms. Neighbouring frames of the tuning videos differ
# by at most 0.30, and frames of two different ones by at least 0.53.
CUT = 0.4
JUMP = 0.05  # a gap to the object's last box, as a share of the frame's longer side


class DistractorGuard:
    """For one sweep: a mask that follows a cut or has jumped counts only if SAM2 is sure.

    A mask with the object's colours may jump, as it does when it comes out from behind something.
    """

    def __init__(self, frame: Frame, mask: Mask, numbers: Sequence[int]) -> None:
        self._numbers = numbers
        self._frame = frame
        self._frame_colours = _colours(frame)
        self._object_colours = {number: _histogram(frame, mask == number) for number in numbers}
        self._widest_gap = JUMP * max(mask.shape)
        self._unconfirmed: set[int] = set()  # SAM2 has not been sure of these since the last cut
        self._last_boxes: dict[int, Box] = {}
        self.settle(mask)

    def advance(self, frame: Frame) -> bool:
        """Move on to the next frame. True if there is a cut before it."""
        colours = _colours(frame)
        cut = _differ(self._frame_colours, colours)
        self._frame = frame
        self._frame_colours = colours
        if cut:
            self._unconfirmed = set(self._numbers)
            self._last_boxes = {}
        return cut

    def rejects(self, number: int, mask: Mask, score: float) -> bool:
        """Whether to disbelieve this `mask`, which is that object's alone."""
        if score >= SURE:
            self._unconfirmed.discard(number)
        if number in self._unconfirmed:
            return True
        if score >= CERTAIN or number not in self._last_boxes:
            return False
        box = bounding_box(mask, 1)
        if box is None:
            return False

        between = box.intersect(self._last_boxes[number])  # turned inside out if they are apart
        gap = max(between.x0 - between.x1, between.y0 - between.y1)
        if gap <= self._widest_gap:
            return False
        return _differ(self._object_colours[number], _histogram(self._frame, mask > 0))

    def settle(self, mask: Mask) -> None:
        """Note where the objects are in the frame's final mask."""
        for number in self._numbers:
            box = bounding_box(mask, number)
            if box:
                self._last_boxes[number] = box


def is_cut(before: Frame, after: Frame) -> bool:
    return _differ(_colours(before), _colours(after))


def _differ(first: MatLike, second: MatLike) -> bool:
    return cv2.compareHist(first, second, cv2.HISTCMP_BHATTACHARYYA) > CUT


def _colours(frame: Frame) -> MatLike:
    return _histogram(cv2.resize(frame, (96, 64), interpolation=cv2.INTER_AREA))


def _histogram(image: MatLike, inside: NDArray[np.bool_] | None = None) -> MatLike:
    mask = None if inside is None else inside.view("uint8")
    return cv2.calcHist([image], [0, 1, 2], mask, [16] * 3, [0, 256] * 3)
