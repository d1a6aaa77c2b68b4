"""Each video's scene, surveyed once: in this process, in an earlier one, or while models load."""

import hashlib
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

from rcot.policy.detr import DETECTOR, Found, load_detector
from rcot.policy.tracks.scene import Scene
from rcot.policy.tracks.survey import VERSION, detect, looked_at, survey
from rcot.runtime import areas, hub, int8
from rcot.runtime.cache import cached
from rcot.runtime.device import pick_device
from rcot.runtime.keeping import kept
from rcot.video import Frame, Video


@dataclass
class Surveys:
    """What is known of one video.

    `detections` are keyed by whether the detector ran in 8 bits, and then by the frame's hash.
    `scenes` are keyed by the detector and the frames that were looked at.
    """

    detections: dict[bool, dict[bytes, list[Found]]] = field(default_factory=dict)
    scenes: dict[str, Scene] = field(default_factory=dict)


@kept(most=3)
def surveys_of(video: Video) -> Surveys:
    return Surveys()


def scene_in(
    video: Video, glance: bool = False, rounded: bool = False, stop: Event | None = None
) -> Scene:
    """The video's scene, which is surveyed unless it is in memory or in the cache on disk.

    A `rounded` (8-bit) detector finds the same objects, but its boxes can change an event's order.
    """
    rounded = rounded and int8.pick_runtime(pick_device()) == int8.OPENVINO
    if not hub.is_downloaded(DETECTOR):
        load_detector(rounded)  # so that its revision is known
    surveys = surveys_of(video)
    frames = looked_at(video, glance)
    about = repr((hub.revision(DETECTOR), rounded, video.width, frames))
    if about not in surveys.scenes:
        known = surveys.detections.setdefault(rounded, {})
        pixels = (video[frame].tobytes() for frame in frames)
        key = itertools.chain([f"{about} {areas.TRACKING} {VERSION}".encode()], pixels)

        def make() -> Scene:
            detector = load_detector(rounded)

            def detect_once(pixels: Frame) -> list[Found]:
                name = hashlib.sha256(pixels.tobytes()).digest()
                if name not in known:
                    known[name] = detect(detector, pixels)
                return known[name]

            return survey(video, frames, detect_once, stop)

        surveys.scenes[about] = cached(key, make)
    return surveys.scenes[about]


@contextmanager
def surveying(video: Video) -> Iterator[None]:
    """Glance through it on another thread, while this one imports and loads models.

    Only OpenVINO's detector can: it needs nothing of transformers, whose imports are not safe
    from two threads.
    """
    with ThreadPoolExecutor(1) as pool:
        stop = Event()
        work = None
        if int8.pick_runtime(pick_device()) == int8.OPENVINO:
            load_detector(True)  # on this thread, as its first use converts it
            work = pool.submit(scene_in, video, glance=True, rounded=True, stop=stop)
        try:
            yield
            if work:
                work.result()
        finally:
            stop.set()
