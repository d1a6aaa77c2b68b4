"""Just enough English to say a phrase of wording.yaml in several ways."""

import random
import re
from typing import Literal

Form = Literal["base", "singular", "plural", "ing", "past", "many"]  # the last is a noun's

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
    cut/cut put/put set/set hit/hit quit/quit split/split read/read burst/burst win/won
    shoot/shot fight/fought bite/bit teach/taught speak/spoke steal/stole tear/tore creep/crept
    freeze/froze strike/struck pay/paid""".split()
)
_PLURALS = dict(
    pair.split("/")
    for pair in """person/people child/children sheep/sheep fish/fish deer/deer goose/geese
    mouse/mice calf/calves wolf/wolves ox/oxen knife/knives leaf/leaves human/humans""".split()
)
# Verbs that double their last letter before -ing and -ed, as in "stopping".
_DOUBLES = r"^(?:[^aeiou]*[aeiou]|squa|qui|begi|outru)[^aeiouwxy]$"
# Words that may begin a phrase, and are not inflected.
_LEADING = (
    "hardly",
    "barely",
    "scarcely",
    "never",
    "just",
    "only",
    "finally",
    "can",
    "could",
    "would",
    "might",
)


def expand(template: str, rng: random.Random) -> str:
    """The template with each {a|b} replaced by one of its alternatives, the innermost first.

    >>> expand("{go|go} {a{b|b}}", random.Random(0))
    'go ab'
    """
    while "{" in template:
        template = re.sub(r"\{([^{}]*)\}", lambda m: rng.choice(m[1].split("|")), template)
    return template


def inflect(phrase: str, form: Form) -> str:
    """The phrase with its first verb and any that is marked with *, or its last noun, in this form.

    A slot in such a place is asked for the form.

    >>> inflect("slip and *fall", "ing"), inflect("[animal: <beast>]", "many")
    ('slipping and falling', '[animal: <beast:many>]')
    """
    if form == "many":
        pattern = r"(?P<word><[\w-]+>|\w+)(?=\]?$)"
    else:
        pattern = r"(?:^|\*)(?P<opening>\[(?:words: )?)?(?P<word><[\w-]+>|\w+)"

    def inflected(match: re.Match[str]) -> str:
        opening = match.groupdict().get("opening") or ""
        return opening + _word(match["word"], form)

    return re.sub(pattern, inflected, phrase)


def tidy(text: str) -> str:
    """Mend what joining phrases leaves wrong.

    >>> tidy("a owl that does not be in front")
    'an owl that is not in front'
    """
    text = re.sub(r"\b(?:does not|doesn't|did not|didn't) be\b", "is not", text)
    text = re.sub(r"\bdo not be\b", "are not", text)
    text = re.sub(r"\bbeing (?!\w+(?:ed|en)\b|held|worn|fed|rode)(?=\w)", "", text)
    return re.sub(r"\ban? (?=(\w))", lambda m: "an " if m[1] in "aeio" else "a ", text)


def _word(word: str, form: Form) -> str:
    if word.startswith("<"):
        return f"{word[:-1]}:{form}>"
    if word in _LEADING:
        return word
    if form == "many":
        return _plural(word)
    if form == "singular":
        return _singular(word)
    if form == "ing":
        return _participle(word)
    if form == "past":
        return _past(word)
    if form == "plural" and word == "be":
        return "are"
    return word


def _plural(noun: str) -> str:
    if noun in _PLURALS:
        return _PLURALS[noun]
    if noun.endswith("man"):
        return noun.removesuffix("man") + "men"
    return _singular(noun)  # a noun's plural is spelt as a verb's singular is


def _singular(verb: str) -> str:
    irregular = {"be": "is", "have": "has"}
    if verb in irregular:
        return irregular[verb]
    if _ends_in_consonant_and_y(verb):
        return verb[:-1] + "ies"
    if verb.endswith(("s", "sh", "ch", "x", "z", "o")):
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
