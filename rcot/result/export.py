"""Masks for other tools: COCO's and YouTube-VIS's JSON, and MOTChallenge's boxes."""

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from pycocotools import mask as coco

from rcot.result import Result
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots, write_text
from rcot.runtime.options import EXPORTS, check_choice
from rcot.video import Video, image_files
from rcot.video.masks import objects_in

Entry = dict[str, Any]


@dataclass(frozen=True)
class _Clip:
    """A video, and its tracks: each is a query's category, and an annotation for some frames."""

    about: Entry
    frames: list[int]  # their places in the whole file or folder
    tracks: list[tuple[int, dict[int, Entry]]]


def export(
    results: Any, path: str | os.PathLike[str], format: str = "coco", *, overwrite: bool = False
) -> None:
    """Write masks as `coco` or `youtube-vis` JSON, or one video's boxes as `mot` text.

    `results` are one or more of: a `Result`, a folder that `segment` wrote, or one that `evaluate`
    wrote. Each query is a category. A video's tracks count from 1, through its queries in order.
    `overwrite` lets it replace a file that is not JSON of rcot's.

    >>> export("runs/dog", "dog.json", "youtube-vis")
    """
    check_choice("format", format, EXPORTS)
    path, suffixes = Path(path), (".txt", ".csv") if format == "mot" else (".json",)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of a {format} file must end in {suffixes[0]}")
    if path.exists() and not (overwrite or is_rcots(path, b"export")):
        raise InputError(f"{path} is there already; choose another name, or --overwrite")
    queries, clips = dict[str, int](), dict[object, _Clip]()
    for result in _each(results):
        video, trace = result.video, result.trace
        if trace.outcome not in ("found", "absent"):  # no annotation would read as "absent"
            raise InputError(
                f"{trace.query[:80]!r} on {video.path} has no masks: {trace.summary()}"
            )
        if (key := (video.path, *video.names)) not in clips:
            clips[key] = _clip(video, len(clips) + 1)
        category = queries.setdefault(trace.query, len(queries) + 1)
        clips[key].tracks.extend((category, track) for track in _tracks(result))
    if format == "mot":
        if len(clips) != 1:
            raise InputError(f"a MOT file holds one video, and these results have {len(clips)}")
        return write_text(path, "".join(_mot(*clips.values())))
    fields = {"format": 1, "export": format, "info": {"description": "Predicted by rcot"}}
    fields["categories"] = [{"id": id_, "name": query} for query, id_ in queries.items()]
    fields["videos"] = [clip.about for clip in clips.values()]
    fields |= (_coco if format == "coco" else _youtube_vis)([*clips.values()])
    write_text(path, json.dumps(fields) + "\n")


def _each(results: Any) -> Iterator[Result]:
    if isinstance(results, Result):
        yield results
    elif not isinstance(results, str | os.PathLike):
        yield from itertools.chain.from_iterable(map(_each, results))
    elif Path(results, "run.json").is_file():
        yield from _each(sorted(Path(results, "traces").rglob("*.json")))
    else:
        yield from _each(Result.load(results))


def _clip(video: Video, id_: int) -> _Clip:
    """A file's frames are called what JPEGs of them would be."""
    if video.path.is_dir():
        name, stored = (
            video.path.name,
            {f.stem: (n, f.name) for n, f in enumerate(image_files(video.path))},
        )
    else:
        name, stored = video.path.stem, {each: (int(each), f"{each}.jpg") for each in video.names}
    about = {"id": id_, "name": name, "width": video.width, "height": video.height}
    about |= {"length": len(video), "file_names": [f"{name}/{stored[n][1]}" for n in video.names]}
    return _Clip(about, [stored[each][0] for each in video.names], [])


def _tracks(result: Result) -> list[dict[int, Entry]]:
    tracks: dict[int, dict[int, Entry]] = defaultdict(dict)
    for frame, mask in enumerate(result.masks):
        sure = result.masks.confidence[frame]
        for number in objects_in(mask):
            rle = coco.encode(np.asfortranarray(mask == number, np.uint8))
            entry = {"bbox": coco.toBbox(rle).tolist(), "area": int(coco.area(rle))}
            entry["segmentation"] = rle | {"counts": rle["counts"].decode()}
            tracks[number][frame] = entry | ({"score": sure[number]} if number in sure else {})
    return [tracks[number] for number in sorted(tracks)]


def _coco(clips: Sequence[_Clip]) -> Entry:
    images, annotations = list[Entry](), list[Entry]()
    for clip in clips:
        first, shared = len(images) + 1, {key: clip.about[key] for key in ("width", "height")}
        for frame, name in enumerate(clip.about["file_names"]):
            place = {"video_id": clip.about["id"], "frame_id": clip.frames[frame]}
            images.append({"id": first + frame, "file_name": name, **shared, **place})
        for number, (category, track) in enumerate(clip.tracks, 1):
            about = {"category_id": category, "track_id": number, "iscrowd": 0}
            for frame, entry in track.items():
                ids = {"id": len(annotations) + 1, "image_id": first + frame}
                annotations.append(ids | about | entry)
    return {"images": images, "annotations": annotations}


def _youtube_vis(clips: Sequence[_Clip]) -> Entry:
    annotations: list[Entry] = []
    plurals = {
        "segmentation": "segmentations",
        "bbox": "bboxes",
        "area": "areas",
        "score": "scores",
    }
    for clip in clips:
        shared = {key: clip.about[key] for key in ("width", "height", "length")}
        for number, (category, track) in enumerate(clip.tracks, 1):
            entry = {"id": len(annotations) + 1, "video_id": clip.about["id"], "track_id": number}
            entry |= {"category_id": category, "iscrowd": 0, **shared}
            for key, plural in plurals.items():
                entry[plural] = [track.get(frame, {}).get(key) for frame in range(len(clip.frames))]
            scores = [each["score"] for each in track.values() if "score" in each]
            annotations.append(entry | ({"score": round(fmean(scores), 4)} if scores else {}))
    return {"annotations": annotations}


def _mot(clip: _Clip) -> Iterator[str]:
    """A confidence of 0 would mean "ignore this box", and -1 is an unknown one."""
    for frame, place in enumerate(clip.frames):
        for number, (_, track) in enumerate(clip.tracks, 1):
            if entry := track.get(frame):
                box = ",".join(f"{side:g}" for side in entry["bbox"])
                yield f"{place + 1},{number},{box},{entry.get('score', -1) or 0.0001},-1,-1,-1\n"
