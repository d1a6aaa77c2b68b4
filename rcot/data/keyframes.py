"""Which frames are valid keyframes, for data that has masks and no event log."""

from collections.abc import Iterable, Sequence

import numpy as np

from rcot.data.expression import Expression

SHOWN = 0.5  # of a target's largest area


def by_area(expression: Expression) -> tuple[int, ...]:
    """The frames on which the most targets show at least half of their largest area.

    This rule is rcot's own. Veason-R1 rewards this ratio of areas.

    Args:
        expression: A query with its true masks, as a dataset's reader gives it.

    >>> keyframes = by_area(expression)
    """
    frames = expression.labelled()
    # A row for each frame, and a column for each target. The background's column is dropped.
    areas = np.array([np.bincount(expression.mask(f).ravel(), minlength=256)[1:] for f in frames])
    is_shown = (areas > 0) & (areas >= SHOWN * areas.max(axis=0))
    counts = is_shown.sum(axis=1)
    most = max(counts)
    if most == 0:
        return ()
    return tuple(frame for frame, count in zip(frames, counts, strict=True) if count == most)


def agreement(labels: Iterable[tuple[Sequence[int], Sequence[int]]]) -> dict[str, float]:
    """The precision and recall of keyframe labels, over all the frames of all the examples.

    Args:
        labels: For each example, the frames that are labelled valid, and those that truly are.

    >>> agreement([([1, 2], [2, 3, 4, 5])])
    {'precision': 0.5, 'recall': 0.25}
    """
    counts = [(len(set(ours) & set(true)), len(ours), len(true)) for ours, true in labels]
    right, labelled, valid = np.sum(counts, axis=0).tolist()
    return {"precision": right / max(labelled, 1), "recall": right / max(valid, 1)}
