"""Each example's figures as a row, and the CSV file that holds them."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rcot.data.table import escape, unescape
from rcot.data.text import read_text
from rcot.runtime.errors import InputError

# A column's name -> its value. A figure is a float, or is None or missing if it does not apply.
Row = dict[str, Any]
TEXTS = (
    "video expression id query kind clip type true answer status outcome cause reply error "
    "dataset options damaged video_digest truth_digest"
).split()


def write_table(
    path: Path, names: Iterable[str], rows: Iterable[Iterable[object]], encoding: str = "utf-8-sig"
) -> None:
    """CSV in which no cell is a formula. A spreadsheet needs the default encoding's mark."""
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.writer(file)
        for row in (names, *rows):
            writer.writerow([escape(cell) if isinstance(cell, str) else cell for cell in row])


def write_rows(path: Path, rows: Sequence[Row], encoding: str = "utf-8-sig") -> None:
    """CSV with a column for each name that any row has."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    write_table(path, names, ([row.get(name) for name in names] for row in rows), encoding)


def read_rows(path: Path, needed: Sequence[str] = ()) -> list[Row]:
    csv.field_size_limit(2**31 - 1)  # a model's reply may be very long
    reader = csv.DictReader(io.StringIO(read_text(path), newline=""), restval="")
    for name in needed:
        if name not in (reader.fieldnames or ()):
            raise InputError(f"{path}: there is no column {name}")
    rows = []
    for cells in reader:
        try:
            rows.append({name: _value(name, cell) for name, cell in cells.items() if name})
        except ValueError as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    return rows


def _value(column: str, cell: str) -> Any:
    if column in TEXTS:
        return unescape(cell)
    words = {"": None, "true": True, "false": False}
    if cell.lower() in words:
        return words[cell.lower()]
    return int(cell) if column.endswith(("frames", "spans")) else float(cell)


def means(rows: Sequence[Row], weights: Sequence[float] | None = None) -> dict[str, Any]:
    """Each figure's mean over the rows to which it applies, and the `count` of rows."""
    columns: dict[str, list[tuple[float, float]]] = {}
    if not weights:
        weights = [1.0] * len(rows)
    for row, weight in zip(rows, weights, strict=True):
        for name, value in row.items():
            if isinstance(value, float) and weight:
                columns.setdefault(name, []).append((value, weight))
    figures: dict[str, Any] = {}
    for name, pairs in columns.items():
        values, their_weights = zip(*pairs, strict=True)
        figures[name] = fmean(values, their_weights)
    return figures | {"count": len(rows)}


def frames_text(frames: Iterable[int]) -> str:
    return " ".join(map(str, frames))


def clip_of(row: Row) -> str:
    """The video that the row is about. Intervals resample these."""
    return str(row.get("clip") or row["video"])
