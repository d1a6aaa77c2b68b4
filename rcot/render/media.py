"""A trace with what it takes to show it: the video, the masks and the truth, where they exist."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcot.runtime.errors import InputError
from rcot.trace import Trace
from rcot.video import Video, image_files
from rcot.video.folder import among
from rcot.video.masks import VOID, Layer, Mask, objects_in, read_mask

Place = str | os.PathLike[str]
MOST_OBJECTS = 100
REENCODED = 24  # grey levels by which a copy's thumbnail may differ, as in another colour range


@dataclass(frozen=True)
class MaskFiles:
    files: Sequence[Path]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, frame: int) -> Mask:
        return read_mask(self.files[frame])


@dataclass(frozen=True)
class Media:
    """`missing` has a sentence for each part that should be there and is not."""

    trace: Trace
    video: Video | None = None
    masks: Layer | None = None
    truth: Layer | None = None
    missing: tuple[str, ...] = ()
    objects: tuple[int, ...] = ()  # those of the truth that are the target; by default all

    def mask(self, frame: int) -> Mask | None:
        """The prediction; None if it is unknown, as opposed to empty."""
        if self.masks is not None:
            return np.asarray(self.masks[frame], np.uint8)
        info = self.trace.video
        empty = self.trace.outcome != "failed" and not self.trace.visible
        return np.zeros((info.height, info.width), np.uint8) if empty else None

    def true_mask(self, frame: int) -> NDArray[np.bool_] | None:
        mask = None if self.truth is None else self.truth[frame]
        if mask is None:
            return None
        return np.isin(mask, self.objects) if self.objects else np.asarray(mask, bool)


def gather(media: Media, found: Mapping[str, Any], given: Mapping[str, Any]) -> Media:
    """Add the `video`, `masks` and `truth`, each as it is or from its path.

    A part that the user has `given` must fit the trace. One that was `found` is noted if not.
    """
    trace = media.trace
    if not trace.video.length:  # its video could not be read
        return media
    for part, gone in _GONE.items():
        asked = given.get(part) is not None
        source = given[part] if asked else {"video": trace.video.path, **found}.get(part)
        try:
            if part == "masks" and not (asked or trace.visible):
                continue
            if part == "masks" and source is None:
                raise InputError("they are not with this trace")
            if source is not None:
                opened: dict[str, Any] = {
                    part: (_video if part == "video" else _layer)(source, trace)
                }
                media = replace(media, **opened)
        except InputError as error:
            if asked:
                raise
            media = replace(media, missing=(*media.missing, f"{gone}: {error}."))
    return _choose(media, given.get("truth"), tuple(given.get("objects") or ()))


def _choose(media: Media, source: Any, objects: tuple[int, ...]) -> Media:
    """Check a folder of true masks, which may hold more objects than the query means."""
    if not isinstance(media.truth, MaskFiles):
        if objects:
            raise InputError("objects can be chosen only from a folder of true masks")
        return media
    layers = (media.truth[frame] for frame in range(len(media.truth)))
    present = sorted({n for mask in layers for n in objects_in(mask)})
    if len(present) > MOST_OBJECTS:
        raise InputError(f"{source}: with {len(present)} values, these are pictures and not masks")
    listed = ", ".join(map(str, present)) or "none"
    if unknown := sorted({*objects} - {*present}):
        raise InputError(f"{source} has no object {unknown[0]}; its objects are {listed}")
    if objects or len({*present} - {VOID}) < 2:
        return replace(media, objects=objects)
    note = f"The truth has objects {listed}, and all count as the target; choose with --objects."
    return replace(media, missing=(*media.missing, note))


_GONE = {
    "video": "The video has moved or changed, so there are no pictures",
    "masks": "The masks are missing",
    "truth": "The true masks are missing",
}


def _video(source: Video | Place, trace: Trace) -> Video:
    info = trace.video
    video = (
        source if isinstance(source, Video) else Video(source, names=info.names or None).checked()
    )
    if (len(video), video.width, video.height) != (info.length, info.width, info.height):
        raise InputError(
            f"{video.path} has {len(video)} frames of {video.width}x{video.height}, "
            f"not {info.length} of {info.width}x{info.height}"
        )
    greys = zip(*map(bytes.fromhex, (info.thumbnail, video.info.thumbnail)), strict=False)
    if any(abs(then - now) > REENCODED for then, now in greys):
        raise InputError(f"{video.path} does not look like the video that was traced")
    return video


def _layer(source: Layer | Place, trace: Trace) -> Layer:
    name, info = "the masks", trace.video
    if isinstance(source, str | os.PathLike):
        if not os.path.isdir(name := os.fspath(source)):
            raise InputError(f"{name}: no such folder")
        source = MaskFiles(among(image_files(Path(source), (".png",)), info.names))
    if len(source) != info.length:
        raise InputError(f"{name}: {len(source)} masks for {info.length} frames")
    for frame in range(info.length):
        mask = source[frame]
        if mask is not None and (shape := np.shape(mask)) != (info.height, info.width):
            size = "x".join(map(str, shape[::-1]))
            raise InputError(f"{name}: frame {frame} is {size}, not {info.width}x{info.height}")
    return source
