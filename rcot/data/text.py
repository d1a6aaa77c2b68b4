"""Annotation files as people save them, and the names in them that become paths."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from bs4 import UnicodeDammit

from rcot.runtime.errors import InputError
from rcot.runtime.io import validate

T = TypeVar("T")


def read_text(path: Path) -> str:
    """As its byte-order mark says; without one, UTF-8, or else Windows-1252."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").rstrip("\0\x1a")


def whole(cell: str) -> str:
    """An id without the `.0` that pandas gives the numbers of a column that has a gap."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def read_annotations(path: Path, kind: type[T]) -> T:
    """A JSON file that someone else wrote."""
    try:
        fields = json.loads(read_text(path), object_pairs_hook=_unique)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    return validate(fields, kind, str(path))


def plain_name(name: str, where: object, nested: bool = False) -> str:
    """`name`, if it can lead nowhere but down from a folder. Only a nested one may have a slash."""
    parts = name.split("/") if nested else [name]
    for part in parts:
        odd = re.search(r"^[A-Za-z]:|[/\\\x00-\x1f\ud800-\udfff]", part)
        if odd or not part.strip(". ") or len(part.encode()) > 240:
            raise InputError(f"{where}: {name[:80]!r} cannot be the name of a file or folder")
    return name


def first_of(folder: Path, *choices: str) -> Path:
    """The first of these paths under `folder` that exists; failing that, in another letter case."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    for choice in choices:
        if (folder / choice).exists():
            return folder / choice
    names = {path.name.casefold(): path for path in sorted(folder.iterdir())}
    for choice in choices:
        if choice.casefold() in names:
            return names[choice.casefold()]
    raise InputError(f"{folder} has no {' or '.join(dict.fromkeys(choices))}")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json would keep the last of two entries with one key, and an expression would be lost."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields and fields[key] != value:
            raise ValueError(f"the key {key[:80]!r} is there twice")
        fields[key] = value
    return fields
