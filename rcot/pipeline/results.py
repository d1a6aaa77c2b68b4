"""What `run_variants` measured: each variant's figures, and paired comparisons between them."""

import copy
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.tables import Row, clip_of
from rcot.metrics.intervals import bootstrap, paired
from rcot.pipeline.done import REPLACED
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json, read_lines
from rcot.runtime.options import check_choice
from rcot.trace import Trace
from rcot.train.history import History

INDEX = "variants.json"
SECONDS = ".seconds"  # in a model's folder: how long it trained; its last stretch, if it resumed


@dataclass(frozen=True)
class Line:
    format: Literal[1]
    row: Row
    trace: Trace


@dataclass(frozen=True)
class _Entry:
    models: list[str]
    sequences: int
    files: list[str]


@dataclass(frozen=True)
class _Index:
    format: Literal[1]
    benchmark: str
    variants: dict[str, dict[int, _Entry]]
    left_out: list[str] = field(default_factory=list)


class Results:
    """Those in a folder that `run_variants` wrote. Where a `seed` is None, it is the first.

    With several seeds, a figure is their mean, and its interval covers seeds and videos.
    `left_out` names the training videos that were not trained on, as they are in the test set.

    Args:
        folder: The one that `run_variants` was given.

    >>> Results("runs/mine").gain("mine", over="plain")
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        index = read_json(self.folder / INDEX, _Index)
        self.left_out = index.left_out
        self._runs = index.variants
        self._rows: dict[str, list[Row]] = {}
        self._keep: Callable[[Row], bool] = lambda row: True
        plain = MASKS if "JF" in self.rows(self.names[0])[0] else QUESTIONS
        self.benchmark = BENCHMARKS.get(index.benchmark, plain)

    @property
    def names(self) -> list[str]:
        return list(self._runs)

    def seeds(self, name: str) -> list[int]:
        check_choice("variant", name, tuple(self._runs))
        return list(self._runs[name])

    def where(self, keep: Callable[[Row], bool]) -> "Results":
        """The same, over only those test examples whose rows pass, such as those of one `kind`."""
        part = copy.copy(self)
        part._keep = keep
        return part

    def rows(self, name: str, seed: int | None = None) -> list[Row]:
        """Each test example's figures."""
        files = self._run(name, seed).files
        for file in (file for file in files if file not in self._rows):
            self._rows[file] = [line["row"] for line in read_lines(self.folder / file, dict)]
        return [row for file in files for row in self._rows[file] if self._keep(row)]

    def traces(self, name: str, seed: int | None = None) -> list[Trace]:
        files = self._run(name, seed).files
        lines = (line for file in files for line in read_lines(self.folder / file, Line))
        return [line.trace for line in lines if self._keep(line.row)]

    def model(self, name: str, seed: int | None = None) -> str:
        """The variant's folder or hub name, which `load_policy` takes."""
        model = self._run(name, seed).models[0]
        return os.path.normpath(self.folder / model) if (self.folder / model).is_dir() else model

    def history(self, name: str, seed: int | None = None) -> History:
        return History.load(Path(self.model(name, seed)))

    def training_seconds(self) -> dict[str, int]:
        """For each model that was trained in this folder."""
        paths = sorted(self.folder.glob(f"[!.]*/{SECONDS}"))
        seconds = {path.parent.name: int(path.read_text()) for path in paths}
        return {name: count for name, count in seconds.items() if REPLACED not in name}

    def summary(self, name: str, figure: str | None = None) -> dict[str, Any]:
        """Its figures. `interval`, `kinds`, `seeds` and any `datasets` are of `figure`."""
        figure = figure or self.benchmark.headline
        seeds = self.seeds(name)
        values, clips, weights = self._values(name, seeds, figure)
        metrics = self.benchmark.summarise([row for seed in seeds for row in self.rows(name, seed)])
        means = np.average(values, axis=1, weights=weights).round(4).tolist()

        def by_group(groups: dict[str, Row]) -> dict[str, float]:
            return {group: round(row[figure], 4) for group, row in groups.items() if figure in row}

        summary: dict[str, Any] = {
            key: round(value, 4) for key, value in metrics.items() if isinstance(value, int | float)
        }
        summary["count"] = len(self.rows(name))
        summary["sequences"] = self._run(name, None).sequences
        summary["interval"] = list(bootstrap(values, clips, weights))
        summary["kinds"] = by_group(metrics["kinds"])
        summary["seeds"] = dict(zip(seeds, means, strict=True))
        datasets = by_group(metrics.get("datasets", {}))
        if len(datasets) > 1:
            summary["datasets"] = datasets
        if self.left_out:
            summary["videos_left_out"] = len(self.left_out)
        return summary

    def gain(
        self, name: str, over: str, figure: str | None = None, other: "Results | None" = None
    ) -> dict[str, Any]:
        """By how much one variant beats another on the same examples, and whether that is clear.

        `over` may be in `other` results. Only the seeds that both have are compared.
        """
        figure = figure or self.benchmark.headline
        other = other or self
        seeds = [seed for seed in self.seeds(name) if seed in other.seeds(over)]
        our_examples = [(row["video"], row["query"]) for row in self.rows(name)]
        their_examples = [(row["video"], row["query"]) for row in other.rows(over)]
        if not seeds or our_examples != their_examples:
            raise InputError(f"{name} and {over} do not have the same test examples and seeds")
        ours, clips, weights = self._values(name, seeds, figure)
        return paired(ours - other._values(over, seeds, figure)[0], clips, weights)

    def table(self, of: str | None = None, over: str | None = None) -> dict[str, dict[str, Any]]:
        """Each variant's `summary`, with the gain `of` one over it, or its gain `over` one."""
        table = {name: self.summary(name) for name in self.names}
        for name in self.names if of or over else ():
            if name != (of or over):
                table[name] |= self.gain(of or name, over or name)
        return table

    def _run(self, name: str, seed: int | None) -> _Entry:
        return self._runs[name][self.seeds(name)[0] if seed is None else seed]

    def _values(
        self, name: str, seeds: list[int], figure: str
    ) -> tuple[NDArray[np.float64], list[str], list[float]]:
        """A row for each seed and a column for each example; and each example's clip and weight."""
        table = [[row.get(figure) for row in self.rows(name, seed)] for seed in seeds]
        if any(None in values for values in table):
            raise InputError(f"{figure} does not apply to every example of {name}; use `where`")
        rows = self.rows(name)
        return np.array(table, float), list(map(clip_of, rows)), self.benchmark.weigh(rows)
