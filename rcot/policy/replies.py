"""A VLM's raw replies turned into values, and targets into the text that stands for them.

Untrained models drop tags and add Markdown, so any reply with one clear meaning is read.
Anything else raises `MalformedReply`; only an explicit empty list means "absent".
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from rcot.trace import Box, Grounding, Point, Proposal, Scan, Target, Verdict
from rcot.video.masks import MAX_TARGETS

NOTHING = "nothing"  # a scan's answer where it sees no target


class MalformedReply(ValueError):
    """The message goes back to the model with the retry."""


@dataclass(frozen=True)
class Canvas:
    """The extent of the coordinates that a model writes, and the frame that they stand for."""

    width: int
    height: int
    frame_width: int
    frame_height: int

    def to_frame(self, x: float, y: float) -> Point:
        return x * self.frame_width / self.width, y * self.frame_height / self.height

    def from_frame(self, x: float, y: float) -> list[int]:
        return [
            round(x * self.width / self.frame_width),
            round(y * self.height / self.frame_height),
        ]


class _Object(BaseModel):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(
        validation_alias=AliasChoices("bbox_2d", "bbox", "box")
    )
    point: Point | None = Field(None, validation_alias=AliasChoices("point_2d", "point"))
    label: str | int | None = None


_OBJECTS = TypeAdapter(list[_Object])


def parse_scan(reply: str, frames: Sequence[int]) -> Scan:
    reasoning, answer = split(reply)
    absent = answer.strip("*.").lower() in (NOTHING, "none")
    proposal = Proposal(frames[0], reasoning) if absent else parse_proposal(reply, frames, frames)
    description = _tag("description", reply) or proposal.reasoning
    if not description:
        raise MalformedReply("there is no <description>")
    return Scan(description, proposal, absent)


def parse_proposal(reply: str, frames: Sequence[int], allowed: Collection[int]) -> Proposal:
    reasoning, answer = split(reply)
    match = re.fullmatch(r"[\s*(\[]*(\d{1,9})[\s*)\].]*", answer)
    match = match or re.fullmatch(r"\D*frame[\s:#]*(\d{1,9})\D*", answer, re.I)
    if not match or re.search(r"\b(no|not|none)\b", answer, re.I):
        raise MalformedReply("the <answer> is not one frame number")
    number = int(match[1])
    if not 1 <= number <= len(frames):
        raise MalformedReply(f"there is no frame {number}")
    if frames[number - 1] not in allowed:
        raise MalformedReply(f"frame {number} was already rejected")
    return Proposal(frames[number - 1], reasoning)


def parse_verdict(reply: str) -> Verdict:
    reasoning, answer = split(reply)
    answer = {"yes": "A", "no": "B"}.get(answer.strip("*.").lower(), answer)
    # "A dog is visible" and "A or B" begin with the letter but are no answers.
    match = re.fullmatch(r"[\s*(\[]*([AB])\**(?:[.:)\]].*| +[-(] *\w.*)?", answer, re.I | re.S)
    if not match or re.search(r"(?m)^\W*B[.)]" if match[1] in "Aa" else r"(?m)^\W*A[.)]", answer):
        raise MalformedReply("the <answer> is not A or B")
    return Verdict("A" if match[1] in "Aa" else "B", reasoning)


def parse_grounding(reply: str, canvas: Canvas) -> Grounding:
    reasoning, answer = split(reply)
    if len(fenced := re.findall(r"```(?:json)?(.*?)```", answer, re.I | re.S)) == 1:
        answer = fenced[0].strip()
    return read_objects(answer, reasoning, canvas)


def read_objects(answer: str, reasoning: str, canvas: Canvas) -> Grounding:
    try:
        objects = _OBJECTS.validate_json(f"[{answer}]" if answer.startswith("{") else answer)
    except ValidationError as error:
        raise MalformedReply('the <answer> is not a JSON list of {"bbox_2d": ...}') from error
    if len(objects) > MAX_TARGETS:
        raise MalformedReply(f"there are more than {MAX_TARGETS} boxes")

    whole = Box(0, 0, canvas.width, canvas.height)
    targets: list[Target] = []
    notes = []
    for number, item in enumerate(objects, 1):
        inside = Box(*item.box).intersect(whole)
        if not inside.area:
            raise MalformedReply(f"box {number} is empty or outside the image")
        if inside != Box(*item.box):
            notes.append(f"box {number} ran past the edge and was clipped")
        point = canvas.to_frame(*item.point) if item.point and inside.contains(item.point) else None
        if item.point and not point:
            notes.append(f"point {number} lay outside its box and was dropped")
        box = Box(*canvas.to_frame(inside.x0, inside.y0), *canvas.to_frame(inside.x1, inside.y1))
        if any(box == target.box for target in targets):
            notes.append(f"box {number} repeated an earlier one and was dropped")
        else:
            targets.append(Target(box, point, str(item.label or "")))
    return Grounding(tuple(targets), reasoning, tuple(notes))


def write_targets(targets: Sequence[Target], canvas: Canvas) -> str:
    return json.dumps(to_objects(targets, canvas), ensure_ascii=False)


def to_objects(targets: Sequence[Target], canvas: Canvas) -> list[dict[str, Any]]:
    """Boxed targets in the model's coordinates. Rounding never leaves a box empty."""
    objects = []
    for target in targets:
        if box := target.box:
            x0, y0 = canvas.from_frame(box.x0, box.y0)
            x1, y1 = canvas.from_frame(box.x1, box.y1)
            x0, y0 = min(x0, canvas.width - 1), min(y0, canvas.height - 1)
            corners = [x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)]
            point = canvas.from_frame(*(target.point or box.center))
            objects.append({"bbox_2d": corners, "point_2d": point, "label": target.label})
    return objects


def split(reply: str) -> tuple[str, str]:
    """The reasoning and the answer. An answer drafted inside the reasoning does not count."""
    # Some chat templates write the opening <think> themselves.
    *thought, rest = re.split(r"</think>", reply, flags=re.I)
    if re.search(r"<think>", rest, re.I):
        raise MalformedReply("the <think> is never closed")
    rest = re.sub(r"<description>.*?</description>", "", rest, flags=re.I | re.S)
    if len({a.strip() for a in re.findall(r"<answer>(.*?)</answer>", rest, re.I | re.S)}) > 1:
        raise MalformedReply("there is more than one <answer>")
    tagged = "<answer>" in rest.lower()
    if tagged and "</answer>" not in rest.lower():  # "<answer>1" may be a cut-off "12"
        raise MalformedReply("the <answer> is never closed")
    marker = r"<answer>" if tagged else r"\*{0,3}\banswer\*{0,3}:\**"
    *before, answer = re.split(marker, rest, maxsplit=1, flags=re.I)
    reasoning = re.sub(r"<think>", "", " ".join(thought or before), flags=re.I)
    return reasoning.strip(), re.split(r"</answer>", answer, flags=re.I)[0].strip()


def _tag(name: str, reply: str) -> str:
    match = re.search(rf"<{name}>(.*?)</{name}>", reply, re.I | re.S)
    return match[1].strip() if match else ""
