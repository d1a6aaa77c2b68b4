"""The frozen encoders behind VideoRFT's semantic reward and SDRL's summary similarity."""

import functools
from pathlib import Path

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor, AutoTokenizer

from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.video import Video

TEXTS = 4096  # whose embeddings are kept


class Siglip:
    """Each video is encoded once, as the mean of `frames` frames."""

    def __init__(self, name: str, frames: int) -> None:
        self.device, self.frames = pick_device(), frames
        self.processor = hub.load(AutoProcessor, name)
        self.model = hub.load_model(AutoModel, name, dtype=pick_dtype(self.device)).to(self.device)
        self.videos: dict[Path, torch.Tensor] = {}
        self._text = functools.lru_cache(TEXTS)(self._encode_text)

    @torch.no_grad()
    def cosine(self, text: str, video: Video) -> float:
        """SigLIP reads the text's first 64 tokens."""
        if video.path not in self.videos:
            images = [video[frame] for frame in video.sample(self.frames)]
            inputs = self.processor(images=images, return_tensors="pt")
            output = self.model.get_image_features(**inputs.to(self.device, self.model.dtype))
            self.videos[video.path] = normalize(
                normalize(output.pooler_output.float()).mean(0), dim=0
            )
        return float(self._text(text) @ self.videos[video.path])

    def _encode_text(self, text: str) -> torch.Tensor:
        length = self.model.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "max_length": length, "truncation": True}
        inputs = self.processor(text=[text.lower()], return_tensors="pt", **options)
        output = self.model.get_text_features(**inputs.to(self.device))
        return normalize(output.pooler_output.float())[0]


class SentenceBert:
    """For models that pool by the mean, as all-MiniLM and all-mpnet do."""

    def __init__(self, name: str) -> None:
        self.tokenizer = hub.load(AutoTokenizer, name)
        self.model = hub.load_model(AutoModel, name).to(pick_device())
        self._text = functools.lru_cache(TEXTS)(self._encode)

    def cosine(self, first: str, second: str) -> float:
        return float(self._text(first) @ self._text(second))

    @torch.no_grad()
    def _encode(self, text: str) -> torch.Tensor:
        inputs = self.tokenizer(text, truncation=True, return_tensors="pt").to(self.model.device)
        return normalize(self.model(**inputs).last_hidden_state.mean(1))[0]
