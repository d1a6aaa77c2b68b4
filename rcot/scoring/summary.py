"""The figures of a whole split, from those of its expressions."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rcot.scoring.rows import Row

SCORES = ("J", "F", "JF", "A", "R", "R_255")


def summarise(dataset: str, rows: Sequence[Row]) -> dict[str, Any]:
    counts = {
        "count": len(rows),
        "missing": sum(bool(row.missing_frames or row.error) for row in rows),
        "bad_items": sum(bool(row.error) for row in rows),
    }
    if rows[0].JF is None:
        return dict.fromkeys(SCORES[:3]) | counts
    kinds = {
        kind: _means([row for row in rows if row.kind == kind])
        for kind in sorted({row.kind for row in rows})
    }
    share = weights(dataset, rows)
    figures = {
        name: sum(weight * getattr(row, name) for row, weight in zip(rows, share, strict=True))
        if dataset == "revos"
        else mean
        for name, mean in _means(rows).items()
        if name != "count"
    }
    if dataset == "revos":  # under the names that its script gives them
        groups = {kind: kinds[kind] for kind in ("referring", "reason") if kind in kinds}
        figures = figures | groups | {"overall": figures}
    return figures | counts | _presence(rows) | {"kinds": kinds}


def weights(dataset: str, rows: Sequence[Row]) -> list[float]:
    """Each expression's share of the headline figure.

    ReVOS's is the plain mean of its two groups' means, and leaves out absent targets.
    """
    kinds = [row.kind for row in rows]
    sizes = {kind: kinds.count(kind) for kind in {*kinds} - {"absent"}}
    if dataset != "revos" or not sizes:
        return [1 / len(rows)] * len(rows)
    return [1 / (sizes[kind] * len(sizes)) if kind in sizes else 0.0 for kind in kinds]


def _means(rows: Sequence[Row]) -> dict[str, Any]:
    names = [name for name in SCORES if getattr(rows[0], name) is not None]
    return {name: fmean(getattr(row, name) for row in rows) for name in names} | {
        "count": len(rows)
    }


def _presence(rows: Sequence[Row]) -> dict[str, float]:
    """N-acc and T-acc, if some targets are absent. What is missing is never a right "absent"."""
    absent = [row for row in rows if not row.has_target]
    present = [row for row in rows if row.has_target]
    if not absent:
        return {}
    figures = {"N_acc": fmean(not (r.predicted or r.missing_frames or r.error) for r in absent)}
    if present:
        figures["T_acc"] = fmean(row.predicted for row in present)
        figures["JF_present"] = _means(present)["JF"]
    return figures
