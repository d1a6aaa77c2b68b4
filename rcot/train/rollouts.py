"""One GRPO group, outside the trainer, so that each part of a step can be looked at."""

from collections.abc import Callable

import torch

from rcot.render.group import Group, Rollout, Token
from rcot.rewards import advantages
from rcot.runtime.config import Weights
from rcot.train.model import TrainableModel
from rcot.train.rubric import Grade
from rcot.train.task import Task
from rcot.train.token_weighting import TokenWeigher
from rcot.train.token_weights import entropy


@torch.no_grad()
def sample_group(
    student: TrainableModel,
    task: Task,
    rubric: Callable[[Task, str], Grade],
    count: int,
    temperature: float,
    weights: Weights | None = None,
) -> Group:
    """Sample `count` replies, and give each its rewards, advantage and token weights."""
    replies = student.sample_ids(task, count, temperature)
    texts = [student.chat.decode(ids) for ids in replies]
    grades = [rubric(task, text) for text in texts]
    rewards = [grade.rewards for grade in grades]
    gains = advantages([sum(parts.values()) for parts in rewards])
    scales = [torch.ones(len(ids)) for ids in replies]
    if weights:
        right = [grade.is_right for grade in grades]
        scales = TokenWeigher(student, weights, temperature)(task, replies, right).weights
    rollouts = []
    for ids, text, parts, gain, scale in zip(replies, texts, rewards, gains, scales, strict=True):
        entropies = entropy(student.distributions(task, [ids], temperature)[0]).tolist()
        shares = [weight * gain / (count * len(ids)) for weight in scale.tolist()]
        tokens = map(Token, ids, student.pieces(ids), entropies, shares)
        rollouts.append(Rollout(text, tuple(tokens), parts, gain))
    return Group(task.example.query, task.turn.step, tuple(rollouts))


def log_probabilities(
    student: TrainableModel, task: Task, rollout: Rollout, temperature: float = 1.0
) -> torch.Tensor:
    """log π(y_t | x, y_<t) for each token of the rollout, with its gradient."""
    ids = [token.id for token in rollout.tokens]
    return student.distributions(task, [ids], temperature)[0][range(len(ids)), ids]
