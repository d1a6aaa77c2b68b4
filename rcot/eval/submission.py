"""The zip that a benchmark's server takes."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from rcot.data.expression import Expression
from rcot.data.predictions import Predictions, check_size
from rcot.data.real import RealExpression
from rcot.runtime.errors import InputError
from rcot.runtime.progress import progress

FILE = "submission.zip"


def write(path: Path, root: str, expressions: Sequence[Expression], found: Predictions) -> None:
    """A 0/255 PNG of the frame's size for every listed frame. A missing one is left empty."""
    shapes, expected = dict[str, tuple[int, ...]](), []
    with zipfile.ZipFile(path, "w") as archive:
        for e in progress(expressions, "packing", unit="expression", delay=2, leave=False):
            if e.video not in shapes:
                shapes[e.video] = _shape([x for x in expressions if x.video == e.video], found)
            for frame, name in enumerate(e.names()):
                mask = found.mask(e, frame, name)
                mask = np.zeros(shapes[e.video], bool) if mask is None else mask
                check_size(mask, shapes[e.video], found.where(e, name), "frame")
                Image.fromarray(mask * np.uint8(255)).save(data := io.BytesIO(), "PNG")
                expected.append(f"{root}{e.video}/{e.id}/{name}.png")
                archive.writestr(expected[-1], data.getvalue())
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() or archive.namelist() != expected:
            raise InputError(f"{path} did not read back as it was written; check the disk")


def _shape(expressions: Sequence[Expression], found: Predictions) -> tuple[int, ...]:
    """The video's; or, where its frames are not on this machine, that of its first mask."""
    first = expressions[0]
    if isinstance(first, RealExpression) and not first.source.exists():
        for expression in expressions:
            for frame, name in enumerate(expression.names()):
                if (mask := found.mask(expression, frame, name)) is not None:
                    return mask.shape
    video = first.open()
    return video.height, video.width
