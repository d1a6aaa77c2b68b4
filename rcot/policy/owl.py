"""OWL-ViT, a detector that finds an object by any name."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from rcot.policy.detr import Found
from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.keeping import kept
from rcot.runtime.model_cache import cached_answer
from rcot.trace import Box

OWL = "google/owlvit-base-patch32"
MOST = 30  # boxes on one picture
Array = NDArray[np.float32]


class Owl:
    """The usual `Source` of the candidates that DETR lacks."""

    def find(self, picture: Image.Image, name: str) -> list[Found]:
        about: list[bytes | str] = [repr(picture.size), picture.tobytes()]
        slots = cached_answer(OWL, about, lambda: _network().slots(picture))
        words = cached_answer(OWL, [name], lambda: _network().words(name))
        scores = expit((slots.embeddings @ words + slots.shifts) * slots.scales)

        whole = Box(0, 0, *picture.size)
        objects = []
        for slot in np.argsort(-scores)[:MOST]:
            x, y, width, height = (slots.boxes[slot] * np.tile(picture.size, 2)).tolist()
            box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2).intersect(whole)
            objects.append(Found(box, float(scores[slot]), {name: 1.0}))
        return objects


class _Slots(NamedTuple):
    """What OWL-ViT sees at each patch of a picture, whatever the name."""

    boxes: Array  # the centre and the sides, as shares of the picture's
    embeddings: NDArray[np.float16]
    shifts: Array
    scales: Array


class _Network:
    def __init__(self) -> None:
        from transformers import AutoProcessor, OwlViTForObjectDetection

        device = pick_device()
        self.processor = hub.load(AutoProcessor, OWL)
        self.model = hub.load_model(OwlViTForObjectDetection, OWL).to(device)
        self.dtype = pick_dtype(device)
        self.model.owlvit.vision_model.to(self.dtype)  # the boxes need more bits

    @torch.inference_mode()
    def slots(self, picture: Image.Image) -> _Slots:
        model = self.model
        pixels = self.processor(images=picture, return_tensors="pt").pixel_values
        vision = model.owlvit.vision_model
        tokens = vision.post_layernorm(vision(pixels.to(model.device, self.dtype))[0]).float()
        patches = model.layer_norm(tokens[0, 1:] * tokens[0, :1])

        head = model.class_head
        parts = (
            torch.sigmoid(model.box_head(patches) + model.box_bias.to(patches)),
            torch.nn.functional.normalize(head.dense0(patches), dim=-1).half(),
            head.logit_shift(patches)[:, 0],
            head.elu(head.logit_scale(patches))[:, 0] + 1,
        )
        return _Slots(*(part.cpu().numpy() for part in parts))

    @torch.inference_mode()
    def words(self, name: str) -> Array:
        text = self.processor(text=[f"a photo of a {name}"], truncation=True, return_tensors="pt")
        features = self.model.owlvit.get_text_features(**text.to(self.model.device)).pooler_output
        return torch.nn.functional.normalize(features[0], dim=-1).cpu().numpy()


_network = kept()(_Network)
