"""`rcot segment` as a whole process: a first query, a further one, and another version's first."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from huggingface_hub.constants import HF_HOME
from PIL import Image

from rcot.cli.bench.clips import SIZE, USUAL, Clip, Work
from rcot.cli.bench.timing import Row, timed
from rcot.data.demo import write_demo_clip
from rcot.eval.registry import BENCHMARKS
from rcot.runtime.errors import InputError
from rcot.trace import Trace
from rcot.video import Played, Video

VIDEOS = 3


def measure(work: Work) -> list[Row]:
    seconds, scores = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        # The models are the usual ones, but no earlier run's tracks may be found.
        env = os.environ | {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(root / "cache")}

        def run(video: Path, query: str, version: str | None = None) -> None:
            command = [sys.executable, "-m", "rcot", "segment", str(video), query]
            command += ["--tracker", work.tracker, "--out", str(root / "out")]
            done = subprocess.run(command, cwd=version, env=env, capture_output=True, text=True)
            if done.returncode:
                raise InputError(f"rcot segment failed on {query!r}: {done.stderr.strip()[-300:]}")

        run(demo := write_demo_clip(root / "demo.mp4"), "the cup")  # to download and convert
        for clip, query, further in itertools.islice(_cases(work, demo), VIDEOS):
            (video := root / clip.name).mkdir()
            for number, frame in enumerate(clip.frames):
                Image.fromarray(frame).save(video / f"{number:05}.jpg", quality=95)
            sides = {"peer": (query, work.against)} if work.against else {}
            for side, given in (sides | {"first": (query,), "further": (further,)}).items():
                seconds[side].append(timed(run, video, *given)[1])
                masks = [np.array(Image.open(f)) > 0 for f in sorted(root.glob("out/masks/*.png"))]
                scores[side] += [clip.score(np.stack(masks))] if clip.truth.size else []
            seconds["tracking"].append(Trace.load(root / "out").timings["tracking"])

    mean = {side: fmean(own) for side, own in seconds.items()}
    said = " against ".join(f"{fmean(scores[s]):.3f}" for s in ("first", "peer") if scores[s])
    agrees = fmean(scores["first"]) >= fmean(scores["peer"]) - 0.005 if scores["peer"] else None
    details = {"seconds": dict(seconds), "JF": {s: scores[s] for s in ("first", "peer")}}
    peer, times = "another version" if work.against else "none", (mean["first"], mean.get("peer"))
    return [
        Row("rcot segment", peer, said and f"J&F {said}", *times, 3, agrees, details),
        Row("A further query", "its tracking alone", "", mean["further"], mean["tracking"]),
    ]


def _cases(work: Work, demo: Path) -> Iterator[tuple[Clip, str, str]]:
    """Each 480p video that is long enough, with two queries. The demo clip has no truth."""
    length = USUAL * len(work.clips[0].frames)
    if work.davis is None:
        frames = np.stack([cv2.resize(frame, SIZE) for frame in Video(demo)]).astype(np.uint8)
        played = np.stack(list(Played(frames, length)))
        yield Clip("pan", played, np.zeros(0, bool)), "the astronaut", "the cup"
        return
    expressions = BENCHMARKS["ref-davis"].examples(work.davis, "val")
    for name, own in itertools.groupby(expressions, lambda each: each.video):
        first, *others = own
        if len(video := first.open()) >= length and video.height == SIZE[1]:
            pair = (np.stack(list(itertools.islice(x, length))) for x in (video, first.truth()))
            yield Clip(name, *pair), first.query, [first, *others][-1].query
