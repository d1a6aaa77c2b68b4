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
    """Sample replies to one task, and give each its rewards, advantage and token weights.

    Args:
        student: The model that replies.
        task: What it is asked.
        rubric: Grades a reply, as a recipe's `rubric` does.
        count: How many replies to sample.
        temperature: The temperature to sample at.
        weights: The settings of SDRL's token weights. Without them, every token weighs 1.

    >>> group = sample_group(student, task, recipe.rubric(student.policy), 8, temperature=1.0)
    """
    replies = student.sample_ids(task, count, temperature)
    texts = [student.chat.decode(ids) for ids in replies]
    grades = [rubric(task, text) for text in texts]
    group_advantages = advantages([sum(grade.rewards.values()) for grade in grades])
    if weights:
        right = [grade.is_right for grade in grades]
        token_weights = TokenWeigher(student, weights, temperature)(task, replies, right).weights
    else:
        token_weights = [torch.ones(len(ids)) for ids in replies]

    rollouts = []
    for index, ids in enumerate(replies):
        advantage = group_advantages[index]
        log_p = student.distributions(task, [ids], temperature)[0]
        entropies = entropy(log_p).tolist()
        # What multiplies each token's log-probability in GRPO's objective.
        coefficients = [
            weight * advantage / (count * len(ids)) for weight in token_weights[index].tolist()
        ]
        tokens = tuple(map(Token, ids, student.pieces(ids), entropies, coefficients))
        rollouts.append(Rollout(texts[index], tokens, grades[index].rewards, advantage))
    return Group(task.example.query, task.turn.step, tuple(rollouts))


def log_probabilities(
    student: TrainableModel, task: Task, rollout: Rollout, temperature: float = 1.0
) -> torch.Tensor:
    """log π(y_t | x, y_<t) for each token of the rollout, with its gradient.

    Args:
        student: The model π.
        task: The prompt x.
        rollout: The reply y, from `sample_group`.
        temperature: The temperature that it was sampled at.

    >>> log_probabilities(student, task, group.rollouts[0]).sum().backward()
    """
    ids = [token.id for token in rollout.tokens]
    log_p = student.distributions(task, [ids], temperature)[0]  # tokens x vocabulary
    return log_p[range(len(ids)), ids]
