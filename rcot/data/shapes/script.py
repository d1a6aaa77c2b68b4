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
FRAMES = range(LENGTH)


def make_scene(rng: random.Random, durations: tuple[int, ...] = DURATIONS, beat: int = 1) -> Scene:
    """Events begin on multiples of `beat`."""
    twins = rng.choice((2, 3))
    actions: list[Action] = []
    while len(set(actions)) < 2 or set(actions) == {"hits", "hides"}:  # one frame can't tell these
        actions = rng.choices(list(ACTIONS), list(ACTIONS.values()), k=2)

    everything = [(colour, shape) for colour in COLOURS for shape in OUTLINES]
    twin = rng.choice(everything)
    turned = rng.choice([colour for colour in COLOURS if colour != twin[0]])
    others = rng.sample([o for o in everything if o[0] != twin[0] and o != (turned, twin[1])], 2)
    looks = [twin] * twins + others

    events = []
    for n, action in enumerate(actions):  # event n befalls look-alike n, or is other thing n's deed
        duration = rng.choice(durations)
        first = rng.randrange(EARLIEST, LENGTH - duration + 1, beat)
        thing = n if action in ("turns", "grows") else twins + n
        other = n if action in ("hits", "hides") else None
        colour = turned if action == "turns" else None
        events.append(Event(action, thing, first, first + duration - 1, other, colour))

    # Only the places are drawn again, so that crowding biases neither the events nor their times.
    places = np.random.default_rng(rng.getrandbits(64))
    while not (things := _place(places, looks, events)):
        pass
    return Scene(things, tuple(events))


def _place(
    rng: np.random.Generator, looks: list[tuple[str, str]], events: list[Event]
) -> tuple[Thing, ...]:
    """A path for each thing, clear of the others; nothing if there is no room."""
    own = {event.thing: event for event in events}
    cast = [n for event in events for n in (event.other, event.thing) if n is not None]
    order = dict.fromkeys([*cast, *range(len(looks))])  # those with the least freedom go first
    things: dict[int, Thing] = {}
    taken: dict[int, tuple[Paths, NDArray[np.float64]]] = {}
    for n in order:
        event, radius = own.get(n), int(rng.integers(19, 22))
        reach = radius * np.array([event.scale(frame) if event else 1.0 for frame in FRAMES])
        if event and event.action == "enters":
            paths, free = _visit(rng, event, radius), np.ones(TRIES, bool)
        else:
            if event and event.other is not None:
                paths = _approach(rng, event, OUTLINES[looks[n][1]] * radius, things[event.other])
            else:
                paths = _drift(rng)
            free = (np.abs(paths - SIZE / 2).max(axis=2) + reach < SIZE / 2).all(axis=1)
        for other, (path, size) in taken.items():
            if not (event and event.other == other):
                free &= (np.abs(paths - path).max(axis=2) >= reach + size + GAP).all(axis=1)
        if not free.any():
            return ()
        taken[n] = np.rint(paths[free.argmax()]), reach
        things[n] = Thing(*looks[n], radius, tuple(map(tuple, taken[n][0].astype(int).tolist())))
    return tuple(things[n] for n in range(len(looks)))


def _drift(rng: np.random.Generator) -> Paths:
    middle, velocity = rng.uniform(20, SIZE - 20, (TRIES, 1, 2)), rng.uniform(-2, 2, (TRIES, 1, 2))
    return middle + velocity * (np.array(FRAMES)[:, None] - LENGTH / 2)


def _visit(rng: np.random.Generator, event: Event, radius: int) -> Paths:
    """In from one edge, along it for a while, and out again."""
    paths = _drift(rng).clip(radius, SIZE - radius)
    depth = radius + rng.uniform(2, 16) - 24 * np.array([event.distance(f) for f in FRAMES])
    paths[:, :, rng.integers(2)] = depth if rng.integers(2) else SIZE - depth
    return paths


def _approach(
    rng: np.random.Generator, event: Event, outline: NDArray[np.float64], other: Thing
) -> Paths:
    """Up to the other thing, or behind it, and back."""
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    still = (OUTLINES[other.shape] * other.radius).astype(np.float32)
    for contact in range(60, 0, -2):
        moved = (outline + direction * contact).astype(np.float32)
        if cv2.intersectConvexConvex(still, moved)[0] > 4:
            break
    nearest, speed = (contact, 12) if event.action == "hits" else (0, 18)
    away = np.array([min(nearest + speed * event.distance(f), contact + 30) for f in FRAMES])
    return np.broadcast_to(np.array(other.path) + away[:, None] * direction, (TRIES, LENGTH, 2))
