"""Look through a video once, whatever the query, and track every object in it."""

import bisect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event

import numpy as np
from PIL import Image

from rcot.policy.detr import Detector, Found
from rcot.policy.tracks.camera import Background, Motion, carried, is_cut
from rcot.policy.tracks.linking import Linker
from rcot.policy.tracks.merging import boxes_at, reidentified, without_doubles
from rcot.policy.tracks.scene import Scene, Track, centre
from rcot.policy.tracks.sights import Sight, Tracklet, evidence, sights, votes
from rcot.runtime.cache import cached
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.trace import Box
from rcot.video import Frame, Video
from rcot.video.stillness import are_alike, cells_of

VERSION = 3  # of a survey's results: raise it when they change, as scenes are kept on disk
LOOKS = 12  # the most frames that are looked at in a second
FEWEST = 30  # looks to take even so, as a short clip may be a longer one with frames left out
GLANCE = 3  # a glance takes one look in so many: enough to find things, but not to see events
SIZE = 400  # of the shorter side that the detector sees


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

    A frame in which nothing has changed keeps the objects of the one before.

    Args:
        video: The video to look through.
        frames: The frames to look at, in rising order.
        detect: Gives the objects on one frame's pixels, the surest first.
        stop: Another thread can set this to cancel the survey.

    >>> scene = survey(video, looked_at(video), partial(detect, load_detector(True)))
    """
    linker = Linker()
    cells = None  # of the latest frame that was examined
    background = None
    motion = Motion.none()
    seen: list[Sight] = []

    bar = progress(frames, "finding objects", unit="frame", delay=2, leave=False)
    for time, frame in enumerate(bar):
        if stop and stop.is_set():
            raise CancelledError
        pixels = video[frame]
        new_cells = cells_of(pixels)
        if cells is not None and are_alike(cells, new_cells):
            seen = [replace(sight, time=time) for sight in seen]
            linker.add(seen, np.eye(3))
            continue

        new_seen = sights(time, pixels, detect(pixels))
        new_background = Background.of(pixels, np.array([sight.box for sight in new_seen]))
        if background is None:
            linker.add(new_seen, None)
        else:
            previous = motion
            motion = Motion.between(background, new_background)
            cut = is_cut(background, new_background, motion, previous)
            for sight in seen:
                sight.stray = motion.stray(sight.box)
            linker.add(new_seen, motion.matrix, cut)
        cells = new_cells
        background = new_background
        seen = new_seen
    return scene_of(linker, frames, (video.width, video.height))


def scene_of(linker: Linker, frames: Sequence[int], size: tuple[int, int]) -> Scene:
    """The linker's tracks, the most prominent first. `size` is the frame's width and height."""
    scene = Scene((), tuple(frames), tuple(linker.cameras), tuple(linker.cuts))
    shot_starts = [0, *scene.cuts, len(frames)]
    tracklets = []
    for tracklet in without_doubles(linker.tracklets()):
        # A box that shows only once or twice is no track, unless its shot is very short.
        shot = bisect.bisect(scene.cuts, tracklet[0].time)
        shot_length = shot_starts[shot + 1] - shot_starts[shot]
        if evidence(tracklet) >= min(2.2, 0.25 * shot_length):
            tracklets.append(tracklet)

    tracks = [_track(tracklet, scene, size) for tracklet in reidentified(tracklets, scene.cuts)]
    return replace(scene, tracks=tuple(sorted(tracks, key=_weight, reverse=True)))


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
    return _track(tracklet, scene, size)


def detect(detector: Detector, pixels: Frame) -> list[Found]:
    """The objects on one frame, from the cache on disk if they are there."""
    about = repr((detector.models, detector.runtime, SIZE, pixels.shape))
    return cached(
        (about, pixels.tobytes()), lambda: detector.everything(Image.fromarray(pixels), SIZE)
    )


def _track(tracklet: Tracklet, scene: Scene, size: tuple[int, int]) -> Track:
    """The tracklet with its gaps filled by interpolation."""
    first = tracklet[0].time
    times = range(first, tracklet[-1].time + 1)
    seen_at = [sight.time for sight in tracklet]

    boxes = boxes_at(tracklet, times)
    clear = np.interp(times, seen_at, [sight.clear for sight in tracklet])
    stray_columns = np.array([sight.stray for sight in tracklet]).T
    strays = np.column_stack([np.interp(times, seen_at, column) for column in stray_columns])
    confidence = np.zeros(len(times))
    for sight in tracklet:
        confidence[sight.time - first] = sight.confidence

    centres = centre(boxes)
    ground_steps = np.zeros((len(times), 2))
    for row, point in enumerate(centres[:-1]):
        ground_steps[row + 1] = carried(point, scene.cameras[first + row]) - point + strays[row]
    for cut in scene.cuts:
        # Nothing says how it moved across a cut, so all of that is put down to the camera.
        index = bisect.bisect_left(seen_at, cut)
        if 0 < index < len(seen_at):
            before = seen_at[index - 1] - first
            after = seen_at[index] - first
            ground_steps[before + 1 : after + 1] = np.diff(centres[before : after + 1], axis=0)
    camera = np.cumsum(ground_steps, axis=0)

    labels, kinds = votes(tracklet)
    return Track(first, boxes, confidence, clear, camera, labels, kinds, size, len(scene.frames))


def _weight(track: Track) -> float:
    """This is higher for a track that is large, sure and long."""
    return float(track.body @ track.confidence**2)
