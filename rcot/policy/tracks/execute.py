"""Run a plan on a scene. Each step scales the tracks' scores, and says what it found.

The thresholds are rcot's own, set on the validation videos named in docs/results.md.
"""

import numpy as np

from rcot.policy.tracks import events, relations
from rcot.policy.tracks.events import Event
from rcot.policy.tracks.plan import COUNTS, ORDERS, RANKS, RELATIONS, Plan, Step
from rcot.policy.tracks.relations import Pair
from rcot.policy.tracks.scene import Judge, Scene, Track
from rcot.policy.tracks.subject import match, prominence
from rcot.trace import Finding

KEPT = 0.04  # a track whose score falls below this share of the best is dropped
PEER = 0.3  # and one above this share is ranked or counted with the best
NOTHING = 0.3  # a step that no candidate fits this well did not happen
FEWEST = 4  # fewer looks than this show no event
# Boxes show these steps poorly, so they choose among the candidates and never refuse them all.
FAINT = {"turns", "stops", "starts", "rises", "still", "with", "on", "under", "in front of"}
FAINT |= {"behind", "left of", "right of", "nearest to", "farthest from", "moves up", "moves down"}
TO_ALL = {"opposes", "farthest from"}  # must hold with all the others; for the rest, one will do
SKIPPED = {"second": 1, "third": 2}  # how many tracks these steps pass over


class Search:
    """Run a plan on a scene. Making a `Search` runs it.

    Args:
        plan: What to find.
        scene: The tracks of one video.
        judge: Answers what boxes cannot show, such as how an object looks.
        query: The sentence for which the plan was written. Only the step `known` reads it.
        within: For a plan inside a relation, the text to put before the name of each finding.

    Attributes:
        chosen: The targets' indices in `scene.tracks`. It is empty if nothing fits.
        scores: The score of each track that is still a candidate, by its index.
        findings: What each step found. These number the tracks from 1.

    >>> search = Search(Plan.parse("animal: dog; jumps"), scene, judge, "the dog that jumps")
    >>> targets = [scene.tracks[index] for index in search.chosen]
    """

    def __init__(
        self, plan: Plan, scene: Scene, judge: Judge, query: str, within: str = ""
    ) -> None:
        self.plan = plan
        self.scene = scene
        self.judge = judge
        self.query = query
        self.findings: list[Finding] = []
        self.scores = self._prominences()
        self._within = within
        # How many tracks to choose. None is every likely one, which a relation needs.
        self._count: int | None = None if within else 1
        self._times: dict[int, float] = {}  # when each track did the latest event
        self._order: list[int] = []  # the result of a rank, until a later step changes the scores

        self._find_subject()
        self._candidates = dict(self.scores)
        for step in plan.steps:
            if self.scores:
                self._take(step)
        self.chosen = self._choose()

    def _choose(self) -> list[int]:
        if self._order:
            return self._order[: self._count]
        if self._count is None:
            return self._best_first(PEER)
        return self._best_first(0)[: self._count]

    def _take(self, step: Step) -> None:
        if step.name in COUNTS:
            self._count = COUNTS[step.name]
        elif step.name == "known":
            self._known(step)
        elif step.name == "does":
            self._does(step)
        elif step.name in RANKS:
            self._by_rank(step)
        elif step.name in RELATIONS:
            self._relate(step)
        elif len(self.scene.frames) < FEWEST:
            self._skip(step, f"{len(self.scene.frames)} frames show no event")
        elif step.name in ORDERS:
            self._in_order(step)
        else:
            measure = events.EVENTS[step.name]
            self._test(step, {index: measure(track) for index, track in self._tracks().items()})

    def _find_subject(self) -> None:
        fits, account = match(self.plan, self.scene.tracks, self.judge)
        self.scores = {index: self.scores[index] for index in fits}
        self._scale(self.plan.subject, fits, account, floor=0)

    def _known(self, step: Step) -> None:
        """The query hints at a class without naming it."""
        tracks = list(self._tracks().values())
        logits = self.judge.looks(self.query, tracks)
        weights = self.judge.means(self.query, tracks) * np.exp((logits - logits.max()) / 4)
        fits = dict(zip(self.scores, weights / weights.max(), strict=True))
        account = "A language model was asked which of these classes the query means."
        self._scale(str(step), fits, account)

    def _does(self, step: Step) -> None:
        """Score each track by how much the action's words improve the match to its crops."""
        tracks = list(self._tracks().values())
        noun = self.plan.phrase or "someone"
        gains = self.judge.looks(f"{noun} {step.phrase}", tracks) - self.judge.looks(noun, tracks)
        if step.negated:
            gains = -gains
        fits = dict(zip(self.scores, np.exp((gains - gains.max()) / 2.5), strict=True))
        account = (
            "Boxes cannot show this. Single crops were compared with the words, which is a guess."
        )
        self._times = {}
        self._scale(str(step), fits, account, judged=False, floor=0.2)

    def _relate(self, step: Step) -> None:
        others = self._others(step)
        if not others or len({*others, *self.scores}) < 2:
            self._skip(step, "the other object was not found")
            return
        self._test(step, {index: self._relation(step, index, others) for index in self.scores})

    def _others(self, step: Step) -> dict[int, float]:
        """The tracks that a relation may be to, with their scores."""
        if step.other:
            search = Search(step.other, self.scene, self.judge, self.query, f"{step.name} → ")
            self.findings += search.findings
            return {index: search.scores[index] for index in search.chosen}
        if len(self._candidates) < 2:
            return self._prominences()
        return self._candidates

    def _relation(self, step: Step, index: int, others: dict[int, float]) -> Event:
        """How clearly one track has the step's relation. An unlikely partner counts for less."""
        partners = {other: score for other, score in others.items() if other != index}
        # A partner with at least `full_score` counts in full.
        if step.other is None or step.other.subject == self.plan.subject:
            full_score = max(partners.values(), default=1) / 3
        else:
            full_score = max(others.values(), default=1) / 1.2

        degrees = []
        weights = []
        weighted_events = []
        for partner, score in partners.items():
            pair = Pair.of(self.scene.tracks[index], self.scene.tracks[partner], step.moment)
            if pair is None:
                continue
            event = relations.RELATIONS[step.name](pair)
            weight = min(score / full_score, 1)
            degrees.append(event.degree)
            weights.append(weight)
            weighted_events.append(Event(event.degree * weight, event.time))

        if not weighted_events:
            return Event(0, 0)
        clearest = max(weighted_events)
        if step.name in TO_ALL:
            return Event(float(np.average(degrees, weights=weights)), clearest.time)
        return clearest

    def _test(self, step: Step, measured: dict[int, Event]) -> None:
        """Scale the scores by each track's event, or drop every track if it did not happen."""
        if step.negated:
            fits = {index: 1 - event.degree for index, event in measured.items()}
            self._times = {}
        else:
            fits = {index: event.degree for index, event in measured.items()}
            self._times = {index: event.time for index, event in measured.items()}

        # Only a likely candidate with trustworthy boxes is evidence that it happened.
        best_score = max(self.scores.values())
        evidence = {}
        for index, track in self._tracks().items():
            likelihood = min(self.scores[index] / best_score / PEER, 1) ** 0.5 * track.sureness
            evidence[index] = fits[index] * likelihood
        best = max(evidence, key=lambda index: evidence[index])
        support = evidence[best]

        if support >= NOTHING:
            when = "" if step.negated else f", at frame {self.scene.frame(measured[best].time)}"
            self._scale(str(step), fits, f"The boxes of track {best + 1} show this best{when}.")
        elif _is_doubtful(step, support):
            account = "The boxes do not show this clearly, so the nearest fit is a guess."
            best_fit = max(fits.values())
            relative = {index: fit / (best_fit + 0.02) for index, fit in fits.items()}
            self._scale(str(step), relative, account, judged=False)
        else:
            self.scores = {}
            self._note(str(step), fits, f"No likely candidate fits this better than {support:.2f}.")

    def _by_rank(self, step: Step) -> None:
        """A step such as `largest` or `leftmost at end`."""
        keys = {}
        for index in self._peers(step):
            values = events.RANKS[step.name](self.scene.tracks[index])
            keys[index] = -events.during(values, step.moment)
        time_of_moment = {"start": 0, "end": len(self.scene.frames) - 1}
        self._sort(step, keys, time_of_moment.get(step.moment))

    def _in_order(self, step: Step) -> None:
        """A step such as `first`, which goes by the times of the event before it.

        If that event has no time, such as passing a landmark, the track ahead is taken as first.
        """
        peers = self._peers(step)
        is_timed = bool(self._times)
        if is_timed:
            times = {index: self._times.get(index, 0.0) for index in peers}
        else:
            times = {index: self._lateness(index, peers) for index in peers}
        if step.name == "last":
            times = {index: -time for index, time in times.items()}
        self._sort(step, times, judged=is_timed)

    def _lateness(self, index: int, peers: list[int]) -> float:
        """This is higher for a track that follows its peers, or that appears late."""
        track = self.scene.tracks[index]
        lags = []
        for peer in peers:
            if peer == index:
                continue
            pair = Pair.of(track, self.scene.tracks[peer])
            if pair is not None:
                lags.append(relations.follows(pair).degree - relations.follows(pair.swapped).degree)
        return sum(lags) + track.first / track.length

    def _sort(
        self, step: Step, keys: dict[int, float], time: float | None = None, judged: bool = True
    ) -> None:
        """Put the tracks in order, with the lowest key first."""
        order = sorted(keys, key=lambda index: keys[index])
        listing = ", ".join(f"track {index + 1}" for index in order)
        account = f"In this order: {listing}."
        if not judged:
            account += " The event has no time, so whoever is ahead counts as earlier."

        self._order = order[SKIPPED.get(step.name, 0) :]
        picked = self._order[: self._wanted]
        fits = {index: float(index in picked) for index in self.scores}
        self.scores = {index: self.scores[index] for index in self._order}
        self._note(str(step), fits, account, judged, time, picked)

    @property
    def _wanted(self) -> int:
        """How many tracks a rank picks."""
        return max(COUNTS.get(step.name) or 1 for step in self.plan.steps)

    def _peers(self, step: Step) -> list[int]:
        """The tracks that a rank compares: the likely ones, and at least as many as it needs."""
        needed = max(self._wanted, SKIPPED.get(step.name, 0) + 1)
        share = PEER if step.name in ORDERS else PEER / 2
        likely = self._best_first(share)
        return self._best_first(0)[: max(needed, len(likely))]

    def _best_first(self, share: float) -> list[int]:
        """The tracks whose score is at least this share of the best."""
        least = share * max(self.scores.values(), default=0)
        good_enough = [index for index, score in self.scores.items() if score >= least]
        return sorted(good_enough, key=lambda index: -self.scores[index])

    def _prominences(self) -> dict[int, float]:
        return {index: prominence(track) for index, track in enumerate(self.scene.tracks)}

    def _tracks(self) -> dict[int, Track]:
        """The tracks that are still candidates."""
        return {index: self.scene.tracks[index] for index in self.scores}

    def _scale(
        self,
        step: str,
        fits: dict[int, float],
        account: str,
        judged: bool = True,
        floor: float = 0.02,
    ) -> None:
        """Multiply each score by its fit plus `floor`, and drop the tracks that fall far behind."""
        self.scores = {index: score * (fits[index] + floor) for index, score in self.scores.items()}
        self.scores = {index: self.scores[index] for index in self._best_first(KEPT)}
        self._order = []
        self._note(step, fits, account, judged)

    def _skip(self, step: Step, why: str) -> None:
        self._times = {}
        self._note(str(step), dict.fromkeys(self.scores, 1.0), f"Skipped: {why}.", judged=False)

    def _note(
        self,
        step: str,
        fits: dict[int, float],
        account: str,
        judged: bool = True,
        time: float | None = None,
        kept: list[int] | None = None,
    ) -> None:
        """Add the step's `Finding`."""
        if kept is None:
            kept = list(self.scores)
        if time is None:
            time = self._time_to_show([*kept, *fits])

        kept_fits = {index + 1: round(float(fits[index]), 2) for index in kept}
        dropped_fits = {}
        for index, fit in fits.items():
            if index not in kept:
                dropped_fits[index + 1] = round(float(fit), 2)
        frame = self.scene.frame(time)
        finding = Finding(self._within + step, account, frame, kept_fits, dropped_fits, judged)
        self.findings.append(finding)

    def _time_to_show(self, indices: list[int]) -> float:
        """When the first of these tracks did the latest event, or else the middle of that track."""
        if not indices:
            return 0
        track = self.scene.tracks[indices[0]]
        return self._times.get(indices[0], track.first + len(track) // 2)


def _is_doubtful(step: Step, support: float) -> bool:
    """Whether a step that nothing fits well may have happened even so."""
    if step.name in FAINT:
        return True
    if step.other and step.other.kind in ("thing", "any"):
        return True  # another object may have been taken for that one
    # A camera that follows it over water or sky hides its movement, but its box still wavers.
    return step == Step("moves") and support > NOTHING / 5
