"""Label Studio's JSON export: brushes, polygons and boxes on images, and boxes on video."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import numpy as np

from rcot.data.tools import shapes
from rcot.data.tools.shapes import Labelled, Shape, Size
from rcot.data.truth import Binary
from rcot.video.decoding import MAX_FRAMES

BOX = ("x", "y", "width", "height")  # in percent of the frame


def read_label_studio(tasks: Sequence[dict[str, Any]]) -> Iterator[Labelled]:
    for task in tasks:
        if "data" not in task:
            raise ValueError("its entries are not Label Studio's tasks; export JSON, not JSON-MIN")
        done = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
        if len(done := [each for each in done if each.get("ground_truth")] or done) > 1:
            raise ValueError(f"task {task['id']} has several annotations; mark one as ground truth")
        if not done:
            continue
        data = task["data"]
        url = data.get("image") or data.get("video") or next(iter(data.values()))
        path = unquote(url.rpartition("?d=")[2].partition("?")[0])
        regions: dict[Any, dict[str, Any]] = {}  # a region's label may be in an entry of its own
        for number, entry in enumerate(done[0]["result"]):
            merged = regions.setdefault(entry.get("id", number), {})
            merged |= {"type": entry["type"]} | entry.get("value", {})
            if entry.get("original_width"):
                merged["size"] = int(entry["original_height"]), int(entry["original_width"])
        if tracks := [region for region in regions.values() if "sequence" in region]:
            yield from _tracks(PurePath(str(shapes.on_image(path, [], None).frame)).stem, tracks)
        else:
            drawn = [region for region in regions.values() if "size" in region]
            own = [_shape(region, None, region) for region in drawn]
            yield shapes.on_image(path, own, drawn[0]["size"] if drawn else None)


def _tracks(video: str, regions: Sequence[dict[str, Any]]) -> list[Labelled]:
    """Tracks count from 1. A box moves evenly from an `enabled` keyframe to the next one."""
    length = min(int(regions[0]["framesCount"]), MAX_FRAMES)
    frames = [Labelled(video, frame, length=length) for frame in range(length)]
    for track, region in enumerate(regions, 1):
        keys = sorted(region["sequence"], key=lambda key: key["frame"])
        for key, later in pairwise([*keys, keys[-1] | {"frame": length + 1}]):
            first, steps = int(key["frame"]), int(later["frame"] - key["frame"])
            for step, frame in enumerate(frames[first - 1 :][: steps if key["enabled"] else 1]):
                place = {name: key[name] + (later[name] - key[name]) * step / steps for name in BOX}
                frame.shapes.append(_shape(region, track, key | place))
    return frames


def _shape(region: dict[str, Any], track: int | None, value: dict[str, Any]) -> Shape:
    labels = (own[0] for key, own in region.items() if key.endswith("labels") and own)
    is_box = all(name in value for name in BOX) and "radiusX" not in value
    return Shape(str(next(labels, "")), track, partial(_draw, value, is_box), is_box)


def _draw(value: dict[str, Any], is_box: bool, size: Size) -> Binary:
    scale, degrees = np.array(size[::-1]) / 100, value.get("rotation", 0)
    if "rle" in value:
        return _brush(value["rle"], size)
    if "points" in value:
        return shapes.polygons([value["points"] * scale], size)
    if "radiusX" in value:
        radii = [value["radiusX"], value["radiusY"]] * scale
        return shapes.ellipse([value["x"], value["y"]] * scale, radii, size, degrees)
    if not is_box:
        shapes.unknown(value["type"], size)
    corner, sides = np.reshape([value[name] for name in BOX], (2, 2)) * scale
    half = complex(*sides) / 2 * 1j ** (degrees / 90)  # it turns about its top-left corner
    centre = corner + np.array([half.real, half.imag])
    return shapes.box([*(centre - sides / 2), *(centre + sides / 2)], size, degrees)


def _brush(packed: Sequence[int], size: Size) -> Binary:
    """RGBA bytes, packed as bits: their count, a value's width, and four widths for a run's length.
    Each run is then a flag for "one value repeats", a choice of width, its length and its values.
    """
    bits = io.BytesIO((np.unpackbits(np.frombuffer(bytes(packed), np.uint8)) + ord("0")).tobytes())

    def take(width: int) -> int:
        if len(digits := bits.read(width)) < width:
            raise ValueError("a brush's rle is cut off")
        return int(digits, 2)

    count, width, widths = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if count != 4 * size[0] * size[1] or width > 8:
        raise ValueError(f"a brush's rle is not of {size[1]}x{size[0]} pixels")
    values = bytearray()
    while len(values) < count:
        repeats, length = take(1), take(widths[take(2)]) + 1
        values += (
            bytes([take(width)]) * length if repeats else bytes(take(width) for _ in range(length))
        )
    alpha = np.frombuffer(values, np.uint8)[3:count:4].reshape(size)
    return alpha > alpha.max() / 2
