"""The figures that need no tracker: the keyframe, the boxes, and whether a target was claimed."""

from collections.abc import Sequence
from statistics import fmean

from rcot import aks, rewards
from rcot.data.expression import Expression
from rcot.eval.tables import Row, means
from rcot.eval.videos import Videos, run_examples
from rcot.loop import Loop, Run, run_loop
from rcot.policy.base import Episode, Policy
from rcot.policy.custom import usual_frames
from rcot.runtime.distributed import join
from rcot.runtime.options import RunOptions
from rcot.trace import Trace


def reasoning_figures(expression: Expression, trace: Trace) -> Row:
    """`keyframe_hit` is 1 for a valid keyframe, and `box_iou` is that of the matched boxes on it.

    Neither applies to a keyframe that nobody labelled. A failed run scores 0.
    """
    row: Row = {"rounds": float(len(trace.rounds)), "keyframe_hit": None, "box_iou": None}
    counted = [call.image_tokens for call in trace.calls if call.image_tokens is not None]
    if counted:
        row["image_tokens"] = float(sum(counted))
    if trace.keyframe is not None and trace.keyframe not in expression.labelled():
        return row
    evidence = expression.evidence
    iou = 0.0
    if trace.grounding:
        true = () if trace.keyframe is None else expression.targets(trace.keyframe)
        if true or not evidence:  # an empty answer is no success on a frame that missed the target
            iou = rewards.hungarian_reward(trace.grounding.targets, true, rewards.box_iou)
    hit = float(trace.keyframe in evidence) if evidence else None
    return row | {"keyframe_hit": hit, "box_iou": iou}


def presence(rows: Sequence[Row]) -> dict[str, float]:
    """N-acc is the share of absent targets for which nothing is predicted, and T-acc the share of
    the others for which something is. What is missing or has failed is never a right "absent"."""
    columns: dict[str, list[bool]] = {"N_acc": [], "T_acc": []}
    for row in rows:
        if row["has_target"]:
            columns["T_acc"].append(row["predicted"])
        else:
            has_failed = row.get("missing_frames") or row.get("error")
            columns["N_acc"].append(not row.get("predicted") and not has_failed)
    return {name: fmean(column) for name, column in columns.items() if column}


def validate(
    policy: Policy,
    expressions: Sequence[Expression],
    max_rounds: int = RunOptions.max_rounds,
    loop: Loop = aks.locate,
    batch: int = 1,
) -> dict[str, float]:
    """The mean figures of the loop, run as far as the boxes, which are then the prediction.

    Args:
        policy: Who answers.
        expressions: What to find; they must have truth.
        max_rounds: The most keyframes that the policy may judge.
        loop: The inference loop. It gets no tracker.
        batch: How many questions go to a local model at once.

    >>> validate(rcot.load_policy("runs/sft"), expressions)["box_iou"]
    """

    def measure(_: Videos, expression: Expression) -> Row:
        video = expression.open()
        episode = Episode(video, expression.query, video.sample(usual_frames(policy)))
        trace = run_loop(loop, Run(policy, episode, max_rounds), {})[0]
        claim = {"has_target": expression.has_target, "predicted": trace.has_targets}
        return reasoning_figures(expression, trace) | claim | {"error": trace.error}

    with join() as team:
        rows = run_examples(team, expressions, measure, batch)
    figures = means(rows) | presence(rows) | {"failed": sum(bool(row["error"]) for row in rows)}
    return {name: round(value, 4) for name, value in figures.items()}
