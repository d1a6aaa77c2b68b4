"""What VideoRFT's and Video-Thinker's data pipelines share: their roles, and their file."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from rcot.data.question import Clip, Question
from rcot.metrics.answers import RIGHT, accuracy
from rcot.policy import batch_of, load_vlm, nano, prompts
from rcot.policy.base import Ask, Episode
from rcot.policy.batching import Batcher, batches
from rcot.runtime.errors import InputError
from rcot.runtime.io import append_line, read_lines, resume_lines
from rcot.runtime.progress import progress
from rcot.trace import Answer, AnswerType, Segment

TEMPLATES = "templates"
MAX_NEW_TOKENS = 1024


class Role:
    """A model, local or served, that is shown so many `frames` whenever it may see the video."""

    def __init__(self, spec: Any, frames: int, max_new_tokens: int = MAX_NEW_TOKENS) -> None:
        self.policy, self.frames = load_vlm(spec), frames
        self.name = f"model-labelled by {self.policy.settings.get('model')}"
        self.is_nano = self.policy.codec.language == "nano"
        own = self.policy.given  # a checkpoint's limit is for the replies that it was taught
        self.max_new_tokens = (not own.frames and own.max_new_tokens) or max_new_tokens

    def say(self, text: str, clip: Clip | None = None) -> str:
        """Its reply. Without a `clip`, it is blind."""
        message: Sequence[Any] = [text]
        if clip:
            video = clip.open()
            episode = Episode(video, "", video.sample(self.frames))
            shown = (nano if self.is_nano else prompts).timed_frames(episode)
            message = self.policy.message(episode, Ask(), [*shown, text])
        return str(self.policy.say(message, self.max_new_tokens))


def load_roles(specs: Sequence[str], frames: int) -> list[Role | None]:
    """None stands for `templates`. A model that has several roles is loaded once."""
    load = functools.cache(lambda spec: None if spec == TEMPLATES else Role(spec, frames))
    return list(map(load, specs))


@dataclass(frozen=True)
class Written:
    """A question that was written from a clip's captions."""

    query: str
    options: tuple[str, ...]
    answer: str
    type: AnswerType = "multiple choice"

    def about(self, clip: Clip) -> Question:
        own = {key: getattr(clip, key) for key in Clip.__dataclass_fields__}
        return Question(id=f"{clip.video}_written", kind="written", **own, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of the file: what became of one question, or of one captioned clip (`id` empty).

    `account` is what the writer of the trace was told of the video. `dropped` is why the `trace`
    is not trained on, and `raw` is any reply that could not be read.
    """

    format: Literal[1] = 1
    dataset: str = ""
    video: str = ""
    id: str = ""
    teachers: dict[str, str] | None = None
    written: Written | None = None
    account: tuple[Segment, ...] = ()
    draft: Answer | None = None
    trace: Answer | None = None
    attempts: int = 1
    dropped: str | None = None
    raw: str = ""


def curate(clips: Sequence[Clip], pipeline: Any, path: Path) -> None:
    """Append a line to `path` for each question or clip that it lacks."""
    records, teachers = resume_lines(path, Record), pipeline.teachers
    if any(record.teachers != teachers for record in records):
        raise InputError(f"{path} was written by other teachers ({records[0].teachers})")
    done = {(record.dataset, record.video, record.id) for record in records}
    size = batch_of(*(role.policy for role in vars(pipeline).values() if isinstance(role, Role)))

    def write(clip: Clip) -> Record:
        try:
            clip.open()
        except InputError as error:
            record = Record(dropped="corrupt video", raw=str(error))
        else:
            record = pipeline.write(clip)
        dataset, video, id_ = _key(clip)
        return replace(record, dataset=dataset, video=video, id=id_, teachers=teachers)

    left = progress(
        [clip for clip in clips if _key(clip) not in done], "traces", delay=10, leave=False
    )
    for batch in batches(left, size):
        for record in Batcher(size).run([functools.partial(write, clip) for clip in batch]):
            append_line(path, record)


def read_records(path: Path, clips: Sequence[Clip]) -> list[tuple[Question, Record]]:
    """Each record that has a question, kept or not, with that question."""
    known, pairs = {_key(clip): clip for clip in clips}, []
    for record in read_lines(path, Record):
        if not (clip := known.get((record.dataset, record.video, record.id))):
            raise InputError(f"{path}: the data has no {record.id or record.video}")
        if isinstance(clip := record.written.about(clip) if record.written else clip, Question):
            pairs.append((clip, record))
    return pairs


def kept(pairs: Sequence[tuple[Question, Record]], drafts: bool = False) -> list[Any]:
    """Each question with its trace; or with its draft, if that has the right answer."""
    if drafts:
        return [(q, r.draft) for q, r in pairs if r.draft and is_right(r.draft, q)]
    return [(q, r.trace) for q, r in pairs if r.trace and not r.dropped]


def yields(path: Path) -> dict[str, int]:
    """How many records were kept, and how many dropped for each cause."""
    return dict(Counter(record.dropped or "kept" for record in read_lines(path, Record)))


def is_right(answer: Answer, question: Question) -> bool:
    return accuracy(answer.value, question.answer, question.type) >= RIGHT


def listing(segments: Sequence[Segment]) -> str:
    return "\n".join(f"{s.start:g}-{s.end:g} s: {s.caption}" for s in segments)


def asked(question: Question) -> str:
    return f"Question: {prompts.with_options(question.query, question.options)}"


def _key(clip: Clip) -> tuple[str, str, str]:
    return clip.dataset, clip.video, getattr(clip, "id", "")
