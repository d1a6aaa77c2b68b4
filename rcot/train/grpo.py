"""GRPO: on all of the loop's steps at once, or on questions."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from transformers import set_seed
from trl import GRPOConfig, GRPOTrainer

from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import ONE_PROCESS, Compute, Rl, View, Weights
from rcot.runtime.fingerprint import code_fingerprint
from rcot.train import fitting
from rcot.train.history import History
from rcot.train.image_cache import share_image_features
from rcot.train.model import TrainableModel
from rcot.train.prefix_cache import ROW, PrefixCacheTrainer, honours
from rcot.train.rubric import RewardFunction, Rubric
from rcot.train.task import Task
from rcot.train.token_weighting import TokenWeigher, WeightedTrainer

VLLM_TOKENS = 16_384  # in a prompt and its reply; vLLM would reserve room for Qwen's 128,000


class RejectionTrainer(GRPOTrainer):
    """Rejection sampling on GRPO's own rollouts: only the best of a group are imitated."""

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        own = batch["advantages"]
        groups = self.accelerator.gather(own).view(-1, self.num_generations)
        best = (groups == groups.amax(1, True)) & (groups > groups.amin(1, True))
        return batch | {
            "advantages": best.view(-1, len(own))[self.accelerator.process_index].to(own)
        }


def train_grpo(
    start: str | Path,
    prompts: Sequence[Task] | Callable[[VLMPolicy, int], Sequence[Task]],
    folder: Path,
    settings: Rl,
    view: View,
    *,
    rewards: Mapping[str, RewardFunction],
    token_weights: Weights | None = None,
    recipe: str = "",
    seed: int = 0,
    reasoning: bool = True,
    check: fitting.Check | None = None,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
    student: Callable[..., TrainableModel] = TrainableModel,
) -> History:
    """Train the model `start` and save it in `folder`, resuming a stopped run there.

    `prompts` may be a function that makes them, from the starting policy and the seed.
    `check` scores the policy on validation data: at the start, and `settings.checks` more times.
    `weights` give each dataset's share of the prompts seen.
    """
    set_seed(seed)
    model = student(str(start), view, reasoning, settings.lora_rank)
    tasks = prompts(model.policy, seed) if callable(prompts) else prompts
    about = {"start": Path(start).name, "reasoning": reasoning, "prompts": len(tasks)}
    about["rewards"] = code_fingerprint([*rewards.items(), token_weights])
    fitting.claim_folder(folder, seed, settings, view, **about)
    fitting.record_form(model, tasks, recipe)
    rubric = Rubric(rewards, model.policy)
    trainer = make_trainer(
        model, tasks, rubric, folder, settings, seed, token_weights, weights, compute
    )
    return fitting.fit(trainer, model, folder, check, settings.checks)


def make_trainer(
    student: TrainableModel,
    tasks: Sequence[Task],
    rubric: Rubric,
    folder: Path,
    settings: Rl,
    seed: int,
    token_weights: Weights | None = None,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
    *,
    stock: bool = False,
) -> GRPOTrainer:
    """`stock` shares no work among a group's rollouts, as trl does not."""
    # Or the loss pass marks the wrong tokens as image.
    student.chat.tokenizer.padding_side = "left"
    arguments = fitting.arguments(settings, folder, seed, compute) | sampler(student, compute)
    arguments |= {
        "per_device_train_batch_size": fitting.per_process(settings.batch_size * settings.rollouts),
        "num_generations": settings.rollouts,
        "max_completion_length": student.policy.max_new_tokens,
        "temperature": settings.temperature,
        "beta": settings.kl,
        "loss_type": "grpo",
        "shuffle_dataset": False,
        "log_multimodal": False,
    }
    config = fitting.configure(GRPOConfig, arguments, settings.trl)
    order = fitting.shuffled(tasks, settings, seed + 1_000_000, weights)  # not SFT's order
    model = student.chat.model
    qwen = model.config.model_type == "qwen2_5_vl" and not stock
    shares = qwen and honours(config, settings.trl)
    parts = {
        WeightedTrainer: token_weights,
        RejectionTrainer: settings.rejection,
        PrefixCacheTrainer: shares,
    }
    used = tuple(part for part, wanted in parts.items() if wanted)
    trainer = (type("Trainer", used, {}) if used else GRPOTrainer)(
        student.model,
        rubric.functions(tasks),
        config,
        train_dataset=student.dataset(
            order, lambda n: (ROW if shares else student.row(tasks[n])) | {"task": n}
        ),
        processing_class=student.processor,
        optimizers=fitting.optimizers(student, settings),
    )
    if qwen:
        share_image_features(model, trainer.ref_model)
    if shares:
        trainer.encode, trainer.backbone = lambda n: student.encode(tasks[n]), model.model
    if token_weights:
        trainer.weigher = TokenWeigher(student, token_weights, settings.temperature)
        trainer.rubric, trainer.tasks = rubric, tasks
    return trainer


def sampler(student: TrainableModel, compute: Compute) -> dict[str, Any]:
    """Who writes the rollouts: transformers, or vLLM on the same GPUs."""
    if not compute.vllm:
        return {"generation_kwargs": {"suppress_tokens": student.banned_tokens}}
    bias = {"logit_bias": dict.fromkeys(student.banned_tokens, -100)}
    return {
        "use_vllm": True,
        "vllm_mode": "colocate",
        "vllm_max_model_length": VLLM_TOKENS,
        "vllm_importance_sampling_correction": False,  # so that the loss is the same without vLLM
        "generation_kwargs": bias,
    }
