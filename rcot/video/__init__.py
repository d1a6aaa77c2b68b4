"""A video file or a folder of frames, read lazily and exactly."""

import operator
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rcot.runtime.errors import InputError, first_line
from rcot.trace import VideoInfo
from rcot.video.decoding import check_limits, open_file

Frame = NDArray[np.uint8]

FOLDER_FPS = 24.0  # a folder has no frame rate; this one is used only to play it


class Video:
    """`video[i]` is frame i as a player shows it: upright RGB uint8, H x W x 3.

    `names` has a name for each frame: the image's stem, or `00000` on for a file. Given
    `names`, the video has only those frames, and a folder's are not read until they are wanted.
    """

    def __init__(self, path: str | os.PathLike[str], *, names: Sequence[str] | None = None) -> None:
        if not os.fspath(path):
            raise InputError("the video's path is empty")
        self.path = Path(path).expanduser().absolute()
        if not self.path.exists():
            raise InputError(f"{path}: no such file or folder")
        self._reader = _Folder(self.path) if self.path.is_dir() else open_file(self.path)
        self.names: list[str] = self._reader.names if names is None else list(names)
        self.fps: float = self._reader.fps
        self._places = _places(self.path, self._reader.names, self.names)
        self.height, self.width = self._reader.read(self._places[0]).shape[:2]
        if names is None:
            self.checked()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Frame:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has {len(self)} frames, so no frame {index}")
        return self._reader.read(self._places[index])

    def __iter__(self) -> Iterator[Frame]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"Video({self.path.name!r}, {len(self)} frames, {self.width}x{self.height})"

    @property
    def info(self) -> VideoInfo:
        """What a trace records of it."""
        return VideoInfo(str(self.path), len(self), self.width, self.height, self.fps)

    @property
    def reader(self) -> str:
        """The library that reads the frames."""
        return self._reader.library

    def checked(self) -> "Video":
        """Read a folder's frames now: a bad one should not come to light after an hour."""
        for _ in self if self.path.is_dir() else ():  # opening a file has decoded it
            pass
        return self

    def sample(self, count: int) -> tuple[int, ...]:
        """The middle frame of each of `count` equal stretches; every frame if there are fewer."""
        count = min(count, len(self))
        return tuple((2 * i + 1) * len(self) // (2 * count) for i in range(count))


class Excerpt(Video):
    """Some frames of a video, of which any may be `edited`."""

    def __init__(
        self, video: Video, frames: range, edited: Mapping[int, Frame] | None = None
    ) -> None:
        self.whole, self.frames, self.edited = video, frames, edited or {}
        self.path, self.fps, self.names = video.path, video.fps, [video.names[f] for f in frames]
        self.width, self.height = video.width, video.height

    def __getitem__(self, index: int) -> Frame:
        frame = self.frames[index]
        return self.edited[frame] if frame in self.edited else self.whole[frame]


def as_video(video: Video | str | os.PathLike[str]) -> Video:
    return video if isinstance(video, Video) else Video(video)


def image_files(folder: Path, suffixes: tuple[str, ...] = (".jpg", ".jpeg", ".png")) -> list[Path]:
    """The folder's images in natural order (2 before 10), without hidden files."""
    images = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.is_dir())
    return sorted((p for p in images if not p.name.startswith(".")), key=lambda p: natural(p.stem))


def natural(name: str) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def _places(path: Path, stored: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted frame is among those stored. A number matches with any padding."""
    places = {name.lstrip("0"): i for i, name in enumerate(stored) if name.isdecimal()}
    places |= {name: i for i, name in enumerate(stored)}
    keys = [n if n in places or not n.isdecimal() else n.lstrip("0") for n in wanted]
    if missing := [name for name, key in zip(wanted, keys, strict=True) if key not in places]:
        shown = ", ".join(missing[:5]) + (", …" if missing[5:] else "")
        raise InputError(f"{path}: {len(missing)} of the {len(wanted)} frames missing ({shown})")
    if not wanted:
        raise InputError(f"{path}: no frames are listed")
    return [places[key] for key in keys]


class _Folder:
    fps, library = FOLDER_FPS, "Pillow"

    def __init__(self, folder: Path) -> None:
        self.files = image_files(folder)
        if not self.files:
            raise InputError(f"{folder}: the folder holds no JPEG or PNG frames")
        check_limits(folder, len(self.files))
        self.names = [file.stem for file in self.files]
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{folder}: {count} frames are named {name}; keep one of them")
        self._first: tuple[str, str] | None = None  # the name and size of the first frame read

    def read(self, index: int) -> Frame:
        frame, file = self._decode(self.files[index]), self.files[index]
        size = f"{frame.shape[1]}x{frame.shape[0]}"
        name, first = self._first = self._first or (file.name, size)
        if size != first:
            raise InputError(f"{file} is {size}, but {name} is {first}")
        return frame

    @staticmethod
    def _decode(file: Path) -> Frame:
        try:
            with Image.open(file) as stored:
                check_limits(file, side=max(stored.size))
                image = ImageOps.exif_transpose(stored)
                if image.mode == "I;16":  # convert() would clip 16-bit grey to white
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                return np.array(image.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{file}: not a readable image ({first_line(error)})") from error
