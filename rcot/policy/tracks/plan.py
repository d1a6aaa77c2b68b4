"""The language of plans: what to find, then steps that narrow it down.

>>> str(Plan.parse("animal: dog; in front of (person: boy); first"))
'animal: dog; in front of (person: boy); first'
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from rcot.policy.replies import MalformedReply

KINDS = ("person", "animal", "vehicle", "thing", "any")
EDGES = ("left", "right", "top", "bottom")
EVENTS = (
    *"moves still enters exits jumps falls lowers rises turns returns stops starts".split(),
    *(f"moves {way}" for way in ("left", "right", "up", "down", "closer", "away")),
    *(f"jumps {side}" for side in EDGES[:2]),
    *(f"{verb} {edge}" for verb in ("enters", "exits") for edge in EDGES),
)
RELATIONS = (
    *"crosses behind joins leaves with follows leads opposes on under".split(),
    *("in front of", "left of", "right of", "nearest to", "farthest from"),
)
RANKS = (
    *"fastest slowest busiest largest smallest nearest farthest".split(),
    *"leftmost rightmost highest lowest central".split(),
)
ORDERS = ("first", "second", "third", "last")
COUNTS = {"two": 2, "three": 3, "four": 4, "all": None}
MOMENTS = ("start", "end")
MAX_STEPS = 5

_PHRASE = r"[^;:()<>\s][^;:()<>\n]{0,99}"  # up to 100 characters, with no punctuation of plans
_SEPARATOR = r"\s*;\s*(?![^(]*\))"  # a semicolon that is not inside brackets
_SUBJECT = rf"(?P<kind>{'|'.join(KINDS)})(?:: *(?P<phrase>{_PHRASE}))?"
_RELATION_OR_RANK = r"(?P<name>[a-z ]+?)(?: \((?P<other>[^()]+)\))?(?: at (?P<moment>start|end))?"


@dataclass(frozen=True)
class Step:
    """One step of a plan, such as `not jumps` or `behind (person) at start`."""

    name: str
    negated: bool = False
    other: "Plan | None" = None  # what a relation is to; None means the other candidates
    phrase: str = ""  # the action, for `does`
    moment: str = ""

    def __str__(self) -> str:
        words = [self.name]
        if self.negated:
            words.insert(0, "not")
        if self.name in RELATIONS:
            words.append(f"({self.other or 'other'})")
        elif self.phrase:
            words.append(self.phrase)
        if self.moment:
            words.append(f"at {self.moment}")
        return " ".join(words)


@dataclass(frozen=True)
class Plan:
    """A subject, which is one of the `KINDS` with perhaps a phrase, and the steps after it."""

    kind: str
    phrase: str = ""
    steps: tuple[Step, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.kind}: {self.phrase}" if self.phrase else self.kind

    def __str__(self) -> str:
        return "; ".join([self.subject, *map(str, self.steps)])

    @staticmethod
    def parse(text: str) -> "Plan":
        first, *rest = re.split(_SEPARATOR, text.strip())
        subject = re.fullmatch(_SUBJECT, first)
        if not subject:
            raise MalformedReply(f"a plan starts with one of {', '.join(KINDS)}, not {first!r}")
        phrase = subject["phrase"] or ""
        steps = tuple(_parse_step(step) for step in rest)
        return Plan(subject["kind"], phrase.strip(), steps)


def _parse_step(text: str) -> Step:
    negated = text.startswith("not ")
    body = text.removeprefix("not ")

    action = re.fullmatch(rf"does ({_PHRASE})", body)
    if action:
        return Step("does", negated, phrase=action[1])
    if body in EVENTS or body == "known":
        return Step(body, negated)
    if text in ORDERS or text in COUNTS:  # these cannot be negated
        return Step(text)

    parts = re.fullmatch(_RELATION_OR_RANK, body)
    if parts:
        name = parts["name"]
        moment = parts["moment"] or ""
        if name in RELATIONS and parts["other"]:
            other = None if parts["other"] == "other" else Plan.parse(parts["other"])
            return Step(name, negated, other, moment=moment)
        if name in RANKS and not parts["other"] and not negated:
            return Step(name, moment=moment)
    raise MalformedReply(f"{text!r} is not a step")


class PlanForm:
    """Every plan, as a grammar for a local model or a schema for a server. See `Form`."""

    def grammar(self, limit: int) -> str:
        def either(words: Iterable[str]) -> str:
            return " | ".join(map(json.dumps, words))

        # Each is one word of the grammar, or "nearest " could only go on as "nearest to".
        timed = [f"{rank} at {moment}" for rank in RANKS for moment in MOMENTS]
        return "\n".join(
            [
                f'start: subject ("; " step){{0,{MAX_STEPS}}}',
                f'subject: ({either(KINDS)}) (": " PHRASE)?',
                f'step: simple | "not "? ({either(RELATIONS)}) " (" other ")" moment?',
                'other: "other" | subject ("; " simple){0,2}',
                f'simple: "not "? ({either((*EVENTS, "known"))} | "does " PHRASE)',
                f"  | {either((*RANKS, *timed, *ORDERS, *COUNTS))}",
                f"moment: {either(f' at {moment}' for moment in MOMENTS)}",
                f"PHRASE: /{_PHRASE}/",
            ]
        )

    def schema(self) -> dict[str, object]:
        return {
            "type": "object",
            "properties": {"plan": {"type": "string"}},
            "required": ["plan"],
            "additionalProperties": False,
        }

    def tagged(self, reply: str) -> str:
        """The plan within a server's JSON. If the server ignored the schema, its whole reply."""
        try:
            return str(json.loads(reply)["plan"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return reply
