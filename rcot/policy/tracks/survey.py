"""Look through a video once, whatever the query, and track every object in it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event

import cv2
import numpy as np
from PIL import Image

from rcot.policy.detr import Detector, Found
from rcot.policy.tracks.camera import Background, Motion, carried, is_cut
from rcot.policy.tracks.linking import Linker, Sight, Tracklet
from rcot.policy.tracks.scene import Array, Scene, Track, centre
from rcot.runtime.cache import cached
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.trace import Box
from rcot.video import Frame, Video

VERSION = 2  # of a survey's results: raise it when they change, as scenes are kept on disk
LOOKS = 12  # the most frames that are looked at in a second
FEWEST = 30  # looks to take even so, as a short clip may be a longer one with frames left out
GLANCE = 3  # a glance takes one look in so many: enough to find things, but not to see events
SIZE = 400  # of the shorter side that the detector sees

ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe".split()
VEHICLES = "bicycle car motorcycle airplane bus train truck boat".split()
KINDS = {"person": "person"} | dict.fromkeys(ANIMALS, "animal") | dict.fromkeys(VEHICLES, "vehicle")


def looked_at(video: Video, glance: bool = False) -> tuple[int, ...]:
    """The frames to look at: evenly spaced ones, and the last."""
    stride = max(min(round(video.fps / LOOKS), len(video) // FEWEST), 1)
    if glance and len(video) >= FEWEST:
        stride *= GLANCE
    return tuple(sorted({*range(0, len(video), stride), len(video) - 1}))


def survey(
    video: Video,
    frames: Sequence[int],
    detect: Callable[[Frame], Sequence[Found]],
    stop: Event | None = None,
) -> Scene:
    """Detect the objects on each look and link them, holding one frame at a time.

    Args:
        video: The video to look through.
        frames: The frames to look at, in rising order.
        detect: Gives the objects on one frame's pixels, the surest first.
        stop: Another thread can set this to cancel the survey.

    >>> scene = survey(video, looked_at(video), partial(detect, load_detector(True)))
    """
    cuts = []
    linker = Linker()
    previous_background = None
    previous_sights: list[Sight] = []

    bar = progress(frames, "finding objects", unit="frame", delay=2, leave=False)
    for time, frame in enumerate(bar):
        if stop and stop.is_set():
            raise CancelledError
        pixels = video[frame]
        current_sights = sights(time, pixels, _without_repeats(detect(pixels)))
        background = Background.of(pixels, np.array([sight.box for sight in current_sights]))

        camera = None
        if previous_background is not None:
            motion = Motion.between(previous_background, background)
            camera = motion.matrix
            if is_cut(previous_background, background):
                cuts.append(time)
            for sight in previous_sights:
                sight.stray = motion.stray(sight.box)
        linker.add(current_sights, camera)
        previous_background = background
        previous_sights = current_sights
    scene = Scene((), tuple(frames), tuple(linker.cameras), tuple(cuts))
    return replace(scene, tracks=_tracks(linker.tracklets(), scene, (video.width, video.height)))


def track_of(boxes: Mapping[int, Box], label: str, scene: Scene, size: tuple[int, int]) -> Track:
    """A track of an object that was followed by other means, such as a mask tracker.

    Args:
        boxes: Its box on each look where it shows. The keys index `scene.frames`.
        label: What it is. A COCO class also gives its kind; anything else is a "thing".
        scene: Gives the camera's motion. The track is not added to it.
        size: The frame's width and height.

    >>> rope = track_of({0: Box(5, 5, 40, 90), 1: Box(9, 5, 44, 90)}, "rope", scene, (854, 480))
    """
    looks = len(scene.frames)
    if not boxes or min(boxes) < 0 or max(boxes) >= looks:
        raise InputError(f"the track of {label!r} needs boxes on looks from 0 to {looks - 1}")
    tracklet = []
    for time in sorted(boxes):
        box = np.array(list(boxes[time]), float)
        tracklet.append(Sight(time, box, 1.0, {label: 1.0}, look=np.empty(0), clear=1.0))
    return _track(tracklet, scene.cameras, size, looks)


def detect(detector: Detector, pixels: Frame) -> list[Found]:
    """The objects on one frame, from the cache on disk if they are there."""
    about = repr((detector.models, detector.runtime, SIZE, pixels.shape))
    return cached(
        (about, pixels.tobytes()), lambda: detector.everything(Image.fromarray(pixels), SIZE)
    )


def _tracks(
    tracklets: Sequence[Tracklet], scene: Scene, size: tuple[int, int]
) -> tuple[Track, ...]:
    """The most prominent first. A box that shows only once or twice is no track."""
    least_evidence = min(2.2, 0.25 * len(scene.frames))
    tracks = []
    for tracklet in tracklets:
        if sum(sight.confidence**2 for sight in tracklet) >= least_evidence:
            tracks.append(_track(tracklet, scene.cameras, size, len(scene.frames)))
    return tuple(sorted(tracks, key=_weight, reverse=True))


def sights(time: int, pixels: Frame, detections: Sequence[Found]) -> list[Sight]:
    """Each detection with its appearance, which is sampled on a grid of 24 x 24 points."""
    boxes = np.array([list(detection.box) for detection in detections]).reshape(-1, 4)
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    sighted = []
    for detection, box in zip(detections, boxes, strict=True):
        x0, y0, x1, y1 = box
        x, y = np.meshgrid(np.linspace(x0, x1, 26)[1:-1], np.linspace(y0, y1, 26)[1:-1])

        uncovered = np.ones(x.shape, bool)
        boxes_in_front = boxes[boxes[:, 3] > y1]  # their feet are lower
        for left, top, right, bottom in boxes_in_front:
            inside = (left < x) & (x < right) & (top < y) & (y < bottom)
            uncovered[inside] = False

        patch = lab[y.astype(int), x.astype(int)]
        look = _colours(patch, weights=np.where(uncovered, 1, 0.15))
        clear = float(uncovered.mean())
        sighted.append(Sight(time, box, detection.confidence, detection.labels, look, clear))
    return sighted


def _without_repeats(detections: Sequence[Found]) -> list[Found]:
    """Drop each unsure box that repeats a surer one of its kind, or most of it."""
    kept: list[Found] = []
    for new in detections:
        same_kind = [old for old in kept if KINDS.get(old.label) == KINDS.get(new.label)]
        stands_apart = all(new.box.iou(old.box) < 0.35 for old in same_kind)
        if new.confidence > 0.9 or stands_apart:
            kept.append(new)
    return kept


def _colours(patch: Array, weights: Array) -> Array:
    """A Lab colour histogram for each third of a box, from top to bottom, favouring its middle.

    It holds square roots, so the cosine of two of these is their Bhattacharyya coefficient.
    """
    column_weights = np.hanning(patch.shape[1] + 2)[1:-1]
    # Each channel has six bins, and a value counts towards all those near it.
    in_bins = np.clip((patch - [0, 92, 92]) / [42, 12, 12], 0, 6)
    histograms = []
    for rows in np.array_split(np.arange(len(patch)), 3):
        memberships = np.exp(-((in_bins[rows, ..., None] - np.arange(6) - 0.5) ** 2) / 0.4)
        lightness, a, b = memberships.reshape(-1, 3, 6).transpose(1, 0, 2)
        hues = (a[:, :, None] * b[:, None]).reshape(-1, 36)
        pixel_weights = (weights[rows] * column_weights).ravel()
        counts = (lightness.T * pixel_weights) @ hues
        histograms.append(np.sqrt(counts.ravel() / counts.sum() / 3))
    return np.concatenate(histograms).astype(np.float16)


def _track(
    tracklet: Tracklet, cameras: Sequence[Array], size: tuple[int, int], length: int
) -> Track:
    """The tracklet with its gaps filled by interpolation."""
    first = tracklet[0].time
    times = np.arange(first, tracklet[-1].time + 1)
    seen_at = [sight.time for sight in tracklet]

    def on_every_look(rows: Array) -> Array:
        return np.column_stack([np.interp(times, seen_at, column) for column in rows.T])

    boxes = on_every_look(np.array([sight.box for sight in tracklet]))
    strays = on_every_look(np.array([sight.stray for sight in tracklet]))
    clear = np.interp(times, seen_at, [sight.clear for sight in tracklet])
    confidence = np.zeros(len(times))
    for sight in tracklet:
        confidence[sight.time - first] = sight.confidence

    ground_steps = [np.zeros(2)]
    for row, point in enumerate(centre(boxes[:-1])):
        ground_steps.append(carried(point, cameras[first + row]) - point + strays[row])
    camera = np.cumsum(ground_steps, axis=0)

    labels: dict[str, float] = defaultdict(float)
    kinds: dict[str, float] = defaultdict(float)
    for sight in tracklet:
        for name, share in sight.labels.items():
            vote = share * sight.confidence / confidence.sum()
            labels[name] += vote
            kinds[KINDS.get(name, "thing")] += vote
    return Track(first, boxes, confidence, clear, camera, dict(labels), dict(kinds), size, length)


def _weight(track: Track) -> float:
    """This is higher for a track that is large, sure and long."""
    return float(track.body @ track.confidence**2)
