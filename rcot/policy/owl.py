"""OWL-ViT, a detector that finds an object by any name."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit
from tokenizers import Tokenizer

from rcot.policy.detr import Found
from rcot.policy.loading import load_part
from rcot.runtime import hub, int8
from rcot.runtime.io import write_text
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer
from rcot.trace import Box

OWL = "google/owlvit-base-patch32"
SIDE = 768  # of its input
TOKENS = 16  # the most that it reads
MOST = 30  # boxes on one picture
Array = NDArray[np.float32]


class Owl:
    """The usual `Source` of the candidates that DETR lacks."""

    def find(self, picture: Image.Image, name: str) -> list[Found]:
        about: list[bytes | str] = [repr(picture.size), picture.tobytes()]
        slots = cached_answer(OWL, about, lambda: _network().slots(picture))
        words = cached_answer(OWL, [name], lambda: _network().words(name))
        scores = expit((slots.embeddings @ words + slots.shifts) * slots.scales)

        whole = Box(0, 0, *picture.size)
        objects = []
        for slot in np.argsort(-scores)[:MOST]:
            x, y, width, height = (slots.boxes[slot] * np.tile(picture.size, 2)).tolist()
            box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2).intersect(whole)
            objects.append(Found(box, float(scores[slot]), {name: 1.0}))
        return objects


class _Slots(NamedTuple):
    """What OWL-ViT sees at each patch of a picture, whatever the name."""

    boxes: Array  # the centre and the sides, as shares of the picture's
    embeddings: NDArray[np.float16]
    shifts: Array
    scales: Array


class _Network:
    """Each of its parts is loaded on first use, as the other's answer may be in the cache."""

    def slots(self, picture: Image.Image) -> _Slots:
        boxes, embeddings, shifts, scales = self._slots(_resized(picture))
        return _Slots(boxes, embeddings.astype(np.float16), shifts, scales)

    def words(self, name: str) -> Array:
        return self._words(self._tokens(f"a photo of a {name}"))[0]

    def _tokens(self, text: str) -> NDArray[np.int64]:
        return np.array(self._tokenizer.encode(text).ids, np.int64)

    @functools.cached_property
    def _slots(self) -> int8.Part:
        def calls() -> int8.Calls:
            return [[_resized(Image.fromarray(photo))] for photo in int8.photographs()]

        return load_part(OWL, "OwlSlots", calls)

    @functools.cached_property
    def _words(self) -> int8.Part:
        return load_part(OWL, "OwlWords", lambda: [[self._tokens(int8.CAPTIONS[0])]])

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        """The hub has it only in a form that transformers must read, so it is kept as a part is."""
        file = int8.folder_of(OWL, "tokenizer") / "tokenizer.json"
        if not file.exists():
            from transformers import AutoTokenizer

            write_text(file, hub.load(AutoTokenizer, OWL).backend_tokenizer.to_str())
        tokenizer = Tokenizer.from_file(str(file))
        tokenizer.enable_padding(length=TOKENS, pad_id=0)
        tokenizer.enable_truncation(TOKENS)
        return tokenizer


def _resized(picture: Image.Image) -> NDArray[np.uint8]:
    return np.array(picture.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC))


_network = kept()(_Network)
