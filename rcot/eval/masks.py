"""Benchmarks whose predictions are masks."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rcot.data.expression import Expression
from rcot.data.faults import require_frames, require_masks
from rcot.data.predictions import (
    InMemory,
    PngFolder,
    Predictions,
    check_size,
    open_predictions,
    track_of,
)
from rcot.data.real import RealExpression
from rcot.eval.benchmark import Benchmark, Metrics, Predictor
from rcot.eval.causes import cause_of, confidence_figures, count_causes
from rcot.eval.reasoning import presence, reasoning_figures
from rcot.eval.tables import Row, frames_text
from rcot.inference import Result, Segmenter, clean_query
from rcot.metrics import j_and_f
from rcot.runtime.errors import InputError, UnusableExample
from rcot.trace import Trace
from rcot.video import Video

SCORES = ("J", "F", "JF")


@dataclass(frozen=True)
class MaskBenchmark(Benchmark):
    """A `Benchmark` whose predictions are masks.

    Args:
        read: `read(root, split)` gives `RealExpression`s.
        figures: More metrics, by name. Each is a function of an expression, a frame's index and
            the predicted mask, and is averaged over the frames as J and F are.
        name, held_out, weigh, summary, protocols: As for `Benchmark`.
        layouts: More forms of predictions. Each is a function that opens a folder of them.
        submission: The folder under which its server wants the masks in a zip, if it has a server.
        note: Tells users how a split without masks can be scored.

    >>> mine = MaskBenchmark("mine", read_mine, {"area": lambda e, frame, mask: mask.mean()})
    >>> rcot.evaluate(mine, "data/mine", "runs/mine")["area"]
    """

    layouts: Sequence[Callable[[Path], Predictions]] = ()
    submission: str | None = None
    note: str = ""

    headline = "JF"
    noun = "expressions"
    id_column = "expression"
    stored = "predictions"

    def place(self, example: Expression) -> Path:
        return Path(example.video, example.id)

    def require_data(self, examples: Sequence[Expression]) -> None:
        require_frames(examples)
        require_masks(examples)

    def predictor(self, examples: Sequence[Expression], policy: Any, **options: Any) -> Predictor:
        """`options` are `segment`'s. A `recipe` stands for its loop."""
        coarse = options.pop("coarse", None)
        tracks = None if coarse is None else self.open_predictions(Path(coarse), examples)
        recipe = options.pop("recipe", None)
        if recipe:
            options.setdefault("method", recipe)
        segmenter = Segmenter(policy, **options)

        def solve(expression: Expression, video: Video) -> Result:
            try:
                query = clean_query(expression.query)
                track = track_of(tracks, expression, video) if tracks else None
            except InputError as error:
                raise UnusableExample(str(error)) from error
            return segmenter(video, query, track)

        def given(expression: Expression) -> dict[str, str]:
            return _coarse_digest(tracks, expression) if tracks else {}

        policy = segmenter.policy
        checker = segmenter.presence_policy
        about = {"keyframe": None, **segmenter.about, "policy": policy.settings}
        about["models"] = policy.models | segmenter.tracker.models
        about["presence_policy"] = [checker.settings, checker.models] if checker else None
        about["coarse"] = str(Path(coarse).absolute()) if coarse else None
        return Predictor(solve, about, [segmenter.loop, policy, checker], given)

    def open_predictions(self, path: Path, examples: Sequence[Expression]) -> Predictions:
        return open_predictions(path, examples, self.layouts)

    def score(self, example: Expression, predictions: Predictions) -> Row:
        """Each figure is a mean over the frames that have a true mask."""
        row = self._blank(example)
        names = example.names()
        if not example.has_truth:  # so all that can be told is whether every frame has a mask
            masks = (predictions.mask(example, frame, name) for frame, name in enumerate(names))
            shown = [None if mask is None else bool(mask.any()) for mask in masks]
            counts = {"frames": len(shown), "missing_frames": shown.count(None)}
            return row | counts | {"predicted": any(shown)}
        frames = example.labelled()
        scores = np.zeros((len(frames), 2 + len(self.figures)))
        visible = []
        truth_digest = 0  # so that runs which were scored against other truth can be told apart
        for position, (frame, truth) in enumerate(zip(frames, example.truth(), strict=True)):
            truth_digest = zlib.crc32(np.packbits(truth).tobytes(), truth_digest)
            visible.append(bool(truth.any()))
            mask = predictions.mask(example, frame, names[frame])
            if mask is None:
                row["missing_frames"] += 1
                continue
            check_size(mask, truth.shape, predictions.where(example, names[frame]), "true mask")
            row["predicted"] |= bool(mask.any())
            if isinstance(example, RealExpression):
                mask = example.comparable(mask, truth, names[frame])
            more = [figure(example, frame, mask) for figure in self.figures.values()]
            scores[position] = [*np.ravel(j_and_f([truth], [mask])), *more]
        j, f, *others = scores.mean(axis=0).tolist()
        row |= {"J": j, "F": f, "JF": (j + f) / 2}
        row |= {"frames": len(frames), "has_target": any(visible)}
        row["JF_visible"] = float(scores[visible, :2].mean()) if any(visible) else None
        row["truth_digest"] = f"{truth_digest:08x}"
        return row | dict(zip(self.figures, others, strict=True))

    def measure(self, example: Expression, trace: Trace, masks: Any) -> Row:
        """`masks` are the run's own, or the folder of an evaluation's."""
        in_memory = InMemory(None if trace.outcome == "failed" else masks)
        try:
            row = self.score(example, PngFolder(masks) if isinstance(masks, Path) else in_memory)
            if example.has_truth:
                row |= reasoning_figures(example, trace)
        except InputError as error:
            row = self._blank(example) | {"error": str(error)}
            if example.has_truth:
                row |= dict.fromkeys((*SCORES, *self.figures), 0.0)
                row["has_target"] = example.has_target
        if not trace.video.length:  # a video that cannot be read is a bad item, as a mask is
            row["error"] = trace.error or ""
        row["outcome"] = trace.outcome
        if trace.belief:
            row["confidence"] = float(trace.belief.confidence)
        if example.has_truth:
            row["cause"] = cause_of(row, trace)
        return row | {"damaged": frames_text(trace.video.damaged)}

    def counts(self, rows: Sequence[Row]) -> Metrics:
        counts: Metrics = {
            "missing": sum(bool(row["missing_frames"] or row["error"]) for row in rows),
            "bad_items": sum(bool(row["error"]) for row in rows),
        }
        if "outcome" in rows[0]:
            for outcome in ("found", "unsure", "absent", "failed"):
                counts[outcome] = sum(row["outcome"] == outcome for row in rows)
        if rows[0]["JF"] is None:
            return dict.fromkeys(SCORES) | counts
        present = [row["JF"] for row in rows if row["has_target"]]
        if 0 < len(present) < len(rows):
            counts["JF_present"] = fmean(present)
        return counts | presence(rows) | count_causes(rows) | confidence_figures(rows)

    def _blank(self, e: Expression) -> Row:
        """The row of an expression that is not scored yet. Its order is that of the columns."""
        return {
            "video": e.video,
            "expression": e.id,
            "query": e.query,
            **dict.fromkeys(SCORES),
            "frames": 0,
            "missing_frames": 0,
            "kind": e.kind,
            "clip": e.clip,
            "has_target": None,
            "predicted": False,
            **dict.fromkeys(self.figures),
            "error": "",
        }


def _coarse_digest(tracks: Predictions, expression: Expression) -> dict[str, str]:
    """Nothing if the track cannot be read; running the example then says why."""
    checksum = 0
    try:
        for frame, name in enumerate(expression.names()):
            mask = tracks.mask(expression, frame, name)
            if mask is None:
                return {}
            checksum = zlib.crc32(np.packbits(mask).tobytes(), checksum)
    except InputError:
        return {}
    return {"coarse_digest": f"{checksum:08x}"}
