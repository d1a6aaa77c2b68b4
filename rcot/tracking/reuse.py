"""Sharing a tracker's work among queries. Features wait on disk, so memory stays level."""

import copy
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from safetensors.torch import load, save
from torch import Tensor

from rcot.trace import Encounter
from rcot.tracking.base import Memory, Prompts, Tracker, box_of, points_of
from rcot.video import Video
from rcot.video.masks import Masks

Key = tuple[object, int]  # a tracker and a frame
Features = dict[str, Sequence[Tensor]]  # as SAM2's session caches them


class Store:
    """Takes up to half of the disk's free room. Frames past that are encoded each time.

    Its `file` has no name, so a killed run leaves nothing behind.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.reserve = file, _free() // 2
        self._known: dict[Key, tuple[int, int, list[Any]]] = {}  # its place, size and layouts
        self._positions: dict[object, Sequence[Tensor]] = {}  # by tracker; the same on every frame

    def get(self, key: Key) -> Features | None:
        if key not in self._known:
            return None
        place, size, layouts = self._known[key]
        self.file.seek(place)
        flat = load(self.file.read(size))
        maps = [flat[str(level)].clone().as_strided(*own) for level, own in enumerate(layouts)]
        return {"vision_feats": maps, "vision_pos_embeds": self._positions[key[0]]}

    def put(self, key: Key, features: Features) -> None:
        """The strides are kept, because another layout can round another way."""
        if key in self._known or _free() < self.reserve:
            return
        maps = features["vision_feats"]
        flat = {str(n): own.as_strided([own.numel()], [1]).cpu() for n, own in enumerate(maps)}
        place, size = self.file.seek(0, os.SEEK_END), self.file.write(save(flat))
        layouts = [(own.shape, own.stride()) for own in maps]
        self._positions.setdefault(key[0], features["vision_pos_embeds"])
        self._known[key] = place, size, layouts


def _free() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


STORES: dict[Video, Store] = {}


@contextmanager
def encode_once(video: Video) -> Iterator[None]:
    """Within this, the calls that track this `Video` share the work of encoding its frames.

    That is for the qualities that see whole frames, `exact` and `draft`. The masks are the same.
    """
    if video in STORES:
        yield
        return
    with tempfile.TemporaryFile() as file:
        STORES[video] = Store(file)
        try:
            yield
        finally:
            del STORES[video]


class TrackOnce(Tracker):
    """A tracker that remembers the masks for each set of prompts on each video."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self.tracks = tracker, dict[str, Masks]()
        self.quality, self.device, self.models = tracker.quality, tracker.device, tracker.models
        self.runtime = tracker.runtime

    def start(self, video: Video) -> Memory:
        return self.tracker.start(video)

    def start_still(self, video: Video) -> Memory:
        return self.tracker.start_still(video)

    def track(self, video: Video, prompts: Prompts, encounters: Sequence[Encounter] = ()) -> Masks:
        places = [
            (f, n, box_of(c), points_of(c)) for f, on in prompts.items() for n, c in on.items()
        ]
        key = repr((video.path, video.names, places, encounters))
        if key not in self.tracks:
            self.tracks[key] = self.tracker.track(video, prompts, encounters)
        return copy.deepcopy(self.tracks[key])  # a loop may write on it
