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

    Args:
        truth: The true mask of each frame.
        prediction: The predicted mask of each frame, of the same size.

    >>> j, f = j_and_f([[[1, 1, 0, 0]]], [[[1, 0, 0, 0]]])
    >>> j.tolist()
    [0.5]
    """
    scores = []
    for first, second in zip(truth, prediction, strict=True):
        a = np.asarray(first, dtype=bool)
        b = np.asarray(second, dtype=bool)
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
    truth = truth[box]
    prediction = prediction[box]
    j = np.count_nonzero(truth & prediction) / np.count_nonzero(union[box])
    return j, _boundary_accuracy(_boundary(truth), _boundary(prediction), radius)


def _boundary_accuracy(true_edge: Binary, predicted_edge: Binary, radius: int) -> float:
    if not true_edge.any() and not predicted_edge.any():
        return 1.0
    if not true_edge.any() or not predicted_edge.any():
        return 0.0
    precision = _share_near(predicted_edge, true_edge, radius)
    recall = _share_near(true_edge, predicted_edge, radius)
    if precision + recall == 0:
        return 0.0
    return 2 * precision * recall / (precision + recall)


def _boundary(mask: Binary) -> Binary:
    """Pixels that differ from their right, lower or lower-right neighbour."""
    edge = np.zeros(mask.shape, bool)
    edge[:, :-1] = mask[:, :-1] != mask[:, 1:]
    edge[:-1] |= mask[:-1] != mask[1:]
    edge[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    return edge


def _share_near(edge: Binary, other: Binary, radius: int) -> float:
    """The share of the pixels of `edge` that have a pixel of `other` within `radius`.

    A disc is the union of a few rectangles, and a summed-area table counts what is in each of them.
    """
    padded = cv2.copyMakeBorder(other.view(np.uint8), radius, radius, radius, radius, 0)
    sums = cv2.integral(padded)
    row_length = sums.shape[1]
    table = sums.ravel()
    y, x = np.divmod(np.flatnonzero(edge), edge.shape[1])
    unmatched = (y + radius) * row_length + x + radius  # as indices into the flat table
    for half_height, half_width in _rectangles(radius):
        top = unmatched - half_height * row_length
        bottom = unmatched + (half_height + 1) * row_length
        count_to_top = table[top + half_width + 1] - table[top - half_width]
        count_to_bottom = table[bottom + half_width + 1] - table[bottom - half_width]
        unmatched = unmatched[count_to_bottom == count_to_top]
    return (len(x) - len(unmatched)) / len(x)


@functools.cache
def _rectangles(radius: int) -> list[tuple[int, int]]:
    """The half height and half width of each rectangle that makes up a disc, the largest first."""
    tallest = {}  # for each half width
    for half_height in range(radius + 1):
        half_width = math.isqrt(radius**2 - half_height**2)
        tallest[half_width] = half_height
    rectangles = [(half_height, half_width) for half_width, half_height in tallest.items()]
    return sorted(rectangles, key=math.prod, reverse=True)
