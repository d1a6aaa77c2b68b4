"""CVAT's own XML, "for images" and "for video"."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import PurePath
from xml.etree.ElementTree import Element

import numpy as np

from rcot.data.tools import shapes
from rcot.data.tools.shapes import Labelled, Shape, Size
from rcot.data.truth import Binary, decode
from rcot.video.decoding import MAX_FRAMES


def read_cvat(root: Element) -> Iterator[Labelled]:
    for image in root.iterfind("image"):
        drawn = [_shape(each, each, "track_id") for each in image if each.tag != "tag"]
        size = int(image.attrib["height"]), int(image.attrib["width"])
        yield shapes.on_image(image.attrib["name"], drawn, size)
    if root.find("image") is None:
        yield from _tracks(root)


def _tracks(root: Element) -> Iterator[Labelled]:
    """CVAT writes every frame of a track, not only its keyframes."""

    def meta(name: str, default: str = "") -> str:
        return root.findtext(f"meta//{name}") or default

    if root.tag != "annotations" or not meta("size"):
        raise ValueError("it has no meta/size, so CVAT did not write it")
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise ValueError("it holds the tracks of several tasks; export each task by itself")
    step = int(re.sub(r"\D", "", meta("frame_filter")) or 1)
    first = int(meta("start_frame", "0"))
    stop = min(int(meta("stop_frame", str(first + step * int(meta("size")) - 1))), MAX_FRAMES) + 1
    height, width = (int(meta(f"original_size/{side}", "0")) for side in ("height", "width"))
    video, size = PurePath(meta("source")).stem, (height, width) if width else None
    frames = {frame: Labelled(video, frame, [], size) for frame in range(first, stop, step)}
    for track in root.iterfind("track"):
        for each in track.iterfind("*[@frame]"):
            if each.get("outside") != "1":
                frames[int(each.attrib["frame"])].shapes.append(_shape(each, track, "id"))
    yield from frames.values()


def _shape(element: Element, owner: Element, key: str) -> Shape:
    track = owner.get(key) or element.findtext("attribute[@name='track_id']")
    draw = partial(_draw, element.tag, element.attrib)
    return Shape(owner.get("label", ""), int(track) if track else None, draw, element.tag == "box")


def _draw(kind: str, given: Mapping[str, str], size: Size) -> Binary:
    def numbers(*names: str) -> list[float]:
        return [float(number) for name in names for number in re.split("[,;]", given[name])]

    degrees = float(given.get("rotation", 0))
    if kind == "box":
        return shapes.box(numbers("xtl", "ytl", "xbr", "ybr"), size, degrees)
    if kind == "polygon":
        return shapes.polygons([numbers("points")], size)
    if kind == "ellipse":
        return shapes.ellipse(numbers("cx", "cy"), numbers("rx", "ry"), size, degrees)
    if kind != "mask":
        shapes.unknown(kind, size)
    left, top, width, height = map(int, numbers("left", "top", "width", "height"))
    # The runs go row by row within that rectangle, where COCO's go column by column.
    inside = decode({"size": [width, height], "counts": list(map(int, numbers("rle")))}, "a mask").T
    mask = np.zeros(size, bool)
    if min(left, top) < 0 or (room := mask[top:, left:][:height, :width]).shape != inside.shape:
        raise ValueError("a mask runs past the edge of the frame")
    room[:] = inside
    return mask
