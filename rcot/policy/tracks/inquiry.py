"""One plan on one video, and the further looks that it takes while the answer is in doubt."""

import copy
from dataclasses import dataclass

import numpy as np

from rcot.policy.chat import Chat
from rcot.policy.detr import Found
from rcot.policy.tracks import candidates, referee, views
from rcot.policy.tracks.belief import Answer
from rcot.policy.tracks.candidates import Source
from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.judge import ModelJudge
from rcot.policy.tracks.plan import COUNTS, LINKS, RANKS, WORDED, Plan
from rcot.policy.tracks.store import TrackStore
from rcot.policy.tracks.survey import looked_at
from rcot.policy.tracks.weights import Weights
from rcot.trace import Box, Call, as_stretches

UNTIMED = {*WORDED, *LINKS, *COUNTS, "moves", "known", "on", "with"}  # for these, a glance will do
UNTIMED |= set(RANKS) - {"fastest", "slowest", "busiest"}
STEADY = 0.85  # the share of its looks on which a glance must find each target
CONTENDER = 0.03  # a rival with this share of a target's probability gets a closer look too
SPARSE = 6  # so many looks will do to follow a new object, unless the plan has an event
UNLIKE = -10  # under this logit of SigLIP's, a new object is not worth following
GOLDEN = 0.618  # steps of this size around a circle spread any number of points evenly


@dataclass
class Inquiry:
    """Making one takes the first look. `search` and `answer` are as they stand after the latest."""

    plan: Plan
    query: str
    store: TrackStore
    source: Source
    weights: Weights
    calls: list[Call]
    vlm: Chat | None = None

    def __post_init__(self) -> None:
        self.looks_again = 0
        self.proposed: list[int] = []  # the keyframes so far
        is_glance = _is_untimed(self.plan)
        self.scene = self.store.scene(is_glance)
        self.judge = ModelJudge(self.store, self.scene, self.calls)
        self._run()
        if is_glance and not self._has_steady_targets():
            self.scene = self.store.scene()
            self._run()

    def _run(self) -> None:
        self.judge.scene = self.scene
        as_it_stands = copy.copy(self.judge)  # so that a search can be run again, as it was
        self.search = Search(self.plan, self.scene, as_it_stands, self.query, self.weights)
        self.answer = Answer(self.search)

    def keyframe(self) -> int:
        """The frame on which the most targets show, and most clearly."""
        merits = np.zeros(len(self.scene.frames))
        for index in self.search.chosen or self.search.best:
            track = self.scene.tracks[index]
            clarities = views.clarity(track, self.scene)
            merits[track.first : track.last + 1] += clarities + (clarities > 0)
        self.proposed.append(self.scene.frames[int(merits.argmax())])
        return self.proposed[-1]

    def shown_on(self, frame: int, clear: float) -> dict[int, Box]:
        """By index, the box of each target that has this share of its best clarity there."""
        time = self.scene.time(frame)
        boxes = {}
        for index in self.search.chosen:
            track = self.scene.tracks[index]
            box = track.box(time)
            if box and views.clarity(track, self.scene)[round(time) - track.first] >= clear:
                boxes[index] = box
        return boxes

    def label(self, index: int) -> str:
        """In a list, the words of the item that chose the track. Otherwise the plan's noun."""
        if self.search.listed:
            for item in self.answer.items:
                if index in item.best:
                    return item.wording.phrase
        if self.search.wording.is_named:
            return self.search.wording.noun
        return self.scene.tracks[index].label

    def look_again(self) -> str:
        """Gather more evidence for every plan within the plan, and say what was done."""
        done = []
        for number in range(len(self.search.with_inner())):
            # Each look runs the plan again, so the search is fetched afresh.
            done += self._find_by_name(self.search.with_inner()[number])
            done += self._examine(self.search.with_inner()[number])
        done += self._consult_vlm()
        self.looks_again += 1
        return " ".join(done)

    def _has_steady_targets(self) -> bool:
        """A glance cannot say "absent", nor find the best view of a target that comes and goes."""
        detections = [np.count_nonzero(self.scene.tracks[i].confidence) for i in self.search.chosen]
        return bool(min(detections, default=0) >= STEADY * len(self.scene.frames))

    def _find_by_name(self, search: Search) -> list[str]:
        """Have the source look for the plan's noun, and say which tracks bear it."""
        wording = search.wording
        if not wording.is_named or (search.plan.kind == "person" and search.best):
            return []  # DETR is good at people
        count_before = len(self.scene.tracks)
        sightings = []
        for frame, region in self._places_to_search(search):
            objects = candidates.find_in(self.store, self.source, wording.noun, frame, region)
            self._follow(objects, frame, search)
            sightings.append((frame, objects))

        for track in self.scene.tracks[count_before:]:
            self.judge.note(wording, track, "new", 1)
        for track in self.scene.tracks[:count_before]:
            if not self.looks_again:
                self.judge.note(wording, track, "new", 0)
        for track in self.scene.tracks:
            found = [candidates.confidence_in(track, self.scene.time(f), o) for f, o in sightings]
            measured = [confidence for confidence in found if confidence is not None]
            if measured:
                self.judge.note(wording, track, "found by name", np.log(max(measured) / 0.2 + 0.02))
        self._run()

        frames = as_stretches([frame for frame, _ in sightings])
        added = len(self.scene.tracks) - count_before
        return [f"Looked for “{wording.noun}” on frames {frames}, and added {added} to the tracks."]

    def _follow(self, objects: list[Found], frame: int, search: Search) -> None:
        """Make tracks of the likeliest objects that have none. Each costs seconds."""
        wording = search.wording
        every = max(len(self.scene.frames) // SPARSE, 1) if _is_untimed(self.plan) else 1
        needs_rivals = any(step.name not in WORDED for step in search.plan.steps)
        most = 5 if needs_rivals else 2
        for found in candidates.untracked(objects, self.scene, frame, wording.kind)[:most]:
            (logit,) = self.judge.logits(wording.noun, [views.View(frame, found.box)])
            if logit > UNLIKE:
                self.scene = candidates.with_track_of(
                    found, frame, wording.kind, self.scene, self.store, every
                )

    def _places_to_search(self, search: Search) -> list[tuple[int, Box | None]]:
        """Frames that earlier looks did not take. A part is sought in a crop of its owner."""
        count = 2 + len(self.scene.frames) // 60
        frames = looked_at(self.store.video, glance=True)
        places: list[tuple[int, Box | None]] = []
        for number in range(self.looks_again * count, (self.looks_again + 1) * count):
            share = (0.5 + number * GOLDEN) % 1
            places.append((frames[int(share * len(frames))], None))

        if any(step.name == "of" for step in search.plan.steps):
            for owner in search.partners:
                for index in owner.best[:1]:
                    places.insert(0, self._next_view(index))
        return places

    def _examine(self, search: Search) -> list[str]:
        """Look closely at the best tracks and their nearest rivals."""
        if not search.best or search.wording.description == search.wording.kind:
            return []
        contenders = _contenders(search)
        for index in contenders:
            track = self.scene.tracks[index]
            view = self._next_view(index)
            self.judge.question(search.wording, track, view)
            if len(contenders) > len(search.best):
                self.judge.compare(search.wording, track, view)
        self._run()
        numbers = ", ".join(str(index + 1) for index in contenders)
        tracks = "track" if len(contenders) == 1 else "tracks"
        return [f"Looked closely at {tracks} {numbers} for “{search.wording.description}”."]

    def _consult_vlm(self) -> list[str]:
        """Ask once, as the VLM would be shown the same frames again."""
        if self.vlm is None or self.looks_again or not self.search.best or self.search.listed:
            return []
        contenders = _contenders(self.search)
        picked = referee.picked(
            self.vlm, self.store, self.scene, contenders, self.query, self.calls
        )
        for index in contenders:
            track = self.scene.tracks[index]
            self.judge.note(
                self.search.wording, track, "the VLM's pick", float(index in picked) - 1
            )
        self._run()
        numbers = ", ".join(f"track {index + 1}" for index in picked) or "no track"
        return [f"The VLM picked {numbers}."]

    def _next_view(self, index: int) -> views.View:
        """A view of the track that earlier looks did not take, if it has one."""
        best = views.best_views(self.scene.tracks[index], self.scene, max(self.looks_again + 1, 2))
        return best[self.looks_again % len(best)]


def _contenders(search: Search) -> list[int]:
    """The best tracks, and up to two rivals that could still overtake them."""
    least = CONTENDER * search.shares[search.best[-1]]
    rivals = [index for index in search.rivals()[:2] if search.shares[index] >= least]
    return search.best + rivals


def _is_untimed(plan: Plan) -> bool:
    inner = [*plan.also, *(step.other for step in plan.steps if step.other)]
    return all(step.name in UNTIMED for step in plan.steps) and all(map(_is_untimed, inner))
