"""Which result belongs to which example: the one for the same video's content and the same query.

A row's position and a video's name may both change, so neither is enough to pair them.
"""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rcot.data.example import Example
from rcot.runtime.errors import InputError
from rcot.video.identity import identity_of

_PLAIN_MARKS = str.maketrans("‘’“”‐–—", "''\"\"---")


def query_key(query: str) -> str:
    """What is left of a query without its letter case, spacing, style of quotes and final stop.

    >>> query_key("The  Man’s dog.") == query_key("the man's dog")
    True
    """
    text = unicodedata.normalize("NFKC", query).casefold().translate(_PLAIN_MARKS)
    visible = [c for c in text if c != "\0" and unicodedata.category(c) != "Cf"]
    return " ".join("".join(visible).split()).rstrip(".?!。 ")


def options_text(options: Sequence[str]) -> str:
    """A question's options as one cell. Their order counts, as a reply is a letter."""
    return " | ".join(options)


def content(example: Example) -> str | None:
    """A hash of its video, wherever that lies. None if it is away or cannot be read."""
    try:
        if example.source.exists():
            return identity_of(example.source)
        pixels = hashlib.sha256()
        for frame in example.open():  # a drawn video has no file
            pixels.update(frame.tobytes())
        return pixels.hexdigest()[:16]
    except InputError:
        return None


@dataclass(frozen=True)
class Asked:
    """What an example asks, or what a result answers. None stands for what is not known.

    `video` is its name in the dataset, and `digest` its `content`. `truth` tells one set of right
    answers from another.
    """

    video: str
    id: str
    query: str
    options: str | None = None
    digest: str | None = None
    truth: str | None = None

    def agrees_with(self, other: "Asked") -> bool:
        """Whether nothing that is known of both says that they differ."""
        both_have_options = self.options is not None and other.options is not None
        if both_have_options and query_key(self.options or "") != query_key(other.options or ""):
            return False
        if self.digest and other.digest and self.digest != other.digest:
            return False
        return not (self.truth and other.truth and self.truth != other.truth)


def pair(wanted: Sequence[Asked], offered: Sequence[Asked], share: bool = False) -> dict[int, int]:
    """For the position of each of `wanted` that has a match, the position of that in `offered`.

    A match has the same query, on a video with the same content; or with the same name, where
    the content of either is unknown. Of several, one with the same name and id is preferred.
    Each is used once, unless rows that ask the same thing may `share` one.
    """
    pairs: dict[int, int] = {}
    for fields in (("video", "id"), ("video",), ("digest",)):
        taken = set() if share else set(pairs.values())
        waiting = defaultdict(list)
        for position, offer in enumerate(offered):
            if position not in taken:
                waiting[_key(offer, fields)].append(position)
        for position, want in enumerate(wanted):
            key = _key(want, fields)
            if position in pairs or None in key:
                continue
            match = next((n for n in waiting[key] if want.agrees_with(offered[n])), None)
            if match is None:
                continue
            pairs[position] = match
            if not share:
                waiting[key].remove(match)
    return pairs


def _key(asked: Asked, fields: Sequence[str]) -> tuple[str | None, ...]:
    return query_key(asked.query), *(getattr(asked, field) for field in fields)
