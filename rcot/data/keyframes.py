"""Which frames are valid keyframes, for data that has masks and no event log."""

from collections.abc import Iterable, Sequence

import numpy as np

from rcot.data.expression import Expression

SHOWN = 0.5  # of a target's largest area


def by_area(expression: Expression) -> tuple[int, ...]:
    """The frames on which the most targets show at least half of their largest area.

    This rule is rcot's own. Veason-R1 rewards this ratio of areas.
    """
    frames = expression.labelled()
    areas = np.array([np.bincount(expression.mask(f).ravel(), minlength=256)[1:] for f in frames])
    clear = ((areas > 0) & (areas >= SHOWN * areas.max(axis=0))).sum(axis=1)
    return tuple(
        frame for frame, count in zip(frames, clear, strict=True) if 0 < count == max(clear)
    )


def agreement(labels: Iterable[tuple[Sequence[int], Sequence[int]]]) -> dict[str, float]:
    """Precision and recall over pairs of (frames labelled valid, frames that truly are)."""
    counts = [(len({*ours} & {*true}), len(ours), len(true)) for ours, true in labels]
    right, labelled, valid = np.sum(counts, axis=0).tolist()
    return {"precision": right / max(labelled, 1), "recall": right / max(valid, 1)}
