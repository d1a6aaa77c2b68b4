"""Exact random access to the frames of a video file.

Headers lie about frame counts and seeking lands on wrong frames, so the file is decoded once in
order and each frame's checksum is kept. A frame reached by seeking must match its checksum.
"""

import bisect
import importlib.util
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from rcot.runtime.errors import InputError

# Frames decoded on the way to the wanted one are kept, so that reading backwards stays quick.
RECENT_FRAMES = 32
RECENT_PIXELS = 32 * 1920 * 1080

MAX_FRAMES = 500_000  # over four hours at 30 a second
MAX_SIDE = 8192  # pixels; 8K video has 7,680


def check_limits(path: Path, frames: int = 0, side: int = 0) -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"{path} has more than {MAX_FRAMES} frames, the limit; cut it into parts")
    if side > MAX_SIDE:
        raise InputError(f"{path} has a side of {side} pixels; the limit is {MAX_SIDE}")


def open_file(path: Path) -> "PyAVReader | DecordReader":
    """decord where it is installed and exact, and PyAV everywhere else."""
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")
    try:
        reader = PyAVReader(path)
    except av.FFmpegError as error:
        cause = "cut off, damaged or not a video" if isinstance(error, ValueError) else "unreadable"
        raise InputError(f"{path}: the file is {cause} ({error.strerror})") from error
    if reader.suits_decord and importlib.util.find_spec("decord"):
        fast = DecordReader(reader)
        if fast.agrees_with(reader):
            return fast
    return reader


class PyAVReader:
    library = "PyAV"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._times: list[int | None] = []
        self._checksums: list[int] = []
        self._keyframes: list[int] = []
        self._open()
        self._check_header()
        self._index()
        self.names = [f"{i:05d}" for i in range(len(self._times))]
        stamps = [time for time in self._times if time is not None]
        self._seekable = len(stamps) == len(self._times) and stamps == sorted(set(stamps))
        self.fps = float(self._stream.guessed_rate or 24)
        if self._seekable and len(stamps) > 1 and self._stream.time_base:
            self.fps = float(
                (len(stamps) - 1) / ((stamps[-1] - stamps[0]) * self._stream.time_base)
            )
        # decord is exact only if it never has to decode forwards from a keyframe.
        self.suits_decord = (
            len(self._keyframes) == len(self._times) == self._stream.frames > 1
            and self._stream.codec_context.name == "h264"
            and "mp4" in self._container.format.name
        )
        self._recent: dict[int, av.VideoFrame] = {}
        self._capacity = max(1, min(RECENT_FRAMES, RECENT_PIXELS // (self._width * self._height)))
        self._rewind()

    def read(self, index: int) -> NDArray[np.uint8]:
        if index not in self._recent:
            start = self._keyframes[bisect.bisect_right(self._keyframes, index) - 1]
            read_on = self._next <= index and (start <= self._next or not self._seekable)
            if not (self._decode_to(index) if read_on else self._seek(start, index)):
                self._rewind()
                if not self._decode_to(index):
                    raise InputError(f"{self.path}: the file changed while it was being read")
        frame = self._recent[index]
        # A screen or call recording may change size midway; players scale it to the first size.
        pixels = frame.to_ndarray(format="rgb24", width=self._width, height=self._height)
        return np.array(_upright(pixels, frame), dtype=np.uint8, order="C")

    def _open(self) -> None:
        self._container = av.open(str(self.path), metadata_errors="ignore")
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover]
        if not streams or self._container.format.name == "tty":  # FFmpeg "plays" text files
            kind = "only audio" if self._container.streams.audio else "no video"
            raise InputError(f"{self.path}: the file holds {kind}")
        self._stream = streams[0]

    def _check_header(self) -> None:
        """Refuse what is too large before decoding it. A header's length is only a hint."""
        stream, seconds = self._stream, (self._container.duration or 0) / av.time_base
        check_limits(self.path, side=max(stream.width, stream.height))
        if (stream.frames or seconds * (stream.guessed_rate or 0)) > MAX_FRAMES:
            packets = (packet for packet in self._container.demux(stream) if packet.size)
            check_limits(self.path, sum(1 for _ in itertools.islice(packets, MAX_FRAMES + 1)))
            self._rewind()

    def _index(self) -> None:
        end, cut = 0.0, False
        bar = tqdm(desc="reading", total=self._stream.frames or None, delay=2, leave=False)
        with bar:
            for packet in self._container.demux():
                if packet.size:
                    cut = packet.is_corrupt
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != self._stream.index:
                    continue
                for frame in self._stream.decode(packet):
                    if not self._times:
                        self._width, self._height = frame.width, frame.height
                    if frame.key_frame or not self._times:
                        self._keyframes.append(len(self._times))
                    self._times.append(frame.pts)
                    self._checksums.append(_checksum(frame))
                    check_limits(self.path, len(self._times), max(frame.width, frame.height))
                    bar.update()
        promised = (self._container.duration or 0) / av.time_base
        if cut or not self._times or (end and promised - end > max(0.5, 0.02 * promised)):
            raise InputError(f"{self.path}: the file is cut off after {len(self._times)} frames")

    def _rewind(self) -> None:
        self._container.close()
        self._open()
        self._frames: Iterator[av.VideoFrame] = self._container.decode(self._stream)
        self._next = 0

    def _seek(self, start: int, index: int) -> bool:
        time = self._times[start]
        if not self._seekable or time is None:
            return False
        try:
            self._container.seek(time, stream=self._stream)
            frames = self._container.decode(self._stream)
            self._frames = (f for f in frames if f.pts is None or f.pts >= time)
            self._next = start
            return self._decode_to(index)
        except av.FFmpegError:  # some containers cannot seek; the caller decodes from the start
            return False

    def _decode_to(self, index: int) -> bool:
        """Decode on to `index`. False as soon as a frame is not the one that was indexed."""
        while self._next <= index:
            frame = next(self._frames, None)
            expected = self._times[self._next], self._checksums[self._next]
            if frame is None or (frame.pts, _checksum(frame)) != expected:
                return False
            self._recent.pop(self._next, None)
            self._recent[self._next] = frame
            if len(self._recent) > self._capacity:
                del self._recent[next(iter(self._recent))]
            self._next += 1
        return True


class DecordReader:
    library = "decord"

    def __init__(self, indexed: PyAVReader) -> None:
        import torch

        if torch.cuda.is_available():
            torch.cuda.init()  # starting CUDA after decord is loaded can segfault
        import decord

        self.names, self.fps = indexed.names, indexed.fps
        self._reader = decord.VideoReader(str(indexed.path), num_threads=1)
        self._native = lambda: decord.bridge._BridgeScope("native")  # other packages switch it

    def read(self, index: int) -> NDArray[np.uint8]:
        with self._native():
            return self._reader[index].asnumpy()

    def agrees_with(self, indexed: PyAVReader) -> bool:
        """decord can differ in length (edit lists), orientation and colour matrix."""
        count = len(self.names)
        if len(self._reader) != count:
            return False
        pairs = ((self.read(i), indexed.read(i)) for i in (0, count // 2, count - 1))
        return all(np.array_equal(ours, theirs) for ours, theirs in pairs)


def _checksum(frame: av.VideoFrame) -> int:
    plane = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    rows = rows.reshape(-1, abs(plane.line_size))
    return zlib.crc32(rows[: plane.height : 4, : plane.width].tobytes())  # the rest is padding


def _upright(pixels: NDArray[np.generic], frame: av.VideoFrame) -> NDArray[np.generic]:
    """Apply the display matrix, which phones use to turn and to mirror."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    if side_data is None:
        return pixels
    a, b, _, c, d = np.frombuffer(side_data, np.int32)[:5]  # x' = ax + cy, y' = bx + dy
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
