"""Keeping a mask off its target's look-alikes, where a policy has said where they are.

When two alike objects touch, SAM2 may mask both as one, and it then remembers them as one.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.trace import Box, Encounter, Target
from rcot.video.masks import Mask

Binary = NDArray[np.bool_]

SPILL = 0.1  # the share of a mask that must lie in the rivals' boxes, and not in the target's
HELD = 0.5  # the share of the target that a mask must hold, to have spread and not moved
RIM = np.ones((5, 5), np.uint8)  # two masks of one object differ by about two pixels at its edge


def spread(
    mask: Binary,
    area_before: int,
    encounter: Encounter,
    segment: Callable[[Sequence[Target]], Mask],
) -> Binary:
    """The pixels of a target's mask that belong to its rivals. Usually there are none.

    `segment` gives the masks of some boxes on this frame. It is slow, so the boxes are asked first.
    A mask that is on a rival alone is left as it is, because the boxes may be what changed places.
    So is one that cutting would take further from `area_before`, its area on the previous frame:
    the detector may have split the target in two.
    """
    nothing = np.zeros_like(mask)
    growth = mask.sum() - area_before
    if growth <= 0:
        return nothing

    target_box = _filled([encounter.box], mask)
    spill = mask & ~target_box
    if (spill & _filled(encounter.rivals, mask)).sum() <= SPILL * mask.sum():
        return nothing

    touched = [box for box in encounter.rivals if (spill & _filled([box], mask)).any()]
    objects = segment([Target(box) for box in (encounter.box, *touched)])
    target = objects == 1
    if (mask & target).sum() <= HELD * target.sum():
        return nothing

    rivals = cv2.dilate((objects > 1).view(np.uint8), RIM) > 0
    wrong = mask & ~target & (rivals | ~target_box)
    if abs(growth - wrong.sum()) >= growth:
        return nothing
    return wrong


def _filled(boxes: Sequence[Box], like: Binary) -> Binary:
    filled = np.zeros_like(like)
    for box in boxes:
        left, top, right, bottom = (max(round(side), 0) for side in box)
        filled[top:bottom, left:right] = True
    return filled
