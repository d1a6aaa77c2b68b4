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
    """The loop, with the steps that are switched on. With the first four off, it is `locate`."""

    presence: bool = True
    anchors: int = 3
    critic_rounds: int = 2
    planner: bool = True
    screening: bool = True  # whether a sighting must agree with the rest to be an anchor
    propagation: bool = True
    locate: Loop = aks.locate  # finds the first keyframe

    @property
    def looks_around(self) -> bool:
        """Whether anything needs the coarse track beyond its keyframe."""
        return self.anchors > 1 or self.critic_rounds > 0 or self.planner or not self.propagation

    def __call__(self, run: Run) -> Masks:
        draft, advisor = run.draft, advise(run.policy)
        other = run.presence_policy
        checker = advisor if other is None or other is run.policy else advise(other)
        for name in ("presence", "anchors", "critic_rounds"):
            draft.settings[name] = getattr(self, name)
        draft.settings["coarse"] = "the policy's" if run.coarse is None else "given"
        draft.settings |= {"presence_policy": other.settings} if other else {}
        try:
            return self.follow(run, advisor, checker)
        finally:
            draft.models |= advisor.models | checker.models

    def follow(self, run: Run, advisor: Advisor, checker: Advisor) -> Masks:
        """The paper's steps, in order. `checker` judges presence."""
        episode, draft, tracker = run.episode, run.draft, run.tracker
        assert tracker, "AgentRVOS tracks as it goes"
        if self.presence:
            draft.presence = checker.presence(episode)
            if not draft.presence.present:
                draft.grounding = Grounding(())
                return Masks(episode.video)

        given = self.locate(replace(run, policy=advisor)) if run.coarse is None else run.coarse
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
            if not (drifts := referee.drifts(masks, sightings)):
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
    agent = replace(AgentLoop(False, 1, 0, False, locate=loop), **given)
    return agent if agent.presence or agent.looks_around or has_coarse else loop


AGENT_RVOS = Recipe("agent-rvos", rewards={}, loop=AgentLoop())  # it needs no training
