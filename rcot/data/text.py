"""Annotation files as people save them, and the names in them that become paths."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from rcot.runtime.errors import InputError
from rcot.runtime.io import validate

T = TypeVar("T")

_RUN = rb"[\x80-\xff]{4,}"


def read_text(path: Path) -> str:
    """UTF-8 or UTF-16 with or without a byte-order mark; failing that, Windows' Latin-1."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:  # as in Ref-DAVIS17's second pair of files
        # No word in Latin letters has four accents in a row; one in Cyrillic or Chinese does.
        if any("\ufffd" in run.decode(errors="replace") for run in re.findall(_RUN, data)):
            raise InputError(f"{path}: its encoding is not known; save it as UTF-8") from error
        text = data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", errors="replace")
    return text.rstrip("\0\x1a")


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
