"""What a dataset gives for one query on one video."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rcot.masks import Mask
from rcot.trace import Target
from rcot.video import Video


class Expression(Protocol):
    """`video` and `id` name its folder of predictions. All but `query` and `open` is truth."""

    @property
    def dataset(self) -> str: ...
    @property
    def video(self) -> str: ...
    @property
    def id(self) -> str: ...
    @property
    def query(self) -> str: ...
    @property
    def kind(self) -> str: ...

    @property
    def clip(self) -> str:
        """The video's own name. It differs from `video` where that names an object too."""

    @property
    def has_truth(self) -> bool:
        """False in a split that is scored on a server."""

    @property
    def has_target(self) -> bool: ...

    @property
    def evidence(self) -> tuple[int, ...]:
        """The valid keyframes; none if the query has no target."""

    def open(self) -> Video: ...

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
