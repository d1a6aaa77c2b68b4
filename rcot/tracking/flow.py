"""The masks between two that SAM2 made, by optical flow, where that explains what has changed."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from rcot.runtime.options import Quality
from rcot.tracking.search_window import Patch, Window
from rcot.video import Frame
from rcot.video.masks import Mask

SIDE = 256  # flow is found on a square of so many pixels
REACH = 12  # pixels from an outline, beyond which one side is no surer than the other
WRONG = 50  # a pixel is wrong if the warped frame and the real one differ by more grey levels
TOLERATED = 0.12  # the share of the pixels near the mask's edge that may be wrong
MARGIN = 0.06  # the stride grows if the agreement is this far above the least allowed

_PLACES = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0).copy()  # each pixel's x, y


class Pace:
    """How many frames ahead SAM2 looks next. A failed stride wastes a look, hence the margin."""

    def __init__(self, quality: Quality) -> None:
        self.quality = quality
        self.stride = 1

    def accepts(self, agreement: float) -> bool:
        """Whether flow agreed well enough over the last stride. This also sets the next stride."""
        spare = agreement - self.quality.agreement
        if spare < 0:
            self.stride = 1
            return False
        if spare >= MARGIN:
            self.stride = min(self.stride + 1, self.quality.stride)
        else:
            self.stride = max(self.stride - 1, 1)
        return True


def between(
    frames: Sequence[Frame], first: Mask, last: Mask, window: Window
) -> tuple[list[Patch], float]:
    """An object on the inner frames, and the agreement. `first` and `last` are the outer frames'.

    Each patch is a blend of those two masks, warped to its frame. The agreement is the least IoU
    of the two warps. It is low for a thin object or a changing shape, and 0 if something has come
    into view. With only two frames, it says how well flow explains `last`.
    """
    greys = [_small(cv2.cvtColor(frame[window.pixels], cv2.COLOR_RGB2GRAY)) for frame in frames]
    first_depth = _depth(first[window.pixels] > 0)
    last_depth = _depth(last[window.pixels] > 0)

    patches = []
    agreement = 1.0
    for index in range(1, max(len(frames) - 1, 2)):
        in_first = _sources(greys[index], greys[0])
        in_last = _sources(greys[index], greys[-1])
        wrong_pixels = cv2.absdiff(_warp(greys[0], in_first), greys[index]) > WRONG
        from_first = _warp(first_depth, in_first)
        from_last = _warp(last_depth, in_last)
        agreement = min(agreement, _agreement(from_first, from_last, wrong_pixels))

        blend = from_first + (from_last - from_first) * index / (len(frames) - 1)
        patches.append(Patch(window, cv2.resize(blend, (window.width, window.height))))
    return patches[: len(frames) - 2], agreement


def _agreement(from_first: MatLike, from_last: MatLike, wrong_pixels: NDArray[np.bool_]) -> float:
    """The IoU of an object's two warps, or 0 if flow does not explain the pixels at its edge."""
    near_edge = np.abs(from_first) < REACH / 2
    if wrong_pixels[near_edge].sum() >= TOLERATED * near_edge.sum():
        return 0.0
    intersection = (np.minimum(from_first, from_last) > 0).sum()
    union = (np.maximum(from_first, from_last) > 0).sum()
    return float(intersection / max(union, 1))


def _depth(inside: NDArray[np.bool_]) -> MatLike:
    """The signed distance to the outline, which can be warped and blended where a mask cannot."""
    within = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 3)
    without = cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3)
    return _small(np.clip(within - without, -REACH, REACH))


def _sources(grey: MatLike, other: MatLike) -> MatLike:
    """Where each pixel of `grey` is in `other`."""
    if grey is other:
        return _PLACES
    finder = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    finder.setFinestScale(1)
    return _PLACES + finder.calc(grey, other, np.empty(0, np.float32))


def _small(image: MatLike) -> MatLike:
    return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _warp(image: MatLike, sources: MatLike) -> MatLike:
    x, y = cv2.split(sources)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
