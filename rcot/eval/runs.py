"""Reading back what `rcot segment` and `rcot eval` wrote, in order to show it."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.evaluated import RUN_FILE, read_saved, results_for
from rcot.data.expression import Expression
from rcot.data.text import text_encoding
from rcot.eval import scoring
from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.tables import Row, read_rows
from rcot.render.media import MaskFiles, Media, gather
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json
from rcot.trace import Trace


@dataclass(frozen=True)
class Item:
    """One example of an evaluation. None stands for what is not known."""

    video: str
    id: str
    query: str
    kind: str
    outcome: str
    cause: str  # why it is wrong; empty if it is right
    rounds: int | None
    score: float | None  # J&F, or accuracy


class Evaluation:
    """A folder that `rcot eval` wrote, or is writing."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        self.folder = folder
        self.about = scoring.read_run(folder)
        if not self.about:
            raise InputError(f"{folder} has no {RUN_FILE}, so `rcot eval` did not write it")
        self.root = root or self.about.get("root")
        self.kind = QUESTIONS if "recipe" in self.about else MASKS

    def items(self) -> list[Item]:
        """Each example that has a score or a trace."""
        table = self.folder / self.kind.table
        columns = ("video", self.kind.id_column, "query", "kind")
        scored = {}
        for row in read_rows(table, columns) if table.exists() else []:
            video = row["video"] if self.kind is MASKS else ""
            scored[video, row[self.kind.id_column]] = row
        traced = {self.name(path): path for path in sorted(self.folder.glob("traces/**/*.json"))}
        keys = dict.fromkeys([*scored, *traced])
        if not keys:
            raise InputError(f"{self.folder} holds no traces yet")
        return [self._item(key, scored.get(key, {}), traced.get(key)) for key in keys]

    def _item(self, key: tuple[str, str], row: Row, trace: Path | None) -> Item:
        try:
            fields = read_json(trace, dict) if trace else {"outcome": "no trace"}
        except InputError:  # opening the row gives the cause
            fields = {"outcome": "unreadable"}
        rounds = fields.get("rounds")
        return Item(
            *key,
            query=str(row.get("query", fields.get("query", ""))),
            kind=row.get("kind", ""),
            outcome=str(fields.get("outcome")),
            cause=row.get("cause", ""),
            rounds=len(rounds) if isinstance(rounds, list) else None,
            score=row.get(self.kind.headline),
        )

    def name(self, trace: Path) -> tuple[str, str]:
        """The video and the id of the example that it answers. A question needs no video."""
        return "/".join(trace.parent.relative_to(self.folder / "traces").parts), trace.stem

    def load(self, video: str, id_: str) -> Media:
        trace = Trace.load(self.folder / "traces" / video / f"{id_}.json")
        return self.gather(trace, video, id_, {})

    def gather(self, trace: Trace, video: str, id_: str, given: Mapping[str, Any]) -> Media:
        """The trace with its masks, and with its video and truth from the dataset."""
        masks = self.folder / "predictions" / video / id_
        parts: dict[str, Any] = {"masks": masks}
        missing = []
        with text_encoding(self.about.get("encoding")):
            try:
                if self.root and trace.video.length:
                    example = self._example(Path(video, id_))
                    if self.kind is MASKS:
                        files = [masks / f"{name}.png" for name in example.names()]
                        parts["masks"] = MaskFiles(files)
                        parts["truth"] = _Truth(example) if example.has_truth else None
                    parts["video"] = example.open()
            except InputError as error:
                missing.append(f"The dataset cannot be read: {error}.")
            return gather(Media(trace, missing=tuple(missing)), parts, given)

    def _example(self, place: Path) -> Any:
        """The one that the trace in that place answers, wherever its row now stands."""
        trace = self.folder / "traces" / f"{place}.json"
        saved = read_saved(trace, self.folder / "predictions" / place, place)
        # Looking at the video's own rows first spares hashing the others.
        namesakes = [e for e in self._examples if saved and e.video == saved.asked.video]
        for examples in (namesakes, self._examples):
            results = results_for(examples, [saved] if saved else [])
            for example, result in zip(examples, results, strict=True):
                if result:
                    return example
        noun = self.kind.noun[:-1]
        raise InputError(f"{self.root} has no {noun} {place} with this trace's video and query")

    @functools.cached_property
    def _examples(self) -> list[Any]:
        """A stored name is never imported, so a benchmark of your own must be registered."""
        benchmark = BENCHMARKS.get(self.about["dataset"])
        if not benchmark:
            raise InputError(f"no benchmark named {self.about['dataset']} is registered")
        return benchmark.examples(str(self.root), self.about["split"])


class _Truth:
    def __init__(self, expression: Expression) -> None:
        self.expression = expression
        self.labelled = set(expression.labelled())

    def __len__(self) -> int:
        return len(self.expression.names())

    def __getitem__(self, frame: int) -> Any:
        return self.expression.mask(frame) > 0 if frame in self.labelled else None


def open_trace(source: Any, **given: Any) -> Media:
    """`source` is a `Result`, a `Trace`, a trace's file, or the folder that `segment` wrote.

    `given` may name the `video`, `masks` and `truth`. What it does not name is looked for.
    """
    if isinstance(source, str | os.PathLike):
        source = Trace.load(source)
    if not isinstance(getattr(source, "trace", source), Trace):
        raise InputError(f"a {type(source).__name__} is not a trace, a result, or a path to one")
    if not isinstance(source, Trace):
        return gather(Media(source.trace), {"video": source.video, "masks": source.masks}, given)
    origin = source.origin
    if origin.path:
        for folder in origin.path.parents:
            if folder.name == "traces" and (folder.parent / RUN_FILE).is_file():
                run = Evaluation(folder.parent)
                return run.gather(source, *run.name(origin.path), given)
    return gather(Media(source), {"video": origin.video, "masks": origin.masks}, given)
