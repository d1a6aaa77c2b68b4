"""Replies to questions, in the forms that other tools write them."""

from pathlib import Path
from typing import Any

from rcot.data.text import read_annotations, read_text
from rcot.data.vqa.custom import read_records
from rcot.runtime.errors import InputError

FORMAT, REPLIES = 1, "replies.jsonl"
ID_KEYS = ("id", "problem_id", "question_id", "qid")
REPLY_KEYS = ("reply", "output", "response", "prediction", "pred", "answer")


def read_replies(path: Path) -> dict[str, str]:
    """Raw replies by id, from JSON Lines, CSV, JSON, or the folder that `rcot eval` wrote."""
    path, replies = path / REPLIES if path.is_dir() else path, dict[str, str]()
    for where, fields in _records(path):
        lower = {key.lower(): value for key, value in fields.items()}
        id_, key = (next((k for k in keys if k in lower), None) for keys in (ID_KEYS, REPLY_KEYS))
        if not (id_ and key and isinstance(lower[key], str | int | float | None)):
            raise InputError(f"{where}: it needs an id and a reply, which is text")
        if lower.get("format", FORMAT) != FORMAT and path.name == REPLIES:
            raise InputError(f"{where}: not rcot's replies of format {FORMAT}")
        name, reply = str(lower[id_]).strip(), str(lower[key])
        if lower[key] is not None and replies.setdefault(name, reply) != reply:
            raise InputError(f"{where}: a second, different reply for {name[:80]}")
    return replies


def _records(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """A JSON file is a list of rows, one under `results` as Video-R1 writes, or id -> reply."""
    if path.suffix.lower() != ".json" or "}\n{" in read_text(path).replace("\r", ""):
        return list(read_records(path, ("id",)))
    kind: Any = list[dict[str, Any]] | dict[str, Any]
    rows = read_annotations(path, kind)
    if isinstance(rows, dict):
        rows = rows.get("results") or [{"id": key, "reply": value} for key, value in rows.items()]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: its results are not a list of objects")
    return [(f"{path}, entry {number}", row) for number, row in enumerate(rows, 1)]
