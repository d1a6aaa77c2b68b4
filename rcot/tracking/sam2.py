"""SAM2 through transformers, holding only as many frames as its memory can reach."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import (
    AutoConfig,
    Sam2VideoConfig,
    Sam2VideoInferenceSession,
    Sam2VideoModel,
    Sam2VideoProcessor,
)

from rcot import hub
from rcot.device import pick_device, pick_dtype
from rcot.errors import InputError
from rcot.masks import Mask, Masks
from rcot.settings import QUALITIES
from rcot.trace import Box, Target
from rcot.tracking.window import Window, bounding_box
from rcot.video import Video

Prompts = Mapping[int, Mapping[int, Target]]  # frame -> object id -> target


class Sam2Tracker:
    def __init__(self, name: str, quality: str | None) -> None:
        self.device = pick_device()
        self.quality = quality or ("balanced" if self.device.type == "cpu" else "exact")
        settings = QUALITIES[self.quality]
        self.zoom = settings.zoom
        self.dtype = pick_dtype(self.device) if self.device.type == "cuda" else torch.float32

        config = hub.load(AutoConfig, name)
        if not isinstance(config, Sam2VideoConfig):
            raise InputError(f"{name} is a {config.model_type} model, not SAM2 for video")
        size = min(settings.size or config.image_size, config.image_size)
        set_input_size(config, size)
        self.model = hub.load(Sam2VideoModel, name, config=config, dtype=self.dtype).to(self.device)
        self.model.num_maskmem = settings.memories or config.num_maskmem
        self.processor = hub.load(Sam2VideoProcessor, name)
        self.processor.video_processor.size = {"height": size, "width": size}
        self.processor.target_size = size  # or prompts stay scaled for 1024
        self.models = {name: hub.revision(name)}

    @torch.inference_mode()
    def track(self, video: Video, prompts: Prompts) -> Masks:
        """Take in every prompt, then track outwards from the first prompted frame."""
        run, masks, start = _Run(self, video), Masks(video), min(prompts)
        for frame in sorted(prompts):
            run.prompt(frame, prompts[frame])
        with tqdm(desc="tracking", total=len(video), unit="frame", delay=2, leave=False) as bar:
            for frames in (range(start, len(video)), range(start - 1, -1, -1)):
                for frame, mask in run.sweep(start, frames):
                    masks[frame] = mask
                    bar.update()
        return masks


def set_input_size(config: Sam2VideoConfig, size: int) -> None:
    config.image_size = config.prompt_encoder_config.image_size = size
    config.vision_config.backbone_feature_sizes = [[size // s, size // s] for s in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [size // 16, size // 16]


class _Run:
    """One video's session. It also stands in for the session's frames, to read them on demand."""

    def __init__(self, tracker: Sam2Tracker, video: Video) -> None:
        self.tracker, self.video = tracker, video
        self.whole = self.window = Window(0, 0, video.width, video.height)
        self.prompted: dict[int, Window] = {}
        self.session = Sam2VideoInferenceSession(
            inference_device=tracker.device,
            inference_state_device=tracker.device,
            dtype=tracker.dtype,
        )
        self.session.processed_frames = _Frames(self)

    def prompt(self, frame: int, targets: Mapping[int, Target]) -> None:
        boxes = [target.box for target in targets.values() if target.box]
        window = self.whole
        if (
            self.tracker.zoom
            and len(boxes) == len(targets)
            and set(self.session.obj_ids) <= set(targets)
        ):
            window = self.whole.around(boxes)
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
        self.predict(frame, window)

    def sweep(self, start: int, frames: range) -> Iterable[tuple[int, Mask]]:
        reverse = frames.step < 0
        window = self.prompted[start]
        for frame in frames:
            window = self.prompted.get(frame, window)
            mask = self.predict(frame, window, reverse)
            if self.tracker.zoom:
                boxes = self.boxes(mask)
                escaped = not boxes or any(window.cuts(box, self.whole) for box in boxes)
                if escaped and window != self.whole and frame not in self.prompted:
                    mask = self.predict(frame, self.whole, reverse)
                    boxes = self.boxes(mask)
                window = self.whole.around(boxes, window) if boxes else self.whole
            yield frame, mask
            self.forget(frame, start, frames.step)

    def predict(self, frame: int, window: Window, reverse: bool = False) -> Mask:
        self.window = window
        self.session.cache.clear_all()  # its features may be of another window
        output = self.tracker.model(self.session, frame_idx=frame, reverse=reverse)
        size = (window.height, window.width)
        logits = torch.nn.functional.interpolate(output.pred_masks.float(), size, mode="bilinear")
        best, which = logits[:, 0].max(dim=0)
        numbers = np.array(output.object_ids, np.uint8)[which.cpu().numpy()]
        mask = np.zeros((self.whole.height, self.whole.width), np.uint8)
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


class _Frames:
    def __init__(self, run: _Run) -> None:
        self.run = run

    def __len__(self) -> int:
        return len(self.run.video)

    def __getitem__(self, frame: int) -> torch.Tensor:
        crop = torch.from_numpy(self.run.video[frame][self.run.window.pixels]).permute(2, 0, 1)
        batch = self.run.tracker.processor.video_processor(videos=crop[None], return_tensors="pt")
        return batch.pixel_values_videos[0, 0].to(self.run.tracker.dtype)
