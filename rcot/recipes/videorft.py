"""VideoRFT's traces: an account of the video, blind reasoning from it, revision, and a filter."""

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
    asked,
    curate,
    is_right,
    kept,
    listing,
    load_roles,
    read_records,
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
    timestamp: FiniteFloat = Field(ge=0)
    scene: str = Field(min_length=1)
    objects: list[str]
    actions: list[str]


@dataclass
class Pipeline:
    """A role that is None is played by the shapes world's templates.

    Those read the event log to describe and to revise. To reason, they read only the account.
    """

    describer: Role | None
    reasoner: Role | None
    reviser: Role | None
    _accounts: dict[tuple[Path, str], str] = field(default_factory=dict)

    def run(self, questions: Sequence[Question], path: Path) -> None:
        curate(questions, self, path)

    @property
    def teachers(self) -> dict[str, str]:
        log, rules = "templates filled from the event log", "templates filled from the account"
        return {
            "describer": self.describer.name if self.describer else log,
            "reasoner": self.reasoner.name if self.reasoner else rules,
            "reviser": self.reviser.name if self.reviser else log,
        }

    def write(self, question: Question) -> Record:
        record, stage = Record(), "account"
        try:
            record, stage = Record(account=self.describe(question)), "draft"
            draft = self.reason(question, record.account)
            record, stage = replace(record, draft=draft), "revision"
            trace = self.revise(question, draft)
        except MalformedReply as error:
            return replace(record, dropped=f"ill-formed {stage}", raw=str(error))
        return replace(record, trace=trace, dropped=None if is_right(trace, question) else "wrong")

    def describe(self, question: Question) -> tuple[Segment, ...]:
        """The describer sees the video and not the question, so one account serves them all."""
        if not (role := self.describer):
            return _log(question)
        reply = self._say(role, nano.ACCOUNT if role.is_nano else DESCRIBE, question)
        account = read_segments(read_sections(reply)) if role.is_nano else read_account(reply)
        if not account:
            raise MalformedReply(reply)
        return account

    def reason(self, question: Question, account: Sequence[Segment]) -> Answer:
        if not self.reasoner:
            return five_steps(question, account)
        return _ask(self.reasoner, REASON, question, False, account=listing(account))

    def revise(self, question: Question, draft: Answer) -> Answer:
        if not self.reviser:
            return five_steps(question, _log(question))
        if self.reviser.is_nano:
            return five_steps(question, self._look_again(self.reviser, question))
        return _ask(self.reviser, REVISE, question, True, draft=f"{_thought(draft)}\n{draft.value}")

    def _look_again(self, role: Role, question: Question) -> list[Segment]:
        """The nano model cannot read a draft, so it is asked about each thing in its account."""
        looks = dict.fromkeys(filter(None, map(captions.subject, self.describe(question))))
        replies = (self._say(role, f"describe the {look}", question) for look in looks)
        segments = (each for reply in replies for each in read_segments(read_sections(reply)))
        return sorted(dict.fromkeys(segments), key=lambda segment: segment.start)

    def _say(self, role: Role, prompt: str, question: Question) -> str:
        if (key := (question.source, prompt)) not in self._accounts:
            self._accounts[key] = role.say(prompt, question)
        return self._accounts[key]


def read_account(reply: str) -> tuple[Segment, ...]:
    """Nothing, if the reply holds no JSON list of timestamps, scenes, objects and actions."""
    found = re.search(r"\[.*\]", reply.rpartition("</think>")[2], re.S)
    try:
        moments = TypeAdapter(list[_Moment]).validate_json(found[0] if found else "")
    except ValidationError:
        return ()
    return tuple(
        Segment(m.timestamp, m.timestamp, "; ".join([m.scene, *m.objects, *m.actions]))
        for m in moments
    )


def five_steps(question: Question, account: Sequence[Segment]) -> Answer:
    """Watch, understand the question, localise, reason, answer: by rule, from the account alone."""
    if not (solution := captions.solve(question.query, question.options, account)):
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
    """The share of traces that contradict the event log, among those that have both versions."""
    both = [(q.scene, r.draft, r.trace) for q, r in pairs if q.scene and r.draft and r.trace]
    before = [captions.hallucinates(_thought(draft), scene) for scene, draft, _ in both]
    after = [captions.hallucinates(_thought(trace), scene) for scene, _, trace in both]
    rates = {"before": before, "after": after}
    return {key: round(fmean(x), 4) if x else None for key, x in rates.items()} | {
        "count": len(both)
    }


def _ask(role: Role, template: str, question: Question, sees: bool, **parts: str) -> Answer:
    form = f"<think>the five steps</think>\n<answer>{prompts.ANSWERS[question.type]}</answer>"
    prompt = template.format(question=asked(question), form=form, **parts)
    reply = role.say(prompt, question if sees else None)
    try:
        answer = parse_answer(reply, question.type, question.options)
    except MalformedReply as error:
        raise MalformedReply(reply) from error
    if (thought := _thought(answer)) in form:  # empty, or a small model's copy of the form
        raise MalformedReply(reply)
    return Answer(answer.value, (("think", thought),))


def _thought(answer: Answer) -> str:
    return " ".join(text for tag, text in answer.sections if tag == "think")


def _log(question: Question) -> tuple[Segment, ...]:
    if not question.scene:
        raise InputError(f"templates need an event log, and {question.dataset} has none; use a VLM")
    return captions.true_segments(question.scene)


def write_traces(
    questions: Sequence[Question],
    path: Path,
    frames: int,
    roles: Sequence[str] = (TEMPLATES,) * 3,
) -> list[tuple[Question, Answer]]:
    """`roles` are the describer, the reasoner and the reviser: each a VLM, or `templates`."""
    describer, reasoner, reviser = load_roles(roles, frames)
    Pipeline(describer, reasoner, reviser).run(questions, path)
    return kept(read_records(path, questions))


VIDEORFT = Recipe("videorft", semantic=Semantic(), traces=write_traces)
