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
    """One group's weights; whether none of it was right; how many of it lack a section."""

    weights: list[torch.Tensor]
    no_right_answer: bool
    missing_section: int


class TokenWeigher:
    def __init__(self, student: TrainableModel, settings: Weights, temperature: float) -> None:
        self.student, self.settings, self.temperature = student, settings, temperature
        self.sbert = SentenceBert(settings.sbert) if settings.cvk == "supervised" else None

    @torch.no_grad()
    def __call__(
        self, task: Task, replies: Sequence[Sequence[int]], right: Sequence[bool]
    ) -> Weighed:
        """In segmentation, the scan's <description> is the summary."""
        tags = task.turn.tags(self.student.policy.codec.reasoning)
        tag = next((tag for tag in ("summary", "description") if tag in tags), None)
        group, missing = [], 0
        distributions = self.student.distributions(task, replies, self.temperature)
        for ids, log_p, own in zip(replies, distributions, right, strict=True):
            pieces = self.student.pieces(ids)
            summary, think = places(pieces, tag) if tag else [], places(pieces, "think")
            missing += bool(tag and not summary) or ("think" in tags and not think)
            near = self._similarity("".join(pieces[n] for n in summary), task) if summary else 0.0
            group.append(token_weights.Scored(log_p, summary, think, own, near))
        return Weighed(token_weights.token_weights(group, self.settings), not any(right), missing)

    def _similarity(self, text: str, task: Task) -> float:
        if not self.sbert:
            return 0.0
        if not (true := task.example.summary):
            dataset = task.example.dataset
            raise InputError(f"cvk: supervised needs true summaries, and {dataset} has none")
        scores = self.sbert.cosine(text, true), bleu(text, true)
        return token_weights.similarity(*scores, self.settings.bleu_share)


def places(pieces: Sequence[str], tag: str) -> list[int]:
    """The tokens that hold any of the text between an opening and a closing `tag`."""
    spans = [m.span(1) for m in re.finditer(rf"<{tag}>\s*(.*?)\s*</{tag}>", "".join(pieces), re.S)]
    found, at = [], 0
    for place, piece in enumerate(pieces):
        if any(
            start < end and at < end and max(at + len(piece), at + 1) > start
            for start, end in spans
        ):
            found.append(place)
        at += len(piece)
    return found


class WeightedTrainer(GRPOTrainer):
    """trl's trainer, with each token's advantage multiplied by its weight."""

    weigher: TokenWeigher
    rubric: Rubric
    tasks: Sequence[Task]

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        rows = zip(batch["completion_ids"], batch["completion_mask"].bool(), strict=True)
        own = [
            (row["task"], ids[kept].tolist(), grade.is_right)
            for row, (ids, kept), grade in zip(inputs, rows, self.rubric.latest, strict=True)
        ]
        # A group may be spread over several processes, each of which then weighs all of it.
        everyone, size = gather_object(own), self.num_generations
        first = self.accelerator.process_index * len(own)
        found: list[torch.Tensor] = []
        for start in range(first - first % size, first + len(own), size):
            tasks, replies, right = zip(*everyone[start : start + size], strict=True)
            weighed = self.weigher(self.tasks[tasks[0]], replies, right)
            found += weighed.weights
            self._metrics["train"]["weights/no_right_answer"].append(float(weighed.no_right_answer))
            self._metrics["train"]["weights/missing_section"].append(weighed.missing_section / size)
        found = found[first % size :][: len(own)]
        for name, figure in {"mean": torch.mean, "min": torch.min, "max": torch.max}.items():
            self._metrics["train"][f"weights/{name}"].append(float(figure(torch.cat(found))))  # type: ignore[operator]
        return batch | {"token_weights": pad_sequence(found, batch_first=True, padding_value=1.0)}

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        scale = inputs["token_weights"][:, : inputs["completion_ids"].size(1)]
        weighted = inputs | {"advantages": inputs["advantages"][:, None] * scale}
        return super().compute_loss(model, weighted, *args, **kwargs)
