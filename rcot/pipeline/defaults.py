"""Settings for training without a params.yaml, chosen to suit the recipe and the base model."""

import math
import os
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from rcot.recipes.base import Recipe
from rcot.recipes.tracks import BLIND, TRACKS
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
from rcot.runtime.errors import InputError

SHIPPED = ("nano", "planner")  # the bases that come with rcot
EPOCHS = 3  # of SFT, and of a planner's GRPO
BATCH = 8  # samples or prompts in a step
SAMPLES = 5  # about so many come of an expression
SAMPLING = {"rollouts": 8, "temperature": 1.0, "kl": 0.0}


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
    if recipe.student is TRACKS.student:
        defaults = _for_a_planner(base, examples)
    else:
        defaults = _for_a_vlm(recipe, base, examples)
    return checked(Settings, merged(defaults, changes), "settings")


def _for_a_vlm(recipe: Recipe, base: str, examples: int) -> dict[str, Any]:
    from rcot.policy.local import saved_codec
    from rcot.policy.weights import read_config

    read_config(base)
    codec = saved_codec(base)
    view = {"frames": 8, "scan_side": 336, "keyframe_side": 672 if recipe.prompts else 336}
    if codec.frames:  # rcot trained it, so it keeps its view
        view = {
            "frames": codec.frames,
            "scan_side": math.isqrt(codec.scan_pixels),
            "keyframe_side": math.isqrt(codec.keyframe_pixels),
        }

    samples = examples * SAMPLES if recipe.prompts else examples
    lora = {"batch_size": 1, "accumulation": BATCH, "optimizer": "adamw", "lora_rank": 16}
    sft: dict[str, Any] = {"steps": math.ceil(EPOCHS * samples / BATCH), "learning_rate": 2e-4}
    grpo: dict[str, Any] = {"steps": math.ceil(samples / BATCH), "learning_rate": 1e-5}
    sft |= lora
    grpo |= lora | SAMPLING
    if codec.language == "nano":  # which is small enough to train whole
        whole = {"batch_size": BATCH, "accumulation": 1, "lora_rank": 0}
        sft |= whole | {"learning_rate": 1e-3, "optimizer": "muon"}
        grpo |= whole | {"learning_rate": 1e-4}
    return {"view": view, "sft": sft if recipe.traces else None, "grpo": grpo}


def _for_a_planner(base: str, examples: int) -> dict[str, Any]:
    from rcot.policy.tracks.planner import is_planner

    if not is_planner(base):
        raise InputError(f"{base} is not a trained planner; start from `planner`, which rcot has")
    grpo = {
        "steps": math.ceil(EPOCHS * examples / 4),
        "batch_size": 4,
        "accumulation": 1,
        "learning_rate": 2e-4,
        "optimizer": "adamw",
        "lora_rank": 16,
    }
    return {"view": BLIND.model_dump(), "sft": None, "grpo": grpo | SAMPLING}
