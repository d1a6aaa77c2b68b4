"""Sharing a tracker's work among queries. Features wait on disk, so memory stays level."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save
from torch import Tensor

from rcot.runtime.io import write_bytes
from rcot.tracking.base import Prompts, Session, Tracker
from rcot.video import Video
from rcot.video.masks import Masks

Key = tuple[object, int]  # a tracker and a frame
Features = dict[str, Sequence[Tensor]]  # as SAM2's session caches them


class Store:
    """Takes up to half of the disk's free room. Frames past that are encoded each time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.reserve = folder, shutil.disk_usage(folder).free // 2
        self._known: dict[Key, tuple[Path, list[Any]]] = {}
        self._positions: dict[object, Sequence[Tensor]] = {}  # by tracker; the same on every frame

    def get(self, key: Key) -> Features | None:
        if key not in self._known:
            return None
        path, layouts = self._known[key]
        flat = load_file(path)
        maps = [flat[str(level)].clone().as_strided(*own) for level, own in enumerate(layouts)]
        return {"vision_feats": maps, "vision_pos_embeds": self._positions[key[0]]}

    def put(self, key: Key, features: Features) -> None:
        """The strides are kept, because another layout can round another way."""
        if key in self._known or shutil.disk_usage(self.folder).free < self.reserve:
            return
        maps, path = features["vision_feats"], self.folder / f"{len(self._known)}.safetensors"
        flat = {str(n): own.as_strided([own.numel()], [1]).cpu() for n, own in enumerate(maps)}
        write_bytes(path, save(flat))
        layouts = [(own.shape, own.stride()) for own in maps]
        self._positions.setdefault(key[0], features["vision_pos_embeds"])
        self._known[key] = path, layouts


STORES: dict[Video, Store] = {}


@contextmanager
def encode_once(video: Video) -> Iterator[None]:
    """Within this, the calls that track this `Video` share the work of encoding its frames.

    That is for the qualities that see whole frames, `exact` and `draft`. The masks are the same.
    """
    if video in STORES:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="rcot-features-") as folder:
        STORES[video] = Store(Path(folder))
        try:
            yield
        finally:
            del STORES[video]


class TrackOnce(Tracker):
    """A tracker that remembers the masks for each set of prompts on each video."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, self.tracks = tracker, dict[str, Masks]()
        self.quality, self.device, self.models = tracker.quality, tracker.device, tracker.models

    def start(self, video: Video) -> Session:
        return self.tracker.start(video)

    def track(self, video: Video, prompts: Prompts) -> Masks:
        places = [(f, n, t.box, t.point) for f, on in prompts.items() for n, t in on.items()]
        if (key := repr((video.path, video.names, places))) not in self.tracks:
            self.tracks[key] = self.tracker.track(video, prompts)
        copy = Masks(video)  # a loop may write on it
        for frame, mask in enumerate(self.tracks[key]):
            copy[frame] = mask
        return copy
