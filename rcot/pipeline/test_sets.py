"""A profile's test sets: evaluating a model on each, and reading the results back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.expression import Expression
from rcot.eval.evaluation import evaluate
from rcot.eval.registry import MASKS
from rcot.eval.tables import Row, read_rows
from rcot.pipeline.splits import read_source, sources
from rcot.policy import load_policy
from rcot.runtime.config import Profile, Source
from rcot.runtime.distributed import join
from rcot.runtime.io import read_json
from rcot.runtime.processes import in_processes


@dataclass(frozen=True)
class EvaluatedSet:
    """One test set, and the folder of its results."""

    source: Source
    folder: Path

    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / "metrics.json", dict)

    def rows(self) -> list[Row]:
        """The figures of the `scored` expressions."""
        rows = read_rows(self.folder / MASKS.table)
        return [row for row in rows if row["JF"] is not None and not row["error"]]

    def scored(self) -> list[Expression]:
        """Its expressions that have truth, without the bad items, which `metrics` counts."""
        good = {(row["video"], row["expression"]) for row in self.rows()}
        expressions = read_source(self.source, "test")
        return [e for e in expressions if (e.video, e.id) in good]


def benchmarks(params: Profile, shapes: Path, folder: Path) -> list[EvaluatedSet]:
    drawn = isinstance(params.data.test, int)
    return [
        EvaluatedSet(source, folder if drawn else folder / source.label)
        for source in sources(params.data, "test", shapes)
    ]


def run_benchmarks(params: Profile, shapes: Path, model: Path, folder: Path) -> None:
    arguments = {"params": params, "shapes": shapes, "model": model, "folder": folder}
    in_processes(params.compute.processes, _run, **arguments)


def _run(params: Profile, shapes: Path, model: Path, folder: Path) -> None:
    settings = params.eval
    policy = load_policy(model, **settings.policy)
    with join():
        for each in benchmarks(params, shapes, folder):
            evaluate(
                each.source.dataset,
                each.source.root,
                each.folder,
                split=each.source.split,
                limit=each.source.limit,
                encoding=each.source.encoding,
                policy=policy,
                tracker=settings.tracker.model,
                quality=settings.tracker.quality,
                max_rounds=settings.max_rounds,
            )
