"""Masks on disk: palette PNGs in which 0 is background and targets count from 1."""

import operator
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rcot.runtime.errors import InputError
from rcot.trace import Box
from rcot.video import Video
from rcot.video.folder import is_16_bit, open_image, read_16_bits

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
    """`masks[i]` is frame i's H x W array of object ids. They are held compressed.

    `confidence[i][n]` is the tracker's probability that object n shows on frame i, if it is known.

    Args:
        video: The video that they are for. Every mask is empty until it is set.

    >>> masks = Masks(video)
    >>> masks[3] = np.ones((video.height, video.width))
    >>> masks.visible()
    ((3, 3),)
    """

    def __init__(self, video: Video) -> None:
        self.names = video.names
        self._shape = (video.height, video.width)
        self.confidence: dict[int, dict[int, float]] = defaultdict(dict)
        self._stored: dict[int, tuple[Sequence[int], bytes]] = {}  # a rectangle, and what is in it

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Mask:
        index = range(len(self))[operator.index(index)]
        mask = np.zeros(self._shape, np.uint8)
        if index in self._stored:
            (x, y, width, height), packed = self._stored[index]
            inside = np.frombuffer(zlib.decompress(packed), np.uint8)
            mask[y : y + height, x : x + width] = inside.reshape(height, width)
        return mask

    def __setitem__(self, index: int, mask: Mask) -> None:
        index = range(len(self))[operator.index(index)]
        mask = mask.astype(np.uint8)
        if mask.shape != self._shape:
            raise InputError(f"a mask of shape {mask.shape} does not fit frames of {self._shape}")
        x, y, width, height = rectangle = cv2.boundingRect(mask)
        self._stored.pop(index, None)
        if width:
            inside = mask[y : y + height, x : x + width]
            self._stored[index] = rectangle, zlib.compress(inside.tobytes())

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


def objects_in(mask: Mask) -> list[int]:
    return np.flatnonzero(np.bincount(mask[mask > 0])).tolist()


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
    pixels, _ = read_pixels(path)
    flat = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    return np.minimum(flat, np.uint8(255)).astype(np.uint8)


def read_pixels(path: Path, in_colour: bool = False) -> tuple[NDArray[Any], bool]:
    """A mask, upright as its EXIF says; and whether its values are the indices of a palette.

    A mask with several channels gives its colours, which are black where it is transparent.
    So does one with a palette, if `in_colour` is set or the palette's indices are not ids.
    """
    with open_image(path, "mask") as image:
        has_one_channel = len(image.getbands()) == 1
        if is_16_bit(image) and not has_one_channel:
            deep = read_16_bits(path)
            if 0 < deep.max() < 256:  # ids, of which the top 8 bits hold nothing
                return deep.astype(np.uint8), False
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode != "P" and has_one_channel:
            return np.asarray(image), False
        if image.mode == "P" and not (in_colour or _is_shuffled(image)):
            return np.asarray(image), not _is_grey(image)
        colours, alpha = np.split(np.asarray(image.convert("RGBA")), [3], axis=2)
    if alpha.min() > 0:
        return colours, False
    opaque = alpha > alpha.max() / 2
    shown = np.where(opaque, colours, np.uint8(0))
    if not shown.any():  # it is drawn in black, or in the alpha channel alone
        shown[opaque[..., 0]] = 255
    return shown, False


def _is_grey(image: Image.Image) -> bool:
    """Whether each index of its palette stands for that grey, as when a grey image is converted."""
    return image.getpalette() == np.arange(256).repeat(3).tolist()


def _is_shuffled(image: Image.Image) -> bool:
    """A program that makes PNGs smaller may put black anywhere in the palette."""
    palette = image.getpalette() or [0]
    return any(palette[:3]) and not np.asarray(image.convert("RGB")).any(axis=2).all()
