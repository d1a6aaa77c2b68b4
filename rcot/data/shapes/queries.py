"""Segmentation queries about a scene, each with its true targets from the event log."""

import itertools
import random
from dataclasses import dataclass

from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES, Event, Scene

COLLIDE = "the two that collide"


@dataclass(frozen=True)
class Query:
    """`evidence` lists the frames on which the targets can be told from everything else.

    `cue` is how they look there, and `account` is what the video shows of them.
    With several hops, both are about the first thing of `path`, from which `ways` lead on.
    """

    text: str
    kind: str
    targets: tuple[int, ...]
    evidence: tuple[int, ...]
    cue: str
    account: str
    path: tuple[int, ...] = ()
    ways: tuple[str, ...] = ()


def choose_queries(scene: Scene, index: int, rng: random.Random) -> list[Query]:
    """One query for each event, and sometimes one more.

    Of every three scenes, one adds a query with several targets and one a query with none. So at
    most one query in eight has no target.

    Args:
        scene: A scene from `make_scene`.
        index: The scene's position in its split, which decides the extra query.
        rng: Chooses among the possible queries.

    >>> rng = random.Random(0)
    >>> choose_queries(make_scene(rng), 2, rng)[-1].kind
    'absent'
    """
    queries = []
    for event in scene.events:
        by_name = event.action == "hides" or (event.action == "enters" and rng.random() < 0.5)
        if by_name:
            queries.append(named(scene, scene.name(event.thing)))
        else:
            queries.append(about(scene, event))
    if index % 3 == 1:
        queries.append(rng.choice(several(scene)))
    if index % 3 == 2:
        queries.append(rng.choice(absent(scene, rng)))
    return queries


def about(scene: Scene, event: Event) -> Query:
    """The reasoning query that an event answers, such as "the one that grows".

    Args:
        scene: A scene from `make_scene`.
        event: One of `scene.events`.

    >>> scene = make_scene(random.Random(0))
    >>> len(about(scene, scene.events[0]).targets)
    1
    """
    name = scene.name(event.thing)
    if event.other is None:
        target = event.thing
        deed = f"turns {event.colour}" if event.colour else event.action
        text = f"the one that {deed}"
    else:
        target = event.other
        deed = f"hits a {scene.name(target)}"
        text = f"whatever the {name} hits"
    if event.action == "enters":
        evidence = named(scene, name).evidence
    else:
        evidence = tuple(range(event.first, event.last + 1))
    cue = scene.label(target, event.first)
    return Query(text, event.action, (target,), evidence, cue, f"a {name} {deed}")


def named(scene: Scene, name: str) -> Query:
    """The referring query for all the things that usually look like `name`."""
    targets = tuple(n for n in range(len(scene.things)) if scene.name(n) == name)
    if not targets:
        return Query(f"the {name}", "absent", (), (), name, f"there is no {name}")
    evidence = tuple(f for f in range(LENGTH) if set(targets) <= set(matching(scene, name, f)))
    if len(targets) > 1:
        return Query(f"the {name}s", "several", targets, evidence, f"{name}s", f"there are {name}s")
    return Query(f"the {name}", "referring", targets, evidence, name, f"there is a {name}")


def matching(scene: Scene, cue: str, frame: int) -> list[int]:
    """The things in clear view on the frame whose look has every word of the cue."""
    words = set(cue.removesuffix("s").split()) - {"one"}
    alike = [n for n in range(len(scene.things)) if words <= set(scene.look(n, frame))]
    return [n for n in alike if scene.in_view(n, frame)]


def several(scene: Scene) -> list[Query]:
    """Queries with more than one target: the look-alikes, and any two things that collide."""
    queries = [named(scene, scene.name(0))]
    for event in scene.events:
        if event.action == "hits" and event.other is not None:
            hit = about(scene, event)
            pair = (event.other, event.thing)
            queries.append(
                Query(COLLIDE, "several", pair, hit.evidence, "touching ones", hit.account)
            )
    return queries


def absent(scene: Scene, rng: random.Random) -> list[Query]:
    """Queries with no target, each of which could have been asked of another scene."""
    actions = {event.action for event in scene.events}
    # The look-alikes' own colour counts as used, because one that turns then turns back to it.
    used_colours: set[str | None] = {scene.things[0].colour}
    used_colours |= {event.colour for event in scene.events + scene.subtle}
    unused_colours = [colour for colour in COLOURS if colour not in used_colours]
    deeds = [f"turns {rng.choice(unused_colours)}"]
    deeds += [action for action in ("grows", "enters") if action not in actions]
    queries = [_no_target(f"the one that {deed}", f"nothing {deed}") for deed in deeds]

    if "hides" not in actions:
        hitters = {event.thing for event in scene.events if event.action == "hits"}
        last_two = range(len(scene.things) - 2, len(scene.things))  # which are not look-alikes
        name = scene.name(rng.choice([thing for thing in last_two if thing not in hitters]))
        queries.append(_no_target(f"whatever the {name} hits", f"a {name} hits nothing"))

    present = scene.all_looks()
    missing = [look for look in itertools.product(COLOURS, OUTLINES) if look not in present]
    colour, shape = rng.choice(missing)
    queries.append(named(scene, f"{colour} {shape}"))
    return queries


def _no_target(text: str, account: str) -> Query:
    return Query(text, "absent", targets=(), evidence=(), cue="", account=account)
