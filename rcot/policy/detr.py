"""DETR's boxes on a picture, whatever the query."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import softmax

from rcot.policy.loading import load_part
from rcot.runtime import hub, int8
from rcot.runtime.io import read_json
from rcot.runtime.keeping import kept
from rcot.trace import Box
from rcot.video import Frame

DETECTOR = "facebook/detr-resnet-50"
DETECTION_SIZE = 512  # of the shorter side
MIN_CONFIDENCE = 0.4  # that the box holds an object of any class, so that a camel is proposed too
MAX_OBJECTS = 6  # on one frame
SAME_BOX = 0.7  # the IoU at which two boxes are of one object


class Found(NamedTuple):
    """One detected object: its `box`, the `confidence` in it, and its likeliest classes with their
    shares as `labels`, the best first.

    >>> dog = Found(Box(40, 30, 200, 180), 0.9, {"dog": 0.8, "cat": 0.2})
    """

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
    """With `rounded`, its backbone runs in 8 bits on a CPU that can. The rest needs more bits."""

    def __init__(self, detector: str, rounded: bool = False) -> None:
        self._classes = read_json(hub.needed_file(detector, "config.json"), dict)["id2label"]
        self.models = {detector: hub.revision(detector)}
        self.runtime = int8.pick_runtime() if rounded else int8.TORCH
        self._network = load_part(detector, "Detector", _calls, self.runtime)

    def boxes(self, image: Image.Image) -> list[Found]:
        return _shortlist(self.everything(image, DETECTION_SIZE))

    def everything(self, image: Image.Image, side: int) -> list[Found]:
        """Every object, the surest first. DETR sees the image with that shorter `side`."""
        logits, boxes = self._network(_resized(image, side))
        probabilities = softmax(logits, axis=1)[:, :-1]  # the last class is "no object"
        confidences = probabilities.sum(axis=1)
        whole = Box(0, 0, *image.size)

        objects: list[Found] = []
        for slot in np.argsort(-confidences):
            confidence = float(confidences[slot])
            if confidence < MIN_CONFIDENCE:
                break
            x, y, width, height = (boxes[slot] * np.tile(image.size, 2)).tolist()
            box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2).intersect(whole)
            shares = probabilities[slot] / confidence
            likeliest = np.argsort(-shares)[:3]
            labels = {self._classes[str(index)]: float(shares[index]) for index in likeliest}
            new = Found(box, confidence, labels)
            if box.area >= 16 and not any(_are_one_object(new, old) for old in objects):
                objects.append(new)
        return objects


def _calls() -> int8.Calls:
    """The sizes differ, so that the converted model takes any size."""
    photos = map(Image.fromarray, int8.photographs())
    return [[_resized(photo, 384 + 16 * index)] for index, photo in enumerate(photos)]


def _are_one_object(one: Found, other: Found) -> bool:
    """A rider and a bicycle can share most of a box, and are still two objects."""
    only_one_is_a_person = (one.label == "person") != (other.label == "person")
    return not only_one_is_a_person and one.box.iou(other.box) >= SAME_BOX


def _resized(image: Image.Image, side: int) -> Frame:
    """The image with that shorter side, or smaller if its longer one would exceed twice that."""
    scale = min(side / min(image.size), 2 * side / max(image.size))
    width = max(int(image.width * scale + 1e-6), 1)
    height = max(int(image.height * scale + 1e-6), 1)
    return np.array(image.resize((width, height), Image.Resampling.BILINEAR))


def _shortlist(objects: list[Found]) -> list[Found]:
    """The most prominent boxes, with repeats of a class set back: a crowd must not hide a ball."""
    class_counts: Counter[str] = Counter()
    weighted = []
    for detected in sorted(objects, key=lambda detected: -detected.prominence):
        class_counts[detected.label] += 1
        weighted.append((detected.prominence / class_counts[detected.label], detected))
    weighted.sort(key=lambda pair: -pair[0])
    return [detected for _, detected in weighted[:MAX_OBJECTS]]


@kept()
def load_detector(rounded: bool) -> Detector:
    return Detector(DETECTOR, rounded)
