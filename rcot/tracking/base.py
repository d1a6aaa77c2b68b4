"""What every tracker does around its model: sweep outwards from each object's first prompt."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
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
from rcot.trace import Box, Correction, Encounter, Point, Target
from rcot.tracking import rivals
from rcot.video import Video
from rcot.video.masks import Mask, Masks, bounding_box

Cue = Target | Correction | NDArray[np.bool_]  # one frame's cues are all masks, or none is
Prompts = Mapping[int, Mapping[int, Cue]]  # frame -> object id -> cue


class Memory(Protocol):
    """What a model remembers of one video. `scores` are the objects' logits on its latest frame."""

    scores: dict[int, float]

    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        """Take the objects' cues on one frame, and give that frame's mask."""

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        """Each of the `frames` with its mask, going away from the prompted frame `start`."""

    def mend(self, frame: int, mask: Mask) -> None:
        """Remember this in place of the mask that the sweep has just given for the frame."""


class Tracker:
    quality: str
    device: torch.device
    models: dict[str, str | None]
    runtime = TORCH

    def start(self, video: Video) -> Memory:
        raise NotImplementedError

    def start_still(self, video: Video) -> Memory:
        """A memory that will be prompted once, and not swept."""
        return self.start(video)

    @torch.inference_mode()
    def segment_frame(self, video: Video, frame: int, targets: Sequence[Cue]) -> Mask:
        """The targets' masks on that frame alone, counting from 1."""
        if not targets:
            return np.zeros((video.height, video.width), np.uint8)
        return self.start_still(video).prompt(frame, dict(enumerate(targets, 1)))

    @torch.inference_mode()
    def track(self, video: Video, prompts: Prompts, encounters: Sequence[Encounter] = ()) -> Masks:
        """Track each object outwards from the first frame on which it is prompted.

        `encounters` say where look-alikes come near an object. Its mask is kept off them.
        """
        masks = Masks(video)
        groups = _by_first_frame(prompts)
        total = len(groups) * len(video)
        with progress(desc="tracking", total=total, unit="frame", delay=2, leave=False) as bar:
            for start, group in groups.items():
                for frame, mask, scores in self._sweep_outwards(video, start, group, encounters):
                    masks[frame] = np.where(mask, mask, masks[frame])
                    for number, logit in scores.items():
                        if number in mask:
                            masks.confidence[frame][number] = round(float(expit(logit)), 4)
                    bar.update()
        return masks

    def _sweep_outwards(
        self, video: Video, start: int, prompts: Prompts, encounters: Sequence[Encounter]
    ) -> Iterator[tuple[int, Mask, dict[int, float]]]:
        """Each frame with its mask and scores: from `start` to the end, then back to frame 0."""
        memory = self.start(video)
        for frame, cues in prompts.items():
            mask = memory.prompt(frame, cues)
            if frame == start:
                first_mask = mask

        encounters_on = defaultdict(list)
        for encounter in encounters:
            if encounter.target not in prompts.get(encounter.frame, ()):  # a prompt is trusted
                encounters_on[encounter.frame].append(encounter)

        for frames in (range(start, len(video)), range(start - 1, -1, -1)):
            previous = first_mask
            for frame, mask in memory.sweep(start, frames):
                segment = partial(self.segment_frame, video, frame)
                scores = dict(memory.scores)
                for encounter in encounters_on[frame]:
                    area_before = int((previous == encounter.target).sum())
                    wrong = rivals.spread(mask == encounter.target, area_before, encounter, segment)
                    if wrong.any():
                        mask[wrong] = 0
                        memory.mend(frame, mask)
                previous = mask
                yield frame, mask, scores


def _by_first_frame(prompts: Prompts) -> dict[int, Prompts]:
    """For each frame on which objects are first prompted, all the prompts of those objects."""
    first_frames: dict[int, int] = {}
    for frame in sorted(prompts):
        for number, cue in prompts[frame].items():
            if box_of(cue) or points_of(cue):  # an empty mask says that it is not there
                first_frames.setdefault(number, frame)

    groups: dict[int, Prompts] = {}
    for start in sorted(set(first_frames.values())):
        group = {}
        for frame in sorted(prompts):
            cues = {}
            for number, cue in prompts[frame].items():
                if first_frames.get(number) == start:
                    cues[number] = cue
            if cues:
                group[frame] = cues
        groups[start] = group
    return groups


def box_of(cue: Cue) -> Box | None:
    if isinstance(cue, np.ndarray):
        return bounding_box(cue.view(np.uint8), 1)
    return cue.box


def points_of(cue: Cue) -> dict[Point, int]:
    """The cue's points, each with SAM2's label: 1 is on the object, and 0 is off it."""
    if isinstance(cue, Correction):
        return dict.fromkeys(cue.positive, 1) | dict.fromkeys(cue.negative, 0)
    if isinstance(cue, Target) and cue.point:
        return {cue.point: 1}
    return {}


def load_config(name: str) -> Sam2VideoConfig:
    config = hub.load(AutoConfig, name)
    if not isinstance(config, Sam2VideoConfig):
        raise InputError(f"{name} is a {config.model_type} model, not SAM2 for video")
    return config
