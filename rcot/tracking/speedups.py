"""SAM2 with less work. tests/test_tracking.py holds it to the stock result."""

import functools
from types import MethodType
from typing import Any

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.sam2.modeling_sam2 import do_pool


def drop_waste(model: Any) -> None:
    """Changes that leave every bit of the output as it was."""
    backbone = model.vision_encoder.backbone
    sine = model.vision_encoder.neck.position_encoding
    # Both are the same on every frame. transformers keeps one of the four sine tables.
    backbone._get_pos_embed = functools.cache(backbone._get_pos_embed)
    sine.forward = functools.cache(sine.forward)
    for block in backbone.blocks:
        block.attn.forward = MethodType(_encoder_attention, block.attn)


def _encoder_attention(self: Any, hidden_states: Tensor, **_: Any) -> Any:
    """transformers' version also computes attention weights that it never uses."""
    batch, height, width, _channels = hidden_states.shape
    shape = (batch, height * width, 3, self.num_attention_heads, -1)
    query, key, value = self.qkv(hidden_states).reshape(shape).unbind(2)
    if self.query_stride:
        query = do_pool(query.reshape(batch, height, width, -1), self.query_stride)
        height, width = query.shape[1:3]
        query = query.reshape(batch, height * width, self.num_attention_heads, -1)
    query, key, value = (each.transpose(1, 2) for each in (query, key, value))
    mixed = scaled_dot_product_attention(query, key, value, scale=self.scale)
    return self.proj(mixed.transpose(1, 2).reshape(batch, height, width, -1))


def fit_windows(config: Any) -> None:
    """Widen the encoder's last attention windows until they tile the input with no padding."""
    backbone = config.vision_config.backbone_config
    side = config.image_size // 16
    *early, usual, _ = backbone.window_size_per_stage
    tiling = [window for window in range(usual, side) if side % window == 0 and window % 2 == 0]
    window = min(tiling, default=side)
    backbone.window_size_per_stage = [*early, window, window // 2]
