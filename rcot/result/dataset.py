"""A result as one more row of a `custom` dataset."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from PIL import Image

from rcot.data.custom import COLUMNS, read_custom
from rcot.data.table import Table
from rcot.data.text import first_of, plain_name
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import digest
from rcot.runtime.io import LOCK, writing
from rcot.trace import Trace
from rcot.video import Video
from rcot.video.masks import Masks, objects_in


def add(root: Path, split: str, video: Video, masks: Masks, trace: Trace) -> None:
    """The table is written last, so a stop leaves the dataset as it read before."""
    if trace.outcome not in ("found", "absent"):
        raise InputError(f"a run that has {trace.outcome} has no masks to add; correct it first")
    with writing(root):
        (root / "videos").mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK):
            table = _open_table(root, split)
            rows = read_custom(root, split) if table.path.exists() else []
            source = _keep_video(root / "videos", video)
            name = source.relative_to(root / "videos")
            numbers = sorted({number for mask in masks for number in objects_in(mask)})
            cells = {"objects": " ".join(map(str, numbers)) or "none", "masks": ""}
            if numbers:
                folder = _new(root / "corrected" / name, masks.save)
                cells["masks"] = folder.relative_to(root).as_posix()
            asked = [(row.source, row.query) for row in rows]
            if (source, trace.query) in asked:
                table.change(asked.index((source, trace.query)), cells)
                return table.save()
            if "id" in table.names:
                taken = {row.id for row in rows if row.source == source}
                cells["id"] = next(str(n) for n in itertools.count() if str(n) not in taken)
            table.change(len(rows), {"video": name.as_posix(), "query": trace.query} | cells)
            table.save()


def _open_table(root: Path, split: str) -> Table:
    name = f"{plain_name(split, 'the split')}.csv"
    if name.casefold() not in (path.name.casefold() for path in root.iterdir()):
        return Table(root / name, COLUMNS, text="video,query,objects")
    return Table(first_of(root, name), COLUMNS, ["objects"])


def _keep_video(videos: Path, video: Video) -> Path:
    """One that lies elsewhere is copied: a whole file as it is, and anything else as its frames."""
    path, home = Path(os.path.abspath(video.path)), os.path.abspath(videos)
    if path.is_relative_to(home) and path.exists():
        return videos / path.relative_to(home)
    if path.exists() and not video.is_part:
        copy: Callable[..., object] = shutil.copytree if path.is_dir() else shutil.copyfile
        return _new(videos / path.name, lambda place: copy(path, place))

    def write_frames(folder: Path) -> None:
        folder.mkdir()
        for name, frame in zip(video.names, video, strict=True):
            Image.fromarray(frame).save(folder / f"{name}.png", compress_level=3)

    return _new(videos / f"{path.stem}-{video.names[0]}-{video.names[-1]}", write_frames)


def _new(wanted: Path, write: Callable[[Path], object]) -> Path:
    """Write at the first such name that is free, unless one already has the same contents."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rcot-", dir=wanted.parent) as aside:
        write(made := Path(aside, "new"))
        stem, suffix = (wanted.stem, wanted.suffix) if made.is_file() else (wanted.name, "")
        taken = {name.casefold() for p in wanted.parent.iterdir() for name in (p.name, p.stem)}
        name, count = stem, 1
        while name.casefold() in taken:
            if (path := wanted.with_name(name + suffix)).exists() and digest([path]) == digest(
                [made]
            ):
                return path
            name = f"{stem}-{(count := count + 1)}"
        return made.rename(wanted.with_name(name + suffix))
