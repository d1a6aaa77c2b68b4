"""The sample of its groups that GRPO keeps beside a model's weights. It holds no pictures."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2

from rcot.runtime.io import read_lines
from rcot.trace import Grounding, Target
from rcot.train.episodes import FinishedEpisode
from rcot.train.rubric import Rubric
from rcot.train.task import Task
from rcot.video.masks import Mask

FILE = "rollouts.jsonl"
KEPT = 20  # groups of a run, besides that of its first step

Outline = tuple[tuple[int, int], ...]  # a polygon's corners, in pixels


@dataclass(frozen=True)
class SavedReply:
    """`error` says why it could not be used."""

    step: str
    text: str
    error: str | None = None


@dataclass(frozen=True)
class SavedRollout:
    """One episode; or one reply, if GRPO trained on single steps.

    `targets` are its boxes on `frame`, and `outlines` those of its mask there, if one was made.
    """

    replies: tuple[SavedReply, ...]
    rewards: dict[str, float]
    advantage: float
    outcome: str = ""
    frame: int | None = None
    targets: tuple[Target, ...] = ()
    outlines: tuple[Outline, ...] = ()

    @property
    def reward(self) -> float:
        return sum(self.rewards.values())


@dataclass(frozen=True)
class SavedGroup:
    """One line of the file. `step` counts the optimiser's, and `example` is `name_of` its own."""

    format: Literal[1]
    step: int
    query: str
    example: tuple[str, ...]
    rollouts: tuple[SavedRollout, ...]


Describe = Callable[[int, Sequence[float]], SavedGroup]  # from the step, and the advantages


def read_rollouts(folder: str | os.PathLike[str]) -> list[SavedGroup]:
    """The groups that were saved in a model's folder, by step."""
    return read_lines(Path(folder, FILE), SavedGroup)


def name_of(example: Any) -> tuple[str, ...]:
    """Its dataset, its video and its id. A planner's example, which has no video, has none."""
    if not hasattr(example, "video"):
        return ()
    return example.dataset, example.video, example.id


def of_episodes(
    episodes: Sequence[FinishedEpisode],
    earned: Sequence[dict[str, float]],
    step: int,
    advantages: Sequence[float],
) -> SavedGroup:
    """A batch's first group, whose `advantages` are given. Other processes may hold some of it."""
    rollouts = []
    for episode, rewards, advantage in zip(episodes, earned, advantages, strict=False):
        trace = episode.trace
        frame = trace.keyframe
        outlines: tuple[Outline, ...] = ()
        if episode.made_masks is not None:
            if frame is None:
                frame = len(episode.video) // 2
            outlines = _outlines(episode.made_masks[frame])
        replies = tuple(SavedReply(call.step, call.reply, call.error) for call in trace.calls)
        targets = trace.grounding.targets if trace.grounding else ()
        rollouts.append(
            SavedRollout(replies, rewards, advantage, trace.outcome, frame, targets, outlines)
        )
    example = episodes[0].truth
    return SavedGroup(1, step, example.query, name_of(example), tuple(rollouts))


def of_replies(
    tasks: Sequence[Task], rubric: Rubric, step: int, advantages: Sequence[float]
) -> SavedGroup:
    """As `of_episodes`, for the single replies that the `rubric` graded last."""
    task = tasks[rubric.latest_rollouts[0][0]]
    graded = zip(rubric.latest_rollouts, rubric.latest, advantages, strict=False)
    rollouts = []
    for (_, text), grade, advantage in graded:
        answer = task.attempt(text, rubric.policy).answer
        reply = SavedReply(task.turn.step, text, "it cannot be read" if answer is None else None)
        targets = answer.targets if isinstance(answer, Grounding) else ()
        rollouts.append(
            SavedRollout((reply,), grade.rewards, advantage, frame=task.turn.frame, targets=targets)
        )
    return SavedGroup(1, step, task.example.query, name_of(task.example), tuple(rollouts))


def _outlines(mask: Mask) -> tuple[Outline, ...]:
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    outlines = []
    for contour in contours:
        corners = cv2.approxPolyDP(contour, epsilon=1.0, closed=True)[:, 0].tolist()
        outlines.append(tuple((x, y) for x, y in corners))
    return tuple(outlines)
