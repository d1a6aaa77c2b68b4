"""Descriptions with a gap to fill, such as "a red square moves what".

They teach the base to see each fact of an event, and to give one as an answer. Which fact one of
the world's questions is after, it is never told.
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
CHOICES = [LOOKS, [*COLOURS], [*captions.DIRECTIONS], ACTIONS]  # what can stand for each other
_FACT = re.compile(rf"\b(\d|{'|'.join(phrase for own in CHOICES for phrase in own)})s?")


def fill_in(scene: Scene, rng: random.Random) -> Question:
    """A number is asked for outright, and a phrase among options."""
    true = captions.true_segments(scene)
    segment = rng.choice(true)
    query, fact = rng.choice(_gaps(segment, true[1:], rng))
    options: list[str] = []
    if alike := next((own for own in CHOICES if fact in own), None):
        wrong = rng.sample([phrase for phrase in alike if phrase != fact], rng.randint(1, 3))
        options = rng.sample([fact, *wrong], len(wrong) + 1)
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
        summary=captions.summary(true),
    )


def _gaps(
    segment: Segment, events: tuple[Segment, ...], rng: random.Random
) -> list[tuple[str, str]]:
    """Each text with a gap that the segment fills, and what goes there."""
    timed = segment in events and rng.random() < 0.3
    text = captions.evidence([segment]) if timed else segment.caption
    gaps = [(f"{text[: m.start()]}what{text[m.end() :]}", m[1]) for m in _FACT.finditer(text)]
    if segment in events:
        gaps.append((f"{segment.caption} : duration what", f"{segment.end - segment.start:g}"))
        if len({event.start for event in events}) == len(events):
            action = captions.action(segment).split()[-1]
            gaps.append((f"order {events.index(segment) + 1} : what", action))
    return gaps
