"""What every labelling tool's export comes down to: clips, their frames, and shapes on those."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal, NoReturn

import numpy as np

from rcot.data.tools.rectangles import Rectangle, Size, fill, turn
from rcot.data.truth import Binary, decode

Numbering = Literal["natural", "lexicographical", "name"]


@dataclass(frozen=True, eq=False)
class Shape:
    """One shape on one frame.

    `draw` is given the frame's size, and raises `ValueError` if the shape is faulty. It is called
    only for the shapes that decide a target's mask, so a fault in another one does no harm.
    """

    # "other" has no area that rcot can draw. "skipped" marks a frame that its track passes over.
    kind: Literal["area", "box", "other", "skipped"]
    draw: Callable[[Size], Binary | Rectangle]
    labels: tuple[str, ...] = ()
    track: int | None = None
    group: int | None = None
    layer: int = 0  # an area hides the areas on lower layers
    is_hole: bool = False  # it is no object, and erases the areas under it
    is_ignored: bool = False  # it is no object, and what is predicted in it does not count
    is_lone: bool = False  # its track id belongs to no other frame

    def mask(self, size: Size) -> Binary:
        drawn = self.draw(size)
        if isinstance(drawn, Rectangle):
            return fill([drawn], size)
        if drawn.shape != size:
            raise ValueError(f"a mask is {size_text(drawn.shape)}, not {size_text(size)}")
        return drawn


@dataclass(frozen=True)
class Frame:
    """A labelled frame, by its image's name or by its number.

    `size` is the one that the tool took it to have. `fault` says why it cannot be used.
    """

    key: str | int
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    fault: str = ""


@dataclass(frozen=True)
class Clock:
    """How a tool that does not count a video's frames divided its length into frames of its own."""

    seconds: float  # 0 if the export does not say
    rate: float | None  # frames a second, if the export says


@dataclass(frozen=True)
class Clip:
    """The labelled frames of one video. `names` are the paths that the export knows it by."""

    names: tuple[str, ...]
    frames: list[Frame]
    numberings: tuple[Numbering, ...] = ("natural",)  # what its frames' numbers may mean
    first: int = 0  # the number of the first frame, where frames are counted
    length: int | None = None  # the frames that the tool took the video to have
    clock: Clock | None = None
    is_sparse: bool = False  # the frames that are not listed are labelled too, as empty


def clips_of_images(images: Iterable[tuple[str, Frame]], name: str = "") -> list[Clip]:
    """A clip for each folder, given each image's folder and frame.

    `name` is what the export calls the video, apart from its images' paths.
    """
    folders: dict[str, list[Frame]] = {}
    for folder, frame in images:
        folders.setdefault(folder, []).append(frame)
    return [Clip((folder, name), frames) for folder, frames in folders.items()]


def original_paths(paths: Sequence[str]) -> list[tuple[str, str]]:
    """Each image's folder and its name, without a suffix or what Label Studio and Roboflow add."""
    files = [PurePosixPath(path.replace("\\", "/")) for path in paths]
    # Label Studio puts eight random hexadecimal digits before a name. A date has no letters.
    marks = [re.match(r"[0-9a-f]{8}(-|__)", file.name) for file in files]
    all_marked = all(marks) and any(mark and re.search("[a-f]", mark[0]) for mark in marks)
    originals = []
    for file, mark in zip(files, marks, strict=True):
        folder = "/".join(part for part in file.parent.parts if part not in ("/", ".."))
        name = file.name
        was_uploaded = re.search(r"(^|/)upload(/\d+)?$", folder)
        if mark and (all_marked or was_uploaded):
            name = name[mark.end() :]
            folder = re.sub(r"(^|.*/)(upload|images)(/\d+)?$", "", folder)
        name = re.sub(r"(?i)\.(jpe?g|png|bmp|tiff?|webp)$", "", name)
        name = re.sub(r"_(jpe?g|png)\.rf\.\w+$", "", name)
        originals.append((folder, name))
    return originals


def polygons(rings: Sequence[Any], size: Size) -> Binary:
    """Each ring is x and y in turn, in pixels."""
    from pycocotools import mask

    drawable = []
    for ring in rings:
        points = np.asarray_chkfinite(ring, float).reshape(-1, 2)
        if abs(points).max(initial=0) > 10 * max(size):
            raise ValueError("a shape lies far outside the frame")
        if len(points) >= 3:
            drawable.append(points.ravel().tolist())
    if not drawable:
        raise ValueError("a polygon has fewer than three points")
    return decode(mask.merge(mask.frPyObjects(drawable, *size)), "a polygon")


def ellipse(centre: complex, radii: Sequence[float], degrees: float, size: Size) -> Binary:
    """It is turned clockwise about its centre."""
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    upright = radii[0] * np.cos(angles) + 1j * radii[1] * np.sin(angles)
    ring = upright * turn(degrees) + centre
    return polygons([np.column_stack([ring.real, ring.imag])], size)


def cannot_draw(kind: str, size: Size) -> NoReturn:
    raise ValueError(f"a shape of the kind {kind[:40]!r} cannot be made into a mask")


def refuse_unknown(fields: Iterable[str]) -> None:
    """A field that the reader does not know could move the shape."""
    unknown = sorted(fields)
    if unknown:
        raise ValueError(f"a shape has the field {unknown[0][:40]!r}, which rcot does not know")


def size_text(size: Sequence[int]) -> str:
    return f"{size[1]}x{size[0]}"
