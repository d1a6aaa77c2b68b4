"""Your own data: `<split>.csv`, `videos/` and, if there is truth, `masks/`."""

import csv
import functools
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rcot.data.real import RealExpression
from rcot.data.text import first_of, plain_name, read_text
from rcot.data.truth import PngTruth
from rcot.runtime.errors import InputError
from rcot.video import image_files, natural
from rcot.video.masks import MAX_TARGETS


def read_custom(root: Path, split: str) -> list[RealExpression]:
    table = first_of(root, f"{plain_name(split, 'the split')}.csv")
    videos, expressions, counts = first_of(root, "videos"), [], Counter[str]()
    listing = functools.cache(_listing)
    for where, row in read_table(table, ("video", "query")):
        given = plain_name(row["video"].replace("\\", "/"), where, nested=True)
        source = _source(videos, given, listing)
        name = source.relative_to(videos)
        name = name.with_suffix("") if source.is_file() else name
        frames = tuple(file.stem for file in image_files(source)) if source.is_dir() else None
        masks = None
        if "objects" in row:
            folder, ids = root / "masks" / name, _objects(row["objects"], where)
            masks = PngTruth(folder, ids, _files(folder, frames) if ids != () else None)
        video, query = name.as_posix(), " ".join(row["query"].split())
        id_ = plain_name(row.get("id") or str(counts[video]), where)
        kind = row.get("kind") or ("absent" if masks and masks.ids == () else "referring")
        expressions.append(RealExpression("custom", video, id_, query, source, frames, masks, kind))
        counts[video] += 1
    return expressions


def read_table(
    table: Path, filled: Sequence[str], others: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not blank, by its lower-case column names, and where it stands.

    The columns `filled` and `others` must be there, and the former have no empty cell.
    """
    text, needed = read_text(table), " and ".join([*filled, *others])
    head = re.search(rf"(?im)^.*\b{filled[-1]}\b.*$", text)
    if not head:
        raise InputError(f"{table}: the first row must name the columns {needed}")
    skipped = text.count("\n", 0, head.start())  # blank rows, and Excel's sep=
    source = io.StringIO(text[head.start() :], newline="")
    reader = csv.reader(
        source, delimiter=max(",;\t", key=head[0].count), strict=True, skipinitialspace=True
    )
    try:
        names = [name.strip().lower() for name in next(reader)]
        if not {*filled, *others} <= set(names) or len({*names} - {""}) < sum(map(bool, names)):
            raise InputError(f"{table}: the first row must name {needed}, each once")
        for cells in reader:
            where, cells = f"{table}, line {reader.line_num + skipped}", [c.strip() for c in cells]
            if any(cells[len(names) :]):
                raise InputError(
                    f"{where}: more cells than columns; put text with a comma in quotes"
                )
            if any(cells):
                row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
                if not all(row[name] for name in filled):
                    raise InputError(f"{where}: the {' or the '.join(filled)} is empty")
                yield where, row
    except csv.Error as error:
        raise InputError(f"{table}, line {reader.line_num + skipped}: {error}") from error


def _source(videos: Path, name: str, listing: Callable[[Path], dict[str, list[Path]]]) -> Path:
    """The file or folder of that name, with or without its suffix, in any letter case."""
    path = videos / name
    found = listing(path.parent).get(_fold(path.name), [])
    if len(found) > 1 and path not in found:
        raise InputError(f"{path} could be {found[0].name} or {found[1].name}; give its whole name")
    return found[0] if len(found) == 1 else path


def _listing(folder: Path) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        for name in {path.name, path.name if path.is_dir() else path.stem}:
            names[_fold(name)].append(path)
    return names


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _objects(cell: str, where: str) -> tuple[int, ...] | None:
    if cell.lower() in ("all", "none"):
        return None if cell.lower() == "all" else ()
    words = re.split(r"[\s,;+]+", re.sub(r"\.0\b", "", cell))
    if not all(re.fullmatch(r"\d{1,3}", word) and 0 < int(word) <= MAX_TARGETS for word in words):
        raise InputError(
            f"{where}: objects must be all, none, or mask values from 1 to {MAX_TARGETS} "
            f"with spaces between, not {cell[:40]!r}"
        )
    return tuple(dict.fromkeys(map(int, words)))


def _files(folder: Path, frames: tuple[str, ...] | None) -> dict[str, Path]:
    """A video file's masks are named by frame number, with any padding."""
    files: dict[str, Path] = {}
    for file in image_files(folder, (".png",)) if folder.is_dir() else ():
        name = f"{int(file.stem):05}" if frames is None and file.stem.isdecimal() else file.stem
        if files.setdefault(name, file) != file:
            raise InputError(f"{file} and {files[name].name} are masks of the same frame")
    return dict(sorted(files.items(), key=lambda item: natural(item[0])))
