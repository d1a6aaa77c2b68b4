"""Gathering results into one file for other tools."""

import csv
import io
import json
import math
import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco

from rcot.data.pairing import query_key
from rcot.data.table import unescape
from rcot.data.text import read_text
from rcot.result import Result, formats
from rcot.result.formats import Clip, Entry, Track
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots
from rcot.runtime.options import EXPORTS, check_choice
from rcot.runtime.output import OutputFile
from rcot.trace import Trace
from rcot.video import Video, image_files
from rcot.video.folder import frames_named
from rcot.video.masks import objects_in

EVALUATION = ("run.json", "metrics.json", "expressions.csv")


def export(
    results: Any, path: str | os.PathLike[str], format: str = "coco", *, overwrite: bool = False
) -> None:
    """Write masks for other tools.

    Each query is a category, unless its targets have different labels, as those of a list do. Then
    each label is one. A video's tracks count from 1, through its queries in order. The JSON formats
    give each query's outcome, confidence and doubts.

    Args:
        results: One or more of: a `Result`, a folder that `segment` wrote, or one that
            `evaluate` wrote.
        path: The file to write.
        format: `coco` or `youtube-vis` JSON, or one video's boxes as `mot` text.
        overwrite: Replace a file of that name that is not an earlier export of these results.

    >>> export("runs/dog", "dog.json", "youtube-vis")
    """
    check_choice("format", format, EXPORTS)
    path = Path(path).expanduser()
    suffixes = (".txt", ".csv") if format == "mot" else (".json",)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of a {format} file must end in {suffixes[0]}")
    sources = list(_flattened(results))
    if not sources:
        raise InputError("there are no results to export")
    output = OutputFile(path, "export", _about(sources), _inputs(sources), overwrite, _is_export)
    output.check()
    clips, categories = _collect(sources)
    if format == "mot":
        if len(clips) != 1:
            raise InputError(f"a MOT file holds one video, and these results have {len(clips)}")
        output.write("".join(formats.mot(clips[0])))
        return
    fields: Entry = {"format": 1, "export": format, "info": {"description": "Predicted by rcot"}}
    fields["categories"] = categories
    fields["videos"] = formats.videos(clips)
    fields["queries"] = formats.queries(clips)
    fields |= formats.coco(clips) if format == "coco" else formats.youtube_vis(clips)
    output.write(json.dumps(fields) + "\n")


def _is_export(path: Path) -> bool:
    return is_rcots(path, b"export")


def _flattened(results: Any) -> Iterator[Result | Path]:
    if isinstance(results, Result):
        yield results
    elif isinstance(results, str | os.PathLike):
        yield Path(results).expanduser()
    else:
        for each in results:
            yield from _flattened(each)


def _about(sources: Sequence[Result | Path]) -> dict[str, Any]:
    """What tells this export from one of other results."""
    folders = [source for source in sources if isinstance(source, Path)]
    if folders:
        return {"folders": sorted(str(folder.resolve()) for folder in folders)}
    traces = [source.trace for source in sources if isinstance(source, Result)]
    return {"queries": sorted({(trace.video.identity, trace.query) for trace in traces})}


def _inputs(sources: Sequence[Result | Path]) -> list[Path]:
    paths = []
    for source in sources:
        if isinstance(source, Path):
            paths += [source, *(source / name for name in ("trace.json", *EVALUATION))]
            paths += (source / "traces").rglob("*.json")
        elif source.trace.origin.path:
            paths.append(source.trace.origin.path)
    return paths


def _results_of(source: Result | Path) -> Iterator[Result]:
    if isinstance(source, Result):
        source.check_video()
        yield source
    elif (source / "run.json").is_file():
        yield from _scored_results(source)
    else:
        loaded = Result.load(source)
        yield from [loaded] if isinstance(loaded, Result) else loaded


def _scored_results(folder: Path) -> Iterator[Result]:
    """Those of an evaluation's table. Its `traces` may also hold rows that were deleted since."""
    if (folder / "questions.csv").is_file():
        raise InputError(f"{folder} holds answers to questions, which have no masks")
    if not all((folder / name).is_file() for name in EVALUATION):
        raise InputError(f"{folder} is an unfinished evaluation; run `rcot eval` again to end it")
    table = folder / "expressions.csv"
    for row in csv.DictReader(io.StringIO(read_text(table), newline="")):
        if not (row.get("video") and row.get("expression")):
            raise InputError(f"{table} has a row without a video and an expression")
        trace = folder / "traces" / unescape(row["video"]) / f"{unescape(row['expression'])}.json"
        if not trace.is_file():
            raise InputError(f"{trace} is missing; run `rcot eval` again to make it")
        yield from _results_of(trace)


def _collect(sources: Sequence[Result | Path]) -> tuple[list[Clip], list[Entry]]:
    """A clip for each video, of which results may cover different parts; and the categories."""
    clips: dict[tuple[Path, str], Clip] = {}
    categories: dict[str, Entry] = {}
    for source in sources:
        for result in _results_of(source):
            video = result.video
            trace = result.trace
            if not trace.has_masks:  # no annotation would read as "absent"
                raise InputError(
                    f"{trace.query[:80]!r} on {video.path} has no masks: {trace.summary()}"
                )
            path = Path(os.path.abspath(video.path))
            key = (path, "" if path.exists() else trace.video.identity)
            clip = clips.setdefault(key, Clip(video.width, video.height))
            files = _frame_files(video)
            frames = list(files)
            clip.files.update(files)
            clip.damaged.update(frames[frame] for frame in trace.video.damaged)
            first_id = len(clip.tracks) + 1
            clip.tracks += _tracks(result, categories, frames)
            track_ids = list(range(first_id, len(clip.tracks) + 1))
            clip.queries.append(_claim(result) | {"track_ids": track_ids})
    names = distinct_names([path for path, _ in clips])
    for clip, name in zip(clips.values(), names, strict=True):
        clip.name = name
    return list(clips.values()), list(categories.values())


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each video's own name, with as many of its folders as it takes to tell it from the others.

    >>> distinct_names([Path("/north/clip.mp4"), Path("/south/clip.mp4"), Path("/south/dog.mp4")])
    ['north/clip', 'south/clip', 'dog']
    """
    choices = [_possible_names(path) for path in paths]
    users = Counter(key for names in choices for key in set(map(_folded, names)))
    distinct = []
    for number, names in enumerate(choices, 1):
        unique = (name for name in names if users[_folded(name)] == 1)
        distinct.append(next(unique, f"{names[0]} ({number})"))
    return distinct


def _possible_names(path: Path) -> list[str]:
    """The best first: ever longer ends of the path without a file's suffix, and then with it."""
    bare = path if path.is_dir() else path.with_suffix("")
    lengths = range(1, len(path.parts))
    return ["/".join(each.parts[-length:]) for each in (bare, path) for length in lengths]


def _folded(name: str) -> str:
    """Names that are alike in this are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", name).casefold()


def _frame_files(video: Video) -> dict[int, str]:
    """By place in the whole video. A file's frames are called what JPEGs of them would be."""
    if not video.path.is_dir():
        return {int(name): f"{name}.jpg" for name in video.names}
    files = image_files(video.path)
    places = frames_named(video.names, [file.stem for file in files])
    return {places[name]: files[places[name]].name for name in video.names}


def _claim(result: Result) -> Entry:
    """What the result says of its query, and how sure it is."""
    return {
        "query": result.trace.query,
        "outcome": result.trace.outcome,
        "confidence": result.confidence,
        "doubts": list(result.doubts),
    }


def _category_id(name: str, categories: dict[str, Entry]) -> int:
    """That of the category with this name, which is added if it is new."""
    new_category = {"id": len(categories) + 1, "name": name}
    return int(categories.setdefault(query_key(name), new_category)["id"])


def _telling_labels(trace: Trace) -> dict[int, str]:
    """The targets' labels by number, if they differ. A target that the user put in has none."""
    labels = {number: target.label for number, target in trace.targets.items() if target.label}
    if len(set(map(query_key, labels.values()))) < 2:
        return {}
    for correction in trace.corrections:
        if correction.replaces:
            labels.pop(correction.target, None)
    runner_up = trace.taken_runner_up
    if runner_up and runner_up.target.label:
        labels[runner_up.instead_of] = runner_up.target.label
    return labels


def _scores(in_view: float | None, confidence: float | None) -> Entry:
    """The `score` is the probability of both: that it is the right object, and that it shows."""
    scores = {}
    if in_view is not None:
        scores["in_view"] = in_view
    known = [probability for probability in (in_view, confidence) if probability is not None]
    if known:
        scores["score"] = round(math.prod(known), 4)
    return scores


def _tracks(result: Result, categories: dict[str, Entry], frames: Sequence[int]) -> list[Track]:
    annotations: dict[int, dict[int, Entry]] = defaultdict(dict)
    for index, mask in enumerate(result.masks):
        in_view = result.masks.confidence[index]
        for number in objects_in(mask):
            rle = coco.encode(np.asfortranarray(mask == number, np.uint8))
            annotation = {
                "bbox": coco.toBbox(rle).tolist(),
                "area": int(coco.area(rle)),
                "segmentation": rle | {"counts": rle["counts"].decode()},
            }
            annotation |= _scores(in_view.get(number), result.confidence)
            annotations[number][frames[index]] = annotation

    labels = _telling_labels(result.trace)
    if not labels:
        _category_id(result.trace.query, categories)  # an absent target has its category too
    tracks = []
    for number in sorted(annotations):
        category = _category_id(labels.get(number, result.trace.query), categories)
        tracks.append(Track(category, annotations[number], _claim(result)))
    return tracks
