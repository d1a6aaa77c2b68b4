"""Videos that are in two splits, and so would be both trained and tested on.

Two videos are one if they show the same thing, whatever their names: a copy, a part of the other,
or the other encoded again at any size.
"""

import functools
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.data.example import Example
from rcot.runtime import areas
from rcot.runtime.cache import cached
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import fingerprint
from rcot.video import Video

THUMBNAILS = 8  # of each video
SIDE = 24  # of a thumbnail, in pixels
NOISE = 8  # grey levels by which encoding a video again may change a thumbnail's pixel
# Two takes from one fixed camera may differ by less than the noise, if what moves is small. So
# copies must also be this many times closer to each other than to their own other frames.
CLOSER = 4


@dataclass(frozen=True)
class _Look:
    length: int
    frames: frozenset[bytes]  # a hash of each distinct frame's pixels
    thumbnails: NDArray[np.int16]


def twins(ours: Sequence[Example], theirs: Sequence[Example]) -> dict[Path, Example]:
    """For the `source` of each of our videos that they have too, one of their examples on it.

    A video that is not on disk, or cannot be read, has no twin.

    >>> shared = twins(train, test)
    >>> train = [example for example in train if example.source not in shared]
    """
    our_looks = _looks(ours)
    if not our_looks:
        return {}
    return _match(our_looks, _looks(theirs), theirs)


def _match(
    our_looks: dict[Path, _Look], their_looks: dict[Path, _Look], theirs: Sequence[Example]
) -> dict[Path, Example]:
    their_examples = {example.source: example for example in theirs}
    by_frame = defaultdict(list)
    by_length = defaultdict(list)
    for source, look in their_looks.items():
        by_length[look.length].append(source)
        for frame in look.frames:
            by_frame[frame].append(source)

    shared = {}
    for source, look in our_looks.items():
        common = Counter(other for frame in look.frames for other in by_frame.get(frame, ()))
        for other in [*sorted(common), *by_length[look.length]]:
            if _are_one(look, their_looks[other], common[other]):
                shared[source] = their_examples[other]
                break
    return shared


def shared_videos(
    ours: Sequence[Example], theirs: Sequence[Example]
) -> tuple[list[str], dict[str, str]]:
    """Our videos that they have under the same name; and those that they have under another.

    A name is enough only where their video is absent, or is blank and so shows nothing to compare.
    """
    their_looks = _looks(theirs)
    shared = _match(_looks(ours), their_looks, theirs)
    known_by_name = set()
    for example in theirs:
        look = their_looks.get(example.source)
        if not example.source.exists() or (look and not look.frames):
            known_by_name.add(example.clip)
    same_name = []
    other_name = {}
    for example in {example.clip: example for example in ours}.values():
        twin = shared.get(example.source)
        is_namesake = twin and Path(twin.clip).name == Path(example.clip).name
        if is_namesake or example.clip in known_by_name:
            same_name.append(example.clip)
        elif twin:
            other_name[example.clip] = twin.clip
    return same_name, other_name


def _are_one(ours: _Look, theirs: _Look, common_frames: int) -> bool:
    # One frame in common may be a title, unless it is all that both videos have.
    if common_frames > 1 or (common_frames and ours.frames == theirs.frames):
        return True
    if ours.length != theirs.length:
        return False
    difference = np.abs(ours.thumbnails - theirs.thumbnails).max()
    changes = np.abs(np.diff(ours.thumbnails, axis=0)).reshape(THUMBNAILS - 1, -1)
    movement = np.median(changes.max(axis=1))  # so that a cut to black is no movement
    return bool(difference <= NOISE and CLOSER * difference < movement)


def _looks(examples: Sequence[Example]) -> dict[Path, _Look]:
    looks = {}
    for source in dict.fromkeys(example.source for example in examples):
        look = _look(source, fingerprint(source)) if source.exists() else None
        if look:
            looks[source] = look
    return looks


@functools.lru_cache(maxsize=2**14)
def _look(source: Path, content: str) -> _Look | None:
    return cached(["look", str(areas.DATA), content], lambda: _watch(source))


def _watch(source: Path) -> _Look | None:
    try:
        video = Video(source)
    except InputError:  # so it cannot be trained on either; `find_faults` reports it
        return None
    places = np.linspace(0, len(video) - 1, THUMBNAILS).round().astype(int).tolist()
    frames = set()
    thumbnails = {}
    for index in range(len(video)):
        try:
            frame = video[index]
        except InputError:  # the video's other frames may still be trained on
            frame = np.zeros((SIDE, SIDE, 3), np.uint8)
        if (frame != frame[0, 0]).any():  # any two videos may fade through the same plain frames
            frames.add(hashlib.sha256(frame.tobytes()).digest()[:8])
        if index in places:
            grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
            thumbnails[index] = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    stacked = np.array([thumbnails[place] for place in places], np.int16)
    return _Look(len(video), frozenset(frames), stacked)
