"""Why a result is wrong, and whether a policy's confidence tells right results from wrong ones."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rcot.eval.tables import Row
from rcot.trace import Trace

RIGHT = 0.5  # a result is right if its J&F is above this
ON_TARGET = 0.5  # the box IoU above which the boxes are the right ones
TOUCHING = 0.25  # the J that stands in for it where there are no boxes to judge
BINS = 10  # of equal width, in confidence

CAUSES = {
    "missed the moment": "The keyframe does not show what tells the target apart",
    "wrong object": "The boxes are on something else, or on too few or too many objects",
    "wrongly absent": "The target is there, and every mask is empty",
    "wrongly present": "There is no such target, and one was claimed",
    "poor mask": "The boxes are right, and the masks are not",
    "unreadable reply": "The model's reply could not be used",
    "no result": "The model could not be reached, or the example's data is unusable",
}


def cause_of(row: Row, trace: Trace) -> str:
    """One of `CAUSES`, or an empty string if the result is right.

    Args:
        row: The expression's scores, with its `reasoning_figures`.
        trace: The run that they are of.

    >>> cause_of(row, trace)
    'wrong object'
    """
    if row["error"]:
        return "no result"
    if trace.outcome == "failed":
        last = trace.calls[-1] if trace.calls else None
        # If no reply came, the run's error is the call's own.
        return "unreadable reply" if last and last.error not in (None, trace.error) else "no result"
    if not row["has_target"]:
        return "wrongly present" if row["predicted"] or trace.has_targets else ""
    if not row["predicted"] and not trace.has_targets:
        return "wrongly absent"  # whatever it scores on the frames that have no target
    if row["JF"] > RIGHT:
        return ""
    if not trace.grounding or row["box_iou"] is None:
        return "poor mask" if row["J"] > TOUCHING else "wrong object"
    if row["box_iou"] > ON_TARGET:
        return "poor mask"
    # A plan picks among whole tracks, and its keyframe only follows from that choice.
    chose_a_track = bool(trace.scan and trace.scan.findings)
    return "missed the moment" if row["keyframe_hit"] == 0 and not chose_a_track else "wrong object"


def count_causes(rows: Sequence[Row]) -> dict[str, Any]:
    """How many rows are wrong for each cause. Nothing if some row was never given one."""
    if not all("cause" in row for row in rows):
        return {}
    counts = Counter(row["cause"] for row in rows)
    return {"causes": {cause: counts[cause] for cause in CAUSES}}


def confidence_figures(rows: Sequence[Row]) -> dict[str, Any]:
    """How far the outcomes can be trusted. Nothing if no row has a confidence.

    `found_precision` is the share of plain `found` results that are right, and `found_rate` the
    share of present targets that get a plain `found`. `calibration` has the mean confidence and the
    share of right results in each tenth of the range of confidence.

    Args:
        rows: Those of an evaluation.

    >>> confidence_figures(read_rows(Path("runs/davis/expressions.csv")))["found_precision"]
    """
    bins: dict[int, list[Row]] = {}
    for row in rows:
        if row.get("confidence") is not None:
            bins.setdefault(min(int(row["confidence"] * BINS), BINS - 1), []).append(row)
    if not bins:
        return {}

    figures: dict[str, Any] = {}
    found = [row for row in rows if row["outcome"] == "found"]
    present = [row for row in rows if row["has_target"]]
    if found:
        figures["found_precision"] = _accuracy(found)
    if present:
        figures["found_rate"] = fmean(row["outcome"] == "found" for row in present)
    figures["calibration"] = []
    for _, part in sorted(bins.items()):
        confidence = fmean(row["confidence"] for row in part)
        point = {"confidence": confidence, "accuracy": _accuracy(part), "count": len(part)}
        figures["calibration"].append(point)
    return figures


def _accuracy(rows: Sequence[Row]) -> float:
    return fmean(not row["cause"] for row in rows)
