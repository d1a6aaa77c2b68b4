"""SigLIP, which compares pictures with texts. Each of its two towers is loaded on first use."""

import functools
import math
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from safetensors import safe_open
from tokenizers import Tokenizer

from rcot.policy.loading import load_part
from rcot.runtime import hub, int8
from rcot.runtime.cache import cached
from rcot.runtime.device import device_name
from rcot.runtime.io import read_json
from rcot.runtime.keeping import kept
from rcot.video import Frame

SIGLIP = "google/siglip-base-patch16-224"
TOKENS = 64  # SigLIP was trained on texts that were padded to this length

Picture = Image.Image | Frame
Vectors = NDArray[np.float32]


class Siglip:
    """Every embedding is kept in the cache on disk. The towers run in 8 bits on a CPU that can.

    Args:
        name: The model's hub name or folder.

    >>> siglip = Siglip(SIGLIP)
    >>> siglip.logits(siglip.embed([video[0]]), ["a photo of a dog", "a photo of a cat"])
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.runtime = int8.pick_runtime()
        self._preparation = read_json(hub.needed_file(self.name, "preprocessor_config.json"), dict)
        hub.needed_file(self.name, "config.json")  # which tells the revision
        self.models = {name: hub.revision(name)}
        self._about = repr((self.models, self.runtime, device_name(), int8.FORMAT))
        self._towers: dict[str, int8.Part] = {}

    def embed(self, pictures: Sequence[Picture]) -> Vectors:
        """A vector of unit length for each picture. One that is not square is stretched."""
        return np.stack([self._embed("Vision", self._pixels(picture)) for picture in pictures])

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """A vector of unit length for each text."""
        return np.stack([self._embed("Text", self._tokens(text)) for text in texts])

    def logits(self, views: NDArray[np.floating], texts: Sequence[str]) -> NDArray[np.floating]:
        """How well each of the pictures' embeddings (rows) matches each text (columns)."""
        return views @ self.embed_texts(texts).T * self.scale + self.bias

    @functools.cached_property
    def scale(self) -> float:
        return math.exp(self._weight("logit_scale"))

    @functools.cached_property
    def bias(self) -> float:
        return self._weight("logit_bias")

    def _embed(self, side: str, given: NDArray[Any]) -> Vectors:
        """One at a time, so that a vector does not depend on what else is in its batch."""
        return cached((self._about, side, given.tobytes()), lambda: self.tower(side)(given)[0][0])

    def _pixels(self, picture: Picture) -> NDArray[np.float32]:
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        how = self._preparation
        size = (how["size"]["width"], how["size"]["height"])
        resized = np.asarray(image.convert("RGB").resize(size, how["resample"]))
        normalised = (resized / 255 - how["image_mean"]) / how["image_std"]
        return normalised.transpose(2, 0, 1)[None].astype(np.float32)

    def _tokens(self, text: str) -> NDArray[np.int64]:
        plain = text.lower().translate(str.maketrans("", "", string.punctuation))
        return np.array([self._tokenizer.encode(plain).ids], np.int64)

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(hub.needed_file(self.name, "tokenizer.json")))
        padding = read_json(hub.needed_file(self.name, "tokenizer_config.json"), dict)["pad_token"]
        tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id(padding))
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    def tower(self, side: str) -> int8.Part:
        """The "Vision" or the "Text" one. OpenVINO reads it on another thread."""
        if side not in self._towers:
            calls = functools.partial(self._calls, side)
            self._towers[side] = load_part(self.name, f"Siglip{side}", calls, self.runtime)
        return self._towers[side]

    def _calls(self, side: str) -> int8.Calls:
        if side == "Vision":
            return [[self._pixels(photo)] for photo in int8.photographs()]
        return [[self._tokens(caption)] for caption in int8.CAPTIONS]

    def _weight(self, key: str) -> float:
        with safe_open(hub.needed_file(self.name, "model.safetensors"), "np") as weights:
            return weights.get_tensor(key).item()


@kept()
def load_siglip(name: str) -> Siglip:
    return Siglip(name)
