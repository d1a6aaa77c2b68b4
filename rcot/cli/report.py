"""What the commands print."""

import sys
from pathlib import Path
from typing import Any


def comparison(result: dict[str, Any], out: Path) -> None:
    figure, (_, *others) = result["figure"], result["runs"].items()
    for name, run in others:
        whose, (low, high) = f"{printable(name)}: " * bool(others[1:]), run["gain_interval"]
        print(
            f"{whose}{figure} {result['first']:.4f} to {run[figure.replace('&', '')]:.4f}: "
            f"{run['gain']:+.4f} (95% interval {low:+.4f} to {high:+.4f}) over {result['count']} "
            f"expressions, {run['better']} better and {run['worse']} worse"
        )
    if result["only_first"] or result["only_second"]:
        say(
            "left out: {only_first} only in the first, {only_second} only in the second".format(
                **result
            )
        )
    if cause := result.get("no_figure"):
        say(f"there is no figure: {cause}")
    print(f"differences: {out / 'differences.csv'}")
    print(f"tables: {out / 'comparison.md'} and .tex")


def _answers(metrics: dict[str, Any], out: Path) -> None:
    from rcot.eval.registry import QUESTIONS

    print("accuracy {accuracy:.4f} over {count} questions".format(**metrics))
    for name, group in metrics["types"].items() if len(metrics["types"]) > 1 else ():
        print("    {accuracy:.4f}  {0} ({count})".format(name, **group))
    if more := _other_figures(metrics, "accuracy"):
        print("  ".join(more))
    print(f"metrics: {out / 'metrics.json'}")
    if metrics["missing"] or metrics["unreadable"]:
        counts = "{missing} had no reply and {unreadable} an unreadable one".format(**metrics)
        say(f"{counts}, and scored zero; {out / QUESTIONS.table} lists them")


def scores(metrics: dict[str, Any], out: Path) -> None:
    if "accuracy" in metrics:
        return _answers(metrics, out)
    if metrics["JF"] is None:
        print(
            f"{metrics['count']} expressions. This split has no masks, so it cannot be scored here"
        )
        if metrics["submission"]:
            print(f"submission: {out / metrics['submission']}")
        elif metrics["missing"]:
            say("no submission, as some masks are missing; `rcot score --fill-missing` makes one")
        return
    print("J&F {JF:.4f}  J {J:.4f}  F {F:.4f}  over {count} expressions".format(**metrics))
    groups = metrics.get("sets") or metrics["kinds"]
    for name, group in groups.items() if len(groups) > 1 else ():
        count = group.get("count", group.get("objects"))
        scores = "J&F {JF:.4f}  J {J:.4f}  F {F:.4f}".format(**group)
        print(f"    {scores[4:]}  {printable(name)} ({count})")
    if more := _other_figures(metrics, "J", "F", "JF"):
        print("  ".join(more))
    print(f"metrics: {out / 'metrics.json'}")


def _other_figures(metrics: dict[str, Any], *shown: str) -> list[str]:
    figures = {k: v for k, v in metrics.items() if isinstance(v, float) and k not in shown}
    return [f"{name.replace('_acc', '-acc')} {value:.4f}" for name, value in figures.items()]


def say(message: str) -> None:
    print("rcot:", printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """One line, with no control character that a file name or a server could have put in it."""
    return "".join(c if c.isprintable() else " " for c in text)
