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
# Verbs that double their last letter before -ing and -ed, as in "stopping".
_DOUBLES = r"^(?:[^aeiou]*[aeiou]|squa|qui|begi|outru)[^aeiouwxy]$"
# Words that may begin a phrase, and are not inflected.
_LEADING = ("hardly", "barely", "scarcely", "never", "just", "only", "can", "would")


def expand(template: str, rng: random.Random) -> str:
    """The template with each {a|b} replaced by one of its alternatives, the innermost first.

    >>> expand("{go|go} {a{b|b}}", random.Random(0))
    'go ab'
    """
    while "{" in template:
        template = re.sub(r"\{([^{}]*)\}", lambda m: rng.choice(m[1].split("|")), template)
    return template


def inflect(phrase: str, tense: Tense) -> str:
    """The phrase with its first verb, and any that is marked with *, in this tense.

    >>> inflect("slip and *fall", "ing")
    'slipping and falling'
    """
    words = []
    for position, word in enumerate(phrase.split()):
        is_first_verb = position == 0 and word not in _LEADING
        if is_first_verb or word.startswith("*"):
            word = _verb(word.lstrip("*"), tense)
        words.append(word)
    return " ".join(words)


def _verb(verb: str, tense: Tense) -> str:
    if tense == "singular":
        return _singular(verb)
    if tense == "ing":
        return _participle(verb)
    if tense == "past":
        return _past(verb)
    if tense == "plural" and verb == "be":
        return "are"
    return verb


def _singular(verb: str) -> str:
    irregular = {"be": "is", "have": "has"}
    if verb in irregular:
        return irregular[verb]
    if _ends_in_consonant_and_y(verb):
        return verb[:-1] + "ies"
    if verb.endswith(("s", "sh", "ch", "z", "o")):
        return verb + "es"
    return verb + "s"


def _participle(verb: str) -> str:
    irregular = {"be": "being", "lie": "lying"}
    if verb in irregular:
        return irregular[verb]
    stem = _stem(verb)
    if not stem.endswith("ee"):
        stem = stem.removesuffix("e")
    return stem + "ing"


def _past(verb: str) -> str:
    if verb in _PAST:
        return _PAST[verb]
    if _ends_in_consonant_and_y(verb):
        return verb[:-1] + "ied"
    return _stem(verb).removesuffix("e") + "ed"


def _stem(verb: str) -> str:
    return verb + verb[-1] if re.match(_DOUBLES, verb) else verb


def _ends_in_consonant_and_y(verb: str) -> bool:
    return re.search(r"[^aeiou]y$", verb) is not None
