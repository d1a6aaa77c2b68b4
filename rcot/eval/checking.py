"""Reading all of a split before any model does, and saying what is wrong with it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rcot.data.example import by_clip
from rcot.data.expression import Expression
from rcot.data.faults import find_faults, frame_count
from rcot.data.question import unreadable
from rcot.data.real import RealExpression
from rcot.eval.benchmark import Benchmark
from rcot.eval.leakage import shared_videos
from rcot.eval.questions import QuestionBenchmark, too_long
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
) -> Findings:
    """Read every frame and mask, and draw a few overlays in `out`.

    Videos are looked for on the other side of the dataset's own divide between training and test,
    and in each (dataset, root, split) of `against`.
    Of a set of questions, only the videos are read.
    """
    benchmark = as_benchmark(dataset)
    expressions = benchmark.examples(root, split)
    if isinstance(benchmark, QuestionBenchmark):
        causes = [*unreadable(expressions).values(), *filter(None, map(too_long, expressions))]
        return Findings(len(by_clip(expressions)), len(expressions), causes, [], [])
    others = {f"{d} {s}": as_benchmark(d).examples(r, s) for d, r, s in against}
    notes = []
    for name in benchmark.held_out if split == "train" else ["train"] * bool(benchmark.held_out):
        try:
            others[f"{benchmark.name} {name}"] = benchmark.examples(root, name)
        except InputError as error:
            notes.append(f"not compared with {name}: {error}")
    faults = find_faults(expressions)
    problems = list(dict.fromkeys(cause for causes in faults.values() for cause in causes))
    for name, (named, alike) in ((n, shared_videos(expressions, o)) for n, o in others.items()):
        problems += [f"{video} is also in {name}" for video in named]
        notes += [f"{video} looks the same as {twin} of {name}" for video, twin in alike.items()]
    good = [e for e in expressions if (e.video, e.id) not in faults]
    notes += filter(None, map(frame_count, {e.video: e for e in good}.values()))
    files = {e.source: e for e in good if e.source.is_file()}
    notes += [note for e in files.values() for note in e.open().notes]
    drawn = draw_overlays(good, Path(out)) if out else []
    return Findings(len(by_clip(expressions)), len(expressions), problems, notes, drawn)


def survey(splits: Mapping[str, Sequence[Expression]]) -> dict[str, dict[str, list[str]]]:
    """In a profile's real data: what cannot be read, and training videos that are held out too."""
    groups: dict[tuple[str, str], list[Expression]] = defaultdict(list)
    for split, expressions in splits.items():
        for expression in expressions:
            if isinstance(expression, RealExpression):
                groups[expression.dataset, split].append(expression)
    faults, shared = {}, {}
    for (name, split), own in groups.items():
        faults[f"{name} {split}"] = [
            f"{v} {i}: {why[0]}" for (v, i), why in find_faults(own).items()
        ]
        for (other, held), theirs in groups.items():
            if split == "train" != held:
                named, alike = shared_videos(own, theirs)
                shared[f"{name} train, {other} {held}"] = [*named, *alike]
    return {"faults": faults, "shared": shared}
