"""True masks turned into the boxes and points that a model is taught to write."""

from collections.abc import Sequence

import cv2
import numpy as np

from rcot.masks import Mask
from rcot.trace import Box, Target


def target_of(mask: Mask, number: int, label: str = "") -> Target | None:
    """The box of object `number`, and the point deepest inside it; None if it does not show."""
    own = (mask == number).view(np.uint8)
    x, y, width, height = cv2.boundingRect(own)
    if not width:
        return None
    depth = cv2.distanceTransform(np.pad(own[y : y + height, x : x + width], 1), cv2.DIST_L2, 3)
    row, column = divmod(int(depth.argmax()), width + 2)
    return Target(Box(x, y, x + width, y + height), (x + column - 0.5, y + row - 0.5), label)


def left_to_right(targets: Sequence[Target | None]) -> tuple[Target, ...]:
    """The order in which targets are taught. The rewards accept any order."""
    return tuple(sorted(filter(None, targets), key=lambda target: target.point or (0, 0)))
