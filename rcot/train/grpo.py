"""GRPO: on all of the loop's steps at once, on questions, or on whole episodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import TrainerCallback, set_seed
from trl import GRPOConfig, GRPOTrainer

from rcot.data.example import left_out_of
from rcot.loop import Loop
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import ONE_PROCESS, Compute, Rl, View, Weights
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import code_fingerprint
from rcot.runtime.io import write_lines
from rcot.train import fitting, saved_rollouts
from rcot.train.episode_trainer import EpisodeTrainer
from rcot.train.episodes import Episodes
from rcot.train.history import History
from rcot.train.image_cache import share_image_features
from rcot.train.model import TrainableModel
from rcot.train.passes import Passes, SharedPasses
from rcot.train.prefix_cache import ROW, PrefixCacheTrainer, honours
from rcot.train.rubric import RewardFunction, Rubric
from rcot.train.task import Task
from rcot.train.token_weighting import TokenWeigher, WeightedTrainer

VLLM_TOKENS = 16_384  # in a prompt and its reply; vLLM would reserve room for Qwen's 128,000


class RejectionTrainer(GRPOTrainer):
    """Rejection sampling on GRPO's own rollouts: only the best of a group are imitated."""

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        advantages = batch["advantages"]  # of this process's rollouts
        groups = self.accelerator.gather(advantages).view(-1, self.num_generations)
        is_highest = groups == groups.amax(dim=1, keepdim=True)
        beats_another = groups > groups.amin(dim=1, keepdim=True)
        by_process = (is_highest & beats_another).view(-1, len(advantages))
        batch["advantages"] = by_process[self.accelerator.process_index].to(advantages)
        return batch


class _KeepRollouts(TrainerCallback):
    """Saves the first group of a step, for the first step and then at even intervals."""

    def __init__(self, folder: Path, trainer: Any, first_group: saved_rollouts.Describe) -> None:
        self.folder = folder
        self.trainer = trainer
        self.first_group = first_group
        self.groups: list[saved_rollouts.SavedGroup] = []

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """A stopped run may have saved groups after its last checkpoint. They will come again."""
        if state.global_step and (self.folder / saved_rollouts.FILE).exists():
            earlier = saved_rollouts.read_rollouts(self.folder)
            self.groups = [group for group in earlier if group.step <= state.global_step]

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        step = state.global_step
        interval = math.ceil(state.max_steps / saved_rollouts.KEPT)
        is_due = step == 1 or step % interval == 0
        if not is_due or not state.is_world_process_zero:
            return
        advantages = list(self.trainer._logs["advantages"])[: args.num_generations]
        self.groups.append(self.first_group(step, advantages))
        write_lines(self.folder / saved_rollouts.FILE, self.groups)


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
    episodes: Episodes | None = None,
    loop: Loop | None = None,
) -> History:
    """Train the model `start` and save it in `folder`, resuming a stopped run there.

    `prompts` may be a function that makes them, from the starting policy and the seed.
    `check` scores the policy on validation data: at the start, and `settings.checks` more times.
    `weights` give each dataset's share of the prompts seen.
    With `episodes`, a rollout is a whole run of the `loop` on a prompt's example.
    """
    if episodes and compute.vllm:
        raise InputError("episodes cannot be sampled by vLLM; turn compute.vllm off")
    fitting.check_folder(folder, start)
    set_seed(seed)
    model = student(str(start), view, reasoning, settings.lora_rank)
    tasks = prompts(model.policy, seed) if callable(prompts) else prompts
    rubric = Rubric(rewards, model.policy)
    if episodes:  # before the folder is claimed for these rewards
        episodes.check(tasks)
    else:
        rubric.check(tasks)

    about = {"start": Path(start).name, "reasoning": reasoning, "prompts": len(tasks)}
    about["rewards"] = code_fingerprint([*rewards.items(), token_weights])
    if episodes:
        about["rewards"] = code_fingerprint([about["rewards"], episodes, loop])
    fitting.claim_folder(folder, seed, settings, view, **about)
    fitting.record_form(model, tasks, recipe)
    trainer = make_trainer(
        model,
        tasks,
        rubric,
        folder,
        settings,
        seed,
        token_weights,
        weights,
        compute,
        episodes=episodes,
        loop=loop,
    )
    if episodes:
        first_group = trainer.first_group
    else:
        first_group = partial(saved_rollouts.of_replies, tasks, rubric)
    trainer.add_callback(_KeepRollouts(folder, trainer, first_group))
    return fitting.fit(trainer, model, folder, check, settings.checks, left_out_of(tasks))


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
    episodes: Episodes | None = None,
    loop: Loop | None = None,
) -> GRPOTrainer:
    """trl's trainer, with rcot's additions. `stock` shares no work among a group's rollouts."""
    # Padded on the right, the loss pass would mark the wrong tokens as image.
    student.chat.tokenizer.padding_side = "left"
    config = _configure(student, folder, settings, seed, compute)
    model = student.chat.model
    shares_images = model.config.model_type == "qwen2_5_vl" and not stock
    shares_prompts = shares_images and honours(config, settings.trl)

    additions: list[type] = []
    if token_weights:
        additions.append(WeightedTrainer)
    if settings.rejection:
        additions.append(RejectionTrainer)
    if episodes:
        additions.append(EpisodeTrainer)
    elif shares_prompts:
        additions.append(PrefixCacheTrainer)
    trainer_class = type("Trainer", tuple(additions), {}) if additions else GRPOTrainer

    def row(index: int) -> dict[str, Any]:
        prompt = ROW if shares_prompts or episodes else student.row(tasks[index])
        return prompt | {"task": index}

    order = fitting.shuffled(tasks, settings, seed + 1_000_000, weights)  # not SFT's order
    if episodes:
        reward_functions = EpisodeTrainer.reward_functions(episodes.names(list(rubric.rewards)))
    else:
        reward_functions = rubric.functions(tasks, student.chat.decode)
    trainer = trainer_class(
        student.model,
        reward_functions,
        config,
        train_dataset=student.dataset(order, row),
        processing_class=student.processor,
        optimizers=fitting.optimizers(student, settings),
    )
    if trainer.ref_model is not None:
        # trl reads the KL reference from disk by the model's name, which leaves out any adapter.
        reference = trainer.accelerator.unwrap_model(trainer.ref_model)
        reference.load_state_dict(model.state_dict())
    if shares_images:
        share_image_features(model, trainer.ref_model)
    if episodes:
        passes = SharedPasses(student) if shares_prompts else Passes(student)
        trainer.set_up(passes, tasks, loop, episodes, rubric)
    elif shares_prompts:
        trainer.encode = lambda index: student.encode(tasks[index])
        trainer.backbone = model.model
    if token_weights:
        trainer.weigher = TokenWeigher(student, token_weights, settings.temperature)
        trainer.rubric = rubric
        trainer.tasks = tasks
    return trainer


def _configure(
    student: TrainableModel, folder: Path, settings: Rl, seed: int, compute: Compute
) -> GRPOConfig:
    arguments = fitting.arguments(settings, folder, seed, compute, student.precision)
    arguments |= sampler(student, compute)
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
    return fitting.configure(GRPOConfig, arguments, settings.trl)


def sampler(student: TrainableModel, compute: Compute) -> dict[str, Any]:
    """Who writes the rollouts: transformers, or vLLM on the same GPUs."""
    if not compute.vllm:
        return {"generation_kwargs": {"suppress_tokens": student.banned_tokens}}
    # vLLM's copy is in half precision, with any adapter merged in. Where that is not the model
    # whose loss is computed, importance sampling has to correct for the difference.
    copy_differs = isinstance(student.model, PeftModel) or student.precision == torch.float32
    return {
        "use_vllm": True,
        "vllm_mode": "colocate",
        "vllm_max_model_length": VLLM_TOKENS,
        "vllm_importance_sampling_correction": copy_differs,
        "generation_kwargs": {"logit_bias": dict.fromkeys(student.banned_tokens, -100)},
    }
