"""The policy that asks a vision-language model (VLM), local or served."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from rcot.policy import batching, nano
from rcot.policy.base import Episode, Pick, Turn, on_offer
from rcot.policy.chat import BatchChat, Chat, Message, Written
from rcot.policy.codec import Codec
from rcot.policy.form import Form
from rcot.policy.prompts import Prompt
from rcot.policy.replies import Canvas, MalformedReply
from rcot.policy.tool import Tool
from rcot.runtime.errors import InputError, PolicyError, UnusableReplies
from rcot.trace import Call, Grounding, Proposal, Round, Scan, Verdict

ATTEMPTS = 3  # replies to one question before the run fails
MAX_NEW_TOKENS = 768
MORE = (4, 16)  # times the default limit, for a served model that thinks for longer
SAMPLING = {"temperature", "top_p", "request"}


class VLMPolicy:
    """Answers each of the loop's questions by prompting a model and parsing its reply.

    Args:
        chat: The model.
        coordinates: How it writes boxes, if not as its codec or its family says.
        codec: Its prompts, image sizes and sampling.
        batch: How many questions an evaluation or a teacher puts to it at once.

    >>> policy = VLMPolicy(LocalChat("Qwen/Qwen2.5-VL-3B-Instruct"))
    >>> policy.scan(Episode(video, "the dog that jumps", video.sample(12)))
    """

    def __init__(
        self,
        chat: Chat,
        coordinates: str | None = None,
        codec: Codec | None = None,
        batch: int = 1,
    ) -> None:
        codec = codec or Codec()
        if coordinates and codec.language == "nano":
            raise InputError(f"a nano model cannot write {coordinates}; leave the coordinates out")
        self.chat = chat
        self.batch = batch

        known_coordinates = coordinates or codec.coordinates or chat.coordinates
        self._knows_coordinates = known_coordinates is not None
        self.coordinates = known_coordinates or "thousandths"
        self.max_new_tokens = codec.max_new_tokens or MAX_NEW_TOKENS
        self.given = codec  # `self.codec` is this one with its gaps filled in
        self.codec = codec.model_copy(
            update={"coordinates": self.coordinates, "max_new_tokens": self.max_new_tokens}
        )

        self.sampling = codec.model_dump(include=SAMPLING, exclude_defaults=True)
        if self.sampling and not isinstance(chat, BatchChat):
            raise InputError(f"a back end of your own cannot be given a {min(self.sampling)}")

        self.models = dict(chat.models)
        if codec.grounding == "numbers":
            from rcot.policy.detr import load_detector

            self.models |= load_detector(False).models
        self.settings = dict(chat.settings or {"kind": type(chat).__name__})
        self.settings |= self.codec.model_dump(exclude_defaults=True, exclude={"wording"})
        self.settings |= self.codec.model_dump(include={"scan_pixels", "keyframe_pixels"})

    def scan(self, episode: Episode) -> Scan:
        if self.codec.grounding == "boxes":
            self._check_coordinates()  # now, so that no time is spent before the error
        return self.ask(episode, Turn("scan"))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        return self.ask(episode, Turn("verify", description, frame))

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        turn = Turn("reselect", description, rejected=tuple(rejected))
        if self.codec.language != "nano":
            return self.ask(episode, turn)  # whose retries can name only an untried frame

        # No grammar can be made of the nano model's words. So where it has not learnt which numbers
        # are left, or keeps naming others, it gets a list in which all of them are.
        left_out = [round_ for round_ in rejected if round_.frame in episode.frames]
        if len(left_out) <= nano.REJECTIONS:
            with suppress(UnusableReplies):  # the trace has each of them, with its fault
                return self.ask(episode, turn)
        proposal = self.ask(nano.only_untried(episode, rejected), Turn("reselect", description))
        # The frame between two on that list may be one that was rejected.
        offered = on_offer(episode.frames, rejected)
        nearest = min(offered, key=lambda frame: abs(frame - proposal.frame))
        return replace(proposal, frame=nearest)

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        if self.codec.grounding == "boxes":
            return self.ask(episode, Turn("ground", description, frame))
        from rcot.policy.marks import numbered

        marked, candidates = numbered(episode, frame)
        return self.ask(marked, Pick("ground", description, frame, candidates=candidates))

    def ask(self, episode: Episode, turn: Turn) -> Any:
        """The parsed reply. A malformed one is asked for again, and the model is told its fault.

        Every attempt is added to the episode's calls.
        """
        canvas = self.canvas(episode, turn)
        first_prompt = self.codec.prompt(episode, turn, canvas)
        first_message = self.message(episode, turn, first_prompt)
        prompt = first_prompt
        for attempt in range(1, ATTEMPTS + 1):
            form = None
            if self._constrains(turn, attempt):
                form = Form.of(episode, turn, canvas, self.codec.reasoning, self.max_new_tokens)
            retry_text = [str(part) for part in prompt[len(first_prompt) :]]

            reply = Written("")
            fault = None
            started = time.perf_counter()
            try:
                reply = self.say([*first_message, *retry_text], form=form)
                return self._parse(reply, episode, turn, canvas)
            except MalformedReply as error:
                is_empty = not reply.strip() and not reply.cut_off
                fault = "it is empty" if is_empty else str(error)
            except PolicyError as error:
                fault = str(error)
                raise
            finally:
                seconds = time.perf_counter() - started
                episode.calls.append(_call(turn, prompt, form, reply, seconds, fault))
            prompt = self.codec.retry(first_prompt, fault, attempt)
        raise UnusableReplies(f"no usable {turn.step} reply in {ATTEMPTS} attempts: {fault}")

    def say(self, message: Message, limit: int | None = None, form: Form | None = None) -> Written:
        """The model's raw reply, of at most `limit` tokens.

        A served model that is cut off is asked again with more, as far as the server has room,
        unless the user has set `max_new_tokens`.
        """
        limit = limit or self.max_new_tokens
        options = dict(self.sampling)
        if form:
            options["form"] = form

        def write(max_new_tokens: int) -> Written:
            text = batching.reply(self.chat, message, max_new_tokens, **options)
            return text if isinstance(text, Written) else Written(text)

        reply = write(limit)
        if self.chat.settings.get("kind") != "served" or self.given.max_new_tokens:
            return reply
        window = getattr(self.chat, "window", None)
        tried = limit
        for times in MORE:
            larger = times * limit
            if window and reply.tokens:
                larger = min(larger, window - reply.tokens[0])
            if not reply.cut_off or larger <= tried:
                break
            reply = write(larger)
            tried = larger
        return reply

    def question(self, episode: Episode, turn: Turn) -> Message:
        """What `ask` first sends."""
        prompt = self.codec.prompt(episode, turn, self.canvas(episode, turn))
        return self.message(episode, turn, prompt)

    def message(self, episode: Episode, turn: Turn, prompt: Prompt) -> Message:
        """The prompt with its frames as images."""
        return [
            part if isinstance(part, str) else self._image(episode, turn, part) for part in prompt
        ]

    def canvas(self, episode: Episode, turn: Turn) -> Canvas:
        """The range of the coordinates that the model writes in this turn."""
        if _asks_for_boxes(turn):
            self._check_coordinates()
        width = height = nano.GRID if self.coordinates == "grid" else 1000
        if self.coordinates == "pixels" and turn.step == "ground" and turn.frame is not None:
            width, height = self.chat.seen_size(self._image(episode, turn, turn.frame))
        return Canvas(width, height, episode.video.width, episode.video.height)

    def _image(self, episode: Episode, turn: Turn, part: int | Image.Image) -> Image.Image:
        """A frame, or a tool's own picture, at the size that the model is shown."""
        if isinstance(part, int):
            picture = episode.video.as_displayed(episode.video[part])
        else:
            picture = np.asarray(part.convert("RGB"))
        is_close_look = isinstance(turn, Tool) and turn.frame is not None
        image = self.codec.image(picture, "ground" if is_close_look else turn.step)
        needs_exact_size = self.coordinates == "pixels" and _asks_for_boxes(turn)
        if needs_exact_size and isinstance(self.chat, BatchChat):
            return self.chat.fit(image, self.codec.request)
        return image

    def _parse(self, reply: Written, episode: Episode, turn: Turn, canvas: Canvas) -> Any:
        if reply.cut_off and "</answer>" not in reply.lower():
            raise MalformedReply("it was cut off at max_new_tokens")
        return self.codec.parse(str(reply), episode, turn, canvas)

    def _constrains(self, turn: Turn, attempt: int) -> bool:
        """By default a model's first reply is its own, as it is in training."""
        if isinstance(turn, Tool):  # only its parser knows its form
            return False
        if not isinstance(self.chat, BatchChat) or self.codec.language != "english":
            return False
        if self.codec.constrain == "retries":
            return attempt > 1
        return self.codec.constrain == "always"

    def _check_coordinates(self) -> None:
        if not self._knows_coordinates:
            raise InputError(
                f"the name {self.settings.get('model')} does not show how the model writes boxes; "
                "pass --coordinates pixels if it is a Qwen2.5-VL or was trained from one, "
                "and otherwise --coordinates thousandths"
            )


def _asks_for_boxes(turn: Turn) -> bool:
    return turn.step == "ground" and not isinstance(turn, Pick)


def _call(
    turn: Turn, prompt: Prompt, form: Form | None, reply: Written, seconds: float, fault: str | None
) -> Call:
    """One attempt, as the trace records it."""
    frames = []
    text = ""
    for part in prompt:
        if isinstance(part, str):
            text += part
        elif isinstance(part, int):
            frames.append(part)
            text += f"[frame {part}]\n"
        elif turn.frame is None:
            text += "[a picture]\n"
        else:
            frames.append(turn.frame)
            text += f"[a picture made of frame {turn.frame}]\n"
    return Call(
        step=turn.step,
        frames=tuple(frames),
        prompt=text,
        reply=str(reply),
        seconds=seconds,
        error=fault,
        tokens=reply.tokens,
        constrained=form is not None and not reply.schema_refused,
        notes=reply.notes,
        image_tokens=reply.image_tokens,
    )
