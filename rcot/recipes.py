"""The question-answering papers as recipes over the shared trainers. docs/recipes.md adds one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rcot import rewards
from rcot.cot.samples import QuestionTask
from rcot.data.question import Question
from rcot.metrics import answers
from rcot.params import Grpo, Rl, Semantic, Training, View, Weights
from rcot.policy.answers import parse_answer
from rcot.policy.replies import MalformedReply
from rcot.settings import check_choice
from rcot.trace import Answer


@dataclass(frozen=True)
class Attempt:
    """What a reward is given. `answer` is None if the `reply` has none that can be read."""

    question: Question
    reply: str
    answer: Answer | None
    sections: tuple[str, ...]  # that were asked for


def accuracy_reward(attempt: Attempt) -> float:
    answer, question = attempt.answer, attempt.question
    return answers.accuracy(answer.value, question.answer, question.type) if answer else 0.0


def format_reward(attempt: Attempt) -> float:
    """Sections with a <time> may come again and again, and each <time> must be a span."""
    timed, answer = "time" in attempt.sections, attempt.answer
    if not answer or len(answer.segments) < attempt.reply.count("<time>"):
        return 0.0
    return rewards.format_reward(attempt.reply, (*attempt.sections, "answer"), repeated=timed)


REWARDS = {"format": format_reward, "accuracy": accuracy_reward}


@dataclass(frozen=True)
class Recipe:
    """The tags that a reply has before its <answer>, and what GRPO makes of it.

    The `rewards` are summed. The one named `accuracy` also opens the `semantic` reward's gate, and
    tells the token `weights` which rollouts are right.
    """

    name: str
    sections: tuple[str, ...] = ("think",)
    rewards: Mapping[str, Callable[[Attempt], float]] = field(default_factory=REWARDS.copy)
    semantic: Semantic | None = None
    weights: Weights | None = None

    def task(self, question: Question, frames: int, hint: str = "") -> QuestionTask:
        return QuestionTask(question, frames, self.sections, hint)

    def judge(self, task: QuestionTask, reply: str) -> dict[str, float]:
        question = task.question
        try:
            answer = parse_answer(reply, question.type, question.options)
        except MalformedReply:
            answer = None
        attempt = Attempt(question, reply, answer, self.sections)
        return {name: reward(attempt) for name, reward in self.rewards.items()}

    def sft(
        self,
        start: str | Path,
        traces: Sequence[tuple[Question, Answer]],
        folder: str | Path,
        settings: Training,
        view: View,
        **options: Any,
    ) -> Any:
        """Teach the model `start` these traces, save it in `folder`, and return the curves."""
        from rcot.train.sft import train_sft

        samples = [(self.task(question, view.frames), trace) for question, trace in traces]
        return train_sft(start, samples, Path(folder), settings, view, **options)

    def grpo(
        self,
        start: str | Path,
        questions: Sequence[Question],
        folder: str | Path,
        settings: Rl,
        view: View,
        **options: Any,
    ) -> Any:
        """Train `start` on these questions, save it in `folder`, and return the curves."""
        from rcot.train.grpo import train_grpo
        from rcot.train.judge import Grader

        own: dict[str, Any] = {"semantic": self.semantic, "weights": self.weights}
        own |= {"hungarian": True, "masks": None, "checks": 0}
        whole = Grpo(**dict(settings) | own)
        tasks = [self.task(question, view.frames) for question in questions]
        grader = Grader(self.judge, list(self.rewards), self.semantic)
        return train_grpo(start, tasks, Path(folder), whole, view, grader=grader, **options)


GRPO = Recipe("grpo")
VIDEORFT = Recipe("videorft", semantic=Semantic())
VIDEO_THINKER = Recipe("video-thinker", sections=("time", "caption", "think"))
SDRL = Recipe("sdrl", sections=("summary", "think"), weights=Weights())
RECIPES = {recipe.name: recipe for recipe in (GRPO, VIDEORFT, VIDEO_THINKER, SDRL)}


def as_recipe(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    check_choice("recipe", name := recipe.lower().replace("_", "-"), tuple(RECIPES))
    return RECIPES[name]
