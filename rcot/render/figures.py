"""Pictures for notebooks. Needs matplotlib, from the `notebooks` extra."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rcot.trace import Candidate, Target
from rcot.video import Frame, Video
from rcot.video.masks import PALETTE, Mask, Masks
from rcot.video.overlay import paint


def filmstrip(video: Video, frames: Sequence[int], masks: Masks | None = None) -> Figure:
    """The frames in a grid, with their masks if any are given."""
    columns = min(len(frames), 6)
    rows = math.ceil(len(frames) / columns)
    size = (2 * columns, rows * (2 * video.height / video.width + 0.3))
    figure = Figure(figsize=size, layout="constrained")
    for position, frame in enumerate(frames, 1):
        axes = figure.add_subplot(rows, columns, position)
        axes.imshow(paint(video[frame], masks[frame]) if masks else video[frame])
        axes.set_title(f"frame {frame}", fontsize=9)
        axes.set_axis_off()
    return figure


def overlap(picture: Frame, truth: Mask, prediction: Mask, title: str) -> Figure:
    """What two masks share, and what each has alone."""
    figure = Figure(figsize=(5, 4.5 * truth.shape[0] / truth.shape[1] + 0.9), layout="constrained")
    axes, true, ours = figure.add_subplot(), truth > 0, prediction > 0
    parts = {"both": true & ours, "truth only": true & ~ours, "prediction only": ours & ~true}
    image = picture // 3
    for (label, part), colour in zip(parts.items(), [(255,) * 3, *PALETTE[1:3]], strict=True):
        image[part] = colour
        axes.add_patch(Rectangle((0, 0), 0, 0, fc=np.divide(colour, 255), ec="black", label=label))
    axes.imshow(image)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def boxes(
    video: Video, frame: int, shapes: Sequence[Target | Candidate], title: str = ""
) -> Figure:
    """One frame with its targets, or with those of the candidates that are on it."""
    figure = Figure(figsize=(6, 6 * video.height / video.width + 1), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(video[frame], extent=(0, video.width, video.height, 0))
    axes.set_title(title or f"frame {frame}", fontsize=10, parse_math=False)
    axes.set_axis_off()
    here = [shape for shape in shapes if isinstance(shape, Target) or shape.frame == frame]
    for shape, colour in zip(here, PALETTE[1:] / 255, strict=False):
        if isinstance(shape, Target) and shape.point:
            axes.plot(*shape.point, "o", color=colour, markeredgecolor="black")
        if box := shape.box:
            label = shape.label + (f" {shape.score:.1f}" if isinstance(shape, Candidate) else "")
            label = label.replace("$", r"\$") or "target"  # or matplotlib reads it as maths
            corner, width, height = (box.x0, box.y0), box.x1 - box.x0, box.y1 - box.y0
            axes.add_patch(
                Rectangle(corner, width, height, fill=False, ec=colour, lw=2, label=label)
            )
    if axes.patches:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure
