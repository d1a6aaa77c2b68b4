"""For each track of a scene, the probability that a step of a plan holds.

`weights` say how far each track counts as a candidate so far, from 0 to 1, and so as a rival.
No function here applies a step's `not`.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rcot.policy.tracks import events, relations
from rcot.policy.tracks.plan import Step
from rcot.policy.tracks.scene import Array, Scene

LEAST = 0.005  # no probability is nearer than this to 0 or 1
NEGLIGIBLE = 0.02  # a track with less weight is no rival and no partner
SKIPPED = {"second": 1, "third": 2}  # how many tracks these steps pass over


class Fit(NamedTuple):
    """For each of a scene's tracks, the probability that a step holds, and when (in looks)."""

    probabilities: Array
    times: Array | None


def event(step: Step, scene: Scene, weights: Array) -> Fit:
    """A step such as `jumps` or `moves left`."""
    measured = [events.EVENTS[step.name](track) for track in scene.tracks]
    degrees, times = np.reshape(measured, (-1, 2)).T
    return _fit(degrees, times)


def relation(step: Step, scene: Scene, weights: Array, partners: Array) -> Fit:
    """A step such as `follows (other)`. `partners` are the weights of the other object."""
    degrees = np.zeros(len(scene.tracks))
    times = np.zeros(len(scene.tracks))
    for one in np.flatnonzero(weights >= NEGLIGIBLE / 10):
        for other in np.flatnonzero(partners >= NEGLIGIBLE):
            pair = relations.Pair.of(scene.tracks[one], scene.tracks[other], step.moment)
            if one == other or pair is None:
                continue
            degree, time = relations.RELATIONS[step.name](pair)
            if degree * partners[other] > degrees[one]:
                degrees[one] = degree * partners[other]
                times[one] = time
    return _fit(degrees, times)


def rank(step: Step, scene: Scene, weights: Array, wanted: int) -> Fit:
    """A step such as `largest`: the probability of being among the `wanted` foremost."""
    measure = events.RANKS[step.name]
    values = np.array([events.during(measure(track), step.moment) for track in scene.tracks])
    if not scene.tracks:
        return Fit(values, None)
    beats = expit((values - values[:, None]) / (0.1 * values.std() + 1e-9))
    return _fit(_placed(beats, weights, 0, wanted), None)


def order(step: Step, scene: Scene, weights: Array, times: Array | None, wanted: int) -> Fit:
    """A step such as `first`, which goes by the `times` of the step before it."""
    moments = times
    if moments is None:
        moments = np.array([track.first for track in scene.tracks])
    beats = expit(moments[:, None] - moments)
    if step.name == "last":
        beats = beats.T
    return _fit(_placed(beats, weights, SKIPPED.get(step.name, 0), wanted), times)


def _placed(beats: Array, weights: Array, skipped: int, wanted: int) -> Array:
    """For each track, the probability that at least `skipped` rivals beat it, and fewer than
    `skipped + wanted`. `beats[i, j]` is the probability that track j beats track i.

    The number of such rivals has a Poisson binomial distribution.
    """
    chances = beats * weights
    np.fill_diagonal(chances, 0)
    beaten_by = np.zeros((len(weights), skipped + wanted))  # by 0 rivals, by 1, and so on
    beaten_by[:, 0] = 1
    for rival in np.flatnonzero(weights >= NEGLIGIBLE):
        moved = beaten_by * chances[:, [rival]]
        beaten_by -= moved
        beaten_by[:, 1:] += moved[:, :-1]
    return beaten_by[:, skipped:].sum(axis=1)


def _fit(probabilities: Array, times: Array | None) -> Fit:
    return Fit(LEAST + (1 - 2 * LEAST) * probabilities, times)
