"""Queries of several hops: from an event to a thing, and from that thing to its neighbours.

"The one above the one left of the one that grows" has three. Places count as they are during the
event, so the valid keyframes are the event's.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from rcot.data.shapes.queries import Query, about
from rcot.data.shapes.scene import Scene

WAYS = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "below": (0, 1)}
# Pairs of steps, in the order in which they are taken, that training never has: the left turns.
HELD_OUT = set(itertools.pairwise(["above", "left of", "below", "right of", "above"]))
KINDS = TWO, THREE, UNSEEN = "two hops", "three hops", "unseen hops"
NARROW, WIDE = 35, 55  # degrees off the direction, within which a thing surely, or perhaps, lies
MARGIN = 1.4  # a thing that perhaps lies that way must be this many times as far


def around(scene: Scene, thing: int, way: str, frame: int) -> list[tuple[float, float, int]]:
    """All that perhaps lies that way, nearest first: its distance, its degrees off, and itself."""
    (x, y), (dx, dy), found = scene.things[thing].path[frame], WAYS[way], []
    for n, other in enumerate(scene.things):
        across, down = other.path[frame][0] - x, other.path[frame][1] - y
        off = math.degrees(math.atan2(abs(across * dy - down * dx), across * dx + down * dy))
        if n != thing and off < WIDE:
            found.append((math.hypot(across, down), off, n))
    return sorted(found)


def neighbour(scene: Scene, thing: int, way: str, frame: int) -> int | None:
    """The nearest thing in that direction; None if there is none, or people might disagree."""
    if not (found := around(scene, thing, way, frame)):
        return None
    (distance, off, nearest), *others = found
    clear = off < NARROW and all(farther > MARGIN * distance for farther, _, _ in others)
    return nearest if clear and scene.in_view(nearest, frame) else None


def follow(scene: Scene, start: Query, ways: Sequence[str]) -> Query | None:
    """`start` with these hops added, if each leads to one new thing on all its valid keyframes."""
    path, text = [*start.targets], start.text
    for way in ways:
        ends = {neighbour(scene, path[-1], way, frame) for frame in start.evidence}
        if len(ends) != 1 or (end := ends.pop()) is None or end in path:
            return None
        path, text = [*path, end], f"the one {way} {text}"
    kind = UNSEEN if tuple(ways) in HELD_OUT else KINDS[len(ways) - 1]
    return replace(
        start, text=text, kind=kind, targets=(path[-1],), path=tuple(path), ways=tuple(ways)
    )


def has_shortcut(scene: Scene, query: Query) -> bool:
    """Whether one of several steps can be skipped: the last alone may lead to the target too."""
    direct = around(scene, query.path[0], query.ways[-1], query.evidence[0])
    return len(query.ways) > 1 and any(n == query.path[-1] for _, _, n in direct[:1])


def all_hops(scene: Scene, held_out: bool) -> list[Query]:
    """Every query of two or three hops that the scene allows, and that needs each of its hops."""
    starts = [about(scene, event) for event in scene.events if event.action != "hides"]
    routes = [ways for count in (1, 2) for ways in itertools.product(WAYS, repeat=count)]
    routes = [ways for ways in routes if held_out or ways not in HELD_OUT]
    found = [query for start in starts for ways in routes if (query := follow(scene, start, ways))]
    return [query for query in found if not has_shortcut(scene, query)]
