"""Carrying a mask to the next frame by optical flow, where that explains what has changed."""

import cv2
import numpy as np
from cv2.typing import MatLike

from rcot.tracking.search_window import Window
from rcot.video import Frame
from rcot.video.masks import Mask

SIDE = 256  # pixels, at which flow is found
WRONG = 50  # grey levels between the warped frame and the real one
TOLERATED = 0.08  # the share of the pixels near the mask's edge that may be wrong


def carry(before: Frame, mask: Mask, after: Frame, window: Window) -> Mask | None:
    """`before`'s mask on `after`; None if something has moved too oddly, or come into view."""
    old, new = (
        cv2.resize(cv2.cvtColor(frame[window.pixels], cv2.COLOR_RGB2GRAY), (SIDE, SIDE))
        for frame in (before, after)
    )
    finder = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    finder.setFinestScale(1)
    flow = finder.calc(new, old, np.empty(0, np.float32))
    carried = np.zeros_like(mask)
    carried[window.pixels] = _warp(mask[window.pixels], flow, cv2.INTER_NEAREST)
    outline = cv2.resize(carried[window.pixels], (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    edge = cv2.morphologyEx(outline, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) > 0
    wrong = cv2.absdiff(_warp(old, flow, cv2.INTER_LINEAR), new) > WRONG
    return carried if edge.any() and wrong[edge].mean() < TOLERATED else None


def _warp(image: MatLike, flow: MatLike, interpolation: int) -> MatLike:
    height, width = image.shape
    shifts = cv2.resize(flow, (width, height)) * np.array([width, height], np.float32) / SIDE
    places = shifts + np.indices((height, width), np.float32)[::-1].transpose(1, 2, 0)
    return cv2.remap(
        image, places[..., 0], places[..., 1], interpolation, None, cv2.BORDER_REPLICATE
    )
