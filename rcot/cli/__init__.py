"""The `rcot` command. Heavy imports wait until the arguments have been checked."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rcot
from rcot.cli.arguments import make_parser
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions

OK, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # an odd file name must not crash a print
    try:
        args = make_parser().parse_args(argv)
        return COMMANDS[args.command](args)
    except InputError as error:
        _say(str(error))
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    return BAD_INPUT


def _segment(args: argparse.Namespace) -> int:
    from rcot.inference import OUTPUTS, clean_query
    from rcot.runtime.io import check_out

    options, query = _options(args), clean_query(args.query)
    check_out(args.out, OUTPUTS, inputs=[Path(args.video)])
    result = rcot.segment(rcot.Video(args.video), query, **_policies(args), **options)
    return _conclude(result, args.out)


def _ask(args: argparse.Namespace) -> int:
    from rcot.inference import OUTPUTS, check_question
    from rcot.runtime.io import check_out

    check_question(args.question, args.option, args.type)
    if args.out:
        check_out(args.out, OUTPUTS, inputs=[Path(args.video)])
    video = rcot.Video(args.video)
    result = rcot.ask(video, args.question, args.option, type=args.type, **_answerer(args))
    for tag, text in result.trace.answer.sections if result.trace.answer else ():
        print(f"{tag}: {_printable(text)}")
    return _conclude(result, args.out)


def _conclude(result: Any, out: Path | None) -> int:
    failed = result.trace.outcome == "failed"
    if out:
        result.save(out)
    (_say if failed else print)(_printable(result.trace.summary()))
    if out:
        print(f"trace: {out / 'trace.html'}")
    return FAILED if failed else OK


def _eval(args: argparse.Namespace) -> int:
    from rcot.eval.evaluation import check_request
    from rcot.eval.registry import as_benchmark
    from rcot.runtime.distributed import rank

    benchmark = as_benchmark(args.dataset)
    questions = benchmark.noun == "questions"
    if questions:
        unused = {*vars(RunOptions()), "coarse", "presence_policy"} - {"frames", "method"}
        if given := [k for k in sorted(unused) if getattr(args, k) != getattr(RunOptions, k, None)]:
            raise InputError(f"--{given[0].replace('_', '-')} is not for a set of questions")
    elif args.recipe:
        raise InputError(f"--recipe is for a set of questions, which {args.dataset} is not")
    options = {} if questions else _options(args)
    request = {"split": args.split, "limit": args.limit, "protocol": args.protocol}
    check_request(benchmark, args.root, args.out, **request)  # before any download
    options |= request | (_answerer(args) if questions else _policies(args))
    metrics = rcot.evaluate(benchmark, args.root, args.out, overwrite=args.overwrite, **options)
    if rank():
        return OK
    _report(metrics, args.out)
    if metrics.get("bad_items"):
        table = args.out / benchmark.table
        _say(f"{metrics['bad_items']} had unusable data and scored zero; {table} has the causes")
    if metrics.get("failed"):
        _say(f"{metrics['failed']} failed and scored zero; run the command again to retry them")
    faults = ("missing", "unreadable") if questions else ("failed", "bad_items")
    return FAILED if any(metrics[name] for name in faults) else OK


def _score(args: argparse.Namespace) -> int:
    names = ("split", "protocol", "fill_missing", "limit", "overwrite")
    options = {name: getattr(args, name) for name in names}
    metrics = rcot.score(args.dataset, args.root, args.predictions, args.out, **options)
    _report(metrics, args.out)
    if "JF" in metrics and metrics["missing"]:
        fate = "are empty in the submission" if metrics["JF"] is None else "scored zero"
        _say(f"{metrics['missing']} expressions lack some or all frames, which {fate}")
    return OK


def _compare(args: argparse.Namespace) -> int:
    result = rcot.compare(args.first, args.second, args.out)
    print(
        "{figure} {first:.4f} to {second:.4f}: {gain:+.4f} (95% interval {interval[0]:+.4f} to "
        "{interval[1]:+.4f}) over {count} expressions, {better} better and {worse} worse".format(
            **result
        )
    )
    if result["only_first"] or result["only_second"]:
        _say(
            "left out: {only_first} only in the first, {only_second} only in the second".format(
                **result
            )
        )
    print(f"differences: {args.out / 'differences.csv'}")
    return OK


def _check(args: argparse.Namespace) -> int:
    out = args.out or Path("runs", "check", args.dataset.replace(":", "."))
    found = rcot.check(args.dataset, args.root, out, split=args.split, against=args.against)
    for line in (*found.problems, *(f"note: {note}" for note in found.notes)):
        print(_printable(line))
    print(f"{found.videos} videos, {found.expressions} expressions, {len(found.problems)} problems")
    for path in found.overlays:
        print(f"overlay: {path}")
    return FAILED if found.problems else OK


def _view(args: argparse.Namespace) -> int:
    from rcot.eval.display import write_page

    missing = write_page(args.out, args.traces, video=args.video, truth=args.truth)
    for note in missing:
        _say(note)
    print(f"page: {args.out}")
    return OK


def _bench(args: argparse.Namespace) -> int:
    from rcot.cli import bench

    rows = bench.run(args.out, args.only, args.davis, args.tracker, args.frames, args.policy)
    print(bench.table(rows))
    print(f"figures: {args.out / bench.FILE}")
    return FAILED if any(row.agrees is False for row in rows) else OK


def _options(args: argparse.Namespace) -> dict[str, Any]:
    from rcot.recipes import as_loop

    given = {name: getattr(args, name) for name in vars(RunOptions())}
    given["method"] = args.method or RunOptions.method
    options = RunOptions(**given)
    as_loop(options.method)  # before any download
    return vars(options) | {"coarse": args.coarse}


def _policies(args: argparse.Namespace) -> dict[str, Any]:
    load = rcot.load_policy
    policy = load(args.policy, coordinates=args.coordinates, timeout=args.timeout)
    checker = args.presence_policy and load(args.presence_policy, timeout=args.timeout)
    return {"policy": policy, "presence_policy": checker or None}


def _answerer(args: argparse.Namespace) -> dict[str, Any]:
    from rcot.policy import load_vlm
    from rcot.recipes import as_loop, as_recipe

    options: dict[str, Any] = {"frames": RunOptions(frames=args.frames).frames}
    options |= {"recipe": args.recipe and as_recipe(args.recipe)}
    options |= {"method": args.method and as_loop(args.method)[1]}
    return options | {"policy": load_vlm(args.policy, timeout=args.timeout)}


def _report_answers(metrics: dict[str, Any], out: Path) -> None:
    from rcot.eval.registry import QUESTIONS

    print("accuracy {accuracy:.4f} over {count} questions".format(**metrics))
    for name, group in metrics["types"].items() if len(metrics["types"]) > 1 else ():
        print("    {accuracy:.4f}  {0} ({count})".format(name, **group))
    if more := _other_figures(metrics, "accuracy"):
        print("  ".join(more))
    print(f"metrics: {out / 'metrics.json'}")
    if metrics["missing"] or metrics["unreadable"]:
        counts = "{missing} had no reply and {unreadable} an unreadable one".format(**metrics)
        _say(f"{counts}, and scored zero; {out / QUESTIONS.table} lists them")


def _report(metrics: dict[str, Any], out: Path) -> None:
    if "accuracy" in metrics:
        return _report_answers(metrics, out)
    if metrics["JF"] is None:
        print(
            f"{metrics['count']} expressions. This split has no masks, so it cannot be scored here"
        )
        if metrics["submission"]:
            print(f"submission: {out / metrics['submission']}")
        elif metrics["missing"]:
            _say("no submission, as some masks are missing; `rcot score --fill-missing` makes one")
        return
    print("J&F {JF:.4f}  J {J:.4f}  F {F:.4f}  over {count} expressions".format(**metrics))
    groups = metrics.get("sets") or metrics["kinds"]
    for name, group in groups.items() if len(groups) > 1 else ():
        count = group.get("count", group.get("objects"))
        scores = "J&F {JF:.4f}  J {J:.4f}  F {F:.4f}".format(**group)
        print(f"    {scores[4:]}  {_printable(name)} ({count})")
    if more := _other_figures(metrics, "J", "F", "JF"):
        print("  ".join(more))
    print(f"metrics: {out / 'metrics.json'}")


def _other_figures(metrics: dict[str, Any], *shown: str) -> list[str]:
    figures = {k: v for k, v in metrics.items() if isinstance(v, float) and k not in shown}
    return [f"{name.replace('_acc', '-acc')} {value:.4f}" for name, value in figures.items()]


def _say(message: str) -> None:
    print("rcot:", _printable(message), file=sys.stderr)


def _printable(text: str) -> str:
    """One line, with no control character that a file name or a server could have put in it."""
    return "".join(c if c.isprintable() else " " for c in text)


COMMANDS = {
    "segment": _segment,
    "ask": _ask,
    "eval": _eval,
    "score": _score,
    "check": _check,
    "compare": _compare,
    "view": _view,
    "bench": _bench,
}
