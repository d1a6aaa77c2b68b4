"""What a person would say of a script's actors, from its exact state. The wording is rcot's own.

A degree is from 0 to 1: the share of people who would agree. People judge by comparison, so a
slight movement counts where nothing moves more. Only frames on which an actor is present count.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rcot.data.scripts.script import Script, area, shared_areas
from rcot.policy.tracks.features import peaks
from rcot.policy.tracks.scene import Array, centre

SEEN = np.array([1, 0.7, 1])  # a movement in depth is less easily seen than others


class Truth(NamedTuple):
    """For each actor, or each two: the degree to which a step holds, and on which frame."""

    degrees: Array
    times: Array


class Rise(NamedTuple):
    """The greatest increase of each row of values, and when a third of it had happened."""

    amount: Array
    time: Array


def events(script: Script) -> dict[str, Truth]:
    """The truth of each of a plan's `EVENTS`."""
    truths = _travels(script) | _directions(script) | _entrances(script) | _gestures(script)
    is_seen = script.present.any(axis=1)
    return {name: Truth(truth.degrees * is_seen, truth.times) for name, truth in truths.items()}


def relations(script: Script) -> dict[str, Truth]:
    """The truth of each relation that two actors can have by themselves, and of `ahead`.

    Row i and column j say whether actor i has the relation to actor j.
    """
    together = script.present[:, None] & script.present
    shares = together / np.maximum(together.sum(axis=-1, keepdims=True), 1)
    mine, theirs = _paired(_places(script), together)
    offset = mine - theirs
    gap = np.linalg.norm(offset, axis=-1)
    usual_gap = np.sum(gap * shares, axis=-1)
    start = together.argmax(axis=-1)

    my_box, their_box = _paired(script.boxes, together)
    body = (np.sqrt(area(my_box)) + np.sqrt(area(their_box))) / 2
    across = (centre(my_box) - centre(their_box))[..., 0] / body
    smaller = np.minimum(area(script.boxes)[:, None], area(script.boxes))
    overlap = together * shared_areas(script.boxes) / smaller

    # The share of the change between them that is the first one's doing.
    closing = np.diff(offset, axis=2)
    doing = np.sum(np.diff(mine, axis=2) * closing, axis=(2, 3))
    is_mover = np.clip(doing / (np.sum(closing**2, axis=(2, 3)) + 1e-9) / 0.35, 0, 1)

    travel = mine[:, :, -1] - mine[:, :, 0]
    heading = travel / np.hypot(np.linalg.norm(travel, axis=-1, keepdims=True), 0.25)
    their_heading = heading.swapaxes(0, 1)
    same_way = np.sum(heading * their_heading, axis=-1)
    lead = np.einsum("ijtk,ijk,ijt->ij", offset, heading + their_heading, shares) / 2
    ahead = expit(lead / 0.12)
    in_line = _degree(np.abs(lead) / (usual_gap + 1e-9), 0.35)
    leads = _degree(same_way, 0.4) * ahead * in_line * (1 - _degree(usual_gap, 7))

    along = np.einsum("ijtk,ijk->ijt", offset, heading)
    passes = _swing(along) * (1 - _degree(gap.min(axis=-1), 3))
    crosses = np.maximum(_swing(across), passes) * (0.15 + 0.85 * is_mover)
    crossing = np.where(_swing(across) > passes, _least(across), _least(along))

    is_nearer = expit(-offset[..., 1] / 0.04)
    attention = shares * (overlap + 0.01)
    is_nearer = np.sum(is_nearer * attention, axis=-1) / (attention.sum(axis=-1) + 1e-9)
    aligned = 0.55 * (1 - _degree(np.abs(across).min(axis=-1), 2))
    in_front = is_nearer * np.maximum(_degree(overlap.max(axis=-1), 0.12), aligned)

    def joins(gap: Array) -> Truth:
        closed = _rise(-gap)
        ends_near = 0.25 + 0.75 * (1 - _degree(gap.min(axis=-1), 2.2))
        nears = _degree(closed.amount - 0.65 * _rise(gap).amount, 0.3)
        arrived = gap <= (gap.min(axis=-1) + closed.amount / 4)[..., None]
        return Truth(nears * ends_near * (0.25 + 0.75 * is_mover), arrived.argmax(axis=-1))

    leaves = joins(gap[..., ::-1])
    near = together * (1 - _degree(gap, 1.9))
    stays_near = np.sum(near * shares, axis=-1)

    rides = np.equal.outer(script.each("carrier"), range(len(script.actors)))
    is_above = expit(offset[..., 2] / 0.05 - 4) * (1 - _degree(np.abs(across), 0.7))
    truths = {
        "crosses": Truth(crosses, crossing),
        "in front of": Truth(np.maximum(in_front, 0.55 * leads), overlap.argmax(axis=-1)),
        "joins": joins(gap),
        "leaves": Truth(leaves.degrees, len(script) - 1 - leaves.times),
        "with": Truth(stays_near, _first(near >= 0.8 * near.max(axis=-1, keepdims=True))),
        "leads": Truth(leads, start),
        "ahead": Truth(ahead, start),
        "opposes": Truth(_degree(-same_way, 0.3), start),
        "on": Truth(np.maximum(rides, 0.7 * np.sum(is_above * shares, axis=-1)), start),
        "left of": Truth(np.sum(expit(-across / 0.1) * shares, axis=-1), start),
    }
    have_met = together.any(axis=-1) & ~np.eye(len(together), dtype=bool)
    return {name: Truth(truth.degrees * have_met, truth.times) for name, truth in truths.items()}


def gaps(script: Script) -> Array:
    """For each two actors, the log of their usual distance while both are present."""
    together = script.present[:, None] & script.present
    places = _places(script)
    gap = np.linalg.norm(places[:, None] - places, axis=-1)
    return np.sum(np.log(gap + 0.2) * together, axis=-1) / np.maximum(together.sum(axis=-1), 1)


def distances(script: Script) -> Array:
    """For each actor, the log of how far it goes while it is present, in its own bodies."""
    steps = np.diff(_held(_places(script), script.present), axis=1)
    return np.log(np.linalg.norm(steps, axis=-1).sum(axis=1) / _bodies(script) + 0.15)


def ranks(script: Script) -> dict[str, Array]:
    """For each of a plan's `RANKS`, a value for each actor and frame that is higher for the one
    that is meant. The values are scaled so that a difference is the logit of winning."""
    inside = np.clip(script.boxes, 0, np.tile(script.size, 2))
    x, y = np.moveaxis(centre(inside) / script.size, -1, 0)
    shown = np.log(area(inside) + 1) / 2
    real = np.log(_bodies(script))[:, None]
    size = (0.8 * shown + 0.2 * real) / 0.05
    depth = np.log(script.depths) / 0.03
    distance = (distances(script)[:, None] + 0.3 * shown) / 0.12
    speed = distance - np.log(script.present.sum(axis=1, keepdims=True) + 1) / 0.12
    return {
        "fastest": speed,
        "slowest": -speed,
        "busiest": distance,
        "largest": size,
        "smallest": -size,
        "nearest": -depth,
        "farthest": depth,
        "leftmost": -x / 0.015,
        "rightmost": x / 0.015,
        "highest": -y / 0.015,
        "lowest": y / 0.015,
        "central": -np.hypot(x - 0.5, 0.4 * (y - 0.5)) / 0.02,
    }


def _travels(script: Script) -> dict[str, Truth]:
    places = _held(_places(script), script.present)
    route = places / _bodies(script)[:, None, None]
    extent = np.linalg.norm(np.ptp(route, axis=1), axis=-1)
    moves = _degree(extent, _noticeable(script, extent, 0.2, 0.8))
    from_start = np.linalg.norm(route - route[:, :1], axis=-1)
    under_way = _first(from_start >= from_start.max(axis=1, keepdims=True) / 5)

    # How far it goes out of its way, along any axis.
    detour = np.maximum(peaks(route), peaks(-route)).max(axis=-1)

    speed = np.linalg.norm(np.gradient(_places(script), axis=1), axis=-1)
    speed = _held(speed, script.present)
    speed /= speed.max(axis=1, keepdims=True) + 1e-9
    slowing = _rise(-speed)
    quickening = _rise(speed)
    return {
        "moves": Truth(moves, under_way),
        "still": Truth(1 - _degree(extent, _noticeable(script, extent, 0.35, 1)), under_way),
        "returns": Truth(_degree(detour.max(axis=1), 0.15 + extent / 5), detour.argmax(axis=1)),
        "stops": Truth(moves * expit((slowing.amount - 0.8) / 0.05), slowing.time),
        "starts": Truth(moves * expit((quickening.amount - 0.8) / 0.05), quickening.time),
    }


def _directions(script: Script) -> dict[str, Truth]:
    """A direction is over the ground as the picture shows it. A movement that is only the
    camera's counts for a little."""
    body = np.sqrt(area(script.boxes))[..., None]
    feet = np.stack([centre(script.boxes)[..., 0], script.boxes[..., 3]], axis=-1)
    in_picture = np.diff(feet, axis=1, prepend=feet[:, :1])
    away = script.each("place")[..., 1]
    own_nearing = -np.diff(away, prepend=away[:, :1]) / script.depths
    nearing = -np.diff(np.log(script.depths), prepend=np.log(script.depths[:, :1]))

    def summed(steps: Array) -> Array:
        return _held(np.cumsum(steps, axis=1), script.present)

    over_ground = summed(np.dstack([(in_picture - script.flow) / body, own_nearing]))
    with_camera = summed(np.dstack([in_picture / body, nearing]))
    extents = np.ptp(over_ground, axis=1)
    overall = np.linalg.norm(extents * [1, 1, 3], axis=-1)

    truths = {}
    axes = (("right", "left", 1.0, 0.25), ("down", "up", 0.8, 0.2), ("closer", "away", 0.4, 0.5))
    for axis, (forwards, backwards, unit, credit) in enumerate(axes):
        half = unit * (_noticeable(script, extents[:, axis] / unit, 0.15, 0.65) + 0.06 * overall)
        for way, sign in ((forwards, 1), (backwards, -1)):
            own = _gain(sign * over_ground[..., axis])
            apparent = _gain(sign * with_camera[..., axis])
            degrees = np.maximum(_degree(own.amount, half), credit * _degree(apparent.amount, unit))
            truths[f"moves {way}"] = Truth(degrees, own.time)

    airborne = script.each("airborne") * script.present
    leap = np.sum(np.diff(over_ground[..., 0], prepend=over_ground[:, :1, 0]) * airborne, axis=1)
    jumps = _degree(airborne.max(axis=1), 0.4)
    peak = _first(airborne >= 0.7 * airborne.max(axis=1, keepdims=True))
    truths["jumps"] = Truth(jumps, peak)
    truths["jumps left"] = Truth(jumps * _degree(-leap, 0.12), peak)
    truths["jumps right"] = Truth(jumps * _degree(leap, 0.12), peak)
    return truths


def _entrances(script: Script) -> dict[str, Truth]:
    sides = np.tile(script.boxes[..., 2:] - script.boxes[..., :2], 2)
    beyond = np.concatenate([-script.boxes[..., :2], script.boxes[..., 2:] - script.size], axis=-1)
    outside = np.clip(beyond / sides, 0, 1)  # the share of the box that is beyond each edge
    shown = script.present * (1 - outside).prod(axis=-1)

    truths = {}
    for verb, order in (("enters", slice(None)), ("exits", slice(None, None, -1))):
        present = script.present[:, order]
        is_close = present | np.pad(present[:, 1:], ((0, 0), (0, 1)))
        most_later = np.maximum.accumulate(shown[:, order][:, ::-1], axis=1)[:, ::-1]
        comes_in = is_close * _degree(most_later - shown[:, order], 0.2)
        by_edge = comes_in[..., None] * expit((outside[:, order] - 0.55) / 0.08)
        degrees = by_edge.max(axis=1)
        time = np.arange(len(script), dtype=float)[order][present.argmax(axis=1)]
        truths[verb] = Truth(degrees.max(axis=-1), time)
        for column, edge in enumerate(("left", "top", "right", "bottom")):
            truths[f"{verb} {edge}"] = Truth(degrees[:, column], time)
    return truths


def _gestures(script: Script) -> dict[str, Truth]:
    fallen = _held(script.each("fallen"), script.present)
    crouched = _held(script.each("crouched"), script.present)
    angle = _held(script.each("angle"), script.present)
    falls = _rise(fallen + 0.36 * crouched)
    lowers = _rise(crouched + 0.5 * fallen)
    rises = _rise(-crouched - fallen)
    turned = _rise(np.abs(angle - angle[:, :1]))
    return {
        "falls": Truth(_degree(falls.amount, 0.45), falls.time),
        "lowers": Truth(_degree(lowers.amount, 0.4), lowers.time),
        "rises": Truth(_degree(rises.amount, 0.4), rises.time),
        "turns": Truth(_degree(turned.amount, 1), turned.time),
    }


def _places(script: Script) -> Array:
    return script.each("place") * SEEN


def _bodies(script: Script) -> Array:
    return np.sqrt(script.each("height") * script.each("widths")[:, 0])


def _degree(amount: Array, half: Array | float) -> Array:
    """From 0 to 1, and a half where the `amount` is `half`."""
    ratio = (np.maximum(amount, 0) / half) ** 3
    return ratio / (1 + ratio)


def _noticeable(script: Script, amounts: Array, least: float, most: float) -> float:
    """The amount of movement that half of all people would notice among these look-alikes."""
    return float(np.clip(0.3 * amounts[: script.lookalikes].max(), least, most))


def _held(values: Array, present: NDArray[np.bool_]) -> Array:
    """Each row's values, which stay as they are before it is first present and after it is last."""
    frames = present.shape[1]
    last = frames - 1 - _first(present[:, ::-1])
    times = np.clip(np.arange(frames), _first(present)[:, None], last[:, None])
    return values[np.arange(len(values))[:, None], times]


def _paired(values: Array, together: NDArray[np.bool_]) -> tuple[Array, Array]:
    """For each two actors, the first one's values and the second's, held while either is absent."""
    count = len(values)
    held = _held(np.repeat(values, count, axis=0), together.reshape(count * count, -1))
    mine = held.reshape(count, *values.shape)
    return mine, mine.swapaxes(0, 1)


def _first(flags: NDArray[np.bool_]) -> Array:
    return flags.argmax(axis=-1)


def _least(values: Array) -> Array:
    """When each row is nearest to 0."""
    return np.abs(values).argmin(axis=-1)


def _swing(values: Array) -> Array:
    """The degree to which each row has values on both sides of 0."""
    return _degree(np.minimum(values.max(axis=-1), -values.min(axis=-1)), 0.15)


def _rise(values: Array) -> Rise:
    risen = values - np.minimum.accumulate(values, axis=-1)
    amount = risen.max(axis=-1)
    return Rise(amount, _first(risen >= amount[..., None] / 3))


def _gain(values: Array) -> Rise:
    """A rise, against which a fall counts."""
    rise = _rise(values)
    return Rise(rise.amount - 0.65 * _rise(-values).amount, rise.time)
