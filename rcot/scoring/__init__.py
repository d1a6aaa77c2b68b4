"""Anyone's predictions, scored by each benchmark's own protocol or packed for its server."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.data.expression import Expression
from rcot.data.readers import read_dataset
from rcot.errors import InputError
from rcot.files import check_out, read_json, replace_results
from rcot.scoring import submission, summary, toolkit
from rcot.scoring.predictions import Predictions, open_predictions
from rcot.scoring.rows import TABLE, Row, score_all, write_rows
from rcot.settings import PROTOCOLS, QA_DATASETS, check_choice

FORMAT = 1
OUTPUTS = (submission.FILE, TABLE, "metrics.json")
RUN_FILE = "run.json"  # beside the predictions that `rcot eval` made: its settings


def score(
    dataset: str,
    root: str | os.PathLike[str],
    predictions: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
    protocol: str = "expression",
    fill_missing: bool = False,
) -> dict[str, Any]:
    """Score anyone's predictions; write metrics.json and expressions.csv; return the metrics.

    `predictions` is a folder of PNGs or Sa2VA's results.json. A split without masks gets a
    submission.zip instead, in which `fill_missing` puts an empty mask for each missing one.
    For a set of questions it is a file of replies, and the table is questions.csv.
    """
    check_protocol(dataset, protocol)
    if dataset in QA_DATASETS:
        from rcot.qa import scoring

        return scoring.score(dataset, root, Path(predictions), Path(out), split)
    expressions, path = read_dataset(dataset, root, split), Path(predictions)
    check_out(Path(out), OUTPUTS)
    if (path / RUN_FILE).is_file():
        path /= "predictions"
    found = open_predictions(path, expressions)
    run = read_run(path.parent) if path.name == "predictions" else {}
    about = {
        "dataset": dataset,
        "split": split,
        "protocol": protocol,
        "quality": run.get("quality"),
    }
    rows = score_all(expressions, found, strict=True)
    if (gaps := [row for row in rows if row.missing_frames]) and not (
        fill_missing or expressions[0].has_truth
    ):
        raise InputError(
            f"{path}: {len(gaps)} expressions lack frames that a submission needs, such as "
            f"{gaps[0].video}/{gaps[0].expression}; --fill-missing submits empty masks for them"
        )
    return write_scores(expressions, found, rows, Path(out), about, fill_missing)


def check_protocol(dataset: str, protocol: str) -> None:
    check_choice("protocol", protocol, PROTOCOLS)
    if protocol == "toolkit" and dataset != "ref-davis":
        raise InputError(f"the toolkit protocol is for ref-davis, not {dataset}")


def read_run(folder: Path) -> dict[str, Any]:
    """The settings with which `rcot eval` filled the folder; empty if it did not."""
    path = folder / RUN_FILE
    if not path.is_file():
        return {}
    if (run := read_json(path, dict)).get("format") != FORMAT:
        raise InputError(f"{path}: not an rcot run of format {FORMAT}")
    return run


def write_scores(
    expressions: Sequence[Expression],
    predictions: Predictions,
    rows: Sequence[Row],
    out: Path,
    about: dict[str, Any],
    fill_missing: bool = False,
) -> dict[str, Any]:
    metrics = {"format": FORMAT, **summary.summarise(about["dataset"], rows), **about}
    if about["protocol"] == "toolkit":
        whole = [e for e, row in zip(expressions, rows, strict=True) if not row.error]
        metrics |= toolkit.score(expressions, whole, predictions)
    with replace_results(out, OUTPUTS) as staging:
        if not expressions[0].has_truth:
            ready = about["dataset"] in submission.ROOTS and (
                fill_missing or not metrics["missing"]
            )
            if ready:
                submission.write(staging / submission.FILE, expressions, predictions)
            metrics["submission"] = submission.FILE if ready else None
        write_rows(staging / TABLE, rows)
        (staging / "metrics.json").write_text(json.dumps(metrics, indent=1) + "\n")
    return metrics
