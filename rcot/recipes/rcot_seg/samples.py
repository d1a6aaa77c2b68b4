"""The file of a teacher's replies to the loop's questions, and which of them SFT learns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.policy.base import Reply, Turn
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_lines
from rcot.trace import Verdict
from rcot.train.task import Task

Fault = Literal["format", "wrong"]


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
    """Every sample in the file, kept or not, with the task that it answers.

    >>> pairs = read_samples(Path("runs/laptop/cot/train.jsonl"), train)
    """
    known = {(e.dataset, e.video, e.id, e.query): e for e in expressions}
    pairs = []
    for record in read_lines(path, Record):
        key = (record.dataset, record.video, record.expression, record.query)
        expression = known.get(key)
        if expression is None:
            raise InputError(f"{path}: the data has no {record.query!r} in {record.video}")
        if isinstance(expression, RealExpression):
            expression = replace(expression, judged=record.evidence)
        for sample in record.samples:
            pairs.append((Task(expression, record.frames, sample.turn), sample))
    return pairs


def keep(pairs: Sequence[tuple[Task, Sample]]) -> list[tuple[Task, Reply]]:
    """The samples that passed both filters, with as many A verdicts as B.

    >>> samples = keep(read_samples(path, train))
    """
    passed = []
    for task, sample in pairs:
        if sample.reply is not None and not sample.fault:
            passed.append((task, sample.reply))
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
    """For each step, how many replies were asked for, dropped for each cause, and kept.

    >>> yields(read_samples(path, train))["ground"]["kept"]
    """
    kept = Counter(task.turn.step for task, _ in keep(pairs))
    table = {}
    for step in ("scan", "verify", "reselect", "ground"):
        faults = Counter(sample.fault for task, sample in pairs if task.turn.step == step)
        table[step] = {
            "asked": faults.total(),
            "format": faults["format"],
            "wrong": faults["wrong"],
            "surplus": faults[None] - kept[step],  # verdicts that were left out for balance
            "kept": kept[step],
        }
    return table
