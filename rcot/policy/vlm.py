"""The policy that asks a vision-language model, local or served."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from PIL import Image

from rcot.errors import PolicyError
from rcot.policy import prompts, replies
from rcot.policy.base import Episode
from rcot.trace import Call, Grounding, Proposal, Round, Scan, Step, Verdict

ATTEMPTS = 3  # replies to one question before the run fails
MAX_NEW_TOKENS = 768
SCAN_PIXELS = 448 * 336  # each sampled frame
KEYFRAME_PIXELS = 1920 * 1080  # the keyframe keeps its own size up to this
PATCH = 28  # Qwen2.5-VL resizes any image whose sides are not multiples of this

Message = Sequence[str | Image.Image]
T = TypeVar("T")


class Chat(Protocol):
    """A model that answers one message of text and images."""

    settings: dict[str, Any]
    models: dict[str, str | None]
    coordinates: str  # what its family was trained to write

    def reply(self, message: Message, max_new_tokens: int) -> str: ...

    def seen_size(self, image: Image.Image) -> tuple[int, int]:
        """The image's width and height after the model's own resizing."""


class VLMPolicy:
    def __init__(self, chat: Chat, coordinates: str | None = None) -> None:
        self.chat = chat
        self.coordinates = coordinates or chat.coordinates
        self.models = chat.models
        self.settings = chat.settings | {
            "coordinates": self.coordinates,
            "scan_pixels": SCAN_PIXELS,
            "keyframe_pixels": KEYFRAME_PIXELS,
            "max_new_tokens": MAX_NEW_TOKENS,
        }

    def scan(self, episode: Episode) -> Scan:
        prompt = prompts.scan(episode)
        return self._ask(episode, "scan", prompt, lambda r: replies.parse_scan(r, episode.frames))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        prompt = prompts.verify(episode, description, frame)
        return self._ask(episode, "verify", prompt, replies.parse_verdict)

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        prompt, left = prompts.reselect(episode, description, rejected), episode.untried(rejected)
        return self._ask(
            episode, "reselect", prompt, lambda r: replies.parse_proposal(r, episode.frames, left)
        )

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        extent = (1000, 1000)
        if self.coordinates == "pixels":
            extent = self.chat.seen_size(self._image(episode, frame, "ground"))
        canvas = replies.Canvas(*extent, episode.video.width, episode.video.height)
        prompt = prompts.ground(episode, description, frame, canvas)
        return self._ask(episode, "ground", prompt, lambda r: replies.parse_grounding(r, canvas))

    def _ask(
        self, episode: Episode, step: Step, prompt: prompts.Prompt, parse: Callable[[str], T]
    ) -> T:
        frames = tuple(part for part in prompt if isinstance(part, int))
        images = {frame: self._image(episode, frame, step) for frame in frames}
        parts = prompt
        for attempt in range(1, ATTEMPTS + 1):
            reply, fault, started = "", None, time.perf_counter()
            try:
                message = [images[p] if isinstance(p, int) else p for p in parts]
                reply = self.chat.reply(message, MAX_NEW_TOKENS)
                return parse(reply)
            except replies.MalformedReply as error:
                fault = str(error) if reply.strip() else "it is empty"
            except PolicyError as error:
                fault = str(error)
                raise
            finally:
                text = "".join(f"[frame {p}]\n" if isinstance(p, int) else p for p in parts)
                seconds = time.perf_counter() - started
                episode.calls.append(Call(step, frames, text, reply, seconds, fault))
            parts = prompts.retry(prompt, fault, attempt)
        raise PolicyError(f"no usable {step} reply in {ATTEMPTS} attempts: {fault}")

    def _image(self, episode: Episode, frame: int, step: Step) -> Image.Image:
        """The frame within the step's pixel budget, at a size that a server will not change."""
        image = Image.fromarray(episode.video[frame])
        budget = SCAN_PIXELS if step in ("scan", "reselect") else KEYFRAME_PIXELS
        scale = min(1.0, math.sqrt(budget / (image.width * image.height)))
        width, height = (max(2, round(side * scale / PATCH)) * PATCH for side in image.size)
        return image.resize((width, height), Image.Resampling.BICUBIC)
