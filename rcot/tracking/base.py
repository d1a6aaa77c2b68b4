"""What every tracker does around its model: sweep outwards from each object's first prompt."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rcot.runtime import areas, hub
from rcot.runtime.cache import cached
from rcot.runtime.errors import InputError
from rcot.runtime.int8 import TORCH
from rcot.runtime.io import read_json
from rcot.runtime.progress import progress
from rcot.trace import Box, Correction, Encounter, Point, Target
from rcot.tracking import rivals
from rcot.video import Excerpt, Video
from rcot.video.masks import Mask, Masks, bounding_box

Cue = Target | Correction | NDArray[np.bool_]  # one frame's cues are all masks, or none is
Prompts = Mapping[int, Mapping[int, Cue]]  # frame -> object id -> cue

SAM3 = ("sam3_video", "sam3_tracker_video")  # the whole model, or its tracker alone
T = TypeVar("T")


class Memory(Protocol):
    """What a model remembers of one video."""

    @property
    def scores(self) -> dict[int, float]:
        """The objects' logits on its latest frame."""

    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        """Take the objects' cues on one frame, and give that frame's mask."""

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        """Each of the `frames` with its mask, going away from the prompted frame `start`."""

    def mend(self, frame: int, mask: Mask) -> None:
        """Remember this in place of the mask that the sweep has just given for the frame."""


class _Swept(NamedTuple):
    frame: int
    mask: Mask
    scores: dict[int, float]  # the objects' logits
    was_mended: bool


class _Tracked(NamedTuple):
    masks: Masks
    encounters: Sequence[Encounter]  # those that it was told of
    was_mended: bool  # whether any of them changed a mask


class Tracker:
    """`about` says all that decides its masks. With it, they are kept in the cache on disk."""

    quality: str
    device: str
    models: dict[str, str | None]
    runtime = TORCH
    about: str | None = None

    def start(self, video: Video) -> Memory:
        raise NotImplementedError

    def start_still(self, video: Video) -> Memory:
        """A memory that will be prompted once, and not swept."""
        return self.start(video)

    def segment_frame(self, video: Video, frame: int, targets: Sequence[Cue]) -> Mask:
        """The targets' masks on that frame alone, counting from 1."""
        if not targets:
            return np.zeros((video.height, video.width), np.uint8)
        cues = dict(enumerate(targets, 1))
        picture = Excerpt(video, range(frame, frame + 1))

        def segment() -> Masks:
            masks = Masks(picture)
            masks[0] = self.start_still(video).prompt(frame, cues)
            return masks

        return self._cached("frame", picture, {0: cues}, (), segment)[0]

    def track(self, video: Video, prompts: Prompts, encounters: Sequence[Encounter] = ()) -> Masks:
        """Track each object outwards from the first frame on which it is prompted.

        `encounters` say where look-alikes come near an object. Its mask is kept off them.
        Objects that start on one frame are tracked together, and so are cached together.
        """
        masks = Masks(video)
        for start, group in _by_first_frame(prompts).items():
            numbers = [0, *sorted(group[start])]  # the background's comes first
            group_prompts, group_encounters = _renumbered(group, encounters, numbers)
            tracked = self._track_once(video, start, group_prompts, group_encounters)
            for frame, mask in enumerate(tracked):
                masks[frame] = np.where(mask, np.array(numbers, np.uint8)[mask], masks[frame])
                for place, confidence in tracked.confidence[frame].items():
                    masks.confidence[frame][numbers[place]] = confidence
        return masks

    def _track_once(
        self, video: Video, start: int, prompts: Prompts, encounters: Sequence[Encounter]
    ) -> Masks:
        """The masks of an earlier query with these prompts, if tracking would give them again.

        Queries differ a little in their encounters, which matter only where they mend a mask.
        """
        follow = partial(self._track_group, video, start, prompts, encounters)
        earlier = self._cached("prompts", video, prompts, (), follow)
        if earlier.encounters == encounters:
            return earlier.masks
        if earlier.was_mended or self._would_mend(video, start, earlier.masks, encounters):
            return self._cached("encounters", video, prompts, encounters, follow).masks
        return earlier.masks

    def _would_mend(
        self, video: Video, start: int, masks: Masks, encounters: Sequence[Encounter]
    ) -> bool:
        for encounter in encounters:
            frame = encounter.frame
            previous = masks[frame - 1 if frame > start else frame + 1]
            if self._spread(video, masks[frame], previous, encounter).any():
                return True
        return False

    def _spread(
        self, video: Video, mask: Mask, previous: Mask, encounter: Encounter
    ) -> NDArray[np.bool_]:
        area_before = int((previous == encounter.target).sum())
        segment = partial(self.segment_frame, video, encounter.frame)
        return rivals.spread(mask == encounter.target, area_before, encounter, segment)

    def _cached(
        self,
        work: str,
        video: Video,
        prompts: Prompts,
        encounters: Sequence[Encounter],
        make: Callable[[], T],
    ) -> T:
        if self.about is None:
            return make()

        def key() -> Iterator[bytes | str]:
            yield repr((work, self.about, areas.TRACKING))
            yield video.cache_key
            for frame, cues in prompts.items():
                for number, cue in cues.items():
                    yield f"{frame} {number}"
                    yield _as_key(cue)
            for encounter in encounters:
                yield f"{encounter.frame} {encounter.target}"
                yield np.array(
                    [list(box) for box in (encounter.box, *encounter.rivals)], float
                ).tobytes()

        return cached(key(), make)

    def _track_group(
        self, video: Video, start: int, prompts: Prompts, encounters: Sequence[Encounter]
    ) -> _Tracked:
        masks = Masks(video)
        was_mended = False
        with progress(desc="tracking", total=len(video), unit="frame", delay=2, leave=False) as bar:
            for swept in self._sweep_outwards(video, start, prompts, encounters):
                masks[swept.frame] = swept.mask
                was_mended |= swept.was_mended
                for number, logit in swept.scores.items():
                    if number in swept.mask:
                        masks.confidence[swept.frame][number] = round(float(expit(logit)), 4)
                bar.update()
        return _Tracked(masks, encounters, was_mended)

    def _sweep_outwards(
        self, video: Video, start: int, prompts: Prompts, encounters: Sequence[Encounter]
    ) -> Iterator[_Swept]:
        """From `start` to the end, and then back to frame 0."""
        memory = self.start(video)
        for frame, cues in prompts.items():
            mask = memory.prompt(frame, cues)
            if frame == start:
                first_mask = mask

        encounters_on = defaultdict(list)
        for encounter in encounters:
            encounters_on[encounter.frame].append(encounter)

        for frames in (range(start, len(video)), range(start - 1, -1, -1)):
            previous = first_mask
            for frame, mask in memory.sweep(start, frames):
                scores = dict(memory.scores)
                was_mended = False
                for encounter in encounters_on[frame]:
                    wrong = self._spread(video, mask, previous, encounter)
                    if wrong.any():
                        mask[wrong] = 0
                        memory.mend(frame, mask)
                        was_mended = True
                previous = mask
                yield _Swept(frame, mask, scores, was_mended)


def out_of_reach(frame: int, start: int, step: int, reach: int) -> int | None:
    """The frame that memory no longer reaches, or None if the backward sweep will still use it."""
    old = frame - step * reach
    needed_going_back = step > 0 and old < start + reach
    return None if needed_going_back else old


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


def _renumbered(
    prompts: Prompts, encounters: Sequence[Encounter], numbers: list[int]
) -> tuple[Prompts, list[Encounter]]:
    """With each object's place among `numbers` as its number, which is the same in any query.

    Other objects' encounters are left out. So are those on a prompted frame, which is trusted.
    """
    new_prompts = {}
    for frame, cues in prompts.items():
        new_prompts[frame] = {numbers.index(number): cue for number, cue in cues.items()}
    new_encounters = []
    for encounter in encounters:
        is_prompted = encounter.target in prompts.get(encounter.frame, ())
        if encounter.target in numbers and not is_prompted:
            new_encounters.append(replace(encounter, target=numbers.index(encounter.target)))
    return new_prompts, new_encounters


def _as_key(cue: Cue) -> bytes | str:
    """What the model is given of a cue. That leaves out a target's label."""
    if isinstance(cue, np.ndarray):
        return np.packbits(cue).tobytes()
    corners = [float(side) for side in cue.box or ()]
    points = [(float(x), float(y), label) for (x, y), label in points_of(cue).items()]
    return repr((corners, points))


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


def read_config(name: str) -> dict[str, Any]:
    """A tracker's config.json, without the wait for transformers."""
    config = read_json(hub.needed_file(name, "config.json"), dict)
    kind = config.get("model_type")
    if kind not in ("sam2_video", *SAM3):
        raise InputError(f"{name} is a {kind} model, not SAM2 for video")
    return config
