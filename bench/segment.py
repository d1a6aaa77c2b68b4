"""`rcot segment` as a whole process: a first query, and a further one."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
from huggingface_hub.constants import HF_HOME

from bench.cases import find_cases
from bench.clips import Work
from bench.timing import Row, timed
from rcot.data.demo import write_demo_clip
from rcot.result import Result
from rcot.runtime.cache import MEGABYTES
from rcot.runtime.errors import InputError
from rcot.runtime.int8 import OPENVINO, TORCH, pick_runtime

COST = 0.005  # the J&F that rcot may lose against the baseline
WARM_UP = ("the cup", "the giraffe")  # the second is absent, so it needs every model
Figures = dict[str, dict[str, float]]  # by what was measured, and then by video


def measure(work: Work) -> list[Row]:
    sides = {"rcot": Path(__file__).parents[1]}
    if work.baseline:
        sides["baseline"] = work.baseline
    figures: Figures = defaultdict(dict)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        demo = write_demo_clip(root / "demo.mp4")
        for side, checkout in sides.items():  # to download and convert
            for query in WARM_UP:
                _segment(checkout, work, demo, query, root / side)

        for case in find_cases(work, demo):
            video = case.save(root)
            for side, checkout in sides.items():
                _, seconds = timed(_segment, checkout, work, video, case.query, root / side)
                figures[f"{side} first"][video.name] = seconds
                if case.clip.truth.size:
                    masks = Result.load(root / side / "out").masks  # type: ignore[union-attr]
                    figures[f"{side} JF"][video.name] = case.clip.score(np.stack(list(masks)) > 0)
                further = case.other or case.reworded
                _, seconds = timed(_segment, checkout, work, video, further, root / side)
                figures[f"{side} further"][video.name] = seconds
    return _rows(figures)


def _segment(checkout: Path, work: Work, video: Path, query: str, folder: Path) -> None:
    """Run that checkout's command. The models are the usual ones, but the cache is `folder`'s."""
    env = os.environ | {
        "HF_HOME": HF_HOME,
        "XDG_CACHE_HOME": str(folder / "cache"),
        "RCOT_CACHE_MB": str(MEGABYTES),
    }
    if checkout == work.baseline:  # or each side would replace the other's converted models
        env["HF_ASSETS_CACHE"] = str(work.out.absolute() / "baseline")
        if pick_runtime() != OPENVINO:  # it cannot tell that the instructions are capped
            env["RCOT_RUNTIME"] = TORCH
    tracker = os.path.abspath(work.tracker) if os.path.isdir(work.tracker) else work.tracker
    command = [sys.executable, "-m", "rcot", "segment", str(video), query, "--tracker", tracker]
    command += ["--out", str(folder / "out")]
    if (folder / "out").exists():  # an earlier rcot has no --overwrite
        shutil.rmtree(folder / "out")
    done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"rcot segment failed on {query!r}: {done.stderr.strip()[-300:]}")


def _rows(figures: Figures) -> list[Row]:
    mean = {name: fmean(by_video.values()) for name, by_video in figures.items()}
    peer = "the baseline" if "baseline first" in mean else "none"
    said = ""
    agrees = None
    if "rcot JF" in mean:
        said = f"J&F {mean['rcot JF']:.3f}"
    if "baseline JF" in mean:
        said += f" against {mean['baseline JF']:.3f}"
        agrees = mean["rcot JF"] >= mean["baseline JF"] - COST

    first = mean["rcot first"], mean.get("baseline first")
    further = mean["rcot further"], mean.get("baseline further")
    return [
        Row("rcot segment", peer, said, *first, aim=2, agrees=agrees, details=dict(figures)),
        Row("A further query, from a new process", peer, "", *further, aim=3),
    ]
