"""The learned model of the steps that are measured from boxes. `rcot.train.motion` trains it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from scipy.special import ndtr, softmax

from rcot.policy.tracks.features import CLOCK
from rcot.policy.tracks.plan import EVENTS, RANKS
from rcot.policy.tracks.scene import Array
from rcot.runtime.errors import InputError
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
DILATIONS = (1, 2, 4)

Layers = dict[str, Array]  # the weights of one temporal convolutional network, by name


class Motion(NamedTuple):
    """Everything that is learned about boxes. `rcot.train.motion_model` describes the parts."""

    alone: Layers
    together: Layers
    sharpness: Array


def read(layers: Layers, inputs: Array) -> tuple[Array, Array]:
    """From stretches x times x inputs: the network's outputs, and the time of each.

    A time of 0 is a stretch's start, and 1 is its end.
    """

    def linear(name: str, given: Array) -> Array:
        return np.tensordot(given, layers[f"{name}.weight"].T, 1) + layers[f"{name}.bias"]

    count, samples, width = inputs.shape
    hidden = np.maximum(linear("embed", inputs.reshape(count, samples // 2, 2 * width)), 0)
    for index, dilation in enumerate(DILATIONS):
        padded = np.pad(hidden, [(0, 0), (dilation, dilation), (0, 0)])
        window = [padded[:, : -2 * dilation], hidden, padded[:, 2 * dilation :]]
        hidden = hidden + np.maximum(linear(f"layers.{index}", np.concatenate(window, -1)), 0)

    summary = np.concatenate([hidden.mean(1), hidden.max(1), hidden[:, 0], hidden[:, -1]], -1)
    summary = summary - summary.mean(-1, keepdims=True)
    summary = summary / np.sqrt(summary.var(-1, keepdims=True) + 1e-5)
    summary = summary * layers["whether.0.weight"] + layers["whether.0.bias"]
    for name in ("whether.1", "whether.3"):
        summary = linear(name, summary)
        summary = summary * ndtr(summary)  # GELU
    outputs = linear("whether.5", summary)

    time_logits = linear("when", hidden).reshape(count, samples, outputs.shape[1])
    # Doubled logits favour the likeliest time, or the mean of two jumps would lie between them.
    return outputs, softmax(2 * time_logits.transpose(0, 2, 1), axis=-1) @ CLOCK


@kept(most=2)
def load_motion(path: Path) -> Motion:
    """The model that `MotionModel.save` wrote.

    >>> model = load_motion(SHIPPED)
    """
    try:
        with safe_open(path, "np") as file:
            version = (file.metadata() or {}).get("format")
            weights = file.get_tensors()
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: not a motion model ({error})") from error
    if version != FORMAT:
        raise InputError(f"{path}: motion model format {version!r}, but this rcot reads {FORMAT}")

    networks: dict[str, Layers] = {"alone": {}, "together": {}}
    for key, weight in weights.items():
        network, _, name = key.partition(".")
        if name:
            networks[network][name] = weight
    return Motion(networks["alone"], networks["together"], weights["sharpness"])
