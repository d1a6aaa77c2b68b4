"""Writing a video file."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from rcot.video import Frame

TICKS = 90_000  # in a second


def write_video(
    path: Path,
    frames: Iterable[Frame],
    fps: float,
    for_sampling: bool = False,
    time: Callable[[int], float] | None = None,
    pixel_aspect: Fraction = Fraction(1),
    comment: str = "",
) -> None:
    """H.264 in 4:2:0 with the index first. That needs even sides, so odd ones gain a pixel.

    `for_sampling` makes every frame a keyframe, and keeps odd sides by using 4:4:4.
    `time` gives each frame's second, where they are not evenly spaced.
    `pixel_aspect` is a pixel's width over its height, by which players stretch the picture.
    `comment` goes into the file's metadata.
    """
    options = {"preset": "veryfast"} | ({"crf": "14", "g": "1"} if for_sampling else {"crf": "20"})
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as container:
        if comment:
            container.metadata["comment"] = comment
        rate = Fraction(min(max(fps, 0.01), 240)).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.pix_fmt = "yuv420p"
        if not for_sampling:
            stream.thread_type = "FRAME"  # so that it encodes while the next frames are made
        stream.codec_context.colorspace = 6  # BT.601, as converted below; untagged, players guess
        if pixel_aspect != 1:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if time:
            stream.codec_context.time_base = Fraction(1, TICKS)
        stamp = -1
        for index, frame in enumerate(frames):
            even = np.pad(frame, [(0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)], "edge")
            if for_sampling and even.shape != frame.shape:
                even = frame
                if index == 0:
                    stream.pix_fmt = "yuv444p"
            if index == 0:
                stream.height, stream.width = even.shape[:2]
            picture = av.VideoFrame.from_ndarray(even, "rgb24")
            stamp += 1
            if time:
                stamp = max(stamp, round(time(index) * TICKS))
            picture.pts = stamp
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
