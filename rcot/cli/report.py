"""What the commands print."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rcot.trace import Trace


def plans(traces: Sequence["Trace"], numbers: Sequence[int]) -> None:
    """The plans of the queries with these numbers, which count from 1."""
    for number in numbers:
        scan = traces[number - 1].scan
        if scan and scan.plan:
            label = f"plan {number}" if len(traces) > 1 else "plan"
            print(f"{label}: {printable(scan.plan)}")


def outcomes(traces: Sequence["Trace"], numbers: Sequence[int], saved_in: Path | None) -> None:
    """A line for each of these queries. It ends with the command that takes any runner-up."""
    for number in numbers:
        trace = traces[number - 1]
        line = trace.summary()
        if saved_in:
            command = f"rcot runner-up {_shell_word(saved_in)}"
            if len(traces) > 1:
                command += f" --query {number}"
            line = trace.summary_offering(command)
        if len(traces) > 1:
            line = f"{number}. {trace.query}: {line}"
        if trace.outcome == "failed":
            say(line)
        else:
            print(printable(line), flush=True)


def _shell_word(path: Path) -> str:
    """The path as one word of a shell's command, which is not taken for an option."""
    text = str(path)
    if text.startswith("-"):
        text = f"./{text}"
    if text.isprintable():
        return shlex.quote(text)
    escaped = "".join(f"\\x{byte:02x}" for byte in os.fsencode(text))  # for bash and zsh
    return f"$'{escaped}'"


def comparison(result: dict[str, Any], out: Path) -> None:
    """Each run's gain over the first."""
    figure = result["figure"]
    others = list(result["runs"].items())[1:]
    for name, run in others:
        low, high = run["gain_interval"]
        line = (
            f"{figure} {result['first']:.4f} to {run[figure.replace('&', '')]:.4f}: "
            f"{run['gain']:+.4f} (95% interval {low:+.4f} to {high:+.4f}) over {result['count']} "
            f"expressions, {run['better']} better and {run['worse']} worse"
        )
        print(f"{printable(name)}: {line}" if len(others) > 1 else line)
    if result["only_first"] or result["only_second"]:
        say(
            f"left out: {result['only_first']} only in the first, "
            f"{result['only_second']} only in the second"
        )
    if result.get("no_figure"):
        say(f"there is no figure: {result['no_figure']}")
    print(f"differences: {out / 'differences.csv'}")
    print(f"tables: {out / 'comparison.md'} and .tex")


def scores(metrics: dict[str, Any], out: Path) -> None:
    """The figures of `eval` or `score`, and what they leave out."""
    folder = out / metrics.get("folder", "")
    if "accuracy" in metrics:
        _answers(metrics, folder)
    elif metrics["JF"] is None:
        _submission(metrics, folder)
    else:
        _masks(metrics, folder)
    for count, remark in {
        "damaged": "are on videos with damaged frames; the table's `damaged` column lists them",
        "left_out": "rows could not be read and are not scored; metrics.json has the causes",
        "unknown_ids": "replies are for no question of this split",
    }.items():
        if metrics.get(count):
            say(f"{metrics[count]} {remark}")


def _answers(metrics: dict[str, Any], out: Path) -> None:
    from rcot.eval.registry import QUESTIONS

    print(f"accuracy {metrics['accuracy']:.4f} over {metrics['count']} questions")
    if len(metrics["types"]) > 1:
        for name, group in metrics["types"].items():
            print(f"    {group['accuracy']:.4f}  {printable(name)} ({group['count']})")
    _other_figures(metrics, "accuracy")
    print(f"metrics: {out / 'metrics.json'}")
    if metrics["missing"] or metrics["unreadable"]:
        say(
            f"{metrics['missing']} had no reply and {metrics['unreadable']} an unreadable one, "
            f"and scored zero; {out / QUESTIONS.table} lists them"
        )


def _submission(metrics: dict[str, Any], out: Path) -> None:
    print(f"{metrics['count']} expressions. This split has no masks, so it cannot be scored here")
    if metrics.get("note"):
        print(metrics["note"])
    if metrics["submission"]:
        print(f"submission: {out / metrics['submission']}")
    elif metrics["missing"]:
        say("no submission, as some masks are missing; `rcot score --fill-missing` makes one")


def _masks(metrics: dict[str, Any], out: Path) -> None:
    print(f"J&F {_j_and_f(metrics)}  over {metrics['count']} expressions")
    groups = metrics.get("sets") or metrics["kinds"]
    if len(groups) > 1:
        for name, group in groups.items():
            count = group.get("count", group.get("objects"))
            print(f"    {_j_and_f(group)}  {printable(name)} ({count})")
    _other_figures(metrics, "J", "F", "JF")
    causes = [f"{cause} {count}" for cause, count in metrics.get("causes", {}).items() if count]
    if causes:
        print("wrong: " + ", ".join(causes))
    print(f"metrics: {out / 'metrics.json'}")


def _j_and_f(figures: dict[str, Any]) -> str:
    return f"{figures['JF']:.4f}  J {figures['J']:.4f}  F {figures['F']:.4f}"


def _other_figures(metrics: dict[str, Any], *shown: str) -> None:
    figures = [
        f"{name.replace('_acc', '-acc')} {value:.4f}"
        for name, value in metrics.items()
        if isinstance(value, float) and name not in shown
    ]
    if figures:
        print("  ".join(figures))


def say(message: str) -> None:
    print("rcot:", printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """One line, with no control character that a file name or a server could have put in it."""
    return "".join(c if c.isprintable() else " " for c in text)
