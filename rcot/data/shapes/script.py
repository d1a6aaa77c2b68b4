"""Random scenes: two or three look-alikes, two other things, and two brief events."""

import random

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES, SIZE, Action, Event, Scene, Thing

ACTIONS: dict[Action, int] = {"turns": 5, "grows": 4, "hits": 4, "enters": 2, "hides": 1}  # odds
DURATIONS = (2, 3)  # frames
EARLIEST = 2  # a change can be seen only if some frame comes before it
GAP = 7  # pixels between things that are not meant to meet
TRIES = 64  # paths drawn at once for each thing

Paths = NDArray[np.float64]  # tries x frames x 2
Look = tuple[str, str]  # a colour and a shape
FRAMES = range(LENGTH)


def make_scene(rng: random.Random, durations: tuple[int, ...] = DURATIONS, beat: int = 1) -> Scene:
    """A random scene. Its first two or three things look alike, and it has two events.

    Args:
        rng: The same state gives the same scene.
        durations: How many frames an event may last.
        beat: Events begin on multiples of this many frames.

    >>> len(make_scene(random.Random(0)).events)
    2
    """
    twins = rng.choice((2, 3))
    actions = _choose_actions(rng)
    looks, turned_colour = _choose_looks(rng, twins)

    events = []
    # Event n happens to look-alike n, or else is done by the nth of the other things.
    for n, action in enumerate(actions):
        duration = rng.choice(durations)
        first = rng.randrange(EARLIEST, LENGTH - duration + 1, beat)
        thing = n if action in ("turns", "grows") else twins + n
        other = n if action in ("hits", "hides") else None
        colour = turned_colour if action == "turns" else None
        events.append(Event(action, thing, first, first + duration - 1, other, colour))

    # Only the places are drawn again, so that crowding biases neither the events nor their times.
    place_rng = np.random.default_rng(rng.getrandbits(64))
    while True:
        things = _place(place_rng, looks, events)
        if things:
            return Scene(things, tuple(events))


def _choose_actions(rng: random.Random) -> list[Action]:
    """Two different actions. Never "hits" with "hides", which one frame cannot tell apart."""
    while True:
        actions = rng.choices(list(ACTIONS), list(ACTIONS.values()), k=2)
        if actions[0] != actions[1] and set(actions) != {"hits", "hides"}:
            return actions


def _choose_looks(rng: random.Random, twins: int) -> tuple[list[Look], str]:
    """Each thing's look, the look-alikes first, and the colour that a look-alike may turn."""
    all_looks = [(colour, shape) for colour in COLOURS for shape in OUTLINES]
    twin_look = rng.choice(all_looks)
    twin_colour, twin_shape = twin_look
    turned_colour = rng.choice([colour for colour in COLOURS if colour != twin_colour])
    distinct_looks = [
        (colour, shape)
        for colour, shape in all_looks
        if colour != twin_colour and (colour, shape) != (turned_colour, twin_shape)
    ]
    return [twin_look] * twins + rng.sample(distinct_looks, 2), turned_colour


def _place(rng: np.random.Generator, looks: list[Look], events: list[Event]) -> tuple[Thing, ...]:
    """Each thing on a path that is clear of the others; nothing if there is no room."""
    event_of = {event.thing: event for event in events}
    things: dict[int, Thing] = {}
    reaches: dict[int, NDArray[np.float64]] = {}  # each thing's radius on each frame
    for n in _placing_order(len(looks), events):
        colour, shape = looks[n]
        event = event_of.get(n)
        partner = event.other if event else None  # the one thing that it is meant to meet
        radius = int(rng.integers(19, 22))
        reach = radius * np.array([event.scale(frame) if event else 1.0 for frame in FRAMES])

        if event and event.action == "enters":
            paths = _visit(rng, event, radius)
            usable = np.ones(TRIES, bool)
        elif event and partner is not None:
            paths = _approach(rng, event, OUTLINES[shape] * radius, things[partner])
            usable = _stay_in_view(paths, reach)
        else:
            paths = _drift(rng)
            usable = _stay_in_view(paths, reach)

        for other, placed in things.items():
            if other != partner:
                distances = np.abs(paths - np.array(placed.path)).max(axis=2)
                usable &= (distances >= reach + reaches[other] + GAP).all(axis=1)
        if not usable.any():
            return ()

        centres = np.rint(paths[usable.argmax()]).astype(int).tolist()
        things[n] = Thing(colour, shape, radius, tuple((x, y) for x, y in centres))
        reaches[n] = reach
    return tuple(things[n] for n in range(len(looks)))


def _placing_order(count: int, events: list[Event]) -> list[int]:
    """The things in events go first, because they have the least freedom."""
    order = []
    for event in events:
        if event.other is not None:
            order.append(event.other)
        order.append(event.thing)
    order += range(count)
    return list(dict.fromkeys(order))


def _stay_in_view(paths: Paths, reach: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each path, whether the whole thing is inside the picture on every frame."""
    from_centre = np.abs(paths - SIZE / 2).max(axis=2)
    return (from_centre + reach < SIZE / 2).all(axis=1)


def _drift(rng: np.random.Generator) -> Paths:
    """Slowly, in a straight line."""
    middle = rng.uniform(20, SIZE - 20, (TRIES, 1, 2))
    velocity = rng.uniform(-2, 2, (TRIES, 1, 2))
    return middle + velocity * (np.array(FRAMES)[:, None] - LENGTH / 2)


def _visit(rng: np.random.Generator, event: Event, radius: int) -> Paths:
    """In from one edge, along it for a while, and out again."""
    paths = _drift(rng).clip(radius, SIZE - radius)
    depth = radius + rng.uniform(2, 16) - 24 * np.array([event.distance(f) for f in FRAMES])
    from_top_or_left = rng.integers(2)
    axis = rng.integers(2)
    paths[:, :, axis] = depth if from_top_or_left else SIZE - depth
    return paths


def _approach(
    rng: np.random.Generator, event: Event, outline: NDArray[np.float64], other: Thing
) -> Paths:
    """Up to the other thing, or behind it, and back."""
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    still = (OUTLINES[other.shape] * other.radius).astype(np.float32)
    for contact in range(60, 0, -2):  # the distance between the centres at which the two touch
        moved = (outline + direction * contact).astype(np.float32)
        shared_area, _ = cv2.intersectConvexConvex(still, moved)
        if shared_area > 4:
            break
    if event.action == "hits":
        nearest = contact
        speed = 12
    else:
        nearest = 0
        speed = 18
    away = np.array([min(nearest + speed * event.distance(f), contact + 30) for f in FRAMES])
    return np.broadcast_to(np.array(other.path) + away[:, None] * direction, (TRIES, LENGTH, 2))
