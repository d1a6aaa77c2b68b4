"""A VLM's raw replies turned into values, and targets into the text that stands for them.

Untrained models drop tags and add Markdown, so any reply with one clear meaning is read.
Anything else raises `MalformedReply`; only an explicit empty list means "absent".
"""

import ast
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
)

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


Corners = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def _unwrap(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class _Object(BaseModel):
    box: Annotated[Corners, BeforeValidator(_unwrap)] = Field(
        validation_alias=AliasChoices("bbox_2d", "bbox", "box")
    )
    point: Annotated[Point | None, BeforeValidator(_unwrap)] = Field(
        None, validation_alias=AliasChoices("point_2d", "point")
    )
    label: str | int | None = None


_OBJECTS, _CORNERS = TypeAdapter(list[_Object]), TypeAdapter(Corners)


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
    answer = conclusion(answer)
    match = re.fullmatch(r"[\s*(\[]*(\d{1,9})[\s*)\].]*", answer)
    aside = r"(?: (?:of|out of|/) \d+)?(?:,? \(?at [\d.]+)?"
    match = match or re.fullmatch(rf"\D*frame[\s:#]*(\d{{1,9}}){aside}\D*", answer, re.I)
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
    answer = re.sub(r"(?i)^\W*option ", "", conclusion(answer))
    answer = {"yes": "A", "no": "B"}.get(answer.strip("*.").lower(), answer)
    # "A dog is visible" and "A or B" begin with the letter but are no answers.
    match = re.fullmatch(r"[\s*(\[]*([AB])\**(?:[.:)\]].*| +[-(] *\w.*)?", answer, re.I | re.S)
    if not match or re.search(r"(?m)^\W*B[.)]" if match[1] in "Aa" else r"(?m)^\W*A[.)]", answer):
        raise MalformedReply("the <answer> is not A or B")
    return Verdict("A" if match[1] in "Aa" else "B", reasoning)


def parse_pick(reply: str, candidates: Sequence[Target]) -> Grounding:
    reasoning, answer = split(reply)
    listed = re.sub(
        r"(?i)\b(?:and|box(?:es)?|numbers?)\b|[\[\],.*#]", " ", answer := conclusion(answer)
    )
    if re.fullmatch(rf"(?i)\W*(?:{NOTHING}|none)\W*|\[\s*\]", answer):
        listed = ""
    elif not re.fullmatch(r"\s*(?:\d{1,3}\b\s*)+", listed):
        raise MalformedReply("the <answer> is not a list of the boxes' numbers")
    if wrong := {*(numbers := dict.fromkeys(map(int, listed.split())))} - {
        *range(1, len(candidates) + 1)
    }:
        raise MalformedReply(f"there is no box {min(wrong)}")
    among = f"(It chose among {len(candidates)} boxes that a detector had numbered.)"
    return Grounding(tuple(candidates[n - 1] for n in numbers), f"{reasoning} {among}".strip())


def parse_grounding(reply: str, canvas: Canvas) -> Grounding:
    reasoning, answer = split(reply)
    items = _read_list(answer)
    try:
        objects = _OBJECTS.validate_python([_as_object(item, canvas) for item in items])
    except ValidationError as error:
        raise MalformedReply('the <answer> is not a JSON list of {"bbox_2d": ...}') from error
    notes = []
    for number, item in enumerate(objects, 1):
        x0, y0, x1, y1 = item.box
        # What the numbers mean is a setting, and is never guessed.
        if 0 < max(item.box) <= 1 and re.search(r"\d\.\d", answer):
            raise MalformedReply(f"box {number} is in fractions, not from 0 to {canvas.width}")
        if x0 > x1 or y0 > y1:
            item.box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
            notes.append(f"box {number} had its corners swapped")
    found = read_objects(objects, reasoning, canvas)
    return replace(found, notes=(*notes, *found.notes))


def _read_list(answer: str) -> list[Any]:
    """JSON or Python, perhaps fenced or after some words. No words may follow an empty list."""
    if len(parts := re.split(r"(?i)```(?:json|python)?", answer)) == 3:
        answer = parts[1]
    first = min((answer.find(mark) for mark in "[{" if mark in answer), default=0)
    text = answer[first : max(answer.rfind("]"), answer.rfind("}")) + 1]
    try:
        found = ast.literal_eval(text) if re.match(r"\W*'", text) else json.loads(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        found = None
    if not isinstance(found, list | dict) or (
        not found and not answer.rstrip(" .\n").endswith("]")
    ):
        raise MalformedReply('the <answer> is not a JSON list of {"bbox_2d": ...}')
    bare = isinstance(found, list) and found and isinstance(found[0], int | float)
    return [found] if bare or isinstance(found, dict) else found


def _as_object(item: Any, canvas: Canvas) -> Any:
    """InternVL writes bare lists. Gemini's `box_2d` has y first, and runs to 1000 on each axis."""
    if isinstance(item, list):
        return {"box": item}
    if not (isinstance(item, dict) and "box_2d" in item):
        return item
    y0, x0, y1, x1 = _CORNERS.validate_python(item["box_2d"])
    across, down = canvas.width / 1000, canvas.height / 1000
    return {"box": (x0 * across, y0 * down, x1 * across, y1 * down), "label": item.get("label")}


def read_objects(listed: Sequence[Any], reasoning: str, canvas: Canvas) -> Grounding:
    objects = _OBJECTS.validate_python(listed)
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
    # Kimi has marks of its own for a thought, and GLM for an answer.
    reply = re.sub(r"<\|(?:begin|end)_of_box\|>", "", re.sub(r"◁(/?think)▷", r"<\1>", reply))
    # Some chat templates write the opening <think> themselves.
    *thought, rest = re.split(r"</think>", reply, flags=re.I)
    if re.search(r"<think>", rest, re.I) and not rest.rstrip().lower().endswith("</answer>"):
        raise MalformedReply("the <think> is never closed")
    rest = section("description").sub("", rest)
    if len({text.strip() for _, text in section("answer").findall(rest)}) > 1:
        raise MalformedReply("there is more than one <answer>")
    tagged = "<answer>" in rest.lower()
    if tagged and "</answer>" not in rest.lower():  # "<answer>1" may be a cut-off "12"
        raise MalformedReply("the <answer> is never closed")
    marker = r"<answer>" if tagged else r"\*{0,3}\banswer\*{0,3}:\**"
    *before, answer = re.split(marker, rest, maxsplit=1, flags=re.I)
    reasoning = re.sub(r"<think>", "", " ".join(thought or before), flags=re.I)
    return reasoning.strip(), re.split(r"</answer>", answer, flags=re.I)[0].strip()


def conclusion(answer: str) -> str:
    """What is boxed, or what follows "the answer is"; failing those, all of it."""
    if len(boxed := {*re.findall(r"\\boxed\{(?:\\text\w*\{)?([^{}]+)\}", answer)}) == 1:
        return boxed.pop().strip()
    stated = (
        r"(?i)\b(?:answer|(?:correct|right|best|final|my) (?:option|choice))(?: is| would be)\b:?"
    )
    return re.split(rf"{stated}|\b(?:answer|choice)\**:", answer)[-1].strip()


def section(*tags: str) -> re.Pattern[str]:
    """A tag and its text, which stops at the same tag: a reply may loop without closing any."""
    return re.compile(rf"<({'|'.join(map(re.escape, tags))})>((?:(?!<\1>).)*?)</\1>", re.I | re.S)


def _tag(name: str, reply: str) -> str:
    return match[2].strip() if (match := section(name).search(reply)) else ""
