"""Two events that a small, sparse scan cannot settle, so that a model has to look again.

A thing that *shimmers* wears a fine check for four frames. The check shows at half the video's
size, and blurs away below that. A thing that *flashes* takes another colour on one even frame, and
a scan of six has only the odd ones. The backdrop is lit for four frames around the flash, which
tells roughly when it was, and not what flashed.
"""

import random
from dataclasses import replace

from rcot.data.shapes.queries import Query
from rcot.data.shapes.scene import COLOURS, LENGTH, Event, Scene

KINDS = ("shimmers", "flashes")
SHIMMER = 4  # frames
LIGHT = 4  # frames


def with_subtle_events(scene: Scene, rng: random.Random) -> Scene:
    """The scene with one shimmer and one flash, each on any of its things.

    Args:
        scene: A scene from `make_scene`.
        rng: Chooses the things, the times and the flash's colour.

    >>> rng = random.Random(0)
    >>> [event.action for event in with_subtle_events(make_scene(rng), rng).subtle]
    ['shimmers', 'flashes']
    """
    first = rng.randrange(LENGTH - SHIMMER + 1)
    frames = range(first, first + SHIMMER)
    shimmer = Event("shimmers", _idle_thing(scene, frames, rng), frames[0], frames[-1])

    frame = rng.randrange(2, LENGTH, 2)
    used_colours = {colour for colour, _ in scene.all_looks()}
    colour = rng.choice([colour for colour in COLOURS if colour not in used_colours])
    thing = _idle_thing(scene, range(frame, frame + 1), rng)
    flash = Event("flashes", thing, frame, frame, colour=colour)

    first_lit = frame - rng.randrange(LIGHT)
    lit = [lit for lit in range(first_lit, first_lit + LIGHT) if 0 <= lit < LENGTH]
    return replace(scene, subtle=(shimmer, flash), lit=tuple(lit))


def subtle_queries(scene: Scene) -> list[Query]:
    """A query for each subtle event. Its account names no object, as a scan could not tell which.

    Args:
        scene: A scene from `with_subtle_events`.

    >>> subtle_queries(scene)[0].text
    'the one that shimmers'
    """
    queries = []
    for event in scene.subtle:
        if event.colour:
            deed = f"flashes {event.colour}"
            cue = f"{event.colour} one"
        else:
            deed = "shimmers"
            cue = "checked one"
        evidence = tuple(range(event.first, event.last + 1))
        text = f"the one that {deed}"
        queries.append(Query(text, event.action, (event.thing,), evidence, cue, f"one {deed}"))
    return queries


def _idle_thing(scene: Scene, frames: range, rng: random.Random) -> int:
    """A thing that is in view on these frames, and looks as usual. One is in no event at all."""
    idle = []
    for thing in range(len(scene.things)):
        looks_as_usual = all(scene.label(thing, frame) == scene.name(thing) for frame in frames)
        if looks_as_usual and all(scene.in_view(thing, frame) for frame in frames):
            idle.append(thing)
    return rng.choice(idle)
