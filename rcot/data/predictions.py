"""Predicted masks in the forms that other tools write them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rcot.data.expression import Expression
from rcot.data.text import read_annotations, whole
from rcot.data.truth import Binary, decode
from rcot.runtime.errors import InputError
from rcot.video import Video, image_files
from rcot.video.folder import among, frames_named
from rcot.video.masks import Layer, read_mask


class Predictions(Protocol):
    def has(self, expression: Expression) -> bool: ...

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        """None if it is missing."""

    def where(self, expression: Expression, name: str) -> str: ...


@dataclass(frozen=True)
class PngFolder:
    """`<video>/<id>/<frame>.png`, in which any pixel but 0 is the target."""

    folder: Path
    _listed: dict[Path, dict[str, Path]] = field(default_factory=dict, compare=False)

    def has(self, expression: Expression) -> bool:
        return self.home(expression).is_dir()

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        return read_mask(path) > 0 if (path := self.file(expression, name)) else None

    def where(self, expression: Expression, name: str) -> str:
        return str(self.home(expression) / f"{name}.png")

    def home(self, expression: Expression) -> Path:
        own = self.folder / expression.video / expression.id
        return own if own.is_dir() else own.with_name(whole(expression.id))

    def file(self, expression: Expression, name: str) -> Path | None:
        """In a folder where no file has a frame's own name, they go by their numbers."""
        if (path := (home := self.home(expression)) / f"{name}.png").is_file():
            return path
        if home not in self._listed:
            self._listed.clear()
            self._listed[home] = _by_frame(home, expression.names()) if home.is_dir() else {}
        return self._listed[home].get(name)


def _by_frame(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    files = {file.stem: file for file in image_files(folder, (".png",))}
    if not files.keys().isdisjoint(names):
        return files
    places = frames_named(files, names)
    if len({*places.values()}) < len(files):  # perhaps they count from 1, and the frames from 0
        odd = next((stem for stem in files if stem not in places), next(iter(files)))
        raise InputError(f"{files[odd]} is no one frame's mask; name them {names[0]}.png and so on")
    return {names[frame]: files[stem] for stem, frame in places.items()}


class MergedFolder(PngFolder):
    """ReferFormer's for Ref-DAVIS17: `anno_<k>/<video>/<frame>.png`, a value for each object."""

    def has(self, expression: Expression) -> bool:
        return expression.id.isdecimal() and super().has(expression)

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        path = self.file(expression, name)
        return read_mask(path) == int(expression.id) // 4 + 1 if path else None

    def home(self, expression: Expression) -> Path:
        return self.folder / f"anno_{int(expression.id) % 4}" / expression.video


@dataclass(frozen=True)
class InMemory:
    """One expression's masks, as `segment` gave them. None stands for a failed run's."""

    masks: Layer | None

    def has(self, expression: Expression) -> bool:
        return self.masks is not None

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        return None if self.masks is None else np.asarray(self.masks[frame]) > 0

    def where(self, expression: Expression, name: str) -> str:
        return f"{expression.video}, expression {expression.id}, frame {name}"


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
        return _decode(masks[frame] if frame < len(masks) else None, self.where(expression, name))

    def where(self, expression: Expression, name: str) -> str:
        return f"{self.path}: {expression.video}, expression {expression.id}, frame {name}"

    def _entry(self, expression: Expression) -> dict[str, Any] | None:
        video = self.videos.get(expression.video) or self.videos.get(expression.clip, {})
        return video.get(expression.id)


def open_predictions(
    path: Path,
    expressions: Sequence[Expression],
    layouts: Sequence[Callable[[Path], Predictions]] = (),
) -> Predictions:
    """Whichever form holds some of these expressions. `layouts` are a benchmark's own forms."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    forms: list[Predictions] = [ResultsFile(path)] if path.is_file() else [PngFolder(path)]
    if path.is_dir():
        forms += [PngFolder(path / name) for name in ("Annotations", "predictions")]
        forms += [layout(path) for layout in layouts]
    for form in forms:
        if any(map(form.has, expressions)):
            return form
    if (path / "results.json").is_file():
        return open_predictions(path / "results.json", expressions)
    example = f"{expressions[0].video}/{expressions[0].id}"
    raise InputError(f"{path} holds no predictions for this split, such as for {example}")


def track_of(found: Predictions, expression: Expression, video: Video) -> Layer:
    """One expression's predictions, as a mask for each frame of its video."""
    pairs = list(enumerate(video.names))
    return _checked(
        _Lazy(len(pairs), lambda n: found.mask(expression, *pairs[n])),
        video,
        found.where(expression, "*"),
    )


def open_coarse(source: Any, video: Video, query: str) -> Layer:
    """Another model's track: masks, a folder of PNGs, or the entry of a results.json whose video
    has this one's name and whose `exp` is the query."""
    if not isinstance(source, str | os.PathLike):
        return _checked(source, video, "the coarse track")
    if (path := Path(source).expanduser()).is_dir():
        files = image_files(path / "masks" if (path / "masks").is_dir() else path, (".png",))
        files = among(files, video.info.names)
        return _checked(_Lazy(len(files), lambda n: read_mask(files[n])), video, path)

    def plain(text: object) -> list[str]:
        return re.findall(r"\w+", str(text).casefold())

    own = (video.path.name, video.path.stem)
    videos = [v for name, v in ResultsFile(path).videos.items() if name.split("/")[-1] in own]
    found = [e for v in videos for e in v.values() if plain(e.get("exp")) == plain(query)]
    if not found or not isinstance(masks := found[0].get("prediction_masks"), list):
        raise InputError(f"{path} has no masks for {query[:80]!r} in a video named {own[1]}")
    return _checked(
        _Lazy(len(masks), lambda n: _decode(masks[n], f"{path}, mask {n}")), video, path
    )


@dataclass(frozen=True)
class _Lazy:
    length: int
    read: Callable[[int], Any]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, frame: int) -> Any:
        return self.read(range(self.length)[frame])


def _checked(layer: Layer, video: Video, where: object) -> Layer:
    if len(layer) != len(video):
        raise InputError(f"{where}: {len(layer)} masks for the {len(video)} frames of {video.path}")
    for frame, name in enumerate(video.names):
        if np.shape(layer[frame]) != (video.height, video.width):
            size = f"{video.width}x{video.height}"
            raise InputError(f"{where}: the mask of frame {name} is missing, or is not {size}")
    return layer


def _decode(rle: Any, where: str) -> Binary | None:
    if isinstance(rle, list) and len(rle) == 1:  # as pycocotools encodes an H x W x 1 array
        (rle,) = rle
    return decode(rle, where) if rle else None


def check_size(mask: Binary, shape: tuple[int, ...], where: str, other: str) -> None:
    if mask.shape != shape:
        size, right = ("{1}x{0}".format(*each) for each in (mask.shape, shape))
        raise InputError(f"{where} is {size}, but the {other} is {right}")
