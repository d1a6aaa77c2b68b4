"""From boxes on single frames to tracks.

Boxes on neighbouring looks are first linked into tracklets, which are short but sure. Tracklets
are then joined across occlusions. Both go by position, so both stop at a cut; merging.py goes on.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from rcot.policy.tracks.camera import carried
from rcot.policy.tracks.scene import Array, centre
from rcot.policy.tracks.sights import Sight, Tracklet, mean_look

MATCH = 1.9  # the highest cost at which a box continues a tracklet
MARGIN = 0.25  # by which that cost must beat every rival's, or the tracklet ends there
# For each pass: the highest cost at which two tracklets are one object, and the most looks
# between them.
JOINS = ((1.5, 2), (1.9, 3), (2.3, 4), (2.6, 6), (2.8, 8), (2.8, 24))
BRIEF = 0.9  # added to the cost of joining a single box; less is added for a longer tracklet
LOOK = 7.0  # the weight of appearance against position
MEMORY = 12  # how many boxes at each end of a tracklet give its appearance


class _Ends(NamedTuple):
    """The heads (beginnings) or the tails of several tracklets, with a row for each."""

    centre: Array
    sides: Array
    speed: Array  # over the ground; NaN for a single box
    look: Array
    person: Array  # the detector's share for that class


class Linker:
    """`cameras[t]` maps the background from look t to the next, as a 3 x 3 matrix.

    `cuts` are the looks that begin a new shot. Nothing is linked across them.
    """

    def __init__(self) -> None:
        self.cameras: list[Array] = []
        self.cuts: list[int] = []
        self._all: list[Tracklet] = []
        self._live: list[Tracklet] = []  # those that reach the latest look

    def add(self, sights: Sequence[Sight], camera: Array | None, is_cut: bool = False) -> None:
        """Take the boxes of the next look, and the camera's movement since the one before."""
        if camera is not None:
            self.cameras.append(camera)
        if is_cut:
            self.cuts.append(len(self.cameras))
            self._live = []

        current = [[sight] for sight in sights]
        if self._live and current:
            costs = _costs(self._tails(self._live), self._heads(current), self.cameras[-1], 1)
            for row, column in _sure_pairs(costs):
                self._live[row].append(sights[column])
                current[column] = self._live[row]

        for tracklet in current:
            if len(tracklet) == 1:
                self._all.append(tracklet)
            if len(tracklet) > 2 * MEMORY:
                # Only the ends' appearance is used, so a long video takes little more memory.
                tracklet[-MEMORY - 1].look = np.empty(0)
        self._live = current

    def tracklets(self) -> list[Tracklet]:
        """All of them, joined. The surest joins are made first, as each tells more of how the
        object looks and moves."""
        tracklets = []
        for tracklet in self._all:
            if sum(sight.confidence for sight in tracklet) > 0.8:
                tracklets.append(tracklet)
        for limit, gap in JOINS:
            tracklets = _joined(tracklets, self._possible_joins(tracklets, limit, gap))
        return tracklets

    def _possible_joins(
        self, tracklets: list[Tracklet], limit: float, gap: int
    ) -> list[tuple[float, int, int]]:
        """Each join that costs less than `limit`: its cost, and the two tracklets' indices."""
        ending_at = defaultdict(list)
        starting_at = defaultdict(list)
        for index, tracklet in enumerate(tracklets):
            ending_at[tracklet[-1].time].append(index)
            starting_at[tracklet[0].time].append(index)

        heads_at = {}
        for start, starting in starting_at.items():
            heads_at[start] = self._heads([tracklets[index] for index in starting])

        joins = []
        for end, ending in ending_at.items():
            tails = self._tails([tracklets[index] for index in ending])
            for start in range(end + 1, end + gap + 1):
                if start in self.cuts:
                    break
                if start not in heads_at:
                    continue
                costs = _costs(tails, heads_at[start], self.between(end, start), start - end)
                for row, column in np.argwhere(costs < limit):
                    earlier = ending[row]
                    later = starting_at[start][column]
                    shorter_length = min(len(tracklets[earlier]), len(tracklets[later]))
                    cost = costs[row, column] + BRIEF / shorter_length**0.5
                    if cost < limit:
                        joins.append((cost, earlier, later))
        return joins

    def between(self, start: int, end: int) -> Array:
        """The matrix that maps the background from one look to a later one."""
        total = np.eye(3)
        for camera in self.cameras[start:end]:
            total = camera @ total
        return total

    def _heads(self, tracklets: Sequence[Tracklet]) -> _Ends:
        return self._ends([tracklet[:MEMORY] for tracklet in tracklets])

    def _tails(self, tracklets: Sequence[Tracklet]) -> _Ends:
        return self._ends([tracklet[-MEMORY:][::-1] for tracklet in tracklets])

    def _ends(self, ends: Sequence[Sequence[Sight]]) -> _Ends:
        """Each of the `ends` lists its sights from the outermost inwards."""
        boxes = np.array([sights[0].box for sights in ends])
        return _Ends(
            centre=centre(boxes),
            sides=boxes[:, 2:] - boxes[:, :2],
            speed=np.array([self._speed(sights[:4]) for sights in ends]),
            look=np.array([mean_look(sights)[0] for sights in ends]),
            person=np.array([_share_of_person(sights) for sights in ends]),
        )

    def _speed(self, sights: Sequence[Sight]) -> Array:
        """In pixels a look, with the camera's movement taken out."""
        if len(sights) == 1:
            return np.full(2, np.nan)
        first = min(sights, key=lambda sight: sight.time)
        last = max(sights, key=lambda sight: sight.time)
        if_at_rest = carried(centre(first.box), self.between(first.time, last.time))
        return (centre(last.box) - if_at_rest) / (last.time - first.time)


def _share_of_person(sights: Sequence[Sight]) -> float:
    return float(np.mean([sight.labels.get("person", 0.0) for sight in sights]))


def _joined(tracklets: list[Tracklet], joins: list[tuple[float, int, int]]) -> list[Tracklet]:
    """Make the joins, the cheapest first. Each end of a tracklet is joined at most once."""
    successors: dict[int, int] = {}
    has_predecessor: set[int] = set()
    for _, earlier, later in sorted(joins):
        if earlier not in successors and later not in has_predecessor:
            successors[earlier] = later
            has_predecessor.add(later)

    chains = []
    for first, tracklet in enumerate(tracklets):
        if first in has_predecessor:
            continue
        chain = list(tracklet)
        index = first
        while index in successors:
            index = successors[index]
            chain += tracklets[index]
        chains.append(chain)
    return chains


def _costs(tails: _Ends, heads: _Ends, camera: Array, steps: int) -> Array:
    """The cost of continuing each tail (rows) with each head (columns), `steps` looks later."""
    speeds = np.stack(np.broadcast_arrays(tails.speed[:, None], heads.speed))
    known_speeds = np.maximum(np.isfinite(speeds).sum(axis=0), 1)
    drift = steps * np.nansum(speeds, axis=0) / known_speeds
    if_at_rest = carried(tails.centre, camera)[:, None]
    body = (tails.sides.prod(axis=1)[:, None] * heads.sides.prod(axis=1)) ** 0.25

    # Where it may be now, with a penalty for the less likely guesses.
    guesses = (
        (if_at_rest + drift, 0.0),  # it went on as before
        (if_at_rest, 0.1),  # it stopped
        (tails.centre[:, None], 0.3),  # the camera follows it
    )
    misses = []
    for guess, penalty in guesses:
        misses.append(np.linalg.norm(guess - heads.centre, axis=2) / body + penalty)

    reshaped = np.abs(np.log(tails.sides[:, None] / heads.sides)) @ [0.4, 0.9]
    position_cost = (1.5 * np.min(misses, axis=0) + reshaped) / np.sqrt(steps) + 0.3 * np.log(steps)
    appearance_cost = LOOK * (1 - tails.look @ heads.look.T)
    class_cost = 1.5 * np.abs(tails.person[:, None] - heads.person)
    return position_cost + appearance_cost + class_cost


def _sure_pairs(costs: Array) -> list[tuple[int, int]]:
    """The pairs of the Hungarian assignment that are cheap, and clearly cheaper than any rival."""
    rows, columns = linear_sum_assignment(np.minimum(costs, MATCH))
    pairs = []
    for row, column in zip(rows, columns, strict=True):
        rivals = np.concatenate([np.delete(costs[row], column), np.delete(costs[:, column], row)])
        if costs[row, column] < min(MATCH, rivals.min(initial=np.inf) - MARGIN):
            pairs.append((row, column))
    return pairs
