"""A reply to a question as an `Answer`: letters, numbers and times as models write them."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import regex

from rcot.policy.numbers import read_number
from rcot.policy.replies import MalformedReply, conclusion, section, split
from rcot.trace import LETTERS, Answer, AnswerType, Segment

TAGS = ("think", "summary", "time", "caption")  # the papers' own, which are always read
_TIME = r"(\d{1,6}(?::\d\d?){0,2}(?:\.\d{1,9})?)\s*(?:s|secs?|seconds?)?"
_SPAN = re.compile(rf"[\s\[(]*(?:from )?{_TIME}\s*(?:->|[-–—~,]|to)\s*{_TIME}[\s\]).]*", re.I)
_SPACED = r"[^\W\u2e80-\u9fff\uac00-\ud7af]"  # a letter or digit of a script that has spaces
_BECAUSE = r"\b(?:because|since)\b"
_NEGATION = re.compile(r"\b(not|none|neither|cannot|never)\b|n't\b", re.I)
# A capital that stands alone. Before an ordinary word, A and I are words themselves.
_LETTER = (
    rf"(?<!{_SPACED})(?<!['-])(?![AI]'\w|[AI] (?!(?:is|because|since|as|or|and)\b)[a-z\d])"
    rf"([A-Z])(?!{_SPACED}|')"
)


def parse_answer(
    reply: str, type_: AnswerType, options: Sequence[str] = (), tags: Sequence[str] = ()
) -> Answer:
    """The reply's answer and sections. Raises `MalformedReply` unless it has one clear answer.

    Args:
        reply: The model's whole text.
        type_: The kind of answer that the question wants.
        options: The choices, if it is multiple choice.
        tags: Any sections that were asked for besides the papers' own.

    >>> parse_answer("<answer>a dog</answer>", "multiple choice", ["a cat", "a dog"]).value
    'B'
    """
    sections = read_sections(reply, tags)

    def keep_only_thought(match: re.Match[str]) -> str:
        return match[0] if match[1].lower() == "think" else ""

    reasoning, text = split(section(*TAGS, *tags).sub(keep_only_thought, reply))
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
    """Each section's tag and text, in order."""
    return tuple((tag.lower(), text.strip()) for tag, text in section(*TAGS, *tags).findall(reply))


def read_segments(sections: Sequence[tuple[str, str]]) -> tuple[Segment, ...]:
    """Each <time> that can be read, with the <caption> that follows it."""
    segments = []
    for (tag, text), (next_tag, next_text) in itertools.pairwise([*sections, ("", "")]):
        span = read_span(text) if tag == "time" else None
        if span:
            caption = next_text if next_tag == "caption" else ""
            segments.append(Segment(*span, caption))
    return tuple(segments)


def read_span(text: str) -> tuple[float, float] | None:
    """Seconds from "1.5-3", "1 to 3 s" or "00:01-00:03"; None if it is no span."""
    match = _SPAN.fullmatch(text)
    if not match:
        return None
    start, end = map(_seconds, match.groups())
    return (start, end) if start <= end else None


def _seconds(time: str) -> float:
    parts = reversed(time.split(":"))  # seconds, then any minutes and hours
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def read_choice(text: str, options: Sequence[str]) -> str:
    """The letter of the one option that the text picks. Raises `MalformedReply` if there is none.

    >>> read_choice("The answer is (B), because it barks.", ["a cat", "a dog"])
    'B'
    """
    letters = LETTERS[: len(options)]
    # The clearest reading that finds anything decides, even if it finds two letters.
    picked = next((set(reading) for reading in _readings(text, options) if reading), set())
    if len(picked) != 1 or not picked <= set(letters):
        raise MalformedReply(f"the <answer> is not one letter from A to {letters[-1]}")
    return picked.pop()


def _readings(text: str, options: Sequence[str]) -> Iterator[list[str]]:
    """The letters that the text picks by each way of reading it, from the clearest way down."""
    letters = LETTERS[: len(options)]
    plain_options = [_plain(option) for option in options]
    concluded = _last_paragraph_if_answer(_clean(conclusion(text)))
    claim = re.split(rf"(?i){_BECAUSE}|(?<=\w{{2}})\.\s|\n\s*\n", concluded.strip())[0]

    def letter_of(plain_option: str) -> str:
        return letters[plain_options.index(plain_option)]

    # A letter alone: "(b)"
    bare = re.fullmatch(r"(?i)(?:option )?[\s(\['<]*([a-z])[\s)\]'>.:]*", claim)
    if bare and bare[1].upper() in letters:
        yield [bare[1].upper()]

    # An option's own text, exactly or but for case and punctuation
    if text.strip() in options:
        yield [letters[options.index(text.strip())]]
    whole = _plain(_clean(text))
    if whole:
        yield [letters[n] for n, option in enumerate(plain_options) if option == whole]

    # Letters as labels: "B. a bicycle"
    if re.match(r"\(?[A-Z][.):]", concluded.strip()):
        yield re.findall(r"(?m)(?:^|\s{2}|[,;/] ?)\(?([A-Z])[.):](?!\w)", concluded.strip())

    # "Yes, it does."
    for word in ("yes", "no"):
        if word in plain_options and re.match(rf"(?i){word}\s*(?:[,.!:;]|$)", claim):
            yield [letter_of(word)]

    # A letter within a sentence: "I think it is B"
    for passage in (claim, concluded):
        if not _NEGATION.search(passage):
            yield [letter for letter in re.findall(_LETTER, passage) if letter in letters]

    # An option's text within a sentence: "It is the red square."
    mentioned = _mentioned(plain_options, re.split(rf"(?i){_BECAUSE}", concluded)[0])
    if not _NEGATION.search(claim) or any(map(_NEGATION.search, mentioned)):
        yield [letter_of(option) for option in mentioned]


def _last_paragraph_if_answer(text: str) -> str:
    """A model may reason, and then give its letter in a paragraph of its own."""
    *earlier, last = re.split(r"\n\s*\n", text)
    opens_with_letter = re.compile(r"(?:\w+: )?\(?[A-Z](?:[.):]|$)").match
    if opens_with_letter(last) and not any(map(opens_with_letter, earlier)):
        return last
    return text


def _mentioned(plain_options: Sequence[str], text: str) -> list[str]:
    """The options whose words are in the text, but for those that are part of another such."""
    said = f" {_plain(text)} "
    present = [option for option in plain_options if option and f" {option} " in said]
    return [
        option
        for option in present
        if not any(option != other and option in other for other in present)
    ]


def _clean(text: str) -> str:
    """Without Markdown or LaTeX, and with "option 2" as "option B"."""
    text = re.sub(r"\\\w+|[*_`${}\"“”]", "", unicodedata.normalize("NFKC", text)).strip()
    return re.sub(r"(?i)\boption ([1-9])\b", lambda m: f"option {LETTERS[int(m[1]) - 1]}", text)


def _plain(text: str) -> str:
    """Only the words, in lower case."""
    return " ".join(regex.findall(r"[-+]?\w+", unicodedata.normalize("NFKC", text).casefold()))
