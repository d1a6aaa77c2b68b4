"""Segment every expression of a dataset, then score the results."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from rcot import scoring
from rcot.data.expression import Expression
from rcot.data.readers import read_dataset, require_frames, require_masks
from rcot.errors import InputError
from rcot.files import check_out, exclusive, require_same, write_json, write_text, writing
from rcot.inference import as_policy, clean_query, segment, usual_frames
from rcot.policy.base import Policy
from rcot.scoring.predictions import PngFolder, Predictions, open_predictions, track_of
from rcot.scoring.rows import Row, score_all
from rcot.settings import QA_DATASETS, Settings, check_least
from rcot.team import Team, join
from rcot.trace import Trace
from rcot.tracking import load_tracker


def evaluate(
    dataset: str,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
    limit: int | None = None,
    protocol: str = "expression",
    policy: Policy | str | os.PathLike[str] = "auto",
    **options: Any,
) -> dict[str, Any]:
    """Predict, score, and return the metrics. `options` are those of `segment`; for a set of
    questions, they are `ask`'s `recipe` and `frames`.

    A second call on the same folder does only the expressions that are unfinished or failed.
    Under `accelerate launch`, each process takes a share of the videos.
    """
    if dataset in QA_DATASETS:
        from rcot.qa import evaluation

        scoring.check_protocol(dataset, protocol)
        return evaluation.evaluate(dataset, root, Path(out), split, limit, policy, **options)
    witness, coarse = options.pop("presence_policy", None), options.pop("coarse", None)
    settings, out = Settings(**options), Path(out)
    expressions = check_request(dataset, root, out, split, limit, protocol)
    given = None if coarse is None else open_predictions(Path(coarse), expressions)
    policy = as_policy(policy)
    options["presence_policy"] = witness = witness and as_policy(witness)
    tracker = load_tracker(os.fspath(settings.tracker), settings.quality)
    about: dict[str, Any] = {"dataset": dataset, "split": split, "quality": tracker.quality}
    run = vars(settings) | about | {"tracker": os.fspath(settings.tracker)}
    run["frames"] = settings.frames or usual_frames(policy)
    run |= {"policy": policy.settings, "models": policy.models | tracker.models}
    run["presence_policy"] = witness and [witness.settings, witness.models]
    run["coarse"] = coarse and str(Path(coarse).absolute())

    with join() as team, ExitStack() as held:
        claim_folder(team, out, run, Path(root), held)
        mine = team.share(expressions, lambda expression: expression.clip)
        with ExitStack() as sharing:  # holds one video's encoded frames at a time
            traces = _predict(mine, out, policy, options, given, sharing)
        found = PngFolder(out / "predictions")
        own = list(map(_with_cause, score_all(mine, found, strict=False), traces))
        parts = team.gather((own, Counter(trace.outcome for trace in traces)))
        by_name = {(row.video, row.expression): row for rows, _ in parts for row in rows}
        rows = [by_name[expression.video, expression.id] for expression in expressions]
        outcomes = sum((counts for _, counts in parts), Counter[Any]())
        about |= {outcome: outcomes[outcome] for outcome in ("found", "absent", "failed")}
        about["protocol"] = protocol
        return team.by_leader(lambda: scoring.write_scores(expressions, found, rows, out, about))


def check_request(
    dataset: str,
    root: str | os.PathLike[str],
    out: Path,
    split: str,
    limit: int | None,
    protocol: str,
) -> Sequence[Expression]:
    """The expressions to run. All that can be refused before a model is loaded is refused here."""
    check_least("limit", limit, 1)
    scoring.check_protocol(dataset, protocol)
    expressions = read_dataset(dataset, root, split)
    require_frames(expressions)
    require_masks(expressions)
    check_out(out, ("predictions", "traces", scoring.RUN_FILE))
    check_out(out, scoring.OUTPUTS)
    return expressions[:limit]


def claim_folder(team: Team, out: Path, run: dict[str, Any], root: Path, held: ExitStack) -> None:
    """Take `out` for a run with these settings, for as long as `held` lasts."""
    if any(other != run for other in team.gather(run)):
        raise InputError("the processes differ in their settings, precision or checkpoints")
    team.by_leader(lambda: _claim(out, run, root, held))
    if not all(team.gather((out / scoring.RUN_FILE).exists())):
        raise InputError(f"{out} must be a folder that every machine shares")


def _claim(out: Path, run: dict[str, Any], root: Path, held: ExitStack) -> None:
    refusal = f"{out}: another evaluation is writing to this folder"
    held.enter_context(exclusive(out / ".rcot-eval-lock", refusal))
    if earlier := scoring.read_run(out):
        # A run.json may hold no revision for a model's folder; its name is then all that is known.
        known = earlier.get("models", {}).items()
        earlier["models"] = {name: old or run["models"].get(name) for name, old in known}
        require_same(out, earlier, run)
    # The root is for the viewer, and is not compared: a dataset may move.
    write_json(out / scoring.RUN_FILE, run | {"root": str(root.expanduser().absolute())})


def _predict(
    expressions: Sequence[Expression],
    out: Path,
    policy: Policy,
    options: dict[str, Any],
    given: Predictions | None,
    sharing: ExitStack,
) -> list[Trace]:
    """The policy gets frames and a query, never the annotations."""
    from rcot.tracking.reuse import encode_once

    traces, clip, video = list[Trace](), "", None
    queries = Counter(expression.video for expression in expressions)
    for expression in tqdm(expressions, "expressions", unit="expression"):
        masks = out / "predictions" / expression.video / expression.id
        record = out / "traces" / expression.video / f"{expression.id}.json"
        if earlier := _finished(record, masks, expression):
            trace = earlier
        else:
            record.unlink(missing_ok=True)  # the trace is written last: it marks the masks as whole
            if masks.exists():
                shutil.rmtree(masks)
            try:
                query = clean_query(expression.query)
                if video is None or (clip, video.names) != (expression.video, expression.names()):
                    clip, video = expression.video, expression.open().checked()
                    sharing.close()
                    if queries[clip] > 1:
                        sharing.enter_context(encode_once(video))
                coarse = given and track_of(given, expression, video)
            except InputError as error:
                trace = Trace.unread(expression.video, expression.query, error)
            else:
                result = segment(video, query, policy=policy, coarse=coarse, **options)
                trace = result.trace
                if trace.outcome != "failed":
                    with writing(masks):
                        result.masks.save(masks)
            write_text(record, trace.to_json())
        # Without its bulk, because thousands are held.
        traces.append(replace(trace, calls=(), rounds=(), scan=None, sightings=(), choices=()))
    return traces


def _finished(record: Path, masks: Path, expression: Expression) -> Trace | None:
    """The trace, if it is whole, has all its masks, and answers what the dataset still asks."""
    if not (record.exists() and masks.is_dir()):
        return None
    try:
        trace, query = Trace.load(record), clean_query(expression.query)
    except InputError:  # a power cut can leave a file empty; doing it again reports any other cause
        return None
    try:
        names = expression.names()
    except InputError:  # its video is away just now. Scoring says so, and the work is not lost.
        return trace
    same = (trace.query, trace.video.length) == (query, len(names))
    files = (masks / f"{name}.png" for name in names)
    return trace if same and all(file.is_file() and file.stat().st_size for file in files) else None


def _with_cause(row: Row, trace: Trace) -> Row:
    """A video that could not be read is a bad item, as a true mask that could not be read is."""
    return row if trace.video.length else replace(row, error=trace.error or "")
