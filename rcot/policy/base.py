"""The interface between the loop and whoever answers its questions."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from rcot.trace import AnswerType, Call, Grounding, Proposal, Round, Scan, Step, Target, Verdict
from rcot.video import Video

Reply = Scan | Proposal | Verdict | Grounding


def frames_by_name(frames: Sequence[int]) -> dict[str, int]:
    """The scanned frames, numbered from 1; and then the frame halfway between each two."""
    named = {str(number): frame for number, frame in enumerate(frames, 1)}
    for number, (earlier, later) in enumerate(itertools.pairwise(frames), 1):
        if later != earlier + 1:
            named[f"{number} to {number + 1}"] = (earlier + later) // 2
    return named


def on_offer(frames: Sequence[int], rejected: Sequence[Round] = ()) -> dict[int, str]:
    """The frames that a model may ask for, with their names.

    Args:
        frames: The scanned frames.
        rejected: Rounds whose frames are no longer on offer.

    >>> on_offer((0, 10, 11))
    {0: '1', 10: '2', 11: '3', 5: '1 to 2'}
    """
    tried = {round_.frame for round_ in rejected}
    return {frame: name for name, frame in frames_by_name(frames).items() if frame not in tried}


@dataclass(frozen=True, eq=False)
class Episode:
    """One query on one video.

    Args:
        video: The video to look through.
        query: The sentence that names the target, or the question.
        frames: The indices of the sampled frames, which the scan shows.
        calls: Every question put to a model so far. A policy appends to this as it goes, so that
            a failed run has a trace too.
        plan: A plan that the user gave, which the `tracks` policy runs in place of its planner's.

    >>> episode = Episode(video, "the dog that jumps", frames=(0, 10, 20))
    >>> episode.number(10)
    2
    """

    video: Video
    query: str
    frames: tuple[int, ...]
    calls: list[Call] = field(default_factory=list)
    plan: str | None = None

    def untried(self, rejected: Sequence[Round]) -> list[int]:
        """The sampled frames that have not been rejected."""
        tried = {round_.frame for round_ in rejected}
        return [frame for frame in self.frames if frame not in tried]

    def number(self, frame: int) -> int:
        """The number, from 1, of the sampled frame nearest to `frame`."""
        nearest = min(self.frames, key=lambda sampled: abs(sampled - frame))
        return self.frames.index(nearest) + 1

    def name(self, frame: int) -> str:
        """What a model calls the frame: "3", or "3 to 4" for the one halfway between those."""
        return on_offer(self.frames).get(frame, str(self.number(frame)))


@dataclass(frozen=True)
class Turn:
    """One of the loop's questions."""

    step: Step
    description: str = ""  # of the video, from the scan
    frame: int | None = None  # the one to verify or to ground on
    rejected: tuple[Round, ...] = ()  # the keyframes tried so far, when reselecting

    def tags(self, reasoning: bool) -> tuple[str, ...]:
        """The sections that a reply has before its <answer>."""
        tags = []
        if reasoning:
            tags.append("think")
        if self.step == "scan":
            tags.append("description")
        return tuple(tags)


@dataclass(frozen=True)
class Ask(Turn):
    """A question about the whole video. `description` is any hint that comes with it.

    `sections` are the tags that the reply is to have before its <answer>.
    """

    step: Step = "answer"
    options: tuple[str, ...] = ()
    type: AnswerType = "free-form"
    sections: tuple[str, ...] = ("think",)

    def tags(self, reasoning: bool) -> tuple[str, ...]:
        return self.sections


@dataclass(frozen=True)
class Pick(Turn):
    """Grounding as a choice among `candidates`, which are numbered on the frame."""

    candidates: tuple[Target, ...] = ()


@runtime_checkable
class Policy(Protocol):
    """Whoever answers the loop's four questions. A method that cannot answer raises `PolicyError`.

    `description` is always the one that `scan` gave, and a `frame` is an index into the video.

    >>> scan = policy.scan(episode)
    >>> keyframe = scan.proposal.frame
    >>> if policy.verify(episode, scan.description, keyframe).answer == "A":
    ...     targets = policy.ground(episode, scan.description, keyframe).targets
    """

    settings: dict[str, Any]  # recorded in the trace, so no secrets
    models: dict[str, str | None]  # name -> revision

    def scan(self, episode: Episode) -> Scan:
        """Describe the video and propose a keyframe."""

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        """Judge whether the frame shows enough to find the target."""

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        """Propose a frame that has not been rejected."""

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        """Find every target on the keyframe, or none."""
