"""A user's points or box become the target's mask on one frame, from which it is tracked again."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from rcot.data.truth import Binary
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions
from rcot.trace import Correction, Target, Trace
from rcot.tracking import check_prompts, load_tracker
from rcot.video import Video
from rcot.video.masks import MAX_TARGETS, Masks

if TYPE_CHECKING:
    from rcot.tracking.base import Tracker

PART = 0.5  # of the mask's area: anything smaller that touches it is a part of the same object
SAME = 0.2  # of the smaller of two masks: if they share less, they are different objects
REST = 0.1  # of the mask's area: less than this, left after taking something away, is only its rim


def check(
    video: Video, trace: Trace, frame: int, target: int, box: Any, positive: Any, negative: Any
) -> Correction:
    if trace.is_question:
        raise InputError("an answer to a question has no mask to correct")
    if not 1 <= operator.index(target) <= MAX_TARGETS:
        raise InputError(f"targets count from 1 to {MAX_TARGETS}, so there is no target {target}")

    def checked(prompts: Sequence[Any], kind: str) -> tuple[Any, ...]:
        prompts = [prompts] if len(prompts) and np.isscalar(prompts[0]) else prompts  # only one
        targets: Any = check_prompts({frame: prompts}, video).get(frame, {}).values()
        if not all(found := tuple(getattr(each, kind) for each in targets)):
            raise InputError("a point is (x, y), and a box is (x0, y0, x1, y1)")
        return found

    boxes = checked([] if box is None else [box], "box")
    points = checked(positive, "point"), checked(negative, "point")
    if not (boxes or any(points)):
        raise InputError("a correction needs a positive point, a negative point or a box")
    return Correction(
        operator.index(frame), operator.index(target), next(iter(boxes), None), *points
    )


def apply(video: Video, masks: Masks, trace: Trace, wanted: Correction) -> tuple[Masks, Correction]:
    """The other targets keep their masks, but for the pixels that this one takes."""
    name, quality = trace.settings.get("tracker", RunOptions.tracker), trace.settings.get("quality")
    old = masks[wanted.frame] == (number := wanted.target)
    sharp = "balanced" if quality == "draft" else quality  # which is too coarse for a lone point
    new = _mend(load_tracker(name, sharp), video, old, wanted)
    made = replace(wanted, replaces=bool((old & new).sum() < SAME * min(old.sum(), new.sum())))

    own = [each for each in (*trace.corrections, made) if each.target == number]
    frames = {each.frame for each in own}
    if not any(each.replaces for each in own):
        frames |= {f for f in _policy_frames(trace, masks, number) if (masks[f] == number).any()}
    known = {frame: masks[frame] == number for frame in frames} | {made.frame: new}
    prompts = {frame: {number: mask} for frame, mask in known.items()}
    fresh = load_tracker(name, quality).track(video, prompts)

    mended = Masks(video)
    for frame, (before, after) in enumerate(zip(masks, fresh, strict=True)):
        mask = mended[frame] = np.where(
            known.get(frame, after), number, before * (before != number)
        )
        sure = masks.confidence[frame] | fresh.confidence[frame]
        mended.confidence[frame] = {n: p for n, p in sure.items() if (mask == n).any()}
    return mended, made


def _mend(tracker: "Tracker", video: Video, old: Binary, wanted: Correction) -> Binary:
    if not (wanted.box or wanted.positive):  # take away the thing under each point
        under = tracker.segment_frame(
            video, wanted.frame, [Target(point=p) for p in wanted.negative]
        )
        rest = old & ~_grown(under > 0)
        return rest & (rest.sum() >= REST * old.sum())
    new = tracker.segment_frame(video, wanted.frame, [wanted]) > 0
    if not new.any():
        raise InputError(f"the tracker sees no object there on frame {wanted.frame}; try a box")
    is_part = (new & ~old).sum() < PART * old.sum() and (_grown(new) & old).any()
    return new | old if is_part and not (wanted.box or wanted.negative) else new


def _policy_frames(trace: Trace, masks: Masks, number: int) -> list[int]:
    """Those that it was tracked from. For a loop that made its own masks, the first with one."""
    if trace.anchors or trace.keyframe is not None:
        return trace.anchors or [trace.keyframe or 0]
    return [frame for frame, mask in enumerate(masks) if (mask == number).any()][:1]


def _grown(mask: Binary) -> Binary:
    return cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
