"""Run a plan on a scene. Each part of it adds cues to every track's score, and none drops a track.

The softmax of the scores says which track is the target, if there is one. Whether there is one is
a question of its own: the best track has to pass a check for each part of the plan.
"""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from rcot.policy.tracks import steps, subject, views
from rcot.policy.tracks.colours import colours_in
from rcot.policy.tracks.findings import finding
from rcot.policy.tracks.links import link
from rcot.policy.tracks.plan import COUNTS, EVENTS, ORDERS, RANKS, RELATIONS, WORDED, Plan, Step
from rcot.policy.tracks.scene import Array, Scene
from rcot.policy.tracks.steps import Fit
from rcot.policy.tracks.subject import Judge
from rcot.policy.tracks.weights import Cues, Weights, shipped_weights, weighted
from rcot.policy.tracks.wording import Wording
from rcot.trace import Finding

PEER = 1.0  # a track whose score is this near the best is as much a candidate as the best
PLURAL = 2.0  # `all` takes the tracks whose score is this near the best
UNSEEN_IN_STILLS = r"\b(backwards?|forwards?|reverse|\w*clockwise|twice|again|times)\b"
# Boxes show these steps poorly. They never make a target absent, but are doubted under CLEAR_EVENT.
FAINT = {"turns", "rises", "stops", "starts", "moves up", "moves down"}
CLEAR_EVENT = 0.3
PLACES = {"with", "on", "under", "left of", "right of", "nearest to", "farthest from"}


class Check(NamedTuple):
    """Something that must hold of a target. `kind` names its table in `Weights.presence`."""

    kind: str
    text: str
    cues: dict[str, float]


class Search:
    """Run a plan on a scene. Making a `Search` runs it.

    Args:
        plan: What to find.
        scene: The tracks of one video.
        judge: Answers what boxes cannot show, such as how an object looks.
        query: The sentence for which the plan was written. Only the step `known` reads it.
        weights: The fitted weights. By default, those that come with rcot.

    Attributes:
        chosen: The targets' indices in `scene.tracks`. It is empty if the target is absent.
        best: The indices of the tracks that fit best, even if the target is absent.
        scores: Each track's score.
        presence: The probability that the target is there.
        findings: What each step found. These number the tracks from 1.

    >>> search = Search(Plan.parse("animal: dog; jumps"), scene, judge, "the dog that jumps")
    >>> targets = [scene.tracks[index] for index in search.chosen]
    """

    def __init__(
        self, plan: Plan, scene: Scene, judge: Judge, query: str, weights: Weights | None = None
    ) -> None:
        self.plan = plan
        self.scene = scene
        self.judge = judge
        self.query = query
        self.weights = weights or shipped_weights()
        self.motion = self.weights.motion
        self.wording = Wording.of(plan)
        counts = [COUNTS[step.name] for step in plan.steps if step.name in COUNTS]
        self.count = counts[-1] if counts else 1  # None for `all`

        self.cues: Cues = {}
        self.scores = np.zeros(len(scene.tracks))
        self.findings: list[Finding] = []
        self.partners: list[Search] = []  # of the plans in brackets
        self._checks: list[tuple[str, str, Cues]] = []
        self.best: list[int] = []
        if scene.tracks:
            self._look()
            self._measure()
            self.best = self._best()
        self.checks = self._checks_of(self.best[0]) if self.best else []
        self.presence = math.prod(map(self.passes, self.checks)) if self.best else 0.0

        self.listed = [self._search(other) for other in plan.also]
        absent_below = self.weights.absent_below
        if any(step.name == "of" for step in plan.steps):
            absent_below /= 2  # detectors often miss a small part, so not finding it says less
        is_present = self.presence >= absent_below
        self.chosen = self.best.copy() if is_present else []
        for other in self.listed:
            self.findings += other.findings
            self.chosen += [index for index in other.chosen if index not in self.chosen]

    @property
    def shares(self) -> Array:
        """Each track's probability of being the target, if there is one."""
        return softmax(self.scores)

    @property
    def candidacy(self) -> Array:
        """From 0 to 1, how far each track counts as a candidate so far."""
        return np.exp(np.minimum(self.scores - self.scores.max() + PEER, 0))

    def passes(self, check: Check) -> float:
        """The probability that the target passes the check."""
        if check.kind not in self.weights.presence:  # the fit met no check of this kind
            return 1.0
        return float(expit(weighted(self.weights.presence[check.kind], check.cues)))

    def with_inner(self) -> list["Search"]:
        """This search, and those of the plans in its list and in its brackets."""
        searches = [self]
        for inner in self.listed + self.partners:
            searches += inner.with_inner()
        return searches

    def rivals(self) -> list[int]:
        """The other tracks, the best first, without those that repeat one of the best."""
        best_first = np.argsort(-self.scores).tolist()
        return [index for index in best_first if self._is_new(index, self.best)]

    def _search(self, plan: Plan) -> "Search":
        return Search(plan, self.scene, self.judge, self.query, self.weights)

    def _look(self) -> None:
        """The parts of the plan that are judged from pictures. They go first, so that a rank
        compares only the tracks that fit them."""
        kind = self.plan.kind
        prominence = subject.prominence(self.scene, self.motion)
        if any(step.negated or step.name in ("still", "slowest") for step in self.plan.steps):
            del prominence["movement"]  # it may be asking for the one that does nothing
        if any(step.name == "of" for step in self.plan.steps):
            prominence["size"] = np.zeros(len(self.scores))  # a part is as likely to be small
        has_steps = any(step.name not in (*WORDED, "known", "moves") for step in self.plan.steps)
        if has_steps or colours_in(self.wording.phrase):
            # The plan then says more of which one is meant, so standing out counts for less.
            prominence = {f"{name}, if specific": cue for name, cue in prominence.items()}
        identity = subject.identity(kind, self.wording, self.scene, self.judge)
        self._add(self.plan.subject, prominence | identity)

        for step in self.plan.steps:
            if step.name == "does" and re.search(UNSEEN_IN_STILLS, step.phrase.lower()):
                self._skip(step, "neither boxes nor single pictures show this")
            elif step.name in WORDED:
                cues = subject.worded(step, kind, self.wording, self.scene, self.judge)
                self._add(str(step), cues)
            elif step.name == "known":
                self._add(str(step), subject.known(self.query, kind, self.scene, self.judge))
        seen = {name.removesuffix(", if specific"): cue for name, cue in self.cues.items()}
        # Standing out says which one is meant, but a thing at rest or at the side is there too.
        seen.pop("movement", None)
        del seen["centrality"]
        if kind == "thing":  # and it may be as small as a cap
            del seen["size"]

        closer = self.judge.closer(self.wording, self.scene.tracks)
        if closer:
            # What was measured of some tracks only moves those against each other.
            centred = {name: np.nan_to_num(cue - np.nanmean(cue)) for name, cue in closer.items()}
            centred.pop("asked: frame", None)  # which says nothing of any one track
            if kind == "thing":  # DETR knows few of these, so they have weights of their own
                for name in {"found by name", "new"} & set(centred):
                    centred[f"{name}, if a thing"] = centred.pop(name)
            self._add("a closer look", centred)
        if self.wording.size:
            self._by_size()
        self._checks.append(("first look", self.wording.description, seen | closer))

    def _by_size(self) -> None:
        """A crop does not show that a calf is small, but beside a cow its box does."""
        step = Step("largest")
        is_largest = steps.rank(step, self.scene, self.candidacy, 1, self.motion).probabilities
        if self.wording.size < 0:
            step = replace(step, negated=True)
            is_largest = 1 - is_largest
        self._add_fit(step, "size word", Fit(0.1 + 0.9 * is_largest, None))

    def _measure(self) -> None:
        """The steps that are measured from boxes."""
        candidates = self.candidacy
        times = None
        plan_steps = [step for step in self.plan.steps if step.name not in COUNTS]
        for index, step in enumerate(plan_steps):
            before = plan_steps[index - 1].name if index else ""
            after = plan_steps[index + 1].name if index + 1 < len(plan_steps) else ""
            is_place_in_line = step.name in ("leads", "follows") and after in ORDERS
            if step.name in (*WORDED, "known") or is_place_in_line:
                times = None
            elif step.name in RANKS:
                self._rank(step, skipped=steps.SKIPPED.get(after, 0))
            elif step.name in ORDERS and before in RANKS:
                continue  # the rank has counted it
            elif step.name in (*EVENTS, *ORDERS) and len(self.scene.frames) < steps.FEWEST:
                self._skip(step, f"{len(self.scene.frames)} frames show no event")
            elif step.name in ORDERS:
                self._order(step, times)
            elif step.name in EVENTS:
                times = self._event(step)
            else:
                times = self._relate(step, candidates)

    def _event(self, step: Step) -> Array | None:
        """A step such as `jumps`. It gives when each track does it."""
        fit = steps.event(step, self.scene, self.candidacy, self.motion)
        if step.name not in FAINT or step.negated:
            return self._test(step, "event", fit)
        support = np.max(fit.probabilities * self.candidacy)
        self._add_fit(step, "faint event", fit)
        if support < CLEAR_EVENT:
            text = f"Not judged: no candidate's boxes show it better than {support:.2f}."
            self.findings[-1] = replace(self.findings[-1], text=text, judged=False)
        return fit.times

    def _order(self, step: Step, times: Array | None) -> None:
        """Without the times of an event, it is a place in a line of those that move."""
        takes_part = np.ones(len(self.scores))
        if times is None:
            moves = steps.event(Step("moves"), self.scene, self.candidacy, self.motion)
            takes_part = 0.1 + 0.9 * moves.probabilities / moves.probabilities.max()
        rivals = self.candidacy * takes_part
        fit = steps.order(step, self.scene, rivals, times, self.count or 1, self.motion)
        kind = "order in line" if times is None else "order"
        self._add_fit(step, kind, Fit(fit.probabilities * takes_part, fit.times))

    def _rank(self, step: Step, skipped: int) -> None:
        """`skipped` is 1 for "the second largest"."""

        def among_first(places: int) -> Array:
            return steps.rank(step, self.scene, self.candidacy, places, self.motion).probabilities

        probabilities = among_first(skipped + (self.count or 1))
        if skipped:
            probabilities = probabilities - among_first(skipped) + steps.LEAST
        self._add_fit(step, "rank", Fit(probabilities, None))

    def _relate(self, step: Step, candidates: Array) -> Array | None:
        """A step that has another object in brackets. It gives when the step holds."""
        partners = candidates
        if step.other:
            other = step.other
            if step.name == "is" and other.subject == "any":  # as in "all but the left one"
                other = replace(other, kind=self.plan.kind, phrase=self.plan.phrase)
            inner = self._search(other)
            self.partners.append(inner)
            for each in inner.findings:
                self.findings.append(replace(each, step=f"{step.name} → {each.step}"))
            if not step.negated:
                odds = np.full(len(self.scores), logit(np.clip(inner.presence, 0.01, 0.99)))
                self._checks.append(("partner", str(step), {"odds": odds}))
            if not inner.chosen:
                self._skip(step, f"“{step.other}” was not found")
                return None
            partners = inner.candidacy
            if step.name == "is" or inner.listed:
                partners = np.isin(range(len(partners)), inner.chosen).astype(float)

        if step.name in RELATIONS:
            fit = steps.relation(step, self.scene, self.candidacy, partners, self.motion)
            return self._test(step, "place" if step.name in PLACES else "relation", fit)
        return self._test(step, step.name, link(step.name, self.scene, partners))

    def _test(self, step: Step, kind: str, fit: Fit) -> Array | None:
        """A step that may hold of no track at all. It gives when the step holds."""
        if step.negated:
            fit = Fit(1 - fit.probabilities, None)
        # An unlikely candidate is little evidence that it happened.
        support = logit(np.maximum(fit.probabilities * self.candidacy, steps.LEAST))
        cues = {"odds": support, "time in view": subject.time_in_view(self.scene)}
        self._checks.append(("not" if step.negated else kind, str(step), cues))
        self._add_fit(step, kind, fit)
        return fit.times

    def _add_fit(self, step: Step, kind: str, fit: Fit) -> None:
        self._add(str(step), {kind: np.log(fit.probabilities)}, fit)

    def _add(self, step: str, cues: Cues, fit: Fit | None = None) -> None:
        """Add the cues to the scores, and say what they changed."""
        shares_before = self.shares if self.cues else np.zeros(len(self.scores))
        for name, cue in cues.items():
            self.cues[name] = self.cues.get(name, 0) + cue
        gains = np.zeros(len(self.scores)) + weighted(self.weights.choice, cues)
        self.scores = self.scores + gains
        if fit is None:
            fit = Fit(np.exp(gains - gains.max()), None)
        self.findings.append(finding(step, self.scene, fit, shares_before, self.shares))

    def _skip(self, step: Step, why: str) -> None:
        fit = Fit(np.ones(len(self.scores)), None)
        unchanged = finding(str(step), self.scene, fit, self.shares, self.shares)
        self.findings.append(replace(unchanged, text=f"Not judged: {why}.", judged=False))

    def _best(self) -> list[int]:
        best: list[int] = []
        for index in np.argsort(-self.scores).tolist():
            too_far_behind = self.count is None and self.scores[index] < self.scores.max() - PLURAL
            if len(best) == self.count or too_far_behind:
                break
            if self._is_new(index, best):
                best.append(index)
        return best

    def _is_new(self, index: int, others: list[int]) -> bool:
        tracks = self.scene.tracks
        return not any(views.are_one(tracks[index], tracks[other]) for other in others)

    def _checks_of(self, index: int) -> list[Check]:
        checks = []
        for kind, text, cues in self._checks:
            measured = {}
            for name, cue in cues.items():
                if np.isfinite(cue[index]):
                    measured[name] = float(cue[index])
            if "asked: frame" in measured:
                kind = "closer look"
            checks.append(Check(kind, text, measured | {"1": 1.0}))
        return checks
