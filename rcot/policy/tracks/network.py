"""The learned model of the steps that are measured from boxes. `rcot.train.motion` trains it."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from rcot.policy.tracks.features import CLOCK
from rcot.policy.tracks.plan import EVENTS, RANKS
from rcot.policy.tracks.scene import Array
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_bytes
from rcot.runtime.keeping import kept

SHIPPED = Path(__file__).parents[2] / "models" / "motion.safetensors"
FORMAT = "2"  # raise it when the inputs, the outputs or the layers change

# What each network gives. The last is the log of a length in bodies, and the rest are logits.
ALONE = (*EVENTS, "distance")
TOGETHER = (
    *("crosses", "in front of", "joins", "leaves", "with", "leads", "ahead", "opposes", "on"),
    *("left of", "gap"),
)
CONTESTS = (*RANKS, "time", "gap")  # the measures by which one track can beat another
WIDTH = 64


class Reader(nn.Module):
    """A temporal convolutional network, which says whether each thing happens, and when."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(2 * inputs, WIDTH)  # two samples at a time, which halves the work
        self.dilations = (1, 2, 4)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in self.dilations)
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
        for dilation, layer in zip(self.dilations, self.layers, strict=True):
            padded = nn.functional.pad(hidden, (0, 0, dilation, dilation))
            window = [padded[:, : -2 * dilation], hidden, padded[:, 2 * dilation :]]
            hidden = hidden + layer(torch.cat(window, dim=-1)).relu()
        summary = [hidden.mean(dim=1), hidden.amax(dim=1), hidden[:, 0], hidden[:, -1]]
        outputs = self.whether(torch.cat(summary, dim=-1))
        time_logits = self.when(hidden).reshape(count, samples, outputs.shape[1])
        return outputs, time_logits.transpose(1, 2)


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


@torch.no_grad()
def read(reader: Reader, inputs: Array) -> tuple[Array, Array]:
    """The reader's outputs, and the time of each, where 0 is a stretch's start and 1 its end."""
    outputs, time_logits = reader(torch.from_numpy(inputs))
    # Doubled logits favour the likeliest time, or the mean of two jumps would lie between them.
    return outputs.numpy(), torch.softmax(2 * time_logits, dim=-1).numpy() @ CLOCK


@kept(most=2)
def load_motion(path: Path) -> MotionModel:
    """The model that `MotionModel.save` wrote.

    >>> model = load_motion(SHIPPED)
    """
    try:
        with safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get("format")
            weights = file.get_tensors()
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: not a motion model ({error})") from error
    if version != FORMAT:
        raise InputError(f"{path}: motion model format {version!r}, but this rcot reads {FORMAT}")
    with torch.device("meta"):  # random initial weights would change a seeded run's next numbers
        model = MotionModel()
    model.load_state_dict(weights, assign=True)
    return model.requires_grad_(False)
