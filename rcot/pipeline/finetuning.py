"""A recipe, a base model and a dataset in; a trained model and a comparison out, without DVC."""

import hashlib
import logging
import math
import os
import shutil
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from rcot.data.faults import find_faults
from rcot.data.question import readable
from rcot.eval.benchmark import Benchmark
from rcot.eval.comparison import compare
from rcot.eval.evaluation import evaluate
from rcot.eval.leakage import shared_videos
from rcot.eval.masks import MaskBenchmark
from rcot.eval.registry import as_benchmark
from rcot.pipeline.model import Model, identify
from rcot.pipeline.splits import labelled
from rcot.policy.codec import Codec
from rcot.recipes import METHODS, TRACKS, Recipe, as_recipe
from rcot.recipes.rcot_seg.prompts import unseen
from rcot.recipes.tracks import BLIND
from rcot.runtime.config import (
    ONE_PROCESS,
    Compute,
    Rl,
    Section,
    Training,
    View,
    Whole,
    checked,
    merged,
)
from rcot.runtime.errors import InputError, require
from rcot.runtime.io import check_out, exclusive, read_json, require_same, write_json
from rcot.runtime.options import RunOptions
from rcot.runtime.progress import show_progress

OUTPUTS = ("traces.jsonl", "sft", "model", "eval", "comparison", "training.json")
SHIPPED = ("nano", "planner")  # the bases that come with rcot
EPOCHS = 3  # of SFT, by default
log = logging.getLogger(__name__)


class Settings(Section):
    """Each is as in params.yaml. A stage that is None is left out."""

    seed: Whole
    view: View
    sft: Training | None
    grpo: Rl | None
    compute: Compute = ONE_PROCESS


@dataclass(frozen=True)
class Finetuned:
    """`model` is the folder that `load_policy` takes. `runs` are the evaluations, by stage."""

    model: Path
    runs: dict[str, Path]
    comparison: dict[str, Any]


def finetune(
    recipe: Recipe | str,
    base: str | os.PathLike[str],
    dataset: str | Benchmark,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "train",
    held_out: str = "val",
    teacher: str | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Finetuned:
    """Train `base` on the dataset by the recipe: traces, SFT and GRPO. Then score each stage.

    `teacher` writes the traces; for RCoT-Seg, templates filled from the masks do by default.
    `settings` change the defaults of `view`, `sft`, `grpo`, `seed` and `compute`. `options` are
    `evaluate`'s, for the `held_out` split. A second call goes on where the first one stopped.

    >>> finetune("rcot-seg", "nano", "custom", "data/lab", "runs/lab", settings={"grpo": None})
    """
    from rcot.policy.local import read_config, saved_codec
    from rcot.policy.tracks.planner import is_planner

    require("train", "trl", "datasets")
    show_progress()
    check_out(out := Path(out), OUTPUTS, inputs=[Path(root), Path(base)])
    named = METHODS | {TRACKS.name: TRACKS}
    recipe = named[recipe] if isinstance(recipe, str) and recipe in named else as_recipe(recipe)
    benchmark, base = as_benchmark(dataset), os.path.expanduser(base)
    if base in SHIPPED and not os.path.isdir(base):
        base = str(files("rcot") / "models" / base)
    RunOptions(**{name: options[name] for name in vars(RunOptions()) if name in options})
    train = _read(recipe, benchmark, root, split, held_out)
    if not (plans := recipe.student is TRACKS.student):
        read_config(base)
    elif not is_planner(base):
        raise InputError(f"{base} is not a trained planner; start from `planner`, which rcot has")
    codec = saved_codec(base)
    chosen = checked(
        Settings, merged(_defaults(recipe, codec, len(train)), settings or {}), "settings"
    )
    if not (chosen.grpo or (chosen.sft and recipe.traces)) or (chosen.sft and not recipe.traces):
        raise InputError(
            f"settings: {recipe.name} needs grpo{', or sft' if recipe.traces else ' alone'}"
        )

    about: dict[str, Any] = {"recipe": recipe.name, "base": identify(base), "teacher": teacher}
    about |= chosen.model_dump(mode="json") | {"data": _identify(train)}
    about["rewards"] = list(recipe.rewards)
    with exclusive(out / ".rcot-train-lock", f"{out}: another run is training in this folder"):
        _claim(out, about, overwrite)
        models = {"base": base}
        start: dict[str, Any] = {
            "view": chosen.view,
            "seed": chosen.seed,
            "compute": chosen.compute,
        }
        if chosen.sft:
            log.info(f"Writing reasoning traces for {len(train)} {benchmark.noun}")
            samples = _traces(
                recipe, train, out / "traces.jsonl", chosen.view.frames, teacher, codec
            )
            models["SFT"] = str(out / ("sft" if chosen.grpo else "model"))
            log.info(f"SFT on {len(samples)} samples, for {chosen.sft.steps} steps")
            Model(recipe, chosen.sft, samples, base, **start).train(Path(models["SFT"]))
        if chosen.grpo:
            log.info(f"GRPO, for {chosen.grpo.steps} steps")
            data = unseen(train, [], chosen.grpo) if recipe.prompts and not plans else train
            Model(recipe, chosen.grpo, data, [*models.values()][-1], **start).train(out / "model")
            models["GRPO"] = str(out / "model")
        runs = {name: out / "eval" / name.lower() for name in models}
        options = {"recipe": recipe, "frames": None if plans else chosen.view.frames, **options}
        for name, model in models.items():
            log.info(f"Scoring {name} on {held_out}")
            evaluate(benchmark, root, runs[name], split=held_out, policy=model, **options)
        return Finetuned(out / "model", runs, compare(runs, out=out / "comparison"))


def _read(
    recipe: Recipe, benchmark: Benchmark, root: str | os.PathLike[str], split: str, held_out: str
) -> list[Any]:
    """The examples to train on. Each one that cannot be read is logged."""
    segments = isinstance(benchmark, MaskBenchmark)
    if segments != bool(recipe.prompts) or not recipe.rewards:
        raise InputError(f"{recipe.name} cannot be trained on {benchmark.name}'s {benchmark.noun}")
    train, test = benchmark.examples(root, split), benchmark.examples(root, held_out)
    for name, examples in ((split, train), (held_out, test)):
        benchmark.require_data(examples)
        if segments and not examples[0].has_truth:
            raise InputError(f"{root}: the split {name} has no masks")
    named, alike = shared_videos(train, test)
    if shared := [*named, *alike]:
        raise InputError(
            f"{root}: {shared[0]} is in {split} and in {held_out}, so it is not held out"
        )
    faults = find_faults(train) if segments else {}
    for cause in dict.fromkeys(causes[0] for causes in faults.values()):
        log.warning(f"skipped: {cause}")
    good = (
        [labelled(e) for e in train if (e.video, e.id) not in faults]
        if segments
        else readable(train)
    )
    if not good:
        raise InputError(f"{root}: nothing in the split {split} can be read")
    return good


def _defaults(recipe: Recipe, codec: Codec, count: int) -> dict[str, Any]:
    """A model that rcot trained keeps its view. The nano model is small enough to train whole."""
    view = {"frames": 8, "scan_side": 336, "keyframe_side": 672 if recipe.prompts else 336}
    if codec.frames:
        sides = [math.isqrt(pixels) for pixels in (codec.scan_pixels, codec.keyframe_pixels)]
        view = {"frames": codec.frames, "scan_side": sides[0], "keyframe_side": sides[1]}
    samples = count * (5 if recipe.prompts else 1)  # an expression gives about five
    usual: dict[str, Any] = {
        "batch_size": 1,
        "accumulation": 8,
        "optimizer": "adamw",
        "lora_rank": 16,
    }
    sft = usual | {"steps": math.ceil(EPOCHS * samples / 8), "learning_rate": 2e-4}
    grpo = usual | {"steps": math.ceil(samples / 8), "learning_rate": 1e-5}
    if codec.language == "nano":
        whole = {"batch_size": 8, "accumulation": 1, "lora_rank": 0}
        sft |= whole | {"learning_rate": 1e-3, "optimizer": "muon"}
        grpo |= whole | {"learning_rate": 1e-4}
    if recipe.student is TRACKS.student:
        view = BLIND.model_dump()
        grpo |= {"batch_size": 4, "accumulation": 1, "learning_rate": 2e-4}
        grpo["steps"] = math.ceil(EPOCHS * count / 4)
    grpo |= {"rollouts": 8, "temperature": 1.0, "kl": 0.0}
    return {"seed": 0, "view": view, "sft": sft if recipe.traces else None, "grpo": grpo}


def _identify(examples: Sequence[Any]) -> str:
    """By what is asked and by its truth, so that an edited mask counts."""

    def truth(e: Any) -> object:
        if not hasattr(e, "evidence"):
            return e.options, e.answer
        return e.evidence, [zlib.crc32(np.ascontiguousarray(mask).data) for mask in e.truth()]

    listed = [(e.video, e.id, e.query, truth(e)) for e in examples]
    return hashlib.sha256(ascii(listed).encode()).hexdigest()[:16]


def _claim(out: Path, about: dict[str, Any], overwrite: bool) -> None:
    if (marker := out / OUTPUTS[-1]).exists() and not overwrite:
        require_same(out, read_json(marker, dict), about, "use a new folder, or --overwrite")
        return
    for path in (out / name for name in OUTPUTS[:-1]):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    write_json(marker, about)


def _traces(
    recipe: Recipe, train: Sequence[Any], path: Path, frames: int, teacher: str | None, codec: Codec
) -> Sequence[tuple[Any, Any]]:
    write: Any = recipe.traces
    if not teacher and recipe.prompts and codec.language == "nano":
        teacher = "masks-nano"
    given = {"teacher": teacher} if recipe.prompts else {"roles": (teacher,) * 3}
    return list(write(train, path, frames, **given if teacher else {}))
