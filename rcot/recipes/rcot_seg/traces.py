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
from rcot.policy.base import Reply, Turn, on_offer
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

    Args:
        expressions: What the teacher is asked about.
        path: The file of its replies. If it exists, the teacher goes on where it stopped.
        frames: How many frames of each video are scanned.
        teacher: As for `load_teacher`.
        seed: Decides which frames the teacher is asked about.
        processes: How many share the work.
        errors: As for `load_teacher`.
    """

    def file_of(rank: int) -> Path:
        return path.with_name(f"{path.name}.{rank}-of-{processes}") if processes > 1 else path

    def write() -> None:
        team = distributed.Team(distributed.rank(), distributed.size())
        mine = team.share(expressions, lambda expression: (expression.dataset, expression.clip))
        generate(mine, load_teacher(teacher, errors), file_of(team.rank), frames, seed)

    in_processes(processes, write)
    if processes > 1:
        write_bytes(path, b"".join(file_of(rank).read_bytes() for rank in range(processes)))
        for part in path.parent.glob(f"{path.name}.*-of-*"):
            part.unlink()
    return keep(read_samples(path, expressions))


def generate(
    expressions: Sequence[Expression], teacher: Teacher, path: Path, frames: int, seed: int
) -> None:
    """Append a line to `path` for each expression that it lacks."""
    done = {(r.dataset, r.video, r.expression): r for r in resume_lines(path, Record)}
    other_teachers = {record.teacher for record in done.values()} - {teacher.name}
    if other_teachers:
        raise InputError(f"{path} was written by another teacher ({min(other_teachers)})")
    described: dict[str, list[str]] = defaultdict(list)  # the descriptions so far, by query
    size = batch_of(teacher)

    def record_of(expression: Expression) -> Record:
        key = (expression.dataset, expression.video, expression.id)
        if key in done:
            return done[key]
        return _record(expression, teacher, frames, described[expression.query], seed)

    # An expression may borrow from an earlier one with its query, so those are never together.
    listed = progress(expressions, "teacher", unit="expression", delay=10, leave=False)
    for batch in batches(listed, size, lambda expression: expression.query):
        for record in Batcher(size).run([partial(record_of, e) for e in batch]):
            if (record.dataset, record.video, record.expression) not in done:
                append_line(path, record)
            description = _description(record.samples[0]) if record.samples else ""
            if description:
                described[record.query].append(description)


def _record(
    expression: Expression, teacher: Teacher, frames: int, borrowable: Sequence[str], seed: int
) -> Record:
    """An expression whose frames or masks cannot be read is skipped, with the cause."""
    record = Record(
        format=1,
        video=expression.video,
        expression=expression.id,
        query=expression.query,
        teacher=teacher.name,
        frames=(),
        samples=(),
        dataset=expression.dataset,
    )
    if isinstance(expression, RealExpression):
        causes = find_faults([expression]).get((expression.video, expression.id))
        if causes:
            return replace(record, error=causes[0])

    rng = random.Random(f"cot {seed} {expression.video} {expression.id}")
    sampled = expression.open().sample(frames)
    if isinstance(expression, RealExpression):
        judged = judge_keyframes(expression, sampled, teacher, rng)
        expression = replace(expression, judged=judged)
        record = replace(record, evidence=expression.evidence)
    samples = teach(expression, sampled, teacher, borrowable, rng)
    return replace(record, frames=sampled, samples=samples)


def judge_keyframes(
    expression: Expression, frames: tuple[int, ...], teacher: Teacher, rng: random.Random
) -> tuple[int, ...]:
    """Valid keyframes without an event log: those that the area rule passes and the teacher too.

    A VLM judges each such frame among the sampled `frames`, and any other takes the verdict of the
    nearest. If it rejects them all, it has missed a target that is there, and the area rule stands.
    Frames that the dataset itself names are not judged.

    >>> judge_keyframes(expression, (0, 8, 16), load_teacher("masks"), random.Random(0))
    """
    if getattr(expression, "evident", None):
        return expression.evidence
    clear = keyframes.by_area(expression)
    shown = [frame for frame in frames if frame in clear]
    if not (shown and isinstance(teacher, VLMTeacher)):
        return clear

    def ask(turn: Turn) -> Reply | None:
        return teacher.answer(Task(expression, frames, turn), rng).reply

    scan = ask(Turn("scan"))
    description = scan.description if isinstance(scan, Scan) else ""
    rejected = set()
    for frame in shown:
        verdict = ask(Turn("verify", description, frame))
        if isinstance(verdict, Verdict) and verdict.answer == "B":
            rejected.add(frame)

    def nearest_shown(frame: int) -> int:
        return min(shown, key=lambda other: abs(other - frame))

    kept = tuple(frame for frame in clear if nearest_shown(frame) not in rejected)
    return kept or clear


def teach(
    expression: Expression,
    frames: tuple[int, ...],
    teacher: Teacher,
    borrowable: Sequence[str],
    rng: random.Random,
) -> tuple[Sample, ...]:
    """A scan; a B, a reselection and an A, where the video allows them; and grounding.

    Args:
        expression: What the teacher is asked about.
        frames: The frames that are scanned.
        teacher: Who answers.
        borrowable: Descriptions of other videos with the same query.
        rng: Picks the frames to ask about.

    >>> samples = teach(expression, (0, 4, 8), load_teacher("masks"), [], random.Random(0))
    """
    samples: list[Sample] = []

    def ask(turn: Turn) -> Sample:
        samples.append(teacher.answer(Task(expression, frames, turn), rng))
        return samples[-1]

    scanned = _description(ask(Turn("scan")))

    def description() -> str:
        """Sometimes wrong, as the student's own will be, so that it learns to look for itself."""
        if borrowable and rng.random() < BORROWED:
            return rng.choice(borrowable)
        return scanned

    valid, invalid = keyframes.frames_to_try(expression.evidence, frames, on_offer(frames))
    rng.shuffle(invalid)
    if valid and rng.random() < HARD:
        invalid.sort(key=lambda frame: min(abs(frame - good) for good in valid))
    if invalid:
        judged = ask(Turn("verify", description(), invalid[0]))
        count = rng.choice((1, 2))
        rejected = [Round(Proposal(frame), Verdict("B")) for frame in invalid[:count]]
        if isinstance(judged.reply, Verdict) and not judged.fault:  # it has the teacher's reasons
            rejected[0] = Round(rejected[0].proposal, judged.reply)
        if len(rejected) < len(frames):
            ask(Turn("reselect", description(), rejected=tuple(rejected)))
    if valid:
        ask(Turn("verify", description(), rng.choice(valid)))
    # Any frame of the video may serve, which gives more views than the sampled ones.
    ask(Turn("ground", description(), rng.choice(expression.evidence or frames)))
    if valid and invalid and rng.random() < STRAY:  # the loop grounds even if every frame got a B
        ask(Turn("ground", description(), rng.choice(invalid)))
    return tuple(samples)


def _description(scan: Sample) -> str:
    return scan.reply.description if isinstance(scan.reply, Scan) and not scan.fault else ""
