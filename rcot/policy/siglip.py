"""SigLIP, which compares pictures with texts. Each of its two towers is loaded on first use."""

import functools
import math
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

from rcot.runtime import hub, int8
from rcot.runtime.cache import cached
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json
from rcot.runtime.keeping import kept
from rcot.runtime.quantize import RoundedByRow, photographs, round_layers
from rcot.video import Frame

SIGLIP = "google/siglip-base-patch16-224"
TOKENS = 64  # SigLIP was trained on texts that were padded to this length
CAPTIONS = (  # what the text tower's 8-bit ranges are measured on
    "a photo of a cat",
    "an astronaut in an orange suit, smiling",
    "cup",
    "a rocket on its launch pad at dusk",
    "the red motorcycle that is parked in a garage",
    "a photo of a tall man with a camera",
)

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
        self.device = pick_device()
        self.runtime = int8.pick_runtime(self.device)
        self._preparation = read_json(self._file("preprocessor_config.json"), dict)
        self._file("config.json")  # which tells the revision
        self.models = {name: hub.revision(name)}
        self._about = repr((self.models, self.runtime, self.device.type, int8.FORMAT))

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

    def _embed(self, side: str, given: Tensor) -> Vectors:
        """One at a time, so that a vector does not depend on what else is in its batch."""

        @torch.inference_mode()
        def run() -> Vectors:
            tower = self._vision_tower if side == "Vision" else self._text_tower
            (vectors,) = tower(given.to(self.device))
            return vectors[0].cpu().numpy()

        return cached((self._about, side, given.numpy().tobytes()), run)

    def _pixels(self, picture: Picture) -> Tensor:
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        how = self._preparation
        size = (how["size"]["width"], how["size"]["height"])
        resized = np.asarray(image.convert("RGB").resize(size, how["resample"]))
        normalised = (resized / 255 - how["image_mean"]) / how["image_std"]
        return torch.from_numpy(normalised).permute(2, 0, 1)[None].float()

    def _tokens(self, text: str) -> Tensor:
        plain = text.lower().translate(str.maketrans("", "", string.punctuation))
        return torch.tensor([self._tokenizer.encode(plain).ids])

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._file("tokenizer.json")))
        padding = read_json(self._file("tokenizer_config.json"), dict)["pad_token"]
        tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id(padding))
        tokenizer.enable_truncation(TOKENS)
        return tokenizer

    @functools.cached_property
    def _vision_tower(self) -> Callable[..., Any]:
        return self._load("Vision", lambda: [[self._pixels(photo)] for photo in photographs()])

    @functools.cached_property
    def _text_tower(self) -> Callable[..., Any]:
        return self._load("Text", lambda: [[self._tokens(caption)] for caption in CAPTIONS])

    def _load(self, side: str, typical_calls: Callable[[], int8.Calls]) -> Callable[..., Any]:
        if self.runtime == int8.TORCH:
            return _Tower(self.name, side).to(self.device)

        def make() -> tuple[nn.Module, int8.Calls]:
            tower = _Tower(self.name, side)
            round_layers(tower.stock.encoder, RoundedByRow)
            return tower, typical_calls()

        return int8.load(self.name, self.models[self.name], side, make)

    def _weight(self, key: str) -> float:
        with safe_open(self._file("model.safetensors"), "np") as weights:
            return weights.get_tensor(key).item()

    def _file(self, filename: str) -> Path:
        file = hub.optional_file(self.name, filename)
        if file is None:
            raise InputError(f"cannot load the model {self.name}: it has no {filename}")
        return file


class _Tower(nn.Module):
    """Pixels or tokens in, and vectors of unit length out. `side` is "Vision" or "Text"."""

    def __init__(self, name: str, side: str) -> None:
        import transformers

        super().__init__()
        self.stock = hub.load_model(getattr(transformers, f"Siglip{side}Model"), name)

    def forward(self, given: Tensor) -> tuple[Tensor]:
        return (nn.functional.normalize(self.stock(given).pooler_output, dim=-1),)


@kept()
def load_siglip(name: str) -> Siglip:
    return Siglip(name)
