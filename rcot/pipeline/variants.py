"""The one runner of experiments: it trains, tests and caches a table of variants."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.question import Question
from rcot.data.text import plain_name
from rcot.eval.benchmark import Benchmark
from rcot.eval.leakage import twins
from rcot.eval.registry import MASKS, QUESTIONS, as_benchmark
from rcot.pipeline.done import is_done, make_once
from rcot.pipeline.model import Model
from rcot.pipeline.results import INDEX, SECONDS, Results
from rcot.pipeline.trials import Finish, NameAndSeed, Trial, run_trials
from rcot.runtime.errors import InputError
from rcot.runtime.io import exclusive, write_json, write_text
from rcot.runtime.output import Output
from rcot.runtime.processes import Job, workers
from rcot.train.history import FILE as HISTORY

Source = Model | str | Path


class Variant:
    """One row of a table: a model, and how it is run.

    Args:
        models: A `Model` to train, or anything that `load_policy` takes. Several need a `wrap`.
        wrap: Makes one policy of the models' policies.
        from_truth: Gives further options for an example, for an oracle or a hint. Without it, no
            truth reaches the run.
        once: Whether to train it with the first seed only.
        options: Those of `segment` or `ask`.

    >>> Variant(full, max_rounds=0)
    """

    def __init__(
        self,
        *models: Source,
        wrap: Callable[..., Any] | None = None,
        from_truth: Callable[[Any], Mapping[str, Any]] | None = None,
        once: bool = False,
        **options: Any,
    ) -> None:
        if len(models) != 1 and not wrap:
            raise InputError("a variant has one model, or several and a `wrap` that joins them")
        self.models = models
        self.wrap = wrap
        self.from_truth = from_truth
        self.once = once
        self.options = options
        for model in models:
            if isinstance(model, Model):
                self.options.setdefault("recipe", model.recipe)


def run_variants(
    folder: str | os.PathLike[str],
    variants: Mapping[str, Variant | Source],
    test: Sequence[Any],
    *,
    seeds: Sequence[int] = (0,),
    benchmark: Benchmark | str | None = None,
    processes: int = 1,
    batch: int = 1,
    reuse: Sequence[Path] = (),
    **options: Any,
) -> Results:
    """Train each variant once for each seed, and test it.

    What `folder` already holds from the same data, settings and code of yours is not done again.
    No model is trained on a video of the test set; `Results.left_out` names any such videos.

    Args:
        folder: Where the models and results are kept.
        variants: By name, a `Variant`, a `Model`, or anything that `load_policy` takes.
        test: Expressions or questions, with their truth.
        seeds: Each is added to a `Model`'s own seed.
        benchmark: Whose metrics to use. By default, the usual ones for masks or for questions.
        processes: How many work side by side.
        batch: How many examples a local model answers at once.
        reuse: Folders of trained models. A model that one of them holds is not trained.
        options: Those of `segment` or `ask`, for every variant that does not set them.

    >>> results = run_variants("runs/mine", {"sft": sft, "full": full}, test, seeds=[0, 1, 2])
    >>> results.gain("full", "sft")
    """
    if not (test and variants and seeds) or len(set(seeds)) < len(seeds):
        raise InputError(
            "an experiment needs variants, test examples with truth, and distinct seeds"
        )
    folder = Path(folder)
    usual_benchmark = QUESTIONS if isinstance(test[0], Question) else MASKS
    benchmark = as_benchmark(benchmark or usual_benchmark)
    table = {}
    for name, each in variants.items():
        variant = each if isinstance(each, Variant) else Variant(each)
        table[plain_name(name, "a variant's name")] = variant
    runs = [(name, seed) for name, v in table.items() for seed in (seeds[:1] if v.once else seeds)]

    index = Output(folder, [INDEX])
    index.check()
    names = _name_models(table, runs)
    data, left_out = _without_test_videos([model for model, _ in names], test)
    refusal = f"{folder}: another experiment is writing to this folder"
    with exclusive(folder / ".rcot-variants-lock", refusal), workers(processes) as finish:
        trained = _train_all(folder, names, data, reuse, finish)
        trials = {}
        for name, seed in runs:
            variant = table[name]
            models = tuple(str(trained.get((model, seed), model)) for model in variant.models)
            trial = Trial(models, options | variant.options, variant.wrap, variant.from_truth)
            trials[name, seed] = trial
        files = run_trials(folder, benchmark, trials, test, batch, finish)

        listed: dict[str, dict[int, Any]] = {name: {} for name in table}
        for (name, seed), trial in trials.items():
            listed[name][seed] = _entry(folder, table[name], trial, files[name, seed])
        fields = {"benchmark": benchmark.name, "variants": listed, "left_out": left_out}
        with index.replacing() as staging:
            write_json(staging / INDEX, fields)
    return Results(folder)


def _name_models(
    table: Mapping[str, Variant], runs: Sequence[NameAndSeed]
) -> dict[tuple[Model, int], str]:
    """A folder's name for each model and seed, after the first variant that uses it."""
    wanted = []
    for name, seed in runs:
        for number, model in enumerate(table[name].models):
            folder_name = f"{name}-{number}" if number else name
            if seed:
                folder_name += f"-seed{seed}"
            wanted.append((model, seed, folder_name))
    names: dict[tuple[Model, int], str] = {}
    for model, seed, name in wanted:  # which grows, so that a variant's own name comes first
        if isinstance(model, Model) and (model, seed) not in names:
            names[model, seed] = name
            wanted.append((model.start, seed, f"{name}-start"))
    return names


def _without_test_videos(
    models: Sequence[Model], test: Sequence[Any]
) -> tuple[dict[Model, Sequence[Any]], list[str]]:
    """Each model's data without the test set's videos, and the names of those left out."""
    examples = [_example_of(item) for model in set(models) for item in model.data]
    on_video = [example for example in examples if hasattr(example, "source")]
    shared = twins(on_video, test)
    data = {model: model.data for model in models}
    if not shared:
        return data, []
    left_out = sorted({example.clip for example in on_video if example.source in shared})
    for model in data:
        sources = (getattr(_example_of(item), "source", None) for item in model.data)
        data[model] = [
            item for item, source in zip(model.data, sources, strict=True) if source not in shared
        ]
        if not data[model]:
            raise InputError(
                f"every training video, such as {left_out[0]}, is in the test set; test on others"
            )
    return data, left_out


def _example_of(item: Any) -> Any:
    """An item of training data is an example or a `Task`; for SFT, paired with its reply."""
    task = item[0] if isinstance(item, tuple) else item
    return getattr(task, "example", task)


def _train_all(
    folder: Path,
    names: Mapping[tuple[Model, int], str],
    data: Mapping[Model, Sequence[Any]],
    reuse: Sequence[Path],
    finish: Finish,
) -> dict[tuple[Source, int], Path]:
    """Each model's folder, for each seed. Those whose start is ready train side by side."""
    trained: dict[tuple[Source, int], Path] = {}
    by_key: dict[str, Path] = {}
    while len(trained) < len(names):
        ready = [
            (model, seed)
            for model, seed in names
            if (model, seed) not in trained
            and ((model.start, seed) in trained or not isinstance(model.start, Model))
        ]
        jobs: list[Job] = []
        for model, seed in ready:
            start = trained.get((model.start, seed), model.start)
            seeded = model.but(start=start, seed=model.seed + seed, data=data[model])
            key = seeded.key()
            if key not in by_key:
                place = folder / names[model, seed]
                holders = [path for path in (*reuse, place) if is_done(path, key)]
                by_key[key] = holders[0] if holders else place
                if not holders:
                    _require_free(place)
                    jobs.append(partial(make_once, place, key, partial(_train, seeded)))
            trained[model, seed] = by_key[key]
        finish(jobs, "models trained")
    return trained


def _require_free(place: Path) -> None:
    if place.exists() and not (place / HISTORY).exists():
        raise InputError(f"{place} is not a model that rcot trained; rename the variant")


def _train(model: Model, folder: Path) -> None:
    from rcot.runtime.device import free_memory

    started = time.perf_counter()
    model.train(folder)
    write_text(folder / SECONDS, f"{time.perf_counter() - started:.0f}\n")
    free_memory()


def _entry(folder: Path, variant: Variant, trial: Trial, files: Sequence[Path]) -> dict[str, Any]:
    """What the index says of one variant and seed. Its paths let the folder move."""
    models = [os.path.relpath(m, folder) if os.path.isdir(m) else m for m in trial.models]
    return {
        "models": models,
        "sequences": sum(model.sequences for model in variant.models if isinstance(model, Model)),
        "files": [file.relative_to(folder).as_posix() for file in files],
    }
