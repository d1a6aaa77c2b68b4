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
        height, width = query.shape[1:3]
        query = query.flatten(1, 2)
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
                for projection in (attention.q_proj, attention.k_proj):
                    # RoPE turns pairs of channels. This puts the pairs' members in two halves.
                    order = torch.arange(projection.out_features).view(-1, 2).T.flatten()
                    projection.weight.data = projection.weight[order]
                    projection.bias.data = projection.bias[order]
        round_layers(self.stock)

    def forward(
        self, tokens: Tensor, keys: Tensor, memory: Tensor, turns: Tensor, memory_turns: Tensor
    ) -> tuple[Tensor]:
        for layer in self.stock.layers:
            self_attn = layer.self_attn
            x = layer.layer_norm1(tokens)
            query = self_attn.q_proj(x)
            key = self_attn.k_proj(x)
            mixed = _mix(query, turns, key, turns, self_attn.v_proj(x))
            tokens = tokens + self_attn.o_proj(mixed)

            cross_attn = layer.cross_attn_image
            query = cross_attn.q_proj(layer.layer_norm2(tokens))
            mixed = _mix(query, turns, cross_attn.k_proj(keys), memory_turns, memory)
            tokens = tokens + cross_attn.o_proj(cross_attn.v_proj(mixed))

            x = layer.layer_norm3(tokens)
            tokens = tokens + layer.linear2(layer.activation(layer.linear1(x)))
        return (self.stock.layer_norm(tokens),)


def _mix(query: Tensor, turns: Tensor, key: Tensor, key_turns: Tensor, value: Tensor) -> Tensor:
    """Attention with one head, after RoPE."""

    def turned(tokens: Tensor, turns: Tensor) -> Tensor:
        x, y = tokens.chunk(2, -1)
        cos = turns[0]
        sin = turns[1]
        return torch.cat([x * cos - y * sin, y * cos + x * sin], -1)

    query = turned(query, turns)
    key = turned(key, key_turns)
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
    """The mask decoder, for a frame with no prompt. It stays in fp32, and gains by having its
    steps fused."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.mask_decoder
        self.places = model.get_image_wide_positional_embeddings()
        self.prompts = [each.detach() for each in _no_prompt(model)]

    def forward(self, features: Tensor, *fine: Tensor) -> Any:
        stock = self.stock
        return type(stock).forward(stock, features, self.places, *self.prompts, True, list(fine))


def compile_parts(model: Any, tracker: "Sam2Tracker", stock: Callable[[], "Sam2Tracker"]) -> None:
    """Have OpenVINO run the model's heavy parts. `stock` makes the same tracker in torch alone.

    A tracker that is only for keyframes needs only its encoder.
    """
    ((name, revision),) = tracker.models.items()
    size = tracker.config.image_size

    @functools.cache
    def part(kind: type) -> int8.Part:
        def make() -> tuple[nn.Module, int8.Calls]:
            if kind is not Encoder:
                return practised()[kind]
            encoder = Encoder(stock().model)
            calls = [[tracker.pixels(photo)[None]] for photo in photographs()]
            return encoder, calls

        return int8.load(name, revision, f"{kind.__name__}-{size}", make)

    @functools.cache
    def practised() -> dict[type, tuple[nn.Module, int8.Calls]]:
        return _practise(stock(), part(Encoder))

    _route(model, lambda kind, *inputs: part(kind)(*inputs))
    part(Encoder)
    if tracker.settings.memories:  # or it is only for keyframes
        for kind in (Memorise, Recall, Decoder):
            part(kind)


def _practise(
    tracker: "Sam2Tracker", encode: int8.Part
) -> dict[type, tuple[nn.Module, int8.Calls]]:
    """The parts after the encoder, each with the inputs that it got while tracking a pan over
    some photographs."""
    kinds = (Recall, Memorise, Decoder)
    parts: dict[type, Any] = {kind: (kind(tracker.model), []) for kind in kinds}

    def call(kind: type, *inputs: Tensor) -> Sequence[Tensor]:
        if kind is Encoder:
            return encode(*inputs)
        module, calls = parts[kind]
        calls.append(inputs)
        return module(*inputs)

    _route(tracker.model, call)
    tracker.about = None  # it must really track, and these masks are not the stock ones
    for photo in photographs():
        video = Played(np.stack([np.roll(photo, 12 * step, axis=1) for step in range(4)]))
        box = Box(*np.tile([video.width, video.height], 2) * [0.25, 0.1, 0.75, 0.8])
        tracker.track(video, {0: {1: Target(box)}})
    return parts


def _route(model: Any, call: Callable[..., Sequence[Tensor]]) -> None:
    """Have the model's own steps go through `call(kind, *inputs)`."""
    attention = model.memory_attention
    stock_decode = model.mask_decoder.forward
    grid = model.backbone_feature_sizes[-1]
    options = (model.device, model.dtype)
    places = model.vision_encoder.neck.position_encoding((1, model.hidden_dim, *grid), *options)
    memory_places = model.memory_encoder.position_encoding((1, model.mem_dim, *grid), *options)
    turns = torch.stack(attention.rotary_emb(places, attention.position_ids))[..., ::2]
    unturned = torch.tensor([1.0, 0.0]).view(2, 1, 1, 1)  # an object pointer has no place
    no_prompt = _no_prompt(model)

    def encode(pixels: Tensor, **_: Any) -> Any:
        last = [places.flatten(2).permute(2, 0, 1)]  # SAM2 uses no other level's
        return SimpleNamespace(fpn_hidden_states=call(Encoder, pixels), fpn_position_encoding=last)

    def recall(memory: Tensor, num_object_pointer_tokens: int, **given: Tensor) -> Tensor:
        features = given["current_vision_features"]
        keys = memory + given["memory_posision_embeddings"]  # as transformers spells it
        tokens = features + 0.1 * given["current_vision_position_embeddings"]
        remembered_frames = (len(memory) - num_object_pointer_tokens) // len(tokens)
        pointer_turns = unturned.expand(2, 1, num_object_pointer_tokens, turns.shape[-1])
        memory_turns = torch.cat([turns] * remembered_frames + [pointer_turns], 2)
        rows = [each.transpose(0, 1) for each in (tokens, keys, memory)]
        return call(Recall, *rows, turns, memory_turns)[0][None]

    def memorise(features: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        memories = [call(Memorise, features[:1], mask[None])[0] for mask in masks]
        return torch.cat(memories), memory_places.expand(len(masks), -1, -1, -1)

    def decode(**given: Any) -> Any:
        prompts = (given["sparse_prompt_embeddings"], given["dense_prompt_embeddings"])
        is_prompted = not all(map(torch.equal, prompts, no_prompt))
        if is_prompted:
            return stock_decode(**given)
        return call(Decoder, given["image_embeddings"], *given["high_resolution_features"])

    model.get_image_features = encode
    attention.forward = recall
    model.memory_encoder.forward = memorise
    model.mask_decoder.forward = decode


def _no_prompt(model: Any) -> tuple[Tensor, Tensor]:
    """The sparse and the dense embedding that SAM2 uses on a frame with no prompt."""
    points = torch.zeros(1, 1, 1, 2)
    labels = -torch.ones(1, 1, 1, dtype=torch.int32)
    return model.prompt_encoder(points, labels, None, None)
