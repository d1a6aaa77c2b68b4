"""The zip that a benchmark's server takes."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm.auto import tqdm

from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.errors import InputError
from rcot.scoring.predictions import Predictions
from rcot.scoring.rows import check_size

FILE = "submission.zip"
ROOTS = {"mevis": "", "ref-youtube-vos": "Annotations/"}


def write(path: Path, expressions: Sequence[Expression], found: Predictions) -> None:
    """A 0/255 PNG of the frame's size for every listed frame. A missing one is left empty."""
    shapes, expected = dict[str, tuple[int, ...]](), []
    with zipfile.ZipFile(path, "w") as archive:
        for e in tqdm(expressions, "packing", unit="expression", delay=2, leave=False):
            if e.video not in shapes:
                shapes[e.video] = _shape([x for x in expressions if x.video == e.video], found)
            for frame, name in enumerate(e.names()):
                mask = found.mask(e, frame, name)
                mask = np.zeros(shapes[e.video], bool) if mask is None else mask
                check_size(mask, shapes[e.video], found.where(e, name), "frame")
                Image.fromarray(mask * np.uint8(255)).save(data := io.BytesIO(), "PNG")
                expected.append(f"{ROOTS[e.dataset]}{e.video}/{e.id}/{name}.png")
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
