"""GRPO's prompts: each step of the loop, with the policy's own description of the video."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from rcot.data.example import spread
from rcot.data.expression import Expression
from rcot.data.faults import usable
from rcot.data.keyframes import frames_to_try
from rcot.data.shapes import hops, subtle
from rcot.policy.base import Episode, Turn, on_offer
from rcot.policy.batching import Batcher
from rcot.policy.custom import usual_frames
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import Grpo, Training
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Proposal, Round, Scan, Verdict
from rcot.train.rubric import valid_frames
from rcot.train.task import Task

BATCH = 64  # scans at once
PROMPTS = 4  # about so many come of an expression
# Most mistakes are in grounding, so it is asked on two frames, and other turns only now and then.
GROUNDINGS = 2
VERIFIED = 0.4  # the chance of a prompt for each of the two verdicts
RESELECTED = 0.2  # the chance of a reselection, if the model's own first pick was right
MISSES = 2  # the most of its own wrong picks in a row that each get a reselection
REPEATS = 2  # of such a prompt, as they are rare
# The share of the expressions that have no target. With fewer, GRPO unlearns how to refuse, and
# with more it learns to refuse targets that are there.
ABSENT = 1 / 6


def unseen(
    train: Sequence[Expression], taught: Sequence[Task], settings: Training
) -> Sequence[Expression | Task]:
    """GRPO's data: enough expressions that no prompt repeats, from videos that were not `taught`.

    Each number of hops, and each kind of subtle event, gets the same share. Otherwise the long
    chains would be too rare to learn.
    If the teacher was asked about every video, its questions serve again.

    Args:
        train: The training split's expressions.
        taught: The tasks of SFT's samples.
        settings: GRPO's, which say how many prompts it needs.

    >>> data = unseen(train, [task for task, _ in samples], params.grpo)
    """
    seen = {(task.example.dataset, task.example.clip) for task in taught}
    others = [e for e in train if (e.dataset, e.clip) not in seen]
    needed = settings.steps * settings.batch_size * settings.accumulation
    trains_episodes = isinstance(settings, Grpo) and settings.episodes is not None
    if not trains_episodes:
        needed = math.ceil(needed / PROMPTS)
    absent = spread([e for e in others if not e.has_target], math.ceil(needed * ABSENT))
    by_kind = defaultdict(list)
    for expression in others:
        if expression.has_target:
            kind = expression.kind if expression.kind in hops.KINDS + subtle.KINDS else "one hop"
            by_kind[kind].append(expression)

    # The rarest kind goes first, so that the others can make up for what it lacks.
    present: list[Expression] = []
    for done, expressions in enumerate(sorted(by_kind.values(), key=len)):
        missing = needed - len(absent) - len(present)
        kinds_left = len(by_kind) - done
        present += spread(expressions, max(missing // kinds_left, 1))
    return usable([*present, *absent]) or taught


def make_prompts(
    data: Sequence[Expression | Task], policy: VLMPolicy, rng: random.Random, aks: bool = True
) -> list[Task]:
    """The policy scans each expression first, so later prompts have its own words and mistakes.

    Any ready tasks are kept, if they can be answered. Without `aks`, the prompts are for a model
    that grounds on the first frame that it picks.
    """
    tasks = [item for item in data if isinstance(item, Task) and _answerable(item)]
    expressions = [item for item in data if not isinstance(item, Task)]
    searches = Batcher(BATCH).run([partial(_search, policy, e, aks) for e in expressions])
    for expression, search in zip(expressions, searches, strict=True):
        turns = [Turn("scan"), *_later_turns(expression, search, aks, rng)]
        tasks += [Task(expression, search.frames, turn) for turn in turns]
    return tasks


@dataclass
class _Search:
    """What the policy makes of one expression before training."""

    frames: tuple[int, ...]
    scan: Scan | None = None  # None if its replies could not be read
    misses: tuple[Round, ...] = ()  # its picks before the first valid one


def _search(policy: VLMPolicy, expression: Expression, aks: bool) -> _Search:
    video = expression.open()
    episode = Episode(video, expression.query, video.sample(usual_frames(policy)))
    search = _Search(episode.frames)
    can_succeed = bool(valid_frames(expression, episode.frames, Turn("scan")))
    most_misses = min(MISSES, len(episode.frames) - 1) if aks and can_succeed else 0
    with suppress(UnusableReplies):  # the loop would stop there too; the prompt is still trained on
        search.scan = policy.scan(episode)
        proposal = search.scan.proposal
        while proposal.frame not in expression.evidence and len(search.misses) < most_misses:
            search.misses += (Round(proposal, Verdict("B")),)
            if len(search.misses) < most_misses:
                proposal = policy.reselect(episode, search.scan.description, search.misses)
    return search


def _later_turns(
    expression: Expression, search: _Search, aks: bool, rng: random.Random
) -> Iterator[Turn]:
    if search.scan is None:
        return
    description = search.scan.description
    if aks:
        yield from _checking_turns(expression, search, description, rng)
    else:  # it has to make the best of its own pick, with or without the evidence
        yield Turn("ground", description, search.scan.proposal.frame)
    shown = expression.evidence or search.frames
    for frame in rng.sample(shown, min(GROUNDINGS, len(shown))):
        yield Turn("ground", description, frame)


def _checking_turns(
    expression: Expression, search: _Search, description: str, rng: random.Random
) -> Iterator[Turn]:
    valid, invalid = frames_to_try(expression.evidence, search.frames, on_offer(search.frames))
    for side in (invalid, valid):
        if side and rng.random() < VERIFIED:
            yield Turn("verify", description, rng.choice(side))

    misses = search.misses
    if not misses and invalid and len(search.frames) > 1 and rng.random() < RESELECTED:
        misses = (Round(Proposal(rng.choice(invalid)), Verdict("B")),)
    for count in range(1, len(misses) + 1):
        turn = Turn("reselect", description, rejected=misses[:count])
        yield from [turn] * (REPEATS if search.misses else 1)
    if len(search.misses) == MISSES:  # if every look fails, the loop grounds on the first
        yield Turn("ground", description, misses[0].frame)


def _answerable(task: Task) -> bool:
    """Grounding on a frame without the evidence is a guess, and would be rewarded for luck."""
    evidence = task.example.evidence
    return task.turn.step != "ground" or not evidence or task.turn.frame in evidence
