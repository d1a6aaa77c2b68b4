"""Label Studio's JSON export: brushes, polygons, ellipses and boxes on images, and boxes on video.

Its editor defines what they mean, in web/libs/editor/src/regions. Places and lengths are in percent
of the frame. `image_rotation` only turns the labeller's view.
"""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from pydantic import BaseModel, ConfigDict

from rcot.data.tools import shapes
from rcot.data.tools.rectangles import Rectangle, Size, turn
from rcot.data.tools.shapes import Clip, Clock, Frame, Shape
from rcot.data.truth import Binary
from rcot.video.decoding import MAX_FRAMES

# The fields that place each kind of shape. A region has the first kind whose first field it has.
GEOMETRY = {
    "brush": ("rle", "format"),
    "polygon": ("points", "closed"),
    "ellipse": ("radiusX", "radiusY", "x", "y", "rotation"),
    "box": ("height", "width", "x", "y", "rotation"),
    "track": ("sequence", "framesCount", "duration"),
}
# The kinds of result that describe a region or the whole task, and draw nothing.
DESCRIPTIONS = {"labels", "choices", "taxonomy", "textarea", "rating", "number", "datetime"}
DESCRIPTIONS |= {"relation", "pairwise", "ranker", "timelinelabels"}
HARMLESS = {"score", "confidence", "text", "choices"}
IMAGE = re.compile(r"(?i)\.(jpe?g|png|bmp|tiff?|webp)$")
VIDEO = re.compile(r"(?i)\.(mp4|m4v|mov|webm|mkv|ogv|avi)$")


class Result(BaseModel):
    type: str
    id: str | int | None = None
    value: dict[str, Any] = {}
    to_name: str | None = None
    item_index: int | None = None  # which of its task's images it is on
    original_width: int | None = None
    original_height: int | None = None


class Annotation(BaseModel):
    result: list[Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    completed_by: int | str | dict[str, Any] | None = None

    @property
    def author(self) -> list[str]:
        """Their id, and their email if the export has it."""
        if isinstance(self.completed_by, dict):
            return [str(self.completed_by.get(key, "")).casefold() for key in ("id", "email")]
        return [str(self.completed_by).casefold()]


class Task(BaseModel):
    id: int | str | None = None
    data: dict[str, Any]
    annotations: list[Annotation] = []


class Keyframe(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    frame: int
    enabled: bool  # whether the box goes on after it
    x: float
    y: float
    width: float
    height: float
    rotation: float = 0


@dataclass
class Region:
    """The results that have one id: a shape, and what describes it."""

    type: str = ""
    labels: list[str] = field(default_factory=list)
    value: dict[str, Any] = field(default_factory=dict)
    image: int = 0
    size: Size | None = None

    @property
    def kind(self) -> str | None:
        return next((kind for kind, names in GEOMETRY.items() if names[0] in self.value), None)


def read_label_studio(tasks: Sequence[Task], annotator: str | None) -> list[Clip]:
    clips = []
    paths: list[str] = []
    images: list[tuple[list[Region], str]] = []  # each one's regions, and its fault
    for task in tasks:
        annotations = _annotations(task, annotator)
        if not annotations:
            continue
        results = annotations[0].result
        regions = _regions(task, results)
        fault = _disagreement(task, annotations)
        media = _media(task, results)
        if VIDEO.search(media[0]) or any(region.kind == "track" for region in regions):
            clips.append(_read_video(media[0], regions, fault))
            continue
        if any(region.image not in range(len(media)) for region in regions):
            raise ValueError(f"task {task.id} has a region on an image that it lacks")
        for index, path in enumerate(media):
            paths.append(path)
            images.append(([region for region in regions if region.image == index], fault))

    frames = []
    for (folder, name), (regions, fault) in zip(shapes.original_paths(paths), images, strict=True):
        size = next((region.size for region in regions if region.size), None)
        frames.append((folder, Frame(name, list(map(_read_shape, regions)), size, fault)))
    return clips + shapes.clips_of_images(frames)


def _annotations(task: Task, annotator: str | None) -> list[Annotation]:
    submitted = [each for each in task.annotations if not each.was_cancelled]
    if annotator:
        submitted = [each for each in submitted if annotator.casefold() in each.author]
    return [each for each in submitted if each.ground_truth] or submitted


def _disagreement(task: Task, annotations: Sequence[Annotation]) -> str:
    if all(each.result == annotations[0].result for each in annotations[1:]):
        return ""
    authors = ", ".join(each.author[-1] or each.author[0] for each in annotations)
    return (
        f"task {task.id} has several annotations, by {authors}; name one in the table's "
        "`annotator` column, or mark one as ground truth"
    )


def _media(task: Task, results: Sequence[Result]) -> list[str]:
    """The path of the task's video or image, or those of its list of images."""
    columns = {}
    for key, value in task.data.items():
        urls = value if isinstance(value, list) else [value]
        if urls and all(isinstance(url, str) for url in urls):
            columns[key] = [_path(url) for url in urls]
    media = [key for key, paths in columns.items() if IMAGE.search(paths[0])]
    media += [key for key, paths in columns.items() if VIDEO.search(paths[0])]
    labelled = {each.to_name for each in results if each.to_name and each.type not in DESCRIPTIONS}
    if len(labelled) <= 1:
        for keys in (media, labelled, {"image", "video"}, columns):
            candidates = [key for key in keys if key in columns]
            if len(candidates) == 1:
                return columns[candidates[0]]
    raise ValueError(f"task {task.id} does not have one image or video; its data: {[*task.data]}")


def _path(url: str) -> str:
    """A local file's path is in the query."""
    parts = urlsplit(url)
    local = parse_qs(parts.query.replace("+", "%2B")).get("d")
    return local[0] if local else unquote(parts.path)


def _regions(task: Task, results: Sequence[Result]) -> list[Region]:
    regions: dict[object, Region] = {}
    for position, result in enumerate(results):
        region = regions.setdefault((position,) if result.id is None else result.id, Region())
        value = {}
        for key, given in result.value.items():
            if key.endswith("labels"):
                region.labels += map(str, given if isinstance(given, list) else [given])
            else:
                value[key] = given
        if result.type in DESCRIPTIONS:
            continue
        if region.type and (region.value, region.image) != (value, result.item_index or 0):
            raise ValueError(f"two shapes of task {task.id} have the id {result.id}")
        region.type = result.type
        region.value = value
        region.image = result.item_index or 0
        if result.original_height and result.original_width:
            region.size = result.original_height, result.original_width
    return [region for region in regions.values() if region.type]


def _read_shape(region: Region) -> Shape:
    labels = tuple(region.labels)
    if region.kind is None:
        return Shape("other", partial(shapes.cannot_draw, region.type), labels)
    kind = region.kind
    return Shape("box" if kind == "box" else "area", partial(_draw, kind, region.value), labels)


def _read_video(path: str, regions: Sequence[Region], fault: str) -> Clip:
    """Frames and tracks count from 1."""
    folder, file_name = shapes.original_paths([path])[0]
    file = PurePosixPath(folder, file_name)
    names = str(file.with_suffix("")), str(file)
    tracks = [region for region in regions if region.kind == "track"]
    if len(tracks) < len(regions):
        fault = fault or "a region of the video has no keyframes"
    if len({track.value["framesCount"] for track in tracks}) > 1:
        fault = fault or "its tracks count different numbers of frames"
    if any(int(track.value["framesCount"]) > MAX_FRAMES for track in tracks):
        fault = fault or f"it has over {MAX_FRAMES} frames"
    if fault or not tracks:
        return Clip(names, [Frame(1, fault=fault)], first=1, is_sparse=True)

    length = int(tracks[0].value["framesCount"])
    frames = {number: Frame(number) for number in range(1, length + 1)}
    for id_, track in enumerate(tracks, 1):
        labels = tuple(track.labels)
        if any("height" not in keyframe for keyframe in track.value["sequence"]):
            unknown = Shape("other", partial(shapes.cannot_draw, track.type), labels, id_)
            frames[1].shapes.append(unknown)
            continue
        keyframes = [Keyframe.model_validate(keyframe) for keyframe in track.value["sequence"]]
        for number, box in _interpolate(keyframes, length):
            frames[number].shapes.append(Shape("box", partial(_draw, "box", box), labels, id_))
    return Clip(names, list(frames.values()), first=1, clock=_clock(tracks))


def _clock(tracks: Sequence[Region]) -> Clock:
    """The editor divides a keyframe's number by the project's `frameRate` to give its `time`.

    That rate is known only if the times and the duration all agree on it. The keyframes that an
    export interpolates are marked `auto`, and have rounded times.
    """
    seconds = tracks[0].value.get("duration") or 0
    keyframes = [keyframe for track in tracks for keyframe in track.value["sequence"]]
    rates = [k["frame"] / k["time"] for k in keyframes if k.get("time") and not k.get("auto")]
    if not rates or not math.isclose(min(rates), max(rates), rel_tol=1e-6):
        return Clock(seconds, None)
    if abs(seconds * rates[0] - tracks[0].value["framesCount"]) > 1:
        return Clock(seconds, None)
    return Clock(seconds, rates[0])


def _interpolate(
    keyframes: Sequence[Keyframe], length: int
) -> Iterator[tuple[int, dict[str, float]]]:
    """The box on each frame that has it.

    From an enabled keyframe it moves evenly to the next, and turns the shorter way. After the
    last one, if that is enabled, it stays where it is.
    """
    ordered = sorted(keyframes, key=lambda keyframe: keyframe.frame)
    for index, start in enumerate(ordered):
        if index + 1 < len(ordered):
            end = ordered[index + 1]
        else:
            end = start.model_copy(update={"frame": max(length, start.frame) + 1})
        if end.frame == start.frame:
            raise ValueError(f"a track has two keyframes on frame {start.frame}")
        stop = end.frame if start.enabled else start.frame + 1
        swing = 180 - (180 - (end.rotation - start.rotation)) % 360  # above -180, and up to 180
        for number in range(max(start.frame, 1), min(stop, length + 1)):
            share = (number - start.frame) / (end.frame - start.frame)
            box = {"rotation": start.rotation + swing * share}
            for name in ("x", "y", "width", "height"):
                box[name] = getattr(start, name) * (1 - share) + getattr(end, name) * share
            yield number, box


def _draw(kind: str, value: Mapping[str, Any], size: Size) -> Binary | Rectangle:
    def in_pixels(across: str, down: str) -> complex:
        return complex(value[across] * size[1] / 100, value[down] * size[0] / 100)

    degrees = value.get("rotation") or 0
    harmless = HARMLESS if degrees else HARMLESS | {"rotation"}
    shapes.refuse_unknown(value.keys() - set(GEOMETRY[kind]) - harmless)
    if kind == "brush":
        return _decode_brush(value["rle"], size)
    if kind == "polygon":
        if value.get("closed") is False:
            raise ValueError("a polygon was not closed")
        return shapes.polygons([np.multiply(value["points"], size[::-1]) / 100], size)
    if kind == "ellipse":
        radii = in_pixels("radiusX", "radiusY")
        return shapes.ellipse(in_pixels("x", "y"), (radii.real, radii.imag), degrees, size)
    # A box turns about the corner at x and y. One that was dragged backwards has a negative side.
    diagonal = in_pixels("width", "height")
    centre = in_pixels("x", "y") + diagonal / 2 * turn(degrees)
    return Rectangle(centre, abs(diagonal.real), abs(diagonal.imag), degrees)


def _decode_brush(packed: Sequence[int], size: Size) -> Binary:
    """RGBA bytes, packed as bits: their count, a value's width, and four widths for a run's length.

    Each run is then a flag for "one value repeats", a choice of width, its length and its values.
    """
    digits = np.unpackbits(np.frombuffer(bytes(packed), np.uint8)) + ord("0")
    bits = io.BytesIO(digits.tobytes())

    def take(width: int) -> int:
        taken = bits.read(width)
        if len(taken) < width:
            raise ValueError("a brush's rle is cut off")
        return int(taken, 2)

    count = take(32)
    value_width = take(5) + 1
    length_widths = [take(4) + 1 for _ in range(4)]
    if count != 4 * size[0] * size[1] or value_width > 8:
        raise ValueError(f"a brush's rle is not of {shapes.size_text(size)} pixels")
    values = bytearray()
    while len(values) < count:
        repeats = take(1)
        length = take(length_widths[take(2)]) + 1
        if repeats:
            values += bytes([take(value_width)]) * length
        else:
            values += bytes(take(value_width) for _ in range(length))
    alpha = np.frombuffer(values, np.uint8)[3:count:4].reshape(size)
    return alpha > alpha.max() / 2
