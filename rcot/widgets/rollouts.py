"""The groups that GRPO saved, by step."""

import os
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any

import cv2
import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from rcot.data.question import Question
from rcot.render import playback
from rcot.render.page import as_text
from rcot.render.plots import BLUE, GREY, ORANGE
from rcot.render.stills import LINE, WIDTH
from rcot.runtime.errors import InputError
from rcot.trace import Target, as_stretches
from rcot.train.saved_rollouts import SavedGroup, SavedRollout, name_of, read_rollouts
from rcot.video import Frame
from rcot.widgets.still import WithStill

SIDE = 224  # of a picture, in pixels
PICTURE = 1.5  # and in inches, in the still
STILL_ROLLOUTS = 8
STILL_LINES = 14  # for one rollout
TRUE, BOX, MASK = (255, 255, 255), (86, 180, 233), (240, 228, 66)
LEGEND = "True boxes are white, the model's are blue, and its mask is yellow."
ROW = "display:flex; flex-wrap:wrap; gap:.6em; align-items:start; margin-top:.6em; padding:0 .6em"
TEXT = "flex:1 1 16em; line-height:1.4; overflow-wrap:anywhere"  # on a phone it goes below


class RolloutViewer(WithStill, ipywidgets.VBox):
    """The groups that GRPO saved. A slider picks the step, and the best rollout comes first.

    Args:
        folder: A model's. Its training may still be running.
        examples: The data that it was trained on. With them, each rollout has a picture of its
            keyframe, and the truth is shown.

    >>> RolloutViewer("runs/idea/mine", train)
    """

    def __init__(self, folder: str | os.PathLike[str], examples: Sequence[Any] = ()) -> None:
        self._groups = {group.step: group for group in read_rollouts(folder)}
        if not self._groups:
            raise InputError(f"{folder} has no saved rollouts")
        # The query is part of the key, as two drawn worlds give their videos the same names.
        self._examples = {(name_of(example), example.query): example for example in examples}
        steps = list(self._groups)
        self.slider = ipywidgets.SelectionSlider(options=steps, value=steps[-1], description="step")
        self._page = ipywidgets.HTML(self._html())
        self.slider.observe(lambda _: setattr(self._page, "value", self._html()), "value")
        super().__init__([self.slider, self._page])

    @property
    def group(self) -> SavedGroup:
        """The one that is shown."""
        return self._groups[self.slider.value]

    def _rows(self) -> list[tuple[SavedRollout, Frame | None]]:
        example = self._example()
        best_first = sorted(self.group.rollouts, key=lambda rollout: -rollout.advantage)
        return [(rollout, _picture(example, rollout)) for rollout in best_first]

    def _example(self) -> Any:
        return self._examples.get((self.group.example, self.group.query))

    def _heading(self) -> tuple[str, str]:
        example = self._example()
        if isinstance(example, Question):
            truth = f"The true answer is {example.answer}."
        elif not hasattr(example, "evidence"):
            truth = "Give the viewer the training's examples, to see the truth and the pictures."
        elif example.has_target:
            truth = f"The valid keyframes are {as_stretches(example.evidence)}. {LEGEND}"
        else:
            truth = f"The video has no target. {LEGEND}"
        return as_text(f"Step {self.group.step}: {self.group.query}"), as_text(truth)

    def _html(self) -> str:
        title, truth = self._heading()
        parts = [f"<b>{escape(title)}</b><div>{escape(truth)}</div>"]
        for rollout, picture in self._rows():
            image = ""
            if picture is not None:
                source = playback.encode(picture, SIDE, room=40_000)
                image = f'<img alt="frame {rollout.frame}" src="{source}" style="width:11em">'
            replies = "".join(f"<div>{escape(line)}</div>" for line in _replies(rollout))
            parts.append(
                f'<div style="{ROW}; border-left:5px solid {_colour(rollout)}">{image}'
                f'<div style="{TEXT}"><b>{escape(_earned(rollout))}</b>{replies}</div></div>'
            )
        return "".join(parts)

    def still(self) -> Figure:
        rows = self._rows()[:STILL_ROLLOUTS]
        texts = [_wrapped(_replies(rollout)) for rollout, _ in rows]
        heights = [3 * LINE]
        for (_, picture), lines in zip(rows, texts, strict=True):
            least = 0 if picture is None else PICTURE
            heights.append(max(LINE * (len(lines) + 2), least))
        figure = Figure(figsize=(WIDTH, sum(heights)))
        grid = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights, hspace=0)
        heading, *panels = grid[:, 0]

        title, truth = self._heading()
        heading.text(0.01, 0.9, title, va="top", weight="bold", size=12, parse_math=False)
        heading.text(0.01, 0.45, truth, va="top", size=9.5, parse_math=False)
        for panel, (rollout, picture), lines in zip(panels, rows, texts, strict=True):
            left = 0.01
            if picture is not None:
                axes = panel.add_axes((left, 0.03, PICTURE / WIDTH, 0.94), anchor="N")
                axes.imshow(picture)
                axes.set_axis_off()
                left += PICTURE / WIDTH + 0.01
            style: dict[str, Any] = {"va": "top", "size": 9, "parse_math": False}
            panel.text(left, 0.96, _earned(rollout), weight="bold", c=_colour(rollout), **style)
            panel.text(left, 0.96, "\n".join(["", *lines]), linespacing=1.4, **style)
        return figure


def _earned(rollout: SavedRollout) -> str:
    terms = ", ".join(f"{name} {value:z.2f}" for name, value in rollout.rewards.items())
    line = f"advantage {rollout.advantage:+z.2f}; reward {rollout.reward:z.2f} ({terms})"
    if rollout.outcome:
        line += f"; {rollout.outcome}"
    if rollout.frame is not None:
        line += f"; frame {rollout.frame}"
    return as_text(line)


def _replies(rollout: SavedRollout) -> list[str]:
    lines = []
    for reply in rollout.replies:
        fault = f" (not used: {reply.error})" if reply.error else ""
        lines.append(as_text(f"{reply.step}{fault}: {reply.text}"))
    return lines


def _wrapped(replies: Sequence[str]) -> list[str]:
    lines = []
    for reply in replies:
        lines += textwrap.wrap(reply, 135, max_lines=3, subsequent_indent="    ")
    if len(lines) > STILL_LINES:  # the last reply usually decides the reward
        return [*lines[: STILL_LINES - 4], "…", *lines[-3:]]
    return lines


def _colour(rollout: SavedRollout) -> str:
    if not round(rollout.advantage, 2):
        return GREY
    return BLUE if rollout.advantage > 0 else ORANGE


def _picture(example: Any, rollout: SavedRollout) -> Frame | None:
    """The rollout's frame, with the true boxes, its own boxes, and its mask's outline."""
    if example is None or rollout.frame is None:
        return None
    picture = np.array(example.open()[rollout.frame])
    thickness = max(max(picture.shape) // SIDE, 1)
    outlines = [np.array(outline, np.int32) for outline in rollout.outlines]
    cv2.polylines(picture, outlines, True, MASK, 2 * thickness)
    _draw_boxes(picture, rollout.targets, BOX, 2 * thickness)
    if not isinstance(example, Question) and rollout.frame in example.labelled():
        _draw_boxes(picture, example.targets(rollout.frame), TRUE, thickness)
    return picture


def _draw_boxes(
    picture: Frame, targets: Sequence[Target], colour: tuple[int, int, int], thickness: int
) -> None:
    for target in targets:
        if target.box:
            x0, y0, x1, y1 = map(round, target.box)
            cv2.rectangle(picture, (x0, y0), (x1, y1), colour, thickness)
