"""Descriptions with a gap to fill, such as "a red square moves what".

They teach the base model to see each fact of an event, and to give one as an answer. It is never
told which fact each of the world's questions asks for.
"""

import random
import re
from pathlib import Path
from typing import get_args

from rcot.data.question import Question
from rcot.data.shapes import captions
from rcot.data.shapes.scene import COLOURS, OUTLINES, Action, Scene
from rcot.trace import LETTERS, Segment

LOOKS = [f"{colour} {shape}" for colour in COLOURS for shape in OUTLINES]
ACTIONS = list(get_args(Action))
# The phrases within one list can stand for each other, so they are each other's wrong options.
CHOICES = [LOOKS, list(COLOURS), list(captions.DIRECTIONS), ACTIONS]
_ANY_PHRASE = "|".join(phrase for phrases in CHOICES for phrase in phrases)
_FACT = re.compile(rf"\b(\d|{_ANY_PHRASE})s?")


def fill_in(scene: Scene, rng: random.Random) -> Question:
    """A question that leaves one fact out of one of the scene's captions.

    A number is asked for outright. A phrase is asked for as a multiple choice.

    Args:
        scene: A scene from `make_scene`.
        rng: Chooses the caption, the gap and the options.

    >>> rng = random.Random(0)
    >>> "what" in fill_in(make_scene(rng), rng).query
    True
    """
    segments = captions.true_segments(scene)
    events = segments[1:]
    segment = rng.choice(segments)
    query, fact = rng.choice(_gaps(segment, events, rng))
    options = _options(fact, rng)
    return Question(
        dataset="shapes-gaps",
        video="scene",
        source=Path("scene"),
        scene=scene,
        segments=(segment,),
        id="gap",
        query=query,
        answer=LETTERS[options.index(fact)] if options else fact,
        options=tuple(options),
        type="multiple choice" if options else "numerical",
        summary=captions.summary(segments),
    )


def _options(fact: str, rng: random.Random) -> list[str]:
    """The fact and one to three wrong phrases of its kind, shuffled. A number has no options."""
    for phrases in CHOICES:
        if fact in phrases:
            others = [phrase for phrase in phrases if phrase != fact]
            wrong = rng.sample(others, rng.randint(1, 3))
            return rng.sample([fact, *wrong], len(wrong) + 1)
    return []


def _gaps(
    segment: Segment, events: tuple[Segment, ...], rng: random.Random
) -> list[tuple[str, str]]:
    """Each text with a gap that the segment fills, and the fact that goes there."""
    is_event = segment in events
    with_times = is_event and rng.random() < 0.3
    text = captions.evidence([segment]) if with_times else segment.caption
    gaps = []
    for match in _FACT.finditer(text):
        with_gap = text[: match.start()] + "what" + text[match.end() :]
        gaps.append((with_gap, match[1]))
    if is_event:
        gaps.append((f"{segment.caption} : duration what", f"{segment.end - segment.start:g}"))
        starts_differ = len({event.start for event in events}) == len(events)
        if starts_differ:
            action = captions.action(segment).split()[-1]
            gaps.append((f"order {events.index(segment) + 1} : what", action))
    return gaps
