"""Sharing a tracker's work among queries. Features wait on disk, so memory stays level."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from safetensors.torch import load, save
from torch import Tensor

from rcot.video import Video

Key = tuple[object, int]  # a tracker and a frame
Features = dict[str, Sequence[Tensor]]  # as SAM2's session caches them


class Store:
    """The encoded frames of one video, in a temporary `file`.

    It takes up to half of the disk's free space. Frames past that are encoded each time. The file
    has no name, so a killed run leaves nothing behind.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.reserve = _free() // 2
        # Each entry's offset in the file, its size, and the shape and strides of its tensors.
        self._entries: dict[Key, tuple[int, int, list[Any]]] = {}
        self._positions: dict[object, Sequence[Tensor]] = {}  # by tracker; the same on every frame

    def get(self, key: Key) -> Features | None:
        if key not in self._entries:
            return None
        offset, size, layouts = self._entries[key]
        self.file.seek(offset)
        flat = load(self.file.read(size))
        feature_maps = []
        for level, (shape, strides) in enumerate(layouts):
            feature_maps.append(flat[str(level)].clone().as_strided(shape, strides))
        tracker, _ = key
        return {"vision_feats": feature_maps, "vision_pos_embeds": self._positions[tracker]}

    def put(self, key: Key, features: Features) -> None:
        """The strides are kept, because another layout can round another way."""
        if key in self._entries or _free() < self.reserve:
            return
        flat = {}
        layouts = []
        for level, feature_map in enumerate(features["vision_feats"]):
            flat[str(level)] = feature_map.as_strided([feature_map.numel()], [1]).cpu()
            layouts.append((feature_map.shape, feature_map.stride()))
        offset = self.file.seek(0, os.SEEK_END)
        size = self.file.write(save(flat))
        self._entries[key] = (offset, size, layouts)
        tracker, _ = key
        self._positions.setdefault(tracker, features["vision_pos_embeds"])


def _free() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


STORES: dict[Video, Store] = {}


@contextmanager
def encode_once(video: Video) -> Iterator[None]:
    """Within this block, the calls that track one video share the work of encoding its frames.

    It helps at the qualities that see whole frames, `exact` and `draft`. The masks are the same.

    Args:
        video: The `Video` to share. Give this same object to each call, and not its path.

    >>> video = rcot.Video("dogs.mp4")
    >>> with rcot.encode_once(video):
    ...     dog = rcot.track(video, keyframe=0, boxes=[(40, 60, 200, 220)], quality="exact")
    ...     ball = rcot.track(video, keyframe=12, boxes=[(300, 140, 330, 170)], quality="exact")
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
