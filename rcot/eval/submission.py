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


def write(
    path: Path, root: str, expressions: Sequence[Expression], predictions: Predictions
) -> None:
    """A 0/255 PNG of the frame's size for every listed frame. A missing one is left empty."""
    shapes: dict[str, tuple[int, ...]] = {}  # by video
    written = []
    with zipfile.ZipFile(path, "w") as archive:
        for e in progress(expressions, "packing", unit="expression", delay=2, leave=False):
            if e.video not in shapes:
                on_this_video = [other for other in expressions if other.video == e.video]
                shapes[e.video] = _shape(on_this_video, predictions)
            for frame, name in enumerate(e.names()):
                mask = predictions.mask(e, frame, name)
                if mask is None:
                    mask = np.zeros(shapes[e.video], bool)
                check_size(mask, shapes[e.video], predictions.where(e, name), "frame")
                png = io.BytesIO()
                Image.fromarray(mask * np.uint8(255)).save(png, "PNG")
                member = f"{root}{e.video}/{e.id}/{name}.png"
                archive.writestr(member, png.getvalue())
                written.append(member)
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() or archive.namelist() != written:
            raise InputError(f"{path} did not read back as it was written; check the disk")


def _shape(expressions: Sequence[Expression], predictions: Predictions) -> tuple[int, ...]:
    """The video's; or, where its frames are not on this machine, that of its first mask."""
    first = expressions[0]
    if isinstance(first, RealExpression) and not first.source.exists():
        for expression in expressions:
            for frame, name in enumerate(expression.names()):
                mask = predictions.mask(expression, frame, name)
                if mask is not None:
                    return mask.shape
    video = first.open()
    return video.height, video.width
