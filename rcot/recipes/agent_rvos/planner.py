"""The coarse or the propagated mask, frame by frame. The paper's rules are not known."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from rcot.policy.advice import Advisor
from rcot.policy.base import Episode
from rcot.recipes.agent_rvos.coarse import Coarse, boxes
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Choice, Scan, Sighting, Target
from rcot.video.masks import Masks

AGREE = 0.5  # IoU. The two tracks really disagree only below it.

Ruling = tuple[int | None, Choice]  # the frame on which the policy was asked, if it was


class Referee:
    """Asks the policy at most once about the frames nearest to each sampled one."""

    def __init__(
        self, episode: Episode, advisor: Advisor, coarse: Coarse, scan: Scan | None
    ) -> None:
        self.episode, self.advisor, self.coarse = episode, advisor, coarse
        self.description = scan.description if scan else ""
        self._ask = functools.cache(self._question)

    def plan(self, masks: Masks) -> tuple[Choice, ...]:
        return tuple(choice for _, choice in self._rulings(masks))

    def drifts(self, masks: Masks, sightings: Mapping[int, Sighting]) -> list[tuple[int, Choice]]:
        """The critic: each stretch that the coarse track wins, with a frame to anchor it on."""
        found = []
        for lost, run in groupby(self._rulings(masks), lambda ruling: ruling[1].source == "coarse"):
            asked, choices = zip(*run, strict=True)
            fresh = [
                frame
                for frame in asked
                if lost and frame is not None and self.coarse.targets(frame)
                if not (frame in sightings and sightings[frame].anchor)
            ]
            if fresh:
                found.append((fresh[len(fresh) // 2], replace(choices[0], last=choices[-1].last)))
        return found

    def _rulings(self, masks: Masks) -> list[Ruling]:
        fits = [self.coarse.agreement(frame, mask) for frame, mask in enumerate(masks)]
        said: list[tuple[int | None, bool, str]] = [
            (None, False, "the coarse track has no opinion" if fit is None else "the tracks agree")
            for fit in fits
        ]
        disputed = [frame for frame, fit in enumerate(fits) if fit is not None and fit < AGREE]
        for _, near in groupby(disputed, self.episode.number):
            frames = list(near)
            verdict: tuple[int | None, bool, str] = (None, False, "the coarse box is only a guess")
            if firm := list(filter(self.coarse.is_firm, frames)):
                asked = firm[len(firm) // 2]
                verdict = (asked, *self._ask(asked, tuple(boxes(masks[asked]))))
            for frame in frames:
                said[frame] = verdict
        rulings: list[Ruling] = []
        for (asked_on, coarse, reason), run in groupby(range(len(said)), said.__getitem__):
            frames = list(run)
            choice = Choice(frames[0], frames[-1], "coarse" if coarse else "propagated", reason)
            rulings.append((asked_on, choice))
        return rulings

    def _question(self, frame: int, propagated: Sequence[Target]) -> tuple[bool, str]:
        coarse = [target for target in self.coarse.targets(frame) or () if target]
        try:
            wins, why = self.advisor.choose(
                self.episode, self.description, frame, coarse, propagated
            )
        except UnusableReplies as error:
            wins, why = False, f"the policy could not say ({error})"
        return wins, f"they disagree, and on frame {frame} {why}"


def carry_out(choices: Sequence[Choice], coarse: Coarse, masks: Masks) -> None:
    for choice in choices:
        for frame in range(choice.first, choice.last + 1) if choice.source == "coarse" else ():
            masks[frame] = coarse.merged(frame, masks[frame])
            masks.confidence.pop(frame, None)
