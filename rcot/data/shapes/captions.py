"""A scene's event log in words, and what follows from such words alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rcot.data.question import SCENE_FPS
from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES, Event, Scene
from rcot.trace import LETTERS, Segment

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}

_COLOUR = f"(?:{'|'.join(COLOURS)})"
_LOOK = f"{_COLOUR} (?:{'|'.join(OUTLINES)})"
_DEED = f"turns {_COLOUR}|grows|moves \\w+ and (?:hits a {_LOOK}|hides|enters)"
_CLAIM = re.compile(f"(?:from (\\d) to (\\d) )?(there are \\d {_LOOK}s|a {_LOOK} (?:{_DEED}))")
_ACTION = re.compile(r"turns|grows|hits|hides|enters")


@dataclass(frozen=True)
class Solution:
    """`said` is the answer in words; `answer` is its letter, where there are options."""

    segments: tuple[Segment, ...]
    said: str
    answer: str


def true_segments(scene: Scene) -> tuple[Segment, ...]:
    """The look-alikes, and then the events in order."""
    twins = sum(scene.name(n) == scene.name(0) for n in range(len(scene.things)))
    events = sorted(scene.events, key=lambda event: (event.first, event.action))
    return (
        Segment(0, LENGTH / SCENE_FPS, f"there are {twins} {scene.name(0)}s"),
        *(Segment(e.first / SCENE_FPS, (e.last + 1) / SCENE_FPS, _told(scene, e)) for e in events),
    )


def headings(scene: Scene, event: Event) -> list[tuple[float, str]]:
    """How far the thing comes in each direction as the event begins, the farthest first."""
    path = np.array(scene.things[event.thing].path)
    step = path[event.first] - path[event.first - 2]
    return sorted(((float(step @ way), name) for name, way in DIRECTIONS.items()), reverse=True)


def summary(segments: Sequence[Segment]) -> str:
    return " then ".join(segment.caption for segment in segments)


def evidence(segments: Sequence[Segment]) -> str:
    return " and ".join(f"from {s.start:g} to {s.end:g} {s.caption}" for s in segments)


def action(segment: Segment) -> str:
    """Such as "one grows"; empty if nothing happens in it."""
    return f"one {found[0]}" if (found := _ACTION.search(segment.caption)) else ""


def subject(segment: Segment) -> str:
    """The look of the thing that the caption is about; empty if it names none."""
    return found[0] if (found := re.search(_LOOK, segment.caption)) else ""


def solve(query: str, options: Sequence[str], segments: Sequence[Segment]) -> Solution | None:
    """Answer one of the world's questions by rule, from times and captions and nothing else."""
    if query == "what happens first":
        used = sorted((s for s in segments if action(s) in options), key=lambda s: s.start)
        return _solution(used, action(used[0]), options) if len(used) > 1 else None
    for asked, told in (
        (f"how many ({_LOOK})s are there", r"there are (\d) {}s"),
        (f"which way does the ({_LOOK}) move first", r"a {} moves (\w+) .*"),
        (f"what makes the ({_LOOK}) turn back", r"a {} moves .* hits a (.*)"),
        (f"why does the ({_LOOK}) vanish", r"a {} moves .* (hides|enters)"),
        (f"for how many seconds is a ({_LOOK}) big", r"a {} grows()"),
        (f"for how many seconds is a ({_LOOK}) ({_COLOUR})", r"a {} turns {}()"),
    ):
        for segment in segments if (question := re.fullmatch(asked, query)) else ():
            if question and (
                found := re.fullmatch(told.format(*question.groups()), segment.caption)
            ):
                said = {"hides": "it hides", "enters": "it leaves"}.get(found[1], found[1])
                return _solution([segment], said or f"{segment.end - segment.start:g}", options)
    return None


def hallucinates(text: str, scene: Scene) -> bool:
    """Whether the text tells of a look, a count, an event or a time that the log does not have.

    Looks are found in any wording; the others only in the world's own.
    """
    true, text = {s.caption: (s.start, s.end) for s in true_segments(scene)}, text.lower()
    things = range(len(scene.things))
    looks = {" ".join(scene.look(n, frame)[1:]) for n in things for frame in range(LENGTH)}
    return not looks >= set(re.findall(_LOOK, text)) or any(
        caption not in true or (start and (int(start), int(end)) != true[caption])
        for start, end, caption in _CLAIM.findall(text)
    )


def _told(scene: Scene, event: Event) -> str:
    deed = f"turns {event.colour}" if event.colour else event.action
    if event.action == "hits" and event.other is not None:
        deed += f" a {scene.name(event.other)}"
    if event.action not in ("turns", "grows"):
        deed = f"moves {headings(scene, event)[0][1]} and {deed}"
    return f"a {scene.name(event.thing)} {deed}"


def _solution(used: Sequence[Segment], said: str, options: Sequence[str]) -> Solution | None:
    if options and said not in options:
        return None
    return Solution(tuple(used), said, LETTERS[options.index(said)] if options else said)
