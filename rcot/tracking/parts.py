"""SAM2 as a few modules of tensors alone, which OpenVINO or torch can run. `bank.py` calls them.

A feature map is rows x columns x channels. It may be any rectangle of the encoder's grid, so it
comes with `places`: the index of each of its cells in the whole grid.
"""

from collections.abc import Iterator
from types import MethodType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import Sam2VideoModel, Sam2VideoProcessor
from transformers.models.sam2.modeling_sam2 import do_pool
from transformers.models.sam2_video.modeling_sam2_video import NO_OBJ_SCORE, get_1d_sine_pe

from rcot.runtime import hub
from rcot.runtime.errors import InputError
from rcot.runtime.quantize import Convertible, round_layers
from rcot.tracking.sam2 import load_config, set_input_size
from rcot.tracking.speedups import drop_waste, fit_windows


@torch.inference_mode(False)
def load_model(name: str, size: int, fitted: bool) -> Any:
    """SAM2 for an input of that side. `fitted` is for `fit_windows`."""
    config = load_config(name)
    if config.memory_attention_num_attention_heads != 1:  # as in every published SAM2
        raise InputError(f"{name} has several heads of memory attention; use exact quality")
    set_input_size(config, size)
    if fitted:
        fit_windows(config)
    model = hub.load_model(Sam2VideoModel, name, config=config, dtype=torch.float32)
    drop_waste(model)
    return model.requires_grad_(False).to(memory_format=torch.channels_last)


class Encoder(Convertible):
    """A square RGB picture in; its features out, and the two finer maps for the decoder."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        processor = hub.load(Sam2VideoProcessor, model.name_or_path).video_processor
        self.mean = nn.Buffer(torch.tensor(processor.image_mean))
        self.std = nn.Buffer(torch.tensor(processor.image_std))

    def round(self) -> None:
        for block in self.model.vision_encoder.backbone.blocks:
            block.attn.forward = MethodType(_rounded_attention, block.attn)
            round_layers(block)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pixels = (picture[None] / 255 - self.mean) / self.std
        levels = self.model.get_image_features(pixels.permute(0, 3, 1, 2)).fpn_hidden_states
        sizes = self.model.backbone_feature_sizes
        pairs = zip(levels, sizes, strict=True)
        finest, fine, features = (level.reshape(*size, -1) for level, size in pairs)
        return features, fine, finest


def _rounded_attention(self: Any, hidden_states: Tensor, **_: Any) -> Any:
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


class Recall(Convertible):
    """Memory attention: the features, as they are in the light of one object's memories.

    A row of `memories` is one cell of an earlier frame. Its slot is how many frames earlier that
    was, or 0 for a keyframe. A pointer's age is the same count, over the most that it can be.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.memory_attention
        self.project_age = model.temporal_positional_encoding_projection_layer
        self.uses_age = model.config.enable_temporal_pos_encoding_for_object_pointers
        self.at_slot = nn.Buffer(model.memory_temporal_positional_encoding[:, 0, 0].roll(1, 0))

        grid = model.backbone_feature_sizes[-1]
        where = (model.device, model.dtype)
        at_place = model.vision_encoder.neck.position_encoding((1, model.hidden_dim, *grid), *where)
        memory_at_place = model.memory_encoder.position_encoding((1, model.mem_dim, *grid), *where)
        self.at_place = nn.Buffer(_rows(at_place))
        self.memory_at_place = nn.Buffer(_rows(memory_at_place))

        # RoPE turns pairs of channels. Here the pairs' members are in two halves, not side by side.
        cos, sin = self.stock.rotary_emb(at_place, self.stock.position_ids)
        self.turns = nn.Buffer(torch.cat([cos, sin])[..., ::2].contiguous())
        for layer in self.stock.layers:
            for attention in (layer.self_attn, layer.cross_attn_image):
                for projection in (attention.q_proj, attention.k_proj):
                    order = torch.arange(projection.out_features).view(-1, 2).T.flatten()
                    projection.weight.data = projection.weight[order]
                    projection.bias.data = projection.bias[order]

    def round(self) -> None:
        round_layers(self.stock)

    def forward(
        self,
        features: Tensor,
        places: Tensor,
        memories: Tensor,
        memory_places: Tensor,
        slots: Tensor,
        pointers: Tensor,
        ages: Tensor,
    ) -> tuple[Tensor]:
        tokens = (features + 0.1 * self.at_place[places]).flatten(0, 1)
        turns = self.turns[:, places.flatten()]

        # A pointer is cut into pieces as wide as a memory. It has no place, so it is not turned.
        width = self.at_slot.shape[1]
        pieces = pointers.reshape(-1, self.at_place.shape[1] // width, width)
        piece_keys = pieces
        if self.uses_age:
            at_age = self.project_age(get_1d_sine_pe(ages, self.at_place.shape[1]))
            piece_keys = pieces + at_age[:, None]
        memory_keys = memories + self.memory_at_place[memory_places] + self.at_slot[slots]
        keys = torch.cat([memory_keys, piece_keys.flatten(0, 1)])
        values = torch.cat([memories, pieces.flatten(0, 1)])
        unturned = self.turns[:, :1].expand(-1, keys.shape[0] - memories.shape[0], -1)
        key_turns = torch.cat([self.turns[:, memory_places], unturned], 1)

        for layer in self.stock.layers:
            attention = layer.self_attn
            x = layer.layer_norm1(tokens)
            query = _turned(attention.q_proj(x), turns)
            key = _turned(attention.k_proj(x), turns)
            tokens = tokens + attention.o_proj(_attend(query, key, attention.v_proj(x)))

            # Memories are mixed at their own 64 channels, and only the mixture is widened to 256.
            attention = layer.cross_attn_image
            query = _turned(attention.q_proj(layer.layer_norm2(tokens)), turns)
            key = _turned(attention.k_proj(keys), key_turns)
            tokens = tokens + attention.o_proj(attention.v_proj(_attend(query, key, values)))

            x = layer.layer_norm3(tokens)
            tokens = tokens + layer.linear2(layer.activation(layer.linear1(x)))
        return (self.stock.layer_norm(tokens).reshape(features.shape),)


def _turned(tokens: Tensor, turns: Tensor) -> Tensor:
    x, y = tokens.chunk(2, -1)
    cos = turns[0]
    sin = turns[1]
    return torch.cat([x * cos - y * sin, y * cos + x * sin], -1)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return scaled_dot_product_attention(query[None, None], key[None, None], value[None, None])[0, 0]


class Memorise(Convertible):
    """The memory encoder. `mask` is from 0 to 1, and has 16 pixels along a cell of the features."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.memory_encoder
        self.scale = model.config.sigmoid_scale_for_mem_enc
        self.bias = model.config.sigmoid_bias_for_mem_enc
        self.hidden = model.occlusion_spatial_embedding_parameter  # SAM2.0 has none

    def round(self) -> None:
        round_layers(self.stock.memory_fuser)

    def forward(self, features: Tensor, mask: Tensor, score: Tensor) -> tuple[Tensor]:
        stock = self.stock
        shrunk_mask = stock.mask_downsampler(mask[None, None] * self.scale + self.bias)
        fused = stock.memory_fuser(stock.feature_projection(_map(features)) + shrunk_mask)
        memory = _rows(stock.projection(fused))
        if self.hidden is not None:
            memory = memory + (score <= 0) * self.hidden
        return (memory,)


class Decoder(Convertible):
    """The mask decoder, for features that have been through `Recall`. It stays in fp32.

    It gives the logits of a mask with 4 pixels along a cell, the object's score, and its pointer.
    """

    ambiguous = True  # it takes the best of three masks

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stock = model.mask_decoder
        self.prompts = model.prompt_encoder
        self.point_at = model.object_pointer_proj
        self.no_pointer = model.no_object_pointer
        self.no_memory = model.no_memory_embedding
        self.shrink_mask = model.mask_downsample
        self.at_place = nn.Buffer(_rows(model.get_image_wide_positional_embeddings()))

    def forward(self, *view: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.decode(view, self.no_points(), self.no_mask())

    def no_points(self) -> Tensor:
        return self.prompts.not_a_point_embed.weight.expand(1, 1, 2, -1)

    def no_mask(self) -> Tensor:
        return self.prompts.no_mask_embed.weight.reshape(1, -1, 1, 1)

    def decode(
        self, view: tuple[Tensor, ...], sparse: Tensor, dense: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        features, fine, finest, places = view
        masks, ious, tokens, scores = self.stock(
            image_embeddings=_map(features),
            image_positional_embeddings=_map(self.at_place[places]),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=self.ambiguous,
            high_resolution_features=[_map(finest), _map(fine)],
        )
        best = ious[0, 0].argmax(keepdim=True)
        score = scores[0, 0]
        logits = torch.where(score > 0, masks[0, 0][best][0], NO_OBJ_SCORE)
        pointer = torch.where(score > 0, self.point_at(tokens[0, 0][best]), self.no_pointer)
        return logits, score, pointer[0]


class FromPoint(Decoder):
    """The decoder on a keyframe, for one point. `points` are in the encoder's pixels."""

    def forward(self, points: Tensor, labels: Tensor, *view: Tensor) -> Any:  # type: ignore[override]
        features, *rest = view
        sparse, _ = self.prompts(points[None, None], labels[None, None], None, None)
        return self.decode((features + self.no_memory, *rest), sparse, self.no_mask())


class FromPoints(FromPoint):
    """For several points. A box is two, with the labels 2 and 3."""

    ambiguous = False


class FromMask(Decoder):
    """For a mask as `Memorise` takes it. Only the pointer is of use."""

    def forward(self, mask: Tensor, *view: Tensor) -> Any:  # type: ignore[override]
        dense = self.prompts.mask_embed(self.shrink_mask(mask[None, None]))
        return self.decode(view, self.no_points(), dense)


def decoder_calls(name: str) -> Iterator[list[Any]]:
    """Two calls, which differ along every axis that may vary. No value in them matters."""
    channels = 256
    for rows, columns in [(4, 6), (8, 4)]:
        view = [
            np.ones((rows, columns, channels), np.float32),
            np.ones((2 * rows, 2 * columns, channels // 4), np.float32),
            np.ones((4 * rows, 4 * columns, channels // 8), np.float32),
            np.zeros((rows, columns), np.int64),
        ]
        if name in ("FromPoint", "FromPoints"):
            yield [np.ones((rows, 2), np.float32), np.ones(rows, np.int64), *view]
        elif name == "FromMask":
            yield [np.ones((16 * rows, 16 * columns), np.float32), *view]
        else:
            yield view


def _map(cells: Tensor) -> Tensor:
    """From rows x columns x channels to a batch of one, as convolutions take it."""
    return cells[None].permute(0, 3, 1, 2)


def _rows(batch: Tensor) -> Tensor:
    """From a batch of one to a row for each cell."""
    return batch[0].permute(1, 2, 0).flatten(0, 1)
