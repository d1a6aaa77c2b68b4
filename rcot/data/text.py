"""Annotation files as people save them, and the names in them that become paths."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from rcot.runtime.errors import InputError
from rcot.runtime.io import validate

T = TypeVar("T")

# UTF-32's mark comes first, as it starts with UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}

given_encoding: ContextVar[str | None] = ContextVar("given_encoding", default=None)


@contextmanager
def text_encoding(encoding: str | None) -> Iterator[None]:
    """Apply the user's `encoding` option to every text file that is read in this block.

    A benchmark's reader takes only a folder and a split, so the option reaches it this way.

    Args:
        encoding: One of Python's names for an encoding. None changes nothing.

    >>> with text_encoding("cp1252"):
    ...     expressions = read_custom(Path("data/lab"), "train")
    """
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(
                f"encoding: {encoding!r} is unknown; give one such as cp1252"
            ) from error
    token = given_encoding.set(encoding or given_encoding.get())
    try:
        yield
    finally:
        given_encoding.reset(token)


def read_text(path: Path, encoding: str | None = None) -> str:
    """As its byte-order mark says. Without one, in the encoding that was given, or else UTF-8.

    JSON is UTF-8 by its standard. So the encoding that a table needs does not garble the JSON
    that lies beside it, and applies only to JSON that breaks the standard.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    marked = next((name for mark, name in MARKS.items() if data.startswith(mark)), None)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") and _is_utf8(data):
        encoding = "utf-8"
    encoding = marked or encoding or given_encoding.get() or "utf-8"
    if marked:
        remedy = "its byte-order mark says that it is, so it is damaged"
    else:
        remedy = (
            "save it as UTF-8, or name its encoding, "
            'as in --encoding cp1252 (encoding="cp1252" in Python)'
        )
    try:
        text = data.decode(encoding).rstrip("\0\x1a")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not {encoding}; {remedy}") from error
    if "\0" in text:  # as in UTF-16 that has no mark
        raise InputError(f"{path}: the text is not {encoding}, as it holds zero bytes; {remedy}")
    return text


def _is_utf8(data: bytes) -> bool:
    try:
        return "\0" not in data.decode("utf-8")
    except UnicodeDecodeError:
        return False


def whole(cell: str) -> str:
    """An id without the `.0` that pandas gives the numbers of a column that has a gap."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def read_annotations(path: Path, kind: type[T], encoding: str | None = None) -> T:
    """A JSON file that someone else wrote."""
    try:
        fields = json.loads(read_text(path, encoding), object_pairs_hook=_unique)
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
