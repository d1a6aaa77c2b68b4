"""A scene's event log as timed captions, and the answers that follow from captions alone.

A "look" is a colour and a shape, such as "red square".
"""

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

# Each question, and the caption that answers it. The question's groups fill the caption's {}.
# The caption's group is the answer. Where that group is empty, the answer is the duration.
_QUESTIONS_AND_CAPTIONS = (
    (f"how many ({_LOOK})s are there", r"there are (\d) {}s"),
    (f"which way does the ({_LOOK}) move first", r"a {} moves (\w+) .*"),
    (f"what makes the ({_LOOK}) turn back", r"a {} moves .* hits a (.*)"),
    (f"why does the ({_LOOK}) vanish", r"a {} moves .* (hides|enters)"),
    (f"for how many seconds is a ({_LOOK}) big", r"a {} grows()"),
    (f"for how many seconds is a ({_LOOK}) ({_COLOUR})", r"a {} turns {}()"),
)
_WHY_IT_VANISHES = {"hides": "it hides", "enters": "it leaves"}


@dataclass(frozen=True)
class Solution:
    """`said` is the answer in words; `answer` is its letter, where there are options."""

    segments: tuple[Segment, ...]
    said: str
    answer: str


def true_segments(scene: Scene) -> tuple[Segment, ...]:
    """The scene's timed captions: one that counts the look-alikes, and then one for each event.

    Args:
        scene: A scene from `make_scene`.

    >>> segments = true_segments(make_scene(random.Random(0)))
    >>> len(segments)
    3
    """
    names = [scene.name(thing) for thing in range(len(scene.things))]
    look_alikes = names.count(names[0])
    segments = [Segment(0, LENGTH / SCENE_FPS, f"there are {look_alikes} {names[0]}s")]
    for event in sorted(scene.events, key=lambda event: (event.first, event.action)):
        start = event.first / SCENE_FPS
        end = (event.last + 1) / SCENE_FPS
        segments.append(Segment(start, end, _caption(scene, event)))
    return tuple(segments)


def headings(scene: Scene, event: Event) -> list[tuple[float, str]]:
    """How far the thing moves in each direction just before the event, the farthest first."""
    path = np.array(scene.things[event.thing].path)
    step = path[event.first] - path[event.first - 2]
    distances = [(float(step @ vector), name) for name, vector in DIRECTIONS.items()]
    return sorted(distances, reverse=True)


def summary(segments: Sequence[Segment]) -> str:
    """The captions as one sentence, without their times.

    Args:
        segments: Timed captions, in the order in which to tell them.

    >>> summary([Segment(1, 2, "a red square grows"), Segment(3, 5, "a red square turns blue")])
    'a red square grows then a red square turns blue'
    """
    return " then ".join(segment.caption for segment in segments)


def evidence(segments: Sequence[Segment]) -> str:
    """The captions as one sentence, each with its start and end in seconds.

    Args:
        segments: Timed captions, in the order in which to tell them.

    >>> evidence([Segment(1, 2, "a red square grows")])
    'from 1 to 2 a red square grows'
    """
    return " and ".join(f"from {s.start:g} to {s.end:g} {s.caption}" for s in segments)


def action(segment: Segment) -> str:
    """Such as "one grows"; empty if nothing happens in it."""
    match = _ACTION.search(segment.caption)
    return f"one {match[0]}" if match else ""


def subject(segment: Segment) -> str:
    """The look of the thing that the caption is about; empty if it names none."""
    match = re.search(_LOOK, segment.caption)
    return match[0] if match else ""


def solve(query: str, options: Sequence[str], segments: Sequence[Segment]) -> Solution | None:
    """Answer one of the world's questions by rule, from times and captions and nothing else."""
    if query == "what happens first":
        return _first_event(options, segments)
    for question_pattern, caption_pattern in _QUESTIONS_AND_CAPTIONS:
        question = re.fullmatch(question_pattern, query)
        if not question:
            continue
        for segment in segments:
            caption = re.fullmatch(caption_pattern.format(*question.groups()), segment.caption)
            if not caption:
                continue
            fact = caption[1]
            duration = f"{segment.end - segment.start:g}"
            said = _WHY_IT_VANISHES.get(fact, fact) if fact else duration
            return _solution([segment], said, options)
    return None


def hallucinates(text: str, scene: Scene) -> bool:
    """Whether the text tells of a look, a count, an event or a time that the log does not have.

    Looks are recognised in any wording. The others are recognised only in the captions' wording.
    """
    text = text.lower()
    true_looks = {f"{colour} {shape}" for colour, shape in scene.all_looks()}
    if any(look not in true_looks for look in re.findall(_LOOK, text)):
        return True
    true_times = {segment.caption: (segment.start, segment.end) for segment in true_segments(scene)}
    for start, end, caption in _CLAIM.findall(text):
        if caption not in true_times:
            return True
        gives_times = start != ""
        if gives_times and (int(start), int(end)) != true_times[caption]:
            return True
    return False


def _first_event(options: Sequence[str], segments: Sequence[Segment]) -> Solution | None:
    events = [segment for segment in segments if action(segment) in options]
    if len(events) < 2:
        return None
    events.sort(key=lambda segment: segment.start)
    return _solution(events, action(events[0]), options)


def _caption(scene: Scene, event: Event) -> str:
    deed = f"turns {event.colour}" if event.colour else event.action
    if event.action == "hits" and event.other is not None:
        deed += f" a {scene.name(event.other)}"
    if event.action not in ("turns", "grows"):
        _, direction = headings(scene, event)[0]
        deed = f"moves {direction} and {deed}"
    return f"a {scene.name(event.thing)} {deed}"


def _solution(used: Sequence[Segment], said: str, options: Sequence[str]) -> Solution | None:
    if not options:
        return Solution(tuple(used), said, answer=said)
    if said not in options:
        return None
    return Solution(tuple(used), said, answer=LETTERS[options.index(said)])
