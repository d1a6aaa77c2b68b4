"""Where and when a track shows best, and crops of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.runtime.keeping import kept
from rcot.trace import Box

SAME = 0.6  # the mean IoU at which two tracks follow one object
GONE = 6  # after so many looks without it, an object has to be found again


class View(NamedTuple):
    """A track's box on one frame."""

    frame: int
    box: Box


def together(one: Track, other: Track) -> tuple[slice, slice]:
    """The rows of each track for the looks that both have."""
    first = max(one.first, other.first)
    end = max(min(one.last, other.last) + 1, first)
    return slice(first - one.first, end - one.first), slice(first - other.first, end - other.first)


def shared_areas(boxes: Array, others: Array) -> Array:
    top_left = np.maximum(boxes[:, :2], others[:, :2])
    bottom_right = np.minimum(boxes[:, 2:], others[:, 2:])
    return np.maximum(bottom_right - top_left, 0).prod(axis=1)


def overlap(one: Track, other: Track) -> float:
    """Their mean IoU, while both are in view."""
    rows, other_rows = together(one, other)
    shared = shared_areas(one.boxes[rows], other.boxes[other_rows])
    ious = shared / (one.body[rows] ** 2 + other.body[other_rows] ** 2 - shared)
    return float(ious.sum() / max(len(ious), 1))


def are_one(one: Track, other: Track) -> bool:
    """A rider and a bicycle can share most of a box, and are still two objects."""
    only_one_is_a_person = (one.label == "person") != (other.label == "person")
    return not only_one_is_a_person and overlap(one, other) >= SAME


@kept(most=256)
def clarity(track: Track, scene: Scene) -> Array:
    """For each of its looks, how large, whole, sure and uncovered it is there. The best is 1."""
    covered = np.zeros(len(track))
    for other in scene.tracks:
        if other is track:
            continue
        rows, other_rows = together(track, other)
        boxes = track.boxes[rows]
        other_boxes = other.boxes[other_rows]
        share = shared_areas(boxes, other_boxes) / track.body[rows] ** 2
        other_in_front = other_boxes[:, 3] > boxes[:, 3]  # its feet are lower
        share *= np.where(other_in_front, 0.8, 0.4) * other.confidence[other_rows]
        covered[rows] = np.maximum(covered[rows], share)
    whole = 0.6 ** track.cut.sum(axis=1)
    clarities = track.confidence**4 * (1 - covered) * whole * np.sqrt(track.body)
    return clarities / clarities.max()


def best_views(track: Track, scene: Scene, count: int) -> list[View]:
    """Its clearest view in each of so many parts of its time, the best first."""
    parts = np.array_split(np.arange(len(track)), min(count, len(track)))
    return _best_of_each(track, scene, parts, least=0.3)


def view_of_each_visit(track: Track, scene: Scene) -> list[View]:
    """Its clearest view in each shot, and after each absence. The best is first."""
    detected = np.flatnonzero(track.confidence)
    shots = np.searchsorted(scene.cuts, track.first + detected, side="right")
    breaks = np.flatnonzero((np.diff(detected) > GONE) | (np.diff(shots) > 0))
    return _best_of_each(track, scene, np.split(detected, breaks + 1), least=0.15)


def _best_of_each(
    track: Track, scene: Scene, parts: list[NDArray[np.intp]], least: float
) -> list[View]:
    clarities = clarity(track, scene)
    rows = [part[clarities[part].argmax()] for part in parts]
    views = []
    for row in sorted(rows, key=lambda row: -clarities[row]):
        if clarities[row] >= least:
            views.append(View(scene.frames[track.first + row], Box(*track.boxes[row].tolist())))
    return views


def grown(box: Box, margin: float, size: tuple[int, int]) -> Box:
    """The box in whole pixels, with that share of its longer side added all round."""
    extra = margin * max(box.x1 - box.x0, box.y1 - box.y0) + 1
    larger = Box(box.x0 - extra, box.y0 - extra, box.x1 + extra, box.y1 + extra)
    return Box(*map(round, larger.intersect(Box(0, 0, *size))))


def crop(picture: Image.Image, box: Box, margin: float) -> Image.Image:
    x0, y0, x1, y1 = grown(box, margin, picture.size)
    return picture.crop((x0, y0, x1, y1))


def square(picture: Image.Image) -> Image.Image:
    """Padded with grey, so that an object keeps its shape when it is resized."""
    side = max(picture.size)
    padded = Image.new("RGB", (side, side), (128, 128, 128))
    padded.paste(picture, ((side - picture.width) // 2, (side - picture.height) // 2))
    return padded
