"""A folder of frames: which files those are, their order, and what other tools call them."""

import functools
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin

from rcot.runtime.errors import InputError, first_line
from rcot.video.decoding import check_limits
from rcot.video.picture import SENSOR_BITS, to_8_bits

FOLDER_FPS = 24.0  # a folder has no frame rate; this one is used only to play it
USUAL = (".jpg", ".jpeg", ".png")
OTHERS = (".bmp", ".tif", ".tiff", ".webp")


def image_files(folder: Path, suffixes: tuple[str, ...] | None = None) -> list[Path]:
    """The folder's images in order, without hidden files.

    By default they are the JPEGs and PNGs, or the BMPs, TIFFs and WebPs if those are more.
    """
    paths = [p for p in folder.iterdir() if not p.name.startswith(".")]
    kinds = [suffixes] if suffixes else [USUAL, OTHERS]
    groups = ([p for p in paths if p.suffix.lower() in kind and not p.is_dir()] for kind in kinds)
    images = max(groups, key=len)
    places = {name: n for n, name in enumerate(in_order({p.stem for p in images}))}
    return sorted(images, key=lambda path: places[path.stem])


def in_order(names: Iterable[str]) -> list[str]:
    """2 comes before 10, and 0.25 before 0.5. If 1.1 and 1.10 both occur, they are no decimals."""
    keys = {name: _key(name, r"(\d+(?:\.\d+)?)") for name in names}
    if len({*keys.values()}) < len(keys):
        keys = {name: _key(name, r"(\d+)") for name in keys}
    return sorted(keys, key=lambda name: (keys[name], name))


def _key(name: str, number: str) -> tuple[Decimal | str, ...]:
    parts = re.split(number, name.casefold())
    return tuple(Decimal(part) if i % 2 else part for i, part in enumerate(parts))


def frames_named(given: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """The frame that each of the `given` names means. Those that mean none are left out.

    A name that is not a frame's goes by its last number: `frame_000012` is `00012`.
    """
    given = list(given)
    by_name = {name: frame for frame, name in enumerate(names)}
    if all(name in by_name for name in given):
        return {name: by_name[name] for name in given}
    numbers = [last_number(name) for name in names]
    counts = Counter(numbers)
    by_number = {
        number: frame
        for frame, number in enumerate(numbers)
        if number is not None and counts[number] == 1
    }
    frames = {}
    for name in given:
        frame = by_name.get(name, by_number.get(last_number(name)))
        if frame is not None:
            frames[name] = frame
    return frames


def among(files: Sequence[Path], names: Sequence[str]) -> list[Path]:
    """The files of a part's frames, in its order. All of them, if they do not cover it."""
    places = frames_named((file.stem for file in files), names)
    in_part = [file for file in files if file.stem in places]
    if not in_part or len(in_part) != len(names):
        return list(files)
    return sorted(in_part, key=lambda file: places[file.stem])


def last_number(name: str) -> Any:
    """A `Decimal`, or None if it has no digit."""
    numbers = re.findall(r"\d+(?:\.\d+)?", name)
    return Decimal(numbers[-1]) if numbers else None


class Folder:
    """Frames that are named by decimals, such as `0.25`, have those as their `times`."""

    library = "Pillow"
    pixel_aspect = Fraction(1)

    def __init__(self, folder: Path) -> None:
        self.files = image_files(folder)
        if not self.files:
            raise InputError(
                f"{folder}: the folder holds no JPEG or PNG frames, nor BMP, TIFF or WebP"
            )
        check_limits(folder, len(self.files))
        self.names = [file.stem for file in self.files]
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{folder}: {count} frames are named {name}; keep one of them")
        self.fps = FOLDER_FPS
        self.times: list[float] | None = None
        if all(re.fullmatch(r"\d{1,12}\.\d+", name) for name in self.names):
            times = list(map(float, self.names))
            if len(times) > 1 and times == sorted(set(times)):
                self.times = times
                self.fps = (len(times) - 1) / (times[-1] - times[0])
        self._first: tuple[str, str] | None = None  # the name and size of the first frame read

    def read(self, index: int) -> NDArray[np.uint8]:
        file = self.files[index]
        frame = _decode(file)
        if frame.dtype == np.uint16:
            frame = to_8_bits(frame, self._brightest)
        size = f"{frame.shape[1]}x{frame.shape[0]}"
        if self._first is None:
            self._first = (file.name, size)
        first_name, first_size = self._first
        if size != first_size:
            raise InputError(f"{file} is {size}, but {first_name} is {first_size}")
        return frame

    def inspect(self, places: Iterable[int]) -> None:
        """There is nothing to find, as a damaged image is refused when it is read."""

    def damaged(self) -> set[int]:
        return set()

    @functools.cached_property
    def _brightest(self) -> int:
        """All the frames are scaled alike, so that a dark one stays dark."""
        brightest = 0
        for file in self.files:
            brightest = max(brightest, int(_decode(file).max()))
            if brightest >= 2 ** SENSOR_BITS[-2]:  # all 16 bits are in use
                break
        return brightest


@contextmanager
def open_image(file: Path, kind: str = "image") -> Iterator[Image.Image]:
    """An image that is not decoded yet, and whose size is within the limit."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(file)  # rcot's own limit is lower than the one Pillow warns of
        with image:
            check_limits(file, side=max(image.size))
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: not a readable {kind} ({first_line(error)})") from error


def is_16_bit(image: Image.Image) -> bool:
    """Pillow's mode says so only of grey. Colour it reads as its top 8 bits."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8
    return isinstance(image, PngImagePlugin.PngImageFile) and ";16" in str(image.tile)


def read_16_bits(file: Path) -> NDArray[Any]:
    """Upright RGB, with every bit."""
    pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB)
    if pixels is None:
        raise InputError(f"{file}: not a readable image")
    return pixels


def _decode(file: Path) -> NDArray[Any]:
    """Upright RGB of 8 or 16 bits."""
    with open_image(file) as image:
        if image.mode in ("I", "F"):
            raise InputError(f"{file}: its 32-bit values have no known range; save 8 or 16 bits")
        if is_16_bit(image):
            return read_16_bits(file)
        ImageOps.exif_transpose(image, in_place=True)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))
