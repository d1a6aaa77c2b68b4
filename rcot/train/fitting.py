"""What SFT and GRPO share: their arguments, the order of the data, resuming, and the log."""

import copy
import dataclasses
import difflib
import itertools
import json
import logging
import math
import random
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from transformers import PrinterCallback, TrainerCallback, TrainingArguments

from rcot.policy import codec
from rcot.policy.base import Ask
from rcot.policy.vlm import VLMPolicy
from rcot.policy.weights import ADAPTER
from rcot.runtime import distributed, hub
from rcot.runtime.config import Compute, Training, View
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.runtime.io import claim, write_text
from rcot.train.history import History
from rcot.train.model import TrainableModel
from rcot.train.muon import Muon
from rcot.train.task import Task

CHECKPOINTS = "checkpoints"
LOGS = 40  # how many times a run logs
SAVES = 10  # and how many times it saves a checkpoint

# Optimiser state and gradients are sharded. The weights stay whole, so every process can generate.
ZERO_2 = {
    "zero_optimization": {"stage": 2},
    "bf16": {"enabled": "auto"},
    "fp16": {"enabled": "auto"},
    "train_batch_size": "auto",
    "train_micro_batch_size_per_gpu": "auto",
    "gradient_accumulation_steps": "auto",
    "gradient_clipping": "auto",
}

OURS = {  # trl's options that decide a step's samples, its precision, and where the run is kept
    "max_steps": "set steps",
    "per_device_train_batch_size": "set batch_size",
    "gradient_accumulation_steps": "set accumulation",
    "num_generations": "set rollouts",
    "temperature": "set temperature",
    "bf16": "set RCOT_DTYPE",
    "fp16": "set RCOT_DTYPE",
    "output_dir": "checkpoints stay in the model's folder, so that the run can resume",
}
T = TypeVar("T", bound=TrainingArguments)
Check = Callable[[VLMPolicy], dict[str, float]]


def arguments(
    settings: Training, folder: Path, seed: int, compute: Compute, precision: torch.dtype
) -> dict[str, Any]:
    """The arguments that trl's SFTConfig and GRPOConfig share."""
    device = pick_device()
    cuda = device.type == "cuda"
    if cuda and device.index and distributed.size() == 1:  # transformers' trainer takes the first
        raise InputError(f"to train on {device}, set CUDA_VISIBLE_DEVICES in place of RCOT_DEVICE")
    checkpointing = cuda if compute.checkpointing is None else compute.checkpointing
    logging_steps = math.ceil(settings.steps / LOGS)
    return {
        "output_dir": str(folder / CHECKPOINTS),
        "max_steps": settings.steps,
        "gradient_accumulation_steps": settings.accumulation,
        "learning_rate": settings.learning_rate,
        "warmup_steps": settings.steps // 20,
        "seed": seed,
        "use_cpu": device.type == "cpu",
        "bf16": precision == torch.bfloat16,  # trl's default is True anywhere
        "fp16": precision == torch.float16,  # it scales the loss, or small gradients would be 0
        "activation_checkpointing": checkpointing,
        # A copy, because the trainer fills it in.
        "deepspeed": copy.deepcopy(ZERO_2) if compute.deepspeed else None,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": cuda,
        "remove_unused_columns": False,
        "logging_steps": logging_steps,
        # A multiple of the above, so that a resumed run logs the same means.
        "save_steps": logging_steps * (LOGS // SAVES),
        "save_total_limit": 2,
        "disable_tqdm": True,
        "report_to": "none",
    }


def check_folder(folder: Path, start: str | Path) -> None:
    """Refuse a folder where the trained model would replace its own start, or someone's model."""
    if Path(start).resolve() in (folder.resolve(), (folder / ADAPTER).resolve()):
        raise InputError(f"{start} is the model to start from; train into another folder")
    holds_model = (folder / "config.json").exists() or (folder / ADAPTER).exists()
    is_rcots = (folder / codec.FILE).exists() or (folder / CHECKPOINTS / "run.json").exists()
    if holds_model and not is_rcots:
        raise InputError(f"{folder} holds a model that rcot did not write; use another folder")


def claim_folder(folder: Path, seed: int, settings: Training, view: View, **more: object) -> None:
    """Refuse a folder that holds the checkpoints of a run with other settings."""
    about = {"seed": seed, **settings.model_dump(), **view.model_dump(exclude_none=True), **more}
    if distributed.size() > 1:
        about["processes"] = distributed.size()  # a checkpoint fits one layout
    claim(folder / CHECKPOINTS / "run.json", about, newer=("prompts", "rewards"))


def optimizers(model: TrainableModel, settings: Training) -> tuple[Any, None]:
    """The optimiser and its schedule. None leaves the trainer's: AdamW, and a linear decay."""
    if settings.optimizer == "muon":
        return Muon(model.model, settings.learning_rate), None
    return None, None


def configure(kind: type[T], ours: Mapping[str, Any], given: Mapping[str, Any]) -> T:
    """trl's config from rcot's arguments, and from those `given` in the settings' `trl`."""
    check_options(kind, given)
    arguments = {**ours, **given}
    generation = given.get("generation_kwargs")
    if generation:
        arguments["generation_kwargs"] = {**ours["generation_kwargs"], **generation}
    config = kind(**arguments)
    # A lone process that sees several GPUs would split its batch among them, images and all.
    config._n_gpu = min(config.n_gpu, 1)
    return config


def check_options(kind: type, given: Mapping[str, Any]) -> None:
    names = [field.name for field in dataclasses.fields(kind) if field.init]
    for name in given:
        if name in OURS:
            raise InputError(f"trl.{name} cannot be set; {OURS[name]}")
        if name not in names:
            similar = difflib.get_close_matches(name, names, n=1)
            hint = f"; is it {similar[0]}?" if similar else ""
            raise InputError(f"trl's {kind.__name__} has no option {name}{hint}")


def record_form(model: TrainableModel, tasks: Sequence[Task], recipe: str) -> None:
    """A model that learns to answer questions is later asked in the same form."""
    questions = [task.turn for task in tasks if isinstance(task.turn, Ask)]
    if questions:
        model.answer_as(recipe, questions[0].sections)


def per_process(batch: int) -> int:
    """A batch size counts all the processes, so that their number does not change the training."""
    if batch % distributed.size():
        raise InputError(f"a batch of {batch} cannot be split among {distributed.size()} processes")
    return batch // distributed.size()


def shuffled(
    pool: Sequence[Task],
    settings: Training,
    seed: int,
    weights: Mapping[str, float] | None = None,
) -> list[int]:
    """The order of the tasks for the whole run, with one epoch after another.

    The trainer sees this as a single epoch, because it resumes exactly only within its first.
    `weights` give each dataset's share of the run, whatever its size.
    """
    if not pool:
        raise InputError("there is nothing to train on: none of the teacher's replies was kept")
    needed = settings.steps * settings.batch_size * settings.accumulation
    rng = random.Random(f"order {seed}")

    def epochs(indices: Sequence[int], count: int) -> list[int]:
        drawn: list[int] = []
        while len(drawn) < count:
            drawn += rng.sample(indices, len(indices))
        return drawn[:count]

    if not weights or len(weights) == 1:
        return epochs(range(len(pool)), needed)
    order: list[int] = []
    for name, cumulative in zip(weights, itertools.accumulate(weights.values()), strict=True):
        indices = [index for index, task in enumerate(pool) if task.example.dataset == name]
        if not indices:
            raise InputError(f"{name} has a weight in the mix, but no sample to train on")
        filled = round(needed * cumulative / sum(weights.values()))  # once this dataset is in
        order += epochs(indices, filled - len(order))
    unweighted = {task.example.dataset for task in pool} - weights.keys()
    if unweighted:
        raise InputError(f"{min(unweighted)} has samples to train on, but no weight in the mix")
    return rng.sample(order, len(order))


@hub.no_bars()
def fit(
    trainer: Any,
    model: TrainableModel,
    folder: Path,
    check: Check | None,
    checks: int,
    left_out: Sequence[str] = (),
) -> History:
    """Train, from the folder's last whole checkpoint if it has one, and save the model there."""
    logging.getLogger("transformers.trainer_utils").addFilter(_is_no_false_alarm)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watch(model, check, checks))
    trainer.train(resume_from_checkpoint=_last_checkpoint(folder / CHECKPOINTS))
    history = History.from_logs(trainer.state.log_history)
    history = dataclasses.replace(history, left_out=tuple(left_out))
    trainer.accelerator.wait_for_everyone()
    if trainer.is_world_process_zero():
        model.save(folder)
        history.save(folder)
        shutil.rmtree(folder / CHECKPOINTS)
    trainer.accelerator.wait_for_everyone()
    return history


def _is_no_false_alarm(record: logging.LogRecord) -> bool:
    """transformers doubts the file system's clock if two checkpoints are under a second apart."""
    return not record.getMessage().startswith("mtime may not be reliable")


def _last_checkpoint(folder: Path) -> str | None:
    """The latest checkpoint that `_Watch` has marked as completely written."""
    whole = [marker.parent for marker in folder.glob("checkpoint-*/whole")]
    if not whole:
        return None
    return str(max(whole, key=lambda path: int(path.name.removeprefix("checkpoint-"))))


class _Watch(TrainerCallback):
    """Checks on validation data, marks checkpoints as whole, and prints the progress."""

    def __init__(self, model: TrainableModel, check: Check | None, checks: int) -> None:
        self.trainable = model
        self.check = check
        self.checks = checks

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not state.global_step:
            self.on_step_end(args, state, control)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self.check or not self.checks:
            return
        # Before the first step, and then at even intervals up to the last.
        due_steps = {state.max_steps * n // self.checks for n in range(self.checks + 1)}
        if state.global_step not in due_steps:
            return
        self.trainable.model.eval()
        row = {"step": state.global_step}
        for name, score in self.check(self.trainable.policy).items():
            row[f"val/{name}"] = score
        state.log_history.append(row)
        self.trainable.model.train()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        args.distributed_state.wait_for_everyone()  # each process saves its own part
        if not state.is_world_process_zero:
            return
        write_text(Path(args.output_dir, f"checkpoint-{state.global_step}", "whole"), "")
        last = state.log_history[-1] if state.log_history else {}
        shown = {key: round(last[key], 3) for key in ("loss", "reward") if key in last}
        progress = f"step {state.global_step} of {state.max_steps}: {json.dumps(shown)}"
        logging.getLogger(__name__).info(progress)
