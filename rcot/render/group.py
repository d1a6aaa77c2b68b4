"""A GRPO group: replies sampled for one prompt, and what each would teach."""

from dataclasses import dataclass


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
