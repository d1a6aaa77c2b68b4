"""What a labelling tool's export comes down to: shapes on frames."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NoReturn

import cv2
import numpy as np

from rcot.data.truth import Binary, decode

Size = tuple[int, int]  # height and width


@dataclass(frozen=True)
class Shape:
    """`draw` is given the frame's size, and raises `ValueError` if the shape is faulty."""

    label: str
    track: int | None
    draw: Callable[[Size], Binary]
    is_box: bool = False


@dataclass(frozen=True)
class Labelled:
    """One frame that somebody has labelled, by its name or by its position from 0.

    `size` and `length` are those that the tool took the video to have.
    """

    video: str
    frame: str | int
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    length: int | None = None


def on_image(path: str, shapes: list[Shape], size: Size | None) -> Labelled:
    """The image's folder names its video. What Label Studio and Roboflow add to a name is cut."""
    image = PurePosixPath(path.replace("\\", "/"))
    name = re.sub(r"(?i)\.(jpe?g|png|bmp|tiff?|webp)$", "", image.name)
    name = re.sub(r"^[0-9a-f]{8}-|_(jpe?g|png)\.rf\.\w+$", "", name)
    return Labelled(image.parent.name, name, shapes, size)


def polygons(rings: Sequence[Any], size: Size) -> Binary:
    """Each is x and y in turn, in pixels."""
    from pycocotools import mask

    flat = [np.asarray_chkfinite(ring, float).reshape(-1, 2).ravel() for ring in rings]
    if any(abs(ring).max(initial=0) > 10 * max(size) for ring in flat):
        raise ValueError("a shape lies far outside the frame")
    if not (drawn := [ring.tolist() for ring in flat if len(ring) >= 6]):
        raise ValueError("a polygon has fewer than three points")
    return decode(mask.merge(mask.frPyObjects(drawn, *size)), "a polygon")


def box(corners: Sequence[float], size: Size, degrees: float = 0) -> Binary:
    """It is turned clockwise about its centre."""
    x0, y0, x1, y1 = map(float, corners)
    if not (x0 <= x1 and y0 <= y1):
        raise ValueError("a box has a negative width or height")
    centre, sides = ((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0)
    return polygons([cv2.boxPoints((centre, sides, degrees))], size)


def ellipse(centre: Sequence[float], radii: Sequence[float], size: Size, degrees: float) -> Binary:
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    ring = (radii[0] * np.cos(angles) + 1j * radii[1] * np.sin(angles)) * 1j ** (degrees / 90)
    return polygons([np.column_stack([ring.real, ring.imag]) + centre], size)


def unknown(kind: str, size: Size) -> NoReturn:
    raise ValueError(f"a shape of the kind {kind[:40]!r} cannot be made into a mask")
