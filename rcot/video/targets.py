"""True masks turned into the boxes and points that a model is taught to write."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.trace import Target
from rcot.video.masks import Mask, bounding_box


def target_of(mask: Mask, number: int, label: str = "") -> Target | None:
    """The box of object `number`, and the point deepest inside it; None if it does not show."""
    if not (box := bounding_box(mask, number)):
        return None
    x0, y0, x1, y1 = map(int, box)
    own = np.pad((mask[y0:y1, x0:x1] == number).view(np.uint8), 1)
    row, column = divmod(int(cv2.distanceTransform(own, cv2.DIST_L2, 3).argmax()), own.shape[1])
    return Target(box, (x0 + column - 0.5, y0 + row - 0.5), label)


def filled_boxes(mask: NDArray[np.bool_], apart: bool) -> NDArray[np.bool_]:
    """The box around the mask, or around each of its connected parts if they are kept `apart`."""
    pixels, filled = np.ascontiguousarray(mask, np.uint8), np.zeros_like(mask)
    parts = (
        cv2.connectedComponentsWithStats(pixels)[2][1:, :4] if apart else [cv2.boundingRect(pixels)]
    )
    for x, y, width, height in parts:
        filled[y : y + height, x : x + width] = True
    return filled


def left_to_right(targets: Sequence[Target | None]) -> tuple[Target, ...]:
    """The order in which targets are taught. The rewards accept any order."""
    return tuple(sorted(filter(None, targets), key=lambda target: target.point or (0, 0)))
