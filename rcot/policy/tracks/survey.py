"""Look through a video once, whatever the query, and track every object in it."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from threading import Event

import cv2
import numpy as np
from PIL import Image

from rcot.policy.detr import Detector, Found
from rcot.policy.tracks.camera import Background, Motion, carried
from rcot.policy.tracks.linking import Linker, Run, Sight
from rcot.policy.tracks.scene import Array, Scene, Track, centre
from rcot.runtime.progress import progress
from rcot.video import Frame, Video

LOOKS = 12  # a second, at most
FEWEST = 30  # looks; a short clip may be a longer one with frames left out
GLANCE = 3  # a glance takes one look in so many: enough to find things, but not to see events
SIZE = 400  # of the shorter side that the detector sees
MAX_TRACKS = 40  # at any one time

ANIMALS = "bird cat dog horse sheep cow elephant bear zebra giraffe".split()
VEHICLES = "bicycle car motorcycle airplane bus train truck boat".split()
KINDS = {"person": "person"} | dict.fromkeys(ANIMALS, "animal") | dict.fromkeys(VEHICLES, "vehicle")


def looked_at(video: Video, glance: bool = False) -> tuple[int, ...]:
    stride = max(min(round(video.fps / LOOKS), len(video) // FEWEST), 1)
    stride *= GLANCE if glance and len(video) >= FEWEST else 1
    return tuple(sorted({*range(0, len(video), stride), len(video) - 1}))


def survey(
    video: Video,
    detector: Detector,
    glance: bool = False,
    known: dict[int, list[Found]] | None = None,
    stop: Event | None = None,
) -> Scene:
    """It holds one frame at a time. `known` has the detections so far, and gains the new ones."""
    frames, linker, before = looked_at(video, glance), Linker(), None
    known = {} if known is None else known
    bar = progress(frames, "finding objects", unit="frame", delay=2, leave=False)
    for time, frame in enumerate(bar):
        if stop and stop.is_set():
            raise CancelledError
        pixels = video[frame]
        if frame not in known:
            known[frame] = _apart(detector.everything(Image.fromarray(pixels), SIZE))
        found = known[frame]
        seen, matrix = sights(time, pixels, found), None
        background = Background.of(pixels, np.array([sight.box for sight in seen]))
        if before:
            matrix = (motion := Motion.between(before[0], background)).matrix
            for sight in before[1]:
                sight.stray = motion.stray(sight.box)
        linker.add(seen, matrix)
        before = background, seen
    return scene_of(linker.runs(), linker.cameras, frames, (video.width, video.height))


def scene_of(
    runs: Sequence[Run], cameras: Sequence[Array], frames: tuple[int, ...], size: tuple[int, int]
) -> Scene:
    """The most prominent tracks, in that order. A box that shows only once or twice is no track."""
    least = min(2.2, 0.25 * len(frames))
    runs = [run for run in runs if sum(sight.confidence**2 for sight in run) >= least]
    tracks = sorted((_track(run, cameras, size, len(frames)) for run in runs), key=_weight)
    crowd, kept = np.zeros(len(frames)), []
    for track in reversed(tracks):
        if crowd[track.first : track.last + 1].max() < MAX_TRACKS:
            crowd[track.first : track.last + 1] += 1
            kept.append(track)
    return Scene(tuple(kept), frames, len(tracks) - len(kept))


def sights(time: int, pixels: Frame, found: Sequence[Found]) -> list[Sight]:
    boxes = np.array([list(each.box) for each in found]).reshape(-1, 4)
    colours, listed = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB), []
    for each, box in zip(found, boxes, strict=True):
        x0, y0, x1, y1 = box
        x, y = np.meshgrid(np.linspace(x0, x1, 26)[1:-1], np.linspace(y0, y1, 26)[1:-1])
        front = boxes[boxes[:, 3] > y1, :, None, None]  # whose feet are lower
        covered = (front[:, 0] < x) & (x < front[:, 2]) & (front[:, 1] < y) & (y < front[:, 3])
        free = ~covered.any(axis=0)
        look = _colours(colours[y.astype(int), x.astype(int)], np.where(free, 1, 0.15))
        listed.append(Sight(time, box, each.confidence, each.labels, look, float(free.mean())))
    return listed


def _apart(found: Sequence[Found]) -> list[Found]:
    """Without the unsure boxes that repeat a surer one, or most of it."""
    kept: list[Found] = []
    for new in found:
        alike = (old for old in kept if KINDS.get(old.label) == KINDS.get(new.label))
        if new.confidence > 0.9 or all(new.box.iou(old.box) < 0.35 for old in alike):
            kept.append(new)
    return kept


def _colours(patch: Array, weights: Array) -> Array:
    """A Lab histogram for each third of a box, favouring its middle. The cosine of two is their
    Bhattacharyya coefficient."""
    across = np.hanning(patch.shape[1] + 2)[1:-1]
    places = np.clip((patch - [0, 92, 92]) / [42, 12, 12], 0, 6)
    parts = []
    for rows in np.array_split(np.arange(len(patch)), 3):
        centres = np.exp(-((places[rows, ..., None] - np.arange(6) - 0.5) ** 2) / 0.4)
        light, a, b = centres.reshape(-1, 3, 6).transpose(1, 0, 2)
        hues = (a[:, :, None] * b[:, None]).reshape(-1, 36)
        counts = (light.T * (weights[rows] * across).ravel()) @ hues
        parts.append(np.sqrt(counts.ravel() / counts.sum() / 3))
    return np.concatenate(parts).astype(np.float16)


def _track(run: Run, cameras: Sequence[Array], size: tuple[int, int], length: int) -> Track:
    seen, times = [sight.time for sight in run], np.arange(run[0].time, run[-1].time + 1)
    boxes = np.column_stack([np.interp(times, seen, x) for x in np.array([s.box for s in run]).T])
    confidence = np.zeros(len(times))
    confidence[seen - times[0]] = [sight.confidence for sight in run]
    shifts = [
        carried(at, cameras[t]) - at
        for t, at in zip(times.tolist(), centre(boxes[:-1]), strict=False)
    ]
    labels, kinds = defaultdict[str, float](float), defaultdict[str, float](float)
    for sight in run:
        for name, share in sight.labels.items():
            labels[name] += share * sight.confidence / confidence.sum()
            kinds[KINDS.get(name, "thing")] += share * sight.confidence / confidence.sum()
    strays = np.column_stack(
        [np.interp(times, seen, x) for x in np.array([s.stray for s in run]).T]
    )
    camera = np.cumsum([np.zeros(2), *(np.reshape(shifts, (-1, 2)) + strays[:-1])], axis=0)
    clear = np.interp(times, seen, [sight.clear for sight in run])
    about = (dict(labels), dict(kinds), size, length)
    return Track(run[0].time, boxes, confidence, clear, camera, *about)


def _weight(track: Track) -> float:
    return float(track.body @ track.confidence**2)
