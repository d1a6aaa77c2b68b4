"""A benchmark as a value: how it is read, how each example is scored, and how scores are summed."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from rcot.data.example import Kept, left_out_of
from rcot.eval.tables import Row, means
from rcot.result import Result
from rcot.runtime.errors import InputError
from rcot.runtime.options import PROTOCOL
from rcot.trace import Trace
from rcot.video import Video

Metrics = dict[str, Any]


def evenly(rows: Sequence[Row]) -> list[float]:
    return [1.0] * len(rows)


@dataclass(frozen=True)
class Benchmark:
    """A dataset, and how it is scored. Make a `MaskBenchmark` or a `QuestionBenchmark`.

    Args:
        name: What commands and reports call it.
        read: `read(root, split)` gives the split's examples. It reads no video.
        figures: Metrics of its own, by name, beside the usual ones.
        held_out: The splits that its training videos must stay out of.
        weigh: `weigh(rows)` gives each example's weight in the means.
        summary: `summary(metrics)` gives more entries for metrics.json.
        protocols: Other ways to score it, by name. Each is a function of the examples, the usable
            examples and the predictions.

    >>> expressions = BENCHMARKS["mevis"].examples("data/mevis", "train")
    """

    name: str
    read: Callable[[Path, str], Sequence[Any]]
    figures: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    held_out: Sequence[str] = ()
    weigh: Callable[[Sequence[Row]], list[float]] = evenly
    summary: Callable[[Metrics], Metrics] | None = None
    protocols: Mapping[str, Callable[..., Metrics]] = field(default_factory=dict)

    headline: ClassVar[str]  # the figure by which runs are compared
    noun: ClassVar[str]  # what its examples are called; their table is named after that
    id_column: ClassVar[str]
    stored: ClassVar[str]  # what an evaluation keeps its predictions in
    groups: ClassVar[tuple[str, ...]] = ("kind",)  # columns by which figures are also given

    @property
    def table(self) -> str:
        return f"{self.noun}.csv"

    def examples(self, root: str | os.PathLike[str], split: str) -> Kept[Any]:
        """The split's examples. The list's `left_out` says why any row is not among them.

        >>> BENCHMARKS["mevis"].examples("data/mevis", "val")
        """
        listed = self.read(Path(root).expanduser(), split)
        examples = Kept(listed, left_out_of(listed))
        if not examples:
            raise InputError(f"{root}: the split {split} of {self.name} has no {self.noun}")
        self._refuse_shared_places(examples, root)
        return examples

    def _refuse_shared_places(self, examples: Sequence[Any], root: object) -> None:
        """A place names files, and some file systems take names that differ in case as one."""
        places = [Path(unicodedata.normalize("NFC", str(self.place(e))).lower()) for e in examples]
        counts = Counter(places)
        for example, place in zip(examples, places, strict=True):
            if counts[place] > 1:
                of = f" of {example.video}" if place.parent.name else ""
                raise InputError(
                    f"{root}: {counts[place]} {self.noun}{of} have the id {example.id}"
                )
            if any(parent in counts for parent in place.parents):
                raise InputError(
                    f"{root}: the results of the video {example.video} would lie inside those of "
                    "another video's row; give that row another id"
                )

    def check_protocol(self, protocol: str) -> None:
        known = (PROTOCOL, *self.protocols)
        if protocol not in known:
            choices = ", ".join(known)
            raise InputError(f"{self.name} has no protocol {protocol!r}; choose from {choices}")

    def summarise(self, rows: Sequence[Row]) -> Metrics:
        """The weighted mean of each figure, some counts, and plain means for each kind."""
        metrics = means(rows, self.weigh(rows)) | self.counts(rows)
        if "damaged" in rows[0]:
            metrics["damaged"] = sum(bool(row.get("damaged")) for row in rows)
        for column in self.groups:
            values = sorted({row.get(column, "") for row in rows} - {""})
            groups = {value: [row for row in rows if row.get(column) == value] for value in values}
            metrics[f"{column}s"] = {value: means(group) for value, group in groups.items()}
        if self.summary:
            metrics |= self.summary(metrics)
        return metrics

    # What differs between masks and answers.

    def place(self, example: Any) -> Path:
        """Where its trace is under `traces/`, without the suffix."""
        raise NotImplementedError

    def require_data(self, examples: Sequence[Any]) -> None:
        """Refuse a split that cannot be run at all. One missing video is only a bad item."""
        raise NotImplementedError

    def predictor(self, examples: Sequence[Any], policy: Any, **options: Any) -> "Predictor":
        raise NotImplementedError

    def open_predictions(self, path: Path, examples: Sequence[Any]) -> Any:
        """Anyone's, in any form that is known."""
        raise NotImplementedError

    def score(self, example: Any, predictions: Any) -> Row:
        """A missing prediction scores zero. Unusable data raises `InputError`."""
        raise NotImplementedError

    def measure(self, example: Any, trace: Trace, masks: Any) -> Row:
        """The row for a run of rcot's own. Unusable data scores zero, and the row says why."""
        raise NotImplementedError

    def counts(self, rows: Sequence[Row]) -> Metrics:
        raise NotImplementedError


@dataclass(frozen=True)
class Predictor:
    """A policy ready to run. `solve(example, video)` passes it no truth.

    `about` are the settings that tie a folder of results to it, and `code` what it runs.
    `given(example)` has a hash of each further input; a result is made again if one changes.
    """

    solve: Callable[[Any, Video], Result]
    about: dict[str, Any]
    code: list[Any]
    given: Callable[[Any], dict[str, str]] = lambda example: {}
