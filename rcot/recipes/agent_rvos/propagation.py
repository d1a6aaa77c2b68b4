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
    """A target that has come back elsewhere may be a look-alike, so that sighting becomes an
    anchor only if the tracker has nothing there."""
    prompts = {frame: _prompt(each) for frame, each in sightings.items() if each.anchor}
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
    sound = [f for f in coarse.seen if (coarse.agreement(f, masks[f]) or 0) >= AGREE]
    first = max((f + 1 for f in sound if f < min(anchor.frame, wrong.start)), default=0)
    stop = min((f for f in sound if f >= max(anchor.frame + 1, wrong.stop)), default=len(masks))
    shifted = [replace(each, frame=each.frame - first) for each in encounters]
    prompts = {anchor.frame - first: _prompt(anchor)}
    fresh = tracker.track(coarse.video[first:stop], prompts, shifted)
    for frame, mask in enumerate(fresh, first):
        if mask.any() or frame in wrong:
            masks[frame] = overlaid(masks[frame], mask, anchor.targets)
            masks.confidence[frame] |= fresh.confidence[frame - first]


def _prompt(anchor: Sighting) -> dict[int, Target]:
    return {number: target for number, target in enumerate(anchor.targets, 1) if target}
