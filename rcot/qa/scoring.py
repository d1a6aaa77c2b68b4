"""Anyone's replies to a set of questions, scored."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from rcot.data.custom import read_table
from rcot.data.qa import read_questions
from rcot.data.qa.custom import read_records
from rcot.data.question import Question
from rcot.data.text import read_annotations, read_text
from rcot.errors import InputError
from rcot.files import check_out, replace_results
from rcot.metrics import answers, segments
from rcot.policy.answers import parse_answer, read_sections, read_segments
from rcot.policy.replies import MalformedReply
from rcot.scoring import FORMAT
from rcot.scoring.rows import write_table

TABLE, REPLIES = "questions.csv", "replies.jsonl"
OUTPUTS = (TABLE, "metrics.json")
FIGURES = ("accuracy", "MRA", *segments.SPAN_FIGURES, *segments.CAPTION_FIGURES)
ID_KEYS = ("id", "problem_id", "question_id", "qid")
REPLY_KEYS = ("reply", "output", "response", "prediction", "pred", "answer")
RULE = "the mean over all questions of each one's accuracy reward; a missing reply scores 0"

Row = dict[str, Any]


def score(
    dataset: str, root: str | os.PathLike[str], replies: Path, out: Path, split: str
) -> dict[str, Any]:
    questions = read_questions(dataset, root, split)
    check_out(out, OUTPUTS, inputs=[replies])
    given = read_replies(replies)
    if not (known := given.keys() & {question.id for question in questions}):
        raise InputError(f"{replies} holds no reply for this split, such as for {questions[0].id}")
    rows = [measure(question, given.get(question.id)) for question in questions]
    about = {"dataset": dataset, "split": split, "unknown_ids": len(given) - len(known)}
    return write_scores(rows, out, about)


def measure(question: Question, reply: str | None) -> Row:
    """One question's figures. Spans and captions count even where the answer cannot be read."""
    row: Row = {key: getattr(question, key) for key in ("id", "video", "query", "kind", "type")}
    row |= {"true": question.answer, "answer": None, "accuracy": 0.0, "status": "missing"}
    if reply is not None:
        try:
            row["answer"] = value = parse_answer(reply, question.type, question.options).value
        except MalformedReply as error:
            row |= {"status": "unreadable", "error": str(error)}
        else:
            right = answers.accuracy(value, question.answer, question.type)
            row |= {"status": "answered", "accuracy": right}
    if question.type == "regression":
        numbers = (row["answer"] or "inf", question.answer)
        row["MRA"] = answers.mean_relative_accuracy(*map(float, numbers))
    predicted, true = read_segments(read_sections(reply or "")), question.segments
    if true:
        row |= segments.span_scores(predicted, true)
    if any(segment.caption for segment in true):
        row |= segments.caption_scores(predicted, true)
    return row | {"spans": len(predicted), "reply": reply}


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    """Span and caption figures are given only if some reply has a span."""

    def means(own: Sequence[Row]) -> dict[str, float]:
        columns = {name: [row[name] for row in own if name in row] for name in names}
        return {name: fmean(c) for name, c in columns.items() if c} | {"count": len(own)}

    def by(key: str) -> dict[str, Any]:
        values = sorted({row[key] for row in rows} - {""})
        return {value: means([row for row in rows if row[key] == value]) for value in values}

    names = FIGURES if any(row["spans"] for row in rows) else FIGURES[:2]
    counts = {s: sum(row["status"] == s for row in rows) for s in ("missing", "unreadable")}
    return means(rows) | counts | {"types": by("type"), "kinds": by("kind")}


def write_scores(rows: Sequence[Row], out: Path, about: Mapping[str, Any]) -> dict[str, Any]:
    metrics = {"format": FORMAT, **summarise(rows), "rule": RULE, **about}
    names = list(dict.fromkeys(key for row in rows for key in row))
    with replace_results(out, OUTPUTS) as staging:
        write_table(staging / TABLE, names, ([row.get(name) for name in names] for row in rows))
        (staging / OUTPUTS[1]).write_text(json.dumps(metrics, indent=1) + "\n")
    return metrics


def read_scores(folder: Path) -> list[dict[str, str]]:
    return [row for _, row in read_table(folder / TABLE, ("id", "accuracy"))]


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
