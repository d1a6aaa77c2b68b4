"""The truth in a labelling tool's export. Nothing is read until a mask is asked for."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rcot.data.text import read_annotations
from rcot.data.tools.coco import read_coco
from rcot.data.tools.cvat import read_cvat
from rcot.data.tools.label_studio import read_label_studio
from rcot.data.tools.mot import read_mot
from rcot.data.tools.shapes import Labelled, Shape
from rcot.data.truth import Binary
from rcot.runtime.errors import InputError, first_line
from rcot.video import Video
from rcot.video.folder import frames_named

SUFFIXES = (".json", ".xml")  # of the files that can hold several videos
MOT = (".txt", ".csv")


class Export:
    """One file, shared by the expressions that name it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Export, (self.path,)

    def frames(self, video: str, shared: bool) -> list[Labelled]:
        """Those in a folder of the video's name, or with that name before their number.

        Failing that, a file that is not `shared` by all the videos is all about this one.
        """
        folders, prefixes = self._index
        name = PurePosixPath(video).name.casefold()
        if own := folders.get(name) or prefixes.get(name):
            return own
        if shared or len(folders) > 1:
            known = ", ".join(sorted({*folders, *prefixes} - {""})[:8]) or "no name"
            raise InputError(f"{self.path} has no video {name}; its frames go by {known}")
        return next(iter(folders.values()), [])

    @functools.cached_property
    def _index(self) -> tuple[dict[str, list[Labelled]], dict[str, list[Labelled]]]:
        folders, prefixes = defaultdict(list), defaultdict(list)
        with _reading(self.path):
            for each in self._read():
                folders[each.video.casefold()].append(each)
                prefixes[re.sub(r"[\W_]*\d+$", "", str(each.frame)).casefold()].append(each)
        return folders, prefixes

    def _read(self) -> Iterable[Labelled]:
        if (suffix := self.path.suffix.lower()) == ".xml":
            return read_cvat(ElementTree.parse(self.path).getroot())
        if suffix in MOT:
            return read_mot(self.path)
        if suffix != ".json":
            raise ValueError("it is not a .json, .xml or .txt file; unpack it if it is an archive")
        fields: Any = read_annotations(self.path, object)
        if isinstance(fields, dict) and "data" not in fields:
            return read_coco(fields)
        return read_label_studio(fields if isinstance(fields, list) else [fields])


@dataclass(frozen=True, eq=False)
class ToolTruth:
    """`ids` are the targets' track ids or labels; None takes every shape."""

    export: Export
    ids: tuple[int | str, ...] | None
    video: str
    open: Callable[[], Video]
    shared: bool = False

    @property
    def are_boxes(self) -> bool:
        return any(shape.is_box for shapes in self._targets.values() for shape in shapes)

    def labelled(self, names: Sequence[str]) -> list[int]:
        return [frame for frame, name in enumerate(names) if name in self._targets]

    def objects(self, frame: int, name: str) -> list[Binary]:
        """The shapes of one track are one object, and a shape without a track is one of its own."""
        size, parts = self._frames[name].size or self._size, defaultdict(list)
        with _reading(f"{self.export.path}, frame {name}"):
            for number, shape in enumerate(self._targets[name]):
                parts[-1 - number if shape.track is None else shape.track].append(shape.draw(size))
            return [np.any(parts[key], axis=0) for key in sorted(parts)] or [np.zeros(size, bool)]

    @functools.cached_property
    def _size(self) -> tuple[int, int]:
        video = self.open()
        return video.height, video.width

    @functools.cached_property
    def _frames(self) -> dict[str, Labelled]:
        """By the video's own names. MOT labels every frame, and lists only those with a box."""
        path, names = self.export.path, self.open().names
        listed, frames = self.export.frames(self.video, self.shared), dict[str, Labelled]()
        places = frames_named((e.frame for e in listed if isinstance(e.frame, str)), names)
        for each in listed:
            place = places.get(each.frame) if isinstance(each.frame, str) else each.frame
            if each.length and abs(each.length - len(names)) > 1:
                counts = f"{each.length} frames of {self.video}, which has {len(names)}"
                raise InputError(f"{path} counts {counts}; label it at its own frame rate")
            if place is None or (place >= len(names) and not each.length):
                raise InputError(f"{path}: {self.video} has no frame {each.frame}, of {len(names)}")
            if each.size not in (None, self._size):
                sizes = ("{1}x{0}".format(*size) for size in (each.size or (), self._size))
                raise InputError("{}: it labels frames of {}, not {}".format(path, *sizes))
            if place < len(names) and frames.setdefault(names[place], each) is not each:
                raise InputError(f"{path}: frame {names[place]} of {self.video} is there twice")
        blank = Labelled(self.video, "")
        return dict.fromkeys(names if path.suffix.lower() in MOT else (), blank) | frames

    @functools.cached_property
    def _targets(self) -> dict[str, list[Shape]]:
        def known_as(shape: Shape) -> set[int | str | None]:
            return {shape.track, " ".join(shape.label.casefold().split())} - {None, ""}

        wanted = {id_.casefold() if isinstance(id_, str) else id_ for id_ in self.ids or ()}
        chosen = {
            name: [shape for shape in each.shapes if self.ids is None or wanted & known_as(shape)]
            for name, each in self._frames.items()
        }
        where = f"{self.export.path}, {self.video}"
        known = {id_ for each in self._frames.values() for s in each.shapes for id_ in known_as(s)}
        if missing := sorted(map(str, wanted - known)) or ["at all"] * (not any(chosen.values())):
            listed = ", ".join(sorted(map(str, known))[:20]) or "none"
            raise InputError(f"{where}: no object {missing[0]}; its track ids and labels: {listed}")
        if len({shape.is_box for shapes in chosen.values() for shape in shapes}) > 1:
            raise InputError(f"{where}: some of the targets' shapes are boxes, and some are masks")
        return chosen


@contextmanager
def _reading(where: object) -> Iterator[None]:
    """The readers index someone else's file as its format describes it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where}: it lacks {error}, which its format needs") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, SyntaxError) as error:
        cause = first_line(error).removeprefix(f"{where}: ")
        raise InputError(f"{where}: {cause}") from error
