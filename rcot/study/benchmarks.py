"""A profile's test sets: evaluating a model on each, and reading the results back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.expression import Expression
from rcot.data.splits import read_source, sources
from rcot.evaluation import evaluate
from rcot.files import read_json
from rcot.launch import in_processes
from rcot.params import Profile, Source
from rcot.policy import load_policy
from rcot.scoring.rows import TABLE, read_rows
from rcot.team import join


@dataclass(frozen=True)
class Benchmark:
    """One test set, and the folder of its results."""

    source: Source
    folder: Path

    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / "metrics.json", dict)

    def scored(self) -> list[Expression]:
        """Its expressions that have truth, without the bad items, which `metrics` counts."""
        bad = {(row.video, row.expression) for row in read_rows(self.folder / TABLE) if row.error}
        found = read_source(self.source, "test")
        return [e for e in found if e.has_truth and (e.video, e.id) not in bad]


def benchmarks(params: Profile, shapes: Path, folder: Path) -> list[Benchmark]:
    drawn = isinstance(params.data.test, int)
    return [
        Benchmark(source, folder if drawn else folder / source.label)
        for source in sources(params.data, "test", shapes)
    ]


def run_benchmarks(params: Profile, shapes: Path, model: Path, folder: Path) -> None:
    arguments = {"params": params, "shapes": shapes, "model": model, "folder": folder}
    in_processes(params.compute.processes, _run, **arguments)


def _run(params: Profile, shapes: Path, model: Path, folder: Path) -> None:
    policy, settings = load_policy(model), params.eval
    with join():
        for each in benchmarks(params, shapes, folder):
            evaluate(
                each.source.dataset,
                each.source.root,
                each.folder,
                split=each.source.split,
                limit=each.source.limit,
                policy=policy,
                tracker=settings.tracker.model,
                quality=settings.tracker.quality,
                max_rounds=settings.max_rounds,
            )
