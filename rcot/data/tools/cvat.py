"""CVAT's own XML, "for images" and "for video", of a job, a task or a project.

CVAT writes it in cvat/apps/dataset_manager: formats/cvat.py has the shapes, and bindings.py has
the frames' numbers and names.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from xml.etree.ElementTree import Element

import numpy as np

from rcot.data.tools import shapes
from rcot.data.tools.rectangles import Rectangle, Size
from rcot.data.tools.shapes import Clip, Frame, Numbering, Shape
from rcot.data.truth import Binary, decode
from rcot.video.decoding import MAX_FRAMES

# The attributes that place each kind of shape, and those that any shape may have.
GEOMETRY = {
    "box": {"xtl", "ytl", "xbr", "ybr", "rotation"},
    "ellipse": {"cx", "cy", "rx", "ry", "rotation"},
    "polygon": {"points"},
    "mask": {"rle", "left", "top", "width", "height"},
}
COMMON = {"label", "source", "score", "id", "track_id", "group_id", "z_order"}
COMMON |= {"frame", "keyframe", "outside", "occluded"}

# What a frame's number may mean, by the task's mode. The XML does not say how a task of images was
# sorted. A folder of a video's frames may hold only some of them, under their numbers.
OF_IMAGES: tuple[Numbering, ...] = ("natural", "lexicographical")
OF_VIDEO: tuple[Numbering, ...] = ("natural", "name")


@dataclass(frozen=True)
class Task:
    """What the XML's `meta` says of a task or a job."""

    names: tuple[str, ...]  # its video's, with and without the suffix, or else its own
    mode: str  # "annotation" for images, and "interpolation" for a video
    frames: range
    offset: int  # a project numbers its tasks' frames one after another
    size: Size | None
    is_job: bool


def read_cvat(root: Element) -> list[Clip]:
    if root.tag != "annotations":
        raise ValueError("it has no <annotations>, so CVAT did not write it")
    kinds = {element.tag for element in root} - {"version", "meta"}
    if kinds - {"image", "track"}:
        raise ValueError(f"rcot does not know its <{min(kinds - {'image', 'track'})}>")
    if kinds == {"image", "track"}:
        raise ValueError("it has both images and tracks; export CVAT for images, or for video")
    tasks = _read_tasks(root)
    if "image" in kinds:
        return _read_images(root.findall("image"), tasks)
    if not tasks:
        raise ValueError("it has no meta/size, so CVAT did not write it")
    tracks = _by_task(root.findall("track"), tasks)
    return [_read_tracks(tracks[id_], task) for id_, task in tasks.items()]


def _read_tasks(root: Element) -> dict[str, Task]:
    """By their ids."""
    described = [*root.findall("meta/project/tasks/task"), *root.findall("meta/task")]
    tasks = {}
    offsets: dict[str, int] = defaultdict(int)  # each subset starts again from 0
    for meta in described or root.findall("meta/job"):
        if not meta.findtext("size"):
            continue
        frames = _frame_range(meta)
        subset = meta.findtext("subset", "")
        source = meta.findtext("source") or root.findtext("meta/source")
        names = (PurePath(source).stem, source) if source else (meta.findtext("name", ""),)
        size = _size(meta) or _size(root.find("meta"))
        mode = meta.findtext("mode") or ("interpolation" if source else "")
        task = Task(names, mode, frames, offsets[subset], size, is_job=meta.tag == "job")
        id_ = meta.findtext("id", "")
        if id_ in tasks:
            raise ValueError(f"two of its tasks have the id {id_!r}")
        tasks[id_] = task
        offsets[subset] += frames.start + frames.step * len(frames)
    return tasks


def _frame_range(meta: Element) -> range:
    frame_filter = (meta.findtext("frame_filter") or "").strip() or "step=1"
    step_given = re.fullmatch(r"step\s*=\s*([1-9]\d*)", frame_filter)
    if not step_given:
        raise ValueError(f"rcot does not know the frame filter {frame_filter[:40]!r}")
    step = int(step_given[1])
    first = int(meta.findtext("start_frame") or 0)
    count = int(meta.findtext("size", ""))
    last = int(meta.findtext("stop_frame") or 0) or first + step * (count - 1)
    if last > MAX_FRAMES:
        raise ValueError(f"it has over {MAX_FRAMES} frames")
    return range(first, last + 1, step)


def _size(meta: Element | None) -> Size | None:
    size = None if meta is None else meta.find("original_size")
    if size is None:
        return None
    return int(size.findtext("height", "")), int(size.findtext("width", ""))


def _by_task(elements: Sequence[Element], tasks: Mapping[str, Task]) -> dict[str, list[Element]]:
    """Only a project's images and tracks name their task."""
    if len(tasks) <= 1:
        return {next(iter(tasks), ""): list(elements)}
    by_task: dict[str, list[Element]] = {id_: [] for id_ in tasks}
    for element in elements:
        id_ = element.attrib["task_id"]
        if id_ not in tasks:
            raise ValueError(f"it does not describe task {id_}")
        by_task[id_].append(element)
    return by_task


def _read_images(images: Sequence[Element], tasks: Mapping[str, Task]) -> list[Clip]:
    clips = []
    taken: set[tuple[str, str, str]] = set()  # the subset, folder and name of earlier tasks' images
    for id_, elements in _by_task(images, tasks).items():
        task = tasks.get(id_)
        paths = shapes.original_paths([image.attrib["name"] for image in elements])
        frames = []
        names = set()
        for image, (folder, name) in zip(elements, paths, strict=True):
            subset = image.get("subset", "")
            names.add((subset, folder, name))
            # A project adds _1, _2 and so on to a name that an earlier task has too.
            unmarked = re.sub(r"_\d+$", "", name)
            if (subset, folder, unmarked) in taken:
                name = unmarked
            frames.append((folder, _read_image(image, name)))
        taken |= names
        if task and task.mode == "interpolation":
            numbered = [_by_number(frame, task) for _, frame in frames]
            clips.append(Clip(task.names, numbered, OF_VIDEO))
        else:
            clips += shapes.clips_of_images(frames, task.names[0] if task else "")
    return clips


def _read_image(image: Element, name: str) -> Frame:
    drawn = []
    for element in image:
        if element.tag not in ("tag", "attribute") and not _is_outside(element):
            track = element.get("track_id") or element.findtext("attribute[@name='track_id']")
            drawn.append(_read_shape(element, element, track))
    size = None
    if image.get("width"):
        size = int(image.attrib["height"]), int(image.attrib["width"])
    return Frame(name, drawn, size)


def _by_number(frame: Frame, task: Task) -> Frame:
    """CVAT calls a video's frames frame_000000 and so on."""
    number = re.fullmatch(r"frame_(\d+)", str(frame.key))
    return replace(frame, key=int(number[1]) - task.offset) if number else frame


def _read_tracks(tracks: Sequence[Element], task: Task) -> Clip:
    frames = {number: Frame(number, [], task.size) for number in task.frames}
    ids = set()
    for track in tracks:
        if track.attrib["id"] in ids:
            raise ValueError(f"two tracks have the id {track.attrib['id']}")
        ids.add(track.attrib["id"])
        for number, shape in _read_track(track, task):
            if number not in frames:
                raise ValueError(f"track {shape.track} is on frame {number}, which its task lacks")
            frames[number].shapes.append(shape)

    # A deleted frame is not recorded as such, but every track passes over it.
    kept = [f for f in frames.values() if {shape.kind for shape in f.shapes} != {"skipped"}]
    if task.mode == "interpolation":
        return Clip(task.names, kept, OF_VIDEO)
    length = None
    if task.mode == "annotation" and not task.is_job and task.frames.step == 1:
        length = task.frames.stop
    return Clip(task.names, kept, OF_IMAGES, length=length)


def _read_track(track: Element, task: Task) -> Iterator[tuple[int, Shape]]:
    """CVAT writes a track on every frame, up to one on which it is `outside`.

    It writes a shape that is in no track, as a painted mask always is, as a track of one frame.
    """
    elements = {}
    for element in track:
        if element.tag == "attribute":
            continue
        number = int(element.attrib["frame"]) - task.offset
        if number in elements:
            raise ValueError(f"track {track.attrib['id']} has two shapes on frame {number}")
        elements[number] = element
    numbers = sorted(elements)
    is_lone = sum(not _is_outside(element) for element in elements.values()) == 1
    end = numbers[-1] if is_lone else task.frames.stop
    for number, following in zip(numbers, [*numbers[1:], end], strict=False):
        element = elements[number]
        if _is_outside(element):
            continue
        shape = replace(_read_shape(element, track, track.attrib["id"]), is_lone=is_lone)
        yield number, shape
        if "keyframe" in element.attrib:  # without keyframes, a track is only where it is drawn
            step = task.frames.step
            for skipped in range(number + step, min(following, task.frames.stop), step):
                yield skipped, replace(shape, kind="skipped")


def _is_outside(element: Element) -> bool:
    outside = element.get("outside", "0")
    if outside not in ("0", "1"):
        raise ValueError(f"`outside` must be 0 or 1, not {outside[:40]!r}")
    return outside == "1"


def _read_shape(element: Element, owner: Element, track: str | None) -> Shape:
    """The `owner` is the shape's track, or else the shape itself."""
    label = owner.get("label", "")
    shape = Shape(
        kind="box" if element.tag == "box" else "area",
        draw=partial(_draw, element.tag, element.attrib),
        labels=(label,),
        track=int(float(track)) if track else None,
        group=int(owner.get("group_id") or 0) or None,
        layer=int(element.get("z_order") or 0),
        is_hole=label.casefold() == "background",
    )
    if element.tag not in GEOMETRY:
        return replace(shape, kind="other", draw=partial(shapes.cannot_draw, element.tag))
    return shape


def _draw(kind: str, attributes: Mapping[str, str], size: Size) -> Binary | Rectangle:
    def numbers(*names: str) -> list[float]:
        return [float(number) for name in names for number in re.split("[,;]", attributes[name])]

    degrees = float(attributes.get("rotation", 0))
    harmless = COMMON if degrees else COMMON | {"rotation"}
    shapes.refuse_unknown(attributes.keys() - GEOMETRY[kind] - harmless)
    if kind == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        return Rectangle.at(left, top, right - left, bottom - top, degrees)
    if kind == "polygon":
        return shapes.polygons([numbers("points")], size)
    if kind == "ellipse":
        x, y = numbers("cx", "cy")
        return shapes.ellipse(complex(x, y), numbers("rx", "ry"), degrees, size)

    left, top, width, height = map(int, numbers("left", "top", "width", "height"))
    if min(left, top) < 0 or top + height > size[0] or left + width > size[1]:
        raise ValueError("a mask runs past the edge of the frame")
    # The runs go row by row within that rectangle, where COCO's go column by column.
    runs = [int(run) for run in numbers("rle")]
    transposed = decode({"size": [width, height], "counts": runs}, "a mask")
    mask = np.zeros(size, bool)
    mask[top : top + height, left : left + width] = transposed.T
    return mask
