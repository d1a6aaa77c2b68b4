"""Rewards, each from 0 to 1. RCoT-Seg only names its own, so their formulas are rcot's."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from rcot.trace import Target

T = TypeVar("T")


def format_reward(reply: str, tags: Sequence[str], repeated: bool = False) -> float:
    """1 if the reply is these sections, in order, none of them empty, and nothing else.

    If `repeated`, those before the last may come as a set any number of times.
    """
    text = rf"(?:(?!</?(?:{'|'.join({'think', 'description', 'answer', *tags})})>).)"
    *body, last = (rf"<{tag}>(?!\s*</){text}+</{tag}>\s*" for tag in tags)
    return float(
        bool(re.fullmatch(f"(?:{''.join(body)}){'+' * repeated}{last}", reply.strip(), re.S))
    )


def semantic_reward(cosine: float, accuracy: float, scale: float = 2.0) -> float:
    """VideoRFT's: [accuracy > 0] x min(1, w x max(cos(text, video), 0))."""
    return (accuracy > 0) * min(1.0, scale * max(cosine, 0.0))


def described(thought: str) -> str:
    """The part of a thought that VideoRFT holds to the video: from its second sentence on."""
    return "".join(re.split(r"[.!?]\s+|[。！？]", thought.strip(), maxsplit=1)[1:])


def keyframe_reward(frame: int | None, valid: Collection[int]) -> float:
    """1 for a valid keyframe. Where none of the frames on offer is valid, any pick will do."""
    return float(frame in valid or not valid)


def scan_reward(frame: int | None, valid: Collection[int], present: bool) -> float:
    """1 for a valid keyframe, or for None, "nothing", where there is no target.

    A wrong claim either way scores 0; otherwise a model learns to claim a target every time.
    If the target shows on none of the frames on offer, any answer will do.
    """
    return keyframe_reward(frame, valid) if present else float(frame is None)


def answer_reward(answer: str, valid: bool) -> float:
    """1 for A on a valid keyframe, and for B on any other."""
    return float(answer == ("A" if valid else "B"))


def box_iou(predicted: Target, true: Target) -> float:
    return predicted.box.iou(true.box) if predicted.box and true.box else 0.0


def box_score(predicted: Target, true: Target) -> float:
    """(IoU + [IoU > 0.5] + [the point is in the true box]) / 3, after VisionReasoner's reward."""
    iou = box_iou(predicted, true)
    on_target = bool(predicted.point and true.box and true.box.contains(predicted.point))
    return (iou + (iou > 0.5) + on_target) / 3


def mask_iou(predicted: NDArray[np.bool_], true: NDArray[np.bool_]) -> float:
    return np.count_nonzero(predicted & true) / max(int(np.count_nonzero(predicted | true)), 1)


def hungarian_matching(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> list[tuple[int, int, float]]:
    """The one-to-one pairs with the highest total: each one's two indices, and its score."""
    scores = np.array([[score(p, t) for t in true] for p in predicted])
    pairs = linear_sum_assignment(scores.reshape(len(predicted), len(true)), maximize=True)
    return [(int(p), int(t), float(scores[p, t])) for p, t in zip(*pairs, strict=True)]


def hungarian_reward(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> float:
    """The best one-to-one matching's total score, over max(len(predicted), len(true)).

    So the order is free, and an extra target costs as much as a missing one. A right empty answer
    scores 1.
    """
    if not (predicted and true):
        return float(not predicted and not true)
    matched = hungarian_matching(predicted, true, score)
    return sum(value for _, _, value in matched) / max(len(predicted), len(true))


def in_order_reward(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> float:
    """The ablation of `hungarian_reward`: the nth target written is held to the nth true one."""
    if not (predicted or true):
        return 1.0
    return sum(map(score, predicted, true)) / max(len(predicted), len(true))


def advantages(rewards: Sequence[float]) -> list[float]:
    """GRPO's (r - mean) / (std + 1e-4), within one group, as trl computes it."""
    values = np.asarray(rewards, float)
    return list(map(float, (values - values.mean()) / (values.std(ddof=1) + 1e-4)))
