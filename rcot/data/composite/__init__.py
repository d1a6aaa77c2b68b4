"""Composite videos: photographs of objects that move over photographs of places, by a script.

The script gives exact masks and queries, and the pictures are real enough for a detector.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from rcot.data.composite.catalogue import Pictures, catalogue_path, read_pictures
from rcot.data.composite.queries import Query, draw_queries
from rcot.data.composite.scene import Composite, draw_composite
from rcot.data.custom import COLUMNS, expressions_in
from rcot.data.real import RealExpression
from rcot.data.table import Table
from rcot.data.text import first_of, plain_name
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.plan import Plan
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_json
from rcot.runtime.output import Output
from rcot.runtime.progress import progress
from rcot.video.masks import write_mask

CASTS = "composite.json"  # what each value in each video's masks is
FEWEST_QUERIES = 6


def write_composite(
    root: str | Path,
    videos: Mapping[str, int],
    seed: int = 0,
    catalogue: str | Path = "debian",
    overwrite: bool = False,
) -> None:
    """Write a `custom` dataset of composite videos, whose tables also have a `plan` column.

    Args:
        root: The dataset's folder.
        videos: How many each split has.
        seed: From it, each video gets a random stream of its own.
        catalogue: "debian", "skimage", or a YAML file that lists your own photographs.
        overwrite: Whether to replace a dataset that was made with other arguments, or edited.

    >>> write_composite("data/composite", {"train": 4, "val": 1}, catalogue="skimage")
    """
    path = catalogue_path(catalogue)
    tables = [f"{plain_name(split, 'the split')}.csv" for split in videos]
    run = {"videos": dict(videos), "seed": seed, "catalogue": path.name}
    output = Output(Path(root), ["videos", "masks", *tables, CASTS], run, [path], overwrite)
    output.check()
    pictures = {split: read_pictures(path, split) for split in videos}

    with output.replacing() as staging:
        casts: dict[str, list[dict[str, object]]] = {}
        for split, count in videos.items():
            casts |= _write_split(staging, split, count, seed, pictures[split])
        write_json(staging / CASTS, {**run, "casts": casts})


def read_composite(root: str | Path, split: str) -> list[tuple[RealExpression, Plan]]:
    """A split's examples, each with the plan that its query means.

    Args:
        root: The folder of a `custom` dataset whose tables have a `plan` column.
        split: Such as "val".

    >>> example, plan = read_composite("data/composite", "val")[0]
    """
    path = first_of(Path(root), f"{plain_name(split, 'the split')}.csv")
    table = Table(path, (*COLUMNS, "plan"))
    plans = []
    for where, row in table:
        try:
            plans.append(Plan.parse(row["plan"]))
        except MalformedReply as error:
            raise InputError(f"{where}: {error}") from error
    return list(zip(expressions_in(table), plans, strict=True))


def _write_split(
    root: Path, split: str, count: int, seed: int, pictures: Pictures
) -> dict[str, list[dict[str, object]]]:
    """Write the videos, masks and table of a split, and return each video's cast."""
    casts = {}
    rows = []
    for index in progress(range(count), f"drawing {split}", unit="video", delay=2):
        video = f"{split}-{index:05}"
        rng = np.random.default_rng(zlib.crc32(f"{video} {seed}".encode()))
        scene, queries = _draw(rng, pictures)
        _save(scene, root, video)
        casts[video] = [
            {"id": number, "kind": actor.kind, "names": actor.names, "colours": actor.colours}
            for number, actor in enumerate(scene.cast, 1)
        ]
        for query in queries:
            objects = " ".join(str(target + 1) for target in query.targets) or "none"
            row = {"video": video, "query": query.text, "objects": objects}
            rows.append(row | {"kind": query.kind, "plan": str(query.plan)})

    table = Table(root / f"{split}.csv", COLUMNS, text="video,query,objects,kind,plan")
    for position, row in enumerate(rows):
        table.change(position, row)
    table.save()
    return casts


def _draw(rng: np.random.Generator, pictures: Pictures) -> tuple[Composite, list[Query]]:
    while True:
        scene = draw_composite(rng, pictures)
        queries = draw_queries(rng, scene, pictures.objects)
        if len(queries) >= FEWEST_QUERIES:
            return scene, queries


def _save(scene: Composite, root: Path, video: str) -> None:
    frames = root / "videos" / video
    masks = root / "masks" / video
    frames.mkdir(parents=True)
    masks.mkdir(parents=True)
    for time, (frame, mask) in enumerate(zip(scene.frames, scene.masks, strict=True)):
        Image.fromarray(frame).save(frames / f"{time:05}.jpg", quality=88)
        write_mask(masks / f"{time:05}.png", mask)
