"""What the detector baseline takes from a query's plan. It has no tracks to run the plan on."""

import re
from dataclasses import dataclass

from rcot.policy.tracks.plan import COUNTS, Plan
from rcot.policy.tracks.planner import Planner
from rcot.runtime.keeping import kept

_CUES = {
    "leftmost": "left",
    "rightmost": "right",
    "highest": "top",
    "lowest": "bottom",
    "central": "middle",
    "nearest": "near",
    "largest": "near",
    "farthest": "far",
    "smallest": "far",
    "moves": "moving",
    "jumps": "moving",
    "fastest": "moving",
    "still": "still",
}
_OPPOSITE = {"moving": "still", "still": "moving"}

planner = kept()(Planner.load)


@dataclass(frozen=True)
class Wording:
    subject: str  # the leading noun phrase; the whole query if that says nothing ("the thing")
    is_person: bool
    is_indirect: bool  # "what ...", "the thing that ...": its words name other things
    is_plural: bool
    cues: tuple[str, ...]  # values of _CUES

    @staticmethod
    def of(query: str, plan: Plan) -> "Wording":
        names = [step.name for step in plan.steps]
        return Wording(
            subject=_subject(query, plan),
            is_person=plan.kind == "person",
            is_indirect="known" in names and plan.kind == "any",
            is_plural=any(name in COUNTS for name in names),
            cues=_cues(plan),
        )


def _subject(query: str, plan: Plan) -> str:
    """The query up to the end of the plan's noun, or all of it if it has no such noun."""
    noun = re.split(r" (?:with|in|on|wearing) ", plan.phrase.lower())[0]
    if not noun and plan.kind != "any":
        noun = plan.kind
    text = query.lower()
    if noun in ("", "one") or noun not in text:
        return query
    return text[: text.index(noun) + len(noun)]


def _cues(plan: Plan) -> tuple[str, ...]:
    cues = []
    for step in plan.steps:
        first_word = step.name.split()[0]
        cue = _CUES.get(first_word, "")
        if step.negated:
            cue = _OPPOSITE.get(cue, "")
        if cue and cue not in cues:
            cues.append(cue)
    return tuple(cues)
