"""Your own data: `<split>.csv`, `videos/` and, if there is truth, `masks/`."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from rcot.data.mask_images import HEX, LABELS, PngTruth
from rcot.data.real import RealExpression, open_source
from rcot.data.table import Table
from rcot.data.text import first_of, plain_name, whole
from rcot.data.tools import SUFFIXES, Export, ToolTruth
from rcot.runtime.errors import InputError
from rcot.video.folder import frames_named, image_files

COLUMNS = ("video", "query")
# Where the truth is in an unpacked export: CVAT's XML, COCO, MOT, CVAT's colours, and MOTS.
INSIDE: tuple[str, ...] = ("annotations.xml", "annotations/*.json", "result.json", "gt/gt.txt")
INSIDE += ("SegmentationClass", "*/instances")

Names = tuple[str, ...] | None  # of a folder's frames


def read_custom(root: Path, split: str) -> list[RealExpression]:
    table = Table(first_of(root, f"{plain_name(split, 'the split')}.csv"), COLUMNS)
    files, expressions, counts = _Files(root), [], Counter[str]()
    for where, row in table:
        source = files.named(files.videos / _relative(row["video"], where))
        name = source.relative_to(files.videos)
        video = (name.with_suffix("") if source.is_file() else name).as_posix()
        masks = files.truth(row, where, video, source) if "objects" in row else None
        id_ = plain_name(row.get("id") or str(counts[video]), where)
        kind = row.get("kind") or ("absent" if masks and masks.ids == () else "referring")
        place = (" ".join(row["query"].split()), source, files.frames(source))
        evident = _evidence(row.get("evidence", ""), where)
        expressions.append(
            RealExpression("custom", video, id_, *place, masks, kind, evident=evident)
        )
        counts[video] += 1
    return expressions


class _Files:
    """Each folder is listed once, and each export read once, however many rows name it."""

    def __init__(self, root: Path) -> None:
        self.root, self.videos = root, first_of(root, "videos")
        self.listing, self.frames = functools.cache(_listing), functools.cache(_frames)
        self.images, self.export = functools.cache(self._images), functools.cache(Export)
        self.inside = functools.cache(_inside)

    def named(self, path: Path) -> Path:
        """The file or folder of that name, with or without its suffix, in any letter case."""
        names = self.listing(path.parent)
        found = names.get(_fold(path.name)) or names.get(whole(path.name), [])
        if len(found) > 1 and path not in found:
            raise InputError(
                f"{path} could be {found[0].name} or {found[1].name}; give its whole name"
            )
        return found[0] if len(found) == 1 else path

    def truth(
        self, row: dict[str, str], where: str, video: str, source: Path
    ) -> PngTruth | ToolTruth:
        ids, shared = _objects(row["objects"], where), False
        if ids == ():
            return PngTruth(self.root / "masks" / video, ())
        if row.get("masks"):
            path = self.root / _relative(row["masks"], where)
        elif not (path := self._beside(self.root / "masks" / video)).exists():
            files = (self.root / f"masks{suffix}" for suffix in SUFFIXES)
            path, shared = next(((file, True) for file in files if file.is_file()), (path, False))
        if (path := self.inside(path)).is_file():
            opener = functools.partial(open_source, source, self.frames(source))
            return ToolTruth(self.export(path), ids, video, opener, shared)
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

    def _beside(self, folder: Path) -> Path:
        """A folder comes before a file of the same name, such as the zip that it came from."""
        return folder if folder.is_dir() else self.named(folder)

    def _images(self, folder: Path, source: Path) -> dict[str, Path]:
        """A mask that is no frame's keeps its own name, and is reported when it is scored."""
        images = (image_files(folder, (".png",)) or image_files(folder)) if folder.is_dir() else []
        if images and re.match(r"task-\d+-annotation-", images[0].name):
            raise InputError(f"{folder}: Label Studio's PNGs do not name their frames; export JSON")
        stems = [image.stem for image in images]
        if (frames := self.frames(source)) is None:  # a file's frames are named by their numbers
            frames = tuple({f"{int(n[0]):05}" for s in stems if (n := re.search(r"\d{1,9}$", s))})
        places, files = frames_named(stems, frames), dict[str, Path]()
        for image in images:
            name = frames[places[image.stem]] if image.stem in places else image.stem
            if files.setdefault(name, image) != image:
                raise InputError(f"{image} and {files[name].name} are masks of the same frame")
        return files


def _inside(path: Path) -> Path:
    found = (sorted(path.glob(pattern)) for pattern in INSIDE) if path.is_dir() else iter(())
    first, *others = next(filter(None, found), [path])
    if others:
        raise InputError(f"{path} holds {first.name} and {others[0].name}; name one as `masks`")
    return first


def _frames(source: Path) -> Names:
    return tuple(file.stem for file in image_files(source)) if source.is_dir() else None


def _listing(folder: Path) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        for name in {path.name, path.name if path.is_dir() else path.stem}:
            names[_fold(name)].append(path)
    return names


def _fold(name: str) -> str:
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
    if not all(labels := [" ".join(label.split()) for label in cell.split("|")]):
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
