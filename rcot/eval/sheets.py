"""True masks drawn on their frames. Masks that belong to other frames can only be seen."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcot.data.expression import Expression
from rcot.runtime.io import write_bytes
from rcot.video.overlay import paint

OVERLAYS = 6  # expressions, spread over the split


def draw_overlays(expressions: Sequence[Expression], out: Path) -> list[Path]:
    step = max(len(expressions) // OVERLAYS, 1)
    paths = []
    for expression in expressions[::step][:OVERLAYS]:
        name = re.sub(r"[^\w-]+", "_", f"{expression.video}-{expression.id}")[-100:]
        sheet = cv2.cvtColor(np.asarray(overlay(expression)), cv2.COLOR_RGB2BGR)
        write_bytes(path := out / f"overlay-{name}.png", cv2.imencode(".png", sheet)[1].tobytes())
        paths.append(path)
    return paths


def overlay(expression: Expression, count: int = 4, width: int = 320) -> Image.Image:
    """The query above its true masks on a few frames, the first and the last among them."""
    video = expression.open()
    frames = expression.labelled() if expression.has_truth else range(len(video))
    chosen = sorted({frames[round(i)] for i in np.linspace(0, len(frames) - 1, count)})
    height = max(round(width * video.height / video.width), 1)
    sheet = Image.new("RGB", (width * count, height + 44), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    title = f"{expression.video} {expression.id}: {expression.query}"
    draw.text((4, 2), title[:200].encode(errors="replace").decode(), "black", font)
    for place, frame in enumerate(chosen):
        image = (
            paint(video[frame], expression.mask(frame)) if expression.has_truth else video[frame]
        )
        sheet.paste(Image.fromarray(image).resize((width - 4, height)), (place * width, 44))
        draw.text((place * width + 4, 24), video.names[frame], "black", font)
    return sheet
