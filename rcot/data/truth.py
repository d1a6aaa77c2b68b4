"""True masks as benchmarks store them in COCO's run-length encoding (RLE).

Nothing is read until a mask is asked for, and then only that frame is decoded.
"""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rcot.data.mask_images import Binary, PngTruth
from rcot.data.text import given_encoding, read_annotations
from rcot.runtime.errors import InputError
from rcot.video.decoding import MAX_SIDE

__all__ = ["Binary", "PngTruth", "RleFile", "RleTruth", "decode"]


class RleFile:
    """A JSON file of masks, shared by a split's expressions."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding or given_encoding.get()

    def __reduce__(self) -> tuple[type, tuple[Path, str | None]]:
        """Another process reads it again, as it may be a gigabyte."""
        return RleFile, (self.path, self.encoding)

    def __fingerprint__(self) -> Path:
        return self.path

    @functools.cached_property
    def entries(self) -> dict[str, Any]:
        return read_annotations(self.path, dict, self.encoding)

    def track(self, id_: str) -> list[Any]:
        track = self.entries.get(id_)
        if not isinstance(track, list):
            raise InputError(f"{self.path} has no list of masks for anno_id {id_}")
        return track


@dataclass(frozen=True, eq=False)
class RleTruth:
    """A list of masks for each of `ids`, by position among the listed frames.

    `peers` are all the ids that the video's expressions name.
    """

    file: RleFile
    ids: tuple[str, ...]
    peers: tuple[str, ...]
    foreground: RleFile | None = None  # ReVOS's

    def labelled(self, names: Sequence[str]) -> list[int]:
        for id_ in self.ids:
            count = len(self.file.track(id_))
            if count != len(names):
                cause = f"anno_id {id_} has {count} masks, but {len(names)} frames are listed"
                raise InputError(f"{self.file.path}: {cause}")
        return list(range(len(names)))

    def objects(self, frame: int, name: str) -> Sequence[Binary | None]:
        """None for one that does not show on the frame."""
        masks = []
        for id_ in self.ids:
            where = f"{self.file.path}, frame {name} of anno_id {id_}"
            track = self.file.track(id_)
            if frame >= len(track):
                raise InputError(f"{where}: there is no such mask")
            masks.append(decode(track[frame], where) if track[frame] else None)
        return masks

    def shape(self) -> tuple[int, ...] | None:
        tracks = (self.file.entries.get(id_) for id_ in (*self.ids, *self.peers))
        masks = (rle for track in tracks if isinstance(track, list) for rle in track if rle)
        first = next(masks, None)
        return decode(first, str(self.file.path)).shape if first else None

    def foreground_area(self, video: str, frame: int) -> int:
        """The pixels of all the objects that the video's expressions refer to."""
        if not self.foreground:
            masks = RleTruth(self.file, self.peers, ()).objects(frame, str(frame))
            return int(np.count_nonzero(np.any([m for m in masks if m is not None], axis=0)))
        where = f"{self.foreground.path}, frame {frame} of {video}"
        try:
            rle = self.foreground.entries[video]["masks_rle"][frame]
        except (KeyError, IndexError, TypeError) as error:
            raise InputError(f"{where}: there is no such mask") from error
        layers = rle if isinstance(rle, list) else [rle]
        return sum(sum(_read(layer, where)[2][1::2]) for layer in layers if layer)


def decode(rle: Any, where: str) -> Binary:
    """pycocotools is not used: given runs that stop short, it returns uninitialised memory."""
    height, width, runs = _read(rle, where)
    columns = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height)
    return np.asarray(cv2.transpose(columns)).view(bool)


def _read(rle: Any, where: str) -> tuple[int, int, list[int]]:
    """The height, the width, and the lengths of background and target in turn, column by column."""
    try:
        height, width = map(int, rle["size"])
        counts = rle["counts"]
        if not (min(height, width) > 0 and max(height, width) <= MAX_SIDE):
            raise ValueError(f"its size is {width}x{height}, and a side may be {MAX_SIDE}")
        runs = list(map(operator.index, counts)) if isinstance(counts, list) else _runs(counts)
        if min(runs) < 0 or sum(runs) != height * width:
            raise ValueError(f"its runs do not cover {width}x{height} pixels")
        return height, width, runs
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{where}: not a COCO RLE mask ({error})") from error


def _runs(text: str | bytes) -> list[int]:
    """COCO's string: five bits a character, each run from the fourth on as a difference."""
    runs: list[int] = []
    value = 0
    shift = 0
    for byte in text if isinstance(text, bytes) else text.encode("ascii"):
        code = byte - 48
        value |= (code & 31) << shift
        shift += 5
        if code & 32:  # the number goes on in the next character
            continue
        if code & 16:  # the sign bit
            value -= 1 << shift
        if len(runs) > 2:
            value += runs[-2]
        runs.append(value)
        value = 0
        shift = 0
    return runs
