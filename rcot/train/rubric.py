"""A recipe's rewards applied to replies, and the rewards that every recipe can use."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcot import rewards
from rcot.metrics import answers
from rcot.policy.base import Turn
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.errors import InputError
from rcot.trace import Answer, Grounding, Scan, Step, Verdict
from rcot.train.task import Attempt, Task

RewardFunction = Callable[[Attempt], float]


@dataclass(frozen=True)
class Reward:
    """A function of an `Attempt`, with its `weight` in the sum, for some `steps` or for all."""

    function: RewardFunction
    weight: float = 1.0
    steps: Sequence[Step] = ()

    def __call__(self, attempt: Attempt) -> float:
        return self.function(attempt)

    def applies(self, step: Step) -> bool:
        return not self.steps or step in self.steps


@dataclass(frozen=True)
class Grade:
    """One reply's weighted rewards, and its accuracy from 0 to 1."""

    rewards: dict[str, float]
    accuracy: float

    @property
    def is_right(self) -> bool:
        return self.accuracy >= answers.RIGHT


class Rubric:
    """Rewards by name, for replies that this `policy` wrote."""

    def __init__(
        self, rewards: Mapping[str, RewardFunction], policy: VLMPolicy | None = None
    ) -> None:
        self.rewards = {n: r if isinstance(r, Reward) else Reward(r) for n, r in rewards.items()}
        self.policy = policy
        self.latest: list[Grade] = []  # for each rollout of trl's last batch

    def __call__(self, task: Task, reply: str) -> Grade:
        """A reward named `accuracy` says how right the reply is, in `accuracy_reward`'s place."""
        attempt = task.attempt(reply, self.policy)
        values = {n: r(attempt) for n, r in self.rewards.items() if r.applies(attempt.step)}
        for name, value in values.items():  # trl would take None or NaN for "does not apply"
            if not (isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)):
                raise ValueError(f"the reward {name} gave {value!r} for the reply {reply[:200]!r}")
        weighted = {name: self.rewards[name].weight * float(v) for name, v in values.items()}
        return Grade(
            weighted, values["accuracy"] if "accuracy" in values else accuracy_reward(attempt)
        )

    def functions(self, tasks: Sequence[Task]) -> list[Callable[..., Any]]:
        """One for each reward, so that trl logs them apart. None says that one does not apply."""
        for step in {task.turn.step for task in tasks}:
            if not any(reward.applies(step) for reward in self.rewards.values()):
                raise InputError(f"the recipe has no reward for its {step} prompts")
        first = next(iter(self.rewards), None)

        def part(name: str) -> Callable[..., list[float | None]]:
            def reward(completions: list[Any], task: list[int], **_: Any) -> list[float | None]:
                if name == first:  # trl calls them in order, so the first grades for all
                    texts = (c if isinstance(c, str) else c[0]["content"] for c in completions)
                    pairs = list(zip(task, texts, strict=True))
                    graded = {(i, text): self(tasks[i], text) for i, text in dict.fromkeys(pairs)}
                    self.latest = [graded[pair] for pair in pairs]
                return [grade.rewards.get(name) for grade in self.latest]

            reward.__name__ = name
            return reward

        return [part(name) for name in self.rewards]


def format_reward(attempt: Attempt) -> float:
    """1 if the reply can be read, and is exactly the sections that were asked for.

    Sections with a <time> may come again and again, and each <time> must be a span.
    """
    spans = len(getattr(attempt.answer, "segments", ()))
    if attempt.answer is None or spans < attempt.reply.count("<time>"):
        return 0.0
    tags = (*attempt.sections, "answer")
    return rewards.format_reward(attempt.reply, tags, repeated="time" in tags)


def accuracy_reward(attempt: Attempt) -> float:
    """From 0 to 1: how well the answer agrees with the truth, at any step."""
    answer, truth, turn = attempt.answer, attempt.truth, attempt.turn
    if answer is None:
        return 0.0
    if isinstance(answer, Answer):
        return answers.accuracy(answer.value, truth.answer, truth.type)
    if isinstance(answer, Verdict):
        return rewards.answer_reward(answer.answer, turn.frame in truth.evidence)
    if isinstance(answer, Grounding):
        return rewards.hungarian_reward(answer.targets, truth.targets(turn.frame), rewards.box_iou)
    valid = valid_frames(truth, attempt.frames, turn)
    if isinstance(answer, Scan):
        frame = None if answer.absent else answer.proposal.frame
        return rewards.scan_reward(frame, valid, truth.has_target)
    return rewards.keyframe_reward(answer.frame, valid)


def valid_frames(expression: Any, frames: Sequence[int], turn: Turn) -> list[int]:
    """The valid keyframes that are still on offer."""
    left = set(frames) - {round_.frame for round_ in turn.rejected}
    return [frame for frame in expression.evidence if frame in left]
