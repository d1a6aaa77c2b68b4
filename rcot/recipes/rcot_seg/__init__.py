"""RCoT-Seg: one model learns every step of the loop in aks.py, by SFT and then GRPO."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rcot import aks
from rcot.recipes.base import Recipe
from rcot.recipes.defaults import for_a_vlm
from rcot.recipes.rcot_seg.prompts import make_prompts, unseen
from rcot.recipes.rcot_seg.rewards import description_reward, targets_reward
from rcot.recipes.rcot_seg.traces import write_traces
from rcot.runtime.config import EpisodeSettings, Grpo, Rl
from rcot.train import episode_rewards
from rcot.train.episodes import Episodes
from rcot.train.rubric import Reward, accuracy_reward, format_reward


def _choose(expressions: Sequence[Any], settings: Rl) -> Sequence[Any]:
    """Each one is scanned before training, so take no more than the steps need."""
    return unseen(expressions, [], settings)


RCOT_SEG = Recipe(
    "rcot-seg",
    rewards={
        # A step's reward is optional, as an ablation or a small dataset may lack that step.
        "format": Reward(format_reward),
        "keyframe": Reward(accuracy_reward, steps=("scan", "reselect"), optional=True),
        "description": Reward(description_reward, steps=("scan",), optional=True),
        "answer": Reward(accuracy_reward, steps=("verify",), optional=True),
        "targets": Reward(targets_reward, steps=("ground",), optional=True),
    },
    traces=write_traces,
    prompts=make_prompts,
    loop=aks.locate,
    defaults=partial(for_a_vlm, samples_each=5, keyframe_side=672),
    choose=_choose,
)


def from_settings(settings: Grpo) -> Recipe:
    """The recipe with the choices that a `grpo` section of params.yaml makes.

    >>> recipe = from_settings(params.grpo.but(hungarian=False))
    """
    targets = partial(targets_reward, hungarian=settings.hungarian, masks=settings.masks)
    rewards = {**RCOT_SEG.rewards, "targets": Reward(targets, steps=("ground",), optional=True)}
    return RCOT_SEG.but(
        rewards=rewards,
        semantic=settings.semantic,
        weights=settings.weights,
        episodes=_episodes(settings.episodes) if settings.episodes else None,
    )


def _episodes(settings: EpisodeSettings) -> Episodes:
    rewards = {}
    for name, weight in settings.rewards.items():
        rewards[name] = Reward(getattr(episode_rewards, name), weight)
    fields = dict(settings)
    fields["rewards"] = rewards
    return Episodes(**fields)
