"""One prompt, with its reply's format and its truth; and one reply to it."""

from dataclasses import dataclass
from typing import Any

from rcot.policy.answers import parse_answer
from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.replies import MalformedReply
from rcot.policy.vlm import VLMPolicy
from rcot.trace import Step


@dataclass(frozen=True)
class Attempt:
    """What a reward is given.

    `truth` is the expression or question, and `reply` the model's text. `answer` is that text
    parsed: a `Scan`, `Proposal`, `Verdict`, `Grounding` or `Answer`; None if it cannot be read.
    `sections` are the tags that were asked for, and `frames` those that the policy scanned.
    """

    truth: Any
    reply: str
    answer: Any
    sections: tuple[str, ...]
    turn: Turn = Ask()  # noqa: RUF009
    frames: tuple[int, ...] = ()

    @property
    def step(self) -> Step:
        return self.turn.step

    @property
    def question(self) -> Any:
        return self.truth


@dataclass(frozen=True)
class Task:
    """One `turn` of a loop, on an `example` whose truth is known.

    `frames` are those to scan, or the number of them to spread over the video.
    """

    example: Any
    frames: tuple[int, ...] | int
    turn: Turn

    def episode(self) -> Episode:
        """All that a policy is given."""
        video = self.example.open()
        frames = video.sample(self.frames) if isinstance(self.frames, int) else self.frames
        return Episode(video, self.example.query, frames)

    def attempt(self, reply: str, policy: VLMPolicy | None = None) -> Attempt:
        """The reply, read as the loop reads it. Boxes and frame numbers need the `policy`."""
        turn, frames, reasoning = self.turn, tuple[int, ...](), True
        try:
            if isinstance(turn, Ask):  # whose video need not be opened
                answer: Any = parse_answer(reply, turn.type, turn.options, turn.sections)
            elif policy:
                episode, reasoning = self.episode(), policy.codec.reasoning
                frames = episode.frames
                answer = policy.codec.parse(reply, episode, turn, policy.canvas(episode, turn))
            else:
                raise TypeError(f"a reply to a {turn.step} turn cannot be read without its policy")
        except MalformedReply:
            answer = None
        return Attempt(self.example, reply, answer, turn.tags(reasoning), turn, frames)

    @property
    def expression(self) -> Any:
        return self.example

    question = expression

    @property
    def keyframe(self) -> int:
        if self.turn.frame is None:
            raise ValueError(f"a {self.turn.step} turn has no keyframe")
        return self.turn.frame
