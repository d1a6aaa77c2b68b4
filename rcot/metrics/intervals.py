"""Confidence intervals for a mean over examples, several of which may share a video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000


def bootstrap(
    values: ArrayLike, videos: Sequence[str], weights: Sequence[float] | None = None
) -> tuple[float, float]:
    """The mean's 95% interval, from resampling whole videos.

    For a paired interval, pass the differences between two runs on the same examples.

    `values` may have a row for each training seed. The interval is then Student's, from the sum of
    two variances: that of the resampled mean, and that of the seeds' mean.
    """
    table = np.atleast_2d(np.asarray(values, float))
    share = np.ones(table.shape[1]) if weights is None else np.asarray(weights, float)
    resampled = _resample(table.mean(axis=0), videos, share)
    means = np.average(table, axis=1, weights=share)
    if np.ptp(means):
        from scipy.stats import t

        of_seeds = means.var(ddof=1) / len(means)
        variance = of_seeds + resampled.var()
        freedom = (len(means) - 1) * (variance / of_seeds) ** 2  # Welch and Satterthwaite's
        low, high = t.interval(0.95, freedom, means.mean(), np.sqrt(variance))
    else:
        low, high = np.percentile(resampled, [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)


def paired(
    gains: ArrayLike, videos: Sequence[str], weights: Sequence[float] | None = None
) -> dict[str, Any]:
    """The mean of one run's gains over another, its interval, and whether that is clear."""
    low, high = bootstrap(gains, videos, weights)
    mean = np.average(np.atleast_2d(np.asarray(gains)).mean(axis=0), weights=weights)
    finding = "holds" if low > 0 else "reversed" if high < 0 else "not shown"
    return {"gain": round(float(mean), 4), "gain_interval": [low, high], "finding": finding}


def _resample(values: NDArray[Any], videos: Sequence[str], share: NDArray[Any]) -> NDArray[Any]:
    _, group = np.unique(np.asarray(videos)[share > 0], return_inverse=True)
    counts = np.bincount(group, share[share > 0])
    sums = np.bincount(group, (share * values)[share > 0])
    draws = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    return sums[draws].sum(axis=1) / counts[draws].sum(axis=1)
