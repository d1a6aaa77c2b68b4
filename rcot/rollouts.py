"""A GRPO group: replies sampled for one prompt, and what each would teach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Token:
    """`weight` multiplies its log-probability in the objective. `entropy` is in nats."""

    id: int
    text: str
    entropy: float
    weight: float


@dataclass(frozen=True)
class Rollout:
    text: str
    tokens: tuple[Token, ...]
    rewards: dict[str, float]
    advantage: float

    @property
    def reward(self) -> float:
        return sum(self.rewards.values())


@dataclass(frozen=True)
class Group:
    query: str
    step: str
    rollouts: tuple[Rollout, ...]


def advantages(rewards: Sequence[float]) -> list[float]:
    """GRPO's (r - mean) / (std + 1e-4), within one group, as trl computes it."""
    values = np.asarray(rewards, float)
    return list(map(float, (values - values.mean()) / (values.std(ddof=1) + 1e-4)))
