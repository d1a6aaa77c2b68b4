"""Candidates that DETR lacks: things outside its classes, small things, and parts of others."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from PIL import Image

from rcot.policy.detr import Found
from rcot.policy.tracks import views
from rcot.policy.tracks.scene import Scene, Track
from rcot.policy.tracks.store import TrackStore
from rcot.trace import Box

LEAST = 0.05  # the least confidence at which a new object is followed
NEAR_BEST = 0.35  # and the least share of the best confidence on its picture
SAME_BOX = 0.55  # the IoU at which a box is of an object that has a track


class Source(Protocol):
    """Finds objects by name, such as an open-vocabulary detector does.

    >>> class Everything:
    ...     def find(self, picture, name):
    ...         return [Found(Box(0, 0, *picture.size), 0.5, {name: 1.0})]
    """

    def find(self, picture: Image.Image, name: str) -> list[Found]:
        """The boxes on the picture that may be of that name, the surest first."""


def find_in(
    store: TrackStore, source: Source, name: str, frame: int, region: Box | None
) -> list[Found]:
    """What the source finds on the frame, or in a region of it."""
    picture = store.picture(frame)
    if region is None:
        return source.find(picture, name)
    left, top, _, _ = region = views.grown(region, 0.3, picture.size)
    objects = []
    for found in source.find(picture.crop(tuple(region)), name):
        x0, y0, x1, y1 = found.box
        objects.append(found._replace(box=Box(x0 + left, y0 + top, x1 + left, y1 + top)))
    return objects


def with_new_tracks(
    store: TrackStore, scene: Scene, frame: int, objects: list[Found], kind: str, most: int
) -> Scene:
    """The scene, with a track for each likely object that has none. SAM2 follows them."""
    tracks = list(scene.tracks)
    time = scene.time(frame)
    tried: list[Box] = []
    for found in objects:
        is_likely = found.confidence >= max(LEAST, NEAR_BEST * objects[0].confidence)
        if not is_likely or len(tried) == most:
            break
        # A person's box can be nearly that of what they ride.
        known = [track.box(time) for track in tracks if track.label != "person" or kind == "person"]
        if found.box.area < 16 or any(
            box and box.iou(found.box) >= SAME_BOX for box in known + tried
        ):
            continue
        tried.append(found.box)
        new = store.track_of(store.follow(frame, found.box, scene), found.label, scene)
        # It is surest where the source saw it, so the tracker will start there.
        confidence = new.confidence * np.where(
            np.arange(new.first, new.last + 1) == round(time), 1, 0.9
        )
        new = replace(new, kinds={kind: 1.0}, confidence=confidence)
        if not any(views.are_one(new, track) and len(track) >= len(new) / 2 for track in tracks):
            tracks.append(new)
    return replace(scene, tracks=tuple(tracks))


def confidence_in(track: Track, time: float, objects: list[Found]) -> float | None:
    """The source's confidence that the track has the name. None if it is not in view."""
    box = track.box(time)
    if box is None:
        return None
    return max((found.confidence for found in objects if found.box.iou(box) >= 0.5), default=0.0)


def renumbered(new: Scene, old: Scene, store: TrackStore) -> Scene:
    """The new scene, in which each object of the old one has the number that it had."""
    remaining = list(new.tracks)
    ordered = []
    for track in old.tracks:
        rows = np.flatnonzero(track.confidence)
        boxes = {old.frames[track.first + row]: Box(*track.boxes[row].tolist()) for row in rows}
        same = store.track_of(boxes, track.label, new)
        same = replace(same, confidence=same.confidence * track.confidence[rows].mean())
        overlaps = [
            views.overlap(same, other) * min(len(other) / len(same), 1) for other in remaining
        ]
        if max(overlaps, default=0) > 0.25:
            same = remaining.pop(int(np.argmax(overlaps)))
        ordered.append(same)
    return replace(new, tracks=(*ordered, *remaining))
