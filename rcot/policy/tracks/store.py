"""What is known of one video: its tracks, and their appearance and masks.

Each part is worked out when a query first needs it, and kept in memory and in the cache on disk.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from rcot.policy.detr import DETECTOR, load_detector
from rcot.policy.siglip import SIGLIP, load_siglip
from rcot.policy.tracks import survey, views
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.runtime import areas, int8
from rcot.runtime.errors import InputError
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer
from rcot.runtime.options import RunOptions
from rcot.trace import Box, Target
from rcot.tracking import load_tracker
from rcot.video import Video
from rcot.video.masks import Mask, bounding_box


class TrackStore:
    """The objects of one video, which its queries share. `TrackStore.of` gives a video's own.

    Args:
        video: The video. Give this same object to `segment`, and not its path.

    >>> video = rcot.Video("dogs.mp4")
    >>> TrackStore.of(video).add("ball", {0: (40, 60, 70, 90), 30: (200, 50, 230, 80)})
    >>> rcot.segment(video, "the ball that rolls to the right")
    """

    def __init__(self, video: Video) -> None:
        self.video = video
        self._scenes: dict[tuple[int, ...], Scene] = {}  # by the frames that were looked at
        self._given: list[tuple[str, dict[int, Box]]] = []
        self._embeddings: dict[tuple[int, Box], Array] = {}

    @staticmethod
    def of(video: Video) -> "TrackStore":
        return _store_of(video)

    def add(self, label: str, boxes: Mapping[int, Box | tuple[float, ...]]) -> None:
        """Add a track of your own, by its box on some frames. It replaces any that it repeats."""
        if not boxes or min(boxes) < 0 or max(boxes) >= len(self.video):
            last = len(self.video) - 1
            raise InputError(f"{self.video.path}: {label!r} needs boxes on frames 0 to {last}")
        self._given.append((label, {frame: Box(*box) for frame, box in boxes.items()}))

    def scene(self, glance: bool = False, stop: Event | None = None) -> Scene:
        """Every track. A `glance` looks at fewer frames."""
        frames = survey.looked_at(self.video, glance)
        if frames not in self._scenes:
            self._scenes[frames] = self._surveyed(frames, stop)
        scene = self._scenes[frames]
        for label, boxes in self._given:
            given = self.track_of(boxes, label, scene)
            # It is in view between its boxes too, but its mask should start from one of them.
            given = replace(given, confidence=np.maximum(given.confidence, 0.9))
            others = [track for track in scene.tracks if not views.are_one(track, given)]
            scene = replace(scene, tracks=(given, *others))
        return scene

    def _surveyed(self, frames: tuple[int, ...], stop: Event | None) -> Scene:
        def make() -> Scene:
            detector = load_detector(True)
            return survey.survey(self.video, frames, lambda f: survey.detect(detector, f), stop)

        about = repr((frames, areas.TRACKING, survey.VERSION))
        return cached_answer(DETECTOR, [about, self.video.cache_key], make)

    def track_of(self, boxes: Mapping[int, Box], label: str, scene: Scene) -> Track:
        """A track for the scene, from its boxes by frame. Each look takes the nearest."""
        by_look = {}
        farthest_first = sorted(boxes, key=lambda f: -abs(scene.frame(scene.time(f)) - f))
        for frame in farthest_first:
            by_look[round(scene.time(frame))] = boxes[frame]
        return survey.track_of(by_look, label, scene, (self.video.width, self.video.height))

    def embedding(self, frame: int, box: Box) -> Array:
        """SigLIP's embedding of what is in the box."""
        if (frame, box) not in self._embeddings:
            crop = views.square(views.crop(self.picture(frame), box, margin=0.08))
            self._embeddings[frame, box] = load_siglip(SIGLIP).embed([crop])[0]
        return self._embeddings[frame, box]

    def picture(self, frame: int) -> Image.Image:
        return Image.fromarray(self.video[frame])

    def mask(self, frame: int, box: Box) -> NDArray[np.bool_]:
        """SAM2's mask of the object in the box."""
        tracker = load_tracker(RunOptions.tracker, "balanced")
        return tracker.segment_frame(self.video, frame, [Target(box)]) > 0

    def follow(self, frame: int, box: Box, stride: int) -> dict[int, Box]:
        """By frame, the boxes of an object that SAM2 follows from there, `stride` frames a step."""
        frames = range(frame % stride, len(self.video), stride)
        sparse = self.video[frames.start :: stride]
        tracker = load_tracker(RunOptions.tracker, "balanced")
        masks = tracker.track(sparse, {frames.index(frame): {1: Target(box)}})
        boxes = {}
        for index, each in enumerate(frames):
            around_mask = _box_of_largest_part(masks[index])
            if around_mask:
                boxes[each] = around_mask
        return boxes | {frame: box}


def _box_of_largest_part(mask: Mask) -> Box | None:
    """A speck of mask on a look-alike would otherwise stretch the box over both."""
    parts, count = ndimage.label(mask)
    if not count:
        return None
    largest = np.bincount(parts.ravel())[1:].argmax() + 1
    return bounding_box((parts == largest).astype(np.uint8), 1)


_store_of = kept(most=3)(TrackStore)


@contextmanager
def surveying(video: Video) -> Iterator[None]:
    """Glance through it on another thread, while this one writes the plan.

    Only OpenVINO's detector can: it needs nothing of transformers, whose imports are not safe
    from two threads.
    """
    with ThreadPoolExecutor(1) as pool:
        stop = Event()
        work = None
        if int8.pick_runtime() != int8.TORCH:
            # These begin to read their files. A first use converts them, so it is on this thread.
            load_detector(True)
            load_siglip(SIGLIP).tower("Text")
            work = pool.submit(TrackStore.of(video).scene, glance=True, stop=stop)
        try:
            yield
            if work:
                work.result()
        finally:
            stop.set()
