"""A video file or a folder of frames, read lazily and exactly."""

import bisect
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.runtime.errors import InputError
from rcot.trace import VideoInfo
from rcot.video.decoding import open_file
from rcot.video.folder import FOLDER_FPS, Folder, image_files

__all__ = ["FOLDER_FPS", "Excerpt", "Frame", "Video", "as_video", "image_files"]

Frame = NDArray[np.uint8]
Moment = float | str  # seconds, "1:30.5", or a frame as "300f"


class Video:
    """`video[i]` is frame i as a player shows it: upright RGB uint8, H x W x 3.

    `video[a:b]` is a part of it, and so is a video that is opened with a `start` or an `end`. Those
    are seconds, a time such as "1:30", or a frame such as "300f". The end is not included.

    `names` has a name for each frame: the image's stem, or `00000` on for a file. Given
    `names`, the video has only those frames, and a folder's are not read until they are wanted.

    >>> Video("lecture.mp4", start="41:10", end="41:20")
    """

    is_part = False
    notes: Sequence[str] = ()  # what is odd about its file
    _times: Sequence[float] | None = None

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        names: Iterable[str | int] | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
    ) -> None:
        if not os.fspath(path):
            raise InputError("the video's path is empty")
        self.path = Path(path).expanduser().absolute()
        if not self.path.exists():
            raise InputError(f"{path}: no such file or folder")
        reader = self._reader = Folder(self.path) if self.path.is_dir() else open_file(self.path)
        self.fps: float = reader.fps
        self.notes = reader.notes
        self.names = reader.names if names is None else list(map(str, names))
        self._places = _places(self.path, reader.names, self.names)
        self._times = [reader.times[n] if reader.times else n / self.fps for n in self._places]
        part = self._between(start, end)
        self.names, self._places = self.names[part], self._places[part]
        self._times, self.is_part = self._times[part], self._places != [*range(len(reader.names))]
        self.height, self.width = reader.read(self._places[0]).shape[:2]
        if names is None:
            self.checked()

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: slice) -> "Video": ...
    @overload
    def __getitem__(self, index: int) -> Frame: ...
    def __getitem__(self, index: Any) -> "Frame | Video":
        if isinstance(index, slice):
            if not (frames := range(len(self))[index]):
                raise InputError(f"{self.path} has {len(self)} frames, and none in that part")
            return Excerpt(self, frames)
        if not -len(self) <= (index := operator.index(index)) < len(self):
            raise IndexError(f"{self.path} has {len(self)} frames, so no frame {index}")
        return self._read(index % len(self))

    def __iter__(self) -> Iterator[Frame]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"Video({self.path.name!r}, {len(self)} frames, {self.width}x{self.height})"

    @property
    def info(self) -> VideoInfo:
        """What a trace records of it."""
        names = tuple(self.names) if self.is_part else ()
        thumbnail = Image.fromarray(self[0]).resize((4, 4), Image.Resampling.BOX).convert("L")
        sizes = len(self), self.width, self.height
        return VideoInfo(str(self.path), *sizes, self.fps, names, thumbnail.tobytes().hex())

    @property
    def reader(self) -> str:
        """The library that reads the frames."""
        return self._reader.library

    def time(self, frame: int) -> float:
        """The seconds from this video's first frame to that one."""
        return abs(self._times[frame] - self._times[0]) if self._times else frame / self.fps

    def checked(self) -> "Video":
        """Read a folder's frames now: a bad one should not come to light after an hour."""
        for _ in self if self.path.is_dir() else ():  # opening a file has checked it
            pass
        return self

    def sample(self, count: int) -> tuple[int, ...]:
        """The middle frame of each of `count` equal stretches; every frame if there are fewer."""
        count = min(count, len(self))
        return tuple((2 * i + 1) * len(self) // (2 * count) for i in range(count))

    def _read(self, frame: int) -> Frame:
        return self._reader.read(self._places[frame])

    def _between(self, start: Moment | None, end: Moment | None) -> slice:
        part = slice(self._frame_at(start or 0), len(self) if end is None else self._frame_at(end))
        if not self.names[part]:
            raise InputError(
                f"{self.path} has {len(self)} frames in {self.time(len(self) - 1):.1f} seconds, "
                f"and none from {start or 0} to {'its end' if end is None else end}"
            )
        return part

    def _frame_at(self, moment: Moment) -> int:
        """The first frame that is not before it."""
        text = f"{moment:f}" if isinstance(moment, float) else str(moment).strip()
        if frame := re.fullmatch(r"(\d{1,9}) ?f", text):
            return int(frame[1])
        if not (time := re.fullmatch(r"((?:\d{1,9}:){0,2}(?:\d{1,9}(?:\.\d*)?|\.\d+)) ?s?", text)):
            raise InputError(
                f"{moment!r} is not seconds, a time such as 1:30, or a frame such as 300f"
            )
        seconds = sum(float(part) * 60**n for n, part in enumerate(time[1].split(":")[::-1]))
        return bisect.bisect_left(range(len(self)), seconds - 0.1 / self.fps, key=self.time)


class Excerpt(Video):
    """Some frames of a video, of which any may be `edited`."""

    def __init__(
        self, video: Video, frames: range, edited: Mapping[int, Frame] | None = None
    ) -> None:
        self.whole, self.frames, self.edited = video, frames, edited or {}
        self.path, self.fps, self.names = video.path, video.fps, [video.names[f] for f in frames]
        self.width, self.height = video.width, video.height
        self._times = list(map(video.time, frames))
        self.is_part = video.is_part or frames != range(len(video))

    def _read(self, frame: int) -> Frame:
        frame = self.frames[frame]
        return self.edited[frame] if frame in self.edited else self.whole[frame]


class Played(Video):
    """Frames that are in memory, played to and fro for `length`."""

    def __init__(self, frames: NDArray[np.uint8], length: int | None = None) -> None:
        self.frames, self.path, self.fps = frames, Path("clip"), FOLDER_FPS
        self.names = [f"{frame:05}" for frame in range(length or len(frames))]
        self.height, self.width = frames.shape[1:3]

    def _read(self, frame: int) -> Frame:
        return np.asarray(self.frames[to_and_fro(frame, len(self.frames))])


def to_and_fro(index: int, count: int) -> int:
    return count - 1 - abs(index % (2 * count - 2) - (count - 1))


def as_video(video: Video | str | os.PathLike[str]) -> Video:
    return video if isinstance(video, Video) else Video(video)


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
