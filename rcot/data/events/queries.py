"""Queries in varied wording, each with the plan that it means. wording.yaml explains its marks."""

import functools
import random
import re
from dataclasses import replace
from importlib import resources
from typing import Literal, cast

from ruamel.yaml import YAML

from rcot.data.events.grammar import Form, expand, inflect, tidy
from rcot.policy.tracks.plan import EDGES, MAX_STEPS, Plan

Wording = Literal["sft", "grpo", "test"]

FILES = ("words.yaml", "wording.yaml", "sentences.yaml")
OPPOSITE = {"left": "right", "right": "left"}
SLOT = r"\[(?:(?P<label>\w+): )?(?P<copied>[^\]]*)\]|<(?P<section>[\w-]+)(?::(?P<form>\w+))?>"
CAPITALS = 0.25  # the share of queries that begin with a capital
TYPOS = 0.06  # and that have a letter missing


@functools.cache
def _sections() -> dict[str, list[tuple[str, str]]]:
    """Each section's lines, with what each means. The words of a list mean nothing."""
    sections = {}
    for file in FILES:
        text = resources.files(__package__).joinpath(file).read_text("utf-8")
        for name, content in YAML(typ="safe").load(text).items():
            if isinstance(content, str):
                sections[name] = [(word, "") for word in content.split(", ")]
                continue
            sections[name] = []
            for meaning, lines in content.items():
                sections[name] += [(line, meaning) for line in lines.splitlines()]
    return sections


class Writer:
    """Writes random queries. For `grpo` and `test`, each has a phrase that no other wording has."""

    def __init__(self, wording: Wording, rng: random.Random) -> None:
        self.wording = wording
        self.rng = rng

    def query(self) -> tuple[str, Plan]:
        """The next query, and the plan that it means."""
        text, meaning = self._draw(self.wording)
        plan = Plan.parse(tidy(meaning))
        plan = replace(plan, steps=tuple(dict.fromkeys(plan.steps)))  # a step said twice is one
        if len(plan.steps) > MAX_STEPS:
            return self.query()

        text = tidy(text)
        if self.rng.random() < TYPOS:
            text = self._with_typo(text, plan)
        if self.rng.random() < CAPITALS:
            text = text[0].upper() + text[1:]
            if not text.endswith("?"):
                text += self.rng.choice([".", ".", ""])
        return text, plan

    def _draw(self, section: str, form: Form | None = None) -> tuple[str, str]:
        """A random line of the section with its slots filled, and the piece of plan it means."""
        line, meaning = self.rng.choice(_sections()[section])
        side = self.rng.choice(list(OPPOSITE))
        edge = self.rng.choice([*EDGES, *OPPOSITE, *OPPOSITE])
        for mark, word in {"SIDE": side, "OPPOSITE": OPPOSITE[side], "EDGE": edge}.items():
            line = line.replace(mark, word)
            meaning = meaning.replace(mark, word)

        line = expand(line, self.rng)
        if form:
            line = inflect(line, form)
        text, pieces = self._fill(line)
        pieces.insert(0, "; ".join(pieces))
        return text, re.sub(r"\$(\d)", lambda number: pieces[int(number[1])], meaning)

    def _fill(self, line: str) -> tuple[str, list[str]]:
        """The line's text, and the meanings of those of its slots that have one."""
        pieces = []

        def fill(slot: re.Match[str]) -> str:
            if slot["section"]:
                text, piece = self._draw(slot["section"], cast(Form | None, slot["form"]))
            else:
                text, _ = self._fill(slot["copied"])
                piece = _labelled(slot["label"], text)
            if piece:
                pieces.append(piece)
            return text

        return re.sub(SLOT, fill, line), pieces

    def _with_typo(self, text: str, plan: Plan) -> str:
        """The text less one letter of a long word that the plan does not copy."""
        words = [word for word in re.findall(r"[a-z]{6,}", text) if word not in str(plan)]
        if not words:
            return text
        word = self.rng.choice(words)
        lost = self.rng.randrange(2, len(word))
        return text.replace(word, word[:lost] + word[lost + 1 :], 1)


def _labelled(label: str | None, words: str) -> str:
    """The piece of plan for words in square brackets."""
    if label is None:
        return f"does {words}"
    if label == "looks":
        return f"looks {words}"
    if label == "words":
        return words
    return f"{label}: {words}"
