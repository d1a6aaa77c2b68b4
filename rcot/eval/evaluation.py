"""Run a policy on every example of a dataset, then score the results."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from rcot.data.evaluated import MASKS, RUN_FILE, VIDEO_DIGEST, VIDEO_NAME
from rcot.data.example import Kept
from rcot.data.pairing import content
from rcot.data.predictions import PngFolder
from rcot.data.text import text_encoding
from rcot.eval import scoring
from rcot.eval.benchmark import Benchmark, Metrics, Predictor
from rcot.eval.folder import FEWER, EvaluationFolder
from rcot.eval.masks import MaskBenchmark
from rcot.eval.registry import as_benchmark
from rcot.eval.tables import Row
from rcot.eval.videos import Videos, run_examples
from rcot.policy import batch_of
from rcot.policy.custom import parts
from rcot.recipes import GRPO, METHODS
from rcot.runtime.distributed import Team, join
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import code_fingerprint, is_yours
from rcot.runtime.io import exclusive, require_same, write_json
from rcot.runtime.options import PROTOCOL, check_least
from rcot.runtime.progress import progress
from rcot.trace import Trace

PATIENCE = 8  # examples in a row for which the model could not be reached, or refused the request
CODE_VERSION = 2  # of the way in which the user's code is hashed
REMEDY = "use a new folder, or --overwrite"


def evaluate(
    dataset: str | Benchmark,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
    limit: int | None = None,
    protocol: str = PROTOCOL,
    policy: Any = "auto",
    overwrite: bool = False,
    encoding: str | None = None,
    **options: Any,
) -> Metrics:
    """Predict, score, and return the metrics.

    A second call on the same folder does only the examples that are unfinished, failed or changed.
    Under `accelerate launch`, each process takes a share of the videos.

    Args:
        dataset: A benchmark, or its name.
        root: The dataset's folder.
        out: The folder for the predictions, the traces and the scores.
        split: The part of the dataset to run.
        limit: Run only the first so many examples. If `out` has the scores of more, those stay,
            and these go to the folder in it that the metrics name as `folder`.
        protocol: Another of the benchmark's ways to score, such as Ref-DAVIS17's `toolkit`.
        policy: A policy, or a spec for `load_policy`.
        overwrite: Start afresh. Without it, a folder that was made with other settings, models or
            code of your own is refused.
        encoding: That of the dataset's text files, if it is not UTF-8.
        options: Those of `segment`; for a set of questions, `ask`'s `recipe`, `frames`, `method`.

    >>> evaluate("ref-davis", "data/DAVIS", "runs/davis", quality="fast")["JF"]
    """
    benchmark = as_benchmark(dataset)
    folder = EvaluationFolder(Path(out), benchmark)
    with text_encoding(encoding), ExitStack() as held:
        everything = check_request(benchmark, root, folder.path, split, limit, protocol)
        examples = everything[:limit]
        inputs = _inputs(Path(root), everything, [policy, *options.values()], options.get("coarse"))
        folder.everything(inputs).check_place()
        predictor = benchmark.predictor(examples, policy, **options)
        about: Metrics = {"dataset": benchmark.name, "split": split}
        run = about | predictor.about
        run |= {"code": _custom_code(predictor), "code_version": CODE_VERSION}
        if isinstance(benchmark, MaskBenchmark):
            about |= {"protocol": protocol, "quality": run["quality"]}
        else:
            about |= {"recipe": run["recipe"], "frames": run["frames"]}
        about |= scoring.left_out_entries(everything.left_out)

        def start() -> Path:
            refusal = f"{out}: another evaluation is writing to this folder"
            held.enter_context(exclusive(folder.path / ".rcot-eval-lock", refusal))
            if overwrite:
                folder.remove(inputs)
            _require_same_run(folder.path, run)
            # Where the dataset lies is noted for the viewer, and not compared: it may move.
            write_json(folder.path / RUN_FILE, run | scoring.dataset_entries(Path(root)))
            return _prepare(folder, everything, len(examples))

        team = held.enter_context(join())
        if any(other != run for other in team.gather(run)):
            raise InputError("the processes differ in their settings, precision or checkpoints")
        scores = team.by_leader(start)
        if not all(team.gather((folder.path / RUN_FILE).exists())):
            raise InputError(f"{out} must be a folder that every machine shares")
        rows = _predict_all(team, folder, predictor, examples)
        return team.by_leader(lambda: _finish(folder, scores, Path(root), examples, rows, about))


def check_request(
    benchmark: Benchmark,
    root: str | os.PathLike[str],
    out: Path,
    split: str,
    limit: int | None,
    protocol: str,
) -> Kept[Any]:
    """The split's examples. All that can be refused before a model is loaded is refused here."""
    check_least("limit", limit, 1)
    benchmark.check_protocol(protocol)
    examples = benchmark.examples(root, split)
    benchmark.require_data(examples)
    output = EvaluationFolder(out, benchmark).everything([Path(root)])
    if scoring.read_run(out):
        output.check_place()
    else:
        output.check()
    return examples


def remove_evaluation(benchmark: Benchmark, out: Path, inputs: Sequence[Path] = ()) -> None:
    """Remove all that `evaluate` wrote in `out`, unless one of the `inputs` is among it."""
    EvaluationFolder(out, benchmark).remove(inputs)


def _inputs(
    root: Path, examples: Sequence[Any], settings: Sequence[Any], coarse: Any
) -> list[Path]:
    """The files and folders that the evaluation reads."""
    paths = {root, *(example.source for example in examples)}
    for example in examples:
        truth = getattr(getattr(example, "masks", None), "folder", None)
        if truth:
            paths.add(truth)
    for setting in settings:
        if isinstance(setting, str | os.PathLike) and os.path.exists(setting):
            paths.add(Path(setting))
    if coarse is not None and Path(coarse, MASKS).is_dir():
        paths.add(Path(coarse, MASKS))
    return sorted(paths)


def _custom_code(predictor: Predictor) -> str | None:
    """A hash of the loop and of the policies. None if they are all rcot's, as they come."""
    loop, *policies = predictor.code
    custom: list[Any] = [part for p in policies for part in parts(p) if is_yours(type(part))]
    if all(loop != recipe.loop for recipe in (GRPO, *METHODS.values())):
        custom.append(loop)
    return code_fingerprint(custom) if custom else None


def _require_same_run(out: Path, run: Metrics) -> None:
    earlier = scoring.read_run(out)
    if not earlier:
        if (out / scoring.METRICS).exists():
            raise InputError(f"{out} holds another run's scores; {REMEDY}")
        return
    # Version 0.1 hashed code in another way, and may hold no revision for a model's folder.
    if "code_version" not in earlier:
        earlier |= {"code": run["code"], "code_version": CODE_VERSION}
    known = earlier.get("models", {}).items()
    earlier["models"] = {name: old or run["models"].get(name) for name, old in known}
    require_same(out, earlier, run, REMEDY)


def _prepare(folder: EvaluationFolder, everything: Sequence[Any], count: int) -> Path:
    """Ready the folder for the first `count` examples, and say where their scores are to go."""
    folder.arrange(everything)
    has_more = scoring.read_metrics(folder.path).get("count", 0) > count
    if count < len(everything) and has_more:
        return folder.path / f"{FEWER}{count}"
    if any(map(folder.lacks_a_result, everything[:count])):
        folder.clear_scores(folder.path)  # a folder without scores is known to be unfinished
    return folder.path


def _finish(
    folder: EvaluationFolder,
    scores: Path,
    root: Path,
    examples: Sequence[Any],
    rows: Sequence[Row],
    about: Metrics,
) -> Metrics:
    is_apart = scores != folder.path
    if is_apart:
        about = about | {"folder": scores.name}
    folder.clear_scores(scores)
    with folder.scores(scores).replacing() as staging:
        if not isinstance(folder.benchmark, MaskBenchmark):
            scoring.write_replies(staging, examples, rows)
        elif is_apart:
            scoring.write_sources(staging, root, folder.path / MASKS)
        masks = PngFolder(folder.path / MASKS)
        return scoring.write_scores(folder.benchmark, examples, masks, rows, staging, about)


def _predict_all(
    team: Team, folder: EvaluationFolder, predictor: Predictor, examples: Sequence[Any]
) -> list[Row]:
    benchmark = folder.benchmark
    tracked = isinstance(benchmark, MaskBenchmark)
    unanswered = 0

    def run(videos: Videos, example: Any) -> Row:
        nonlocal unanswered
        digest = content(example)
        trace = folder.finished(example, video_is_here=digest is not None)
        given = predictor.given(example)
        if not trace or any(trace.settings.get(name, now) != now for name, now in given.items()):
            trace, masks = videos.predict(predictor, example)
            noted = {VIDEO_DIGEST: digest, VIDEO_NAME: example.video, **given}
            if not tracked:
                noted["recipe"] = predictor.about["recipe"]
            trace = replace(trace, settings=trace.settings | noted)
            folder.save(example, trace, masks)
            unanswered = unanswered + 1 if _got_no_reply(trace) else 0
            if unanswered >= PATIENCE:
                raise InputError(f"{PATIENCE} examples in a row got no reply: {trace.error}")
        row = benchmark.measure(example, trace, folder.path / benchmark.stored)
        bar.update()
        return row | scoring.video_columns(example, None if tracked else trace.video.damaged)

    total = len(team.share(examples, lambda example: example.clip))
    with progress(desc=benchmark.noun, total=total, unit=benchmark.noun[:-1]) as bar:
        return run_examples(team, examples, run, batch_of(*predictor.code[1:]), tracked)


def _got_no_reply(trace: Trace) -> bool:
    return bool(trace.error and trace.calls and trace.calls[-1].error == trace.error)
