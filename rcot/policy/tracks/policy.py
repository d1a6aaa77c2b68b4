"""RCoT-Seg's four questions, answered by running a plan over the tracks of a video."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from rcot.policy.advice import Advisor
from rcot.policy.base import Episode
from rcot.policy.blip import BLIP
from rcot.policy.chat import Chat
from rcot.policy.detr import DETECTOR
from rcot.policy.owl import OWL, Owl
from rcot.policy.reader import READER
from rcot.policy.siglip import SIGLIP
from rcot.policy.tracks import views
from rcot.policy.tracks.advisor import TracksAdvisor
from rcot.policy.tracks.candidates import Source
from rcot.policy.tracks.encounters import find_encounters
from rcot.policy.tracks.findings import trails
from rcot.policy.tracks.inquiry import Inquiry
from rcot.policy.tracks.judge import ModelJudge
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.planner import Planner
from rcot.policy.tracks.store import TrackStore, surveying
from rcot.policy.tracks.weights import Weights, shipped_weights
from rcot.runtime import hub, int8
from rcot.trace import Belief, Grounding, Proposal, Round, RunnerUp, Scan, Target, Verdict
from rcot.video import Video

CLEAR = 0.3  # the share of a target's best clarity that it needs to be marked on a frame


class TracksPolicy:
    """Tracks everything, runs a plan over the tracks, and looks again while it is in doubt.

    Args:
        planner: Writes the plans. By default, the one that comes with rcot.
        source: Finds by name what the first tracks lack. By default, OWL-ViT.
        weights: Those of the cues. By default, the ones that come with rcot.
        judge: A VLM that is shown the close candidates, numbered, when the policy looks again.

    >>> rcot.segment("dogs.mp4", "the red ball", policy=TracksPolicy(source=MyDetector()))
    """

    def __init__(
        self,
        planner: Planner | None = None,
        source: Source | None = None,
        weights: Weights | None = None,
        judge: Chat | None = None,
    ) -> None:
        self.planner = planner or Planner.load()
        self.source = source or Owl()
        self.weights = weights or shipped_weights()
        self.settings: dict[str, Any] = {
            **self.planner.chat.settings,
            "kind": "tracks",
            "runtime": int8.pick_runtime(),
            "source": type(self.source).__name__,
            "weights": self.weights.fingerprint,
        }
        self.judge = judge
        if judge:
            self.settings["judge"] = dict(judge.settings)
        self.models = self._revisions()
        self._inquiries: WeakKeyDictionary[Episode, Inquiry] = WeakKeyDictionary()

    def _revisions(self) -> dict[str, str | None]:
        names = (DETECTOR, SIGLIP, OWL, BLIP, READER)
        revisions = {name: hub.revision(name) for name in names}
        return {
            **self.planner.chat.models,
            **revisions,
            **(self.judge.models if self.judge else {}),
        }

    def advisor(self) -> Advisor:
        return TracksAdvisor(self)

    def inquiry(self, episode: Episode) -> Inquiry:
        """What is known of this episode's query so far. The first call takes the first look."""
        if episode not in self._inquiries:
            self._inquiries[episode] = self._begin(episode)
            self.models = self._revisions()  # the look may have downloaded one
        return self._inquiries[episode]

    def look_again(self, episode: Episode) -> str:
        """Gather more evidence for the episode's query, and say what was done."""
        what_was_done = self.inquiry(episode).look_again()
        self.models = self._revisions()
        return what_was_done

    def _begin(self, episode: Episode) -> Inquiry:
        if episode.plan is None:
            with surveying(episode.video):
                plan = self.planner.plan(episode.query, episode.calls)
        else:
            plan = Plan.parse(episode.plan)
        store = TrackStore.of(episode.video)
        return Inquiry(
            plan, episode.query, store, self.source, self.weights, episode.calls, self.judge
        )

    def scan(self, episode: Episode) -> Scan:
        """The first look. It proposes the frame that shows the best tracks most clearly."""
        inquiry = self.inquiry(episode)
        scene = inquiry.scene
        findings = inquiry.search.findings
        frame = inquiry.keyframe()
        return Scan(
            f"Tracked {len(scene.tracks)} objects on {len(scene.frames)} frames.",
            Proposal(frame),
            absent=not inquiry.search.chosen,
            trails=trails(scene, findings, [frame]),
            findings=tuple(findings),
            plan=str(inquiry.plan),
        )

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        """Accept the frame if what has been seen settles the answer, and the frame shows it."""
        inquiry = self.inquiry(episode)
        answer = inquiry.answer
        score = float(inquiry.looks_again)  # a later proposal rests on more evidence
        if not answer.is_settled(inquiry.looks_again):
            why = "" if answer.doubts else " That is not yet sure enough."
            return Verdict("B", answer.reason + why, score)
        if inquiry.search.chosen and not inquiry.shown_on(frame, CLEAR):
            return Verdict("B", f"{answer.reason} It does not show clearly on this frame.", score)
        return Verdict("A", answer.reason, score)

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        """Look again. If the same track still leads, the frame that it proposes is the same."""
        what_was_done = self.look_again(episode)
        return Proposal(self.inquiry(episode).keyframe(), what_was_done)

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        """A target is also marked in each other shot, and wherever it returns after an absence."""
        inquiry = self.inquiry(episode)
        scene = inquiry.scene
        # A grounding counts its targets from 1, with those on this frame first.
        here = inquiry.shown_on(frame, CLEAR)
        chosen = list(here) + [index for index in inquiry.search.chosen if index not in here]

        elsewhere: dict[int, dict[int, Target]] = {}
        for number, index in enumerate(chosen, 1):
            visits = views.view_of_each_visit(scene.tracks[index], scene)
            if index in here:
                visits.remove(min(visits, key=lambda view: abs(view.frame - frame)))
            for view in visits:
                target = Target(view.box, label=inquiry.label(index))
                elsewhere.setdefault(view.frame, {})[number] = target

        findings = inquiry.search.findings
        belief = Belief(
            inquiry.answer.stated_confidence,
            doubts=tuple(inquiry.answer.doubts),
            chosen=tuple(index + 1 for index in chosen),
            runner_up=_runner_up(inquiry, chosen),
            trails=trails(scene, findings, [frame, *inquiry.proposed]),
            findings=tuple(findings),
        )
        return Grounding(
            tuple(Target(box, label=inquiry.label(index)) for index, box in here.items()),
            inquiry.answer.reason,
            elsewhere=elsewhere,
            encounters=find_encounters(scene, [scene.tracks[index] for index in chosen]),
            belief=belief,
        )


def look_through(video: Video) -> ModelJudge:
    """A judge of the video, which holds its scene."""
    store = TrackStore.of(video)
    return ModelJudge(store, store.scene(), calls=[])


def _runner_up(inquiry: Inquiry, chosen: list[int]) -> RunnerUp | None:
    """The best track that was not chosen, for the item of the plan that is most in doubt."""
    search = inquiry.answer.weakest
    if not search.best:
        return None
    others = [index for index in search.best + search.rivals() if index not in chosen]
    if not others:
        return None
    index = others[0]
    frame, box = views.best_views(inquiry.scene.tracks[index], inquiry.scene, 1)[0]
    probability = round(float(search.shares[index] * search.presence), 3)
    replaced = search.best[-1]
    instead_of = chosen.index(replaced) + 1 if replaced in chosen else len(chosen) + 1
    return RunnerUp(
        index + 1, frame, Target(box, label=inquiry.label(index)), probability, instead_of
    )
