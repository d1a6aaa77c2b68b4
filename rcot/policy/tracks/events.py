"""What one track's boxes say that it does. Lengths are in bodies; the thresholds are rcot's own."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from rcot.policy.tracks.scene import Array, Track, degree

MOVED = 0.6  # bodies
GROWN = 0.3  # the log of a size
AIRBORNE, LEAP = 0.12, 8  # its own heights off the ground; the most looks from ground to top
SUNK, FALLEN = 0.4, 0.6  # logs of a height
DEPTH = 2.0  # the bodies of travel that one unit of `nearness` counts as
MARGINS = ("left", "top", "right", "bottom")


class Event(NamedTuple):
    """How clearly it happens, from 0 to 1, and when."""

    degree: float
    time: float


def rise(values: Array) -> tuple[float, int, int]:
    """The greatest increase, with the index at which it begins and that at which it ends."""
    end = int((values - np.minimum.accumulate(values)).argmax())
    start = int(values[: end + 1].argmin())
    return float(values[end] - values[start]), start, end


def positions(track: Track) -> Array:
    """Across, down and towards the camera."""
    return np.column_stack([track.path, DEPTH * track.nearness])


def extent(points: Array) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def moves(track: Track) -> Event:
    points = positions(track)
    away = np.linalg.norm(points - points[0], axis=1)
    return Event(
        degree(extent(points), MOVED), track.first + int((away >= away.max() / 3).argmax())
    )


def still(track: Track) -> Event:
    """A track that is seen for a moment has had no time to move."""
    return Event((1 - moves(track).degree) * min(2 * len(track) / track.length, 1), track.first)


def _gains(track: Track, values: Array, half: float) -> Event:
    """Going the other way as well counts against it."""
    amount, start, end = rise(values)
    begun = start + int((values[start : end + 1] >= values[start] + amount / 3).argmax())
    return Event(degree(amount - rise(-values)[0] / 2, half), track.first + begun)


def heads(axis: int, sign: int, track: Track) -> Event:
    return _gains(track, sign * track.path[:, axis], MOVED)


def nears(sign: int, track: Track) -> Event:
    return _gains(track, sign * track.nearness, GROWN)


def enters(edge: str, track: Track) -> Event:
    """A track that begins in mid-frame came from behind something, or was missed until then."""
    speed = np.abs(np.diff(track.centres[:3], axis=0)).max(axis=0, initial=0)
    near = 1 / (1 + (track.margins[0] / np.tile(track.body[0] / 2 + speed, 2)) ** 2)
    inward = np.tile(track.centres[min(4, len(track) - 1)] - track.centres[0], 2) * [1, 1, -1, -1]
    by_edge = near * np.where(inward > 0.1 * track.body[0], 1, 0.3)
    if not track.first:  # it may have been on its way in
        by_edge *= 0.5 * np.tile(track.cut[0], 2) * (inward > 0.1 * track.body[0])
    clear = by_edge[MARGINS.index(edge)] if edge else max(by_edge.max(), 0.4 * bool(track.first))
    return Event(float(clear), track.first - 0.5 * float(track.cut[0].sum() == 0))


def jumps(sign: int, track: Track) -> Event:
    """Its top goes up and down, and perhaps its feet. `sign` asks for a sideways direction."""
    lifts, times = [], np.arange(len(track))
    whole = np.flatnonzero(track.clear >= 0.6 * np.median(track.clear))  # a covered box misleads
    for edge in (1, 3):
        y = np.interp(times, whole, (track.boxes[:, edge] - track.camera[:, 1])[whole])
        lows = (
            maximum_filter1d(y, LEAP + 1, mode="nearest", origin=o * LEAP // 2) for o in (1, -1)
        )
        lifts.append((np.minimum(*lows) - y) / np.interp(times, whole, track.sides[whole, 1]))
    lift = np.minimum(lifts[0], 0.4 * lifts[0] + lifts[1]) * (track.confidence > 0)
    top = int((lift >= 0.7 * lift.max()).argmax())
    across = track.path[min(top + LEAP, len(track) - 1), 0] - track.path[max(top - 2, 0), 0]
    sideways = degree(sign * across, MOVED / 2) if sign else 1
    return Event(degree(lift.max(), AIRBORNE) * sideways, track.first + top)


def lowers(track: Track, half: float = SUNK) -> Event:
    """It loses height at its top, and not because it goes away, which would cost width too."""
    top = (track.boxes[:, 1] - track.camera[:, 1]) / np.median(track.sides[:, 1])
    series, sunk = np.column_stack([track.growth, top]), [0.0]
    for time in range(1, len(track) - 1):
        before = np.median(series[max(time - 3 * LEAP, 0) : time], axis=0)
        width, height, dropped = np.median(series[time : time + 3], axis=0) - before
        sunk.append(min(min(width, 0) - height, 1.5 * dropped))
    begun = int((np.array(sunk) >= 0.7 * max(sunk)).argmax())
    return Event(degree(max(sunk), half), track.first + begun)


def falls(track: Track) -> Event:
    """It goes down where it stands, or drops without coming nearer."""
    drop = _gains(track, track.path[:, 1] - 2 * DEPTH * np.abs(track.nearness), 2 * MOVED)
    steep = np.ptp(track.path[:, 1]) > np.ptp(track.path[:, 0])
    return max(lowers(track, FALLEN), drop) if steep else lowers(track, FALLEN)


def turns(track: Track) -> Event:
    shape = track.growth @ [1, -1]
    amount, start, end = max(rise(shape), rise(-shape))
    return Event(degree(amount, 0.4), track.first + (start + end) / 2)


def returns(track: Track) -> Event:
    points = positions(track)
    line = points[:, np.ptp(points, axis=0).argmax()]
    there_and_back = np.maximum(
        *(
            np.minimum(v - np.minimum.accumulate(v), v - np.minimum.accumulate(v[::-1])[::-1])
            for v in (line, -line)
        )
    )
    return Event(degree(there_and_back.max(), MOVED), track.first + int(there_and_back.argmax()))


def stops(track: Track) -> Event:
    points = positions(track)
    left = np.linalg.norm(points - points[-1], axis=1)
    arrived = int(np.flatnonzero(left >= 0.12 * left.max())[-1]) + 1
    rests = degree((len(track) - 1 - arrived) / len(track), 0.2)
    return Event(moves(track).degree * rests, track.first + arrived)


def _reversed(event: Callable[[Track], Event], track: Track) -> Event:
    found = event(track.backwards)
    return Event(found.degree, track.length - 1 - found.time)


EVENTS: dict[str, Callable[[Track], Event]] = {
    "moves": moves,
    "still": still,
    "moves left": partial(heads, 0, -1),
    "moves right": partial(heads, 0, 1),
    "moves up": partial(heads, 1, -1),
    "moves down": partial(heads, 1, 1),
    "moves closer": partial(nears, 1),
    "moves away": partial(nears, -1),
    **{f"enters {edge}".strip(): partial(enters, edge) for edge in ("", *MARGINS)},
    **{f"exits {e}".strip(): partial(_reversed, partial(enters, e)) for e in ("", *MARGINS)},
    "jumps": partial(jumps, 0),
    "jumps left": partial(jumps, -1),
    "jumps right": partial(jumps, 1),
    "falls": falls,
    "lowers": lowers,
    "rises": partial(_reversed, lowers),
    "turns": turns,
    "returns": returns,
    "stops": stops,
    "starts": partial(_reversed, stops),
}


def during(values: Array, moment: str) -> float:
    """The typical value, or that of the first or last fifth."""
    fifth = max(len(values) // 5, 1)
    return float(np.median({"start": values[:fifth], "end": values[-fifth:]}.get(moment, values)))


def distance(track: Track) -> float:
    """The length of its way, in straight stretches so that a trembling box adds nothing."""
    corners = positions(track)[np.linspace(0, len(track) - 1, 5).round().astype(int)]
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())


def _depth(track: Track) -> Array:
    """Nearer things are larger, and stand lower in the picture."""
    return np.log(track.sides[:, 1]) + 4 * track.boxes[:, 3] / track.size[1]


# For each look, a value that is highest for the track that the rank means.
RANKS: dict[str, Callable[[Track], Array]] = {
    "fastest": lambda t: np.array([distance(t) / len(t)]),
    "slowest": lambda t: np.array([-distance(t) / len(t)]),
    "busiest": lambda t: np.array([distance(t)]),
    "largest": lambda t: t.body,
    "smallest": lambda t: -t.body,
    "nearest": _depth,
    "farthest": lambda t: -_depth(t),
    "leftmost": lambda t: -t.centres[:, 0],
    "rightmost": lambda t: t.centres[:, 0],
    "highest": lambda t: -t.centres[:, 1],
    "lowest": lambda t: t.centres[:, 1],
    "central": lambda t: -np.abs(t.centres / t.size - 0.5) @ [1, 0.3],
}
