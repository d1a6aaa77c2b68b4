"""A folder of frames: which files those are, their order, and what other tools call them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rcot.runtime.errors import InputError, first_line
from rcot.video.decoding import check_limits

FOLDER_FPS = 24.0  # a folder has no frame rate; this one is used only to play it
USUAL, OTHERS = (".jpg", ".jpeg", ".png"), (".bmp", ".tif", ".tiff", ".webp")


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

    If any is not a frame's name, all go by their last number: `frame_000012` is `00012`.
    """
    exact, given = {name: frame for frame, name in enumerate(names)}, list(given)
    if all(name in exact for name in given):
        return {name: exact[name] for name in given}
    numbers = [last_number(name) for name in names]
    counts = Counter(numbers)
    numbered = {n: frame for frame, n in enumerate(numbers) if n is not None and counts[n] == 1}
    found = ((name, exact.get(name, numbered.get(last_number(name)))) for name in given)
    return {name: frame for name, frame in found if frame is not None}


def among(files: Sequence[Path], names: Sequence[str]) -> list[Path]:
    """The files of a part's frames, in its order. All of them, if they do not cover it."""
    places = frames_named((file.stem for file in files), names)
    own = sorted(
        (file for file in files if file.stem in places), key=lambda file: places[file.stem]
    )
    return own if own and len(own) == len(names) else list(files)


def last_number(name: str) -> Any:
    """A `Decimal`, or None if it has no digit."""
    return Decimal(found[-1]) if (found := re.findall(r"\d+(?:\.\d+)?", name)) else None


class Folder:
    """Frames that are named by decimals, such as `0.25`, have those as their `times`."""

    fps, library = FOLDER_FPS, "Pillow"
    notes: Sequence[str] = ()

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
        self.times: list[float] | None = None
        if all(re.fullmatch(r"\d{1,12}\.\d+", name) for name in self.names):
            times = list(map(float, self.names))
            if len(times) > 1 and times == sorted({*times}):
                self.times, self.fps = times, (len(times) - 1) / (times[-1] - times[0])
        self._first: tuple[str, str] | None = None  # the name and size of the first frame read

    def read(self, index: int) -> NDArray[np.uint8]:
        frame, file = _decode(self.files[index]), self.files[index]
        size = f"{frame.shape[1]}x{frame.shape[0]}"
        name, first = self._first = self._first or (file.name, size)
        if size != first:
            raise InputError(f"{file} is {size}, but {name} is {first}")
        return frame


def _decode(file: Path) -> NDArray[np.uint8]:
    try:
        with Image.open(file) as stored:
            check_limits(file, side=max(stored.size))
            image = ImageOps.exif_transpose(stored)
            if image.mode in ("I", "F"):
                raise InputError(
                    f"{file}: its 32-bit values have no known range; save 8 or 16 bits"
                )
            if image.mode.startswith("I;16"):  # convert() would clip 16-bit grey to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.array(image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: not a readable image ({first_line(error)})") from error
