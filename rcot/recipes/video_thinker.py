"""Video-Thinker's hindsight curation: traces written knowing the answer, and then verified."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rcot.data.example import spread
from rcot.data.question import Clip, Question, unlabelled
from rcot.data.shapes import captions
from rcot.data.shapes.questions import as_captioned
from rcot.data.vqa.captioned import read_captioned
from rcot.policy import nano, prompts
from rcot.policy.answers import parse_answer, read_choice, read_sections, read_segments
from rcot.policy.replies import MalformedReply
from rcot.recipes.base import Recipe
from rcot.recipes.curation import (
    TEMPLATES,
    Record,
    Role,
    Written,
    asked,
    curate,
    is_right,
    kept,
    listing,
    load_roles,
    read_records,
)
from rcot.runtime.config import Source
from rcot.runtime.errors import InputError
from rcot.trace import LETTERS, Answer, Segment

SEGMENT = "<time>start-end, in seconds</time>\n<caption>what that stretch shows</caption>\n"
QUESTION = (
    "These are the stretches of a video:\n{account}\n\nWrite one multiple-choice question that "
    "can be answered only from two or more of them. Reply with JSON and nothing else:\n"
    '{{"query": "the question", "options": ["four", "short", "different", "answers"], '
    '"answer": "the right option\'s letter"}}'
)
CAPTION = (
    "{question}\nThe answer is: {answer}\nDescribe each stretch of the video that this answer "
    "rests on. For each, reply in this form:\n" + SEGMENT
)
TRACE = (
    "These are the stretches of a video:\n{account}\n\n{question}\nThe answer is: {answer}\n"
    "Write the reasoning of someone who watches the video and does not know the answer yet. For "
    "each stretch that matters, write:\n" + SEGMENT + "<think>what follows from it</think>\n"
    "End with <answer>{answer}</answer>.{again}"
)
AGAIN = "\nAttempt {} was refused: its times and captions alone did not lead to the answer."
VERIFY = "This is what a video shows:\n{account}\n\n{question}\nReply with <answer>{form}</answer>."


@dataclass(frozen=True)
class Pipeline:
    """A role that is None is played by the shapes world's templates.

    The writer and the verifier never see the video, and the verifier is not told the answer.
    """

    writer: Role | None
    captioner: Role | None
    verifier: Role | None
    retries: int = 3
    min_frames: int = 64
    _captions: dict[tuple[Path, str], str] = field(default_factory=dict)

    def run(self, clips: Sequence[Clip], path: Path) -> None:
        """`clips` may hold both kinds of source: questions, and clips that have only captions."""
        curate(clips, self, path)

    @property
    def teachers(self) -> dict[str, str]:
        log, rules = "templates filled from the event log", "templates filled from the captions"
        return {
            "writer": self.writer.name if self.writer else rules,
            "captioner": self.captioner.name if self.captioner else log,
            "verifier": self.verifier.name if self.verifier else "rules that read the captions",
        }

    def write(self, clip: Clip) -> Record:
        if len(clip.open()) < self.min_frames:
            return Record(dropped="too short")
        try:
            if isinstance(clip, Question):
                question, record = clip, Record(account=self.caption(clip))
            else:
                written = self.question(clip)
                question, record = (
                    written.about(clip),
                    Record(written=written, account=clip.segments),
                )
        except MalformedReply as error:
            part = "captions" if isinstance(clip, Question) else "question"
            return Record(dropped=f"no usable {part}", raw=str(error))
        for attempt in range(1, self.retries + 2):
            try:
                trace = self.trace(question, record.account, attempt)
            except MalformedReply as error:
                record = replace(record, dropped="ill-formed trace", raw=str(error))
                continue
            record = replace(record, trace=trace, dropped="not verified", raw="")
            if self.verify(question, trace.segments):
                return replace(record, attempts=attempt, dropped=None)
        return replace(record, attempts=self.retries + 1)

    def question(self, clip: Clip) -> Written:
        """From a caption-labelled video: a question that needs several of its segments."""
        if not self.writer:
            options = list(dict.fromkeys(filter(None, map(captions.action, clip.segments))))
            random.Random(clip.video).shuffle(options)
            found = captions.solve(query := "what happens first", options, clip.segments)
            if not found or found.segments[0].start == found.segments[1].start:
                raise MalformedReply("no event comes before another")
            return Written(query, tuple(options), found.answer)
        reply = self.writer.say(QUESTION.format(account=listing(clip.segments)))
        text = re.search(r"\{.*\}", reply.rpartition("</think>")[2], re.S)
        try:
            written = TypeAdapter(Written).validate_json(text[0] if text else "")
        except ValidationError as error:
            raise MalformedReply(reply) from error
        own = unlabelled(written.options)
        copied = written.query.strip() in QUESTION  # small models send the example back
        if copied or not 1 < len({*own}) == len(own) <= len(LETTERS):
            raise MalformedReply(reply)
        return Written(written.query, own, read_choice(written.answer, own))

    def caption(self, question: Question) -> tuple[Segment, ...]:
        """For a QA-labelled video: the stretches that its answer rests on."""
        if not (role := self.captioner):
            if not question.scene:
                raise InputError(f"templates need an event log, and {question.dataset} has none")
            return question.segments
        prompt = CAPTION.format(question=asked(question), answer=question.answer)
        key = (question.source, nano.ACCOUNT if role.is_nano else prompt)  # nano tells all it sees
        if (reply := self._captions.get(key)) is None:
            reply = self._captions[key] = role.say(key[1], question)
        if not (segments := tuple(s for s in read_segments(read_sections(reply)) if s.caption)):
            raise MalformedReply(reply)
        return segments

    def trace(self, question: Question, account: Sequence[Segment], attempt: int) -> Answer:
        if not self.writer:
            return _template(question, account)
        again = AGAIN.format(attempt - 1) if attempt > 1 else ""
        parts = {"account": listing(account), "question": asked(question), "again": again}
        reply = self.writer.say(TRACE.format(answer=question.answer, **parts))
        # Not a reasoning model's own thought, which comes first and gives the answer away.
        sections = read_sections(reply[max(reply.find("<time>"), 0) :])
        segments = read_segments(sections)
        if not segments or [tag for tag, _ in sections] != ["time", "caption", "think"] * len(
            segments
        ):
            raise MalformedReply(reply)
        return Answer(question.answer, sections, segments)

    def verify(self, question: Question, segments: Sequence[Segment]) -> bool:
        """Whether the times and captions alone lead to the answer."""
        if not self.verifier:
            found = captions.solve(question.query, question.options, segments)
            return bool(found and found.answer == question.answer)
        parts = {"account": listing(segments), "form": prompts.ANSWERS[question.type]}
        reply = self.verifier.say(VERIFY.format(question=asked(question), **parts))
        try:
            return is_right(parse_answer(reply, question.type, question.options), question)
        except MalformedReply:  # it reached no answer
            return False


def _template(question: Question, account: Sequence[Segment]) -> Answer:
    found = captions.solve(question.query, question.options, account)
    used, sections = found.segments if found else tuple(account), []
    said = question.options[LETTERS.index(question.answer)] if question.options else question.answer
    for segment in used:
        thought = f"so {said}" if segment is used[-1] else "i look on"
        span = f"{segment.start:g} to {segment.end:g}"
        sections += [("time", span), ("caption", segment.caption), ("think", thought)]
    return Answer(question.answer, tuple(sections), used)


def captioned_clips(given: int | Sequence[Source], questions: Sequence[Question]) -> list[Clip]:
    """The caption-labelled sources: datasets, or so many of the questions' drawn videos."""
    if isinstance(given, int):
        return as_captioned(questions)[:given]
    return [c for s in given for c in spread(read_captioned(s.dataset, s.root, s.split), s.limit)]


def write_traces(
    clips: Sequence[Clip],
    path: Path,
    frames: int,
    roles: Sequence[str] = (TEMPLATES,) * 3,
    retries: int = Pipeline.retries,
    min_frames: int = Pipeline.min_frames,
) -> list[tuple[Question, Answer]]:
    """`roles` are the writer, the captioner and the verifier: each a VLM, or `templates`."""
    writer, captioner, verifier = load_roles(roles, frames)
    Pipeline(writer, captioner, verifier, retries, min_frames).run(clips, path)
    return kept(read_records(path, clips))


VIDEO_THINKER = Recipe("video-thinker", sections=("time", "caption", "think"), traces=write_traces)
