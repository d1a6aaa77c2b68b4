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

from rcot.policy.base import frames_by_name, on_offer
from rcot.trace import Box, Grounding, Point, Proposal, Scan, Target, Verdict
from rcot.video.masks import MAX_TARGETS

NOTHING = "nothing"  # a scan's answer where it sees no target
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"  # in LaTeX's braces, up to three deep
_BOXED = re.compile(rf"\\boxed ?\{{(?P<inside>(?:[^{{}}]|{_GROUP})*)\}}")
_PAIR = r"[\s*]*(?:frames? )?(\d{1,9}) to (?:frame )?(\d{1,9})[\s*.]*"
_UNSTYLED = re.compile(r"^\s*\\(?:text|math)\w*\{([^{}]*)\}\s*$")


class MalformedReply(ValueError):
    """A reply cannot be read. The model is asked again, and is given this error's message.

    >>> error = rcot.MalformedReply("the <answer> is not a number")
    """


@dataclass(frozen=True)
class Canvas:
    """The extent of the coordinates that a model writes, and the frame that they stand for.

    >>> Canvas(1000, 1000, frame_width=640, frame_height=480).to_frame(500, 500)
    (320.0, 240.0)
    """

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
    """Some models put a box or a point in a list of its own."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class _Object(BaseModel):
    box: Annotated[Corners, BeforeValidator(_unwrap)] = Field(
        validation_alias=AliasChoices("bbox_2d", "bbox", "box")
    )
    point: Annotated[Point | None, BeforeValidator(_unwrap)] = Field(
        None, validation_alias=AliasChoices("point_2d", "point")
    )
    label: str | int | None = None


_OBJECTS = TypeAdapter(list[_Object])
_CORNERS = TypeAdapter(Corners)
_NOT_BOXES = 'the <answer> is not a JSON list of {"bbox_2d": ...}'


def parse_scan(reply: str, frames: Sequence[int]) -> Scan:
    """The video's description, and which of the sampled `frames` is proposed as the keyframe."""
    reasoning, answer = split(reply)
    absent = answer.strip("*.").lower() in (NOTHING, "none")
    if absent:
        proposal = Proposal(frames[0], reasoning)
    else:
        proposal = parse_proposal(reply, frames, on_offer(frames))
    described = section("description").search(reply)
    description = described[2].strip() if described else ""
    if not description and not proposal.reasoning:
        raise MalformedReply("there is no <description>")
    return Scan(description or proposal.reasoning, proposal, absent)


def parse_proposal(reply: str, frames: Sequence[int], allowed: Collection[int]) -> Proposal:
    """The frame that the reply names by its place, from 1, among the sampled `frames`.

    "3 to 4" names the frame halfway between those two.
    """
    reasoning, answer = split(reply)
    answer = conclusion(answer)
    pair = re.fullmatch(_PAIR, answer, re.I)
    name = f"{int(pair[1])} to {int(pair[2])}" if pair else _frame_number(answer)
    by_name = frames_by_name(frames)
    if name not in by_name:
        raise MalformedReply(f"there is no frame {name}")
    if by_name[name] not in allowed:
        raise MalformedReply(f"frame {name} was already rejected")
    return Proposal(by_name[name], reasoning)


def _frame_number(answer: str) -> str:
    alone = r"[\s*(\[]*(\d{1,9})[\s*)\].]*"
    aside = r"(?: (?:of|out of|/) \d+)?(?:,? \(?at [\d.]+)?"  # "frame 3 of 12, at 1.5 s"
    in_a_sentence = rf"\D*frame[\s:#]*(\d{{1,9}}){aside}\D*"
    match = re.fullmatch(alone, answer) or re.fullmatch(in_a_sentence, answer, re.I)
    if not match or re.search(r"\b(no|not|none)\b", answer, re.I):
        raise MalformedReply("the <answer> is not one frame number")
    return str(int(match[1]))


def parse_verdict(reply: str) -> Verdict:
    """A for yes, or B for no."""
    reasoning, answer = split(reply)
    answer = re.sub(r"(?i)^\W*option ", "", conclusion(answer))
    answer = {"yes": "A", "no": "B"}.get(answer.strip("*.").lower(), answer)
    # "A dog is visible" and "A or B" begin with the letter but are no answers.
    match = re.fullmatch(r"[\s*(\[]*([AB])\**(?:[.:)\]].*| +[-(] *\w.*)?", answer, re.I | re.S)
    if not match:
        raise MalformedReply("the <answer> is not A or B")
    accepted = match[1].upper() == "A"
    other_letter = "B" if accepted else "A"
    if re.search(rf"(?m)^\W*{other_letter}[.)]", answer):  # it has copied out both options
        raise MalformedReply("the <answer> is not A or B")
    return Verdict("A" if accepted else "B", reasoning)


def parse_pick(reply: str, candidates: Sequence[Target]) -> Grounding:
    """The `candidates` that the reply lists by their numbers, from 1."""
    reasoning, answer = split(reply)
    answer = conclusion(answer)
    listed = re.sub(r"(?i)\b(?:and|box(?:es)?|numbers?)\b|[\[\],.*#]", " ", answer)
    if re.fullmatch(rf"(?i)\W*(?:{NOTHING}|none)\W*|\[\s*\]", answer):
        listed = ""
    elif not re.fullmatch(r"\s*(?:\d{1,3}\b\s*)+", listed):
        raise MalformedReply("the <answer> is not a list of the boxes' numbers")
    numbers = list(dict.fromkeys(map(int, listed.split())))  # each once, in order
    unknown = [number for number in numbers if not 1 <= number <= len(candidates)]
    if unknown:
        raise MalformedReply(f"there is no box {min(unknown)}")
    targets = tuple(candidates[number - 1] for number in numbers)
    among = f"(It chose among {len(candidates)} boxes that a detector had numbered.)"
    return Grounding(targets, f"{reasoning} {among}".strip())


def parse_grounding(reply: str, canvas: Canvas) -> Grounding:
    """The boxes that the reply writes on the `canvas`, in the frame's own pixels."""
    reasoning, answer = split(reply)
    items = _read_list(answer)
    try:
        objects = _OBJECTS.validate_python([_as_object(item, canvas) for item in items])
    except ValidationError as error:
        raise MalformedReply(_NOT_BOXES) from error
    notes = []
    for number, item in enumerate(objects, 1):
        x0, y0, x1, y1 = item.box
        # What the numbers mean is a setting, and is never guessed.
        if 0 < max(item.box) <= 1 and re.search(r"\d\.\d", answer):
            raise MalformedReply(f"box {number} is in fractions, not from 0 to {canvas.width}")
        if x0 > x1 or y0 > y1:
            item.box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
            notes.append(f"box {number} had its corners swapped")
    grounding = read_objects(objects, reasoning, canvas)
    return replace(grounding, notes=(*notes, *grounding.notes))


def _read_list(answer: str) -> list[Any]:
    """The items of a list in JSON or Python, which may be fenced or come after some words."""
    fenced = re.split(r"(?i)```(?:json|python)?", answer)
    if len(fenced) == 3:
        answer = fenced[1]
    start = min((answer.find(mark) for mark in "[{" if mark in answer), default=0)
    end = max(answer.rfind("]"), answer.rfind("}")) + 1
    text = answer[start:end]
    try:
        value = ast.literal_eval(text) if re.match(r"\W*'", text) else json.loads(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise MalformedReply(_NOT_BOXES) from error

    if not isinstance(value, list | dict):
        raise MalformedReply(_NOT_BOXES)
    if not value and not answer.rstrip(" .\n").endswith("]"):  # "[] would be wrong" is no absence
        raise MalformedReply(_NOT_BOXES)
    is_one_box = isinstance(value, dict) or (value and isinstance(value[0], int | float))
    return [value] if is_one_box else list(value)


def _as_object(item: Any, canvas: Canvas) -> Any:
    """InternVL writes bare lists. Gemini's `box_2d` has y first, and runs to 1000 on each axis."""
    if isinstance(item, list):
        return {"box": item}
    if not (isinstance(item, dict) and "box_2d" in item):
        return item
    y0, x0, y1, x1 = _CORNERS.validate_python(item["box_2d"])
    across = canvas.width / 1000
    down = canvas.height / 1000
    return {"box": (x0 * across, y0 * down, x1 * across, y1 * down), "label": item.get("label")}


def read_objects(listed: Sequence[Any], reasoning: str, canvas: Canvas) -> Grounding:
    """Objects on the `canvas` as targets on the frame, with a note of each repair."""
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

        point = None
        if item.point and inside.contains(item.point):
            point = canvas.to_frame(*item.point)
        elif item.point:
            notes.append(f"point {number} lay outside its box and was dropped")

        box = Box(*canvas.to_frame(inside.x0, inside.y0), *canvas.to_frame(inside.x1, inside.y1))
        if any(box == target.box for target in targets):
            notes.append(f"box {number} repeated an earlier one and was dropped")
        else:
            targets.append(Target(box, point, str(item.label or "")))
    return Grounding(tuple(targets), reasoning, tuple(notes))


def write_targets(targets: Sequence[Target], canvas: Canvas) -> str:
    """The text that `parse_grounding` reads back as these targets."""
    return json.dumps(to_objects(targets, canvas), ensure_ascii=False)


def to_objects(targets: Sequence[Target], canvas: Canvas) -> list[dict[str, Any]]:
    """Boxed targets in the model's coordinates. Rounding never leaves a box empty."""
    objects = []
    for target in targets:
        box = target.box
        if box is None:
            continue
        x0, y0 = canvas.from_frame(box.x0, box.y0)
        x1, y1 = canvas.from_frame(box.x1, box.y1)
        x0 = min(x0, canvas.width - 1)
        y0 = min(y0, canvas.height - 1)
        corners = [x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)]
        point = canvas.from_frame(*(target.point or box.center))
        objects.append({"bbox_2d": corners, "point_2d": point, "label": target.label})
    return objects


def split(reply: str) -> tuple[str, str]:
    """The reasoning and the answer. An answer drafted inside the reasoning does not count.

    >>> split("<think>It is hidden.</think><answer>B</answer>")
    ('It is hidden.', 'B')
    """
    reply = re.sub(r"◁(/?think)▷", r"<\1>", reply)  # Kimi's marks for a thought
    reply = re.sub(r"<\|(?:begin|end)_of_box\|>", "", reply)  # GLM's, for an answer

    # Some chat templates write the opening <think> themselves, so only the closing one is sought.
    *thoughts, rest = re.split(r"</think>", reply, flags=re.I)
    if re.search(r"<think>", rest, re.I) and not rest.rstrip().lower().endswith("</answer>"):
        raise MalformedReply("the <think> is never closed")
    rest = section("description").sub("", rest)

    answers = {text.strip() for _, text in section("answer").findall(rest)}
    if len(answers) > 1:
        raise MalformedReply("there is more than one <answer>")
    tagged = "<answer>" in rest.lower()
    if tagged and "</answer>" not in rest.lower():  # "<answer>1" may be a cut-off "12"
        raise MalformedReply("the <answer> is never closed")

    marker = r"<answer>" if tagged else r"\*{0,3}\banswer\*{0,3}:\**"
    *before, answer = re.split(marker, rest, maxsplit=1, flags=re.I)
    answer = re.split(r"</answer>", answer, flags=re.I)[0]
    reasoning = re.sub(r"<think>", "", " ".join(thoughts or before), flags=re.I)
    return reasoning.strip(), answer.strip()


def conclusion(answer: str) -> str:
    """What is boxed, or what follows "the answer is"; failing those, all of it."""
    boxed = {_UNSTYLED.sub(r"\1", match["inside"]).strip() for match in _BOXED.finditer(answer)}
    boxed.discard("")
    if len(boxed) == 1:
        return boxed.pop()
    stated = (
        r"(?i)\b(?:answer|(?:correct|right|best|final|my) (?:option|choice))(?: is| would be)\b:?"
    )
    return re.split(rf"{stated}|\b(?:answer|choice)\**:", answer)[-1].strip()


def section(*tags: str) -> re.Pattern[str]:
    """A tag and its text, which stops at the same tag: a reply may loop without closing any."""
    names = "|".join(map(re.escape, tags))
    return re.compile(rf"<({names})>((?:(?!<\1>).)*?)</\1>", re.I | re.S)
