"""Your own data: `<split>.csv`, `videos/` and, if there is truth, `masks/`."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from rcot.data.mask_images import HEX, LABELS, PngTruth
from rcot.data.real import RealExpression, open_source
from rcot.data.table import Table
from rcot.data.text import first_of, plain_name, whole
from rcot.data.tools import SUFFIXES, Export, Reading, ToolTruth
from rcot.runtime.errors import InputError
from rcot.video.folder import frames_named, image_files

COLUMNS = ("video", "query")
CORRECTED = "corrected"  # the folder of the masks that `add_to` writes
# Where the truth is in an unpacked export: CVAT's XML, COCO, MOT, CVAT's colours, and MOTS.
INSIDE: tuple[str, ...] = ("annotations.xml", "annotations/*.json", "result.json", "gt/gt.txt")
INSIDE += ("SegmentationClass", "*/instances")

Names = tuple[str, ...] | None  # of a folder's frames


def read_custom(root: Path, split: str) -> list[RealExpression]:
    """The rows of `<split>.csv` in `root`, in their order."""
    path = first_of(root, f"{plain_name(split, 'the split')}.csv")
    return expressions_in(Table(path, COLUMNS))


def expressions_in(table: Table) -> list[RealExpression]:
    """One for each row. The videos and masks are those beside the table."""
    files = _Files(table.path.parent)
    rows = list(table)
    sources = [files.named(files.videos / _relative(row["video"], where)) for where, row in rows]
    names = _video_names(sources, files.videos)
    counts = Counter[str]()
    expressions = []
    for (where, row), source in zip(rows, sources, strict=True):
        video = names[source]
        masks = files.truth(row, where, video, source) if "objects" in row else None
        is_absent = masks is not None and masks.ids == ()
        expressions.append(
            RealExpression(
                dataset="custom",
                video=video,
                id=plain_name(row.get("id") or str(counts[video]), where),
                query=" ".join(row["query"].split()),
                source=source,
                frames=files.frames(source),
                masks=masks,
                kind=row.get("kind") or ("absent" if is_absent else "referring"),
                evident=_evidence(row.get("evidence", ""), where),
                plan=row.get("plan", ""),
            )
        )
        counts[video] += 1
    return expressions


def _video_names(sources: Sequence[Path], videos: Path) -> dict[Path, str]:
    """Each one's path under `videos`. A file keeps its suffix only if its name needs that."""
    short = {source: _short_name(source, videos) for source in sources}
    counts = Counter(map(fold, short.values()))
    return {
        source: name if counts[fold(name)] == 1 else source.relative_to(videos).as_posix()
        for source, name in short.items()
    }


def _short_name(source: Path, videos: Path) -> str:
    name = source.relative_to(videos)
    return (name.with_suffix("") if source.is_file() else name).as_posix()


class _Files:
    """Each folder is listed once, and each export read once, however many rows name it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.videos = first_of(root, "videos")
        self.listing = functools.cache(_listing)
        self.frames = functools.cache(_frames)
        self.images = functools.cache(self._images)
        self.export = functools.cache(Export)
        self.inside = functools.cache(_inside)
        self._video_of: dict[Path, Path] = {}  # of each truth that was found by a video's name

    def named(self, path: Path) -> Path:
        """The file or folder of that name, with or without its suffix, in any letter case."""
        names = self.listing(path.parent)
        matches = names.get(fold(path.name)) or names.get(whole(path.name), [])
        if len(matches) > 1 and path not in matches:
            raise InputError(
                f"{path} could be {matches[0].name} or {matches[1].name}; give its whole name"
            )
        return matches[0] if len(matches) == 1 else path

    def truth(
        self, row: dict[str, str], where: str, video: str, source: Path
    ) -> PngTruth | ToolTruth:
        ids = _objects(row["objects"], where)
        cell = row.get("masks", "")
        if ids == () and not cell.startswith(f"{CORRECTED}/"):  # which says on what frames
            return PngTruth(self.root / "masks" / video, ())
        shared = False
        if cell:
            path = self.root / _relative(cell, where)
        else:
            path, shared = self._by_name(source, where)
        path = self.inside(path)
        if path.is_file():
            opener = functools.partial(open_source, source, self.frames(source))
            reading = Reading.from_row(row, where)
            return ToolTruth(self.export(path), ids, video, opener, shared, reading)
        if 0 in (ids or ()):
            raise InputError(
                f"{where}: objects must be mask values above 0, which is the background"
            )
        labels = any(isinstance(id_, str) and not HEX.fullmatch(id_) for id_ in ids or ())
        if labels and not any((folder / LABELS).is_file() for folder in (path, path.parent)):
            raise InputError(
                f"{where}: objects must be all, none, mask values with spaces between, or colours "
                f"such as #ff0000, not {row['objects'][:40]!r}; {path} has no labels"
            )
        return PngTruth(path, ids, self.images(path, source))

    def _by_name(self, source: Path, where: str) -> tuple[Path, bool]:
        """The truth of a row that has no `masks` cell, and whether all the videos share it."""
        path = self.root / "masks" / source.relative_to(self.videos)
        if not path.is_dir():
            path = self._beside(self.root / "masks" / _short_name(source, self.videos))
        if not path.exists():
            for suffix in SUFFIXES:
                if (self.root / f"masks{suffix}").is_file():
                    return self.root / f"masks{suffix}", True
            return path, False
        other = self._video_of.setdefault(path, source)
        if other != source and other.exists() and source.exists():
            raise InputError(
                f"{where}: {path} could be the truth of {other.name} or of {source.name}; "
                "give each row's truth in a `masks` column"
            )
        return path, False

    def _beside(self, folder: Path) -> Path:
        """A folder comes before a file of the same name, such as the zip that it came from."""
        return folder if folder.is_dir() else self.named(folder)

    def _images(self, folder: Path, source: Path) -> dict[str, Path]:
        """A mask that is no frame's keeps its own name, and is reported when it is scored."""
        images = (image_files(folder, (".png",)) or image_files(folder)) if folder.is_dir() else []
        if images and re.match(r"task-\d+-annotation-", images[0].name):
            raise InputError(f"{folder}: Label Studio's PNGs do not name their frames; export JSON")
        stems = [image.stem for image in images]
        frames = self.frames(source)
        if frames is None:  # a file's frames are named by their numbers
            numbers = [re.search(r"\d{1,9}$", stem) for stem in stems]
            frames = tuple({f"{int(number[0]):05}" for number in numbers if number})
        places = frames_named(stems, frames)
        files: dict[str, Path] = {}
        for image in images:
            name = frames[places[image.stem]] if image.stem in places else image.stem
            if files.setdefault(name, image) != image:
                raise InputError(f"{image} and {files[name].name} are masks of the same frame")
        return files


def _inside(path: Path) -> Path:
    """The truth in an unpacked export; or else `path` itself."""
    if not path.is_dir():
        return path
    for pattern in INSIDE:
        matches = sorted(path.glob(pattern))
        if len(matches) > 1:
            first, second = (match.relative_to(path) for match in matches[:2])
            raise InputError(f"{path} holds {first} and {second}; name one as `masks`")
        if matches:
            return matches[0]
    return path


def _frames(source: Path) -> Names:
    return tuple(file.stem for file in image_files(source)) if source.is_dir() else None


def _listing(folder: Path) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        for name in {path.name, path.name if path.is_dir() else path.stem}:
            names[fold(name)].append(path)
    return names


def fold(name: str) -> str:
    """What is left of a file's name without its letter case and its form of Unicode."""
    return unicodedata.normalize("NFKC", name).casefold()


def _relative(cell: str, where: str) -> str:
    return plain_name(cell.replace("\\", "/"), where, nested=True)


def _objects(cell: str, where: str) -> tuple[int | str, ...] | None:
    """Numbers or colours have spaces between them. Labels, which may hold spaces, have `|`."""
    if cell.lower() in ("all", "none"):
        return None if cell.lower() == "all" else ()
    words = [whole(word) for word in re.split(r"[\s,;+|]+", cell.strip("[]"))]
    if all(re.fullmatch(r"\d{1,9}", word) or HEX.fullmatch(word) for word in words):
        return tuple(dict.fromkeys(int(word) if word.isdecimal() else word for word in words))
    labels = [" ".join(label.split()) for label in cell.split("|")]
    if not all(labels):
        raise InputError(f"{where}: objects must be all, none, or the targets' ids or labels")
    return tuple(dict.fromkeys(labels))


def _evidence(cell: str, where: str) -> tuple[tuple[str, str], ...]:
    """The first and last frame of each stretch in "12-20 31"."""
    joined = re.sub(r"\s*(?:[-–]|\.\.|\bto\b)\s*", "-", cell.strip("[]"))
    stretches = [word.split("-") for word in re.split(r"[\s,;|]+", joined) if word]
    if not all(
        len(ends) <= 2 and all(re.fullmatch(r"\d+(\.\d+)?", e) for e in ends) for ends in stretches
    ):
        raise InputError(
            f"{where}: evidence must be frame numbers, such as 12-20 31, not {cell[:40]!r}"
        )
    return tuple((ends[0], ends[-1]) for ends in stretches)
