"""Charts of training runs and of their results. Needs matplotlib."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"

Curve = tuple[Sequence[float], Sequence[float]]


def curves(panels: Mapping[str, Curve], columns: int = 3) -> Figure:
    """One panel for each named curve that has any points."""
    panels = {title: curve for title, curve in panels.items() if curve[0]}
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(max(3.3 * columns, 5), 2.4 * rows), layout="constrained")
    for place, (title, (steps, values)) in enumerate(panels.items(), 1):
        axes = _axes(figure, rows, columns, place)
        axes.plot(steps, values, color=BLUE, marker="o" if len(steps) < 10 else None)
        axes.set_title(title, fontsize=10)
        axes.set_xlabel("step", fontsize=9)
    return figure


def ablations(result: Mapping[str, Any]) -> Figure:
    """Each variant's J&F, what `full` gains over it, and the sweep of λ; with 95% intervals."""
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    variants = result["variants"]
    scores, gains, sweep = (_axes(figure, 1, 3, place) for place in (1, 2, 3))
    _compare(scores, gains, variants, "JF", "J&F of full, minus the variant's")
    rounds = [int(count) for count in result["max_rounds"]]
    rows = list(result["max_rounds"].values())
    if rows:
        sweep.fill_between(rounds, *np.transpose([r["interval"] for r in rows]), alpha=0.2)
    sweep.plot(rounds, [row["box_iou"] for row in rows], "o-", color=BLUE)
    sweep.set_xticks(rounds)
    sweep.set_xlabel("λ, the most rounds of AKS", fontsize=9)
    sweep.set_title("Box IoU on the keyframe", fontsize=10)
    return figure


def image_tokens(models: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> Figure:
    """J&F, with its 95% interval, against the image tokens that a query takes.

    Args:
        models: For each kind of model, which gets a colour, the summary of each by its label.

    >>> image_tokens({"Looks again": {"no cost": results.summary("full")}})
    """
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = _axes(figure, 1, 1, 1)
    for (kind, rows), colour in zip(models.items(), (BLUE, ORANGE, GREEN), strict=False):
        tokens = [row["image_tokens"] for row in rows.values()]
        scores = [row["JF"] for row in rows.values()]
        lows, highs = np.transpose([row["interval"] for row in rows.values()])
        axes.vlines(tokens, lows, highs, color=colour, alpha=0.35)
        axes.plot(tokens, scores, "o", color=colour, label=kind)
        # Neighbours' labels go below and above by turns, so that they do not overlap.
        from_left = sorted(zip(tokens, rows, lows, highs, strict=True))
        for place, (x, label, low, high) in enumerate(from_left):
            y, side = (high, "bottom") if place % 2 else (low, "top")
            axes.text(x, y, f" {label} ", c=colour, size=8, rotation=90, ha="center", va=side)
    axes.margins(x=0.08, y=0.45)
    axes.set_xlabel("image tokens for a query", fontsize=9)
    axes.set_title("J&F", fontsize=10)
    axes.legend(fontsize=9, loc="upper left")
    return figure


def cold_starts(curve: Mapping[int, Any]) -> Figure:
    """Box IoU before and after GRPO, and the gain with its interval, by the number of samples."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    sizes = list(curve)
    rows = list(curve.values())
    scores, gains = (_axes(figure, 1, 2, place) for place in (1, 2))
    for name, label, colour in (("full", "SFT, then GRPO", BLUE), ("sft", "SFT", ORANGE)):
        scores.plot(sizes, [row[name] for row in rows], "o-", color=colour, label=label)
    scores.legend(fontsize=9)
    gains.fill_between(sizes, *np.transpose([row["gain_interval"] for row in rows]), alpha=0.2)
    gains.plot(sizes, [row["gain"] for row in rows], "o-", color=BLUE)
    gains.axhline(0, color="black", linewidth=0.8)
    for axes, title in ((scores, "Box IoU on the keyframe"), (gains, "What GRPO adds")):
        axes.set_xscale("log")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        axes.set_xlabel("samples in the cold start", fontsize=9)
        axes.set_title(title, fontsize=10)
    return figure


def comparison(variants: Mapping[str, Any], figure_name: str, gain: str) -> Figure:
    """Each variant's figure, `JF` or `accuracy`, and its paired `gain`; with 95% intervals."""
    figure = Figure(figsize=(9, 0.26 * len(variants) + 0.9), layout="constrained")
    _compare(_axes(figure, 1, 2, 1), _axes(figure, 1, 2, 2), variants, figure_name, gain)
    return figure


def _compare(scores: Any, gains: Any, variants: Mapping[str, Any], name: str, gain: str) -> None:
    for y, row in enumerate(variants.values()):
        scores.plot(row["interval"], [y, y], "-", [row[name]], [y], "o", color=BLUE)
        if "gain" in row:
            colour = {"holds": GREEN, "reversed": ORANGE}.get(row["finding"], GREY)
            gains.plot(row["gain_interval"], [y, y], "-", [row["gain"]], [y], "o", color=colour)
    for axes, title in ((scores, name.replace("JF", "J&F")), (gains, gain)):
        axes.set_yticks(range(len(variants)), list(variants))
        axes.set_ylim(len(variants) - 0.5, -0.5)
        axes.set_title(title, fontsize=10)
    gains.axvline(0, color="black", linewidth=0.8)


def _axes(figure: Figure, *place: int) -> Any:
    axes = figure.add_subplot(*place)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.tick_params(labelsize=9)
    return axes


def table(variants: Mapping[str, Any], *columns: str) -> Any:
    """These columns of `Results.table`, as a data frame. Needs pandas."""
    import pandas as pd

    frame = pd.DataFrame.from_dict(dict(variants), orient="index").reindex(columns=list(columns))
    return frame.astype(object).fillna("")
