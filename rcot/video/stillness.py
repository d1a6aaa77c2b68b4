"""Whether a picture has changed, beyond the noise of a camera and of compression."""

import math

import cv2
from cv2.typing import MatLike

from rcot.video import Frame

CELLS = 96  # along a whole frame's longer side
STILL = 8  # the most that a cell's mean colour differs, out of 255, if nothing has changed


def cells_of(pixels: Frame, count: int = CELLS) -> MatLike:
    """The mean colours of a grid with at most `count` cells along its longer side."""
    height, width = pixels.shape[:2]
    side = math.ceil(max(height, width) / count)
    size = (math.ceil(width / side), math.ceil(height / side))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def are_alike(cells: MatLike, other_cells: MatLike) -> bool:
    return bool(cv2.absdiff(cells, other_cells).max() <= STILL)
