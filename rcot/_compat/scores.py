"""`rcot.study.measures`, whose rows were dataclasses, and reading a dataset by its name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rcot.eval.reasoning import presence
from rcot.eval.registry import MASKS, as_benchmark
from rcot.eval.tables import means
from rcot.trace import Trace
from rcot.video.masks import Mask, read_mask


def read_dataset(dataset: str, root: Any, split: str) -> list[Any]:
    return as_benchmark(dataset).examples(root, split)


read_questions = read_dataset


@dataclass(frozen=True)
class Row:
    video: str
    expression: str
    query: str
    kind: str
    outcome: str
    rounds: int
    keyframe_hit: float | None
    box_iou: float | None
    J: float | None = None
    F: float | None = None
    JF: float | None = None
    JF_visible: float | None = None
    has_target: bool = True
    predicted: bool = False


def as_row(row: dict[str, Any]) -> Row:
    given = row | {"rounds": int(row.get("rounds", 0))}
    return Row(**{each.name: given.get(each.name) for each in fields(Row)})  # type: ignore[arg-type]


def measure(expression: Any, trace: Trace, masks: Iterable[Mask]) -> Row:
    return as_row(MASKS.measure(expression, trace, list(masks)))


def read_result(folder: Path, expression: Any) -> tuple[Trace, list[Mask]]:
    place = MASKS.place(expression)
    trace = Trace.load(folder / "traces" / f"{place}.json")
    names = [] if trace.outcome == "failed" else expression.names()
    return trace, [read_mask(folder / "predictions" / place / f"{name}.png") for name in names]


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    new = [vars(r) | {"rounds": float(r.rounds), "error": r.outcome == "failed"} for r in rows]
    figures = means(new) | presence(new) | {"failed": sum(row["error"] for row in new)}
    return {name: round(value, 4) for name, value in figures.items()}


def by_kind(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    kinds = sorted({row.kind for row in rows})
    return {kind: summarise([row for row in rows if row.kind == kind]) for kind in kinds}
