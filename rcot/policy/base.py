"""The interface between the loop and whoever answers its questions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from rcot.trace import AnswerType, Call, Grounding, Proposal, Round, Scan, Step, Target, Verdict
from rcot.video import Video

Reply = Scan | Proposal | Verdict | Grounding


@dataclass(frozen=True, eq=False)
class Episode:
    """One query on one video, and the sampled `frames` from which keyframes are chosen.

    A policy appends to `calls` each time it asks a model, so that a failed run has a trace too.
    """

    video: Video
    query: str
    frames: tuple[int, ...]
    calls: list[Call] = field(default_factory=list)

    def untried(self, rejected: Sequence[Round]) -> list[int]:
        tried = {round_.frame for round_ in rejected}
        return [frame for frame in self.frames if frame not in tried]

    def number(self, frame: int) -> int:
        """The number, from 1, of the sampled frame nearest to `frame`."""
        return min(enumerate(self.frames, 1), key=lambda pair: abs(pair[1] - frame))[0]


@dataclass(frozen=True)
class Turn:
    """One of the loop's questions. `frame` is the one to verify or to ground on."""

    step: Step
    description: str = ""
    frame: int | None = None
    rejected: tuple[Round, ...] = ()

    def tags(self, reasoning: bool) -> tuple[str, ...]:
        """The sections that a reply has before its <answer>."""
        return ("think",) * reasoning + ("description",) * (self.step == "scan")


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
    """A method that cannot answer raises `PolicyError`."""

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
