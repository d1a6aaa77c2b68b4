"""One video of the shapes world: its things, its event log, and how a frame of it is drawn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.video import FOLDER_FPS, Frame, Video
from rcot.video.masks import Mask

SIZE = 224  # pixels a side
LENGTH = 12  # frames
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
# The word for a thing while this happens to it.
STATES = {"grows": "big", "hits": "touching", "shimmers": "checked"}
CLEAR = 0.8  # the share of a thing that must show for it to be in view
GROWTH = (1.5, 1.15)  # a growing thing's scale during the event, and one frame outside it

# Qwen's vision encoder has no absolute positions, so the backdrop's shading tells it where it is.
_Y, _X = np.mgrid[:SIZE, :SIZE] / SIZE
BACKDROP = np.stack([10 + 70 * _X, np.full_like(_X, 35), 10 + 70 * _Y], axis=2).astype(np.uint8)
LIT_BACKDROP = BACKDROP + np.array([0, 45, 0], np.uint8)  # in green, which tells no position
CONTRAST = 15  # how much lighter or darker a square of the check is, at most
_ROWS, _COLUMNS = np.mgrid[:SIZE, :SIZE]
CHECK = np.where((_ROWS // 2 + _COLUMNS // 2) % 2, 1, -1)  # squares of two pixels

Action = Literal["turns", "grows", "hits", "hides", "enters"]
SubtleAction = Literal["shimmers", "flashes"]


@dataclass(frozen=True)
class Thing:
    colour: str
    shape: str
    radius: int
    path: tuple[tuple[int, int], ...]  # its centre on each frame


@dataclass(frozen=True)
class Event:
    """Something that happens to `thing` from frame `first` to `last`. Afterwards all is as before.

    It "turns" to `colour`, "grows", "hits" `other`, "hides" behind `other`, or "enters" the view.
    A subtle event is that it "shimmers", or "flashes" in `colour`.
    """

    action: Action | SubtleAction
    thing: int
    first: int
    last: int
    other: int | None = None
    colour: str | None = None

    def distance(self, frame: int) -> int:
        """Frames from the event; 0 during it."""
        return max(self.first - frame, frame - self.last, 0)

    def scale(self, frame: int) -> float:
        distance = self.distance(frame)
        if self.action == "grows" and distance < len(GROWTH):
            return GROWTH[distance]
        return 1.0


@dataclass(frozen=True)
class Scene:
    """Earlier things are drawn over later ones."""

    things: tuple[Thing, ...]
    events: tuple[Event, ...]
    subtle: tuple[Event, ...] = ()  # events that a scan cannot settle
    lit: tuple[int, ...] = ()  # the frames on which the backdrop is brighter

    def name(self, thing: int) -> str:
        """What the thing usually looks like: "red square"."""
        return f"{self.things[thing].colour} {self.things[thing].shape}"

    def look(self, thing: int, frame: int) -> tuple[str, str, str]:
        """The thing's state (or ""), colour and shape on one frame."""
        state = ""
        colour = self.things[thing].colour
        for event in self.events + self.subtle:
            if thing in (event.thing, event.other) and event.distance(frame) == 0:
                state = STATES.get(event.action, state)
                if event.colour:
                    colour = event.colour
        return state, colour, self.things[thing].shape

    def all_looks(self) -> set[tuple[str, str]]:
        """Each colour and shape that some thing has on some frame."""
        looks = set()
        for thing in range(len(self.things)):
            for frame in range(LENGTH):
                _, colour, shape = self.look(thing, frame)
                looks.add((colour, shape))
        return looks

    def label(self, thing: int, frame: int) -> str:
        return " ".join(self.look(thing, frame)).strip()

    def outline(self, thing: int, frame: int) -> NDArray[np.float64]:
        """The thing's corners on one frame, in pixels."""
        scales = [event.scale(frame) for event in self.events if event.thing == thing]
        scale = max(scales, default=1.0)
        drawn = self.things[thing]
        return OUTLINES[drawn.shape] * drawn.radius * scale + drawn.path[frame]

    def ids(self, frame: int) -> Mask:
        """Which thing each pixel shows, counting from 1."""
        ids = np.zeros((SIZE, SIZE), np.uint8)
        for thing in reversed(range(len(self.things))):
            self._fill(ids, thing, frame, (thing + 1,))
        return ids

    def draw(self, frame: int) -> Frame:
        backdrop = LIT_BACKDROP if frame in self.lit else BACKDROP
        image = backdrop.copy()
        for thing in reversed(range(len(self.things))):
            state, colour, _ = self.look(thing, frame)
            self._fill(image, thing, frame, COLOURS[colour])
            if state == "checked":
                self._fill_checked(image, thing, frame, COLOURS[colour])
        return image

    def in_view(self, thing: int, frame: int) -> bool:
        """Whether most of the thing shows."""
        actions = {event.action for event in self.events if event.thing == thing}
        if actions.isdisjoint({"enters", "hides"}):
            return True
        area = cv2.contourArea(self.outline(thing, frame).astype(np.float32))
        return bool(np.count_nonzero(self.ids(frame) == thing + 1) >= CLEAR * area)

    def _fill(self, image: Frame, thing: int, frame: int, value: tuple[int, ...]) -> None:
        # With shift=4, OpenCV takes whole numbers of sixteenths of a pixel.
        corners = np.rint(self.outline(thing, frame) * 16).astype(np.int32)
        cv2.fillConvexPoly(image, corners, value, shift=4)

    def _fill_checked(self, image: Frame, thing: int, frame: int, value: tuple[int, ...]) -> None:
        """The squares' mean is the thing's own colour, so from afar nothing has changed."""
        inside = np.zeros((SIZE, SIZE), np.uint8)
        self._fill(inside, thing, frame, (1,))
        pixels = inside.nonzero()
        contrast = [min(CONTRAST, channel, 255 - channel) for channel in value]
        image[pixels] = value + np.outer(CHECK[pixels], contrast)


class SceneVideo(Video):
    """A scene as a `Video` whose frames are drawn on demand.

    Args:
        scene: A scene from `make_scene`.
        name: Stands for the video's path.
        fps: Frames a second.

    >>> SceneVideo(make_scene(random.Random(0)))[0].shape
    (224, 224, 3)
    """

    def __init__(self, scene: Scene, name: str = "scene", fps: float = FOLDER_FPS) -> None:
        self.scene = scene
        self.path = Path(name)
        self.fps = fps
        self.names = [f"{frame:05}" for frame in range(LENGTH)]
        self.width = self.height = SIZE

    def _read(self, frame: int) -> Frame:
        return self.scene.draw(frame)
