"""The `rcot` command. Heavy imports wait until the arguments have been checked."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rcot
from rcot.cli import report
from rcot.cli.arguments import make_parser
from rcot.cli.report import printable, say
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions

OK, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # an odd file name must not crash a print
    atexit.register(gc.freeze)  # or Python takes two seconds to take torch's modules apart
    try:
        args = make_parser().parse_args(argv)
        return COMMANDS[args.command](args)
    except InputError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    return BAD_INPUT


def _segment(args: argparse.Namespace) -> int:
    from rcot.inference import clean_query
    from rcot.policy import loading_for
    from rcot.result import OUTPUTS
    from rcot.runtime.io import check_out
    from rcot.tracking import load_tracker

    options, queries = _options(args), list(map(clean_query, args.query))
    if queries[1:] and {"the", "a", "an"} & {query.lower() for query in queries}:
        raise InputError("put each query in quotes")
    check_out(args.out, OUTPUTS, inputs=[Path(args.video)])
    video = rcot.Video(args.video, start=args.start, end=args.end)
    with loading_for(video, args.policy) as args.policy:
        options |= _policies(args)
        load_tracker(args.tracker, args.quality)
    result = rcot.segment(video, queries if queries[1:] else queries[0], **options)
    return _conclude(result, args.out)


def _ask(args: argparse.Namespace) -> int:
    from rcot.inference import check_question
    from rcot.result import OUTPUTS
    from rcot.runtime.io import check_out

    check_question(args.question, args.option, args.type)
    if args.out:
        check_out(args.out, OUTPUTS, inputs=[Path(args.video)])
    video = rcot.Video(args.video, start=args.start, end=args.end)
    result = rcot.ask(video, args.question, args.option, type=args.type, **_answerer(args))
    for tag, text in result.trace.answer.sections if result.trace.answer else ():
        print(f"{tag}: {printable(text)}")
    return _conclude(result, args.out)


def _conclude(result: Any, out: Path | None) -> int:
    traces = [each.trace for each in result] if isinstance(result, tuple) else [result.trace]
    if out:
        result.save(out)
    for number, trace in enumerate(traces, 1):
        line = f"{number}. {trace.query}: " * bool(traces[1:]) + trace.summary()
        (say if trace.outcome == "failed" else print)(printable(line))
    if out:
        print(f"trace: {out / 'trace.html'}")
    return FAILED if any(trace.outcome == "failed" for trace in traces) else OK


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
    report.scores(metrics, args.out)
    if metrics.get("bad_items"):
        table = args.out / benchmark.table
        say(f"{metrics['bad_items']} had unusable data and scored zero; {table} has the causes")
    if metrics.get("failed"):
        say(f"{metrics['failed']} failed and scored zero; run the command again to retry them")
    faults = ("missing", "unreadable") if questions else ("failed", "bad_items")
    return FAILED if any(metrics[name] for name in faults) else OK


def _score(args: argparse.Namespace) -> int:
    names = ("split", "protocol", "fill_missing", "limit", "overwrite")
    options = {name: getattr(args, name) for name in names}
    metrics = rcot.score(args.dataset, args.root, args.predictions, args.out, **options)
    report.scores(metrics, args.out)
    if "JF" in metrics and metrics["missing"]:
        fate = "are empty in the submission" if metrics["JF"] is None else "scored zero"
        say(f"{metrics['missing']} expressions lack some or all frames, which {fate}")
    return OK


def _compare(args: argparse.Namespace) -> int:
    if args.names and not len({*args.names}) == len(args.names) == len(args.runs):
        raise InputError(f"--names needs {len(args.runs)} different names, one for each run")
    runs = dict(zip(args.names, args.runs, strict=True)) if args.names else args.runs
    report.comparison(rcot.compare(runs, out=args.out, show=args.show), args.out)
    return OK


def _train(args: argparse.Namespace) -> int:
    from rcot.runtime.config import read_settings

    options = {name: getattr(args, name) for name in ("quality", "tracker", "limit")}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {name: getattr(args, name) for name in ("split", "held_out", "teacher", "overwrite")}
    given = (args.recipe, args.base, args.dataset, args.root, args.out)
    done = rcot.finetune(*given, settings=read_settings(args.set), **options)
    report.comparison(done.comparison, args.out / "comparison")
    print(f"model: {done.model}")
    return OK


def _export(args: argparse.Namespace) -> int:
    rcot.export(args.runs, args.out, args.format, overwrite=args.overwrite)
    print(f"{args.format}: {args.out}")
    return OK


def _check(args: argparse.Namespace) -> int:
    out = args.out or Path("runs", "check", args.dataset.replace(":", "."))
    found = rcot.check(args.dataset, args.root, out, split=args.split, against=args.against)
    for line in (*found.problems, *(f"note: {note}" for note in found.notes)):
        print(printable(line))
    print(f"{found.videos} videos, {found.expressions} expressions, {len(found.problems)} problems")
    for path in found.overlays:
        print(f"overlay: {path}")
    return FAILED if found.problems else OK


def _view(args: argparse.Namespace) -> int:
    from rcot.eval.display import write_page

    given = {name: getattr(args, name) for name in ("video", "truth", "objects")}
    missing = write_page(args.out, args.traces, **given)
    for note in missing:
        say(note)
    print(f"page: {args.out}")
    return OK


def _bench(args: argparse.Namespace) -> int:
    from rcot.cli import bench

    given = (args.out, args.only, args.davis, args.tracker, args.frames, args.policy, args.against)
    rows = bench.run(*given)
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


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    from rcot.runtime.config import read_settings

    named = {name: getattr(args, name) for name in ("timeout", "max_new_tokens", "batch")}
    return {name: v for name, v in named.items() if v is not None} | read_settings(args.set)


def _policies(args: argparse.Namespace) -> dict[str, Any]:
    load = rcot.load_policy
    policy = load(args.policy, **{"coordinates": args.coordinates} | _settings(args))
    checker = args.presence_policy and load(args.presence_policy, timeout=args.timeout)
    return {"policy": policy, "presence_policy": checker or None}


def _answerer(args: argparse.Namespace) -> dict[str, Any]:
    from rcot.policy import load_vlm
    from rcot.recipes import as_loop, as_recipe

    options: dict[str, Any] = {"frames": RunOptions(frames=args.frames).frames}
    options |= {"recipe": args.recipe and as_recipe(args.recipe)}
    options |= {"method": args.method and as_loop(args.method)[1]}
    return options | {"policy": load_vlm(args.policy, **_settings(args))}


COMMANDS = {
    "segment": _segment,
    "ask": _ask,
    "eval": _eval,
    "score": _score,
    "check": _check,
    "compare": _compare,
    "train": _train,
    "export": _export,
    "view": _view,
    "bench": _bench,
}
