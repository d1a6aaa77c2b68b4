"""Segment every expression of a dataset, then score the results."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from rcot import scoring
from rcot.data.expression import Expression
from rcot.errors import InputError
from rcot.files import check_out, write_text
from rcot.inference import clean_query, segment, usual_frames
from rcot.policy import load_policy
from rcot.policy.base import Policy
from rcot.settings import Settings
from rcot.trace import Trace
from rcot.tracking import load_tracker


def evaluate(
    dataset: str,
    root: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    split: str = "val",
    limit: int | None = None,
    policy: Policy | str | os.PathLike[str] = "auto",
    **options: Any,
) -> dict[str, Any]:
    """Predict, score, and return the metrics. `options` are those of `segment`.

    A second call on the same folder does only the expressions that are unfinished or failed.
    """
    settings, out = Settings(**options), Path(out)
    if limit is not None and limit < 1:
        raise InputError(f"limit must be 1 or more, not {limit}")
    expressions = scoring.read_dataset(dataset, root, split)[:limit]
    check_out(out, ("predictions", "traces", scoring.RUN_FILE))
    check_out(out, scoring.OUTPUTS)
    if not isinstance(policy, Policy):
        policy = load_policy(policy)
    tracker = load_tracker(os.fspath(settings.tracker), settings.quality)
    about: dict[str, Any] = {"dataset": dataset, "split": split, "quality": tracker.quality}
    run = vars(settings) | about | {"tracker": os.fspath(settings.tracker)}
    run["frames"] = settings.frames or usual_frames(policy)
    run |= {"policy": policy.settings, "models": policy.models | tracker.models}

    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".rcot-eval-lock", timeout=0):
            _claim(out, {"format": scoring.FORMAT} | run)
            outcomes = _predict(expressions, out, policy, options)
            about |= {outcome: outcomes[outcome] for outcome in ("found", "absent", "failed")}
            return scoring.write_scores(expressions, out / "predictions", out, about)
    except Timeout as error:
        raise InputError(f"{out}: another evaluation is writing to this folder") from error


def _claim(out: Path, run: dict[str, Any]) -> None:
    """One folder holds the results of one set of settings."""
    text = json.dumps(run, indent=1) + "\n"
    if earlier := scoring.read_run(out):
        if changed := [key for key, value in json.loads(text).items() if earlier.get(key) != value]:
            raise InputError(f"{out} holds a run with other {', '.join(changed)}; use a new folder")
    else:
        write_text(out / scoring.RUN_FILE, text)


def _predict(
    expressions: Sequence[Expression], out: Path, policy: Policy, options: dict[str, Any]
) -> Counter[str]:
    """The policy gets frames and a query, never the annotations."""
    outcomes: Counter[str] = Counter()
    name, video = "", None
    for expression in tqdm(expressions, "expressions", unit="expression"):
        masks = out / "predictions" / expression.video / expression.id
        record = out / "traces" / expression.video / f"{expression.id}.json"
        trace = Trace.load(record) if record.exists() and masks.is_dir() else None
        if trace is None or not _answers(trace, expression):
            if video is None or name != expression.video:
                name, video = expression.video, expression.open()
            result = segment(video, expression.query, policy=policy, **options)
            trace = result.trace
            record.unlink(missing_ok=True)  # the trace is written last: it marks the masks as whole
            if masks.exists():
                shutil.rmtree(masks)
            if trace.outcome != "failed":
                result.masks.save(masks)
            write_text(record, trace.to_json())
        outcomes[trace.outcome] += 1
    return outcomes


def _answers(trace: Trace, expression: Expression) -> bool:
    """Whether the dataset still asks what this trace answered."""
    same_frames = trace.video.length == len(expression.names())
    return same_frames and trace.query == clean_query(expression.query)
