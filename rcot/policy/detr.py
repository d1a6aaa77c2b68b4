"""DETR's boxes on a picture, whatever the query."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.special import softmax
from torch import Tensor, nn

from rcot.runtime import hub, int8
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json
from rcot.runtime.keeping import kept
from rcot.runtime.quantize import photographs, round_layers
from rcot.trace import Box

DETECTOR = "facebook/detr-resnet-50"
DETECTION_SIZE = 512  # of the shorter side
MIN_CONFIDENCE = 0.4  # that the box holds an object of any class, so that a camel is proposed too
MAX_OBJECTS = 6  # on one frame
SAME_BOX = 0.7  # IoU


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


class _Network(nn.Module):
    """An RGB picture in; each slot's class logits and box out."""

    def __init__(self, name: str) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        super().__init__()
        self.stock = hub.load_model(AutoModelForObjectDetection, name)
        usual = hub.load(AutoImageProcessor, name)
        self.mean, self.std = (
            nn.Buffer(torch.tensor(x)) for x in (usual.image_mean, usual.image_std)
        )

    def forward(self, picture: Tensor) -> Any:
        output = self.stock(((picture[None] / 255 - self.mean) / self.std).permute(0, 3, 1, 2))
        return output.logits[0], output.pred_boxes[0]


class Detector:
    """With `rounded`, its backbone runs in 8 bits on a CPU that can. The rest needs more bits."""

    def __init__(self, detector: str, rounded: bool = False) -> None:
        self.device = pick_device()
        if not (config := hub.optional_file(detector, "config.json")):
            raise InputError(f"cannot load the model {detector}: it has no config.json")
        self._classes = read_json(config, dict)["id2label"]
        self.models = {detector: hub.revision(detector)}
        self._network: Any
        if rounded and int8.pick_runtime(self.device) == int8.OPENVINO:

            def make() -> tuple[nn.Module, int8.Calls]:
                round_layers((network := _Network(detector)).stock.model.backbone)
                pictures = map(Image.fromarray, photographs())
                return network, [[_resized(p, 384 + 16 * n)] for n, p in enumerate(pictures)]

            self._network = int8.load(detector, self.models[detector], "Detector", make)
        else:  # channels_last is a fifth faster on a CPU
            self._network = _Network(detector).to(self.device).to(memory_format=torch.channels_last)

    def boxes(self, image: Image.Image) -> list[Found]:
        return _shortlist(self.everything(image, DETECTION_SIZE))

    @torch.inference_mode()
    def everything(self, image: Image.Image, side: int) -> list[Found]:
        """The surest first."""
        outputs = self._network(_resized(image, side).to(self.device))
        logits, boxes = (each.cpu().numpy() for each in outputs)
        classes = softmax(logits, axis=1)[:, :-1]  # the last class is "no object"
        whole, confidences = Box(0, 0, *image.size), classes.sum(axis=1)
        found: list[Found] = []
        for slot in np.argsort(-confidences):
            if (confidence := float(confidences[slot])) < MIN_CONFIDENCE:
                break
            x, y, w, h = (boxes[slot] * np.tile(image.size, 2)).tolist()
            box = Box(x - w / 2, y - h / 2, x + w / 2, y + h / 2).intersect(whole)
            shares = classes[slot] / confidence
            labels = {self._classes[str(n)]: float(shares[n]) for n in np.argsort(-shares)[:3]}
            # A rider and a bicycle can share most of a box, and are still two objects.
            new = Found(box, confidence, labels)
            rivals = (f for f in found if (f.label == "person") == (new.label == "person"))
            if box.area >= 16 and all(box.iou(rival.box) < SAME_BOX for rival in rivals):
                found.append(new)
        return found


def _resized(image: Image.Image, side: int) -> Tensor:
    """With that shorter side, and a longer one of at most twice that."""
    scale = min(side / min(image.size), 2 * side / max(image.size))
    width, height = (max(int(each * scale + 1e-6), 1) for each in image.size)
    return torch.from_numpy(np.array(image.resize((width, height), Image.Resampling.BILINEAR)))


def _shortlist(found: list[Found]) -> list[Found]:
    """The most prominent boxes, with repeats of a class set back: a crowd must not hide a ball."""
    seen: Counter[str] = Counter()
    weighted = []
    for item in sorted(found, key=lambda f: -f.prominence):
        seen[item.label] += 1
        weighted.append((item.prominence / seen[item.label], item))
    return [item for _, item in sorted(weighted, key=lambda pair: -pair[0])[:MAX_OBJECTS]]


@kept()
def load_detector(rounded: bool) -> Detector:
    return Detector(DETECTOR, rounded)
