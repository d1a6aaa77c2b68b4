"""Confidence intervals for a mean over expressions, several of which may share a video."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

RESAMPLES = 10_000


def bootstrap(
    values: Sequence[float], videos: Sequence[str], weights: Sequence[float] | None = None
) -> tuple[float, float]:
    """The mean's 95% percentile interval, from resampling whole videos.

    For a paired interval, pass the differences between two runs on the same expressions.
    """
    share = np.ones(len(values)) if weights is None else np.asarray(weights, float)
    _, group = np.unique(np.asarray(videos)[share > 0], return_inverse=True)
    counts = np.bincount(group, share[share > 0])
    sums = np.bincount(group, (share * np.asarray(values, float))[share > 0])
    draws = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    low, high = np.percentile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)


def paired(gains: Sequence[float], videos: Sequence[str]) -> dict[str, Any]:
    """The mean of one run's gains over another, its interval, and whether that is clear."""
    low, high = bootstrap(gains, videos)
    finding = "holds" if low > 0 else "reversed" if high < 0 else "not shown"
    return {"gain": round(fmean(gains), 4), "gain_interval": [low, high], "finding": finding}
