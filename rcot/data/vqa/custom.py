"""Your own questions: `<split>.jsonl` or `<split>.csv`, beside the videos."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import field_validator

from rcot.data.question import Question
from rcot.data.table import Table
from rcot.data.text import whole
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
        """A list as JSON or pandas writes it, or items with `|` between them."""
        if not isinstance(cell, str):
            return cell
        if cell.startswith("["):
            return _read_list(cell)
        items = [item.strip() for item in cell.split("|")]
        return items if info.field_name == "options" else [read_span(item) for item in items]


def read_custom_qa(root: Path, split: str) -> list[Question]:
    """The questions in `<split>.jsonl` or `<split>.csv`. `root` may be that file itself."""
    path = split_file(root, f"{split}.jsonl", f"{split}.csv")
    videos = Videos(root)
    columns = ("video", "question", "answer")
    decimal_commas = path.suffix.lower() == ".csv" and Table(path, columns).delimiter == ";"
    questions = []
    for number, (where, fields) in enumerate(read_records(path, columns)):
        given = _filled(fields, where)
        lettered = [given.get(letter, "") for letter in LETTERS.lower()]
        while lettered and lettered[-1] == "":
            lettered.pop()
        row = validate({"options": lettered} | given, _Own, where)
        source = videos.by_path(row.video)
        if not source.exists() and not Path(whole(row.video)).suffix:
            source = videos.by_id(whole(row.video))
        textual = row.options or row.type.lower() not in ("", "numerical", "regression")
        figure = None if textual else _as_number(row.answer, where, decimal_commas)
        questions.append(
            make_question(
                where,
                row.id or str(number),
                row.question,
                figure or row.answer,
                row.options,
                type=row.type or ("numerical" if figure else ""),
                kind=row.kind,
                summary=row.summary,
                dataset="custom-qa",
                video=row.video,
                source=source,
                segments=tuple(Segment(*span) for span in row.spans),
            )
        )
    return questions


def _filled(fields: dict[str, Any], where: str) -> dict[str, Any]:
    """The fields that are not empty, by their names in lower case."""
    filled: dict[str, Any] = {}
    for key, value in fields.items():
        if value not in ("", None) and filled.setdefault(key.lower(), value) != value:
            raise InputError(f"{where}: {key.lower()} is there twice, in different letter case")
    return filled


def _read_list(cell: str) -> Any:
    """numpy writes no commas between the items, and Python would join them into one."""
    quoted = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(\s+(?=['"]))?"""
    try:
        if cell.startswith('["') and '",' in cell:
            return json.loads(cell)
        return ast.literal_eval(re.sub(quoted, lambda m: f"{m[1]}," if m[2] else m[1], cell))
    except (SyntaxError, RecursionError, MemoryError, TypeError, ValueError) as error:
        raise ValueError("it starts with [ but is no list; or put | between the items") from error


def _as_number(cell: str, where: str, decimal_commas: bool) -> str | None:
    """The number in plain digits, if the cell is one as a spreadsheet shows it."""
    text = re.sub(r"(?<=\d)[ '\xa0\u202f](?=\d{3}(?!\d))", "", cell.strip().replace("−", "-"))
    if decimal_commas and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        plain = text.replace(",", "")
        fraction = text.replace(",", ".")
        raise InputError(
            f"{where}: the answer {cell} could be {plain} or {fraction}; write one of those"
        )
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return text.replace(",", "")
    if re.fullmatch(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+", text):
        return text.replace(".", "").replace(",", ".")
    return f"{float(text):.15g}" if re.fullmatch(r"[-+]?\d*\.?\d+([eE][-+]?\d\d?)?", text) else None


def read_records(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows of a JSON Lines file, or of a table that has these columns."""
    if path.suffix.lower() in (".csv", ".tsv"):
        return iter(Table(path, columns))
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return json_lines(path, dict[str, Any])
    raise InputError(f"{path}: not a .jsonl or .csv file")
