"""Predicted masks in the forms that other tools write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from rcot.data.expression import Expression
from rcot.data.text import read_annotations
from rcot.data.truth import Binary, decode
from rcot.errors import InputError
from rcot.masks import read_mask


class Predictions(Protocol):
    def has(self, expression: Expression) -> bool: ...

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        """None if it is missing."""

    def where(self, expression: Expression, name: str) -> str: ...


@dataclass(frozen=True)
class PngFolder:
    """`<video>/<id>/<frame>.png`, in which any pixel but 0 is the target."""

    folder: Path

    def has(self, expression: Expression) -> bool:
        return Path(self.where(expression, "any")).parent.is_dir()

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        path = Path(self.where(expression, name))
        return read_mask(path) > 0 if path.is_file() else None

    def where(self, expression: Expression, name: str) -> str:
        return str(self.folder / expression.video / expression.id / f"{name}.png")


class MergedFolder(PngFolder):
    """ReferFormer's for Ref-DAVIS17: `anno_<k>/<video>/<frame>.png`, a value for each object."""

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        path = Path(self.where(expression, name))
        return read_mask(path) == int(expression.id) // 4 + 1 if path.is_file() else None

    def where(self, expression: Expression, name: str) -> str:
        return str(
            self.folder / f"anno_{int(expression.id) % 4}" / expression.video / f"{name}.png"
        )


class ResultsFile:
    """Sa2VA's results.json: an RLE mask for each frame, by video and expression id."""

    def __init__(self, path: Path) -> None:
        self.path, self.videos = path, read_annotations(path, dict[str, dict[str, dict[str, Any]]])

    def has(self, expression: Expression) -> bool:
        return bool(self._entry(expression))

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        if not (entry := self._entry(expression)):
            return None
        masks, names = entry.get("prediction_masks"), entry.get("frames")
        if not isinstance(masks, list):
            raise InputError(f"{self.where(expression, name)}: there are no prediction_masks")
        if isinstance(names, list) and name in names:
            frame = names.index(name)
        elif isinstance(names, list) and any(each in names for each in expression.names()):
            return None
        rle = masks[frame] if frame < len(masks) else None
        if isinstance(rle, list) and len(rle) == 1:  # as pycocotools encodes an H x W x 1 array
            (rle,) = rle
        return decode(rle, self.where(expression, name)) if rle else None

    def where(self, expression: Expression, name: str) -> str:
        return f"{self.path}: {expression.video}, expression {expression.id}, frame {name}"

    def _entry(self, expression: Expression) -> dict[str, Any] | None:
        video = self.videos.get(expression.video) or self.videos.get(expression.clip, {})
        return video.get(expression.id)


def open_predictions(path: Path, expressions: Sequence[Expression]) -> Predictions:
    """Whichever form holds some of these expressions."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    forms: list[Predictions] = [ResultsFile(path)] if path.is_file() else [PngFolder(path)]
    if path.is_dir():
        forms.append(PngFolder(path / "Annotations"))
        if expressions[0].dataset == "ref-davis" and all(e.id.isdecimal() for e in expressions):
            forms.append(MergedFolder(path))
    for form in forms:
        if any(map(form.has, expressions)):
            return form
    if (path / "results.json").is_file():
        return open_predictions(path / "results.json", expressions)
    example = f"{expressions[0].video}/{expressions[0].id}"
    raise InputError(f"{path} holds no predictions for this split, such as for {example}")
