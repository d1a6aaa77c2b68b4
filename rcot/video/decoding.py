"""Exact random access to the frames of a video file.

Headers lie about frame counts and seeking lands on wrong frames, so the file is decoded once in
order and each frame's checksum is kept. A frame reached by seeking must match its checksum.
That would take minutes for a long file. If its first frames are just those that its packets list,
the packets are trusted for the rest, and a frame must match its time stamp.
"""

import bisect
import importlib.util
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.video.damage import spread
from rcot.video.picture import as_shown, has_16_bits, pixel_aspect

# Frames decoded on the way to the wanted one are kept, so that reading backwards stays quick.
RECENT_FRAMES = 32
RECENT_PIXELS = 32 * 1920 * 1080

LONG = 1500  # frames in a long file
SAMPLE = 50  # frames of a long file that are decoded on opening
REORDERED = 16  # the most frames by which H.264 and HEVC decode ahead of what they show
NO_STAMP = -(2**63)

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


class _Indexed(NamedTuple):
    """What is known of one frame. It has no checksum if it is damaged or has not been decoded."""

    stamp: int
    is_keyframe: bool
    checksum: int | None


class PyAVReader:
    """`times` are the frames' seconds, if they are not evenly spaced."""

    library = "PyAV"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()
        check_limits(path, side=max(self._stream.width, self._stream.height))
        self._list_packets()
        self._index_frames()
        self._find_times()
        self.names = [f"{place:05d}" for place in range(len(self._index))]
        # decord is exact only if it never has to decode forwards from a keyframe.
        self.suits_decord = (
            len(self._keyframes) == len(self.names) == self._stream.frames > 1
            and self._stream.codec_context.name == "h264"
            and "mp4" in self._container.format.name
            and len(self._container.streams.video) == 1
            and not self._broken
        )
        self._recent: dict[int, av.VideoFrame] = {}
        self._capacity = max(1, min(RECENT_FRAMES, RECENT_PIXELS // (self._width * self._height)))
        self._rewind()

    def read(self, index: int) -> NDArray[np.uint8]:
        # A screen or call recording may change size midway; players scale it to the first size.
        return as_shown(self._frame(index), self._width, self._height, self._brightest)

    def inspect(self, places: Iterable[int]) -> None:
        """Decode those of these frames that never were, so that `damaged` covers them."""
        wanted = {*places}
        # A frame may be predicted from one that is shown a little later.
        wanted.update(range(max(wanted), max(wanted) + REORDERED))
        pending = sorted(wanted & self._undecoded)
        for place in progress(pending, "reading", len(pending), delay=2, leave=False):
            self._frame(place)

    def damaged(self) -> set[int]:
        """The frames that are known to be damaged: every such frame that has been decoded."""
        if not self._broken:
            return set()
        places = {frame.stamp: place for place, frame in enumerate(self._index)}
        return spread(self._broken, self._packets, places)

    def _open(self) -> None:
        self._container = av.open(str(self.path), metadata_errors="ignore")
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover]
        if not streams or self._container.format.name == "tty":  # FFmpeg "plays" text files
            kind = "only audio" if self._container.streams.audio else "no video"
            raise InputError(f"{self.path}: the file holds {kind}")
        self._stream = max(streams, key=_rank)

    def _list_packets(self) -> None:
        """Note each packet's time stamp, and whether it is a keyframe. This decodes nothing."""
        stamps: list[Any] = []
        keyframes = []
        seconds = 0.0
        last_is_cut = False
        for packet in self._container.demux():
            if packet.size:
                last_is_cut = packet.is_corrupt
            if packet.pts is not None and packet.time_base:
                ends_at = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                seconds = max(seconds, ends_at)
            if packet.stream.index == self._stream.index and _holds_a_frame(packet):
                stamps.append(packet.pts)
                keyframes.append(packet.is_keyframe)
                check_limits(self.path, len(stamps))
        promised = (self._container.duration or 0) / av.time_base
        ends_early = seconds > 0 and promised - seconds > max(0.5, 0.02 * promised)
        if last_is_cut or ends_early or not stamps:
            raise InputError(f"{self.path}: the file is cut off after {len(stamps)} frames")
        # Packets without time stamps of their own are stamped with their numbers as they are read.
        self._has_stamps = None not in stamps and len(set(stamps)) == len(stamps)
        if not self._has_stamps:
            stamps = list(range(len(stamps)))
        self._stamps_give_order = stamps != sorted(stamps)  # AVI's only count the packets
        self._packets: dict[int, bool] = dict(zip(stamps, keyframes, strict=True))

    def _index_frames(self) -> None:
        """Decode the file in order, or only its start if its packets tell the rest."""
        self._container.close()
        self._open()
        self._faulty: set[int] = set()
        self._undecoded: set[int] = set()
        self._brightest = 0  # the highest value, if the frames have 16 bits
        index: list[_Indexed] = []
        for frame in progress(self._decode(), "reading", len(self._packets), delay=2, leave=False):
            check_limits(self.path, len(index) + 1, max(frame.width, frame.height))
            if not index:
                self._width, self._height = frame.width, frame.height
                self.pixel_aspect = pixel_aspect(frame, self._stream.sample_aspect_ratio)
            if has_16_bits(frame):
                self._brightest = max(
                    self._brightest, int(frame.to_ndarray(format="rgb48le").max())
                )
            index.append(_Indexed(_stamp(frame), frame.key_frame or not index, _checksum(frame)))
            if len(index) == SAMPLE and not has_16_bits(frame):
                rest = self._listed_after(index)
                if rest:
                    self._undecoded = set(range(SAMPLE, SAMPLE + len(rest)))
                    index += rest
                    break
        self._broken = set(self._faulty)  # the stamps of frames that are lost or patched
        if len(index) <= len(self._broken - {frame.stamp for frame in index}):
            raise InputError(f"{self.path}: the file is damaged, and most frames cannot be decoded")
        stamps = [frame.stamp for frame in index]
        self._seekable = self._has_stamps and stamps == sorted(set(stamps))
        self._index = self._with_lost_frames(index) if self._broken else index
        for place in self.damaged():  # the decoder does not patch them in the same way each time
            self._index[place] = self._index[place]._replace(checksum=None)
        self._keyframes = [place for place, frame in enumerate(self._index) if frame.is_keyframe]

    def _listed_after(self, decoded: list[_Indexed]) -> list[_Indexed]:
        """The rest of a long file, if its start is sound and just what its packets list."""
        if len(self._packets) <= LONG or not self._has_stamps or self._faulty:
            return []
        listed = sorted(stamp for stamp in self._packets if stamp >= decoded[0].stamp)
        if listed[: len(decoded)] != [frame.stamp for frame in decoded]:
            return []
        return [_Indexed(stamp, self._packets[stamp], None) for stamp in listed[len(decoded) :]]

    def _with_lost_frames(self, decoded: list[_Indexed]) -> list[_Indexed]:
        """A packet that gave no frame keeps its place, so that the others keep their numbers."""
        shown = {frame.stamp for frame in decoded}
        order = {stamp: number for number, stamp in enumerate(self._packets)}
        # A recording may start between keyframes. What comes before the first was never whole.
        first = next((stamp for stamp, is_key in self._packets.items() if is_key), decoded[0].stamp)
        first = min(first, decoded[0].stamp)
        opening = next(iter(self._packets))
        discontinuous: Any = av.format.Flags.ts_discont.value
        may_start_midway = self._container.format.flags & discontinuous
        if opening in self._broken and self._has_stamps and not may_start_midway:
            first = opening
        lost = [stamp for stamp in self._packets if stamp >= first and stamp not in shown]
        if not self._has_stamps:  # a packet may then be a half of a frame that is shown
            lost = [stamp for stamp in lost if stamp in self._broken]
        self._broken.update(lost)
        index = list(decoded)
        for stamp in lost:
            if self._seekable:
                place = bisect.bisect(index, stamp, key=lambda frame: frame.stamp)
            else:
                later = (n for n, f in enumerate(index) if order.get(f.stamp, -1) > order[stamp])
                place = next(later, len(index))
                # That place may be a few frames off, so nothing since the keyframe is certain.
                keyframes = [frame.stamp for frame in index[:place] if frame.is_keyframe]
                self._broken.update(keyframes[-1:])
            index.insert(place, _Indexed(stamp, False, None))
        return index

    def _find_times(self) -> None:
        self.fps = float(self._stream.guessed_rate or 24)
        self.times: list[float] | None = None
        tick = self._stream.time_base
        if not self._seekable or len(self._index) < 2 or not tick:
            return
        ticks = np.array([frame.stamp - self._index[0].stamp for frame in self._index])
        self.fps = float((len(ticks) - 1) / (int(ticks[-1]) * tick))
        times = ticks * float(tick)
        frames_off = abs(times * self.fps - np.arange(len(times))).max()
        if frames_off > 0.5:
            self.times = times.tolist()

    def _decode(self) -> Iterator[av.VideoFrame]:
        """The frames from here on. After a fault, the decoder may give them in the wrong order."""
        waiting: list[av.VideoFrame] = []
        for frame in self._decode_packets():
            if frame.key_frame:
                yield from waiting
                waiting.clear()
            bisect.insort(waiting, frame, key=_stamp)
            lookahead = REORDERED if self._faulty and self._stamps_give_order else 0
            if len(waiting) > lookahead:
                yield waiting.pop(0)
        yield from waiting

    def _decode_packets(self) -> Iterator[av.VideoFrame]:
        """`_faulty` gains the stamps of those that are lost or patched."""
        count = 0
        for packet in self._container.demux(self._stream):
            if not self._has_stamps and _holds_a_frame(packet):
                packet.pts = count
                count += 1
            if packet.is_corrupt:
                self._faulty.add(_stamp(packet))
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self._faulty.add(_stamp(packet))
                continue
            for frame in frames:
                if frame.is_corrupt:
                    self._faulty.add(_stamp(frame))
                yield frame

    def _frame(self, index: int) -> av.VideoFrame:
        index = max(index, self._keyframes[0])  # frames lost at the start show the first sound one
        if index not in self._recent:
            key = bisect.bisect_right(self._keyframes, index) - 1
            is_near = self._keyframes[key] <= self._next or not self._seekable
            if is_near and self._next <= index:
                reached = self._decode_to(index)
            else:
                reached = self._seek(key, index)
            if not reached:
                self._rewind()
                if not self._decode_to(index):
                    raise InputError(f"{self.path}: the file changed while it was being read")
        return self._recent[index]

    def _rewind(self) -> None:
        self._container.close()
        self._open()
        self._start(self._keyframes[0], self._decode())

    def _start(self, index: int, frames: Iterator[av.VideoFrame]) -> None:
        self._next = index
        self._frames = frames
        self._faulty = set()  # a seek that went wrong makes sound frames look faulty
        self._shown: av.VideoFrame | None = None
        self._coming: av.VideoFrame | None = None

    def _seek(self, key: int, index: int) -> bool:
        """A seek can land too late, and a keyframe can be damaged, so earlier ones are tried."""
        if not self._seekable:
            return False
        for seek_back, start_back in ((0, 0), (1, 0), (2, 1)):
            aim = self._keyframes[max(key - seek_back, 0)]
            first = self._keyframes[max(key - start_back, 0)]
            try:
                self._container.seek(self._index[aim].stamp, stream=self._stream)
            except av.FFmpegError:  # some containers cannot seek; the caller decodes from the start
                return False
            stamp = self._index[first].stamp
            self._start(first, (frame for frame in self._decode() if _stamp(frame) >= stamp))
            if self._decode_to(index):
                return True
        return False

    def _decode_to(self, index: int) -> bool:
        """Decode on to `index`. False as soon as a frame is not the one that was indexed."""
        while self._next <= index:
            stamp, _, checksum = self._index[self._next]
            frame = self._coming or next(self._frames, None)
            self._coming = frame
            if frame and _stamp(frame) == stamp and checksum in (None, _checksum(frame)):
                self._shown = frame
                self._coming = None
                is_broken = stamp in self._faulty
            else:
                out_of_order = self._seekable and frame is not None and _stamp(frame) < stamp
                if checksum is not None or out_of_order:
                    return False
                is_broken = True  # it is lost, and the frame before stays in view
            if not self._shown:
                return False
            if is_broken and self._next in self._undecoded:
                self._broken.add(stamp)
            self._undecoded.discard(self._next)
            self._remember(self._next, self._shown)
            self._next += 1
        return True

    def _remember(self, index: int, frame: av.VideoFrame) -> None:
        self._recent.pop(index, None)
        self._recent[index] = frame
        if len(self._recent) > self._capacity:
            oldest = next(iter(self._recent))
            del self._recent[oldest]


def _rank(stream: av.VideoStream) -> tuple[bool, bool, int]:
    """Of several streams, players show the default one, and else the largest that is no still."""
    is_default = bool(stream.disposition & av.stream.Disposition.default)
    return stream.frames != 1, is_default, stream.width * stream.height


def _holds_a_frame(packet: av.Packet) -> bool:
    return bool(packet.size) and not packet.is_discard


def _stamp(item: av.Packet | av.VideoFrame) -> int:
    return NO_STAMP if item.pts is None else item.pts


class DecordReader:
    library = "decord"

    def __init__(self, indexed: PyAVReader) -> None:
        import torch

        if torch.cuda.is_available():
            torch.cuda.init()  # starting CUDA after decord is loaded can segfault
        import decord

        self.names = indexed.names
        self.fps = indexed.fps
        self.times = indexed.times
        self.pixel_aspect = indexed.pixel_aspect
        self.inspect = indexed.inspect
        self.damaged = indexed.damaged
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
