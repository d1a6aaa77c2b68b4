"""The `rcot` command. Heavy imports wait until the arguments have been checked."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rcot
from rcot.cli import report
from rcot.cli.arguments import make_parser
from rcot.cli.report import printable, say
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions

if TYPE_CHECKING:
    from rcot.video import Video

OK = 0
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # an odd file name must not crash a print
    atexit.register(_skip_tidying)
    try:
        args = make_parser().parse_args(argv)
        from rcot.data.text import text_encoding

        with text_encoding(getattr(args, "encoding", None)):
            return COMMANDS[args.command](args)
    except InputError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    return BAD_INPUT


def _skip_tidying() -> None:
    """Python takes two seconds to take torch's modules apart. Triton complains if it does not."""
    if "triton" not in sys.modules:
        gc.freeze()


def _segment(args: argparse.Namespace) -> int:
    from rcot.inference import Segmenter, check_runs_plan, clean_plan, clean_queries
    from rcot.policy import settled
    from rcot.result.folder import ResultFolder

    options = _options(args)
    queries = [] if args.interactive else clean_queries(_given_queries(args))
    if args.interactive and (args.query or args.queries or args.plan is not None):
        raise InputError("with --interactive, type the queries and any plans at the prompt")
    plan = clean_plan(args.plan, len(queries))
    video = rcot.Video(args.video, start=args.start, end=args.end)
    coarse = options.pop("coarse")
    inputs = _coarse_inputs(coarse, video, queries)
    if args.queries:
        inputs.append(args.queries)
    folder = ResultFolder(args.out, video, args.overwrite, inputs)
    if args.interactive:  # the results that are there will stay, so they must be of this video
        folder.check([replace(trace, video=video.info) for trace in folder.traces()])
    else:
        blank = rcot.Trace(query="", outcome="found", video=video.info, settings={"plan": plan})
        folder.check([replace(blank, query=query) for query in queries])
    args.policy = settled(args.policy)
    check_runs_plan(args.policy, plan)
    with _collecting_seldom():
        options |= _policies(args)
        segmenter = Segmenter(**options)
    if args.interactive:
        return _answer_as_typed(video, options | {"coarse": coarse}, args)
    # Only now are all the settings known, and still no work has been done.
    folder.refuse_loss([segmenter.planned(video, query, bool(coarse), plan) for query in queries])
    asked = queries if len(queries) > 1 else queries[0]
    result = rcot.segment(video, asked, plan=plan, coarse=coarse, **options)
    return _conclude(result, args.out, args.overwrite)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Importing torch and transformers makes millions of objects, and hardly any garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _given_queries(args: argparse.Namespace) -> list[str]:
    """Those on the command line, and then those in the file."""
    from rcot.cli.queries import read_queries

    if len(args.query) > 1 and any(query.lower() in ("the", "a", "an") for query in args.query):
        raise InputError("put each query in quotes")
    if args.queries:
        return [*args.query, *read_queries(args.queries)]
    if not args.query:
        raise InputError("give a QUERY, or --queries FILE, or --interactive")
    return list(args.query)


def _answer_as_typed(video: "Video", options: dict[str, Any], args: argparse.Namespace) -> int:
    """Add each typed query's result to the folder at once. A bad line does not end the run."""
    from rcot.cli.queries import typed_queries
    from rcot.video.masks import MAX_TARGETS

    status = OK
    overwrite = args.overwrite
    with rcot.encode_once(video):
        for query, plan in typed_queries():
            # The folder is read each time, as another command may have corrected a result in it.
            has_results = not overwrite and (args.out / "trace.json").exists()
            earlier = _each(rcot.Result.load(args.out, video=video)) if has_results else ()
            if len(earlier) >= MAX_TARGETS:
                raise InputError(f"{args.out} holds {MAX_TARGETS} queries, which is the limit")
            try:
                result = rcot.segment(video, query, plan=plan, **options)
            except InputError as error:
                say(str(error))
                status = BAD_INPUT
                continue
            results = rcot.ResultSet([*earlier, result])
            status = max(status, _conclude(results, args.out, overwrite, new=[len(results)]))
            overwrite = False
    return status


def _runner_up(args: argparse.Namespace) -> int:
    loaded = rcot.Result.load(args.run, video=args.video)
    results = list(_each(loaded))
    if args.query is None and len(results) > 1:
        raise InputError(f"{args.run} holds {len(results)} queries; say which, as in --query 1")
    number = 1 if args.query is None else args.query
    if not 1 <= number <= len(results):
        raise InputError(f"{args.run} has no query {number}; it holds {len(results)}")
    if args.out is None and not args.run.expanduser().is_dir():
        raise InputError(f"{args.run} is not a folder that segment wrote, so give --out")
    results[number - 1] = results[number - 1].with_runner_up()
    taken = rcot.ResultSet(results) if len(results) > 1 else results[0]
    return _conclude(taken, args.out or args.run, args.overwrite, new=[number])


def _coarse_inputs(coarse: str | None, video: "Video", queries: Sequence[str]) -> list[Path]:
    """What `--coarse` reads. A track that does not fit is refused here, before any download."""
    from rcot.data.predictions import open_coarse

    if coarse is None:
        return []
    for query in queries:
        open_coarse(coarse, video, query)
    path = Path(coarse).expanduser()
    return [path / "masks" if (path / "masks").is_dir() else path]


def _ask(args: argparse.Namespace) -> int:
    from rcot.inference import check_question
    from rcot.result.folder import ResultFolder

    question, options = check_question(args.question, args.option, args.type)
    video = rcot.Video(args.video, start=args.start, end=args.end)
    if args.out:
        planned = rcot.Trace(query=question, outcome="answered", video=video.info, options=options)
        ResultFolder(args.out, video, args.overwrite).check([planned])
    result = rcot.ask(video, args.question, args.option, type=args.type, **_answerer(args))
    if result.trace.answer:
        for tag, text in result.trace.answer.sections:
            print(f"{tag}: {printable(text)}")
    return _conclude(result, args.out, args.overwrite)


def _conclude(result: Any, out: Path | None, overwrite: bool, new: Sequence[int] = ()) -> int:
    """Save the results, and report on those with the `new` numbers, or else on all."""
    traces = [each.trace for each in _each(result)]
    numbers = new or range(1, len(traces) + 1)
    report.plans(traces, numbers)
    saved_in = None
    try:
        if out:
            result.save(out, overwrite=overwrite)
            saved_in = out
            print(f"trace: {out / 'trace.html'}")
    finally:  # the outcome is worth knowing even if it cannot be saved
        report.outcomes(traces, numbers, saved_in)
    return FAILED if any(traces[number - 1].outcome == "failed" for number in numbers) else OK


def _each(result: Any) -> tuple[Any, ...]:
    """The results of a `ResultSet`, or a `Result` alone."""
    return result if isinstance(result, tuple) else (result,)


def _eval(args: argparse.Namespace) -> int:
    from rcot.eval.evaluation import check_request
    from rcot.eval.registry import as_benchmark
    from rcot.runtime.distributed import rank

    benchmark = as_benchmark(args.dataset)
    questions = benchmark.noun == "questions"
    if questions:
        _refuse_mask_options(args)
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
        table = args.out / metrics.get("folder", "") / benchmark.table
        say(f"{metrics['bad_items']} had unusable data and scored zero; {table} has the causes")
    if metrics.get("failed"):
        say(f"{metrics['failed']} failed and scored zero; run the command again to retry them")
    faults = ("missing", "unreadable") if questions else ("failed", "bad_items")
    return FAILED if any(metrics[name] for name in faults) else OK


def _refuse_mask_options(args: argparse.Namespace) -> None:
    names = {*vars(RunOptions()), "coarse", "presence_policy"} - {"frames", "method"}
    for name in sorted(names):
        if getattr(args, name) != getattr(RunOptions, name, None):
            raise InputError(f"--{name.replace('_', '-')} is not for a set of questions")


def _score(args: argparse.Namespace) -> int:
    names = ("split", "protocol", "fill_missing", "limit", "overwrite", "reply_key")
    options = {name: getattr(args, name) for name in names}
    metrics = rcot.score(args.dataset, args.root, args.predictions, args.out, **options)
    report.scores(metrics, args.out)
    if "JF" in metrics and metrics["missing"]:
        fate = "are empty in the submission" if metrics["JF"] is None else "scored zero"
        say(f"{metrics['missing']} expressions lack some or all frames, which {fate}")
    return OK


def _compare(args: argparse.Namespace) -> int:
    runs = args.runs
    if args.names:
        runs = dict(zip(args.names, args.runs, strict=False))
        if len(args.names) != len(args.runs) or len(runs) != len(args.runs):
            raise InputError(f"--names needs {len(args.runs)} different names, one for each run")
    compared = rcot.compare(runs, out=args.out, show=args.show, overwrite=args.overwrite)
    report.comparison(compared, args.out)
    return OK


def _train(args: argparse.Namespace) -> int:
    from rcot.runtime.config import read_settings

    options = {name: getattr(args, name) for name in ("quality", "tracker", "limit")}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {name: getattr(args, name) for name in ("split", "held_out", "teacher", "overwrite")}
    given = (args.recipe, args.base, args.dataset, args.root, args.out)
    done = rcot.finetune(*given, settings=read_settings(args.set), **options)
    report.comparison(done.comparison, args.out / "comparison")
    for cause in done.skipped:
        print(f"skipped: {printable(cause)}")
    print(f"model: {done.model}")
    return OK


def _export(args: argparse.Namespace) -> int:
    rcot.export(args.runs, args.out, args.format, overwrite=args.overwrite)
    print(f"{args.format}: {args.out}")
    return OK


def _check(args: argparse.Namespace) -> int:
    out = args.out or Path("runs", "check", args.dataset.replace(":", "."))
    options = {"split": args.split, "against": args.against, "overwrite": args.overwrite}
    findings = rcot.check(args.dataset, args.root, out, **options)
    for problem in findings.problems:
        print(printable(problem))
    for note in findings.notes:
        print(f"note: {printable(note)}")
    print(
        f"{findings.videos} videos, {findings.expressions} expressions, "
        f"{len(findings.problems)} problems"
    )
    for path in findings.overlays:
        print(f"overlay: {path}")
    return FAILED if findings.problems else OK


def _view(args: argparse.Namespace) -> int:
    from rcot.eval.display import write_page

    given = {name: getattr(args, name) for name in ("video", "truth", "objects")}
    missing = write_page(args.out, args.traces, args.overwrite, **given)
    for note in missing:
        say(note)
    print(f"page: {args.out}")
    return OK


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
    policy = rcot.load_policy(args.policy, **{"coordinates": args.coordinates} | _settings(args))
    checker = None
    if args.presence_policy:
        checker = rcot.load_policy(args.presence_policy, timeout=args.timeout)
    return {"policy": policy, "presence_policy": checker}


def _answerer(args: argparse.Namespace) -> dict[str, Any]:
    """The model comes last, so that a wrong option costs no download."""
    from rcot.policy import load_vlm
    from rcot.recipes import as_loop, as_recipe

    return {
        "frames": RunOptions(frames=args.frames).frames,
        "recipe": as_recipe(args.recipe) if args.recipe else None,
        "method": as_loop(args.method)[1] if args.method else None,
        "policy": load_vlm(args.policy, **_settings(args)),
    }


COMMANDS = {
    "segment": _segment,
    "runner-up": _runner_up,
    "ask": _ask,
    "eval": _eval,
    "score": _score,
    "check": _check,
    "compare": _compare,
    "train": _train,
    "export": _export,
    "view": _view,
}
