"""Confidence intervals for a mean over examples, several of which may share a video."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 10_000


def bootstrap(
    values: ArrayLike, videos: Sequence[str], weights: Sequence[float] | None = None
) -> tuple[float, float]:
    """The 95% confidence interval of a mean, from resampling whole videos.

    For a paired interval, pass the differences between two runs on the same examples.

    Args:
        values: A score for each example, or a row of them for each training seed. With several
            seeds the interval is Student's t, from the sum of two variances: that of the resampled
            mean, and that of the mean over seeds.
        videos: Each example's video. Examples of one video are resampled together, unless it is
            the only video.
        weights: Each example's weight in the mean. By default they are equal.

    >>> bootstrap([0.2, 0.4, 0.9, 0.7], ["a", "a", "b", "c"])
    (0.3, 0.9)
    """
    table = np.atleast_2d(np.asarray(values, float))
    shares = np.ones(table.shape[1]) if weights is None else np.asarray(weights, float)
    resampled_means = _resample(table.mean(axis=0), videos, shares)
    seed_means = np.average(table, axis=1, weights=shares)
    seeds_differ = np.ptp(seed_means) != 0
    if seeds_differ:
        from scipy.stats import t

        seed_variance = seed_means.var(ddof=1) / len(seed_means)
        variance = seed_variance + resampled_means.var()
        # The degrees of freedom are Welch and Satterthwaite's.
        freedom = (len(seed_means) - 1) * (variance / seed_variance) ** 2
        low, high = t.interval(0.95, freedom, seed_means.mean(), np.sqrt(variance))
    else:
        low, high = np.percentile(resampled_means, [2.5, 97.5])
    return round(float(low), 4), round(float(high), 4)


def paired(
    gains: ArrayLike, videos: Sequence[str], weights: Sequence[float] | None = None
) -> dict[str, Any]:
    """The mean of one run's gains over another, its interval, and whether it is significant."""
    low, high = bootstrap(gains, videos, weights)
    mean = np.average(np.atleast_2d(np.asarray(gains)).mean(axis=0), weights=weights)
    if low > 0:
        finding = "holds"
    elif high < 0:
        finding = "reversed"
    else:
        finding = "not shown"
    return {"gain": round(float(mean), 4), "gain_interval": [low, high], "finding": finding}


def _resample(values: NDArray[Any], videos: Sequence[str], shares: NDArray[Any]) -> NDArray[Any]:
    """The weighted mean of each of many samples of the videos, drawn with replacement."""
    counted = shares > 0
    _, video_numbers = np.unique(np.asarray(videos)[counted], return_inverse=True)
    if not video_numbers.any():  # one video alone would give an interval of no width
        video_numbers = np.arange(len(video_numbers))
    video_weights = np.bincount(video_numbers, shares[counted])
    video_sums = np.bincount(video_numbers, (shares * values)[counted])
    video_count = len(video_weights)
    draws = np.random.default_rng(0).integers(video_count, size=(RESAMPLES, video_count))
    return video_sums[draws].sum(axis=1) / video_weights[draws].sum(axis=1)
