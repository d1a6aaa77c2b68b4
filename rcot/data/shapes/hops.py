"""Queries of several hops: from an event to a thing, and from that thing to its neighbours.

"The one above the one left of the one that grows" has three. Positions are taken during the
event, so the valid keyframes are the event's frames.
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
TWO = "two hops"
THREE = "three hops"
UNSEEN = "unseen hops"
KINDS = (TWO, THREE, UNSEEN)
NARROW = 35  # a thing within this many degrees of a direction surely lies that way
WIDE = 55  # and one within this many perhaps does
MARGIN = 1.4  # a thing that perhaps lies that way must be this many times as far as the nearest


def around(scene: Scene, thing: int, way: str, frame: int) -> list[tuple[float, float, int]]:
    """The things that perhaps lie that way, nearest first, as (distance, degrees off, thing)."""
    x, y = scene.things[thing].path[frame]
    dx, dy = WAYS[way]
    candidates = []
    for number, other in enumerate(scene.things):
        across = other.path[frame][0] - x
        down = other.path[frame][1] - y
        sideways = abs(across * dy - down * dx)
        forwards = across * dx + down * dy
        degrees_off = math.degrees(math.atan2(sideways, forwards))
        if number != thing and degrees_off < WIDE:
            candidates.append((math.hypot(across, down), degrees_off, number))
    return sorted(candidates)


def neighbour(scene: Scene, thing: int, way: str, frame: int) -> int | None:
    """The nearest thing in that direction; None if there is none, or people might disagree."""
    candidates = around(scene, thing, way, frame)
    if not candidates:
        return None
    distance, degrees_off, nearest = candidates[0]
    others_are_far = all(farther > MARGIN * distance for farther, _, _ in candidates[1:])
    if degrees_off < NARROW and others_are_far and scene.in_view(nearest, frame):
        return nearest
    return None


def follow(scene: Scene, start: Query, ways: Sequence[str]) -> Query | None:
    """`start` with these hops added, if each leads to one new thing on all its valid keyframes."""
    path = list(start.targets)
    text = start.text
    for way in ways:
        ends = {neighbour(scene, path[-1], way, frame) for frame in start.evidence}
        if len(ends) != 1:
            return None
        end = ends.pop()
        if end is None or end in path:
            return None
        path.append(end)
        text = f"the one {way} {text}"
    kind = UNSEEN if tuple(ways) in HELD_OUT else KINDS[len(ways) - 1]
    return replace(
        start, text=text, kind=kind, targets=(path[-1],), path=tuple(path), ways=tuple(ways)
    )


def has_shortcut(scene: Scene, query: Query) -> bool:
    """Whether one of several steps can be skipped: the last alone may lead to the target too."""
    direct = around(scene, query.path[0], query.ways[-1], query.evidence[0])
    if len(query.ways) < 2 or not direct:
        return False
    _, _, nearest = direct[0]
    return nearest == query.path[-1]


def all_hops(scene: Scene, held_out: bool) -> list[Query]:
    """Every query of two or three hops that the scene allows, and that needs each of its hops.

    Args:
        scene: A scene from `make_scene`.
        held_out: Whether to include the pairs of steps that training never has (`HELD_OUT`).

    >>> queries = all_hops(make_scene(random.Random(0)), held_out=False)
    >>> any(query.kind == UNSEEN for query in queries)
    False
    """
    routes = [*itertools.product(WAYS, repeat=1), *itertools.product(WAYS, repeat=2)]
    if not held_out:
        routes = [ways for ways in routes if ways not in HELD_OUT]
    queries = []
    for event in scene.events:
        if event.action == "hides":
            continue
        start = about(scene, event)
        for ways in routes:
            query = follow(scene, start, ways)
            if query and not has_shortcut(scene, query):
                queries.append(query)
    return queries
