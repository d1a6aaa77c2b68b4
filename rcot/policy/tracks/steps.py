"""For each track of a scene, the probability that a step of a plan holds.

No function here applies a step's `not`. All take these arguments:

    step: An event, a relation, a rank or an order.
    scene: The tracks of one video.
    weights: For each track, how far it counts as a candidate so far, and so as a rival. The best
        has 1.
    model: A file that `rcot.train.motion.train_motion` made. The default comes with rcot.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from rcot.policy.tracks.features import CONVERSES, Indices, Table
from rcot.policy.tracks.network import ALONE, CONTESTS, SHIPPED, TOGETHER, Layers, load_motion, read
from rcot.policy.tracks.plan import Step
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.runtime.keeping import kept

LEAST = 0.005  # no probability is nearer than this to 0 or 1
NEGLIGIBLE = 0.01  # a track with less weight is no rival and no partner
FEWEST = 4  # fewer looks than this show no movement, so a step that needs one has even odds
WINDOW = 48  # looks in which a brief event is searched for, in a track that is much longer
BATCH = 1024  # stretches that a network reads at once
SPRING = 0.3  # a rise and fall of a box's top by this share of its height has even odds as a jump
LEAP = 4  # looks from a jump's take-off to its top; a slow one takes twice as many
SKIPPED = {"second": 1, "third": 2}  # how many tracks these steps pass over

BRIEF = ("jumps", "falls", "lowers", "rises", "turns", "returns", "stops", "starts")
BRIEF_RELATIONS = ("crosses", "in front of", "joins", "leaves")
NEED_MOVEMENT = ("crosses", "joins", "leaves", "leads", "opposes")
TIMELESS = ("still", "leads", "opposes", "on", "left of")


class Fit(NamedTuple):
    """For each of a scene's tracks, the probability that a step holds, and when (in looks)."""

    probabilities: Array
    times: Array | None


def event(step: Step, scene: Scene, weights: Array, model: Path = SHIPPED) -> Fit:
    """A step such as `jumps` or `moves left`.

    >>> event(Step("jumps"), scene, np.ones(len(scene.tracks))).probabilities
    """
    if not scene.tracks or len(scene.frames) < FEWEST:
        return _unknown(scene)
    table = _table(scene)
    logits, times = _alone(step.name, table, weights, model)
    if step.name.startswith("enters"):
        times = table.first.astype(float)
    elif step.name.startswith("exits"):
        times = table.last.astype(float)
    elif step.name.startswith("jumps"):
        springs, peaks = np.transpose([_spring(step.name, track) for track in scene.tracks])
        times = np.where(springs > logits, peaks, times)
        logits = np.maximum(springs, logits)
    return _fit(expit(logits), None if step.name in TIMELESS else times)


def relation(
    step: Step, scene: Scene, weights: Array, partners: Array, model: Path = SHIPPED
) -> Fit:
    """A step such as `follows (other)`. `partners` are the weights of the other object.

    >>> relation(Step("follows"), scene, weights, partners=weights).probabilities
    """
    name = CONVERSES.get(step.name, step.name)
    if not scene.tracks or (name in NEED_MOVEMENT and len(scene.frames) < FEWEST):
        return _unknown(scene)
    table = _table(scene)
    shares = _shares(partners, is_among_rivals=step.other is None)
    shares[weights < NEGLIGIBLE / 10] = 0
    if name in ("nearest to", "farthest from"):
        return _by_gap(step, table, weights, shares, model)

    if step.name in CONVERSES:
        logits, times = _together(name, table, shares.T > 0, step.moment, model)
        logits = logits.T
        times = times.T
    else:
        logits, times = _together(name, table, shares > 0, step.moment, model)
    shares *= np.isfinite(logits)
    chances = shares * expit(np.nan_to_num(logits))
    if name == "opposes":  # it must hold with most of the others; for the rest, one will do
        probabilities = np.average(expit(np.nan_to_num(logits)), axis=1, weights=shares + 1e-9)
        probabilities *= shares.max(axis=1)
    else:
        probabilities = chances.max(axis=1)
    clearest_times = times[np.arange(len(times)), chances.argmax(axis=1)]
    return _fit(probabilities, None if name in TIMELESS else clearest_times)


def rank(step: Step, scene: Scene, weights: Array, wanted: int, model: Path = SHIPPED) -> Fit:
    """A step such as `largest`: the probability of being among the `wanted` foremost.

    >>> rank(Step("leftmost", moment="end"), scene, weights, wanted=1).probabilities
    """
    if not scene.tracks:
        return _unknown(scene)
    table = _table(scene)
    distances, _ = _alone("distance", table, weights, model)
    values = table.standings(distances, step.moment, weights)[step.name]
    beats = expit(_sharpness(step.name, model) * (values - values[:, None]))
    there = _presence(table, step.moment, weights)
    return _fit(there * _placed(beats, weights * there, 0, wanted), None)


def order(
    step: Step,
    scene: Scene,
    weights: Array,
    times: Array | None,
    wanted: int,
    model: Path = SHIPPED,
) -> Fit:
    """A step such as `first`, which goes by the `times` of the step before it.

    Without them, or where they are close, whoever is ahead along their common way is earlier.

    >>> order(Step("last"), scene, weights, jumps.times, wanted=1).probabilities
    """
    if not scene.tracks:
        return _unknown(scene)
    table = _table(scene)
    is_rival = weights >= NEGLIGIBLE
    are_rivals = np.outer(is_rival, is_rival)
    ahead = np.nan_to_num(_together("ahead", table, are_rivals, "", model)[0])
    lag = (ahead.T - ahead) / 2  # the logit that the row's track is behind the column's
    if times is None:
        is_later = lag + np.arcsinh((table.first[:, None] - table.first) / 2) / 2
    else:
        is_later = lag / 4 + _sharpness("time", model) * np.arcsinh(times[:, None] - times)
    beats = expit(-is_later if step.name == "last" else is_later)
    return _fit(_placed(beats, weights, SKIPPED.get(step.name, 0), wanted), times)


@kept(most=3)
def _table(scene: Scene) -> Table:
    return Table(scene)


def _alone(name: str, table: Table, weights: Array, model: Path) -> tuple[Array, Array]:
    """For each track, that one of the outputs `ALONE`, and its time."""

    def inputs(tracks: Indices, first: Indices, last: Indices) -> Array:
        return table.alone(tracks, first, last, weights)

    reader = load_motion(model).alone
    is_brief = name.startswith(BRIEF)
    return _clearest(reader, ALONE.index(name), inputs, table.first, table.last, is_brief)


def _spring(name: str, track: Track) -> tuple[float, int]:
    """The logit and the time of a jump in which the box's top goes up and comes down again.

    The network misses many real jumps of animals, whose hind feet hardly leave the ground.
    """
    looks = np.arange(len(track))
    whole = np.flatnonzero(track.clear >= 0.6 * np.median(track.clear))  # a covered box misleads
    top = np.interp(looks, whole, (track.boxes[:, 1] - track.camera[:, 1])[whole])
    lowest_before = maximum_filter1d(top, 2 * LEAP + 1, mode="nearest", origin=LEAP)
    lowest_after = maximum_filter1d(top, 2 * LEAP + 1, mode="nearest", origin=-LEAP)
    height = np.interp(looks, whole, track.sides[whole, 1])
    lift = (np.minimum(lowest_before, lowest_after) - top) / height * (track.confidence > 0)
    peak = int(np.argmax(lift >= 0.7 * lift.max()))
    logit = (lift.max() - SPRING) / 0.05
    if name != "jumps":
        across = track.path[min(peak + LEAP, len(track) - 1), 0] - track.path[max(peak - 2, 0), 0]
        logit = min(logit, (across if name == "jumps right" else -across) / 0.15 - 1)
    return logit, track.first + peak


def _together(
    name: str, table: Table, wanted: NDArray[np.bool_], moment: str, model: Path
) -> tuple[Array, Array]:
    """For each two tracks, that one of the outputs `TOGETHER`, and its time. The output is NaN
    unless the pair is `wanted`, and in view together. A `moment` is a fifth of the video."""
    first = np.maximum.outer(table.first, table.first)
    last = np.minimum.outer(table.last, table.last)
    fifth = table.length // 5
    if moment == "start":
        last = np.minimum(last, fifth)
    elif moment == "end":
        first = np.maximum(first, table.length - 1 - fifth)
    pairs = np.nonzero(wanted & (first <= last) & ~np.eye(len(first), dtype=bool))

    def inputs(rows: Indices, first: Indices, last: Indices) -> Array:
        return table.together(pairs[0][rows], pairs[1][rows], first, last)

    outputs = np.full(first.shape, np.nan)
    times = np.zeros(first.shape)
    reader = load_motion(model).together
    outputs[pairs], times[pairs] = _clearest(
        reader, TOGETHER.index(name), inputs, first[pairs], last[pairs], name in BRIEF_RELATIONS
    )
    return outputs, times


def _clearest(
    reader: Layers,
    column: int,
    inputs: Callable[[Indices, Indices, Indices], Array],
    first: Indices,
    last: Indices,
    is_brief: bool,
) -> tuple[Array, Array]:
    """One of the reader's outputs for each stretch from `first` to `last`, and its time in looks.

    A long stretch's samples can miss a brief event, so that is also looked for in windows.
    """
    stretches = [(row, first[row], last[row]) for row in range(len(first))]
    if is_brief:
        for row in np.flatnonzero(last - first > 1.5 * WINDOW).tolist():
            count = 1 + (last[row] - first[row]) * 3 // (2 * WINDOW)
            for start in np.linspace(first[row], last[row] - WINDOW, count).astype(int):
                stretches.append((row, start, start + WINDOW))

    outputs = np.full(len(first), -np.inf)
    times = np.zeros(len(first))
    for done in range(0, len(stretches), BATCH):
        rows, starts, ends = np.transpose(stretches[done : done + BATCH])
        values, shares = read(reader, inputs(rows, starts, ends))
        looks = starts + (ends - starts) * shares[:, column]
        for row, value, look in zip(rows, values[:, column], looks, strict=True):
            if value > outputs[row]:
                outputs[row] = value
                times[row] = look
    return outputs, times


def _shares(partners: Array, is_among_rivals: bool) -> Array:
    """For each track, how far each other one counts as its partner.

    The likeliest counts in full, unless it too is unlikely. Any fair rival is "the other".
    """
    shares = np.tile(partners * (partners >= NEGLIGIBLE), (len(partners), 1)).astype(float)
    np.fill_diagonal(shares, 0)
    full = np.maximum(shares.max(axis=1, keepdims=True), 0.3)
    if is_among_rivals:
        full /= 2
    return np.minimum(shares / full, 1)


def _by_gap(step: Step, table: Table, weights: Array, shares: Array, model: Path) -> Fit:
    """`nearest to` and `farthest from` are ranks, by the gap to the nearest likely partner."""
    gaps, _ = _together("gap", table, shares > 0, step.moment, model)
    has_met = np.isfinite(gaps).any(axis=1)
    least_gaps = np.nan_to_num(gaps - np.log(shares + 1e-9), nan=10).min(axis=1)
    values = least_gaps if step.name == "farthest from" else -least_gaps
    beats = expit(_sharpness("gap", model) * (values - values[:, None]))
    return _fit(has_met * _placed(beats, weights * has_met, 0, 1), None)


def _presence(table: Table, moment: str, weights: Array) -> Array:
    """How far each track counts as being there at the moment, where the likeliest does in full."""
    if not moment:
        return np.ones(len(weights))
    missed = table.first if moment == "start" else table.length - 1 - table.last
    there = 0.1 + expit((0.2 - missed / table.length) / 0.05)
    return np.minimum(there / np.max(there, where=weights >= weights.max() / 3, initial=0), 1)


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


def _sharpness(contest: str, model: Path) -> float:
    return float(load_motion(model).sharpness[CONTESTS.index(contest)])


def _fit(probabilities: Array, times: Array | None) -> Fit:
    return Fit(LEAST + (1 - 2 * LEAST) * probabilities, times)


def _unknown(scene: Scene) -> Fit:
    return Fit(np.full(len(scene.tracks), 0.5), None)
