"""COCO's JSON, with an entry for each image, and YouTube-VIS's, with one for each video."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from rcot.data.tools.shapes import Labelled, Shape, Size, box, on_image, polygons
from rcot.data.truth import Binary, decode


def read_coco(fields: dict[str, Any]) -> Iterator[Labelled]:
    labels = {each["id"]: str(each["name"]) for each in fields.get("categories", ())}
    whole_videos = "images" not in fields
    frames: dict[Any, list[Labelled]] = {}
    for entry in fields["videos" if whole_videos else "images"]:
        size = (int(entry["height"]), int(entry["width"])) if entry.get("width") else None
        names = entry["file_names"] if whole_videos else [entry["file_name"]]
        frames[entry["id"]] = [on_image(name, [], size) for name in names]
    for each in fields["annotations"]:
        if whole_videos:
            own, track = frames[each["video_id"]], each.get("track_id", each["id"])
            parts = [each.get(key) or [None] * len(own) for key in ("segmentations", "bboxes")]
        else:
            own, more = frames[each["image_id"]], each.get("attributes") or {}
            track = each.get("track_id", each.get("instance_id", more.get("track_id")))
            parts = [[each.get(key)] for key in ("segmentation", "bbox")]
        if {*map(len, parts)} != {len(own)}:
            raise ValueError(f"annotation {each['id']} does not have one entry for each frame")
        about = labels.get(each.get("category_id"), ""), None if track is None else int(track)
        for frame, outline, rectangle in zip(own, *parts, strict=True):
            if outline or rectangle:
                frame.shapes.append(Shape(*about, partial(_draw, outline, rectangle), not outline))
    return (frame for own in frames.values() for frame in own)


def _draw(outline: Any, rectangle: Any, size: Size) -> Binary:
    if outline:
        return polygons(outline, size) if isinstance(outline, list) else decode(outline, "a mask")
    x, y, width, height = rectangle
    return box((x, y, x + width, y + height), size)
