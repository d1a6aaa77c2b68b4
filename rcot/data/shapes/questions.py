"""The world's questions on order, count, direction, duration and cause, and their files."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rcot.data.question import Clip, Question
from rcot.data.shapes import captions
from rcot.data.shapes.dataset import require_drawn, save_frames
from rcot.data.shapes.scene import COLOURS, OUTLINES, Scene
from rcot.data.shapes.script import make_scene
from rcot.data.text import plain_name
from rcot.runtime.io import read_lines, to_line, write_text

PLAIN = 1.5  # a direction is asked about only if the thing goes this many times as far in it

Asked = tuple[str, str, tuple[str, ...]]  # a kind, a query and its options


@dataclass(frozen=True)
class Record:
    format: Literal[1]
    video: str
    scene: Scene
    asked: tuple[Asked, ...]

    def questions(self, root: Path) -> list[Question]:
        segments = captions.true_segments(self.scene)
        questions = []
        for number, (kind, query, options) in enumerate(self.asked):
            solution = captions.solve(query, options, segments)
            if solution is None:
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
                    summary=captions.summary(segments),
                )
            )
        return questions


def draw(name: str, rng: random.Random) -> Record:
    """A scene whose events start and end on whole seconds, and all that can be asked of it.

    Args:
        name: The video's name.
        rng: Draws the scene, and shuffles each question's options.

    >>> draw("example", random.Random(0)).questions(Path("data"))[0].kind
    'count'
    """
    scene = make_scene(rng, durations=(2, 4, 6), beat=2)
    asked = []
    for kind, query, options in _asked(scene, rng):
        shuffled = rng.sample(options, len(options))
        asked.append((kind, query, tuple(shuffled)))
    return Record(1, name, scene, tuple(asked))


def write_questions(root: Path, videos: Mapping[str, int], seed: int) -> None:
    """Draw videos, and write their questions to one JSON Lines file for each split.

    Videos outside `train` are also saved as frames, for the viewer.

    Args:
        root: The dataset's folder.
        videos: How many videos each split has.
        seed: The same seed gives the same videos and questions.

    >>> write_questions(Path("data/shapes-qa"), {"train": 8, "test": 2}, seed=0)
    """
    require_drawn(root, videos)
    write_text(root / "splits.txt", "".join(f"{split}\n" for split in videos))
    for split, count in videos.items():
        names = [f"{split}-{index:05}" for index in range(count)]
        records = [draw(name, random.Random(f"questions {seed} {name}")) for name in names]
        if split != "train":
            for record in records:
                save_frames(record.scene, root / "videos" / record.video)
        write_text(root / f"{split}.jsonl", "".join(map(to_line, records)))


def read_shapes_qa(root: Path, split: str) -> list[Question]:
    path = root / f"{plain_name(split, 'the split')}.jsonl"
    records = read_lines(path, Record)
    for record in records:
        plain_name(record.video, path)
    return [question for record in records for question in record.questions(root)]


def _asked(scene: Scene, rng: random.Random) -> Iterator[tuple[str, str, list[str]]]:
    """The kind, the query and the options of each question. A number has no options."""
    yield "count", f"how many {scene.name(0)}s are there", []
    if len({event.first for event in scene.events}) > 1:
        yield "order", "what happens first", [f"one {event.action}" for event in scene.events]
    for event in scene.events:
        name = scene.name(event.thing)
        if event.action in ("turns", "grows"):
            state = event.colour if event.colour else "big"
            yield "duration", f"for how many seconds is a {name} {state}", []
            continue
        distances = [distance for distance, _ in captions.headings(scene, event)]
        if distances[0] > PLAIN * distances[1]:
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
    by_video = {q.video: (q, q.scene) for q in questions if q.scene}
    return [
        Clip(
            dataset=question.dataset,
            video=question.video,
            source=question.source,
            scene=scene,
            segments=captions.true_segments(scene),
        )
        for question, scene in by_video.values()
    ]
