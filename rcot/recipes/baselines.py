"""The baselines that a question-answering recipe is compared with."""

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

FromTruth = Callable[[Question], dict[str, Any]]  # options for one question, from its labels


def no_video(run: Run) -> None:
    """A loop that asks the question without showing any frame.

    Args:
        run: The question and its policy, which rcot passes to every loop.

    >>> Variant(model, method=no_video)
    """
    without_frames = replace(run.episode, frames=())
    answer(replace(run, episode=without_frames))


def true_hints(spans: bool, captions: bool) -> FromTruth:
    """Video-Thinker's experiment, in which the model is given the true evidence as a hint.

    Args:
        spans: Whether the hint has the start and end of each segment that the answer rests on.
        captions: Whether it has their captions.

    >>> Variant(model, from_truth=true_hints(spans=True, captions=False))
    """

    def options_for(question: Question) -> dict[str, Any]:
        return {"hint": prompts.hint(question.segments, spans, captions)}

    return options_for


def majority(train: Sequence[Question]) -> FromTruth:
    """A baseline that asks no model. It gives the most frequent answer to that kind of question.

    Args:
        train: The questions whose right answers are counted.

    >>> Variant(model, from_truth=majority(train))
    """
    counts_by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    for question in train:
        counts = counts_by_kind[question.kind]
        counts[question.answer] += 1
        if question.options:
            right_option = question.options[LETTERS.index(question.answer)]
            counts[right_option] += 1

    def guess(kind: str, run: Run) -> None:
        options = run.question.options if run.question else ()
        run.draft.answer = Answer(_most_frequent(counts_by_kind.get(kind, Counter()), options))

    def options_for(question: Question) -> dict[str, Any]:
        return {"method": partial(guess, question.kind)}

    return options_for


def _most_frequent(counts: Counter[str], options: Sequence[str]) -> str:
    """The letter of the option whose text was right most often; without options, an answer."""
    if not options:
        return max(counts, key=lambda text: counts[text], default="")
    # A tie goes to the letter that was right more often, and then to the later letter.
    ranked = [
        (counts[text], counts[letter], letter)
        for letter, text in zip(LETTERS, options, strict=False)
    ]
    _, _, best_letter = max(ranked)
    return best_letter
