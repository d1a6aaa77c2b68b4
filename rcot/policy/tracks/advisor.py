"""AgentRVOS's three questions, as the `tracks` policy answers them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from rcot.policy.advice import Advisor, filed
from rcot.policy.base import Episode
from rcot.trace import Box, Presence, Target

if TYPE_CHECKING:
    from rcot.policy.tracks.policy import TracksPolicy

CLEAR = 0.6  # the share of its best clarity that a target needs on an anchor
MARGIN = 0.3  # by which the coarse track's IoU must beat the propagated one's


class TracksAdvisor(Advisor):
    """The tracks already say where the target is on each frame."""

    policy: "TracksPolicy"

    def presence(self, episode: Episode) -> Presence:
        """It takes a closer look, however sure the first one was."""
        with filed(episode, "presence"):
            inquiry = self.policy.inquiry(episode)
            if not inquiry.looks_again:
                self.policy.look_again(episode)
        self.models |= self.policy.models
        odds = logit(np.clip(inquiry.search.presence, 1e-3, 1 - 1e-3))
        return Presence(bool(inquiry.search.chosen), inquiry.answer.reason, float(odds))

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        inquiry = self.policy.inquiry(episode)
        shown = inquiry.shown_on(frame, CLEAR)
        if len(shown) < len(inquiry.search.chosen):
            return ()
        return tuple(Target(box, label=inquiry.label(index)) for index, box in shown.items())

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        planned = list(self.policy.inquiry(episode).shown_on(frame, 0).values())
        coarse_iou = _best_iou(coarse, planned)
        propagated_iou = _best_iou(propagated, planned)
        why = (
            f"their IoU with the plan's track is {coarse_iou:.2f} (coarse) "
            f"and {propagated_iou:.2f} (propagated)"
        )
        return coarse_iou > propagated_iou + MARGIN, why


def _best_iou(targets: Sequence[Target], boxes: Sequence[Box]) -> float:
    ious = [target.box.iou(box) for target in targets if target.box for box in boxes]
    return max(ious, default=0.0)
