"""All the replies that a turn can read, as a grammar for a local model or a schema for a server."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rcot.policy.base import Ask, Episode, Pick, Turn, on_offer
from rcot.policy.replies import NOTHING, Canvas
from rcot.trace import LETTERS

SECTION = 128  # tokens at most: a model that needs constraining rambles
BOX = 40  # tokens for one box, at worst
TEXT = {"type": "string"}


@dataclass(frozen=True)
class Form:
    """The tags that come before the <answer>, and that answer as a JSON schema.

    A grammar takes the `tighter` schema, if there is one. Servers refuse its keywords.
    """

    sections: tuple[str, ...]
    answer: dict[str, Any]
    tighter: dict[str, Any] | None = None

    @staticmethod
    def of(episode: Episode, turn: Turn, canvas: Canvas, reasoning: bool, limit: int) -> "Form":
        """The form of a reply to this turn, which may have `limit` tokens."""
        sections = turn.tags(reasoning)
        if isinstance(turn, Ask):
            if turn.options:
                return Form(sections, _one_of(LETTERS[: len(turn.options)]))
            is_number = turn.type in ("numerical", "regression")
            return Form(sections, {"type": "number"} if is_number else TEXT)
        if isinstance(turn, Pick):
            count = len(turn.candidates)
            return Form(sections, _array(_whole(1, count), 0, count))
        if turn.step == "ground":
            corners = _array(_whole(0, max(canvas.width, canvas.height)), 4, 4)
            most_boxes = max(limit // (3 * BOX), 1)
            boxes = _array(_object({"bbox_2d": corners}), 0, most_boxes)
            tighter = boxes | {"items": _object({"bbox_2d": corners | _with_area(canvas)})}
            return Form(sections, boxes, tighter)
        if turn.step in ("scan", "reselect"):
            choices = list(on_offer(episode.frames, turn.rejected).values())
            if turn.step == "scan":
                choices.append(NOTHING)
            return Form(sections, _one_of(choices))
        return Form(sections, _one_of(["A", "B"]))

    def schema(self) -> dict[str, Any]:
        return _object(dict.fromkeys(self.sections, TEXT) | {"answer": self.answer})

    def tagged(self, reply: str) -> str:
        """A reply in that schema, as tags. A server may ignore the schema; its reply then stays."""
        try:
            fields = json.loads(reply)
            parts = [(tag, fields[tag]) for tag in (*self.sections, "answer")]
        except (ValueError, KeyError, TypeError, RecursionError):
            return reply
        lines = []
        for tag, value in parts:
            text = value if isinstance(value, str) else json.dumps(value)
            lines.append(f"<{tag}>{text}</{tag}>")
        return "\n".join(lines)

    def grammar(self, limit: int) -> str:
        """In llguidance's Lark. Each text has a budget, so that the answer fits in the `limit`."""
        tags = (*self.sections, "answer")
        texts = len(tags) if self.answer == TEXT else len(self.sections)
        for_tags = sum(len(f"<{tag}></{tag}>\n") for tag in tags)  # a token a character, at worst
        for_answer = limit // 3
        spare = limit - for_tags - for_answer
        budget = min(max(spare // max(texts, 1), 1), SECTION)
        if "enum" in self.answer:
            answer = " | ".join(map(json.dumps, self.answer["enum"]))
        else:
            spacing = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            answer = "%json " + json.dumps((self.tighter or self.answer) | {"x-guidance": spacing})
        parts = [
            f"{json.dumps(f'<{tag}>')} text {json.dumps(f'</{tag}>')}" for tag in self.sections
        ]
        return "\n".join(
            [
                "start: " + ' "\\n" '.join([*parts, '"<answer>" answer "</answer>"']),
                f"answer: {'text' if self.answer == TEXT else answer}",
                rf"text[max_tokens={budget}]: /[^<\s][^<]*/",
            ]
        )


def _with_area(canvas: Canvas) -> dict[str, Any]:
    """A schema cannot compare two numbers, so one corner is even and the other odd."""
    sides = (canvas.width, canvas.height)
    return {"prefixItems": [{"enum": [*range(first, n + 1, 2)]} for first in (0, 3) for n in sides]}


def _one_of(choices: Iterable[str]) -> dict[str, Any]:
    return TEXT | {"enum": list(choices)}


def _whole(least: int, most: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": least, "maximum": most}


def _array(items: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}
