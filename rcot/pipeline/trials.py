"""Testing trained variants, a part of the test set at a time, and keeping each part's results."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.example import in_chunks
from rcot.eval.benchmark import Benchmark
from rcot.eval.masks import MaskBenchmark
from rcot.eval.videos import Videos
from rcot.pipeline.done import is_done, mark_done
from rcot.pipeline.results import Line
from rcot.policy import as_policy
from rcot.policy.batching import Batcher
from rcot.runtime import areas
from rcot.runtime.fingerprint import fingerprint
from rcot.runtime.io import write_lines
from rcot.runtime.options import RunOptions, is_import
from rcot.runtime.processes import Job
from rcot.runtime.revisions import identify

CHUNK = 64  # examples, rounded up to whole videos, that are tested and saved together
LINES = "lines.jsonl"
MODELS_AND_FILES = ("tracker", "presence_policy", "coarse")  # the options that name one
Finish = Callable[[Sequence[Job], str], None]
NameAndSeed = tuple[str, int]


@dataclass(frozen=True)
class Trial:
    """A variant whose models are trained."""

    models: tuple[str, ...]
    options: dict[str, Any]
    wrap: Callable[..., Any] | None
    from_truth: Callable[[Any], Mapping[str, Any]] | None

    def key(self, benchmark: Benchmark) -> str:
        """A hash of all that decides its results, apart from the examples."""
        options = dict(self.options)
        if isinstance(benchmark, MaskBenchmark):
            options.setdefault("tracker", RunOptions.tracker)
        for name, value in options.items():
            names_input = name in MODELS_AND_FILES and isinstance(value, str | os.PathLike)
            names_code = name in ("method", "recipe") and is_import(str(value))
            if names_input or names_code:
                options[name] = identify(value)
        models = [identify(model) for model in self.models]
        numbers = [areas.DATA, areas.TRACKING, areas.SCORING]
        sorted_options = sorted(options.items())
        return fingerprint([numbers, benchmark, models, sorted_options, self.wrap, self.from_truth])


def run_trials(
    folder: Path,
    benchmark: Benchmark,
    trials: Mapping[NameAndSeed, Trial],
    test: Sequence[Any],
    batch: int,
    finish: Finish,
) -> dict[NameAndSeed, list[Path]]:
    """The files of each trial's results. Trials that are alike share them."""
    trial_keys = {run: trial.key(benchmark) for run, trial in trials.items()}
    files: dict[NameAndSeed, list[Path]] = {run: [] for run in trials}
    jobs: list[Job] = []
    for chunk in in_chunks(test, CHUNK):
        chunk_key = fingerprint(chunk)
        waiting = {}
        for run, trial in trials.items():
            part = folder / ".results" / trial_keys[run] / chunk_key
            files[run].append(part / LINES)
            if not is_done(part, chunk_key):
                waiting[part] = trial
        if waiting:
            jobs.append(partial(_run_chunk, benchmark, chunk, chunk_key, waiting, batch))
    finish(jobs, "parts of the test set done")
    return files


def _run_chunk(
    benchmark: Benchmark, examples: Sequence[Any], key: str, parts: Mapping[Path, Trial], batch: int
) -> None:
    """The trials share each video's encoded frames, a model's replies, and a prompt's masks."""
    batcher = Batcher(batch)
    needs_tracker = isinstance(benchmark, MaskBenchmark)
    loaded: dict[str, Any] = {}
    with Videos([*examples] * len(parts) if needs_tracker else ()) as videos:
        for part, trial in sorted(parts.items(), key=lambda item: item[1].models):
            loaded = {name: policy for name, policy in loaded.items() if name in trial.models}
            loaded |= {name: as_policy(name) for name in trial.models if name not in loaded}
            policies = [loaded[name] for name in trial.models]
            policy = trial.wrap(*policies) if trial.wrap else policies[0]
            run = partial(_run_example, benchmark, videos, policy, trial)
            write_lines(part / LINES, batcher.run([partial(run, example) for example in examples]))
            mark_done(part, key)


def _run_example(
    benchmark: Benchmark, videos: Videos, policy: Any, trial: Trial, example: Any
) -> Line:
    given = trial.from_truth(example) if trial.from_truth else {}
    predictor = benchmark.predictor([example], policy, **{**trial.options, **given})
    trace, masks = videos.predict(predictor, example)
    return Line(1, benchmark.measure(example, trace, masks), trace)
