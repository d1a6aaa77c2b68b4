"""Pictures for notebooks. Needs matplotlib, from the `notebooks` extra."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rcot.trace import Candidate, Scan, Target
from rcot.video import Frame, Video
from rcot.video.masks import PALETTE, Mask, Masks
from rcot.video.overlay import paint


def filmstrip(video: Video, frames: Sequence[int], masks: Masks | None = None) -> Figure:
    """Some frames of a video in a grid.

    Args:
        video: The video.
        frames: The numbers of the frames to show.
        masks: Masks to paint over them, such as `result.masks`.

    >>> figure = filmstrip(video, video.sample(6))
    """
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
    """What two masks share, and what each has alone.

    Args:
        picture: The frame, which is dimmed behind the masks.
        truth: The true mask, in which non-zero is foreground.
        prediction: The predicted mask.
        title: Written above the picture.

    >>> figure = overlap(video[0], true_mask, result.masks[0], "frame 0")
    """
    figure = Figure(figsize=(5, 4.5 * truth.shape[0] / truth.shape[1] + 0.9), layout="constrained")
    axes = figure.add_subplot()
    is_true = truth > 0
    is_predicted = prediction > 0
    parts = [
        ("both", is_true & is_predicted, np.array([255, 255, 255])),
        ("truth only", is_true & ~is_predicted, PALETTE[1]),
        ("prediction only", is_predicted & ~is_true, PALETTE[2]),
    ]
    image = picture // 3
    for label, pixels, colour in parts:
        image[pixels] = colour
        # A rectangle of no size gives the legend its entry.
        axes.add_patch(Rectangle((0, 0), 0, 0, fc=np.divide(colour, 255), ec="black", label=label))
    axes.imshow(image)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def boxes(
    video: Video, frame: int, shapes: Sequence[Target | Candidate] | Scan, title: str = ""
) -> Figure:
    """One frame with boxes and points drawn on it.

    Args:
        video: The video.
        frame: The number of the frame to show.
        shapes: Targets, a detector's candidates, or a scan, whose tracks get their numbers. What
            is not on this frame is left out.
        title: Written above the picture. By default it is the frame's number.

    >>> figure = boxes(video, trace.keyframe, trace.grounding.targets)
    """
    if not title:
        title = f"frame {frame}"
    figure = Figure(figsize=(6, 6 * video.height / video.width + 1), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(video[frame], extent=(0, video.width, video.height, 0))
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_axis_off()
    if isinstance(shapes, Scan):
        _draw_trails(axes, shapes, frame)
        shapes = shapes.proposal.candidates
    on_frame = [shape for shape in shapes if isinstance(shape, Target) or shape.frame == frame]
    for shape, colour in zip(on_frame, PALETTE[1:] / 255, strict=False):
        _draw_shape(axes, shape, colour)
    if axes.patches:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _draw_trails(axes: Any, scan: Scan, frame: int) -> None:
    for number, trail in scan.trails.items():
        box = trail.box_on(frame)
        if box is None:
            continue
        colour = PALETTE[1 + (number - 1) % (len(PALETTE) - 1)] / 255
        _draw_shape(axes, Target(box, label=f"track {number}: {trail.label}"), colour)
        plate = {"facecolor": colour, "linewidth": 0, "pad": 2}
        axes.text(box.x0, box.y0, str(number), va="top", weight="bold", bbox=plate)


def _draw_shape(axes: Any, shape: Target | Candidate, colour: Any) -> None:
    if isinstance(shape, Target) and shape.point:
        axes.plot(*shape.point, "o", color=colour, markeredgecolor="black")
    box = shape.box
    if not box:
        return
    label = shape.label.replace("$", r"\$")  # or matplotlib reads it as maths
    if isinstance(shape, Candidate):
        label += f" {shape.score:.1f}"
    if not label:
        label = "target"
    size = (box.x1 - box.x0, box.y1 - box.y0)
    axes.add_patch(Rectangle((box.x0, box.y0), *size, fill=False, ec=colour, lw=2, label=label))
