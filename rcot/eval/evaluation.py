"""Run a policy on every example of a dataset, then score the results."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rcot.data.example import in_chunks
from rcot.data.predictions import PngFolder
from rcot.eval import scoring
from rcot.eval.benchmark import Benchmark, Metrics, Predictor
from rcot.eval.masks import MaskBenchmark
from rcot.eval.registry import as_benchmark
from rcot.eval.tables import Row
from rcot.eval.videos import Videos, content
from rcot.inference import clean_query
from rcot.policy import batch_of
from rcot.policy.batching import Batcher, batches
from rcot.policy.custom import parts
from rcot.recipes import GRPO, METHODS
from rcot.runtime.distributed import Team, join
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import code_fingerprint, is_yours
from rcot.runtime.io import check_out, exclusive, require_same, write_json, write_text, writing
from rcot.runtime.options import PROTOCOL, check_least
from rcot.runtime.progress import progress
from rcot.trace import Trace

CONTENT = "video_digest"  # in a trace's settings
PATIENCE = 8  # examples in a row for which the model could not be reached, or refused the request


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
    **options: Any,
) -> Metrics:
    """Predict, score, and return the metrics. `options` are those of `segment`; for a set of
    questions, they are `ask`'s `recipe`, `frames` and `method`.

    A second call on the same folder does only the examples that are unfinished, failed or changed.
    It refuses other settings, models or code of your own, unless `overwrite` has it start afresh.
    Under `accelerate launch`, each process takes a share of the videos.
    """
    benchmark, out = as_benchmark(dataset), Path(out)
    examples = check_request(benchmark, root, out, split, limit, protocol)
    predictor = benchmark.predictor(examples, policy, **options)
    about: Metrics = {"dataset": benchmark.name, "split": split}
    run = about | predictor.about | {"code": _custom_code(predictor)}
    if isinstance(benchmark, MaskBenchmark):
        about |= {"protocol": protocol, "quality": run["quality"]}
    else:
        about |= {"recipe": run["recipe"], "frames": run["frames"]}

    with join() as team, ExitStack() as held:
        if any(other != run for other in team.gather(run)):
            raise InputError("the processes differ in their settings, precision or checkpoints")
        team.by_leader(lambda: _claim(benchmark, out, run, Path(root), held, overwrite))
        if not all(team.gather((out / scoring.RUN_FILE).exists())):
            raise InputError(f"{out} must be a folder that every machine shares")
        rows = _predict_all(team, benchmark, predictor, examples, out)

        def finish() -> Metrics:
            if not isinstance(benchmark, MaskBenchmark):
                lines = ({"format": 1, "id": row["id"], "reply": row["reply"]} for row in rows)
                write_text(out / benchmark.stored, "".join(json.dumps(x) + "\n" for x in lines))
            found = PngFolder(out / benchmark.stored)
            return scoring.write_scores(benchmark, examples, found, rows, out, about)

        return team.by_leader(finish)


def check_request(
    benchmark: Benchmark,
    root: str | os.PathLike[str],
    out: Path,
    split: str,
    limit: int | None,
    protocol: str,
) -> list[Any]:
    """The examples to run. All that can be refused before a model is loaded is refused here."""
    check_least("limit", limit, 1)
    benchmark.check_protocol(protocol)
    benchmark.require_data(examples := benchmark.examples(root, split))
    check_out(out, (benchmark.stored, "traces", scoring.RUN_FILE))
    check_out(out, scoring.outputs(benchmark))
    return examples[:limit]


def _custom_code(predictor: Predictor) -> str | None:
    """A hash of the loop and of the policy's classes. None if they are all rcot's, as they come."""
    loop, *policies = predictor.code
    custom: list[Any] = [type(each) for p in policies for each in parts(p) if is_yours(type(each))]
    custom += [loop] * all(loop != recipe.loop for recipe in (GRPO, *METHODS.values()))
    return code_fingerprint(custom) if custom else None


def _claim(
    benchmark: Benchmark, out: Path, run: Metrics, root: Path, held: ExitStack, overwrite: bool
) -> None:
    """Take `out` for a run with these settings, for as long as `held` lasts."""
    refusal = f"{out}: another evaluation is writing to this folder"
    held.enter_context(exclusive(out / ".rcot-eval-lock", refusal))
    earlier = scoring.read_run(out)
    if earlier and overwrite:
        for name in (*scoring.OUTPUTS[::-1], "traces", benchmark.stored):
            _remove(out / name)
    elif earlier:
        # Older runs noted no code, and may hold no revision for a model's folder.
        known = earlier.get("models", {}).items()
        earlier["models"] = {name: old or run["models"].get(name) for name, old in known}
        require_same(out, {"code": run["code"]} | earlier, run, "use a new folder, or --overwrite")
    elif (out / scoring.METRICS).exists() and not overwrite:
        raise InputError(f"{out} holds another run's scores; use a new folder, or --overwrite")
    # The root is for the viewer, and is not compared: a dataset may move.
    write_json(out / scoring.RUN_FILE, run | {"root": str(root.expanduser().absolute())})


def _predict_all(
    team: Team, benchmark: Benchmark, predictor: Predictor, examples: Sequence[Any], out: Path
) -> list[Row]:
    mine, rows = team.share(examples, lambda example: example.clip), dict[Path, Row]()
    size, unanswered = batch_of(*predictor.code[1:]), 0

    def run(videos: Videos, example: Any, digest: str | None) -> None:
        nonlocal unanswered
        place = benchmark.place(example)
        record, masks = out / "traces" / f"{place}.json", out / "predictions" / place
        if not (trace := _finished(example, record, masks, digest)):
            trace = _predict(videos, predictor, example, record, masks, digest)
            silent = trace.error and trace.calls and trace.calls[-1].error == trace.error
            if (unanswered := unanswered + 1 if silent else 0) >= PATIENCE:
                raise InputError(f"{PATIENCE} examples in a row got no reply: {trace.error}")
        rows[place] = benchmark.measure(example, trace, out / benchmark.stored)
        bar.update()

    with progress(desc=benchmark.noun, total=len(mine), unit=benchmark.noun[:-1]) as bar:
        for chunk in in_chunks(mine, size):
            digests = {source: content(e) for source, e in {e.source: e for e in chunk}.items()}
            with Videos(chunk if isinstance(benchmark, MaskBenchmark) else ()) as videos:
                jobs = [partial(run, videos, e, digests[e.source]) for e in chunk]
                for batch in batches(jobs, size):
                    Batcher(size).run(batch)
    gathered = {place: row for share in team.gather(rows) for place, row in share.items()}
    return [gathered[benchmark.place(example)] for example in examples]


def _predict(
    videos: Videos, predictor: Predictor, example: Any, record: Path, folder: Path, digest: Any
) -> Trace:
    _remove(record)  # the trace is written last: it marks the masks as whole
    _remove(folder)
    trace, masks = videos.predict(predictor, example)
    if masks is not None and trace.outcome in ("found", "absent"):
        with writing(folder):
            masks.save(folder)
    asked = {"recipe": predictor.about["recipe"]} if "recipe" in predictor.about else {}
    trace = replace(trace, settings=trace.settings | asked | {CONTENT: digest})
    write_text(record, trace.to_json())
    return trace


def _finished(example: Any, record: Path, masks: Path, digest: str | None) -> Trace | None:
    """The trace, if it is whole, has all its masks, and answers what the dataset still asks."""
    try:
        trace, query = Trace.load(record), clean_query(example.query)
    except InputError:  # a power cut can cut a file off; doing it again reports any other cause
        return None
    asked = (clean_query(trace.query), trace.options) if trace.outcome != "failed" else None
    if asked != (query, getattr(example, "options", ())):
        return None
    if digest is None:  # its video is away just now. Scoring says so, and the work is not lost.
        return trace
    if CONTENT not in trace.settings:  # an older run, which knows its video by the name alone
        same = Path(trace.video.path).name == example.source.name
    else:
        same = trace.settings[CONTENT] == digest
    if not same or trace.is_question:
        return trace if same else None
    try:
        files = [masks / f"{name}.png" for name in example.names()]
    except InputError:
        return None
    whole = all(file.is_file() and file.stat().st_size for file in files)
    return trace if whole and len(files) == trace.video.length else None


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
