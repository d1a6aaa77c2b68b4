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
FEWEST = 4  # looks; fewer show no event
# Boxes show these poorly, so they choose among the candidates and never refuse.
FAINT = {"turns", "stops", "starts", "rises", "still", "with", "on", "under", "in front of"}
FAINT |= {"behind", "left of", "right of", "nearest to", "farthest from", "moves up", "moves down"}
TO_ALL = {"opposes", "farthest from"}  # the others; any other relation needs only one of them


class Search:
    """`chosen` are the targets' places in `scene.tracks`; there are none if nothing fits."""

    def __init__(
        self, plan: Plan, scene: Scene, judge: Judge, query: str, within: str = ""
    ) -> None:
        self.plan, self.scene, self.judge, self.query = plan, scene, judge, query
        self.findings: list[Finding] = []
        self._within, self._count = within, int(not within) or None
        self._times: dict[int, float] = {}
        self._order: list[int] = []
        self.scores = {n: prominence(track) for n, track in enumerate(scene.tracks)}
        self._find()
        self._candidates = dict(self.scores)
        for step in plan.steps:
            if self.scores:
                self._take(step)
        ranked = self._order or self._best_first(PEER if self._count is None else 0)
        self.chosen = ranked[: self._count]

    def _take(self, step: Step) -> None:
        if step.name in COUNTS:
            self._count = COUNTS[step.name]
        elif step.name == "known":
            self._known(step)
        elif step.name == "does":
            self._does(step)
        elif step.name in RANKS:
            values = {n: events.RANKS[step.name](self.scene.tracks[n]) for n in self._peers(step)}
            time = {"start": 0, "end": len(self.scene.frames) - 1}.get(step.moment)
            self._rank(step, {n: -events.during(v, step.moment) for n, v in values.items()}, time)
        elif len(self.scene.frames) < FEWEST and step.name not in RELATIONS:
            self._unjudged(step, f"{len(self.scene.frames)} frames show no event")
        elif step.name in ORDERS:
            self._in_order(step)
        elif step.name in RELATIONS:
            self._relate(step)
        else:
            self._test(step, {n: events.EVENTS[step.name](t) for n, t in self._tracks().items()})

    def _find(self) -> None:
        fits, said = match(self.plan, self.scene.tracks, self.judge)
        self.scores = {n: self.scores[n] for n in fits}
        self._scale(self.plan.subject, fits, said, floor=0)

    def _known(self, step: Step) -> None:
        tracks = list(self._tracks().values())
        logits = self.judge.looks(self.query, tracks)
        fits = self.judge.means(self.query, tracks) * np.exp((logits - logits.max()) / 4)
        said = "A language model was asked which of these classes the query means."
        self._scale(str(step), dict(zip(self.scores, fits / fits.max(), strict=True)), said)

    def _does(self, step: Step) -> None:
        """By how much the action's words improve the match to each track's crops."""
        tracks, noun = list(self._tracks().values()), self.plan.phrase or "someone"
        gains = self.judge.looks(f"{noun} {step.phrase}", tracks) - self.judge.looks(noun, tracks)
        gains = -gains if step.negated else gains
        fits = dict(zip(self.scores, np.exp((gains - gains.max()) / 2.5), strict=True))
        said = (
            "Boxes cannot show this. Single crops were compared with the words, which is a guess."
        )
        self._times = {}
        self._scale(str(step), fits, said, judged=False, floor=0.2)

    def _relate(self, step: Step) -> None:
        others = self._candidates
        if step.other:
            search = Search(step.other, self.scene, self.judge, self.query, f"{step.name} → ")
            self.findings += search.findings
            others = {n: search.scores[n] for n in search.chosen}
        elif len(others) < 2:
            others = {n: prominence(track) for n, track in enumerate(self.scene.tracks)}
        if not others or len({*others, *self.scores}) < 2:
            return self._unjudged(step, "the other object was not found")
        found, alike = {}, not step.other or step.other.subject == self.plan.subject
        for n, track in self._tracks().items():
            weights = {m: weight for m, weight in others.items() if m != n}
            sure = max((weights if alike else others).values(), default=1) / (3 if alike else 1.2)
            pairs = {m: Pair.of(track, self.scene.tracks[m], step.moment) for m in weights}
            each = [
                (relations.RELATIONS[step.name](pair), min(weights[m] / sure, 1))
                for m, pair in pairs.items()
                if pair
            ]
            found[n] = max((Event(e.degree * w, e.time) for e, w in each), default=Event(0, 0))
            if each and step.name in TO_ALL:
                mean = np.average([e.degree for e, _ in each], weights=[w for _, w in each])
                found[n] = Event(float(mean), found[n].time)
        self._test(step, found)

    def _test(self, step: Step, found: dict[int, Event]) -> None:
        fits = {n: 1 - e.degree if step.negated else e.degree for n, e in found.items()}
        best = max(self.scores.values())
        likely = {
            n: min(self.scores[n] / best / PEER, 1) ** 0.5 * t.sureness
            for n, t in self._tracks().items()
        }
        support = max(fit * likely[n] for n, fit in fits.items())
        self._times = {} if step.negated else {n: event.time for n, event in found.items()}
        if support >= NOTHING:
            top = max(fits, key=lambda n: fits[n] * likely[n])
            when = "" if step.negated else f", at frame {self.scene.frame(found[top].time)}"
            self._scale(str(step), fits, f"The boxes of track {top + 1} show this best{when}.")
        elif _is_doubtful(step, support):
            said = "The boxes do not show this clearly, so the nearest fit is a guess."
            relative = {n: fit / (max(fits.values()) + 0.02) for n, fit in fits.items()}
            self._scale(str(step), relative, said, judged=False)
        else:
            self.scores = {}
            self._note(str(step), fits, f"No likely candidate fits this better than {support:.2f}.")

    def _in_order(self, step: Step) -> None:
        """Of an event with no time, such as passing a landmark, the one ahead is taken as first."""
        peers = {n: self.scene.tracks[n] for n in self._peers(step)}
        times, guessed = {n: self._times.get(n, 0.0) for n in peers}, not self._times
        if guessed:
            for n, track in peers.items():
                pairs = [p for m, t in peers.items() if m != n and (p := Pair.of(track, t))]
                behind = [relations.follows(p)[0] - relations.follows(p.swapped)[0] for p in pairs]
                times[n] = sum(behind) + track.first / track.length
        sign = -1 if step.name == "last" else 1
        self._rank(step, {n: sign * time for n, time in times.items()}, judged=not guessed)

    def _rank(
        self, step: Step, keys: dict[int, float], time: float | None = None, judged: bool = True
    ) -> None:
        """The lowest key comes first."""
        order = sorted(keys, key=lambda n: keys[n])
        said = f"In this order: {', '.join(f'track {n + 1}' for n in order)}."
        said += "" if judged else " The event has no time, so whoever is ahead counts as earlier."
        self._order = order[{"second": 1, "third": 2}.get(step.name, 0) :]
        fits = {n: float(n in self._order[: self._wanted]) for n in self.scores}
        self.scores = {n: self.scores[n] for n in self._order}
        self._note(str(step), fits, said, judged, time, self._order[: self._wanted])

    @property
    def _wanted(self) -> int:
        """How many a rank picks."""
        return max([COUNTS.get(step.name) or 1 for step in self.plan.steps])

    def _peers(self, step: Step) -> list[int]:
        """Those that a rank compares: the likely ones, and at least as many as it needs."""
        least = max(self._wanted, {"second": 2, "third": 3}.get(step.name, 1))
        share = PEER if step.name in ORDERS else PEER / 2
        return self._best_first(0)[: max(least, len(self._best_first(share)))]

    def _best_first(self, share: float) -> list[int]:
        least = share * max(self.scores.values(), default=0)
        return sorted(
            (n for n, s in self.scores.items() if s >= least), key=lambda n: -self.scores[n]
        )

    def _tracks(self) -> dict[int, Track]:
        return {n: self.scene.tracks[n] for n in self.scores}

    def _scale(
        self, step: str, fits: dict[int, float], said: str, judged: bool = True, floor: float = 0.02
    ) -> None:
        self.scores = {n: score * (fits[n] + floor) for n, score in self.scores.items()}
        self.scores, self._order = {n: self.scores[n] for n in self._best_first(KEPT)}, []
        self._note(step, fits, said, judged)

    def _unjudged(self, step: Step, why: str) -> None:
        self._times = {}
        self._note(str(step), dict.fromkeys(self.scores, 1.0), f"Skipped: {why}.", judged=False)

    def _note(
        self,
        step: str,
        fits: dict[int, float],
        said: str,
        judged: bool = True,
        time: float | None = None,
        kept: list[int] | None = None,
    ) -> None:
        kept = list(self.scores) if kept is None else kept
        if time is None and (lead := next(iter(kept or fits), None)) is not None:
            track = self.scene.tracks[lead]
            time = self._times.get(lead, track.first + len(track) // 2)
        stay = {n + 1: round(float(fits[n]), 2) for n in kept}
        gone = {n + 1: round(float(fit), 2) for n, fit in fits.items() if n not in kept}
        frame = self.scene.frame(time or 0)
        self.findings.append(Finding(self._within + step, said, frame, stay, gone, judged))


def _is_doubtful(step: Step, support: float) -> bool:
    """Whether a step that nothing fits well may have happened even so."""
    if step.other and step.other.kind in ("thing", "any"):  # another may have been taken for it
        return True
    # A camera that follows it over water or sky hides its movement, but its box still wavers.
    return step.name in FAINT or (step == Step("moves") and support > NOTHING / 5)
