"""Which frames are valid keyframes, for data that has masks and no event log."""

from collections.abc import Collection, Iterable, Sequence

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


def frames_to_try(
    evidence: Collection[int], scanned: Sequence[int], offered: Collection[int]
) -> tuple[list[int], list[int]]:
    """The valid and the invalid frames among those that a teacher would try.

    Those are the scanned frames, unless the evidence lies only between them.

    Args:
        evidence: The valid keyframes.
        scanned: The frames that the scan shows.
        offered: Those that may be asked for, whether scanned or between.

    >>> frames_to_try([4], scanned=[1, 3, 5], offered=[1, 3, 5, 2, 4])
    ([4], [2])
    """
    shown = [frame for frame in offered if frame in scanned]
    between = [frame for frame in offered if frame not in scanned]
    tried = shown
    if set(evidence).isdisjoint(shown) and not set(evidence).isdisjoint(between):
        tried = between
    valid = [frame for frame in tried if frame in evidence]
    invalid = [frame for frame in tried if frame not in evidence]
    return valid, invalid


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
