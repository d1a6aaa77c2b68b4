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
RELEASED_META = "meta_expressions_challenge.json"  # with Ref-YouTube-VOS's validation masks
REVOS_KINDS = {"0": "referring", "1": "reason", "2": "absent"}


def _as_id(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip()
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(int(value)) if is_number and value % 1 == 0 else value


def _as_frame(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"\.(jpe?g|png)$", "", value.strip(), flags=re.I)
    number = _as_id(value)
    return number.zfill(5) if isinstance(number, str) else value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


Id = Annotated[str, BeforeValidator(_as_id)]
Ids = Annotated[tuple[Id, ...], BeforeValidator(_as_list)]


class _Entry(BaseModel):
    text: str = Field(validation_alias=AliasChoices("exp", "exp_text"))
    exp_id: Id
    obj_id: Ids = ()
    anno_id: Ids | None = None
    type_id: Id | None = None

    @property
    def query(self) -> str:
        return " ".join(self.text.split())


class _Video(BaseModel):
    frames: tuple[Annotated[str, BeforeValidator(_as_frame)], ...] = ()
    source: Id = ""
    expressions: list[_Entry]

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, fields: Any) -> Any:
        """ReasonVOS has a list where the others have a mapping from ids."""
        entries = fields.get("expressions") if isinstance(fields, dict) else None
        if isinstance(entries, dict):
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
    meta = first_of(folder, *names)
    file = None
    if split not in ("valid", "test") or (folder / "mask_dict.json").exists():
        file = RleFile(first_of(folder, "mask_dict.json", "mask_dict_v2.json"))
    expressions = []
    for name, video, entry in _entries(meta):
        masks = _rle(meta, name, video, entry, file) if file else None
        kind = "absent" if masks and not masks.ids else "referring"
        images = folder / "JPEGImages" / name
        expressions.append(
            RealExpression(
                "mevis", name, entry.exp_id, entry.query, images, video.frames, masks, kind
            )
        )
    return expressions


def read_revos(root: Path, split: str) -> list[RealExpression]:
    split = plain_name("valid" if split == "val" else split, "the split")
    meta = first_of(root, *(f"{top}meta_expressions_{split}_.json" for top in ("", "ReVOS/")))
    root = meta.parent
    images = root / "JPEGImages" if (root / "JPEGImages").is_dir() else root  # as Sa2VA keeps it
    file = RleFile(first_of(root, "mask_dict.json"))
    foreground_file = root / "mask_dict_foreground.json"
    foreground = RleFile(foreground_file) if foreground_file.exists() else None
    expressions = []
    for name, video, entry in _entries(meta):
        kind = REVOS_KINDS.get(entry.type_id or "")
        if not kind:
            raise InputError(f"{meta}: {name}, expression {entry.exp_id}: type_id is not 0, 1 or 2")
        if kind == "absent":
            entry = entry.model_copy(update={"anno_id": ()})
        masks = _rle(meta, name, video, entry, file, foreground)
        expressions.append(
            RealExpression(
                "revos", name, entry.exp_id, entry.query, images / name, video.frames, masks, kind
            )
        )
    return expressions


def read_youtube(root: Path, split: str, dataset: str = "ref-youtube-vos") -> list[RealExpression]:
    """Also reads Ref-DAVIS17 once ReferFormer's script has given it this layout.

    The masks of `train` hold all of a video's objects. Those that were released for `valid` have
    a folder for each expression, and a list of expressions of their own.
    """
    split = plain_name("valid" if split == "val" else split, "the split")
    root_is_split = split == "valid" and (root / RELEASED_META).is_file()
    folder = root if root_is_split else root / split
    if (folder / RELEASED_META).is_file():
        meta = folder / RELEASED_META
        entries = list(_entries(meta))
    else:
        meta = first_of(root, f"meta_expressions/{split}/{META}", f"{split}/{META}", META)
        test_videos = _test_videos(root) if split == "valid" else set()
        entries = [listed for listed in _entries(meta) if listed[0] not in test_videos]
    annotations = folder / "Annotations"
    by_expression = any((annotations / name / entry.exp_id).is_dir() for name, _, entry in entries)
    # YouTube-VOS ships first-frame masks for `valid`, but no object ids to go with them.
    has_ids = any(entry.obj_id for _, _, entry in entries)
    by_object = split == "train" or (annotations.is_dir() and has_ids)
    expressions = []
    for name, video, entry in entries:
        masks = None
        if by_expression:
            masks = PngTruth(annotations / name / entry.exp_id, None)
        elif by_object:
            if not (entry.obj_id and all(id_.isdecimal() for id_ in entry.obj_id)):
                raise InputError(f"{meta}: {name}, expression {entry.exp_id} has no whole obj_id")
            masks = PngTruth(annotations / name, tuple(map(int, entry.obj_id)))
        images = folder / "JPEGImages" / name
        expressions.append(
            RealExpression(dataset, name, entry.exp_id, entry.query, images, video.frames, masks)
        )
    return expressions


def _test_videos(root: Path) -> set[str]:
    """The first list for `valid` also has these, which are no part of it."""
    meta = root / "meta_expressions" / "test" / META
    return set(read_annotations(meta, _Meta).videos) if meta.exists() else set()


def read_reasonvos(root: Path, split: str) -> list[RealExpression]:
    """It has no splits. Every JPEG is segmented, and the frames that have a PNG are scored."""
    meta = first_of(root, META, f"ReasonVOS/{META}", "meta_expressions_.json")
    annotations = first_of(meta.parent, "Annotations")
    expressions = []
    for name, video, entry in _entries(meta, needs_frames=False):
        if not (video.source and len(entry.obj_id) == 1):
            raise InputError(f"{meta}: {name}, expression {entry.exp_id} lacks a source or obj_id")
        key = plain_name(f"{video.source}_{name}_{entry.obj_id[0]}", meta, nested=True)
        images = meta.parent / "JPEGImages" / name
        files = {file.stem: file for file in _images(annotations / key, ".png")}
        names = {*files, *(file.stem for file in _images(images, ".jpg", ".jpeg", ".png"))}
        frames = tuple(in_order(names)) or video.frames
        masks = PngTruth(annotations / key, None, files)
        expressions.append(
            RealExpression(
                "reasonvos", key, entry.exp_id, entry.query, images, frames, masks, "reason", name
            )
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
