"""AgentRVOS's planner and critic, which choose the coarse or the propagated mask for each frame.

The paper's rules are not known, so these are rcot's own.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from rcot.policy.advice import Advisor
from rcot.policy.base import Episode
from rcot.recipes.agent_rvos.coarse import Coarse, boxes
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Choice, Scan, Sighting, Target
from rcot.video.masks import Masks

AGREE = 0.5  # the two tracks disagree on a frame only if their IoU is below this


class _Ruling(NamedTuple):
    """Which track is right on one frame."""

    reason: str
    coarse_wins: bool = False
    asked_on: int | None = None  # the frame that the policy was asked about, if it was asked


class Referee:
    """Decides between the two tracks. It asks the policy only where they disagree.

    One question settles all the frames that are nearest to the same sampled frame.
    """

    def __init__(
        self, episode: Episode, advisor: Advisor, coarse: Coarse, scan: Scan | None
    ) -> None:
        self.episode = episode
        self.advisor = advisor
        self.coarse = coarse
        self.description = scan.description if scan else ""
        self._ask_once = functools.cache(self._ask)

    def plan(self, masks: Masks) -> tuple[Choice, ...]:
        """The planner: which track to use for each stretch of the video."""
        return tuple(choice for choice, _ in self._choices(masks))

    def drifts(self, masks: Masks, sightings: Mapping[int, Sighting]) -> list[tuple[int, Choice]]:
        """The critic: each stretch that the coarse track wins, with a frame for a new anchor."""
        anchored = {frame for frame, sighting in sightings.items() if sighting.anchor}
        drifts = []
        for source, group in groupby(self._choices(masks), key=lambda pair: pair[0].source):
            if source != "coarse":
                continue
            choices = []
            candidates = []
            for choice, frame in group:
                choices.append(choice)
                if frame is not None and frame not in anchored and self.coarse.targets(frame):
                    candidates.append(frame)
            if candidates:
                whole_stretch = replace(choices[0], last=choices[-1].last)
                drifts.append((_middle(candidates), whole_stretch))
        return drifts

    def _choices(self, masks: Masks) -> list[tuple[Choice, int | None]]:
        """Each stretch of frames with one ruling, and the frame that the policy was asked about."""
        rulings = self._rulings(masks)
        choices = []
        for ruling, group in groupby(range(len(rulings)), key=lambda frame: rulings[frame]):
            frames = list(group)
            choice = Choice(
                first=frames[0],
                last=frames[-1],
                source="coarse" if ruling.coarse_wins else "propagated",
                reason=ruling.reason,
            )
            choices.append((choice, ruling.asked_on))
        return choices

    def _rulings(self, masks: Masks) -> dict[int, _Ruling]:
        rulings = {}
        disputed = []
        for frame, mask in enumerate(masks):
            agreement = self.coarse.agreement(frame, mask)
            if agreement is None:
                rulings[frame] = _Ruling("the coarse track has no opinion")
            elif agreement < AGREE:
                disputed.append(frame)
            else:
                rulings[frame] = _Ruling("the tracks agree")

        for _, group in groupby(disputed, key=self.episode.number):  # by nearest sampled frame
            frames = list(group)
            ruling = self._settle(frames, masks)
            for frame in frames:
                rulings[frame] = ruling
        return rulings

    def _settle(self, disputed: Sequence[int], masks: Masks) -> _Ruling:
        """One ruling for all these frames, from one on which the coarse track is not a guess."""
        firm = [frame for frame in disputed if self.coarse.is_firm(frame)]
        if not firm:
            return _Ruling("the coarse box is only a guess")
        frame = _middle(firm)
        return self._ask_once(frame, tuple(boxes(masks[frame])))

    def _ask(self, frame: int, propagated: Sequence[Target]) -> _Ruling:
        coarse = [target for target in self.coarse.targets(frame) or () if target]
        try:
            coarse_wins, why = self.advisor.choose(
                self.episode, self.description, frame, coarse, propagated
            )
        except UnusableReplies as error:
            coarse_wins = False
            why = f"the policy could not say ({error})"
        return _Ruling(f"they disagree, and on frame {frame} {why}", coarse_wins, asked_on=frame)


def carry_out(choices: Sequence[Choice], coarse: Coarse, masks: Masks) -> None:
    """Put the coarse track's objects into `masks`, on the frames where it was chosen."""
    for choice in choices:
        if choice.source != "coarse":
            continue
        for frame in range(choice.first, choice.last + 1):
            masks[frame] = coarse.merged(frame, masks[frame])
            masks.confidence.pop(frame, None)  # that was the tracker's, for the replaced mask


def _middle(frames: Sequence[int]) -> int:
    return frames[len(frames) // 2]
