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
    names = [re.escape(tag) for tag in tags]
    any_name = "|".join({"think", "description", "answer", *names})
    not_empty = r"(?!\s*</)"
    text_without_tags = rf"(?:(?!</?(?:{any_name})>).)+"
    sections = [rf"<{name}>{not_empty}{text_without_tags}</{name}>\s*" for name in names]

    reasoning = "".join(sections[:-1])
    if repeated:
        reasoning = f"(?:{reasoning})+"
    match = re.fullmatch(reasoning + sections[-1], reply.strip(), re.DOTALL)
    return 1.0 if match else 0.0


def semantic_reward(cosine: float, accuracy: float, scale: float = 2.0) -> float:
    """VideoRFT's: [accuracy > 0] x min(1, w x max(cos(text, video), 0)).

    Args:
        cosine: The similarity of the text's and the video's embeddings.
        accuracy: How right the reply's answer is, from 0 to 1.
        scale: The paper's w.

    >>> semantic_reward(0.2, accuracy=1.0)
    0.4
    """
    if accuracy <= 0:
        return 0.0
    return min(1.0, scale * max(cosine, 0.0))


def described(thought: str) -> str:
    """The part of a thought that VideoRFT holds to the video: from its second sentence on.

    >>> described("Let me look. A dog runs off.")
    'A dog runs off.'
    """
    parts = re.split(r"[.!?]\s+|[。！？]", thought.strip(), maxsplit=1)
    return parts[1] if len(parts) > 1 else ""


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
    """(IoU + [IoU > 0.5] + [the point is in the true box]) / 3, after VisionReasoner's reward.

    >>> box_score(Target(Box(0, 0, 4, 4), point=(2, 2)), Target(Box(0, 0, 4, 4)))
    1.0
    """
    iou = box_iou(predicted, true)
    on_target = bool(predicted.point and true.box and true.box.contains(predicted.point))
    return (iou + (iou > 0.5) + on_target) / 3


def mask_iou(predicted: NDArray[np.bool_], true: NDArray[np.bool_]) -> float:
    intersection = int(np.count_nonzero(predicted & true))
    union = int(np.count_nonzero(predicted | true))
    return intersection / union if union else 0.0


def hungarian_matching(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> list[tuple[int, int, float]]:
    """The one-to-one pairs with the highest total: each one's two indices, and its score.

    >>> hungarian_matching(["a", "b"], ["b"], lambda x, y: x == y)
    [(1, 0, 1.0)]
    """
    scores = np.zeros((len(predicted), len(true)))
    for row, column in np.ndindex(scores.shape):
        scores[row, column] = score(predicted[row], true[column])
    rows, columns = linear_sum_assignment(scores, maximize=True)
    return [
        (int(row), int(column), float(scores[row, column]))
        for row, column in zip(rows, columns, strict=True)
    ]


def hungarian_reward(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> float:
    """The best one-to-one matching's total score, over max(len(predicted), len(true)).

    So the order is free, and an extra target costs as much as a missing one. A right empty answer
    scores 1.

    Args:
        predicted: The targets that the model wrote.
        true: The true ones.
        score: How well two targets agree, from 0 to 1, as `box_score` says.

    >>> hungarian_reward(["a", "b"], ["b"], lambda x, y: x == y)
    0.5
    """
    if not predicted and not true:
        return 1.0
    matched = hungarian_matching(predicted, true, score)
    return sum(value for _, _, value in matched) / max(len(predicted), len(true))


def in_order_reward(
    predicted: Sequence[T], true: Sequence[T], score: Callable[[T, T], float]
) -> float:
    """The ablation of `hungarian_reward`: the nth target written is held to the nth true one."""
    if not predicted and not true:
        return 1.0
    return sum(map(score, predicted, true)) / max(len(predicted), len(true))


def advantages(rewards: Sequence[float]) -> list[float]:
    """GRPO's (r - mean) / (std + 1e-4), within one group, as trl computes it."""
    values = np.asarray(rewards, float)
    scaled = (values - values.mean()) / (values.std(ddof=1) + 1e-4)
    return [float(value) for value in scaled]
