"""SAM2 with less work. tests/test_tracking.py holds it to the stock result."""

import functools
from types import MethodType
from typing import Any

import torch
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


def reorder(model: Any) -> None:
    """The same sums in a cheaper order, which changes their rounding."""
    model.to(memory_format=torch.channels_last)
    for layer in model.memory_attention.layers:
        for attention in (layer.self_attn, layer.cross_attn_image):
            if attention.num_attention_heads == 1:  # as in every published SAM2
                attention.forward = MethodType(_memory_attention, attention)


def _memory_attention(
    self: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    position_embeddings: tuple[Tensor, Tensor],
    num_k_exclude_rope: int = 0,
) -> tuple[Tensor, None]:
    """Memories are mixed at their own 64 channels, and only the mixture is widened to 256."""
    cos, sin = (each[0, :, ::2].float() for each in position_embeddings)  # no complex bf16
    turns = torch.complex(cos, sin)
    query = self.q_proj(query)
    key = self.k_proj(key)
    # Object pointers have no place. This is a view of the other keys, so `key` changes with it.
    placed = key[..., : key.shape[-2] - num_k_exclude_rope, :]
    query.copy_(_turned(query, turns))
    placed.copy_(_turned(placed, turns))
    weights = (query * self.scaling @ key.mT).softmax(-1)
    return self.o_proj(self.v_proj(weights @ value)), None


def _turned(tokens: Tensor, turns: Tensor) -> Tensor:
    """RoPE as one complex product. `tokens` may hold several frames."""
    pairs = torch.view_as_complex(tokens.float().reshape(-1, *turns.shape, 2))
    return torch.view_as_real(pairs * turns).view(tokens.shape)
