"""Queries about a composite video, each with its plan and its true targets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from numpy.random import Generator

from rcot.data.composite.catalogue import Colour, CutOut
from rcot.data.composite.scene import Composite
from rcot.data.events.grammar import inflect
from rcot.data.scripts.questions import questions
from rcot.policy.tracks.plan import EDGES, ORDERS, RANKS, RELATIONS, Plan, Step

# The most queries of each kind that a scene gets.
QUOTAS = {
    "motion": 2,
    "order": 1,
    "relation": 2,
    "several": 1,
    "looks": 2,
    "absent": 1,
    "near_miss": 1,
}
# A step that is not here is not asked about. A flat picture cannot show `turns`, for one.
VERBS = {
    **{f"moves {way}": f"move {way}" for way in ("left", "right", "up", "down")},
    **{f"jumps {side}": f"jump to the {side}" for side in ("left", "right")},
    **{f"enters {edge}": f"come in from the {edge}" for edge in EDGES},
    **{f"exits {edge}": f"go out at the {edge}" for edge in EDGES},
    "moves": "move",
    "moves closer": "come towards the camera",
    "moves away": "move away from the camera",
    "still": "stay still",
    "enters": "come into view",
    "exits": "go out of view",
    "jumps": "jump",
    "falls": "fall",
    "lowers": "crouch",
    "rises": "get up",
    "returns": "turn back",
    "stops": "stop",
    "starts": "start moving",
    "crosses": "pass",
    "behind": "appear behind",
    "in front of": "appear in front of",
    "joins": "approach",
    "leaves": "move away from",
    "with": "stay next to",
    "follows": "follow",
    "leads": "go ahead of",
    "opposes": "go the opposite way to",
    "on": "ride on",
    "under": "carry",
    "left of": "stay to the left of",
    "right of": "stay to the right of",
}
ADJECTIVES = {rank: rank for rank in RANKS} | {"busiest": "most active", "central": "middle"}
# People may give either of two colours in one group as the colour of a thing.
CONFUSABLE = ["red orange pink brown", "yellow orange brown", "white gray", "gray black brown"]
CONFUSABLE += ["blue green", "green yellow", "blue gray black", "white pink"]
ALL = Step("all")


@dataclass(frozen=True)
class Query:
    """`kind` is one of the `QUOTAS`, and `targets` are indices of actors."""

    kind: str
    plan: Plan
    targets: tuple[int, ...]

    @property
    def text(self) -> str:
        noun = self.plan.phrase
        if not self.plan.steps:
            return f"the {noun}"
        step = self.plan.steps[0]
        last = self.plan.steps[-1]
        if step == ALL:
            return f"every {noun}"
        if step.name in RANKS:
            moment = f" at the {step.moment}" if step.moment else ""
            return f"the {ADJECTIVES[step.name]} {noun}{moment}"

        verb = VERBS[step.name]
        if step.name in RELATIONS:
            verb += f" the {step.other.phrase}" if step.other else " another one"
        if last.name in ORDERS:
            return f"the {last.name} {noun} to {verb}"
        predicate = f"does not {verb}" if step.negated else inflect(verb, "singular")
        article = "every" if last == ALL else "the"
        return f"{article} {noun} that {predicate}"


def draw_queries(rng: Generator, scene: Composite, objects: Sequence[CutOut]) -> list[Query]:
    """Up to ten clear queries about the scene. Absent things are drawn from `objects`."""
    visible = set(scene.visible())
    pools: dict[str, dict[str, list[Query]]] = {kind: defaultdict(list) for kind in QUOTAS}
    for query in (*_by_action(scene), *_by_looks(scene), *_absent(scene, objects)):
        if visible.issuperset(query.targets):
            pools[query.kind][_topic(query)].append(query)

    queries = []
    for kind, by_topic in pools.items():
        for topic in rng.permutation(list(by_topic))[: QUOTAS[kind]]:
            choices = by_topic[topic]
            queries.append(choices[rng.integers(len(choices))])
    return queries


def _topic(query: Query) -> str:
    """Topics are drawn evenly, so that one with many possible queries does not crowd others out."""
    steps = query.plan.steps
    if query.kind == "near_miss":
        if not steps:
            return "colour"
        return "relation" if steps[0].name in RELATIONS else "event"
    if not steps:
        return query.plan.phrase
    if steps[0].name in RANKS:
        return "rank at a moment" if steps[0].moment else "rank"
    return steps[0].name


def _by_action(scene: Composite) -> Iterator[Query]:
    sees_other = any(index >= scene.script.lookalikes for index in scene.visible())
    for plan, targets in questions(scene.script, _plan(scene.cast[0]), _plan(scene.cast[-1])):
        step = plan.steps[0]
        has_words = step.name in VERBS or step.name in RANKS
        if has_words and (sees_other or step.other is None):
            yield Query(_kind(plan, targets), plan, targets)


def _kind(plan: Plan, targets: Sequence[int]) -> str:
    name = plan.steps[0].name
    if not targets:
        return "near_miss"
    if len(targets) > 1:
        return "several"
    if plan.steps[-1].name in ORDERS:
        return "order"
    if name in ("fastest", "slowest", "busiest"):
        return "motion"
    return "relation" if name in RELATIONS + RANKS else "motion"


def _by_looks(scene: Composite) -> Iterator[Query]:
    """By name and by colour, and by a colour that nothing of that name has."""
    for cut_out in (scene.cast[0], scene.cast[-1]):
        colours_of = {
            index: actor.colours
            for index, actor in enumerate(scene.cast)
            if actor.name == cut_out.name and scene.script.present[index].any()
        }
        if len(colours_of) == 1:
            yield Query("looks", _plan(cut_out), tuple(colours_of))
        else:
            yield Query("several", _plan(cut_out, steps=(ALL,)), tuple(colours_of))

        for colour in get_args(Colour):
            fitting = [index for index in colours_of if _might_be(colour, colours_of[index])]
            if not fitting:
                yield Query("near_miss", _plan(cut_out, colour), ())
            elif len(fitting) == 1 and colours_of[fitting[0]][0] == colour:
                yield Query("looks", _plan(cut_out, colour), tuple(fitting))


def _absent(scene: Composite, objects: Iterable[CutOut]) -> Iterator[Query]:
    for cut_out in objects:
        if not any(cut_out.could_be(actor) for actor in scene.cast):
            yield Query("absent", _plan(cut_out), ())


def _might_be(colour: str, colours: Sequence[str]) -> bool:
    """Whether someone might give this colour to a thing of those, whose first is the main one."""
    is_close = any({colour, colours[0]} <= set(group.split()) for group in CONFUSABLE)
    return is_close or colour in colours


def _plan(cut_out: CutOut, colour: str = "", steps: tuple[Step, ...] = ()) -> Plan:
    phrase = cut_out.name
    if colour:
        phrase = f"{phrase} in {colour}" if cut_out.kind == "person" else f"{colour} {phrase}"
    return Plan(cut_out.kind, phrase, steps)
