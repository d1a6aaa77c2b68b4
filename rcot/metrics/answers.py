"""How right an answer is, from 0 to 1, by its type. These are VideoRFT's accuracy rewards."""

import functools
import unicodedata
from statistics import fmean
from typing import Any

import jiwer
import numpy as np
import regex
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenizers import DefaultTokenizer

from rcot.trace import AnswerType

RIGHT = 0.5  # a partly right answer counts as right from here


def accuracy(predicted: str, true: str, type_: AnswerType) -> float:
    """Exact for a letter or a count; 1 - word error rate for OCR; 1 - relative error for
    regression; and for free-form text the mean F of ROUGE-1, -2 and -L. Clipped to [0, 1].

    ROUGE-2 is left out for a one-word truth, or the right answer could score only 2/3.
    """
    if type_ == "multiple choice":
        return float(predicted == true)
    if type_ == "numerical":
        return float(float(predicted) == float(true))
    if type_ == "regression":
        return max(1 - relative_error(float(predicted), float(true)), 0.0)
    predicted, true = (unicodedata.normalize("NFC", text) for text in (predicted, true))
    if type_ == "OCR":
        return max(1 - float(jiwer.wer(" ".join(true.split()), " ".join(predicted.split()))), 0.0)
    scores = rouge(predicted, true)
    if len(_Words(use_stemmer=False).tokenize(true)) < 2:  # it has no pair that could be matched
        del scores["rouge2"]
    return fmean(scores.values())


def relative_error(predicted: float, true: float) -> float:
    return abs(predicted - true) / abs(true) if true else float(predicted != 0)


def mean_relative_accuracy(predicted: float, true: float) -> float:
    """VSI-Bench's: the share of the tolerances 5%, 10% ... 50% that hold the relative error."""
    return float(np.mean(relative_error(predicted, true) <= 1 - np.linspace(0.5, 0.95, 10)))


def rouge(predicted: str, true: str) -> dict[str, float]:
    """The F of `rouge1`, `rouge2` and `rougeL`, on stemmed words."""
    return {name: float(score.fmeasure) for name, score in _scorer().score(true, predicted).items()}


class _Words(DefaultTokenizer):
    """rouge-score drops all but a to z and digits, so a right answer in Greek would score 0."""

    def tokenize(self, text: str) -> list[str]:
        # Unlike re, regex keeps a vowel sign or an accent in its word.
        words = regex.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text.casefold())
        stem = super().tokenize
        return [part for word in words for part in (stem(word) if word.isascii() else [word])]


@functools.cache
def _scorer() -> Any:
    return RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=_Words(use_stemmer=True))
