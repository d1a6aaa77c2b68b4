"""What one look shows of each object: its box, its colours, and how far it is covered."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rcot.policy.detr import Found
from rcot.policy.tracks.scene import Array
from rcot.video import Frame

ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe".split()
VEHICLES = "bicycle car motorcycle airplane bus train truck boat".split()
KINDS = {"person": "person"} | dict.fromkeys(ANIMALS, "animal") | dict.fromkeys(VEHICLES, "vehicle")

GRID = 24  # a box's colours are sampled at so many points across and down
RING = 4  # the points by which that grid goes on, on each side, to sample the surroundings


@dataclass(eq=False, slots=True)
class Sight:
    """One detected box."""

    time: int
    box: Array
    confidence: float
    labels: dict[str, float]
    look: Array  # two vectors of unit length: its box's colours, and its own
    clear: float  # the share of it that no other box covers
    # How the ground under it moves until the next look, beyond the rest of the background.
    stray: Array | tuple[float, float] = (0.0, 0.0)


Tracklet = list[Sight]


def sights(time: int, pixels: Frame, detections: Sequence[Found]) -> list[Sight]:
    """Each of the detections with its appearance. Repeats of one object are left out."""
    detections = _without_repeats(detections)
    boxes = np.array([list(detection.box) for detection in detections], float).reshape(-1, 4)
    height, width = pixels.shape[:2]
    steps = (np.arange(-RING, GRID + RING) + 0.5) / GRID
    inner = slice(RING, -RING)

    sighted = []
    for detection, box in zip(detections, boxes, strict=True):
        x0, y0, x1, y1 = box
        x = np.clip(x0 + steps * (x1 - x0), 0, width - 1)
        y = np.clip(y0 + steps * (y1 - y0), 0, height - 1)
        patch = pixels[np.ix_(y.astype(int), x.astype(int))]

        in_front = boxes[boxes[:, 3] > y1]  # their feet are lower
        covers_column = (in_front[:, :1] < x[inner]) & (x[inner] < in_front[:, 2:3])
        covers_row = (in_front[:, 1:2] < y[inner]) & (y[inner] < in_front[:, 3:])
        covered = covers_row.T @ covers_column

        look = _colours(patch, weights=np.where(covered, 0.15, 1))
        clear = 1 - float(covered.mean())
        sighted.append(Sight(time, box, detection.confidence, detection.labels, look, clear))
    return sighted


def mean_look(tracklet: Sequence[Sight]) -> Array:
    """A covered box counts for less, and one whose look was dropped not at all."""
    with_look = [sight for sight in tracklet if len(sight.look)]
    weights = np.array([sight.clear + 0.1 for sight in with_look])
    total = np.einsum("s,svb->vb", weights, np.array([sight.look for sight in with_look], float))
    return total / np.linalg.norm(total, axis=1, keepdims=True)


def votes(tracklet: Sequence[Sight]) -> tuple[dict[str, float], dict[str, float]]:
    """The shares of the detector's classes over all the sights, and of their kinds."""
    labels: dict[str, float] = {}
    kinds: dict[str, float] = {}
    total = sum(sight.confidence for sight in tracklet)
    for sight in tracklet:
        for name, share in sight.labels.items():
            vote = share * sight.confidence / total
            kind = KINDS.get(name, "thing")
            labels[name] = labels.get(name, 0) + vote
            kinds[kind] = kinds.get(kind, 0) + vote
    return labels, kinds


def evidence(tracklet: Sequence[Sight]) -> float:
    """About how many sure boxes it amounts to."""
    return sum(sight.confidence**2 for sight in tracklet)


def _without_repeats(detections: Sequence[Found]) -> list[Found]:
    """Drop each unsure box that repeats a surer one of its kind, or most of it."""
    kept: list[Found] = []
    for new in detections:
        same_kind = [old for old in kept if KINDS.get(old.label) == KINDS.get(new.label)]
        if new.confidence > 0.9 or all(new.box.iou(old.box) < 0.35 for old in same_kind):
            kept.append(new)
    return kept


def _colours(patch: Frame, weights: Array) -> Array:
    """A colour histogram for each third of a box, from top to bottom, favouring its middle.

    The `patch` has the box and a ring around it. The result's first row has all the box's colours,
    which are the steadier from look to look. Its second discounts those that are common in the
    ring, so that an object looks the same before another background. Both hold square roots, so a
    cosine of two is their Bhattacharyya coefficient.
    """
    # Each channel of Lab has six bins, and a value counts towards all those near it.
    in_bins = np.clip((cv2.cvtColor(patch, cv2.COLOR_RGB2LAB) - [0, 92, 92]) / [42, 12, 12], 0, 6)
    distances = (in_bins.reshape(-1, 3).T[..., None] - np.arange(6) - 0.5).astype(np.float32)
    lightness, a, b = np.exp(-np.minimum(distances**2 / 0.4, 20))
    hues = (a[:, :, None] * b[:, None]).reshape(-1, 36)

    def histogram(pixel_weights: Array) -> Array:
        counts = ((lightness.T * pixel_weights.ravel()) @ hues).ravel()
        return counts / counts.sum()

    weights = np.pad(weights * np.hanning(GRID + 2)[1:-1], RING)
    third_of_row = (np.arange(len(patch))[:, None] - RING) // (GRID // 3)
    thirds = np.array([histogram(weights * (third_of_row == third)) for third in range(3)])
    inside = thirds.mean(axis=0)
    around = histogram(weights == 0)
    own = thirds * (inside / (inside + around)) ** 3
    own /= own.sum(axis=1, keepdims=True)
    return np.sqrt(np.array([thirds.ravel(), own.ravel()]) / 3).astype(np.float16)
