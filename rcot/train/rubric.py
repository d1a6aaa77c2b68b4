"""A recipe's rewards applied to replies, and the rewards that every recipe can use."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np

from rcot import rewards
from rcot.metrics import answers
from rcot.policy.base import Turn, on_offer
from rcot.policy.tool import Tool
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.errors import InputError
from rcot.trace import Answer, Grounding, Scan, Step, Verdict
from rcot.train.task import Attempt, Task

RewardFunction = Callable[[Attempt], float]
Steps = Sequence[Step | type[Tool]]


@dataclass(frozen=True)
class Reward:
    """One term in the sum that GRPO maximises.

    Args:
        function: Scores an `Attempt`; or a `FinishedEpisode`, among the rewards of `Episodes`.
        weight: What its score is multiplied by.
        steps: The steps whose replies it scores: rcot's by name, and a `Tool` by its class. With
            none, it scores every reply.
        optional: Whether GRPO may train on prompts that have none of these steps, as an ablation
            does. Otherwise that is an error, since the reward would never be paid.

    >>> Reward(lambda attempt: len(attempt.reply) < 200, weight=0.5, steps=["ground"])
    """

    function: Callable[[Any], float]
    weight: float = 1.0
    steps: Steps = ()
    optional: bool = field(default=False, compare=False)  # it changes no result

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"a reward is a function of an Attempt, not {self.function!r}")
        if not is_finite(self.weight):
            raise InputError(f"a reward's weight is a finite number, not {self.weight!r}")
        object.__setattr__(self, "steps", _as_tuple(self.steps))
        as_steps(self.steps)  # which refuses an unknown one

    def __call__(self, attempt: Any) -> float:
        return self.function(attempt)

    def applies(self, step: str) -> bool:
        return not self.steps or step in as_steps(self.steps)


def as_steps(steps: Steps) -> tuple[str, ...]:
    """The names of one step or several. An unknown name is an error."""
    names = []
    for step in _as_tuple(steps):
        if isinstance(step, type) and issubclass(step, Tool):
            if not hasattr(step, "step"):
                raise InputError(f'{step.__name__} needs a name, such as step: str = "zoom"')
            names.append(step.step)
        elif step in get_args(Step):
            names.append(step)
        else:
            known = ", ".join(get_args(Step))
            raise InputError(f"unknown step {step!r}; choose from {known}, or give a Tool's class")
    return tuple(names)


def _as_tuple(steps: Any) -> tuple[Any, ...]:
    return (steps,) if isinstance(steps, str | type) else tuple(steps)


def is_finite(value: Any) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)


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
        self.rewards = {name: as_reward(function) for name, function in rewards.items()}
        self.policy = policy
        # For each rollout of trl's last batch: its task's index and its reply, and its grade.
        self.latest_rollouts: Sequence[tuple[int, str]] = []
        self.latest: list[Grade] = []

    def __call__(self, task: Task, reply: str) -> Grade:
        """A reward named `accuracy` says how right the reply is, in `accuracy_reward`'s place."""
        attempt = task.attempt(reply, self.policy)
        scores = self.scores(attempt)
        weighted = {name: self.rewards[name].weight * score for name, score in scores.items()}
        if "accuracy" in scores:
            return Grade(weighted, scores["accuracy"])
        if isinstance(attempt.turn, Tool):  # rcot cannot tell whether its answer is right
            return Grade(weighted, 0.0)
        return Grade(weighted, accuracy_reward(attempt))

    def scores(self, attempt: Attempt) -> dict[str, float]:
        """The value of each reward that applies to the attempt's step, before its weight."""
        scores = {}
        for name, reward in self.rewards.items():
            if not reward.applies(attempt.step):
                continue
            score = reward(attempt)
            if not is_finite(score):  # trl would take None or NaN for "does not apply"
                reply = attempt.reply[:200]
                raise ValueError(f"the reward {name} gave {score!r} for the reply {reply!r}")
            scores[name] = float(score)
        return scores

    def check(self, tasks: Sequence[Task]) -> None:
        """Refuse to train if a task would get no reward, or a reward no task."""
        steps = sorted({task.turn.step for task in tasks})
        if not steps:
            raise InputError("there is nothing to train on: no prompts were given")
        for step in steps:
            if not any(reward.applies(step) for reward in self.rewards.values()):
                raise InputError(f"the recipe has no reward for its {step} prompts")
        for name, reward in self.rewards.items():
            if not reward.optional and not any(reward.applies(step) for step in steps):
                scored_steps = ", ".join(as_steps(reward.steps))
                raise InputError(
                    f"the reward {name} is for {scored_steps}, but the prompts are for "
                    f"{', '.join(steps)}; change its steps, or leave it out"
                )

    def functions(
        self, tasks: Sequence[Task], decode: Callable[[Sequence[int]], str]
    ) -> list[Callable[..., Any]]:
        """The rewards as trl takes them: one function for each, so that it logs them apart."""
        self.check(tasks)
        names = list(self.rewards)

        def for_trl(name: str) -> Callable[..., list[float | None]]:
            def reward(completion_ids: list[Any], task: list[int], **_: Any) -> list[float | None]:
                if name == names[0]:  # trl calls them in order, so the first grades for all
                    # trl's own texts lack any tag that the tokenizer calls special.
                    replies = [decode(ids) for ids in completion_ids]
                    self._grade_batch(tasks, list(zip(task, replies, strict=True)))
                return [grade.rewards.get(name) for grade in self.latest]  # None: does not apply

            reward.__name__ = name
            return reward

        return [for_trl(name) for name in names]

    def _grade_batch(self, tasks: Sequence[Task], rollouts: Sequence[tuple[int, str]]) -> None:
        """Each rollout is a task's index and a reply. Identical ones are graded once."""
        grades = {}
        for index, reply in dict.fromkeys(rollouts):
            grades[index, reply] = self(tasks[index], reply)
        self.latest_rollouts = rollouts
        self.latest = [grades[rollout] for rollout in rollouts]


def as_reward(function: Callable[[Any], float]) -> Reward:
    """A plain function has the weight 1, and scores every step."""
    return function if isinstance(function, Reward) else Reward(function)


def format_reward(attempt: Attempt) -> float:
    """1 if the reply can be read, and is exactly the sections that were asked for.

    Sections with a <time> may come again and again, and each <time> must be a span.
    """
    if attempt.answer is None:
        return 0.0
    spans = getattr(attempt.answer, "segments", ())
    if len(spans) < attempt.reply.count("<time>"):
        return 0.0
    tags = (*attempt.sections, "answer")
    return rewards.format_reward(attempt.reply, tags, repeated="time" in tags)


def accuracy_reward(attempt: Attempt) -> float:
    """From 0 to 1: how well the answer agrees with the truth, at any step.

    >>> def right_and_brief(attempt):
    ...     return accuracy_reward(attempt) if len(attempt.reply) < 200 else 0.0
    """
    answer = attempt.answer
    truth = attempt.truth
    if isinstance(attempt.turn, Tool):
        raise InputError(
            f"accuracy_reward cannot judge your step {attempt.step}; "
            "give that reward the steps that it is for"
        )
    if answer is None:
        return 0.0
    if isinstance(answer, Answer):
        return answers.accuracy(answer.value, truth.answer, truth.type)
    if isinstance(answer, Verdict):
        return rewards.answer_reward(answer.answer, attempt.turn.frame in truth.evidence)
    if isinstance(answer, Grounding):
        true_targets = truth.targets(attempt.turn.frame)
        return rewards.hungarian_reward(answer.targets, true_targets, rewards.box_iou)
    valid = valid_frames(truth, attempt.frames, attempt.turn)
    if isinstance(answer, Scan):
        frame = None if answer.absent else answer.proposal.frame
        return rewards.scan_reward(frame, valid, truth.has_target)
    return rewards.keyframe_reward(answer.frame, valid)


def valid_frames(expression: Any, frames: Sequence[int], turn: Turn) -> list[int]:
    """The valid keyframes that are still on offer."""
    offered = on_offer(frames, turn.rejected)
    return [frame for frame in expression.evidence if frame in offered]
