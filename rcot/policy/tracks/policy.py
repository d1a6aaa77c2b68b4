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
from rcot.policy.tracks.scene import Track
from rcot.policy.tracks.surveys import scene_in
from rcot.policy.vqa_scores import READER
from rcot.runtime import hub, int8
from rcot.runtime.device import pick_device
from rcot.runtime.keeping import kept
from rcot.trace import Box, Grounding, Presence, Proposal, Round, Scan, Target, Trail, Verdict
from rcot.video import Video

CLEAR = 0.6  # the share of a target's best clarity that a keyframe must reach
UNTIMED = {"moves", "does", "known"}  # steps for which a glance at the video will do
STEADY = 0.85  # the share of its looks on which a glance must find each target
TRAIL = 40  # the most boxes of a track that a trace keeps

_judge_of = kept(most=3)(ModelJudge)


def look_through(video: Video, glance: bool = False, rounded: bool = False) -> ModelJudge:
    """The video's scene, with its judge. The queries on one video share them."""
    return _judge_of(video, scene_in(video, glance, rounded))


@dataclass(frozen=True)
class _Outcome:
    """A finished search, and how well its targets show on each frame."""

    search: Search
    targets: dict[int, Track]  # by the number of each one's trail
    clarities: np.ndarray  # for each target and look, its clarity as a share of its best

    def clarities_on(self, frame: int) -> np.ndarray:
        return self.clarities[:, round(self.search.scene.time(frame))]

    def merit(self, frame: int) -> float:
        """As a keyframe: the targets' clarities, and a point for each target that shows at all."""
        clarities = self.clarities_on(frame)
        return float(np.sum(clarities + (clarities > 0)))

    def targets_on(self, frame: int) -> dict[int, Target]:
        time = self.search.scene.time(frame)
        targets = {}
        for number, track in self.targets.items():
            box = track.box(time)
            if box:
                targets[number] = Target(box, label=track.label)
        return targets


class TracksPolicy:
    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.settings: dict[str, Any] = {**self.planner.chat.settings, "kind": "tracks"}
        # This is the detector's runtime for a plan whose steps are all UNTIMED.
        self.settings["runtime"] = int8.pick_runtime(pick_device())
        self.models = self._revisions()
        self._outcome = functools.lru_cache(maxsize=1)(self._search)

    def advisor(self) -> Advisor:
        return _Advisor(self)

    def scan(self, episode: Episode) -> Scan:
        outcome = self._outcome(episode)
        search = outcome.search
        scene = search.scene
        text = f"Tracked {len(scene.tracks)} objects on {len(scene.frames)} frames."

        mentioned: set[int] = set()
        for finding in search.findings:
            mentioned.update(finding.kept, finding.dropped)
        trails = {number: _trail(scene.tracks[number - 1], search) for number in sorted(mentioned)}

        absent = not outcome.targets
        frame = search.findings[-1].frame if absent else max(scene.frames, key=outcome.merit)
        return Scan(text, Proposal(frame), absent, trails, tuple(search.findings))

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        outcome = self._outcome(episode)
        if not outcome.targets:
            return Verdict("A", "No track fits the plan, so no other frame would show more.")
        clarities = outcome.clarities_on(frame)
        reasoning = " ".join(
            f"Track {number} shows {share:.0%} as clearly here as on its best frame."
            for number, share in zip(outcome.targets, clarities, strict=True)
        )
        merit = outcome.merit(frame)
        best_merit = max(map(outcome.merit, outcome.search.scene.frames))
        if clarities.min() >= CLEAR or merit == best_merit:
            return Verdict("A", reasoning, merit)
        return Verdict("B", reasoning, merit)

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        return Proposal(max(episode.untried(rejected), key=self._outcome(episode).merit))

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        """A target that does not show well on this frame is marked where it does."""
        outcome = self._outcome(episode)
        search = outcome.search
        if not outcome.targets:
            return Grounding((), f"Nothing is left after the step “{search.findings[-1].step}”.")

        # A grounding counts its targets from 1, with those on this frame first.
        here = outcome.targets_on(frame)
        numbers = list(here) + [number for number in outcome.targets if number not in here]

        elsewhere: dict[int, dict[int, Target]] = {}
        for row, number in enumerate(outcome.targets):
            best_frame = search.scene.frame(outcome.clarities[row].argmax())
            shows_poorly = outcome.clarities_on(frame)[row] < CLEAR / 2
            if shows_poorly and best_frame != frame:
                marked_there = elsewhere.setdefault(best_frame, {})
                marked_there[numbers.index(number) + 1] = outcome.targets_on(best_frame)[number]

        listing = ", ".join(f"track {number}" for number in numbers)
        reasoning = f"The plan leaves {listing}."
        guesses = [finding.step for finding in search.findings if not finding.judged]
        if guesses:
            reasoning += f" It could not judge: {'; '.join(guesses)}."
        encounters = find_encounters(search.scene, [outcome.targets[number] for number in numbers])
        return Grounding(
            tuple(here.values()), reasoning, elsewhere=elsewhere, encounters=encounters
        )

    def _revisions(self) -> dict[str, str | None]:
        others = {name: hub.revision(name) for name in (DETECTOR, RANKER, READER)}
        return {**self.planner.chat.models, **others}

    def _search(self, episode: Episode) -> _Outcome:
        plan = self.planner.plan(episode.query, episode.calls)

        def run_plan(glance: bool, rounded: bool) -> Search:
            judge = look_through(episode.video, glance, rounded)
            judge.calls = episode.calls
            return Search(plan, judge.scene, judge, episode.query)

        if all(step.name in UNTIMED for step in plan.steps):
            search = run_plan(glance=True, rounded=True)
            # A glance cannot say "absent", nor find the best view of a target that comes and goes.
            if not _has_steady_targets(search):
                search = run_plan(glance=False, rounded=True)
        else:
            search = run_plan(glance=False, rounded=False)
        self.models = self._revisions()  # the search may have downloaded one

        scene = search.scene
        targets = {index + 1: scene.tracks[index] for index in search.chosen}
        clarities = np.zeros((len(targets), len(scene.frames)))
        for row, track in enumerate(targets.values()):
            track_clarity = clarity(track, scene)
            clarities[row, track.first : track.last + 1] = track_clarity / track_clarity.max()
        return _Outcome(search, targets, clarities)


class _Advisor(Advisor):
    """The tracks already say whether the target is there, and where it is on each frame."""

    policy: TracksPolicy

    def presence(self, episode: Episode) -> Presence:
        with filed(episode, "presence"):
            scan = self.scan(episode)
        self.models |= self.policy.models
        return Presence(not scan.absent, self.ground(episode, "", scan.proposal.frame).reasoning)

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        outcome = self.policy._outcome(episode)
        if outcome.targets and outcome.clarities_on(frame).min() >= CLEAR:
            return tuple(outcome.targets_on(frame).values())
        return ()

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        planned = list(self.policy._outcome(episode).targets_on(frame).values())
        coarse_iou = _best_iou(coarse, planned)
        propagated_iou = _best_iou(propagated, planned)
        why = (
            f"their IoU with the plan's track is {coarse_iou:.2f} (coarse) "
            f"and {propagated_iou:.2f} (propagated)"
        )
        return coarse_iou > propagated_iou + 0.3, why


def _has_steady_targets(search: Search) -> bool:
    """Whether it found targets, and each of them was detected on nearly every look."""
    scene = search.scene
    detections = [np.count_nonzero(scene.tracks[index].confidence) for index in search.chosen]
    return bool(min(detections, default=0) >= STEADY * len(scene.frames))


def _best_iou(targets: Sequence[Target], others: Sequence[Target]) -> float:
    best = 0.0
    for target in targets:
        for other in others:
            if target.box and other.box:
                best = max(best, target.box.iou(other.box))
    return best


def _trail(track: Track, search: Search) -> Trail:
    """The track as a trace keeps it: evenly spaced boxes, and one on each finding's frame."""
    scene = search.scene
    evenly_spaced = np.linspace(track.first, track.last, min(len(track), TRAIL))
    times = set(evenly_spaced.round().astype(int).tolist())
    times.update(round(scene.time(finding.frame)) for finding in search.findings)
    boxes = {}
    for time in sorted(times):
        box = track.box(time)
        if box:
            boxes[scene.frames[time]] = Box(*map(round, box))
    return Trail(track.label, boxes)
