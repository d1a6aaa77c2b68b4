"""The detector baseline's score for each detection: a sum of named terms, as pure functions.

The weights are rcot's own, set on the tuning videos named in docs/results.md.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from rcot.policy.proposals import Detection
from rcot.policy.wording import Wording
from rcot.trace import Box

Array = NDArray[np.floating]

EDGE = 0.01  # a box this near the frame's edge, as a share of the frame, is cut off by it


def classes_seen(detections: Sequence[Detection]) -> list[str]:
    return sorted({name for d in detections for name, share in d.labels.items() if share > 0.1})


def class_shares(detections: Sequence[Detection], names: list[str], logits: Array) -> Array:
    """P(class | detection): half DETR's and half SigLIP's, which knows unusual views better.

    "person" is left to DETR, because a rider's crop is mostly bicycle to SigLIP.
    """
    shares = np.array([[d.labels.get(name, 0.0) for name in names] for d in detections])
    things = np.array(names) != "person"
    if things.any():
        total = shares[:, things].sum(axis=1, keepdims=True)
        shares[:, things] = (shares[:, things] + total * softmax(logits[:, things] / 2, axis=1)) / 2
    return shares


def score_parts(
    detections: Sequence[Detection],
    size: tuple[int, int],
    wording: Wording,
    logits: Array,
    fit: Array,
) -> dict[str, Array]:
    """Each term, for each detection.

    `logits` holds SigLIP's for the query and for its subject. `fit`, from 0 to 1, is how well the
    detection's class answers the query.
    """
    boxes = np.array([list(d.box) for d in detections]) / np.tile(size, 2)
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    log_area = np.log((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    motion = np.array([d.motion for d in detections])
    text = logits @ [0.35, 0.15] * (0.5 if wording.is_indirect else 1.0)
    cues = {
        "left": 1 - 2 * x,
        "right": 2 * x - 1,
        "top": 1 - 2 * y,
        "bottom": 2 * y - 1,
        "middle": -2 * abs(x - 0.5),
        "near": log_area / 6,
        "far": -np.maximum(log_area, -5) / 2,
        "moving": motion / 2,
        "still": -motion,
    }
    parts = {
        "text": text - text.max(),
        "class": 1.2 * np.log(fit + 0.03),
        "cues": 4 * sum((cues[cue] for cue in wording.cues), np.zeros(len(detections))),
        # People mostly ask about what is large, central and moving.
        "salience": 0.5 * np.minimum(log_area - np.log(0.2), 0)
        - 1.5 * (abs(x - 0.5) + abs(y - 0.5))
        + motion,
        "clarity": 4 * np.log([d.confidence for d in detections])
        - 0.5 * np.minimum([edges_touched(d.box, size) for d in detections], 2),
    }
    return parts | {"agreement": 6 * _agreement(detections, np.sum(list(parts.values()), axis=0))}


def edges_touched(box: Box, size: tuple[int, int]) -> int:
    x0, y0, x1, y1 = np.array(list(box)) / np.tile(size, 2)
    return sum(bool(gap < EDGE) for gap in (x0, y0, 1 - x1, 1 - y1))


def _agreement(detections: Sequence[Detection], scores: Array) -> Array:
    """Likeness to each frame's winner, so that one lucky crop does not decide; 0 is identical."""
    frames = np.array([d.frame for d in detections])
    winners = [int(np.where(frames == f, scores, -np.inf).argmax()) for f in np.unique(frames)]
    looks = np.stack([d.embedding for d in detections])
    return looks @ looks[winners].T @ softmax(scores[winners] / 1.5) - 1
