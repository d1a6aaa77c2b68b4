"""Masks painted on frames."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcot.runtime.progress import progress
from rcot.video import Frame, Video
from rcot.video.encoding import write_video
from rcot.video.masks import PALETTE, Mask


def paint(frame: Frame, mask: Mask) -> Frame:
    """Each target tinted and outlined in its own colour."""
    painted = frame.copy()
    thickness = 2 * max(1, max(mask.shape) // 400) + 1
    x, y, width, height = cv2.boundingRect(mask)
    if not width:
        return painted
    near = np.s_[y : y + height, x : x + width]  # the rest stays as it is
    ids = mask[near]
    is_edge = cv2.erode(mask, np.ones((thickness, thickness), np.uint8))[near] != ids
    colours = PALETTE.take(ids, axis=0)
    tinted = cv2.copyTo(colours, is_edge.view(np.uint8), frame[near] // 2 + colours // 2)
    painted[near] = cv2.copyTo(tinted, ids, frame[near].copy())
    return painted


def write_overlay(
    path: Path, video: Video, masks: Iterable[Mask], legend: Sequence[str] = ()
) -> None:
    """`legend` says what each colour stands for."""
    frames = (_label(paint(frame, mask), legend) for frame, mask in zip(video, masks, strict=True))
    bar = progress(frames, "overlay", len(video), unit="frame", delay=2, leave=False)
    write_video(path, bar, video.fps, time=video.time, pixel_aspect=video.pixel_aspect)


def _label(frame: Frame, legend: Sequence[str]) -> Frame:
    if not legend:
        return frame
    image = Image.fromarray(frame)
    draw = ImageDraw.Draw(image)
    size = max(frame.shape[0] // 28, 10)
    font = ImageFont.load_default(size)
    for row, text in enumerate(legend):
        place = (size / 2, size * (0.4 + 1.25 * row))
        colour = tuple(PALETTE[row + 1].tolist())
        draw.text(place, text[:120], colour, font, stroke_width=size // 8, stroke_fill="black")
    return np.asarray(image)
