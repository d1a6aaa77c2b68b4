"""What `segment` and `ask` give: saving it, loading it again, and correcting it."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rcot.render.media import Media, Place, gather
from rcot.render.page import render_traces
from rcot.result import correction, dataset
from rcot.runtime.errors import InputError
from rcot.runtime.io import replace_results, write_json
from rcot.trace import Trace, read_traces, remembered
from rcot.video import Video
from rcot.video.masks import Masks
from rcot.video.overlay import write_overlay

OUTPUTS = ("masks", "overlay.mp4", "trace.html", "trace.json")


@dataclass(frozen=True)
class Result:
    """`masks` are all empty unless `trace.outcome` is `found`."""

    video: Video
    masks: Masks
    trace: Trace

    def __post_init__(self) -> None:
        # A video with a file is opened again to be shown, or a list of traces would hold them all.
        self.trace.origin.masks = self.masks
        self.trace.origin.video = None if self.video.path.exists() else self.video

    @property
    def answer(self) -> str | None:
        """For a question: the letter, number or text; None if the run failed."""
        return self.trace.answer.value if self.trace.answer else None

    def save(self, out: Place) -> None:
        """Write masks/, overlay.mp4, trace.html and trace.json, replacing all four or none.

        A failed run writes its trace alone: empty masks would read as "absent". So does a question.
        """
        with replace_results(Path(out), OUTPUTS, inputs=[self.video.path]) as staging:
            if self.trace.outcome in ("found", "absent"):
                self.masks.save(staging / "masks")
                write_overlay(staging / "overlay.mp4", self.video, self.masks)
            _write_page(staging, [self])
            (staging / "trace.json").write_text(self.trace.to_json(), encoding="utf-8")

    @staticmethod
    def load(path: Place, *, video: Video | Place | None = None) -> "Result | ResultSet":
        """From the folder that `save` wrote, or from one of an evaluation's traces.

        `video` says where the video has moved to.

        >>> Result.load("runs/davis/traces/dog/0.json")
        """
        first, *others = (_restore(trace, video) for trace in read_traces(Path(path)))
        return ResultSet([first, *others]) if others else first

    def correct(
        self,
        frame: int,
        *,
        positive: Sequence[Sequence[float]] = (),
        negative: Sequence[Sequence[float]] = (),
        box: Sequence[float] | None = None,
        target: int = 1,
    ) -> "Result":
        """A new result, in which `target` is mended on that frame and tracked again.

        `positive` points (x, y) are on it, `negative` ones are off it, and the `box`
        (x0, y0, x1, y1) is around it. The number after the last target adds one.

        >>> result.correct(40, positive=[(310, 200)]).correct(55, negative=[(90, 240)])
        """
        wanted = correction.check(self.video, self.trace, frame, target, box, positive, negative)
        masks, made = correction.apply(self.video, self.masks, self.trace, wanted)
        trace = replace(
            self.trace,
            outcome="found" if masks.visible() else "absent",
            corrections=(*self.trace.corrections, made),
        )
        return with_masks(self.video, masks, trace)

    def add_to(self, root: Place, split: str = "train") -> None:
        """Make it a row of the `custom` dataset in `root`, with its masks as the truth.

        A row with the same video and query gets the new masks. No earlier mask is deleted.
        """
        dataset.add(Path(root).expanduser(), split, self.video, self.masks, self.trace)


class ResultSet(tuple[Result, ...]):
    """The results of several queries on one video, in their order."""

    def save(self, out: Place) -> None:
        """As `Result.save`, with the nth query's masks in masks/n/, and in the nth colour."""
        video, legend = self[0].video, [result.trace.query for result in self]
        with replace_results(Path(out), OUTPUTS, inputs=[video.path]) as staging:
            for number, result in enumerate(self, 1):
                if result.trace.outcome != "failed":
                    result.masks.save(staging / "masks" / str(number))
            layers = zip(*(result.masks for result in self), strict=True)
            numbers = np.arange(1, len(self) + 1, dtype=np.uint8)
            merged = (np.select([mask > 0 for mask in own], numbers) for own in layers)
            write_overlay(staging / "overlay.mp4", video, merged, legend)
            _write_page(staging, self)
            traces = [json.loads(result.trace.to_json()) for result in self]
            write_json(staging / "trace.json", {"traces": traces})


def with_masks(video: Video, masks: Masks, trace: Trace) -> Result:
    """The result, whose trace says where the targets show and how sure the tracker was."""
    known = {frame: dict(own) for frame, own in sorted(masks.confidence.items()) if own}
    return Result(video, masks, replace(trace, visible=masks.visible(), confidence=known))


def _write_page(folder: Path, results: Sequence[Result]) -> None:
    shown = [gather(Media(r.trace), {"video": r.video, "masks": r.masks}, {}) for r in results]
    (folder / "trace.html").write_text(render_traces(shown), encoding="utf-8")


def _restore(trace: Trace, video: Video | Place | None) -> Result:
    found = remembered(trace)
    if not trace.video.length:
        raise InputError(f"{found['path']}: that run could not read its video ({trace.error})")
    if video is None and not os.path.exists(trace.video.path):
        raise InputError(f"{trace.video.path} has moved; say where to, as `video`")
    if trace.visible and not found.get("masks"):
        raise InputError(f"{found['path']} has no masks beside it")
    given = {"video": trace.video.path if video is None else video}
    media = gather(Media(trace), {}, given | ({"masks": found["masks"]} if trace.visible else {}))
    assert media.video
    masks = Masks(media.video)
    for frame in range(len(masks)) if media.masks else ():
        masks[frame] = np.asarray(media.mask(frame))
    masks.confidence.update(trace.confidence)
    moved = replace(trace.video, path=str(media.video.path))
    return Result(media.video, masks, replace(trace, video=moved))
