"""One video of the shapes world: its things, its event log, and how a frame of it is drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.video import FOLDER_FPS, Frame, Video
from rcot.video.masks import Mask

SIZE, LENGTH = 224, 12  # pixels a side, and frames
COLOURS = {
    "red": (230, 50, 50),
    "green": (50, 200, 70),
    "blue": (60, 110, 255),
    "yellow": (245, 220, 50),
    "purple": (200, 80, 230),
    "white": (240, 240, 240),
}
_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
OUTLINES = {
    "circle": np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1),
    "square": np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]),
    "triangle": np.array([[0.0, -1], [1, 1], [-1, 1]]),
}
STATES = {"grows": "big", "hits": "touching"}  # the word for a thing while this happens to it
CLEAR = 0.8  # the share of a thing that must show for it to be in view
GROWTH = (1.5, 1.15)  # a growing thing's scale during the event, and one frame outside it

# Qwen's vision encoder has no absolute positions, so the backdrop's shading tells it where it is.
_Y, _X = np.mgrid[:SIZE, :SIZE] / SIZE
BACKDROP = np.stack([10 + 70 * _X, np.full_like(_X, 35), 10 + 70 * _Y], axis=2).astype(np.uint8)

Action = Literal["turns", "grows", "hits", "hides", "enters"]


@dataclass(frozen=True)
class Thing:
    colour: str
    shape: str
    radius: int
    path: tuple[tuple[int, int], ...]  # its centre on each frame


@dataclass(frozen=True)
class Event:
    """From frame `first` to `last`, `thing` is of another `colour`, is big, touches `other`, is
    behind `other`, or is in view. Afterwards all is as it was."""

    action: Action
    thing: int
    first: int
    last: int
    other: int | None = None
    colour: str | None = None

    def distance(self, frame: int) -> int:
        """Frames from the event; 0 during it."""
        return max(self.first - frame, frame - self.last, 0)

    def scale(self, frame: int) -> float:
        near = self.action == "grows" and self.distance(frame) < len(GROWTH)
        return GROWTH[self.distance(frame)] if near else 1.0


@dataclass(frozen=True)
class Scene:
    """Earlier things are drawn over later ones."""

    things: tuple[Thing, ...]
    events: tuple[Event, ...]

    def name(self, thing: int) -> str:
        """What the thing usually looks like: "red square"."""
        return f"{self.things[thing].colour} {self.things[thing].shape}"

    def look(self, thing: int, frame: int) -> tuple[str, str, str]:
        """The thing's state (or ""), colour and shape on one frame."""
        state, colour = "", self.things[thing].colour
        for event in self.events:
            if thing in (event.thing, event.other) and not event.distance(frame):
                state, colour = STATES.get(event.action, state), event.colour or colour
        return state, colour, self.things[thing].shape

    def label(self, thing: int, frame: int) -> str:
        return " ".join(self.look(thing, frame)).strip()

    def outline(self, thing: int, frame: int) -> NDArray[np.float64]:
        scale = max([1.0] + [event.scale(frame) for event in self.events if event.thing == thing])
        it = self.things[thing]
        return OUTLINES[it.shape] * it.radius * scale + it.path[frame]

    def ids(self, frame: int) -> Mask:
        """Which thing each pixel shows, counting from 1."""
        ids = np.zeros((SIZE, SIZE), np.uint8)
        for thing in reversed(range(len(self.things))):
            self._fill(ids, thing, frame, (thing + 1,))
        return ids

    def draw(self, frame: int) -> Frame:
        image = BACKDROP.copy()
        for thing in reversed(range(len(self.things))):
            self._fill(image, thing, frame, COLOURS[self.look(thing, frame)[1]])
        return image

    def in_view(self, thing: int, frame: int) -> bool:
        """Whether most of the thing shows."""
        if not any(e.thing == thing and e.action in ("enters", "hides") for e in self.events):
            return True
        area = cv2.contourArea(self.outline(thing, frame).astype(np.float32))
        return bool(np.count_nonzero(self.ids(frame) == thing + 1) >= CLEAR * area)

    def _fill(self, image: Frame, thing: int, frame: int, value: tuple[int, ...]) -> None:
        corners = np.rint(self.outline(thing, frame) * 16).astype(np.int32)
        cv2.fillConvexPoly(image, corners, value, shift=4)


class SceneVideo(Video):
    """A scene as a `Video` whose frames are drawn on demand."""

    def __init__(self, scene: Scene, name: str = "scene", fps: float = FOLDER_FPS) -> None:
        self.scene, self.path, self.fps = scene, Path(name), fps
        self.names = [f"{frame:05}" for frame in range(LENGTH)]
        self.width = self.height = SIZE

    def _read(self, frame: int) -> Frame:
        return self.scene.draw(frame)
