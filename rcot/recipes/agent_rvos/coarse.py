"""The coarse track: a first guess at the target on every frame, by a policy or another model."""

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

# A piece of a mask is an object of its own only if it has this share of the largest piece's area.
MIN_PIECE_SHARE = 0.2
MAX_PIECES = 16
REACH = 0.75  # the farthest that an object moves between two sampled frames, in box diagonals

Targets = tuple[Target | None, ...]  # in the order of the objects' numbers; None for one not seen


class Coarse:
    """What the planner and the anchors need of a coarse track, wherever it comes from."""

    def __init__(self, episode: Episode) -> None:
        self.video = episode.video
        self.sampled = episode.frames
        self.seen: dict[int, Targets] = {}  # the targets on each sampled frame that shows any
        self.unread: dict[int, str] = {}  # the error, where the policy gave no usable reply

    def targets(self, frame: int) -> Targets | None:
        """The track's targets on the frame; None where it has no opinion."""
        raise NotImplementedError

    def mask(self, frame: int) -> Mask:
        """The track's mask on the frame, in which each pixel is an object's number or 0."""
        raise NotImplementedError

    def agreement(self, frame: int, mask: Mask) -> float | None:
        """How well another track's mask fits this one, from 0 to 1; None if it has no opinion."""
        raise NotImplementedError

    def is_firm(self, frame: int) -> bool:
        """Whether its opinion comes from this very frame, and is not interpolated."""
        return True

    def merged(self, frame: int, mask: Mask) -> Mask:
        """Another track's mask, with this track's objects in place of that one's."""
        return self.mask(frame)

    def masks(self) -> Masks:
        masks = Masks(self.video)
        for frame in range(len(masks)):
            masks[frame] = self.mask(frame)
        return masks


class SightedTrack(Coarse):
    """A policy's boxes on the sampled frames, interpolated between neighbours that both have them.

    A frame that the policy rejects is no proof of absence, so there the track has no opinion.
    Without `everywhere`, the track has only the keyframe, and the policy is asked nothing more.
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
        self._sighted_mask = functools.lru_cache(maxsize=4)(self._segment)

        sighted: dict[int, Targets] = {}
        if draft.keyframe is not None and draft.grounding:
            sighted[draft.keyframe] = draft.grounding.targets
        if everywhere:
            description = draft.scan.description if draft.scan else ""
            for frame in episode.frames:
                if sighted.get(frame):
                    continue
                try:
                    sighted[frame] = advisor.sight(episode, description, frame)
                except UnusableReplies as error:
                    self.unread[frame] = str(error)
        self.seen = {frame: targets for frame, targets in sorted(sighted.items()) if targets}

        if self.unread and not self.seen:  # an empty track would wrongly say "absent"
            first_error = next(iter(self.unread.values()))
            raise UnusableReplies(first_error)

    def is_firm(self, frame: int) -> bool:
        return frame in self.seen

    def targets(self, frame: int) -> Targets | None:
        if frame in self.seen:
            return self.seen[frame]
        neighbours = self._sighted_neighbours(frame)
        if not neighbours:
            return None
        before, after = neighbours
        share = (frame - before) / (after - before)
        pairs = zip(self.seen[before], self.seen[after], strict=False)
        return tuple(_interpolated(start, end, share) for start, end in pairs)

    def mask(self, frame: int) -> Mask:
        """SAM2's mask on a sighted frame. Elsewhere, the nearest of those, moved to the boxes."""
        if frame in self.seen:
            return self._sighted_mask(frame)
        mask = np.zeros((self.video.height, self.video.width), np.uint8)
        neighbours = self._sighted_neighbours(frame)
        if not neighbours:
            return mask
        nearest = min(neighbours, key=lambda neighbour: abs(neighbour - frame))
        pairs = zip(self.seen[nearest], self.targets(frame) or (), strict=False)
        for number, (there, here) in enumerate(pairs, 1):
            if there and here and there.box and here.box:
                pixels = self._sighted_mask(nearest) == number
                mask[_stretched(pixels, there.box, here.box)] = number
        return mask

    def agreement(self, frame: int, mask: Mask) -> float | None:
        """The lowest IoU of its boxes with the other track's, matched one to one."""
        targets = [target for target in self.targets(frame) or () if target]
        if not targets:
            return None
        matches = rewards.hungarian_matching(targets, boxes(mask), rewards.box_iou)
        if len(matches) < len(targets):  # the other track lacks an object
            return 0.0
        return min(iou for _, _, iou in matches)

    def merged(self, frame: int, mask: Mask) -> Mask:
        return overlaid(mask, self.mask(frame), self.targets(frame) or ())

    def _sighted_neighbours(self, frame: int) -> tuple[int, int] | None:
        """The sampled frames on either side of an unsampled one, if both show the target."""
        if frame in self.sampled:
            return None
        before = max((sampled for sampled in self.sampled if sampled < frame), default=-1)
        after = min((sampled for sampled in self.sampled if sampled > frame), default=-1)
        if before in self.seen and after in self.seen:
            return before, after
        return None

    def _segment(self, frame: int) -> Mask:
        targets = []
        numbers = [0]  # the background's
        for number, target in enumerate(self.seen[frame], 1):
            if target:
                targets.append(target)
                numbers.append(number)
        mask = self._tracker.segment_frame(self.video, frame, targets)
        # The tracker numbers its targets without gaps, but this frame may lack an object.
        return np.array(numbers, np.uint8)[mask]


class GivenTrack(Coarse):
    """Another model's mask for every frame, in which any pixel but 0 is the target.

    If its masks mostly come in several pieces, each piece is an object.
    """

    def __init__(self, episode: Episode, layer: Layer) -> None:
        super().__init__(episode)
        self._layer = layer
        frames = list(episode.frames)
        if not any(self._union(frame).any() for frame in frames):
            # The target may appear only between the sampled frames, so sample those that show it.
            shown = [frame for frame in range(len(layer)) if self._union(frame).any()]
            stride = max(len(shown) // len(frames), 1)
            frames = shown[::stride]
            self.sampled = tuple(sorted({*self.sampled, *frames}))

        self._has_several_objects = self._is_mostly_in_pieces(frames)
        for frame in frames:
            targets = self.targets(frame)
            if targets:
                self.seen[frame] = targets

    def targets(self, frame: int) -> Targets:
        if frame in self.seen:
            return self.seen[frame]
        mask = self.mask(frame)
        return tuple(target_of(mask, number) for number in range(1, int(mask.max()) + 1))

    def mask(self, frame: int) -> Mask:
        union = self._union(frame)
        if not self._has_several_objects:
            return union
        return np.maximum(_pieces(union), union)  # a piece too small to count joins object 1

    def agreement(self, frame: int, mask: Mask) -> float:
        given = self._union(frame) > 0
        if not given.any() and not mask.any():
            return 1.0
        return rewards.mask_iou(given, mask > 0)

    def _is_mostly_in_pieces(self, frames: Sequence[int]) -> bool:
        counts = [int(_pieces(self._union(frame)).max()) for frame in frames]
        counts_where_visible = [count for count in counts if count > 0]
        if not counts_where_visible:
            return False
        return statistics.median_low(counts_where_visible) > 1

    def _union(self, frame: int) -> Mask:
        """1 wherever the given mask has any object, and 0 elsewhere."""
        return (np.asarray(self._layer[frame]) != 0).astype(np.uint8)


def distance(a: Box, b: Box) -> float:
    """The distance between the boxes' centres, in units of their mean diagonal."""
    diagonals = [math.hypot(box.x1 - box.x0, box.y1 - box.y0) for box in (a, b)]
    return 2 * math.dist(a.center, b.center) / sum(diagonals)


def boxes(mask: Mask) -> list[Target]:
    """The bounding box of each object that the mask shows."""
    targets = []
    for number in range(1, int(mask.max()) + 1):
        box = bounding_box(mask, number)
        if box:
            targets.append(Target(box))
    return targets


def overlaid(old: Mask, new: Mask, targets: Sequence[Target | None]) -> Mask:
    """The `new` mask, drawn over those objects of the `old` one that are not among `targets`."""
    replaced = [number for number, target in enumerate(targets, 1) if target]
    remaining = np.where(np.isin(old, replaced), 0, old)
    return np.where(new > 0, new, remaining).astype(np.uint8)


def _interpolated(start: Target | None, end: Target | None, share: float) -> Target | None:
    """The box that share of the way from one to the other; None if one is missing or too far."""
    if not (start and end and start.box and end.box):
        return None
    if distance(start.box, end.box) > REACH:
        return None
    corners = [a + share * (b - a) for a, b in zip(start.box, end.box, strict=True)]
    return Target(Box(*corners))


def _pieces(union: Mask) -> Mask:
    """A mask of the large connected pieces, numbered from the largest. Small ones become 0."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(union)
    areas = stats[1:, cv2.CC_STAT_AREA]  # label 0 is the background
    largest_first = np.argsort(-areas)[:MAX_PIECES]
    number_of_label = np.zeros(count, np.uint8)
    for number, piece in enumerate(largest_first, 1):
        if areas[piece] >= MIN_PIECE_SHARE * areas.max():
            number_of_label[piece + 1] = number
    return np.take(number_of_label, labels.astype(np.intp))


def _stretched(pixels: Any, source: Box, destination: Box) -> Any:
    """A boolean mask, moved and scaled so that what was in one box is in the other."""
    x_scale = (destination.x1 - destination.x0) / (source.x1 - source.x0)
    y_scale = (destination.y1 - destination.y0) / (source.y1 - source.y0)
    x_shift = destination.x0 - x_scale * source.x0
    y_shift = destination.y0 - y_scale * source.y0
    transform = np.array([[x_scale, 0, x_shift], [0, y_scale, y_shift]])
    height, width = pixels.shape
    moved = cv2.warpAffine(
        pixels.view(np.uint8), transform, (width, height), flags=cv2.INTER_NEAREST
    )
    return moved > 0
