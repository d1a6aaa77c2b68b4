"""One stage of training as a value. The stages, `run_variants` and `finetune` all train by it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from rcot.pipeline.defaults import choose_settings, find_base
from rcot.pipeline.done import is_done, mark_done
from rcot.policy import forget_policy
from rcot.recipes.base import Recipe
from rcot.runtime import areas
from rcot.runtime.config import ONE_PROCESS, Compute, Rl, Training, View
from rcot.runtime.fingerprint import fingerprint
from rcot.runtime.processes import in_processes
from rcot.runtime.revisions import identify


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What a recipe makes of a model. Nothing is trained until `train` or `run_variants` asks.

    Args:
        recipe: The rewards, and the form of a reply.
        settings: GRPO's if they have rollouts, and otherwise SFT's.
        data: As for `Recipe.sft` or `Recipe.grpo`.
        start: A hub name, a folder or another `Model`.
        view: The number and size of the frames that the model sees.
        seed: Of the data's order, and of the rollouts.
        mix: Each dataset's share of the steps.
        check: Scores the policy as GRPO goes.
        compute: The hardware to use. It does not change the result.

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

    @staticmethod
    def grpo(
        recipe: Recipe, examples: Sequence[Any], start: str | os.PathLike[str], **settings: Any
    ) -> "Model":
        """GRPO with the defaults of `rcot train`, so that it needs no params.yaml.

        Args:
            recipe: The rewards, and the form of a reply.
            examples: Expressions or questions.
            start: A hub name, a folder, or `nano` or `planner`, which come with rcot.
            settings: Any of those that a `grpo` section has, where the default will not do.

        >>> plain = Model.grpo(RCOT_SEG, train, "nano", steps=40)
        """
        start = find_base(start)
        chosen = choose_settings(recipe, start, len(examples), {"grpo": settings})
        assert chosen.grpo
        return Model(recipe, chosen.grpo, examples, start, chosen.view)

    def but(self, **changes: Any) -> "Model":
        """A copy with other values."""
        return replace(self, **changes)

    def then(self, settings: Training, data: Sequence[Any], **changes: Any) -> "Model":
        """The next stage, which starts from this one."""
        return self.but(settings=settings, data=data, start=self, **changes)

    @property
    def sequences(self) -> int:
        """The samples and rollouts that it is trained on, with those of the stages before it."""
        earlier = self.start.sequences if isinstance(self.start, Model) else 0
        return earlier + self.settings.sequences

    def train(self, folder: str | os.PathLike[str]) -> None:
        """Train into `folder`, or resume there. Any earlier stage goes in its `start/`.

        Nothing is done if the folder holds this model already.
        """
        folder = Path(folder)
        if isinstance(self.start, Model):
            self.start.train(folder / "start")
            self.but(start=folder / "start").train(folder)
            return
        key = self.key()
        if is_done(folder, key):
            return
        forget_policy()
        arguments = {"start": str(self.start), "folder": folder, "compute": self.compute}
        if self.check:
            arguments["check"] = self.check
        in_processes(self.compute.processes, self._trainer(), **arguments)
        mark_done(folder, key)

    def key(self) -> str:
        """A hash of all that decides its weights."""
        return fingerprint(self.but(check=None))

    def __fingerprint__(self) -> object:
        start = self.start if isinstance(self.start, Model) else identify(self.start)
        return areas.DATA, areas.TRAINING, self._trainer(), start, self.check

    def __repr__(self) -> str:
        kind = "GRPO" if isinstance(self.settings, Rl) else "SFT"
        return (
            f"Model({self.recipe.name}, {self.settings.steps} steps of {kind}, from {self.start!r})"
        )

    def _trainer(self) -> partial[Any]:
        is_sft = not isinstance(self.settings, Rl)
        trainer = self.recipe.trainer(self.data, self.settings, self.view, is_sft)
        return partial(trainer, seed=self.seed, weights=self.mix)
