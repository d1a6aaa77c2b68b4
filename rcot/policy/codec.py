"""How one model is asked and how it answers. Training and inference both go through this."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from PIL import Image
from pydantic import Field, JsonValue, PositiveInt, field_validator

from rcot.policy import answers, nano, replies
from rcot.policy.base import Ask, Episode, Pick, Reply, Turn, on_offer
from rcot.policy.prompts import FIELDS, WORDINGS, Prompt, prompt, retry
from rcot.policy.replies import Canvas
from rcot.policy.tool import Tool
from rcot.runtime.config import Rate, Real, Section, checked
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json, validate, write_text
from rcot.runtime.options import check_choice
from rcot.trace import Answer, Grounding, Scan, Step, Verdict
from rcot.video import Frame

FILE = "rcot_codec.json"  # in a checkpoint's folder
PATCH = 28  # Qwen2.5-VL resizes any image whose sides are not multiples of this


class Codec(Section):
    format: Literal[1] = 1
    language: Literal["english", "nano"] = "english"
    coordinates: Literal["pixels", "thousandths", "grid"] | None = None  # None: the family's
    wording: Literal[1, 2, 3, 4] = 4  # of the English prompts
    prompts: dict[str, str] = Field(default={})  # by step, in place of that wording's
    reasoning: bool = True  # whether a <think> comes before the answer
    frames: PositiveInt | None = None  # scanned in training
    scan_pixels: PositiveInt = 448 * 336  # each sampled frame
    keyframe_pixels: PositiveInt = 1920 * 1080  # the keyframe keeps its own size up to this
    max_new_tokens: PositiveInt | None = None  # None: the policy's default
    sections: tuple[str, ...] | None = None  # before the <answer> to a question, in training
    recipe: str | None = None  # the one that taught those
    grounding: Literal["boxes", "numbers"] = "boxes"  # written, or picked among a detector's
    constrain: Literal["retries", "always", "never"] = "retries"  # which replies must keep the form
    temperature: Real = 0.0
    top_p: Annotated[Rate, Field(le=1)] = 1.0
    request: dict[str, JsonValue] = Field(default={})  # more fields for a server, or for `generate`

    @field_validator("prompts")
    @classmethod
    def _can_be_filled(cls, templates: dict[str, str]) -> dict[str, str]:
        for step, template in templates.items():
            check_choice("step", step, tuple(WORDINGS[1]))
            try:
                template.format(**dict.fromkeys(FIELDS, ""))
            except (LookupError, ValueError, AttributeError) as error:
                known = ", ".join(f"{{{name}}}" for name in FIELDS)
                raise ValueError(f"{step} may have {known}; double any other brace") from error
        return templates

    def with_settings(self, settings: Mapping[str, Any]) -> "Codec":
        """As a user gives them. `scan_side` and `keyframe_side` are squared to give pixels."""
        fields = dict(self) | dict(settings)
        for kind in ("scan", "keyframe"):
            side = fields.pop(f"{kind}_side", None)
            if side is not None:
                fields[f"{kind}_pixels"] = side**2 if isinstance(side, int) else side
        codec = checked(Codec, fields, "the policy's settings")
        if codec.language == "nano" and (codec.prompts or codec.grounding != "boxes"):
            raise InputError("a nano model knows only its own prompts")
        return codec

    @staticmethod
    def load(path: Path) -> "Codec":
        return validate({"wording": 1} | read_json(path, dict), Codec, str(path))

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json(indent=1) + "\n")

    def image(self, frame: Frame, step: Step) -> Image.Image:
        """The frame within the step's pixel budget, with sides that are whole patches."""
        image = Image.fromarray(frame)
        budget = self.keyframe_pixels if step in ("verify", "ground") else self.scan_pixels
        scale = min(1.0, math.sqrt(budget / (image.width * image.height)))
        width, height = (max(2, round(side * scale / PATCH)) * PATCH for side in image.size)
        return image.resize((width, height), Image.Resampling.BICUBIC)

    def prompt(self, episode: Episode, turn: Turn, canvas: Canvas) -> Prompt:
        if isinstance(turn, Tool):
            return _prompt_of(turn, episode)
        if self.language == "nano":
            return nano.prompt(episode, turn, self.reasoning)
        return prompt(episode, turn, canvas, self.reasoning, self.wording, self.prompts)

    def retry(self, prompt: Prompt, fault: str, attempt: int) -> Prompt:
        if self.language == "nano":
            return nano.retry(prompt, attempt)
        return retry(prompt, fault, attempt)

    def parse(self, text: str, episode: Episode, turn: Turn, canvas: Canvas) -> Reply | Answer:
        """Raises `MalformedReply`."""
        if isinstance(turn, Tool):
            return turn.parse(text, episode)
        if isinstance(turn, Ask):
            return answers.parse_answer(text, turn.type, turn.options, turn.sections)
        if isinstance(turn, Pick):
            return replies.parse_pick(text, turn.candidates)
        if turn.step == "scan":
            return replies.parse_scan(text, episode.frames)
        if turn.step == "reselect":
            allowed = on_offer(episode.frames, turn.rejected)
            return replies.parse_proposal(text, episode.frames, allowed)
        if turn.step in ("verify", "presence"):
            return replies.parse_verdict(text)
        return (nano if self.language == "nano" else replies).parse_grounding(text, canvas)

    def write(self, reply: Reply | Answer | str, episode: Episode, canvas: Canvas) -> str:
        """The text that `parse` reads back as `reply`. A tool's reply is given as text."""
        if isinstance(reply, str):
            return reply
        if isinstance(reply, Answer):
            return self._tagged([*reply.sections, ("answer", reply.value)])
        decision = reply.proposal if isinstance(reply, Scan) else reply
        sections = {"think": decision.reasoning} if self.reasoning else {}
        if isinstance(reply, Scan):
            sections["description"] = reply.description
        if isinstance(decision, Grounding):
            language = nano if self.language == "nano" else replies
            sections["answer"] = language.write_targets(decision.targets, canvas)
        elif isinstance(decision, Verdict):
            sections["answer"] = decision.answer
        elif isinstance(reply, Scan) and reply.absent:
            sections["answer"] = replies.NOTHING
        else:
            sections["answer"] = episode.name(decision.frame)
        return self._tagged(sections.items())

    def _tagged(self, sections: Iterable[tuple[str, str]]) -> str:
        if self.language == "nano":  # whose tokenizer splits at spaces
            return " ".join(f"<{tag}> {text} </{tag}>" for tag, text in sections)
        return "\n".join(f"<{tag}>{text}</{tag}>" for tag, text in sections)


def _prompt_of(tool: Tool, episode: Episode) -> Prompt:
    """The tool's own prompt, with its parts checked."""
    name = type(tool).__name__
    parts = tool.prompt(episode)
    if not isinstance(parts, list | tuple):
        raise InputError(f"{name}.prompt must return a list, not a {type(parts).__name__}")
    for part in parts:
        if not isinstance(part, str | int | Image.Image):
            raise InputError(
                f"{name}.prompt gave a {type(part).__name__}; "
                "a part is a str, a frame's index as an int, or a PIL image"
            )
    return list(parts)
