"""Settings for training without a params.yaml, chosen to suit the recipe and the base model."""

import os
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from rcot.recipes.base import Recipe
from rcot.runtime.config import (
    ONE_PROCESS,
    Compute,
    Rl,
    Section,
    Training,
    View,
    Whole,
    checked,
    merged,
)

SHIPPED = ("nano", "planner")  # the bases that come with rcot


class Settings(Section):
    """Each is as in params.yaml. A stage that is None is left out."""

    seed: Whole = 0
    view: View
    sft: Training | None
    grpo: Rl | None
    compute: Compute = ONE_PROCESS


def find_base(base: str | os.PathLike[str]) -> str:
    """The folder of a model that comes with rcot; any other folder or hub name as it is."""
    base = os.path.expanduser(base)
    if base in SHIPPED and not os.path.isdir(base):
        return str(files("rcot") / "models" / base)
    return base


def choose_settings(
    recipe: Recipe, base: str, examples: int, changes: Mapping[str, Any]
) -> Settings:
    """The defaults for so many examples, with the `changes`. A base that will not do is refused."""
    defaults = recipe.defaults(base, examples)
    if not recipe.traces:
        defaults["sft"] = None
    return checked(Settings, merged(defaults, changes), "settings")
