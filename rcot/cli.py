"""The `rcot` command. Heavy imports wait until the arguments have been checked."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import rcot
from rcot.errors import InputError
from rcot.settings import (
    COORDINATES,
    DATASETS,
    FRAMES,
    METHODS,
    PROTOCOLS,
    QUALITIES,
    TIMEOUT,
    Settings,
)

OK, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # an odd file name must not crash a print
    try:
        args = _parser().parse_args(argv)
        return int(args.run(args))
    except InputError as error:
        _say(str(error))
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    return BAD_INPUT


def _segment(args: argparse.Namespace) -> int:
    from rcot.files import check_out
    from rcot.inference import OUTPUTS, clean_query

    options, query = _options(args), clean_query(args.query)
    check_out(args.out, OUTPUTS, inputs=[Path(args.video)])
    result = rcot.segment(rcot.Video(args.video), query, policy=_policy(args), **options)
    result.save(args.out)
    trace = result.trace
    if trace.outcome == "failed":
        _say(trace.summary())
    else:
        print(trace.summary())
    print(f"trace: {args.out / 'trace.html'}")
    return FAILED if trace.outcome == "failed" else OK


def _eval(args: argparse.Namespace) -> int:
    from rcot import team
    from rcot.evaluation import check_request

    request = {"split": args.split, "limit": args.limit, "protocol": args.protocol}
    options = _options(args) | request
    check_request(args.dataset, args.root, args.out, **request)  # before any download
    metrics = rcot.evaluate(args.dataset, args.root, args.out, policy=_policy(args), **options)
    if team.rank():
        return OK
    _report(metrics, args.out)
    if metrics["bad_items"]:
        table = args.out / "expressions.csv"
        _say(f"{metrics['bad_items']} had unusable data and scored zero; {table} has the causes")
    if metrics["failed"]:
        _say(f"{metrics['failed']} failed and scored zero; run the command again to retry them")
    return FAILED if metrics["failed"] or metrics["bad_items"] else OK


def _score(args: argparse.Namespace) -> int:
    options = {"split": args.split, "protocol": args.protocol, "fill_missing": args.fill_missing}
    metrics = rcot.score(args.dataset, args.root, args.predictions, args.out, **options)
    _report(metrics, args.out)
    if metrics["missing"]:
        fate = "are empty in the submission" if metrics["JF"] is None else "scored zero"
        _say(f"{metrics['missing']} expressions lack some or all frames, which {fate}")
    return OK


def _compare(args: argparse.Namespace) -> int:
    result = rcot.compare(args.first, args.second, args.out)
    print(
        "J&F {first:.4f} to {second:.4f}: {gain:+.4f} (95% interval {interval[0]:+.4f} to "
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
    out = args.out or Path("runs", "check", args.dataset)
    found = rcot.check(args.dataset, args.root, out, split=args.split, against=args.against)
    for line in (*found.problems, *(f"note: {note}" for note in found.notes)):
        print(_printable(line))
    print(f"{found.videos} videos, {found.expressions} expressions, {len(found.problems)} problems")
    for path in found.overlays:
        print(f"overlay: {path}")
    return FAILED if found.problems else OK


def _view(args: argparse.Namespace) -> int:
    from rcot.render.display import write_page

    missing = write_page(args.out, args.traces, video=args.video, truth=args.truth)
    for note in missing:
        _say(note)
    print(f"page: {args.out}")
    return OK


def _options(args: argparse.Namespace) -> dict[str, Any]:
    return vars(Settings(args.method, args.quality, args.tracker, args.frames, args.max_rounds))


def _policy(args: argparse.Namespace) -> Any:
    return rcot.load_policy(args.policy, coordinates=args.coordinates, timeout=args.timeout)


def _report(metrics: dict[str, Any], out: Path) -> None:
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
    if more := [f"{key} {metrics[key]:.4f}" for key in ("R", "N_acc", "T_acc") if key in metrics]:
        print("  ".join(more).replace("_", "-"))
    print(f"metrics: {out / 'metrics.json'}")


def _say(message: str) -> None:
    print("rcot:", _printable(message), file=sys.stderr)


def _printable(text: str) -> str:
    """One line, with no control character that a file name or a server could have put in it."""
    return "".join(c if c.isprintable() else " " for c in text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rcot", description=rcot.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"rcot {rcot.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(
        name: str, run: Any, purpose: str, out: str = "for the results", **more: Any
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        more = {"required": True, "metavar": "DIR", **more}
        sub.add_argument("--out", type=Path, help=out, **more)
        sub.set_defaults(run=run)
        return sub

    segment = command("segment", _segment, "find what a sentence means in a video, and track it")
    segment.add_argument("video", metavar="VIDEO", help="a video file, or a folder of frames")
    segment.add_argument("query", metavar="QUERY", help="what to find, in quotes")
    evaluate = command("eval", _eval, "segment every expression of a dataset, then score")
    score = command("score", _score, "score anyone's predictions, or pack them for a server")
    overlays = "for the overlays (default: runs/check/DATASET)"
    check = command("check", _check, "read all of a dataset, and report", overlays, required=False)
    compare = command("compare", _compare, "compare two runs, expression by expression")
    view = command("view", _view, "make one HTML page of a trace", "the page", metavar="PAGE.html")

    for sub in (evaluate, score, check):
        sub.add_argument("dataset", metavar="DATASET", choices=DATASETS, help=", ".join(DATASETS))
        sub.add_argument("root", metavar="ROOT", help="the dataset's folder")
        sub.add_argument("--split", default="val", metavar="NAME", help="default: %(default)s")
    evaluate.add_argument("--limit", type=int, metavar="N", help="only the first N expressions")
    predictions = "a folder with VIDEO/ID/FRAME.png under it, or Sa2VA's results.json"
    score.add_argument("predictions", metavar="PREDICTIONS", help=predictions)
    score.add_argument("--fill-missing", action="store_true", help="submit empty masks for gaps")
    for sub in (evaluate, score):
        purpose = "toolkit scores ref-davis as the DAVIS toolkit does (default: %(default)s)"
        sub.add_argument("--protocol", default=PROTOCOLS[0], choices=PROTOCOLS, help=purpose)
    check.add_argument(
        "--against",
        nargs=3,
        action="append",
        default=[],
        metavar=("DATASET", "ROOT", "SPLIT"),
        help="also look for its videos here; may be repeated",
    )
    for name in ("first", "second"):
        compare.add_argument(name, metavar=name.upper(), help="a folder that eval or score wrote")
    purpose = "a trace's file, or the folder that segment wrote; several go side by side"
    view.add_argument("traces", nargs="+", metavar="TRACE", help=purpose)
    view.add_argument("--video", metavar="VIDEO", help="the video, if it has moved")
    view.add_argument("--truth", metavar="DIR", help="a true mask for each frame, as PNGs")
    for sub in (segment, evaluate):
        _add_run_options(sub)
    return parser


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    def option(flag: str, default: object, purpose: str, **more: Any) -> None:
        shown = "" if default is None else " (default: %(default)s)"
        parser.add_argument(flag, default=default, help=purpose + shown, **more)

    spec = "auto, detector, a hub name, a checkpoint or adapter folder, or a URL[#MODEL]"
    scanned = f"frames that the policy scans (default: as in its training, or {FRAMES})"
    option("--method", Settings.method, "the paper's loop to run", choices=METHODS)
    option("--policy", "auto", spec, metavar="SPEC")
    option("--quality", None, "default: balanced on a CPU, exact on a GPU", choices=QUALITIES)
    option(
        "--tracker",
        Settings.tracker,
        "a SAM2 hub name or folder; sam2:NAME uses Meta's package",
        metavar="MODEL",
    )
    option("--frames", Settings.frames, scanned, type=int, metavar="N")
    option("--max-rounds", Settings.max_rounds, "keyframes judged at most", type=int, metavar="N")
    option(
        "--coordinates",
        None,
        "how the VLM writes boxes, if not as its family does",
        choices=COORDINATES,
    )
    option("--timeout", TIMEOUT, "to wait for a served model", type=float, metavar="SECONDS")
