"""SAM2 or SAM3 at `exact`, through transformers. It holds only the frames in its memory."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoConfig, Sam2VideoConfig, Sam3TrackerVideoConfig

from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.errors import InputError
from rcot.tracking.base import SAM3, Cue, Tracker, out_of_reach, points_of, read_config
from rcot.tracking.distractors import DistractorGuard
from rcot.tracking.reuse import STORES
from rcot.tracking.speedups import drop_waste
from rcot.video import Video
from rcot.video.masks import Mask


class Sam2Tracker(Tracker):
    """The weights are read on first use, so masks that are in the cache need no model.

    Without the `guard` against cuts and jumps, its masks are stock SAM2's.
    """

    quality = "exact"

    def __init__(self, name: str, guard: bool = True) -> None:
        self.name = name
        self.guard = guard
        device = pick_device()
        self.device = str(device)
        self.dtype = pick_dtype(device) if device.type == "cuda" else torch.float32
        if read_config(name)["model_type"] in SAM3:
            self.family = "Sam3TrackerVideo"  # with which its classes' names begin
            self.config = hub.load(Sam3TrackerVideoConfig, name)
        else:
            self.family = "Sam2Video"
            self.config = load_config(name)
        self.positions: Any = None  # the encoder's position embeddings, the same on every frame
        self.models = {name: hub.revision(name)}
        self.about = repr((self.models, self.quality, guard, device.type, self.dtype))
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
        processor.target_size = size
        return processor

    @torch.inference_mode(False)
    def _load(self) -> Any:
        model_class = getattr(transformers, f"{self.family}Model")
        model = hub.load_model(model_class, self.name, config=self.config, dtype=self.dtype)
        model.to(self.device)
        if self.family == "Sam2Video":
            drop_waste(model)
        return model

    def start(self, video: Video) -> "_Memory":
        return _Memory(self, video)

    def start_still(self, video: Video) -> "_Memory":
        return _Memory(self, video, remembers=False)


def load_config(name: str) -> Sam2VideoConfig:
    config = hub.load(AutoConfig, name)
    if not isinstance(config, Sam2VideoConfig):
        raise InputError(f"{name} is a {config.model_type} model, not SAM2 for video")
    return config


def set_input_size(config: Sam2VideoConfig, size: int) -> None:
    config.image_size = size
    config.prompt_encoder_config.image_size = size
    sides = [size // stride for stride in (4, 8, 16)]
    config.vision_config.backbone_feature_sizes = [[side, side] for side in sides]
    config.memory_attention_rope_feat_sizes = [size // 16, size // 16]


def _as_inputs(cue: Cue) -> dict[str, Any]:
    """The cue as the processor takes it."""
    if isinstance(cue, np.ndarray):
        return {"input_masks": [torch.from_numpy(cue)]}
    inputs: dict[str, Any] = {}
    if cue.box:
        inputs["input_boxes"] = [[[float(side) for side in cue.box]]]
    points = points_of(cue)
    if points:
        inputs["input_points"] = [[[[float(x), float(y)] for x, y in points]]]
        inputs["input_labels"] = [[list(points.values())]]
    return inputs


class _Memory:
    """SAM2's session on one video. One that `remembers` nothing can only be prompted."""

    def __init__(self, tracker: Sam2Tracker, video: Video, remembers: bool = True) -> None:
        self.tracker = tracker
        self.video = video
        self.remembers = remembers
        self.read = functools.lru_cache(1)(lambda frame: video[int(frame)])
        self.store = STORES.get(video)
        self.scores: dict[int, float] = {}
        session_class = getattr(transformers, f"{tracker.family}InferenceSession")
        self.session = session_class(
            inference_device=tracker.device,
            inference_state_device=tracker.device,
            dtype=tracker.dtype,
        )
        self.session.processed_frames = range(len(video))  # it needs only their count

    @torch.inference_mode()
    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        size = (self.video.height, self.video.width)
        for number, cue in targets.items():
            self.tracker.processor.add_inputs_to_inference_session(
                self.session, frame, [number], original_size=size, **_as_inputs(cue)
            )
        self.session.obj_with_new_inputs = list(targets)  # each call above replaced this list
        return self.predict(frame)

    @torch.inference_mode()
    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        guard = None
        if self.tracker.guard:
            guard = DistractorGuard(self.read(start), self.predict(start), self.session.obj_ids)
        for frame in frames:
            if guard:
                guard.advance(self.read(frame))
            mask = self.predict(frame, frames.step < 0, guard)
            if guard:
                guard.settle(mask)
            yield frame, mask
            self.forget(frame, start, frames.step)

    def mend(self, frame: int, mask: Mask) -> None:
        for tracked in self.session.frames_tracked_per_obj.values():
            tracked[frame] = {}  # or it would become a keyframe, which is never forgotten
        cues = {number: mask == number for number in self.session.obj_ids}
        self.prompt(frame, cues)
        for index in range(len(cues)):
            self.session.remove_mask_inputs(index, frame)

    def predict(
        self, frame: int, reverse: bool = False, guard: DistractorGuard | None = None
    ) -> Mask:
        """SAM2's mask of the frame. What the `guard` rejects is left out and forgotten."""
        self.encode(frame)
        output = self.tracker.model(self.session, frame, None, reverse, self.remembers)
        size = (self.video.height, self.video.width)
        logits = torch.nn.functional.interpolate(output.pred_masks.float(), size, mode="bilinear")
        scores = output.object_score_logits.flatten().tolist()
        self.scores = dict(zip(output.object_ids, scores, strict=True))

        for index, number in enumerate(output.object_ids):
            remembered = self.session.output_dict_per_obj[index]["non_cond_frame_outputs"]
            if guard and frame in remembered:  # a prompted frame is not among these
                alone = (logits[index, 0] > 0).byte().cpu().numpy()
                if guard.rejects(number, alone, self.scores[number]):
                    del remembered[frame]
                    logits[index] = -1

        # Each pixel goes to the object with the highest logit, if that is positive.
        best_logits, best_indices = logits[:, 0].max(dim=0)
        numbers = np.array(output.object_ids, np.uint8)[best_indices.cpu().numpy()]
        return numbers * (best_logits > 0).cpu().numpy()

    def encode(self, frame: int) -> None:
        """Give the session the frame's features, from the store if they are there."""
        tracker = self.tracker
        if self.session.cache.get_vision_features(frame):
            return

        def run_encoder() -> Any:
            batch = tracker.processor.video_processor(
                videos=torch.from_numpy(self.read(frame)).permute(2, 0, 1)[None],
                input_data_format="channels_first",
                return_tensors="pt",
                device=tracker.device,
            )
            pixels = batch.pixel_values_videos[0].to(tracker.device, tracker.dtype)
            encoded = tracker.model.get_image_features(pixels, return_dict=True)
            tracker.positions = encoded.fpn_position_encoding
            return encoded.fpn_hidden_states

        features = self.store.kept((tracker, frame), run_encoder) if self.store else run_encoder()
        both = {"vision_feats": features, "vision_pos_embeds": tracker.positions}
        self.session.cache.cache_vision_features(frame, both)

    def forget(self, frame: int, start: int, step: int) -> None:
        config = self.tracker.config
        reach = max(config.max_object_pointers_in_encoder, config.num_maskmem)
        old = out_of_reach(frame, start, step, reach)
        for index, outputs in self.session.output_dict_per_obj.items():
            self.session.frames_tracked_per_obj[index].clear()
            outputs["non_cond_frame_outputs"].pop(old, None)
