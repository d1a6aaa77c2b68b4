"""Exchanging one set of files for another, so that a kill at any moment loses neither."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

STAGING = ".rcot-new"  # the files that are being written
PREVIOUS = ".rcot-old"  # the files that are being replaced
ARRIVING = Path(PREVIOUS, ".rcot-new")  # lists the new files, once all the old ones have left


def files_under(folder: Path, name: str = "") -> list[str]:
    """The files at or below `folder / name`, relative to `folder`. A link counts as a file."""
    path = folder / name
    if path.is_dir() and not (name and path.is_symlink()):
        children = [Path(name, child).as_posix() for child in sorted(os.listdir(path))]
        return [file for child in children for file in files_under(folder, child)]
    return [name] if name and os.path.lexists(path) else []


def swap(folder: Path, old: Sequence[str], new: Sequence[str]) -> None:
    """Take the `old` files out of `folder`, and bring the `new` ones in from its staging folder.

    The last file leaves first and arrives last, so where it exists the set is whole.
    Call `settle` afterwards, whether or not this succeeds.
    """
    (folder / PREVIOUS).mkdir()
    for file in reversed(old):
        move(file, folder, folder / PREVIOUS)
    listing = folder / PREVIOUS / ".rcot-listing"
    listing.write_bytes(json.dumps({"format": 1, "files": list(new)}).encode())
    listing.replace(folder / ARRIVING)
    for file in new:
        move(file, folder / STAGING, folder)
    (folder / PREVIOUS).replace(folder / STAGING / PREVIOUS)


def settle(folder: Path) -> None:
    """Undo a swap that did not finish, and clear up."""
    previous = folder / PREVIOUS
    if previous.exists():
        arriving = folder / ARRIVING
        if arriving.exists() and arriving.stat().st_size:
            for file in reversed(json.loads(arriving.read_bytes())["files"]):
                if not (folder / STAGING / file).exists() and (folder / file).exists():
                    move(file, folder, folder / STAGING)
        arriving.unlink(missing_ok=True)
        (previous / ".rcot-listing").unlink(missing_ok=True)
        for file in files_under(previous):
            move(file, previous, folder)
        shutil.rmtree(previous)
    if (folder / STAGING).exists():
        shutil.rmtree(folder / STAGING)


def move(file: str, source: Path, destination: Path) -> None:
    """Move `source / file` to `destination / file`, and drop the folders that this empties."""
    (destination / file).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source / file, destination / file)
    for parent in Path(file).parents[:-1]:
        try:
            (source / parent).rmdir()
        except OSError:  # it holds something else
            break
