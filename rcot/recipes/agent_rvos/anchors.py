"""Which frames of the coarse track to trust. The rule is rcot's own.

Going outwards from one frame, each sighting must be like the last one that was trusted: as many
objects, of about that size and colour, and near that place.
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
from rcot.video.targets import target_of

SIZE = 2.5  # the largest ratio of two boxes' areas
COLOUR = 0.55  # the largest Bhattacharyya distance between their colour histograms

FIRST, AGREES = "the most trusted frame", "it agrees with the rest"
ELSEWHERE = "it looks right, but has come back in another place"


def choose(
    coarse: Coarse, keyframe: int | None, fixed: bool, count: int, screening: bool
) -> dict[int, Sighting]:
    """Every sighting, of which at most `count`, far apart in time, are anchors.

    A `fixed` keyframe is always one of them.
    The objects of the coarse track are numbered alike on all its frames from here on.
    """
    found = {frame: Sighting(frame, (), reason=why) for frame, why in coarse.unread.items()}
    if not coarse.seen:
        return found
    looks = _Looks(coarse)
    chains = {frame: _chain(coarse, looks, frame, screening) for frame in coarse.seen}
    support = {f: sum(s.reason == AGREES for s in chain.values()) for f, chain in chains.items()}
    first = max(chains, key=lambda frame: (support[frame], _area(coarse.seen[frame])))
    # The keyframe gives way only if it stands alone against three or more that agree.
    if keyframe in chains and (fixed or support[keyframe] or support[first] < 2):
        first = keyframe
    found |= chains[first]
    coarse.seen = {frame: found[frame].targets for frame in coarse.seen}

    chosen, trusted = [first], {frame for frame in found if found[frame].reason == AGREES}
    while trusted and len(chosen) < count:
        chosen.append(max(sorted(trusted), key=lambda f: min(abs(f - other) for other in chosen)))
        trusted.remove(chosen[-1])
    found |= {frame: at(coarse, frame, found[frame].reason) for frame in chosen}
    return dict(sorted(found.items()))


def at(coarse: Coarse, frame: int, reason: str) -> Sighting:
    """The anchor on that frame: each box, with the point deepest inside its coarse mask."""
    targets = list(coarse.targets(frame) or ())
    for index, target in enumerate(targets):
        if target and not target.point and (cut := target_of(coarse.mask(frame), index + 1)):
            inside = not target.box or (cut.point and target.box.contains(cut.point))
            targets[index] = replace(target, point=cut.point if inside else None)
    return Sighting(frame, tuple(targets), True, reason)


def settle_keyframe(draft: Draft) -> Grounding:
    """Make the most trusted sighting the trace's keyframe and grounding, if it is not already."""
    first = next((s for s in draft.sightings if s.reason == FIRST), None)
    if not first:
        draft.grounding = draft.grounding or Grounding((), "The coarse track is empty.")
    elif not (first.frame == draft.keyframe and draft.grounding and draft.grounding.targets):
        why = "The coarse track is most consistent here."
        draft.keyframe = first.frame
        draft.grounding = Grounding(tuple(filter(None, first.targets)), why)
    return draft.grounding


class _Looks:
    """What is measured on the frames themselves, each thing once."""

    def __init__(self, coarse: Coarse) -> None:
        self.video = coarse.video
        self.colours, self.cut = functools.cache(self._colours), functools.cache(self._cut)

    def _colours(self, frame: int, box: Box) -> Any:
        x, y, w, h = *box.center, 0.35 * (box.x1 - box.x0), 0.35 * (box.y1 - box.y0)
        middle = self.video[frame][int(y - h) : int(y + h) + 1, int(x - w) : int(x + w) + 1]
        return cv2.calcHist([np.ascontiguousarray(middle)], [0, 1, 2], None, [4] * 3, [0, 256] * 3)

    def _cut(self, first: int, last: int) -> bool:
        """Halving the stretch finds a cut without reading every frame."""
        if not is_cut(self.video[first], self.video[last]):
            return False
        middle = (first + last) // 2
        return middle == first or self.cut(first, middle) or self.cut(middle, last)


def _chain(coarse: Coarse, looks: _Looks, first: int, screening: bool) -> dict[int, Sighting]:
    chain = {first: Sighting(first, coarse.seen[first], reason=FIRST)}
    later, earlier = [f for f in coarse.seen if f > first], [f for f in coarse.seen if f < first]
    for frames in (later, earlier[::-1]):
        last = chain[first]
        for frame in frames:
            own = Sighting(frame, _numbered(coarse.seen[frame], last.targets))
            reason = _compare(coarse, looks, last, own) if screening else AGREES
            chain[frame] = replace(own, reason=reason)
            last = own if reason == AGREES else last
    return chain


def _compare(coarse: Coarse, looks: _Looks, last: Sighting, own: Sighting) -> str:
    ours, theirs = ([t.box for t in each.targets if t and t.box] for each in (own, last))
    if len(ours) != len(theirs):
        return f"its number of objects is {len(ours)}, and frame {last.frame} has {len(theirs)}"
    ends, pairs = sorted((last.frame, own.frame)), list(zip(ours, theirs, strict=True))
    for a, b in pairs:
        colours = looks.colours(own.frame, a), looks.colours(last.frame, b)
        if cv2.compareHist(*colours, cv2.HISTCMP_BHATTACHARYYA) > COLOUR:
            return f"its colours are not those of frame {last.frame}"
    if looks.cut(*ends):  # after which no size or place can be expected
        return AGREES
    if any(max(a.area, b.area) > SIZE * min(a.area, b.area) for a, b in pairs):
        return f"its size is not that of frame {last.frame}"
    if all(distance(a, b) <= REACH for a, b in pairs):
        return AGREES
    hidden = any(ends[0] < f < ends[1] and f not in coarse.seen for f in coarse.sampled)
    return ELSEWHERE if hidden else f"it has jumped away from where frame {last.frame} has it"


def _numbered(targets: Targets, like: Targets) -> Targets:
    """The targets in the order of the nearest of `like`, and any further ones after those."""

    def nearness(a: Target | None, b: Target | None) -> float:
        return -distance(a.box, b.box) if a and b and a.box and b.box else -1e6

    pairs = {place: own for own, place, _ in rewards.hungarian_matching(targets, like, nearness)}
    matched = [targets[pairs[place]] if place in pairs else None for place in range(len(like))]
    return (*matched, *(t for own, t in enumerate(targets) if own not in pairs.values()))


def _area(targets: Targets) -> float:
    return sum(target.box.area for target in targets if target and target.box)
