"""What the `rcot` command accepts."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

import rcot
from rcot.runtime.errors import InputError
from rcot.runtime.options import (
    ANSWER_TYPES,
    COORDINATES,
    EXPORTS,
    FRAMES,
    PROTOCOL,
    QUALITIES,
    TIMEOUT,
    RunOptions,
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def add(self, name: str, metavar: str | None, purpose: str, **more: Any) -> None:
        """An argument that takes a value. Its help ends with any default."""
        if more.get("default") not in (None, []):
            purpose += " (default: %(default)s)"
        self.add_argument(name, metavar=metavar, help=purpose, **more)

    def repeated(self, name: str, metavar: Any, purpose: str, **more: Any) -> None:
        self.add(name, metavar, f"{purpose}; may be repeated", action="append", default=[], **more)

    def flag(self, name: str, purpose: str) -> None:
        self.add_argument(name, action="store_true", help=purpose)


def make_parser() -> Parser:
    parser = Parser(prog="rcot", description=rcot.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"rcot {rcot.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, add_arguments, purpose in (
        ("segment", _segment, "find what a sentence means in a video, and track it"),
        ("runner-up", _runner_up, "track a result's second choice in place of its first"),
        ("ask", _ask, "answer a question about a video"),
        ("eval", _eval, "segment or answer all of a dataset, then score"),
        ("score", _score, "score anyone's predictions, or pack them for a server"),
        ("check", _check, "read all of a dataset, and report"),
        ("compare", _compare, "compare runs, in tables and a figure"),
        ("train", _train, "train a model on a dataset, and score it before and after"),
        ("export", _export, "write masks for other tools"),
        ("view", _view, "make one HTML page of a trace"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        add_arguments(command)
    return parser


def _segment(parser: Parser) -> None:
    _add_video(parser)
    # With nargs="*", argparse would refuse a query that comes after an option.
    query = parser.add_argument("query", metavar="QUERY", nargs="+", default=[])
    query.help = "what to find, each in quotes; not needed with --queries or --interactive"
    query.required = False
    parser.add("--queries", "FILE", "a query on each line, or a CSV's query column", type=Path)
    parser.flag("--interactive", "answer queries as you type them, and add each to DIR")
    parser.add("--plan", "PLAN", "for the tracks policy, in place of the plan that it printed")
    _add_out(parser, "another run in DIR, or corrections")
    _add_encoding(parser)
    _add_policy(parser)
    _add_segmenting(parser)


def _runner_up(parser: Parser) -> None:
    parser.add("run", "RUN", "a folder that segment wrote", type=Path)
    parser.add("--query", "N", "which of its queries, if it has several", type=int)
    parser.add("--out", "DIR", "for the results (default: RUN itself)", type=Path)
    parser.flag("--overwrite", "replace another run in DIR")
    parser.add("--video", "VIDEO", "the video, if it has moved")


def _ask(parser: Parser) -> None:
    _add_video(parser)
    parser.add("question", "QUESTION", "in quotes")
    parser.add("--out", "DIR", "for the trace", type=Path)
    parser.flag("--overwrite", "replace another run in DIR")
    parser.repeated("--option", "TEXT", "a possible answer")
    parser.add(
        "--type",
        "TYPE",
        "of the answer, if there are no options (default: free-form)",
        choices=ANSWER_TYPES,
    )
    _add_policy(parser)
    parser.add("--method", "NAME", "the loop to run: MODULE:FUNCTION")
    _add_recipe(parser)


def _eval(parser: Parser) -> None:
    _add_dataset(parser, split="val")
    _add_out(parser)
    _add_scoring(parser)
    _add_policy(parser)
    _add_segmenting(parser)
    _add_recipe(parser)


def _score(parser: Parser) -> None:
    _add_dataset(parser, split="val")
    parser.add(
        "predictions",
        "PREDICTIONS",
        "a folder with VIDEO/ID/FRAME.png under it, Sa2VA's results.json, or replies",
    )
    _add_out(parser)
    _add_scoring(parser)
    parser.flag("--fill-missing", "take empty masks for gaps, and for rows that have changed")
    parser.add("--reply-key", "NAME", "the field that holds the model's reply")


def _check(parser: Parser) -> None:
    _add_dataset(parser, split="val")
    parser.add("--out", "DIR", "for the overlays (default: runs/check/DATASET)", type=Path)
    parser.flag("--overwrite", "replace another run's overlays")
    parser.repeated(
        "--against", ("DATASET", "ROOT", "SPLIT"), "also look for its videos here", nargs=3
    )


def _compare(parser: Parser) -> None:
    parser.add(
        "runs", "RUN", "a folder that eval or score wrote; the first is the baseline", nargs="+"
    )
    _add_out(parser, "another comparison in DIR")
    parser.add("--names", "NAME", "of the runs, for the tables", nargs="+")
    parser.add(
        "--show",
        "VIDEO/ID",
        "the figure's examples (default: those on which the runs differ most)",
        nargs="+",
        default=[],
    )
    _add_encoding(parser)


def _train(parser: Parser) -> None:
    parser.add(
        "recipe", "RECIPE", "rcot-seg, tracks, grpo, videorft, video-thinker, sdrl or MODULE:RECIPE"
    )
    parser.add(
        "base",
        "BASE",
        "a VLM's hub name or folder, or nano; for tracks, planner or a trained one's folder",
    )
    _add_dataset(parser, split="train")
    _add_out(parser)
    parser.add("--held-out", "NAME", "the split to score on", default="val")
    parser.add(
        "--teacher",
        "SPEC",
        "a VLM that writes the traces (default for rcot-seg: templates filled from the masks)",
    )
    parser.repeated("--set", "KEY=VALUE", "as in params.yaml, such as sft.steps=200 or grpo=null")
    parser.add("--quality", None, "of the tracking, in scoring", choices=QUALITIES)
    parser.add("--tracker", "MODEL", "as for segment")
    parser.add("--limit", "N", "score only the first N examples", type=int)


def _export(parser: Parser) -> None:
    parser.add("runs", "RUN", "a folder that segment or eval wrote", nargs="+")
    parser.add("--out", "FILE", "the file", type=Path, required=True)
    parser.flag("--overwrite", "replace any file of that name")
    parser.add("--format", None, "of the file", choices=EXPORTS, default="coco")


def _view(parser: Parser) -> None:
    parser.add(
        "traces",
        "TRACE",
        "a trace's file, or the folder that segment wrote; several go side by side",
        nargs="+",
    )
    parser.add("--out", "PAGE.html", "the page", type=Path, required=True)
    parser.flag("--overwrite", "replace any file of that name")
    parser.add("--video", "VIDEO", "the video, if it has moved")
    parser.add("--truth", "DIR", "a true mask for each frame, as PNGs")
    parser.add(
        "--objects",
        "ID",
        "those of --truth that are the target (default: all)",
        nargs="+",
        type=int,
    )
    _add_encoding(parser)


def _add_out(parser: Parser, replaced: str = "another run in DIR") -> None:
    parser.add("--out", "DIR", "for the results", type=Path, required=True)
    parser.flag("--overwrite", f"replace {replaced}")


def _add_encoding(parser: Parser) -> None:
    parser.add("--encoding", "NAME", "of text files that are not UTF-8, such as cp1252")


def _add_video(parser: Parser) -> None:
    parser.add("video", "VIDEO", "a video file, or a folder of frames")
    parser.add(
        "--start",
        "TIME",
        "of the part to use: seconds, a time such as 1:30, or a frame such as 300f",
    )
    parser.add("--end", "TIME", "the same; that moment is not included")


def _add_dataset(parser: Parser, split: str) -> None:
    parser.add(
        "dataset",
        "DATASET",
        "such as ref-davis, mevis, revos, nextgqa, custom, custom-qa; or MODULE:BENCHMARK",
    )
    parser.add("root", "ROOT", "the dataset's folder")
    parser.add("--split", "NAME", "of the dataset", default=split)
    _add_encoding(parser)


def _add_scoring(parser: Parser) -> None:
    parser.add(
        "--protocol", "NAME", "toolkit scores ref-davis as the DAVIS toolkit does", default=PROTOCOL
    )
    parser.add("--limit", "N", "only the first N examples", type=int)


def _add_recipe(parser: Parser) -> None:
    parser.add(
        "--recipe",
        "NAME",
        "for questions: grpo, videorft, video-thinker, sdrl or MODULE:RECIPE "
        "(default: as it was trained)",
    )


def _add_policy(parser: Parser) -> None:
    parser.add(
        "--policy",
        "SPEC",
        "auto, tracks[:MODEL], a hub name, a folder, URL[#MODEL] or MODULE:FACTORY",
        default="auto",
    )
    parser.add(
        "--frames",
        "N",
        f"frames that the policy scans (default: as in its training, or {FRAMES})",
        type=int,
    )
    parser.add("--timeout", "SECONDS", "to wait for a served model", type=float, default=TIMEOUT)
    parser.add("--max-new-tokens", "N", "in one reply of a VLM", type=int)
    parser.add("--batch", "N", "questions that eval puts to a VLM at once", type=int)
    parser.repeated(
        "--set", "KEY=VALUE", "a VLM's setting, such as temperature=0.6 or grounding=numbers"
    )


def _add_segmenting(parser: Parser) -> None:
    parser.add(
        "--method",
        "NAME",
        "the loop to run: rcot-seg (the default), agent-rvos, or MODULE:FUNCTION",
    )
    parser.add("--quality", None, "default: balanced on a CPU, exact on a GPU", choices=QUALITIES)
    parser.add(
        "--tracker",
        "MODEL",
        "a SAM2 or SAM3 hub name or folder; sam2:NAME uses Meta's package",
        default=RunOptions.tracker,
    )
    parser.add(
        "--max-rounds", "N", "keyframes judged at most", type=int, default=RunOptions.max_rounds
    )
    parser.add(
        "--coordinates",
        None,
        "how the VLM writes boxes, if not as its family does",
        choices=COORDINATES,
    )
    parser.add_argument(
        "--presence",
        action=argparse.BooleanOptionalAction,
        help="first check that the target is there (on in agent-rvos)",
    )
    parser.add("--presence-policy", "SPEC", "who checks that, if not the policy")
    parser.add("--anchors", "N", "frames to track from (default: 1, or 3 in agent-rvos)", type=int)
    parser.add("--critic-rounds", "N", "to mend drift (default: 0, or 2 in agent-rvos)", type=int)
    parser.add("--coarse", "PATH", "another model's masks: a folder, or results.json")
