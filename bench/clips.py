"""What is tracked and scored: the start of a video, with one object's true masks."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rcot.data.shapes.scene import LENGTH
from rcot.data.shapes.script import make_scene
from rcot.eval.registry import BENCHMARKS
from rcot.metrics import j_and_f
from rcot.runtime.errors import InputError
from rcot.trace import Box
from rcot.video import to_and_fro
from rcot.video.masks import bounding_box

Binaries = NDArray[np.bool_]

SIZE = (854, 480)
USUAL = 3  # clips in a video of the usual length: DAVIS's have about 60 frames


@dataclass(frozen=True)
class Clip:
    name: str
    frames: NDArray[np.uint8]
    truth: Binaries

    @property
    def box(self) -> Box:
        """The true box on the first frame."""
        box = bounding_box(self.truth[0].view(np.uint8), 1)
        assert box, "find_clips keeps only the objects that show at the start"
        return box

    def score(self, masks: Binaries) -> float:
        return float(np.mean(j_and_f(self.truth, masks)))


@dataclass(frozen=True)
class Work:
    clips: list[Clip]
    tracker: str
    out: Path
    policy: str | None = None
    davis: str | None = None
    baseline: Path | None = None  # a checkout of an earlier rcot


def find_clips(davis: str | None, length: int) -> list[Clip]:
    """One for each object of Ref-DAVIS17's validation videos; without those, three drawn ones."""
    if davis is None:
        return [_drawn(seed, length) for seed in range(3)]
    clips, starts = [], dict[str, NDArray[np.uint8]]()
    expressions = BENCHMARKS["ref-davis"].examples(davis, "val")
    for name, e in {f"{e.video}-{int(e.id) // 4 + 1}": e for e in expressions}.items():
        if e.video not in starts:
            starts[e.video] = np.stack(list(itertools.islice(e.open(), length)))
        truth = np.stack(list(itertools.islice(e.truth(), length)))
        if truth[0].any():
            clips.append(Clip(name, starts[e.video], truth))
    if not clips:
        raise InputError(f"{davis}: no object shows on its video's first frame")
    return clips


def _drawn(seed: int, length: int) -> Clip:
    scene = make_scene(random.Random(f"bench {seed}"))
    order, thing = [to_and_fro(n, LENGTH) for n in range(length)], scene.ids(0).max()
    frames = [cv2.resize(scene.draw(frame), SIZE) for frame in order]
    truth = [cv2.resize((scene.ids(frame) == thing).view(np.uint8), SIZE) for frame in order]
    return Clip(f"drawn-{seed}", np.stack(frames).astype(np.uint8), np.stack(truth) > 0)
