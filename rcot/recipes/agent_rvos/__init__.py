"""AgentRVOS's loop: presence, a coarse track, anchors, propagation, a critic and a planner."""

from dataclasses import dataclass, replace
from typing import Any

from rcot import aks
from rcot.loop import Loop, Run
from rcot.policy.advice import Advisor, advise
from rcot.recipes.agent_rvos import anchors
from rcot.recipes.agent_rvos.coarse import Coarse, GivenTrack, SightedTrack
from rcot.recipes.agent_rvos.planner import Referee, carry_out
from rcot.recipes.agent_rvos.propagation import propagate, repair
from rcot.recipes.base import Recipe
from rcot.trace import Critique, Grounding
from rcot.video.masks import Masks


@dataclass(frozen=True)
class AgentLoop:
    """AgentRVOS's loop, with the steps that are switched on.

    With the first four off (False, 1, 0 and False), it gives what `locate` gives.

    Args:
        presence: Whether to ask first if the target is in the video at all.
        anchors: The most frames from which the tracker is prompted.
        critic_rounds: How often the critic may send back stretches where the masks have drifted.
        planner: Whether to choose, stretch by stretch, between the coarse and the propagated masks.
        screening: Whether a sighting must agree with the rest to be an anchor.
        propagation: Whether to track from the anchors. If not, the coarse track is the result.
        locate: The loop that finds the first keyframe.

    >>> rcot.segment("dogs.mp4", "the dog that jumps", method=AgentLoop(critic_rounds=0))
    """

    presence: bool = True
    anchors: int = 3
    critic_rounds: int = 2
    planner: bool = True
    screening: bool = True
    propagation: bool = True
    locate: Loop = aks.locate

    @property
    def looks_around(self) -> bool:
        """Whether anything needs the coarse track beyond its keyframe."""
        return self.anchors > 1 or self.critic_rounds > 0 or self.planner or not self.propagation

    def __call__(self, run: Run) -> Masks:
        advisor = advise(run.policy)
        checker = advisor
        if run.presence_policy is not None and run.presence_policy is not run.policy:
            checker = advise(run.presence_policy)

        draft = run.draft
        draft.settings["presence"] = self.presence
        draft.settings["anchors"] = self.anchors
        draft.settings["critic_rounds"] = self.critic_rounds
        draft.settings["coarse"] = "the policy's" if run.coarse is None else "given"
        if run.presence_policy:
            draft.settings["presence_policy"] = run.presence_policy.settings
        try:
            return self.follow(run, advisor, checker)
        finally:
            draft.models |= advisor.models | checker.models

    def follow(self, run: Run, advisor: Advisor, checker: Advisor) -> Masks:
        """The paper's steps, in order. `checker` judges presence."""
        episode = run.episode
        draft = run.draft
        tracker = run.tracker
        assert tracker, "AgentRVOS tracks as it goes"
        if self.presence:
            draft.presence = checker.presence(episode)
            if not draft.presence.present:
                draft.grounding = Grounding(())
                return Masks(episode.video)

        given = run.coarse
        if given is None:
            given = self.locate(replace(run, policy=advisor))
        coarse: Coarse
        if given is None:
            coarse = SightedTrack(episode, advisor, tracker, draft, everywhere=self.looks_around)
        else:
            coarse = GivenTrack(episode, given)

        encounters = draft.grounding.encounters if draft.grounding else ()
        fixed = run.keyframe is not None
        sightings = anchors.choose(coarse, draft.keyframe, fixed, self.anchors, self.screening)
        draft.sightings = tuple(sightings.values())
        if not anchors.settle_keyframe(draft).targets:
            return Masks(episode.video)
        if not self.propagation:
            return coarse.masks()
        masks = propagate(tracker, coarse, sightings, encounters)

        referee = Referee(episode, advisor, coarse, draft.scan)
        for round_ in range(1, self.critic_rounds + 1):
            drifts = referee.drifts(masks, sightings)
            if not drifts:
                break
            for frame, choice in drifts:
                draft.critiques += (Critique(round_, choice.first, choice.last, choice.reason),)
                anchor = anchors.at(coarse, frame, "the critic sent this stretch back")
                sightings[frame] = replace(anchor, round=round_)
                wrong = range(choice.first, choice.last + 1)
                repair(tracker, coarse, masks, anchor, wrong, encounters)
        draft.sightings = tuple(sightings[frame] for frame in sorted(sightings))

        if self.planner:
            draft.choices = referee.plan(masks)
            carry_out(draft.choices, coarse, masks)
        return masks


def with_steps(loop: Loop, has_coarse: bool, **steps: Any) -> Loop:
    """Any loop, with those of AgentRVOS's `steps` that are given as other than None."""
    given = {name: value for name, value in steps.items() if value is not None}
    if isinstance(loop, AgentLoop):
        return replace(loop, **given)
    all_off = AgentLoop(presence=False, anchors=1, critic_rounds=0, planner=False, locate=loop)
    agent = replace(all_off, **given)
    if agent.presence or agent.looks_around or has_coarse:
        return agent
    return loop


AGENT_RVOS = Recipe("agent-rvos", rewards={}, loop=AgentLoop())  # it needs no training
