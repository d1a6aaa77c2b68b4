"""A group's rollouts have one prompt. trl runs it once for each of them; this runs it once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from transformers import TrainingArguments
from trl import GRPOConfig, GRPOTrainer
from trl.models import unwrap_model_for_generation

from rcot.policy.local import until_end
from rcot.train.packing import PADDING, Inputs, as_batch, pack, sample

ROW = {"prompt": [{"role": "user", "content": ""}]}  # with `task`, all that trl is told of a prompt


# trl's options that act after the passes, or that `generate` itself applies.
_HONOURED = re.compile(
    r"beta|delta|epsilon.*|loss_type|sapo_.*|vespo_.*|importance_sampling_level|num_iterations"
    r"|scale_rewards|reward_weights|multi_objective_aggregation|mask_truncated_completions"
    r"|top_entropy_quantile|.*entropy_(coef.*|target)|use_adaptive_entropy|use_bias_correction_kl"
    r"|off_policy_mask_threshold|sync_ref_model|ref_model_.*|disable_dropout"
    r"|max_completion_length|top_p|top_k|min_p|repetition_penalty"
)


def honours(config: GRPOConfig, given: Iterable[str]) -> bool:
    """Whether the cache trains as trl would, with the options named in `given`.

    An option that is not known to be safe means no.
    """
    general = {field.name for field in fields(TrainingArguments)} - {"use_liger_kernel", "fsdp"}
    all_are_safe = all(name in general or _HONOURED.fullmatch(name) for name in given)
    return all_are_safe and not config.use_vllm and config.per_device_train_batch_size > 1


def skipped_rollouts(trainer: GRPOTrainer, inputs: dict[str, Any]) -> Tensor:
    """Which need no forward pass: those with no advantage, unless the loss needs them otherwise."""
    count = len(inputs["completion_ids"])
    has_advantage = inputs["advantages"].reshape(count, -1).any(1)
    uses_entropy = trainer._entropy_bonus_enabled or trainer.top_entropy_quantile < 1
    if trainer.beta or uses_entropy or "old_per_token_logps" in inputs:
        return torch.zeros_like(has_advantage)
    skipped = ~has_advantage
    if skipped.all():
        skipped[0] = False  # a loss of zero still needs its graph
    return skipped


class PrefixCacheTrainer(GRPOTrainer):
    """For Qwen2.5-VL. The rollouts and gradients are trl's, within rounding."""

    encode: Callable[[int], Inputs]  # a task's prompt, as the model takes it
    backbone: Any  # the model without its head and wrappers

    # trl does not pass these to the methods that need them, so they are kept between its calls.
    _prompts: dict[int, Inputs]  # by task
    _tasks: Tensor  # the task of each rollout in the current batch
    _skipped: Tensor  # whether each of those rollouts goes without a forward pass

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        self._tasks = torch.tensor([row["task"] for row in inputs], device=self.accelerator.device)
        self._prompts = {task: self.encode(task) for task in self._tasks.unique().tolist()}
        self._skipped = torch.zeros_like(self._tasks, dtype=torch.bool)
        batch = super()._generate_and_score_completions(inputs)
        return batch | {"task": self._tasks}

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        self._tasks = inputs["task"]  # trl has shuffled the rows
        self._skipped = skipped_rollouts(self, inputs)
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], None, dict[str, Any]]:
        ids = [self._prompts[task]["input_ids"][0].tolist() for task in self._tasks.tolist()]
        return ids, None, {}

    @torch.no_grad()
    def _generate_single_turn(self, *_: Any, **__: Any) -> tuple[list[list[int]], None, None]:
        prompts, owner = self._distinct_prompts(self._tasks)
        with unwrap_model_for_generation(
            self.model_wrapped,
            self.accelerator,
            generation_kwargs=self.generation_kwargs,
            gradient_checkpointing_kwargs=self.args.gradient_checkpointing_kwargs,
        ) as model:
            sequences = model.generate(
                input_ids=prompts["input_ids"][owner],
                attention_mask=prompts["attention_mask"][owner],
                generation_config=self.generation_config,
                custom_generate=sample,
                prompts=prompts,
                owner=owner,
            )
        prompt_length = prompts["input_ids"].shape[1]
        replies = until_end(sequences[:, prompt_length:], self.eos_token_ids)
        return replies, None, None

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: Tensor,
        attention_mask: Tensor,
        logits_to_keep: int,
        batch_size: int | None = None,
        compute_entropy: bool = False,
        **_: Any,
    ) -> tuple[Tensor, Tensor | None, None]:
        replies = input_ids.masked_fill(attention_mask == 0, PADDING)[:, -logits_to_keep:]
        log_probs = torch.zeros_like(replies, dtype=torch.float)
        entropies = torch.zeros_like(replies, dtype=torch.float)

        scored_rows = (~self._skipped).nonzero()[:, 0]
        for rows in scored_rows.split(batch_size or len(scored_rows)):
            prompts, owner = self._distinct_prompts(self._tasks[rows])
            packed, reply_tokens = pack(prompts, owner, replies[rows], self.model.dtype)
            with self.accelerator.autocast():
                output = model(**packed, fused_lm_head=True)
            log_probs[rows] = output.log_probs[reply_tokens].float()
            if compute_entropy:
                entropies[rows] = output.entropy[reply_tokens].float()
        if not compute_entropy:
            return log_probs, None, None

        # Skipped rollouts get the others' mean, so that trl logs the entropy of the scored ones.
        is_token = replies[scored_rows] != PADDING
        entropies[self._skipped] = entropies[scored_rows][is_token].mean().detach()
        return log_probs, entropies, None

    def _distinct_prompts(self, tasks: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The tasks' distinct prompts as one batch, and for each task the index of its prompt."""
        distinct_tasks, owner = tasks.unique(return_inverse=True)
        prompts = [self._prompts[task] for task in distinct_tasks.tolist()]
        return as_batch(prompts, self._tokenizer.pad_token_id, self.backbone), owner
