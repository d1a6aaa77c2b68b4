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
        text, noun = query.lower(), re.split(r" (?:with|in|on|wearing) ", plan.phrase.lower())[0]
        noun = "" if noun == "one" else noun or plan.kind.removeprefix("any")
        names = [step.name for step in plan.steps]
        cues = ((_CUES.get(step.name.split()[0], ""), step.negated) for step in plan.steps)
        meant = (_OPPOSITE.get(cue) if negated else cue for cue, negated in cues)
        return Wording(
            subject=text[: text.index(noun) + len(noun)] if noun and noun in text else query,
            is_person=plan.kind == "person",
            is_indirect="known" in names and plan.kind == "any",
            is_plural=any(name in COUNTS for name in names),
            cues=tuple(dict.fromkeys(filter(None, meant))),
        )
