"""SDRL's token weights for real rollouts, and the two places where they enter trl's trainer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import gather_object
from torch.nn.utils.rnn import pad_sequence
from trl import GRPOTrainer

from rcot.metrics.segments import bleu
from rcot.runtime.config import Weights
from rcot.runtime.errors import InputError
from rcot.train import token_weights
from rcot.train.embeddings import SentenceBert
from rcot.train.model import TrainableModel
from rcot.train.rubric import Rubric
from rcot.train.task import Task


@dataclass(frozen=True)
class Weighed:
    """The token weights of one group, and what is logged about it."""

    weights: list[torch.Tensor]  # for each rollout
    no_right_answer: bool
    missing_section: int  # how many rollouts lack a summary or a thought that they were asked for


class TokenWeigher:
    """Finds the sections of a group's replies, and applies the formulas of token_weights.py."""

    def __init__(self, student: TrainableModel, settings: Weights, temperature: float) -> None:
        self.student = student
        self.settings = settings
        self.temperature = temperature
        self.sbert = SentenceBert(settings.sbert) if settings.cvk == "supervised" else None

    @torch.no_grad()
    def __call__(
        self, task: Task, replies: Sequence[Sequence[int]], right: Sequence[bool]
    ) -> Weighed:
        """`replies` are token ids, and `right` says whether each one's answer is right."""
        tags = task.turn.tags(self.student.policy.codec.reasoning)
        summary_tag = _summary_tag(tags)
        distributions = self.student.distributions(task, replies, self.temperature)

        group = []
        missing_section = 0
        for ids, log_p, is_right in zip(replies, distributions, right, strict=True):
            pieces = self.student.pieces(ids)
            summary = places(pieces, summary_tag) if summary_tag else []
            think = places(pieces, "think")
            lacks_summary = summary_tag is not None and not summary
            lacks_thought = "think" in tags and not think
            if lacks_summary or lacks_thought:
                missing_section += 1
            similarity = 0.0
            if summary:
                similarity = self._similarity("".join(pieces[place] for place in summary), task)
            group.append(token_weights.Scored(log_p, summary, think, is_right, similarity))

        weights = token_weights.token_weights(group, self.settings)
        return Weighed(weights, no_right_answer=not any(right), missing_section=missing_section)

    def _similarity(self, summary: str, task: Task) -> float:
        """How like the true summary this one is. Only `cvk: supervised` needs to know."""
        if not self.sbert:
            return 0.0
        true_summary = task.example.summary
        if not true_summary:
            dataset = task.example.dataset
            raise InputError(f"cvk: supervised needs true summaries, and {dataset} has none")
        return token_weights.similarity(
            sbert=self.sbert.cosine(summary, true_summary),
            bleu=bleu(summary, true_summary),
            bleu_share=self.settings.bleu_share,
        )


def _summary_tag(tags: Sequence[str]) -> str | None:
    """In segmentation, the scan's <description> serves as the summary."""
    for tag in ("summary", "description"):
        if tag in tags:
            return tag
    return None


def places(pieces: Sequence[str], tag: str) -> list[int]:
    """The indices of the tokens that hold any of the text between an opening and a closing `tag`.

    `pieces` has the text of each token.
    """
    sections = re.finditer(rf"<{tag}>\s*(.*?)\s*</{tag}>", "".join(pieces), re.S)
    spans = [section.span(1) for section in sections if section[1]]
    indices = []
    piece_start = 0
    for index, piece in enumerate(pieces):
        # A token with no text of its own, such as part of a character, counts with the next one.
        piece_end = piece_start + max(len(piece), 1)
        if any(piece_start < end and start < piece_end for start, end in spans):
            indices.append(index)
        piece_start += len(piece)
    return indices


class WeightedTrainer(GRPOTrainer):
    """trl's trainer, with each token's advantage multiplied by its weight."""

    weigher: TokenWeigher
    rubric: Rubric
    tasks: Sequence[Task]

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        rollouts = []
        for row, ids, mask, grade in zip(
            inputs,
            batch["completion_ids"],
            batch["completion_mask"],
            self.rubric.latest,
            strict=True,
        ):
            rollouts.append((row["task"], ids[mask.bool()].tolist(), grade.is_right))
        weights = self._weigh(rollouts)

        all_weights = torch.cat(weights)
        metrics = self._metrics["train"]
        metrics["weights/mean"].append(float(all_weights.mean()))
        metrics["weights/min"].append(float(all_weights.min()))
        metrics["weights/max"].append(float(all_weights.max()))
        return batch | {"token_weights": pad_sequence(weights, batch_first=True, padding_value=1.0)}

    def _weigh(self, rollouts: list[tuple[int, list[int], bool]]) -> list[torch.Tensor]:
        """The weights of this process's rollouts. Each is (task, token ids, is right).

        A group may be spread over several processes, each of which then weighs all of it.
        """
        all_rollouts = gather_object(rollouts)
        group_size = self.num_generations
        first = self.accelerator.process_index * len(rollouts)  # of this process's, among all
        offset_in_group = first % group_size

        metrics = self._metrics["train"]
        weights: list[torch.Tensor] = []
        for start in range(first - offset_in_group, first + len(rollouts), group_size):
            tasks, replies, right = zip(*all_rollouts[start : start + group_size], strict=True)
            weighed = self.weigher(self.tasks[tasks[0]], replies, right)
            weights += weighed.weights
            metrics["weights/no_right_answer"].append(float(weighed.no_right_answer))
            metrics["weights/missing_section"].append(weighed.missing_section / group_size)
        return weights[offset_in_group : offset_in_group + len(rollouts)]

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        length = inputs["completion_ids"].size(1)
        advantages = inputs["advantages"][:, None] * inputs["token_weights"][:, :length]
        return super().compute_loss(model, inputs | {"advantages": advantages}, *args, **kwargs)
