"""COCO's JSON, with an entry for each image, and YouTube-VIS's, with one for each video."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from rcot.data.tools import shapes
from rcot.data.tools.rectangles import Rectangle, Size
from rcot.data.tools.shapes import Clip, Frame, Shape
from rcot.data.truth import Binary, decode

Id = int | str

# COCO lets a file add any field. Other tools use these to move or turn a shape.
GEOMETRY_OF_OTHERS = {"angle", "rotation", "rbox", "rbbox", "obb", "segments_info"}


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    id: Id


class Category(Entry):
    name: str


class Sized(Entry):
    width: int | None = None
    height: int | None = None

    @property
    def size(self) -> Size | None:
        return (self.height, self.width) if self.height and self.width else None


class Image(Sized):
    file_name: str
    video_id: Id | None = None


class Video(Sized):
    name: str = ""
    file_names: list[str] = []


class Attributes(BaseModel):
    """Those that CVAT and Datumaro add. CVAT gives every shape `occluded`."""

    track_id: int | None = None
    rotation: float = 0
    occluded: Any = None
    outside: bool = False
    ignored: bool = False


class Annotation(BaseModel):
    model_config = ConfigDict(extra="allow")
    id: Id | None = None
    category_id: Id | None = None
    track_id: int | None = None
    instance_id: int | None = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    attributes: Attributes | None = None
    bbox_mode: int = 1  # Detectron2's number for COCO's own left, top, width and height
    # COCO's
    image_id: Id | None = None
    segmentation: Any = None
    bbox: Any = None
    # YouTube-VIS's
    video_id: Id | None = None
    segmentations: list[Any] | None = None
    bboxes: list[Any] | None = None


class CocoFile(BaseModel):
    images: list[Image] | None = None
    videos: list[Video] = []
    categories: list[Category] = []
    annotations: list[Annotation]


E = TypeVar("E", bound=Entry)


def read_coco(file: CocoFile) -> list[Clip]:
    labels = {id_: each.name for id_, each in _by_id(file.categories, "categories").items()}
    videos = _by_id(file.videos, "videos")
    if file.images is None:
        return _read_videos(videos, file.annotations, labels)

    frames = {}
    by_video = defaultdict(list)
    images = _by_id(file.images, "images").values()
    paths = shapes.original_paths([image.file_name for image in images])
    for image, (folder, name) in zip(images, paths, strict=True):
        frames[image.id] = Frame(name, [], image.size)
        by_video[image.video_id].append((folder, frames[image.id]))
    for each in file.annotations:
        if each.image_id not in frames:
            raise ValueError(f"annotation {each.id} is of image {each.image_id}, which it lacks")
        shape = _read_shape(each, each.segmentation, each.bbox, labels, _track_id(each))
        if shape:
            frames[each.image_id].shapes.append(shape)
    clips = []
    for id_, video_frames in by_video.items():
        clips += shapes.clips_of_images(video_frames, videos[id_].name if id_ in videos else "")
    return clips


def _read_videos(
    videos: Mapping[Id, Video], annotations: Sequence[Annotation], labels: Mapping[Id, str]
) -> list[Clip]:
    clips = []
    frames: dict[Id, list[Frame]] = {}
    for id_, video in videos.items():
        paths = shapes.original_paths(video.file_names)
        images = [(folder, Frame(name, [], video.size)) for folder, name in paths]
        frames[id_] = [frame for _, frame in images]
        clips += shapes.clips_of_images(images, video.name)

    tracks = set()
    for each in annotations:
        if each.video_id not in frames:
            raise ValueError(f"annotation {each.id} is of video {each.video_id}, which it lacks")
        track = _track_id(each)
        if track is None and each.id is not None:
            track = int(each.id)
        if track is not None and (each.video_id, each.category_id, track) in tracks:
            raise ValueError(f"two annotations of video {each.video_id} have the id {track}")
        tracks.add((each.video_id, each.category_id, track))
        video_frames = frames[each.video_id]
        outlines = each.segmentations or [None] * len(video_frames)
        boxes = each.bboxes or [None] * len(video_frames)
        if len(outlines) != len(video_frames) or len(boxes) != len(video_frames):
            raise ValueError(f"annotation {each.id} does not have one entry for each frame")
        for frame, outline, box in zip(video_frames, outlines, boxes, strict=True):
            shape = _read_shape(each, outline, box, labels, track)
            if shape:
                frame.shapes.append(shape)
    return clips


def _by_id(entries: Iterable[E], plural: str) -> dict[Id, E]:
    by_id: dict[Id, E] = {}
    for entry in entries:
        if by_id.setdefault(entry.id, entry) != entry:
            raise ValueError(f"two {plural} have the id {entry.id}")
    return by_id


def _track_id(annotation: Annotation) -> int | None:
    """Trackers write -1 for a shape that is in no track."""
    from_cvat = annotation.attributes.track_id if annotation.attributes else None
    for id_ in (annotation.track_id, annotation.instance_id, from_cvat):
        if id_ is not None and id_ >= 0:
            return id_
    return None


def _read_shape(
    annotation: Annotation, outline: Any, box: Any, labels: Mapping[Id, str], track: int | None
) -> Shape | None:
    """None if it does not show."""
    attributes = annotation.attributes or Attributes()
    if attributes.outside or not (outline or box):
        return None
    # CVAT marks every painted mask as a crowd, so only a crowd's box is one to ignore.
    is_crowds_box = annotation.iscrowd and not outline
    is_ignored = bool(annotation.ignore or attributes.ignored or is_crowds_box)
    label = "" if annotation.category_id is None else labels.get(annotation.category_id, "")
    # CVAT leaves the layers out, but lists an image's shapes from the lowest layer up.
    is_hole = label.casefold() == "background" and attributes.occluded is not None
    draw = partial(_draw, annotation, outline, box)
    shape = Shape("area" if outline else "box", draw, (label,), track)
    return replace(shape, is_hole=is_hole, is_ignored=is_ignored)


def _draw(annotation: Annotation, outline: Any, box: Any, size: Size) -> Binary | Rectangle:
    if outline and isinstance(outline, list):
        return shapes.polygons(outline, size)
    if outline:
        return decode(outline, "a mask")
    extra = annotation.model_extra or {}
    shapes.refuse_unknown(name for name in GEOMETRY_OF_OTHERS if extra.get(name))
    if len(box) != 4 or annotation.bbox_mode != 1:
        raise ValueError("a bbox is not left, top, width and height")
    left, top, width, height = map(float, box)
    degrees = annotation.attributes.rotation if annotation.attributes else 0
    return Rectangle.at(left, top, width, height, degrees)
