"""The cold start: supervised fine-tuning on a teacher's reasoning."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from transformers import set_seed
from trl import SFTConfig, SFTTrainer

from rcot.policy.base import Reply
from rcot.runtime.config import ONE_PROCESS, Compute, Training, View
from rcot.trace import Answer
from rcot.train import fitting
from rcot.train.history import History
from rcot.train.model import TrainableModel
from rcot.train.task import Task

Samples = Sequence[tuple[Task, Reply | Answer | str]]


def train_sft(
    start: str | Path,
    samples: Samples,
    folder: Path,
    settings: Training,
    view: View,
    *,
    recipe: str = "",
    seed: int = 0,
    reasoning: bool = True,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
    student: Callable[..., TrainableModel] = TrainableModel,
) -> History:
    """Train the model `start` and save it in `folder`, resuming a stopped run there.

    `weights` give each dataset's share of the samples seen.
    """
    about = {"start": Path(start).name, "reasoning": reasoning, "samples": len(samples)}
    fitting.check_folder(folder, start)
    fitting.claim_folder(folder, seed, settings, view, **about)
    set_seed(seed)
    model = student(str(start), view, reasoning, settings.lora_rank)
    fitting.record_form(model, [task for task, _ in samples], recipe)
    trainer = make_trainer(model, samples, folder, settings, seed, weights, compute)
    return fitting.fit(trainer, model, folder, None, 0)


def make_trainer(
    student: TrainableModel,
    samples: Samples,
    folder: Path,
    settings: Training,
    seed: int,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
) -> SFTTrainer:
    """trl's trainer for supervised fine-tuning, as rcot sets it up.

    Args:
        student: The model to train.
        samples: Pairs of a task and the reply to learn.
        folder: Where the trainer writes its checkpoints.
        settings: An `sft` section of params.yaml.
        seed: Decides the order of the samples.
        weights: Each dataset's share of the samples seen.
        compute: Whether to save memory with activation checkpointing or DeepSpeed.

    >>> trainer = make_trainer(student, samples, Path("runs/sft"), params.sft, seed=0)
    """
    arguments = fitting.arguments(settings, folder, seed, compute, student.precision) | {
        "per_device_train_batch_size": fitting.per_process(settings.batch_size),
        "completion_only_loss": True,
        "max_length": None,  # a limit would cut image tokens and keep their pixels
    }
    tasks = [task for task, _ in samples]
    order = fitting.shuffled(tasks, settings, seed, weights)
    # Stop now if a prompt is too long for the model. Those that show all frames are the longest.
    whole_video_tasks = [task for task in tasks if task.turn.frame is None]
    student.encode(whole_video_tasks[0] if whole_video_tasks else tasks[0])
    trainer = SFTTrainer(
        student.model,
        fitting.configure(SFTConfig, arguments, settings.trl),
        train_dataset=student.dataset(order, lambda index: student.row(*samples[index])),
        processing_class=student.processor,
        optimizers=fitting.optimizers(student, settings),
    )
    # Average over all of a step's tokens. For Qwen the trainer would average each process's own
    # mean, and the result would depend on how the batch was split.
    trainer.model_accepts_loss_kwargs = True
    return trainer
