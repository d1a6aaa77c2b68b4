"""True masks turned into the boxes and points that a model is taught to write."""

from collections.abc import Sequence

import cv2
import numpy as np

from rcot.trace import Target
from rcot.video.masks import Mask, bounding_box


def target_of(mask: Mask, number: int, label: str = "") -> Target | None:
    """The box of object `number`, and the point deepest inside it; None if it does not show."""
    box = bounding_box(mask, number)
    if not box:
        return None
    x0, y0, x1, y1 = map(int, box)
    pixels = np.pad((mask[y0:y1, x0:x1] == number).view(np.uint8), 1)
    depths = cv2.distanceTransform(pixels, cv2.DIST_L2, 3)
    row, column = divmod(int(depths.argmax()), pixels.shape[1])
    return Target(box, (x0 + column - 0.5, y0 + row - 0.5), label)


def left_to_right(targets: Sequence[Target | None]) -> tuple[Target, ...]:
    """The order in which targets are taught. The rewards accept any order."""
    return tuple(sorted(filter(None, targets), key=lambda target: target.point or (0, 0)))
