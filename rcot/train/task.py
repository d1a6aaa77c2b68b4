"""A `Task` is one prompt with its truth. An `Attempt` is one reply to it."""

from dataclasses import dataclass
from typing import Any

from rcot.policy.answers import parse_answer
from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.replies import MalformedReply
from rcot.policy.vlm import VLMPolicy
from rcot.trace import Step


@dataclass(frozen=True)
class Attempt:
    """What a reward is given: one reply, with all that is needed to judge it.

    Args:
        truth: The expression or question, with its true masks or answer.
        reply: The model's text.
        answer: That text parsed: a `Scan`, `Proposal`, `Verdict`, `Grounding` or `Answer`.
            For a `Tool`, it is what its `parse` returns. None if it cannot be read.
        sections: The tags that were asked for, before the <answer>.
        turn: What the model was asked.
        frames: The frames that the policy scanned.

    >>> def readable(attempt):
    ...     return attempt.answer is not None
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


@dataclass(frozen=True)
class Task:
    """One turn of a loop, on an example whose truth is known.

    Args:
        example: An expression or a question.
        frames: The frames to scan, or how many to spread over the video.
        turn: What to ask the model.

    >>> Task(expression, 8, Turn("ground", frame=3))
    """

    example: Any
    frames: tuple[int, ...] | int
    turn: Turn

    @property
    def keyframe(self) -> int:
        """The frame to verify or to ground on."""
        if self.turn.frame is None:
            raise ValueError(f"a {self.turn.step} turn has no keyframe")
        return self.turn.frame

    def episode(self) -> Episode:
        """All that a policy is given."""
        video = self.example.open()
        frames = video.sample(self.frames) if isinstance(self.frames, int) else self.frames
        return Episode(video, self.example.query, frames)

    def attempt(self, reply: str, policy: VLMPolicy | None = None) -> Attempt:
        """The reply, read as the loop reads it. Boxes and frame numbers need the `policy`."""
        turn = self.turn
        answer: Any
        if isinstance(turn, Ask):  # a question's video need not be opened
            try:
                answer = parse_answer(reply, turn.type, turn.options, turn.sections)
            except MalformedReply:
                answer = None
            return Attempt(self.example, reply, answer, turn.sections, turn)

        if policy is None:
            raise TypeError(f"a reply to a {turn.step} turn cannot be read without its policy")
        episode = self.episode()
        try:
            answer = policy.codec.parse(reply, episode, turn, policy.canvas(episode, turn))
        except MalformedReply:
            answer = None
        sections = turn.tags(policy.codec.reasoning)
        return Attempt(self.example, reply, answer, sections, turn, episode.frames)
