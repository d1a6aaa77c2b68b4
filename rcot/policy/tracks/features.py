"""What the networks of `network.py` are told about a track, or about two.

A stretch of a track is sampled at `SAMPLES` evenly spaced times, whatever its length. Distances
are in bodies (see `Track.body`), so that near and far objects compare.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcot.policy.tracks.scene import EDGE, Array, Scene, centre, margins

SAMPLES = 24
CLOCK = np.linspace(0, 1, SAMPLES)
# How fast a rank's attention grows along a track. With no moment it is a little more on the
# start, as people describe what they first see.
LEANINGS = {"start": -12, "": -1.2, "end": 12}
# A relation that is another with the two objects exchanged.
CONVERSES = {"behind": "in front of", "follows": "leads", "under": "on", "right of": "left of"}

Indices = NDArray[np.integer]


class Samples(NamedTuple):
    """Several stretches of tracks. Each array is stretches x times x values."""

    boxes: Array  # in pixels
    edges: Array  # how far the left, top, right and bottom edge have gone over the ground
    camera: Array  # how far the ground under it has gone
    crowd: Array  # how far the other tracks have gone, on average, which may be the camera's error
    growth: Array  # the logs of its width and height, without the zoom
    zoom: Array  # its log
    trust: Array  # the detector's confidence, and the share of the box that is clear


class Table:
    """The measures of all a scene's tracks, with a row for each look of each track.

    >>> table = Table(scene)
    >>> inputs = table.alone(np.arange(len(scene.tracks)), table.first, table.last, weights)
    """

    def __init__(self, scene: Scene) -> None:
        tracks = scene.tracks
        self.size = tracks[0].size
        self.length = len(scene.frames)
        self.first = np.array([track.first for track in tracks])
        self.last = np.array([track.last for track in tracks])
        lengths = self.last - self.first + 1
        self._starts = np.cumsum(lengths) - lengths  # each track's first row

        looks = np.concatenate([np.arange(track.first, track.last + 1) for track in tracks])
        boxes = np.concatenate([track.boxes for track in tracks])
        confidence = np.concatenate([track.confidence for track in tracks])
        clear = np.concatenate([track.clear for track in tracks])
        # A box that is cut short for a while is no smaller an object.
        usual_body = np.repeat([np.median(track.body) for track in tracks], lengths)
        body = np.maximum(_body(boxes), 0.6 * usual_body[:, None])

        continues = ~np.isin(looks, scene.cuts)
        continues[self._starts] = False

        def steps(values: Array) -> Array:
            return np.diff(values, axis=0, prepend=values[:1]) * continues[:, None]

        zoom = _zooms(scene)[looks, None] * continues[:, None]
        camera = steps(np.concatenate([track.camera for track in tracks]))
        spreading = zoom * (boxes - np.tile(centre(boxes), 2))
        edges = steps(boxes) - np.tile(camera, 2) - spreading
        crowd = _mean_of_others(centre(edges), looks, confidence * continues)
        growth = steps(np.log(_sides(boxes))) - zoom
        paths = np.hstack([edges / body, camera / body, crowd / body, growth, zoom]).cumsum(axis=0)
        self._rows = np.column_stack([boxes, paths, confidence, clear])

        whole = self.sampled(np.arange(len(tracks)), self.first, self.last)
        travels = np.dstack([centre(whole.edges), whole.growth[..., 1:]])
        # How far each track goes across, down and in depth, leaving out its oddest samples.
        self._extents = np.diff(np.quantile(travels, [0.05, 0.95], axis=1), axis=0)[0]

    def sampled(self, tracks: Indices, first: Indices, last: Indices) -> Samples:
        """Each of the `tracks` from its `first` to its `last` look. Paths start at 0."""
        times = (first - self.first[tracks])[:, None] + np.outer(last - first, CLOCK)
        rows = self._starts[tracks, None] + times
        before = self._rows[np.floor(rows).astype(int)]
        after = self._rows[np.ceil(rows).astype(int)]
        values = before + (rows % 1)[..., None] * (after - before)
        values[..., 4:15] -= values[:, :1, 4:15].copy()
        return Samples(*np.split(values.astype(np.float32), [4, 8, 10, 12, 14, 15], axis=-1))

    def alone(self, tracks: Indices, first: Indices, last: Indices, weights: Array) -> Array:
        """The inputs for events. `weights` say how far each of the scene's tracks is a rival."""
        own = self.sampled(tracks, first, last)
        path = centre(own.edges)
        room = np.maximum(margins(own.boxes, self.size), 0)
        rivals = np.max(self._extents * weights[:, None], axis=0)
        missed = np.column_stack([first, self.length - 1 - last])
        return _joined(
            *self._outline(own),
            _squashed(_steps(own.edges), 0.03),
            _squashed(_steps(own.growth), 0.03),
            _squashed(_steps(own.camera), 0.03),
            _squashed(path + own.camera, 0.2),
            _squashed(own.crowd, 0.2),
            _squashed(own.zoom, 0.1),
            _squashed(peaks(-own.edges[..., 1::2]), 0.08),
            _squashed(peaks(path) + peaks(-path), 0.1),
            _centred(path) / (np.ptp(path, axis=1).max(axis=-1)[:, None, None] / 3 + 0.03),
            np.exp(-2 * room / _body(own.boxes)),
            2 * centre(own.boxes) / self.size - 1,
            _squashed(own.edges[:, -1:], 0.15),
            _squashed(rivals, 0.3)[None, None],
            _squashed(missed, 0.5)[:, None],
            _timing(first, last),
        )

    def together(self, ones: Indices, others: Indices, first: Indices, last: Indices) -> Array:
        """The inputs for relations, between looks on which both tracks of each pair are there."""
        one = self.sampled(ones, first, last)
        other = self.sampled(others, first, last)
        body = (_body(one.boxes) + _body(other.boxes)) / 2
        apart = (one.boxes - other.boxes) / body
        offset = centre(apart)
        gap = np.linalg.norm(offset, axis=-1, keepdims=True)
        ratio = np.log(_sides(one.boxes) / _sides(other.boxes))

        top_left = np.maximum(one.boxes[..., :2], other.boxes[..., :2])
        bottom_right = np.minimum(one.boxes[..., 2:], other.boxes[..., 2:])
        shared = np.maximum(bottom_right - top_left, 0).prod(axis=-1, keepdims=True)
        one_travel = _squashed(centre(one.edges[:, -1:]), 0.2)
        other_travel = _squashed(centre(other.edges[:, -1:]), 0.2)
        return _joined(
            *self._outline(one),
            *self._outline(other),
            _squashed(apart, 0.1),
            _squashed(offset, 0.2),
            _squashed(_steps(offset), 0.03),
            _squashed(gap, 0.5),
            _squashed(_centred(gap), 0.1),
            _squashed(ratio, 0.2),
            shared / _body(one.boxes) ** 2,
            shared / _body(other.boxes) ** 2,
            one_travel * other_travel,
            (one_travel + other_travel) * np.tanh(3 * offset),
            _timing(first, last),
        )

    def standings(self, distances: Array, moment: str, weights: Array) -> dict[str, Array]:
        """For each rank, a value for each track that is highest for the one that the rank means.

        `distances` are the logs of how far the tracks go, in bodies.
        """
        own = self.sampled(np.arange(len(self.first)), self.first, self.last)
        attention = np.exp(LEANINGS[moment] * CLOCK) * (own.trust[..., 0] + 0.1)
        body = _body(own.boxes)[..., 0]
        across, down = np.moveaxis(centre(own.boxes) / self.size - 0.5, -1, 0)
        measures = [np.log(body), across, down, np.hypot(across, 0.4 * down), own.boxes[..., 3]]
        size, x, y, off_centre, feet = np.sum(measures * attention, axis=-1) / attention.sum(axis=1)

        # Nearer things are larger, and stand lower in the picture.
        typical_body = np.average(np.exp(size), weights=weights + 1e-6)
        nearness = size + feet * (2 / self.size[1] + 0.3 / typical_body)
        # A network guesses at what a covered track did, so a distance is no more than was seen.
        route = np.dstack([centre(own.edges), 3 * own.growth[..., 1:]])
        stretches = np.diff(route[:, np.linspace(0, SAMPLES - 1, 5).astype(int)], axis=1)
        seen = np.log(np.linalg.norm(stretches, axis=-1).sum(axis=1) + 0.15)
        distance = np.minimum(distances, seen) + 0.3 * size  # partly in bodies, partly in pixels
        speed = distance - np.log(self.last - self.first + 2)
        return {
            "fastest": speed,
            "slowest": -speed,
            "busiest": distance,
            "largest": size,
            "smallest": -size,
            "nearest": nearness,
            "farthest": -nearness,
            "leftmost": -x,
            "rightmost": x,
            "highest": -y,
            "lowest": y,
            "central": -off_centre,
        }

    def _outline(self, own: Samples) -> list[Array]:
        """The inputs that events and relations have in common."""
        sides = _sides(own.boxes)
        return [
            _squashed(_centred(own.edges), 0.1),
            _squashed(_centred(own.growth), 0.08),
            _squashed(own.growth[:, -1:], 0.1),
            _squashed(own.camera, 0.2),
            margins(own.boxes, self.size) < EDGE * np.tile(self.size, 2),
            np.log(sides / self.size[1]) + 1.3,
            2 - 2 * own.trust,
        ]


def peaks(values: Array) -> Array:
    """How far each value is above both the least before it and the least after it."""
    least_before = np.minimum.accumulate(values, axis=1)
    least_after = np.minimum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
    return values - np.maximum(least_before, least_after)


def _zooms(scene: Scene) -> Array:
    """For each look, the log of how much the background has grown since the one before."""
    zooms = np.zeros(len(scene.frames))
    if scene.cameras:
        zooms[1:] = np.log(np.linalg.det(np.array(scene.cameras)[:, :2, :2])) / 2
    return zooms


def _mean_of_others(steps: Array, looks: Indices, weights: Array) -> Array:
    """For each row, the weighted mean of the other rows of the same look."""
    weighted = np.column_stack([steps * weights[:, None], weights])
    totals = np.column_stack([np.bincount(looks, column) for column in weighted.T])
    others = totals[looks] - weighted
    return others[:, :2] / (others[:, 2:] + 0.1)


def _sides(boxes: Array) -> Array:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 1)


def _body(boxes: Array) -> Array:
    return np.sqrt(_sides(boxes).prod(axis=-1, keepdims=True))


def _steps(values: Array) -> Array:
    return np.diff(values, axis=1, prepend=values[:, :1])


def _centred(values: Array) -> Array:
    return values - values.mean(axis=1, keepdims=True)


def _squashed(values: Array, unit: float) -> Array:
    """Linear up to about the `unit` and logarithmic beyond, so both slight and great ones show."""
    return np.arcsinh(values / unit) / 2


def _timing(first: Indices, last: Indices) -> Array:
    """Where each sample is in its stretch, and how long the stretch is."""
    duration = np.log(np.clip(last - first + 1, 3, 120)) - 3
    return np.dstack(np.broadcast_arrays(2 * CLOCK - 1, duration[:, None]))


def _joined(*inputs: Array) -> Array:
    """One array of stretches x times x inputs. A value without times is repeated at each."""
    shape = inputs[0].shape[:2]
    full = [np.broadcast_to(values, (*shape, values.shape[-1])) for values in inputs]
    return np.concatenate(full, axis=-1, dtype=np.float32)
