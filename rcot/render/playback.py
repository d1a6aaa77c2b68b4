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
from rcot.video import Frame, Video
from rcot.video.masks import objects_in

PLAYED = 240  # frames; a longer video plays this many, spread evenly
AT_ONCE = 3  # pictures being compressed while the next frame is decoded
# Characters that each part of a page may take. Together they stay under 5 MB.
FRAMES = 2_600_000
STILLS = 700_000
THUMBNAILS = 200_000
RUNNER_UP = 60_000
OUTLINES = 700_000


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
    pictures = _pictures(media.video, frames, stills) if media.video else {}
    shots = []
    for frame in frames:
        room = OUTLINES // (2 * len(frames))  # half for the prediction, and half for the truth
        shots.append(_shot(media, frame, pictures.get(frame), room))
    return shots


def _pictures(video: Video, frames: list[int], stills: Collection[int]) -> dict[int, str]:
    """Each frame as a data URL. A reader stops on the `stills`, so those are larger."""
    encodings: dict[int, Future[str]] = {}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for position, frame in enumerate(frames):
            if frame in stills:
                side = 960
                room = STILLS // max(len(stills), 3)
            else:
                side = 640
                room = FRAMES // len(frames)
            encodings[frame] = pool.submit(encode, video[frame], side, room)
            if position >= AT_ONCE:  # wait, so that few decoded frames are held in memory
                encodings[frames[position - AT_ONCE]].result()
    return {frame: encoding.result() for frame, encoding in encodings.items()}


def _shot(media: Media, frame: int, picture: str | None, room: int) -> Shot:
    mask = media.mask(frame)
    outlines = {}
    if mask is not None:
        numbers = objects_in(mask)
        outlines = {number: outline(mask == number, room // len(numbers)) for number in numbers}
    true_mask = media.true_mask(frame)
    true_outline = "" if true_mask is None else outline(true_mask, room)
    score = None
    if mask is not None and true_mask is not None:
        j, f = j_and_f([true_mask], [mask])
        score = (round(float(j[0]), 4), round(float(f[0]), 4))
    return Shot(frame, picture, outlines, true_outline, score)


def encode(frame: Frame, side: int, room: int) -> str:
    """A data URL of the picture, shrunk until it has at most `room` characters."""
    height, width = frame.shape[:2]
    quality = 92 if width * height < room else 65  # a small video has room to spare
    side = min(side, max(height, width))
    while True:
        scale = side / max(height, width)
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        image = Image.fromarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", quality=quality, optimize=True)
        url = "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
        if len(url) <= room or side <= 8:
            return url
        side = max(int(side * min(0.9, (room / len(url)) ** 0.6)), 1)


def outline(mask: NDArray[np.bool_], room: int) -> str:
    """An SVG path around the mask, traced more coarsely until it has at most `room` characters."""
    step = 1
    while True:
        coarse = np.ascontiguousarray(mask[::step, ::step], np.uint8)
        contours, _ = cv2.findContours(coarse, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        path = ""
        for contour in contours:
            corners = cv2.approxPolyDP(contour, 0.7, True).ravel() * step
            path += "M" + " ".join(map(str, corners.tolist())) + "Z"
        if len(path) <= room or step > max(mask.shape):
            return path
        step *= 2
