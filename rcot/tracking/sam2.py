"""SAM2 or SAM3 through transformers, holding only as many frames as its memory can reach."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoConfig, Sam2VideoConfig, Sam3TrackerVideoConfig

from rcot.runtime import hub, int8
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.errors import InputError
from rcot.runtime.options import QUALITIES, Quality
from rcot.trace import Box
from rcot.tracking import flow
from rcot.tracking.base import Cue, Tracker, box_of, load_config, points_of
from rcot.tracking.compiled import compile_parts
from rcot.tracking.distractors import DistractorGuard, is_cut
from rcot.tracking.flow import Pace
from rcot.tracking.reuse import STORES, Store
from rcot.tracking.search_window import SearchWindow, Window
from rcot.tracking.speedups import drop_waste, fit_windows, reorder
from rcot.video import Frame, Video
from rcot.video.masks import Mask, bounding_box

SAM3 = ("sam3_video", "sam3_tracker_video")  # the whole model, or its tracker alone
WIDE = 96  # channels at the start of SAM2-tiny's encoder; a narrower one gains nothing from 8 bits


class Sam2Tracker(Tracker):
    """The weights are read on first use, so masks that are in the cache need no model.

    SAM3's tracker has the same interface. It runs only at its own input size.
    """

    def __init__(self, name: str, quality: str | None, settings: Quality | None = None) -> None:
        self.name = name
        self.device = pick_device()
        self.quality = quality or usual_quality(name)
        self.settings = settings or QUALITIES[self.quality]
        self.dtype = pick_dtype(self.device) if self.device.type == "cuda" else torch.float32

        if hub.load(AutoConfig, name).model_type in SAM3:
            if self.quality != "exact":
                raise InputError(f"SAM3 tracks only at exact quality, not {quality}")
            self.family = "Sam3TrackerVideo"  # with which its classes' names begin
            config = hub.load(Sam3TrackerVideoConfig, name)
        else:
            self.family = "Sam2Video"
            config = load_config(name)
            set_input_size(config, min(self.settings.size or config.image_size, config.image_size))
            if self.settings.context:
                fit_windows(config)
        self.config = config

        if self.settings.int8 and config.vision_config.backbone_config.hidden_size >= WIDE:
            self.runtime = int8.pick_runtime(self.device)
        self.models = {name: hub.revision(name)}
        where = (self.runtime, self.device.type, self.dtype)
        self.about = repr((self.models, self.quality, self.settings, where))
        if not hub.is_downloaded(name):  # fetch the weights, or refuse, before any other work
            self.model = self._load()

    @functools.cached_property
    def model(self) -> Any:
        return self._load()

    @functools.cached_property
    def processor(self) -> Any:
        processor = hub.load(getattr(transformers, f"{self.family}Processor"), self.name)
        size = self.config.image_size
        processor.video_processor.size = {"height": size, "width": size}
        processor.target_size = size  # or prompts stay scaled for 1024
        return processor

    @functools.cached_property
    def sharper(self) -> "Sam2Tracker | None":
        """The tracker that makes a keyframe's mask, from a larger input."""
        if not self.settings.keyframe_size:
            return None
        sharp = Quality(self.settings.keyframe_size, None, int8=self.settings.int8)
        return Sam2Tracker(self.name, self.quality, sharp)

    @torch.inference_mode(False)
    def _load(self) -> Any:
        model_class = getattr(transformers, f"{self.family}Model")
        model = hub.load_model(model_class, self.name, config=self.config, dtype=self.dtype)
        model.to(self.device)
        if self.family == "Sam2Video":
            drop_waste(model)
        if self.quality != "exact":
            reorder(model)
        model.num_maskmem = self.settings.memories or self.config.num_maskmem
        if self.runtime == int8.OPENVINO:
            stock = replace(self.settings, keyframe_size=None, stride=1, int8=False)
            compile_parts(model, self, lambda: Sam2Tracker(self.name, self.quality, stock))
        return model

    def pixels(self, image: Frame) -> torch.Tensor:
        """The model's input."""
        batch = self.processor.video_processor(
            videos=torch.from_numpy(image).permute(2, 0, 1)[None],
            input_data_format="channels_first",
            return_tensors="pt",
        )
        return batch.pixel_values_videos[0, 0].to(self.dtype)

    def start(self, video: Video) -> "_Memory":
        return _Memory(self, video, self._store(video))

    def start_still(self, video: Video) -> "_Memory":
        return _Memory(self, video, self._store(video), remembers=False)

    def _store(self, video: Video) -> Store | None:
        if self.settings.context:  # each query sees the frames through different windows
            return None
        return STORES.get(video)


def usual_quality(name: str) -> str:
    """`balanced` on a CPU. It is `exact` on a GPU, and for SAM3."""
    if pick_device().type != "cpu" or hub.load(AutoConfig, name).model_type in SAM3:
        return "exact"
    return "balanced"


def set_input_size(config: Sam2VideoConfig, size: int) -> None:
    config.image_size = size
    config.prompt_encoder_config.image_size = size
    sides = [size // stride for stride in (4, 8, 16)]
    config.vision_config.backbone_feature_sizes = [[side, side] for side in sides]
    config.memory_attention_rope_feat_sizes = [size // 16, size // 16]


def _within(window: Window, cue: Cue) -> dict[str, Any]:
    """The cue as the processor takes it, in the window's own pixels."""
    if isinstance(cue, np.ndarray):
        return {"input_masks": [torch.from_numpy(cue[window.pixels])]}
    origin = np.array([window.left, window.top])
    inputs = {}
    if cue.box:
        inputs["input_boxes"] = [[(list(cue.box) - np.tile(origin, 2)).tolist()]]
    points = points_of(cue)
    if points:
        inputs["input_points"] = [[(list(points) - origin).tolist()]]
        inputs["input_labels"] = [[list(points.values())]]
    return inputs


class _Frames:
    """Stands in for the session's preloaded frames, and reads each through the current window."""

    def __init__(self, tracker: Sam2Tracker, video: Video, window: Window) -> None:
        self.tracker = tracker
        self.video = video
        self.window = window
        self.read = functools.lru_cache(tracker.settings.stride + 1)(lambda n: video[int(n)])

    def __len__(self) -> int:
        return len(self.video)

    def __getitem__(self, frame: int) -> torch.Tensor:
        return self.tracker.pixels(self.read(frame)[self.window.pixels])


class _Memory:
    """SAM2's session on one video. One that `remembers` nothing can only be prompted."""

    def __init__(
        self, tracker: Sam2Tracker, video: Video, store: Store | None, remembers: bool = True
    ) -> None:
        self.tracker = tracker
        self.video = video
        self.store = store
        self.remembers = remembers
        self.whole = Window(0, 0, video.width, video.height)
        self.prompted: dict[int, Window] = {}
        self.scores: dict[int, float] = {}
        self.latest: int | None = None  # the frame that SAM2 last looked at
        session_class = getattr(transformers, f"{tracker.family}InferenceSession")
        self.session = session_class(
            inference_device=tracker.device,
            inference_state_device=tracker.device,
            dtype=tracker.dtype,
        )
        self.session.processed_frames = _Frames(tracker, video, self.whole)

    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        return self.prompt_in(self.window_for(targets), frame, targets)

    def window_for(self, targets: Mapping[int, Cue]) -> Window:
        """A window around the cues, or the whole frame unless every object has a box here."""
        boxes = []
        for cue in targets.values():
            box = box_of(cue)
            if box:
                boxes.append(box)
        objects = {*targets, *self.session.obj_ids}
        context = self.tracker.settings.context
        if not context or len(boxes) < len(objects):
            return self.whole

        for cue in targets.values():
            boxes += [Box(x, y, x, y) for x, y in points_of(cue)]
        return self.whole.around(boxes, context)

    def prompt_in(self, window: Window, frame: int, targets: Mapping[int, Cue]) -> Mask:
        cues_are_masks = any(isinstance(cue, np.ndarray) for cue in targets.values())
        if self.tracker.sharper and not cues_are_masks:
            sharper = _Memory(self.tracker.sharper, self.video, store=None, remembers=False)
            mask = sharper.prompt_in(window, frame, targets)
            if not self.remembers:
                return mask
            targets = {number: mask == number for number in targets}
        self.prompted[frame] = window
        return self.answer(window, frame, targets)

    def answer(self, window: Window, frame: int, targets: Mapping[int, Cue]) -> Mask:
        """The mask for these cues, which SAM2 then remembers."""
        for number, cue in targets.items():
            inputs = _within(window, cue)
            self.tracker.processor.add_inputs_to_inference_session(
                self.session, frame, [number], original_size=(window.height, window.width), **inputs
            )
        self.session.obj_with_new_inputs = list(targets)  # each call above replaced this list
        return self.predict(frame, window)

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        settings = self.tracker.settings
        if settings.context:
            masks = self.follow(start, frames, settings.context)
        elif settings.guard:
            masks = self.watch(start, frames)
        else:
            masks = (self.predict(frame, self.whole, frames.step < 0) for frame in frames)
        for frame, mask in zip(frames, masks, strict=True):
            yield frame, mask
            self.forget(frame, start, frames.step)

    def mend(self, frame: int, mask: Mask) -> None:
        if frame != self.latest:  # flow filled it in, so SAM2 has no memory of it
            return
        for tracked in self.session.frames_tracked_per_obj.values():
            tracked[frame] = {}  # or it would become a keyframe, which is never forgotten
        cues = {number: mask == number for number in self.session.obj_ids}
        self.answer(self.session.processed_frames.window, frame, cues)
        for index in range(len(cues)):
            self.session.remove_mask_inputs(index, frame)

    def watch(self, start: int, frames: range) -> Iterator[Mask]:
        """SAM2 sees the whole of every frame, and the guard checks what it finds."""
        read = self.session.processed_frames.read
        guard = DistractorGuard(read(start), self.predict(start, self.whole), self.session.obj_ids)
        for frame in frames:
            guard.advance(read(frame))
            mask = self.predict(frame, self.whole, frames.step < 0, guard)
            guard.settle(mask)
            yield mask

    def follow(self, start: int, frames: range, context: float) -> Iterator[Mask]:
        """While flow explains the masks, SAM2 takes longer strides, and flow fills the gaps."""
        read = self.session.processed_frames.read
        mask = self.predict(start, self.prompted[start])
        guard = DistractorGuard(read(start), mask, self.session.obj_ids)
        search = SearchWindow(self.whole, self.prompted[start], self.boxes(mask), context)
        pace = Pace(self.tracker.settings)
        reverse = frames.step < 0

        while frames:
            stretch = frames[: pace.stride]
            mask_before = mask
            leapt_masks = []
            if len(stretch) > 1:
                leapt_masks = self.leap(stretch, mask, search, pace)
            taken = stretch if leapt_masks else stretch[:1]

            for index, frame in enumerate(taken):
                after_cut = guard.advance(read(frame))
                if after_cut:
                    search.reset()
                if leapt_masks:
                    mask = leapt_masks[index]
                else:
                    mask = self.look(frame, search, reverse, guard)
                search.settle(self.boxes(mask))
                guard.settle(mask)
                yield mask
            frames = frames[len(taken) :]

            # After a stride of one frame, see whether flow is good enough for a longer one.
            if len(stretch) == 1 and stretch[0] != start and self.tracker.settings.stride > 1:
                _, agreement = self.fill(stretch, mask_before, mask, search.window)
                pace.accepts(agreement)

    def look(self, frame: int, search: SearchWindow, reverse: bool, guard: DistractorGuard) -> Mask:
        """The frame's mask, through ever wider windows until one holds every object."""
        windows = [self.prompted[frame]] if frame in self.prompted else search.windows()
        for window in windows:
            mask = self.predict(frame, window, reverse, guard)
            if self.holds(window, mask):
                break
        return mask

    def leap(self, frames: range, mask: Mask, search: SearchWindow, pace: Pace) -> list[Mask]:
        """The masks of these frames, from one look at the last. `mask` is of the frame before.

        There are none if flow does not agree, and that look will then be made again.
        """
        if any(frame in self.prompted for frame in frames):
            return []
        last_seen = frames[0] - frames.step
        next_to_last = frames[-2]
        window = search.ahead(len(frames))
        # SAM2 attends to the frames next to the one that it looks at.
        self.move_memory(last_seen, next_to_last)
        last_mask = self.predict(frames[-1], window, frames.step < 0)
        masks, agreement = self.fill(frames, mask, last_mask, window)
        if pace.accepts(agreement):
            return masks
        self.move_memory(next_to_last, last_seen)
        return []

    def fill(
        self, frames: range, before: Mask, last: Mask, window: Window
    ) -> tuple[list[Mask], float]:
        """As `flow.between`. Nothing agrees across a cut, or with an object lost."""
        read = self.session.processed_frames.read
        frame_before = frames[0] - frames.step
        images = [read(frame) for frame in (frame_before, *frames)]
        has_cut = any(is_cut(*pair) for pair in itertools.pairwise(images))
        if has_cut or not self.boxes(before) or not self.holds(window, last):
            return [], 0
        return flow.between(images, before, last, window)

    def move_memory(self, old: int, new: int) -> None:
        for outputs in self.session.output_dict_per_obj.values():
            remembered = outputs["non_cond_frame_outputs"]
            if old in remembered:
                remembered[new] = remembered.pop(old)

    def holds(self, window: Window, mask: Mask) -> bool:
        """Whether every object is in the mask, and the window cuts none of them off."""
        boxes = self.boxes(mask)
        return bool(boxes) and not any(window.clips(box, self.whole) for box in boxes)

    def predict(
        self,
        frame: int,
        window: Window,
        reverse: bool = False,
        guard: DistractorGuard | None = None,
    ) -> Mask:
        """SAM2's mask of the frame. What the `guard` rejects is left out and forgotten."""
        output = self.run_model(frame, window, reverse)
        size = (window.height, window.width)
        logits = torch.nn.functional.interpolate(output.pred_masks.float(), size, mode="bilinear")
        scores = output.object_score_logits.flatten().tolist()
        self.scores = dict(zip(output.object_ids, scores, strict=True))

        mask = np.zeros((self.whole.height, self.whole.width), np.uint8)
        for index, number in enumerate(output.object_ids):
            remembered = self.session.output_dict_per_obj[index]["non_cond_frame_outputs"]
            if guard and frame in remembered:  # a prompted frame is not among these
                mask[window.pixels] = (logits[index, 0] > 0).cpu().numpy()
                if guard.rejects(number, mask, self.scores[number]):
                    del remembered[frame]
                    logits[index] = -1

        # Each pixel goes to the object with the highest logit, if that is positive.
        best_logits, best_indices = logits[:, 0].max(dim=0)
        numbers = np.array(output.object_ids, np.uint8)[best_indices.cpu().numpy()]
        mask[window.pixels] = numbers * (best_logits > 0).cpu().numpy()
        return mask

    def run_model(self, frame: int, window: Window, reverse: bool) -> Any:
        """SAM2's output for the frame. Its encoding comes from the store, or else goes into it."""
        self.latest = frame
        self.session.processed_frames.window = window
        cache = self.session.cache
        cache.clear_all()  # its features may be of another window
        key = (self.tracker, frame)
        if self.store:
            stored = self.store.get(key)
            if stored:
                cache.cache_vision_features(frame, stored)

        output = self.tracker.model(self.session, frame, None, reverse, self.remembers)

        if self.store:
            encoded = cache.get_vision_features(frame)
            if encoded:
                self.store.put(key, encoded)
        return output

    def boxes(self, mask: Mask) -> list[Box]:
        """Every object's box, or none if any of them is lost."""
        boxes = []
        for number in self.session.obj_ids:
            box = bounding_box(mask, number)
            if box is None:
                return []
            boxes.append(box)
        return boxes

    def forget(self, frame: int, start: int, step: int) -> None:
        """Drop the frame that memory no longer reaches, unless the backward sweep will use it."""
        config = self.tracker.config
        reach = max(config.max_object_pointers_in_encoder, config.num_maskmem)
        old = frame - step * reach
        needed_going_back = step > 0 and old < start + reach
        for index, outputs in self.session.output_dict_per_obj.items():
            self.session.frames_tracked_per_obj[index].clear()
            if not needed_going_back:
                outputs["non_cond_frame_outputs"].pop(old, None)
