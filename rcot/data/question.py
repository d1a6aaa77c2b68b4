"""What a dataset gives for one question about one video."""

import functools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rcot.data.shapes.scene import Scene, SceneVideo
from rcot.runtime.errors import InputError
from rcot.trace import LETTERS, AnswerType, Segment
from rcot.video import Video

SCENE_FPS = 2.0  # a scene that is asked about lasts six seconds


@dataclass(frozen=True, kw_only=True)
class Clip:
    """A video, with its true `segments` if any are known. One with a `scene` is drawn, not read."""

    dataset: str
    video: str
    source: Path
    scene: Scene | None = None
    segments: tuple[Segment, ...] = ()

    @property
    def clip(self) -> str:
        return self.video

    def open(self) -> Video:
        if self.scene:
            return SceneVideo(self.scene, str(self.source), SCENE_FPS)
        return _open(self.source, self.source.exists() and self.source.stat().st_mtime_ns)


@dataclass(frozen=True, kw_only=True)
class Question(Clip):
    """A policy gets the video, `query`, `options` and `type`; the rest is truth.

    With options, `answer` is a letter. `segments` are the stretches that the answer rests on.
    """

    id: str
    query: str
    answer: str
    options: tuple[str, ...] = ()
    type: AnswerType = "multiple choice"
    kind: str = ""
    summary: str = ""


def unreadable(clips: Sequence[Clip]) -> dict[Path, str]:
    """The cause, for each video that cannot be read."""
    causes = {}
    for source, clip in {clip.source: clip for clip in clips}.items():
        try:
            clip.open()
        except InputError as error:
            causes[source] = str(error)
    return causes


def readable(questions: Sequence[Question]) -> list[Question]:
    """Without those whose video cannot be read, each of which is logged."""
    broken = unreadable(questions)
    for cause in broken.values():
        logging.getLogger(__name__).warning(f"skipped: {cause}")
    return [question for question in questions if question.source not in broken]


def unlabelled(options: Sequence[str]) -> tuple[str, ...]:
    """The options without their "A." or "(B)", if every one has its own."""
    pairs = zip(LETTERS, options, strict=False)
    found = [re.fullmatch(rf"\s*\(?{a}[.):]\s*(\S.*)", text, re.S) for a, text in pairs]
    labelled = all(found) and len(found) == len(options)
    return tuple(match[1] for match in found if match) if labelled else tuple(options)


@functools.lru_cache(maxsize=2)  # opening decodes the whole file, and each rollout asks again
def _open(path: Path, _changed: int) -> Video:
    return Video(path)
