"""Ref-DAVIS17 as the DAVIS toolkit's unsupervised task scores it, which ReferFormer began.

For each of the four sets of expressions, a video's masks are merged into one map and matched to
its true objects. So two objects that swap identities go unpunished.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from rcot.data.expression import Expression
from rcot.data.mask_images import read_values
from rcot.data.predictions import Predictions
from rcot.data.real import RealExpression
from rcot.data.truth import PngTruth
from rcot.metrics import j_and_f
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress
from rcot.video.masks import VOID

FIGURES = ("J", "F", "JF", "J_recall", "F_recall", "J_decay", "F_decay")
SETS = 4  # an expression's id is 4 x its object's position + the number of its set


def score(
    expressions: Sequence[Expression], usable: Sequence[Expression], predictions: Predictions
) -> dict[str, Any]:
    """The mean over each set's objects, and then over the sets. Those not `usable` score zero."""
    groups: dict[tuple[int, str], list[Expression]] = defaultdict(list)
    for expression in expressions:
        if not expression.id.isdecimal():
            raise InputError(f"{expression.video}: the toolkit needs whole-number expression ids")
        groups[int(expression.id) % SETS, expression.video].append(expression)
    usable_keys = {(e.video, e.id) for e in usable}
    by_set: dict[int, list[dict[str, float]]] = defaultdict(list)  # each object's figures
    videos = progress(groups.items(), "matching", unit="video", delay=2, leave=False)
    for (set_number, _), group in videos:
        scorable = [e for e in group if (e.video, e.id) in usable_keys]
        scorable.sort(key=lambda e: int(e.id))
        if scorable:
            by_set[set_number] += _match(scorable, predictions)
        else:
            by_set[set_number] += [dict.fromkeys(FIGURES, 0.0) for _ in group]
    sets = {}
    for set_number, objects in sorted(by_set.items()):
        sets[f"anno_{set_number}"] = _mean(objects) | {"objects": len(objects)}
    return _mean(list(sets.values())) | {"sets": sets}


def _match(group: Sequence[Expression], predictions: Predictions) -> list[dict[str, float]]:
    """The figures of each true object of one video, against the prediction that it is given."""
    first = group[0]
    assert isinstance(first, RealExpression) and isinstance(first.masks, PngTruth)
    names = first.names()
    folder = first.masks.folder
    start = _read_objects(folder / f"{names[0]}.png")
    count = int(start[start != VOID].max(initial=0))  # the toolkit counts on the first frame
    numbers = [int(e.id) // SETS + 1 for e in group]
    # By predicted object, true object, J or F, and frame.
    scores = np.zeros((max(count, *numbers), count, 2, len(names)))
    for frame, name in enumerate(names):
        truth = _read_objects(folder / f"{name}.png")
        merged = np.zeros_like(truth)
        missing: set[int] = set()
        for number, expression in zip(numbers[::-1], group[::-1], strict=True):  # the first wins
            mask = predictions.mask(expression, frame, name)
            if mask is None:
                missing.add(number)
            else:
                merged[mask] = number
        merged[truth == VOID] = 0
        for ours, true in np.ndindex(scores.shape[:2]):
            if ours + 1 not in missing:
                pair = j_and_f([truth == true + 1], [merged == ours + 1])
                scores[ours, true, :, frame] = np.ravel(pair)
    rows, columns = linear_sum_assignment(scores.mean(axis=(2, 3)), maximize=True)
    return [_statistics(*scores[pair]) for pair in zip(rows, columns, strict=True)]


def _read_objects(path: Path) -> np.ndarray:
    """With no palette, and no values but 0 and 255, that is object 1 and not void."""
    values, indexed = read_values(path)
    if values.max() > VOID:
        raise InputError(f"{path}: the toolkit needs masks with a palette, not in colours")
    is_black_and_white = not indexed and np.isin(values, (0, VOID)).all()
    if is_black_and_white:
        return (values > 0).astype(np.uint8)
    return values.astype(np.uint8)


def _statistics(j: np.ndarray, f: np.ndarray) -> dict[str, float]:
    """Recall: the share of frames above 0.5. Decay: the first quarter's mean less the last's."""
    edges = np.floor(np.linspace(0, len(j) - 1, 5) + 0.5).astype(int)
    figures = {"JF": float(j.mean() + f.mean()) / 2}
    for name, values in (("J", j), ("F", f)):
        figures[name] = float(values.mean())
        figures[f"{name}_recall"] = float((values > 0.5).mean())
        first_quarter = values[: edges[1] + 1]
        last_quarter = values[edges[3] :]
        figures[f"{name}_decay"] = float(first_quarter.mean() - last_quarter.mean())
    return figures


def _mean(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    if not rows:
        return dict.fromkeys(FIGURES, 0.0)
    return {name: fmean(row[name] for row in rows) for name in FIGURES}
