"""Candidates that DETR lacks: things outside its classes, small things, and parts of others."""

from dataclasses import replace
from typing import Protocol

from PIL import Image
from scipy.ndimage import maximum_filter1d

from rcot.policy.detr import Found
from rcot.policy.tracks import views
from rcot.policy.tracks.scene import Scene, Track
from rcot.policy.tracks.store import TrackStore
from rcot.trace import Box

LEAST = 0.06  # the least confidence at which a new object is followed
NEAR_BEST = 0.5  # and the least share of the best confidence on its picture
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
    left, top, right, bottom = views.grown(region, 0.3, picture.size)
    objects = []
    for found in source.find(picture.crop((left, top, right, bottom)), name):
        x0, y0, x1, y1 = found.box
        objects.append(found._replace(box=Box(x0 + left, y0 + top, x1 + left, y1 + top)))
    return objects


def untracked(objects: list[Found], scene: Scene, frame: int, kind: str) -> list[Found]:
    """The likely objects that have no track, the surest first."""
    known = []
    namesakes = []
    for track in scene.tracks:
        box = track.box(scene.time(frame))
        # A person's box can be nearly that of what they ride.
        if box and (track.label != "person" or kind == "person"):
            known.append(box)
        if box and objects and track.label == objects[0].label:
            namesakes.append(box)

    new = []
    for found in objects:
        is_likely = found.confidence >= max(LEAST, NEAR_BEST * objects[0].confidence)
        is_known = any(box.iou(found.box) >= SAME_BOX for box in known)
        is_known |= any(_are_nested(box, found.box) for box in namesakes)
        if is_likely and not is_known and found.box.area >= 16:
            new.append(found)
            namesakes.append(found.box)
    return new


def _are_nested(one: Box, other: Box) -> bool:
    """As a cup is with and without its saucer."""
    return one.intersect(other).area > 0.7 * min(one.area, other.area) and one.iou(other) > 0.2


def with_track_of(
    found: Found, frame: int, kind: str, scene: Scene, store: TrackStore, every: int
) -> Scene:
    """The scene with a track of the object, which SAM2 follows on one look in `every`."""
    frames_a_look = scene.frames[1] if len(scene.frames) > 1 else 1
    boxes = store.follow(frame, found.box, every * frames_a_look)
    new = store.track_of(boxes, found.label, scene)
    confidence = 0.9 * maximum_filter1d(new.confidence, every)  # it is not hidden between those
    confidence[round(scene.time(frame)) - new.first] = 1  # so that its mask starts from here
    new = replace(new, kinds={kind: 1.0}, confidence=confidence)
    if any(views.are_one(new, track) and len(track) >= len(new) / 2 for track in scene.tracks):
        return scene
    return replace(scene, tracks=(*scene.tracks, new))


def confidence_in(track: Track, time: float, objects: list[Found]) -> float | None:
    """The source's confidence that the track has the name. None if it is not in view."""
    box = track.box(time)
    if box is None:
        return None
    return max((found.confidence for found in objects if found.box.iou(box) >= 0.5), default=0.0)
