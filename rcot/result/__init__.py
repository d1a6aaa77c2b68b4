"""What `segment` and `ask` give: saving it, loading it again, and correcting it."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rcot.data.text import text_encoding
from rcot.render.media import Media, Place, gather, is_traced_video, open_layer, open_video
from rcot.render.page import render_traces
from rcot.result import correction, dataset
from rcot.result.folder import ResultFolder, continues, edited_masks, same_video
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_json
from rcot.trace import Correction, Outcome, Trace, read_traces
from rcot.video import Video
from rcot.video.masks import Mask, Masks
from rcot.video.overlay import write_overlay


@dataclass(frozen=True)
class Result:
    """What `segment` or `ask` gives for one query.

    Args:
        video: The video that it is about.
        masks: A mask for each frame. They are all empty unless `trace.outcome` is `found`
            or `unsure`.
        trace: All that happened in the run.

    >>> result = rcot.segment("dogs.mp4", "the dog that jumps first")
    >>> if result.trace.has_targets:
    ...     result.save("runs/dog")
    """

    video: Video
    masks: Masks
    trace: Trace

    def __post_init__(self) -> None:
        self.trace.origin.masks = self.masks
        # A video with a file is opened again to be shown, or a list of traces would hold them all.
        self.trace.origin.video = None if self.video.path.exists() else self.video

    @property
    def answer(self) -> str | None:
        """For a question: the letter, number or text; None if the run failed."""
        return self.trace.answer.value if self.trace.answer else None

    @property
    def confidence(self) -> float | None:
        """The calibrated probability that the outcome is right.

        It is None if the policy gives none, and once the masks have been corrected.
        """
        return self.trace.outcome_confidence

    @property
    def doubts(self) -> tuple[str, ...]:
        """A sentence on each part of the query that was guessed, and on each tie."""
        return self.trace.doubts

    def summary(self) -> str:
        """The outcome, its confidence and doubts, and any runner-up, in one line."""
        return self.trace.summary_offering("result.with_runner_up()")

    def __repr__(self) -> str:
        return f"<Result for {self.trace.query!r}. {self.summary()}>"

    def save(self, out: Place, *, overwrite: bool = False) -> None:
        """Write masks/, overlay.mp4, trace.html and trace.json, all four or none.

        A failed run writes its trace alone: empty masks would read as "absent". So does a question.
        If `out` holds several queries and this is one of them, the others stay.

        Args:
            out: The folder.
            overwrite: Replace another run, corrections that this result lacks, or edited masks.

        >>> Result.load("runs/dog").correct(40, positive=[(310, 200)]).save("runs/dog")
        """
        _save([self], Path(out).expanduser(), overwrite, numbered=False)

    @staticmethod
    def load(
        path: Place, *, video: Video | Place | None = None, trust_video: bool = False
    ) -> "Result | ResultSet":
        """Read a saved result, or a `ResultSet` if there were several queries.

        Args:
            path: The folder that `save` wrote, or one of an evaluation's traces.
            video: Where the video has moved to.
            trust_video: Take a video whose content differs from the traced one, as that of a
                copy in another format does. Its frames must still fit the masks.

        >>> Result.load("runs/davis/traces/dog/0.json")
        """
        traces = read_traces(Path(path).expanduser())
        opened = _open_traced_video(traces[0], video, trust_video)
        edited = edited_masks(traces[0])
        results = [_restore(trace, opened, edited) for trace in traces]
        return ResultSet(results) if len(results) > 1 else results[0]

    def correct(
        self,
        frame: int,
        *,
        positive: Sequence[Sequence[float]] = (),
        negative: Sequence[Sequence[float]] = (),
        box: Sequence[float] | None = None,
        target: int = 1,
    ) -> "Result":
        """A new result, in which one target is mended on one frame and tracked again.

        Args:
            frame: The frame that the points and the box are on.
            positive: Points (x, y) on the target.
            negative: Points off it.
            box: (x0, y0, x1, y1) around it.
            target: Its number. The number after the last target adds one.

        >>> result.correct(40, positive=[(310, 200)]).correct(55, negative=[(90, 240)])
        """
        self.check_video()
        wanted = correction.check(self.video, self.trace, frame, target, box, positive, negative)
        return self._corrected(wanted)

    def with_runner_up(self) -> "Result":
        """A new result, with the policy's second choice tracked in place of its first.

        For an `absent` result, that is its best candidate. The trace records it as a correction.

        >>> if result.trace.runner_up:
        ...     result.with_runner_up().save("runs/dog")
        """
        runner_up = self.trace.runner_up
        if runner_up is None:
            why = "the policy offered none"
            if self.trace.belief and self.trace.belief.runner_up:
                why = "its target has been corrected or replaced already"
            raise InputError(f"{self.trace.query[:80]!r} has no runner-up to take: {why}")
        self.check_video()
        return self._corrected(runner_up.as_correction())

    def _corrected(self, wanted: Correction) -> "Result":
        masks, made = correction.apply(self.video, self.masks, self.trace, wanted)
        trace = replace(self.trace, corrections=(*self.trace.corrections, made))
        trace = replace(trace, outcome=_corrected_outcome(trace, masks))
        return with_masks(self.video, masks, trace)

    def add_to(self, root: Place, split: str = "train", *, encoding: str | None = None) -> None:
        """Make it a row of a `custom` dataset, with its masks as the truth.

        A row with the same video and query gets the new masks on these frames, and keeps its masks
        on the others. No earlier mask is deleted.

        Args:
            root: The dataset's folder.
            split: The name of the table that gets the row.
            encoding: That of the table, if it is not UTF-8.

        >>> result.add_to("my/data", "val")
        """
        self.check_video()
        with text_encoding(encoding):
            dataset.add(Path(root).expanduser(), split, self.video, self.masks, self.trace)

    def check_video(self) -> None:
        """Refuse a video that is not the traced one, as after an edit to its file."""
        if not is_traced_video(self.video, self.trace):
            raise InputError(f"{self.video.path} has changed since this result was made")


class ResultSet(tuple[Result, ...]):
    """A tuple of the `Result`s of several queries on one video, in their order.

    >>> results = rcot.segment("dogs.mp4", ["the dog that jumps first", "the woman"])
    >>> dog, woman = results
    >>> results.save("runs/dogs")
    """

    def save(self, out: Place, *, overwrite: bool = False) -> None:
        """As `Result.save`, with the nth query's masks in masks/n/, and in the nth colour."""
        if not self or not all(same_video(r.trace.video, self[0].trace.video) for r in self):
            raise InputError("the results that are saved together must be of one video")
        _save(self, Path(out).expanduser(), overwrite, numbered=True)


def with_masks(video: Video, masks: Masks, trace: Trace) -> Result:
    """The result, whose trace says where the targets show and how sure the tracker was."""
    confidence = {
        frame: dict(by_target) for frame, by_target in sorted(masks.confidence.items()) if by_target
    }
    info = replace(trace.video, damaged=video.damaged)  # tracking has read frames that were not yet
    trace = replace(trace, video=info, visible=masks.visible(), confidence=confidence)
    return Result(video, masks, trace)


def _corrected_outcome(trace: Trace, masks: Masks) -> Outcome:
    """An `unsure` result stays so until the user has corrected each of the policy's targets."""
    if not masks.visible():
        return "absent"
    corrected = {each.target for each in trace.corrections}
    if trace.outcome == "unsure" and set(trace.targets) - corrected:
        return "unsure"
    return "found"


def _save(results: Sequence[Result], out: Path, overwrite: bool, numbered: bool) -> None:
    for result in results:
        result.check_video()
    folder = ResultFolder(out, results[0].video, overwrite)
    with folder.output.replacing() as staging:
        results = _among_the_others(results, folder.traces())
        folder.refuse_loss([result.trace for result in results])
        if numbered or len(results) > 1:
            _write_several(staging, results)
        else:
            _write_one(staging, results[0])
        shown = [gather(Media(r.trace), {"video": r.video, "masks": r.masks}, {}) for r in results]
        (staging / "trace.html").write_text(render_traces(shown), encoding="utf-8")


def _among_the_others(results: Sequence[Result], saved: Sequence[Trace]) -> Sequence[Result]:
    """If the results are some of the saved run's queries, the whole run with them in place."""
    if len(results) >= len(saved):
        return results
    placed: dict[int, Result] = {}
    for result in results:
        places = [n for n, trace in enumerate(saved) if continues(result.trace, trace)]
        free = [place for place in places if place not in placed]
        if not free:
            return results
        placed[free[0]] = result
    video = results[0].video
    edited = edited_masks(saved[0])
    return [placed.get(n) or _restore(trace, video, edited) for n, trace in enumerate(saved)]


def _write_one(folder: Path, result: Result) -> None:
    if result.trace.has_masks:
        result.masks.save(folder / "masks")
        write_overlay(folder / "overlay.mp4", result.video, result.masks)
    (folder / "trace.json").write_text(result.trace.to_json(), encoding="utf-8")


def _write_several(folder: Path, results: Sequence[Result]) -> None:
    for number, result in enumerate(results, 1):
        if result.trace.has_masks:
            result.masks.save(folder / "masks" / str(number))
    legend = [result.trace.query for result in results]
    write_overlay(folder / "overlay.mp4", results[0].video, _by_query(results), legend)
    traces = [json.loads(result.trace.to_json()) for result in results]
    write_json(folder / "trace.json", {"traces": traces})


def _by_query(results: Sequence[Result]) -> Iterator[Mask]:
    """For each frame, one mask in which the nth query's targets have the value n."""
    numbers = np.arange(1, len(results) + 1, dtype=np.uint8)
    for masks in zip(*(result.masks for result in results), strict=True):
        yield np.select([mask > 0 for mask in masks], numbers)


def _open_traced_video(trace: Trace, source: Video | Place | None, trusted: bool) -> Video:
    if not trace.video.length:
        raise InputError(f"{trace.origin.path}: that run could not read its video ({trace.error})")
    if source is None and not os.path.exists(trace.video.path):
        raise InputError(f"{trace.video.path} has moved; say where to, as `video`")
    video = open_video(trace.video.path if source is None else source, trace)
    if not (trusted or is_traced_video(video, trace)):
        raise InputError(
            f"{video.path} is not the video that was traced, or has changed since. Run it again; "
            "or, if its pictures are the same, use Result.load(..., trust_video=True)"
        )
    return video


def _restore(trace: Trace, video: Video, edited: set[Path]) -> Result:
    """The masks on disk are the result, even if they are among those that were `edited`."""
    folder = trace.origin.masks
    if trace.visible and not folder:
        raise InputError(f"{trace.origin.path} has no masks beside it")
    masks = Masks(video)
    painted = set(trace.painted)
    if trace.visible or (trace.has_masks and folder and folder.is_dir()):
        layer = open_layer(folder, trace, video.names)
        for frame in range(len(masks)):
            masks[frame] = np.asarray(layer[frame], np.uint8)
            if folder / f"{video.names[frame]}.png" in edited:
                painted.add(frame)
    masks.confidence.update(trace.confidence)
    info = replace(trace.video, path=str(video.path), identity=video.identity)
    if not trace.video.identity:  # version 0.1 did not list them
        info = replace(info, damaged=video.damaged)
    restored = replace(trace, video=info, visible=masks.visible(), painted=tuple(sorted(painted)))
    if bool(restored.visible) != bool(trace.visible):
        restored = replace(restored, outcome="found" if restored.visible else "absent")
    restored.origin.path = trace.origin.path
    return Result(video, masks, restored)
