"""AgentRVOS's loop: presence, a coarse track, anchors, propagation, a critic and a planner."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rcot import aks
from rcot.agent import anchors, planner
from rcot.agent.coarse import Coarse, GivenTrack, SightedTrack
from rcot.agent.propagation import propagate, repair
from rcot.masks import Layer, Masks
from rcot.policy.advice import Advisor
from rcot.policy.base import Episode
from rcot.settings import Steps
from rcot.trace import Critique, Grounding

if TYPE_CHECKING:
    from rcot.tracking.base import Tracker


def run(
    episode: Episode,
    advisor: Advisor,
    witness: Advisor,
    tracker: "Tracker",
    steps: Steps,
    notes: dict[str, Any],
    given: Layer | None = None,
) -> Masks:
    """`witness` judges presence, and `given` is another model's track.

    Each finding goes into `notes`, as a field of the trace, so that a failed run has them too.
    """
    if steps.presence:
        notes["presence"] = witness.presence(episode)
        if not notes["presence"].present:
            notes["grounding"] = Grounding(())
            return Masks(episode.video)

    coarse: Coarse
    if given is None:
        aks.locate(advisor, episode, steps.max_rounds, steps.keyframe, notes)
        coarse = SightedTrack(episode, advisor, tracker, notes, everywhere=steps.looks_around)
    else:
        coarse = GivenTrack(episode, given)

    sightings = anchors.choose(episode, coarse, notes.get("keyframe"), steps)
    notes |= {"sightings": tuple(sightings.values())} | anchors.foremost(sightings, notes)
    if not notes["grounding"].targets:
        return Masks(episode.video)
    if not steps.propagation:
        return coarse.masks()

    masks = propagate(tracker, coarse, sightings)
    referee = planner.Referee(episode, advisor, coarse, notes.get("scan"))
    for round_ in range(1, steps.critic_rounds + 1):
        if not (drifts := referee.drifts(masks, sightings)):
            break
        for frame, choice in drifts:
            critique = Critique(round_, choice.first, choice.last, choice.reason)
            notes["critiques"] = (*notes.get("critiques", ()), critique)
            anchor = anchors.at(coarse, frame, "the critic sent this stretch back")
            sightings[frame] = replace(anchor, round=round_)
            repair(tracker, coarse, masks, anchor, range(choice.first, choice.last + 1))
    notes["sightings"] = tuple(sightings[frame] for frame in sorted(sightings))

    if steps.planner:
        notes["choices"] = referee.plan(masks)
        planner.carry_out(notes["choices"], coarse, masks)
    return masks
