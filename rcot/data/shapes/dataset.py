"""The shapes world on disk: a line of JSON for each scene, and PNG frames for those held out."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rcot.data.shapes.hops import all_hops
from rcot.data.shapes.queries import Query, choose_queries
from rcot.data.shapes.scene import Scene, SceneVideo
from rcot.data.shapes.script import make_scene
from rcot.data.shapes.subtle import subtle_queries, with_subtle_events
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots, read_lines, to_line, write_text
from rcot.trace import Target
from rcot.video import Video
from rcot.video.masks import Mask
from rcot.video.targets import left_to_right, target_of


@dataclass(frozen=True)
class Record:
    format: Literal[1]
    video: str
    scene: Scene
    queries: tuple[Query, ...]


@dataclass(frozen=True)
class ShapesExpression:
    video: str
    id: str
    scene: Scene
    facts: Query
    root: Path
    dataset: str = "shapes"

    has_truth = True

    def __fingerprint__(self) -> object:
        """Its own video counts, and not the rest of `root`."""
        return self.dataset, self.video, self.id, self.scene, self.facts, self.source

    @property
    def clip(self) -> str:
        return self.video

    @property
    def has_target(self) -> bool:
        return bool(self.facts.targets)

    @property
    def query(self) -> str:
        return self.facts.text

    @property
    def kind(self) -> str:
        return self.facts.kind

    @property
    def evidence(self) -> tuple[int, ...]:
        return self.facts.evidence

    @property
    def summary(self) -> str:
        return self.facts.account

    @property
    def source(self) -> Path:
        return self.root / "videos" / self.video

    def open(self) -> Video:
        return Video(self.source) if self.source.is_dir() else SceneVideo(self.scene, self.video)

    def names(self) -> list[str]:
        return SceneVideo(self.scene).names

    def labelled(self) -> list[int]:
        return list(range(len(self.names())))

    def truth(self) -> Iterator[NDArray[np.bool_]]:
        return (self.mask(frame) > 0 for frame in self.labelled())

    def mask(self, frame: int) -> Mask:
        numbers = np.zeros(len(self.scene.things) + 1, np.uint8)
        for number, thing in enumerate(self.facts.targets, 1):
            numbers[thing + 1] = number
        return numbers[self.scene.ids(frame)]

    def targets(self, frame: int) -> tuple[Target, ...]:
        ids, label = self.scene.ids(frame), self.scene.label
        return left_to_right([target_of(ids, n + 1, label(n, frame)) for n in self.facts.targets])


def write_world(
    root: str | Path,
    videos: Mapping[str, int],
    seed: int,
    hops: bool = False,
    subtle: bool = False,
) -> None:
    """Write a dataset of drawn videos, which `shapes` reads.

    Training videos are many, and are drawn when they are read; the others are also saved as frames.

    Args:
        root: The dataset's folder.
        videos: How many each split has.
        seed: From it, each video gets a random stream of its own.
        hops: Whether to add queries of two and three hops. Some compositions stay out of `train`.
        subtle: Whether each video also has two events that a scan cannot settle, and their queries.

    >>> write_world("runs/world", {"train": 40, "val": 10}, seed=0)
    """
    root = Path(root)
    require_drawn(root, videos)
    if not videos:  # the later stages depend on the folder, and DVC keeps no empty one
        write_text(root / "none.txt", "No split of this profile is drawn.\n")
    for split, count in videos.items():
        lines = []
        for index in range(count):
            rng = random.Random(f"{split} {seed} {index}")
            name = f"{split}-{index:05}"
            scene = make_scene(rng)
            if subtle:
                scene = with_subtle_events(scene, rng)
            queries = choose_queries(scene, index, rng)
            if hops:
                queries += all_hops(scene, held_out=split != "train")
            queries += subtle_queries(scene)
            lines.append(to_line(Record(1, name, scene, tuple(queries))))
            if split != "train":
                save_frames(scene, root / "videos" / name)
        write_text(root / f"{split}.jsonl", "".join(lines))


def require_drawn(root: Path, splits: Iterable[str]) -> None:
    """Refuse to draw over a dataset of another kind."""
    for split in splits:
        table = root / f"{split}.jsonl"
        if table.exists() and not is_rcots(table, key=b"video"):
            raise InputError(f"{table} is not a drawn dataset's; choose another folder")


def save_frames(scene: Scene, folder: Path) -> None:
    video = SceneVideo(scene)
    folder.mkdir(parents=True, exist_ok=True)
    for stem, frame in zip(video.names, video, strict=True):
        Image.fromarray(frame).save(folder / f"{stem}.png")


def read_shapes(root: Path, split: str) -> list[ShapesExpression]:
    path = root / f"{'val' if split == 'valid' else split}.jsonl"
    records = read_lines(path, Record)
    if not records:
        raise InputError(f"{path} holds no videos")
    for record in records:
        if not record.video.replace("-", "").isalnum():  # it names a folder of results
            raise InputError(f"{path}: {record.video!r} is not a plain video name")
    return [
        ShapesExpression(record.video, str(number), record.scene, query, root)
        for record in records
        for number, query in enumerate(record.queries)
    ]
