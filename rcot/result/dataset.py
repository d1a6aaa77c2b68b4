"""A result as one more row of a `custom` dataset.

Files are only ever added. The table is written last, so a stop leaves the dataset as it was.
"""

import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image

from rcot.data.custom import COLUMNS, CORRECTED, expressions_in, fold
from rcot.data.pairing import query_key
from rcot.data.real import RealExpression, open_source
from rcot.data.table import Table
from rcot.data.text import first_of, plain_name
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import file_hash
from rcot.runtime.io import LOCK, writing
from rcot.trace import Trace
from rcot.video import Video, image_files
from rcot.video.folder import frames_named
from rcot.video.masks import Mask, Masks, objects_in, write_mask

NAME_BYTES = 150  # which leaves room for a number and a suffix


def add(root: Path, split: str, video: Video, masks: Masks, trace: Trace) -> None:
    """Make `masks` the truth of this video and query. Other frames keep their truth."""
    if not trace.has_masks:
        raise InputError(f"a run that has {trace.outcome} has no masks to add; correct it first")
    if len(video.damaged) == len(video):
        raise InputError(f"{video.path}: all these frames are damaged, so their masks are no truth")
    with writing(root):
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK):
            table = _open_table(root, split)
            videos = _videos_folder(root)
            rows = expressions_in(table)
            source = _keep_video(videos, video, rows)
            name = source.relative_to(videos)
            position = _position(rows, source, trace.query)
            earlier = rows[position] if position < len(rows) else None
            cells = _keep_masks(root, name, source, video, masks, earlier)
            if earlier is None:
                cells |= {"video": name.as_posix(), "query": trace.query}
                if "id" in table.names:
                    taken = {row.id for row in rows if row.source == source}
                    cells["id"] = next(str(n) for n in itertools.count() if str(n) not in taken)
            elif "kind" in table.names and earlier.kind == "absent":
                cells["kind"] = ""  # the reader then tells it from the objects
            table.change(position, cells)
            _check_reads_back(table, rows, position, source)
            table.save()


def _open_table(root: Path, split: str) -> Table:
    name = f"{plain_name(split, 'the split')}.csv"
    if not _holds(root, name):
        return Table(root / name, COLUMNS, text="video,query,objects")
    return Table(first_of(root, name), COLUMNS, ["objects"])


def _videos_folder(root: Path) -> Path:
    if not _holds(root, "videos"):
        (root / "videos").mkdir()
    return first_of(root, "videos")


def _holds(folder: Path, name: str) -> bool:
    return any(path.name.casefold() == name.casefold() for path in folder.iterdir())


def _position(rows: Sequence[RealExpression], source: Path, query: str) -> int:
    """Of the row with this video and query; or of a new last row."""
    positions = [
        position
        for position, row in enumerate(rows)
        if row.source == source and query_key(row.query) == query_key(query)
    ]
    if len(positions) > 1:
        ids = " and ".join(rows[position].id for position in positions)
        raise InputError(f"{source}: the rows with ids {ids} all have this query; keep one of them")
    return positions[0] if positions else len(rows)


def _check_reads_back(
    table: Table, rows: Sequence[RealExpression], position: int, source: Path
) -> None:
    """Every row must still lead to its own video."""
    expected = [row.source for row in rows]
    expected[position : position + 1] = [source]
    if [row.source for row in expressions_in(table)] != expected:
        raise InputError(f"{table.path}: {source.name} would be taken for another video; rename it")


def _keep_video(videos: Path, video: Video, rows: Sequence[RealExpression]) -> Path:
    """Its place under `videos`. One from elsewhere is copied: a part of it as its frames."""
    listed = list(dict.fromkeys(row.source for row in rows))
    if video.is_part:  # it may have been copied before the whole video was
        for source in listed:
            if _holds_just(source, video):
                return source
    if video.is_stored:
        kept = _already_kept(videos, video.path, listed)
        if kept:
            return kept
    # The listed names are taken, so that a row whose video is missing does not come to name this.
    if video.is_stored and not video.is_part:
        return _new(videos, video.path.name, lambda place: _copy(video.path, place), listed)

    def write_frames(folder: Path) -> None:
        folder.mkdir()
        for name, frame in zip(video.names, video, strict=True):
            Image.fromarray(frame).save(folder / f"{name}.png", compress_level=3)

    name = f"{video.path.stem}-{video.names[0]}-{video.names[-1]}"
    return _new(videos, name, write_frames, listed)


def _holds_just(source: Path, part: Video) -> bool:
    """Whether it is a folder of this part's frames, and of no others."""
    if not source.is_dir() or _frame_names(source) != part.names:
        return False
    return all(map(np.array_equal, Video(source, names=part.names), part))


def _already_kept(videos: Path, path: Path, listed: Sequence[Path]) -> Path | None:
    """The dataset's own file or folder for the video at `path`, which may be a copy of it."""
    path = Path(os.path.abspath(path))
    home = os.path.abspath(videos)
    inside = videos / path.relative_to(home) if path.is_relative_to(home) else None
    if inside in listed:
        return inside
    for source in listed:
        if _same_contents(source, path):
            return source
    if inside and inside != videos and _fits_a_cell(inside.relative_to(videos)):
        return inside
    return None


def _copy(source: Path, place: Path) -> None:
    """Of a folder, only the frames. It may hold anything else, even the dataset."""
    if source.is_dir():
        place.mkdir()
        for file in image_files(source):
            shutil.copyfile(file, place / file.name)
    else:
        shutil.copyfile(source, place)


def _keep_masks(
    root: Path, name: Path, source: Path, video: Video, masks: Masks, earlier: RealExpression | None
) -> dict[str, str]:
    """Write the row's truth, and give its `objects` and `masks` cells."""
    names = open_source(source, None).names if source.is_file() else _frame_names(source)
    numbers: set[int] = set()
    labelled = []
    with tempfile.TemporaryDirectory(prefix=".rcot-", dir=root) as aside:
        folder = Path(aside, "masks")
        folder.mkdir()
        for frame_name, mask in _merged(names, video, masks, earlier):
            write_mask(folder / f"{frame_name}.png", mask)
            numbers.update(objects_in(mask))
            labelled.append(frame_name)
        if not numbers and len(labelled) == len(names):
            return {"objects": "none", "masks": ""}
        kept = _new(root / CORRECTED / name.parent, name.name, folder.rename)
    objects = " ".join(map(str, sorted(numbers))) or "none"
    return {"objects": objects, "masks": kept.relative_to(root).as_posix()}


def _merged(
    names: Sequence[str], video: Video, masks: Masks, earlier: RealExpression | None
) -> Iterator[tuple[str, Mask]]:
    """The result's masks, then the earlier truth of the other frames, each by its frame's name."""
    places = frames_named(video.names, names)
    damaged = set(video.damaged)
    covered = set()
    for frame, name in enumerate(video.names):
        if frame not in damaged:
            covered.add(places[name])
            yield names[places[name]], masks[frame]
    if earlier is None or len(covered) == len(names):
        return
    for frame in earlier.labelled():
        if frame in covered:
            continue
        if earlier.has_boxes:
            raise InputError(
                f"{earlier.video}, expression {earlier.id}: its truth is boxes, which cannot be "
                "mixed with masks; add a result for all its frames, or add this to another split"
            )
        yield names[frame], earlier.mask(frame)


def _frame_names(folder: Path) -> list[str]:
    return [file.stem for file in image_files(folder)]


def _new(
    folder: Path, wanted: str, write: Callable[[Path], object], reserved: Collection[Path] = ()
) -> Path:
    """Write at the first such name that is free, unless one already has the same contents."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rcot-", dir=folder) as aside:
        made = Path(aside, "new")
        write(made)
        suffix = Path(wanted).suffix if made.is_file() else ""
        stem = _safe(wanted.removesuffix(suffix))
        suffix = "." + _safe(suffix[1:]) if suffix else ""
        neighbours = [*folder.iterdir(), *(path for path in reserved if path.parent == folder)]
        taken = {fold(name) for path in neighbours for name in (path.name, path.stem)}
        path = folder / (stem + suffix)
        number = 1
        while fold(path.name) in taken or fold(path.name.removesuffix(suffix)) in taken:
            if _same_contents(path, made):
                return path
            number += 1
            path = folder / f"{stem}-{number}{suffix}"
        return made.rename(path)


def _same_contents(first: Path, second: Path) -> bool:
    """Whether two files are the same, or the names and contents of two folders' images are."""
    if first.is_file() and second.is_file():
        same_size = first.stat().st_size == second.stat().st_size
        return same_size and file_hash(first) == file_hash(second)
    if not (first.is_dir() and second.is_dir()) or _frame_names(first) != _frame_names(second):
        return False
    return all(map(_same_contents, image_files(first), image_files(second)))


def _safe(name: str) -> str:
    """A name that a cell of the table, and any file system, gives back as it was written."""
    name = re.sub(r'[\x00-\x1f\ud800-\udfff/\\:*?"<>|]', "_", name)
    name = name.encode()[:NAME_BYTES].decode(errors="ignore")  # which drops half a character
    return re.sub(r"^[\s.]+|[\s.]+$", "", name) or "video"


def _fits_a_cell(name: Path) -> bool:
    cell = name.as_posix()
    try:
        plain_name(cell, "", nested=True)
    except InputError:
        return False
    return cell == cell.strip()
