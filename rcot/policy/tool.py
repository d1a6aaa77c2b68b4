"""A step of your own: a question for the model that rcot's loops do not have."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from rcot.policy.base import Episode, Turn


@dataclass(frozen=True)
class Tool(Turn):
    """A question of your own, such as a closer look. Subclass it, and write `prompt` and `parse`.

    A loop asks it with `run.policy.ask(run.episode, tool)`, which needs a VLM. The call is then in
    the trace, and GRPO on episodes trains its reply with the others.

    Args:
        step: Its name in traces and rewards. A subclass gives it a default.
        description: The scan's, for a prompt that needs it.
        frame: The frame that it is about, if there is one. Its pictures then have a keyframe's
            size at most, and otherwise a scanned frame's.
        rejected: The keyframes tried so far, for a prompt that needs them.

    >>> @dataclass(frozen=True)
    ... class Count(rcot.Tool):
    ...     step: str = "count"
    ...     def prompt(self, episode):
    ...         return [self.frame, f"How many fit '{episode.query}'? Give one digit."]
    ...     def parse(self, reply, episode):
    ...         if not reply.strip().isdecimal():
    ...             raise rcot.MalformedReply("it is not one digit")
    ...         return int(reply)
    >>> count = run.policy.ask(run.episode, Count(frame=run.draft.keyframe))
    """

    def prompt(self, episode: Episode) -> Sequence[str | int | Image.Image]:
        """The message's parts: texts, indices of frames to show, and pictures of your own."""
        raise NotImplementedError(f"{type(self).__name__} needs a prompt method")

    def parse(self, reply: str, episode: Episode) -> Any:
        """What `ask` returns. After a `MalformedReply`, the model is asked again."""
        raise NotImplementedError(f"{type(self).__name__} needs a parse method")
