"""Who writes the reasoning: a VLM that sees the frames, or templates filled from the truth."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from rcot.data.keyframes import frames_to_try
from rcot.data.shapes import subtle, wording
from rcot.data.shapes.dataset import ShapesExpression
from rcot.data.shapes.queries import Query
from rcot.data.shapes.scene import LENGTH, Scene
from rcot.policy import NO_VLM, load_policy
from rcot.policy.base import Episode, Turn, on_offer
from rcot.policy.prompts import SECTIONS
from rcot.policy.vlm import VLMPolicy
from rcot.recipes.rcot_seg.samples import Sample
from rcot.runtime.errors import InputError, UnusableReplies
from rcot.trace import Grounding, Proposal, Scan, Verdict
from rcot.train.rubric import accuracy_reward
from rcot.train.task import Attempt, Task

AGREEMENT = 0.7  # a kept reply has the right frame or verdict, or boxes of this mean IoU


class Teacher(Protocol):
    @property
    def name(self) -> str: ...

    def answer(self, task: Task, rng: random.Random) -> Sample: ...


def load_teacher(spec: str, errors: float = 0.0) -> Teacher:
    """`templates`, `masks`, `masks-nano`, or anything that `--policy` takes, if it is a VLM.

    Args:
        spec: One of those.
        errors: The share of the replies of `templates` that are about the wrong thing.

    >>> teacher = load_teacher("http://localhost:8000/v1")
    """
    if spec == "templates":
        return TemplateTeacher(errors)
    if spec in ("masks", "masks-nano"):
        return MaskTeacher(nano=spec == "masks-nano")
    policy = None if spec in ("auto", *NO_VLM) else load_policy(spec)
    if not isinstance(policy, VLMPolicy):
        raise InputError(
            f"a teacher is templates, masks, or a VLM's name, folder or URL, not {spec}"
        )
    return VLMTeacher(policy)


@dataclass(frozen=True)
class VLMTeacher:
    """It is asked as in the loop and never told the truth, which only filters its replies."""

    policy: VLMPolicy

    @property
    def name(self) -> str:
        return f"model-labelled by {self.policy.settings['model']}"

    def answer(self, task: Task, rng: random.Random) -> Sample:
        episode = task.episode()
        try:
            reply = self.policy.ask(episode, task.turn)
        except UnusableReplies:  # a server that is down stops the run instead
            return Sample(task.turn, None, "format", episode.calls[-1].reply)
        call = episode.calls[-1]
        thought = (reply.proposal if isinstance(reply, Scan) else reply).reasoning
        texts = [thought, reply.description] if isinstance(reply, Scan) else [thought]
        copies_the_prompt = any(text in SECTIONS.values() for text in texts)
        was_forced = call.constrained and self.policy.codec.constrain != "always"
        if not thought or copies_the_prompt or was_forced:
            return Sample(task.turn, reply, "format", call.reply)

        attempt = Attempt(task.example, call.reply, reply, (), task.turn, episode.frames)
        if accuracy_reward(attempt) < AGREEMENT:
            return Sample(task.turn, reply, "wrong")
        return Sample(task.turn, reply)


@dataclass(frozen=True)
class TemplateTeacher:
    """A share of its replies, `errors`, are about the wrong thing, and no filter catches those."""

    errors: float = 0.0

    @property
    def name(self) -> str:
        wrong = f", {self.errors:.0%} of them about the wrong thing" if self.errors else ""
        return f"templates filled from the event log{wrong}"

    def answer(self, task: Task, rng: random.Random) -> Sample:
        expression = task.example
        if not isinstance(expression, ShapesExpression):
            raise InputError("templates need the shapes world's event log; use masks, or a VLM")
        if self.errors and rng.random() < self.errors:
            wrong_facts = mistaken(expression.scene, expression.facts, rng)
            expression = replace(expression, facts=wrong_facts)
        facts = expression.facts
        turn = task.turn
        if turn.frame is None:
            episode = task.episode()
            valid = _worth_trying(facts.evidence, episode, turn)
            say = wording.perhaps if facts.kind in subtle.KINDS else wording.shows
            think = say(facts.cue, wording.numbers_of(episode.frames, valid))
            proposal = Proposal(rng.choice(valid or episode.untried(turn.rejected)[:1]), think)
            scan = Scan(facts.account, proposal, absent=not facts.targets)
            return Sample(turn, scan if turn.step == "scan" else proposal)
        evident = turn.frame in facts.evidence
        think = wording.seen(facts.cue, evident)
        if turn.step == "verify":
            return Sample(turn, Verdict("A" if evident else "B", think))
        if facts.ways and evident:
            think += " " + wording.hops(expression.scene, facts.path, facts.ways, turn.frame)
        return Sample(turn, Grounding(expression.targets(turn.frame), think))


def _worth_trying(evidence: Sequence[int], episode: Episode, turn: Turn) -> list[int]:
    offered = on_offer(episode.frames, turn.rejected)
    valid, _ = frames_to_try(evidence, episode.frames, offered)
    return valid


def mistaken(scene: Scene, facts: Query, rng: random.Random) -> Query:
    """A careless reading: the last hop goes astray, or a bystander is taken for the target."""
    thing = rng.choice([n for n in range(len(scene.things)) if n not in facts.targets])
    if facts.ways:
        return replace(facts, targets=(thing,), path=(*facts.path[:-1], thing))
    name = scene.name(thing)
    shown = tuple(frame for frame in range(LENGTH) if scene.in_view(thing, frame))
    return replace(facts, targets=(thing,), evidence=shown, cue=name, account=f"there is a {name}")


@dataclass(frozen=True)
class MaskTeacher:
    """For any data with masks. It says where the target is, and never why it is the target.

    For the `nano` model, it keeps to the words which that knows.
    """

    nano: bool = False
    name = "templates filled from the true masks"

    def answer(self, task: Task, rng: random.Random) -> Sample:
        if task.turn.frame is None:
            return self._choose_frame(task, rng)
        return self._look_at_frame(task)

    def _look_at_frame(self, task: Task) -> Sample:
        """A verdict, or a grounding."""
        valid = task.keyframe in task.example.evidence
        if self.nano:
            think = wording.seen("one", valid)
        elif valid:
            think = "The target is in full view."
        else:
            think = "The target is not in full view."
        if task.turn.step == "verify":
            return Sample(task.turn, Verdict("A" if valid else "B", think))
        return Sample(task.turn, Grounding(task.example.targets(task.keyframe), think))

    def _choose_frame(self, task: Task, rng: random.Random) -> Sample:
        """A scan, or a reselection."""
        turn = task.turn
        episode = task.episode()
        valid = _worth_trying(task.example.evidence, episode, turn)
        keyframe = rng.choice(valid or episode.untried(turn.rejected)[:1])

        evidence = task.example.evidence
        numbers = [episode.number(frame) for frame in episode.frames if frame in evidence]
        if self.nano:
            description = think = wording.shows("one", numbers)
        else:
            listed = ", ".join(map(str, numbers)) or "none"
            description = f"The frames that show the target well: {listed}."
            think = f"I will try frame {episode.name(keyframe)}."
        proposal = Proposal(keyframe, think)
        if turn.step == "scan":
            return Sample(turn, Scan(description, proposal, absent=not task.example.has_target))
        return Sample(turn, proposal)
