"""Videos that are in two splits, and so may be both trained and tested on."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from rcot.data.example import by_clip
from rcot.data.expression import Expression
from rcot.runtime.errors import InputError

DISTINCT = 8  # characters from which a name is taken to mean one video in any dataset


def shared_videos(
    ours: Sequence[Expression], theirs: Sequence[Expression]
) -> tuple[list[str], dict[str, str]]:
    """Our videos that have one of their names; and those that, under another, have their frames."""
    mine, other = by_clip(ours), by_clip(theirs)
    if ours[0].dataset == theirs[0].dataset:
        named = [clip for clip in mine if clip in other]
    else:  # ReVOS keeps other datasets' videos in folders of its own
        stems = {Path(clip).name for clip in other if len(Path(clip).name) >= DISTINCT}
        named = [clip for clip in mine if Path(clip).name in stems]
    seen = {_fingerprint(group[0]): clip for clip, group in other.items()}
    prints = {clip: _fingerprint(group[0]) for clip, group in mine.items() if clip not in named}
    return named, {clip: seen[mark] for clip, mark in prints.items() if mark and mark in seen}


def _fingerprint(expression: Expression) -> bytes | None:
    """Of its first and last frames' pixels. None if they cannot be read."""
    try:
        video = expression.open()
        return hashlib.sha256(video[0].tobytes() + video[-1].tobytes()).digest()
    except InputError:
        return None
