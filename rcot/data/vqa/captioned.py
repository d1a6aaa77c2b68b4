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
    name = f"{'val_1' if split == 'val' else split}.json"
    videos = Videos(root)
    path = split_file(root, name, f"captions/{name}")
    clips = []
    for video, row in read_annotations(path, dict[str, _Activity]).items():
        if len(row.timestamps) != len(row.sentences):
            raise InputError(f"{path}: {video} has not as many timestamps as sentences")
        pairs = zip(row.timestamps, row.sentences, strict=True)
        segments = tuple(Segment(*span, text.strip()) for span, text in pairs)
        source = videos.by_id(video)
        clips.append(Clip(dataset="activitynet", video=video, source=source, segments=segments))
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
    name = "youcookii_annotations_trainval.json"
    videos = Videos(root)
    book = read_annotations(split_file(root, name, f"annotations/{name}"), _Cookbook)
    clips = []
    for video, dish in book.database.items():
        if not dish.subset.startswith(split):  # which is "training" or "validation"
            continue
        segments = tuple(Segment(*step.segment, step.sentence.strip()) for step in dish.annotations)
        source = videos.by_id(video)
        clips.append(Clip(dataset="youcook2", video=video, source=source, segments=segments))
    return clips


READERS = {"activitynet": read_activitynet, "youcook2": read_youcook2}


def read_captioned(dataset: str, root: str | os.PathLike[str], split: str) -> list[Clip]:
    check_choice("set of captioned videos", dataset, tuple(READERS))
    clips = READERS[dataset](Path(root).expanduser(), split)
    if not clips:
        raise InputError(f"{root}: the split {split} of {dataset} has no videos")
    return clips
