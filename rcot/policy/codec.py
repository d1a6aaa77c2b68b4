"""How one model is asked and how it answers. Training and inference both go through this."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from PIL import Image
from pydantic import BaseModel, ConfigDict, PositiveInt

from rcot.policy import answers, nano, prompts, replies
from rcot.policy.base import Ask, Episode, Reply, Turn
from rcot.policy.replies import Canvas
from rcot.runtime.io import read_json, validate, write_text
from rcot.trace import Answer, Grounding, Scan, Step, Verdict
from rcot.video import Frame

FILE = "rcot_codec.json"  # in a checkpoint's folder
PATCH = 28  # Qwen2.5-VL resizes any image whose sides are not multiples of this


class Codec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    language: Literal["english", "nano"] = "english"
    coordinates: Literal["pixels", "thousandths", "grid"] | None = None  # None: the family's
    wording: Literal[1, 2] = 2  # of the English prompts; in 1 a scan must name a frame
    reasoning: bool = True  # whether a <think> comes before the answer
    frames: PositiveInt | None = None  # scanned in training
    scan_pixels: PositiveInt = 448 * 336  # each sampled frame
    keyframe_pixels: PositiveInt = 1920 * 1080  # the keyframe keeps its own size up to this
    max_new_tokens: PositiveInt | None = None  # None: the policy's default
    sections: tuple[str, ...] | None = None  # before the <answer> to a question, in training
    recipe: str | None = None  # the one that taught those

    @staticmethod
    def load(path: Path) -> "Codec":
        return validate({"wording": 1} | read_json(path, dict), Codec, str(path))

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json(indent=1) + "\n")

    def image(self, frame: Frame, step: Step) -> Image.Image:
        """The frame within the step's pixel budget, at a size that a server will not change."""
        image = Image.fromarray(frame)
        budget = self.keyframe_pixels if step in ("verify", "ground") else self.scan_pixels
        scale = min(1.0, math.sqrt(budget / (image.width * image.height)))
        width, height = (max(2, round(side * scale / PATCH)) * PATCH for side in image.size)
        return image.resize((width, height), Image.Resampling.BICUBIC)

    def prompt(self, episode: Episode, turn: Turn, canvas: Canvas) -> prompts.Prompt:
        if self.language == "nano":
            return nano.prompt(episode, turn, self.reasoning)
        return prompts.prompt(episode, turn, canvas, self.reasoning, self.wording)

    def retry(self, prompt: prompts.Prompt, fault: str, attempt: int) -> prompts.Prompt:
        if self.language == "nano":
            return nano.retry(prompt, attempt)
        return prompts.retry(prompt, fault, attempt)

    def parse(self, text: str, episode: Episode, turn: Turn, canvas: Canvas) -> Reply | Answer:
        """Raises `MalformedReply`."""
        if isinstance(turn, Ask):
            return answers.parse_answer(text, turn.type, turn.options, turn.sections)
        if turn.step == "scan":
            return replies.parse_scan(text, episode.frames)
        if turn.step == "reselect":
            return replies.parse_proposal(text, episode.frames, episode.untried(turn.rejected))
        if turn.step in ("verify", "presence"):
            return replies.parse_verdict(text)
        return (nano if self.language == "nano" else replies).parse_grounding(text, canvas)

    def write(self, reply: Reply | Answer, episode: Episode, canvas: Canvas) -> str:
        """The text that `parse` reads back as `reply`."""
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
            sections["answer"] = str(episode.number(decision.frame))
        return self._tagged(sections.items())

    def _tagged(self, sections: Iterable[tuple[str, str]]) -> str:
        form, between = (
            ("<{0}> {1} </{0}>", " ") if self.language == "nano" else ("<{0}>{1}</{0}>", "\n")
        )
        return between.join(form.format(*section) for section in sections)
