"""Writing a file whole or not at all, and reading it back with its fields checked."""

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from rcot.runtime.errors import InputError

T = TypeVar("T")

LOCK = ".rcot-lock"


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """A full disk's own error does not say where it is."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {place}: {error.strerror or error}") from error


@contextmanager
def exclusive(lock: Path, refusal: str) -> Iterator[None]:
    """For long work, which a second process should not wait for."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout as error:
        raise InputError(refusal) from error
    with held:
        yield


def write_json(path: Path, fields: Mapping[str, Any]) -> None:
    """With a format version, which is 1 unless `fields` give another."""
    write_text(path, json.dumps({"format": 1, **fields}, indent=1) + "\n")


def write_lines(path: Path, values: Iterable[Any]) -> None:
    write_text(path, "".join(map(to_line, values)))


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    """Replace one file, whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def claim(path: Path, settings: dict[str, Any], newer: Sequence[str] = ()) -> None:
    """Note at `path` whose unfinished work lies beside it; refuse if it was another run's.

    The `newer` settings are compared only if the version of rcot that began the run noted them.
    """
    if not path.exists():
        write_json(path, settings)
    unknown = {key: settings[key] for key in newer if key in settings}
    require_same(path.parent, unknown | read_json(path, dict), settings)


def require_same(
    folder: Path,
    earlier: Mapping[str, Any],
    settings: Mapping[str, Any],
    remedy: str = "use a new folder",
) -> None:
    """One folder holds the work of one set of settings. `earlier` is as JSON gave it back.

    A setting that an earlier version of rcot did not have matches if it is unset or empty.
    """
    settings = json.loads(json.dumps({"format": 1, **settings}))
    known = {key: value for key, value in settings.items() if value or key in earlier}
    changed = [key for key, value in known.items() if earlier.get(key) != value]
    if changed:
        raise InputError(f"{folder} holds a run with other {', '.join(changed)}; {remedy}")


def read_json(path: Path, kind: type[T]) -> T:
    return parse(_read(path), kind, str(path))


def read_lines(path: Path, kind: type[T]) -> list[T]:
    """A JSON Lines file."""
    lines = enumerate(_read(path).splitlines(), 1)
    return [parse(line, kind, f"{path}, line {number}") for number, line in lines if line.strip()]


def resume_lines(path: Path, kind: type[T]) -> list[T]:
    """A JSON Lines file that is to be added to. A stop may have cut its last line short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)
    return read_lines(path, kind)


def append_line(path: Path, value: Any) -> None:
    with writing(path), path.open("ab") as file:
        file.write(to_line(value).encode())


def to_line(value: Any) -> str:
    """A dataclass as one line of JSON."""
    kind: Any = type(value)
    return json.dumps(_adapter(kind).dump_python(value), separators=(",", ":")) + "\n"


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def validate(fields: object, kind: Any, where: str) -> Any:
    """`fields` as a `kind`, or the first thing that is wrong with them."""
    try:
        return _adapter(kind).validate_python(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = (where, ".".join(map(str, fault["loc"])), fault["msg"])
        raise InputError(": ".join(filter(None, place))) from error


def parse(data: bytes | str, kind: Any, where: str) -> Any:
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON ({error})") from error
    return validate(fields, kind, where)


def is_rcots(marker: Path, key: bytes = b"") -> bool:
    """Every JSON file of rcot's starts with its format version. A power cut can leave one empty.

    `key` is the one that must come next.
    """
    if not marker.is_file():
        return False
    opening = rb'\{\s*"format":\s*\d'
    if key:
        opening += rb',\s*"' + key + b'"'
    with marker.open("rb") as file:
        start = file.read(64)
    return not start or bool(re.match(opening, start))
