"""What a dataset gives for one query on one video."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rcot.masks import Mask
from rcot.trace import Target
from rcot.video import Video


class Expression(Protocol):
    """Enough to predict and score."""

    @property
    def video(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def query(self) -> str: ...

    def open(self) -> Video: ...

    def names(self) -> list[str]:
        """The names of the frames that are scored."""

    def truth(self) -> Iterator[NDArray[np.bool_]]:
        """The targets' joint mask on each of those frames."""


class Labelled(Expression, Protocol):
    """Enough to train on as well."""

    @property
    def kind(self) -> str: ...

    @property
    def evidence(self) -> tuple[int, ...]:
        """The valid keyframes; none if the query has no target."""

    def mask(self, frame: int) -> Mask:
        """The targets on one frame, counting from 1."""

    def targets(self, frame: int) -> tuple[Target, ...]:
        """A box and a point for each target that shows on the frame."""
