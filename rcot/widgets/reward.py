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
    """`true` and `predicted` are boxed targets on `picture`. A predicted point is its box's centre.

    By default the prediction is the truth, a little off and in reverse order.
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
        self._picture, self._true = picture, tuple(true)
        height, width = picture.shape[:2]
        corners = _corners(true)
        self._scene = {
            "picture": playback.encode(picture, 960, 200_000),
            "width": width,
            "height": height,
            "true": corners,
        }
        off = [[x0 + (x1 - x0) / 5, y0, x1 + (x1 - x0) / 5, y1] for x0, y0, x1, y1 in corners]
        self._boxes = off[::-1] if predicted is None else _corners(predicted)
        self._score()
        self.observe(lambda _: self._score(), "_boxes")

    @property
    def predicted(self) -> list[Target]:
        """The boxes as they now stand."""
        return [Target(Box(*corners), Box(*corners).center) for corners in self._boxes]

    def _score(self) -> None:
        both = (self.predicted, self._true, rewards.box_score)
        self._result = {
            "boxes": self._boxes,
            "scores": [[rewards.box_score(p, t) for t in self._true] for p in self.predicted],
            "pairs": [[p, t] for p, t, _ in rewards.hungarian_matching(*both)],
            "reward": rewards.hungarian_reward(*both),
            "in_order": rewards.in_order_reward(*both),
        }

    def still(self) -> Figure:
        title = "Hungarian reward {reward:.3f}; in the order written, {in_order:.3f}"
        found = self._result["pairs"], self._result["scores"], title.format(**self._result)
        return stills.matching(self._picture, self.predicted, self._true, *found)


def _corners(targets: Sequence[Target]) -> list[list[float]]:
    if not all(target.box for target in targets):
        raise InputError("the reward explorer needs a box for every target")
    return [list(target.box or ()) for target in targets]
