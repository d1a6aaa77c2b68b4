"""The part of a frame that SAM2 is shown, so that a small input keeps a small target's detail."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rcot.trace import Box

SMALLEST = 0.175  # of the frame's longer side: a smaller target is given as much room as this
STRETCH = 1.8  # the longer side over the shorter, at most: SAM2 was trained on 16:9 made square
SHRINK = 0.9  # per frame at most: a half-hidden target is not a smaller one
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


class SearchWindow:
    """Where to look on the next frame of a sweep."""

    def __init__(self, whole: Window, window: Window, boxes: Sequence[Box], context: float) -> None:
        self.whole = whole
        self.window = window
        self.context = context
        self.boxes = boxes  # where the targets were last found
        self.boxes_before = boxes  # and the time before that
        self.missed = 0  # frames since they were last found

    def windows(self) -> list[Window]:
        """The windows to try in turn, until one holds every target."""
        if not self.boxes:
            return [self.whole]
        wide = self.whole.around(self.boxes, 2 * self.context, self.window)
        windows = [wide, self.whole]
        if not self.missed:
            windows.insert(0, self.window)
        return list(dict.fromkeys(windows))  # without repeats

    def settle(self, boxes: Sequence[Box]) -> None:
        """Note where the targets were found, if they were. The window leads them by a frame."""
        if not boxes:
            self.missed += 1
            if self.missed > PATIENCE:
                self.reset()
            return
        self.missed = 0
        self.boxes_before = self.boxes or boxes
        self.boxes = boxes
        self.window = self.ahead(1)

    def ahead(self, frames: int) -> Window:
        """A window around the targets, and where they will be after so many frames."""
        pairs = zip(self.boxes_before, self.boxes, strict=True)
        later = [_ahead(before, now, frames) for before, now in pairs]
        return self.whole.around([*self.boxes, *later], self.context, self.window)

    def reset(self) -> None:
        self.window = self.whole
        self.boxes = []


def _ahead(before: Box, now: Box, frames: int) -> Box:
    """Where the box will be after so many frames, if it keeps its speed."""
    x = (now.x0 + now.x1 - before.x0 - before.x1) / 2 * frames
    y = (now.y0 + now.y1 - before.y0 - before.y1) / 2 * frames
    return Box(now.x0 + x, now.y0 + y, now.x1 + x, now.y1 + y)
