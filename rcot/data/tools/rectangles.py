"""Boxes that may be turned, and how a predicted mask is compared with them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.data.truth import Binary

Size = tuple[int, int]  # height and width
Window = tuple[slice, slice]  # rows and columns
Points = NDArray[np.complex128]  # x + iy, so that a product turns them

SLACK = 1e-6  # pixels: keeps rounding errors from moving an edge across a pixel's centre


@dataclass(frozen=True)
class Rectangle:
    """A box in pixels, turned clockwise about its centre."""

    centre: complex
    width: float
    height: float
    degrees: float = 0

    def __post_init__(self) -> None:
        if not np.isfinite([self.centre, self.width, self.height, self.degrees]).all():
            raise ValueError("a box has a side that is not a number")
        if self.width < 0 or self.height < 0:
            raise ValueError("a box has a negative width or height")

    @classmethod
    def at(
        cls, left: float, top: float, width: float, height: float, degrees: float = 0
    ) -> "Rectangle":
        """`left` and `top` are where its corner is before it is turned."""
        return cls(complex(left + width / 2, top + height / 2), width, height, degrees)

    @classmethod
    def around(cls, points: Points, degrees: float) -> "Rectangle":
        """The smallest one at this angle that holds the points."""
        upright = points / turn(degrees)
        low = complex(upright.real.min(), upright.imag.min())
        high = complex(upright.real.max(), upright.imag.max())
        sides = high - low + complex(4 * SLACK, 4 * SLACK)
        return cls((low + high) / 2 * turn(degrees), sides.real, sides.imag, degrees)

    def pixels(self, size: Size) -> tuple[Window, Binary]:
        """A window of the frame, and the pixels in it whose centres are in the box."""
        corners = np.array([self.width + 1j * self.height, self.width - 1j * self.height]) / 2
        corners *= turn(self.degrees)
        rows = _span(self.centre.imag, abs(corners.imag).max(), size[0])
        columns = _span(self.centre.real, abs(corners.real).max(), size[1])
        y, x = np.ogrid[rows, columns]
        centres = x + 1j * y + complex(0.5 + SLACK, 0.5 + SLACK)
        upright = (centres - self.centre) / turn(self.degrees)
        inside = (abs(upright.real) <= self.width / 2) & (abs(upright.imag) <= self.height / 2)
        return (rows, columns), inside

    def distances(self, points: Points) -> NDArray[np.float64]:
        upright = (points - self.centre) / turn(self.degrees)
        across = np.maximum(abs(upright.real) - self.width / 2, 0)
        down = np.maximum(abs(upright.imag) - self.height / 2, 0)
        return np.hypot(across, down)


def turn(degrees: float) -> complex:
    """The factor that turns a point clockwise about the origin, where y points down."""
    return complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))


def fill(boxes: Sequence[Rectangle], size: Size) -> Binary:
    mask = np.zeros(size, bool)
    for box in boxes:
        window, inside = box.pixels(size)
        mask[window] |= inside
    return mask


def as_boxes(predicted: Binary, true_boxes: Sequence[Rectangle]) -> Binary:
    """A predicted mask as the filled boxes that a labeller would have drawn around it.

    With one true box, that is the box at the same angle around the whole mask. With several, each
    connected part of the mask is shared among the true boxes that it touches, and each share gets a
    box at its true box's angle. A part that touches none gets an upright box.
    """
    size = predicted.shape[0], predicted.shape[1]
    if not predicted.any():
        return predicted
    if len(true_boxes) <= 1:
        degrees = true_boxes[0].degrees if true_boxes else 0
        return fill([Rectangle.around(_ends_of_rows(predicted), degrees)], size)

    _, parts, bounds, _ = cv2.connectedComponentsWithStats(predicted.astype(np.uint8))
    shares: dict[int, list[Points]] = defaultdict(list)  # by the true box's index
    touched: dict[int, list[int]] = defaultdict(list)  # true boxes, by the part's number
    outside = predicted.copy()
    for index, box in enumerate(true_boxes):
        window, inside = box.pixels(size)
        covered = inside & predicted[window]
        outside[window] &= ~inside
        if covered.any():
            shares[index].append(_ends_of_rows(covered) + _corner(window))
        for part in np.unique(parts[window][covered]):
            touched[int(part)].append(index)

    boxes = []
    for part, (left, top, width, height, _) in enumerate(bounds[1:].tolist(), 1):
        if part not in touched:
            boxes.append(Rectangle.at(left, top, width, height))
            continue
        window = slice(top, top + height), slice(left, left + width)
        y, x = np.nonzero(outside[window] & (parts[window] == part))
        points = x + 1j * y + complex(0.5, 0.5) + _corner(window)
        nearest = _nearest(points, true_boxes, touched[part])
        for index in touched[part]:
            shares[index].append(points[nearest == index])
    for index, share in shares.items():
        boxes.append(Rectangle.around(np.concatenate(share), true_boxes[index].degrees))
    return fill(boxes, size)


def _nearest(points: Points, boxes: Sequence[Rectangle], among: Sequence[int]) -> NDArray[np.int_]:
    nearest = np.zeros(len(points), int)
    least = np.full(len(points), np.inf)
    for index in among:
        distances = boxes[index].distances(points)
        nearest[distances < least] = index
        least = np.minimum(least, distances)
    return nearest


def _ends_of_rows(mask: Binary) -> Points:
    """The centres of each row's first and last pixel. A box that holds them holds the mask."""
    rows = np.flatnonzero(mask.any(axis=1))
    first = mask[rows].argmax(axis=1)
    last = mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    return np.concatenate([first + 1j * rows, last + 1j * rows]) + complex(0.5, 0.5)


def _corner(window: Window) -> complex:
    rows, columns = window
    return complex(columns.start, rows.start)


def _span(middle: float, reach: float, length: int) -> slice:
    start = min(max(math.floor(middle - reach), 0), length)
    stop = min(max(math.ceil(middle + reach), start), length)
    return slice(start, stop)
