"""SAM2's heavy parts in 8 bits, each as a module of tensors alone that OpenVINO can take."""

import functools
from collections.abc import Callable, Sequence
from types import MethodType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.sam2.modeling_sam2 import do_pool

from rcot.runtime import int8
from rcot.runtime.quantize import photographs, round_layers
from rcot.trace import Box, Target
from rcot.video import Played

if TYPE_CHECKING:
    from rcot.tracking.sam2 import Sam2Tracker


class Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        for block in model.vision_encoder.backbone.blocks:
            block.attn.forward = MethodType(_encoder_attention, block.attn)
            round_layers(block)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.model.get_image_features(pixels).fpn_hidden_states)


def _encoder_attention(self: Any, hidden_states: Tensor, **_: Any) -> Any:
    """OpenVINO converts the one in speedups.py to wrong values, with no error."""
    batch, height, width, _channels = hidden_states.shape
    query, key, value = self.qkv(hidden_states.flatten(1, 2), parts=3)
    if self.query_stride:
        query = do_pool(query.reshape(batch, height, width, -1), self.query_stride)
        (height, width), query = query.shape[1:3], query.flatten(1, 2)
    heads = (
        each.reshape(batch, each.shape[1], self.num_attention_heads, -1).transpose(1, 2)
        for each in (query, key, value)
    )
    mixed = scaled_dot_product_attention(*heads)
    return self.proj(mixed.transpose(1, 2).reshape(batch, height, width, -1))


class Recall(nn.Module):
    """Memory attention, on rows of tokens. Their `turns` are RoPE's cosines and sines."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.memory_attention
        for layer in self.stock.layers:
            for attention in (layer.self_attn, layer.cross_attn_image):
                for own in (attention.q_proj, attention.k_proj):  # RoPE's pairs, as two halves
                    order = torch.arange(own.out_features).view(-1, 2).T.flatten()
                    own.weight.data, own.bias.data = own.weight[order], own.bias[order]
        round_layers(self.stock)

    def forward(
        self, tokens: Tensor, keys: Tensor, memory: Tensor, turns: Tensor, memory_turns: Tensor
    ) -> tuple[Tensor]:
        for layer in self.stock.layers:
            own, other = layer.self_attn, layer.cross_attn_image
            x = layer.layer_norm1(tokens)
            mixed = _mix(own.q_proj(x), turns, own.k_proj(x), turns, own.v_proj(x))
            tokens = tokens + own.o_proj(mixed)
            x = other.q_proj(layer.layer_norm2(tokens))
            mixed = _mix(x, turns, other.k_proj(keys), memory_turns, memory)
            tokens = tokens + other.o_proj(other.v_proj(mixed))
            x = layer.layer_norm3(tokens)
            tokens = tokens + layer.linear2(layer.activation(layer.linear1(x)))
        return (self.stock.layer_norm(tokens),)


def _mix(query: Tensor, turns: Tensor, key: Tensor, key_turns: Tensor, value: Tensor) -> Tensor:
    def turned(tokens: Tensor, turns: Tensor) -> Tensor:
        (x, y), cos, sin = tokens.chunk(2, -1), turns[0], turns[1]
        return torch.cat([x * cos - y * sin, y * cos + x * sin], -1)

    query, key = turned(query, turns), turned(key, key_turns)
    return scaled_dot_product_attention(query[:, None], key[:, None], value[:, None])[:, 0]


class Memorise(nn.Module):
    """The memory encoder."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.memory_encoder
        round_layers(self.stock.memory_fuser)

    def forward(self, features: Tensor, mask: Tensor) -> Any:
        return type(self.stock).forward(self.stock, features, mask)[:1]


class Decoder(nn.Module):
    """For a frame with no prompt. It stays in fp32, and gains by having its steps fused."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock, self.places = model.mask_decoder, model.get_image_wide_positional_embeddings()
        self.prompts = [each.detach() for each in _no_prompt(model)]

    def forward(self, features: Tensor, *fine: Tensor) -> Any:
        stock = self.stock
        return type(stock).forward(stock, features, self.places, *self.prompts, True, list(fine))


def compile_parts(tracker: "Sam2Tracker", stock: Callable[[], "Sam2Tracker"]) -> None:
    """`stock` makes the same tracker in torch alone. One for keyframes needs only its encoder."""
    ((name, revision),), size = tracker.models.items(), tracker.model.config.image_size

    @functools.cache
    def part(kind: type) -> int8.Part:
        def make() -> tuple[nn.Module, int8.Calls]:
            if kind is not Encoder:
                return practised()[kind]
            return Encoder(stock().model), [[tracker.pixels(each)[None]] for each in photographs()]

        return int8.load(name, revision, f"{kind.__name__}-{size}", make)

    practised = functools.cache(lambda: _practise(stock(), part(Encoder)))
    _route(tracker.model, lambda kind, *inputs: part(kind)(*inputs))
    for kind in (Encoder, Memorise, Recall, Decoder) if tracker.settings.context else (Encoder,):
        part(kind)


def _practise(
    tracker: "Sam2Tracker", encode: int8.Part
) -> dict[type, tuple[nn.Module, int8.Calls]]:
    """The parts after the encoder, with what they are given in following a pan over photographs."""
    kinds = (Recall, Memorise, Decoder)
    parts: dict[type, Any] = {kind: (kind(tracker.model), []) for kind in kinds}

    def call(kind: type, *inputs: Tensor) -> Sequence[Tensor]:
        if kind is Encoder:
            return encode(*inputs)
        module, calls = parts[kind]
        calls.append(inputs)
        return module(*inputs)

    _route(tracker.model, call)
    for photo in photographs():
        video = Played(np.stack([np.roll(photo, 12 * step, axis=1) for step in range(4)]))
        box = Box(*np.tile([video.width, video.height], 2) * [0.25, 0.1, 0.75, 0.8])
        tracker.track(video, {0: {1: Target(box)}})
    return parts


def _route(model: Any, call: Callable[..., Sequence[Tensor]]) -> None:
    """Have the model's own steps go through `call(kind, *inputs)`."""
    attention, decode = model.memory_attention, model.mask_decoder.forward
    grid, options = model.backbone_feature_sizes[-1], (model.device, model.dtype)
    places = model.vision_encoder.neck.position_encoding((1, model.hidden_dim, *grid), *options)
    memory_places = model.memory_encoder.position_encoding((1, model.mem_dim, *grid), *options)
    turns = torch.stack(attention.rotary_emb(places, attention.position_ids))[..., ::2]
    unturned = torch.tensor([1.0, 0.0]).view(2, 1, 1, 1)  # an object pointer has no place

    def encode(pixels: Tensor, **_: Any) -> Any:
        last = [places.flatten(2).permute(2, 0, 1)]  # SAM2 uses no other level's
        return SimpleNamespace(fpn_hidden_states=call(Encoder, pixels), fpn_position_encoding=last)

    def recall(memory: Tensor, num_object_pointer_tokens: int, **given: Tensor) -> Tensor:
        features, keys = (
            given["current_vision_features"],
            memory + given["memory_posision_embeddings"],
        )
        tokens = features + 0.1 * given["current_vision_position_embeddings"]
        frames = (len(memory) - num_object_pointer_tokens) // len(tokens)
        pointers = unturned.expand(2, 1, num_object_pointer_tokens, turns.shape[-1])
        rows = (each.transpose(0, 1) for each in (tokens, keys, memory))
        return call(Recall, *rows, turns, torch.cat([*[turns] * frames, pointers], 2))[0][None]

    def memorise(features: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        each = [call(Memorise, features[:1], mask[None])[0] for mask in masks]
        return torch.cat(each), memory_places.expand(len(masks), -1, -1, -1)

    def decoder(**given: Any) -> Any:
        prompts = given["sparse_prompt_embeddings"], given["dense_prompt_embeddings"]
        if not all(map(torch.equal, prompts, blank)):
            return decode(**given)
        return call(Decoder, given["image_embeddings"], *given["high_resolution_features"])

    blank = _no_prompt(model)
    model.get_image_features, attention.forward = encode, recall
    model.memory_encoder.forward, model.mask_decoder.forward = memorise, decoder


def _no_prompt(model: Any) -> tuple[Tensor, Tensor]:
    nowhere = torch.zeros(1, 1, 1, 2), -torch.ones(1, 1, 1, dtype=torch.int32)
    return model.prompt_encoder(*nowhere, None, None)
