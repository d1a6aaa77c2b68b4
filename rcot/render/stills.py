"""The picture that stands for each view where it cannot load, as on GitHub. Needs matplotlib."""

import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rcot.render.group import Group
from rcot.render.media import Media
from rcot.render.page import as_text
from rcot.render.plots import BLUE, GREY, ORANGE
from rcot.render.steps import split_steps
from rcot.trace import Target
from rcot.video import Frame

SHOWN = 12  # frames, rollouts or rows
WIDTH = 11  # inches
COLUMNS, INDENT, TOKENS = 150, 4, 400  # of a rollout's text
LINE = 0.19  # inches for a line of text


def png(figure: Figure) -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "(Glyph .* missing|Matplotlib currently does not support)"
        )
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=80, facecolor="white")
    return buffer.getvalue()


def traces(shown: Sequence[Media], titles: Sequence[str] = ()) -> Figure:
    """For each trace, its frames with their masks and verdicts, above what was said."""
    texts = [_account(media) for media in shown]
    frames = [_frames(media) for media in shown]
    heights = []
    for media, own, lines in zip(shown, frames, texts, strict=True):
        info = media.trace.video
        strip = min(WIDTH / len(own) * info.height / info.width, 2.2) + 0.4 if own else 0.01
        heights += [0.35, strip, LINE * len(lines) + 0.15]
    figure = Figure(figsize=(WIDTH, sum(heights)))
    grid = figure.add_gridspec(
        len(heights), 1, left=0.01, bottom=0, right=0.99, top=1, hspace=0, height_ratios=heights
    )
    for n, (media, own, lines) in enumerate(zip(shown, frames, texts, strict=True)):
        title = f"{titles[n]}: " if titles else ""
        _write(figure.add_subplot(grid[3 * n]), [_short(title + media.trace.query, 110)], bold=True)
        _write(figure.add_subplot(grid[3 * n + 2]), lines)
        if own:
            ratios = [0.3, heights[3 * n + 1] - 0.3]
            cells = grid[3 * n + 1].subgridspec(
                2, len(own), wspace=0.03, hspace=0, height_ratios=ratios
            )
            for column, frame in enumerate(own):
                _draw_frame(figure.add_subplot(cells[1, column]), media, frame)
    return figure


def group(shown: Group) -> Figure:
    """Each rollout's rewards and whole text, with its tokens shaded by their weights."""
    most = max([1e-6, *(abs(t.weight) for rollout in shown.rollouts for t in rollout.tokens)])
    parts: list[tuple[int, int, str, float]] = []  # a row, a column, some text and its shade
    row = 2
    for rollout in shown.rollouts[:SHOWN]:
        earned = ", ".join(f"{name} {value:.2f}" for name, value in rollout.rewards.items())
        parts.append((row, 0, f"advantage {rollout.advantage:+z.2f} from {earned}", 0))
        row, column = row + 1, INDENT
        for token in rollout.tokens[:TOKENS]:
            text = re.sub(r"\s", " ", as_text(token.text))
            if column + len(text) > COLUMNS:
                row, column = row + 1, INDENT
            parts.append((row, column, text, token.weight / most))
            column += len(text)
        row += 1
    figure = Figure(figsize=(WIDTH, LINE * (row + 1)))
    axes = figure.add_axes((0.01, 0, 0.98, 1), xlim=(0, COLUMNS), ylim=(row, -1))
    axes.set_axis_off()
    title = f"{_short(shown.query, 70)} (blue tokens are made more likely, and orange ones less)"
    axes.text(0, 0, title, va="center", weight="bold", parse_math=False)
    size = 0.98 * WIDTH * 72 / COLUMNS / 0.602  # a letter of this font is 0.602 of its size wide
    for row, column, text, shade in parts:
        colour = BLUE if shade > 0 else ORANGE
        axes.add_patch(
            Rectangle((column, row - 0.5), len(text), 1, fc=colour, alpha=abs(shade) / 2)
        )
        axes.text(column, row, text, va="center", family="monospace", size=size, parse_math=False)
    return figure


def table(title: str, rows: Sequence[Sequence[object]]) -> Figure:
    """The first rows, of which the very first is the heading."""
    cells = [[_short(str(cell), 48) for cell in row] for row in rows[: SHOWN + 1]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)) for row in cells]
    figure = Figure(figsize=(WIDTH, LINE * (len(lines) + 2)))
    _write(figure.add_axes((0.01, 0, 1, 1)), [_short(title, 120), *lines], family="monospace")
    return figure


def matching(
    picture: Frame,
    predicted: Sequence[Target],
    true: Sequence[Target],
    pairs: Sequence[Sequence[int]],
    scores: Sequence[Sequence[float]],
    title: str,
) -> Figure:
    """Predicted boxes (P), true ones (T) dashed, and each pair's score. The matching is marked."""
    height, width = picture.shape[:2]
    figure = Figure(figsize=(8.5, 4.5 * height / width + 0.8), layout="constrained")
    axes, matrix = figure.subplots(1, 2, width_ratios=[4, 3])
    axes.imshow(picture, extent=(0, width, height, 0))
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
    lines = ["score " + "".join(f"T{t + 1:<7}" for t in range(len(true)))]
    for p, row in enumerate(scores):
        cells = (f"{score:.2f} {'✓' if [p, t] in pairs else ' '}  " for t, score in enumerate(row))
        lines.append(f"P{p + 1:<5}" + "".join(cells))
    _write(matrix, lines, family="monospace")
    for n, box in enumerate(target.box for target in predicted):
        if box:
            axes.text(box.x0, box.y0, f"P{n + 1}", va="bottom", color="#56b4e9", weight="bold")
    for n, box in enumerate(target.box for target in true):
        if box:
            axes.text(box.x0, box.y1, f"T{n + 1}", va="top", color="white", weight="bold")
    _draw_targets(axes, true, "white", "--")
    _draw_targets(axes, predicted, "#56b4e9", "-")
    for one, other in pairs:
        if (a := predicted[one].box) and (b := true[other].box):
            axes.plot(*zip(a.center, b.center, strict=True), color="#f0e442", linewidth=2)
    return figure


def _frames(media: Media) -> list[int]:
    """The judged frames, and as many of the scanned ones as fit."""
    trace = media.trace
    judged = [step.frame for step in split_steps(trace)[::-1] if step.frame is not None]
    scanned = trace.frames[:: -(-len(trace.frames) // SHOWN) or 1]
    return sorted(list(dict.fromkeys([*judged, *scanned]))[:SHOWN]) if media.video else []


def _draw_frame(axes: Any, media: Media, frame: int) -> None:
    assert media.video
    trace, mask, picture = media.trace, media.mask(frame), media.video[frame]
    height, width = picture.shape[:2]
    if mask is not None and mask.any():  # a tint would change the colours that queries ask about
        picture = np.where(mask[..., None], picture, picture // 2)
        axes.contour(mask > 0, [0.5], colors="#56b4e9", linewidths=1.5)
    axes.imshow(picture, extent=(0, width, height, 0), aspect=float(1 / media.video.pixel_aspect))
    true = media.true_mask(frame)
    if true is not None and true.any():
        axes.contour(true, [0.5], colors="white", linewidths=1, linestyles="--")
    if frame == trace.keyframe and trace.grounding:
        _draw_targets(axes, trace.grounding.targets, "#56b4e9", "-")
    for sighting in trace.sightings:
        if sighting.anchor and sighting.frame == frame:
            _draw_targets(axes, [*filter(None, sighting.targets)], "#56b4e9", "-")
    verdict = next((r.verdict.answer for r in trace.rounds if r.frame == frame), "")
    label = f"{frame} {verdict}"
    if frame in trace.anchors:
        label += " ◆"
    elif frame == trace.keyframe:
        label += " ★"
    colour = {"A": BLUE, "B": ORANGE}.get(verdict, GREY)
    axes.set_title(label, fontsize=10, color=colour, weight="bold" if verdict else None, pad=3)
    axes.set_axis_off()


def _draw_targets(axes: Any, targets: Sequence[Target], colour: str, style: str) -> None:
    for target in targets:
        if box := target.box:
            size = (box.x1 - box.x0, box.y1 - box.y0)
            axes.add_patch(
                Rectangle((box.x0, box.y0), *size, fill=False, ec=colour, ls=style, lw=1.5)
            )
        if target.point and style == "-":
            axes.plot(*target.point, "o", color="white", markeredgecolor="black", markersize=4)


def _account(media: Media) -> list[str]:
    summary = media.trace.summary()
    if media.truth is not None:
        summary += ". The truth is dashed."
    lines = [_short(line, 150) for line in (summary, *media.missing)]
    for step in split_steps(media.trace)[:SHOWN]:
        said = [text for _, text in step.said] or [call.reply for call in step.calls]
        if step.finding:
            kept = (f"track {number} ({fit:.2f})" for number, fit in step.finding.kept.items())
            said = [*said, f"Kept {', '.join(kept) or 'none'}."]
        if step.name == "Plan":
            said = [f"{c.first}–{c.last} {c.source}: {c.reason}." for c in media.trace.choices]
        if made := step.correction:
            given = {"a box": made.box, "a point on it": made.positive, "one off it": made.negative}
            said = [f"target {made.target}, with {' and '.join(k for k, v in given.items() if v)}"]
        where = "" if step.frame is None else f", frame {step.frame}"
        head = f"{step.name}{where}{' → ' * bool(step.verdict)}{step.verdict}: "
        lines += textwrap.wrap(
            as_text(head + " ".join(said)), 140, max_lines=3, subsequent_indent="    "
        )
    return lines


def _write(axes: Any, lines: Sequence[str], bold: bool = False, family: str | None = None) -> None:
    axes.set_axis_off()
    style = {"weight": "bold", "fontsize": 12} if bold else {"fontsize": 9.5, "family": family}
    axes.text(0, 0.5, "\n".join(lines), va="center", linespacing=1.35, parse_math=False, **style)


def _short(text: str, length: int) -> str:
    text = " ".join(as_text(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"
