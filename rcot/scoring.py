"""Scores for a folder of predictions, laid out as `<video>/<expression id>/<frame>.png`."""

import csv
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm.auto import tqdm

from rcot.data.davis import read_ref_davis
from rcot.data.expression import Expression
from rcot.data.shapes.dataset import read_shapes
from rcot.errors import InputError
from rcot.files import check_out, replace_results
from rcot.masks import read_mask
from rcot.metrics import j_and_f
from rcot.settings import DATASETS, check_choice

FORMAT = 1
OUTPUTS = ("expressions.csv", "metrics.json")
RUN_FILE = "run.json"  # beside the predictions that `rcot eval` made: its settings


@dataclass(frozen=True)
class Row:
    video: str
    expression: str
    query: str
    J: float
    F: float
    JF: float
    frames: int
    missing_frames: int


def read_dataset(dataset: str, root: str | os.PathLike[str], split: str) -> Sequence[Expression]:
    check_choice("dataset", dataset, DATASETS)
    return (read_shapes if dataset == "shapes" else read_ref_davis)(Path(root), split)


def score(
    dataset: str,
    root: str | os.PathLike[str],
    predictions: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
) -> dict[str, Any]:
    """Score anyone's predictions; write metrics.json and expressions.csv; return the metrics."""
    expressions, folder = read_dataset(dataset, root, split), Path(predictions)
    check_out(Path(out), OUTPUTS)
    if (folder / RUN_FILE).is_file():
        folder /= "predictions"
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not any((folder / e.video / e.id).is_dir() for e in expressions):
        example = Path(expressions[0].video, expressions[0].id, f"{expressions[0].names()[0]}.png")
        raise InputError(f"{folder} holds no predictions for this split, such as {example}")
    quality = read_run(folder.parent).get("quality") if folder.name == "predictions" else None
    about = {"dataset": dataset, "split": split, "quality": quality}
    return write_scores(expressions, folder, Path(out), about)


def read_run(folder: Path) -> dict[str, Any]:
    """The settings with which `rcot eval` filled the folder; empty if it did not."""
    path = folder / RUN_FILE
    if not path.is_file():
        return {}
    try:
        run = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    if not isinstance(run, dict) or run.get("format") != FORMAT:
        raise InputError(f"{path}: not an rcot run of format {FORMAT}")
    return run


def write_scores(
    expressions: Sequence[Expression], predictions: Path, out: Path, about: dict[str, Any]
) -> dict[str, Any]:
    """Each figure is a mean over all of an expression's frames, and then over expressions."""
    bar = tqdm(expressions, "scoring", unit="expression", delay=2, leave=False)
    rows = [_score_expression(e, predictions / e.video / e.id) for e in bar]
    metrics = {
        "format": FORMAT,
        **{name: fmean(getattr(row, name) for row in rows) for name in ("J", "F", "JF")},
        "count": len(rows),
        "missing": sum(row.missing_frames > 0 for row in rows),
        "protocol": "expression",
        **about,
    }
    with replace_results(out, OUTPUTS) as staging:
        with (staging / "expressions.csv").open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(field.name for field in fields(Row))
            writer.writerows(map(_inert, asdict(row).values()) for row in rows)
        (staging / "metrics.json").write_text(json.dumps(metrics, indent=1) + "\n")
    return metrics


def _score_expression(expression: Expression, folder: Path) -> Row:
    """A frame with no prediction scores zero."""
    names = expression.names()
    j = f = 0.0
    missing = 0
    for name, truth in zip(names, expression.truth(), strict=True):
        path = folder / f"{name}.png"
        if not path.is_file():
            missing += 1
            continue
        prediction = read_mask(path)
        if prediction.shape != truth.shape:
            size, true_size = ("{1}x{0}".format(*m.shape) for m in (prediction, truth))
            raise InputError(f"{path} is {size}, but the true mask is {true_size}")
        (frame_j,), (frame_f,) = j_and_f([truth], [prediction])
        j, f = j + float(frame_j), f + float(frame_f)
    j, f = j / len(names), f / len(names)
    e = expression
    return Row(e.video, e.id, e.query, j, f, (j + f) / 2, len(names), missing)


def _inert(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
