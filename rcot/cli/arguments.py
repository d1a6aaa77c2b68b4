"""What the `rcot` command accepts."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

import rcot
from rcot.runtime.errors import InputError
from rcot.runtime.options import (
    ANSWER_TYPES,
    BENCHES,
    COORDINATES,
    EXPORTS,
    FRAMES,
    PROTOCOL,
    QUALITIES,
    TIMEOUT,
    RunOptions,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="rcot", description=rcot.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"rcot {rcot.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(
        name: str, purpose: str, out: str = "for the results", **more: Any
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        more = {"required": True, "metavar": "DIR", **more}
        sub.add_argument("--out", type=Path, help=out, **more)
        return sub

    segment = command("segment", "find what a sentence means in a video, and track it")
    segment.add_argument("video", metavar="VIDEO", help="a video file, or a folder of frames")
    segment.add_argument("query", nargs="+", metavar="QUERY", help="what to find, each in quotes")
    ask = command("ask", "answer a question about a video", "for the trace", required=False)
    ask.add_argument("video", metavar="VIDEO", help="a video file, or a folder of frames")
    ask.add_argument("question", metavar="QUESTION", help="in quotes")
    purpose = "a possible answer; repeat it for each"
    ask.add_argument("--option", action="append", default=[], metavar="TEXT", help=purpose)
    purpose = "of the answer, if there are no options (default: free-form)"
    ask.add_argument("--type", choices=ANSWER_TYPES, metavar="TYPE", help=purpose)
    evaluate = command("eval", "segment or answer all of a dataset, then score")
    score = command("score", "score anyone's predictions, or pack them for a server")
    overlays = "for the overlays (default: runs/check/DATASET)"
    check = command("check", "read all of a dataset, and report", overlays, required=False)
    compare = command("compare", "compare runs, in tables and a figure")
    train = command("train", "train a model on a dataset, and score it before and after")
    export = command("export", "write masks for other tools", "the file", metavar="FILE")
    view = command("view", "make one HTML page of a trace", "the page", metavar="PAGE.html")
    purpose = "the objects of --truth that are the target (default: all)"
    view.add_argument("--objects", nargs="+", type=int, metavar="ID", help=purpose)
    bench = command("bench", "time rcot against the stock libraries, and compare their results")
    bench.add_argument("--davis", metavar="ROOT", help="real clips (default: drawn ones)")
    purpose = f"any of {', '.join(BENCHES)} (default: all)"
    bench.add_argument("--only", nargs="+", choices=BENCHES, metavar="PART", help=purpose)
    purpose = "a SAM2 hub name or folder (default: %(default)s)"
    bench.add_argument("--tracker", default=RunOptions.tracker, metavar="MODEL", help=purpose)
    purpose = "a Qwen2.5-VL for GRPO, trained with LoRA (default: random weights of nano's size)"
    bench.add_argument("--policy", metavar="MODEL", help=purpose)
    purpose = "a checkout of another version, whose `rcot segment` is timed too"
    bench.add_argument("--against", metavar="FOLDER", help=purpose)
    purpose = "in a clip (default: %(default)s)"
    bench.add_argument("--frames", type=int, default=20, metavar="N", help=purpose)

    for sub in (segment, ask):
        purpose = "of the part to use: seconds, a time such as 1:30, or a frame such as 300f"
        sub.add_argument("--start", metavar="TIME", help=purpose)
        sub.add_argument("--end", metavar="TIME", help="the same; that moment is not included")
    _add_training(train)
    purpose = "a folder that segment or eval wrote"
    export.add_argument("runs", nargs="+", metavar="RUN", help=purpose)
    export.add_argument("--format", choices=EXPORTS, default="coco", help="default: %(default)s")
    export.add_argument("--overwrite", action="store_true", help="replace any file of that name")
    for sub in (evaluate, score, check, train):
        purpose = "such as ref-davis, mevis, revos, nextgqa, custom, custom-qa; or MODULE:BENCHMARK"
        sub.add_argument("dataset", metavar="DATASET", help=purpose)
        sub.add_argument("root", metavar="ROOT", help="the dataset's folder")
        split = "train" if sub is train else "val"
        sub.add_argument("--split", default=split, metavar="NAME", help="default: %(default)s")
    predictions = "a folder with VIDEO/ID/FRAME.png under it, Sa2VA's results.json, or replies"
    score.add_argument("predictions", metavar="PREDICTIONS", help=predictions)
    score.add_argument("--fill-missing", action="store_true", help="submit empty masks for gaps")
    for sub in (evaluate, score):
        purpose = "toolkit scores ref-davis as the DAVIS toolkit does (default: %(default)s)"
        sub.add_argument("--protocol", default=PROTOCOL, metavar="NAME", help=purpose)
        sub.add_argument("--limit", type=int, metavar="N", help="only the first N examples")
        sub.add_argument("--overwrite", action="store_true", help="replace another run in DIR")
    check.add_argument(
        "--against",
        nargs=3,
        action="append",
        default=[],
        metavar=("DATASET", "ROOT", "SPLIT"),
        help="also look for its videos here; may be repeated",
    )
    purpose = "a folder that eval or score wrote; the first is the baseline"
    compare.add_argument("runs", nargs="+", metavar="RUN", help=purpose)
    compare.add_argument("--names", nargs="+", metavar="NAME", help="of the runs, for the tables")
    purpose = "the figure's examples (default: those on which the runs differ most)"
    compare.add_argument("--show", nargs="+", default=[], metavar="VIDEO/ID", help=purpose)
    purpose = "a trace's file, or the folder that segment wrote; several go side by side"
    view.add_argument("traces", nargs="+", metavar="TRACE", help=purpose)
    view.add_argument("--video", metavar="VIDEO", help="the video, if it has moved")
    view.add_argument("--truth", metavar="DIR", help="a true mask for each frame, as PNGs")
    for sub in (segment, ask, evaluate):
        _add_run_options(sub, segments=sub is not ask)
    for sub in (ask, evaluate):
        purpose = (
            "for questions: grpo, videorft, video-thinker, sdrl or MODULE:RECIPE "
            "(default: as it was trained)"
        )
        sub.add_argument("--recipe", metavar="NAME", help=purpose)
    return parser


def _add_training(parser: argparse.ArgumentParser) -> None:
    purpose = "rcot-seg, tracks, grpo, videorft, video-thinker, sdrl or MODULE:RECIPE"
    parser.add_argument("recipe", metavar="RECIPE", help=purpose)
    purpose = "a VLM's hub name or folder, or nano; for tracks, planner or a trained one's folder"
    parser.add_argument("base", metavar="BASE", help=purpose)
    purpose = "the split to score on (default: %(default)s)"
    parser.add_argument("--held-out", default="val", metavar="NAME", help=purpose)
    purpose = "a VLM that writes the traces (default for rcot-seg: templates filled from the masks)"
    parser.add_argument("--teacher", metavar="SPEC", help=purpose)
    purpose = "as in params.yaml, such as sft.steps=200 or grpo=null; may be repeated"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=purpose)
    parser.add_argument("--quality", choices=QUALITIES, help="of the tracking, in scoring")
    parser.add_argument("--tracker", metavar="MODEL", help="as for segment")
    parser.add_argument("--limit", type=int, metavar="N", help="score only the first N examples")
    parser.add_argument("--overwrite", action="store_true", help="replace another run in DIR")


def _add_run_options(parser: argparse.ArgumentParser, segments: bool) -> None:
    def option(flag: str, default: object, purpose: str, **more: Any) -> None:
        shown = "" if default is None else " (default: %(default)s)"
        parser.add_argument(flag, default=default, help=purpose + shown, **more)

    spec = "auto, tracks[:MODEL], detector, a hub name, a folder, URL[#MODEL] or MODULE:FACTORY"
    scanned = f"frames that the policy scans (default: as in its training, or {FRAMES})"
    option("--policy", "auto", spec, metavar="SPEC")
    option("--frames", RunOptions.frames, scanned, type=int, metavar="N")
    option("--timeout", TIMEOUT, "to wait for a served model", type=float, metavar="SECONDS")
    option("--max-new-tokens", None, "in one reply of a VLM", type=int, metavar="N")
    option("--batch", None, "questions that eval puts to a VLM at once", type=int, metavar="N")
    purpose = "a VLM's setting, such as temperature=0.6 or grounding=numbers; may be repeated"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=purpose)
    loops = "rcot-seg (the default), agent-rvos, or " * segments
    option("--method", None, f"the loop to run: {loops}MODULE:FUNCTION", metavar="NAME")
    if not segments:
        return
    option("--quality", None, "default: balanced on a CPU, exact on a GPU", choices=QUALITIES)
    option(
        "--tracker",
        RunOptions.tracker,
        "a SAM2 or SAM3 hub name or folder; sam2:NAME uses Meta's package",
        metavar="MODEL",
    )
    option("--max-rounds", RunOptions.max_rounds, "keyframes judged at most", type=int, metavar="N")
    option(
        "--coordinates",
        None,
        "how the VLM writes boxes, if not as its family does",
        choices=COORDINATES,
    )
    flag, count = {"action": argparse.BooleanOptionalAction}, {"type": int, "metavar": "N"}
    option("--presence", None, "first check that the target is there (on in agent-rvos)", **flag)
    option("--presence-policy", None, "who checks that, if not the policy", metavar="SPEC")
    option(
        "--anchors",
        None,
        "frames to track from (default: 1, or 3 in agent-rvos)",
        **count,
    )
    option(
        "--critic-rounds",
        None,
        "to mend drift (default: 0, or 2 in agent-rvos)",
        **count,
    )
    option("--coarse", None, "another model's masks: a folder, or results.json", metavar="PATH")
