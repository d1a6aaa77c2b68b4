"""The objects on a frame, whatever the query: DETR's boxes, with SigLIP's view of each."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoModel, AutoProcessor

from rcot.policy.detr import Detector
from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.trace import Box
from rcot.video import Frame, Video

RANKER = "google/siglip-base-patch16-224"


@dataclass(frozen=True, eq=False)
class Detection:
    frame: int
    box: Box
    confidence: float
    labels: dict[str, float]  # the likeliest COCO classes, best first
    embedding: NDArray[np.float32]  # unit length
    motion: float  # from 0 to 1, against the background


class Matcher:
    """SigLIP, which compares crops with words."""

    def __init__(self, ranker: str = RANKER) -> None:
        self.device = pick_device()
        self._ranker_input = hub.load(AutoProcessor, ranker)
        self._ranker = hub.load_model(AutoModel, ranker).to(self.device)
        self.models = {ranker: hub.revision(ranker)}
        self._words = functools.lru_cache(maxsize=16)(self._embed_words)

    @torch.inference_mode()
    def embed(self, pixels: Frame, boxes: Sequence[Box]) -> NDArray[np.float32]:
        """Its view of each box, of unit length."""
        crops = [_crop(Image.fromarray(pixels), box) for box in boxes]
        inputs = self._ranker_input(images=crops, return_tensors="pt").to(self.device)
        return _unit(self._ranker.get_image_features(**inputs).pooler_output)

    @torch.inference_mode()
    def logits(self, views: NDArray[np.floating], texts: Sequence[str]) -> NDArray[np.floating]:
        """For each view (rows) and each text (columns)."""
        cosines = views @ self._words(tuple(texts)).T
        return cosines * float(self._ranker.logit_scale.exp()) + float(self._ranker.logit_bias)

    def _embed_words(self, texts: tuple[str, ...]) -> NDArray[np.float32]:
        inputs = self._ranker_input(
            text=[text.lower() for text in texts],
            padding="max_length",  # as SigLIP was trained
            max_length=self._ranker.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return _unit(self._ranker.get_text_features(**inputs.to(self.device)).pooler_output)


class Proposer(Detector, Matcher):
    def __init__(self, detector: str, ranker: str) -> None:
        Detector.__init__(self, detector)
        Matcher.__init__(self, ranker)

    def detect(self, video: Video, frame: int) -> list[Detection]:
        pixels = video[frame]
        image = Image.fromarray(pixels)
        found = self.boxes(image)
        if not found:
            return []
        embeddings = self.embed(pixels, [box for box, _, _ in found])
        speed = _speed(pixels, video[frame + 1 if frame + 1 < len(video) else max(frame - 1, 0)])
        return [
            Detection(frame, box, confidence, labels, embedding, _motion(speed, box, image.size))
            for (box, confidence, labels), embedding in zip(found, embeddings, strict=True)
        ]

    def match(self, detections: Sequence[Detection], texts: Sequence[str]) -> NDArray[np.floating]:
        return self.logits(np.stack([detection.embedding for detection in detections]), texts)


def _crop(image: Image.Image, box: Box) -> Image.Image:
    """The box and a margin, padded to a square so that the object keeps its shape."""
    pad = 0.05 * max(box.x1 - box.x0, box.y1 - box.y0)
    grown = Box(box.x0 - pad, box.y0 - pad, box.x1 + pad, box.y1 + pad)
    x0, y0, x1, y1 = map(round, grown.intersect(Box(0, 0, *image.size)))
    part = image.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))
    side = max(part.size)
    square = Image.new("RGB", (side, side), (128, 128, 128))
    square.paste(part, ((side - part.width) // 2, (side - part.height) // 2))
    return square


def _unit(vectors: torch.Tensor) -> NDArray[np.float32]:
    return torch.nn.functional.normalize(vectors.float(), dim=-1).cpu().numpy()


def _speed(frame: Frame, neighbour: Frame) -> NDArray[np.float32]:
    """Optical flow's length at each pixel of a 320 x 240 grid, less the camera's own movement."""
    first, second = (
        cv2.resize(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), (320, 240), interpolation=cv2.INTER_AREA)
        for f in (frame, neighbour)
    )
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = estimator.calc(first, second, None)  # type: ignore[call-overload]
    grid = np.dstack(np.meshgrid(np.arange(320), np.arange(240))).astype(np.float32)
    moved = grid + flow
    camera, _ = cv2.findHomography(
        grid[::8, ::8].reshape(-1, 2), moved[::8, ::8].reshape(-1, 2), cv2.LMEDS
    )
    background = grid if camera is None else cv2.perspectiveTransform(grid, camera)
    return np.linalg.norm(moved - background, axis=2)


def _motion(speed: NDArray[np.float32], box: Box, size: tuple[int, int]) -> float:
    x0, y0, x1, y1 = np.array(list(box)) / np.tile(size, 2) * np.tile(speed.shape[::-1], 2)
    typical = float(np.median(speed[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1]))
    return typical / (typical + 0.5)  # half a pixel a frame is half way
