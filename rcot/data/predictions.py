"""Predicted masks in the forms that other tools write them."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rcot.data.evaluated import MASKS, evaluation_at, results_for, saved_results, shared_ending
from rcot.data.expression import Expression
from rcot.data.pairing import query_key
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
        path = self.file(expression, name)
        return read_mask(path) > 0 if path else None

    def where(self, expression: Expression, name: str) -> str:
        return str(self.home(expression) / f"{name}.png")

    def home(self, expression: Expression) -> Path:
        folder = self.folder / expression.video / expression.id
        return folder if folder.is_dir() else folder.with_name(whole(expression.id))

    def file(self, expression: Expression, name: str) -> Path | None:
        """In a folder where no file has a frame's own name, they go by their numbers."""
        home = self.home(expression)
        if (home / f"{name}.png").is_file():
            return home / f"{name}.png"
        if home not in self._listed:
            self._listed.clear()
            self._listed[home] = _by_frame(home, expression.names()) if home.is_dir() else {}
        return self._listed[home].get(name)


def _by_frame(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    files = {file.stem: file for file in image_files(folder, (".png",))}
    if not files.keys().isdisjoint(names):
        return files
    places = frames_named(files, names)
    if len(set(places.values())) < len(files):  # perhaps they count from 1, and the frames from 0
        odd = next((stem for stem in files if stem not in places), next(iter(files)))
        raise InputError(f"{files[odd]} is no one frame's mask; name them {names[0]}.png and so on")
    return {names[frame]: files[stem] for stem, frame in places.items()}


@dataclass(frozen=True)
class EvaluatedFolder(PngFolder):
    """An evaluation's masks. Its traces say whose they are, wherever their rows now stand."""

    homes: Mapping[tuple[str, str], Path] = field(default_factory=dict)

    @staticmethod
    def open(folder: Path, expressions: Sequence[Expression]) -> "EvaluatedFolder":
        results = results_for(expressions, saved_results(folder), share=True)
        pairs = zip(expressions, results, strict=True)
        homes = {(e.video, e.id): saved.masks for e, saved in pairs if saved}
        return EvaluatedFolder(folder / MASKS, homes=homes)

    def has(self, expression: Expression) -> bool:
        return (expression.video, expression.id) in self.homes

    def home(self, expression: Expression) -> Path:
        return self.homes.get((expression.video, expression.id)) or super().home(expression)

    def file(self, expression: Expression, name: str) -> Path | None:
        return super().file(expression, name) if self.has(expression) else None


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
        self.path = path
        self.videos = read_annotations(path, dict[str, dict[str, dict[str, Any]]])

    def has(self, expression: Expression) -> bool:
        return bool(self._entry(expression))

    def mask(self, expression: Expression, frame: int, name: str) -> Binary | None:
        entry = self._entry(expression)
        if not entry:
            return None
        masks = entry.get("prediction_masks")
        names = entry.get("frames")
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
        """An entry that gives its query as `exp` belongs to that, whatever its id."""
        entries = self.videos.get(expression.video) or self.videos.get(expression.clip, {})
        named = entries.get(expression.id)
        if named and ("exp" not in named or _is_for(named, expression.query)):
            return named
        return next((entry for entry in entries.values() if _is_for(entry, expression.query)), None)


def _is_for(entry: dict[str, Any], query: str) -> bool:
    """By its words alone, as loaders differ in the punctuation that they keep."""
    return "exp" in entry and _words(str(entry["exp"])) == _words(query)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", query_key(text))


def open_predictions(
    path: Path,
    expressions: Sequence[Expression],
    layouts: Sequence[Callable[[Path], Predictions]] = (),
) -> Predictions:
    """Whichever form holds some of these expressions. `layouts` are a benchmark's own forms."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    evaluation = evaluation_at(path, MASKS)
    forms: list[Predictions]
    if path.is_file():
        forms = [ResultsFile(path)]
    elif evaluation:
        forms = [EvaluatedFolder.open(evaluation, expressions)]
    else:
        forms = [PngFolder(path), PngFolder(path / "Annotations"), PngFolder(path / MASKS)]
        forms += [layout(path) for layout in layouts]
    for form in forms:
        if any(map(form.has, expressions)):
            return form
    if (path / "results.json").is_file():
        return open_predictions(path / "results.json", expressions)
    example = f"{expressions[0].video}/{expressions[0].id}"
    raise InputError(f"{path} holds no predictions for this split, such as for {example}")


def track_of(predictions: Predictions, expression: Expression, video: Video) -> Layer:
    """One expression's predictions, as a mask for each frame of its video."""
    layer = _Lazy(len(video), lambda frame: predictions.mask(expression, frame, video.names[frame]))
    return _checked(layer, video, predictions.where(expression, "*"))


def open_coarse(source: Any, video: Video, query: str) -> Layer:
    """Another model's track: masks, a folder of PNGs, or the entry of a results.json whose video
    has this one's name and whose `exp` is the query."""
    if not isinstance(source, str | os.PathLike):
        return _checked(source, video, "the coarse track")
    path = Path(source).expanduser()
    if path.is_dir():
        folder = path / "masks" if (path / "masks").is_dir() else path
        files = among(image_files(folder, (".png",)), video.info.names)
        return _checked(_Lazy(len(files), lambda n: read_mask(files[n])), video, path)
    videos = ResultsFile(path).videos
    entries = videos.get(_name_among(list(videos), video, path), {}).values()
    masks = next((e.get("prediction_masks") for e in entries if _is_for(e, query)), None)
    if not isinstance(masks, list):
        name = video.path.stem
        raise InputError(f"{path} has no masks for {query[:80]!r} in a video named {name}")
    layer = _Lazy(len(masks), lambda n: _decode(masks[n], f"{path}, mask {n}"))
    return _checked(layer, video, path)


def _name_among(names: Sequence[str], video: Video, where: Path) -> str:
    """The name that ends most like the video's path, as `north/clip` does for north/clip.mp4."""
    paths = (video.path, video.path.with_suffix(""))
    likeness = {name: max(shared_ending(Path(name), path) for path in paths) for name in names}
    most = max(likeness.values(), default=0)
    if not most:
        return ""
    best = [name for name in names if likeness[name] == most]
    if len(best) > 1:
        raise InputError(
            f"{where}: {video.path} could be its {best[0]} or its {best[1]}; "
            "put the video under a path that ends as one of those"
        )
    return best[0]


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
        size = f"{mask.shape[1]}x{mask.shape[0]}"
        right = f"{shape[1]}x{shape[0]}"
        raise InputError(f"{where} is {size}, but the {other} is {right}")
