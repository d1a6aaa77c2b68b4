"""Masks drawn on their frames: the truth, to check a dataset by eye, and runs beneath it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rcot.data.expression import Expression
from rcot.data.predictions import Predictions, check_size
from rcot.data.truth import Binary
from rcot.runtime.output import Output
from rcot.video import Frame
from rcot.video.overlay import paint

OVERLAYS = 6  # expressions, spread over the split
# In pixels, for a figure that is two columns wide at 300 dpi.
CELL = 400  # a frame's width
GAP = 6
TYPE = 36  # the size of the letters
DIM = 0.6  # the brightness there of all but the target


def draw_overlays(expressions: Sequence[Expression], out: Path, overwrite: bool) -> list[Path]:
    step = max(len(expressions) // OVERLAYS, 1)
    sheets: dict[str, Image.Image] = {}
    for expression in expressions[::step][:OVERLAYS]:
        stem = "overlay-" + re.sub(r"[^\w-]+", "_", f"{expression.video}-{expression.id}")[-60:]
        while f"{stem}.png".casefold() in map(str.casefold, sheets):  # as a/b and a_b would be
            stem += "+"
        sheets[f"{stem}.png"] = overlay(expression)

    def is_the_same_sheet(path: Path) -> bool:
        try:
            with Image.open(path) as image:
                return path.name in sheets and image.tobytes() == sheets[path.name].tobytes()
        except (OSError, SyntaxError, Image.DecompressionBombError):
            return False

    if sheets:
        output = Output(out, list(sheets), overwrite=overwrite, wrote=is_the_same_sheet)
        with output.replacing() as staging:
            for name, sheet in sheets.items():
                sheet.save(staging / name)
    return [out / name for name in sheets]


def overlay(expression: Expression, count: int = 4, width: int = 320) -> Image.Image:
    """The query above its true masks on a few frames, the first and the last among them."""
    video = expression.open()
    frames = expression.labelled() if expression.has_truth else range(len(video))
    chosen = sorted({frames[round(i)] for i in np.linspace(0, len(frames) - 1, count)})
    height = max(round(width * video.height / video.width / video.pixel_aspect), 1)
    sheet = Image.new("RGB", (width * count, height + 44), "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(15)
    title = f"{expression.video} {expression.id}: {expression.query}"
    draw.text((4, 2), title[:200].encode(errors="replace").decode(), "black", font)
    for place, frame in enumerate(chosen):
        image = video[frame]
        if expression.has_truth:
            image = paint(image, expression.mask(frame))
        sheet.paste(Image.fromarray(image).resize((width - 4, height)), (place * width, 44))
        draw.text((place * width + 4, 24), video.names[frame], "black", font)
    return sheet


def side_by_side(
    expressions: Sequence[Expression], runs: Mapping[str, Predictions], count: int = 5
) -> Image.Image:
    """For each expression, a row of frames with the truth, and one with each run's masks."""
    font = ImageFont.load_default(TYPE)
    names = [_line(name) for name in ("Ground truth", *runs)]
    margin = round(max(map(font.getlength, names))) + TYPE
    blocks = []
    for e in expressions:
        video = e.open()
        frames = e.labelled()
        chosen = sorted({frames[round(i)] for i in np.linspace(0, len(frames) - 1, count)})
        height = max(round(CELL * video.height / video.width / video.pixel_aspect), 1)
        size = margin + count * (CELL + GAP), 2 * TYPE + len(names) * (height + GAP)
        block = Image.new("RGB", size, "white")
        draw = ImageDraw.Draw(block)
        draw.text((margin, TYPE), _line(f'"{e.query}"', 110), "black", font, anchor="lm")
        for row, (name, run) in enumerate(zip(names, (None, *runs.values()), strict=True)):
            top = 2 * TYPE + row * (height + GAP)
            draw.text((margin - TYPE / 2, top + height / 2), name, "black", font, anchor="rm")
            for column, frame in enumerate(chosen):
                if run:
                    mask = run.mask(e, frame, video.names[frame])
                    colour = 2
                else:
                    mask = e.mask(frame) > 0
                    colour = 1
                cell = _cell(video[frame], mask, colour, height, f"a mask of {e.video}")
                block.paste(cell, (margin + column * (CELL + GAP), top))
        blocks.append(np.asarray(block))
    return Image.fromarray(np.vstack(blocks))


def _cell(picture: Frame, mask: Binary | None, colour: int, height: int, where: str) -> Image.Image:
    """A frame that is dimmed but for the mask, which is painted as the object number `colour`."""
    if mask is not None:
        check_size(mask, picture.shape[:2], where, "frame")
        picture = np.where(mask[..., None], picture, picture * DIM).astype(np.uint8)
        picture = paint(picture, mask * np.uint8(colour))
    cell = Image.fromarray(picture).resize((CELL, height), Image.Resampling.LANCZOS)
    if mask is None:
        font = ImageFont.load_default(TYPE)
        draw = ImageDraw.Draw(cell)
        draw.text((GAP, GAP), "no result", "white", font, stroke_width=2, stroke_fill="black")
    return cell


def _line(text: str, length: int = 40) -> str:
    return " ".join(text.split())[:length].encode(errors="replace").decode()
