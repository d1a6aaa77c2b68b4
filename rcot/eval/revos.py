"""ReVOS's own figures and weights, as its scoring script has them."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rcot.data.benchmarks import read_revos
from rcot.data.real import RealExpression
from rcot.data.truth import Binary, RleTruth
from rcot.eval.benchmark import Metrics, evenly
from rcot.eval.masks import SCORES, MaskBenchmark
from rcot.eval.tables import Row
from rcot.metrics.robustness import accuracy, robustness
from rcot.runtime.keeping import kept


def weigh(rows: Sequence[Row]) -> list[float]:
    """The headline is the plain mean of the two groups' means, and leaves out absent targets."""
    kinds = [row["kind"] for row in rows]
    sizes = Counter(kind for kind in kinds if kind != "absent")
    if not sizes:
        return evenly(rows)
    return [1 / sizes[kind] if kind in sizes else 0.0 for kind in kinds]


def summary(metrics: Metrics) -> Metrics:
    """Under the names that the script gives them."""
    by_kind = metrics["kinds"]
    groups = {kind: by_kind[kind] for kind in by_kind if kind in ("referring", "reason")}
    return groups | {"overall": {name: metrics[name] for name in (*SCORES, *FIGURES)}}


def _robustness(expression: RealExpression, frame: int, mask: Binary, value: int) -> float:
    layers, foreground = _truth(expression, frame)
    return robustness(layers, mask, foreground, value)


@kept(most=1)  # for the three figures of one frame
def _truth(expression: RealExpression, frame: int) -> tuple[NDArray[np.uint8], int]:
    assert isinstance(expression.masks, RleTruth)
    layers = functools.reduce(np.add, (each.view(np.uint8) for each in expression.objects(frame)))
    return layers, expression.masks.foreground_area(expression.video, frame)


FIGURES = {
    "A": lambda expression, frame, mask: accuracy(_truth(expression, frame)[0], mask),
    "R": lambda expression, frame, mask: _robustness(expression, frame, mask, 1),
    "R_255": lambda expression, frame, mask: _robustness(expression, frame, mask, 255),
}
REVOS = MaskBenchmark("revos", read_revos, FIGURES, ("valid",), weigh, summary)
