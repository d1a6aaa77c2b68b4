"""RCoT-Seg: one model learns every step of the loop in aks.py, by SFT and then GRPO."""

from functools import partial

from rcot import aks
from rcot.recipes.base import Recipe
from rcot.recipes.rcot_seg.prompts import make_prompts
from rcot.recipes.rcot_seg.rewards import description_reward, targets_reward
from rcot.recipes.rcot_seg.traces import write_traces
from rcot.runtime.config import Grpo
from rcot.train.rubric import Reward, accuracy_reward, format_reward

RCOT_SEG = Recipe(
    "rcot-seg",
    rewards={
        "format": Reward(format_reward),
        "keyframe": Reward(accuracy_reward, steps=("scan", "reselect")),
        "description": Reward(description_reward, steps=("scan",)),
        "answer": Reward(accuracy_reward, steps=("verify",)),
        "targets": Reward(targets_reward, steps=("ground",)),
    },
    traces=write_traces,
    prompts=make_prompts,
    loop=aks.locate,
)


def from_settings(settings: Grpo) -> Recipe:
    """The recipe with the choices that a `grpo` section of params.yaml makes."""
    targets = partial(targets_reward, hungarian=settings.hungarian, masks=settings.masks)
    recipe = RCOT_SEG.with_reward(targets, steps=("ground",), name="targets")
    return recipe.but(semantic=settings.semantic, weights=settings.weights)
