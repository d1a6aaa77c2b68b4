"""What the readers share: finding a split's file and its videos, and checking a question."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, ConfigDict

from rcot.data.evaluated import shared_ending
from rcot.data.question import Question, unlabelled
from rcot.data.text import first_of, plain_name, read_text
from rcot.policy.answers import read_choice, read_number
from rcot.policy.replies import MalformedReply
from rcot.runtime.errors import InputError
from rcot.runtime.io import parse
from rcot.runtime.options import ANSWER_TYPES
from rcot.trace import LETTERS
from rcot.video.identity import identity_of

SUFFIXES = (".mp4", ".mkv", ".webm", ".avi", ".mov", ".gif")


class Entry(BaseModel):
    """One entry of someone's file. Fields that rcot does not use are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


def split_file(root: Path, *choices: str) -> Path:
    """`root` may be the file itself."""
    return root if root.is_file() else first_of(root, *choices)


def json_lines(path: Path, kind: Any) -> Iterator[tuple[str, Any]]:
    """Each line that is not blank, and where it stands."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            where = f"{path}, line {number}"
            yield where, parse(line, kind, where)


class Videos:
    """Finds the videos under a dataset's folder. One that is missing gets its usual path."""

    def __init__(self, root: Path) -> None:
        self.root = root.parent if root.is_file() else root
        self._paths_given: dict[Path, Path] = {}  # by the file that each led to

    def by_path(self, given: str) -> Path:
        """Files name paths on their author's machine, so leading folders are dropped in turn."""
        parts = PurePosixPath(given.replace("\\", "/")).parts
        homes = (self.root, self.root / "videos")
        for first in range(len(parts)):
            tail = Path(*parts[first:])
            for home in homes:
                if os.path.exists(home / tail):
                    self._refuse_namesake(home / tail, Path(*parts))
                    return home / tail
            has_folder = len(tail.parts) > 1 and not tail.is_absolute() and parts[first] != "videos"
            if has_folder and any(os.path.isdir(home / tail.parent) for home in homes):
                break  # its folder is here without it, so a namesake further up is another video
        return self.root / given

    def by_id(self, name: str) -> Path:
        """The file of that name, in any folder. ActivityNet's `v_` may be left off."""
        files = self._named(name) or self._named(name.removeprefix("v_"))
        if not files:
            return self.root / "videos" / f"{name}.mp4"
        for other in files[1:]:
            if identity_of(other) != identity_of(files[0]):
                raise InputError(
                    f"the video {name} could be {files[0]} or {other}; "
                    f"give its whole path, or move one out of {self.root}"
                )
        return files[0]

    def _named(self, name: str) -> list[Path]:
        ending = Path(name)
        files = self._by_stem.get(ending.name, [])
        return [f for f in files if shared_ending(f.with_suffix(""), ending) == len(ending.parts)]

    def _refuse_namesake(self, file: Path, given: Path) -> None:
        """Two paths may lead to one file only if one is the other's ending."""
        other = self._paths_given.setdefault(file, given)
        if shared_ending(given, other) < min(len(given.parts), len(other.parts)):
            raise InputError(
                f"{other} and {given} would both be {file}; put each in its folder in {self.root}"
            )
        if len(given.parts) > len(other.parts):
            self._paths_given[file] = given

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        walk = os.walk(self.root, followlinks=True)
        files: dict[str, list[Path]] = {}
        for file in sorted(Path(folder, name) for folder, _, names in walk for name in names):
            if file.suffix.lower() in SUFFIXES:
                files.setdefault(file.stem, []).append(file)
        return files


def make_question(
    where: object, id_: str, query: str, answer: str, options: Sequence[str] = (), **more: Any
) -> Question:
    """`answer` may be an option's letter or its text. A `type` may be spelt loosely."""
    where = f"{where}, question {id_[:80]}"
    query = query.strip()
    answer = answer.strip()
    options = unlabelled([option.strip() for option in options])
    given = more.pop("type", "") or ("multiple choice" if options else "free-form")
    type_: Any = {_letters(name): name for name in ANSWER_TYPES}.get(_letters(given))
    if not type_:
        raise InputError(f"{where}: the type {given!r} is not one of {', '.join(ANSWER_TYPES)}")
    if not query or not answer:
        raise InputError(f"{where}: the question or its answer is empty")
    allowed_counts = range(2, len(LETTERS) + 1) if type_ == "multiple choice" else [0]
    if len(options) not in allowed_counts:
        raise InputError(f"{where}: multiple choice needs 2 to 26 options, and other types none")
    try:
        if options:
            answer = read_choice(answer, options)
        elif type_ in ("numerical", "regression"):
            answer = f"{read_number(answer):.12g}"
    except MalformedReply as error:
        wanted = "one of its options" if options else "a number"
        raise InputError(f"{where}: the answer {answer[:80]!r} is not {wanted}") from error
    id_ = plain_name(id_, where)
    return Question(id=id_, query=query, answer=answer, options=options, type=type_, **more)


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
