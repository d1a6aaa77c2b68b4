"""Each video's scene, surveyed once: in this process, in an earlier one, or while models load."""

import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from weakref import WeakKeyDictionary

from rcot.policy.detr import DETECTOR, Detector, Found
from rcot.policy.tracks.scene import Scene
from rcot.policy.tracks.survey import looked_at, survey
from rcot.runtime import hub, int8
from rcot.runtime.cache import cached
from rcot.runtime.device import pick_device
from rcot.runtime.fingerprint import fingerprint
from rcot.video import Video

_detector = functools.cache(lambda: Detector(DETECTOR, rounded=True))
_detections = WeakKeyDictionary[Video, dict[int, list[Found]]]()
_scenes = WeakKeyDictionary[Video, dict[tuple[int, ...], Scene]]()  # by the frames looked at


def scene_in(video: Video, glance: bool = False, stop: Event | None = None) -> Scene:
    scenes, frames = _scenes.setdefault(video, {}), looked_at(video, glance)
    if frames not in scenes:
        if not hub.is_downloaded(DETECTOR):
            _detector()  # so that its revision is known
        made_by = hub.revision(DETECTOR), int8.pick_runtime(pick_device()), fingerprint(survey)
        about, known = repr((made_by, video.width, frames)), _detections.setdefault(video, {})
        key = itertools.chain([about.encode()], (video[frame].tobytes() for frame in frames))
        scenes[frames] = cached(key, lambda: survey(video, _detector(), glance, known, stop))
    return scenes[frames]


@contextmanager
def surveying(video: Video) -> Iterator[None]:
    """Glance through it on another thread, while this one imports and loads models.

    Only OpenVINO's detector can: it needs nothing of transformers, whose imports are not safe
    from two threads.
    """
    with ThreadPoolExecutor(1) as pool:
        stop, work = Event(), None
        if int8.pick_runtime(pick_device()) == int8.OPENVINO:
            _detector()  # here, as its first use converts it
            work = pool.submit(scene_in, video, True, stop)
        try:
            yield
            if work:
                work.result()
        finally:
            stop.set()
