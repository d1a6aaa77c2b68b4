"""Questions about a scene, with what the event log says of each."""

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
    """One query for each event. Of every three scenes, one adds a query with several targets and
    one a query with none, so at most one query in eight has none."""
    queries = []
    for event in scene.events:
        by_name = event.action == "hides" or (event.action == "enters" and rng.random() < 0.5)
        queries.append(named(scene, scene.name(event.thing)) if by_name else about(scene, event))
    if index % 3 == 1:
        queries.append(rng.choice(several(scene)))
    if index % 3 == 2:
        queries.append(rng.choice(absent(scene, rng)))
    return queries


def about(scene: Scene, event: Event) -> Query:
    """The reasoning query that an event answers."""
    target, name = event.thing, scene.name(event.thing)
    deed = f"turns {event.colour}" if event.colour else event.action
    text, evidence = f"the one that {deed}", tuple(range(event.first, event.last + 1))
    if event.other is not None:
        target, text = event.other, f"whatever the {name} hits"
        deed = f"hits a {scene.name(target)}"
    if event.action == "enters":
        evidence = named(scene, name).evidence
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
    queries = [named(scene, scene.name(0))]
    for event in scene.events:
        if event.action == "hits" and event.other is not None:
            hit, pair = about(scene, event), (event.other, event.thing)
            queries.append(
                Query(COLLIDE, "several", pair, hit.evidence, "touching ones", hit.account)
            )
    return queries


def absent(scene: Scene, rng: random.Random) -> list[Query]:
    """Queries with no target, each of which could have been asked of another scene."""
    actions = {event.action for event in scene.events}
    looks = {scene.look(n, f)[1:] for n in range(len(scene.things)) for f in range(LENGTH)}
    missing = [f"{c} {s}" for c in COLOURS for s in OUTLINES if (c, s) not in looks]
    taken = {scene.things[0].colour} | {event.colour for event in scene.events}  # it turns back
    deeds = [f"turns {rng.choice([colour for colour in COLOURS if colour not in taken])}"]
    deeds += [action for action in ("grows", "enters") if action not in actions]
    asked = {f"the one that {deed}": f"nothing {deed}" for deed in deeds}
    if "hides" not in actions:
        hitters = {event.thing for event in scene.events if event.action == "hits"}
        others = range(len(scene.things) - 2, len(scene.things))
        name = scene.name(rng.choice([n for n in others if n not in hitters]))
        asked[f"whatever the {name} hits"] = f"a {name} hits nothing"
    queries = [Query(text, "absent", (), (), "", account) for text, account in asked.items()]
    return [*queries, named(scene, rng.choice(missing))]
