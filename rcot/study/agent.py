"""AgentRVOS without each of its steps in turn, and RCoT-Seg with two of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from rcot.checking import usable
from rcot.data.expression import Expression
from rcot.data.splits import read_split, spread
from rcot.files import read_lines, write_json, write_lines
from rcot.inference import follow
from rcot.masks import Masks
from rcot.params import Profile
from rcot.settings import RCOT_SEG, Steps
from rcot.study.ablations import FILE, compare, figures
from rcot.study.measures import Row, measure
from rcot.study.variants import Variant
from rcot.study.workers import workers
from rcot.tracking import load_tracker
from rcot.tracking.base import Prompts, Run, Tracker
from rcot.tracking.reuse import encode_once
from rcot.video import Video


def variants(anchors: int, max_rounds: int) -> dict[str, Steps]:
    full, plain = (replace(s, max_rounds=max_rounds) for s in (Steps(anchors=anchors), RCOT_SEG))
    return {
        "full": full,
        "no_presence": replace(full, presence=False),
        "no_coarse_track": replace(plain, presence=True),
        "no_anchor_rule": replace(full, screening=False),
        "one_anchor": replace(full, anchors=1),
        "no_propagation": replace(full, propagation=False),
        "no_critic": replace(full, critic_rounds=0),
        "no_planner": replace(full, planner=False),
        "rcot_seg": plain,
        "rcot_seg_presence": replace(plain, presence=True),
        "rcot_seg_anchors": replace(plain, anchors=anchors),
        "rcot_seg_both": replace(plain, presence=True, anchors=anchors),
    }


@dataclass(frozen=True)
class AgentStudy:
    """Each video's rows are kept in the folder, and are not made twice."""

    params: Profile
    data: Path
    model: Path
    folder: Path

    def run(self) -> None:
        """Write `FILE`. A variant of RCoT-Seg is compared with it, and any other with `full`."""
        assert self.params.agent
        found = [e for e in read_split(self.params.data, "test", self.data) if e.has_truth]
        test = usable(spread(found, self.params.agent.expressions))
        videos = [list(own) for _, own in groupby(test, lambda e: (e.dataset, e.video))]
        with workers(self.params.ablations.workers) as finish:
            parts = finish([partial(self.video, *pair) for pair in enumerate(videos)], "videos")
        rows = {name: [row for part in parts for row in part[name]] for name in parts[0]}
        table: dict[str, Any] = {name: figures(own, "JF") for name, own in rows.items()}
        for name in list(rows)[1:]:
            pair = (name, "rcot_seg") if name.startswith("rcot_seg_") else ("full", name)
            table[name] |= {"gain_of": " over ".join(pair)}
            table[name] |= compare(rows[pair[0]], rows[pair[1]], "JF")
        write_json(self.folder / FILE, {"variants": table})

    def video(self, number: int, expressions: Sequence[Expression]) -> dict[str, list[Row]]:
        assert self.params.agent
        settings, frames = self.params.eval, self.params.view.frames
        plans = variants(self.params.agent.anchors, settings.max_rounds)
        if not (path := self.folder / "rows" / f"{number}.jsonl").exists():
            video, policy = expressions[0].open(), Variant(self.model, frames)
            tracker = _Thrifty(load_tracker(settings.tracker.model, settings.tracker.quality))
            with encode_once(video):
                rows = [
                    measure(e, *follow(video, e.query, policy, tracker, frames, steps))
                    for steps in plans.values()
                    for e in expressions
                ]
            write_lines(path, rows)
        saved = iter(read_lines(path, Row))
        return {name: [next(saved) for _ in expressions] for name in plans}


class _Thrifty(Tracker):
    """For one video: a set of prompts is tracked once."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.tracks: dict[str, Masks] = {}

    def start(self, video: Video) -> Run:
        return self.tracker.start(video)

    def track(self, video: Video, prompts: Prompts) -> Masks:
        if (key := repr((video.names, prompts))) not in self.tracks:
            self.tracks[key] = super().track(video, prompts)
        copy = Masks(video)  # the planner writes on it
        for frame, mask in enumerate(self.tracks[key]):
            copy[frame] = mask
        return copy
