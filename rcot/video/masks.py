"""Masks on disk: palette PNGs in which 0 is background and targets count from 1."""

import operator
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.runtime.errors import InputError, first_line
from rcot.runtime.io import writing
from rcot.trace import Box
from rcot.video import Video

Mask = NDArray[np.uint8]

VOID = 255  # in DAVIS, a pixel that nobody labelled
MAX_TARGETS = VOID - 1
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["56b4e9", "e69f00", "009e73", "f0e442", "0072b2", "d55e00", "cc79a7"]
PALETTE = np.array(
    [(0, 0, 0)] + [tuple(bytes.fromhex(_COLOURS[i % len(_COLOURS)])) for i in range(255)], np.uint8
)


class Layer(Protocol):
    """A mask for each frame. In the truth, None stands for a frame that nobody labelled."""

    def __len__(self) -> int: ...
    def __getitem__(self, frame: int, /) -> Any: ...


class Masks:
    """`masks[i]` is frame i's H x W array of object ids, read from a temporary folder."""

    def __init__(self, video: Video) -> None:
        self.names = video.names
        self._shape = (video.height, video.width)
        self._folder = Path(tempfile.mkdtemp(prefix="rcot-masks-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._stored: set[int] = set()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Mask:
        index = range(len(self))[operator.index(index)]
        if index not in self._stored:
            return np.zeros(self._shape, np.uint8)
        return read_mask(self._folder / f"{index}.png")

    def __setitem__(self, index: int, mask: Mask) -> None:
        index = range(len(self))[operator.index(index)]
        if mask.any():
            with writing(self._folder.parent):
                write_mask(self._folder / f"{index}.png", mask)
            self._stored.add(index)
        else:
            self._stored.discard(index)

    def __iter__(self) -> Iterator[Mask]:
        return (self[i] for i in range(len(self)))

    def visible(self) -> tuple[tuple[int, int], ...]:
        """The first and last frame of each stretch in which some target shows."""
        firsts = sorted(i for i in self._stored if i - 1 not in self._stored)
        lasts = sorted(i for i in self._stored if i + 1 not in self._stored)
        return tuple(zip(firsts, lasts, strict=True))

    def save(self, folder: Path) -> None:
        """Write `<frame name>.png` for every frame."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, mask in zip(self.names, self, strict=True):
            write_mask(folder / f"{name}.png", mask)


def bounding_box(mask: Mask, number: int) -> Box | None:
    """The box of object `number`; None if it does not show."""
    x, y, width, height = cv2.boundingRect((mask == number).view("uint8"))
    return Box(x, y, x + width, y + height) if width else None


def write_mask(path: Path, mask: Mask) -> None:
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette(PALETTE.tobytes())
    image.save(path, compress_level=3)


def read_mask(path: Path) -> Mask:
    """Palette indices or grey values. A colour image gives its brightest channel."""
    try:
        with Image.open(path) as image:
            if len(image.getbands()) > 1:
                return np.asarray(image.convert("RGB")).max(axis=2)
            return np.minimum(np.asarray(image), np.uint8(255)).astype(np.uint8)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a readable mask ({first_line(error)})") from error


def read_objects(path: Path) -> Mask:
    """A true mask. With no palette, and no values but 0 and 255, that is object 1 and not void."""
    mask = read_mask(path)
    if mask.max() == VOID and np.isin(mask, (0, VOID)).all():
        with Image.open(path) as image:
            if image.mode != "P":
                return mask // VOID
    return mask
