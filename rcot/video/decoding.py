"""Exact random access to the frames of a video file.

Headers lie about frame counts and seeking lands on wrong frames, so the file is decoded once in
order and each frame's checksum is kept. A frame reached by seeking must match its checksum.
That would take minutes for a long file. If its first frames are just those that its packets list,
the packets are trusted for the rest, and a frame must match its time stamp.
"""

import bisect
import importlib.util
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.video.picture import as_shown

# Frames decoded on the way to the wanted one are kept, so that reading backwards stays quick.
RECENT_FRAMES = 32
RECENT_PIXELS = 32 * 1920 * 1080

LONG, SAMPLE = 1500, 50  # frames in a long file, and those of it that are decoded on opening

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
    """`times` are the frames' seconds, if they are not evenly spaced."""

    library = "PyAV"

    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, list[str]()
        self._damaged: set[int | None] = set()
        self._open()
        check_limits(path, side=max(self._stream.width, self._stream.height))
        self._index(self._list_packets())
        self.names = [f"{i:05d}" for i in range(len(self._stamps))]
        self.fps, self.times = float(self._stream.guessed_rate or 24), None
        if self._seekable and len(self.names) > 1 and (tick := self._stream.time_base):
            self.fps = float((len(self.names) - 1) / ((self._stamps[-1] - self._stamps[0]) * tick))
            times = (np.array(self._stamps) - self._stamps[0]) * float(tick)
            if abs(times * self.fps - np.arange(len(times))).max() > 0.5:
                self.times = times.tolist()
        if (ratio := self._stream.sample_aspect_ratio) and abs(ratio - 1) > 0.02:
            self._note(f"its pixels are not square ({ratio}), and frames keep their stored size")
        # decord is exact only if it never has to decode forwards from a keyframe.
        self.suits_decord = (
            len(self._keyframes) == len(self.names) == self._stream.frames > 1
            and self._stream.codec_context.name == "h264"
            and "mp4" in self._container.format.name
        )
        self._recent: dict[int, av.VideoFrame] = {}
        self._capacity = max(1, min(RECENT_FRAMES, RECENT_PIXELS // (self._width * self._height)))
        self._rewind()

    def read(self, index: int) -> NDArray[np.uint8]:
        if index not in self._recent:
            key = bisect.bisect_right(self._keyframes, index) - 1
            near = self._keyframes[key] <= self._next or not self._seekable
            if not (
                self._decode_to(index) if near and self._next <= index else self._seek(key, index)
            ):
                self._rewind()
                if not self._decode_to(index):
                    raise InputError(f"{self.path}: the file changed while it was being read")
        # A screen or call recording may change size midway; players scale it to the first size.
        return as_shown(self._recent[index], self._width, self._height)

    def _open(self) -> None:
        self._container = av.open(str(self.path), metadata_errors="ignore")
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover]
        if not streams or self._container.format.name == "tty":  # FFmpeg "plays" text files
            kind = "only audio" if self._container.streams.audio else "no video"
            raise InputError(f"{self.path}: the file holds {kind}")
        self._stream = streams[0]

    def _list_packets(self) -> dict[Any, bool]:
        """Each frame's time stamp, and whether it is a keyframe. This decodes nothing."""
        packets, count, end, cut = {}, 0, 0.0, False
        for packet in self._container.demux():
            if packet.size:
                cut = packet.is_corrupt
            if packet.pts is not None and packet.time_base:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.size and packet.stream.index == self._stream.index and not packet.is_discard:
                packets[packet.pts] = packet.is_keyframe
                check_limits(self.path, count := count + 1)
        promised = (self._container.duration or 0) / av.time_base
        if cut or not count or (end and promised - end > max(0.5, 0.02 * promised)):
            raise InputError(f"{self.path}: the file is cut off after {count} frames")
        return packets if len(packets) == count and None not in packets else {}

    def _index(self, packets: dict[Any, bool]) -> None:
        """Note each frame's time stamp and checksum, and which are keyframes."""
        self._rewind()
        listed, frames = sorted(packets), list[tuple[Any, bool, int | None]]()
        for frame in progress(self._frames, "reading", len(listed) or None, delay=2, leave=False):
            if not frames:
                self._width, self._height = frame.width, frame.height
            frames.append((frame.pts, frame.key_frame or not frames, _checksum(frame)))
            check_limits(self.path, len(frames), max(frame.width, frame.height))
            if len(frames) == SAMPLE and len(listed) > LONG and frames[0][0] in packets:
                rest = listed[listed.index(frames[0][0]) :]
                if rest[:SAMPLE] == [stamp for stamp, _, _ in frames]:
                    frames += [(stamp, packets[stamp], None) for stamp in rest[SAMPLE:]]
                    break
        if len(frames) <= len(self._damaged):
            raise InputError(f"{self.path}: the file is damaged, and most frames cannot be decoded")
        stamps = [stamp for stamp, _, _ in frames]
        self._seekable = None not in stamps and stamps == sorted(set(stamps))
        if self._seekable and self._damaged:  # they keep their places, and so the others' numbers
            lost = {*self._damaged, *packets} - {None, *stamps}
            frames = sorted(frames + [(stamp, False, None) for stamp in lost if stamp > stamps[0]])
        self._stamps, keys, self._checksums = zip(*frames, strict=True)
        self._keyframes = [index for index, key in enumerate(keys) if key]

    def _decode(self) -> Iterator[av.VideoFrame]:
        for packet in self._container.demux(self._stream):
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._damaged.add(packet.pts)
                self._note("some frames are damaged, and show the picture before them")

    def _note(self, text: str) -> None:
        if (note := f"{self.path}: {text}") not in self.notes:
            self.notes.append(note)
            logging.getLogger(__name__).warning(note)

    def _rewind(self) -> None:
        self._container.close()
        self._open()
        self._start(0, self._decode())

    def _start(self, index: int, frames: Iterator[av.VideoFrame]) -> None:
        self._next, self._frames = index, frames
        self._shown: av.VideoFrame | None = None
        self._coming: av.VideoFrame | None = None

    def _seek(self, key: int, index: int) -> bool:
        """A seek can land too late, and a keyframe can be damaged, so earlier ones are tried."""
        for aim, first in ((0, 0), (1, 0), (2, 1)) if self._seekable else ():
            aim, first = (self._keyframes[max(key - back, 0)] for back in (aim, first))
            try:
                self._container.seek(self._stamps[aim], stream=self._stream)
            except av.FFmpegError:  # some containers cannot seek; the caller decodes from the start
                return False
            stamp = self._stamps[first]
            self._start(first, (f for f in self._decode() if f.pts is None or f.pts >= stamp))
            if self._decode_to(index):
                return True
        return False

    def _decode_to(self, index: int) -> bool:
        """Decode on to `index`. False as soon as a frame is not the one that was indexed."""
        while self._next <= index:
            stamp, checksum = self._stamps[self._next], self._checksums[self._next]
            frame = self._coming = self._coming or next(self._frames, None)
            if frame and frame.pts == stamp and checksum in (None, _checksum(frame)):
                self._shown, self._coming = frame, None
            elif checksum is not None or not self._shown or (frame and (frame.pts or 0) < stamp):
                return False
            self._recent.pop(self._next, None)
            self._recent[self._next] = self._shown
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
        self.times, self.notes = indexed.times, indexed.notes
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
