"""The objects on a frame, whatever the query: DETR's boxes, each with SigLIP's embedding."""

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
FLOW_SIZE = (320, 240)  # the width and height at which optical flow is measured


@dataclass(frozen=True, eq=False)
class Detection:
    """One object on one frame."""

    frame: int
    box: Box
    confidence: float
    labels: dict[str, float]  # the likeliest COCO classes, best first
    embedding: NDArray[np.float32]  # SigLIP's, of unit length
    motion: float  # from 0 to 1, relative to the background


class Matcher:
    """SigLIP, which compares crops of a picture with texts."""

    def __init__(self, ranker: str = RANKER) -> None:
        self.device = pick_device()
        self._processor = hub.load(AutoProcessor, ranker)
        self._siglip = hub.load_model(AutoModel, ranker).to(self.device)
        self.models = {ranker: hub.revision(ranker)}
        self._text_embeddings = functools.lru_cache(maxsize=16)(self._embed_texts)

    @torch.inference_mode()
    def embed(self, pixels: Frame, boxes: Sequence[Box]) -> NDArray[np.float32]:
        """The embedding of each box's crop, of unit length."""
        image = Image.fromarray(pixels)
        crops = [_crop(image, box) for box in boxes]
        inputs = self._processor(images=crops, return_tensors="pt").to(self.device)
        return _unit_length(self._siglip.get_image_features(**inputs).pooler_output)

    @torch.inference_mode()
    def logits(self, views: NDArray[np.floating], texts: Sequence[str]) -> NDArray[np.floating]:
        """How well each of the crops' embeddings (rows) matches each text (columns)."""
        cosines = views @ self._text_embeddings(tuple(texts)).T
        scale = float(self._siglip.logit_scale.exp())
        bias = float(self._siglip.logit_bias)
        return cosines * scale + bias

    def _embed_texts(self, texts: tuple[str, ...]) -> NDArray[np.float32]:
        inputs = self._processor(
            text=[text.lower() for text in texts],
            padding="max_length",  # as SigLIP was trained
            max_length=self._siglip.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        ).to(self.device)
        return _unit_length(self._siglip.get_text_features(**inputs).pooler_output)


class Proposer(Detector, Matcher):
    """DETR and SigLIP together."""

    def __init__(self, detector: str, ranker: str) -> None:
        Detector.__init__(self, detector)
        Matcher.__init__(self, ranker)

    def detect(self, video: Video, frame: int) -> list[Detection]:
        """The most prominent objects on the frame."""
        pixels = video[frame]
        image = Image.fromarray(pixels)
        objects = self.boxes(image)
        if not objects:
            return []
        embeddings = self.embed(pixels, [box for box, _, _ in objects])

        is_last_frame = frame + 1 >= len(video)
        neighbour = max(frame - 1, 0) if is_last_frame else frame + 1
        speed = _speed(pixels, video[neighbour])

        detections = []
        for (box, confidence, labels), embedding in zip(objects, embeddings, strict=True):
            motion = _motion(speed, box, image.size)
            detections.append(Detection(frame, box, confidence, labels, embedding, motion))
        return detections

    def match(self, detections: Sequence[Detection], texts: Sequence[str]) -> NDArray[np.floating]:
        """SigLIP's logit for each detection (rows) and each text (columns)."""
        embeddings = np.stack([detection.embedding for detection in detections])
        return self.logits(embeddings, texts)


def _crop(image: Image.Image, box: Box) -> Image.Image:
    """The box and a margin, padded with grey to a square so that the object keeps its shape."""
    margin = 0.05 * max(box.x1 - box.x0, box.y1 - box.y0)
    grown = Box(box.x0 - margin, box.y0 - margin, box.x1 + margin, box.y1 + margin)
    whole_image = Box(0, 0, image.width, image.height)
    x0, y0, x1, y1 = map(round, grown.intersect(whole_image))
    crop = image.crop((x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)))  # at least one pixel

    side = max(crop.size)
    square = Image.new("RGB", (side, side), (128, 128, 128))
    square.paste(crop, ((side - crop.width) // 2, (side - crop.height) // 2))
    return square


def _unit_length(vectors: torch.Tensor) -> NDArray[np.float32]:
    return torch.nn.functional.normalize(vectors.float(), dim=-1).cpu().numpy()


def _speed(frame: Frame, neighbour: Frame) -> NDArray[np.float32]:
    """How far each pixel moves, at FLOW_SIZE, once the camera's own movement is taken away."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = estimator.calc(_small_grey(frame), _small_grey(neighbour), None)  # type: ignore[call-overload]
    width, height = FLOW_SIZE
    positions = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    moved = positions + flow

    # Most pixels are background, so a robust fit to a sample of them gives the camera's movement.
    sample_before = positions[::8, ::8].reshape(-1, 2)
    sample_after = moved[::8, ::8].reshape(-1, 2)
    camera, _ = cv2.findHomography(sample_before, sample_after, cv2.LMEDS)
    moved_by_camera = positions if camera is None else cv2.perspectiveTransform(positions, camera)
    return np.linalg.norm(moved - moved_by_camera, axis=2)


def _small_grey(frame: Frame) -> cv2.typing.MatLike:
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, FLOW_SIZE, interpolation=cv2.INTER_AREA)


def _motion(speed: NDArray[np.float32], box: Box, size: tuple[int, int]) -> float:
    """The median speed inside the box, squashed to lie between 0 and 1."""
    relative_corners = np.array(list(box)) / np.tile(size, 2)
    x0, y0, x1, y1 = relative_corners * np.tile(FLOW_SIZE, 2)
    inside = speed[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1]
    median_speed = float(np.median(inside))
    return median_speed / (median_speed + 0.5)  # half a pixel a frame gives 0.5
