"""What one track's boxes say that its object does. The thresholds are rcot's own.

Lengths are in bodies (see `Track.body`). Times are in looks: the frames that were looked at.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from rcot.policy.tracks.scene import Array, Track, degree

# Each of these amounts gives its event a degree of one half.
MOVED = 0.6  # in bodies
GROWN = 0.3  # a change in the log of its size
AIRBORNE = 0.12  # above the ground, as a share of its height
SUNK = 0.4  # a fall in the log of its height
FALLEN = 0.6  # likewise

LEAP = 8  # the most looks that a jump takes from the ground to its top
DEPTH = 2.0  # one unit of `nearness` counts as so many bodies of travel
MARGINS = ("left", "top", "right", "bottom")


class Event(NamedTuple):
    """How clearly it happens, from 0 to 1, and when."""

    degree: float
    time: float


def first_true(flags: NDArray[np.bool_]) -> int:
    """The index of the first flag that is set, or 0 if none is."""
    return int(flags.argmax())


def rise(values: Array) -> tuple[float, int, int]:
    """The greatest increase, with the index at which it begins and that at which it ends."""
    end = int((values - np.minimum.accumulate(values)).argmax())
    start = int(values[: end + 1].argmin())
    return float(values[end] - values[start]), start, end


def positions(track: Track) -> Array:
    """For each look, how far it has gone across, down and towards the camera."""
    return np.column_stack([track.path, DEPTH * track.nearness])


def extent(points: Array) -> float:
    """The diagonal of the smallest box that holds the points."""
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def moves(track: Track) -> Event:
    points = positions(track)
    from_start = np.linalg.norm(points - points[0], axis=1)
    under_way = first_true(from_start >= from_start.max() / 3)
    return Event(degree(extent(points), MOVED), track.first + under_way)


def still(track: Track) -> Event:
    """A track that is seen for a moment has had no time to move, so it counts for less."""
    long_enough = min(2 * len(track) / track.length, 1)
    return Event((1 - moves(track).degree) * long_enough, track.first)


def _gains(track: Track, values: Array, half: float) -> Event:
    """The event that the values increase. If they also decrease, that counts against it."""
    gain, start, end = rise(values)
    loss, _, _ = rise(-values)
    under_way = start + first_true(values[start : end + 1] >= values[start] + gain / 3)
    return Event(degree(gain - loss / 2, half), track.first + under_way)


def heads(axis: int, sign: int, track: Track) -> Event:
    """It moves across (`axis` 0) or down (1), or the other way if `sign` is -1."""
    return _gains(track, sign * track.path[:, axis], MOVED)


def nears(sign: int, track: Track) -> Event:
    """It comes closer, or goes away if `sign` is -1."""
    return _gains(track, sign * track.nearness, GROWN)


def enters(edge: str, track: Track) -> Event:
    """It comes in by that edge of the frame, or by any if `edge` is empty."""
    body = track.body[0]
    speed = np.abs(np.diff(track.centres[:3], axis=0)).max(axis=0, initial=0)
    first_move = track.centres[min(4, len(track) - 1)] - track.centres[0]

    # These have a value for each of the MARGINS.
    near_edge = 1 / (1 + (track.margins[0] / np.tile(body / 2 + speed, 2)) ** 2)
    moves_inwards = np.tile(first_move, 2) * [1, 1, -1, -1] > 0.1 * body
    by_edge = near_edge * np.where(moves_inwards, 1, 0.3)
    if track.first == 0:  # it was there from the start, but may have been on its way in
        by_edge *= 0.5 * np.tile(track.cut[0], 2) * moves_inwards

    if edge:
        entered = by_edge[MARGINS.index(edge)]
    elif track.first == 0:
        entered = by_edge.max()
    else:  # one that begins in mid-frame came from behind something, or was missed until then
        entered = max(by_edge.max(), 0.4)

    time = float(track.first)
    if not track.cut[0].any():  # it is already wholly in view, so it came in a little earlier
        time -= 0.5
    return Event(float(entered), time)


def jumps(sign: int, track: Track) -> Event:
    """Its top goes up and down, and perhaps its feet too.

    `sign` is -1 for a jump to the left, 1 for one to the right, and 0 for any.
    """
    top_lift = _lift(track, side=1)
    feet_lift = _lift(track, side=3)
    lift = np.minimum(top_lift, 0.4 * top_lift + feet_lift)
    lift = lift * (track.confidence > 0)  # where it is hidden, its box is only a guess
    peak = first_true(lift >= 0.7 * lift.max())

    jumped = degree(lift.max(), AIRBORNE)
    if sign != 0:
        take_off = max(peak - 2, 0)
        landing = min(peak + LEAP, len(track) - 1)
        across = track.path[landing, 0] - track.path[take_off, 0]
        jumped *= degree(sign * across, MOVED / 2)
    return Event(jumped, track.first + peak)


def _lift(track: Track, side: int) -> Array:
    """For each look, how far the box's top (`side` 1) or bottom (3) is above where it is both
    shortly before and shortly after, as a share of its height."""
    times = np.arange(len(track))
    uncovered = np.flatnonzero(track.clear >= 0.6 * np.median(track.clear))  # the rest mislead
    measured_y = track.boxes[:, side] - track.camera[:, 1]
    y = np.interp(times, uncovered, measured_y[uncovered])
    height = np.interp(times, uncovered, track.sides[uncovered, 1])

    # y grows downwards, so its maximum is the lowest point.
    lowest_before = maximum_filter1d(y, LEAP + 1, mode="nearest", origin=LEAP // 2)
    lowest_after = maximum_filter1d(y, LEAP + 1, mode="nearest", origin=-LEAP // 2)
    return (np.minimum(lowest_before, lowest_after) - y) / height


def lowers(track: Track, half: float = SUNK) -> Event:
    """It loses height at its top, and not because it goes away, which would cost width too."""
    top = (track.boxes[:, 1] - track.camera[:, 1]) / np.median(track.sides[:, 1])
    shapes = np.column_stack([track.growth, top])
    sunk = [0.0]
    for time in range(1, len(track) - 1):
        before = np.median(shapes[max(time - 3 * LEAP, 0) : time], axis=0)
        after = np.median(shapes[time : time + 3], axis=0)
        width_change, height_change, top_drop = after - before
        height_lost = min(width_change, 0) - height_change
        sunk.append(min(height_lost, 1.5 * top_drop))
    under_way = first_true(np.array(sunk) >= 0.7 * max(sunk))
    return Event(degree(max(sunk), half), track.first + under_way)


def falls(track: Track) -> Event:
    """It goes down where it stands, or drops without coming nearer."""
    collapse = lowers(track, FALLEN)
    is_steep = np.ptp(track.path[:, 1]) > np.ptp(track.path[:, 0])
    if not is_steep:
        return collapse
    descent = track.path[:, 1] - 2 * DEPTH * np.abs(track.nearness)
    return max(collapse, _gains(track, descent, 2 * MOVED))


def turns(track: Track) -> Event:
    """Its box becomes wider or narrower for its height."""
    log_aspect = track.growth @ [1, -1]
    change, start, end = max(rise(log_aspect), rise(-log_aspect))
    return Event(degree(change, 0.4), track.first + (start + end) / 2)


def returns(track: Track) -> Event:
    """It goes out and comes back, along the axis on which it moves most."""
    points = positions(track)
    along_axis = points[:, np.ptp(points, axis=0).argmax()]
    detour = np.maximum(_prominences(along_axis), _prominences(-along_axis))
    return Event(degree(detour.max(), MOVED), track.first + int(detour.argmax()))


def _prominences(values: Array) -> Array:
    """How far each value is above both the least before it and the least after it."""
    least_before = np.minimum.accumulate(values)
    least_after = np.minimum.accumulate(values[::-1])[::-1]
    return np.minimum(values - least_before, values - least_after)


def stops(track: Track) -> Event:
    points = positions(track)
    to_go = np.linalg.norm(points - points[-1], axis=1)
    last_on_the_way = int(np.flatnonzero(to_go >= 0.12 * to_go.max())[-1])
    arrival = last_on_the_way + 1
    share_at_rest = (len(track) - 1 - arrival) / len(track)
    return Event(moves(track).degree * degree(share_at_rest, 0.2), track.first + arrival)


def _reversed(event: Callable[[Track], Event], track: Track) -> Event:
    """The event in the video played backwards. To exit is to enter in reverse, for example."""
    backwards = event(track.backwards)
    return Event(backwards.degree, track.length - 1 - backwards.time)


def exits(edge: str, track: Track) -> Event:
    return _reversed(partial(enters, edge), track)


EVENTS: dict[str, Callable[[Track], Event]] = {
    "moves": moves,
    "still": still,
    "moves left": partial(heads, 0, -1),
    "moves right": partial(heads, 0, 1),
    "moves up": partial(heads, 1, -1),
    "moves down": partial(heads, 1, 1),
    "moves closer": partial(nears, 1),
    "moves away": partial(nears, -1),
    "enters": partial(enters, ""),
    **{f"enters {edge}": partial(enters, edge) for edge in MARGINS},
    "exits": partial(exits, ""),
    **{f"exits {edge}": partial(exits, edge) for edge in MARGINS},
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
    """The median of the values, or of their first fifth ("start") or last fifth ("end")."""
    fifth = max(len(values) // 5, 1)
    if moment == "start":
        values = values[:fifth]
    elif moment == "end":
        values = values[-fifth:]
    return float(np.median(values))


def distance(track: Track) -> float:
    """How far it travels, in four straight stretches so that a trembling box adds nothing."""
    times = np.linspace(0, len(track) - 1, 5).round().astype(int)
    stretches = np.diff(positions(track)[times], axis=0)
    return float(np.linalg.norm(stretches, axis=1).sum())


def _depth(track: Track) -> Array:
    """Nearer things are larger, and stand lower in the picture."""
    return np.log(track.sides[:, 1]) + 4 * track.boxes[:, 3] / track.size[1]


# For each look, a value that is highest for the track that the rank means.
RANKS: dict[str, Callable[[Track], Array]] = {
    "fastest": lambda track: np.array([distance(track) / len(track)]),
    "slowest": lambda track: np.array([-distance(track) / len(track)]),
    "busiest": lambda track: np.array([distance(track)]),
    "largest": lambda track: track.body,
    "smallest": lambda track: -track.body,
    "nearest": _depth,
    "farthest": lambda track: -_depth(track),
    "leftmost": lambda track: -track.centres[:, 0],
    "rightmost": lambda track: track.centres[:, 0],
    "highest": lambda track: -track.centres[:, 1],
    "lowest": lambda track: track.centres[:, 1],
    "central": lambda track: -np.abs(track.centres / track.size - 0.5) @ [1, 0.3],
}
