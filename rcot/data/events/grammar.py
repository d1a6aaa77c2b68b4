"""Just enough English to say a phrase of wording.yaml in several ways."""

import random
import re
from typing import Literal

Tense = Literal["base", "singular", "plural", "ing", "past"]

_PAST = dict(
    pair.split("/")
    for pair in """be/was go/went come/came run/ran drive/drove ride/rode swim/swam fly/flew
    keep/kept make/made take/took get/got stand/stood sit/sat lie/lay hold/held leave/left do/did
    fall/fell have/had lead/led meet/met hide/hid begin/began grow/grew become/became draw/drew
    spring/sprang throw/threw bend/bent rise/rose spin/spun swing/swung catch/caught eat/ate
    drink/drank sing/sang write/wrote dig/dug give/gave lose/lost speed/sped slide/slid
    stride/strode sink/sank shrink/shrank sleep/slept fling/flung break/broke bring/brought
    stick/stuck feed/fed hang/hung cling/clung seek/sought flee/fled bear/bore shake/shook
    blow/blew sweep/swept kneel/knelt lay/laid withdraw/withdrew overtake/overtook outrun/outran
    cut/cut put/put set/set hit/hit quit/quit split/split read/read burst/burst win/won""".split()
)
_DOUBLES = r"^(?:[^aeiou]*[aeiou]|squa|qui|begi|outru)[^aeiouwxy]$"
_LEADING = ("hardly", "barely", "scarcely", "never", "just", "only", "can", "would")


def expand(template: str, rng: random.Random) -> str:
    """One of the template's readings.

    >>> expand("{go|go} {a{b|b}}", random.Random(0))
    'go ab'
    """
    while "{" in template:
        template = re.sub(r"\{([^{}]*)\}", lambda m: rng.choice(m[1].split("|")), template)
    return template


def inflect(phrase: str, tense: Tense) -> str:
    """The first verb, and any that is marked with *.

    >>> inflect("slip and *fall", "ing")
    'slipping and falling'
    """
    words = phrase.split()
    return " ".join(
        _verb(word.lstrip("*"), tense)
        if word.startswith("*") or (n == 0 and word not in _LEADING)
        else word
        for n, word in enumerate(words)
    )


def _verb(verb: str, tense: Tense) -> str:
    stem = verb + verb[-1] if re.match(_DOUBLES, verb) else verb
    ends_in_y = re.search(r"[^aeiou]y$", verb)
    if tense == "singular":
        regular = verb + ("es" if re.search(r"(s|sh|ch|z|o)$", verb) else "s")
        return {"be": "is", "have": "has"}.get(verb, verb[:-1] + "ies" if ends_in_y else regular)
    if tense == "ing":
        return {"be": "being", "lie": "lying"}.get(verb, re.sub(r"(?<!e)e$", "", stem) + "ing")
    if tense == "past":
        return _PAST.get(verb, verb[:-1] + "ied" if ends_in_y else stem.removesuffix("e") + "ed")
    return "are" if (verb, tense) == ("be", "plural") else verb
