"""Videos of the usual length at 480p, each with the queries that a user might ask of it in turn."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bench.clips import SIZE, USUAL, Clip, Work
from rcot.eval.registry import BENCHMARKS
from rcot.video import Video, to_and_fro


@dataclass(frozen=True)
class Case:
    """`reworded` means the same object as `query`, and `other` another, if the video has one."""

    clip: Clip
    query: str
    reworded: str
    other: str | None

    def save(self, root: Path) -> Path:
        """Write its frames to a new folder under `root`."""
        folder = root / self.clip.name
        folder.mkdir()
        for number, frame in enumerate(self.clip.frames):
            Image.fromarray(frame).save(folder / f"{number:05}.jpg", quality=95)
        return folder


def find_cases(work: Work, demo: Path) -> Iterator[Case]:
    """A short video is played to and fro. Without DAVIS there is the demo, which has no truth."""
    length = USUAL * len(work.clips[0].frames)
    if work.davis is None:
        video = Video(demo)
        frames = [cv2.resize(video[to_and_fro(n, len(video))], SIZE) for n in range(length)]
        clip = Clip("pan", np.stack(frames).astype(np.uint8), np.zeros(0, bool))
        yield Case(clip, "the astronaut", "the person", "the cup")
        return

    expressions = BENCHMARKS["ref-davis"].examples(work.davis, "val")
    for name, of_video in itertools.groupby(expressions, lambda each: each.video):
        first, *rest = of_video
        video = first.open()
        if video.height != SIZE[1]:
            continue
        order = [to_and_fro(n, len(video)) for n in range(length)]
        truth = np.stack(list(itertools.islice(first.truth(), length)))
        clip = Clip(name, np.stack([video[n] for n in order]), truth[order])

        reworded = first.query
        other = None
        for expression in rest:
            if int(expression.id) // 4 == int(first.id) // 4:  # an object has four ids
                reworded = expression.query
            else:
                other = expression.query
        yield Case(clip, first.query, reworded, other)
