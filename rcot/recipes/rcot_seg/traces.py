"""Asking a teacher each of the loop's questions about each expression."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rcot.data import keyframes
from rcot.data.expression import Expression
from rcot.data.faults import find_faults
from rcot.data.real import RealExpression
from rcot.policy import batch_of
from rcot.policy.base import Reply, Turn
from rcot.policy.batching import Batcher, batches
from rcot.recipes.rcot_seg.samples import Record, Sample, keep, read_samples
from rcot.recipes.rcot_seg.teachers import Teacher, VLMTeacher, load_teacher
from rcot.runtime import distributed
from rcot.runtime.errors import InputError
from rcot.runtime.io import append_line, resume_lines, write_bytes
from rcot.runtime.processes import in_processes
from rcot.runtime.progress import progress
from rcot.trace import Proposal, Round, Scan, Verdict
from rcot.train.task import Task

HARD = 0.6  # the share of B frames that lie next to a valid one
STRAY = 0.25  # the share of expressions that are also grounded on a frame that is not valid
BORROWED = 0.15  # the share of turns that get another video's description of the same query


def write_traces(
    expressions: Sequence[Expression],
    path: Path,
    frames: int,
    teacher: str = "masks",
    seed: int = 0,
    processes: int = 1,
    errors: float = 0.0,
) -> list[tuple[Task, Reply]]:
    """Have the teacher fill the file `path`, and return the samples that are kept.

    Each process appends to a file of its own, and these are joined when all are whole.
    """

    def share(rank: int) -> Path:
        return path.with_name(f"{path.name}.{rank}-of-{processes}") if processes > 1 else path

    def write() -> None:
        team = distributed.Team(distributed.rank(), distributed.size())
        mine = team.share(expressions, lambda expression: (expression.dataset, expression.clip))
        generate(mine, load_teacher(teacher, errors), share(team.rank), frames, seed)

    in_processes(processes, write)
    if processes > 1:
        write_bytes(path, b"".join(share(rank).read_bytes() for rank in range(processes)))
        for part in path.parent.glob(f"{path.name}.*-of-*"):
            part.unlink()
    return keep(read_samples(path, expressions))


def generate(
    expressions: Sequence[Expression], teacher: Teacher, path: Path, frames: int, seed: int
) -> None:
    """Append a line to `path` for each expression that it lacks."""
    done = {(r.dataset, r.video, r.expression): r for r in resume_lines(path, Record)}
    if other := {record.teacher for record in done.values()} - {teacher.name}:
        raise InputError(f"{path} was written by another teacher ({other.pop()})")
    described: dict[str, list[str]] = defaultdict(list)
    size = batch_of(teacher)

    def record_of(e: Expression) -> Record:
        found = done.get((e.dataset, e.video, e.id))
        return found or _record(e, teacher, frames, described[e.query], seed)

    # An expression may borrow from an earlier one with its query, so those are never together.
    listed = progress(expressions, "teacher", unit="expression", delay=10, leave=False)
    for batch in batches(listed, size, lambda expression: expression.query):
        for record in Batcher(size).run([partial(record_of, e) for e in batch]):
            if (record.dataset, record.video, record.expression) not in done:
                append_line(path, record)
            if record.samples and (description := _description(record.samples[0])):
                described[record.query].append(description)


def _record(
    e: Expression, teacher: Teacher, frames: int, borrowable: Sequence[str], seed: int
) -> Record:
    """An expression whose frames or masks cannot be read is skipped, with the cause."""
    record = Record(1, e.video, e.id, e.query, teacher.name, (), (), e.dataset)
    if isinstance(e, RealExpression) and (causes := find_faults([e]).get((e.video, e.id))):
        return replace(record, error=causes[0])
    rng, sampled = random.Random(f"cot {seed} {e.video} {e.id}"), e.open().sample(frames)
    if isinstance(e, RealExpression):
        e = replace(e, judged=judge_keyframes(e, sampled, teacher, rng))
        record = replace(record, evidence=e.evidence)
    return replace(record, frames=sampled, samples=teach(e, sampled, teacher, borrowable, rng))


def judge_keyframes(
    expression: Expression, frames: tuple[int, ...], teacher: Teacher, rng: random.Random
) -> tuple[int, ...]:
    """Valid keyframes without an event log: those that the area rule passes and the teacher too.

    A VLM judges each such frame among the sampled `frames`, and any other takes the verdict of the
    nearest. If it rejects them all, it has missed a target that is there, and the area rule stands.
    Frames that the dataset itself names are not judged.
    """
    if getattr(expression, "evident", None):
        return expression.evidence
    clear = keyframes.by_area(expression)
    shown = [frame for frame in frames if frame in clear]
    if not (shown and isinstance(teacher, VLMTeacher)):
        return clear

    def ask(turn: Turn) -> Reply | None:
        return teacher.answer(Task(expression, frames, turn), rng).reply

    description = scan.description if isinstance(scan := ask(Turn("scan")), Scan) else ""
    verdicts = {frame: ask(Turn("verify", description, frame)) for frame in shown}
    rejected = {
        f for f, said in verdicts.items() if isinstance(said, Verdict) and said.answer == "B"
    }
    kept = (frame for frame in clear if min(shown, key=lambda f: abs(f - frame)) not in rejected)
    return tuple(kept) or clear


def teach(
    expression: Expression,
    frames: tuple[int, ...],
    teacher: Teacher,
    borrowable: Sequence[str],
    rng: random.Random,
) -> tuple[Sample, ...]:
    """A scan; a B, a reselection and an A, where the video allows them; and grounding."""
    samples: list[Sample] = []

    def ask(turn: Turn) -> Sample:
        samples.append(teacher.answer(Task(expression, frames, turn), rng))
        return samples[-1]

    own = _description(ask(Turn("scan")))

    def description() -> str:
        """Sometimes wrong, as the student's own will be, so that it learns to look for itself."""
        return rng.choice(borrowable) if borrowable and rng.random() < BORROWED else own

    valid = [frame for frame in frames if frame in expression.evidence]
    others = [frame for frame in frames if frame not in valid]
    rng.shuffle(others)
    if valid and rng.random() < HARD:
        others.sort(key=lambda frame: min(abs(frame - good) for good in valid))
    if others:
        judged = ask(Turn("verify", description(), others[0]))
        first = judged.reply if isinstance(judged.reply, Verdict) and not judged.fault else None
        rejected = [Round(Proposal(frame), Verdict("B")) for frame in others[: rng.choice((1, 2))]]
        rejected[0] = Round(rejected[0].proposal, first or Verdict("B"))
        if len(rejected) < len(frames):
            ask(Turn("reselect", description(), rejected=tuple(rejected)))
    if valid:
        ask(Turn("verify", description(), rng.choice(valid)))
    # Any frame of the video may serve, which gives more views than the sampled ones.
    ask(Turn("ground", description(), rng.choice(expression.evidence or frames)))
    if valid and others and rng.random() < STRAY:  # the loop grounds even if every frame got a B
        ask(Turn("ground", description(), rng.choice(others)))
    return tuple(samples)


def _description(scan: Sample) -> str:
    return scan.reply.description if isinstance(scan.reply, Scan) and not scan.fault else ""
