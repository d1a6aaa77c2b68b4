"""One expression's figures, and the table that holds them."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.data.text import read_text
from rcot.data.truth import Binary, RleTruth
from rcot.errors import InputError
from rcot.files import validate
from rcot.metrics import j_and_f
from rcot.metrics.robustness import accuracy, robustness
from rcot.scoring.predictions import Predictions

TABLE = "expressions.csv"
_FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+\-@＝＋－＠])")  # a spreadsheet might run such a cell


@dataclass(frozen=True)
class Row:
    """Each score is a mean over the scored frames. None stands for what does not apply."""

    video: str
    expression: str
    query: str
    J: float | None = None
    F: float | None = None
    JF: float | None = None
    frames: int = 0
    missing_frames: int = 0
    kind: str = ""
    clip: str = ""
    has_target: bool | None = None
    predicted: bool = False  # whether any mask has a pixel
    A: float | None = None
    R: float | None = None
    R_255: float | None = None
    error: str = ""


def score_all(expressions: Sequence[Expression], found: Predictions, strict: bool) -> list[Row]:
    """Unless `strict`, an expression with unusable data scores zero, and its row says why."""
    rows = []
    for e in tqdm(expressions, "scoring", unit="expression", delay=2, leave=False):
        row = Row(e.video, e.id, e.query, kind=e.kind, clip=e.clip)
        try:
            rows.append(_score(e, found, row) if e.has_truth else _count(e, found, row))
        except InputError as error:
            if strict:
                raise
            if e.has_truth:
                row = replace(_with_scores(row, e, np.zeros(5)), has_target=e.has_target)
            rows.append(replace(row, error=str(error)))
    return rows


def _score(expression: Expression, found: Predictions, row: Row) -> Row:
    """A frame with no prediction scores zero."""
    names, frames, totals = expression.names(), expression.labelled(), np.zeros(5)
    missing, has_target, predicted = 0, False, False
    for frame, truth in zip(frames, expression.truth(), strict=True):
        has_target |= bool(truth.any())
        if (mask := found.mask(expression, frame, names[frame])) is None:
            missing += 1
            continue
        check_size(mask, truth.shape, found.where(expression, names[frame]), "true mask")
        predicted |= bool(mask.any())
        totals[:2] += np.ravel(j_and_f([truth], [mask]))
        if expression.dataset == "revos":
            totals[2:] += _revos_figures(expression, frame, mask)
    row = replace(row, frames=len(frames), missing_frames=missing, predicted=predicted)
    return replace(_with_scores(row, expression, totals / len(frames)), has_target=has_target)


def _count(expression: Expression, found: Predictions, row: Row) -> Row:
    """With no truth, only whether every frame has a mask."""
    masks = (found.mask(expression, *pair) for pair in enumerate(expression.names()))
    shown = [None if mask is None else bool(mask.any()) for mask in masks]
    return replace(row, frames=len(shown), missing_frames=shown.count(None), predicted=any(shown))


def _revos_figures(expression: Expression, frame: int, mask: Binary) -> list[float]:
    assert isinstance(expression, RealExpression) and isinstance(expression.masks, RleTruth)
    layers = functools.reduce(np.add, (own.view(np.uint8) for own in expression.objects(frame)))
    area = expression.masks.foreground_area(expression.video, frame)
    return [accuracy(layers, mask), *(robustness(layers, mask, area, v) for v in (1, 255))]


def _with_scores(row: Row, expression: Expression, means: np.ndarray) -> Row:
    j, f, a, r, r_255 = means.tolist()
    row = replace(row, J=j, F=f, JF=(j + f) / 2)
    return replace(row, A=a, R=r, R_255=r_255) if expression.dataset == "revos" else row


def check_size(mask: Binary, shape: tuple[int, ...], where: str, other: str) -> None:
    if mask.shape != shape:
        size, right = ("{1}x{0}".format(*each) for each in (mask.shape, shape))
        raise InputError(f"{where} is {size}, but the {other} is {right}")


def write_table(
    path: Path, names: Iterable[str], rows: Iterable[Iterable[object]], encoding: str = "utf-8-sig"
) -> None:
    """CSV in which no cell is a formula. A spreadsheet needs the default encoding's mark."""
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row]
            for row in (names, *rows)
        )


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    write_table(path, [field.name for field in fields(Row)], list(map(astuple, rows)))


def read_rows(path: Path) -> list[Row]:
    reader, rows = csv.DictReader(io.StringIO(read_text(path), newline="")), []
    for cells in reader:
        given = {name: cell for name, cell in cells.items() if name and (cell or name == "query")}
        plain = {k: c.removeprefix("'") if _FORMULA.match(c or "") else c for k, c in given.items()}
        rows.append(validate(plain, Row, f"{path}, line {reader.line_num}"))
    return rows
