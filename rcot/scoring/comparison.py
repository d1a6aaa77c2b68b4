"""Two runs on one benchmark, expression by expression."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from rcot.errors import InputError
from rcot.files import check_out, read_json, replace_results
from rcot.metrics.intervals import bootstrap
from rcot.scoring import FORMAT
from rcot.scoring.rows import TABLE, Row, read_rows, write_table
from rcot.scoring.summary import weights
from rcot.settings import QA_DATASETS

OUTPUTS = ("differences.csv", "comparison.json")
SAME = 1e-4  # a smaller difference in J&F is rounding


def compare(
    first: str | os.PathLike[str], second: str | os.PathLike[str], out: str | os.PathLike[str]
) -> dict[str, Any]:
    """What `second` gains over `first`, two folders that `eval` or `score` wrote.

    Expressions that only one of them has are listed, and enter no figure.
    """
    check_out(Path(out), OUTPUTS)
    (dataset, a), (other, b) = _read(Path(first)), _read(Path(second))
    shared = [key for key in a if key in b]
    if dataset != other or not shared:
        raise InputError(f"{first} ({dataset}) and {second} ({other}) share no expression")
    before, after = (np.array([run[key].JF for key in shared]) for run in (a, b))
    share = weights(dataset, [a[key] for key in shared])
    clips = [a[key].clip or a[key].video for key in shared]
    result = {
        "format": FORMAT,
        "figure": "accuracy" if dataset in QA_DATASETS else "J&F",
        "count": len(shared),
        "first": float(before @ share),
        "second": float(after @ share),
        "gain": float((after - before) @ share),
        "interval": list(bootstrap((after - before).tolist(), clips, share)),
        "better": int((after > before + SAME).sum()),
        "worse": int((after < before - SAME).sum()),
        "only_first": len(a) - len(shared),
        "only_second": len(b) - len(shared),
    }
    gains = dict(zip(shared, (after - before).tolist(), strict=True))
    keys = sorted(a | b, key=lambda key: -abs(gains.get(key, 2)))
    rows = [(*k, *(run[k].JF if k in run else None for run in (a, b)), gains.get(k)) for k in keys]
    with replace_results(Path(out), OUTPUTS) as staging:
        names = ("video", "expression", "query", "first", "second", "gain")
        write_table(staging / OUTPUTS[0], names, rows)
        (staging / OUTPUTS[1]).write_text(json.dumps(result, indent=1) + "\n")
    return result


def _read(folder: Path) -> tuple[str, dict[tuple[str, str, str], Row]]:
    if (metrics := read_json(folder / "metrics.json", dict)).get("format") != FORMAT:
        raise InputError(f"{folder / 'metrics.json'}: not rcot's metrics of format {FORMAT}")
    if (dataset := metrics.get("dataset")) in QA_DATASETS:
        from rcot.qa.scoring import read_scores

        answered = (row for row in read_scores(folder) if row["status"] != "missing")
        rows = [Row(r["video"], r["id"], r["query"], JF=float(r["accuracy"])) for r in answered]
    else:
        rows = read_rows(folder / TABLE)
    if any(row.JF is None for row in rows):
        raise InputError(f"{folder} has no scores to compare: its split has no masks")
    return str(dataset), {(row.video, row.expression, row.query): row for row in rows}
