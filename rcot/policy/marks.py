"""Grounding for a model that cannot write boxes: it picks among numbered ones that DETR draws."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcot.policy.base import Episode
from rcot.policy.detr import load_detector
from rcot.runtime.errors import PolicyError
from rcot.trace import Box, Target
from rcot.video import Excerpt
from rcot.video.masks import PALETTE


def numbered(episode: Episode, frame: int) -> tuple[Episode, tuple[Target, ...]]:
    """The episode with DETR's boxes drawn on that frame, and those boxes, from left to right."""
    image = Image.fromarray(episode.video[frame])
    detections = load_detector(False).boxes(image)
    if not detections:  # which is no proof that the target is absent
        raise PolicyError(f"the detector proposes no object on frame {frame}")
    detections = sorted(detections, key=lambda detection: detection.box.center)

    for number, detection in enumerate(detections, 1):
        draw_mark(image, detection.box, number)
    video = Excerpt(episode.video, range(len(episode.video)), {frame: np.asarray(image)})
    candidates = tuple(Target(detection.box, label=detection.label) for detection in detections)
    return replace(episode, video=video), candidates


def draw_mark(image: Image.Image, box: Box, number: int) -> None:
    """Outline the box, and write its number in the middle."""
    font_size = max(image.height // 12, 12)
    line_width = font_size // 10
    colour = tuple(PALETTE[1 + (number - 1) % (len(PALETTE) - 1)].tolist())
    draw = ImageDraw.Draw(image)
    draw.rectangle(list(box), outline=colour, width=line_width)
    draw.text(
        box.center,
        str(number),
        fill=colour,
        font=ImageFont.load_default(font_size),
        anchor="mm",  # centred both ways
        stroke_width=line_width,
        stroke_fill="black",
    )
