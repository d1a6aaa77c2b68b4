"""SDRL's token weights. The paper says which way each one leans; the formulas are rcot's own.

CVK (consistency of vision knowledge) weighs the tokens of a reply's summary. DVR (dynamic variety
of reasoning) weighs those of its thought.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from rcot.runtime.config import Weights


@dataclass(frozen=True)
class Scored:
    """One rollout. `summary` and `think` list the places of those sections' tokens."""

    log_p: Tensor  # tokens x vocabulary: the distribution that each token was drawn from
    summary: Sequence[int]
    think: Sequence[int]
    right: bool
    similarity: float = 0.0  # of its summary to the true one


def token_weights(group: Sequence[Scored], settings: Weights) -> list[Tensor]:
    """For each rollout, what each token's advantage is multiplied by.

    That is γ1·CVK in the summary, γ2·DVR in the thought, and 1 everywhere else. So a missing
    section changes nothing, and nor does self-supervised CVK in a group with no right answer.

    Args:
        group: The rollouts for one question.
        settings: Which forms of CVK and DVR to use, and how strongly.

    >>> rollout = Scored(log_p, summary=[1, 2], think=[5, 6, 7], right=True)
    >>> weights = token_weights([rollout, other], Weights(cvk="self", dvr="dynamic"))
    """
    divergences = _summary_divergences(group)
    spreads = _thought_spreads(group, settings)
    dvr_strength = _dvr_strength(group, settings)

    all_weights = []
    for rollout, divergence, spread in zip(group, divergences, spreads, strict=True):
        summary = list(rollout.summary)
        think = list(rollout.think)
        weights = torch.ones(len(rollout.log_p), device=rollout.log_p.device)
        if settings.cvk == "supervised":
            weights[summary] = supervised_cvk(rollout.similarity, settings.cvk_strength)
        elif settings.cvk == "self":
            weights[summary] = self_cvk(divergence, settings.cvk_strength)
        weights[think] = settings.think_scale * dvr(spread, dvr_strength)
        weights[summary] *= settings.summary_scale
        all_weights.append(weights)
    return all_weights


def _summary_divergences(group: Sequence[Scored]) -> list[Tensor]:
    """How far each token of each summary is from the summaries of the right rollouts."""
    summaries = [rollout.log_p[list(rollout.summary)] for rollout in group]
    right_summaries = [
        summary for summary, rollout in zip(summaries, group, strict=True) if rollout.right
    ]
    consensus = anchor(right_summaries)
    return relative([kl(summary, consensus) for summary in summaries])


def _thought_spreads(group: Sequence[Scored], settings: Weights) -> list[Tensor]:
    """How varied each token of each thought is: its entropy, or its KL from the group's mean."""
    thoughts = [rollout.log_p[list(rollout.think)] for rollout in group]
    if settings.dvr_by == "kl":
        group_mean = anchor(thoughts)
        return relative([kl(thought, group_mean) for thought in thoughts])
    return relative([entropy(thought) for thought in thoughts])


def _dvr_strength(group: Sequence[Scored], settings: Weights) -> float:
    """λ'. Dynamic DVR is weaker the more of the group is already right."""
    if settings.dvr == "off":
        return 0.0
    if settings.dvr == "static":
        return settings.dvr_strength
    accuracy = fmean(rollout.right for rollout in group)
    return settings.dvr_strength * (1 - accuracy)


def relative(values: Sequence[Tensor]) -> list[Tensor]:
    """The values divided by the group's mean.

    Otherwise a model that is mostly sure would weigh all tokens alike.
    """
    mean = torch.cat(list(values)).mean().clamp(min=1e-4)  # anything less is rounding error
    return [value / mean for value in values]


def similarity(sbert: float, bleu: float, bleu_share: float = 0.3) -> float:
    """The paper's: 0.7 x sentence-BERT's cosine + 0.3 x BLEU."""
    return (1 - bleu_share) * max(sbert, 0.0) + bleu_share * bleu


def supervised_cvk(similarity: float, strength: float) -> float:
    """1 + λ·similarity."""
    return 1 + strength * similarity


def self_cvk(divergence: Tensor, strength: float) -> Tensor:
    """1 - λ·(1 - exp(-KL)): from 1 at the anchor, down to 1 - λ far from it."""
    return 1 - strength * (1 - torch.exp(-divergence))


def dvr(spread: Tensor, strength: float) -> Tensor:
    """1 + λ'·(1 - exp(-spread)): from 1 where the model is sure, up to 1 + λ'."""
    return 1 + strength * (1 - torch.exp(-spread))


def anchor(sections: Sequence[Tensor]) -> Tensor | None:
    """At each position, the log of the mean distribution of the sections that are that long.

    It is None if there are no sections, or only empty ones.
    """
    longest = max((len(section) for section in sections), default=0)
    if longest == 0:
        return None
    log_means = []
    for position in range(longest):
        log_ps = [section[position] for section in sections if position < len(section)]
        log_sum = torch.stack(log_ps).logsumexp(0)
        log_count = torch.tensor(float(len(log_ps))).log()
        log_means.append(log_sum - log_count)
    return torch.stack(log_means)


def kl(log_p: Tensor, anchor: Tensor | None) -> Tensor:
    """KL(p ‖ anchor) at each position; 0 where there is no anchor."""
    divergence = log_p.new_zeros(len(log_p))
    if anchor is not None:
        length = min(len(log_p), len(anchor))
        log_ratio = log_p[:length] - anchor[:length]
        divergence[:length] = (log_p[:length].exp() * log_ratio).sum(1).clamp(min=0)
    return divergence


def entropy(log_p: Tensor) -> Tensor:
    return torch.special.entr(log_p.exp()).sum(1)
