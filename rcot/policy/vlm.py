"""The policy that asks a vision-language model, local or served."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

from rcot.policy import nano
from rcot.policy.base import Episode, Turn
from rcot.policy.codec import Codec
from rcot.policy.prompts import Prompt
from rcot.policy.replies import Canvas, MalformedReply
from rcot.runtime.errors import InputError, PolicyError, UnusableReplies
from rcot.trace import Call, Grounding, Proposal, Round, Scan, Verdict

ATTEMPTS = 3  # replies to one question before the run fails
MAX_NEW_TOKENS = 768

Message = Sequence[str | Image.Image]


class CutOff(str):
    """A reply that the server ended at its limit of tokens."""


class Chat:
    """A model that answers one message of text and images. A back end needs only `reply`.

    >>> class Agreeable(Chat):
    ...     def reply(self, message, max_new_tokens):
    ...         return "<answer>A</answer>"
    """

    settings: Mapping[str, Any] = {}  # recorded in the trace, so no secrets
    models: Mapping[str, str | None] = {}  # name -> revision
    coordinates = "thousandths"  # what its family was trained to write

    def reply(self, message: Message, max_new_tokens: int) -> str:
        """Raises `PolicyError` if the model cannot answer."""
        raise NotImplementedError

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        """The image's width and height after the model's own resizing."""
        return image.size


class VLMPolicy:
    def __init__(
        self, chat: Chat, coordinates: str | None = None, codec: Codec | None = None
    ) -> None:
        codec = codec or Codec()
        if coordinates and codec.language == "nano":
            raise InputError(f"a nano model cannot write {coordinates}; leave the coordinates out")
        self.coordinates = coordinates or codec.coordinates or chat.coordinates
        self.max_new_tokens = codec.max_new_tokens or MAX_NEW_TOKENS
        chosen = {"coordinates": self.coordinates, "max_new_tokens": self.max_new_tokens}
        self.chat, self.codec = chat, codec.model_copy(update=chosen)
        self.models = dict(chat.models)
        always = {"scan_pixels", "keyframe_pixels"}
        self.settings = (
            dict(chat.settings or {"kind": type(chat).__name__})
            | self.codec.model_dump(exclude_defaults=True, exclude={"wording"})
            | self.codec.model_dump(include=always)
        )

    def scan(self, episode: Episode) -> Scan:
        return self.ask(episode, Turn("scan"))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        return self.ask(episode, Turn("verify", description, frame))

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        return self.ask(episode, Turn("reselect", description, rejected=tuple(rejected)))

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        return self.ask(episode, Turn("ground", description, frame))

    def ask(self, episode: Episode, turn: Turn) -> Any:
        """The parsed reply. A malformed one is sent back with its fault."""
        canvas = self.canvas(episode, turn)
        parts = prompt = self.codec.prompt(episode, turn, canvas)
        frames = tuple(part for part in prompt if isinstance(part, int))
        message = self.message(episode, turn, prompt)
        for attempt in range(1, ATTEMPTS + 1):
            reply, fault, started = "", None, time.perf_counter()
            try:
                added = map(str, parts[len(prompt) :])  # a retry adds only text
                written = self.chat.reply([*message, *added], self.max_new_tokens)
                reply = str(written)
                if isinstance(written, CutOff) and "</answer>" not in reply.lower():
                    raise MalformedReply("it was cut off at the limit of tokens")
                return self.codec.parse(reply, episode, turn, canvas)
            except MalformedReply as error:
                fault = str(error) if reply.strip() else "it is empty"
            except PolicyError as error:
                fault = str(error)
                raise
            finally:
                text = "".join(f"[frame {p}]\n" if isinstance(p, int) else p for p in parts)
                seconds = time.perf_counter() - started
                episode.calls.append(Call(turn.step, frames, text, reply, seconds, fault))
            parts = self.codec.retry(prompt, fault, attempt)
        raise UnusableReplies(f"no usable {turn.step} reply in {ATTEMPTS} attempts: {fault}")

    def question(self, episode: Episode, turn: Turn) -> Message:
        """What `ask` first sends."""
        prompt = self.codec.prompt(episode, turn, self.canvas(episode, turn))
        return self.message(episode, turn, prompt)

    def message(self, episode: Episode, turn: Turn, prompt: Prompt) -> Message:
        """The prompt with its frames as images."""
        video, image = episode.video, self.codec.image
        return [image(video[part], turn.step) if isinstance(part, int) else part for part in prompt]

    def canvas(self, episode: Episode, turn: Turn) -> Canvas:
        """The range of the coordinates that the model writes in this turn."""
        extent = (nano.GRID, nano.GRID) if self.coordinates == "grid" else (1000, 1000)
        if self.coordinates == "pixels" and turn.step == "ground" and turn.frame is not None:
            extent = self.chat.seen_size(self.codec.image(episode.video[turn.frame], "ground"))
        return Canvas(*extent, episode.video.width, episode.video.height)
