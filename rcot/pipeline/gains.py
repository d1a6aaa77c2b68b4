"""What a table of variants must say beside each gain, so that it agrees with the scores."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

Variants = Mapping[str, Mapping[str, Any]]


def with_seeds(variants: Variants) -> dict[str, dict[str, Any]]:
    """A gain is over the seeds that both variants have, and a score is over all of its own.

    Each row with a gain gets the number of its `shared_seeds`. If either side has more seeds than
    that, it also gets the two scores that were `compared`: its own, and then the other's.
    """
    rows = {name: dict(row) for name, row in variants.items()}
    references = [name for name, row in rows.items() if "gain" not in row]
    for name, row in rows.items():
        others = set(row["gain_of"].split(" over ") if "gain_of" in row else references) - {name}
        if "gain" not in row or len(others) != 1:
            continue
        ours = row.get("seeds", {})
        theirs = rows.get(others.pop(), {}).get("seeds", {})
        shared = [seed for seed in ours if seed in theirs]
        if shared:
            row["shared_seeds"] = len(shared)
        if shared and ours.keys() != theirs.keys():
            row["compared"] = [fmean(scores[seed] for seed in shared) for scores in (ours, theirs)]
    return rows
