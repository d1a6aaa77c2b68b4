"""Encoding each image once, though every rollout and every pass of a GRPO step asks for it."""

import hashlib
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

KEPT = 256  # images


def share_image_features(model: Any, reference: Any) -> None:
    """For Qwen2.5-VL with a frozen encoder."""
    encode, kept = model.model.get_image_features, dict[bytes, torch.Tensor]()

    @torch.no_grad()
    def features(pixel_values: torch.Tensor, image_grid_thw: torch.Tensor, **_: Any) -> Any:
        images = pixel_values.split(image_grid_thw.prod(dim=1).tolist())
        keys = [_key(*pair) for pair in zip(images, image_grid_thw, strict=True)]
        found = {key: kept[key] for key in keys if key in kept}
        if new := {key: index for index, key in enumerate(keys) if key not in found}:
            indices = list(new.values())
            output = encode(torch.cat([images[i] for i in indices]), image_grid_thw[indices])
            found.update(zip(new, output.pooler_output, strict=True))
        # Validation runs in inference mode, whose tensors cannot be trained through.
        if not torch.is_inference_mode_enabled():
            kept.update(found)
            for key in list(kept)[:-KEPT]:
                del kept[key]
        return BaseModelOutputWithPooling(pooler_output=tuple(found[key] for key in keys))

    for each in filter(None, (model, reference)):
        each.model.get_image_features = features


def _key(pixels: torch.Tensor, grid: torch.Tensor) -> bytes:
    data = pixels.contiguous().view(torch.uint8).cpu().numpy()
    return hashlib.sha256(data.data).digest() + str(grid.tolist()).encode()
