"""The changes to RCoT-Seg's loop and policy that its ablations make."""

from collections.abc import Sequence
from typing import Any

from rcot.data.expression import Expression
from rcot.loop import Run
from rcot.policy.base import Policy
from rcot.runtime.config import Training
from rcot.trace import Grounding, Step

TVR: tuple[Step, ...] = ("scan", "verify", "reselect")  # temporal video reasoning
KTP: tuple[Step, ...] = ("ground",)  # keyframe target perception


def middle_frame(run: Run) -> None:
    """It still scans the video, and has its own description to help it ground."""
    scan = run.draft.scan = run.policy.scan(run.episode)
    run.draft.keyframe = frame = len(run.episode.video) // 2
    run.draft.grounding = run.policy.ground(run.episode, scan.description, frame)


def true_boxes(expression: Expression) -> dict[str, Any]:
    """For a variant's `from_truth`: a loop that asks nobody, to show what the tracker allows."""

    def oracle(run: Run) -> None:
        valid = expression.evidence or (0,)
        run.draft.keyframe = frame = valid[len(valid) // 2]
        run.draft.grounding = Grounding(expression.targets(frame))

    return {"method": oracle}


class TwoModels:
    """A policy in which one model settles on the keyframe, and another grounds."""

    def __init__(self, chooser: Policy, grounder: Policy) -> None:
        self.scan, self.verify, self.reselect = chooser.scan, chooser.verify, chooser.reselect
        self.ground = grounder.ground
        self.settings, self.models = chooser.settings, chooser.models | grounder.models


def only_steps(
    steps: Sequence[Step], settings: Training, data: Sequence[Any]
) -> tuple[Training, list[Any]]:
    """The tasks or samples of these steps, and their share of a joint run's training."""
    tasks = (item[0] if isinstance(item, tuple) else item for item in data)
    kept = [item for item, task in zip(data, tasks, strict=True) if task.turn.step in steps]
    return settings.but(steps=max(round(settings.steps * len(kept) / max(len(data), 1)), 1)), kept
