"""Tracking from the true first box, against transformers' SAM2 and Meta's package."""

import hashlib
import importlib.util
import io
import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any
from unittest import mock

import numpy as np
import torch
from transformers import Sam2VideoModel, Sam2VideoProcessor

from bench.clips import Binaries, Clip, Work
from bench.timing import Row, timed
from rcot.runtime import hub
from rcot.runtime.int8 import OPENVINO, TORCH, pick_runtime
from rcot.runtime.io import write_bytes
from rcot.trace import Target
from rcot.tracking.base import Tracker
from rcot.tracking.package import PackageTracker
from rcot.tracking.quick import QuickTracker
from rcot.tracking.sam2 import Sam2Tracker
from rcot.video import Played

AIMS = {"balanced": (30, 0.01), "fast": (50, 0.08)}  # times as fast, and the J&F it may cost
AVX2_AIM = 22  # for `balanced`, on a CPU without VNNI
FP32 = "balanced in fp32"  # as a CPU runs it without OpenVINO
STOCK = "transformers' SAM2"


def measure(work: Work) -> list[Row]:
    exact = Sam2Tracker(work.tracker)
    unguarded = Sam2Tracker(work.tracker, guard=False)
    model = hub.load_model(Sam2VideoModel, work.tracker, dtype=exact.dtype).to(exact.device)
    stock = partial(_stock, model, hub.load(Sam2VideoProcessor, work.tracker))
    sides = {"stock": stock, "exact": partial(ours, exact)}
    sides |= {quality: partial(ours, QuickTracker(work.tracker, quality)) for quality in AIMS}
    if pick_runtime() != TORCH:
        with mock.patch.dict(os.environ, RCOT_RUNTIME=TORCH):
            sides[FP32] = partial(ours, QuickTracker(work.tracker, "balanced"))
    # The package knows only the published sizes.
    if importlib.util.find_spec("sam2") and model.config.image_size == 1024:
        sides["package"] = partial(ours, PackageTracker(work.tracker, None))
    quick = [name for name in (*AIMS, FP32) if name in sides]
    first = work.clips[0]
    for side in sides.values():  # to warm up
        side(replace(first, frames=first.frames[:2]))

    seconds, scores = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    kept: dict[str, Binaries] = {}  # the first clip's masks
    for index, clip in enumerate(work.clips):
        for name in quick if index else sides:  # the slow ones take as long on any clip
            masks, taken = timed(sides[name], clip)
            seconds[name].append(taken / len(masks))
            scores[name].append(clip.score(masks))
            kept.setdefault(name, masks)
        if index:
            scores["stock"].append(clip.score(reference(unguarded, clip, work)))

    rows, names = [], [clip.name for clip in work.clips]
    for quality in quick:
        aim, cost = AIMS.get(quality, (None, AIMS["balanced"][1]))
        if quality == "balanced" and pick_runtime() != OPENVINO:
            aim = AVX2_AIM
        mine, theirs = fmean(scores[quality]), fmean(scores["stock"])
        said = f"J&F {mine:.3f} against {theirs:.3f}, on {len(names)} clips"
        times = fmean(seconds[quality]), fmean(seconds["stock"])
        each = {k: dict(zip(names, scores[k], strict=True)) for k in (quality, "stock")}
        rows.append(
            Row(f"A frame at {quality}", STOCK, said, *times, aim, mine >= theirs - cost, each)
        )
    differ = int((kept["exact"] != kept["stock"]).sum())
    times = seconds["exact"][0], seconds["stock"][0]
    rows.append(Row("A frame at exact", STOCK, f"{differ} pixels differ", *times, 1, not differ))
    if "package" not in sides:
        return [*rows, Row("A frame at balanced", "the sam2 package", "not run")]
    said = f"J&F {scores['balanced'][0]:.3f} against {scores['package'][0]:.3f}, on one clip"
    times = seconds["balanced"][0], seconds["package"][0]
    return [*rows, Row("A frame at balanced", "the sam2 package", said, *times)]


def ours(tracker: Tracker, clip: Clip) -> Binaries:
    return np.stack(list(tracker.track(Played(clip.frames), {0: {1: Target(clip.box)}}))) > 0


@torch.inference_mode()
def _stock(model: Any, processor: Any, clip: Clip) -> Binaries:
    where = {"inference_device": model.device, "dtype": model.dtype}
    session = processor.init_video_session(video=clip.frames, processing_device="cpu", **where)
    processor.add_inputs_to_inference_session(session, 0, [1], input_boxes=[[list(clip.box)]])
    size = [list(clip.frames.shape[1:3])]
    masks = (
        processor.post_process_masks([output.pred_masks.float()], size)[0][0, 0].cpu().numpy()
        for output in model.propagate_in_video_iterator(session, 0)
    )
    return np.stack(list(masks))


def reference(exact: Tracker, clip: Clip, work: Work) -> Binaries:
    """The stock masks, which `exact` without its guard gives sooner. Later runs reuse them."""
    about = repr((exact.models, exact.device, list(clip.box))).encode()
    key = hashlib.sha256(clip.frames.tobytes() + about).hexdigest()[:12]
    file = work.out / "stock" / f"{clip.name}-{key}.npz"
    if not file.exists():
        data = io.BytesIO()
        np.savez_compressed(data, masks=ours(exact, clip))
        write_bytes(file, data.getvalue())
    return np.load(file)["masks"]
