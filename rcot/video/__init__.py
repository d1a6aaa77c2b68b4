"""A video file or a folder of frames, read lazily and exactly."""

import bisect
import hashlib
import operator
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, overload

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import file_hash
from rcot.trace import VideoInfo, as_stretches
from rcot.video.decoding import DecordReader, PyAVReader, open_file
from rcot.video.folder import FOLDER_FPS, Folder, image_files
from rcot.video.identity import combined

__all__ = ["FOLDER_FPS", "Excerpt", "Frame", "Video", "as_video", "image_files"]

Frame = NDArray[np.uint8]
Moment = float | str  # seconds, "1:30.5", or a frame as "300f"


class Video:
    """`video[i]` is frame i as a player shows it: upright RGB uint8, H x W x 3.

    `video[a:b]` is a part of it, and so is a video that is opened with a `start` or an `end`.
    `video.names` has a name for each frame: the image's stem, or `00000` on for a file.

    Args:
        path: A video file, or a folder of frames.
        names: Keep only these frames. A folder's are then not read until they are wanted.
        start: Seconds, a time such as "1:30", or a frame such as "300f".
        end: The same. The end is not included.

    >>> Video("lecture.mp4", start="41:10", end="41:20")
    """

    is_part = False
    pixel_aspect = Fraction(1)  # a pixel's width over its height
    _times: Sequence[float] | None = None
    _reader: Folder | PyAVReader | DecordReader | None = None  # None if it has no file
    _places: Sequence[int] = ()  # of its frames among the reader's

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
        reader = Folder(self.path) if self.path.is_dir() else open_file(self.path)
        self._reader = reader
        self.fps: float = reader.fps
        self.pixel_aspect = reader.pixel_aspect
        self.names = reader.names if names is None else list(map(str, names))
        self._places = _places(self.path, reader.names, self.names)
        self._times = [reader.times[n] if reader.times else n / self.fps for n in self._places]
        part = self._between(start, end)
        self.names = self.names[part]
        self._places = self._places[part]
        self._times = self._times[part]
        self.is_part = self._places != list(range(len(reader.names)))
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
            frames = range(len(self))[index]
            if not frames:
                raise InputError(f"{self.path} has {len(self)} frames, and none in that part")
            return Excerpt(self, frames)
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has {len(self)} frames, so no frame {index}")
        return self._read(index % len(self))

    def __iter__(self) -> Iterator[Frame]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"Video({self.path.name!r}, {len(self)} frames, {self.width}x{self.height})"

    @property
    def info(self) -> VideoInfo:
        """What a trace records of it. Of a long file, `damaged` covers the frames read so far."""
        names = tuple(self.names) if self.is_part else ()
        thumbnail = Image.fromarray(self[0]).resize((4, 4), Image.Resampling.BOX).convert("L")
        return VideoInfo(
            path=str(self.path),
            length=len(self),
            width=self.width,
            height=self.height,
            fps=self.fps,
            names=names,
            thumbnail=thumbnail.tobytes().hex(),
            identity=self.identity,
            damaged=self._known_damage(),
        )

    @property
    def identity(self) -> str:
        """A hash of its frames' content. A copy has the same one, and an edit or a part another."""
        if self._reader is None:
            return combined(hashlib.sha256(frame.tobytes()).hexdigest() for frame in self)
        if isinstance(self._reader, Folder):
            return combined(file_hash(self._reader.files[place]) for place in self._places)
        part = map(str, self._places) if self.is_part else ()
        return combined([file_hash(self.path), *part])

    @property
    def cache_key(self) -> str:
        """All that decides its pixels, for work that is kept on disk."""
        return repr((self.identity, self.reader, self.width, self.height))

    @property
    def damaged(self) -> tuple[int, ...]:
        """The frames whose picture may not be the one that was recorded.

        A frame that is lost shows the one before it. The decoder patches one that is partly lost.
        Either fault carries over to the frames that follow, as far as the next keyframe.
        """
        if self._reader is not None:
            self._reader.inspect(self._places)
        return self._known_damage()

    @property
    def notes(self) -> list[str]:
        """What is odd about its file."""
        damaged = self.damaged
        if not damaged:
            return []
        return [f"{self.path}: some frames are damaged ({as_stretches(damaged)})"]

    @property
    def is_stored(self) -> bool:
        """Whether its frames are those at `path`, and not drawn or edited in memory."""
        return self._reader is not None

    @property
    def reader(self) -> str:
        """The library that reads the frames."""
        return self._reader.library if self._reader else "NumPy"

    def as_displayed(self, picture: Frame) -> Frame:
        """A frame, or a picture of its shape, stretched so that its pixels are square."""
        if self.pixel_aspect == 1:
            return picture
        height, width = picture.shape[:2]
        size = (max(1, round(width * self.pixel_aspect)), height)
        return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR), np.uint8)

    def time(self, frame: int) -> float:
        """The seconds from this video's first frame to that one."""
        return abs(self._times[frame] - self._times[0]) if self._times else frame / self.fps

    def checked(self) -> "Video":
        """Read a folder's frames now: a bad one should not come to light after an hour."""
        if self.path.is_dir():  # opening a file has checked it
            for _ in self:
                pass
        return self

    def sample(self, count: int) -> tuple[int, ...]:
        """The middle frame of each of `count` equal stretches; every frame if there are fewer."""
        count = min(count, len(self))
        return tuple((2 * i + 1) * len(self) // (2 * count) for i in range(count))

    def _read(self, frame: int) -> Frame:
        assert self._reader is not None
        return self._reader.read(self._places[frame])

    def _known_damage(self) -> tuple[int, ...]:
        """`damaged`, as far as frames have been read. The rest of a long file is not decoded."""
        damaged = self._reader.damaged() if self._reader else set()
        return tuple(frame for frame, place in enumerate(self._places) if place in damaged)

    def _between(self, start: Moment | None, end: Moment | None) -> slice:
        first = self._frame_at(start or 0)
        stop = len(self) if end is None else self._frame_at(end)
        part = slice(first, stop)
        if not self.names[part]:
            raise InputError(
                f"{self.path} has {len(self)} frames in {self.time(len(self) - 1):.1f} seconds, "
                f"and none from {start or 0} to {'its end' if end is None else end}"
            )
        return part

    def _frame_at(self, moment: Moment) -> int:
        """The first frame that is not before it."""
        text = f"{moment:f}" if isinstance(moment, float) else str(moment).strip()
        frame = re.fullmatch(r"(\d{1,9}) ?f", text)
        if frame:
            return int(frame[1])
        time = re.fullmatch(r"((?:\d{1,9}:){0,2}(?:\d{1,9}(?:\.\d*)?|\.\d+)) ?s?", text)
        if not time:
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
        self.whole = video
        self.frames = frames
        self.edited = edited or {}
        self.path = video.path
        self.fps = video.fps
        self.names = [video.names[frame] for frame in frames]
        self.width, self.height = video.width, video.height
        self.pixel_aspect = video.pixel_aspect
        self.is_part = video.is_part or frames != range(len(video))
        self._times = list(map(video.time, frames))
        if video._reader is not None and not self.edited:
            self._reader = video._reader
            self._places = [video._places[frame] for frame in frames]
            self.is_part = self._places != list(range(len(video._reader.names)))

    def _read(self, frame: int) -> Frame:
        frame = self.frames[frame]
        return self.edited[frame] if frame in self.edited else self.whole[frame]


class Played(Video):
    """Frames that are in memory, played to and fro for `length`."""

    def __init__(self, frames: NDArray[np.uint8], length: int | None = None) -> None:
        self.frames = frames
        self.path = Path("clip")
        self.fps = FOLDER_FPS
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
    if not wanted:
        raise InputError(f"{path}: no frames are listed")
    by_name = {name: place for place, name in enumerate(stored)}
    by_number = defaultdict(list)
    for place, name in enumerate(stored):
        if name.isdecimal():
            by_number[name.lstrip("0")].append(place)
    places = []
    missing = []
    for name in wanted:
        matches = [by_name[name]] if name in by_name else by_number.get(name.lstrip("0"), [])
        if len(matches) > 1:
            raise InputError(
                f"{path}: frame {name} could be {stored[matches[0]]} or {stored[matches[1]]}"
            )
        if matches and name:
            places.append(matches[0])
        else:
            missing.append(name)
    if missing:
        shown = ", ".join(missing[:5]) + (", …" if missing[5:] else "")
        raise InputError(f"{path}: {len(missing)} of the {len(wanted)} frames missing ({shown})")
    return places
