"""One file that a tool exported, and which of its clips is of which video."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from pydantic import ValidationError

from rcot.data.text import given_encoding, read_annotations
from rcot.data.tools.coco import CocoFile, read_coco
from rcot.data.tools.cvat import read_cvat
from rcot.data.tools.label_studio import Task, read_label_studio
from rcot.data.tools.mot import read_mot
from rcot.data.tools.reading import Reading
from rcot.data.tools.shapes import Clip
from rcot.runtime.errors import InputError, first_line
from rcot.video.folder import OTHERS, USUAL

Parts = tuple[str, ...]  # of a path
Index = dict[str, list[tuple[Parts, Clip]]]  # clips and their names, by a name's last part

HOW_TO_NAME = "give its name in the export in the table's `exported_as` column"


class Export:
    """One file, shared by the expressions that name it."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.encoding = encoding or given_encoding.get()
        self._contents: dict[tuple[str | None, str | None], _Contents] = {}
        self._videos: dict[Path, dict[str, list[Parts]]] = {}

    def __reduce__(self) -> tuple[type, tuple[Path, str | None]]:
        return Export, (self.path, self.encoding)  # another process reads it again

    def __fingerprint__(self) -> tuple[Path, str | None]:
        return self.path, self.encoding

    def clip(self, source: Path, videos: Path, shared: bool, reading: Reading) -> Clip:
        """The clip of the video at `source`, which lies in the dataset's folder of `videos`.

        A clip is the video's if one's path ends with the other's. If none is, and the file has one
        clip and is not `shared` by all the videos, then it is that one.
        """
        contents = self._read(reading)
        place = source.relative_to(videos)
        video = (place.with_suffix("") if source.is_file() else place).as_posix()
        searches = [
            (place.as_posix(), contents.by_name),
            (video, contents.by_name),
            (video, contents.by_prefix),
        ]
        for name, index in searches:
            wanted = _parts(reading.exported_as or name)
            matches = _best_matches(wanted, index)
            if not reading.exported_as and (shared or len(contents.clips) > 1):
                matches = [m for m in matches if self._is_only_of(wanted, m[0], videos)]
            if len(matches) > 1:
                one, other = ("/".join(match[0]) for match in matches[:2])
                if one == other:
                    raise InputError(f"{self.path} has two videos called {one}; remove one")
                raise InputError(f"{self.path}: {video} could be {one} or {other}; {HOW_TO_NAME}")
            if matches:
                return matches[0][1]

        names = contents.names()
        could_be_any = len(contents.clips) == 1 and not shared and not reading.exported_as
        if could_be_any and not any(self._videos_like(_parts(name), videos) for name in names):
            return contents.clips[0]
        if not contents.clips:
            by = f" by {reading.annotator}" if reading.annotator else ""
            raise InputError(f"{self.path} has no frame that was labelled{by}")
        known = ", ".join(names[:8]) or "no name"
        missing = f"{self.path} has no video {'/'.join(wanted)}"
        raise InputError(f"{missing}; its frames go by {known}. If it is one, {HOW_TO_NAME}")

    def _is_only_of(self, video: Parts, name: Parts, videos: Path) -> bool:
        """False if the clip of this `name` is another video's. It stops if that cannot be told."""
        if name == video:
            return True
        for other in self._videos_like(name, videos):
            if other == video:
                continue
            if _likeness(other, name) > _likeness(video, name):
                return False
            if _likeness(other, name) == _likeness(video, name):
                either = f"{'/'.join(video)} or {'/'.join(other)}"
                raise InputError(
                    f"{self.path}: its {'/'.join(name)} could be {either}; {HOW_TO_NAME}"
                )
        return True

    def _videos_like(self, name: Parts, videos: Path) -> list[Parts]:
        """The videos of any split that a clip of this name could be of."""
        if videos not in self._videos:
            self._videos[videos] = _list_videos(videos)
        same_ending = self._videos[videos].get(name[-1].casefold(), [])
        return [video for video in same_ending if _likeness(video, name)]

    def _read(self, reading: Reading) -> "_Contents":
        key = reading.annotator, reading.pixels_from
        if key not in self._contents:
            with faults_of(self.path):
                self._contents[key] = _Contents(self._read_clips(reading))
        return self._contents[key]

    def _read_clips(self, reading: Reading) -> list[Clip]:
        suffix = self.path.suffix.lower()
        if suffix == ".xml":
            return read_cvat(ElementTree.parse(self.path).getroot())
        if suffix in (".txt", ".csv"):
            return read_mot(self.path, reading.pixels_from, self.encoding)
        if suffix != ".json":
            raise ValueError("it is not a .json, .xml or .txt file; unpack it if it is an archive")
        fields: Any = read_annotations(self.path, object, self.encoding)
        if isinstance(fields, dict) and "data" not in fields:
            return read_coco(CocoFile.model_validate(fields))
        tasks = fields if isinstance(fields, list) else [fields]
        if not all("data" in task for task in tasks):
            raise ValueError("its entries are not Label Studio's tasks; export JSON, not JSON-MIN")
        return read_label_studio([Task.model_validate(task) for task in tasks], reading.annotator)


class _Contents:
    """A file's clips by their names, and by what their images' names have before the number."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips = clips
        self.by_name: Index = defaultdict(list)
        self.by_prefix: Index = defaultdict(list)
        for clip in clips:
            names = [_parts(name) for name in clip.names]
            for name in filter(None, names):
                self.by_name[name[-1].casefold()].append((name, clip))
            by_prefix = defaultdict(list)
            for frame in clip.frames:
                by_prefix[re.sub(r"[\W_]*\d+$", "", str(frame.key))].append(frame)
            folder = names[0] if names else ()
            for prefix, frames in by_prefix.items():
                name = folder + _parts(prefix)
                if prefix:
                    self.by_prefix[name[-1].casefold()].append((name, replace(clip, frames=frames)))

    def names(self) -> list[str]:
        entries = [*self.by_name.values(), *self.by_prefix.values()]
        return sorted({"/".join(name) for entry in entries for name, _ in entry})


def _parts(path: str) -> Parts:
    return PurePosixPath(unicodedata.normalize("NFKC", path).replace("\\", "/")).parts


def _likeness(one: Parts, other: Parts) -> tuple[int, ...]:
    """Empty unless one path ends with the other, in any letter case. A closer match is greater."""
    count = min(len(one), len(other))
    ending, other_ending = "/".join(one[-count:]), "/".join(other[-count:])
    if ending.casefold() != other_ending.casefold():
        return ()
    return count, len(one) == len(other), ending == other_ending


def _best_matches(video: Parts, index: Index) -> list[tuple[Parts, Clip]]:
    entries = index.get(video[-1].casefold(), [])
    best = max((_likeness(video, name) for name, _ in entries), default=())
    if not best:
        return []
    by_clip = {id(clip): (name, clip) for name, clip in entries if _likeness(video, name) == best}
    return list(by_clip.values())


def _list_videos(videos: Path) -> dict[str, list[Parts]]:
    """The paths of a dataset's video files and folders of frames, by their last part."""
    paths = set()
    for folder, _, files in os.walk(videos):
        place = Path(folder).relative_to(videos)
        for file in map(Path, files):
            is_frame = file.suffix.lower() in USUAL + OTHERS
            paths |= {place} if is_frame else {place / file.stem, place / file}
        paths |= {place / link.name for link in Path(folder).glob("*/") if link.is_symlink()}
    by_ending = defaultdict(list)
    for parts in sorted(_parts(path.as_posix()) for path in paths):
        if parts:
            by_ending[parts[-1].casefold()].append(parts)
    return by_ending


@contextmanager
def faults_of(where: object) -> Iterator[None]:
    """Report what goes wrong as a fault of the file. The readers index it as its format says."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{where}: it lacks {field!r}, which its format needs") from error
        raise InputError(f"{where}: {field}: {fault['msg']}") from error
    except KeyError as error:
        raise InputError(f"{where}: it lacks {error}, which its format needs") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, SyntaxError) as error:
        cause = first_line(error).removeprefix(f"{where}: ")
        raise InputError(f"{where}: {cause}") from error
