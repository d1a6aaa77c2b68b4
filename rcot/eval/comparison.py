"""Runs on one benchmark, example by example."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rcot.eval import sheets, typeset
from rcot.eval.benchmark import Benchmark
from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.scoring import FORMAT, METRICS, SOURCES, read_run
from rcot.eval.tables import Row, clip_of, read_rows, write_table
from rcot.metrics.intervals import bootstrap
from rcot.runtime.errors import InputError
from rcot.runtime.io import check_out, read_json, replace_results

OUTPUTS = ("differences.csv", *(f"comparison.{kind}" for kind in ("md", "tex", "png", "json")))
SAME = 1e-4  # a smaller difference is rounding
SHOWN = 2  # examples in the figure

Place = str | os.PathLike[str]
Key = tuple[str, str, str]  # an example's video, id and query


@dataclass(frozen=True)
class _Run:
    folder: Path
    about: dict[str, Any]
    benchmark: Benchmark
    rows: dict[Key, Row]


def compare(
    first: Place | Sequence[Place] | Mapping[str, Place],
    second: Place | None = None,
    out: Place | None = None,
    *,
    show: Sequence[str] = (),
) -> dict[str, Any]:
    """What each run gains over the first. A run is a folder that `eval` or `score` wrote.

    Give two runs, or a list of them, or a mapping from the names that the tables are to have.
    `show` names the figure's examples as `video/id`. By default, it has those that differ most.

    An example that a run left unanswered counts as 0, as it does in that run's own score. Those
    that not every run lists, as after a `limit`, enter no figure.

    >>> compare({"SFT": "runs/sft", "GRPO": "runs/grpo"}, out="runs/table")
    """
    if isinstance(first, str | os.PathLike):
        first = [first] if second is None else [first, second]
    elif out is None:
        out = second
    if out is None or not first:
        raise InputError("compare needs runs, and a folder `out` for its tables")
    check_out(Path(out), OUTPUTS)
    runs = {name: _read(Path(folder)) for name, folder in _named(first).items()}
    base, *others = runs.values()
    shared = [key for key in base.rows if all(key in run.rows for run in others)]
    if not shared or any(run.about.get("dataset") != base.about.get("dataset") for run in others):
        listed = " and ".join(f"{run.folder} ({run.about.get('dataset')})" for run in runs.values())
        raise InputError(f"{listed} share no expression")
    headline, last = base.benchmark.headline, [base, *others][-1]
    table = {name: _figures(run, base, shared) for name, run in runs.items()}
    ends = [[*table.values()][n] for n in (0, -1)]
    result = {"format": FORMAT, "figure": headline.replace("JF", "J&F"), "count": len(shared)}
    result |= {"first": ends[0][headline], "second": ends[1][headline]}
    result |= {"interval": ends[1]["gain_interval"]} | {
        k: ends[1][k] for k in ("gain", "better", "worse")
    }
    result |= {
        "only_first": len(base.rows) - len(shared),
        "only_second": len(last.rows) - len(shared),
    }
    result["runs"] = table

    keys = dict.fromkeys(key for run in runs.values() for key in run.rows)
    scores: dict[Key, Any] = {
        key: [run.rows.get(key, {}).get(headline) for run in runs.values()] for key in keys
    }
    order = sorted(scores, key=lambda key: -2 if None in scores[key] else -np.ptp(scores[key]))
    gains = {key: scores[key][-1] - scores[key][0] for key in shared}
    columns = ("first", "second") if len(runs) == 2 else runs
    with replace_results(Path(out), OUTPUTS) as staging:
        differences = ((*key, *scores[key], gains.get(key)) for key in order)
        write_table(
            staging / OUTPUTS[0], ("video", "expression", "query", *columns, "gain"), differences
        )
        for name, form in (("comparison.md", typeset.markdown), ("comparison.tex", typeset.latex)):
            (staging / name).write_text(form(table, headline), "utf-8", errors="replace")
        if headline == MASKS.headline:
            chosen = _choose([key for key in order if key in gains], runs, show)
            result["no_figure"] = _draw(staging / "comparison.png", runs, chosen)
        (staging / OUTPUTS[-1]).write_text(json.dumps(result, indent=1) + "\n")
    return result


def _named(runs: Sequence[Place] | Mapping[str, Place]) -> Mapping[str, Place]:
    """By their folders' names, if those differ."""
    if isinstance(runs, Mapping):
        return runs
    for names in ([Path(run).absolute().name for run in runs], [os.fspath(run) for run in runs]):
        if len({*names}) == len(runs):
            return dict(zip(names, runs, strict=True))
    return {f"{run} ({number})": run for number, run in enumerate(runs, 1)}


def _figures(run: _Run, base: _Run, shared: Sequence[Key]) -> dict[str, Any]:
    rows, headline = [run.rows[key] for key in shared], base.benchmark.headline
    share, clips = base.benchmark.weigh([base.rows[key] for key in shared]), [*map(clip_of, rows)]
    names = [name for name in ("J", "F", headline) if name in rows[0]]
    values = {name: np.array([row[name] for row in rows]) for name in names}
    gains = values[headline] - [base.rows[key][headline] for key in shared]
    means = {
        name: float(np.average(own, weights=share))
        for name, own in (values | {"gain": gains}).items()
    }
    return means | {
        "interval": list(bootstrap(values[headline], clips, share)),
        "gain_interval": list(bootstrap(gains, clips, share)),
        "better": int((gains > SAME).sum()),
        "worse": int((gains < -SAME).sum()),
    }


def _choose(order: Sequence[Key], runs: Mapping[str, _Run], show: Sequence[str]) -> list[Key]:
    """An example with no target, or on which a run has failed, has little to show."""
    known = {f"{key[0]}/{key[1]}": key for key in order}
    if missing := [name for name in show if name not in known]:
        raise InputError(f"the runs share no example {missing[0]}; one is {next(iter(known))}")

    def is_blank(key: Key) -> bool:
        rows = [run.rows[key] for run in runs.values()]
        return any(row.get("missing_frames") or not row.get("has_target") for row in rows)

    by_video: dict[str, Key] = {}
    for key in sorted(order, key=is_blank):
        by_video.setdefault(key[0], key)
    return [known[name] for name in show] or [*by_video.values()][:SHOWN]


def _draw(path: Path, runs: Mapping[str, _Run], chosen: Sequence[Key]) -> str | None:
    """Why there is no figure, if there is none. The tables need no video and no mask."""
    base = next(iter(runs.values()))
    try:
        if lost := [run.folder for run in runs.values() if "root" not in run.about]:
            raise InputError(f"{lost[0]} does not say where its dataset and its masks are")
        if base.about["dataset"] not in BENCHMARKS:
            raise InputError(f"no benchmark named {base.about['dataset']} is registered")
        listed = base.benchmark.examples(base.about["root"], base.about["split"])
        examples = {(e.video, e.id, e.query): e for e in listed}
        if not all(key in examples for key in chosen):
            raise InputError(f"{base.about['root']} has changed since the runs were made")
        found = {
            name: base.benchmark.open_predictions(Path(run.about["predictions"]), listed)
            for name, run in runs.items()
        }
        sheets.side_by_side([examples[key] for key in chosen], found).save(path, dpi=(300, 300))
    except InputError as error:
        return str(error)
    return None


def _read(folder: Path) -> _Run:
    if (about := read_json(folder / METRICS, dict)).get("format") != FORMAT:
        raise InputError(f"{folder / METRICS}: not rcot's metrics of format {FORMAT}")
    benchmark = BENCHMARKS.get(
        str(about.get("dataset")), QUESTIONS if QUESTIONS.headline in about else MASKS
    )
    video, id_, query = columns = ("video", benchmark.id_column, "query")
    rows = read_rows(folder / benchmark.table, (*columns, benchmark.headline))
    if any(row[benchmark.headline] is None for row in rows):
        raise InputError(f"{folder} has no scores to compare: its split has no masks")
    if root := read_run(folder).get("root"):
        about = {"root": root, "predictions": folder / benchmark.stored} | about
    elif (folder / SOURCES).is_file():
        about = read_json(folder / SOURCES, dict) | about
    return _Run(folder, about, benchmark, {(row[video], row[id_], row[query]): row for row in rows})
