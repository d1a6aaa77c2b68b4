"""The fitted weights that turn what is measured of a track into probabilities.

A *cue* is one measurement, such as a track's size or how well a crop of it matches some words.
The cue named "1" is always 1, so its weight is the intercept. rcot/train/weights.py fits them.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, FiniteFloat

from rcot.policy.tracks import network
from rcot.policy.tracks.scene import Array
from rcot.runtime.io import read_json, validate, write_bytes
from rcot.runtime.keeping import kept

FILE = "rcot_weights.json"

Cues = dict[str, Array]  # by name, a value for each track; NaN where it was not measured
Table = dict[str, FiniteFloat]  # a weight for each cue
Value = TypeVar("Value", float, Array)


class Weights(BaseModel):
    """Three linear models, and two thresholds."""

    format: Literal[1] = 1
    choice: Table  # gives each track's score; their softmax says which is the target
    presence: dict[str, Table]  # for each kind of check, the log-odds that the target passes it
    confidence: Table  # the log-odds that the chosen tracks are the right ones
    absent_below: FiniteFloat  # the probability of presence under which the outcome is `absent`
    sure_above: FiniteFloat  # the confidence over which it is a plain `found`
    motion: Path = Field(network.SHIPPED, exclude=True)  # the model of the steps that boxes show

    @staticmethod
    def load(folder: Path) -> "Weights":
        """The folder may also have a model of motion of its own."""
        weights = validate(read_json(folder / FILE, dict), Weights, str(folder / FILE))
        if (folder / network.SHIPPED.name).exists():
            weights.motion = folder / network.SHIPPED.name
        return weights

    @property
    def fingerprint(self) -> str:
        content = self.model_dump_json().encode() + self.motion.read_bytes()
        return hashlib.sha256(content).hexdigest()[:12]

    def save(self, folder: Path) -> None:
        write_bytes(folder / FILE, (self.model_dump_json(indent=1) + "\n").encode())


@kept()
def shipped_weights() -> Weights:
    return Weights.load(network.SHIPPED.parent)


def weighted(table: Table, cues: Mapping[str, Value]) -> Value | float:
    """The weighted sum. A cue that the fit never met has no weight."""
    return sum((table.get(name, 0.0) * value for name, value in cues.items()), 0.0)
