"""Reading all of a split before any model does, and saying what is wrong with it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.example import by_clip
from rcot.data.expression import Expression
from rcot.data.faults import find_faults, frame_count
from rcot.data.question import unreadable
from rcot.data.real import RealExpression
from rcot.data.text import text_encoding
from rcot.eval.benchmark import Benchmark
from rcot.eval.leakage import shared_videos
from rcot.eval.questions import QuestionBenchmark, unusable_text
from rcot.eval.registry import as_benchmark
from rcot.eval.sheets import draw_overlays
from rcot.runtime.errors import InputError


@dataclass(frozen=True)
class Findings:
    """`problems` spoil a run or its score; `notes` may be as the dataset intends."""

    videos: int
    expressions: int
    problems: list[str]
    notes: list[str]
    overlays: list[Path]


def check(
    dataset: str | Benchmark,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    split: str = "val",
    against: Iterable[tuple[str, str, str]] = (),
    overwrite: bool = False,
    encoding: str | None = None,
) -> Findings:
    """Read every query, frame and mask of a split, and report all that `evaluate` could not use.

    Args:
        dataset: A benchmark, or its name.
        root: The dataset's folder.
        out: A folder in which to draw a few true masks on their frames.
        split: The part of the dataset to read. Its videos are looked for on the other side of the
            dataset's own divide between training and test.
        against: Each (dataset, root, split) in which to look for its videos too.
        overwrite: Replace overlays that were edited since.
        encoding: That of the dataset's text files, if it is not UTF-8.

    >>> check("custom", "data/lab", "runs/check", split="train").problems
    """
    benchmark = as_benchmark(dataset)
    notes: list[str] = []
    overlays: list[Path] = []
    with text_encoding(encoding):
        examples = benchmark.examples(root, split)
        others = _other_splits(benchmark, root, split, against, notes)
        problems = [*examples.left_out, *filter(None, map(unusable_text, examples))]
        if isinstance(benchmark, QuestionBenchmark):
            problems += unreadable(examples, notes).values()
        else:
            faults = find_faults(examples)
            problems += [cause for causes in faults.values() for cause in causes]
            good = [e for e in examples if (e.video, e.id) not in faults]
            notes += _notes_on_videos(good)
            if out:
                overlays = draw_overlays(good, Path(out), overwrite)
        for name, theirs in others:
            named, alike = shared_videos(examples, theirs)
            problems += [f"{video} is also in {name}" for video in named]
            notes += [f"{video} looks the same as {alike[video]} of {name}" for video in alike]
    problems = list(dict.fromkeys(problems))
    return Findings(len(by_clip(examples)), len(examples), problems, notes, overlays)


def _notes_on_videos(expressions: Sequence[Expression]) -> list[str]:
    notes = []
    for expression in {(e.video, e.source): e for e in expressions}.values():
        note = frame_count(expression)
        if note:
            notes.append(note)
        if expression.source.is_file():
            notes += expression.open().notes
    return notes


def _other_splits(
    benchmark: Benchmark,
    root: str | os.PathLike[str],
    split: str,
    against: Iterable[tuple[str, str, str]],
    notes: list[str],
) -> list[tuple[str, list[Any]]]:
    """Those that should share no video with this one, by name. Two may have the same name."""
    others: list[tuple[str, list[Any]]] = []
    for dataset, their_root, their_split in against:
        examples = as_benchmark(dataset).examples(their_root, their_split)
        others.append((f"{dataset} {their_split}", examples))
    if not benchmark.held_out:
        return others
    for name in benchmark.held_out if split == "train" else ["train"]:
        try:
            others.append((f"{benchmark.name} {name}", benchmark.examples(root, name)))
        except InputError as error:
            notes.append(f"not compared with {name}: {error}")
    return others


def survey(splits: Mapping[str, Sequence[Expression]]) -> dict[str, dict[str, list[str]]]:
    """In a profile's real data: what cannot be read, and training videos that are held out too."""
    groups: dict[tuple[str, str], list[Expression]] = defaultdict(list)
    for split, expressions in splits.items():
        for expression in expressions:
            if isinstance(expression, RealExpression):
                groups[expression.dataset, split].append(expression)
    faults = {}
    shared = {}
    for (name, split), expressions in groups.items():
        causes = find_faults(expressions).items()
        faults[f"{name} {split}"] = [f"{video} {id_}: {why[0]}" for (video, id_), why in causes]
        for (other, other_split), theirs in groups.items():
            if split == "train" and other_split != "train":
                named, alike = shared_videos(expressions, theirs)
                shared[f"{name} train, {other} {other_split}"] = [*named, *alike]
    return {"faults": faults, "shared": shared}
