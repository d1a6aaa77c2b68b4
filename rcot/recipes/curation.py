"""What VideoRFT's and Video-Thinker's data pipelines share: teacher models, and a file of traces.

Each pipeline has three roles, such as describing a video or checking a trace. A role is played by
a model, or by templates, which work only for the synthetic shapes world.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rcot.data.example import spread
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
    """A teacher model, local or served. Whenever it may see a video, it is shown `frames` of it."""

    def __init__(self, spec: Any, frames: int, max_new_tokens: int = MAX_NEW_TOKENS) -> None:
        self.policy = load_vlm(spec)
        self.frames = frames
        self.name = f"model-labelled by {self.policy.settings.get('model')}"
        self.is_nano = self.policy.codec.language == "nano"

        # A checkpoint's limit fits only the replies that it was trained on, so it is not used.
        given = self.policy.given
        is_checkpoint = bool(given.frames)
        if given.max_new_tokens and not is_checkpoint:
            self.max_new_tokens = given.max_new_tokens
        else:
            self.max_new_tokens = max_new_tokens

    def say(self, text: str, clip: Clip | None = None) -> str:
        """The model's reply to the text. Without a `clip`, it sees no frames."""
        message: Sequence[Any] = [text]
        if clip:
            video = clip.open()
            episode = Episode(video, "", video.sample(self.frames))
            shown = nano.timed_frames(episode) if self.is_nano else prompts.timed_frames(episode)
            message = self.policy.message(episode, Ask(), [*shown, text])
        return str(self.policy.say(message, self.max_new_tokens))


def load_roles(specs: Sequence[str], frames: int) -> list[Role | None]:
    """The models that play a pipeline's roles. One that plays several is loaded once.

    Args:
        specs: For each role, a VLM's name, folder or URL; or `templates`, which gives None.
        frames: How many frames of a video each model is shown.

    >>> pipeline = videorft.Pipeline(*load_roles([url, url, "templates"], frames=16))
    """
    roles: dict[str, Role | None] = {TEMPLATES: None}
    for spec in specs:
        if spec not in roles:
            roles[spec] = Role(spec, frames)
    return [roles[spec] for spec in specs]


def teacher_name(role: Role | None, templates: str) -> str:
    """Who plays the role, as the file records it: the model, or else the `templates`."""
    return role.name if role else templates


@dataclass(frozen=True)
class Written:
    """A question that was written from a clip's captions."""

    query: str
    options: tuple[str, ...]
    answer: str
    type: AnswerType = "multiple choice"

    def about(self, clip: Clip) -> Question:
        """This question, together with the clip that it was written from."""
        clip_fields = {field.name: getattr(clip, field.name) for field in fields(Clip)}
        return Question(
            id=f"{clip.video}_written",
            kind="written",
            query=self.query,
            options=self.options,
            answer=self.answer,
            type=self.type,
            **clip_fields,
        )


@dataclass(frozen=True, kw_only=True)
class Record:
    """One line of the file: what became of one question, or of one captioned clip."""

    format: Literal[1] = 1
    dataset: str = ""
    video: str = ""
    id: str = ""  # the question's; empty for a captioned clip
    teachers: dict[str, str] | None = None  # who played each role
    written: Written | None = None  # the question that was written for a captioned clip
    account: tuple[Segment, ...] = ()  # what the writer of the trace was told about the video
    draft: Answer | None = None  # VideoRFT's trace before it was revised
    trace: Answer | None = None
    attempts: int = 1
    dropped: str | None = None  # why the trace is not trained on
    raw: str = ""  # any reply that could not be read


def divide(train: Sequence[Question], videos: int | None) -> tuple[list[Question], list[Question]]:
    """The questions that get traces for SFT, and the questions for GRPO.

    A model mostly repeats the traces that it was taught, so GRPO learns more from other videos.
    If there are no others, the same questions serve for both.

    Args:
        train: The training split's questions.
        videos: How many videos are for SFT, spread evenly over the split. None is all.

    >>> taught, fresh = divide(questions, params.qa.taught)
    """
    all_videos = list(dict.fromkeys(question.source for question in train))
    chosen = set(spread(all_videos, videos))
    taught = [question for question in train if question.source in chosen]
    fresh = [question for question in train if question.source not in chosen]
    return taught, fresh or taught


def curate(clips: Sequence[Clip], pipeline: Any, path: Path) -> None:
    """Append a record to the file for each question or clip that does not have one yet."""
    records = resume_lines(path, Record)
    teachers = pipeline.teachers
    if any(record.teachers != teachers for record in records):
        raise InputError(f"{path} was written by other teachers ({records[0].teachers})")
    done = {_record_key(record) for record in records}
    remaining = [clip for clip in clips if _clip_key(clip) not in done]

    policies = [role.policy for role in vars(pipeline).values() if isinstance(role, Role)]
    batch_size = batch_of(*policies)
    for batch in batches(progress(remaining, "traces", delay=10, leave=False), batch_size):
        jobs = [partial(_write_record, pipeline, clip) for clip in batch]
        for record in Batcher(batch_size).run(jobs):
            append_line(path, replace(record, teachers=teachers))


def _write_record(pipeline: Any, clip: Clip) -> Record:
    try:
        clip.open()
    except InputError as error:
        record = Record(dropped="corrupt video", raw=str(error))
    else:
        record = pipeline.write(clip)
    dataset, video, question_id = _clip_key(clip)
    return replace(record, dataset=dataset, video=video, id=question_id)


def read_records(path: Path, clips: Sequence[Clip]) -> list[tuple[Question, Record]]:
    """Each question in a file of traces, with its record, whether or not that was dropped.

    A captioned clip for which no question could be written is left out.

    Args:
        path: The file that a pipeline's `run` wrote.
        clips: The questions and clips that it was run on.

    >>> pairs = read_records(Path("runs/traces.jsonl"), questions)
    """
    clips_by_key = {_clip_key(clip): clip for clip in clips}
    pairs = []
    for record in read_lines(path, Record):
        clip = clips_by_key.get(_record_key(record))
        if clip is None:
            raise InputError(f"{path}: the data has no {record.id or record.video}")
        if record.written:
            pairs.append((record.written.about(clip), record))
        elif isinstance(clip, Question):
            pairs.append((clip, record))
    return pairs


def kept(pairs: Sequence[tuple[Question, Record]], drafts: bool = False) -> list[Any]:
    """The samples for SFT: each question whose trace was not dropped, with that trace.

    Args:
        pairs: What `read_records` gives.
        drafts: Whether to take VideoRFT's unrevised drafts instead, where their answer is right.

    >>> samples = kept(read_records(path, questions))
    """
    samples = []
    for question, record in pairs:
        if drafts:
            if record.draft and is_right(record.draft, question):
                samples.append((question, record.draft))
        elif record.trace and not record.dropped:
            samples.append((question, record.trace))
    return samples


def yields(path: Path) -> dict[str, int]:
    """How many records were kept, and how many were dropped for each cause.

    Args:
        path: The file that a pipeline's `run` wrote.

    >>> yields(Path("runs/traces.jsonl"))
    {'kept': 8, 'wrong': 2}
    """
    outcomes = [record.dropped or "kept" for record in read_lines(path, Record)]
    return dict(Counter(outcomes))


def is_right(answer: Answer, question: Question) -> bool:
    return accuracy(answer.value, question.answer, question.type) >= RIGHT


def listing(segments: Sequence[Segment]) -> str:
    """The segments for a prompt, one a line, such as "1-3 s: a dog runs"."""
    lines = [f"{segment.start:g}-{segment.end:g} s: {segment.caption}" for segment in segments]
    return "\n".join(lines)


def asked(question: Question) -> str:
    """The question and its options, for a prompt."""
    return f"Question: {prompts.with_options(question.query, question.options)}"


def after_thinking(reply: str) -> str:
    """The reply without the <think> section that a reasoning model begins with."""
    return reply.rpartition("</think>")[2]


def _clip_key(clip: Clip) -> tuple[str, str, str]:
    return clip.dataset, clip.video, getattr(clip, "id", "")


def _record_key(record: Record) -> tuple[str, str, str]:
    return record.dataset, record.video, record.id
