"""When not to believe SAM2. Once its target has gone, it takes a look-alike and remembers that."""

from collections.abc import Sequence

import cv2

from rcot.masks import Mask, bounding_box
from rcot.trace import Box
from rcot.video import Frame

# SAM2's object score. After cuts between the tuning videos it was at most 4.3 for a look-alike,
# and at least 5.6 for the target itself.
SURE = 5.0
# Bhattacharyya distance between colour histograms. Neighbouring frames of the tuning videos differ
# by at most 0.30, and frames of two different ones by at least 0.53.
CUT = 0.4
JUMP = 0.05  # a gap to the object's last box, as a share of the frame's longer side


class Doubt:
    """For one sweep: a mask that follows a cut or has jumped counts only if SAM2 is sure."""

    def __init__(self, frame: Frame, mask: Mask, numbers: Sequence[int]) -> None:
        self._numbers, self._colours = numbers, _colours(frame)
        self._reach = JUMP * max(mask.shape)
        self._unconfirmed: set[int] = set()  # since the last cut
        self._last: dict[int, Box] = {}
        self.settle(mask)

    def advance(self, frame: Frame) -> bool:
        """Move on to the next frame. True if there is a cut before it."""
        before, self._colours = self._colours, _colours(frame)
        cut = cv2.compareHist(before, self._colours, cv2.HISTCMP_BHATTACHARYYA) > CUT
        if cut:
            self._unconfirmed = set(self._numbers)
        return cut

    def rejects(self, number: int, box: Box | None, score: float) -> bool:
        if score >= SURE:
            self._unconfirmed.discard(number)
            return False
        if number in self._unconfirmed:
            return True
        if box is None or number not in self._last:
            return False
        between = box.intersect(self._last[number])  # turned inside out where they are apart
        return max(between.x0 - between.x1, between.y0 - between.y1) > self._reach

    def settle(self, mask: Mask) -> None:
        """Note where the objects are in the frame's final mask."""
        self._last |= {n: box for n in self._numbers if (box := bounding_box(mask, n))}


def is_cut(before: Frame, after: Frame) -> bool:
    return cv2.compareHist(_colours(before), _colours(after), cv2.HISTCMP_BHATTACHARYYA) > CUT


def _colours(frame: Frame) -> cv2.typing.MatLike:
    small = cv2.resize(frame, (96, 64), interpolation=cv2.INTER_AREA)
    return cv2.calcHist([small], [0, 1, 2], None, [16] * 3, [0, 256] * 3)
