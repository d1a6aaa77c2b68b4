"""The frozen encoders behind VideoRFT's semantic reward and SDRL's summary similarity."""

import functools
from pathlib import Path

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor, AutoTokenizer

from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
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
        self.device = pick_device()
        self.frames = frames
        self.processor = hub.load(AutoProcessor, name)
        self.model = hub.load_model(AutoModel, name, dtype=pick_dtype(self.device)).to(self.device)
        self.videos: dict[Path, torch.Tensor] = {}
        self._text = functools.lru_cache(CACHED_TEXTS)(self._encode_text)

    @torch.no_grad()
    def cosine(self, text: str, video: Video) -> float:
        """The cosine similarity of the two. SigLIP reads only the text's first 64 tokens."""
        if video.path not in self.videos:
            self.videos[video.path] = self._encode_video(video)
        return float(self._text(text) @ self.videos[video.path])

    def _encode_video(self, video: Video) -> torch.Tensor:
        images = [video[frame] for frame in video.sample(self.frames)]
        inputs = self.processor(images=images, return_tensors="pt")
        output = self.model.get_image_features(**inputs.to(self.device, self.model.dtype))
        frame_embeddings = normalize(output.pooler_output.float())
        return normalize(frame_embeddings.mean(0), dim=0)

    def _encode_text(self, text: str) -> torch.Tensor:
        inputs = self.processor(
            text=[text.lower()],
            padding="max_length",  # as SigLIP was trained
            max_length=self.model.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        output = self.model.get_text_features(**inputs.to(self.device))
        return normalize(output.pooler_output.float())[0]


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
