"""Grounding for a model that cannot write boxes: it picks among numbered ones that DETR draws."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcot.policy.base import Episode
from rcot.policy.detr import load_detector
from rcot.runtime.errors import PolicyError
from rcot.trace import Target
from rcot.video import Excerpt
from rcot.video.masks import PALETTE


def numbered(episode: Episode, frame: int) -> tuple[Episode, tuple[Target, ...]]:
    """The episode with the candidates drawn on that frame, and those, from left to right."""
    image = Image.fromarray(episode.video[frame])
    found = sorted(load_detector(False).boxes(image), key=lambda each: each.box.center)
    if not found:  # which is no proof that the target is absent
        raise PolicyError(f"the detector proposes no object on frame {frame}")
    draw, size = ImageDraw.Draw(image), max(image.height // 12, 12)
    for number, (box, _, _) in enumerate(found, 1):
        colour = tuple(PALETTE[number].tolist())
        draw.rectangle(list(box), outline=colour, width=size // 10)
        style = {"font": ImageFont.load_default(size), "stroke_width": size // 10, "anchor": "mm"}
        draw.text(box.center, str(number), colour, stroke_fill="black", **style)  # type: ignore[arg-type]
    video = Excerpt(episode.video, range(len(episode.video)), {frame: np.asarray(image)})
    return replace(episode, video=video), tuple(
        Target(each.box, label=each.label) for each in found
    )
