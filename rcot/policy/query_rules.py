"""What the detector baseline takes from an English query's wording, by rule."""

import re
from dataclasses import dataclass

# Words that end the subject: "a boy | riding a bicycle", "the dog | on the left".
_ENDS = frozenset(
    """that which who whose whom where when while with without in on at by of to from for near
    nearest closest farthest furthest next beside behind under over above below between inside
    outside across along around towards toward into onto through is are was were has have being
    can could would will might ridden driven held worn led drawn thrown flown kept
    i you we he she they everyone someone""".split()
)
_DETERMINERS = frozenset(
    "a an the this these those some all both every each his her their its".split()
)
_NOUNS_IN_ING = frozenset(
    "thing something anything building swing ceiling duckling painting railing".split()
)
_ADJECTIVES = frozenset(
    """black white grey gray red orange yellow green blue purple pink brown silver golden dark small
    little big large tall young old fast slow and two three""".split()
)
_VAGUE = frozenset("thing things something one ones object objects item it".split())
_QUESTION = frozenset("what whatever where".split())
_PERSON = frozenset("who whoever someone somebody he she".split())
_GROUP = frozenset("all both every everyone everybody".split())
_COUNTED = r"\b(two|three|four|five|six|several) (\w+ )?(sheep|fish|deer|goldfish)$"
_PLURALS = frozenset("people men women children geese mice cattle".split())
_SINGULARS_IN_S = frozenset(
    """glasses scissors jeans trousers shorts pants skis lens canvas rhinoceros series
    species""".split()
)
_CUES = {
    "left": r"\bleft(most)?\b(?! (hand|arm|leg|foot|the|a|behind)\b)",
    "right": r"\bright(most)?\b(?! (hand|arm|leg|foot|now|behind|next|after|before)\b)",
    "top": r"\b(at|on|near) the top\b(?! of (?!the (frame|image|screen)))|\b(topmost|highest)\b",
    "bottom": r"\b(at|on|near) the bottom\b|\blowest\b",
    "middle": r"\bin the (middle|cent(er|re))\b",
    "near": r"\bin (the )?front\b(?! of)|\bforeground\b|\b(nearest|closest|nearer|closer)( to)?"
    r" (us|the (camera|viewer))\b|\b(larg|bigg)(er|est)\b",
    "far": r"\b(in|at) the (back|background|distance)\b|\b(farthest|furthest|small(er|est))\b",
    "moving": r"(?<!not )\b(mov|runn?|walk|driv|rid|rac|jump|fly|swimm?|danc|turn|roll)(ing|e?s)\b",
    "still": r"\b(parked|still|stationary|motionless|not mov(e|ing)|asleep|sleeping)\b",
}


@dataclass(frozen=True)
class Wording:
    subject: str  # the leading noun phrase; the whole query if that says nothing ("the thing")
    is_person: bool  # "who ...", "the one who ..."
    is_indirect: bool  # "what ...", "the thing that ...": its words name other things
    is_plural: bool
    cues: tuple[str, ...]  # keys of _CUES


def read_wording(query: str) -> Wording:
    text = query.lower().replace("’", "'")
    text = re.sub(r"^(please )?(find|segment|track|show( me)?|locate) ", "", text)
    words = re.findall(r"[\w'-]+|,", text)
    end = next((i for i in range(1, len(words)) if _ends_subject(words, i)), len(words))
    subject = words[:end]
    if owners := [i for i, word in enumerate(subject[:-1]) if word.endswith(("'s", "s'"))]:
        subject = ["the", *subject[owners[-1] + 1 :]]  # "the dog's owner"
    head = subject[-1] if subject else "it"
    first = words[0].removesuffix("'s") if words else ""
    asks = first in _PERSON
    vague = asks or head in _VAGUE or first in _QUESTION
    plural_noun = head in _PLURALS or bool(re.search(r"[^sui']s$", head))
    plural_noun |= bool(re.search(_COUNTED, " ".join(subject)))
    # Verbs and some singular nouns end in s too.
    plural_noun &= head not in _SINGULARS_IN_S and not {"a", "an", "one", "this"} & set(subject)
    plural_noun &= not re.search(r"\b(is|was|has)\b", " ".join(words[end : end + 2]))
    # "moving to the left" says where it goes, not where it is.
    placed = re.sub(
        r"\b(\w+ing|from|towards?)( to)?( the)? (left|right)( to( the)? \w+)?", r"\1", text
    )
    return Wording(
        subject=query if vague else " ".join(subject),
        is_person=asks or (words[end : end + 1] == ["who"] and head in _VAGUE),
        is_indirect=first in _QUESTION or head in _VAGUE - {"one", "ones"},
        is_plural=bool(_GROUP & set(subject[:2]))
        or (plural_noun and first not in _PERSON | _QUESTION),
        cues=tuple(cue for cue, pattern in _CUES.items() if re.search(pattern, placed)),
    )


def _ends_subject(words: list[str], i: int) -> bool:
    word, previous = words[i], words[i - 1]
    if word == "of" and previous in ("group", "pair", "herd", "flock", "all", "both"):
        return False
    if word in _ENDS:
        return previous not in _DETERMINERS  # "the nearest dog"
    if word in _DETERMINERS:
        return previous not in _DETERMINERS | {"of", "and"}  # "the object | the dog chases"
    if previous in _DETERMINERS | _ADJECTIVES or word in _NOUNS_IN_ING:
        return False  # "a red racing car"
    following = words[i + 1] if i + 1 < len(words) else "in"
    passive = re.search(r"\w{3}ed$", word) and following in _ENDS | _DETERMINERS
    return bool(passive or re.search(r"\w{2}ing$", word))
