"""Encoding each image once, though every rollout and every pass of a GRPO step asks for it."""

import hashlib
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

KEPT = 256  # how many images' features are cached


def share_image_features(model: Any, reference: Any) -> None:
    """Give the model and any reference model one cache. For Qwen2.5-VL with a frozen encoder."""
    encode = model.model.get_image_features
    cache: dict[bytes, torch.Tensor] = {}

    @torch.no_grad()
    def cached_encode(pixel_values: torch.Tensor, image_grid_thw: torch.Tensor, **_: Any) -> Any:
        patch_counts = image_grid_thw.prod(dim=1).tolist()
        images = pixel_values.split(patch_counts)
        keys = [_key(image, grid) for image, grid in zip(images, image_grid_thw, strict=True)]

        features = {key: cache[key] for key in keys if key in cache}
        missing = {key: index for index, key in enumerate(keys) if key not in features}
        if missing:
            indices = list(missing.values())
            pixels = torch.cat([images[index] for index in indices])
            output = encode(pixels, image_grid_thw[indices])
            features.update(zip(missing, output.pooler_output, strict=True))

        # Validation runs in inference mode, whose tensors cannot be trained through.
        if not torch.is_inference_mode_enabled():
            cache.update(features)
            oldest = list(cache)[:-KEPT]
            for key in oldest:
                del cache[key]
        return BaseModelOutputWithPooling(pooler_output=tuple(features[key] for key in keys))

    model.model.get_image_features = cached_encode
    if reference is not None:
        reference.model.get_image_features = cached_encode


def _key(pixels: torch.Tensor, grid: torch.Tensor) -> bytes:
    data = pixels.contiguous().view(torch.uint8).cpu().numpy()
    return hashlib.sha256(data.data).digest() + str(grid.tolist()).encode()
