"""A script: some actors, and where a camera shows them on each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rcot.data.scripts.acts import SHAPES, Actor, Stage, between, draw_actors, pick, wobble
from rcot.policy.tracks.scene import Array

CAMERAS = "still still still pan follow follow follow zoom".split()
NEAREST = 0.3  # an actor comes no nearer than this share of the camera's distance
SLIVER = 0.1  # an actor is present if at least this share of its box is inside the frame


@dataclass(frozen=True, eq=False)
class Script:
    """Each array but `views` has a row for each actor, and in it one for each frame.

    To draw an actor, scale its picture to its `sides`, mirror it if it faces left, rotate it by
    its `tilt`, and centre it in its box. Draw the one with the greatest depth first.
    """

    size: tuple[int, int]  # the frame's width and height
    actors: tuple[Actor, ...]
    lookalikes: int  # the first so many actors are of one kind, and the rest are of another
    boxes: Array  # of the whole actor, in pixels, also where the frame cuts it
    sides: Array  # its width and height before it is tilted, in pixels
    depths: Array  # from the camera, in bodies
    present: NDArray[np.bool_]  # it is inside the frame, though another may hide it
    flow: Array  # how the ground at its place has moved since the frame before, in pixels
    views: Array  # for each frame, the 3 x 3 matrix from the background's pixels to the frame's
    cuts: tuple[int, ...]  # the frames on which the view jumps
    horizon: float | None  # its y in the background's pixels; None if the actors swim or fly

    def __len__(self) -> int:
        return len(self.views)

    def each(self, name: str) -> Array:
        """That field of every actor, such as `tilt` or `angle`."""
        return np.array([getattr(actor, name) for actor in self.actors])


def draw_script(
    rng: Generator,
    frames: int,
    size: tuple[int, int] = (854, 480),
    shares: tuple[float, float] = (0.05, 0.8),
    aspects: tuple[float, float] | None = None,
) -> Script:
    """A random script of 2 to 6 look-alikes, and one or two actors of another kind.

    Args:
        rng: The source of chance.
        frames: How many frames, at least 4. Each is meant to be looked at.
        size: The frame's width and height.
        shares: The range of a look-alike's size (the root of its area), over the frame's height.
        aspects: For a script that is to be drawn from flat pictures, the width over the height
            of a look-alike and of the other kind. Its camera then turns and zooms but does not
            travel, and an actor that faces the camera is only a little narrower.

    >>> script = draw_script(np.random.default_rng(0), frames=24)
    >>> script.boxes[0, 5]  # the first actor's box on the sixth frame
    """
    share = between(rng, *shares)
    distance = max(between(rng, 0.8, 4) / share, 2.5)  # of the camera, in bodies
    view = np.array(size) / (share * size[1])  # the frame's width and height, in bodies
    is_free = rng.random() < 0.15
    slope = 0.0 if is_free else between(rng, 0.04, 0.8)  # how steeply the camera looks down
    camera = pick(rng, CAMERAS)

    crowding = rng.uniform(0.15, 0.5)
    deep = min(rng.uniform(0.1, 0.5) * distance, crowding * view[1] / max(slope, 0.01))
    spread = np.array([crowding * view[0], deep, is_free * crowding * view[1] * 0.8])
    pace = between(rng, rng.choice([0.25, 1.5]), min(0.6 * frames, 2.5 * view[0]))
    stage = Stage(frames, spread, pace, is_free, is_followed=camera == "follow")

    lookalikes = int(rng.choice([2, 2, 2, 3, 3, 4, 5, 6]))
    builds = _builds(rng, lookalikes, aspects)
    actors = draw_actors(rng, stage, builds)

    eye = np.tile([0.0, -distance, slope * distance + builds[0][0] / 2], (frames, 1))
    if camera == "follow" and aspects is None and rng.random() < 0.35:
        eye += _lagging(rng, actors[0].place)
    else:
        for actor in actors:  # none may reach the camera
            away = actor.place[:, 1]
            room = (0.95 - NEAREST) * distance
            actor.place[:, 1] = np.where(away < 0, room * np.tanh(away / room), away)

    focal_length = share * size[1] * distance
    horizon = size[1] * rng.uniform(0.42, 0.62) - focal_length * slope
    lens = _Lens(eye, focal_length, np.array([size[0] / 2, horizon]))
    cuts = (int(rng.integers(2, frames - 1)),) if rng.random() < 0.06 else ()
    views = _views(rng, camera, lens.project(actors[0].place + _half_up(actors[0])), size, cuts)

    filmed = [_film(actor, lens, views) for actor in actors]
    boxes, sides, depths, flow = map(np.array, zip(*filmed, strict=True))
    inside = np.clip(boxes, 0, np.tile(size, 2))
    shown = area(inside) / np.minimum(area(boxes), np.prod(size))
    return Script(
        size=size,
        actors=tuple(actors),
        lookalikes=lookalikes,
        boxes=boxes,
        sides=sides,
        depths=depths,
        present=(shown >= SLIVER) & (depths > NEAREST * distance),
        flow=flow,
        views=views,
        cuts=cuts,
        horizon=None if is_free else horizon,
    )


def area(boxes: Array) -> Array:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def shared_areas(boxes: Array) -> Array:
    """For each two actors and each frame, the area that is in both their boxes."""
    top_left = np.maximum(boxes[:, None, :, :2], boxes[:, :, :2])
    bottom_right = np.minimum(boxes[:, None, :, 2:], boxes[:, :, 2:])
    return np.maximum(bottom_right - top_left, 0).prod(axis=-1)


@dataclass(frozen=True)
class _Lens:
    """A pinhole camera, which is at `eye` on each frame and looks along the second axis."""

    eye: Array
    focal_length: float
    vanishing_point: Array

    def depth(self, places: Array) -> Array:
        return np.maximum(places[:, 1] - self.eye[:, 1], 0.1)

    def project(self, places: Array) -> Array:
        """A place for each frame, in the background's pixels."""
        offsets = (places - self.eye)[:, [0, 2]] * [1, -1]
        return self.vanishing_point + self.focal_length * offsets / self.depth(places)[:, None]


def _builds(rng: Generator, lookalikes: int, aspects: tuple[float, float] | None) -> list[Array]:
    """Each actor's height, and its width side-on and head-on."""
    if aspects is None:
        shapes = rng.choice(SHAPES, 2) * np.exp(rng.normal(0, 0.15, (2, 1)))
    else:
        shapes = np.outer(aspects, [1, 0.7])
    usual, other = (np.array([1, *widths]) / np.sqrt(widths[0]) for widths in shapes)
    variety = between(rng, 0.03, 0.35)
    builds = [usual * np.exp(rng.normal(0, variety)) for _ in range(lookalikes)]
    return builds + [other * between(rng, 0.6, 2) for _ in range(rng.integers(1, 3))]


def _half_up(actor: Actor) -> Array:
    return np.array([0, 0, actor.height / 2])


def _lagging(rng: Generator, route: Array) -> Array:
    """The route as a camera follows it: smoothed, and falling a little behind."""
    smoothed = gaussian_filter1d(route, rng.uniform(0.5, 3), axis=0, mode="nearest")
    return smoothed + rng.uniform(0, 0.25) * (smoothed.mean(axis=0) - smoothed)


def _views(
    rng: Generator, camera: str, subject: Array, size: tuple[int, int], cuts: tuple[int, ...]
) -> Array:
    """The camera's matrices. `subject` is where the first actor is, in the background's pixels."""
    frames = len(subject)
    clock = np.linspace(-0.5, 0.5, frames)
    middle = np.array(size) / 2
    aim = np.tile(middle, (frames, 1))  # the point that is in the middle of the frame
    log_zoom = np.zeros(frames)

    if camera == "pan":
        aim += np.outer(clock, rng.normal(0, [0.5, 0.08]) * size)
    elif camera == "follow":
        aim = _lagging(rng, subject) + rng.normal(0, 0.08, 2) * size
    if camera == "zoom" or rng.random() < 0.1:
        log_zoom += clock * rng.normal(0, 0.4)
    if camera != "still" or rng.random() < 0.5:  # it is held by hand
        aim += wobble(rng, (frames, 2), between(rng, 0.7, 6)) * between(rng, 0.002, 0.04) * size
    for cut in cuts:
        aim[cut:] += rng.normal(0, [0.2, 0.08]) * size
        log_zoom[cut:] += rng.normal(0, 0.3)

    zoom = np.exp(log_zoom)
    views = np.tile(np.eye(3), (frames, 1, 1))
    views[:, 0, 0] = zoom
    views[:, 1, 1] = zoom
    views[:, :2, 2] = middle - zoom[:, None] * aim
    return views


def _film(actor: Actor, lens: _Lens, views: Array) -> tuple[Array, Array, Array, Array]:
    """The actor's boxes, sides, depths and flow."""
    zoom = views[:, 0, :1]

    def on_frame(places: Array) -> Array:
        return zoom * lens.project(places) + views[:, :2, 2]

    depth = lens.depth(actor.place)
    scale = zoom * lens.focal_length / depth[:, None]
    side_on, head_on = actor.widths
    width = np.hypot(side_on * np.cos(actor.angle), head_on * np.sin(actor.angle))
    width /= np.sqrt(np.maximum(actor.squash, 1))
    sides = scale * np.column_stack([width, actor.height * actor.squash])

    # A tilted actor is taken for an ellipse.
    cos = np.cos(actor.tilt)[:, None]
    sin = np.sin(actor.tilt)[:, None]
    extent = np.hypot(sides * cos, sides[:, ::-1] * sin)
    ground = on_frame(actor.place)
    x = ground[:, 0] + sides[:, 1] * sin[:, 0] / 3
    bottom = ground[:, 1] - scale[:, 0] * actor.lift
    half_width = extent[:, 0] / 2
    boxes = np.column_stack([x - half_width, bottom - extent[:, 1], x + half_width, bottom])

    flow = on_frame(np.roll(actor.place, 1, axis=0)) - np.roll(ground, 1, axis=0)
    flow[0] = 0
    return boxes, sides, depth, flow
