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
    expression = attempt.truth
    frame = attempt.turn.frame
    targets = attempt.answer.targets
    match = rewards.hungarian_reward if hungarian else rewards.in_order_reward
    if not masks:
        return match(targets, expression.targets(frame), rewards.box_score)

    assert frame is not None
    tracker = load_tracker(masks.model, masks.quality)
    predicted_ids = tracker.segment_frame(expression.open(), frame, targets)
    predicted = [predicted_ids == number for number in range(1, len(targets) + 1)]
    true_ids = expression.mask(frame)
    true = [true_ids == number for number in np.unique(true_ids) if number]
    true.sort(key=lambda mask: mask.nonzero()[1].mean())  # left to right, as boxes are taught
    return match(predicted, true, rewards.mask_iou)


def description_reward(attempt: Attempt) -> float:
    """The description's ROUGE with the true one. Always 0 for a dataset that has none."""
    if attempt.answer is None or not attempt.truth.summary:
        return 0.0
    return accuracy(attempt.answer.description, attempt.truth.summary, "free-form")
