"""Sharing a tracker's work among queries. Features wait on disk, so memory stays level."""

import os
import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar

from rcot.video import Video

Key = tuple[object, int]  # a tracker and a frame
T = TypeVar("T")


class Store:
    """The encoded frames of one video, in a temporary `file`.

    It takes up to half of the disk's free space. Frames past that are encoded each time. The file
    has no name, so a killed run leaves nothing behind.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.reserve = _free() // 2
        self._offsets: dict[Key, int] = {}

    def kept(self, key: Key, encode: Callable[[], T]) -> T:
        """What `encode` gives. Pickle keeps a tensor's layout; another could round another way."""
        if key in self._offsets:
            self.file.seek(self._offsets[key])
            return pickle.load(self.file)
        features = encode()
        if _free() >= self.reserve:
            offset = self.file.seek(0, os.SEEK_END)
            pickle.dump(features, self.file)
            self._offsets[key] = offset
        return features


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
