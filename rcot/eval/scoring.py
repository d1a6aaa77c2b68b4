"""Anyone's predictions, scored by each benchmark's own protocol or packed for its server."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.eval import submission
from rcot.eval.benchmark import Benchmark, Metrics
from rcot.eval.registry import MASKS, QUESTIONS, as_benchmark
from rcot.eval.tables import Row, write_rows
from rcot.runtime.errors import InputError
from rcot.runtime.io import check_out, read_json, replace_results, write_json
from rcot.runtime.options import PROTOCOL, check_least
from rcot.runtime.progress import progress
from rcot.runtime.versions import versions

FORMAT = 1
METRICS = "metrics.json"
OUTPUTS = (submission.FILE, MASKS.table, QUESTIONS.table, METRICS)
SOURCES = ".rcot-sources.json"  # where `score` found the data and the masks, for a figure
RUN_FILE = "run.json"  # beside the predictions that `rcot eval` made: its settings


def score(
    dataset: str | Benchmark,
    root: str | os.PathLike[str],
    predictions: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
    protocol: str = PROTOCOL,
    fill_missing: bool = False,
    limit: int | None = None,
    overwrite: bool = False,
) -> Metrics:
    """Score anyone's predictions; write metrics.json and expressions.csv; return the metrics.

    `predictions` is a folder of PNGs or Sa2VA's results.json. A split without masks gets a
    submission.zip instead, in which `fill_missing` puts an empty mask for each missing one.
    For a set of questions it is a file of replies, and the table is questions.csv.
    `limit` scores only the first so many. `overwrite` lets it replace another run's scores.
    """
    benchmark, path, out = as_benchmark(dataset), Path(predictions), Path(out)
    benchmark.check_protocol(protocol)
    check_least("limit", limit, 1)
    everything = benchmark.examples(root, split)
    examples, about = everything[:limit], {"dataset": benchmark.name, "split": split}
    check_out(out, outputs(benchmark), inputs=[path] * path.is_file())
    if (path / RUN_FILE).is_file():
        path /= benchmark.stored
    if not overwrite:
        _refuse_other_scores(out, path, about)
    found = benchmark.open_predictions(path, examples)
    run = read_run(path.parent) if path.name == benchmark.stored else {}
    more: Metrics = {"protocol": protocol, "quality": run.get("quality")}
    if isinstance(found, dict):
        more = {"unknown_ids": len(found.keys() - {question.id for question in everything})}
    bar = progress(examples, "scoring", unit=benchmark.noun[:-1], delay=2, leave=False)
    rows = [benchmark.score(example, found) for example in bar]
    gaps = [row for row in rows if row.get("missing_frames") and row["JF"] is None]
    if gaps and not fill_missing:
        raise InputError(
            f"{path}: {len(gaps)} expressions lack frames that a submission needs, such as "
            f"{gaps[0]['video']}/{gaps[0]['expression']}; --fill-missing submits empty masks"
        )
    metrics = write_scores(benchmark, examples, found, rows, out, about | more, fill_missing)
    places = {"root": Path(root).expanduser(), "predictions": path}
    write_json(out / SOURCES, {name: str(place.absolute()) for name, place in places.items()})
    return metrics


def outputs(benchmark: Benchmark) -> tuple[str, ...]:
    return submission.FILE, benchmark.table, METRICS


def read_run(folder: Path) -> dict[str, Any]:
    """The settings with which `rcot eval` filled the folder; empty if it did not."""
    path = folder / RUN_FILE
    if not path.is_file():
        return {}
    if (run := read_json(path, dict)).get("format") != FORMAT:
        raise InputError(f"{path}: not an rcot run of format {FORMAT}")
    return run


def write_scores(
    benchmark: Benchmark,
    examples: Sequence[Any],
    predictions: Any,
    rows: Sequence[Row],
    out: Path,
    about: Metrics,
    fill_missing: bool = False,
) -> Metrics:
    metrics = {"format": FORMAT, **benchmark.summarise(rows), **about, "versions": versions()}
    if other := benchmark.protocols.get(about.get("protocol", PROTOCOL)):
        usable = [e for e, row in zip(examples, rows, strict=True) if not row.get("error")]
        metrics |= other(examples, usable, predictions)
    with replace_results(out, outputs(benchmark)) as staging:
        if metrics[benchmark.headline] is None:
            top = getattr(benchmark, "submission", None)
            metrics["submission"] = None
            if top is not None and (fill_missing or not metrics["missing"]):
                submission.write(staging / submission.FILE, top, examples, predictions)
                metrics["submission"] = submission.FILE
        write_rows(staging / benchmark.table, rows)
        (staging / METRICS).write_text(json.dumps(metrics, indent=1) + "\n")
    return metrics


def _refuse_other_scores(out: Path, predictions: Path, about: dict[str, str]) -> None:
    """Those of an evaluation that made other predictions, or those of another dataset or split."""
    if not (path := out / METRICS).is_file() or not path.stat().st_size:
        return
    earlier, own = read_json(path, dict), predictions.resolve().is_relative_to(out.resolve())
    if ((out / RUN_FILE).is_file() and not own) or any(earlier.get(k) != about[k] for k in about):
        raise InputError(f"{path} holds another run's scores; use a new folder, or --overwrite")
