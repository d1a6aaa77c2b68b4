"""Any dataset, by its name."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rcot.data.benchmarks import read_mevis, read_reasonvos, read_revos, read_youtube
from rcot.data.custom import read_custom
from rcot.data.davis import read_ref_davis
from rcot.data.expression import Expression
from rcot.data.real import RealExpression
from rcot.data.shapes.dataset import read_shapes
from rcot.data.truth import RleTruth
from rcot.errors import InputError
from rcot.settings import DATASETS, check_choice

READERS: dict[str, Callable[[Path, str], Sequence[Expression]]] = {
    "ref-davis": read_ref_davis,
    "mevis": read_mevis,
    "revos": read_revos,
    "reasonvos": read_reasonvos,
    "ref-youtube-vos": read_youtube,
    "custom": read_custom,
    "shapes": read_shapes,
}


def read_dataset(dataset: str, root: str | os.PathLike[str], split: str) -> Sequence[Expression]:
    """The split's expressions. No frame or mask is read yet."""
    check_choice("dataset", dataset, DATASETS)
    expressions = READERS[dataset](Path(root).expanduser(), split)
    if not expressions:
        raise InputError(f"{root}: the split {split} of {dataset} has no expressions")
    # Some file systems take two names that differ in case as one.
    ((video, id_), count), *_ = Counter((e.video, e.id.lower()) for e in expressions).most_common(1)
    if count > 1:
        raise InputError(f"{root}: {count} expressions of {video} have the id {id_}")
    return expressions


def require_frames(expressions: Sequence[Expression]) -> None:
    """Refuse a split none of whose videos is there. One missing video is only a bad item."""
    sources = [e.source for e in expressions if isinstance(e, RealExpression)]
    if sources and not any(source.exists() for source in sources):
        raise InputError(f"none of the split's videos is there, such as {sources[0]}")


def require_masks(expressions: Sequence[Expression]) -> None:
    """Read any file that holds all the masks. If it is broken, that is no one item's fault."""
    for expression in expressions:
        if isinstance(expression, RealExpression) and isinstance(expression.masks, RleTruth):
            for file in filter(None, (expression.masks.file, expression.masks.foreground)):
                if not file.entries:
                    raise InputError(f"{file.path} holds no masks")
