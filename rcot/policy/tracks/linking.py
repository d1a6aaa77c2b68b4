"""From boxes on single frames to tracks: short sure runs first, then joined across occlusions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from rcot.policy.tracks.camera import carried
from rcot.policy.tracks.scene import Array, centre

MATCH = 1.9  # the highest cost at which a box continues a run
MARGIN = 0.25  # by which it must beat every rival, or the run ends there
# Pass by pass: the highest cost at which two runs are one object, and the most looks between them.
JOINS = ((1.5, 2), (1.9, 3), (2.3, 4), (2.6, 6), (2.8, 8), (2.8, 24))
BRIEF = 0.9  # added to the cost of joining a single box, and less for a longer run
LOOK = 7.0  # the weight of appearance against position
MEMORY = 12  # the boxes at each end of a run that say how it looks


@dataclass(eq=False, slots=True)
class Sight:
    """One box. `look` is of unit length; `clear` is the share that no other box covers.

    `stray` is how the ground under it moves until the next look, beyond the rest of the background.
    """

    time: int
    box: Array
    confidence: float
    labels: dict[str, float]
    look: Array
    clear: float
    stray: Array | tuple[float, float] = (0.0, 0.0)


Run = list[Sight]


class _Ends(NamedTuple):
    """Of several runs, a row for each. `speed` is over the ground, and NaN for a single box."""

    centre: Array
    sides: Array
    speed: Array
    look: Array
    person: Array


class Linker:
    """`cameras[t]` maps the background from look t to the next, as a 3 x 3 matrix."""

    def __init__(self) -> None:
        self.cameras: list[Array] = []
        self._runs: list[Run] = []
        self._live: list[Run] = []

    def add(self, sights: Sequence[Sight], camera: Array | None) -> None:
        """The next look, and the camera's movement since the one before."""
        self.cameras += [] if camera is None else [camera]
        runs: list[Run] = [[sight] for sight in sights]
        if self._live and runs:
            tails, heads = self._ends(self._live, -1), self._ends(runs, 1)
            for row, column in _sure_pairs(_costs(tails, heads, self.cameras[-1], 1)):
                self._live[row] += runs[column]
                runs[column] = self._live[row]
        for run in runs:
            if len(run) > 2 * MEMORY:  # so that a long video takes little more memory
                run[-MEMORY - 1].look = np.empty(0)
        self._runs += [run for run in runs if len(run) == 1]
        self._live = runs

    def runs(self) -> list[Run]:
        """The surest joins come first, as each tells more of how the object looks and moves."""
        runs = [run for run in self._runs if sum(sight.confidence for sight in run) > 0.8]
        for limit, gap in JOINS:
            runs = self._joined(runs, limit, gap)
        return runs

    def _joined(self, runs: list[Run], limit: float, gap: int) -> list[Run]:
        ending, starting, joins = defaultdict(list), defaultdict(list), []
        for number, run in enumerate(runs):
            ending[run[-1].time].append(number)
            starting[run[0].time].append(number)
        heads = {time: self._ends([runs[n] for n in own], 1) for time, own in starting.items()}
        for end, early in ending.items():
            tails = self._ends([runs[n] for n in early], -1)
            for start in heads.keys() & range(end + 1, end + gap + 1):
                costs = _costs(tails, heads[start], self.between(end, start), start - end)
                for row, column in np.argwhere(costs < limit):
                    i, j = early[row], starting[start][column]
                    doubt = BRIEF / min(len(runs[i]), len(runs[j])) ** 0.5
                    if (cost := costs[row, column] + doubt) < limit:
                        joins.append((cost, i, j))
        following, continued = dict[int, int](), set[int]()
        for _, i, j in sorted(joins):
            if i not in following and j not in continued:
                following[i] = j
                continued.add(j)
        joined = []
        for number in sorted(set(range(len(runs))) - continued):
            joined.append(list(runs[number]))
            while number in following:
                joined[-1] += runs[number := following[number]]
        return joined

    def between(self, start: int, end: int) -> Array:
        total = np.eye(3)
        for camera in self.cameras[start:end]:
            total = camera @ total
        return total

    def _ends(self, runs: Sequence[Run], side: int) -> _Ends:
        """Their heads if `side` is 1, and their tails if it is -1."""
        rows = []
        for run in runs:
            near = run[:MEMORY] if side > 0 else run[: -MEMORY - 1 : -1]
            first, last = sorted((near[0], near[:4][-1]), key=lambda sight: sight.time)
            rest = carried(centre(first.box), self.between(first.time, last.time))
            speed = (centre(last.box) - rest) / (last.time - first.time or np.nan)
            look = np.array([s.clear + 0.1 for s in near]) @ np.array([s.look for s in near])
            person = np.mean([sight.labels.get("person", 0.0) for sight in near])
            box = near[0].box
            rows.append(
                (centre(box), box[2:] - box[:2], speed, look / np.linalg.norm(look), person)
            )
        return _Ends(*map(np.array, zip(*rows, strict=True)))


def _costs(tails: _Ends, heads: _Ends, camera: Array, steps: int) -> Array:
    """For each tail (rows) to go on as each head (columns), so many looks later."""
    speeds = np.stack(np.broadcast_arrays(tails.speed[:, None], heads.speed))
    drift = steps * np.nansum(speeds, axis=0) / np.maximum(np.isfinite(speeds).sum(axis=0), 1)
    rest = carried(tails.centre, camera)[:, None]
    body = (tails.sides.prod(axis=1)[:, None] * heads.sides.prod(axis=1)) ** 0.25
    # It went on as before; or it stopped; or the camera follows it.
    guesses = ((rest + drift, 0.0), (rest, 0.1), (tails.centre[:, None], 0.3))
    missed = [np.linalg.norm(at - heads.centre, axis=2) / body + odd for at, odd in guesses]
    reshaped = np.abs(np.log(tails.sides[:, None] / heads.sides)) @ [0.4, 0.9]
    place = (1.5 * np.min(missed, axis=0) + reshaped) / np.sqrt(steps) + 0.3 * np.log(steps)
    unlike = LOOK * (1 - tails.look @ heads.look.T)
    return place + unlike + 1.5 * np.abs(tails.person[:, None] - heads.person)


def _sure_pairs(costs: Array) -> list[tuple[int, int]]:
    pairs = []
    for row, column in zip(*linear_sum_assignment(np.minimum(costs, MATCH)), strict=True):
        rivals = np.r_[np.delete(costs[row], column), np.delete(costs[:, column], row), np.inf]
        if costs[row, column] < min(MATCH, rivals.min() - MARGIN):
            pairs.append((row, column))
    return pairs
