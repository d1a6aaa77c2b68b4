"""The part of a frame that SAM2 is shown, so that a small input keeps a small target's detail."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcot.trace import Box
from rcot.video.masks import Mask

SMALLEST = 0.2  # of the frame's longer side: a smaller target is given as much room as this
STRETCH = 1.8  # the longer side over the shorter, at most: SAM2 was trained on 16:9 made square
SHRINK = 0.97  # per frame at most: a half-hidden target is not a smaller one
PATIENCE = 12  # frames for which a lost target is first looked for near where it was


@dataclass(frozen=True)
class Window:
    left: int
    top: int
    width: int
    height: int

    @property
    def pixels(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    @property
    def box(self) -> Box:
        return Box(self.left, self.top, self.left + self.width, self.top + self.height)

    def around(
        self, boxes: Sequence[Box], context: float, previous: "Window | None" = None
    ) -> "Window":
        """A window `context` times the boxes' size, inside this one."""
        x0 = min(box.x0 for box in boxes)
        y0 = min(box.y0 for box in boxes)
        x1 = max(box.x1 for box in boxes)
        y1 = max(box.y1 for box in boxes)

        sides = context * np.array([x1 - x0, y1 - y0])
        least = max(context * SMALLEST * max(self.width, self.height), 1)  # for the longer side
        sides *= max(least / max(sides.max(), 1), 1)
        if previous:
            sides = np.maximum(sides, [SHRINK * previous.width, SHRINK * previous.height])
        sides = np.maximum(sides, max(sides.max(), least) / STRETCH)

        width = min(math.ceil(sides[0]), self.width)
        height = min(math.ceil(sides[1]), self.height)
        centred_left = round((x0 + x1 - width) / 2)
        centred_top = round((y0 + y1 - height) / 2)
        left = min(max(centred_left, 0), self.width - width)
        top = min(max(centred_top, 0), self.height - height)
        return Window(left, top, width, height)

    def clips(self, box: Box, whole: "Window") -> bool:
        """Whether the box reaches an edge of this window beyond which the frame goes on."""
        right = self.left + self.width
        bottom = self.top + self.height
        cuts_left = self.left > 0 and box.x0 <= self.left
        cuts_top = self.top > 0 and box.y0 <= self.top
        cuts_right = right < whole.width and box.x1 >= right
        cuts_bottom = bottom < whole.height and box.y1 >= bottom
        return cuts_left or cuts_top or cuts_right or cuts_bottom


class Patch(NamedTuple):
    """An object's logit at each pixel of a window. It is where they are positive."""

    window: Window
    logits: NDArray[Any]

    def mask(self, whole: Window) -> Mask:
        mask = np.zeros((whole.height, whole.width), np.uint8)
        mask[self.window.pixels] = self.logits > 0
        return mask


def merged(patches: Mapping[int, Patch], whole: Window) -> Mask:
    """One mask. Each pixel goes to the object with the highest logit, if that is positive."""
    mask = np.zeros((whole.height, whole.width), np.uint8)
    highest = np.zeros(mask.shape, np.float32)
    for number, (window, logits) in patches.items():
        mask[window.pixels][logits > highest[window.pixels]] = number
        highest[window.pixels] = np.maximum(logits, highest[window.pixels])
    return mask


class SearchWindow:
    """Where to look for one object on the next frame. With no `context`, that is everywhere."""

    def __init__(
        self, whole: Window, window: Window, box: Box | None, context: float | None
    ) -> None:
        self.whole = whole
        self.window = window
        self.context = context
        self.box = box  # where it was last found
        self.box_before = box  # and the time before that
        self.missed = 0  # frames since it was last found

    @property
    def is_found(self) -> bool:
        return self.box is not None and not self.missed

    def wider(self) -> list[Window]:
        """The windows to try in turn, if the usual one does not hold it."""
        if not self.box or not self.context:
            return [self.whole]
        wide = self.whole.around([self.box], 2 * self.context, self.window)
        return list(dict.fromkeys([wide, self.whole]))  # without repeats

    def settle(self, box: Box | None) -> None:
        """Note where it was found, if it was. The window leads it by a frame."""
        if not box:
            self.missed += 1
            if self.missed > PATIENCE:
                self.reset()
            return
        if not self.box and self.context:  # it is found afresh, so the window need not close slowly
            self.window = self.whole.around([box], self.context)
        self.missed = 0
        self.box_before = self.box or box
        self.box = box
        self.window = self.ahead(1)

    def ahead(self, frames: int) -> Window:
        """A window around it, and around where it will be after so many frames at its speed."""
        now = self.box
        before = self.box_before
        if not (now and before and self.context):
            return self.whole
        x = (now.x0 + now.x1 - before.x0 - before.x1) / 2 * frames
        y = (now.y0 + now.y1 - before.y0 - before.y1) / 2 * frames
        later = Box(now.x0 + x, now.y0 + y, now.x1 + x, now.y1 + y)
        return self.whole.around([now, later], self.context, self.window)

    def reset(self) -> None:
        self.window = self.whole
        self.box = None
