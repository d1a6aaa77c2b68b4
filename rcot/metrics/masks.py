"""Region similarity J and boundary accuracy F, as defined for DAVIS (Perazzi et al., 2016)."""

import functools
import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rcot.runtime.errors import InputError

Binary = NDArray[np.bool_]

TOLERANCE = 0.008  # of the frame's diagonal


def j_and_f(
    truth: Iterable[ArrayLike], prediction: Iterable[ArrayLike]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """J and F for each frame of two T x H x W sequences, in which non-zero is foreground.

    J is the masks' intersection over their union. F is the harmonic mean of the boundary's
    precision and recall, where a pixel counts if it is within the tolerance of the other boundary.
    Both are 1 on a frame where both masks are empty.
    """
    scores = []
    for first, second in zip(truth, prediction, strict=True):
        a, b = np.asarray(first, dtype=bool), np.asarray(second, dtype=bool)
        if a.ndim != 2 or a.shape != b.shape:
            raise InputError(f"need two H x W masks for each frame, not {a.shape} and {b.shape}")
        scores.append(_score_frame(a, b))
    j, f = np.array(scores, dtype=np.float64).reshape(-1, 2).T
    return j, f


def _score_frame(truth: Binary, prediction: Binary) -> tuple[float, float]:
    radius = math.ceil(TOLERANCE * math.hypot(*truth.shape))
    union = truth | prediction
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(union).view(np.uint8))
    if not width:
        return 1.0, 1.0
    # Every boundary pixel lies within one pixel of the masks' bounding box.
    box = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    truth, prediction = truth[box], prediction[box]
    j = np.count_nonzero(truth & prediction) / np.count_nonzero(union[box])

    true_edge, predicted_edge = _boundary(truth), _boundary(prediction)
    if not (true_edge.any() and predicted_edge.any()):
        return j, float(true_edge.any() == predicted_edge.any())
    precision = _share_near(predicted_edge, true_edge, radius)
    recall = _share_near(true_edge, predicted_edge, radius)
    return j, 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _boundary(mask: Binary) -> Binary:
    """Pixels that differ from their right, lower or lower-right neighbour."""
    edge = np.zeros(mask.shape, bool)
    edge[:, :-1] = mask[:, :-1] != mask[:, 1:]
    edge[:-1] |= mask[:-1] != mask[1:]
    edge[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    return edge


def _share_near(edge: Binary, other: Binary, radius: int) -> float:
    """The share of `edge` with some of `other` in the disc around it.

    A disc is a few rectangles, and a summed-area table counts what is in each of them.
    """
    padded = cv2.copyMakeBorder(other.view(np.uint8), radius, radius, radius, radius, 0)
    sums = cv2.integral(padded)
    row, table = sums.shape[1], sums.ravel()
    y, x = np.divmod(np.flatnonzero(edge), edge.shape[1])
    far = (y + radius) * row + x + radius
    for up, left in _rectangles(radius):
        top, bottom = far - up * row, far + (up + 1) * row
        right = left + 1
        far = far[
            table[bottom + right] - table[bottom - left] == table[top + right] - table[top - left]
        ]
    return (len(x) - len(far)) / len(x)


@functools.cache
def _rectangles(radius: int) -> list[tuple[int, int]]:
    """The half heights and half widths of those that make up a disc, the largest first."""
    heights = {math.isqrt(radius**2 - up**2): up for up in range(radius + 1)}
    return sorted(((up, left) for left, up in heights.items()), key=math.prod, reverse=True)
