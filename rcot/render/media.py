"""A trace with what it takes to show it: the video, the masks and the truth, where they exist."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import digest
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
    if not media.trace.video.length:  # its video could not be read
        return media
    for part, gone in _GONE.items():
        if given.get(part) is not None:
            media = _with(media, part, given[part], is_given=True)
            continue
        try:
            media = _with(media, part, found.get(part), is_given=False)
        except InputError as error:
            media = _noting(media, f"{gone}: {error}.")
    return _choose(media, given.get("truth"), tuple(given.get("objects") or ()))


def _with(media: Media, part: str, source: Any, is_given: bool) -> Media:
    trace = media.trace
    if part == "video":
        video = open_video(trace.video.path if source is None else source, trace)
        if is_traced_video(video, trace):
            return replace(media, video=video)
        if not is_given:
            raise InputError(f"{video.path} is no longer the video that was traced")
        note = f"The pictures are from {video.path}, whose content is not that of the traced video."
        return _noting(replace(media, video=video), note)
    if part == "truth":
        return media if source is None else replace(media, truth=open_layer(source, trace))
    if not (is_given or trace.visible):
        return media
    if source is None:
        raise InputError("they are not with this trace")
    return replace(media, masks=open_layer(source, trace, media.video.names if media.video else ()))


def _noting(media: Media, note: str) -> Media:
    return replace(media, missing=(*media.missing, note))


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
    unknown = sorted(set(objects) - set(present))
    if unknown:
        raise InputError(f"{source} has no object {unknown[0]}; its objects are {listed}")
    if objects or len({*present} - {VOID}) < 2:
        return replace(media, objects=objects)
    note = f"The truth has objects {listed}, and all count as the target; choose with --objects."
    return _noting(media, note)


_GONE = {
    "video": "The video has moved or changed, so there are no pictures",
    "masks": "The masks are missing",
    "truth": "The true masks are missing",
}


def open_video(source: Video | Place, trace: Trace) -> Video:
    """A video that has the traced one's size and begins as it does. It may still be another."""
    info = trace.video
    if isinstance(source, Video):
        video = source
    else:
        video = Video(source, names=info.names or None).checked()
    if (len(video), video.width, video.height) != (info.length, info.width, info.height):
        raise InputError(
            f"{video.path} has {len(video)} frames of {video.width}x{video.height}, "
            f"not {info.length} of {info.width}x{info.height}"
        )
    now = video.info
    if info.identity and info.identity == now.identity:
        return video
    greys = zip(bytes.fromhex(info.thumbnail), bytes.fromhex(now.thumbnail), strict=False)
    if any(abs(before - after) > REENCODED for before, after in greys):
        raise InputError(f"{video.path} does not look like the video that was traced")
    return video


def is_traced_video(video: Video, trace: Trace) -> bool:
    """By a hash of its content. Of version 0.1's traces, only an evaluation's have one."""
    if trace.video.identity:
        return video.identity == trace.video.identity
    stored = trace.settings.get("video_digest")
    return not (stored and video.path.exists()) or digest([video.path]) == stored


def open_layer(source: Layer | Place, trace: Trace, names: Sequence[str] = ()) -> Layer:
    """Masks that fit the traced video. `names` picks the files of its frames from a folder."""
    where, info = "the masks", trace.video
    if isinstance(source, str | os.PathLike):
        where = os.fspath(source)
        if not os.path.isdir(where):
            raise InputError(f"{where}: no such folder")
        source = MaskFiles(among(image_files(Path(source), (".png",)), names or info.names))
    if len(source) != info.length:
        raise InputError(f"{where}: {len(source)} masks for {info.length} frames")
    for frame in range(info.length):
        mask = source[frame]
        if mask is not None and np.shape(mask) != (info.height, info.width):
            size = "x".join(map(str, np.shape(mask)[::-1]))
            raise InputError(f"{where}: frame {frame} is {size}, not {info.width}x{info.height}")
    return source
