"""Confidence intervals for a mean over expressions, several of which may share a video."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 10_000


def bootstrap(values: Sequence[float], videos: Sequence[str]) -> tuple[float, float]:
    """The mean's 95% percentile interval, from resampling whole videos.

    For a paired interval, pass the differences between two runs on the same expressions.
    """
    _, group, counts = np.unique(videos, return_inverse=True, return_counts=True)
    sums = np.bincount(group, np.asarray(values, float))
    draws = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)
