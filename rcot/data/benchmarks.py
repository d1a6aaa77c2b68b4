"""MeViS, ReVOS, Ref-YouTube-VOS and ReasonVOS as they are distributed.

Each lists its videos, frames and expressions in a meta_expressions.json of much the same form.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, model_validator

from rcot.data.real import RealExpression
from rcot.data.text import first_of, plain_name, read_annotations
from rcot.data.truth import PngTruth, RleFile, RleTruth
from rcot.runtime.errors import InputError
from rcot.video.folder import image_files, in_order

META = "meta_expressions.json"
REVOS_KINDS = {"0": "referring", "1": "reason", "2": "absent"}


def _as_id(value: Any) -> Any:
    whole = isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0
    return str(int(value)) if whole else value.strip() if isinstance(value, str) else value


def _as_frame(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"\.(jpe?g|png)$", "", value.strip(), flags=re.I)
    return id_.zfill(5) if isinstance(id_ := _as_id(value), str) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


Id = Annotated[str, BeforeValidator(_as_id)]
Ids = Annotated[tuple[Id, ...], BeforeValidator(_as_list)]


class _Entry(BaseModel):
    text: str = Field(validation_alias=AliasChoices("exp", "exp_text"))
    exp_id: Id
    obj_id: Ids = ()
    anno_id: Ids | None = None
    type_id: Id | None = None


class _Video(BaseModel):
    frames: tuple[Annotated[str, BeforeValidator(_as_frame)], ...] = ()
    source: Id = ""
    expressions: list[_Entry]

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, fields: Any) -> Any:
        """ReasonVOS has a list where the others have a mapping from ids."""
        if isinstance(fields, dict) and isinstance(entries := fields.get("expressions"), dict):
            listed = [e | {"exp_id": k} if isinstance(e, dict) else e for k, e in entries.items()]
            return fields | {"expressions": listed}
        return fields


class _Meta(BaseModel):
    videos: dict[str, _Video]


def read_mevis(root: Path, split: str) -> list[RealExpression]:
    """`val` is `valid_u`, which has masks. `valid` and `test` are scored on a server."""
    split = plain_name("valid_u" if split == "val" else split, "the split")
    names = [f"meta_expressions{v}{r}.json" for v in ("", "_v2") for r in ("", "_release")]
    folder = root if root.name == split else first_of(root, split, f"mevis/{split}")
    meta, file = first_of(folder, *names), None
    if split not in ("valid", "test") or (folder / "mask_dict.json").exists():
        file = RleFile(first_of(folder, "mask_dict.json", "mask_dict_v2.json"))
    expressions = []
    for name, video, entry in _entries(meta):
        masks = _rle(meta, name, video, entry, file) if file else None
        kind = "absent" if masks and not masks.ids else "referring"
        place = (folder / "JPEGImages" / name, video.frames)
        expressions.append(RealExpression("mevis", name, *_asked(entry), *place, masks, kind))
    return expressions


def read_revos(root: Path, split: str) -> list[RealExpression]:
    split = plain_name("valid" if split == "val" else split, "the split")
    meta = first_of(root, *(f"{top}meta_expressions_{split}_.json" for top in ("", "ReVOS/")))
    root = meta.parent
    images = root / "JPEGImages" if (root / "JPEGImages").is_dir() else root  # as Sa2VA keeps it
    file, extra = RleFile(first_of(root, "mask_dict.json")), root / "mask_dict_foreground.json"
    foreground = RleFile(extra) if extra.exists() else None
    expressions = []
    for name, video, entry in _entries(meta):
        if not (kind := REVOS_KINDS.get(entry.type_id or "")):
            raise InputError(f"{meta}: {name}, expression {entry.exp_id}: type_id is not 0, 1 or 2")
        if kind == "absent":
            entry = entry.model_copy(update={"anno_id": ()})
        masks, place = (
            _rle(meta, name, video, entry, file, foreground),
            (images / name, video.frames),
        )
        expressions.append(RealExpression("revos", name, *_asked(entry), *place, masks, kind))
    return expressions


def read_youtube(root: Path, split: str, dataset: str = "ref-youtube-vos") -> list[RealExpression]:
    """Also reads Ref-DAVIS17 once ReferFormer's script has given it this layout."""
    split = plain_name("valid" if split == "val" else split, "the split")
    meta = first_of(root, f"meta_expressions/{split}/{META}", f"{split}/{META}", META)
    test = root / "meta_expressions" / "test" / META
    # The file for `valid` also lists the test videos, which the server does not take.
    others = read_annotations(test, _Meta).videos if split == "valid" and test.exists() else {}
    annotations, expressions = root / split / "Annotations", []
    entries = [each for each in _entries(meta) if each[0] not in others]
    # YouTube-VOS ships first-frame masks for `valid`, but no object ids to go with them.
    has_truth = split == "train" or (annotations.is_dir() and any(e.obj_id for *_, e in entries))
    for name, video, entry in entries:
        masks = None
        if has_truth:
            if not (entry.obj_id and all(id_.isdecimal() for id_ in entry.obj_id)):
                raise InputError(f"{meta}: {name}, expression {entry.exp_id} has no whole obj_id")
            masks = PngTruth(annotations / name, tuple(map(int, entry.obj_id)))
        place = (root / split / "JPEGImages" / name, video.frames)
        expressions.append(RealExpression(dataset, name, *_asked(entry), *place, masks))
    return expressions


def read_reasonvos(root: Path, split: str) -> list[RealExpression]:
    """It has no splits. Every JPEG is segmented, and the frames that have a PNG are scored."""
    meta = first_of(root, META, f"ReasonVOS/{META}", "meta_expressions_.json")
    annotations, expressions = first_of(meta.parent, "Annotations"), []
    for name, video, entry in _entries(meta, needs_frames=False):
        if not (video.source and len(entry.obj_id) == 1):
            raise InputError(f"{meta}: {name}, expression {entry.exp_id} lacks a source or obj_id")
        key = plain_name(f"{video.source}_{name}_{entry.obj_id[0]}", meta, nested=True)
        images, folder = meta.parent / "JPEGImages" / name, annotations / key
        files = {file.stem: file for file in _images(folder, ".png")}
        names = {*files, *(file.stem for file in _images(images, ".jpg", ".jpeg", ".png"))}
        frames = tuple(in_order(names)) or video.frames
        masks = PngTruth(folder, None, files)
        expressions.append(
            RealExpression("reasonvos", key, *_asked(entry), images, frames, masks, "reason", name)
        )
    return expressions


def _entries(meta: Path, needs_frames: bool = True) -> Iterator[tuple[str, _Video, _Entry]]:
    for name, video in read_annotations(meta, _Meta).videos.items():
        where = f"{meta}: {plain_name(name, meta, nested=True)}"
        if needs_frames and not video.frames:
            raise InputError(f"{where} lists no frames")
        if len({plain_name(frame, where) for frame in video.frames}) < len(video.frames):
            raise InputError(f"{where} lists a frame twice")
        for entry in video.expressions:
            plain_name(entry.exp_id, where)
            yield name, video, entry


def _asked(entry: _Entry) -> tuple[str, str]:
    return entry.exp_id, " ".join(entry.text.split())


def _rle(
    meta: Path,
    name: str,
    video: _Video,
    entry: _Entry,
    file: RleFile,
    foreground: RleFile | None = None,
) -> RleTruth:
    if "anno_id" not in entry.model_fields_set:  # which is not the same as having no target
        raise InputError(f"{meta}: {name}, expression {entry.exp_id} has no anno_id")
    named = (e.anno_id or () for e in video.expressions if e.type_id != "2")
    peers = tuple(dict.fromkeys(id_ for ids in named for id_ in ids))
    return RleTruth(file, entry.anno_id or (), peers, foreground)


def _images(folder: Path, *suffixes: str) -> list[Path]:
    return image_files(folder, suffixes) if folder.is_dir() else []
