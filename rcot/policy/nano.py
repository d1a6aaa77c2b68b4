"""The nano model's language: terse prompts, and one token for each coordinate."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rcot.policy import replies
from rcot.policy.base import Ask, Episode, Turn
from rcot.policy.prompts import Prompt
from rcot.policy.replies import Canvas, MalformedReply
from rcot.trace import LETTERS, Grounding, Round, Segment, Target
from rcot.video import Video

GRID = 32  # coordinates run from x0 and y0 to x32 and y32
ACCOUNT = "describe the video"
REJECTIONS = 2  # the most scanned frames that a reselection leaves out in training
_TARGET = re.compile(r"([a-z ]*?) ?x(\d\d?) y(\d\d?) x(\d\d?) y(\d\d?) x(\d\d?) y(\d\d?)")


def prompt(episode: Episode, turn: Turn, reasoning: bool) -> Prompt:
    """The frames and then the text, so that in pretraining many questions can share the frames."""
    query = episode.query.lower().rstrip(".?!")
    if isinstance(turn, Ask):
        words = [turn.description, "ask", query]
        for letter, option in zip(LETTERS, turn.options, strict=False):
            words.append(f"{letter} {option.lower()}")
        words.extend(turn.sections)
        return [*timed_frames(episode), " ".join(words).strip()]

    parts: Prompt = []
    if turn.frame is not None:
        parts.append(turn.frame)
    else:
        untried = episode.untried(turn.rejected)
        for number, frame in enumerate(episode.frames, 1):
            if frame in untried:
                parts += [str(number), frame]
    words = [turn.description]
    for round_ in turn.rejected:  # a scanned frame is left out instead
        if round_.frame not in episode.frames:
            words.append(f"no {episode.name(round_.frame)}")
    words += [turn.step, query]
    if reasoning:
        words.append("think")
    return [*parts, " ".join(words).strip()]


def only_untried(episode: Episode, rejected: Sequence[Round]) -> Episode:
    """The episode with its untried frames in all the scan's places, in order, so some repeat.

    The model then sees as many frames as in training, and every number names one that it may pick.
    """
    untried = episode.untried(rejected)
    places = len(episode.frames)
    frames = tuple(untried[place * len(untried) // places] for place in range(places))
    return replace(episode, frames=frames)


def timed_frames(episode: Episode) -> Prompt:
    """The sampled frames, each after its time in whole seconds."""
    parts: Prompt = []
    for frame in episode.frames:
        parts += [str(second(episode.video, frame)), frame]
    return parts


def second(video: Video, frame: int) -> int:
    return int(video.time(frame))


def write_account(segments: Sequence[Segment]) -> str:
    """The reply to ACCOUNT: a <time> and a <caption> for each segment."""
    sections = []
    for segment in segments:
        sections.append(f"<time> {segment.start:g} to {segment.end:g} </time>")
        sections.append(f"<caption> {segment.caption} </caption>")
    return " ".join(sections)


def retry(prompt: Prompt, attempt: int) -> Prompt:
    """The prompt to send after a reply that could not be read. It differs at each attempt."""
    return [*prompt, " again" * attempt]


def write_targets(targets: Sequence[Target], canvas: Canvas) -> str:
    """Such as "red square x3 y4 x9 y10 x6 y7": a label, a box's two corners, and a point."""
    objects = replies.to_objects(targets, canvas)
    if not objects:
        return "[]"
    written = []
    for item in objects:
        words = item["label"].split()
        coordinates = item["bbox_2d"] + item["point_2d"]
        for axis, value in zip("xyxyxy", coordinates, strict=True):
            words.append(f"{axis}{value}")
        written.append(" ".join(words))
    return " ; ".join(written)


def parse_grounding(reply: str, canvas: Canvas) -> Grounding:
    """Read a reply whose <answer> has the form that `write_targets` gives."""
    reasoning, answer = replies.split(reply)
    objects = []
    if answer != "[]":
        objects = [_parse_target(text) for text in answer.split(";")]
    return replies.read_objects(objects, reasoning, canvas)


def _parse_target(text: str) -> dict[str, Any]:
    match = _TARGET.fullmatch(" ".join(text.split()))
    if not match:
        raise MalformedReply("the <answer> is not a label and six coordinates for each target")
    label, *numbers = match.groups()
    coordinates = [int(number) for number in numbers]
    return {"bbox_2d": coordinates[:4], "point_2d": coordinates[4:], "label": label}
