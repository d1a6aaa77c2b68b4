"""The one number in an answer, whether it is written in digits, in words or in LaTeX.

text2num reads the words, and math-verify's parser (latex2sympy2-extended) reads the LaTeX. Left to
themselves both guess: math-verify takes "2 or 3" for 3 and "4\\,200" for 204, and text2num takes
"hundreds" for 100. So this file picks out the stretch of text that is the number, and refuses the
answer if anything around that stretch could change its value.
"""

import itertools
import math
import re
import unicodedata
from decimal import Decimal

from text_to_num import alpha2digit

from rcot.policy.replies import MalformedReply, conclusion

MAX_LENGTH = 60  # characters in one number
MAX_MENTIONS = 10  # of it; a reply with more is going round in circles
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}

_SPACED = r"[^\W\u2e80-\u9fff\uac00-\ud7af]"  # a letter or digit of a script that has spaces
_DECIMAL = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
_TERM = rf"(?:(?:{_DECIMAL} ?)?(?:\\pi\b|\\sqrt\{{{_DECIMAL}\}})|{_DECIMAL})"
_FRACTION = rf"(?:\d+ ?)?\\frac\{{-?{_TERM}\}}\{{{_TERM}\}}|{_TERM} ?/ ?{_TERM}"
_POWER = rf"(?:{_DECIMAL} ?\\times ?)?{_DECIMAL}\^\{{[-+]?\d{{1,3}}\}}"
_PLAIN = rf"{_DECIMAL}(?:[eE][-+]?\d{{1,3}}(?!\d))?"
_NUMBER = re.compile(
    rf"(?<!{_SPACED})(?<![A-Za-z]-)"  # B2 and COVID-19 are names
    rf"(?P<sign>[-+]?)(?P<value>{_FRACTION}|{_POWER}|(?!{_TERM} ?\\[ps]){_PLAIN}|{_TERM})"
    rf"(?P<scales>(?:[ -](?i:{'|'.join(SCALES)})\b)*)"
)

_SMALL_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b"
)
_LARGE_WORD = r"(?:hundred|thousand|million|billion)\b"
_WORDS = re.compile(
    rf"\b{_SMALL_WORD}(?:[ -](?:{_SMALL_WORD}|{_LARGE_WORD})"
    rf"|(?:(?<=dred)|(?<=sand)|(?<=lion))(?:,| and) {_SMALL_WORD})*"
    rf"(?: point(?: {_SMALL_WORD})+)?",
    re.IGNORECASE,
)
# "One" is a pronoun in "the red one", and a number in "there is one". Elsewhere it may be either.
_PRONOUN = re.compile(
    r"(?i)\b(?:the|this|that|each|which)(?: (?!(?:is|was|has) )[a-z]+)? one\b(?! (?:or|and|to) )"
)
_LEADS_TO_A_COUNT = re.compile(
    r"(?i)(?:^|[:(.,=-]|\b(?:is|are|was|were|be|has|have|had|sees?|shows?|count|only|just|exactly|about"
    r"|approximately|so|minus|negative)|'s)\W*$"
)

# What makes a number a bound, a denial, or a part of something that was not read.
_UNCLEAR_BEFORE = re.compile(
    r"(?:\b(?:not|no|never|than|at least|at most|up to|point|sqrt|root of|log|ln)|n't"
    r"|(?:^|\b(?:is|are|just|well) )(?:over|under|above|below))(?: be| exactly| about)?[ (]*$"
    r"|[-+/^] ?\(?$|(?:\.|\d,)$",
    re.IGNORECASE,
)
_UNCLEAR_AFTER = re.compile(
    r"[kKMB]\b|[eE][-+]?\d|[+^]|\.\.|(?i:bn\b| ?(?:squared|cubed|factorial|pi)\b"
    r"|[ -](?:first|third|(?:four|fif|six|seven|eigh|nin|ten|twelf|\w+(?:teen|tie|red|sand))th)s?\b"
    r"|(?: \w+)? or (?:more|fewer|less))"
)
_UNCLEAR_ANYWHERE = re.compile(
    r"[\\^<>≤≥≠±√∞\u0304\u0305\u0307半十百千万萬亿億만천억]"
    r"|\b(?:half|halves|quarters?|dozens?|hundreds?|thousands?|lakhs?|crores?|mil|mille|tausend"
    r"|(?:m|b|tr|quadr)ill?i?[oó]n\w*|mill?iard\w*)\b",
    re.IGNORECASE,
)
_RESTATES = re.compile(r"(?i)[(=]|\b(?:so|thus|therefore|total)\b")

# Each of these changes how a number looks, and not its value. They are applied in order.
_SPELLINGS = [
    (r"\\(?:text[a-z]*|math(?:rm|bf|it)|mbox|operatorname) ?\{((?:[^{}]|\{[^{}]*\})*)\}", r" \1 "),
    (r"\{([,.])\}", r"\1"),
    (r"(?<=\d),\\!", ","),
    (r"\\[,;:! ]|~|\\q?quad\b", " "),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\frac ?(\d) ?(\d)", r"\\frac{\1}{\2}"),
    (r"\^\{?\\circ\}?|\\(?:circ|degree|%)", "°"),
    (r"\\(?:approx|sim|displaystyle|left|right|mu|Omega)\b|\\[()\[\]]|\*\*(?!\d)|`", " "),
    (r"(?<!\d)\*\*|\\?\$|[€£¥]", ""),
    (r"(?<=[A-Za-z])(?<!\\pi) *\^(?:\{-?\d\}|-?\d)", ""),  # of a unit, as in m^2
    (r"\^ ?([-+]?\d+)(?![.\d]\d)", r"^{\1}"),
    (r"(?<=\d) *(?:[×x*·]|\\cdot|\\times) *(?=10\^)", r" \\times "),
    (r"(?<=[A-Za-z]) *\\cdot\b", " "),  # between units
    (r"π", r"\\pi "),
    (r"√(\d+(?:\.\d+)?)", r"\\sqrt{\1}"),
    (r"[−–]", "-"),
    (r"\s+", " "),
    (r"(?<![\d.,/])(\d+) (\d+)[/⁄](\d+)", r"\1\\frac{\2}{\3}"),
    (r"⁄", "/"),
    (r"(?i)\bthe (?:first|second|last|left|right|top|bottom) half\b", "that part"),
    (r"(?i)\b(?:a|an) (?=(?:dozen|hundred|thousand|[mb]illion|trillion)\b)", "one "),
]


def read_number(text: str) -> float:
    """The one number that the text gives. Words and a unit may stand around it.

    Raises `MalformedReply` if there is none, or if there is any doubt of its value.

    >>> read_number(r"\\boxed{4{,}200}"), read_number("about two hundred metres")
    (4200.0, 200.0)
    """
    text = _with_digits(_plainly_spelt(conclusion(text)))
    matches = list(_NUMBER.finditer(text))
    if not 1 <= len(matches) <= MAX_MENTIONS:
        raise _unreadable()
    if _UNCLEAR_ANYWHERE.search(_NUMBER.sub(" ", text)):
        raise _unreadable()
    for earlier, later in itertools.pairwise(matches):
        # "3 dogs, so 3" gives one number, and "2 dogs and 2 cats" gives two.
        if not _RESTATES.search(text[earlier.end() : later.start()]):
            raise _unreadable()
    for match in matches:
        if _UNCLEAR_BEFORE.search(text[: match.start()]) or _UNCLEAR_AFTER.match(text, match.end()):
            raise _unreadable()
    values = {_value(match) for match in matches}
    if len(values) > 1:
        raise _unreadable()
    return values.pop()


def _plainly_spelt(text: str) -> str:
    """The text without its typesetting, and with one spelling for each sign."""
    # Unicode's normal form would turn 10³ into 103, 2½ into 21/2, and a thin space into a space.
    text = re.sub("[⁻⁺]?[⁰¹²³⁴-⁹]+", r"^{\g<0>}", text)
    text = re.sub("[¼-¾⅐-⅞]", r" \g<0> ", text)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)  # of any script
    text = re.sub(r"(?<=\d)(?:\\[,;: ]|[\xa0\u2009\u202f])(?=\d{3}(?!\d))", "", text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    for spelling, plain in _SPELLINGS:
        text = re.sub(spelling, plain, text)
    text = text.strip(" *")
    # Amid words, an ordinary space may as well part two numbers.
    if re.fullmatch(r"-?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?\.?", text):
        return text.replace(" ", "")
    return text


def _with_digits(text: str) -> str:
    """The text with its numbers in words as digits."""

    def digits(words: re.Match[str]) -> str:
        before = words.string[: words.start()]
        after = words.string[words.end() :]
        if words[0].lower() == "one" and not _is_a_count(before, after):
            raise _unreadable()
        if after.lower().startswith("-second"):  # an ordinal, or a length of time
            raise _unreadable()
        return str(alpha2digit(words[0].lower().replace(",", ""), "en", threshold=0))

    text = _WORDS.sub(digits, _PRONOUN.sub("it", text))
    text = re.sub(r"(?i)(?<![\d./])(\d+) and a half\b", r"\1.5", text)
    return re.sub(r"(?i)\b(?:minus|negative) (?=[\d.\\])", "-", text)


def _is_a_count(before: str, after: str) -> bool:
    """Whether a "one" between these two texts is surely a number."""
    if re.match(r" (?:dozen|trillion|and a half)\b", after):
        return True
    if re.match(r" (?:of|another)\b", after):
        return False
    return bool(_LEADS_TO_A_COUNT.search(before))


def _value(match: re.Match[str]) -> float:
    written = match["value"].replace(",", "")
    if len(written) > MAX_LENGTH:
        raise _unreadable()
    value = Decimal(written) if re.fullmatch(_PLAIN, written) else _evaluate(written)
    for scale in re.findall("[a-z]+", match["scales"].lower()):
        value *= SCALES[scale]
    number = float(-value if match["sign"] == "-" else value)
    if not math.isfinite(number):
        raise _unreadable()
    return number


def _evaluate(formula: str) -> Decimal:
    from latex2sympy2_extended import latex2sympy  # it brings sympy, which takes half a second

    value = latex2sympy(formula).evalf(30)
    if not (value.is_Number and value.is_finite):  # as after a division by zero
        raise _unreadable()
    return Decimal(str(value))


def _unreadable() -> MalformedReply:
    return MalformedReply("the <answer> is not one number")
