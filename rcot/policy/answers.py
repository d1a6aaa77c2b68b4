"""A reply to a question as an `Answer`: letters, numbers and times as models write them."""

import math
import re
import unicodedata
from collections.abc import Sequence

import regex
from num2words import num2words

from rcot.policy.replies import MalformedReply, conclusion, section, split
from rcot.trace import LETTERS, Answer, AnswerType, Segment

TAGS = ("think", "summary", "time", "caption")  # the papers' own, which are always read
_TIME = r"(\d{1,6}(?::\d\d?){0,2}(?:\.\d{1,9})?)\s*(?:s|secs?|seconds?)?"
_SPAN = re.compile(rf"[\s\[(]*(?:from )?{_TIME}\s*(?:->|[-–—~,]|to)\s*{_TIME}[\s\]).]*", re.I)
_SPACED = r"[^\W\u2e80-\u9fff\uac00-\ud7af]"  # a letter or digit of a script that has spaces
_NUMBER = re.compile(
    rf"(?<!{_SPACED})(?<![.^])"
    r"[-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:e-?\d+)?"
)
_NUMBER_WORDS = {num2words(number): str(number) for number in range(101)}
_NEGATION = re.compile(r"\b(not|none|neither|cannot|never)\b|n't\b", re.I)
# A capital that stands alone. Before an ordinary word, A and I are words themselves.
_LETTER = (
    rf"(?<!{_SPACED})(?<!['-])(?![AI]'\w|[AI] (?!(?:is|because|since|as|or|and)\b)[a-z\d])"
    rf"([A-Z])(?!{_SPACED}|')"
)


def parse_answer(
    reply: str, type_: AnswerType, options: Sequence[str] = (), tags: Sequence[str] = ()
) -> Answer:
    """Raises `MalformedReply`, unless the reply has one clear answer of that type.

    `tags` are any other sections that were asked for.
    """
    sections = read_sections(reply, tags)
    thought = section(*TAGS, *tags).sub(lambda m: m[0] if m[1].lower() == "think" else "", reply)
    reasoning, text = split(thought)
    if reasoning and not sections:
        sections = (("think", reasoning),)
    if options:
        text = read_choice(text, options)
    elif type_ in ("numerical", "regression"):
        text = f"{read_number(text):.12g}"
    elif not text:
        raise MalformedReply("the <answer> is empty")
    return Answer(text, sections, read_segments(sections))


def read_sections(reply: str, tags: Sequence[str] = ()) -> tuple[tuple[str, str], ...]:
    return tuple((tag.lower(), text.strip()) for tag, text in section(*TAGS, *tags).findall(reply))


def read_segments(sections: Sequence[tuple[str, str]]) -> tuple[Segment, ...]:
    """Each <time> that can be read, with the <caption> that follows it."""
    segments = []
    for (tag, text), (after, caption) in zip(sections, [*sections[1:], ("", "")], strict=False):
        if tag == "time" and (span := read_span(text)):
            segments.append(Segment(*span, caption if after == "caption" else ""))
    return tuple(segments)


def read_span(text: str) -> tuple[float, float] | None:
    """Seconds from "1.5-3", "1 to 3 s" or "00:01-00:03"; None if it is no span."""
    if not (match := _SPAN.fullmatch(text)):
        return None
    start, end = (
        sum(float(part) * 60**n for n, part in enumerate(reversed(time.split(":"))))
        for time in match.groups()
    )
    return (start, end) if start <= end else None


def read_choice(text: str, options: Sequence[str]) -> str:
    """The letter of the one option that the text picks."""
    letters, plain = LETTERS[: len(options)], [_plain(option) for option in options]
    exact = [a for a, option in zip(letters, options, strict=True) if option == text.strip()]
    text, concluded = _clean(text), _clean(conclusion(text))
    *before, last = re.split(r"\n\s*\n", concluded)
    opening = r"(?:\w+: )?\(?[A-Z](?:[.):]|$)"
    if before and re.match(opening, last) and not any(re.match(opening, part) for part in before):
        concluded = last  # reasoning, and then the answer in a paragraph of its own
    claim = re.split(r"(?i)\b(?:because|since)\b|(?<=\w{2})\.\s|\n\s*\n", concluded.strip())[0]
    bare = re.fullmatch(r"(?i)(?:option )?[\s(\['<]*([a-z])[\s)\]'>.:]*", claim)
    labelled = re.findall(r"(?m)(?:^|\s{2}|[,;/] ?)\(?([A-Z])[.):](?!\w)", concluded.strip())
    said = _plain(re.split(r"(?i)\b(?:because|since)\b", concluded)[0])
    mentioned = [p for p in plain if p and f" {p} " in f" {said} "]
    mentioned = [p for p in mentioned if not any(p != q and p in q for q in mentioned)]
    for found in (
        [bare[1].upper()] if bare and bare[1].upper() in letters else [],
        exact[:1],
        [letter for letter, p in zip(letters, plain, strict=True) if p and p == _plain(text)],
        labelled if re.match(r"\(?[A-Z][.):]", concluded.strip()) else [],
        [letters[plain.index(p)] for p in ("yes", "no") if p in plain and _opens(claim, p)],
        [] if _NEGATION.search(claim) else [x for x in re.findall(_LETTER, claim) if x in letters],
        []
        if _NEGATION.search(concluded)
        else [x for x in re.findall(_LETTER, concluded) if x in letters],
        [] if _negates(claim, mentioned) else [letters[plain.index(p)] for p in mentioned],
    ):
        if found:
            if len(set(found)) == 1 and found[0] in letters:
                return str(found[0])
            break
    raise MalformedReply(f"the <answer> is not one letter from A to {letters[-1]}")


def read_number(text: str) -> float:
    """The one number in the text, in digits or in words; a unit may follow it."""
    text = unicodedata.normalize("NFKC", re.sub("[²³]", "", text)).lower().replace("−", "-")
    text = conclusion(text)
    if fraction := re.fullmatch(r"(-?\d{1,15}) ?[/⁄] ?([1-9]\d{0,14})", text):
        return int(fraction[1]) / int(fraction[2])
    found = _NUMBER.findall(text) or [
        _NUMBER_WORDS[word] for word in re.findall(r"[a-z-]+", text) if word in _NUMBER_WORDS
    ]
    numbers = {float(number.replace(",", "")) for number in found}
    if len(numbers) != 1 or not math.isfinite(number := numbers.pop()):
        raise MalformedReply("the <answer> is not one number")
    return number


def _clean(text: str) -> str:
    text = re.sub(r"\\\w+|[*_`${}\"“”]", "", unicodedata.normalize("NFKC", text)).strip()
    return re.sub(r"(?i)\boption ([1-9])\b", lambda m: f"option {LETTERS[int(m[1]) - 1]}", text)


def _plain(text: str) -> str:
    return " ".join(regex.findall(r"[-+]?\w+", unicodedata.normalize("NFKC", text).casefold()))


def _opens(text: str, word: str) -> bool:
    return bool(re.match(rf"(?i){word}\s*(?:[,.!:;]|$)", text))


def _negates(text: str, options: Sequence[str]) -> bool:
    return bool(_NEGATION.search(text)) and not any(map(_NEGATION.search, options))
