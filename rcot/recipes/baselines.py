"""What a question-answering recipe is compared with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rcot.data.question import Question
from rcot.loop import Run
from rcot.policy import prompts
from rcot.recipes.base import answer
from rcot.trace import LETTERS, Answer

FromTruth = Callable[[Question], dict[str, Any]]


def no_video(run: Run) -> None:
    """A loop that asks the question without any frame."""
    answer(replace(run, episode=replace(run.episode, frames=())))


def true_hints(spans: bool, captions: bool) -> FromTruth:
    """For a variant's `from_truth`: Video-Thinker's experiment, which hands the model evidence."""
    return lambda question: {"hint": prompts.hint(question.segments, spans, captions)}


def majority(train: Sequence[Question]) -> FromTruth:
    """For `from_truth`: no model, but the answer most often right for that kind of question."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for q in train:
        counts[q.kind][q.answer] += 1
        if q.options:
            counts[q.kind][q.options[LETTERS.index(q.answer)]] += 1

    def guess(kind: str, run: Run) -> None:
        seen, options = Counter(counts.get(kind)), run.question.options if run.question else ()
        ranked = [((seen[text], seen[a]), a) for a, text in zip(LETTERS, options, strict=False)]
        value = max(ranked)[1] if ranked else max(seen, key=seen.__getitem__, default="")
        run.draft.answer = Answer(value)

    return lambda question: {"method": partial(guess, question.kind)}
