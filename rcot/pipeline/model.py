"""One stage of training as a value, which knows whether a folder already holds its result."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rcot.policy import forget_policy
from rcot.recipes.base import Recipe
from rcot.runtime.config import ONE_PROCESS, Compute, Rl, Training, View
from rcot.runtime.fingerprint import digest, fingerprint
from rcot.runtime.io import read_json, write_json
from rcot.runtime.processes import in_processes

RECORD = ".rcot-training.json"  # in a model's folder, written last


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `recipe` makes of the model `start`: by GRPO if `settings` has rollouts, or by SFT.

    `data` is as for `Recipe.sft` or `Recipe.grpo`. `start` is a hub name, a folder or another
    `Model`. `mix` gives each dataset's share of the steps, and `check` scores GRPO as it goes.

    >>> sft = Model(RCOT_SEG, params.sft, samples, "reports/checkpoints/base", params.view)
    >>> full = sft.then(params.grpo, expressions)
    """

    recipe: Recipe
    settings: Training
    data: Sequence[Any]
    start: "Model | str | Path"
    view: View
    seed: int = 0
    mix: Mapping[str, float] | None = None
    check: Callable[[Any], dict[str, float]] | None = None
    compute: Compute = ONE_PROCESS

    def but(self, **changes: Any) -> "Model":
        """A copy with other values."""
        return replace(self, **changes)

    def then(self, settings: Training, data: Sequence[Any], **changes: Any) -> "Model":
        """The next stage, which starts from this one."""
        return self.but(settings=settings, data=data, start=self, **changes)

    @property
    def sequences(self) -> int:
        """The samples and rollouts that it is trained on, with those of the stages before it."""
        return self.settings.sequences + getattr(self.start, "sequences", 0)

    def train(self, folder: Path) -> None:
        """Train into `folder`, or resume there. Any earlier stage goes in its `start/`."""
        if isinstance(self.start, Model):
            self.start.train(folder / "start")
            return self.but(start=folder / "start").train(folder)
        if trained_key(folder) != (key := self.key()):
            forget_policy()
            checked = {"check": self.check} if self.check else {}
            where = {"start": str(self.start), "folder": folder, "compute": self.compute}
            in_processes(self.compute.processes, self._trainer(), **where, **checked)
            write_json(folder / RECORD, {"key": key})

    def key(self) -> str:
        """A hash of the data, settings, code and starting weights that decide its weights."""
        return fingerprint(self.but(check=None))

    def __fingerprint__(self) -> object:
        start = self.start if isinstance(self.start, Model) else identify(self.start)
        return self._trainer(), start, self.check

    def __repr__(self) -> str:
        kind = "GRPO" if isinstance(self.settings, Rl) else "SFT"
        return (
            f"Model({self.recipe.name}, {self.settings.steps} steps of {kind}, from {self.start!r})"
        )

    def _trainer(self) -> partial[Any]:
        sft = not isinstance(self.settings, Rl)
        trainer = self.recipe.trainer(self.data, self.settings, self.view, sft)
        return partial(trainer, seed=self.seed, weights=self.mix)


def trained_key(folder: Path) -> str | None:
    """The `key` of the model that was trained into the folder, if one was."""
    return read_json(folder / RECORD, dict).get("key") if (folder / RECORD).is_file() else None


def identify(model: str | Path) -> str:
    """A folder is known by its files, and anything else by its name."""
    return digest([Path(model)]) if os.path.isdir(model) else str(model)
