"""The `rcot` command. Heavy imports wait until the arguments have been checked."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import rcot
from rcot.errors import InputError
from rcot.settings import COORDINATES, DATASETS, FRAMES, METHODS, QUALITIES, TIMEOUT, Settings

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
    from rcot.scoring import read_dataset

    options = _options(args) | {"split": args.split, "limit": args.limit}
    read_dataset(args.dataset, args.root, args.split)  # a wrong folder must not cost a download
    metrics = rcot.evaluate(args.dataset, args.root, args.out, policy=_policy(args), **options)
    _report(metrics, args.out)
    if metrics["failed"]:
        _say(f"{metrics['failed']} failed and scored zero; run the command again to retry them")
    return FAILED if metrics["failed"] else OK


def _score(args: argparse.Namespace) -> int:
    metrics = rcot.score(args.dataset, args.root, args.predictions, args.out, split=args.split)
    _report(metrics, args.out)
    if metrics["missing"]:
        _say(f"{metrics['missing']} expressions lack some or all frames, which scored zero")
    return OK


def _options(args: argparse.Namespace) -> dict[str, Any]:
    return vars(Settings(args.method, args.quality, args.tracker, args.frames, args.max_rounds))


def _policy(args: argparse.Namespace) -> Any:
    return rcot.load_policy(args.policy, coordinates=args.coordinates, timeout=args.timeout)


def _report(metrics: dict[str, Any], out: Path) -> None:
    print("J&F {JF:.4f}  J {J:.4f}  F {F:.4f}  over {count} expressions".format(**metrics))
    print(f"metrics: {out / 'metrics.json'}")


def _say(message: str) -> None:
    """One line, with no control character that a file name or a server could have put in it."""
    print("rcot:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rcot", description=rcot.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"rcot {rcot.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, run: Any, purpose: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
        sub.set_defaults(run=run)
        return sub

    segment = command("segment", _segment, "find what a sentence means in a video, and track it")
    segment.add_argument("video", metavar="VIDEO", help="a video file, or a folder of frames")
    segment.add_argument("query", metavar="QUERY", help="what to find, in quotes")
    evaluate = command("eval", _eval, "segment every expression of a dataset, then score")
    score = command("score", _score, "score a folder of predictions")

    for sub in (evaluate, score):
        sub.add_argument("dataset", metavar="DATASET", choices=DATASETS, help=", ".join(DATASETS))
        sub.add_argument("root", metavar="ROOT", help="the dataset's folder")
        sub.add_argument("--split", default="val", metavar="NAME", help="default: %(default)s")
    evaluate.add_argument("--limit", type=int, metavar="N", help="only the first N expressions")
    score.add_argument("predictions", metavar="PREDICTIONS", help="VIDEO/ID/FRAME.png under it")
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
    option("--tracker", Settings.tracker, "a SAM2 hub name or folder", metavar="MODEL")
    option("--frames", Settings.frames, scanned, type=int, metavar="N")
    option("--max-rounds", Settings.max_rounds, "keyframes judged at most", type=int, metavar="N")
    option(
        "--coordinates",
        None,
        "how the VLM writes boxes, if not as its family does",
        choices=COORDINATES,
    )
    option("--timeout", TIMEOUT, "to wait for a served model", type=float, metavar="SECONDS")
