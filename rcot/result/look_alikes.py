"""Keeping an object that the user picked off its look-alikes, by the trails in the trace.

When an object goes behind a look-alike, SAM2 may mask both, or go on with the one in front.
"""

from collections.abc import Mapping

from rcot.data.truth import Binary
from rcot.trace import Box, Encounter, Trail
from rcot.video.masks import Masks, bounding_box

FITS = 0.5  # the IoU at which a mask's box is that of a trail
JUMP = 1.5  # the factor by which a mask grows, at least, when it moves to an object in front


def trail_under(mask: Binary, frame: int, trails: Mapping[int, Trail]) -> int | None:
    """The number of the trail whose box on this frame fits the mask best, if any fits."""
    box = bounding_box(mask.astype("uint8"), 1)
    if box is None:
        return None
    fits = {}
    for number, trail in trails.items():
        trail_box = trail.box_on(frame)
        if trail_box and box.iou(trail_box) >= FITS:
            fits[number] = box.iou(trail_box)
    return max(fits, key=lambda number: fits[number], default=None)


def encounters(target: int, own: int, trails: Mapping[int, Trail]) -> tuple[Encounter, ...]:
    """The frames on which a trail with the same label touches the target's `own` one."""
    trail = trails[own]
    look_alikes = [each for n, each in trails.items() if n != own and each.label == trail.label]
    found = []
    for frame in range(min(trail.boxes), max(trail.boxes) + 1):
        box = trail.box_on(frame)
        if box is None:
            continue
        rivals: list[Box] = []
        for look_alike in look_alikes:
            other = look_alike.box_on(frame)
            if other and box.iou(other) > 0:
                rivals.append(other)
        if rivals:
            found.append(Encounter(frame, target, box, tuple(rivals)))
    return tuple(found)


def strays(masks: Masks, start: int, own: int | None, trails: Mapping[int, Trail]) -> set[int]:
    """The frames on which one object's mask, tracked from `start`, has moved to another object.

    Two signs must agree, because either alone is common: the mask fits another trail than its
    `own`, and it is much larger than it last was on the object itself. A trail that is never in
    view together with its own may be the same object, back from an absence.
    """
    own_frames = [start] if own is None else list(trails[own].boxes)
    others = set()
    for number, trail in trails.items():
        if number != own and any(trail.box_on(frame) for frame in own_frames):
            others.add(number)

    strayed = set()
    for frames in (range(start + 1, len(masks)), range(start - 1, -1, -1)):
        trusted_area = (masks[start] > 0).sum()
        for frame in frames:
            mask = masks[frame] > 0
            has_jumped = mask.sum() > JUMP * trusted_area
            if has_jumped and trail_under(mask, frame, trails) in others:
                strayed.add(frame)
            elif mask.any():
                trusted_area = mask.sum()
    return strayed
