"""The language of plans: what to find, then steps that narrow it down.

>>> str(Plan.parse("animal: dog; in front of (person: boy); first"))
'animal: dog; in front of (person: boy); first'
"""

import difflib
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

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
LINKS = ("is", "of")  # to another plan's target: the same object, or a part or belonging of it
WORDED = ("does", "looks")  # each is followed by a phrase, which is compared with pictures
RANKS = (
    *"fastest slowest busiest largest smallest nearest farthest".split(),
    *"leftmost rightmost highest lowest central".split(),
)
ORDERS = ("first", "second", "third", "last")
COUNTS = {"two": 2, "three": 3, "four": 4, "all": None}
MOMENTS = ("start", "end")
MAX_STEPS = 5
MAX_WORDS = 60  # of a query, from which a model may take phrases
MAX_LISTED = 4  # plans in a list that a model writes

_PHRASE = r"[^;:()<>\s][^;:()<>\n]{0,99}"  # up to 100 characters, with no punctuation of plans
_KIND = "|".join(KINDS)
_AND = rf"&(?= ?(?:{_KIND}) ?(?:[:;&]|$))"  # not the & of "black & white"
_SUBJECT = rf"(?P<kind>{_KIND})(?: ?: ?(?P<phrase>.*))?"
_STEP = r"(?P<name>[a-z ]+?)(?: ?\((?P<other>.*)\))?(?: ?\bat (?P<moment>start|end))?"


@dataclass(frozen=True)
class Step:
    """One step of a plan, such as `not jumps` or `behind (person) at start`."""

    name: str
    negated: bool = False
    other: "Plan | None" = None  # what a relation is to; None means the other candidates
    phrase: str = ""  # the words after `does` or `looks`
    moment: str = ""

    def __str__(self) -> str:
        words = [self.name]
        if self.negated:
            words.insert(0, "not")
        if self.name in RELATIONS + LINKS:
            words.append(f"({self.other or 'other'})")
        elif self.phrase:
            words.append(self.phrase)
        if self.moment:
            words.append(f"at {self.moment}")
        return " ".join(words)


@dataclass(frozen=True)
class Plan:
    """A subject, which is one of the `KINDS` with perhaps a phrase, and the steps after it.

    In a list, such as `person: woman & animal: dog`, `also` holds the plans after the first.
    Their targets are added to this plan's.
    """

    kind: str
    phrase: str = ""
    steps: tuple[Step, ...] = ()
    also: tuple["Plan", ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.kind}: {self.phrase}" if self.phrase else self.kind

    def __str__(self) -> str:
        first = "; ".join([self.subject, *map(str, self.steps)])
        return " & ".join([first, *map(str, self.also)])

    @staticmethod
    def parse(text: str) -> "Plan":
        """Read a plan that a model or a person wrote.

        Args:
            text: The plan, with any spacing. Its keywords may be in either case.

        Raises:
            MalformedReply: With a message that says what is wrong.

        >>> str(Plan.parse("Animal:dog ;NOT looks black&person"))
        'animal: dog; not looks black & person'
        """
        text = " ".join(text.split())
        if text.count("(") != text.count(")"):
            raise MalformedReply(f"the brackets of {text!r} do not match")
        first, *also = map(_parse_single, _split(text, _AND))
        return replace(first, also=tuple(also))


def _split(text: str, separator: str) -> list[str]:
    """The parts of the text between those matches of a pattern that are outside brackets."""
    parts = []
    start = 0
    for match in re.finditer(separator, text, re.I):
        before = text[: match.start()]
        if before.count("(") == before.count(")"):
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


def _parse_single(text: str) -> Plan:
    first, *rest = _split(text, ";")
    subject = re.fullmatch(_SUBJECT, first, re.I)
    if not subject:
        raise MalformedReply(
            f"a plan starts with one of {', '.join(KINDS)}, as in 'animal: dog', not {first!r}"
        )
    phrase = _checked(subject["phrase"]) if subject["phrase"] else ""
    steps = tuple(_parse_step(step) for step in rest if step)
    return Plan(subject["kind"].lower(), phrase, steps)


def _checked(phrase: str) -> str:
    if not re.fullmatch(_PHRASE, phrase):
        raise MalformedReply(f"{phrase!r} must be 1 to 100 characters, with none of ;:()<>")
    return phrase


def _parse_step(text: str) -> Step:
    negated = text.lower().startswith("not ")
    body = text[len("not ") :] if negated else text

    first_word, _, phrase = body.partition(" ")
    if first_word.lower() in WORDED:
        if not phrase:
            raise MalformedReply(f"{text!r} needs some words after it")
        return Step(first_word.lower(), negated, phrase=_checked(phrase))

    parts = re.fullmatch(_STEP, body, re.I)
    name = parts["name"].lower() if parts else body
    names = (*EVENTS, *RELATIONS, *LINKS, *RANKS, *ORDERS, *COUNTS, "known")
    if not parts or name not in names:
        similar = difflib.get_close_matches(name, names, n=1, cutoff=0.7)
        advice = similar[0] if similar else f"does {body}"
        raise MalformedReply(f"{text!r} is not a step; perhaps {advice!r} is meant")

    moment = (parts["moment"] or "").lower()
    if moment and name not in RELATIONS + RANKS:
        raise MalformedReply(f"{name!r} cannot be followed by 'at {moment}'")
    if negated and name in (*RANKS, *ORDERS, *COUNTS):
        raise MalformedReply(f"{name!r} cannot be negated; write 'not is (any; {name})'")
    return Step(name, negated, _parse_other(name, parts["other"]), moment=moment)


def _parse_other(name: str, bracketed: str | None) -> Plan | None:
    if name not in RELATIONS + LINKS:
        if bracketed is not None:
            raise MalformedReply(f"{name!r} takes nothing in brackets")
        return None
    if not bracketed:
        raise MalformedReply(f"{name!r} needs a plan in brackets, as in '{name} (animal: dog)'")
    if name in RELATIONS and bracketed.strip().lower() == "other":
        return None
    return Plan.parse(bracketed)


def _stretches(query: str) -> Iterator[str]:
    """Each run of the query's words that can be a phrase, as it is and without a first capital."""
    text = " ".join(query.split())
    words = list(re.finditer(r"\w+", text))[:MAX_WORDS]
    for first, last in itertools.combinations_with_replacement(words, 2):
        stretch = text[first.start() : last.end()]
        if re.fullmatch(_PHRASE, stretch) and stretch.isprintable():
            yield stretch
            yield stretch[0].lower() + stretch[1:]


@dataclass(frozen=True)
class PlanForm:
    """Every plan, as a grammar for a local model or a schema for a server. See `Form`.

    If `queries` are given, the grammar's phrases can only be stretches of their words.
    """

    queries: tuple[str, ...] = ()

    def grammar(self, limit: int) -> str:
        def either(words: Iterable[str]) -> str:
            quoted = [json.dumps(word, ensure_ascii=False) for word in words]
            return f"({' | '.join(quoted)})"

        stretches = sorted({each for query in self.queries for each in _stretches(query)})
        phrase = either(stretches) if stretches else f"/{_PHRASE}/"

        # The plan is one terminal. A lexer of several never backs up, so after "nearest " it
        # could only go on as "nearest to".
        return "\n".join(
            [
                "start: LIST",
                f'LIST: PLAN (" & " PLAN){{0,{MAX_LISTED - 1}}}',
                f'PLAN: SUBJECT ("; " STEP){{0,{MAX_STEPS}}}',
                f'SUBJECT: {either(KINDS)} (": " PHRASE)?',
                'STEP: SIMPLE | "not "? (RELATION | LINK)',
                f'RELATION: {either(RELATIONS)} " (" ("other" | INNER) ")" MOMENT?',
                f'LINK: {either(LINKS)} " (" INNER ")"',
                'INNER: SUBJECT ("; " SIMPLE){0,2}',
                f'SIMPLE: "not "? ({either((*EVENTS, "known"))} | WORDED)',
                f"  | {either(RANKS)} MOMENT? | {either((*ORDERS, *COUNTS))}",
                'WORDED: ("does " | "looks " "with "?) PHRASE',  # "without a hat" has no "with"
                f'MOMENT: " at " {either(MOMENTS)}',
                f"PHRASE: {phrase}",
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
