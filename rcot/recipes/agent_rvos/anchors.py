"""Choosing anchors: the frames of the coarse track that the tracker is prompted on.

A sighting is what the coarse track has on one sampled frame. Going outwards from one frame, a
sighting is trusted only if it resembles the last trusted one: the same number of objects, with
similar colours and sizes, near the same places. This rule is rcot's own, not the paper's.
"""

import functools
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from rcot import rewards
from rcot.recipes.agent_rvos.coarse import REACH, Coarse, Targets, distance
from rcot.trace import Box, Draft, Grounding, Sighting, Target
from rcot.tracking.distractors import is_cut
from rcot.video.masks import Mask
from rcot.video.targets import target_of

MAX_AREA_RATIO = 2.5  # between two boxes of one object
MAX_COLOUR_DISTANCE = 0.55  # the Bhattacharyya distance between their colour histograms

# The reasons that the code acts on. Any other reason says why a sighting is not trusted.
FIRST = "the most trusted frame"
AGREES = "it agrees with the rest"
ELSEWHERE = "it looks right, but has come back in another place"

Sightings = dict[int, Sighting]  # by frame


def choose(
    coarse: Coarse, keyframe: int | None, fixed: bool, count: int, screening: bool
) -> Sightings:
    """Every sighting, of which at most `count`, far apart in time, are marked as anchors.

    A `fixed` keyframe is always an anchor. Without `screening`, every sighting is trusted.
    This also renumbers the coarse track's objects, so that each has one number on all frames.
    """
    sightings = {frame: Sighting(frame, (), reason=why) for frame, why in coarse.unread.items()}
    if not coarse.seen:
        return sightings

    pictures = _Pictures(coarse)
    chains = {frame: _chain(coarse, pictures, frame, screening) for frame in coarse.seen}
    first = _most_trusted(coarse, chains, keyframe, fixed)
    sightings.update(chains[first])
    coarse.seen = {frame: sightings[frame].targets for frame in coarse.seen}

    for frame in _far_apart(first, _agreeing(sightings), count):
        sightings[frame] = at(coarse, frame, sightings[frame].reason)
    return dict(sorted(sightings.items()))


def _most_trusted(
    coarse: Coarse, chains: dict[int, Sightings], keyframe: int | None, fixed: bool
) -> int:
    """The keyframe, or else the frame that most others agree with. Larger boxes break a tie."""
    support = {frame: len(_agreeing(chain)) for frame, chain in chains.items()}
    best = max(chains, key=lambda frame: (support[frame], _total_area(coarse.seen[frame])))
    if keyframe is None or keyframe not in chains:
        return best
    # The keyframe gives way only if it stands alone against three or more frames that agree.
    is_outvoted = support[keyframe] == 0 and support[best] >= 2
    if is_outvoted and not fixed:
        return best
    return keyframe


def _agreeing(sightings: Sightings) -> list[int]:
    return sorted(frame for frame, sighting in sightings.items() if sighting.reason == AGREES)


def _far_apart(first: int, candidates: list[int], count: int) -> list[int]:
    """Up to `count` frames. After `first`, each is the farthest from those already chosen."""
    chosen = [first]
    remaining = list(candidates)

    def gap_to_chosen(frame: int) -> int:
        return min(abs(frame - other) for other in chosen)

    while remaining and len(chosen) < count:
        farthest = max(remaining, key=gap_to_chosen)
        chosen.append(farthest)
        remaining.remove(farthest)
    return chosen


def at(coarse: Coarse, frame: int, reason: str) -> Sighting:
    """The anchor on that frame: each box, with the point deepest inside its coarse mask."""
    targets = []
    for number, target in enumerate(coarse.targets(frame) or (), 1):
        if target and not target.point:
            target = _with_point(target, coarse.mask(frame), number)
        targets.append(target)
    return Sighting(frame, tuple(targets), anchor=True, reason=reason)


def _with_point(target: Target, mask: Mask, number: int) -> Target:
    """The target with the deepest point of that object's mask, unless that is outside its box."""
    from_mask = target_of(mask, number)
    if not from_mask or not from_mask.point:
        return target
    if target.box and not target.box.contains(from_mask.point):
        return target
    return replace(target, point=from_mask.point)


def settle_keyframe(draft: Draft) -> Grounding:
    """Make the most trusted sighting the trace's keyframe and grounding, if it is not already."""
    first = next((sighting for sighting in draft.sightings if sighting.reason == FIRST), None)
    if not first:
        if not draft.grounding:
            draft.grounding = Grounding((), "The coarse track is empty.")
        return draft.grounding
    if first.frame == draft.keyframe and draft.grounding and draft.grounding.targets:
        return draft.grounding
    targets = tuple(target for target in first.targets if target)
    draft.keyframe = first.frame
    belief = draft.grounding.belief if draft.grounding and draft.grounding.targets else None
    draft.grounding = Grounding(targets, "The coarse track is most consistent here.", belief=belief)
    return draft.grounding


class _Pictures:
    """Measurements on the frames' pixels, each of which is made only once."""

    def __init__(self, coarse: Coarse) -> None:
        self.video = coarse.video
        self.histogram = functools.cache(self._histogram)
        self.has_cut = functools.cache(self._has_cut)

    def _histogram(self, frame: int, box: Box) -> Any:
        """The colours in the middle 70% of the box, with four bins for each of R, G and B."""
        x, y = box.center
        half_width = 0.35 * (box.x1 - box.x0)
        half_height = 0.35 * (box.y1 - box.y0)
        rows = slice(int(y - half_height), int(y + half_height) + 1)
        columns = slice(int(x - half_width), int(x + half_width) + 1)
        middle = np.ascontiguousarray(self.video[frame][rows, columns])
        return cv2.calcHist(
            [middle], channels=[0, 1, 2], mask=None, histSize=[4] * 3, ranges=[0, 256] * 3
        )

    def _has_cut(self, first: int, last: int) -> bool:
        """Whether a scene cut lies between the frames. Bisection avoids reading every frame."""
        if not is_cut(self.video[first], self.video[last]):
            return False
        middle = (first + last) // 2
        if middle == first:
            return True
        return self.has_cut(first, middle) or self.has_cut(middle, last)


def _chain(coarse: Coarse, pictures: _Pictures, first: int, screening: bool) -> Sightings:
    """Every sighting, as it is judged if the one on frame `first` is taken to be right."""
    chain = {first: Sighting(first, coarse.seen[first], reason=FIRST)}
    forwards = [frame for frame in coarse.seen if frame > first]
    backwards = [frame for frame in reversed(coarse.seen) if frame < first]
    for frames in (forwards, backwards):
        trusted = chain[first]
        for frame in frames:
            sighting = Sighting(frame, _renumbered(coarse.seen[frame], like=trusted.targets))
            reason = _compare(coarse, pictures, trusted, sighting) if screening else AGREES
            chain[frame] = replace(sighting, reason=reason)
            if reason == AGREES:
                trusted = sighting
    return chain


def _compare(coarse: Coarse, pictures: _Pictures, trusted: Sighting, new: Sighting) -> str:
    """AGREES if the new sighting resembles the trusted one, and otherwise how it differs."""
    new_boxes = _boxes(new.targets)
    trusted_boxes = _boxes(trusted.targets)
    if len(new_boxes) != len(trusted_boxes):
        return (
            f"its number of objects is {len(new_boxes)}, "
            f"and frame {trusted.frame} has {len(trusted_boxes)}"
        )

    pairs = list(zip(new_boxes, trusted_boxes, strict=True))
    for new_box, trusted_box in pairs:
        colour_distance = cv2.compareHist(
            pictures.histogram(new.frame, new_box),
            pictures.histogram(trusted.frame, trusted_box),
            cv2.HISTCMP_BHATTACHARYYA,
        )
        if colour_distance > MAX_COLOUR_DISTANCE:
            return f"its colours are not those of frame {trusted.frame}"

    earlier, later = sorted((trusted.frame, new.frame))
    if pictures.has_cut(earlier, later):  # after a cut, the object may have any size and place
        return AGREES
    if any(max(a.area, b.area) > MAX_AREA_RATIO * min(a.area, b.area) for a, b in pairs):
        return f"its size is not that of frame {trusted.frame}"
    if all(distance(a, b) <= REACH for a, b in pairs):
        return AGREES

    between = [frame for frame in coarse.sampled if earlier < frame < later]
    was_hidden = any(frame not in coarse.seen for frame in between)
    if was_hidden:
        return ELSEWHERE
    return f"it has jumped away from where frame {trusted.frame} has it"


def _renumbered(targets: Targets, like: Targets) -> Targets:
    """The targets, each in the place of the nearest of `like`. Any further ones come last."""
    ordered: list[Target | None] = [None] * len(like)
    matched = set()
    for index, place, _ in rewards.hungarian_matching(targets, like, _nearness):
        ordered[place] = targets[index]
        matched.add(index)
    unmatched = [target for index, target in enumerate(targets) if index not in matched]
    return (*ordered, *unmatched)


def _nearness(a: Target | None, b: Target | None) -> float:
    if a and b and a.box and b.box:
        return -distance(a.box, b.box)
    return -1e6  # so that they are matched only when nothing else is left


def _boxes(targets: Targets) -> list[Box]:
    return [target.box for target in targets if target and target.box]


def _total_area(targets: Targets) -> float:
    return sum(box.area for box in _boxes(targets))
