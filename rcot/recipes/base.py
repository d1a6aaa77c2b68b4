"""A paper as a value: how it prompts, what it learns from, what it rewards, and how it runs."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.question import Question
from rcot.loop import Loop, Run
from rcot.policy.base import Ask, Turn
from rcot.policy.vlm import VLMPolicy
from rcot.recipes.defaults import for_a_vlm
from rcot.runtime.config import Rl, Semantic, Training, View, Weights
from rcot.runtime.errors import InputError, require
from rcot.runtime.options import check_choice
from rcot.train.episodes import Episodes, FinishedEpisode
from rcot.train.history import History
from rcot.train.rubric import (
    Reward,
    RewardFunction,
    Rubric,
    Steps,
    accuracy_reward,
    as_reward,
    format_reward,
)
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
    """A method of training and inference. By default it is plain GRPO on questions.

    Args:
        name: What reports and checkpoints call it.
        sections: The tags that a reply has before its <answer>. With none, it does not reason.
        rewards: Functions of an `Attempt`, by name, which are summed. A `Reward` adds a weight.
        semantic: The settings of VideoRFT's semantic reward, to add that.
        weights: The settings of SDRL's token weights, to use those.
        traces: `traces(examples, path, frames)` writes or resumes a file of reasoning traces, and
            returns SFT's samples.
        prompts: `prompts(examples, policy, rng)` makes GRPO's tasks. None asks each question as
            it is.
        loop: What `segment`, `ask` and `evaluate` run.
        student: Loads the model to train, as `TrainableModel` does, if that is not a VLM.
        defaults: `defaults(base, count)` gives the `view`, `sft` and `grpo` settings with which
            `finetune` and `Model.grpo` train that base on so many examples.
        choose: `choose(examples, settings)` picks those that `finetune` gives to GRPO. None takes
            them all.
        episodes: An `Episodes`, with which GRPO trains on whole runs of the `loop`, and does not
            use `prompts`.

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
    defaults: Callable[[str, int], dict[str, Any]] = for_a_vlm
    choose: Callable[[Sequence[Any], Rl], Sequence[Any]] | None = None
    episodes: Episodes | None = None

    def __post_init__(self) -> None:
        sections = (self.sections,) if isinstance(self.sections, str) else tuple(self.sections)
        object.__setattr__(self, "sections", sections)
        for tag in sections:
            if tag == "answer" or not re.fullmatch(r"[^\s<>/]+", tag):
                raise InputError(
                    f"{self.name}: {tag!r} cannot be a section; give the bare name of each tag "
                    "before the <answer>, such as think"
                )
        for reward in self.rewards.values():
            as_reward(reward)  # which refuses what is no function
        if self.semantic and "semantic" in self.rewards:
            raise InputError(f"{self.name} has two rewards named semantic; rename your own")
        if self.episodes is not None:
            self._check_episodes(self.episodes)

    def but(self, **changes: Any) -> "Recipe":
        """A copy with other values.

        >>> answer_only = RCOT_SEG.but(sections=())
        """
        for name in changes:
            check_choice("part of a recipe", name, tuple(part.name for part in fields(self)))
        return replace(self, **changes)

    def with_reward(
        self,
        function: RewardFunction,
        weight: float = 1.0,
        *,
        steps: Steps = (),
        name: str | None = None,
    ) -> "Recipe":
        """A copy with one more reward. It replaces any reward of the same name.

        Args:
            function: Scores an `Attempt`.
            weight: What its score is multiplied by.
            steps: The steps whose replies it scores, as for `Reward`.
            name: What the curves call it. The default is the function's own name.

        >>> recipe = RCOT_SEG.with_reward(right_count, weight=0.5, steps=["ground"])
        """
        given = as_reward(function)  # a `Reward` keeps its own weight and steps
        reward = Reward(given.function, weight, steps or given.steps)
        reward = replace(reward, weight=weight * given.weight)
        if not name:
            name = getattr(given.function, "__name__", "")
            # A second lambda is not meant to replace the first.
            if not name or (name == "<lambda>" and name in self.rewards):
                raise InputError("this reward has no name of its own; give with_reward a name")
        return self.but(rewards={**self.rewards, name: reward})

    def task(self, question: Any, frames: int, hint: str = "") -> Task:
        """The question in this recipe's form, with so many `frames` of its video."""
        turn = Ask(
            description=hint, options=question.options, type=question.type, sections=self.sections
        )
        return Task(question, frames, turn)

    def rubric(self, policy: VLMPolicy | None = None) -> Rubric:
        """All the rewards, the semantic one too, for replies that this policy writes."""
        rewards = dict(self.rewards)
        if self.semantic:
            accuracy = rewards.get("accuracy", accuracy_reward)
            rewards["semantic"] = semantic(self.semantic, accuracy)
        return Rubric(rewards, policy)

    def judge(self, task: Task, reply: str, policy: VLMPolicy | None = None) -> dict[str, float]:
        """The weighted `rewards` of one reply. The steps of segmentation need its `policy`.

        >>> GRPO.judge(GRPO.task(question, 8), "<think>It turns.</think><answer>B</answer>")
        {'format': 1.0, 'accuracy': 1.0}
        """
        return Rubric(self.rewards, policy)(task, reply).rewards

    def judge_episode(self, episode: FinishedEpisode) -> dict[str, float]:
        """The weighted rewards of one episode, whose sum GRPO maximises.

        >>> sum(recipe.judge_episode(episode).values())
        """
        if not self.episodes:
            raise InputError(f"{self.name} has no rewards for episodes; give it `episodes`")
        return self.episodes.judge(episode, self.rubric())

    def sft(
        self,
        start: str | Path,
        traces: Sequence[tuple[Any, Any]],
        folder: str | Path,
        settings: Training,
        view: View,
        **options: Any,
    ) -> History:
        """Teach a model by supervised fine-tuning, and return the training's curves.

        Args:
            start: The model to train: a hub name or a folder.
            traces: Pairs of a question or a `Task`, and the reply to learn.
            folder: Where the trained model is saved. A stopped run resumes there.
            settings: An `sft` section of params.yaml.
            view: How many frames the model is shown, and how large.
            options: More arguments of `train_sft`, such as `seed`.

        >>> history = RCOT_SEG.sft("runs/base", samples, "runs/sft", params.sft, params.view)
        """
        train = self.trainer(traces, settings, view, sft=True)
        return train(start, folder=Path(folder), **options)

    def grpo(
        self,
        start: str | Path,
        questions: Sequence[Any],
        folder: str | Path,
        settings: Rl,
        view: View,
        **options: Any,
    ) -> History:
        """As `sft`, but by GRPO, on questions, expressions or tasks.

        >>> history = RCOT_SEG.grpo("runs/sft", expressions, "runs/grpo", params.grpo, params.view)
        """
        train = self.trainer(questions, settings, view)
        return train(start, folder=Path(folder), **options)

    def trainer(
        self, data: Sequence[Any], settings: Training, view: View, sft: bool = False
    ) -> partial[History]:
        """A call that holds all that decides the training, and lacks its start and folder."""
        require("train", "trl", "datasets")
        from rcot.train.grpo import train_grpo
        from rcot.train.sft import train_sft

        arguments: dict[str, Any] = {
            "settings": settings,
            "view": view,
            "recipe": self.name,
            "reasoning": bool(self.sections),
        }
        if self.student:
            arguments["student"] = self.student
        if sft:
            samples = [(self._as_task(item, view), reply) for item, reply in data]
            _check_sections(self.sections, [task for task, _ in samples])
            return partial(train_sft, samples=samples, **arguments)

        if self.episodes:
            arguments["prompts"] = self.episode_tasks(data, view.frames)
            arguments["episodes"] = self.episodes
            arguments["loop"] = self.loop
        elif self.prompts:
            arguments["prompts"] = partial(_make_prompts, self.prompts, data, self.sections)
        else:
            tasks = [self._as_task(item, view) for item in data]
            _check_sections(self.sections, tasks)
            self._check_questions(tasks)
            arguments["prompts"] = tasks
        arguments["rewards"] = self.rubric().rewards
        arguments["token_weights"] = self.weights
        return partial(train_grpo, **arguments)

    def episode_tasks(self, data: Sequence[Any], frames: int) -> list[Task]:
        """What episodes start from: a task for each example, however many the `data` has for it."""
        by_example = {}
        for item in data:
            example = item.example if isinstance(item, Task) else item
            if not isinstance(example, Question):
                task = Task(example, frames, Turn("scan"))
            elif isinstance(item, Task):
                task = item  # it may have a hint
            else:
                task = self.task(example, frames)
            by_example[id(example)] = task
        tasks = list(by_example.values())
        _check_sections(self.sections, tasks)
        self._check_questions(tasks)
        return tasks

    def _check_episodes(self, episodes: Episodes) -> None:
        if not isinstance(episodes, Episodes):
            raise InputError(f"{self.name}: episodes is an rcot.Episodes, not {episodes!r}")
        if self.weights:
            raise InputError(
                f"{self.name}: token weights compare replies to one prompt, so episodes have none"
            )
        if self.student:
            raise InputError(f"{self.name}: only a VLM can be trained on episodes")
        step_rewards = [*self.rewards, "semantic"] if self.semantic else list(self.rewards)
        episodes.names(step_rewards)  # which refuses a name that is there twice

    def _check_questions(self, tasks: Sequence[Task]) -> None:
        """Refuse a part that reads a section which no reply will have."""
        tags = {tag for task in tasks for tag in task.turn.tags(bool(self.sections))}
        if tasks and self.semantic and tags.isdisjoint({"think", "description"}):
            raise InputError(f"{self.name}: the semantic reward needs a think section")
        if tasks and self.weights and tags.isdisjoint({"think", "summary", "description"}):
            raise InputError(f"{self.name}: token weights need a think or a summary section")

    def _as_task(self, item: Any, view: View) -> Task:
        return item if isinstance(item, Task) else self.task(item, view.frames)


def _make_prompts(
    make: Prompts, data: Sequence[Any], sections: tuple[str, ...], policy: VLMPolicy, seed: int
) -> Sequence[Task]:
    tasks = make(data, policy, random.Random(f"prompts {seed}"))
    _check_sections(sections, tasks)
    return tasks


def _check_sections(sections: tuple[str, ...], tasks: Sequence[Task]) -> None:
    """A question can ask for any sections, but the steps of segmentation have their own."""
    if any(isinstance(task.turn, Ask) for task in tasks):
        return
    unknown = [tag for tag in sections if tag not in ("think", "description")]
    if tasks and unknown:
        raise InputError(f"no step of this recipe has a <{unknown[0]}>; leave it out of sections")
