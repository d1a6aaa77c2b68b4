"""The nano model's language: terse prompts, and one token for each coordinate."""

import re
from collections.abc import Sequence

from rcot.policy import replies
from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.prompts import Prompt
from rcot.policy.replies import Canvas, MalformedReply
from rcot.trace import LETTERS, Grounding, Segment, Target
from rcot.video import Video

GRID = 32  # coordinates run from x0 and y0 to x32 and y32
ACCOUNT = "describe the video"
_TARGET = re.compile(r"([a-z ]*?) ?x(\d\d?) y(\d\d?) x(\d\d?) y(\d\d?) x(\d\d?) y(\d\d?)")


def prompt(episode: Episode, turn: Turn, reasoning: bool) -> Prompt:
    """The frames come first, so that in pretraining many questions can share them."""
    parts: Prompt = []
    query = episode.query.lower().rstrip(".?!")
    if isinstance(turn, Ask):
        options = [f"{a} {b.lower()}" for a, b in zip(LETTERS, turn.options, strict=False)]
        words = [turn.description, "ask", query, *options, *turn.sections]
        return [*timed_frames(episode), " ".join(words).strip()]
    if turn.frame is not None:
        parts.append(turn.frame)
    else:
        for frame in episode.untried(turn.rejected):
            parts += [str(episode.number(frame)), frame]
    return [*parts, f"{turn.description} {turn.step} {query}{' think' * reasoning}".strip()]


def timed_frames(episode: Episode) -> Prompt:
    return [part for f in episode.frames for part in (str(second(episode.video, f)), f)]


def second(video: Video, frame: int) -> int:
    return int(video.time(frame))


def write_account(segments: Sequence[Segment]) -> str:
    form = "<time> {0.start:g} to {0.end:g} </time> <caption> {0.caption} </caption>"
    return " ".join(map(form.format, segments))


def retry(prompt: Prompt, attempt: int) -> Prompt:
    return [*prompt, " again" * attempt]


def write_targets(targets: Sequence[Target], canvas: Canvas) -> str:
    """Such as "red square x3 y4 x9 y10 x6 y7": a label, a box's two corners, and a point."""
    written = []
    for item in replies.to_objects(targets, canvas):
        numbers = zip("xyxyxy", item["bbox_2d"] + item["point_2d"], strict=True)
        written.append(" ".join([*item["label"].split(), *(f"{a}{n}" for a, n in numbers)]))
    return " ; ".join(written) or "[]"


def parse_grounding(reply: str, canvas: Canvas) -> Grounding:
    reasoning, answer = replies.split(reply)
    objects = []
    for text in answer.split(";") if answer != "[]" else ():
        if not (match := _TARGET.fullmatch(" ".join(text.split()))):
            raise MalformedReply("the <answer> is not a label and six coordinates for each target")
        label, *numbers = match.groups()
        values = [int(number) for number in numbers]
        objects.append({"bbox_2d": values[:4], "point_2d": values[4:], "label": label})
    return replies.read_objects(objects, reasoning, canvas)
