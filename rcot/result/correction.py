"""A user's points or box become the target's mask on one frame, from which it is tracked again."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from rcot.data.truth import Binary
from rcot.result import look_alikes
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions
from rcot.trace import Correction, Target, Trace, Trail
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

    boxes = _prompts(video, frame, [] if box is None else [box], "box")
    correction = Correction(
        frame=operator.index(frame),
        target=operator.index(target),
        box=boxes[0] if boxes else None,
        positive=_prompts(video, frame, positive, "point"),
        negative=_prompts(video, frame, negative, "point"),
    )
    if not (correction.box or correction.positive or correction.negative):
        raise InputError("a correction needs a positive point, a negative point or a box")
    return correction


def _prompts(video: Video, frame: int, given: Sequence[Any], kind: str) -> tuple[Any, ...]:
    """The user's numbers as points or as boxes, whichever `kind` says."""
    is_only_one = len(given) > 0 and np.isscalar(given[0])
    checked = check_prompts({frame: [given] if is_only_one else given}, video)
    prompts = tuple(getattr(target, kind) for target in checked.get(frame, {}).values())
    if not all(prompts):
        raise InputError("a point is (x, y), and a box is (x0, y0, x1, y1)")
    return prompts


def apply(video: Video, masks: Masks, trace: Trace, wanted: Correction) -> tuple[Masks, Correction]:
    """The other targets keep their masks, but for the pixels that this one takes."""
    tracker_name = trace.settings.get("tracker", RunOptions.tracker)
    quality = trace.settings.get("quality")
    number = wanted.target
    old = masks[wanted.frame] == number
    sharp = "balanced" if quality == "draft" else quality  # which is too coarse for a lone point
    new = _mend(load_tracker(tracker_name, sharp), video, old, wanted)
    is_another_object = (old & new).sum() < SAME * min(old.sum(), new.sum())
    made = replace(wanted, replaces=wanted.replaces or bool(is_another_object))

    corrections = [each for each in (*trace.corrections, made) if each.target == number]
    frames = {each.frame for each in corrections}
    policy_was_right = not any(each.replaces for each in corrections)
    if policy_was_right:
        frames |= {f for f in _policy_frames(trace, masks, number) if (masks[f] == number).any()}
    known = {frame: masks[frame] == number for frame in frames} | {made.frame: new}
    prompts = {frame: {number: mask} for frame, mask in known.items()}
    encounters = trace.grounding.encounters if trace.grounding and policy_was_right else ()
    tracker = load_tracker(tracker_name, quality)
    if new.any() and not (policy_was_right and number in trace.targets):
        tracked = _track_users_own(tracker, video, prompts, made, trace.trails)
    else:
        tracked = tracker.track(video, prompts, encounters)

    mended = Masks(video)
    for frame, (before, after) in enumerate(zip(masks, tracked, strict=True)):
        others = np.where(before == number, 0, before)
        mask = np.where(known.get(frame, after), number, others)
        mended[frame] = mask
        confidence = masks.confidence[frame] | tracked.confidence[frame]
        mended.confidence[frame] = {n: p for n, p in confidence.items() if (mask == n).any()}
    return mended, made


def _track_users_own(
    tracker: "Tracker",
    video: Video,
    prompts: dict[int, dict[int, Binary]],
    made: Correction,
    trails: dict[int, Trail],
) -> Masks:
    """Track an object that the policy did not choose, and so gave no encounters for."""
    own = look_alikes.trail_under(prompts[made.frame][made.target], made.frame, trails)
    encounters = () if own is None else look_alikes.encounters(made.target, own, trails)
    tracked = tracker.track(video, prompts, encounters)
    for frame in look_alikes.strays(tracked, made.frame, own, trails):
        tracked[frame] = np.zeros_like(tracked[frame])
    return tracked


def _mend(tracker: "Tracker", video: Video, old: Binary, wanted: Correction) -> Binary:
    if not (wanted.box or wanted.positive):  # take away the thing under each point
        points = [Target(point=point) for point in wanted.negative]
        under = tracker.segment_frame(video, wanted.frame, points)
        rest = old & ~_grown(under > 0)
        return rest if rest.sum() >= REST * old.sum() else np.zeros_like(rest)
    new = tracker.segment_frame(video, wanted.frame, [wanted]) > 0
    if not new.any():
        raise InputError(f"the tracker sees no object there on frame {wanted.frame}; try a box")
    is_part = (new & ~old).sum() < PART * old.sum() and (_grown(new) & old).any()
    is_only_positive = not wanted.box and not wanted.negative
    if is_part and is_only_positive:
        return new | old
    return new


def _policy_frames(trace: Trace, masks: Masks, number: int) -> list[int]:
    """Those that it was tracked from. For a loop that made its own masks, the first with one."""
    if trace.anchors or trace.keyframe is not None:
        return trace.anchors or [trace.keyframe or 0]
    return [frame for frame, mask in enumerate(masks) if (mask == number).any()][:1]


def _grown(mask: Binary) -> Binary:
    return cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
