"""Pretraining the nano model: first its vision encoder alone, then the language model on top."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch

from rcot.policy.codec import Codec
from rcot.runtime.config import Nano, View
from rcot.runtime.device import threads
from rcot.runtime.io import claim
from rcot.train.history import History
from rcot.train.muon import Muon
from rcot.train.nano.batches import Batches
from rcot.train.nano.losses import Losses, ProbedModel
from rcot.train.nano.model import make_model, make_processor

CHECKPOINT = "checkpoint.pt"
RUN = "run.json"  # the settings of an unfinished run, so that it is not resumed with others
WARMUP = 30  # steps
LOGS = 20  # how often each phase logs its losses and saves a checkpoint

log = logging.getLogger(__name__)


class Phase(NamedTuple):
    """A part of pretraining, with its own losses and its own schedule of the learning rate."""

    losses: Callable[..., Losses]  # takes the parts of a batch
    batches: Any  # a dataset with a batch for each step
    steps: range  # counted from the start of the first phase


def make_codec(view: View) -> Codec:
    """How the nano model is asked, and how it answers.

    Args:
        view: How many frames the model is shown, and how large.

    >>> make_codec(params.view).language
    'nano'
    """
    codec = Codec(language="nano", coordinates="grid", max_new_tokens=64)
    return codec.model_copy(update=view.codec_fields())


def pretrain(folder: Path, settings: Nano, view: View, seed: int = 0) -> History:
    """Train a nano model from random weights on the CPU, and return the training's curves.

    Args:
        folder: Where the model is saved. A stopped run resumes there.
        settings: The `base.nano` section of params.yaml.
        view: How many frames the model is shown, and how large.
        seed: Decides the first weights and every batch.

    >>> history = pretrain(Path("runs/base"), params.base.nano, params.view)
    """
    torch.manual_seed(seed)
    model = make_model(
        settings.width, settings.layers, settings.vision_width, settings.vision_layers
    )
    processor = make_processor()
    probed = ProbedModel(model)
    codec = make_codec(view)
    claim(folder / RUN, {"seed": seed, **settings.model_dump(), **view.model_dump()})

    pictures = Batches(processor.image_processor, codec, settings.scenes, seed)
    questions = replace(pictures, encoder=model.model.visual)
    total_steps = settings.vision_steps + settings.language_steps
    phases = [
        Phase(probed.vision, pictures, range(settings.vision_steps)),
        Phase(probed.language, questions, range(settings.vision_steps, total_steps)),
    ]
    return fit(folder, probed, processor, codec, phases, settings.learning_rate)


def fit(
    folder: Path,
    probed: ProbedModel,
    processor: Any,
    codec: Codec,
    phases: Sequence[Phase],
    peak: float,
) -> History:
    """Train through the phases, from any checkpoint in `folder`, and save the model there."""
    optimizer = Muon(probed, peak)
    logs = _resume(folder, probed, optimizer)
    total_steps = phases[-1].steps.stop

    for phase in phases:
        steps_done = int(logs[-1]["step"]) if logs else 0
        steps_left = range(max(phase.steps.start, steps_done), phase.steps.stop)
        # So small a model gains nothing from a second thread; the other core makes the batches.
        loader = torch.utils.data.DataLoader(
            phase.batches, batch_size=None, sampler=steps_left, num_workers=1
        )
        recent: dict[str, list[float]] = defaultdict(list)  # the losses since the last log
        with threads(1):
            for step, batch in zip(steps_left, loader, strict=True):
                rate = _learning_rate(step, phase.steps, peak)
                losses = _step(probed, optimizer, rate, phase.losses(*batch))
                for name, value in losses.items():
                    recent[name].append(value)
                if _is_logged(step, phase.steps):
                    means = {name: round(fmean(values), 4) for name, values in recent.items()}
                    logs.append({"step": step + 1, **means})
                    recent.clear()
                    _checkpoint(folder, probed, optimizer, logs)
                    log.info(f"step {step + 1} of {total_steps}: {means}")

    probed.model.save_pretrained(folder)
    processor.save_pretrained(folder)
    codec.save(folder)
    history = History(tuple(logs))
    history.save(folder)
    (folder / CHECKPOINT).unlink()
    (folder / RUN).unlink()
    return history


def _learning_rate(step: int, steps: range, peak: float) -> float:
    """It rises to `peak` during the warm-up, and falls linearly over the phase's second half."""
    warm_up = (step + 1 - steps.start) / WARMUP
    decay = 2 * (steps.stop - step) / len(steps)
    return peak * min(1, warm_up, decay)


def _is_logged(step: int, steps: range) -> bool:
    interval = math.ceil(len(steps) / LOGS)
    steps_done = step + 1 - steps.start
    return steps_done % interval == 0 or step == steps[-1]


def _step(probed: ProbedModel, optimizer: Muon, rate: float, losses: Losses) -> dict[str, float]:
    """Take one step down the sum of the losses, and return their values."""
    for group in optimizer.param_groups:
        group["lr"] = rate
    total = torch.stack(list(losses.values())).sum()
    total.backward()
    torch.nn.utils.clip_grad_norm_(probed.parameters(), 1.0, error_if_nonfinite=True)
    optimizer.step()
    optimizer.zero_grad()
    return {name: loss.item() for name, loss in losses.items()}


def _checkpoint(
    folder: Path, probed: ProbedModel, optimizer: Muon, logs: list[dict[str, float]]
) -> None:
    """Save it under another name first, so that a stop cannot leave half a checkpoint."""
    state = {"weights": probed.state_dict(), "optimizer": optimizer.state_dict(), "logs": logs}
    unfinished = folder / f".{CHECKPOINT}"
    torch.save(state, unfinished)
    unfinished.replace(folder / CHECKPOINT)


def _resume(folder: Path, probed: ProbedModel, optimizer: Muon) -> list[dict[str, float]]:
    """Load the folder's checkpoint, if it has one, and return the logs so far."""
    if not (folder / CHECKPOINT).exists():
        return []
    state = torch.load(folder / CHECKPOINT, weights_only=True)
    probed.load_state_dict(state["weights"])
    optimizer.load_state_dict(state["optimizer"])
    return state["logs"]
