"""True masks in images, as tools save them: with ids, in colours, or with smoothed edges."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rcot.data.text import read_text
from rcot.runtime.errors import InputError
from rcot.video import image_files
from rcot.video.masks import read_pixels

Binary = NDArray[np.bool_]

COLOURED = 1 << 24  # is added to 0xRRGGBB, so that no colour is taken for an id
WHITES = (255, 65535)
NOISE = 32  # of 255: colours that are closer than this are one
HEX = re.compile(r"#[0-9a-f]{6}", re.I)
LABELS = "labelmap.txt"  # CVAT's


@dataclass(frozen=True, eq=False)
class PngTruth:
    """An image for each frame. `ids` are the targets: pixel values, colours such as `#ff0000`,
    or the labels of a labelmap.txt. None takes all but the background as one target.

    `files` maps frame names to files where only some frames have a mask.
    """

    folder: Path
    ids: tuple[int | str, ...] | None
    files: Mapping[str, Path] | None = None

    def labelled(self, names: Sequence[str]) -> list[int]:
        if self.files is None:
            return list(range(len(names)))
        if not self.files:
            raise InputError(f"{self.folder}: there are no masks here")
        if stray := sorted(self.files.keys() - set(names)):
            raise InputError(f"{self.files[stray[0]]}: the video has no frame of that name")
        return [frame for frame, name in enumerate(names) if name in self.files]

    def objects(self, frame: int, name: str) -> list[Binary]:
        path = self.folder / f"{name}.png" if self.files is None else self.files[name]
        if not path.is_file():
            raise InputError(f"{path}: the true mask is missing")
        mask, indexed = read_values(path, merged=self.ids is None)
        if self.ids is None:
            return [(mask != 0) & (mask != self._labels.get("background", 0))]
        if indexed and all(isinstance(id_, int) for id_ in self.ids):
            return [mask == id_ for id_ in self.ids]
        mask = read_values(path, colours=True)[0] if indexed else mask
        return [mask == self._value(id_) for id_ in self.ids]

    def _value(self, id_: int | str) -> int:
        """A number is a grey value or a place in DAVIS's palette. A lone colour is object 1."""
        if isinstance(id_, str):
            if HEX.fullmatch(id_):
                return int(_pack(np.array(list(bytes.fromhex(id_[1:])))))
            if id_.casefold() in self._labels:
                return self._labels[id_.casefold()]
        elif len(used := self._used) == 1 and used[0] in WHITES:
            return used[0] if id_ == 1 else id_
        elif max(used, default=0) < COLOURED:
            return id_
        elif len(used) == 1 and id_ in (1, max(used[0].to_bytes(4)[1:])):
            return used[0]
        elif not self._labels and id_ < 256 and {*used} <= {*map(_davis_colour, range(256))}:
            return _davis_colour(id_)
        colours = (f"#{v - COLOURED if v > 255 else v * 0x010101:06x}" for v in self._used[:12])
        known = ", ".join([*filter("background".__ne__, self._labels)] or colours)
        raise InputError(f"{self.folder}: {id_} is not an object of these masks; they have {known}")

    @functools.cached_property
    def _used(self) -> list[int]:
        """One frame cannot tell which object a colour is, so all of them are read."""
        files = image_files(self.folder, (".png",)) if self.files is None else self.files.values()
        values = {value for file in files for value in _distinct(read_values(file)[0])}
        return sorted(values - {0, self._labels.get("background")})

    @functools.cached_property
    def _labels(self) -> dict[str, int]:
        paths = (folder / LABELS for folder in (self.folder, self.folder.parent))
        text = next((read_text(path) for path in paths if path.is_file()), "")
        lines = re.findall(r"(?m)^([^#:\n][^:\n]*):(\d{1,3}), ?(\d{1,3}), ?(\d{1,3}):", text)
        return {name.casefold(): int(_pack(np.array(rgb, int))) for name, *rgb in lines}


def read_values(
    path: Path, merged: bool = False, colours: bool = False
) -> tuple[NDArray[Any], bool]:
    """Each pixel's id, grey value or colour as one number; and whether those are a palette's ids.

    `merged` says that objects need not be told apart. `colours` gives a palette's, and not its ids.
    """
    pixels, indexed = read_pixels(path, colours)
    values = _pack(pixels) if pixels.ndim == 3 else pixels
    if indexed or pixels.dtype != np.uint8 or len(present := _distinct(values)) <= 4:
        return values, indexed
    # The colours of a smoothed edge fill no patch of their own, and outnumber those that do.
    pixels, patches = np.atleast_3d(pixels), sliding_window_view(np.pad(values, 1), (3, 3))
    solid, brightness = (patches == values[..., None, None]).all(axis=(2, 3)), pixels.max(axis=2)
    if brightness.max() < 2 * NOISE or len(present) <= 2 * len(_distinct(values[solid])):
        return values, False
    inside = pixels[solid & (brightness > NOISE)]
    if len(inside) and np.ptp(inside, axis=0).max() > NOISE and not merged:
        raise InputError(f"{path}: smoothed edges blend its objects; save it without anti-aliasing")
    colour = inside[0] if len(inside) else pixels.reshape(-1, pixels.shape[2])[brightness.argmax()]
    peak = inside.max(axis=1).min() if len(inside) else colour.max()
    return (brightness > peak / 2) * (_pack(colour) if np.ptp(colour) > NOISE else 255), False


def _pack(colours: NDArray[Any]) -> NDArray[Any]:
    """A grey is its value."""
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    grey = (red == green) & (green == blue)
    return np.where(grey, red, COLOURED | red << 16 | green << 8 | blue)


def _distinct(values: NDArray[Any]) -> list[int]:
    flat = values.ravel()
    return list(map(int, np.unique(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]]))))


@functools.cache
def _davis_colour(id_: int) -> int:
    """PASCAL VOC's palette deals an id's bits to the three channels in turn, from the top."""
    channels = [sum((id_ >> (3 * n + c) & 1) << (7 - n) for n in range(3)) for c in range(3)]
    return int(_pack(np.array(channels)))
