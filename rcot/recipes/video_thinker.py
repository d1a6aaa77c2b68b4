"""Video-Thinker's hindsight curation: a teacher who knows the answer writes each trace.

A second model then checks that the trace's times and captions alone lead to that answer.
"""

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
    after_thinking,
    asked,
    curate,
    is_right,
    kept,
    listing,
    load_roles,
    read_records,
    teacher_name,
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
    """Writes Video-Thinker's traces. A role that is None is played by the shapes world's templates.

    Args:
        writer: Writes each trace, and a question for each clip that has only captions. It never
            sees the video.
        captioner: Sees a question's video, and captions the segments that the answer rests on.
        verifier: Answers from a trace's times and captions. It sees neither the video nor the
            right answer. A trace is kept only if the verifier's answer is right.
        retries: How many more times a trace is written if it is ill-formed or not verified.
        min_frames: A video with fewer frames is dropped.

    >>> pipeline = Pipeline(*load_roles([url, url, url], frames=16))
    >>> pipeline.run([*questions, *clips], Path("runs/traces.jsonl"))
    """

    writer: Role | None
    captioner: Role | None
    verifier: Role | None
    retries: int = 3
    min_frames: int = 64
    _captions: dict[tuple[Path, str], str] = field(default_factory=dict)  # by video and prompt

    def run(self, clips: Sequence[Clip], path: Path) -> None:
        """Write or resume the file. `clips` may mix questions and clips that have only captions."""
        curate(clips, self, path)

    @property
    def teachers(self) -> dict[str, str]:
        """Who plays each role."""
        return {
            "writer": teacher_name(self.writer, "templates filled from the captions"),
            "captioner": teacher_name(self.captioner, "templates filled from the event log"),
            "verifier": teacher_name(self.verifier, "rules that read the captions"),
        }

    def write(self, clip: Clip) -> Record:
        """Supply whichever the clip lacks, captions or a question. Then write a verified trace."""
        if len(clip.open()) < self.min_frames:
            return Record(dropped="too short")

        if isinstance(clip, Question):
            question = clip
            try:
                record = Record(account=self.caption(question))
            except MalformedReply as error:
                return Record(dropped="no usable captions", raw=str(error))
        else:
            try:
                written = self.question(clip)
            except MalformedReply as error:
                return Record(dropped="no usable question", raw=str(error))
            question = written.about(clip)
            record = Record(written=written, account=clip.segments)

        max_attempts = 1 + self.retries
        for attempt in range(1, max_attempts + 1):
            try:
                trace = self.trace(question, record.account, attempt)
            except MalformedReply as error:
                record = replace(record, dropped="ill-formed trace", raw=str(error))
                continue
            if self.verify(question, trace.segments):
                return replace(record, trace=trace, attempts=attempt, dropped=None, raw="")
            record = replace(record, trace=trace, dropped="not verified", raw="")
        return replace(record, attempts=max_attempts)

    def question(self, clip: Clip) -> Written:
        """For a video that is labelled with captions: a question that needs several of them."""
        if not self.writer:
            return _template_question(clip)
        reply = self.writer.say(QUESTION.format(account=listing(clip.segments)))
        return _read_question(reply)

    def caption(self, question: Question) -> tuple[Segment, ...]:
        """For a video that is labelled with a question: the segments that its answer rests on."""
        if not self.captioner:
            if not question.scene:
                raise InputError(f"templates need an event log, and {question.dataset} has none")
            return question.segments

        if self.captioner.is_nano:
            prompt = nano.ACCOUNT  # the nano model can only describe all that it sees
        else:
            prompt = CAPTION.format(question=asked(question), answer=question.answer)
        key = (question.source, prompt)
        if key not in self._captions:
            self._captions[key] = self.captioner.say(prompt, question)
        reply = self._captions[key]

        segments = read_segments(read_sections(reply))
        captioned = tuple(segment for segment in segments if segment.caption)
        if not captioned:
            raise MalformedReply(reply)
        return captioned

    def trace(self, question: Question, account: Sequence[Segment], attempt: int) -> Answer:
        """Reasoning that leads to the known answer: a time, a caption and a thought, repeated."""
        if not self.writer:
            return _template_trace(question, account)
        prompt = TRACE.format(
            account=listing(account),
            question=asked(question),
            answer=question.answer,
            again=AGAIN.format(attempt - 1) if attempt > 1 else "",
        )
        reply = self.writer.say(prompt)

        # A reasoning model's own thought comes first and gives the answer away, so it is skipped.
        start = max(reply.find("<time>"), 0)
        sections = read_sections(reply[start:])
        segments = read_segments(sections)
        tags = [tag for tag, _ in sections]
        expected_tags = ["time", "caption", "think"] * len(segments)
        if not segments or tags != expected_tags:
            raise MalformedReply(reply)
        return Answer(question.answer, sections, segments)

    def verify(self, question: Question, segments: Sequence[Segment]) -> bool:
        """Whether the times and captions alone lead to the right answer."""
        if not self.verifier:
            solution = captions.solve(question.query, question.options, segments)
            return solution is not None and solution.answer == question.answer
        prompt = VERIFY.format(
            account=listing(segments),
            question=asked(question),
            form=prompts.ANSWERS[question.type],
        )
        reply = self.verifier.say(prompt)
        try:
            answer = parse_answer(reply, question.type, question.options)
        except MalformedReply:  # the verifier reached no answer
            return False
        return is_right(answer, question)


def _read_question(reply: str) -> Written:
    """The multiple-choice question in the JSON of a writer's reply."""
    json_object = re.search(r"\{.*\}", after_thinking(reply), re.S)
    try:
        written = TypeAdapter(Written).validate_json(json_object[0] if json_object else "")
    except ValidationError as error:
        raise MalformedReply(reply) from error

    options = unlabelled(written.options)
    copies_the_prompt = written.query.strip() in QUESTION  # small models send the example back
    repeats_an_option = len(set(options)) < len(options)
    has_usable_count = 2 <= len(options) <= len(LETTERS)
    if copies_the_prompt or repeats_an_option or not has_usable_count:
        raise MalformedReply(reply)
    return Written(written.query, options, read_choice(written.answer, options))


def _template_question(clip: Clip) -> Written:
    """Asks which of the actions in a shapes clip's captions happens first."""
    query = "what happens first"
    options: list[str] = []
    for segment in clip.segments:
        action = captions.action(segment)
        if action and action not in options:
            options.append(action)
    random.Random(clip.video).shuffle(options)

    solution = captions.solve(query, options, clip.segments)
    if not solution or solution.segments[0].start == solution.segments[1].start:
        raise MalformedReply("no event comes before another")
    return Written(query, tuple(options), solution.answer)


def _template_trace(question: Question, account: Sequence[Segment]) -> Answer:
    """Goes through the segments that answer the question, or through all if no rule finds those."""
    solution = captions.solve(question.query, question.options, account)
    segments = solution.segments if solution else tuple(account)
    if question.options:
        answer_text = question.options[LETTERS.index(question.answer)]
    else:
        answer_text = question.answer

    sections = []
    for segment in segments:
        is_last = segment is segments[-1]
        sections.append(("time", f"{segment.start:g} to {segment.end:g}"))
        sections.append(("caption", segment.caption))
        sections.append(("think", f"so {answer_text}" if is_last else "i look on"))
    return Answer(question.answer, tuple(sections), segments)


def captioned_clips(given: int | Sequence[Source], questions: Sequence[Question]) -> list[Clip]:
    """The clips that are labelled with timed captions, for which the pipeline writes questions.

    Args:
        given: The datasets to read; or how many of the questions' synthetic videos to caption.
        questions: Questions of the shapes world. They are used only if `given` is a number.

    >>> clips = captioned_clips(params.video_thinker.captioned, questions)
    """
    if isinstance(given, int):
        return as_captioned(questions)[:given]
    clips: list[Clip] = []
    for source in given:
        all_clips = read_captioned(source.dataset, source.root, source.split)
        clips.extend(spread(all_clips, source.limit))
    return clips


def write_traces(
    clips: Sequence[Clip],
    path: Path,
    frames: int,
    roles: Sequence[str] = (TEMPLATES,) * 3,
    retries: int = Pipeline.retries,
    min_frames: int = Pipeline.min_frames,
) -> list[tuple[Question, Answer]]:
    """The recipe's `traces`: run the pipeline, and return the samples for SFT.

    Args:
        clips: Questions, and clips that have only captions.
        path: The file of traces to write or resume.
        frames: How many frames of a video the captioner is shown.
        roles: The writer, the captioner and the verifier. Each is a VLM, or `templates`.
        retries: As for `Pipeline`.
        min_frames: As for `Pipeline`.

    >>> samples = VIDEO_THINKER.traces(questions, Path("runs/traces.jsonl"), 16, roles=[url] * 3)
    """
    writer, captioner, verifier = load_roles(roles, frames)
    Pipeline(writer, captioner, verifier, retries, min_frames).run(clips, path)
    return kept(read_records(path, clips))


VIDEO_THINKER = Recipe("video-thinker", sections=("time", "caption", "think"), traces=write_traces)
