"""What is measured on each expression, and the means of those figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from rcot import rewards
from rcot.data.expression import Expression
from rcot.inference import reason
from rcot.masks import Mask, read_mask
from rcot.metrics import j_and_f
from rcot.policy.base import Policy
from rcot.settings import Settings
from rcot.team import join
from rcot.trace import Outcome, Trace

FIGURES = ("J", "F", "JF", "JF_visible", "box_iou", "keyframe_hit", "rounds")


@dataclass(frozen=True)
class Row:
    """None stands for a figure that does not apply. A failed run scores 0 on all that do."""

    video: str
    expression: str
    query: str
    kind: str
    outcome: Outcome
    rounds: int
    keyframe_hit: float | None  # None if there is no target, or nobody labelled the keyframe
    box_iou: float | None  # of the matched boxes on the keyframe
    J: float | None = None
    F: float | None = None
    JF: float | None = None
    JF_visible: float | None = None  # on the frames where a target shows
    has_target: bool = True


def measure_reasoning(expression: Expression, trace: Trace) -> Row:
    """The figures that need no tracker."""
    e, iou = expression, 0.0
    row = Row(e.video, e.id, e.query, e.kind, trace.outcome, len(trace.rounds), None, None)
    row = replace(row, has_target=bool(e.evidence))
    if trace.keyframe is not None and trace.keyframe not in e.labelled():
        return row
    if trace.grounding and trace.keyframe is not None:
        true = e.targets(trace.keyframe)
        if true or not e.evidence:  # an empty answer is no success on a frame that missed it
            iou = rewards.hungarian_reward(trace.grounding.targets, true, rewards.box_iou)
    hit = float(trace.keyframe in e.evidence) if e.evidence else None
    return replace(row, keyframe_hit=hit, box_iou=iou)


def measure(expression: Expression, trace: Trace, masks: Iterable[Mask]) -> Row:
    truth, labelled = list(expression.truth()), set(expression.labelled())
    scored = (mask for frame, mask in enumerate(masks) if frame in labelled)
    j, f = np.zeros((2, len(truth))) if trace.outcome == "failed" else j_and_f(truth, scored)
    both, shows = (j + f) / 2, [mask.any() for mask in truth]
    visible = float(both[shows].mean()) if any(shows) else None
    row = measure_reasoning(expression, trace)
    return replace(
        row, J=float(j.mean()), F=float(f.mean()), JF=float(both.mean()), JF_visible=visible
    )


def read_result(folder: Path, expression: Expression) -> tuple[Trace, list[Mask]]:
    """What `rcot eval` saved for the expression. A failed run has no masks."""
    place = Path(expression.video, expression.id)
    trace = Trace.load(folder / "traces" / f"{place}.json")
    names = [] if trace.outcome == "failed" else expression.names()
    return trace, [read_mask(folder / "predictions" / place / f"{name}.png") for name in names]


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    """Each figure's mean over the rows to which it applies."""
    columns = {name: [getattr(row, name) for row in rows] for name in FIGURES}
    columns["N_acc"] = [row.outcome == "absent" for row in rows if not row.has_target]
    columns["T_acc"] = [row.outcome == "found" for row in rows if row.has_target]
    present = {name: [v for v in column if v is not None] for name, column in columns.items()}
    means = {name: round(fmean(values), 4) for name, values in present.items() if values}
    return means | {"failed": sum(row.outcome == "failed" for row in rows), "count": len(rows)}


def by_kind(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    kinds = sorted({row.kind for row in rows})
    return {kind: summarise([row for row in rows if row.kind == kind]) for kind in kinds}


def validate(
    policy: Policy, expressions: Sequence[Expression], max_rounds: int = Settings.max_rounds
) -> dict[str, float]:
    """Run the loop as far as the boxes. The policy gets frames and a query, never the truth."""
    with join() as team:
        mine = team.share(expressions, lambda expression: expression.clip)
        traces = (reason(e.open(), e.query, policy, None, max_rounds) for e in mine)
        shares = team.gather(list(map(measure_reasoning, mine, traces)))
    return summarise([row for share in shares for row in share])
