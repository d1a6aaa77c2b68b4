"""SAM2 through Meta's own `sam2` package, with the same weights as transformers loads."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image
from transformers import Sam2VideoModel

from rcot.runtime import hub
from rcot.runtime.device import pick_device, pick_dtype
from rcot.runtime.errors import InputError, require
from rcot.tracking.base import Cue, Tracker, out_of_reach, points_of
from rcot.tracking.distractors import DistractorGuard
from rcot.tracking.sam2 import load_config
from rcot.video import Video
from rcot.video.masks import Mask

SIZES = {(96, 12): "t", (96, 16): "s", (112, 24): "b+", (144, 48): "l"}  # by width and depth
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)

# From transformers' names for the weights to the package's, applied in order.
_RENAMES: list[tuple[str, Any]] = [
    (r"^vision_encoder\.backbone", "image_encoder.trunk"),
    (r"^vision_encoder\.(neck\.convs\.\d)", r"image_encoder.\1.conv"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"mask_embed\.conv(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 3}"),
    (r"mask_embed\.layer_norm(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 2}"),
    (r"downsampler\.layers\.(\d)\.conv", lambda m: f"downsampler.encoder.{3 * int(m[1])}"),
    (
        r"downsampler\.layers\.(\d)\.layer_norm",
        lambda m: f"downsampler.encoder.{3 * int(m[1]) + 1}",
    ),
    (r"downsampler\.final_conv", "downsampler.encoder.12"),
    (r"upscale_conv(\d)", lambda m: f"output_upscaling.{3 * int(m[1]) - 3}"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"layer_norm", "norm"),
    (r"\.o_proj", ".out_proj"),
    (r"(_head|mlps\.\d|pointer_proj)\.layers\.0", r"\1.layers.1"),
    (r"mlp\.proj_out", "mlp.layers.1"),
    (r"proj_out", "layers.2"),
    (r"proj_in", "layers.0"),
    (r"^(mask_decoder|prompt_encoder)", r"sam_\1"),
    (r"shared_embedding\.positional_embedding", "pe_layer.positional_encoding_gaussian_matrix"),
    (r"memory_fuser", "fuser"),
    (r"depthwise_conv", "dwconv"),
    (r"pointwise_conv", "pwconv"),
    (r"\.scale$", ".gamma"),
    (r"feature_projection", "pix_feat_proj"),
    (r"memory_encoder\.projection", "memory_encoder.out_proj"),
    (r"memory_temporal_positional_encoding", "maskmem_tpos_enc"),
    (r"no_memory_embedding", "no_mem_embed"),
    (r"no_memory_positional_encoding", "no_mem_pos_enc"),
    (r"object_pointer", "obj_ptr"),
    (r"occlusion_spatial_embedding_parameter", "no_obj_embed_spatial"),
    (r"temporal_positional_encoding_projection_layer", "obj_ptr_tpos_proj"),
]


class PackageTracker(Tracker):
    """It tracks only at `exact`. It fills no holes, as that needs the package's CUDA extension."""

    def __init__(self, name: str, quality: str | None) -> None:
        if quality not in (None, "exact"):
            raise InputError(f"the sam2 package tracks only at exact quality, not {quality}")
        require("sam2", "sam2")
        from sam2.build_sam import build_sam2_video_predictor

        self.quality = "exact"
        device = pick_device()
        self.device = str(device)
        config = load_config(name)
        backbone = config.vision_config.backbone_config
        size = SIZES.get((backbone.hidden_size, sum(backbone.blocks_per_stage)))
        if size is None:
            raise InputError(f"{name} is none of the sam2 package's four sizes")
        version = "sam2.1" if config.enable_occlusion_spatial_embedding else "sam2"
        self.predictor = build_sam2_video_predictor(
            f"configs/{version}/{version}_hiera_{size}.yaml", device=self.device
        )
        self.predictor.fill_hole_area = 0
        weights = hub.load_model(Sam2VideoModel, name, dtype=torch.float32).state_dict()
        self.predictor.load_state_dict(_renamed(weights))
        self.models = {name: hub.revision(name)}
        self.about = repr(("sam2", self.models, device.type, pick_dtype(device)))

    def start(self, video: Video) -> "_Memory":
        return _Memory(self, video)


def _renamed(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    renamed = {}
    for key, weight in weights.items():
        for old, new in _RENAMES:
            key = re.sub(old, new, key)
        renamed[key] = weight
    del renamed["shared_image_embedding.positional_embedding"]  # a copy of the prompt encoder's
    for index, row in enumerate(renamed.pop("sam_prompt_encoder.point_embed.weight")):
        renamed[f"sam_prompt_encoder.point_embeddings.{index}.weight"] = row[None]
    return renamed


class _Frames:
    """Stands in for the package's preloaded frames, and resizes each as transformers does."""

    def __init__(self, video: Video, size: int) -> None:
        self.video = video
        self.size = size

    def __len__(self) -> int:
        return len(self.video)

    def __getitem__(self, frame: int) -> torch.Tensor:
        image = Image.fromarray(self.video[frame])
        resized = image.resize((self.size, self.size), Image.Resampling.BILINEAR)
        normalised = (np.asarray(resized) / 255 - MEAN) / STD
        return torch.from_numpy(normalised).permute(2, 0, 1).float()


class _Memory:
    def __init__(self, tracker: PackageTracker, video: Video) -> None:
        self.predictor = tracker.predictor
        self.device = torch.device(tracker.device)
        self.video = video
        self.prompted: dict[int, Mask] = {}
        self.scores: dict[int, float] = {}
        loaded = (_Frames(video, self.predictor.image_size), video.height, video.width)
        # The package has no way to be given frames: it reads a folder of JPEGs, all at once.
        our_frames = mock.patch("sam2.sam2_video_predictor.load_video_frames", return_value=loaded)
        with our_frames, self._running():
            self.state = self.predictor.init_state(None)

    @torch.inference_mode()
    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        for number, cue in targets.items():
            with self._running():
                _, numbers, logits = self._add(frame, number, cue)
        self.prompted[frame] = _merge(numbers, logits)
        return self.prompted[frame]

    def _add(self, frame: int, number: int, cue: Cue) -> Any:
        if isinstance(cue, np.ndarray):
            return self.predictor.add_new_mask(self.state, frame, number, mask=cue)
        inputs: dict[str, Any] = {}
        if cue.box:
            inputs["box"] = list(cue.box)
        points = points_of(cue)
        if points:
            inputs["points"] = list(points)
            inputs["labels"] = list(points.values())
        return self.predictor.add_new_points_or_box(self.state, frame, number, **inputs)

    @torch.inference_mode()
    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        steps = self.predictor.propagate_in_video(self.state, start, reverse=frames.step < 0)
        guard = DistractorGuard(self.video[start], self.prompted[start], self.state["obj_ids"])
        for frame in frames:
            with self._running():  # going backwards, it gives the keyframe once more
                _, numbers, logits = next(step for step in steps if step[0] == frame)
            guard.advance(self.video[frame])
            for index, number in enumerate(numbers):
                outputs = self.state["output_dict_per_obj"][index]
                is_prompted = frame in outputs["cond_frame_outputs"]
                by_frame = outputs[
                    "cond_frame_outputs" if is_prompted else "non_cond_frame_outputs"
                ]
                self.scores[number] = float(by_frame[frame]["object_score_logits"])
                alone = _merge([1], logits[index, None])
                if not is_prompted and guard.rejects(number, alone, self.scores[number]):
                    del by_frame[frame]
                    logits[index] = -1
            mask = _merge(numbers, logits)
            guard.settle(mask)
            yield frame, mask
            self._forget(frame, start, frames.step)

    def _forget(self, frame: int, start: int, step: int) -> None:
        reach = max(self.predictor.max_obj_ptrs_in_encoder, self.predictor.num_maskmem)
        old = out_of_reach(frame, start, step, reach)
        for outputs in self.state["output_dict_per_obj"].values():
            outputs["non_cond_frame_outputs"].pop(old, None)

    @torch.inference_mode()
    def mend(self, frame: int, mask: Mask) -> None:
        with self._running():
            for index, number in enumerate(self.state["obj_ids"]):
                self.predictor.add_new_mask(self.state, frame, number, mask == number)
                del self.state["mask_inputs_per_obj"][index][frame]
            self.predictor.propagate_in_video_preflight(self.state)  # which encodes the memories

    @contextmanager
    def _running(self) -> Iterator[None]:
        """In half precision on a GPU, as the package advises, and without its progress bar."""
        cuda = self.device.type == "cuda"
        precision = torch.autocast("cuda", pick_dtype(self.device)) if cuda else nullcontext()
        with precision, mock.patch("sam2.sam2_video_predictor.tqdm", lambda steps, **_: steps):
            yield


def _merge(numbers: list[int], logits: torch.Tensor) -> Mask:
    """One mask. Each pixel goes to the object with the highest logit, if that is positive."""
    best_logits, best_indices = logits[:, 0].max(dim=0)
    mask = np.array(numbers, np.uint8)[best_indices.cpu().numpy()]
    return mask * (best_logits > 0).cpu().numpy()
