"""Replies to questions, in the forms that other tools write them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.data.evaluated import evaluation_at, results_for, saved_results
from rcot.data.pairing import options_text, query_key
from rcot.data.question import Question, unlabelled
from rcot.data.text import read_annotations, read_text, whole
from rcot.data.vqa.custom import read_records
from rcot.runtime.errors import InputError

FORMAT = 1
REPLIES = "replies.jsonl"
ID_KEYS = ("id", "problem_id", "question_id", "qid")
QUESTION_KEYS = ("question", "query", "problem")
MODEL_KEYS = ("reply", "response", "prediction", "pred")  # never the name of a true answer
TRUTH_KEYS = ("gt", "ground_truth", "gt_answer", "solution", "label", "target", "true")

Fields = dict[str, Any]


class Replies(dict[str, str]):
    """Each question's reply, by its id. `unknown` counts those that are for none of them."""

    unknown = 0


def read_replies(path: Path, questions: Sequence[Question], key: str | None = None) -> Replies:
    """From JSON Lines, CSV, JSON, or the folder that `rcot eval` wrote.

    `key` names the field that holds the reply. A row that lacks it has no reply.
    """
    if path.is_dir():
        path = path / REPLIES
    rows = [(where, _in_lower_case(fields)) for where, fields in _records(path)]
    names = {name for _, fields in rows for name in fields}
    id_key = next((name for name in ID_KEYS if name in names), None)
    keys = _reply_keys(path, names, key)
    finder = _Finder(questions, evaluation_at(path, REPLIES) if path.name == REPLIES else None)
    replies = Replies()
    for where, fields in rows:
        if id_key is None or fields.get(id_key) is None:
            raise InputError(f"{where}: it needs an id and a reply, which is text")
        if path.name == REPLIES and fields.get("format", FORMAT) != FORMAT:
            raise InputError(f"{where}: not rcot's replies of format {FORMAT}")
        reply = _reply(where, fields, keys)
        if reply is None:
            continue
        answered = finder.questions(where, str(fields[id_key]).strip(), fields)
        if not answered:
            replies.unknown += 1
        for question in answered:
            if replies.setdefault(question.id, reply) != reply:
                raise InputError(f"{where}: a second, different reply for {question.id[:80]}")
    return replies


def _reply_keys(path: Path, names: set[str], chosen: str | None) -> list[str]:
    """The fields that hold the model's words. They are chosen for the whole file: a row on which
    the model crashed has only the true answer left, and that must not pass for its reply."""
    listed = ", ".join(sorted(names))[:200]
    if chosen is not None:
        if chosen.lower() not in names:
            raise InputError(f"{path} has no field {chosen}; its fields are {listed}")
        return [chosen.lower()]
    model_keys = [name for name in MODEL_KEYS if name in names]
    if model_keys:
        return model_keys
    if "output" in names:
        return ["output"]
    remedy = "name the reply's field with --reply-key (reply_key in Python)"
    if "answer" not in names:
        raise InputError(f"{path}: each row needs an id and a reply, not {listed}; {remedy}")
    is_alone = names <= {"answer", *ID_KEYS}
    if is_alone or names.intersection(TRUTH_KEYS):
        return ["answer"]
    raise InputError(f"{path}: `answer` may be the model's or the true one; of {listed}, {remedy}")


def _reply(where: str, fields: Fields, keys: Sequence[str]) -> str | None:
    values = [fields[key] for key in keys if not _is_null(fields.get(key))]
    if not values:
        return None
    if not isinstance(values[0], str | int | float):
        raise InputError(f"{where}: it needs an id and a reply, which is text")
    reply = str(values[0])
    output = str(fields.get("output", ""))
    # Video-R1 writes the whole reply as `output`, and what is in its answer tags as `prediction`.
    in_tags = output.partition("<answer>")[2].partition("</answer>")[0].strip()
    if in_tags and in_tags == reply.strip():
        return output
    return reply


def _is_null(value: object) -> bool:
    """pandas writes NaN where there is nothing."""
    return value is None or (isinstance(value, float) and math.isnan(value))


class _Finder:
    """Finds the question that a row answers. An id may be only a position in a table that has
    been sorted since, so whatever else is known of the row comes first."""

    def __init__(self, questions: Sequence[Question], evaluation: Path | None) -> None:
        self.by_id = {whole(question.id): question for question in questions}
        self.by_id |= {question.id: question for question in questions}
        self.videos = {question.video for question in questions}
        self.by_text: dict[str, list[Question]] = defaultdict(list)
        for question in questions:
            self.by_text[query_key(question.query)].append(question)
        self.by_trace: dict[str, list[Question]] | None = None
        if evaluation:
            self.by_trace = defaultdict(list)
            results = results_for(questions, saved_results(evaluation), share=True)
            for question, saved in zip(questions, results, strict=True):
                if saved:
                    self.by_trace[saved.asked.id].append(question)

    def questions(self, where: str, id_: str, fields: Fields) -> list[Question]:
        if self.by_trace is not None:
            return self.by_trace[id_]
        named = self.by_id.get(id_) or self.by_id.get(whole(id_))
        texts = [fields[key] for key in QUESTION_KEYS if isinstance(fields.get(key), str)]
        text = query_key(texts[0]) if texts else ""
        if text not in self.by_text:
            # A tool may have put the question into a longer prompt.
            is_right = named and (not text or query_key(named.query) in text)
            return [named] if named and is_right and self._fits(named, fields) else []
        if named and query_key(named.query) == text and self._fits(named, fields):
            return [named]
        fitting = [question for question in self.by_text[text] if self._fits(question, fields)]
        if len(fitting) > 1:
            raise InputError(
                f"{where}: its question is not that of id {id_[:80]}, and could be that of "
                f"{fitting[0].id} or {fitting[1].id}; give the row one of those ids"
            )
        return fitting

    def _fits(self, question: Question, fields: Fields) -> bool:
        """Whether the row's video and options, if it gives them, are the question's."""
        video = fields.get("video")
        options = fields.get("options")
        if isinstance(video, str) and video in self.videos and video != question.video:
            return False
        if not isinstance(options, list):
            return True
        given = unlabelled([str(option).strip() for option in options if option])
        return query_key(options_text(given)) == query_key(options_text(question.options))


def _in_lower_case(fields: Fields) -> Fields:
    return {key.lower(): value for key, value in fields.items()}


def _records(path: Path) -> list[tuple[str, Fields]]:
    """A JSON file is a list of rows, one under `results` as Video-R1 writes, or id -> reply."""
    if path.suffix.lower() != ".json" or "}\n{" in read_text(path).replace("\r", ""):
        return list(read_records(path, ("id",)))
    kind: Any = list[Fields] | Fields
    rows = read_annotations(path, kind)
    if isinstance(rows, dict):
        rows = rows.get("results") or [{"id": key, "reply": value} for key, value in rows.items()]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path}: its results are not a list of objects")
    return [(f"{path}, entry {number}", row) for number, row in enumerate(rows, 1)]
