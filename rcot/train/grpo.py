"""GRPO: on all of the loop's steps at once, or on questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trl import GRPOConfig, GRPOTrainer

from rcot.cot.samples import AnyTask, QuestionTask
from rcot.params import ONE_PROCESS, Compute, Grpo, View
from rcot.train import fitting
from rcot.train.features import share_image_features
from rcot.train.history import History
from rcot.train.judge import PART, Grader, Judge
from rcot.train.sharing import ROW, SharingTrainer
from rcot.train.student import Student, lazy_rows
from rcot.train.weighing import Weigher, WeightedTrainer


class _WeightedSharingTrainer(WeightedTrainer, SharingTrainer):
    pass


_TRAINERS = {  # by whether tokens are weighted, and whether prompts are shared
    (False, False): GRPOTrainer,
    (False, True): SharingTrainer,
    (True, False): WeightedTrainer,
    (True, True): _WeightedSharingTrainer,
}


def train_grpo(
    start: str | Path,
    tasks: Sequence[AnyTask],
    folder: Path,
    settings: Grpo,
    view: View,
    *,
    seed: int = 0,
    reasoning: bool = True,
    check: fitting.Check | None = None,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
    grader: Grader | None = None,
) -> History:
    """Train the model `start` and save it in `folder`, resuming a stopped run there.

    `check` scores the policy on validation data: at the start, and `settings.checks` more times.
    `grader` gives the rewards, if they are not RCoT-Seg's.
    """
    about = {"start": Path(start).name, "reasoning": reasoning, "tasks": len(tasks)}
    fitting.begin(folder, seed, settings, view, **about)
    student = Student(str(start), view, reasoning, settings.lora_rank)
    trainer = make_trainer(student, tasks, folder, settings, seed, weights, compute, grader)
    return fitting.fit(trainer, student, folder, check, settings.checks)


def make_trainer(
    student: Student,
    tasks: Sequence[AnyTask],
    folder: Path,
    settings: Grpo,
    seed: int,
    weights: Mapping[str, float] | None = None,
    compute: Compute = ONE_PROCESS,
    grader: Grader | None = None,
    *,
    stock: bool = False,
) -> GRPOTrainer:
    """`stock` shares no work among a group's rollouts, as trl does not."""
    tasks = [task for task in tasks if _answerable(task)]
    student.study(tasks)
    judge = Judge(student.policy, settings.hungarian, settings.masks)
    grader = grader or Grader(judge, ["format", *dict.fromkeys(PART.values())], settings.semantic)
    # Or the loss pass marks the wrong tokens as image.
    student.processor.tokenizer.padding_side = "left"
    config = GRPOConfig(
        **fitting.arguments(settings, folder, seed, compute),
        **sampler(student, compute),
        per_device_train_batch_size=fitting.per_process(settings.batch_size * settings.rollouts),
        num_generations=settings.rollouts,
        max_completion_length=student.policy.max_new_tokens,
        temperature=settings.temperature,
        beta=settings.kl,
        loss_type="grpo",
        shuffle_dataset=False,
        log_multimodal=False,
    )
    order = fitting.shuffled(tasks, settings, seed + 1_000_000, weights)  # not SFT's order
    model = student.chat.model
    qwen = model.config.model_type == "qwen2_5_vl" and not stock
    shares = qwen and not compute.vllm and config.per_device_train_batch_size > 1
    trainer = _TRAINERS[bool(settings.weights), shares](
        student.model,
        grader.functions(tasks),
        fitting.on_one_gpu(config),
        train_dataset=lazy_rows(
            order, lambda n: (ROW if shares else student.row(tasks[n])) | {"task": n}
        ),
        processing_class=student.processor,
        optimizers=fitting.optimizers(student, settings),
    )
    if qwen:
        share_image_features(model, trainer.ref_model)
    if shares:
        trainer.encode, trainer.backbone = lambda n: student.encode(tasks[n]), model.model
    if settings.weights:
        trainer.weigher = Weigher(student, settings.weights, settings.temperature)
        trainer.grader, trainer.tasks = grader, tasks
    return trainer


def sampler(student: Student, compute: Compute) -> dict[str, Any]:
    """Who writes the rollouts: transformers, or vLLM on the same GPUs."""
    if not compute.vllm:
        return {"generation_kwargs": {"suppress_tokens": student.banned_tokens}}
    bias = {"logit_bias": dict.fromkeys(student.banned_tokens, -100)}
    return {"use_vllm": True, "vllm_mode": "colocate", "generation_kwargs": bias}


def _answerable(task: AnyTask) -> bool:
    """Grounding on a frame without the evidence is a guess, and would be rewarded for luck."""
    if isinstance(task, QuestionTask):
        return True
    evidence = task.expression.evidence
    return task.turn.step != "ground" or not evidence or task.turn.frame in evidence
