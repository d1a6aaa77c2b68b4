"""The policy that asks a vision-language model, local or served."""

import time
from collections.abc import Sequence
from typing import Any

from rcot.policy import batching, nano
from rcot.policy.base import Episode, Pick, Turn
from rcot.policy.chat import BatchChat, Chat, Message
from rcot.policy.codec import Codec
from rcot.policy.form import Form
from rcot.policy.prompts import Prompt
from rcot.policy.replies import Canvas, MalformedReply
from rcot.runtime.errors import InputError, PolicyError, UnusableReplies
from rcot.trace import Call, Grounding, Proposal, Round, Scan, Verdict

ATTEMPTS = 3  # replies to one question before the run fails
MAX_NEW_TOKENS = 768
MORE = (1, 4, 16)  # times the default limit, for a served model that thinks for longer
SAMPLING = {"temperature", "top_p", "request"}


class VLMPolicy:
    """`batch` is how many questions an evaluation or a teacher puts to it at once."""

    def __init__(
        self,
        chat: Chat,
        coordinates: str | None = None,
        codec: Codec | None = None,
        batch: int = 1,
    ) -> None:
        self.given = codec = codec or Codec()  # `codec` has this one's gaps filled in
        self.batch = batch
        if coordinates and codec.language == "nano":
            raise InputError(f"a nano model cannot write {coordinates}; leave the coordinates out")
        self.coordinates = coordinates or codec.coordinates or chat.coordinates
        self.max_new_tokens = codec.max_new_tokens or MAX_NEW_TOKENS
        chosen = {"coordinates": self.coordinates, "max_new_tokens": self.max_new_tokens}
        self.chat, self.codec = chat, codec.model_copy(update=chosen)
        self.sampling = codec.model_dump(include=SAMPLING, exclude_defaults=True)
        if self.sampling and not isinstance(chat, BatchChat):
            raise InputError(f"a back end of your own cannot be given a {min(self.sampling)}")
        self.models = dict(chat.models)
        if codec.grounding == "numbers":
            from rcot.policy.detr import load_detector

            self.models |= load_detector(False).models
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
        if self.codec.grounding == "boxes":
            return self.ask(episode, Turn("ground", description, frame))
        from rcot.policy.marks import numbered

        marked, candidates = numbered(episode, frame)
        return self.ask(marked, Pick("ground", description, frame, candidates=candidates))

    def ask(self, episode: Episode, turn: Turn) -> Any:
        """The parsed reply. A malformed one is sent back with its fault."""
        canvas, codec = self.canvas(episode, turn), self.codec
        parts = prompt = codec.prompt(episode, turn, canvas)
        frames = tuple(part for part in prompt if isinstance(part, int))
        message = self.message(episode, turn, prompt)
        for attempt in range(1, ATTEMPTS + 1):
            reply, fault, form, started = "", None, None, time.perf_counter()
            if self._constrains(attempt):
                form = Form.of(episode, turn, canvas, codec.reasoning, self.max_new_tokens)
            try:
                added = map(str, parts[len(prompt) :])  # a retry adds only text
                reply = self.say([*message, *added], form=form)
                if getattr(reply, "cut_off", False) and "</answer>" not in reply.lower():
                    raise MalformedReply("it was cut off at max_new_tokens")
                return codec.parse(str(reply), episode, turn, canvas)
            except MalformedReply as error:
                empty = not (reply.strip() or getattr(reply, "cut_off", False))
                fault = "it is empty" if empty else str(error)
            except PolicyError as error:
                fault = str(error)
                raise
            finally:
                text = "".join(f"[frame {p}]\n" if isinstance(p, int) else p for p in parts)
                used = time.perf_counter() - started, fault, getattr(reply, "tokens", None)
                episode.calls.append(Call(turn.step, frames, text, str(reply), *used, bool(form)))
            parts = codec.retry(prompt, fault, attempt)
        raise UnusableReplies(f"no usable {turn.step} reply in {ATTEMPTS} attempts: {fault}")

    def say(self, message: Message, limit: int | None = None, form: Form | None = None) -> str:
        """The model's raw reply. A server gets more tokens as needed, unless a limit was set."""
        options = self.sampling | ({"form": form} if form else {})
        grows = self.chat.settings.get("kind") == "served" and not self.given.max_new_tokens
        for times in MORE if grows else MORE[:1]:
            reply = batching.reply(
                self.chat, message, times * (limit or self.max_new_tokens), **options
            )
            if not getattr(reply, "cut_off", False):
                break
        return reply

    def _constrains(self, attempt: int) -> bool:
        """By default a model's first reply is its own, as it is in training."""
        able = isinstance(self.chat, BatchChat) and self.codec.language == "english"
        return able and self.codec.constrain in ("always", "retries")[:attempt]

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
