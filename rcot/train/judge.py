"""A rollout's rewards: those of the loop's steps, and any judge's as trl takes them."""

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcot import rewards
from rcot.cot.samples import AnyTask, QuestionTask, Task
from rcot.metrics.answers import RIGHT
from rcot.params import Semantic, Tracker
from rcot.policy.replies import MalformedReply
from rcot.policy.vlm import VLMPolicy
from rcot.trace import Answer, Grounding
from rcot.tracking import load_tracker
from rcot.train.embeddings import Siglip

PART = {"scan": "keyframe", "reselect": "keyframe", "verify": "answer", "ground": "targets"}


@dataclass(frozen=True)
class Judge:
    policy: VLMPolicy
    hungarian: bool = True
    masks: Tracker | None = None  # to match this tracker's keyframe masks instead of boxes

    def __call__(self, task: Task, text: str) -> dict[str, float]:
        """A reply that cannot be read scores 0 on both parts. Any other fault is raised."""
        codec, episode, step = self.policy.codec, task.episode(), task.turn.step
        try:
            reply = codec.parse(text, episode, task.turn, self.policy.canvas(episode, task.turn))
        except MalformedReply:
            return {"format": 0.0, PART[step]: 0.0}
        assert not isinstance(reply, Answer)
        tags = [*task.sections(codec.reasoning), "answer"]
        score = self.targets(task, reply) if isinstance(reply, Grounding) else task.agreement(reply)
        return {"format": rewards.format_reward(text, tags), PART[step]: score}

    def targets(self, task: Task, reply: Grounding) -> float:
        match = rewards.hungarian_reward if self.hungarian else rewards.in_order_reward
        if not self.masks:
            return match(reply.targets, task.expression.targets(task.keyframe), rewards.box_score)
        tracker = load_tracker(self.masks.model, self.masks.quality)
        found = tracker.segment_frame(task.expression.open(), task.keyframe, reply.targets)
        mask = task.expression.mask(task.keyframe)
        true = [mask == number for number in np.unique(mask) if number]
        true.sort(key=lambda own: own.nonzero()[1].mean())  # left to right, as boxes are taught
        return match([found == n + 1 for n in range(len(reply.targets))], true, rewards.mask_iou)


def merit(parts: Mapping[str, float]) -> float:
    """The part of a reward that says how right the answer is."""
    return next((parts[name] for name in ("accuracy", *PART.values()) if name in parts), 0.0)


def is_right(parts: Mapping[str, float]) -> bool:
    return merit(parts) >= RIGHT


class Grader:
    """A judge whose rewards have these `names`, with VideoRFT's semantic reward if it is set.

    That reward reads an answer's thought from its second sentence on, or a scan's description.
    """

    def __init__(
        self,
        judge: Callable[[Any, str], dict[str, float]],
        names: Sequence[str],
        semantic: Semantic | None = None,
    ) -> None:
        self.judge, self.names, self.semantic = judge, [*names], semantic
        self.latest: list[dict[str, float]] = []  # for each rollout of trl's last batch
        if semantic:
            self.names.append("semantic")
            self.siglip = Siglip(semantic.model, semantic.frames)

    def __call__(self, task: AnyTask, text: str) -> dict[str, float]:
        parts, asked = self.judge(task, text), isinstance(task, QuestionTask)
        if self.semantic and (asked or task.turn.step == "scan"):
            found = re.search(
                r"<{0}>(.*?)</{0}>".format("think" if asked else "description"), text, re.S
            )
            words = (rewards.described if asked else str.strip)(found[1]) if found else ""
            cosine = (
                self.siglip.cosine(words, task.episode().video) if words and merit(parts) else 0
            )
            parts["semantic"] = rewards.semantic_reward(cosine, merit(parts), self.semantic.scale)
        for name, value in parts.items():  # trl would take None or NaN for "does not apply"
            if not (isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)):
                raise ValueError(f"the reward {name} gave {value!r} for the reply {text[:200]!r}")
        return {name: float(value) for name, value in parts.items()}

    def functions(self, tasks: Sequence[AnyTask]) -> list[Callable[..., Any]]:
        """One for each part, so that trl logs them apart. None says that a part does not apply."""

        def part(name: str) -> Callable[..., list[float | None]]:
            def reward(completions: list[Any], task: list[int], **_: Any) -> list[float | None]:
                if name == self.names[0]:  # trl calls them in order, so the first judges for all
                    pairs = [(i, c[0]["content"]) for i, c in zip(task, completions, strict=True)]
                    judged = {(i, text): self(tasks[i], text) for i, text in dict.fromkeys(pairs)}
                    self.latest = [judged[pair] for pair in pairs]
                return [parts.get(name) for parts in self.latest]

            reward.__name__ = name
            return reward

        return [part(name) for name in self.names]
