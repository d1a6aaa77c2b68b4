"""Runs on one benchmark, example by example."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rcot.data.pairing import Asked, content, pair, query_key
from rcot.data.text import text_encoding
from rcot.eval import sheets, typeset
from rcot.eval.benchmark import Benchmark
from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.scoring import FORMAT, METRICS, SOURCES, read_run
from rcot.eval.tables import Row, clip_of, read_rows, write_table
from rcot.metrics.intervals import bootstrap
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json, write_json
from rcot.runtime.output import Output

OUTPUTS = ("differences.csv", *(f"comparison.{kind}" for kind in ("md", "tex", "png", "json")))
SAME = 1e-4  # a smaller difference is rounding
SHOWN = 2  # examples in the figure

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class _ScoredRun:
    """A folder that `evaluate` or `score` wrote."""

    folder: Path
    about: dict[str, Any]
    benchmark: Benchmark
    rows: list[Row]


@dataclass(frozen=True)
class _Example:
    """What it asks, as the first run that has it says, and its row in each such run, by name."""

    asked: Asked
    rows: dict[str, Row]


def compare(
    runs: Sequence[Place] | Mapping[str, Place],
    out: Place,
    *,
    show: Sequence[str] = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    """What each run gains over the first, in tables and a figure.

    Rows are paired by their video and query. An example that a run left unanswered counts as 0,
    as it does in that run's own score. Those that not every run has, as after a `limit` or a
    change to the dataset, enter no figure, and are counted.

    Args:
        runs: Folders that `evaluate` or `score` wrote; or a mapping to them from the names that
            the tables are to have.
        out: The folder for the tables and the figure.
        show: The figure's examples, as `video/id`. By default, those that differ most.
        overwrite: Replace a comparison of other runs, or files that were edited since.

    >>> compare({"SFT": "runs/sft", "GRPO": "runs/grpo"}, out="runs/table")["gain"]
    """
    if isinstance(runs, str | os.PathLike) or not runs:
        raise InputError("compare needs a list of runs, and a folder `out` for its tables")
    folders = {name: Path(folder) for name, folder in _named(runs).items()}
    compared = [os.path.relpath(path.resolve(), Path(out).resolve()) for path in folders.values()]
    output = Output(Path(out), OUTPUTS, {"runs": compared}, list(folders.values()), overwrite)
    output.check()
    named = {name: _read(folder) for name, folder in folders.items()}
    names = list(named)
    base = named[names[0]]
    last = named[names[-1]]
    examples = _line_up(named)
    shared = [example for example in examples if len(example.rows) == len(named)]
    if not shared or len({run.about.get("dataset") for run in named.values()}) > 1:
        listed = [f"{run.folder} ({run.about.get('dataset')})" for run in named.values()]
        raise InputError(f"{' and '.join(listed)} share no expression")

    headline = base.benchmark.headline
    table = {name: _figures(base.benchmark, shared, name, names[0]) for name in names}
    final = table[names[-1]]
    result = {
        "format": FORMAT,
        "figure": headline.replace("JF", "J&F"),
        "count": len(shared),
        "first": table[names[0]][headline],
        "second": final[headline],
        "interval": final["gain_interval"],
        "gain": final["gain"],
        "better": final["better"],
        "worse": final["worse"],
        "only_first": len(base.rows) - len(shared),
        "only_second": len(last.rows) - len(shared),
        "runs": table,
    }
    shared.sort(key=lambda example: -np.ptp([row[headline] for row in example.rows.values()]))
    unshared = [example for example in examples if len(example.rows) < len(named)]
    with output.replacing() as staging:
        _write_differences(staging / OUTPUTS[0], [*unshared, *shared], names, headline)
        for name, form in (("comparison.md", typeset.markdown), ("comparison.tex", typeset.latex)):
            (staging / name).write_text(form(table, headline), "utf-8", errors="replace")
        if headline == MASKS.headline:
            chosen = _choose(shared, show)
            with text_encoding(base.about.get("encoding")):
                result["no_figure"] = _draw(staging / "comparison.png", named, chosen)
        write_json(staging / OUTPUTS[-1], result)
    return result


def _named(runs: Sequence[Place] | Mapping[str, Place]) -> Mapping[str, Place]:
    """By their folders' names, if those differ."""
    if isinstance(runs, Mapping):
        return runs
    for names in ([Path(run).absolute().name for run in runs], [os.fspath(run) for run in runs]):
        if len(set(names)) == len(runs):
            return dict(zip(names, runs, strict=True))
    return {f"{run} ({number})": run for number, run in enumerate(runs, 1)}


def _read(folder: Path) -> _ScoredRun:
    about = read_json(folder / METRICS, dict)
    if about.get("format") != FORMAT:
        raise InputError(f"{folder / METRICS}: not rcot's metrics of format {FORMAT}")
    plain = QUESTIONS if QUESTIONS.headline in about else MASKS
    benchmark = BENCHMARKS.get(str(about.get("dataset")), plain)
    columns = ("video", benchmark.id_column, "query", benchmark.headline)
    rows = read_rows(folder / benchmark.table, columns)
    if any(row[benchmark.headline] is None for row in rows):
        raise InputError(f"{folder} has no scores to compare: its split has no masks")
    if (folder / SOURCES).is_file():
        about = read_json(folder / SOURCES, dict) | about
    else:
        settings = read_run(folder)
        if settings:
            about = settings | {"predictions": folder / benchmark.stored} | about
    return _ScoredRun(folder, about, benchmark, rows)


def _line_up(runs: Mapping[str, _ScoredRun]) -> list[_Example]:
    """Every example that some run has."""
    examples: list[_Example] = []
    for name, run in runs.items():
        asked = [_asked(row, run.benchmark) for row in run.rows]
        pairs = pair(asked, [example.asked for example in examples])
        for position, row in enumerate(run.rows):
            if position in pairs:
                examples[pairs[position]].rows[name] = row
            else:
                examples.append(_Example(asked[position], {name: row}))
    return examples


def _asked(row: Row, benchmark: Benchmark) -> Asked:
    return Asked(
        video=row["video"],
        id=row[benchmark.id_column],
        query=row["query"],
        options=row.get("options"),
        digest=row.get("video_digest") or None,
        truth=row.get("truth_digest") or row.get("true"),
    )


def _figures(
    benchmark: Benchmark, shared: Sequence[_Example], name: str, base: str
) -> dict[str, Any]:
    headline = benchmark.headline
    rows = [example.rows[name] for example in shared]
    base_rows = [example.rows[base] for example in shared]
    weights = benchmark.weigh(base_rows)
    clips = [clip_of(row) for row in base_rows]
    columns = [column for column in ("J", "F", headline) if column in rows[0]]
    values = {column: np.array([row[column] for row in rows]) for column in columns}
    gains = values[headline] - [row[headline] for row in base_rows]
    means = {column: float(np.average(values[column], weights=weights)) for column in columns}
    return means | {
        "gain": float(np.average(gains, weights=weights)),
        "interval": list(bootstrap(values[headline], clips, weights)),
        "gain_interval": list(bootstrap(gains, clips, weights)),
        "better": int((gains > SAME).sum()),
        "worse": int((gains < -SAME).sum()),
    }


def _write_differences(
    path: Path, examples: Sequence[_Example], names: Sequence[str], headline: str
) -> None:
    lines = []
    for example in examples:
        scores: list[Any] = [example.rows.get(name, {}).get(headline) for name in names]
        gain = None if None in scores else scores[-1] - scores[0]
        lines.append((example.asked.video, example.asked.id, example.asked.query, *scores, gain))
    columns = ("first", "second") if len(names) == 2 else names
    write_table(path, ("video", "expression", "query", *columns, "gain"), lines)


def _choose(shared: Sequence[_Example], show: Sequence[str]) -> list[Asked]:
    """An example with no target, or on which a run has failed, has little to show."""
    by_name = {f"{example.asked.video}/{example.asked.id}": example.asked for example in shared}
    for name in show:
        if name not in by_name:
            raise InputError(f"the runs share no example {name}; one is {next(iter(by_name))}")
    if show:
        return [by_name[name] for name in show]

    def is_blank(example: _Example) -> bool:
        rows = example.rows.values()
        return any(row.get("missing_frames") or not row.get("has_target") for row in rows)

    by_video: dict[str, Asked] = {}
    for example in sorted(shared, key=is_blank):
        by_video.setdefault(example.asked.video, example.asked)
    return list(by_video.values())[:SHOWN]


def _draw(path: Path, runs: Mapping[str, _ScoredRun], chosen: Sequence[Asked]) -> str | None:
    """Why there is no figure, if there is none. The tables need no video and no mask."""
    base = next(iter(runs.values()))
    try:
        for run in runs.values():
            if "root" not in run.about:
                raise InputError(f"{run.folder} does not say where its dataset and its masks are")
        if base.about["dataset"] not in BENCHMARKS:
            raise InputError(f"no benchmark named {base.about['dataset']} is registered")
        queries = {query_key(asked.query) for asked in chosen}
        listed = base.benchmark.examples(base.about["root"], base.about["split"])
        candidates = [e for e in listed if query_key(e.query) in queries]
        pairs = pair(chosen, [Asked(e.video, e.id, e.query, digest=content(e)) for e in candidates])
        if len(pairs) < len(chosen):
            raise InputError(f"{base.about['root']} has changed since the runs were made")
        examples = [candidates[pairs[position]] for position in range(len(chosen))]
        masks = {
            name: base.benchmark.open_predictions(Path(run.about["predictions"]), listed)
            for name, run in runs.items()
        }
        sheets.side_by_side(examples, masks).save(path, dpi=(300, 300))
    except InputError as error:
        return str(error)
    return None
