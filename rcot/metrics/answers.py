"""How right an answer is, from 0 to 1, by its type. These are VideoRFT's accuracy rewards."""

import functools
import unicodedata
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import jiwer
import numpy as np
import regex

from rcot.trace import AnswerType

RIGHT = 0.5  # a partly right answer counts as right from here


def accuracy(predicted: str, true: str, type_: AnswerType) -> float:
    """How right an answer is, from 0 to 1.

    Args:
        predicted: The model's answer.
        true: The right answer.
        type_: Decides the formula.
            "multiple choice" and "numerical": 1 for an exact match, and otherwise 0.
            "regression": 1 - relative error, and at least 0.
            "OCR": 1 - word error rate, and at least 0.
            "free-form": the mean F-measure of ROUGE-1, -2 and -L. ROUGE-2 is left out for a
            one-word truth, or the right answer could score only 2/3.

    >>> accuracy("9", "10", "regression")
    0.9
    """
    if type_ == "multiple choice":
        return float(predicted == true)
    if type_ == "numerical":
        return float(float(predicted) == float(true))
    if type_ == "regression":
        return max(1 - relative_error(float(predicted), float(true)), 0.0)
    predicted = unicodedata.normalize("NFC", predicted)
    true = unicodedata.normalize("NFC", true)
    if type_ == "OCR":
        word_error_rate = jiwer.wer(" ".join(true.split()), " ".join(predicted.split()))
        return max(1 - float(word_error_rate), 0.0)
    scores = rouge(predicted, true)
    if len(_words(true)) < 2:  # it has no pair that could be matched
        del scores["rouge2"]
    return fmean(scores.values())


def relative_error(predicted: float, true: float) -> float:
    if true == 0:
        return float(predicted != 0)
    return abs(predicted - true) / abs(true)


def mean_relative_accuracy(predicted: float, true: float) -> float:
    """VSI-Bench's metric: the share of the tolerances 5%, 10% ... 50% that the error is within."""
    tolerances = 1 - np.linspace(0.5, 0.95, 10)
    return float(np.mean(relative_error(predicted, true) <= tolerances))


def rouge(predicted: str, true: str) -> dict[str, float]:
    """The F-measure of `rouge1`, `rouge2` and `rougeL`, on stemmed words."""
    return {name: float(score.fmeasure) for name, score in _scorer().score(true, predicted).items()}


def _words(text: str) -> list[str]:
    """rouge-score drops all but a to z and digits, so a right answer in Greek would score 0."""
    # Unlike re, regex keeps a vowel sign or an accent in its word.
    return regex.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", text.casefold())


@functools.cache
def _scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer  # it brings nltk, which takes a second
    from rouge_score.tokenizers import DefaultTokenizer

    stem = DefaultTokenizer(use_stemmer=True).tokenize

    def tokenize(text: str) -> list[str]:
        tokens = []
        for word in _words(text):
            if word.isascii():
                tokens += stem(word)
            else:
                tokens.append(word)
        return tokens

    return RougeScorer(["rouge1", "rouge2", "rougeL"], tokenizer=SimpleNamespace(tokenize=tokenize))
