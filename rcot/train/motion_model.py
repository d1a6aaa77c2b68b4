"""The model of motion as torch trains it. `rcot.policy.tracks.network` runs it in NumPy."""

from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from rcot.policy.tracks.network import ALONE, CONTESTS, DILATIONS, FORMAT, TOGETHER, Layers
from rcot.runtime.io import write_bytes

WIDTH = 64


class Reader(nn.Module):
    """A temporal convolutional network, which says whether each thing happens, and when."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * inputs, WIDTH)  # two samples at a time, which halves the work
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.when = nn.Linear(WIDTH, 2 * outputs)
        self.whether = nn.Sequential(
            nn.LayerNorm(4 * WIDTH),
            nn.Linear(4 * WIDTH, 3 * WIDTH),
            nn.GELU(),
            nn.Linear(3 * WIDTH, 2 * WIDTH),
            nn.GELU(),
            nn.Linear(2 * WIDTH, outputs),
        )

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """From stretches x times x inputs: the outputs, and for each a logit at every time."""
        count, samples, width = inputs.shape
        hidden = self.embed(inputs.reshape(count, samples // 2, 2 * width)).relu()
        for dilation, layer in zip(DILATIONS, self.layers, strict=True):
            padded = nn.functional.pad(hidden, (0, 0, dilation, dilation))
            window = [padded[:, : -2 * dilation], hidden, padded[:, 2 * dilation :]]
            hidden = hidden + layer(torch.cat(window, dim=-1)).relu()
        summary = [hidden.mean(dim=1), hidden.amax(dim=1), hidden[:, 0], hidden[:, -1]]
        outputs = self.whether(torch.cat(summary, dim=-1))
        time_logits = self.when(hidden).reshape(count, samples, outputs.shape[1])
        return outputs, time_logits.transpose(1, 2)

    def as_arrays(self) -> Layers:
        return {name: weight.numpy() for name, weight in self.state_dict().items()}


class MotionModel(nn.Module):
    """Everything that is learned about boxes.

    Attributes:
        alone: Reads one track, and gives the outputs `ALONE`.
        together: Reads two, and gives the outputs `TOGETHER`.
        sharpness: For each of the `CONTESTS`, it turns a difference into the logit of winning.
    """

    def __init__(self) -> None:
        super().__init__()
        self.alone = Reader(54, len(ALONE))
        self.together = Reader(56, len(TOGETHER))
        self.sharpness = nn.Parameter(torch.ones(len(CONTESTS)))

    def save(self, path: Path) -> None:
        write_bytes(path, save(self.state_dict(), {"format": FORMAT}))
