"""A group's rollouts have one prompt. trl runs it once for each of them; this runs it once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import TrainingArguments
from trl import GRPOConfig, GRPOTrainer
from trl.models import unwrap_model_for_generation

from rcot.policy.local import until_end
from rcot.train.packing import PADDING, Inputs, pack, sample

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
    """Whether the cache trains as trl would, with these options `given`. Any doubt means no."""
    general = {each.name for each in fields(TrainingArguments)} - {"use_liger_kernel", "fsdp"}
    known = all(name in general or _HONOURED.fullmatch(name) for name in given)
    return known and not config.use_vllm and config.per_device_train_batch_size > 1


class PrefixCacheTrainer(GRPOTrainer):
    """For Qwen2.5-VL. The rollouts and gradients are trl's, within rounding."""

    encode: Callable[[int], Inputs]  # a task's prompt, as the model takes it
    backbone: Any  # the model without its head and wrappers

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        self._tasks = torch.tensor([row["task"] for row in inputs], device=self.accelerator.device)
        self._prompts = {task: self.encode(task) for task in self._tasks.unique().tolist()}
        self._idle = torch.zeros_like(self._tasks, dtype=torch.bool)
        return super()._generate_and_score_completions(inputs) | {"task": self._tasks}

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """A rollout with no advantage gets no pass, if nothing else in the loss needs one."""
        self._tasks = inputs["task"]  # trl has shuffled the rows
        self._idle = torch.zeros_like(self._tasks, dtype=torch.bool)
        by_entropy = self._entropy_bonus_enabled or self.top_entropy_quantile < 1
        if not (self.beta or by_entropy or "old_per_token_logps" in inputs):
            self._idle = ~inputs["advantages"].reshape(len(self._tasks), -1).any(1)
            self._idle[0] &= ~self._idle.all()  # a loss of zero still needs its graph
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], None, dict[str, Any]]:
        ids = [self._prompts[task]["input_ids"][0].tolist() for task in self._tasks.tolist()]
        return ids, None, {}

    @torch.no_grad()
    def _generate_single_turn(self, *_: Any, **__: Any) -> tuple[list[list[int]], None, None]:
        prompts, owner = self._distinct(self._tasks)
        ids, mask = prompts["input_ids"], prompts["attention_mask"]
        with unwrap_model_for_generation(
            self.model_wrapped,
            self.accelerator,
            generation_kwargs=self.generation_kwargs,
            gradient_checkpointing_kwargs=self.args.gradient_checkpointing_kwargs,
        ) as model:
            written = model.generate(
                input_ids=ids[owner],
                attention_mask=mask[owner],
                generation_config=self.generation_config,
                custom_generate=sample,
                prompts=prompts,
                owner=owner,
            )
        return until_end(written[:, ids.shape[1] :], self.eos_token_ids), None, None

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
        rows = (~self._idle).nonzero()[:, 0]
        log_probs, entropies = (torch.zeros_like(replies, dtype=torch.float) for _ in range(2))
        for some in rows.split(batch_size or len(rows)):
            packed, places = pack(
                *self._distinct(self._tasks[some]), replies[some], self.model.dtype
            )
            with self.accelerator.autocast():
                output = model(**packed, fused_lm_head=True)
            log_probs[some] = output.log_probs[places].float()
            if compute_entropy:
                entropies[some] = output.entropy[places].float()
        # So the entropy that trl logs is that of the rollouts that got a pass.
        entropies[self._idle] = entropies[rows][replies[rows] != PADDING].mean().detach()
        return log_probs, entropies if compute_entropy else None, None

    def _distinct(self, tasks: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        """The different prompts as one batch, and each row's prompt."""
        distinct, owner = tasks.unique(return_inverse=True)
        each = [self._prompts[task] for task in distinct.tolist()]
        batch = {
            key: torch.cat([p[key] for p in each]) for key in ("pixel_values", "image_grid_thw")
        }
        for key in ("input_ids", "attention_mask", "mm_token_type_ids"):
            filler = self._tokenizer.pad_token_id if key == "input_ids" else 0
            batch[key] = pad_sequence([p[key][0] for p in each], True, filler, "left")
        batch["position_ids"], _ = self.backbone.get_rope_index(**batch)
        del batch["mm_token_type_ids"]
        return batch, owner
