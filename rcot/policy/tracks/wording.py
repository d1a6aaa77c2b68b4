"""The words of a plan that are compared with pictures."""

import re
from dataclasses import dataclass

from rcot.policy.tracks.colours import colours_in
from rcot.policy.tracks.plan import WORDED, Plan, Step

SMALL = set("small little tiny baby young child kid toddler puppy kitten calf foal lamb".split())
SMALL |= set("piglet duckling chick cub children puppies calves babies".split())
LARGE = set("big large huge giant adult grown".split())
ADJECTIVES = "big large small little tiny tall short dark light bright plain and".split()
# What follows the noun, as in "man in a cap" and "man wearing a cap".
_AFTER_NOUN = r" (?:with|without|in|on|of|at|that|who|which|whose|dressed|\w{3,}ing(?= \w+ ))\b"


@dataclass(frozen=True)
class Wording:
    """For `animal: white dog with patches; does sleeping`, the `noun` is "dog".

    >>> Wording.of(Plan.parse("animal: white dog with patches")).noun
    'dog'
    """

    kind: str  # as a word for SigLIP
    noun: str
    phrase: str
    steps: tuple[Step, ...]  # `does` and `looks`

    @staticmethod
    def of(plan: Plan) -> "Wording":
        kind = "thing" if plan.kind == "any" else plan.kind
        phrase = plan.phrase.lower() or kind
        head = re.split(_AFTER_NOUN, phrase + " ")[0].split()
        nouns = [word for word in head[:-1] if word not in ADJECTIVES and not colours_in(word)]
        steps = tuple(step for step in plan.steps if step.name in WORDED)
        return Wording(kind, " ".join(nouns + head[-1:]), phrase, steps)

    @property
    def is_named(self) -> bool:
        """Whether it says more than its kind does."""
        return self.noun != self.kind

    @property
    def size(self) -> int:
        """-1 if it names something small or young for its kind, 1 if large, and otherwise 0."""
        head = re.split(_AFTER_NOUN, self.phrase + " ")[0].split()
        words = {*head, *(word.removesuffix("s") for word in head)}
        return bool(words & LARGE) - bool(words & SMALL)

    @property
    def description(self) -> str:
        """All that it says of the target, without what it denies."""
        return " ".join([self.phrase, *(step.phrase for step in self.steps if not step.negated)])
