"""VideoRFT's traces: describe the video, reason from that text, and revise against the video.

The description is called an account. Traces that end in a wrong answer are dropped.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from rcot.data.question import Question
from rcot.data.shapes import captions
from rcot.policy import nano, prompts
from rcot.policy.answers import parse_answer, read_sections, read_segments
from rcot.policy.replies import MalformedReply
from rcot.recipes.base import Recipe
from rcot.recipes.curation import (
    TEMPLATES,
    Record,
    Role,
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
from rcot.runtime.config import Semantic
from rcot.runtime.errors import InputError
from rcot.trace import Answer, Segment

DESCRIBE = (
    "Give an account of this video as a JSON list, with one object for each frame, and nothing "
    'else:\n[{"timestamp": seconds, "scene": "the setting", "objects": ["each thing"], '
    '"actions": ["each thing that is done"]}]'
)
REASON = (
    "This is what a video shows:\n{account}\n\n{question}\n"
    "Reason as if you were watching it yourself, in five steps. First, in one sentence, say that "
    "you watch it, and go on to what you see. Then say what the question asks, find the moments "
    "that matter, reason from what is visible there, and answer. Reply in this form:\n{form}"
)
REVISE = (
    "{question}\nSomeone who did not see this video reasoned:\n{draft}\n"
    "Check each claim against the frames. Write the reasoning again in the same five steps, with "
    "all that the video does not show put right. Reply in this form:\n{form}"
)


class _Moment(BaseModel):
    """One item of the JSON list that DESCRIBE asks for."""

    timestamp: FiniteFloat = Field(ge=0)
    scene: str = Field(min_length=1)
    objects: list[str]
    actions: list[str]


@dataclass
class Pipeline:
    """Writes VideoRFT's traces. A role that is None is played by the shapes world's templates.

    The templates read the scene's event log to describe and to revise. To reason, they read only
    the account.

    Args:
        describer: Sees the video but not the question, and gives an account of what it shows.
        reasoner: Drafts a trace from that account, without seeing the video.
        reviser: Sees the video, and corrects the draft.

    >>> pipeline = Pipeline(*load_roles([url, url, url], frames=16))
    >>> pipeline.run(questions, Path("runs/traces.jsonl"))
    """

    describer: Role | None
    reasoner: Role | None
    reviser: Role | None
    _accounts: dict[tuple[Path, str], str] = field(default_factory=dict)  # by video and prompt

    def run(self, questions: Sequence[Question], path: Path) -> None:
        """Write or resume the file, with one record for each question."""
        curate(questions, self, path)

    @property
    def teachers(self) -> dict[str, str]:
        """Who plays each role."""
        return {
            "describer": teacher_name(self.describer, "templates filled from the event log"),
            "reasoner": teacher_name(self.reasoner, "templates filled from the account"),
            "reviser": teacher_name(self.reviser, "templates filled from the event log"),
        }

    def write(self, question: Question) -> Record:
        """Describe, reason and revise. The trace is dropped unless its answer is right."""
        try:
            account = self.describe(question)
        except MalformedReply as error:
            return Record(dropped="ill-formed account", raw=str(error))
        try:
            draft = self.reason(question, account)
        except MalformedReply as error:
            return Record(account=account, dropped="ill-formed draft", raw=str(error))
        record = Record(account=account, draft=draft)
        try:
            trace = self.revise(question, draft)
        except MalformedReply as error:
            return replace(record, dropped="ill-formed revision", raw=str(error))
        if not is_right(trace, question):
            return replace(record, trace=trace, dropped="wrong")
        return replace(record, trace=trace)

    def describe(self, question: Question) -> tuple[Segment, ...]:
        """An account of the video. It is written once, and serves every question on that video."""
        if not self.describer:
            return _true_account(question)
        if self.describer.is_nano:
            reply = self._ask_once(self.describer, nano.ACCOUNT, question)
            account = read_segments(read_sections(reply))
        else:
            reply = self._ask_once(self.describer, DESCRIBE, question)
            account = read_account(reply)
        if not account:
            raise MalformedReply(reply)
        return account

    def reason(self, question: Question, account: Sequence[Segment]) -> Answer:
        """A draft of the trace, from the account alone."""
        if not self.reasoner:
            return five_steps(question, account)
        return _ask(self.reasoner, REASON, question, sees_video=False, account=listing(account))

    def revise(self, question: Question, draft: Answer) -> Answer:
        """The draft, corrected against the video."""
        if not self.reviser:
            return five_steps(question, _true_account(question))
        if self.reviser.is_nano:
            return five_steps(question, self._look_again(self.reviser, question))
        draft_text = f"{_thought(draft)}\n{draft.value}"
        return _ask(self.reviser, REVISE, question, sees_video=True, draft=draft_text)

    def _look_again(self, role: Role, question: Question) -> list[Segment]:
        """The nano model cannot read a draft, so it is asked about each object in the account."""
        subjects: list[str] = []
        for segment in self.describe(question):
            subject = captions.subject(segment)
            if subject and subject not in subjects:
                subjects.append(subject)

        segments: list[Segment] = []
        for subject in subjects:
            reply = self._ask_once(role, f"describe the {subject}", question)
            for segment in read_segments(read_sections(reply)):
                if segment not in segments:
                    segments.append(segment)
        return sorted(segments, key=lambda segment: segment.start)

    def _ask_once(self, role: Role, prompt: str, question: Question) -> str:
        """The reply to a prompt about the question's video, which is kept for other questions."""
        key = (question.source, prompt)
        if key not in self._accounts:
            self._accounts[key] = role.say(prompt, question)
        return self._accounts[key]


def read_account(reply: str) -> tuple[Segment, ...]:
    """The segments in a reply to DESCRIBE; none if it lacks the JSON list that was asked for."""
    json_list = re.search(r"\[.*\]", after_thinking(reply), re.S)
    if not json_list:
        return ()
    try:
        moments = TypeAdapter(list[_Moment]).validate_json(json_list[0])
    except ValidationError:
        return ()
    segments = []
    for moment in moments:
        caption = "; ".join([moment.scene, *moment.objects, *moment.actions])
        segments.append(Segment(moment.timestamp, moment.timestamp, caption))
    return tuple(segments)


def five_steps(question: Question, account: Sequence[Segment]) -> Answer:
    """The templates' trace, written by rule from the account alone.

    Its steps are the paper's: watch, understand the question, localise, reason, and answer.
    """
    solution = captions.solve(question.query, question.options, account)
    if not solution:
        raise MalformedReply("the account does not answer the question")
    steps = [
        f"i watch the video . {captions.summary(account)}",
        f"the question is about {question.kind}",
        f"i look {prompts.hint(solution.segments, captions=False)}",
        captions.evidence(solution.segments),
        f"so {solution.said}",
    ]
    return Answer(solution.answer, (("think", " . ".join(steps)),))


def hallucination(pairs: Sequence[tuple[Question, Record]]) -> dict[str, float | None]:
    """The share of traces that contradict the scene's event log, before and after revision.

    Only questions of the shapes world that have both a draft and a revised trace are counted.
    If there is none, both shares are None.

    Args:
        pairs: What `read_records` gives.

    >>> hallucination(read_records(path, questions))
    {'before': 0.25, 'after': 0.125, 'count': 8}
    """
    before = []
    after = []
    for question, record in pairs:
        if question.scene and record.draft and record.trace:
            before.append(captions.hallucinates(_thought(record.draft), question.scene))
            after.append(captions.hallucinates(_thought(record.trace), question.scene))
    if not before:
        return {"before": None, "after": None, "count": 0}
    return {
        "before": round(fmean(before), 4),
        "after": round(fmean(after), 4),
        "count": len(before),
    }


def _ask(role: Role, template: str, question: Question, sees_video: bool, **parts: str) -> Answer:
    """The trace that the model writes when the template is filled with the question and `parts`."""
    form = f"<think>the five steps</think>\n<answer>{prompts.ANSWERS[question.type]}</answer>"
    prompt = template.format(question=asked(question), form=form, **parts)
    reply = role.say(prompt, question if sees_video else None)
    try:
        answer = parse_answer(reply, question.type, question.options)
    except MalformedReply as error:
        raise MalformedReply(reply) from error
    thought = _thought(answer)
    if thought in form:  # it is empty, or a small model has copied the form
        raise MalformedReply(reply)
    return Answer(answer.value, (("think", thought),))


def _thought(answer: Answer) -> str:
    return " ".join(text for tag, text in answer.sections if tag == "think")


def _true_account(question: Question) -> tuple[Segment, ...]:
    """The event log of a synthetic video, in words."""
    if not question.scene:
        raise InputError(f"templates need an event log, and {question.dataset} has none; use a VLM")
    return captions.true_segments(question.scene)


def write_traces(
    questions: Sequence[Question],
    path: Path,
    frames: int,
    roles: Sequence[str] = (TEMPLATES,) * 3,
) -> list[tuple[Question, Answer]]:
    """The recipe's `traces`: run the pipeline, and return the samples for SFT.

    Args:
        questions: The questions to write traces for.
        path: The file of traces to write or resume.
        frames: How many frames of a video the describer and the reviser are shown.
        roles: The describer, the reasoner and the reviser. Each is a VLM, or `templates`.

    >>> samples = VIDEORFT.traces(questions, Path("runs/traces.jsonl"), 16, roles=[url] * 3)
    """
    describer, reasoner, reviser = load_roles(roles, frames)
    Pipeline(describer, reasoner, reviser).run(questions, path)
    return kept(read_records(path, questions))


VIDEORFT = Recipe("videorft", semantic=Semantic(), traces=write_traces)
