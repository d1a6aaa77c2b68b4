"""rcot and the stock libraries in turn, on the same input and device."""

import importlib
import os
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import torch

from bench.clips import Work, find_clips
from bench.timing import Row
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError, require
from rcot.runtime.int8 import pick_runtime
from rcot.runtime.io import write_json
from rcot.runtime.options import check_least
from rcot.runtime.output import Output

FILE = "bench.json"
PARTS = (
    "segment",
    "session",
    "tracking",
    "objects",
    "queries",
    "length",
    "grpo",
    "scores",
    "startup",
)


def run(
    out: Path,
    parts: Sequence[str],
    davis: str | None,
    tracker: str,
    frames: int,
    policy: str | None = None,
    baseline: Path | None = None,
) -> list[Row]:
    """The file is rewritten after each part, so a stopped run keeps what it has measured."""
    check_least("frames", frames, 2)
    if baseline and not (baseline / "rcot" / "__main__.py").is_file():
        raise InputError(f"{baseline} is not a checkout of rcot")
    output = Output(out, [FILE])
    output.check()
    if "grpo" in parts:
        require("train", "trl", "datasets")
    modules = {name: importlib.import_module(f"bench.{name}") for name in parts}
    work = Work(find_clips(davis, frames), tracker, out, policy, davis, baseline)
    device = pick_device()
    rows: list[Row] = []
    about = {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else str(device),
        "processor": torch.cpu.get_capabilities()["cpu_name"],
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "runtime": pick_runtime(),
        "threads": torch.get_num_threads(),
        "versions": {name: version(name) for name in ("rcot", "torch", "transformers")},
        "tracker": Path(tracker).name if os.path.isdir(tracker) else tracker,
        "policy": Path(policy).name if policy and os.path.isdir(policy) else policy,
        "clips": [clip.name for clip in work.clips],
        "frames": frames,
    }
    for name, module in modules.items():
        print(f"measuring {name}", flush=True)
        with mock.patch.dict(os.environ, RCOT_CACHE_MB="0"):  # or masks would only be read back
            rows += module.measure(work)
        done = [asdict(row) | {"ratio": row.ratio} for row in rows]
        with output.replacing() as staging:
            write_json(staging / FILE, about | {"rows": done})
    return rows


def table(rows: Sequence[Row]) -> str:
    lines = [["Work", "Peer", "rcot, s", "Peer, s", "Times as fast", "Aim", "Results"], ["---"] * 7]
    for row in rows:
        figures = (
            f"{x:.3g}" if x else "" for x in (row.seconds, row.peer_seconds, row.ratio, row.aim)
        )
        results = ("DISAGREE: " if row.agrees is False else "") + row.results
        lines.append([row.work, row.peer, *figures, results])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
