"""What every tracker does around its model: sweep outwards from each object's first prompt."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from transformers import AutoConfig, Sam2VideoConfig

from rcot.runtime import hub
from rcot.runtime.errors import InputError
from rcot.runtime.int8 import TORCH
from rcot.runtime.progress import progress
from rcot.trace import Box, Correction, Point, Target
from rcot.video import Video
from rcot.video.masks import Mask, Masks, bounding_box

Cue = Target | Correction | NDArray[np.bool_]  # one frame's cues are all masks, or none is
Prompts = Mapping[int, Mapping[int, Cue]]  # frame -> object id -> cue


class Session(Protocol):
    """A model's session on one video. `scores` are the objects' logits on its latest frame."""

    scores: dict[int, float]

    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask: ...

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]: ...


class Tracker:
    quality: str
    device: torch.device
    models: dict[str, str | None]
    runtime = TORCH

    def start(self, video: Video) -> Session:
        raise NotImplementedError

    def start_still(self, video: Video) -> Session:
        """A session that will be prompted once, and not swept."""
        return self.start(video)

    @torch.inference_mode()
    def segment_frame(self, video: Video, frame: int, targets: Sequence[Cue]) -> Mask:
        """The targets' masks on that frame alone, counting from 1."""
        if not targets:
            return np.zeros((video.height, video.width), np.uint8)
        return self.start_still(video).prompt(frame, dict(enumerate(targets, 1)))

    @torch.inference_mode()
    def track(self, video: Video, prompts: Prompts) -> Masks:
        """Track each object outwards from the first frame on which it is prompted."""
        firsts = {
            n: frame
            for frame in sorted(prompts, reverse=True)
            for n, cue in prompts[frame].items()
            if box_of(cue) or points_of(cue)  # an empty mask says that it is not there
        }
        starts, masks = sorted(set(firsts.values())), Masks(video)
        total = len(starts) * len(video)
        with progress(desc="tracking", total=total, unit="frame", delay=2, leave=False) as bar:
            for start in starts:
                run = self.start(video)
                for frame in sorted(prompts):
                    if targets := {
                        n: t for n, t in prompts[frame].items() if firsts.get(n) == start
                    }:
                        run.prompt(frame, targets)
                for frames in (range(start, len(video)), range(start - 1, -1, -1)):
                    for frame, mask in run.sweep(start, frames):
                        masks[frame] = np.where(mask, mask, masks[frame])
                        shown = {n: s for n, s in run.scores.items() if n in mask}
                        masks.confidence[frame] |= {
                            n: round(float(expit(s)), 4) for n, s in shown.items()
                        }
                        bar.update()
        return masks


def box_of(cue: Cue) -> Box | None:
    return bounding_box(cue.view(np.uint8), 1) if isinstance(cue, np.ndarray) else cue.box


def points_of(cue: Cue) -> dict[Point, int]:
    """With SAM2's label for each: 1 is on the object, and 0 is off it."""
    if isinstance(cue, Correction):
        return dict.fromkeys(cue.positive, 1) | dict.fromkeys(cue.negative, 0)
    return {cue.point: 1} if isinstance(cue, Target) and cue.point else {}


def load_config(name: str) -> Sam2VideoConfig:
    config = hub.load(AutoConfig, name)
    if not isinstance(config, Sam2VideoConfig):
        raise InputError(f"{name} is a {config.model_type} model, not SAM2 for video")
    return config
