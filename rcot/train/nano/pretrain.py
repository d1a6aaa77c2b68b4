"""Pretraining the nano model: first its vision encoder alone, then the language model on top."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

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

CHECKPOINT, RUN = "checkpoint.pt", "run.json"
WARMUP = 30  # steps
LOGS = 20  # in each phase, with a checkpoint at each

Phase = tuple[Callable[..., Losses], Any, range]  # the losses, a batch for each step, the steps


def make_codec(view: View) -> Codec:
    return Codec(language="nano", coordinates="grid", max_new_tokens=64).model_copy(
        update=view.codec_fields()
    )


def pretrain(folder: Path, settings: Nano, view: View, seed: int = 0) -> History:
    """Train on the CPU and save in `folder`, resuming from a checkpoint that it holds."""
    torch.manual_seed(seed)
    model = make_model(
        settings.width, settings.layers, settings.vision_width, settings.vision_layers
    )
    processor, probed, codec = make_processor(), ProbedModel(model), make_codec(view)
    claim(folder / RUN, {"seed": seed, **settings.model_dump(), **view.model_dump()})
    batches = partial(Batches, processor.image_processor, codec, settings.scenes, seed)
    seen, total = settings.vision_steps, settings.vision_steps + settings.language_steps
    phases: list[Phase] = [
        (probed.vision, batches(), range(seen)),
        (probed.language, batches(model.model.visual), range(seen, total)),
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
    """Go through the phases, in each of which the learning rate rises to `peak` and falls."""
    optimizer, logs, total = Muon(probed, peak), list[dict[str, float]](), phases[-1][2].stop
    if (folder / CHECKPOINT).exists():
        saved = torch.load(folder / CHECKPOINT, weights_only=True)
        probed.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        logs = saved["logs"]

    for losses, batches, steps in phases:
        left = range(max(steps.start, int(logs[-1]["step"]) if logs else 0), steps.stop)
        # So small a model gains nothing from a second thread; the other core makes the batches.
        loader = torch.utils.data.DataLoader(batches, None, sampler=left, num_workers=1)
        recent: dict[str, list[float]] = defaultdict(list)
        with threads(1):
            for step, batch in zip(left, loader, strict=True):
                done, remaining = step + 1 - steps.start, steps.stop - step
                rate = peak * min(1, done / WARMUP, 2 * remaining / len(steps))
                for name, value in _step(probed, optimizer, rate, losses(*batch)).items():
                    recent[name].append(value)
                if done % math.ceil(len(steps) / LOGS) == 0 or remaining == 1:
                    means = {name: round(fmean(values), 4) for name, values in recent.items()}
                    logs.append({"step": step + 1, **means})
                    recent.clear()
                    _checkpoint(folder, probed, optimizer, logs)
                    logging.getLogger(__name__).info(f"step {step + 1} of {total}: {means}")

    probed.model.save_pretrained(folder)
    processor.save_pretrained(folder)
    codec.save(folder)
    (history := History(tuple(logs))).save(folder)
    for name in (CHECKPOINT, RUN):
        (folder / name).unlink()
    return history


def _step(
    probed: ProbedModel, optimizer: Muon, rate: float, losses: dict[str, torch.Tensor]
) -> dict[str, float]:
    for group in optimizer.param_groups:
        group["lr"] = rate
    torch.stack(list(losses.values())).sum().backward()
    torch.nn.utils.clip_grad_norm_(probed.parameters(), 1.0, error_if_nonfinite=True)
    optimizer.step()
    optimizer.zero_grad()
    return {name: loss.item() for name, loss in losses.items()}


def _checkpoint(
    folder: Path, probed: ProbedModel, optimizer: Muon, logs: list[dict[str, float]]
) -> None:
    state = {"weights": probed.state_dict(), "optimizer": optimizer.state_dict(), "logs": logs}
    torch.save(state, draft := folder / f".{CHECKPOINT}")
    draft.replace(folder / CHECKPOINT)
