"""The masks between two that SAM2 made, by optical flow, where that explains what has changed."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from rcot.runtime.options import Quality
from rcot.tracking.search_window import Window
from rcot.video import Frame
from rcot.video.masks import Mask, objects_in

SIDE = 256  # pixels, at which flow is found
REACH = 12  # pixels from an outline, beyond which one side is no surer than the other
WRONG = 50  # grey levels between the warped frame and the real one
TOLERATED = 0.12  # the share of the pixels near the mask's edge that may be wrong
MARGIN = 0.06  # of agreement above the least, at which the stride grows

_PLACES = np.indices((SIDE, SIDE), np.float32)[::-1].transpose(1, 2, 0).copy()


class Pace:
    """How many frames on SAM2 looks next. A failed stride wastes a look, hence the margin."""

    def __init__(self, quality: Quality) -> None:
        self.quality, self.stride = quality, 1

    def accepts(self, agreement: float) -> bool:
        spare = agreement - self.quality.agreement
        self.stride += 1 if spare >= MARGIN else -1
        self.stride = min(max(self.stride, 1), self.quality.stride) if spare >= 0 else 1
        return spare >= 0


def between(
    frames: Sequence[Frame], first: Mask, last: Mask, window: Window
) -> tuple[list[Mask], float]:
    """The masks of `frames[1:]`, each a blend of the outer two warped to it, and their agreement.

    That is the least IoU of the two warps, which is low for a thin object or a changing shape, and
    0 if something has come into view. With two frames, it says how well flow explains `last`.
    """
    greys = [_small(cv2.cvtColor(frame[window.pixels], cv2.COLOR_RGB2GRAY)) for frame in frames]
    numbers, masks, agreement = objects_in(first), [], 1.0
    ends = [[_depth(mask[window.pixels] == n) for mask in (first, last)] for n in numbers]
    for index in range(1, max(len(frames) - 1, 2)):
        forth, back = (_sources(greys[index], greys[end]) for end in (0, -1))
        wrong = cv2.absdiff(_warp(greys[0], forth), greys[index]) > WRONG
        mask, deepest = np.zeros_like(first), np.zeros((window.height, window.width), np.float32)
        for number, (before, after) in zip(numbers, ends, strict=True):
            early, late = _warp(before, forth), _warp(after, back)
            both, either = ((join(early, late) > 0).sum() for join in (np.minimum, np.maximum))
            edge = np.abs(early) < REACH / 2
            explained = wrong[edge].sum() < TOLERATED * edge.sum()
            agreement = min(agreement, float(explained * both / max(either, 1)))
            blend = early + (late - early) * index / (len(frames) - 1)
            depth = cv2.resize(blend, (window.width, window.height))
            mask[window.pixels][depth > deepest] = number
            deepest = np.maximum(depth, deepest)
        masks.append(mask)
    return [*masks[: len(frames) - 2], last], agreement


def _depth(inside: NDArray[np.bool_]) -> MatLike:
    """The signed distance to the outline, which can be warped and blended where a mask cannot."""
    within, without = (
        cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, 3) for each in (inside, ~inside)
    )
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
