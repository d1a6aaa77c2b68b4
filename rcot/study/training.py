"""SFT or GRPO from a profile's settings, in as many processes as it asks for."""

from functools import partial
from pathlib import Path
from typing import Any

from rcot.checking import usable
from rcot.cot.samples import keep, read_samples
from rcot.data.splits import read_split, sources
from rcot.launch import in_processes
from rcot.params import Grpo, Profile, Training
from rcot.study.measures import validate
from rcot.trace import Step
from rcot.train.grpo import train_grpo
from rcot.train.sft import train_sft

STEPS: tuple[Step, ...] = ("scan", "verify", "reselect", "ground")


def train(
    params: Profile,
    settings: Grpo | Training,
    shapes: Path,
    cot: Path,
    start: str | Path,
    folder: Path,
    *,
    seed: int = 0,
    reasoning: bool = True,
    steps: tuple[Step, ...] = STEPS,
    checked: bool = False,
) -> None:
    """Train `start` on the questions in the file `cot`, and save it in `folder`.

    `settings` says which of the two it is. `seed` is added to the profile's. A model that learns
    only some of the loop's `steps` sees about as many samples of them as a joint one would.
    `checked` has GRPO score the validation split as it goes.
    """
    in_processes(
        params.compute.processes,
        _train,
        params=params,
        settings=settings,
        shapes=shapes,
        cot=cot,
        start=str(start),
        folder=folder,
        seed=params.seed + seed,
        reasoning=reasoning,
        steps=steps,
        checked=checked,
    )


def _train(
    params: Profile,
    settings: Grpo | Training,
    shapes: Path,
    cot: Path,
    start: str,
    folder: Path,
    seed: int,
    reasoning: bool,
    steps: tuple[Step, ...],
    checked: bool,
) -> None:
    everything = read_samples(cot, read_split(params.data, "train", shapes))
    pairs = [(task, sample) for task, sample in everything if task.turn.step in steps]
    share = len(pairs) / max(len(everything), 1)
    settings = settings.but(steps=max(round(settings.steps * share), 1))
    weights = {source.label: source.weight for source in sources(params.data, "train", shapes)}
    common: dict[str, Any] = {
        "seed": seed,
        "reasoning": reasoning,
        "weights": weights,
        "compute": params.compute,
    }
    if isinstance(settings, Grpo):
        val = usable(read_split(params.data, "val", shapes)) if checked else None
        check = partial(validate, expressions=val) if val else None
        tasks = [task for task, _ in pairs]
        train_grpo(start, tasks, folder, settings, params.view, check=check, **common)
    else:
        train_sft(start, keep(pairs), folder, settings, params.view, **common)
