"""Masks for every frame from the anchors, and mending a stretch from one more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rcot.recipes.agent_rvos import anchors
from rcot.recipes.agent_rvos.coarse import Coarse, overlaid
from rcot.recipes.agent_rvos.planner import AGREE
from rcot.trace import Encounter, Sighting, Target
from rcot.video.masks import Masks

if TYPE_CHECKING:
    from rcot.tracking.base import Tracker


def propagate(
    tracker: "Tracker",
    coarse: Coarse,
    sightings: dict[int, Sighting],
    encounters: Sequence[Encounter] = (),
) -> Masks:
    """Track from the anchors among the `sightings`.

    A target that has come back elsewhere may be a look-alike, so that sighting becomes an anchor
    only if the tracker has nothing there.
    """
    prompts = {frame: _prompt(sighting) for frame, sighting in sightings.items() if sighting.anchor}
    masks = tracker.track(coarse.video, prompts, encounters)
    for frame, sighting in sightings.items():
        if sighting.reason == anchors.ELSEWHERE and not masks[frame].any():
            sightings[frame] = anchors.at(coarse, frame, "the target is back, and had been lost")
            repair(tracker, coarse, masks, sightings[frame], range(frame, frame + 1), encounters)
    return masks


def repair(
    tracker: "Tracker",
    coarse: Coarse,
    masks: Masks,
    anchor: Sighting,
    wrong: range,
    encounters: Sequence[Encounter] = (),
) -> None:
    """Track from the anchor, each way as far as a sighting that the two tracks agree on.

    Outside the `wrong` frames, the old mask stays wherever the new track has none.
    """
    agreed = []
    for frame in coarse.seen:
        agreement = coarse.agreement(frame, masks[frame])
        if agreement is not None and agreement >= AGREE:
            agreed.append(frame)
    agreed_before = [frame for frame in agreed if frame < min(anchor.frame, wrong.start)]
    agreed_after = [frame for frame in agreed if frame >= max(anchor.frame + 1, wrong.stop)]
    first = max(agreed_before, default=-1) + 1
    stop = min(agreed_after, default=len(masks))

    # The tracker is given only that stretch, so it counts the frames from `first`.
    shifted = [replace(encounter, frame=encounter.frame - first) for encounter in encounters]
    prompts = {anchor.frame - first: _prompt(anchor)}
    fresh = tracker.track(coarse.video[first:stop], prompts, shifted)
    for frame, mask in enumerate(fresh, first):
        if mask.any() or frame in wrong:
            masks[frame] = overlaid(masks[frame], mask, anchor.targets)
            masks.confidence[frame] |= fresh.confidence[frame - first]


def _prompt(anchor: Sighting) -> dict[int, Target]:
    return {number: target for number, target in enumerate(anchor.targets, 1) if target}
