"""Queries with their plans and answers, worked out from true tracks.

A formula says of an object that something clearly holds (True), that it clearly does not (False),
or that it cannot tell (None). The margins between the two are wide, so few labels are wrong.
Distances are in heights of the object itself.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcot.policy.tracks.plan import Plan, Step
from rcot.policy.tracks.scene import Array

Verdict = bool | None

FEWEST = 4  # frames on which a target must show
MINOR = 0.15  # a rival that is this much less prominent than the target may be in doubt
MOMENTS = {"": "", "start": " at the start", "end": " at the end"}


@dataclass(frozen=True)
class TrueTrack:
    """An object on every frame of a clip.

    Args:
        boxes: A row for each frame, which is NaN where the object does not show.
        pan: How far the camera has moved it to the right, in pixels, since some frame.
        zoom: The logarithm of how much the camera has enlarged it since then.
        size: The frame's width and height.
    """

    boxes: Array
    pan: Array
    zoom: Array
    size: tuple[int, int]

    def on(self, frames: slice) -> "TrueTrack":
        return TrueTrack(self.boxes[frames], self.pan[frames], self.zoom[frames], self.size)

    def backwards(self) -> "TrueTrack":
        return self.on(slice(None, None, -1))

    def mirrored(self) -> "TrueTrack":
        x0, y0, x1, y1 = self.boxes.T
        boxes = np.column_stack([self.size[0] - x1, y0, self.size[0] - x0, y1])
        return replace(self, boxes=boxes, pan=-self.pan)

    @property
    def shown(self) -> NDArray[np.intp]:
        """The frames on which it shows."""
        return np.flatnonzero(~np.isnan(self.x))

    @property
    def always_shows(self) -> bool:
        return len(self.shown) == len(self.boxes)

    @property
    def x(self) -> Array:
        return (self.boxes[:, 0] + self.boxes[:, 2]) / 2

    @property
    def feet(self) -> Array:
        return self.boxes[:, 3]

    @property
    def widths(self) -> Array:
        return self.boxes[:, 2] - self.boxes[:, 0]

    @property
    def heights(self) -> Array:
        return self.boxes[:, 3] - self.boxes[:, 1]

    @property
    def height(self) -> float:
        return float(np.nanmedian(self.heights))

    @property
    def prominence(self) -> float:
        return float(np.nansum(self.widths * self.heights))


class Derived(NamedTuple):
    """A query, its plan, the numbers of its targets, and the group that it is reported under."""

    query: str
    plan: Plan
    objects: tuple[int, ...]
    kind: str


Tracks = Mapping[int, TrueTrack]


def _clear(yes: object, no: object) -> Verdict:
    if yes:
        return True
    return False if no else None


def _any(verdicts: Sequence[Verdict]) -> Verdict:
    return _clear(any(verdicts), None not in verdicts)


def _greatest_rise(values: Array) -> float:
    return float(np.max(values - np.minimum.accumulate(values)))


def _travel(track: TrueTrack) -> tuple[Array, Array]:
    """How far right it is on each frame that shows it: on the ground, and in the picture."""
    in_picture = track.x[track.shown] / track.height
    return in_picture - track.pan[track.shown] / track.height, in_picture


def moves_right(track: TrueTrack) -> Verdict:
    ground, picture = _travel(track)
    distance = ground[-1] - ground[0]
    goes_one_way = _greatest_rise(-ground) < 0.25 * distance
    picture_agrees = picture[-1] - picture[0] > -0.1
    never = max(_greatest_rise(ground), _greatest_rise(picture)) < 0.3
    return _clear(distance > 0.8 and goes_one_way and picture_agrees, never)


def moves_closer(track: TrueTrack) -> Verdict:
    """It grows in height and in width. A change of pose seldom does both."""
    is_whole = (track.boxes[:, 1] > 1) & (track.feet < track.size[1] - 1)
    if is_whole.sum() < max(FEWEST, len(track.shown) / 2):
        return None
    heights = np.log(track.heights[is_whole])
    unzoomed = heights - track.zoom[is_whole]
    growth = min(heights[-1] - heights[0], unzoomed[-1] - unzoomed[0])
    widths = track.widths[is_whole]
    grows = growth > 0.4 and _greatest_rise(-heights) < growth / 3 and widths[-1] > widths[0]
    return _clear(grows, max(_greatest_rise(heights), _greatest_rise(unzoomed)) < 0.1)


def still(track: TrueTrack) -> Verdict:
    ground, _ = _travel(track)
    changes_depth = moves_closer(track) or moves_closer(track.backwards())
    keeps_its_size = np.ptp(np.log(track.heights[track.shown])) < 0.12
    stays = np.ptp(ground) < 0.15 and keeps_its_size and len(ground) > len(track.x) / 2
    return _clear(stays, np.ptp(ground) > 0.8 or changes_depth)


def enters_left(track: TrueTrack) -> Verdict:
    gaps = track.boxes[track.shown, 0] / track.height
    comes_in = track.shown[0] >= 2 and gaps[0] < 0.2 and _greatest_rise(_travel(track)[1]) > 0.3
    is_cut_and_comes_in = (gaps < 0.02)[:-1] & (np.diff(gaps) > 0.02)
    starts_inside = gaps[0] > (0.8 if track.shown[0] else 0.05)
    return _clear(comes_in, starts_inside and not is_cut_and_comes_in.any())


def enters(track: TrueTrack) -> Verdict:
    """One that appears in the middle, as from behind something, is in doubt."""
    appears = None if track.shown[0] else False
    return _any([enters_left(track), enters_left(track.mirrored()), appears])


EVENTS: dict[str, tuple[str, Callable[[TrueTrack], Verdict]]] = {
    "moves right": ("moves to the right", moves_right),
    "moves left": ("moves to the left", lambda track: moves_right(track.mirrored())),
    "moves closer": ("comes toward the camera", moves_closer),
    "moves away": ("moves away from the camera", lambda track: moves_closer(track.backwards())),
    "still": ("stays in one place", still),
    "enters": ("comes into view", enters),
    "enters left": ("enters from the left", enters_left),
    "enters right": ("enters from the right", lambda track: enters_left(track.mirrored())),
    "exits": ("leaves the frame", lambda track: enters(track.backwards())),
    "exits left": ("exits on the left", lambda track: enters_left(track.backwards())),
    "exits right": ("exits on the right", lambda track: enters_left(track.backwards().mirrored())),
}


def _offsets(one: TrueTrack, other: TrueTrack) -> Array:
    """How far it is to the right of the other, on each frame with both. At 1 their boxes touch."""
    offsets = (one.x - other.x) / ((one.widths + other.widths) / 2)
    return offsets[~np.isnan(offsets)]


def crosses(one: TrueTrack, other: TrueTrack) -> Verdict:
    """One that stands while the other passes it is in doubt, and so are two at different depths."""
    offsets = _offsets(one, other)
    changes_side = (offsets > 0.8).any() and (offsets < -0.8).any()
    keeps_to_a_side = (offsets > 0.2).all() or (offsets < -0.2).all()
    alike_in_size = 0.5 < one.height / other.height < 2
    return _clear(changes_side and alike_in_size and still(one) is False, keeps_to_a_side)


def in_front_of(one: TrueTrack, other: TrueTrack) -> Verdict:
    """Their boxes overlap while its feet are the lower."""
    lower = (one.feet - other.feet) / np.maximum(one.heights, other.heights)
    lower = lower[~np.isnan(lower)]
    apart = np.abs(_offsets(one, other))
    covers = (apart < 0.6).any() and (lower[apart < 1] > 0.04).all()
    was_hidden = len(lower) and (len(lower) < min(len(one.shown), len(other.shown)))
    never = (lower[apart < 1.2] < -0.04).all() and not (was_hidden and lower.max() > 0)
    return _clear(covers, never)


def joins(one: TrueTrack, other: TrueTrack) -> Verdict:
    """It starts far from the other and ends beside it, and it is the one that moved."""
    heights = (one.heights + other.heights) / 2
    distances = (
        np.hypot(one.x - other.x, 3 * (one.feet - other.feet)) / heights
    )  # depth looks short
    distances = distances[~np.isnan(distances)]
    if len(distances) < 2:
        return False
    arrives = distances[0] > 1.4 and distances[-2:].max() < 0.7 and still(one) is False
    return _clear(arrives, _greatest_rise(-distances) < 0.3 or distances.min() > 1.5 or still(one))


RELATIONS: dict[str, tuple[str, Callable[[TrueTrack, TrueTrack], Verdict]]] = {
    "crosses": ("crosses to the other side of", crosses),
    "in front of": ("gets in front of", in_front_of),
    "behind": ("gets behind", lambda one, other: in_front_of(other, one)),
    "joins": ("goes up to", joins),
    "leaves": ("goes away from", lambda one, other: joins(one.backwards(), other.backwards())),
}

# The words, and a measure on each frame. A lead of 1 in the measure is clear.
RANKS: dict[str, tuple[str, Callable[[TrueTrack], Array]]] = {
    "leftmost": ("the leftmost {}", lambda track: -12 * track.x / track.size[0]),
    "rightmost": ("the rightmost {}", lambda track: 12 * track.x / track.size[0]),
    "central": ("the {} in the middle", lambda track: -10 * abs(track.x / track.size[0] - 0.5)),
    "largest": ("the largest {}", lambda track: 4 * np.log(track.heights)),
    "smallest": ("the smallest {}", lambda track: -3 * np.log(track.heights)),
    "nearest": ("the {} nearest the camera", lambda track: 16 * track.feet / track.size[1]),
    "farthest": ("the {} furthest back", lambda track: -16 * track.feet / track.size[1]),
}


def derive(subjects: Mapping[Plan, Tracks]) -> list[Derived]:
    """Every query about one clip that has a clear answer.

    Args:
        subjects: For each name, such as `animal: dog`, the tracks of all the objects that it fits,
            by their numbers. A name that fits one object is also the other side of relations.

    >>> derive({Plan("animal", "dog"): {1: spaniel, 2: collie}, Plan("person", "boy"): {3: boy}})
    """
    showing = {}
    for subject, tracks in subjects.items():
        showing[subject] = {number: track for number, track in tracks.items() if len(track.shown)}
    partners = {subject: tracks for subject, tracks in showing.items() if len(tracks) == 1}

    queries: list[Derived] = []
    for subject, tracks in showing.items():
        if tracks:
            queries += _events(subject, tracks)
        if len(tracks) > 1:
            queries += _orders(subject, tracks)
            queries += _ranks(subject, tracks)
            queries += _relations(subject, tracks, partners)
    return queries


def _events(subject: Plan, tracks: Tracks) -> Iterator[Derived]:
    for name, (words, formula) in EVENTS.items():
        verdicts = {number: formula(track) for number, track in tracks.items()}
        verb = name.split()[0]
        # "Exits on the left" is worth denying only if something exits.
        if verb in EVENTS and verb != name and not any(map(EVENTS[verb][1], tracks.values())):
            continue
        yield from _queries(subject, tracks, Step(name), words, verdicts, "motion")


def _relations(subject: Plan, tracks: Tracks, partners: Mapping[Plan, Tracks]) -> Iterator[Derived]:
    for partner, others in [(None, tracks), *partners.items()]:
        whom = f"the {partner.phrase}" if partner else f"another {subject.phrase}"
        for name, (words, formula) in RELATIONS.items():
            verdicts = {}
            for number, track in tracks.items():
                rest = [other for key, other in others.items() if key != number]
                if rest:  # it is not itself the partner
                    verdicts[number] = _any([formula(track, other) for other in rest])
            step = Step(name, other=partner)
            yield from _queries(subject, tracks, step, f"{words} {whom}", verdicts, "relation")

    for partner, others in partners.items():
        [(key, other)] = others.items()
        closeness = {n: _closeness(track, other) for n, track in tracks.items() if n != key}
        for moment, when in MOMENTS.items():
            query = f"the {subject.phrase} closest to the {partner.phrase}{when}"
            plan = replace(subject, steps=(Step("nearest to", other=partner, moment=moment),))
            for leader in _leader(closeness, moment):
                yield Derived(query, plan, (leader,), "relation")


def _closeness(one: TrueTrack, other: TrueTrack) -> Array:
    distances = np.hypot(one.x - other.x, one.feet - other.feet)
    return -1.5 * np.log(distances + 0.1 * other.height)


def _queries(
    subject: Plan,
    tracks: Tracks,
    step: Step,
    words: str,
    verdicts: Mapping[int, Verdict],
    kind: str,
) -> Iterator[Derived]:
    """For those of which the step holds, and for the only one of which it does not."""
    targets = tuple(number for number, verdict in verdicts.items() if verdict)
    rest = tuple(number for number, verdict in verdicts.items() if verdict is False)
    doubtful = [tracks[number] for number, verdict in verdicts.items() if verdict is None]
    if any(len(tracks[number].shown) < FEWEST for number in targets):
        return
    least = min((tracks[number].prominence for number in targets), default=0)
    if any(track.prominence > MINOR * least for track in doubtful):
        return

    if len(targets) <= 1:
        query = f"the {subject.phrase} that {words}"
        yield Derived(
            query, replace(subject, steps=(step,)), targets, kind if targets else "absent"
        )
    else:
        plan = replace(subject, steps=(step, Step("all")))
        yield Derived(f"every {subject.phrase} that {words}", plan, targets, "several")

    if targets and len(rest) == 1 and not doubtful and tracks[rest[0]].always_shows:
        plan = replace(subject, steps=(replace(step, negated=True),))
        yield Derived(f"the {subject.phrase} that never {words}", plan, rest, "negation")


def _orders(subject: Plan, tracks: Tracks) -> Iterator[Derived]:
    """Who enters or exits first, or last. An object in doubt counts as a rival."""
    for name, (words, formula) in EVENTS.items():
        if not name.startswith(("enters", "exits")):
            continue
        end = 0 if name.startswith("enters") else -1
        times = {n: track.shown[end] for n, track in tracks.items() if formula(track) is not False}
        sure = [n for n in times if formula(tracks[n]) and len(tracks[n].shown) >= FEWEST]
        if len(sure) < 2:
            continue
        for order, sign in (("first", 1), ("last", -1)):
            leader, second, *_ = sorted(times, key=lambda number: sign * times[number])
            if leader in sure and abs(times[leader] - times[second]) >= 2:
                plan = replace(subject, steps=(Step(name), Step(order)))
                yield Derived(
                    f"the {order} {subject.phrase} that {words}", plan, (leader,), "order"
                )


def _ranks(subject: Plan, tracks: Tracks) -> Iterator[Derived]:
    for name, (words, measure) in RANKS.items():
        values = {number: measure(track) for number, track in tracks.items()}
        for moment, when in MOMENTS.items():
            plan = replace(subject, steps=(Step(name, moment=moment),))
            for leader in _leader(values, moment):
                yield Derived(words.format(subject.phrase) + when, plan, (leader,), "rank")

    speeds = {n: _speeds(track) for n, track in tracks.items() if len(track.shown) >= FEWEST}
    for number, speed in speeds.items():
        rivals = [rival for key, rival in speeds.items() if key != number]
        if rivals and still(tracks[number]) is False and (speed > 1.6 * np.array(rivals)).all():
            plan = replace(subject, steps=(Step("fastest"),))
            yield Derived(f"the {subject.phrase} that moves fastest", plan, (number,), "motion")


def _speeds(track: TrueTrack) -> Array:
    """Its mean and its top speed over the ground, in its own heights and in pixels."""
    ground, _ = _travel(track)
    speeds = np.abs(ground[2:] - ground[:-2]) / (track.shown[2:] - track.shown[:-2])
    return np.outer([speeds.mean(), speeds.max()], [1, track.height]).ravel()


def _leader(values: Mapping[int, Array], moment: str) -> Iterator[int]:
    """The object, if any, that clearly leads on nine in ten frames of that part of the clip."""
    table = np.array(list(values.values()))
    count = max(table.shape[1] // 6, 2)
    part = table[:, {"": slice(None), "start": slice(count), "end": slice(-count, None)}[moment]]
    if np.isfinite(part).any(axis=1).sum() < 2:
        return
    for row, number in enumerate(values):
        best_rival = np.nan_to_num(np.delete(part, row, axis=0), nan=-np.inf).max(axis=0)
        if np.mean(part[row] - best_rival > 1) >= 0.9 and np.isfinite(table[row]).sum() >= FEWEST:
            yield number
