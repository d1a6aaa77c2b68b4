"""A recipe, a base model and a dataset in; a trained model and a comparison out, without DVC."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rcot.data.example import Kept, left_out_of
from rcot.data.faults import find_faults
from rcot.data.question import readable
from rcot.data.text import text_encoding
from rcot.eval import comparison
from rcot.eval.benchmark import Benchmark
from rcot.eval.evaluation import evaluate, remove_evaluation
from rcot.eval.leakage import shared_videos
from rcot.eval.masks import MaskBenchmark
from rcot.eval.registry import as_benchmark
from rcot.pipeline.defaults import Settings, choose_settings, find_base
from rcot.pipeline.model import Model
from rcot.pipeline.splits import labelled
from rcot.recipes import METHODS, TRACKS, Recipe, as_recipe
from rcot.runtime import areas
from rcot.runtime.errors import InputError, require
from rcot.runtime.fingerprint import code_fingerprint, fingerprint
from rcot.runtime.io import exclusive, is_rcots, read_json, require_same, write_json
from rcot.runtime.options import RunOptions
from rcot.runtime.output import RECORDS, Output
from rcot.runtime.progress import show_progress
from rcot.runtime.revisions import identify
from rcot.train.history import History

TRACES = "traces.jsonl"
TRAINED = (TRACES, "sft", "model")  # which are written in place, so that they can resume
ABOUT = "training.json"
OUTPUTS = (*TRAINED, "eval", "comparison", ABOUT)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finetuned:
    """What `finetune` made.

    Attributes:
        model: The folder that `load_policy` takes.
        runs: The folder of each stage's evaluation.
        comparison: What `compare` says of them.
        skipped: The cause for each example that was not trained on.
    """

    model: Path
    runs: dict[str, Path]
    comparison: dict[str, Any]
    skipped: list[str] = field(default_factory=list)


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
    encoding: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Finetuned:
    """Train `base` on the dataset by the recipe: traces, SFT and GRPO. Then score each stage.

    A second call goes on where the first one stopped.

    Args:
        recipe: A `Recipe`, or its name.
        base: A hub name, a folder, or `nano` or `planner`, which come with rcot.
        dataset: A `Benchmark`, or its name.
        root: The dataset's folder.
        out: The folder for the results.
        split: The split to train on.
        held_out: The split to score on. It must share no video with `split`.
        teacher: The VLM that writes the traces. RCoT-Seg otherwise fills templates from the masks.
        settings: Changes to the defaults of `view`, `sft`, `grpo`, `seed` and `compute`.
        encoding: Of the dataset's text files, if they are not UTF-8.
        overwrite: Whether to start afresh in a folder that holds another run.
        options: Those of `evaluate`.

    >>> finetune("rcot-seg", "nano", "custom", "data/lab", "runs/lab", settings={"grpo": None})
    """
    require("train", "trl", "datasets")
    show_progress()
    out = Path(out)
    recipe = _as_recipe(recipe)
    benchmark = as_benchmark(dataset)
    base = find_base(base)
    inputs = [Path(path) for path in (root, base, teacher) if path]
    output = Output(out, OUTPUTS, inputs=inputs)
    output.check_place()
    RunOptions(**{name: options[name] for name in vars(RunOptions()) if name in options})

    with text_encoding(encoding):
        train = _read(recipe, benchmark, root, split, held_out)
        chosen = choose_settings(recipe, base, len(train), settings or {})
        _require_stages(recipe, chosen)
        about = {
            "recipe": recipe.name,
            "base": identify(base),
            "teacher": teacher and identify(teacher),
            **chosen.model_dump(mode="json"),
            "rewards": list(recipe.rewards),
            "code": code_fingerprint(recipe),
            "areas": {"data": areas.DATA, "training": areas.TRAINING},
            "data": fingerprint(train),
        }
        with exclusive(out / ".rcot-train-lock", f"{out}: another run is training in this folder"):
            _claim(output, benchmark, about, overwrite)
            _describe(output, about, train.left_out)
            models = _train(output, recipe, base, train, teacher, chosen)
            skipped = [*train.left_out, *History.load(out / "model").left_out]
            _describe(output, about, skipped)

            runs = {}
            options = {"recipe": recipe, "frames": chosen.view.frames, **options}
            for name, model in models.items():
                log.info(f"Scoring {name} on {held_out}")
                folder = out / "eval" / name.lower()
                metrics = evaluate(benchmark, root, folder, split=held_out, policy=model, **options)
                runs[name] = folder / metrics.get("folder", "")
            # Scores of fewer examples than before lie apart, and so does their comparison.
            compared = comparison.compare(runs, out=out / "comparison" / metrics.get("folder", ""))
    return Finetuned(out / "model", runs, compared, skipped)


def _as_recipe(recipe: Recipe | str) -> Recipe:
    that_segment = METHODS | {TRACKS.name: TRACKS}
    if isinstance(recipe, str) and recipe in that_segment:
        return that_segment[recipe]
    return as_recipe(recipe)


def _read(
    recipe: Recipe, benchmark: Benchmark, root: str | os.PathLike[str], split: str, held_out: str
) -> Kept[Any]:
    """The examples to train on, with the cause for each one that cannot be read."""
    has_masks = isinstance(benchmark, MaskBenchmark)
    if has_masks != bool(recipe.prompts) or not (recipe.rewards or recipe.episodes):
        raise InputError(f"{recipe.name} cannot be trained on {benchmark.name}'s {benchmark.noun}")
    train = benchmark.examples(root, split)
    test = benchmark.examples(root, held_out)
    for name, examples in ((split, train), (held_out, test)):
        benchmark.require_data(examples)
        if has_masks and not examples[0].has_truth:
            raise InputError(f"{root}: the split {name} has no masks")

    same_name, other_name = shared_videos(train, test)
    shared = [f"{video} is in {split} and in {held_out}" for video in same_name]
    shared += [f"{video} of {split} is {twin} of {held_out}" for video, twin in other_name.items()]
    if shared:
        raise InputError(f"{root}: {shared[0]}, so it is not held out; take it out of one split")

    usable = _without_faults(train) if has_masks else readable(train)
    if not usable:
        raise InputError(f"{root}: nothing in the split {split} can be read: {usable.left_out[0]}")
    return usable


def _without_faults(expressions: Sequence[Any]) -> Kept[Any]:
    faults = find_faults(expressions)
    causes = [f"{video}, expression {id_}: {why[0]}" for (video, id_), why in faults.items()]
    kept = [labelled(e) for e in expressions if (e.video, e.id) not in faults]
    return Kept(kept, left_out_of(expressions) + causes)


def _require_stages(recipe: Recipe, settings: Settings) -> None:
    if recipe.traces and not (settings.sft or settings.grpo):
        raise InputError(f"settings: {recipe.name} needs grpo, or sft")
    if not recipe.traces and (settings.sft or not settings.grpo):
        raise InputError(f"settings: {recipe.name} needs grpo alone")


def _claim(output: Output, benchmark: Benchmark, about: dict[str, Any], overwrite: bool) -> None:
    """Take the folder for this run: a new one, this run's own, or another's to overwrite."""
    out = output.folder
    if not is_rcots(out / ABOUT):
        output.check()
        return
    finished = [name for name in TRAINED if _is_recorded(out, name)]
    if not overwrite:
        require_same(out, read_json(out / ABOUT, dict), about, "use a new folder, or --overwrite")
        replace(output, names=[*finished, ABOUT]).check()
        return

    # Without a record, nothing tells rcot's files from a person's, so they all go to the backup.
    unfinished = [name for name in TRAINED if name not in finished]
    replace(output, names=unfinished, wrote=lambda path: True).remove()
    replace(output, names=finished, overwrite=True).remove()
    for stage in ("base", "sft", "grpo"):
        if (out / "eval" / stage).exists():
            remove_evaluation(benchmark, out / "eval" / stage, output.inputs)
    Output(out / "comparison", comparison.OUTPUTS, inputs=output.inputs, overwrite=True).remove()


def _describe(output: Output, about: dict[str, Any], skipped: list[str]) -> None:
    write_json(output.folder / ABOUT, about | {"skipped": skipped})
    output.record(ABOUT)


def _train(
    output: Output,
    recipe: Recipe,
    base: str,
    train: Sequence[Any],
    teacher: str | None,
    settings: Settings,
) -> dict[str, str]:
    """The folder of the model after each stage, with the base first."""
    out = output.folder
    models = {"base": base}

    def finish(name: str) -> None:
        if not _is_recorded(out, name):  # or it would take in files that were added since
            output.record(name)

    common: dict[str, Any] = {"seed": settings.seed, "compute": settings.compute}
    if settings.sft:
        log.info(f"Writing reasoning traces for {len(train)} examples")
        samples = _write_traces(recipe, base, train, out / TRACES, settings.view.frames, teacher)
        finish(TRACES)
        log.info(f"SFT on {len(samples)} samples, for {settings.sft.steps} steps")
        folder = out / ("sft" if settings.grpo else "model")
        Model(recipe, settings.sft, samples, base, settings.view, **common).train(folder)
        finish(folder.name)
        models["SFT"] = str(folder)
    if settings.grpo:
        log.info(f"GRPO, for {settings.grpo.steps} steps")
        data = recipe.choose(train, settings.grpo) if recipe.choose else train
        start = models.get("SFT", base)
        Model(recipe, settings.grpo, data, start, settings.view, **common).train(out / "model")
        finish("model")
        models["GRPO"] = str(out / "model")
    return models


def _is_recorded(out: Path, name: str) -> bool:
    return (out / RECORDS / f"{name}.json").exists()


def _write_traces(
    recipe: Recipe, base: str, train: Sequence[Any], path: Path, frames: int, teacher: str | None
) -> list[tuple[Any, Any]]:
    from rcot.policy.local import saved_codec

    options: dict[str, Any] = {}
    if teacher and recipe.prompts:
        options["teacher"] = teacher
    elif teacher:
        options["roles"] = (teacher,) * 3
    elif recipe.prompts and saved_codec(base).language == "nano":
        options["teacher"] = "masks-nano"
    write: Any = recipe.traces
    return list(write(train, path, frames, **options))
