"""BLIP, a small model that answers yes or no to a question about a picture."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from rcot.policy.loading import load_part
from rcot.runtime import hub, int8
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer

BLIP = "Salesforce/blip-vqa-base"
MOST_TOKENS = 512
SIDE = 256  # it was trained at 384, which takes over twice as long


def odds_of_yes(picture: Image.Image, question: str) -> float:
    """The log-odds of "yes" against "no"."""
    pixels = _resized(picture).tobytes()
    return cached_answer(BLIP, [pixels, question], lambda: _blip().ask(pixels, question))


def _resized(picture: Image.Image) -> NDArray[np.uint8]:
    return np.array(picture.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


class _Blip:
    def __init__(self) -> None:
        self.tokenizer = Tokenizer.from_file(str(hub.needed_file(BLIP, "tokenizer.json")))
        self.tokenizer.enable_truncation(MOST_TOKENS)
        self.sees = load_part(BLIP, "BlipSees", self._pictures)
        self.answers = load_part(BLIP, "BlipAnswers", self._questions)
        self.see = functools.lru_cache(maxsize=64)(self._see)

    def ask(self, pixels: bytes, question: str) -> float:
        ((yes, no),) = self.answers(*self._inputs(self.see(pixels), question))
        return float(yes - no)

    def _see(self, pixels: bytes) -> NDArray[Any]:
        return self.sees(np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE, 3).copy())[0]

    def _inputs(self, seen: NDArray[Any], question: str) -> list[NDArray[Any]]:
        tokens = self.tokenizer.encode(question).ids
        answers = [self.tokenizer.token_to_id(word) for word in ("yes", "no")]
        return [seen, np.array(tokens, np.int64), np.array(answers, np.int64)]

    def _pictures(self) -> int8.Calls:
        return [[_resized(Image.fromarray(photo))] for photo in int8.photographs()]

    def _questions(self) -> int8.Calls:
        seen = [self.sees(*call)[0] for call in self._pictures()]
        pairs = zip(seen, int8.CAPTIONS, strict=False)
        return [self._inputs(tokens, f"is this {caption}?") for tokens, caption in pairs]


_blip = kept()(_Blip)
