"""8-bit quantisation: measure what a layer is given, then round that and its weights."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from rcot.runtime import hub
from rcot.runtime.int8 import Calls

SMALLEST = 8  # the fewest input channels; this leaves out the pixels, and depthwise convolutions


class Convertible(nn.Module):
    """A module that takes and gives only tensors."""

    def round(self) -> None:
        """Mark the layers that may run in 8 bits. The others stay in fp32."""


class Rounded(nn.Module):
    """A linear layer or a convolution. It measures its input until `fix`, and then rounds it."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        self.layer = layer
        self.is_measuring = True
        self.seen: list[Tensor] = []  # each input's least and greatest value, by channel
        self.gain: Tensor | None = None  # by which each input channel is scaled before rounding
        self.grid: tuple[float, int] | None = None  # the step, and the integer that means 0

    def forward(self, x: Tensor, parts: int = 1) -> Any:
        """With `parts`, the outputs come as so many tensors, which saves splitting them."""
        layer = self.layer
        if isinstance(layer, nn.Conv2d):
            return layer._conv_forward(self._take(x), self._round(layer.weight), layer.bias)
        pieces = zip(layer.weight.chunk(parts), layer.bias.chunk(parts), strict=True)
        rows = self._take(x.flatten(0, -2))  # OpenVINO is quickest with a plain matrix
        outputs = []
        for weight, bias in pieces:
            outputs.append(linear(rows, self._round(weight), bias).reshape(*x.shape[:-1], -1))
        return outputs if parts > 1 else outputs[0]

    def fix(self) -> None:
        """Set the grid to which the input is rounded.

        A linear layer first moves some of its input channels' unevenness into its weights, as in
        SmoothQuant.
        """
        seen = torch.stack(self.seen)
        weight = self.layer.weight
        if isinstance(self.layer, nn.Linear):
            self.gain = ((weight.abs().amax(0) + 1e-4) / (seen.abs().amax(0) + 1e-2)).sqrt()
            weight /= self.gain
            seen *= self.gain
        low = min(float(seen.min()), 0)
        high = max(float(seen.max()), 1e-6)
        step = (high - low) / 255
        self.grid = (step, round(-low / step))

    def _take(self, x: Tensor) -> Tensor:
        """Measure the input, or round it once the grid is set."""
        if self.is_measuring:
            self.seen += x.movedim(1, -1).flatten(0, -2).aminmax(dim=0)
        if self.grid is None:
            return x
        if self.gain is not None:
            x = x * self.gain
        return torch.fake_quantize_per_tensor_affine(x, *self.grid, 0, 255)

    def _round(self, weight: Tensor) -> Tensor:
        if self.grid is None:
            return weight
        # Going through a list makes the steps constants of the traced graph.
        steps = torch.tensor((weight.flatten(1).abs().amax(1) / 127 + 1e-12).tolist())
        zeros = torch.tensor([0] * len(steps), dtype=torch.int32)
        return torch.fake_quantize_per_channel_affine(weight, steps, zeros, 0, -127, 127)


class RoundedByRow(Rounded):
    """A linear layer that rounds each token on a grid of its own, set by its largest value.

    In a deep transformer a few tokens are far larger than the rest. One grid for all of them
    would round the rest away.
    """

    def forward(self, x: Tensor, parts: int = 1) -> Tensor:
        rows = x.flatten(0, -2)
        if self.gain is None:
            self._take(rows)
            return self.layer(x)
        rows = rows * self.gain
        peaks = rows.abs().amax(1, keepdim=True) + 1e-6
        rounded = torch.fake_quantize_per_tensor_affine(rows / peaks, 1 / 127, 0, -128, 127)
        outputs = linear(rounded, self._round(self.layer.weight)) * peaks
        if self.layer.bias is not None:
            outputs = outputs + self.layer.bias
        return outputs.reshape(*x.shape[:-1], -1)


def round_layers(module: nn.Module, kind: type[Rounded] = Rounded) -> None:
    """Mark every wide layer within this module for 8 bits."""
    for parent in list(module.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.weight.shape[1] >= SMALLEST:
                setattr(parent, name, kind(layer))


@torch.inference_mode(False)
@torch.no_grad()
def convert(
    openvino: Any, build: Callable[[], Convertible], typical: Callable[[], Calls], in_8_bits: bool
) -> Any:
    """OpenVINO's model of the module that `build` makes, calibrated on some `typical` calls."""
    module = build()
    module.round()
    calls = [[torch.tensor(each) for each in call] for call in typical()]
    for call in calls:
        module(*call)
    example = tuple(each.clone() for each in calls[0])
    for layer in module.modules():
        if isinstance(layer, Rounded):
            layer.is_measuring = False
            if in_8_bits and layer.seen:
                layer.fix()
    shapes = [_shape(tensors) for tensors in zip(*calls, strict=True)]
    # Tracing warns that its result holds only for inputs with these numbers of axes.
    with hub.quietly(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(module.eval(), example, check_trace=False)
        return openvino.convert_model(traced, input=shapes, example_input=example)


def _shape(tensors: Sequence[Tensor]) -> list[int]:
    """The shape that the tensors share, with -1 for each axis on which they differ."""
    sizes_by_axis = zip(*(tensor.shape for tensor in tensors), strict=True)
    return [sizes[0] if len(set(sizes)) == 1 else -1 for sizes in sizes_by_axis]
