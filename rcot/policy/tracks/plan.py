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

_PHRASE = r"[^;:()<>\s][^;:()<>\n]{0,99}"


@dataclass(frozen=True)
class Step:
    """`other` is what a relation is to, or None for the other candidates. `does` has a `phrase`."""

    name: str
    negated: bool = False
    other: "Plan | None" = None
    phrase: str = ""
    moment: str = ""

    def __str__(self) -> str:
        argument = f"({self.other or 'other'})" if self.name in RELATIONS else self.phrase
        words = ("not" * self.negated, self.name, argument, self.moment and f"at {self.moment}")
        return " ".join(word for word in words if word)


@dataclass(frozen=True)
class Plan:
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
        first, *rest = re.split(r"\s*;\s*(?![^(]*\))", text.strip())
        if not (found := re.fullmatch(rf"({'|'.join(KINDS)})(?:: *({_PHRASE}))?", first)):
            raise MalformedReply(f"a plan starts with one of {', '.join(KINDS)}, not {first!r}")
        return Plan(found[1], (found[2] or "").strip(), tuple(map(_step, rest)))


def _step(text: str) -> Step:
    negated, body = text.startswith("not "), text.removeprefix("not ")
    if found := re.fullmatch(rf"does ({_PHRASE})", body):
        return Step("does", negated, phrase=found[1])
    if body in (*EVENTS, "known") or text in (*ORDERS, *COUNTS):
        return Step(body, negated)
    if found := re.fullmatch(r"([a-z ]+?)(?: \(([^()]+)\))?(?: at (start|end))?", body):
        name, other, moment = found[1], found[2], found[3] or ""
        if name in RELATIONS and other:
            return Step(name, negated, None if other == "other" else Plan.parse(other), "", moment)
        if name in RANKS and not other and not negated:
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
        closed = {"required": ["plan"], "additionalProperties": False}
        return {"type": "object", "properties": {"plan": {"type": "string"}}, **closed}

    def tagged(self, reply: str) -> str:
        """A server may ignore the schema; its reply then stays."""
        try:
            return str(json.loads(reply)["plan"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return reply
