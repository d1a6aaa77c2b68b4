"""GRPO on whole episodes, with trl's trainer.

To trl, an episode is one completion: the tokens of all its replies, one reply after another. So
trl's own code gives each of them the episode's advantage, and its losses and options apply. Only
the model's passes are rcot's, as each reply follows a prompt of its own.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from trl import GRPOTrainer
from trl.models import unwrap_model_for_generation

from rcot.loop import Loop
from rcot.tracking.reuse import encode_once
from rcot.train import saved_rollouts
from rcot.train.episode_rewards import image_tokens
from rcot.train.episodes import Episodes, FinishedEpisode, SampledReply
from rcot.train.passes import Passes
from rcot.train.playing import play
from rcot.train.prefix_cache import skipped_rollouts
from rcot.train.rubric import Rubric
from rcot.train.task import Task

PADDED = 1.25  # a batch's longest row is at most so many times its shortest


class EpisodeTrainer(GRPOTrainer):
    # trl does not pass these to the methods that need them, so they are kept between its calls.
    _rows: list[dict[str, Any]]  # trl's, one for each episode of the latest batch
    _finished: list[FinishedEpisode]  # those episodes
    _scored: list[int]  # which of them the current pass is about, in its order
    _skipped: list[bool]  # whether each of those goes without a forward pass

    def set_up(
        self, passes: Passes, tasks: Sequence[Task], loop: Loop, episodes: Episodes, rubric: Rubric
    ) -> None:
        self.passes = passes
        self.tasks = tasks
        self.loop = loop
        self.episodes = episodes
        self.rubric = rubric

    @staticmethod
    def reward_functions(names: Sequence[str]) -> list[Callable[..., Any]]:
        """One for each reward, so that trl logs them apart. They read the rows' `earned`."""

        def for_trl(name: str) -> Callable[..., list[float]]:
            def reward(earned: list[dict[str, float]], **_: Any) -> list[float]:
                # One that an episode lacks counts as 0, so that the curves add up to the whole.
                return [rewards.get(name, 0.0) for rewards in earned]

            reward.__name__ = name
            return reward

        return [for_trl(name) for name in names]

    def first_group(self, step: int, advantages: Sequence[float]) -> saved_rollouts.SavedGroup:
        """The latest batch's first group, to be saved."""
        earned = [row["earned"] for row in self._rows]
        return saved_rollouts.of_episodes(self._finished, earned, step, advantages)

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        self._rows = [dict(row) for row in inputs]
        self._scored = list(range(len(inputs)))
        self._skipped = [False] * len(inputs)
        batch = super()._generate_and_score_completions(self._rows)
        return batch | {"episode": torch.arange(len(inputs), device=self.accelerator.device)}

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], None, dict[str, Any]]:
        return [[self._tokenizer.pad_token_id] for _ in prompts], None, {}

    def _generate_single_turn(self, *_: Any, **__: Any) -> tuple[list[list[int]], None, None]:
        tasks = [self.tasks[row["task"]] for row in self._rows]
        with unwrap_model_for_generation(
            self.model_wrapped,
            self.accelerator,
            generation_kwargs=self.generation_kwargs,
            gradient_checkpointing_kwargs=self.args.gradient_checkpointing_kwargs,
        ) as model:
            config = self.generation_config
            self._finished = play(self.passes, model, config, tasks, self.loop, self.episodes)
        self._judge()

        completions = []
        for episode in self._finished:
            completions.append([id_ for reply in episode.replies for id_ in reply.ids])
        return completions, None, None

    def _judge(self) -> None:
        """Give each row what its episode has earned, and log what the episodes did."""
        pairs = zip(self._rows, self._finished, strict=True)
        for video, group in itertools.groupby(pairs, key=lambda pair: pair[1].video):
            with encode_once(video):
                for row, episode in group:
                    row["earned"] = self.episodes.judge(episode, self.rubric)
                    self._log_metric("episodes/failed", float(episode.trace.outcome == "failed"))
                    self._log_metric("episodes/replies", len(episode.replies))
                    self._log_metric("episodes/image_tokens", image_tokens(episode))

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        self._scored = inputs["episode"].tolist()  # trl has shuffled the rows
        self._skipped = skipped_rollouts(self, inputs).tolist()
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: Tensor,
        attention_mask: Tensor,
        logits_to_keep: int,
        batch_size: int | None = None,
        **_: Any,
    ) -> tuple[Tensor, Tensor, None]:
        rows = [row for row, is_skipped in enumerate(self._skipped) if not is_skipped]
        episodes = [self._finished[self._scored[row]] for row in rows]
        size = batch_size or len(episodes)
        scores: dict[SampledReply, Tensor] = {}
        for first in range(0, len(episodes), size):
            for replies in self._batches(episodes[first : first + size]):
                with self.accelerator.autocast():
                    scores.update(zip(replies, self.passes.score(model, replies), strict=True))

        # A row for each episode, as trl has them. It may have cut off columns that it masks.
        table = torch.zeros(len(self._scored), logits_to_keep, 2, device=input_ids.device)
        for row, episode in zip(rows, episodes, strict=True):
            tokens = torch.cat([scores[reply] for reply in episode.replies])[:logits_to_keep]
            table[row, : len(tokens)] = tokens
        # Skipped episodes get the others' mean, so that trl logs the entropy of the scored ones.
        table[self._skipped, :, 1] = torch.cat(list(scores.values()))[:, 1].mean().item()
        log_probs, entropies = table.unbind(dim=2)
        return log_probs, entropies, None

    def _batches(self, episodes: Sequence[FinishedEpisode]) -> list[list[SampledReply]]:
        """The episodes' replies. Rows of about the same length go together, to save padding."""
        replies = [reply for episode in episodes for reply in episode.replies]
        if self.accelerator.num_processes > 1:  # each must run the model as often as the others
            return [replies]
        by_prompt = defaultdict(list)
        for reply in replies:
            by_prompt[reply.prompt].append(reply)
        by_length: dict[int, list[SampledReply]] = defaultdict(list)
        for answers in by_prompt.values():
            length = self.passes.row_length(answers)
            by_length[round(math.log(length, PADDED))] += answers
        return list(by_length.values())
