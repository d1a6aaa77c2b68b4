"""Two runs on one benchmark, example by example."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from rcot.eval.benchmark import Benchmark
from rcot.eval.registry import BENCHMARKS, MASKS, QUESTIONS
from rcot.eval.scoring import FORMAT, METRICS
from rcot.eval.tables import Row, clip_of, read_rows, write_table
from rcot.metrics.intervals import bootstrap
from rcot.runtime.errors import InputError
from rcot.runtime.io import check_out, read_json, replace_results

OUTPUTS = ("differences.csv", "comparison.json")
SAME = 1e-4  # a smaller difference is rounding


def compare(
    first: str | os.PathLike[str], second: str | os.PathLike[str], out: str | os.PathLike[str]
) -> dict[str, Any]:
    """What `second` gains over `first`, two folders that `eval` or `score` wrote.

    An example that a run left unanswered counts as 0, as it does in that run's own score. Those
    that only one of them lists, as after a `limit`, enter no figure.
    """
    check_out(Path(out), OUTPUTS)
    (dataset, benchmark, a), (other, _, b) = _read(Path(first)), _read(Path(second))
    shared = [key for key in a if key in b]
    if dataset != other or not shared:
        raise InputError(f"{first} ({dataset}) and {second} ({other}) share no expression")
    figure = benchmark.headline
    before, after = (np.array([run[key][figure] for key in shared]) for run in (a, b))
    share = np.array(benchmark.weigh([a[key] for key in shared]))
    share, clips = share / share.sum(), [clip_of(a[key]) for key in shared]
    result = {
        "format": FORMAT,
        "figure": figure.replace("JF", "J&F"),
        "count": len(shared),
        "first": float(before @ share),
        "second": float(after @ share),
        "gain": float((after - before) @ share),
        "interval": list(bootstrap(after - before, clips, share.tolist())),
        "better": int((after > before + SAME).sum()),
        "worse": int((after < before - SAME).sum()),
        "only_first": len(a) - len(shared),
        "only_second": len(b) - len(shared),
    }
    gains = dict(zip(shared, (after - before).tolist(), strict=True))
    keys = sorted(a | b, key=lambda key: -abs(gains.get(key, 2)))
    rows = [(*k, *(run.get(k, {}).get(figure) for run in (a, b)), gains.get(k)) for k in keys]
    with replace_results(Path(out), OUTPUTS) as staging:
        names = ("video", "expression", "query", "first", "second", "gain")
        write_table(staging / OUTPUTS[0], names, rows)
        (staging / OUTPUTS[1]).write_text(json.dumps(result, indent=1) + "\n")
    return result


def _read(folder: Path) -> tuple[str, Benchmark, dict[tuple[str, str, str], Row]]:
    if (metrics := read_json(folder / METRICS, dict)).get("format") != FORMAT:
        raise InputError(f"{folder / METRICS}: not rcot's metrics of format {FORMAT}")
    dataset = str(metrics.get("dataset"))
    benchmark = BENCHMARKS.get(dataset, QUESTIONS if QUESTIONS.headline in metrics else MASKS)
    video, id_, query = columns = ("video", benchmark.id_column, "query")
    rows = read_rows(folder / benchmark.table, (*columns, benchmark.headline))
    if any(row[benchmark.headline] is None for row in rows):
        raise InputError(f"{folder} has no scores to compare: its split has no masks")
    return dataset, benchmark, {(row[video], row[id_], row[query]): row for row in rows}
