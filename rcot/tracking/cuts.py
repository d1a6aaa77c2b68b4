"""Telling a cut from ordinary movement, by the change in a frame's colours."""

import cv2

from rcot.video import Frame

# Bhattacharyya distance. Neighbouring frames of the tuning videos differ by at most 0.30, and
# frames of two different ones by at least 0.53.
CUT = 0.4


def is_cut(before: Frame, after: Frame) -> bool:
    small = (cv2.resize(f, (96, 64), interpolation=cv2.INTER_AREA) for f in (before, after))
    first, second = (cv2.calcHist([f], [0, 1, 2], None, [16] * 3, [0, 256] * 3) for f in small)
    return cv2.compareHist(first, second, cv2.HISTCMP_BHATTACHARYYA) > CUT
