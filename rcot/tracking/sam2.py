"""SAM2 or SAM3 through transformers, holding only as many frames as its memory can reach."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
import transformers
from transformers import AutoConfig, Sam2VideoConfig, Sam3TrackerVideoConfig

from rcot import hub
from rcot.device import pick_device, pick_dtype
from rcot.errors import InputError
from rcot.masks import Mask, bounding_box
from rcot.settings import QUALITIES
from rcot.trace import Box, Target
from rcot.tracking.base import Features, Tracker, load_config
from rcot.tracking.doubt import Doubt
from rcot.tracking.lean import drop_waste
from rcot.tracking.window import Window
from rcot.video import Video

SAM3 = ("sam3_video", "sam3_tracker_video")  # the whole model, or its tracker alone
SHARED_PIXELS = 10 * 1024**2  # of encoder input whose features are kept: about 1 GB


class Sam2Tracker(Tracker):
    """SAM3's tracker has the same interface. It runs only at its own input size."""

    def __init__(self, name: str, quality: str | None) -> None:
        self.device = pick_device()
        self.quality = quality or ("balanced" if self.device.type == "cpu" else "exact")
        settings = QUALITIES[self.quality]
        self.follow = settings.follow
        self.dtype = pick_dtype(self.device) if self.device.type == "cuda" else torch.float32

        if hub.load(AutoConfig, name).model_type in SAM3:
            if quality not in (None, "exact"):
                raise InputError(f"SAM3 tracks only at exact quality, not {quality}")
            self.quality, self.follow, family = "exact", False, "Sam3TrackerVideo"
            settings, config = QUALITIES["exact"], hub.load(Sam3TrackerVideoConfig, name)
        else:
            family, config = "Sam2Video", load_config(name)
            set_input_size(config, min(settings.size or config.image_size, config.image_size))
        model, processor, self.session_class = (
            getattr(transformers, family + part)
            for part in ("Model", "Processor", "InferenceSession")
        )
        size = config.image_size
        self.model = hub.load_model(model, name, config=config, dtype=self.dtype).to(self.device)
        if family == "Sam2Video":
            drop_waste(self.model)
        self.model.num_maskmem = settings.memories or config.num_maskmem
        self.processor = hub.load(processor, name)
        self.processor.video_processor.size = {"height": size, "width": size}
        self.processor.target_size = size  # or prompts stay scaled for 1024
        self.models = {name: hub.revision(name)}

    def start(self, video: Video, shared: Features | None) -> "_Run":
        return _Run(self, video, shared)


def set_input_size(config: Sam2VideoConfig, size: int) -> None:
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // s, size // s] for s in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16, size // 16]


class _Frames:
    """Stands in for the session's preloaded frames, and reads each through the current window."""

    def __init__(self, tracker: Sam2Tracker, video: Video, window: Window) -> None:
        self.tracker, self.video, self.window = tracker, video, window

    def __len__(self) -> int:
        return len(self.video)

    def __getitem__(self, frame: int) -> torch.Tensor:
        crop = torch.from_numpy(self.video[frame][self.window.pixels]).permute(2, 0, 1)
        batch = self.tracker.processor.video_processor(
            videos=crop[None], input_data_format="channels_first", return_tensors="pt"
        )
        return batch.pixel_values_videos[0, 0].to(self.tracker.dtype)


class _Run:
    """SAM2's session on one video."""

    def __init__(self, tracker: Sam2Tracker, video: Video, shared: Features | None) -> None:
        self.tracker, self.video, self.shared = tracker, video, shared
        self.whole = Window(0, 0, video.width, video.height)
        self.prompted: dict[int, Window] = {}
        self.session = tracker.session_class(
            inference_device=tracker.device,
            inference_state_device=tracker.device,
            dtype=tracker.dtype,
        )
        self.session.processed_frames = _Frames(tracker, video, self.whole)

    def prompt(self, frame: int, targets: Mapping[int, Target]) -> Mask:
        boxes = [target.box for target in targets.values() if target.box]
        all_boxed = len(boxes) == len({*targets, *self.session.obj_ids})
        boxes += [Box(*t.point, *t.point) for t in targets.values() if t.point]
        window = self.whole.around(boxes) if self.tracker.follow and all_boxed else self.whole
        origin = np.array([window.left, window.top])
        for number, target in targets.items():
            inputs = {}
            if target.box:
                inputs["input_boxes"] = [[(list(target.box) - np.tile(origin, 2)).tolist()]]
            if target.point:
                inputs["input_points"] = [[[(target.point - origin).tolist()]]]
                inputs["input_labels"] = [[[1]]]
            self.tracker.processor.add_inputs_to_inference_session(
                self.session, frame, [number], original_size=(window.height, window.width), **inputs
            )
        self.session.obj_with_new_inputs = list(targets)  # each call above replaced this list
        self.prompted[frame] = window
        return self.predict(frame, window)

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        reverse, window, doubt = frames.step < 0, self.prompted[start], None
        if self.tracker.follow:
            doubt = Doubt(self.video[start], self.predict(start, window), self.session.obj_ids)
        for frame in frames:
            if doubt and doubt.advance(self.video[frame]):
                window = self.whole
            window = self.prompted.get(frame, window)
            mask = self.predict(frame, window, reverse, doubt)
            if doubt:
                boxes = self.boxes(mask)
                escaped = not boxes or any(window.clips(box, self.whole) for box in boxes)
                if escaped and window != self.whole and frame not in self.prompted:
                    mask = self.predict(frame, self.whole, reverse, doubt)
                    boxes = self.boxes(mask)
                window = self.whole.around(boxes, window) if boxes else self.whole
                doubt.settle(mask)
            yield frame, mask
            self.forget(frame, start, frames.step)

    def predict(
        self, frame: int, window: Window, reverse: bool = False, doubt: Doubt | None = None
    ) -> Mask:
        self.session.processed_frames.window = window
        self.session.cache.clear_all()  # its features may be of another window
        if self.shared and (frame, window) in self.shared:
            self.session.cache.cache_vision_features(frame, self.shared[frame, window])
        output = self.tracker.model(self.session, frame_idx=frame, reverse=reverse)
        room = SHARED_PIXELS // self.tracker.model.config.image_size**2
        encoded = self.session.cache.get_vision_features(frame)
        if encoded and self.shared is not None and len(self.shared) < room:
            self.shared[frame, window] = encoded
        size = (window.height, window.width)
        logits = torch.nn.functional.interpolate(output.pred_masks.float(), size, mode="bilinear")
        mask = np.zeros((self.whole.height, self.whole.width), np.uint8)
        for index, number in enumerate(output.object_ids):
            remembered = self.session.output_dict_per_obj[index]["non_cond_frame_outputs"]
            if doubt and frame in remembered:  # a prompted frame is not among these
                mask[window.pixels] = (logits[index, 0] > 0).cpu().numpy()
                score = float(output.object_score_logits[index])
                if doubt.rejects(number, bounding_box(mask, 1), score):
                    del remembered[frame]
                    logits[index] = -1
        best, which = logits[:, 0].max(dim=0)
        numbers = np.array(output.object_ids, np.uint8)[which.cpu().numpy()]
        mask[window.pixels] = numbers * (best > 0).cpu().numpy()
        return mask

    def boxes(self, mask: Mask) -> list[Box]:
        """Every object's box, or none if any of them is lost."""
        boxes = [box for n in self.session.obj_ids if (box := bounding_box(mask, n))]
        return boxes if len(boxes) == len(self.session.obj_ids) else []

    def forget(self, frame: int, start: int, step: int) -> None:
        """Drop the frame that memory no longer reaches, unless the backward sweep will use it."""
        config = self.tracker.model.config
        reach = max(config.max_object_pointers_in_encoder, config.num_maskmem)
        old = frame - step * reach
        for index, outputs in self.session.output_dict_per_obj.items():
            self.session.frames_tracked_per_obj[index].clear()
            if not (step > 0 and old < start + reach):
                outputs["non_cond_frame_outputs"].pop(old, None)
