"""A paper as a value: how it prompts, what it learns from, what it rewards, and how it runs."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from rcot.loop import Loop, Run
from rcot.policy.base import Ask
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import Rl, Semantic, Training, View, Weights
from rcot.runtime.errors import InputError, require
from rcot.trace import Step
from rcot.train.history import History
from rcot.train.rubric import Reward, RewardFunction, Rubric, accuracy_reward, format_reward
from rcot.train.semantic import semantic
from rcot.train.task import Task

REWARDS: dict[str, RewardFunction] = {"format": format_reward, "accuracy": accuracy_reward}
Prompts = Callable[[Sequence[Any], VLMPolicy, random.Random], Sequence[Task]]


def answer(run: Run) -> None:
    """The loop of the question-answering papers: ask once."""
    if not (run.question and isinstance(run.policy, VLMPolicy)):
        raise InputError("this recipe answers questions; use it with `ask`")
    run.draft.answer = run.policy.ask(run.episode, run.question)


@dataclass(frozen=True)
class Recipe:
    """By default, plain GRPO on questions.

    `sections`: the tags that a reply has before its <answer>. With none, the model does not reason.
    `rewards`: functions of an `Attempt`, by name, which are summed. A `Reward` adds a weight.
    `semantic`, `weights`: VideoRFT's further reward, and SDRL's token weights.
    `traces(examples, path, frames)`: writes or resumes a file of traces, and returns SFT's samples.
    `prompts(examples, policy, rng)`: GRPO's tasks; None asks each question as it is.
    `loop`: what `segment`, `ask` and `evaluate` run.
    `student`: loads the model to train, as `TrainableModel` does, if that is not a VLM.

    >>> brief = Recipe("brief").with_reward(lambda a: len(a.reply) < 200, 0.5, name="brevity")
    """

    name: str
    sections: tuple[str, ...] = ("think",)
    rewards: Mapping[str, RewardFunction] = field(default_factory=REWARDS.copy)
    semantic: Semantic | None = None
    weights: Weights | None = None
    traces: Callable[[Sequence[Any], Path, int], Sequence[tuple[Any, Any]]] | None = None
    prompts: Prompts | None = None
    loop: Loop = answer
    student: Callable[..., Any] | None = None

    def but(self, **changes: Any) -> "Recipe":
        """A copy with other values."""
        return replace(self, **changes)

    def with_reward(
        self,
        function: RewardFunction,
        weight: float = 1.0,
        *,
        steps: Sequence[Step] = (),
        name: str | None = None,
    ) -> "Recipe":
        """A copy with one more reward, for some `steps` or all. It replaces a namesake."""
        reward = Reward(function, weight, tuple(steps))
        return self.but(rewards={**self.rewards, name or function.__name__: reward})

    def task(self, question: Any, frames: int, hint: str = "") -> Task:
        """The question in this recipe's form."""
        turn = Ask("answer", hint, options=question.options, type=question.type)
        return Task(question, frames, replace(turn, sections=self.sections))

    def rubric(self, policy: VLMPolicy | None = None) -> Rubric:
        """All the rewards, for replies that this policy writes."""
        if not self.semantic:
            return Rubric(self.rewards, policy)
        gated = semantic(self.semantic, self.rewards.get("accuracy", accuracy_reward))
        return Rubric({**self.rewards, "semantic": gated}, policy)

    def judge(self, task: Task, reply: str, policy: VLMPolicy | None = None) -> dict[str, float]:
        """The weighted `rewards` of one reply. The steps of segmentation need its `policy`."""
        return Rubric(self.rewards, policy)(task, reply).rewards

    def sft(
        self,
        start: str | Path,
        traces: Sequence[tuple[Any, Any]],
        folder: str | Path,
        settings: Training,
        view: View,
        **options: Any,
    ) -> History:
        """Teach the model `start` these traces, save it in `folder`, and return the curves.

        A trace is a question or a `Task`, with the reply to learn.
        """
        return self.trainer(traces, settings, view, sft=True)(start, folder=Path(folder), **options)

    def grpo(
        self,
        start: str | Path,
        questions: Sequence[Any],
        folder: str | Path,
        settings: Rl,
        view: View,
        **options: Any,
    ) -> History:
        """As `sft`, on questions, expressions or tasks."""
        return self.trainer(questions, settings, view)(start, folder=Path(folder), **options)

    def trainer(
        self, data: Sequence[Any], settings: Training, view: View, sft: bool = False
    ) -> partial[History]:
        """A call that holds all that decides the training, and lacks its start and folder."""
        require("train", "trl", "datasets")
        common = {"settings": settings, "view": view, "recipe": self.name}
        common |= {"reasoning": bool(self.sections)}
        common |= {"student": self.student} if self.student else {}
        if sft:
            from rcot.train.sft import train_sft

            samples = [(self._as_task(item, view), reply) for item, reply in data]
            return partial(train_sft, samples=samples, **common)  # type: ignore[arg-type]
        from rcot.train.grpo import train_grpo

        prompts: Any
        if self.prompts:
            prompts = partial(_make_prompts, self.prompts, data)
        else:
            prompts = [self._as_task(item, view) for item in data]
        common |= {"rewards": self.rubric().rewards, "token_weights": self.weights}
        return partial(train_grpo, prompts=prompts, **common)  # type: ignore[arg-type]

    def _as_task(self, item: Any, view: View) -> Task:
        return item if isinstance(item, Task) else self.task(item, view.frames)


def _make_prompts(
    make: Prompts, data: Sequence[Any], policy: VLMPolicy, seed: int
) -> Sequence[Task]:
    return make(data, policy, random.Random(f"prompts {seed}"))
