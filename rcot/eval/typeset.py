"""A table of runs for a paper or a README. The first run is the baseline, and the best is bold."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from tabulate import LATEX_ESCAPE_RULES, tabulate

Runs = Mapping[str, Mapping[str, Any]]


def markdown(runs: Runs, headline: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$~]|&(?=#?\w+;)", r"\\\g<0>", text)

    return _table(runs, headline, escape, "**{}**", "{}", "pipe")


def latex(runs: Runs, headline: str) -> str:
    """It needs the package booktabs."""
    # After the line break before it, a [ would start that command's argument.
    rules = str.maketrans(LATEX_ESCAPE_RULES | {"[": "{[}", "*": "{*}", "|": r"\textbar{}"})
    table = _table(
        runs, headline, lambda text: text.translate(rules), r"\textbf{{{}}}", "${}$", "latex_raw"
    )
    for rule in ("toprule", "midrule", "bottomrule"):
        table = table.replace("\n\\hline\n", f"\n\\{rule}\n", 1)
    return table


def _table(
    runs: Runs, headline: str, escape: Callable[[str], str], bold: str, signed: str, form: str
) -> str:
    """`bold` and `signed` are templates for a best and a signed number; `form` is tabulate's."""
    figures = [name for name in ("J", "F", headline) if all(name in run for run in runs.values())]
    best = {name: f"{max(run[name] for run in runs.values()):.3f}" for name in figures}
    rows: list[list[str]] = []
    for name, run in runs.items():
        cells = [escape(" ".join(name.split()))]
        for figure in figures:
            value = f"{run[figure]:.3f}"
            cells.append(bold.format(value) if value == best[figure] else value)
        is_baseline = not rows
        cells.append("" if is_baseline else _gain(run, signed))
        rows.append(cells)
    titles = [figure.replace("JF", "J&F").replace("acc", "Acc") for figure in figures]
    headers = [escape(title) for title in ("Run", *titles, "Gain (95% interval)")]
    sides = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, form, disable_numparse=True, colalign=sides) + "\n"


def _gain(run: Mapping[str, Any], signed: str) -> str:
    numbers = (run["gain"], *run["gain_interval"])
    gain, low, high = (signed.format(f"{number:+z.3f}") for number in numbers)
    return f"{gain} ({low} to {high})"
