"""Your own questions: `<split>.jsonl` or `<split>.csv`, beside the videos."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import field_validator

from rcot.data.custom import read_table
from rcot.data.question import Question
from rcot.data.vqa.sources import Entry, Videos, json_lines, make_question, split_file
from rcot.policy.answers import read_span
from rcot.runtime.errors import InputError
from rcot.runtime.io import validate
from rcot.trace import LETTERS, Segment


class _Own(Entry):
    video: str
    question: str
    answer: str
    options: tuple[str, ...] = ()
    id: str = ""
    type: str = ""
    kind: str = ""
    summary: str = ""
    spans: tuple[tuple[float, float] | tuple[float, float, str], ...] = ()

    @field_validator("options", "spans", mode="before")
    @classmethod
    def _from_a_cell(cls, cell: Any, info: Any) -> Any:
        """A JSON list, or items with `|` between them."""
        if not isinstance(cell, str):
            return cell
        if cell.startswith("["):
            return json.loads(cell)
        items = [item.strip() for item in cell.split("|")]
        return items if info.field_name == "options" else [read_span(item) for item in items]


def read_custom_qa(root: Path, split: str) -> list[Question]:
    path, videos = split_file(root, f"{split}.jsonl", f"{split}.csv"), Videos(root)
    questions = []
    for number, (where, fields) in enumerate(read_records(path, ("video", "question", "answer"))):
        given = {key.lower(): value for key, value in fields.items() if value not in ("", None)}
        lettered = [given.get(letter, "") for letter in LETTERS.lower()]
        while lettered and lettered[-1] == "":
            lettered.pop()
        row = validate({"options": lettered} | given, _Own, where)
        source = videos.by_path(row.video)
        counted = not (row.type or row.options) and re.fullmatch(r"-?\d+(\.\d+)?", row.answer)
        questions.append(
            make_question(
                where,
                row.id or str(number),
                row.question,
                row.answer,
                row.options,
                type="numerical" if counted else row.type,
                kind=row.kind,
                summary=row.summary,
                dataset="custom-qa",
                video=row.video,
                source=source if source.exists() or source.suffix else videos.by_id(row.video),
                segments=tuple(Segment(*span) for span in row.spans),
            )
        )
    return questions


def read_records(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows of a JSON Lines file, or of a table that has these columns."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_table(path, columns)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return json_lines(path, dict[str, Any])
    raise InputError(f"{path}: not a .jsonl or .csv file")
