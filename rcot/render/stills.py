"""The picture that stands for each view where it cannot load, as on GitHub. Needs matplotlib."""

import io
import math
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
from rcot.render.steps import Step, split_steps
from rcot.trace import Target, Trace
from rcot.video import Frame

SHOWN = 12  # frames, rollouts or rows
WIDTH = 11  # inches
COLUMNS = 150  # characters in a line of a rollout's text
INDENT = 4  # characters
TOKENS = 400  # the most that are shown of one rollout
LINE = 0.19  # inches for a line of text
SKY_BLUE = "#56b4e9"  # predictions
YELLOW = "#f0e442"  # lines between matched boxes


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "(Glyph .* missing|Matplotlib currently does not support)"
        )
        figure.savefig(buffer, format="png", dpi=80, facecolor="white")
    return buffer.getvalue()


def traces(shown: Sequence[Media], titles: Sequence[str] = ()) -> Figure:
    """For each trace, its frames with their masks and verdicts, above what was said."""
    texts = [_account(media) for media in shown]
    frames = [_frames(media) for media in shown]
    heights = []  # in inches. Each trace has three rows: its query, its frames and its text.
    for n, media in enumerate(shown):
        heights += [0.35, _strip_height(media, len(frames[n])), LINE * len(texts[n]) + 0.15]
    figure = Figure(figsize=(WIDTH, sum(heights)))
    grid = figure.add_gridspec(
        len(heights), 1, left=0.01, bottom=0, right=0.99, top=1, hspace=0, height_ratios=heights
    )
    for n, media in enumerate(shown):
        query_row, strip_row, text_row = range(3 * n, 3 * n + 3)
        heading = f"{titles[n]}: {media.trace.query}" if titles else media.trace.query
        _write(figure.add_subplot(grid[query_row]), [_short(heading, 110)], bold=True)
        _write(figure.add_subplot(grid[text_row]), texts[n])
        if not frames[n]:
            continue
        ratios = [0.3, heights[strip_row] - 0.3]  # the upper cells leave room for the labels
        cells = grid[strip_row].subgridspec(
            2, len(frames[n]), wspace=0.03, hspace=0, height_ratios=ratios
        )
        for column, frame in enumerate(frames[n]):
            _draw_frame(figure.add_subplot(cells[1, column]), media, frame)
    return figure


def _strip_height(media: Media, frame_count: int) -> float:
    if frame_count == 0:
        return 0.01
    info = media.trace.video
    return min(WIDTH / frame_count * info.height / info.width, 2.2) + 0.4


def group(shown: Group) -> Figure:
    """Each rollout's rewards and whole text, with its tokens shaded by their weights."""
    pieces, row_count = _lay_out(shown)
    figure = Figure(figsize=(WIDTH, LINE * (row_count + 1)))
    axes = figure.add_axes((0.01, 0, 0.98, 1), xlim=(0, COLUMNS), ylim=(row_count, -1))
    axes.set_axis_off()
    title = f"{_short(shown.query, 70)} (blue tokens are made more likely, and orange ones less)"
    axes.text(0, 0, title, va="center", weight="bold", parse_math=False)
    size = 0.98 * WIDTH * 72 / COLUMNS / 0.602  # a letter of this font is 0.602 of its size wide
    for row, column, text, shade in pieces:
        colour = BLUE if shade > 0 else ORANGE
        axes.add_patch(
            Rectangle((column, row - 0.5), len(text), 1, fc=colour, alpha=abs(shade) / 2)
        )
        axes.text(column, row, text, va="center", family="monospace", size=size, parse_math=False)
    return figure


def _lay_out(shown: Group) -> tuple[list[tuple[int, int, str, float]], int]:
    """Each piece of text as (row, column, text, shade from -1 to 1), and the number of rows."""
    weights = [abs(token.weight) for rollout in shown.rollouts for token in rollout.tokens]
    largest_weight = max([1e-6, *weights])
    pieces: list[tuple[int, int, str, float]] = []
    row = 2  # below the title
    for rollout in shown.rollouts[:SHOWN]:
        earned = ", ".join(f"{name} {value:.2f}" for name, value in rollout.rewards.items())
        pieces.append((row, 0, f"advantage {rollout.advantage:+z.2f} from {earned}", 0))
        row += 1
        column = INDENT
        for token in rollout.tokens[:TOKENS]:
            text = re.sub(r"\s", " ", as_text(token.text))
            if column + len(text) > COLUMNS:
                row += 1
                column = INDENT
            pieces.append((row, column, text, token.weight / largest_weight))
            column += len(text)
        row += 1
    return pieces, row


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
    _write(matrix, _score_lines(scores, pairs, len(true)), family="monospace")
    for n, box in enumerate(target.box for target in predicted):
        if box:
            axes.text(box.x0, box.y0, f"P{n + 1}", va="bottom", color=SKY_BLUE, weight="bold")
    for n, box in enumerate(target.box for target in true):
        if box:
            axes.text(box.x0, box.y1, f"T{n + 1}", va="top", color="white", weight="bold")
    _draw_targets(axes, true, "white", "--")
    _draw_targets(axes, predicted, SKY_BLUE, "-")
    for p, t in pairs:
        predicted_box = predicted[p].box
        true_box = true[t].box
        if predicted_box and true_box:
            xs, ys = zip(predicted_box.center, true_box.center, strict=True)
            axes.plot(xs, ys, color=YELLOW, linewidth=2)
    return figure


def _score_lines(
    scores: Sequence[Sequence[float]], pairs: Sequence[Sequence[int]], true_count: int
) -> list[str]:
    """A table with a row for each predicted box and a column for each true one."""
    lines = ["score " + "".join(f"T{t + 1:<7}" for t in range(true_count))]
    for p, row in enumerate(scores):
        line = f"P{p + 1:<5}"
        for t, score in enumerate(row):
            tick = "✓" if [p, t] in pairs else " "
            line += f"{score:.2f} {tick}  "
        lines.append(line)
    return lines


def _frames(media: Media) -> list[int]:
    """The judged frames, and as many of the scanned ones as fit."""
    if not media.video:
        return []
    trace = media.trace
    latest_first = reversed(split_steps(trace))
    judged = [step.frame for step in latest_first if step.frame is not None]
    stride = max(math.ceil(len(trace.frames) / SHOWN), 1)
    scanned = trace.frames[::stride]
    by_importance = list(dict.fromkeys([*judged, *scanned]))
    return sorted(by_importance[:SHOWN])


def _draw_frame(axes: Any, media: Media, frame: int) -> None:
    assert media.video
    trace = media.trace
    mask = media.mask(frame)
    picture = media.video[frame]
    height, width = picture.shape[:2]
    if mask is not None and mask.any():
        # The rest is dimmed, because a tint would change the colours that queries ask about.
        picture = np.where(mask[..., None], picture, picture // 2)
        axes.contour(mask > 0, [0.5], colors=SKY_BLUE, linewidths=1.5)
    axes.imshow(picture, extent=(0, width, height, 0), aspect=float(1 / media.video.pixel_aspect))
    true = media.true_mask(frame)
    if true is not None and true.any():
        axes.contour(true, [0.5], colors="white", linewidths=1, linestyles="--")
    if frame == trace.keyframe and trace.grounding:
        _draw_targets(axes, trace.grounding.targets, SKY_BLUE, "-")
    for sighting in trace.sightings:
        if sighting.anchor and sighting.frame == frame:
            targets = [target for target in sighting.targets if target]
            _draw_targets(axes, targets, SKY_BLUE, "-")
    _label_frame(axes, trace, frame)
    axes.set_axis_off()


def _label_frame(axes: Any, trace: Trace, frame: int) -> None:
    """Its number, its verdict, and a mark if it is an anchor or the keyframe."""
    verdict = next((r.verdict.answer for r in reversed(trace.rounds) if r.frame == frame), "")
    label = f"{frame} {verdict}"
    if frame in trace.anchors:
        label += " ◆"
    elif frame == trace.keyframe and trace.targets:
        label += " ★"
    colour = {"A": BLUE, "B": ORANGE}.get(verdict, GREY)
    axes.set_title(label, fontsize=10, color=colour, weight="bold" if verdict else None, pad=3)


def _draw_targets(axes: Any, targets: Sequence[Target], colour: str, style: str) -> None:
    for target in targets:
        box = target.box
        if box:
            size = (box.x1 - box.x0, box.y1 - box.y0)
            axes.add_patch(
                Rectangle((box.x0, box.y0), *size, fill=False, ec=colour, ls=style, lw=1.5)
            )
        if target.point and style == "-":
            axes.plot(*target.point, "o", color="white", markeredgecolor="black", markersize=4)


def _account(media: Media) -> list[str]:
    """The lines under a trace's frames: its outcome, and then what each step said."""
    summary = media.trace.summary()
    if media.truth is not None:
        summary += ". The truth is dashed."
    lines = textwrap.wrap(as_text(summary), 140, max_lines=4, subsequent_indent="    ")
    if media.trace.scan and media.trace.scan.plan:
        lines.append(_short(f"plan: {media.trace.scan.plan}", 150))
    if media.trace.runner_up:
        lines.append(_short(f"runner-up: {media.trace.describe(media.trace.runner_up)}", 150))
    lines += [_short(line, 150) for line in media.missing]
    for step in split_steps(media.trace)[:SHOWN]:
        heading = step.name
        if step.frame is not None:
            heading += f", frame {step.frame}"
        if step.verdict:
            heading += f" → {step.verdict}"
        text = f"{heading}: {' '.join(_sentences(step, media.trace))}"
        lines += textwrap.wrap(as_text(text), 140, max_lines=3, subsequent_indent="    ")
    return lines


def _sentences(step: Step, trace: Trace) -> list[str]:
    correction = step.correction
    if correction:
        prompts = {
            "a box": correction.box,
            "a point on it": correction.positive,
            "one off it": correction.negative,
        }
        given = [name for name, prompt in prompts.items() if prompt]
        return [f"target {correction.target}, with {' and '.join(given)}"]
    if step.name == "Plan":
        return [f"{c.first}–{c.last} {c.source}: {c.reason}." for c in trace.choices]
    if step.said:
        sentences = [text for _, text in step.said]
    else:
        sentences = [call.reply for call in step.calls]
    if step.finding:
        kept = [f"track {number} ({fit:.2f})" for number, fit in step.finding.kept.items()]
        sentences.append(f"In the lead: {', '.join(kept)}." if kept else "No track leads.")
    return sentences


def _write(axes: Any, lines: Sequence[str], bold: bool = False, family: str | None = None) -> None:
    axes.set_axis_off()
    style = {"weight": "bold", "fontsize": 12} if bold else {"fontsize": 9.5, "family": family}
    axes.text(0, 0.5, "\n".join(lines), va="center", linespacing=1.35, parse_math=False, **style)


def _short(text: str, length: int) -> str:
    text = " ".join(as_text(text).split())
    return text if len(text) <= length else text[: length - 1] + "…"
