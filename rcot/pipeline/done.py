"""The one answer to "is this already done?".

Work has a key: a hash of its settings, of the content of its inputs, of your own code that it runs,
and of the numbers in `rcot.runtime.areas`. Its folder has a record of the keys that it was made
under, and of the files that came of it.
"""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rcot.runtime.fingerprint import digest, file_hashes
from rcot.runtime.io import read_json, write_json

RECORD = ".rcot-done.json"
REPLACED = ".replaced-"  # in the name of an earlier result that was kept
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Record:
    format: Literal[1]
    keys: list[str]  # a stage that trains a model has its own key and the model's
    files: dict[str, str]


def is_done(folder: Path, key: str) -> bool:
    """Whether the folder holds the work that has this key, with each file as it was made."""
    record = _read_record(folder)
    if record is None or key not in record.keys:
        return False
    return record.files.items() <= file_hashes(folder).items()


def mark_done(folder: Path, key: str) -> None:
    """Record that what the folder holds now is the work that has this key."""
    files = file_hashes(folder)
    record = _read_record(folder)
    earlier_keys = record.keys if record and record.files.items() <= files.items() else []
    write_json(folder / RECORD, {"keys": [*earlier_keys, key], "files": files})


def make_once(
    folder: Path, key: str, make: Callable[[Path], object], unfinished: Path | None = None
) -> bool:
    """Have `make` fill an empty folder, which then becomes `folder`; unless that is done already.

    The earlier result stays until the new one is whole. After a stop, `make` is given the same
    folder again, with whatever it had saved there.

    Args:
        folder: Where the result belongs.
        key: A hash of all that decides it.
        make: Does the work, in the folder that it is given.
        unfinished: Where the work lies until it is whole. By default, beside `folder`.

    Returns:
        Whether `folder` has changed.
    """
    if is_done(folder, key):
        return False
    work = (unfinished or folder.parent) / f".{folder.name}-{key}"
    if not is_done(work, key):
        work.mkdir(parents=True, exist_ok=True)
        make(work)
        mark_done(work, key)
    _clear(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    work.rename(folder)
    return True


def _clear(folder: Path) -> None:
    """Delete the earlier result. One with a file that its record does not show is kept aside."""
    if not folder.exists():
        return
    record = _read_record(folder)
    recorded = record.files if record else {}
    aside = folder.with_name(f"{folder.name}{REPLACED}{digest([folder])}")
    if file_hashes(folder).items() <= recorded.items() or aside.exists():
        shutil.rmtree(folder)
    else:
        folder.rename(aside)
        log.info(f"{folder} had files that rcot has no record of, and is now {aside.name}")


def _read_record(folder: Path) -> _Record | None:
    path = folder / RECORD
    if not path.is_file() or not path.stat().st_size:  # a power cut can leave it empty
        return None
    return read_json(path, _Record)
