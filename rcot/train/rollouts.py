"""One GRPO group, outside the trainer, so that each part of a step can be looked at."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import GenerationConfig

from rcot.policy.custom import usual_frames
from rcot.render.group import Group, Rollout, Token
from rcot.rewards import advantages
from rcot.runtime.config import Weights
from rcot.train.episodes import FinishedEpisode
from rcot.train.model import TrainableModel
from rcot.train.passes import Passes
from rcot.train.playing import play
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


def sample_episodes(
    student: TrainableModel, recipe: Any, example: Any, count: int, temperature: float = 1.0
) -> list[FinishedEpisode]:
    """A group of whole episodes on one example, as GRPO samples them.

    Args:
        student: The model that replies.
        recipe: A `Recipe` that has `episodes`. Its `judge_episode` gives their rewards.
        example: An expression or a question.
        count: How many episodes to run.
        temperature: The temperature to sample at.

    >>> group = sample_episodes(student, recipe, expression, 8)
    """
    config = GenerationConfig(
        do_sample=True,
        temperature=temperature,
        top_k=0,
        top_p=1.0,
        max_new_tokens=student.policy.max_new_tokens,
        suppress_tokens=student.banned_tokens,
        eos_token_id=sorted(student.chat.end_tokens),
        pad_token_id=student.chat.tokenizer.pad_token_id,
    )
    tasks = recipe.episode_tasks([example], usual_frames(student.policy)) * count
    return play(Passes(student), student.model, config, tasks, recipe.loop, recipe.episodes)


def episode_log_probabilities(
    student: TrainableModel, episode: FinishedEpisode, temperature: float = 1.0
) -> torch.Tensor:
    """As `log_probabilities`, for the tokens of all an episode's replies, each after its prompt.

    >>> episode_log_probabilities(student, group[0]).sum().backward()
    """
    by_reply = []
    for reply in episode.replies:
        (log_p,) = student.distributions_after(reply.prompt.inputs, [reply.ids], temperature)
        by_reply.append(log_p[range(len(reply.ids)), list(reply.ids)])
    return torch.cat(by_reply)
