"""Masks painted on frames."""

from pathlib import Path

import cv2
import numpy as np
from tqdm.auto import tqdm

from rcot.video import Frame, Video
from rcot.video.encoding import write_video
from rcot.video.masks import PALETTE, Mask, Masks


def paint(frame: Frame, mask: Mask) -> Frame:
    """Each target tinted and outlined in its own colour."""
    painted = frame.copy()
    inside = mask > 0
    painted[inside] = frame[inside] // 2 + PALETTE[mask[inside]] // 2
    thickness = 2 * max(1, max(mask.shape) // 400) + 1
    edge = inside & (cv2.erode(mask, np.ones((thickness, thickness), np.uint8)) != mask)
    painted[edge] = PALETTE[mask[edge]]
    return painted


def write_overlay(path: Path, video: Video, masks: Masks) -> None:
    frames = (paint(frame, mask) for frame, mask in zip(video, masks, strict=True))
    bar = tqdm(frames, "overlay", len(video), unit="frame", delay=2, leave=False)
    write_video(path, bar, video.fps)
