"""Reading back what `rcot segment` and `rcot eval` wrote, in order to show it."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcot import scoring
from rcot.data.expression import Expression
from rcot.data.readers import read_dataset
from rcot.errors import InputError
from rcot.files import read_json
from rcot.render.media import MaskFiles, Media, gather
from rcot.scoring.rows import TABLE, read_rows
from rcot.trace import Trace, remembered


@dataclass(frozen=True)
class Item:
    """One expression of an evaluation. None stands for what is not known."""

    video: str
    id: str
    query: str
    kind: str
    outcome: str
    rounds: int | None
    JF: float | None


class Run:
    """A folder that `rcot eval` wrote, or is writing."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        self.folder, self.about = folder, scoring.read_run(folder)
        if not self.about:
            raise InputError(f"{folder} has no {scoring.RUN_FILE}, so `rcot eval` did not write it")
        self.root = root or self.about.get("root")

    def items(self) -> list[Item]:
        """Each expression that has a score or a trace."""
        rows = read_rows(self.folder / TABLE) if (self.folder / TABLE).exists() else []
        scored = {(row.video, row.expression): row for row in rows}
        traces = (self.folder / "traces").rglob("*.json")
        traced = {self.name(path): path for path in sorted(traces)}
        items = []
        for key in dict.fromkeys([*scored, *traced]):
            row, fields = scored.get(key), dict[str, Any]()
            try:
                fields = read_json(traced[key], dict) if key in traced else {"outcome": "no trace"}
            except InputError:  # opening the row gives the cause
                fields = {"outcome": "unreadable"}
            query, outcome = row.query if row else fields.get("query", ""), fields.get("outcome")
            rounds = len(fields["rounds"]) if isinstance(fields.get("rounds"), list) else None
            kind, score = (row.kind, row.JF) if row else ("", None)
            items.append(Item(*key, str(query), kind, str(outcome), rounds, score))
        if not items:
            raise InputError(f"{self.folder} holds no traces yet")
        return items

    def name(self, trace: Path) -> tuple[str, str]:
        """The video and the id of the expression that this trace answers."""
        return trace.parent.relative_to(self.folder / "traces").as_posix(), trace.stem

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
                if not (expression := self._expressions.get((video, id_))):
                    raise InputError(f"{self.root} has no expression {id_} for {video}")
                found["masks"] = MaskFiles([masks / f"{name}.png" for name in expression.names()])
                found["truth"] = _Truth(expression) if expression.has_truth else None
                found["video"] = expression.open()
        except InputError as error:
            missing.append(f"The dataset cannot be read: {error}.")
        return gather(Media(trace, missing=tuple(missing)), found, given)

    @functools.cached_property
    def _expressions(self) -> dict[tuple[str, str], Expression]:
        listed = read_dataset(self.about["dataset"], str(self.root), self.about["split"])
        return {(expression.video, expression.id): expression for expression in listed}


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
        source = Trace.load(Path(source, "trace.json") if os.path.isdir(source) else source)
    if not isinstance(getattr(source, "trace", source), Trace):
        raise InputError(f"a {type(source).__name__} is not a trace, a result, or a path to one")
    if not isinstance(source, Trace):
        return gather(Media(source.trace), {"video": source.video, "masks": source.masks}, given)
    found = remembered(source)
    if (path := found.get("path")) and not source.is_question:
        for folder in path.parents:
            if folder.name == "traces" and (folder.parent / scoring.RUN_FILE).is_file():
                run = Run(folder.parent)
                return run.gather(source, *run.name(path), given)
        if path.name == "trace.json":  # a copy under another name may be of an earlier run
            found["masks"] = path.parent / "masks"
    return gather(Media(source), found, given)
