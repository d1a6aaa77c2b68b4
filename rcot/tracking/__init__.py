"""Prompts on a few frames in, masks on every frame out."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rcot.runtime.device import device_name
from rcot.runtime.errors import InputError
from rcot.runtime.keeping import kept
from rcot.runtime.options import PACKAGE, QUALITIES, RunOptions, check_choice
from rcot.trace import Box, Target
from rcot.video import Video, as_video
from rcot.video.masks import MAX_TARGETS, Masks

if TYPE_CHECKING:
    from rcot.tracking.base import Tracker

Prompt = Target | Box | Sequence[float]


def track(
    video: Video | str | os.PathLike[str],
    *,
    keyframe: int | None = None,
    boxes: Sequence[Prompt] | None = None,
    prompts: Mapping[int, Sequence[Prompt | None]] | None = None,
    quality: str | None = None,
    tracker: str | os.PathLike[str] = RunOptions.tracker,
) -> Masks:
    """Track objects forwards and backwards with SAM2.

    Give `keyframe` and `boxes`, or else `prompts`. A prompt is a `Target`, a box (x0, y0, x1, y1)
    or a point (x, y), in pixels. The nth prompt of a frame is object n, counting from 1.

    Args:
        video: A `Video`, or the path of a video file or of a folder of frames.
        keyframe: The index of the frame that `boxes` are on, counting from 0.
        boxes: A prompt for each object.
        prompts: The prompts for several frames, by frame. None skips an object on that frame.
        quality: "draft", "fast", "balanced" or "exact". By default it is "balanced" on a CPU and
            "exact" on a GPU.
        tracker: The hub name or the folder of the SAM2 model.

    Returns:
        A mask for each frame. A pixel holds its object's number, or 0 for the background.

    >>> masks = rcot.track("dogs.mp4", keyframe=12, boxes=[(40, 60, 200, 220), (310, 150)])
    >>> first_dog = masks[30] == 1
    """
    check_choice("quality", quality, tuple(QUALITIES))
    video = as_video(video)
    if prompts is None and keyframe is not None and boxes is not None:
        prompts = {keyframe: boxes}
    elif prompts is None or keyframe is not None or boxes is not None:
        raise InputError("track needs either keyframe and boxes, or prompts")

    checked = check_prompts(prompts, video)
    if not checked:
        return Masks(video)
    return load_tracker(os.fspath(tracker), quality).track(video, checked)


def check_prompts(
    prompts: Mapping[int, Sequence[Prompt | None]], video: Video
) -> dict[int, dict[int, Target]]:
    """The prompts as a tracker takes them, without the frames that have none."""
    checked = {}
    for frame, given in prompts.items():
        if not 0 <= operator.index(frame) < len(video):
            raise InputError(f"{video.path} has {len(video)} frames, so no frame {frame}")
        if len(given) > MAX_TARGETS:
            raise InputError(f"{len(given)} targets; a mask holds at most {MAX_TARGETS}")
        targets = {}
        for number, prompt in enumerate(given, 1):
            if prompt is not None:
                targets[number] = _as_target(prompt, video)
        if targets:
            checked[int(frame)] = targets
    return checked


@kept(most=3)  # the usual quality, under None and under its name, and one other
def load_tracker(name: str, quality: str | None) -> "Tracker":
    """`name` is a hub name or a folder. With `sam2:` before it, Meta's package runs the model."""
    if name.startswith(PACKAGE):
        from rcot.tracking.package import PackageTracker

        return PackageTracker(name.removeprefix(PACKAGE), quality)
    if quality is None:
        return load_tracker(name, _usual_quality(name))
    if quality == "exact":
        from rcot.tracking.sam2 import Sam2Tracker

        return Sam2Tracker(name)
    from rcot.tracking.quick import QuickTracker

    return QuickTracker(name, quality)


def _usual_quality(name: str) -> str:
    """`balanced` on a CPU. It is `exact` on a GPU, and for SAM3."""
    from rcot.tracking.base import SAM3, read_config

    if device_name() != "cpu" or read_config(name)["model_type"] in SAM3:
        return "exact"
    return "balanced"


def _as_target(prompt: Prompt, video: Video) -> Target:
    if isinstance(prompt, Target):
        target = prompt
    else:
        try:
            x, y, *rest = map(float, prompt)
            target = Target(Box(x, y, *rest)) if rest else Target(point=(x, y))
        except (TypeError, ValueError) as error:
            raise InputError(f"{prompt!r} is neither (x0, y0, x1, y1) nor (x, y)") from error
    whole = Box(0, 0, video.width, video.height)
    box = target.box.intersect(whole) if target.box else None
    if not box and not target.point:
        raise InputError("a target needs a box or a point")
    box_is_empty = box is not None and box.area == 0
    point_is_outside = target.point and not whole.contains(target.point)
    if box_is_empty or point_is_outside:
        raise InputError(f"{prompt!r} is empty or outside the {video.width}x{video.height} frame")
    return Target(box, target.point, target.label)
