"""True masks in images, as tools save them: with ids, in colours, or with smoothed edges."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcot.data.text import given_encoding, read_text
from rcot.runtime.errors import InputError
from rcot.video import image_files
from rcot.video.masks import VOID, read_pixels

Binary = NDArray[np.bool_]

COLOURED = 1 << 24  # is added to 0xRRGGBB, so that no colour is taken for an id
WHITES = (255, 65535)
NOISE = 32  # of 255: colours that are closer than this are one
HEX = re.compile(r"#[0-9a-f]{6}", re.I)
LABELS = "labelmap.txt"  # CVAT's
VOID_COLOUR = COLOURED | 0xE0E0C0  # index 255 in PASCAL VOC's palette
VOID_LABELS = ("ignored", "ignore", "void")
MOTS_VOID = 10_000  # class 10, which MOTS does not score


@dataclass(frozen=True, eq=False)
class PngTruth:
    """True masks with an image for each frame.

    Args:
        folder: Holds `<frame name>.png`.
        ids: The targets: pixel values, colours such as `#ff0000`, or the labels of a labelmap.txt.
            None takes all but the background and the ignore region as one target.
        files: The image of each frame's name, where only some frames have a mask.

    >>> PngTruth(Path("masks/kitchen"), ids=(1, 3))
    """

    folder: Path
    ids: tuple[int | str, ...] | None
    files: Mapping[str, Path] | None = None
    _encoding: str | None = field(default_factory=given_encoding.get, compare=False, repr=False)

    def labelled(self, names: Sequence[str]) -> list[int]:
        """The frames that have a mask. Each of `ids` must show on one of them."""
        frames = list(range(len(names)))
        if self.files is not None:
            if not self.files:
                raise InputError(f"{self.folder}: there are no masks here")
            stray = sorted(self.files.keys() - set(names))
            if stray:
                raise InputError(f"{self.files[stray[0]]}: the video has no frame of that name")
            frames = [frame for frame in frames if names[frame] in self.files]
        for frame in frames:
            if not self._unseen:
                break
            for id_, mask in zip(self.ids or (), self.objects(frame, names[frame]), strict=True):
                if id_ in self._unseen and mask.any():
                    self._unseen.remove(id_)
        if self._unseen:
            raise InputError(f"{self.folder}: no mask holds object {self._unseen[0]}")
        return frames

    def objects(self, frame: int, name: str) -> list[Binary]:
        """A mask for each of `ids`."""
        path = self._file(name)
        values, indexed = read_values(path, merged=self.ids is None)
        if self.ids is None:
            return [(values > 0) & (values != self._background) & ~self._void(values, indexed)]
        if indexed and all(isinstance(id_, int) for id_ in self.ids):
            return [values == id_ for id_ in self.ids]
        if indexed:
            colours, _ = read_values(path, colours=True)
            return [
                values == id_ if isinstance(id_, int) else colours == self._value(id_)
                for id_ in self.ids
            ]
        return [values == self._value(id_) for id_ in self.ids]

    def comparable(self, predicted: Binary, truth: Binary, name: str) -> Binary:
        """A predicted mask without what it has in that frame's ignore region."""
        if self.ids == ():
            return predicted
        values, indexed = read_values(self._file(name), merged=True)
        return predicted & (truth | ~self._void(values, indexed))

    def _file(self, name: str) -> Path:
        path = self.folder / f"{name}.png" if self.files is None else self.files[name]
        if not path.is_file():
            raise InputError(f"{path}: the true mask is missing")
        return path

    def _void(self, values: NDArray[Any], indexed: bool) -> Binary:
        """The pixels that the labeller marked as neither object nor background."""
        void: Binary = values < 0
        for value in _distinct(values):
            if self._is_void(value, indexed):
                void |= values == value
        return void

    def _is_void(self, value: int, indexed: bool = False) -> bool:
        labels = [label.casefold() for label, colour in self._labels.items() if colour == value]
        if labels:
            return labels[0] in VOID_LABELS
        if value == VOID and indexed:
            return self._used != [VOID]  # if it is all that there is, it is the object
        if value == MOTS_VOID:
            return MOTS_VOID - 1 not in self._used  # or the objects are just so many
        if value in WHITES:
            return value == self._white_beside_ids
        return value == VOID_COLOUR

    def _value(self, id_: int | str) -> int:
        """A number is a grey value or a place in DAVIS's palette. A lone colour is object 1."""
        if isinstance(id_, str):
            if HEX.fullmatch(id_):
                return int(_pack(np.array(list(bytes.fromhex(id_[1:])))))
            return self._colour_of(id_)
        used = [value for value in self._used if value != VOID_COLOUR]
        if len(used) == 1 and used[0] in WHITES:
            return used[0] if id_ == 1 else id_
        if max(used, default=0) < COLOURED:
            return id_
        if len(used) == 1 and id_ in (1, max(used[0].to_bytes(4)[1:])):
            return used[0]
        if not self._labels and id_ < 256 and set(used) <= set(map(_davis_colour, range(256))):
            return _davis_colour(id_)
        raise self._unknown(id_)

    def _colour_of(self, wanted: str) -> int:
        """Letter case counts only between labels that differ in nothing else."""
        alike = [label for label in self._labels if label.casefold() == wanted.casefold()]
        if not alike:
            raise self._unknown(wanted)
        if len(alike) > 1 and wanted not in alike:
            raise InputError(f"{self.folder}: {wanted} could be the label {' or '.join(alike)}")
        colour = self._labels[wanted if wanted in alike else alike[0]]
        sharing = [label for label in self._labels if self._labels[label] == colour]
        if len(sharing) > 1:
            raise InputError(
                f"{self.folder}: {' and '.join(sharing)} have one colour, so the masks do not "
                f"tell them apart; for all of them, give {_as_hex(colour)} as objects"
            )
        return colour

    def _unknown(self, id_: int | str) -> InputError:
        labels = [label.casefold() for label in self._labels if label.casefold() != "background"]
        known = ", ".join(labels or map(_as_hex, self._used[:12]))
        return InputError(
            f"{self.folder}: {id_} is not an object of these masks; they have {known}"
        )

    def _images(self) -> list[Path]:
        if self.files is None:
            return image_files(self.folder, (".png",))
        return list(self.files.values())

    @functools.cached_property
    def _unseen(self) -> list[int | str]:
        """Those of `ids` that have not been found on a mask yet."""
        return list(self.ids or ())

    @functools.cached_property
    def _used(self) -> list[int]:
        """One frame cannot tell which object a colour is, so all of them are read."""
        used = set()
        for file in self._images():
            values, _ = read_values(file, merged=self.ids is None)
            used.update(_distinct(values))
        return sorted(used - {0, self._background})

    @functools.cached_property
    def _white_beside_ids(self) -> int | None:
        """In a grey mask, white is an object. Beside ids, which look black, it is the void."""
        for file in self._images():
            values, _ = read_values(file, merged=True)
            present = _distinct(values)
            white = WHITES[1] if values.dtype == np.uint16 else WHITES[0]
            if white in present and len(set(present) - {0, white}) > 0:
                patches = values[_is_solid(values)]
                if ((patches > 0) & (patches < NOISE * white // 255)).any():
                    return white
        return None

    @functools.cached_property
    def _background(self) -> int:
        named = {label.casefold(): colour for label, colour in self._labels.items()}
        return named.get("background", 0)

    @functools.cached_property
    def _labels(self) -> dict[str, int]:
        """The colour of each label in labelmap.txt, whose lines start `label:r,g,b:`."""
        paths = [folder / LABELS for folder in (self.folder, self.folder.parent)]
        path = next((path for path in paths if path.is_file()), None)
        if path is None:
            return {}
        pattern = r"(?m)^([^#:\n][^:\n]*):(\d{1,3}), ?(\d{1,3}), ?(\d{1,3}):"
        labels: dict[str, int] = {}
        for label, *rgb in re.findall(pattern, read_text(path, self._encoding)):
            colour = int(_pack(np.array(rgb, int)))
            if labels.setdefault(label, colour) != colour:
                raise InputError(f"{path}: the label {label} has two colours")
        return labels


def read_values(
    path: Path, merged: bool = False, colours: bool = False
) -> tuple[NDArray[Any], bool]:
    """Each pixel's id, grey value or colour as one number; and whether those are a palette's ids.

    `merged` says that objects need not be told apart. `colours` gives a palette's, and not its ids.
    """
    pixels, indexed = read_pixels(path, colours)
    values = _pack(pixels) if pixels.ndim == 3 else pixels
    if indexed or pixels.dtype != np.uint8:
        return values, indexed
    present = _distinct(values)
    if len(present) <= 4:
        return values, False
    # The colours of a smoothed edge fill no patch of their own, and outnumber those that do.
    pixels = np.atleast_3d(pixels)
    solid = _is_solid(values)
    brightness = pixels.max(axis=2)
    if brightness.max() < 2 * NOISE or len(present) <= 2 * len(_distinct(values[solid])):
        return values, False
    inside = pixels[solid & (brightness > NOISE)]
    if len(inside):
        if np.ptp(inside, axis=0).max() > NOISE and not merged:
            raise InputError(
                f"{path}: smoothed edges blend its objects; save it without anti-aliasing"
            )
        colour = inside[0]
        peak = inside.max(axis=1).min()
    else:
        colour = pixels.reshape(-1, pixels.shape[2])[brightness.argmax()]
        peak = colour.max()
    value = _pack(colour) if np.ptp(colour) > NOISE else 255
    return np.where(brightness > peak / 2, np.int32(value), np.int32(0)), False


def _is_solid(values: NDArray[Any]) -> Binary:
    """The pixels whose eight neighbours have the same value."""
    height, width = values.shape
    padded = np.pad(values, 1)
    solid = np.ones(values.shape, bool)
    for row, column in np.ndindex(3, 3):
        solid &= padded[row : row + height, column : column + width] == values
    return solid


def _pack(colours: NDArray[Any]) -> NDArray[Any]:
    """A grey is its value."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    is_grey = (red == green) & (green == blue)
    packed = COLOURED | red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    return np.where(is_grey, red, packed)


def _as_hex(value: int) -> str:
    rgb = value - COLOURED if value >= COLOURED else value * 0x010101
    return f"#{rgb:06x}"


def _distinct(values: NDArray[Any]) -> list[int]:
    """Only the first pixel of each run is sorted, which is much quicker than sorting them all."""
    flat = values.ravel()
    return list(map(int, np.unique(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]]))))


@functools.cache
def _davis_colour(id_: int) -> int:
    """PASCAL VOC's palette deals an id's bits to the three channels in turn, from the top."""
    channels = [sum((id_ >> (3 * n + c) & 1) << (7 - n) for n in range(3)) for c in range(3)]
    return int(_pack(np.array(channels)))
