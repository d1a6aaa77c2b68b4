"""Tracklets that are one object, though neither continues the other's path.

Some alternate in one place, as the detector's box on an object changed between two shapes. Others
are parted by a cut or an absence, so that only appearance can tell.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rcot.policy.tracks.scene import Array
from rcot.policy.tracks.sights import Tracklet, evidence, mean_look, votes
from rcot.policy.tracks.views import shared_areas

SAME_PLACE = 0.4  # the mean IoU from which two tracklets may be on one object
TOGETHER = 0.4  # two that are both detected on more of their common looks are two objects
SAME_COLOURS = 0.8  # the least cosine of the looks of two tracklets on one object
# For an object that returns: the least likeness, and the least lead over any object seen with it.
AFTER_ABSENCE = (0.88, 0.03)
AFTER_CUT = (0.79, -0.05)  # the light and the side that shows may have changed
RESIZED = 0.06  # the likeness that is lost when the log of the size changes by 1
CHOICES = 4  # how many later tracklets each one is offered


def without_doubles(tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """Merge each tracklet into a stronger one that is in its place for as long as both last."""
    kept: list[Tracklet] = []
    kept_on_look: dict[int, set[int]] = defaultdict(set)
    for weak in sorted(tracklets, key=evidence, reverse=True):
        times = range(weak[0].time, weak[-1].time + 1)
        at_same_time = sorted(set().union(*(kept_on_look[time] for time in times)))
        doubled = (index for index in at_same_time if _is_double(weak, kept[index]))
        index = next(doubled, len(kept))
        if index == len(kept):
            kept.append([])
        by_time = {sight.time: sight for sight in weak + kept[index]}
        kept[index] = [by_time[time] for time in sorted(by_time)]
        for time in times:
            kept_on_look[time].add(index)
    return kept


def reidentified(tracklets: Sequence[Tracklet], cuts: Sequence[int]) -> list[Tracklet]:
    """Join the tracklets of each object that returns. `cuts` are the looks that begin a shot."""
    if not tracklets:
        return []
    gallery = _Gallery(tracklets)
    shots = np.searchsorted(cuts, gallery.firsts, side="right")
    indices = range(len(tracklets))
    # Tracklets that show at one time are different objects, so they tell how alike those can be.
    likest_other = np.zeros(len(tracklets))
    for index in indices:
        others = gallery.seen_with(index)
        others[index] = False
        likest_other[index] = gallery.likeness(index)[others].max(initial=0)

    joins = []
    for index in indices:
        likeness = gallery.likeness(index)
        least, lead = np.where(shots[:, None] == shots[index], AFTER_ABSENCE, AFTER_CUT).T
        is_distinct = likeness > np.maximum(likest_other, likest_other[index]) + lead
        is_later = gallery.firsts > gallery.lasts[index]
        choices = np.flatnonzero(is_later & is_distinct & (likeness > least))
        joins += sorted((-likeness[later], index, later) for later in choices)[:CHOICES]

    groups = [[index] for index in indices]  # the members of a group share one list
    for _, one, other in sorted(joins):
        if not any(gallery.seen_with(member)[groups[other]].any() for member in groups[one]):
            merged = sorted(groups[one] + groups[other], key=lambda index: gallery.firsts[index])
            for member in merged:
                groups[member] = merged

    objects = []
    for index, group in enumerate(groups):
        if index == group[0]:
            objects.append([sight for member in group for sight in tracklets[member]])
    return objects


def boxes_at(tracklet: Tracklet, times: Sequence[int]) -> Array:
    """Interpolated where it was not detected."""
    seen_at = [sight.time for sight in tracklet]
    boxes = np.array([sight.box for sight in tracklet])
    return np.column_stack([np.interp(times, seen_at, column) for column in boxes.T])


class _Gallery:
    """Compares one tracklet with all. A table of every pair would not fit for a long video."""

    def __init__(self, tracklets: Sequence[Tracklet]) -> None:
        self.firsts = np.array([tracklet[0].time for tracklet in tracklets])
        self.lasts = np.array([tracklet[-1].time for tracklet in tracklets])
        self._colours = np.array([mean_look(tracklet)[1] for tracklet in tracklets], np.float32)
        self._sorts = np.array([_sort(tracklet) for tracklet in tracklets])
        self._log_sizes = np.array([_log_size(tracklet) for tracklet in tracklets])

        labels = [votes(tracklet)[0] for tracklet in tracklets]
        names = sorted(set().union(*labels))
        self._classes = np.sqrt([[shares.get(name, 0) for name in names] for shares in labels])

    def seen_with(self, index: int) -> NDArray[np.bool_]:
        return (self.firsts <= self.lasts[index]) & (self.lasts >= self.firsts[index])

    def likeness(self, index: int) -> Array:
        """Up to 1, by colours, classes and size. It is 0 for an object of another sort."""
        colours = self._colours @ self._colours[index]
        classes = self._classes @ self._classes[index]
        resized = np.abs(self._log_sizes - self._log_sizes[index])
        likeness = 0.8 * colours + 0.2 * classes - RESIZED * resized
        return np.where(self._sorts == self._sorts[index], likeness, 0)


def _is_double(weak: Tracklet, strong: Tracklet) -> bool:
    times = range(max(weak[0].time, strong[0].time), min(weak[-1].time, strong[-1].time) + 1)
    both_detected = {sight.time for sight in weak} & {sight.time for sight in strong}
    if len(both_detected) > max(TOGETHER * len(times), 2):
        return False
    if _ious(boxes_at(weak, times), boxes_at(strong, times)).mean() < SAME_PLACE:
        return False
    colours = mean_look(weak)[0] @ mean_look(strong)[0]
    return _sort(weak) == _sort(strong) and colours > SAME_COLOURS


def _sort(tracklet: Tracklet) -> str:
    """The detector confuses one animal or vehicle with another, so those go by their kind."""
    labels, kinds = votes(tracklet)
    kind = max(kinds, key=lambda name: kinds[name])
    if kind != "thing":
        return kind
    return max(labels, key=lambda name: labels[name])


def _log_size(tracklet: Tracklet) -> float:
    boxes = np.array([sight.box for sight in tracklet])
    return float(np.log(boxes[:, 2:] - boxes[:, :2]).mean())


def _ious(one: Array, other: Array) -> Array:
    shared = shared_areas(one, other)
    areas = (one[:, 2:] - one[:, :2]).prod(axis=1) + (other[:, 2:] - other[:, :2]).prod(axis=1)
    return shared / (areas - shared)
