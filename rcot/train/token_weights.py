"""SDRL's token weights. The paper says which way each one leans; the formulas are rcot's own."""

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
    """What multiplies each token's advantage: γ1·CVK in the summary, γ2·DVR in the thought, and 1
    on all else. So a missing section changes nothing, and with no right answer nor does CVK."""
    summaries = [r.log_p[list(r.summary)] for r in group]
    thoughts = [r.log_p[list(r.think)] for r in group]
    agreed = anchor([own for own, r in zip(summaries, group, strict=True) if r.right])
    usual = anchor(thoughts) if settings.dvr_by == "kl" else None
    divergences = relative([kl(own, agreed) for own in summaries])
    spreads = relative([entropy(own) if usual is None else kl(own, usual) for own in thoughts])
    share = {"off": 0.0, "static": 1.0, "dynamic": 1 - fmean(r.right for r in group)}[settings.dvr]
    weights = []
    for rollout, divergence, spread in zip(group, divergences, spreads, strict=True):
        summary, think = list(rollout.summary), list(rollout.think)
        own = torch.ones(len(rollout.log_p), device=rollout.log_p.device)
        if settings.cvk == "supervised":
            own[summary] = supervised_cvk(rollout.similarity, settings.cvk_strength)
        elif settings.cvk == "self":
            own[summary] = self_cvk(divergence, settings.cvk_strength)
        own[think] = settings.think_scale * dvr(spread, settings.dvr_strength * share)
        own[summary] *= settings.summary_scale
        weights.append(own)
    return weights


def relative(values: Sequence[Tensor]) -> list[Tensor]:
    """In units of the group's mean, or a model that is mostly sure would weigh all tokens alike."""
    mean = torch.cat(list(values)).mean().clamp(min=1e-4)  # below which all is rounding
    return [own / mean for own in values]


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
    """At each position of a section, the log of the mean distribution of those that reach it."""
    means = [
        (rows := torch.stack([s[n] for s in sections if n < len(s)])).logsumexp(0)
        - torch.tensor(float(len(rows))).log()
        for n in range(max(map(len, sections), default=0))
    ]
    return torch.stack(means) if means else None


def kl(log_p: Tensor, anchor: Tensor | None) -> Tensor:
    """KL(p ‖ anchor) at each position; 0 where there is no anchor."""
    divergence = log_p.new_zeros(len(log_p))
    if anchor is not None:
        own, other = log_p[: len(anchor)], anchor[: len(log_p)]
        divergence[: len(own)] = (own.exp() * (own - other)).sum(1).clamp(min=0)
    return divergence


def entropy(log_p: Tensor) -> Tensor:
    return torch.special.entr(log_p.exp()).sum(1)
