"""The rewards that are particular to RCoT-Seg. Their formulas are in rcot/rewards.py."""

import numpy as np

from rcot import rewards
from rcot.metrics.answers import accuracy
from rcot.runtime.config import Tracker
from rcot.tracking import load_tracker
from rcot.train.task import Attempt


def targets_reward(attempt: Attempt, hungarian: bool = True, masks: Tracker | None = None) -> float:
    """The boxes matched to the true ones; or, with `masks`, that tracker's keyframe masks."""
    if attempt.answer is None:
        return 0.0
    expression, frame, targets = attempt.truth, attempt.turn.frame, attempt.answer.targets
    match = rewards.hungarian_reward if hungarian else rewards.in_order_reward
    if not masks:
        return match(targets, expression.targets(frame), rewards.box_score)
    assert frame is not None
    found = load_tracker(masks.model, masks.quality).segment_frame(
        expression.open(), frame, targets
    )
    mask = expression.mask(frame)
    true = [mask == number for number in np.unique(mask) if number]
    true.sort(key=lambda each: each.nonzero()[1].mean())  # left to right, as boxes are taught
    return match([found == n + 1 for n in range(len(targets))], true, rewards.mask_iou)


def description_reward(attempt: Attempt) -> float:
    """The description's ROUGE with the true one. Always 0 for a dataset that has none."""
    if attempt.answer is None or not attempt.truth.summary:
        return 0.0
    return accuracy(attempt.answer.description, attempt.truth.summary, "free-form")
