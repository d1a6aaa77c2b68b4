"""What a dataset gives for one query on one video."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rcot.data.example import Example
from rcot.trace import Target
from rcot.video.masks import Mask


class Expression(Example, Protocol):
    """An example whose truth is masks. `video` and `id` name its folder of predictions."""

    @property
    def has_truth(self) -> bool:
        """False in a split that is scored on a server."""

    @property
    def has_target(self) -> bool: ...

    @property
    def evidence(self) -> tuple[int, ...]:
        """The valid keyframes; none if the query has no target."""

    def names(self) -> list[str]:
        """The names of the video's frames."""

    def labelled(self) -> list[int]:
        """The frames that have a true mask, and so are scored."""

    def truth(self) -> Iterator[NDArray[np.bool_]]:
        """The targets' joint mask on each of those frames."""

    def mask(self, frame: int) -> Mask:
        """The targets on one frame, counting from 1."""

    def targets(self, frame: int) -> tuple[Target, ...]:
        """A box and a point for each target that shows on the frame."""
