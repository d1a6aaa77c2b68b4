"""Videos with timed captions and no questions, from which Video-Thinker writes its own."""

import os
from pathlib import Path

from rcot.data.question import Clip
from rcot.data.text import read_annotations
from rcot.data.vqa.sources import Entry, Videos, split_file
from rcot.runtime.errors import InputError
from rcot.runtime.options import check_choice
from rcot.trace import Segment


class _Activity(Entry):
    timestamps: list[tuple[float, float]]
    sentences: list[str]


def read_activitynet(root: Path, split: str) -> list[Clip]:
    name, videos, clips = f"{'val_1' if split == 'val' else split}.json", Videos(root), []
    path = split_file(root, name, f"captions/{name}")
    for video, row in read_annotations(path, dict[str, _Activity]).items():
        if len(row.timestamps) != len(row.sentences):
            raise InputError(f"{path}: {video} has not as many timestamps as sentences")
        pairs = zip(row.timestamps, row.sentences, strict=True)
        own = tuple(Segment(*span, text.strip()) for span, text in pairs)
        clips.append(
            Clip(dataset="activitynet", video=video, source=videos.by_id(video), segments=own)
        )
    return clips


class _Step(Entry):
    segment: tuple[float, float]
    sentence: str


class _Dish(Entry):
    subset: str
    annotations: list[_Step]


class _Cookbook(Entry):
    database: dict[str, _Dish]


def read_youcook2(root: Path, split: str) -> list[Clip]:
    name, videos = "youcookii_annotations_trainval.json", Videos(root)
    book = read_annotations(split_file(root, name, f"annotations/{name}"), _Cookbook)
    return [
        Clip(
            dataset="youcook2",
            video=video,
            source=videos.by_id(video),
            segments=tuple(Segment(*s.segment, s.sentence.strip()) for s in dish.annotations),
        )
        for video, dish in book.database.items()
        if dish.subset.startswith(split)  # "training" or "validation"
    ]


READERS = {"activitynet": read_activitynet, "youcook2": read_youcook2}


def read_captioned(dataset: str, root: str | os.PathLike[str], split: str) -> list[Clip]:
    check_choice("set of captioned videos", dataset, tuple(READERS))
    if not (clips := READERS[dataset](Path(root).expanduser(), split)):
        raise InputError(f"{root}: the split {split} of {dataset} has no videos")
    return clips
