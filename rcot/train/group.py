"""One GRPO group, outside the trainer, so that each part of a step can be looked at."""

from collections.abc import Callable
from typing import Any

import torch

from rcot.cot.samples import AnyTask
from rcot.params import Weights
from rcot.rollouts import Group, Rollout, Token, advantages
from rcot.train.judge import is_right
from rcot.train.student import Student
from rcot.train.weighing import Weigher
from rcot.weights import entropy


@torch.no_grad()
def sample_group(
    student: Student,
    task: AnyTask,
    judge: Callable[[Any, str], dict[str, float]],
    count: int,
    temperature: float,
    weights: Weights | None = None,
) -> Group:
    """Sample `count` replies, and give each its rewards, advantage and token weights."""
    replies = student.sample_ids(task, count, temperature)
    texts = student.processor.batch_decode(replies, skip_special_tokens=True)
    rewards = [judge(task, text) for text in texts]
    gains = advantages([sum(parts.values()) for parts in rewards])
    scales = [torch.ones(len(ids)) for ids in replies]
    if weights:
        right = list(map(is_right, rewards))
        scales = Weigher(student, weights, temperature)(task, replies, right).weights
    rollouts = []
    for ids, text, parts, gain, scale in zip(replies, texts, rewards, gains, scales, strict=True):
        entropies = entropy(student.distributions(task, [ids], temperature)[0]).tolist()
        shares = (scale.double() * gain / (count * len(ids))).tolist()
        tokens = map(Token, ids, student.pieces(ids), entropies, shares)
        rollouts.append(Rollout(text, tuple(tokens), parts, gain))
    return Group(task.episode().query, task.turn.step, tuple(rollouts))


def log_probabilities(
    student: Student, task: AnyTask, rollout: Rollout, temperature: float = 1.0
) -> torch.Tensor:
    """log π(y_t | x, y_<t) for each token of the rollout, with its gradient."""
    ids = [token.id for token in rollout.tokens]
    return student.distributions(task, [ids], temperature)[0][range(len(ids)), ids]
