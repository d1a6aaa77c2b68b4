"""What a dataset gives for one question about one video."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rcot.data.example import Kept, left_out_of
from rcot.data.shapes.scene import Scene, SceneVideo
from rcot.runtime.errors import InputError
from rcot.runtime.keeping import kept
from rcot.trace import LETTERS, AnswerType, Segment
from rcot.video import Video
from rcot.video.identity import identity_of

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
        return _open(self.source, identity_of(self.source) if self.source.exists() else None)


@dataclass(frozen=True, kw_only=True)
class Question(Clip):
    """One question about one video, with its true answer.

    A policy gets the video, `query`, `options` and `type`; the rest is truth.

    Args:
        dataset: The dataset's name.
        video: The video's name.
        source: A video file, or a folder of frames.
        scene: For a synthetic video, the scene to draw in place of reading `source`.
        segments: The stretches of time that the answer rests on, if they are known.
        id: Unique within the split. Its trace is named by it.
        query: The question.
        answer: The true answer. With options, it is a letter.
        options: The possible answers, without their letters.
        type: `multiple choice`, `numerical`, `OCR`, `free-form` or `regression`.
        kind: The group that its score is also reported under.
        summary: A true description of the video, if the dataset has one.

    >>> park = {"dataset": "quiz", "video": "park", "source": Path("park.mp4")}
    >>> dogs = Question(**park, id="0", query="How many dogs?", answer="2", type="numerical")
    """

    id: str
    query: str
    answer: str
    options: tuple[str, ...] = ()
    type: AnswerType = "multiple choice"
    kind: str = ""
    summary: str = ""


def unreadable(clips: Sequence[Clip], notes: list[str] | None = None) -> dict[Path, str]:
    """The cause, for each video that cannot be read. What is odd about others goes to `notes`."""
    causes = {}
    for source, clip in {clip.source: clip for clip in clips}.items():
        try:
            video = clip.open()
        except InputError as error:
            causes[source] = str(error)
        else:
            if notes is not None:
                notes += video.notes
    return causes


def readable(questions: Sequence[Question]) -> Kept[Question]:
    """Those whose video can be read. The list's `left_out` has the cause for each of the others.

    >>> train = readable(BENCHMARKS["video-r1"].examples(root, "train"))
    >>> len(train), len(train.left_out)
    """
    causes = unreadable(questions)
    kept = Kept[Question](left_out=left_out_of(questions))
    for question in questions:
        if question.source in causes:
            kept.left_out.append(causes[question.source])
        else:
            kept.append(question)
    if kept.left_out:
        logging.getLogger(__name__).warning(
            f"{len(kept.left_out)} are left out, as the list's `left_out` says; "
            f"the first: {kept.left_out[0]}"
        )
    return kept


def unlabelled(options: Sequence[str]) -> tuple[str, ...]:
    """The options without their "A." or "(B)", if every one has its own."""
    texts = []
    for letter, option in zip(LETTERS, options, strict=False):
        match = re.fullmatch(rf"\s*\(?{letter}[.):]\s*(\S.*)", option, re.S)
        if match:
            texts.append(match[1])
    return tuple(texts if len(texts) == len(options) else options)


@kept(most=2)  # opening decodes the whole file, and each rollout asks again
def _open(path: Path, _content: str | None) -> Video:
    return Video(path)
