"""Further queries in one `Session`: for an object that was segmented before, and for a new one."""

import os
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from unittest import mock

import rcot
from bench.cases import find_cases
from bench.clips import Work
from bench.segment import WARM_UP
from bench.timing import Row, timed
from rcot.data.demo import write_demo_clip
from rcot.runtime.cache import MEGABYTES
from rcot.tracking import check_prompts, load_tracker


def measure(work: Work) -> list[Row]:
    seconds: dict[str, dict[str, float]] = defaultdict(dict)  # by what was timed, and by video
    with (
        tempfile.TemporaryDirectory() as name,
        mock.patch("platformdirs.user_cache_dir", return_value=f"{name}/cache"),
        mock.patch.dict(os.environ, RCOT_CACHE_MB=str(MEGABYTES)),
        rcot.Session(),
    ):

        def segment(video: rcot.Video, query: str) -> rcot.Result:
            return rcot.segment(video, query, tracker=work.tracker)

        demo = write_demo_clip(Path(name, "demo.mp4"))
        for query in WARM_UP:  # to load the models
            segment(rcot.Video(demo), query)
        for case in find_cases(work, demo):
            video = rcot.Video(case.save(Path(name)))
            _, seconds["first"][case.clip.name] = timed(segment, video, case.query)
            _, seconds["same"][case.clip.name] = timed(segment, video, case.reworded)
            if case.other:
                result, taken = timed(segment, video, case.other)
                if result.trace.prompts:
                    seconds["new"][case.clip.name] = taken
                    seconds["tracking"][case.clip.name] = _tracking_alone(work, video, result.trace)

    mean = {name: fmean(by_video.values()) for name, by_video in seconds.items()}
    same = mean["same"], mean["first"]
    new = mean.get("new"), mean.get("tracking")
    return [
        Row("The same object again", "the first query", "", *same, aim=10, details=dict(seconds)),
        Row("A new object", "its tracking alone", "", *new, aim=1 / 1.3),
    ]


def _tracking_alone(work: Work, video: rcot.Video, trace: rcot.Trace) -> float:
    """It is tracked again, as the trace's own time may be that of reading the cache."""
    prompts = check_prompts(trace.prompts, video)
    with mock.patch.dict(os.environ, RCOT_CACHE_MB="0"):
        return timed(load_tracker(work.tracker, None).track, video, prompts)[1]
