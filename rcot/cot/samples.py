"""A question about a labelled expression, and the file of a teacher's replies to such questions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rcot import rewards
from rcot.data.expression import Expression
from rcot.data.question import Question
from rcot.data.real import RealExpression
from rcot.data.shapes.dataset import ShapesExpression
from rcot.errors import InputError
from rcot.files import read_lines
from rcot.policy.base import Ask, Episode, Reply, Turn
from rcot.trace import Grounding, Scan, Verdict

Fault = Literal["format", "wrong"]


@dataclass(frozen=True)
class Task:
    """One turn of the loop, on an expression whose truth is known."""

    expression: Expression
    frames: tuple[int, ...]
    turn: Turn

    def episode(self) -> Episode:
        """All that a policy is given."""
        return Episode(self.expression.open(), self.expression.query, self.frames)

    @property
    def dataset(self) -> str:
        return self.expression.dataset

    @property
    def summary(self) -> str:
        """The true description, where the data has one."""
        e = self.expression
        return e.facts.account if isinstance(e, ShapesExpression) else ""

    def sections(self, reasoning: bool) -> tuple[str, ...]:
        """The tags that a reply has before its <answer>."""
        return ("think",) * reasoning + ("description",) * (self.turn.step == "scan")

    def valid_frames(self) -> list[int]:
        """The valid keyframes that are still on offer."""
        left = set(self.frames) - {round_.frame for round_ in self.turn.rejected}
        return [frame for frame in self.expression.evidence if frame in left]

    def agreement(self, reply: Reply) -> float:
        """From 0 to 1: how well the reply agrees with the truth."""
        if isinstance(reply, Verdict):
            return rewards.answer_reward(reply.answer, self.turn.frame in self.expression.evidence)
        if isinstance(reply, Grounding):
            true = self.expression.targets(self.keyframe)
            return rewards.hungarian_reward(reply.targets, true, rewards.box_iou)
        proposal = reply.proposal if isinstance(reply, Scan) else reply
        return rewards.keyframe_reward(proposal.frame, self.valid_frames())

    @property
    def keyframe(self) -> int:
        if self.turn.frame is None:
            raise ValueError(f"a {self.turn.step} turn has no keyframe")
        return self.turn.frame


@dataclass(frozen=True)
class QuestionTask:
    """A question, to be answered from so many `frames` and with these `tags`."""

    question: Question
    frames: int
    tags: tuple[str, ...]
    hint: str = ""

    def episode(self) -> Episode:
        video = self.question.open()
        return Episode(video, self.question.query, video.sample(self.frames))

    @property
    def turn(self) -> Ask:
        own = self.question
        return Ask(description=self.hint, options=own.options, type=own.type, sections=self.tags)

    @property
    def dataset(self) -> str:
        return self.question.dataset

    @property
    def summary(self) -> str:
        return self.question.summary

    def sections(self, reasoning: bool) -> tuple[str, ...]:
        return self.tags


AnyTask = Task | QuestionTask


@dataclass(frozen=True)
class Sample:
    """A reply is held as values, so that it can be written in any student's codec."""

    turn: Turn
    reply: Reply | None
    fault: Fault | None = None  # why it is not trained on
    raw: str = ""  # what the teacher wrote, if that could not be read


@dataclass(frozen=True)
class Record:
    """One line of the file: a teacher's replies about one expression."""

    format: Literal[1]
    video: str
    expression: str
    query: str
    teacher: str
    frames: tuple[int, ...]
    samples: tuple[Sample, ...]
    dataset: str = "shapes"
    evidence: tuple[int, ...] | None = None  # the valid keyframes, where no event log gives them
    error: str | None = None  # why the expression was skipped


def read_samples(path: Path, expressions: Sequence[Expression]) -> list[tuple[Task, Sample]]:
    """Every sample in the file, kept or not, with the task that it answers."""
    known = {(e.dataset, e.video, e.id, e.query): e for e in expressions}
    pairs = []
    for record in read_lines(path, Record):
        key = (record.dataset, record.video, record.expression, record.query)
        if not (expression := known.get(key)):
            raise InputError(f"{path}: the data has no {record.query!r} in {record.video}")
        if isinstance(expression, RealExpression):
            expression = replace(expression, judged=record.evidence)
        pairs += [(Task(expression, record.frames, s.turn), s) for s in record.samples]
    return pairs


def keep(pairs: Sequence[tuple[Task, Sample]]) -> list[tuple[Task, Reply]]:
    """The samples that passed both filters, with as many A verdicts as B."""
    passed = [(task, s.reply) for task, s in pairs if s.reply is not None and not s.fault]
    counts = Counter(reply.answer for _, reply in passed if isinstance(reply, Verdict))
    room = dict.fromkeys("AB", min(counts["A"], counts["B"]))
    kept = []
    for task, reply in passed:
        if isinstance(reply, Verdict):
            room[reply.answer] -= 1
            if room[reply.answer] < 0:
                continue
        kept.append((task, reply))
    return kept


def yields(pairs: Sequence[tuple[Task, Sample]]) -> dict[str, dict[str, int]]:
    """For each step, how many replies were asked for, dropped for each cause, and kept."""
    kept = Counter(task.turn.step for task, _ in keep(pairs))
    table = {}
    for step in ("scan", "verify", "reselect", "ground"):
        faults = Counter(sample.fault for task, sample in pairs if task.turn.step == step)
        dropped = {"format": faults["format"], "wrong": faults["wrong"]}
        surplus = faults[None] - kept[step]
        table[step] = {"asked": faults.total(), **dropped, "surplus": surplus, "kept": kept[step]}
    return table
