"""`rcot segment` as a whole process: a first query, and a further one."""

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

from bench.clips import SIZE, USUAL, Clip, Work
from bench.timing import Row, timed
from rcot.data.demo import write_demo_clip
from rcot.eval.registry import BENCHMARKS
from rcot.result import Result
from rcot.runtime.cache import MEGABYTES
from rcot.runtime.errors import InputError
from rcot.trace import Trace
from rcot.video import Played, Video

VIDEOS = 3


def measure(work: Work) -> list[Row]:
    seconds: dict[str, list[float]] = defaultdict(list)
    scores = []
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        # The models are the usual ones, but no earlier run's tracks may be found.
        env = os.environ | {"HF_HOME": HF_HOME, "XDG_CACHE_HOME": str(root / "cache")}
        env["RCOT_CACHE_MB"] = str(MEGABYTES)

        def run(video: Path, query: str) -> None:
            command = [sys.executable, "-m", "rcot", "segment", str(video), query]
            command += ["--tracker", work.tracker, "--out", str(root / "out"), "--overwrite"]
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            if done.returncode:
                raise InputError(f"rcot segment failed on {query!r}: {done.stderr.strip()[-300:]}")

        demo = write_demo_clip(root / "demo.mp4")
        run(demo, "the cup")  # to download and convert
        for clip, query, further in itertools.islice(_cases(work, demo), VIDEOS):
            video = root / clip.name
            video.mkdir()
            for number, frame in enumerate(clip.frames):
                Image.fromarray(frame).save(video / f"{number:05}.jpg", quality=95)
            seconds["first"].append(timed(run, video, query)[1])
            if clip.truth.size:
                masks = np.stack(list(Result.load(root / "out").masks))  # type: ignore[union-attr]
                scores.append(clip.score(masks > 0))
            seconds["further"].append(timed(run, video, further)[1])
            seconds["tracking"].append(Trace.load(root / "out").timings["tracking"])

    mean = {name: fmean(times) for name, times in seconds.items()}
    said = f"J&F {fmean(scores):.3f}" if scores else ""
    details = {"seconds": dict(seconds), "JF": scores}
    return [
        Row("rcot segment", "none", said, mean["first"], details=details),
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
        video = first.open()
        if len(video) >= length and video.height == SIZE[1]:
            pair = (np.stack(list(itertools.islice(x, length))) for x in (video, first.truth()))
            yield Clip(name, *pair), first.query, [first, *others][-1].query
