"""The world's questions on order, count, direction, duration and cause, and their files."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rcot.data.question import Clip, Question
from rcot.data.shapes import captions
from rcot.data.shapes.dataset import save_frames
from rcot.data.shapes.scene import COLOURS, OUTLINES, Scene
from rcot.data.shapes.script import make_scene
from rcot.data.text import plain_name
from rcot.runtime.io import read_lines, to_line, write_text

PLAIN = 1.5  # a direction is asked about only if the thing goes this much farther in it

Asked = tuple[str, str, tuple[str, ...]]  # a kind, a query and its options


@dataclass(frozen=True)
class Record:
    format: Literal[1]
    video: str
    scene: Scene
    asked: tuple[Asked, ...]

    def questions(self, root: Path) -> list[Question]:
        true, questions = captions.true_segments(self.scene), []
        for number, (kind, query, options) in enumerate(self.asked):
            if not (solution := captions.solve(query, options, true)):
                raise ValueError(f"the event log of {self.video} does not answer {query!r}")
            questions.append(
                Question(
                    dataset="shapes-qa",
                    video=self.video,
                    source=root / "videos" / self.video,
                    scene=self.scene,
                    segments=solution.segments,
                    id=f"{self.video}_{number}",
                    query=query,
                    answer=solution.answer,
                    options=options,
                    type="multiple choice" if options else "numerical",
                    kind=kind,
                    summary=captions.summary(true),
                )
            )
        return questions


def draw(name: str, rng: random.Random) -> Record:
    """A scene whose events start and end on whole seconds, and all that can be asked of it."""
    scene = make_scene(rng, durations=(2, 4, 6), beat=2)
    asked = [(kind, query, tuple(rng.sample(o, len(o)))) for kind, query, o in _asked(scene, rng)]
    return Record(1, name, scene, tuple(asked))


def write_questions(root: Path, videos: Mapping[str, int], seed: int) -> None:
    """So many videos for each split. Those held out are also saved as frames, for the viewer."""
    write_text(root / "splits.txt", "".join(f"{split}\n" for split in videos))
    for split, count in videos.items():
        names = [f"{split}-{index:05}" for index in range(count)]
        records = [draw(name, random.Random(f"questions {seed} {name}")) for name in names]
        for record in records if split != "train" else ():
            save_frames(record.scene, root / "videos" / record.video)
        write_text(root / f"{split}.jsonl", "".join(map(to_line, records)))


def read_shapes_qa(root: Path, split: str) -> list[Question]:
    records = read_lines(path := root / f"{plain_name(split, 'the split')}.jsonl", Record)
    for record in records:
        plain_name(record.video, path)
    return [question for record in records for question in record.questions(root)]


def _asked(scene: Scene, rng: random.Random) -> Iterator[tuple[str, str, list[str]]]:
    yield "count", f"how many {scene.name(0)}s are there", []
    if len({event.first for event in scene.events}) > 1:
        yield "order", "what happens first", [f"one {event.action}" for event in scene.events]
    for event in scene.events:
        name = scene.name(event.thing)
        if event.action in ("turns", "grows"):
            yield "duration", f"for how many seconds is a {name} {event.colour or 'big'}", []
            continue
        (farthest, _), (second, _), *_ = captions.headings(scene, event)
        if farthest > PLAIN * second:
            yield "direction", f"which way does the {name} move first", [*captions.DIRECTIONS]
        if event.action == "hits":
            hit = scene.things[0]
            colours = rng.sample([colour for colour in COLOURS if colour != hit.colour], 2)
            others = [f"{colour} {rng.choice(list(OUTLINES))}" for colour in colours]
            yield "cause", f"what makes the {name} turn back", [scene.name(0), *others]
        else:
            yield "cause", f"why does the {name} vanish", ["it hides", "it leaves"]


def as_captioned(questions: Sequence[Question]) -> list[Clip]:
    """The drawn videos of these questions, each with its true captions and no question."""
    drawn = {q.video: (q, q.scene) for q in questions if q.scene}
    return [
        Clip(
            dataset=q.dataset, video=v, source=q.source, scene=s, segments=captions.true_segments(s)
        )
        for v, (q, s) in drawn.items()
    ]
