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
    """The COCO classes to which DETR gives more than 10% for any of the detections."""
    names = set()
    for detection in detections:
        for name, probability in detection.labels.items():
            if probability > 0.1:
                names.add(name)
    return sorted(names)


def class_shares(detections: Sequence[Detection], names: list[str], logits: Array) -> Array:
    """P(class | detection): the mean of DETR's and SigLIP's, which knows unusual views better.

    "person" is left to DETR, because a rider's crop is mostly bicycle to SigLIP.
    `logits` are SigLIP's, for each detection (rows) and each of the `names` (columns).
    """
    rows = []
    for detection in detections:
        rows.append([detection.labels.get(name, 0.0) for name in names])
    shares = np.array(rows)

    not_person = np.array(names) != "person"
    if not_person.any():
        by_detr = shares[:, not_person]
        total = by_detr.sum(axis=1, keepdims=True)
        by_siglip = total * softmax(logits[:, not_person] / 2, axis=1)
        shares[:, not_person] = (by_detr + by_siglip) / 2
    return shares


def score_parts(
    detections: Sequence[Detection],
    size: tuple[int, int],
    wording: Wording,
    logits: Array,
    fit: Array,
) -> dict[str, Array]:
    """Each term of the score, by name, with one value for each detection.

    Args:
        detections: The objects on all the sampled frames.
        size: The width and height of a frame.
        wording: What the query's words say, such as "left" or "moving".
        logits: SigLIP's, in two columns: for the whole query, and for its subject.
        fit: From 0 to 1, how well each detection's class answers the query.
    """
    boxes = np.array([_relative_corners(detection.box, size) for detection in detections])
    top_left = boxes[:, :2]
    bottom_right = boxes[:, 2:]
    x, y = ((top_left + bottom_right) / 2).T
    log_area = np.log((bottom_right - top_left).prod(axis=1))
    motion = np.array([detection.motion for detection in detections])

    text_match = logits @ [0.35, 0.15]
    if wording.is_indirect:
        text_match = text_match * 0.5

    # People mostly ask about what is large, central and moving.
    size_term = 0.5 * np.minimum(log_area - np.log(0.2), 0)  # 0 from a fifth of the frame upwards
    off_centre = abs(x - 0.5) + abs(y - 0.5)

    log_confidence = np.log([detection.confidence for detection in detections])
    cut_edges = [edges_touched(detection.box, size) for detection in detections]

    parts = {
        "text": text_match - text_match.max(),
        "class": 1.2 * np.log(fit + 0.03),
        "cues": 4 * _cue_match(wording, x, y, log_area, motion),
        "salience": size_term - 1.5 * off_centre + motion,
        "clarity": 4 * log_confidence - 0.5 * np.minimum(cut_edges, 2),
    }
    scores_so_far = np.sum(list(parts.values()), axis=0)
    parts["agreement"] = 6 * _agreement(detections, scores_so_far)
    return parts


def _cue_match(wording: Wording, x: Array, y: Array, log_area: Array, motion: Array) -> Array:
    """How well each detection fits the query's words about place, distance and movement."""
    match_by_cue = {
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
    total = np.zeros(len(x))
    for cue in wording.cues:
        total += match_by_cue[cue]
    return total


def edges_touched(box: Box, size: tuple[int, int]) -> int:
    """How many of the frame's four edges cut the box off."""
    x0, y0, x1, y1 = _relative_corners(box, size)
    gaps = (x0, y0, 1 - x1, 1 - y1)
    return sum(1 for gap in gaps if gap < EDGE)


def _relative_corners(box: Box, size: tuple[int, int]) -> Array:
    """x0, y0, x1 and y1, as shares of the frame's width and height."""
    return np.array(list(box)) / np.tile(size, 2)


def _agreement(detections: Sequence[Detection], scores: Array) -> Array:
    """Each detection's likeness to the best one of every frame: 0 if identical, and otherwise less.

    This keeps one lucky crop from deciding. A frame whose best has a higher score counts for more.
    """
    frames = np.array([detection.frame for detection in detections])
    winners = []
    for frame in np.unique(frames):
        scores_on_frame = np.where(frames == frame, scores, -np.inf)
        winners.append(int(scores_on_frame.argmax()))

    embeddings = np.stack([detection.embedding for detection in detections])
    cosines = embeddings @ embeddings[winners].T
    weights = softmax(scores[winners] / 1.5)
    return cosines @ weights - 1
