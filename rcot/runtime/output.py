"""The one rule for what rcot may remove or replace. Every command that writes goes through it.

- A file that rcot cannot show it wrote stays where it is. If it is in the way, the command stops.
- So does an input of the command.
- A file that was changed after rcot wrote it, or that belongs to another run, needs `overwrite`.

The proof is a record of each file's hash, kept in `.rcot-written/` in the same folder.
"""

import hashlib
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from rcot.runtime.errors import InputError
from rcot.runtime.io import LOCK, is_rcots, read_json, write_json, writing
from rcot.runtime.swap import PREVIOUS, STAGING, files_under, move, settle, swap

RECORDS = ".rcot-written"
BACKUP = "rcot-backup"
REMEDY = "choose another place, or replace it with --overwrite (overwrite=True in Python)"


@dataclass(frozen=True)
class _Record:
    """What rcot wrote under one name: each file's SHA-256, and the run that it was for."""

    format: Literal[1]
    files: dict[str, str]
    run: dict[str, Any]


@dataclass
class _Contents:
    """The files that lie under an output's names, by who wrote them."""

    recorded: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)  # rcot's, but perhaps edited since
    foreign: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Output:
    """Files and folders that one piece of work writes as a set.

    Args:
        folder: Where they go.
        names: Their paths in `folder`. The last marks the set as whole.
        run: What tells this run from another, as JSON. The same run may replace its own files.
        inputs: The files and folders that the work reads.
        overwrite: Whether to replace another run, and files that were changed since.
        wrote: Recognises a file of rcot's that has no record, as version 0.1 kept none. Such a
            file may have been edited, so without `overwrite` it is moved to `rcot-backup/`.
            By default these are the plain files among `names`, if the last is rcot's JSON.

    >>> output = Output(out, ["table.csv", "metrics.json"], run={"split": "val"})
    >>> output.check()  # before the work
    >>> with output.replacing() as staging:
    ...     write_json(staging / "metrics.json", metrics)
    """

    folder: Path
    names: Sequence[str]
    run: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[Path] = ()
    overwrite: bool = False
    wrote: Callable[[Path], bool] | None = None

    def check(self) -> None:
        """Refuse, before any work, a folder that cannot take the results or would lose by them."""
        self.check_place()
        if (self.folder / PREVIOUS).exists():
            with self._locked():
                pass  # which puts back what a killed run was replacing
        self._contents()

    def check_place(self) -> None:
        """The part of `check` for work that resumes, and so replaces nothing yet."""
        places = (self.folder, *self.folder.absolute().parents)
        existing = next(place for place in places if place.exists())
        if not existing.is_dir():
            raise InputError(f"{existing} is a file, not a folder")
        with writing(self.folder), tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(bytes(4096))
        for name in self.names:
            for path in self.inputs:
                if _lies_in(path, self.folder / name):
                    raise InputError(f"{path} is an input, and the results would replace it")

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder in which to write `names`. On success they replace the earlier set."""
        self.check_place()
        with self._locked():
            self._contents()
            staging = self.folder / STAGING
            staging.mkdir()
            yield staging
            contents = self._contents()  # again, as writing may have taken minutes
            written = self._files(staging)
            self._refuse_collisions(written, contents.foreign)
            self._write_records(staging, self.names)
            old = [*self._record_files(self.folder), *contents.recorded]
            if self.overwrite:
                old += contents.unrecorded
            else:
                self._back_up(contents.unrecorded)
            swap(self.folder, old, [*self._record_files(staging), *written])

    def remove(self) -> None:
        """Remove the earlier set, under the same rule."""
        with self.replacing():
            pass

    def record(self, *names: str) -> None:
        """Note as rcot's all that is now under these names, for work that must write in place."""
        self._write_records(self.folder, names or self.names)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / LOCK):
                settle(self.folder)
                try:
                    yield
                finally:
                    settle(self.folder)

    def _contents(self) -> _Contents:
        """Sort what is there by who wrote it, and refuse whatever may not be replaced."""
        contents = _Contents()
        for name in self.names:
            records = _read_records(self.folder, name)
            record_of = {file: record for record in records.values() for file in record.files}
            files = files_under(self.folder, name)
            foreign = []
            for file in files:
                has_record = any(path in records for path in (Path(file), *Path(file).parents))
                if (self.folder / file).is_symlink():
                    foreign.append(file)
                elif file in record_of:
                    self._refuse_loss(file, record_of[file])
                    contents.recorded.append(file)
                elif not has_record and self._recognises(file):
                    contents.unrecorded.append(file)
                else:
                    foreign.append(file)
            # A folder that holds only other people's files is theirs. Hidden files do not count.
            shown = [file for file in foreign if file == name or Path(file).name[0] != "."]
            if shown and foreign == files:
                raise _not_rcots(self.folder / name)
            contents.foreign += foreign
        return contents

    def _refuse_loss(self, file: str, record: _Record) -> None:
        path = self.folder / file
        if self.overwrite or not path.stat().st_size:  # a power cut can leave a file empty
            return
        run = json.loads(json.dumps(dict(self.run)))
        differing = [key for key, value in run.items() if record.run.get(key, value) != value]
        if differing:
            raise InputError(f"{path} is from a run with other {', '.join(differing)}; {REMEDY}")
        if _sha256(path) != record.files[file]:
            raise InputError(f"{path} was changed after rcot wrote it; {REMEDY}")

    def _recognises(self, file: str) -> bool:
        if self.wrote:
            return self.wrote(self.folder / file)
        marker = self.names[-1]
        if _read_records(self.folder, marker):
            return False
        return file in self.names and is_rcots(self.folder / marker)

    def _refuse_collisions(self, written: Sequence[str], foreign: Sequence[str]) -> None:
        """Names that differ only in case collide too, as they do on macOS and Windows."""
        needed = {str(path).casefold() for file in written for path in (file, *Path(file).parents)}
        taken = {file.casefold() for file in written}
        for file in foreign:
            in_the_way = any(str(parent).casefold() in taken for parent in Path(file).parents)
            if in_the_way or file.casefold() in needed:
                raise _not_rcots(self.folder / file)

    def _back_up(self, files: Sequence[str]) -> None:
        for number in itertools.count(1):
            backup = self.folder / BACKUP / str(number)
            if not any(os.path.lexists(backup / file) for file in files):
                break
        for file in files:
            move(file, self.folder, backup)

    def _files(self, folder: Path) -> list[str]:
        return [file for name in self.names for file in files_under(folder, name)]

    def _record_files(self, folder: Path) -> list[str]:
        return [file for name in self.names for file in _records_of(folder, name)]

    def _write_records(self, folder: Path, names: Sequence[str]) -> None:
        for name in names:
            hashes = {file: _sha256(folder / file) for file in files_under(folder, name)}
            if hashes:
                fields = {"files": hashes, "run": dict(self.run)}
                write_json(folder / RECORDS / f"{name}.json", fields)


@dataclass(frozen=True)
class OutputFile:
    """One file that the user has named for a `command`. The other fields are those of `Output`.

    With `overwrite`, a file there that rcot did not write is moved to `rcot-backup/`.
    """

    path: Path
    command: str
    run: Mapping[str, Any]
    inputs: Sequence[Path]
    overwrite: bool
    wrote: Callable[[Path], bool]

    def check(self) -> None:
        output = self._output()
        output.check_place()
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder, not a file")
        if self.path.exists() and not self.overwrite:
            record = self._record()
            is_recorded = record is not None and record.run.get("command") == self.command
            if not (is_recorded or self.wrote(self.path)):
                raise InputError(f"{self.path} is there already; {REMEDY}")
        output.check()

    def write(self, text: str) -> None:
        self.check()
        with self._output().replacing() as staging:
            (staging / self.path.name).write_bytes(text.encode())

    def _record(self) -> _Record | None:
        return _read_records(self.path.parent, self.path.name).get(Path(self.path.name))

    def _output(self) -> Output:
        return Output(
            self.path.parent,
            [self.path.name],
            run={"command": self.command, **self.run},
            inputs=self.inputs,
            overwrite=self.overwrite and self._record() is not None,
            wrote=lambda path: True,  # `check` has decided that, and the file is only moved
        )


def edited_files(folder: Path, name: str) -> list[Path]:
    """Those under this name that were changed after rcot wrote them."""
    return [
        folder / file
        for record in _read_records(folder, name).values()
        for file, sha256 in record.files.items()
        if (folder / file).is_file() and _sha256(folder / file) != sha256
    ]


def _read_records(folder: Path, name: str) -> dict[Path, _Record]:
    """By the name that each is for. One that is empty, as after a power cut, is none."""
    records = {}
    for file in _records_of(folder, name):
        if (folder / file).stat().st_size:
            covered = Path(file).relative_to(RECORDS).with_suffix("")
            records[covered] = read_json(folder / file, _Record)
    return records


def _records_of(folder: Path, name: str) -> list[str]:
    """The record of this name, and those of any names below it."""
    below = files_under(folder, f"{RECORDS}/{name}") if (folder / RECORDS / name).is_dir() else []
    records = [f"{RECORDS}/{name}.json", *below]
    visible = [file for file in records if file.endswith(".json") and "/._" not in file]
    return [file for file in visible if (folder / file).is_file()]


def _lies_in(path: Path, place: Path) -> bool:
    """By whatever spelling or link either is reached."""
    path = path.expanduser().resolve()
    if not place.exists():
        return path.is_relative_to(place.resolve())
    return any(each.exists() and each.samefile(place) for each in (path, *path.parents))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _not_rcots(path: Path) -> InputError:
    return InputError(f"{path} is not from an earlier rcot run; move it, or choose another place")
