"""The part of a frame that SAM2 is shown, so that a small input keeps a small target's detail."""

from collections.abc import Sequence
from dataclasses import dataclass

from rcot.trace import Box

CONTEXT = 2.0  # the window's side, in lengths of the targets' longer side
SMALLEST = 0.35  # of the frame's longer side
SHRINK = 0.9  # per frame at most: a half-hidden target is not a smaller one


@dataclass(frozen=True)
class Window:
    left: int
    top: int
    width: int
    height: int

    @property
    def pixels(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def around(self, boxes: Sequence[Box], previous: "Window | None" = None) -> "Window":
        """A window on the boxes, inside this one, and square where there is room."""
        x0, y0 = min(b.x0 for b in boxes), min(b.y0 for b in boxes)
        x1, y1 = max(b.x1 for b in boxes), max(b.y1 for b in boxes)
        side = max(CONTEXT * max(x1 - x0, y1 - y0), SMALLEST * max(self.width, self.height), 1)
        if previous:
            side = max(side, SHRINK * max(previous.width, previous.height))
        width, height = min(round(side), self.width), min(round(side), self.height)
        left = min(max(round((x0 + x1 - width) / 2), 0), self.width - width)
        top = min(max(round((y0 + y1 - height) / 2), 0), self.height - height)
        return Window(left, top, width, height)

    def clips(self, box: Box, whole: "Window") -> bool:
        """Whether the box reaches an edge of this window beyond which the frame goes on."""
        right, bottom = self.left + self.width, self.top + self.height
        return (
            0 < self.left >= box.x0
            or 0 < self.top >= box.y0
            or whole.width > right <= box.x1
            or whole.height > bottom <= box.y1
        )
