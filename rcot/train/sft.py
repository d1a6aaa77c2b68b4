"""The cold start: supervised fine-tuning on a teacher's reasoning."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from trl import SFTConfig, SFTTrainer

from rcot.cot.samples import AnyTask
from rcot.params import ONE_PROCESS, Compute, Training, View
from rcot.policy.base import Reply
from rcot.trace import Answer
from rcot.train import fitting
from rcot.train.history import History
from rcot.train.student import Student, lazy_rows


def train_sft(
    start: str | Path,
    samples: Sequence[tuple[AnyTask, Reply | Answer]],
    folder: Path,
    settings: Training,
    view: View,
    *,
    seed: int = 0,
    reasoning: bool = True,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
) -> History:
    """Train the model `start` and save it in `folder`, resuming a stopped run there.

    `weights` give each dataset's share of the samples seen.
    """
    about = {"start": Path(start).name, "reasoning": reasoning, "samples": len(samples)}
    fitting.begin(folder, seed, settings, view, **about)
    student = Student(str(start), view, reasoning, settings.lora_rank)
    return fitting.fit(
        make_trainer(student, samples, folder, settings, seed, weights, compute),
        student,
        folder,
        None,
        0,
    )


def make_trainer(
    student: Student,
    samples: Sequence[tuple[AnyTask, Reply | Answer]],
    folder: Path,
    settings: Training,
    seed: int,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
) -> SFTTrainer:
    config = SFTConfig(
        **fitting.arguments(settings, folder, seed, compute),
        per_device_train_batch_size=fitting.per_process(settings.batch_size),
        completion_only_loss=True,
        max_length=None,  # a limit would cut image tokens and keep their pixels
    )
    student.study(tasks := [task for task, _ in samples])
    order = fitting.shuffled(tasks, settings, seed, weights)
    student.encode(max(tasks, key=lambda task: task.turn.frame is None))  # too long for the model?
    trainer = SFTTrainer(
        student.model,
        fitting.on_one_gpu(config),
        train_dataset=lazy_rows(order, lambda index: student.row(*samples[index])),
        processing_class=student.processor,
        optimizers=fitting.optimizers(student, settings),
    )
    # Average over all of a step's tokens. For Qwen the trainer would average each process's own
    # mean, and the result would depend on how the batch was split.
    trainer.model_accepts_loss_kwargs = True
    return trainer
