"""A trace's frames, masks and scores, made small enough to go inside one page."""

import base64
import io
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.metrics import j_and_f
from rcot.render.media import Media
from rcot.video import Frame
from rcot.video.masks import objects_in

PLAYED = 240  # frames; a longer video plays this many, spread evenly
AT_ONCE = 3  # pictures being compressed while the next frame is decoded
# Characters that each part of a page may take. Together they stay under 5 MB.
FRAMES, STILLS, THUMBNAILS, OUTLINES = 2_600_000, 700_000, 200_000, 700_000


@dataclass(frozen=True)
class Shot:
    """One frame. `masks` and `truth` are SVG paths, by object; `score` is J and F."""

    frame: int
    picture: str | None
    masks: dict[int, str]
    truth: str
    score: tuple[float, float] | None


def make_shots(media: Media, stills: Collection[int]) -> list[Shot]:
    """The frames that play. `stills` and the scanned frames are always among them."""
    length = media.trace.video.length
    spread = np.linspace(0, length - 1, min(length, PLAYED)).round().astype(int).tolist()
    frames = sorted({*spread, *stills, *media.trace.frames} & set(range(length)))
    still, played = (960, STILLS // max(len(stills), 3)), (640, FRAMES // max(len(frames), 1))
    shots, pictures = [], dict[int, Future[str]]()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for place, frame in enumerate(frames if media.video else ()):
            size = still if frame in stills else played
            pictures[frame] = pool.submit(encode, media.video[frame], *size)  # type: ignore[index]
            if place >= AT_ONCE:  # so that few decoded frames wait
                pictures[frames[place - AT_ONCE]].result()
    for frame in frames:
        picture = pictures[frame].result() if pictures else None
        mask, room = media.mask(frame), OUTLINES // (2 * len(frames))
        masks, truth, score = {}, "", None
        if mask is not None:
            numbers = objects_in(mask)
            masks = {n: outline(mask == n, room // len(numbers)) for n in numbers}
        if (true := media.true_mask(frame)) is not None:
            truth = outline(true, room)
            if mask is not None:
                (j,), (f,) = j_and_f([true], [mask])
                score = (round(float(j), 4), round(float(f), 4))
        shots.append(Shot(frame, picture, masks, truth, score))
    return shots


def encode(frame: Frame, side: int, room: int) -> str:
    """A data URL of the picture, shrunk until it has at most `room` characters."""
    image = Image.fromarray(frame)
    quality = 92 if image.width * image.height < room else 75  # a small video has room to spare
    while True:
        image.thumbnail((side, side), Image.Resampling.BILINEAR)
        image.save(buffer := io.BytesIO(), "WEBP", quality=quality, method=1)
        url = "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()
        if len(url) <= room or side <= 8:
            return url
        side = int(max(image.size) * min(0.9, (room / len(url)) ** 0.6)) or 1


def outline(mask: NDArray[np.bool_], room: int) -> str:
    """An SVG path around the mask, traced more coarsely until it has at most `room` characters."""
    step = 1
    while True:
        coarse = np.ascontiguousarray(mask[::step, ::step], np.uint8)
        contours, _ = cv2.findContours(coarse, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        rings = (cv2.approxPolyDP(ring, 0.7, True).ravel() * step for ring in contours)
        path = "".join(f"M{' '.join(map(str, ring.tolist()))}Z" for ring in rings)
        if len(path) <= room or step > max(mask.shape):
            return path
        step *= 2
