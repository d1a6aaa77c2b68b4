"""A group's rollouts have one prompt. trl runs it once for each of them; this runs it once."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import TrainingArguments
from trl import GRPOConfig, GRPOTrainer
from trl.models import unwrap_model_for_generation

from rcot.train.model import until_end

Inputs = Mapping[str, Tensor]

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
        return super()._generate_and_score_completions(inputs) | {"task": self._tasks}

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        self._tasks = inputs["task"]  # trl has shuffled the rows
        return super().compute_loss(model, inputs, *args, **kwargs)

    def _tokenize_prompts(self, prompts: list[Any]) -> tuple[list[list[int]], None, dict[str, Any]]:
        ids = [self._prompts[task]["input_ids"][0].tolist() for task in self._tasks.tolist()]
        return ids, None, {}

    @torch.no_grad()
    def _generate_single_turn(self, *_: Any, **__: Any) -> tuple[list[list[int]], None, None]:
        """Each prompt is read up to its last token; its rollouts go on from copies of that."""
        prompts, shifts, owner = self._distinct(self._tasks)
        ids, mask = prompts["input_ids"], prompts["attention_mask"]
        head = {
            key: prompts[key][..., :-1] for key in ("input_ids", "attention_mask", "position_ids")
        }
        with unwrap_model_for_generation(
            self.model_wrapped,
            self.accelerator,
            generation_kwargs=self.generation_kwargs,
            gradient_checkpointing_kwargs=self.args.gradient_checkpointing_kwargs,
        ) as model:
            cache = model(**prompts | head, use_cache=True, logits_to_keep=1).cache
            cache.batch_select_indices(owner)
            self.backbone.rope_deltas = shifts[owner]
            written = model.generate(
                input_ids=ids[owner],
                attention_mask=mask[owner],
                cache=cache,
                generation_config=self.generation_config,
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
        replies = input_ids.masked_fill(attention_mask == 0, -100)[:, -logits_to_keep:]
        size, log_probs, entropies = batch_size or len(replies), [], []
        for tasks, own in zip(self._tasks.split(size), replies.split(size), strict=True):
            prompts, _shifts, owner = self._distinct(tasks)
            packed, places = pack(prompts, owner, own, self.model.dtype)
            with self.accelerator.autocast():
                output = model(**packed, fused_lm_head=True)
            log_probs.append(output.log_probs[places])
            entropies += [output.entropy[places]] if compute_entropy else []
        return torch.cat(log_probs), torch.cat(entropies) if entropies else None, None

    def _distinct(self, tasks: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The different prompts as one batch, their shifts of position, and each row's prompt."""
        distinct, owner = tasks.unique(return_inverse=True)
        each = [self._prompts[task] for task in distinct.tolist()]
        batch = {
            key: torch.cat([p[key] for p in each]) for key in ("pixel_values", "image_grid_thw")
        }
        for key in ("input_ids", "attention_mask", "mm_token_type_ids"):
            filler = self._tokenizer.pad_token_id if key == "input_ids" else 0
            batch[key] = pad_sequence([p[key][0] for p in each], True, filler, "left")
        batch["position_ids"], shifts = self.backbone.get_rope_index(**batch)
        del batch["mm_token_type_ids"]
        return batch, shifts, owner


def pack(
    prompts: Inputs, owner: Tensor, replies: Tensor, dtype: torch.dtype
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """One row for each prompt, with all its replies after it; and where each reply's tokens are.

    A reply sees the prompt and itself, at the positions that it would have alone. It starts with
    its own copy of the prompt's last token, which predicts its first. -100 pads `replies`.
    """
    ids, positions, device = prompts["input_ids"], prompts["position_ids"], replies.device
    start, steps = ids.shape[1] - 1, torch.arange(replies.shape[1], device=device)
    turn = (owner[:, None] == owner).tril(-1).sum(1)  # a reply's place among its prompt's
    turns = int(turn.max()) + 1
    places = owner[:, None], start + turn[:, None] * len(steps) + steps

    tokens = torch.cat([ids[:, :-1], ids[:, -1:].expand(-1, turns * len(steps))], 1)
    last = ids[owner, -1:]
    before = torch.cat([last, replies[:, :-1]], 1)
    tokens[places] = torch.where(before < 0, last, before)
    labels = torch.full_like(tokens, -100)
    labels[places] = replies

    at = torch.arange(tokens.shape[1], device=device)
    part = torch.where(at < start, -1, (at - start) // len(steps))
    sees = (at[:, None] >= at) & ((part[:, None] == part) | (part < 0))
    real = torch.ones_like(tokens, dtype=torch.bool)
    real[:, :start] = prompts["attention_mask"][:, :-1].bool()
    hidden = ~(sees & real[:, None, None]) & (at[:, None] != at)
    return {
        **prompts,
        "input_ids": tokens,
        "shift_labels": labels,
        "attention_mask": hidden.to(dtype) * torch.finfo(dtype).min,
        "position_ids": torch.cat(
            [positions[..., :-1], positions[..., -1:] + steps.repeat(turns)], -1
        ),
    }, places
