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

_MISSING_NOTES = {
    "video": "The video has moved or changed, so there are no pictures",
    "masks": "The masks are missing",
    "truth": "The true masks are missing",
}


@dataclass(frozen=True)
class MaskFiles:
    """A PNG file for each frame, which is read when that frame is asked for."""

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
        if self.trace.outcome == "failed" or self.trace.visible:
            return None
        info = self.trace.video
        return np.zeros((info.height, info.width), np.uint8)

    def true_mask(self, frame: int) -> NDArray[np.bool_] | None:
        mask = None if self.truth is None else self.truth[frame]
        if mask is None:
            return None
        return np.isin(mask, self.objects) if self.objects else np.asarray(mask, bool)


def gather(media: Media, found: Mapping[str, Any], given: Mapping[str, Any]) -> Media:
    """Add the `video`, `masks` and `truth`, each as it is or from its path.

    Args:
        media: What there is so far.
        found: The parts that rcot found with the trace. One that does not fit it is left out, with
            a sentence in `missing`.
        given: The parts that the user named, which come first, and the truth's `objects`. One that
            does not fit the trace is an `InputError`.
    """
    if not media.trace.video.length:  # its video could not be read
        return media
    for part, add in {"video": _with_video, "masks": _with_masks, "truth": _with_truth}.items():
        if given.get(part) is not None:
            media = add(media, given[part], is_given=True)
            continue
        try:
            media = add(media, found.get(part), is_given=False)
        except InputError as error:
            media = _with_note(media, f"{_MISSING_NOTES[part]}: {error}.")
    objects = given.get("objects")
    return _with_objects(media, given.get("truth"), tuple(objects) if objects else ())


def _with_video(media: Media, source: Any, is_given: bool) -> Media:
    trace = media.trace
    video = open_video(trace.video.path if source is None else source, trace)
    if is_traced_video(video, trace):
        return replace(media, video=video)
    if not is_given:
        raise InputError(f"{video.path} is no longer the video that was traced")
    note = f"The pictures are from {video.path}, whose content is not that of the traced video."
    return _with_note(replace(media, video=video), note)


def _with_masks(media: Media, source: Any, is_given: bool) -> Media:
    if not is_given and not media.trace.visible:  # the trace itself says that they are empty
        return media
    if source is None:
        raise InputError("they are not with this trace")
    frame_names = media.video.names if media.video else ()
    return replace(media, masks=open_layer(source, media.trace, frame_names))


def _with_truth(media: Media, source: Any, is_given: bool) -> Media:
    if source is None:
        return media
    return replace(media, truth=open_layer(source, media.trace))


def _with_note(media: Media, note: str) -> Media:
    return replace(media, missing=(*media.missing, note))


def _with_objects(media: Media, source: Any, objects: tuple[int, ...]) -> Media:
    """Check a folder of true masks, which may hold more objects than the query means."""
    if not isinstance(media.truth, MaskFiles):
        if objects:
            raise InputError("objects can be chosen only from a folder of true masks")
        return media
    present: set[int] = set()
    for frame in range(len(media.truth)):
        present.update(objects_in(media.truth[frame]))
    if len(present) > MOST_OBJECTS:
        raise InputError(f"{source}: with {len(present)} values, these are pictures and not masks")
    listed = ", ".join(map(str, sorted(present))) if present else "none"
    unknown = sorted(set(objects) - present)
    if unknown:
        raise InputError(f"{source} has no object {unknown[0]}; its objects are {listed}")
    if objects or len(present - {VOID}) < 2:
        return replace(media, objects=objects)
    note = f"The truth has objects {listed}, and all count as the target; choose with --objects."
    return _with_note(media, note)


def open_video(source: Video | Place, trace: Trace) -> Video:
    """A video that has the traced one's size and begins as it does. It may still be another."""
    info = trace.video
    if isinstance(source, Video):
        video = source
    else:
        video = Video(source, names=info.names if info.names else None).checked()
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
    if not stored or not video.path.exists():  # there is nothing to compare
        return True
    return digest([video.path]) == stored


def open_layer(source: Layer | Place, trace: Trace, names: Sequence[str] = ()) -> Layer:
    """Masks that fit the traced video. `names` picks the files of its frames from a folder."""
    info = trace.video
    where = "the masks"
    if isinstance(source, str | os.PathLike):
        where = os.fspath(source)
        if not os.path.isdir(where):
            raise InputError(f"{where}: no such folder")
        files = image_files(Path(source), (".png",))
        source = MaskFiles(among(files, names if names else info.names))
    if len(source) != info.length:
        raise InputError(f"{where}: {len(source)} masks for {info.length} frames")
    for frame in range(info.length):
        mask = source[frame]
        if mask is not None and np.shape(mask) != (info.height, info.width):
            size = "x".join(map(str, np.shape(mask)[::-1]))
            raise InputError(f"{where}: frame {frame} is {size}, not {info.width}x{info.height}")
    return source
