"""The coarse track: a hypothesis about the whole video, from a policy or from another model."""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from rcot import rewards
from rcot.policy.advice import Advisor
from rcot.policy.base import Episode
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Box, Draft, Target
from rcot.video.masks import Layer, Mask, Masks, bounding_box
from rcot.video.targets import target_of

if TYPE_CHECKING:
    from rcot.tracking.base import Tracker

PIECE = 0.2  # of the largest piece of a mask: a smaller one is no object of its own
REACH = 0.75  # the longest step of an object between two sampled frames, in diagonals

Targets = tuple[Target | None, ...]  # the nth is object n


class Coarse:
    """`seen` has the targets on those sampled frames that show any."""

    def __init__(self, episode: Episode) -> None:
        self.video, self.sampled = episode.video, episode.frames
        self.seen: dict[int, Targets] = {}
        self.unread: dict[int, str] = {}  # frames on which the policy gave no usable reply

    def targets(self, frame: int) -> Targets | None:
        """What it has on the frame; None where it has no opinion."""
        raise NotImplementedError

    def mask(self, frame: int) -> Mask:
        raise NotImplementedError

    def agreement(self, frame: int, mask: Mask) -> float | None:
        """How well another track's mask fits it, from 0 to 1; None where it has no opinion."""
        raise NotImplementedError

    def is_firm(self, frame: int) -> bool:
        """Whether its opinion comes from this very frame."""
        return True

    def merged(self, frame: int, mask: Mask) -> Mask:
        """`mask`, with this track's objects in place of its own."""
        return self.mask(frame)

    def masks(self) -> Masks:
        masks = Masks(self.video)
        for frame in range(len(masks)):
            masks[frame] = self.mask(frame)
        return masks


class SightedTrack(Coarse):
    """A policy's boxes on the sampled frames, moved evenly between neighbours that both have them.

    A frame that the policy rejects is no proof of absence, so there the track has no opinion.
    """

    def __init__(
        self,
        episode: Episode,
        advisor: Advisor,
        tracker: "Tracker",
        draft: Draft,
        everywhere: bool,
    ) -> None:
        super().__init__(episode)
        self._tracker = tracker
        self._cut_out = functools.lru_cache(maxsize=4)(self._segment)
        description = draft.scan.description if draft.scan else ""
        found: dict[int, Targets] = {}
        if draft.keyframe is not None and draft.grounding:
            found[draft.keyframe] = draft.grounding.targets
        for frame in episode.frames if everywhere else ():
            if not found.get(frame):
                try:
                    found[frame] = advisor.sight(episode, description, frame)
                except UnusableReplies as error:
                    self.unread[frame] = str(error)
        self.seen = {frame: own for frame, own in sorted(found.items()) if own}
        if self.unread and not self.seen:  # which would otherwise read as "absent"
            raise UnusableReplies(next(iter(self.unread.values())))

    def is_firm(self, frame: int) -> bool:
        return frame in self.seen

    def targets(self, frame: int) -> Targets | None:
        if frame in self.seen or not (ends := self._between(frame)):
            return self.seen.get(frame)
        share = (frame - ends[0]) / (ends[1] - ends[0])
        return tuple(
            Target(Box(*(p + share * (q - p) for p, q in zip(a.box, b.box, strict=True))))
            if a and b and a.box and b.box and distance(a.box, b.box) <= REACH
            else None
            for a, b in zip(*(self.seen[end] for end in ends), strict=False)
        )

    def mask(self, frame: int) -> Mask:
        """SAM2's on a sighted frame; elsewhere the nearest of those, stretched to the boxes."""
        if frame in self.seen:
            return self._cut_out(frame)
        mask = np.zeros((self.video.height, self.video.width), np.uint8)
        if ends := self._between(frame):
            near = min(ends, key=lambda end: abs(end - frame))
            pairs = zip(self.seen[near], self.targets(frame) or (), strict=False)
            for number, (a, b) in enumerate(pairs, 1):
                if a and b and a.box and b.box:
                    mask[_stretched(self._cut_out(near) == number, a.box, b.box)] = number
        return mask

    def agreement(self, frame: int, mask: Mask) -> float | None:
        """The lowest IoU of its boxes with the other track's, matched one to one."""
        if not (own := [target for target in self.targets(frame) or () if target]):
            return None
        pairs = rewards.hungarian_matching(own, boxes(mask), rewards.box_iou)
        return min(iou for _, _, iou in pairs) if len(pairs) == len(own) else 0.0

    def merged(self, frame: int, mask: Mask) -> Mask:
        return overlaid(mask, self.mask(frame), self.targets(frame) or ())

    def _between(self, frame: int) -> tuple[int, int] | None:
        before = max((f for f in self.sampled if f < frame), default=-1)
        after = min((f for f in self.sampled if f > frame), default=-1)
        both = before in self.seen and after in self.seen and frame not in self.sampled
        return (before, after) if both else None

    def _segment(self, frame: int) -> Mask:
        numbers = [number for number, target in enumerate(self.seen[frame], 1) if target]
        mask = self._tracker.segment_frame(self.video, frame, [*filter(None, self.seen[frame])])
        return np.array([0, *numbers], np.uint8)[mask]


class GivenTrack(Coarse):
    """Another model's mask for every frame, in which any pixel but 0 is the target.

    If its masks mostly come in several pieces, each piece is an object.
    """

    def __init__(self, episode: Episode, layer: Layer) -> None:
        super().__init__(episode)
        self._layer, frames = layer, list(episode.frames)
        if not any(self._union(frame).any() for frame in frames):  # a brief target
            shown = [frame for frame in range(len(layer)) if self._union(frame).any()]
            frames = shown[:: max(len(shown) // len(frames), 1)]
            self.sampled = tuple(sorted({*self.sampled, *frames}))
        counts = [count for f in frames if (count := int(_pieces(self._union(f)).max()))]
        self._several = bool(counts) and statistics.median_low(counts) > 1
        self.seen = {frame: own for frame in frames if (own := self.targets(frame))}

    def targets(self, frame: int) -> Targets:
        if frame in self.seen:
            return self.seen[frame]
        mask = self.mask(frame)
        return tuple(target_of(mask, number) for number in range(1, int(mask.max()) + 1))

    def mask(self, frame: int) -> Mask:
        union = self._union(frame)
        if not self._several:
            return union
        return np.maximum(_pieces(union), union)  # a scrap goes with the first object

    def agreement(self, frame: int, mask: Mask) -> float:
        own = self._union(frame) > 0
        return rewards.mask_iou(own, mask > 0) if own.any() or mask.any() else 1.0

    def _union(self, frame: int) -> Mask:
        return (np.asarray(self._layer[frame]) != 0).astype(np.uint8)


def distance(a: Box, b: Box) -> float:
    """Between their centres, in lengths of their mean diagonal."""
    diagonals = [math.hypot(box.x1 - box.x0, box.y1 - box.y0) for box in (a, b)]
    return 2 * math.dist(a.center, b.center) / sum(diagonals)


def boxes(mask: Mask) -> list[Target]:
    found = (bounding_box(mask, number) for number in range(1, int(mask.max()) + 1))
    return [Target(box) for box in found if box]


def overlaid(old: Mask, new: Mask, targets: Sequence[Target | None]) -> Mask:
    """`new`, and those objects of `old` that are not among its `targets`."""
    replaced = np.isin(old, [number for number, target in enumerate(targets, 1) if target])
    return np.where(new > 0, new, old * ~replaced).astype(np.uint8)


def _pieces(union: Mask) -> Mask:
    """Its sizeable pieces, numbered from the largest."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(union)
    areas, numbers = stats[1:, cv2.CC_STAT_AREA], np.zeros(count, np.uint8)
    large = [i for i in np.argsort(-areas)[:16] if areas[i] >= PIECE * areas.max()]
    numbers[np.array(large, int) + 1] = np.arange(1, len(large) + 1)
    return np.take(numbers, labels.astype(np.intp))


def _stretched(mask: Any, source: Box, to: Box) -> Any:
    sx, sy = (to.x1 - to.x0) / (source.x1 - source.x0), (to.y1 - to.y0) / (source.y1 - source.y0)
    move = np.array([[sx, 0, to.x0 - sx * source.x0], [0, sy, to.y0 - sy * source.y0]])
    return cv2.warpAffine(mask.view(np.uint8), move, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0
