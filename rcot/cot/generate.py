"""Asking a teacher each of the loop's questions about each expression."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rcot.cot.samples import Record, Sample, Task
from rcot.cot.teachers import Teacher
from rcot.data.expression import Labelled
from rcot.errors import InputError
from rcot.files import read_lines, to_line
from rcot.policy.base import Turn
from rcot.trace import Proposal, Round, Scan, Verdict

HARD = 0.6  # the share of B frames that lie next to a valid one
STRAY = 0.25  # the share of expressions that are also grounded on a frame that is not valid
BORROWED = 0.15  # the share of turns that get another video's description of the same query


def generate(
    expressions: Sequence[Labelled], teacher: Teacher, path: Path, frames: int, seed: int
) -> None:
    """Append a line to `path` for each expression that it lacks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # a stop may have cut the last line short
        done = {(record.video, record.expression): record for record in read_lines(path, Record)}
        if other := {record.teacher for record in done.values()} - {teacher.name}:
            raise InputError(f"{path} was written by another teacher ({other.pop()})")
        described: dict[str, list[str]] = defaultdict(list)
        for expression in expressions:
            video, id_, query = expression.video, expression.id, expression.query
            if not (record := done.get((video, id_))):
                rng = random.Random(f"cot {seed} {video} {id_}")
                sampled = expression.open().sample(frames)
                samples = teach(expression, sampled, teacher, described[query], rng)
                record = Record(1, video, id_, query, teacher.name, sampled, samples)
                file.write(to_line(record).encode())
                file.flush()
            if description := _description(record.samples[0]):
                described[query].append(description)


def teach(
    expression: Labelled,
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
