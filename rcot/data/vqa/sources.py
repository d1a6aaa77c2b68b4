"""What the readers share: finding a split's file and its videos, and checking a question."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, ConfigDict

from rcot.data.question import Question, unlabelled
from rcot.data.text import first_of, plain_name, read_text
from rcot.policy.answers import read_choice, read_number
from rcot.policy.replies import MalformedReply
from rcot.runtime.errors import InputError
from rcot.runtime.io import parse
from rcot.runtime.options import ANSWER_TYPES
from rcot.trace import LETTERS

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

    def by_path(self, given: str) -> Path:
        """Files name paths on their author's machine, so leading folders are dropped in turn."""
        parts = PurePosixPath(given.replace("\\", "/")).parts
        tails = (Path(*parts[n:]) for n in range(len(parts)))
        tried = (home / tail for tail in tails for home in (self.root, self.root / "videos"))
        return next((path for path in tried if os.path.exists(path)), self.root / given)

    def by_id(self, name: str) -> Path:
        """The file of that name, in any folder. ActivityNet's `v_` may be left off."""
        found = self._index.get(name) or self._index.get(name.removeprefix("v_"))
        return found or self.root / "videos" / f"{name}.mp4"

    @functools.cached_property
    def _index(self) -> dict[str, Path]:
        walk = os.walk(self.root, followlinks=True)
        files = sorted(Path(folder, name) for folder, _, names in walk for name in names)
        return {file.stem: file for file in files if file.suffix.lower() in SUFFIXES}


def make_question(
    where: object, id_: str, query: str, answer: str, options: Sequence[str] = (), **more: Any
) -> Question:
    """`answer` may be an option's letter or its text. A `type` may be spelt loosely."""
    where, options = f"{where}, question {id_[:80]}", unlabelled([o.strip() for o in options])
    given = more.pop("type", "") or ("multiple choice" if options else "free-form")
    types = {"".join(filter(str.isalpha, name.lower())): name for name in ANSWER_TYPES}
    if not (type_ := types.get("".join(filter(str.isalpha, given.lower())))):
        raise InputError(f"{where}: the type {given!r} is not one of {', '.join(ANSWER_TYPES)}")
    if not (query.strip() and (answer := answer.strip())):
        raise InputError(f"{where}: the question or its answer is empty")
    if (
        (type_ == "multiple choice") != bool(options)
        or len(options) == 1
        or options[len(LETTERS) :]
    ):
        raise InputError(f"{where}: multiple choice needs 2 to 26 options, and other types none")
    try:
        if options:
            answer = read_choice(answer, options)
        elif type_ in ("numerical", "regression"):
            answer = f"{read_number(answer):.12g}"
    except MalformedReply as error:
        wanted = "one of its options" if options else "a number"
        raise InputError(f"{where}: the answer {answer[:80]!r} is not {wanted}") from error
    fields: dict[str, Any] = {"query": query.strip(), "options": options, "type": type_}
    return Question(id=plain_name(id_, where), answer=answer, **fields, **more)
