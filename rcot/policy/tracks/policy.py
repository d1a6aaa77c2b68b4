"""RCoT-Seg's four questions, answered from one run of a plan."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcot.policy.advice import Advisor, filed
from rcot.policy.base import Episode
from rcot.policy.detr import DETECTOR
from rcot.policy.proposals import RANKER
from rcot.policy.tracks.encounters import find_encounters
from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.judge import ModelJudge, clarity
from rcot.policy.tracks.planner import Planner
from rcot.policy.tracks.scene import Scene, Track
from rcot.policy.tracks.surveys import scene_in
from rcot.policy.vqa_scores import READER
from rcot.runtime import hub, int8
from rcot.runtime.device import pick_device
from rcot.runtime.keeping import kept
from rcot.trace import Grounding, Presence, Proposal, Round, Scan, Target, Trail, Verdict
from rcot.video import Video

CLEAR = 0.6  # of a target's best clarity, which a keyframe must reach
UNTIMED = {"moves", "does", "known"}  # steps for which a glance at the video will do
STEADY = 0.85  # of a glance's looks, on which it must find each target
TRAIL = 40  # the most boxes of a track that a trace keeps

_judge_of = kept(most=3)(ModelJudge)


def look_through(video: Video, glance: bool = False, rounded: bool = False) -> ModelJudge:
    """The video's scene, with its judge. The queries on one video share them."""
    return _judge_of(video, scene_in(video, glance, rounded))


@dataclass(frozen=True)
class _Found:
    search: Search
    targets: dict[int, Track]  # by the trail's number
    views: np.ndarray  # for each target and look, its clarity as a share of its best

    def seen(self, frame: int) -> np.ndarray:
        return self.views[:, round(self.search.scene.time(frame))]

    def merit(self, frame: int) -> float:
        return float(np.sum(self.seen(frame) + (self.seen(frame) > 0)))

    def on(self, frame: int) -> dict[int, Target]:
        boxes = {n: t.box(self.search.scene.time(frame)) for n, t in self.targets.items()}
        return {n: Target(box, label=self.targets[n].label) for n, box in boxes.items() if box}


class TracksPolicy:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.settings: dict[str, Any] = {**self.planner.chat.settings, "kind": "tracks"}
        self.settings["runtime"] = int8.pick_runtime(pick_device())  # of a plain plan's detector
        self.models = self._revisions()
        self._found = functools.lru_cache(maxsize=1)(self._search)

    def advisor(self) -> Advisor:
        return _Advisor(self)

    def scan(self, episode: Episode) -> Scan:
        search = (found := self._found(episode)).search
        scene, named = search.scene, {n for f in search.findings for n in (*f.kept, *f.dropped)}
        text = f"Tracked {len(scene.tracks)} objects on {len(scene.frames)} frames."
        if scene.left_out:
            text += f" Left out {scene.left_out} smaller or briefer ones."
        trails = {n: _trail(scene.tracks[n - 1], scene, search) for n in sorted(named)}
        frame = max(scene.frames, key=found.merit) if found.targets else search.findings[-1].frame
        return Scan(text, Proposal(frame), not found.targets, trails, tuple(search.findings))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        if not (found := self._found(episode)).targets:
            return Verdict("A", "No track fits the plan, so no other frame would show more.")
        seen, best = found.seen(frame), max(map(found.merit, found.search.scene.frames))
        said = " ".join(
            f"Track {n} shows {share:.0%} as clearly here as on its best frame."
            for n, share in zip(found.targets, seen, strict=True)
        )
        enough = seen.min() >= CLEAR or found.merit(frame) == best
        return Verdict("A" if enough else "B", said, found.merit(frame))

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        return Proposal(max(episode.untried(rejected), key=self._found(episode).merit))

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        """A target that does not show well on this frame is marked where it does."""
        found = self._found(episode)
        if not found.targets:
            last = found.search.findings[-1]
            return Grounding((), f"Nothing is left after the step “{last.step}”.")
        here = found.on(frame)
        numbers = [*here, *(n for n in found.targets if n not in here)]
        elsewhere: dict[int, dict[int, Target]] = {}
        for n, views, seen in zip(found.targets, found.views, found.seen(frame), strict=True):
            if seen < CLEAR / 2 and (best := found.search.scene.frame(views.argmax())) != frame:
                elsewhere.setdefault(best, {})[numbers.index(n) + 1] = found.on(best)[n]
        guesses = [each.step for each in found.search.findings if not each.judged]
        said = f"The plan leaves {', '.join(f'track {n}' for n in numbers)}."
        if guesses:
            said += f" It could not judge: {'; '.join(guesses)}."
        encounters = find_encounters(found.search.scene, [found.targets[n] for n in numbers])
        return Grounding(tuple(here.values()), said, elsewhere=elsewhere, encounters=encounters)

    def _revisions(self) -> dict[str, str | None]:
        others = {name: hub.revision(name) for name in (DETECTOR, RANKER, READER)}
        return {**self.planner.chat.models, **others}

    def _search(self, episode: Episode) -> _Found:
        plan = self.planner.plan(episode.query, episode.calls)
        plain = all(step.name in UNTIMED for step in plan.steps)
        for glance in (True, False) if plain else (False,):
            judge = look_through(episode.video, glance, rounded=plain)
            judge.calls = episode.calls
            search = Search(plan, scene := judge.scene, judge, episode.query)
            # A glance cannot say "absent", nor find the best view of a target that comes and goes.
            seen = (np.count_nonzero(scene.tracks[n].confidence) for n in search.chosen)
            if min(seen, default=0) >= STEADY * len(scene.frames):
                break
        self.models = self._revisions()  # the search may have downloaded one
        targets = {n + 1: scene.tracks[n] for n in search.chosen}
        views = np.zeros((len(targets), len(scene.frames)))
        for row, track in zip(views, targets.values(), strict=True):
            row[track.first : track.last + 1] = (own := clarity(track, scene)) / own.max()
        return _Found(search, targets, views)


class _Advisor(Advisor):
    """The tracks already say whether the target is there, and where it is on each frame."""

    policy: TracksPolicy

    def presence(self, episode: Episode) -> Presence:
        with filed(episode, "presence"):
            scan = self.scan(episode)
        self.models |= self.policy.models
        return Presence(not scan.absent, self.ground(episode, "", scan.proposal.frame).reasoning)

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        found = self.policy._found(episode)
        clear = found.targets and found.seen(frame).min() >= CLEAR
        return tuple(found.on(frame).values()) if clear else ()

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        own = [target.box for target in self.policy._found(episode).on(frame).values()]
        first, second = (
            max((t.box.iou(box) for t in side for box in own if t.box and box), default=0.0)
            for side in (coarse, propagated)
        )
        why = (
            f"their IoU with the plan's track is {first:.2f} (coarse) and {second:.2f} (propagated)"
        )
        return first > second + 0.3, why


def _trail(track: Track, scene: Scene, search: Search) -> Trail:
    spread = np.linspace(track.first, track.last, min(len(track), TRAIL)).round().astype(int)
    times = {*spread.tolist(), *(round(scene.time(each.frame)) for each in search.findings)}
    boxes = {scene.frames[time]: track.box(time) for time in sorted(times)}
    return Trail(track.label, {f: type(b)(*map(round, b)) for f, b in boxes.items() if b})
