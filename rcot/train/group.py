"""One GRPO group, outside the trainer, so that each part of a step can be looked at."""

from collections.abc import Sequence

import torch

from rcot.cot.samples import Task
from rcot.rollouts import Group, Rollout, Token, advantages
from rcot.train.judge import Judge
from rcot.train.student import Student


@torch.no_grad()
def sample_group(
    student: Student, task: Task, judge: Judge, count: int, temperature: float
) -> Group:
    """Sample `count` replies, and give each its rewards, advantage and token weights."""
    decode = student.processor.tokenizer.decode
    replies = student.sample_ids(task, count, temperature)
    texts = [decode(ids, skip_special_tokens=True) for ids in replies]
    rewards = [judge(task, text) for text in texts]
    gains = advantages([sum(parts.values()) for parts in rewards])
    rollouts = []
    for ids, text, parts, gain in zip(replies, texts, rewards, gains, strict=True):
        entropies = torch.special.entr(_distributions(student, task, ids, temperature).exp()).sum(1)
        # A token's text depends on those before it, and a character may take several tokens.
        whole = decode(ids)
        ends = [len(decode(ids[:n]).rstrip("\ufffd")) for n in range(len(ids) + 1)]
        tokens = [
            Token(id_, whole[start:end], float(entropy), gain / (count * len(ids)))
            for id_, start, end, entropy in zip(ids, ends, ends[1:], entropies, strict=False)
        ]
        rollouts.append(Rollout(text, tuple(tokens), parts, gain))
    return Group(task.expression.query, task.turn.step, tuple(rollouts))


def log_probabilities(
    student: Student, task: Task, rollout: Rollout, temperature: float = 1.0
) -> torch.Tensor:
    """log π(y_t | x, y_<t) for each token of the rollout, with its gradient."""
    ids = [token.id for token in rollout.tokens]
    return _distributions(student, task, ids, temperature)[range(len(ids)), ids]


def _distributions(
    student: Student, task: Task, ids: Sequence[int], temperature: float
) -> torch.Tensor:
    inputs = dict(student.encode(task))
    reply = torch.tensor([ids], device=inputs["input_ids"].device)
    added = {"input_ids": reply, "attention_mask": torch.ones_like(reply)}
    for key in ("input_ids", "attention_mask", "mm_token_type_ids", "token_type_ids"):
        if key in inputs:
            inputs[key] = torch.cat([inputs[key], added.get(key, torch.zeros_like(reply))], 1)
    logits = student.model(**inputs, use_cache=False).logits[0, -len(ids) - 1 : -1]
    return torch.log_softmax(logits.float() / temperature, 1)
