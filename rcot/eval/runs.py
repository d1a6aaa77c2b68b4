"""Reading back what `rcot segment` and `rcot eval` wrote, in order to show it."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot.data.expression import Expression
from rcot.eval import scoring
from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.tables import read_rows
from rcot.render.media import MaskFiles, Media, gather
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json
from rcot.trace import Trace, remembered


@dataclass(frozen=True)
class Item:
    """One example of an evaluation. None stands for what is not known."""

    video: str
    id: str
    query: str
    kind: str
    outcome: str
    rounds: int | None
    score: float | None  # J&F, or accuracy


class Evaluation:
    """A folder that `rcot eval` wrote, or is writing."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        self.folder, self.about = folder, scoring.read_run(folder)
        if not self.about:
            raise InputError(f"{folder} has no {scoring.RUN_FILE}, so `rcot eval` did not write it")
        self.root = root or self.about.get("root")
        self.kind = QUESTIONS if "recipe" in self.about else MASKS

    def items(self) -> list[Item]:
        """Each example that has a score or a trace."""
        table, id_column = self.folder / self.kind.table, self.kind.id_column
        rows = read_rows(table, ("video", id_column, "query", "kind")) if table.exists() else []
        scored = {(row["video"] * (self.kind is MASKS), row[id_column]): row for row in rows}
        traces = (self.folder / "traces").rglob("*.json")
        traced = {self.name(path): path for path in sorted(traces)}
        items = []
        for key in dict.fromkeys([*scored, *traced]):
            row, fields = scored.get(key), dict[str, Any]()
            try:
                fields = read_json(traced[key], dict) if key in traced else {"outcome": "no trace"}
            except InputError:  # opening the row gives the cause
                fields = {"outcome": "unreadable"}
            query, outcome = row["query"] if row else fields.get("query", ""), fields.get("outcome")
            rounds = len(fields["rounds"]) if isinstance(fields.get("rounds"), list) else None
            kind, score = (row["kind"], row.get(self.kind.headline)) if row else ("", None)
            items.append(Item(*key, str(query), kind, str(outcome), rounds, score))
        if not items:
            raise InputError(f"{self.folder} holds no traces yet")
        return items

    def name(self, trace: Path) -> tuple[str, str]:
        """The video and the id of the example that it answers. A question needs no video."""
        return "/".join(trace.parent.relative_to(self.folder / "traces").parts), trace.stem

    def load(self, video: str, id_: str) -> Media:
        trace = Trace.load(self.folder / "traces" / video / f"{id_}.json")
        return self.gather(trace, video, id_, {})

    def gather(self, trace: Trace, video: str, id_: str, given: Mapping[str, Any]) -> Media:
        """The trace with its masks, and with its video and truth from the dataset."""
        masks = self.folder / "predictions" / video / id_
        found: dict[str, Any] = {"masks": masks}
        missing = []
        try:
            if self.root and trace.video.length:
                if not (example := self._examples.get(Path(video, id_))):
                    raise InputError(f"{self.root} has no {self.kind.noun[:-1]} {Path(video, id_)}")
                if self.kind is MASKS:
                    found["masks"] = MaskFiles([masks / f"{name}.png" for name in example.names()])
                    found["truth"] = _Truth(example) if example.has_truth else None
                found["video"] = example.open()
        except InputError as error:
            missing.append(f"The dataset cannot be read: {error}.")
        return gather(Media(trace, missing=tuple(missing)), found, given)

    @functools.cached_property
    def _examples(self) -> dict[Path, Any]:
        """A stored name is never imported, so a benchmark of your own must be registered."""
        if not (benchmark := BENCHMARKS.get(self.about["dataset"])):
            raise InputError(f"no benchmark named {self.about['dataset']} is registered")
        listed = benchmark.examples(str(self.root), self.about["split"])
        return {benchmark.place(example): example for example in listed}


class _Truth:
    def __init__(self, expression: Expression) -> None:
        self.expression, self.labelled = expression, set(expression.labelled())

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
    found = remembered(source)
    if path := found.get("path"):
        for folder in path.parents:
            if folder.name == "traces" and (folder.parent / scoring.RUN_FILE).is_file():
                run = Evaluation(folder.parent)
                return run.gather(source, *run.name(path), given)
    return gather(Media(source), found, given)
