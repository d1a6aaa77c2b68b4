"""Following objects through a search window. Each has its own window and pace, and they share
the encoding of a frame."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from rcot.runtime.options import Quality
from rcot.tracking import flow
from rcot.tracking.bank import Bank, Seen, View
from rcot.tracking.distractors import DistractorGuard, is_cut
from rcot.tracking.search_window import Patch, SearchWindow, Window
from rcot.video import Video
from rcot.video.masks import Mask, bounding_box
from rcot.video.stillness import CELLS, are_alike, cells_of

NEAR_CELLS = 48  # along a search window, which say whether anything in it has changed


class Group:
    """The followers of one video, with the frames and the encodings that they share."""

    def __init__(
        self, video: Video, settings: Quality, encode: Callable[[int, Window], View]
    ) -> None:
        self.settings = settings
        self.whole = Window(0, 0, video.width, video.height)
        self.followers: dict[int, Follower] = {}  # by the object's number
        in_use = 2 * settings.stride  # followers are at most a stride behind or ahead of the sweep
        self.read = functools.lru_cache(in_use)(lambda frame: video[int(frame)])
        self.encode = functools.lru_cache(2)(encode)
        self.shared = functools.lru_cache(in_use)(self._shared)
        self.cut_before = functools.lru_cache(in_use)(self._cut_before)

    def _shared(self, frame: int) -> View:
        """One view of the frame, around where all the objects are expected."""
        boxes = []
        for follower in self.followers.values():
            if follower.search.is_found:
                boxes.append(follower.window_on(frame).box)
        return self.encode(frame, self.whole.around(boxes, 1))

    def _cut_before(self, frame: int, step: int) -> bool:
        return is_cut(self.read(frame - step), self.read(frame))


class Follower:
    """One object. While flow explains its masks, its strides grow, and flow fills the gaps."""

    search: SearchWindow  # of the sweep that is under way, as are the rest
    search_before: SearchWindow  # as it was a frame earlier
    frame: int  # the latest that it has given
    patch: Patch  # on that frame
    mask: Mask  # the same, unless it was mended
    examined: int | None  # the frame that this patch was found on

    def __init__(self, group: Group, bank: Bank) -> None:
        self.group = group
        self.bank = bank
        self.prompted: dict[int, Seen] = {}
        self.score = 0.0  # from SAM2's latest look
        self.latest: tuple[int, View] | None = None  # that look's frame and view

    def sweep(self, start: int, frames: range) -> Iterator[Patch]:
        """Where the object is on each of the `frames`, going away from its first keyframe."""
        settings = self.group.settings
        self.frame = start
        self.examined = start
        self.patch = self.prompted[start].patch
        self.mask = self.patch.mask(self.group.whole)
        box = bounding_box(self.mask, 1)
        self.search = SearchWindow(self.group.whole, self.patch.window, box, settings.context)
        guard = DistractorGuard(self.group.read(start), self.mask, [1]) if settings.guard else None
        return self._follow(start, frames, guard)  # the others need its `search` before it begins

    def window_on(self, frame: int) -> Window:
        distance = abs(frame - self.frame)
        return self.search.ahead(distance) if distance > 1 else self.search.window

    def mend(self, frame: int, mask: NDArray[np.bool_]) -> None:
        """Remember this in place of the mask that it has just given."""
        if np.array_equal(mask, self.mask):
            return
        self.mask = mask.view(np.uint8)
        self.search = self.search_before  # or its window would take in the rival too
        self.search.settle(bounding_box(self.mask, 1))
        self.examined = None  # so that the wrong patch is not repeated
        if self.latest and self.latest[0] == frame:  # or flow filled it in, so SAM2 has no memory
            self.bank.show(frame, self.latest[1], mask, is_keyframe=False)

    def _follow(self, start: int, frames: range, guard: DistractorGuard | None) -> Iterator[Patch]:
        pace = flow.Pace(self.group.settings)
        may_skip = self.group.settings.stride > 1
        while frames:
            if may_skip and self._is_still(frames[0]):
                self.bank.move(self.frame, frames[0])
                yield from self._give(start, frames[:1], [self.patch], guard)
                frames = frames[1:]
                continue

            stretch = frames[: pace.stride]
            mask_before = self.mask
            leapt = self._leap(stretch, pace) if len(stretch) > 1 else []
            taken = stretch if leapt else stretch[:1]
            self.examined = taken[-1]
            yield from self._give(start, taken, leapt, guard)
            frames = frames[len(taken) :]

            # After a stride of one frame, see whether flow is good enough for a longer one.
            if may_skip and len(stretch) == 1 and stretch[0] != start:
                _, agreement = self._fill(stretch, mask_before, self.mask, self.search.window)
                pace.accepts(agreement)

    def _give(
        self, start: int, frames: range, known: list[Patch], guard: DistractorGuard | None
    ) -> Iterator[Patch]:
        """Move on through these frames. If their patches are not `known`, it looks."""
        for index, frame in enumerate(frames):
            if guard and guard.advance(self.group.read(frame)):
                self.search.reset()
            self.patch = known[index] if known else self._look(frame, frames.step, guard)
            self.frame = frame
            self.mask = self.patch.mask(self.group.whole)
            self.search_before = copy.copy(self.search)
            self.search.settle(bounding_box(self.mask, 1))
            if guard:
                guard.settle(self.mask)
            self.bank.forget(frame, start, frames.step)
            yield self.patch

    def _is_still(self, frame: int) -> bool:
        """Whether nothing has changed around it since SAM2 last looked; if it is lost, anywhere."""
        if frame in self.prompted or self.examined is None:
            return False
        window = self.patch.window if self.search.is_found else self.group.whole
        count = NEAR_CELLS if self.search.is_found else CELLS
        before = cells_of(self.group.read(self.examined)[window.pixels], count)
        return are_alike(before, cells_of(self.group.read(frame)[window.pixels], count))

    def _look(self, frame: int, step: int, guard: DistractorGuard | None) -> Patch:
        """Through ever wider views, until one holds the object. A doubted mask is forgotten."""
        if frame in self.prompted:
            patch, self.score = self.prompted[frame]
            return patch
        for view in self._views(frame):
            patch = self._look_through(frame, view, step)
            mask = patch.mask(self.group.whole)
            if guard and guard.rejects(1, mask, self.score):
                del self.bank.recent[frame]
                patch = Patch(patch.window, np.zeros_like(patch.logits))
            elif self._holds(view.window, mask):
                break
        return patch

    def _views(self, frame: int) -> Iterator[View]:
        search = self.search
        tried = None
        if search.is_found:
            shared = self.group.shared(frame).near(search.window)
            tried = shared.window
            yield shared
        for window in search.wider():
            if window != tried:
                yield self.group.encode(frame, window)

    def _look_through(self, frame: int, view: View, step: int) -> Patch:
        patch, self.score = self.bank.look(frame, view, step)
        self.latest = (frame, view)
        return patch

    def _leap(self, frames: range, pace: flow.Pace) -> list[Patch]:
        """These frames' patches, from one look at the last.

        There are none if flow does not agree, and that look will then be made again.
        """
        if not self.search.is_found or any(frame in self.prompted for frame in frames):
            return []
        last_seen = frames[0] - frames.step
        next_to_last = frames[-2]
        last = frames[-1]
        view = self.group.shared(last).near(self.window_on(last))
        self.bank.move(last_seen, next_to_last)  # SAM2 attends to the frames next to its own
        patch = self._look_through(last, view, frames.step)
        between, agreement = self._fill(
            frames, self.mask, patch.mask(self.group.whole), view.window
        )
        if pace.accepts(agreement):
            return [*between, patch]
        self.bank.move(next_to_last, last_seen)
        return []

    def _fill(
        self, frames: range, before: Mask, last: Mask, window: Window
    ) -> tuple[list[Patch], float]:
        """As `flow.between`. Nothing agrees across a cut, or with the object lost."""
        has_cut = any(self.group.cut_before(frame, frames.step) for frame in frames)
        if has_cut or not before.any() or not self._holds(window, last):
            return [], 0
        pictures = map(self.group.read, itertools.chain([frames[0] - frames.step], frames))
        return flow.between(list(pictures), before, last, window)

    def _holds(self, window: Window, mask: Mask) -> bool:
        """Whether the object is in the mask, and the window cuts none of it off."""
        box = bounding_box(mask, 1)
        return box is not None and not window.clips(box, self.group.whole)
