"""Anyone's predictions, scored by each benchmark's own protocol or packed for its server."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.data.evaluated import RUN_FILE, TRACES, evaluation_at, results_for, saved_results
from rcot.data.pairing import content, options_text, query_key
from rcot.data.replies import REPLIES
from rcot.data.text import given_encoding, text_encoding
from rcot.eval import submission
from rcot.eval.benchmark import Benchmark, Metrics
from rcot.eval.plot import confidence_plot
from rcot.eval.questions import QuestionBenchmark
from rcot.eval.registry import as_benchmark
from rcot.eval.tables import Row, frames_text, write_rows
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots, read_json, write_json, write_text
from rcot.runtime.options import PROTOCOL, check_least
from rcot.runtime.output import Output
from rcot.runtime.progress import progress
from rcot.runtime.versions import versions

FORMAT = 1
METRICS = "metrics.json"
PLOT = "confidence.svg"
SOURCES = ".rcot-sources.json"  # where the data and the predictions were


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
    reply_key: str | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
) -> Metrics:
    """Score anyone's predictions, write metrics.json and a table, and return the metrics.

    A split without masks gets a submission.zip instead of scores.

    Args:
        dataset: A benchmark, or its name.
        root: The dataset's folder.
        predictions: A folder of PNGs, Sa2VA's results.json, a file of replies, or the folder that
            `evaluate` wrote.
        out: The folder for the results.
        split: The part of the dataset to score.
        protocol: Another of the benchmark's ways to score, such as Ref-DAVIS17's `toolkit`.
        fill_missing: Submit an empty mask for each missing one; and score as missing the examples
            that have changed since an evaluation.
        limit: Score only the first so many examples.
        reply_key: In a file of replies, the field that holds the model's words.
        overwrite: Replace other scores in `out`.
        encoding: That of the dataset's text files and of the replies, if it is not UTF-8.

    >>> score("mevis", "data/mevis", "results.json", "runs/sa2va")["JF"]
    """
    benchmark = as_benchmark(dataset)
    benchmark.check_protocol(protocol)
    check_least("limit", limit, 1)
    path = Path(predictions)
    out = Path(out)
    if (path / RUN_FILE).is_file():
        path /= benchmark.stored
    evaluation = evaluation_at(path, benchmark.stored)
    with text_encoding(encoding):
        everything = benchmark.examples(root, split)
        examples = everything[:limit]
        about: Metrics = {"dataset": benchmark.name, "split": split}
        if not isinstance(benchmark, QuestionBenchmark):
            about["protocol"] = protocol
        if not overwrite:
            _refuse_other_scores(out, path, about, len(examples))
        run = {"predictions": _name_from(out, path)}
        output = Output(out, outputs(benchmark), run, [path, Path(root)], overwrite)
        output.check()
        if evaluation and not fill_missing:
            _refuse_changed_examples(benchmark, evaluation, everything, len(examples))

        opened: Any
        if isinstance(benchmark, QuestionBenchmark):
            opened = benchmark.open_predictions(path, everything, reply_key)
            about["unknown_ids"] = opened.unknown
        elif reply_key is not None:
            raise InputError(f"reply_key is for a set of questions, which {benchmark.name} is not")
        else:
            opened = benchmark.open_predictions(path, examples)
            about["quality"] = read_run(evaluation).get("quality") if evaluation else None
        rows = _score_all(benchmark, examples, opened, evaluation)
        if not fill_missing:
            _refuse_gaps(rows, path)
        about |= left_out_entries(everything.left_out)
        with output.replacing() as staging:
            write_sources(staging, Path(root), path)
            return write_scores(benchmark, examples, opened, rows, staging, about, fill_missing)


def _score_all(
    benchmark: Benchmark, examples: Sequence[Any], predictions: Any, evaluation: Path | None
) -> list[Row]:
    bar = progress(examples, "scoring", unit=benchmark.noun[:-1], delay=2, leave=False)
    if not isinstance(benchmark, QuestionBenchmark):
        return [benchmark.score(example, predictions) | video_columns(example) for example in bar]
    rows = [benchmark.score(question, predictions) for question in bar]
    if evaluation:  # replies need no video, so only a run's traces can say what its videos were
        results = results_for(examples, saved_results(evaluation), share=True)
        for row, question, saved in zip(rows, examples, results, strict=True):
            row |= video_columns(question, saved.damaged if saved else ())
    return rows


def _refuse_gaps(rows: Sequence[Row], predictions: Path) -> None:
    gaps = [row for row in rows if row.get("missing_frames") and row["JF"] is None]
    if gaps:
        raise InputError(
            f"{predictions}: {len(gaps)} expressions lack frames that a submission needs, such as "
            f"{gaps[0]['video']}/{gaps[0]['expression']}; --fill-missing submits empty masks"
        )


def outputs(benchmark: Benchmark) -> tuple[str, ...]:
    return SOURCES, submission.FILE, PLOT, benchmark.table, METRICS


def read_run(folder: Path) -> dict[str, Any]:
    """The settings with which `rcot eval` filled the folder; empty if it did not."""
    path = folder / RUN_FILE
    if not path.is_file():
        return {}
    run = read_json(path, dict)
    if run.get("format") != FORMAT:
        raise InputError(f"{path}: not an rcot run of format {FORMAT}")
    return run


def read_metrics(folder: Path) -> Metrics:
    """Those that rcot wrote there. Empty if there are none, or a power cut has emptied the file."""
    path = folder / METRICS
    return read_json(path, dict) if is_rcots(path) and path.stat().st_size else {}


def video_columns(example: Any, damaged: Sequence[int] | None = None) -> Row:
    """What a row says of its video: its content, and which of its frames are damaged."""
    if damaged is None:
        try:
            damaged = example.open().damaged if example.source.is_file() else ()
        except InputError:  # the masks were scored without it
            damaged = ()
    return {"damaged": frames_text(damaged), "video_digest": content(example) or ""}


def left_out_entries(causes: Sequence[str]) -> Metrics:
    """What the metrics say of the dataset's rows that could not be read as examples."""
    return {"left_out": len(causes), "left_out_causes": list(causes)} if causes else {}


def dataset_entries(root: Path) -> dict[str, str]:
    """What it takes to open the dataset again."""
    entries = {"root": str(root.expanduser().absolute())}
    encoding = given_encoding.get()
    if encoding:
        entries["encoding"] = encoding
    return entries


def write_sources(folder: Path, root: Path, predictions: Path) -> None:
    sources = dataset_entries(root) | {"predictions": str(predictions.absolute())}
    write_json(folder / SOURCES, sources)


def write_replies(folder: Path, questions: Sequence[Any], rows: Sequence[Row]) -> None:
    """Each says what it answers, so that the file can be scored wherever it is taken."""
    lines = []
    for question, row in zip(questions, rows, strict=True):
        asked = {"video": question.video, "question": question.query, "options": question.options}
        lines.append(json.dumps({"format": 1, "id": question.id, "reply": row["reply"], **asked}))
    (folder / REPLIES).write_text("".join(f"{line}\n" for line in lines))


def write_scores(
    benchmark: Benchmark,
    examples: Sequence[Any],
    predictions: Any,
    rows: Sequence[Row],
    folder: Path,
    about: Metrics,
    fill_missing: bool = False,
) -> Metrics:
    metrics = {"format": FORMAT, **benchmark.summarise(rows), **about, "versions": versions()}
    other_protocol = benchmark.protocols.get(about.get("protocol", PROTOCOL))
    if other_protocol:
        usable = [e for e, row in zip(examples, rows, strict=True) if not row.get("error")]
        metrics |= other_protocol(examples, usable, predictions)
    if metrics[benchmark.headline] is None:
        top = getattr(benchmark, "submission", None)
        metrics["submission"] = None
        note = getattr(benchmark, "note", "")
        if note:
            metrics["note"] = note
        if top is not None and (fill_missing or not metrics["missing"]):
            submission.write(folder / submission.FILE, top, examples, predictions)
            metrics["submission"] = submission.FILE
    if "calibration" in metrics:
        write_text(folder / PLOT, confidence_plot(metrics["calibration"]))
    write_rows(folder / benchmark.table, rows)
    write_json(folder / METRICS, metrics)
    return metrics


def _name_from(out: Path, predictions: Path) -> str:
    """The same name however the path is typed, and wherever a folder that holds both has moved."""
    return Path(os.path.relpath(predictions.resolve(), out.resolve())).as_posix()


def _refuse_other_scores(out: Path, predictions: Path, about: Metrics, count: int) -> None:
    """Scores may replace only those of the same predictions, scored the same way, on no more."""
    earlier = read_metrics(out)
    is_evaluation = (out / RUN_FILE).is_file()
    if is_evaluation:
        same_predictions = predictions.resolve().parent == out.resolve()
    elif earlier and (out / SOURCES).is_file():
        scored = Path(read_json(out / SOURCES, dict).get("predictions", ""))
        same_predictions = scored.resolve() == predictions.resolve()
    else:
        same_predictions = not earlier
    differences = [key for key in about if earlier.get(key, about[key]) != about[key]]
    if not same_predictions:
        differences.append("predictions")
    if earlier.get("count", 0) > count:
        differences.append("examples")
    if differences:
        raise InputError(
            f"{out} holds another run's scores, with other {', '.join(differences)}; "
            "use a new folder, or --overwrite"
        )


def _refuse_changed_examples(
    benchmark: Benchmark, evaluation: Path, examples: Sequence[Any], limit: int
) -> None:
    """An example that has no result, while the result in its place now belongs to none."""
    saved = saved_results(evaluation)
    results = results_for(examples, saved, share=True)
    used = {result.trace for result in results if result}
    unused = {each.trace: each.asked for each in saved if each.trace not in used}
    for example, result in zip(examples[:limit], results, strict=False):
        place = benchmark.place(example)
        earlier = unused.get(evaluation / TRACES / f"{place}.json")
        if result or not earlier:
            continue
        if query_key(earlier.query) != query_key(example.query):
            change = f"the query {earlier.query[:80]!r}, not {example.query[:80]!r}"
        elif earlier.options not in (None, options_text(getattr(example, "options", ()))):
            change = "other options"
        else:
            change = f"another video than {example.source} is now"
        raise InputError(
            f"{evaluation}: the result of {place.as_posix()} is for {change}; run `rcot eval` "
            "again to update it, or score it as missing with --fill-missing"
        )
