"""Boxes to move by hand, scored by the reward that GRPO trains with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from matplotlib.figure import Figure

from rcot import rewards
from rcot.render import playback, stills
from rcot.runtime.errors import InputError
from rcot.trace import Box, Target
from rcot.video import Frame
from rcot.widgets.still import WithStill

HERE = Path(__file__).parent


class RewardExplorer(WithStill, anywidget.AnyWidget):
    """Move predicted boxes by hand, and watch the Hungarian matching and its reward.

    Args:
        picture: The frame that the boxes are on.
        true: The true targets, each with a box.
        predicted: The boxes to start from. A predicted point is its box's centre. By default they
            are the true boxes, shifted a little and in reverse order.

    >>> explorer = RewardExplorer(video[0], [Target(Box(10, 10, 60, 40))])
    """

    _esm = (HERE / "reward.js").read_text(encoding="utf-8")
    _css = (HERE / "widgets.css").read_text(encoding="utf-8")
    _scene = traitlets.Dict().tag(sync=True)
    _boxes = traitlets.List[Any]().tag(sync=True)
    _result = traitlets.Dict().tag(sync=True)

    def __init__(
        self, picture: Frame, true: Sequence[Target], predicted: Sequence[Target] | None = None
    ) -> None:
        super().__init__()
        self._picture = picture
        self._true = tuple(true)
        height, width = picture.shape[:2]
        corners = _corners(true)
        self._scene = {
            "picture": playback.encode(picture, 960, 200_000),
            "width": width,
            "height": height,
            "true": corners,
        }
        if predicted is None:
            self._boxes = [_shifted(box) for box in reversed(corners)]
        else:
            self._boxes = _corners(predicted)
        self._score()
        self.observe(lambda _: self._score(), "_boxes")

    @property
    def predicted(self) -> list[Target]:
        """The boxes as they now stand."""
        return [Target(Box(*corners), Box(*corners).center) for corners in self._boxes]

    def _score(self) -> None:
        predicted = self.predicted
        scores = []
        for target in predicted:
            scores.append([rewards.box_score(target, true) for true in self._true])
        matching = rewards.hungarian_matching(predicted, self._true, rewards.box_score)
        self._result = {
            "boxes": self._boxes,
            "scores": scores,
            "pairs": [[p, t] for p, t, _ in matching],
            "reward": rewards.hungarian_reward(predicted, self._true, rewards.box_score),
            "in_order": rewards.in_order_reward(predicted, self._true, rewards.box_score),
        }

    def still(self) -> Figure:
        result = self._result
        title = "Hungarian reward {reward:.3f}; in the order written, {in_order:.3f}".format(
            **result
        )
        return stills.matching(
            self._picture, self.predicted, self._true, result["pairs"], result["scores"], title
        )


def _shifted(corners: list[float]) -> list[float]:
    """The box moved right by a fifth of its width."""
    x0, y0, x1, y1 = corners
    shift = (x1 - x0) / 5
    return [x0 + shift, y0, x1 + shift, y1]


def _corners(targets: Sequence[Target]) -> list[list[float]]:
    if not all(target.box for target in targets):
        raise InputError("the reward explorer needs a box for every target")
    return [list(target.box) for target in targets if target.box]
