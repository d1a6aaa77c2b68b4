"""The frozen encoders behind VideoRFT's semantic reward and SDRL's summary similarity."""

import functools
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer

from rcot.policy.siglip import Vectors, load_siglip
from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.video import Video

CACHED_TEXTS = 4096  # how many texts' embeddings are kept


class Siglip:
    """Compares a text with a video, whose embedding is the mean of its frames' and is kept.

    Args:
        name: A SigLIP model's hub name or folder.
        frames: How many frames of each video are encoded.

    >>> Siglip("google/siglip-base-patch16-224", frames=8).cosine("a dog runs", video)
    """

    def __init__(self, name: str, frames: int) -> None:
        self.frames = frames
        self.encoder = load_siglip(name)
        self.videos: dict[Path, Vectors] = {}
        self._text = functools.lru_cache(CACHED_TEXTS)(self._encode_text)

    def cosine(self, text: str, video: Video) -> float:
        """The cosine similarity of the two. SigLIP reads only the text's first 64 tokens."""
        if video.path not in self.videos:
            self.videos[video.path] = self._encode_video(video)
        return float(self._text(text) @ self.videos[video.path])

    def _encode_video(self, video: Video) -> Vectors:
        images = [video[frame] for frame in video.sample(self.frames)]
        mean = self.encoder.embed(images).mean(axis=0)
        return mean / np.linalg.norm(mean)

    def _encode_text(self, text: str) -> Vectors:
        return self.encoder.embed_texts([text])[0]


class SentenceBert:
    """Compares two texts, with a model that pools by the mean, as all-MiniLM and all-mpnet do."""

    def __init__(self, name: str) -> None:
        self.tokenizer = hub.load(AutoTokenizer, name)
        self.model = hub.load_model(AutoModel, name).to(pick_device())
        self._text = functools.lru_cache(CACHED_TEXTS)(self._encode)

    def cosine(self, first: str, second: str) -> float:
        return float(self._text(first) @ self._text(second))

    @torch.no_grad()
    def _encode(self, text: str) -> torch.Tensor:
        inputs = self.tokenizer(text, truncation=True, return_tensors="pt").to(self.model.device)
        token_embeddings = self.model(**inputs).last_hidden_state
        return normalize(token_embeddings.mean(1))[0]
