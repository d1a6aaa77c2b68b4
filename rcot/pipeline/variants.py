"""The one runner of experiments: it trains, tests and caches a table of variants."""

import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.example import in_chunks
from rcot.data.question import Question
from rcot.data.text import plain_name
from rcot.eval.benchmark import Benchmark
from rcot.eval.masks import MaskBenchmark
from rcot.eval.registry import MASKS, QUESTIONS, as_benchmark
from rcot.eval.videos import Videos, content
from rcot.pipeline.model import Model, identify, trained_key
from rcot.pipeline.results import INDEX, SECONDS, Line, Results
from rcot.policy import as_policy
from rcot.policy.batching import Batcher
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import fingerprint
from rcot.runtime.io import check_out, exclusive, write_json, write_lines, write_text
from rcot.runtime.options import RunOptions
from rcot.runtime.processes import Job, workers
from rcot.tracking import load_tracker
from rcot.train.history import FILE as HISTORY

CHUNK = 64  # examples, rounded up to whole videos, that are tested and saved together
Source = Model | str | Path
Finish = Callable[[Sequence[Job], str], None]


class Variant:
    """One row of a table: a model, and the `options` of `segment` or `ask` with which it is run.

    A model is a `Model` to train, or anything that `load_policy` takes. `wrap` makes one policy of
    several. `from_truth(example)` gives further options, for an oracle or a hint; without it, no
    truth reaches the run. `once` trains it with the first seed only.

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
        self.models, self.wrap, self.from_truth, self.once = models, wrap, from_truth, once
        recipes = [model.recipe for model in models if isinstance(model, Model)]
        self.options = ({"recipe": recipes[0]} if recipes else {}) | options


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
    """Train each variant once for each seed, and run it on the `test` expressions or questions.

    A seed is added to each `Model`'s own. `options` are for every variant that does not set them.
    `processes` work side by side, and a local model answers `batch` examples at once. A model that
    one of the `reuse` folders already holds is not trained.

    Whatever `folder` holds from the same data, settings and code is not done again.

    >>> results = run_variants("runs/mine", {"sft": sft, "full": full}, test, seeds=[0, 1, 2])
    >>> results.gain("full", "sft")
    """
    if not (test and variants and seeds) or len({*seeds}) < len(seeds):
        raise InputError(
            "an experiment needs variants, test examples with truth, and distinct seeds"
        )
    plain = QUESTIONS if isinstance(test[0], Question) else MASKS
    benchmark, folder = as_benchmark(benchmark or plain), Path(folder)
    table = {
        plain_name(name, "a variant's name"): each if isinstance(each, Variant) else Variant(each)
        for name, each in variants.items()
    }
    runs = [(name, seed) for name, v in table.items() for seed in (seeds[:1] if v.once else seeds)]
    check_out(folder, [INDEX])
    refusal = f"{folder}: another experiment is writing to this folder"
    with exclusive(folder / ".rcot-lock", refusal), workers(processes) as finish:
        trained = _train_all(folder, table, runs, reuse, finish)
        trials = {
            (name, seed): _Trial(
                tuple(str(trained.get((model, seed), model)) for model in table[name].models),
                options | table[name].options,
                table[name].wrap,
                table[name].from_truth,
            )
            for name, seed in runs
        }
        files = _test_all(folder, benchmark, trials, test, batch, finish)
        index: dict[str, dict[int, Any]] = {name: {} for name in table}
        for (name, seed), trial in trials.items():
            index[name][seed] = {
                "models": [
                    os.path.relpath(m, folder) if os.path.isdir(m) else m for m in trial.models
                ],
                "sequences": sum(getattr(model, "sequences", 0) for model in table[name].models),
                "files": [file.relative_to(folder).as_posix() for file in files[name, seed]],
            }
        write_json(folder / INDEX, {"benchmark": benchmark.name, "variants": index})
    return Results(folder)


def _train_all(
    folder: Path,
    table: Mapping[str, Variant],
    runs: Sequence[tuple[str, int]],
    reuse: Sequence[Path],
    finish: Finish,
) -> dict[tuple[Source, int], Path]:
    """Each model's folder, for each seed. Those whose start is ready train side by side."""
    names: dict[tuple[Model, int], str] = {}
    wanted = [
        (model, seed, name + f"-{n}" * bool(n) + f"-seed{seed}" * bool(seed))
        for name, seed in runs
        for n, model in enumerate(table[name].models)
    ]
    for model, seed, name in wanted:  # which grows, so that a variant's own name comes first
        if isinstance(model, Model) and (model, seed) not in names:
            names[model, seed] = name
            wanted.append((model.start, seed, f"{name}-start"))

    trained: dict[tuple[Source, int], Path] = {}
    by_key = {trained_key(path): path for path in reuse}
    while waiting := [pair for pair in names if pair not in trained]:
        ready = [(m, s) for m, s in waiting if (m.start, s) in trained or (m.start, s) not in names]
        jobs: list[Job] = []
        for model, seed in ready:
            own = model.but(
                start=trained.get((model.start, seed), model.start), seed=model.seed + seed
            )
            if (key := own.key()) not in by_key:
                by_key[key] = place = folder / names[model, seed]
                if place.exists() and not (place / HISTORY).exists():
                    raise InputError(
                        f"{place} is not a model that rcot trained; rename the variant"
                    )
                jobs += [partial(_train, own, key, place)] * (trained_key(place) != key)
            trained[model, seed] = by_key[key]
        finish(jobs, "models trained")
    return trained


def _train(model: Model, key: str, place: Path) -> None:
    """Aside, so that a stopped run resumes and the earlier model stays until this one is whole."""
    from rcot.runtime.device import free_memory

    work, started = place.with_name(f".{place.name}-{key}"), time.perf_counter()
    model.train(work)
    write_text(work / SECONDS, f"{time.perf_counter() - started:.0f}\n")
    if place.exists():
        shutil.rmtree(place)
    work.rename(place)
    free_memory()


@dataclass(frozen=True)
class _Trial:
    """A variant whose models are trained."""

    models: tuple[str, ...]
    options: dict[str, Any]
    wrap: Callable[..., Any] | None
    from_truth: Callable[[Any], Mapping[str, Any]] | None


def _test_all(
    folder: Path,
    benchmark: Benchmark,
    trials: Mapping[tuple[str, int], _Trial],
    test: Sequence[Any],
    batch: int,
    finish: Finish,
) -> dict[tuple[str, int], list[Path]]:
    """The files of each trial's results. Trials that are alike share them."""
    known = {model: identify(model) for model in {m for t in trials.values() for m in t.models}}
    keys = {
        run: fingerprint(
            [_test, benchmark, [known[m] for m in t.models], t.options, t.wrap, t.from_truth]
        )
        for run, t in trials.items()
    }
    files: dict[tuple[str, int], list[Path]] = {run: [] for run in trials}
    jobs: list[Job] = []
    for chunk in in_chunks(test, CHUNK):
        videos = [content(example) for example in {e.source: e for e in chunk}.values()]
        name, todo = fingerprint([chunk, videos]), dict[Path, _Trial]()
        for run, trial in trials.items():
            files[run].append(path := folder / ".results" / keys[run] / f"{name}.jsonl")
            todo |= {} if path.exists() else {path: trial}
        jobs += [partial(_test, benchmark, chunk, todo, batch)] * bool(todo)
    finish(jobs, "parts of the test set done")
    return files


def _test(
    benchmark: Benchmark, examples: Sequence[Any], todo: Mapping[Path, _Trial], batch: int
) -> None:
    """The trials share each video's encoded frames, a model's replies, and a prompt's masks."""
    from rcot.tracking.reuse import TrackOnce

    batcher, tracks = Batcher(batch), isinstance(benchmark, MaskBenchmark)
    loaded: dict[str, Any] = {}
    trackers: dict[object, TrackOnce] = {}
    with Videos([*examples] * len(todo) if tracks else ()) as videos:
        for path, trial in sorted(todo.items(), key=lambda item: item[1].models):
            loaded = {name: policy for name, policy in loaded.items() if name in trial.models}
            loaded |= {m: as_policy(m) for m in trial.models if m not in loaded}
            policies, options = [loaded[model] for model in trial.models], dict(trial.options)
            policy = trial.wrap(*policies) if trial.wrap else policies[0]
            if tracks:
                spec = os.fspath(options.get("tracker", RunOptions.tracker)), options.get("quality")
                if spec not in trackers:
                    trackers[spec] = TrackOnce(load_tracker(*spec))
                options["tracker"] = trackers[spec]
            jobs = [partial(_run, benchmark, videos, policy, options, trial, e) for e in examples]
            write_lines(path, batcher.run(jobs))


def _run(
    benchmark: Benchmark,
    videos: Videos,
    policy: Any,
    options: dict[str, Any],
    trial: _Trial,
    example: Any,
) -> Line:
    given = trial.from_truth(example) if trial.from_truth else {}
    predictor = benchmark.predictor([example], policy, **{**options, **given})
    trace, masks = videos.predict(predictor, example)
    return Line(1, benchmark.measure(example, trace, masks), trace)
