"""The objects on a frame, whatever the query: DETR's boxes, with SigLIP's view of each."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoModelForObjectDetection, AutoProcessor

from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.trace import Box
from rcot.video import Frame, Video

DETECTOR = "facebook/detr-resnet-50"
RANKER = "google/siglip-base-patch16-224"
DETECTION_SIZE = 512  # of the shorter side
MIN_CONFIDENCE = 0.4  # that the box holds an object of any class, so that a camel is proposed too
MAX_OBJECTS = 6  # on one frame
SAME_BOX = 0.7  # IoU


@dataclass(frozen=True, eq=False)
class Detection:
    frame: int
    box: Box
    confidence: float
    labels: dict[str, float]  # the likeliest COCO classes, best first
    embedding: NDArray[np.float32]  # unit length
    motion: float  # from 0 to 1, against the background


class Found(NamedTuple):
    box: Box
    confidence: float
    labels: dict[str, float]

    @property
    def label(self) -> str:
        return next(iter(self.labels))

    @property
    def prominence(self) -> float:
        return self.confidence**4 * math.sqrt(self.box.area)


class Detector:
    def __init__(self, detector: str) -> None:
        self.device = pick_device()
        self._detector_input = hub.load(AutoImageProcessor, detector)
        self._detector = hub.load_model(AutoModelForObjectDetection, detector).to(self.device)
        self._detector.to(memory_format=torch.channels_last)  # a fifth faster on a CPU
        self.models = {detector: hub.revision(detector)}

    def boxes(self, image: Image.Image) -> list[Found]:
        return _shortlist(self.everything(image, DETECTION_SIZE))

    @torch.inference_mode()
    def everything(self, image: Image.Image, side: int) -> list[Found]:
        """The surest first."""
        size = {"shortest_edge": side, "longest_edge": 2 * side}
        inputs = self._detector_input(images=image, size=size, return_tensors="pt").to(self.device)
        output = self._detector(inputs.pixel_values.contiguous(memory_format=torch.channels_last))
        classes = output.logits[0].softmax(-1)[:, :-1].cpu()  # the last class is "no object"
        names = self._detector.config.id2label
        whole = Box(0, 0, *image.size)
        found: list[Found] = []
        for slot in classes.sum(-1).argsort(descending=True):
            confidence = float(classes[slot].sum())
            if confidence < MIN_CONFIDENCE:
                break
            x, y, w, h = (
                output.pred_boxes[0, slot].cpu().numpy() * np.tile(image.size, 2)
            ).tolist()
            box = Box(x - w / 2, y - h / 2, x + w / 2, y + h / 2).intersect(whole)
            shares, indices = (classes[slot] / confidence).topk(3)
            labels = {names[int(i)]: float(share) for share, i in zip(shares, indices, strict=True)}
            # A rider and a bicycle can share most of a box, and are still two objects.
            new = Found(box, confidence, labels)
            rivals = (f for f in found if (f.label == "person") == (new.label == "person"))
            if box.area >= 16 and all(box.iou(rival.box) < SAME_BOX for rival in rivals):
                found.append(new)
        return found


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


def _shortlist(found: list[Found]) -> list[Found]:
    """The most prominent boxes, with repeats of a class set back: a crowd must not hide a ball."""
    seen: Counter[str] = Counter()
    weighted = []
    for item in sorted(found, key=lambda f: -f.prominence):
        seen[item.label] += 1
        weighted.append((item.prominence / seen[item.label], item))
    return [item for _, item in sorted(weighted, key=lambda pair: -pair[0])[:MAX_OBJECTS]]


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
